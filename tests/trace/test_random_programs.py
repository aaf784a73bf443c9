"""Random programs with control flow, objects and aliases: each gives Python's value, or is refused."""

import linecache
import random
from fractions import Fraction

import numpy as np
import pytest

from lemmacheck import ClaimError
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.trace.reader import Reader
from tests.grammar import expander

MODULE = """
import copy, dataclasses, functools, itertools, operator
import numpy as np
from lemmacheck import forall, integers, reals

@dataclasses.dataclass(frozen=True, order=True)
class Key:
    n: int

ORIGIN = Key(1)

class Base:
    def __init__(self, w):
        self.w, self.__calls = w, 0
    def above(self, t):
        self.__calls += 1
        return t > 0
    def __add__(self, t):
        return self.w * 0.5 + t
    @property
    def calls(self):
        return self.__calls

class Box(Base):
    def __init__(self, w):
        super().__init__(w)
        self.__calls = 7

def bump(target, by):
    target += by
    return target

def walk(w):
    w = w.copy()
    for _ in range(3):
        w[1:] *= 0.5
        yield w.sum()

@forall(x=reals(shape=(3,)), s=reals(), n=integers(ge=0, le=2))
def claim(x, s, n):
    return program(x, s, n) == s

def program(x, s, n):
    a, b, c = s, x[0], np.array(s * 2)
    u, v = x, x + 1
    A, box, items, table, rest = np.outer(x, [1, 2, 3]), Box(x * 2), [s, 1], {0: s}, iter([1, 2, 3, 4, 5, 6, 7, 8])
    others = items
"""
RESULT = (
    "np.r_[a, b, c, u, v, A.ravel(), box.w, box.calls, items, others, list(table.values()), len(table), next(rest, 0)]"
)

# A word in capitals stands for one of its own alternatives.
GRAMMAR = {
    "NAME": "a; b; c",
    "ARRAY": "u; v; box.w",
    "INDEX": "0; -1; n; np.argmin(ARRAY); int(TEST)",
    "NUMBER": """NAME; NAME; NAME; 0.5; 2; n; ARRAY[INDEX]; items[0]; (NUMBER + NUMBER); (NUMBER * 0.5); abs(NUMBER);
        (NUMBER if TEST else NUMBER); max(NUMBER, NUMBER); VECTOR.sum(); sum(t for t in VECTOR if t > NUMBER);
        ((TEST) + (TEST)); (1 * (TEST)); np.where(TEST, NUMBER, 1.0); np.asarray(NUMBER); ARRAY[..., 1]; float(NUMBER);
        (NUMBER or NUMBER); next(rest, 0); bump(NAME, 1); table.get(n, 3); sorted([NUMBER, NUMBER])[0];
        len(f"{n:b}" + "%d" % (5 * n)); copy.copy(NAME); dataclasses.replace(ORIGIN, n=n).n""",
    "VECTOR": """ARRAY; ARRAY; ARRAY[::-1]; ARRAY.copy(); A[INDEX]; A[:, 1]; A.T[0]; (VECTOR + NUMBER); (box + NUMBER);
        (VECTOR if TEST else VECTOR); np.asarray(VECTOR); np.where(VECTOR > 0, VECTOR, 0); bump(VECTOR, 1);
        min([u, v], key=np.sum); copy.deepcopy(box).w; np.array([NUMBER, NUMBER, 1], dtype=float); ARRAY.ravel()""",
    "TEST": """NUMBER > NUMBER; NUMBER <= NUMBER; s > 0; n == 1; (not TEST); (TEST and TEST); (TEST or TEST);
        (0 < NUMBER < 2); box.above(NUMBER); any(box.above(t) for t in VECTOR); all(t > NUMBER for t in VECTOR);
        any([box.above(t) for t in ARRAY]); any(t > 0 for t in walk(ARRAY)); all(t < NUMBER for t in rest);
        (ARRAY is ARRAY); isinstance(NUMBER, float); isinstance(NUMBER, np.ndarray); np.isscalar(NUMBER);
        Key(n) == ORIGIN; Key(n) < ORIGIN; (Key(n) in {ORIGIN}); (NUMBER in items)""",
    "LINE": """NAME = NUMBER; NAME = NUMBER; NAME += NUMBER; ARRAY = VECTOR; ARRAY = VECTOR; ARRAY += VECTOR;
        ARRAY *= 0.5; ARRAY[INDEX] = NUMBER; ARRAY[1:] = VECTOR[:2]; A[INDEX] += VECTOR; ARRAY[ARRAY > 0] = 1;
        u, v = v, u; items.append(float(NUMBER)); items = items + [1]; others += [2]; others = list(items);
        items[INDEX % 2] = float(NUMBER); table[n] = float(NUMBER); box = copy.copy(box); box = Box(VECTOR);
        TEST and items.append(1); NAME = (lambda t=NUMBER: t + NUMBER)(); operator.imul(ARRAY, 2)""",
    "HEAD": "for _ in range(n):; for a in VECTOR:; if n == 1:; if n > 0 and len(items) > 2:; while len(items) < 4:",
}
expand = expander(GRAMMAR, free_depth=2)


def random_program(rng):
    lines = []
    for _ in range(4):
        if rng.random() < 0.25:
            head = expand("HEAD", rng)
            lines += [head, "    " + expand("LINE", rng)]
            lines += ["    items = [*items, 0]"] if head.startswith("while") else []
            lines += ["    if n: " + rng.choice(["break", "continue"])] if head.startswith("for") else []
        else:
            lines.append(expand("LINE", rng))
    text = MODULE + "".join(f"    {line}\n" for line in [*lines, f"return {RESULT}"])
    filename, namespace = f"random program {hash(text)}.py", {"__name__": __name__}
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    namespace["__file__"] = filename
    exec(compile(text, filename, "exec"), namespace)
    return "\n".join(lines), namespace


def is_followed(seed):
    """Whether the program was read. Its numbers are short binary fractions, so floats make no error."""
    rng = random.Random(seed)
    text, module = random_program(rng)
    reader = Reader(module["claim"])
    for n in range(3):
        x, s = [rng.randint(-4, 4) for _ in range(3)], rng.randint(-4, 4)
        point = {"x": [Fraction(k, 2) for k in x], "s": Fraction(s, 2), "n": n}
        try:
            expected = module["program"](np.array(x) / 2, s / 2, n)
            statement = reader.at(point)
        except TypeError:  # NumPy refuses to add a real number to an array of integers
            continue
        except ClaimError as error:
            assert "lemmacheck failed" not in str(error), text
            return False
        (ours,) = settled(statement.nodes, [statement.links[0].sides[0].node], point)
        assert to_floats(ours).tolist() == expected.tolist(), f"seed {seed} at {point}:\n{text}"
    return True


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_programs_have_pythons_value_and_most_are_read(first):
    assert sum(map(is_followed, range(first, first + 50))) >= 30
