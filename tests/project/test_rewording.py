"""Random programs are rearranged at random. Where the normal form calls two the same, Python must agree."""

import ast
import random
from contextlib import suppress

import numpy as np
import pytest

from lemmacheck.project.ledger.comparing import is_reworded
from lemmacheck.project.ledger.slices import Slice
from tests.grammar import expander

HELPERS = {
    "bump": "def bump(target, by):\n    target += by\n    return target",
    "twice": "def twice(y):\n    return y * 2",
    "same": "def same(y):\n    return y",
    "small": "def small(y):\n    assume(y < 3)\n    return y",
    "cleared": "def cleared(y):\n    z = y.copy()\n    z[0] = 0\n    return z",
    "signed": "def signed(y):\n    if y > 0:\n        return y\n    return 1",
}
START = """
@forall(n=integers(ge=0), x=reals(shape=(3,)), s=reals())
def claim(n, x, s):
    a, b = s, x[0]
    u = x * 1
    v = np.zeros(3)
    items = [s, 1]
"""
GRAMMAR = {
    "NAME": "a; b",
    "ARRAY": "u; v; w",
    "NUMBER": """NAME; 2; n; ARRAY[0]; ARRAY[1]; items[-1]; len(items); (NUMBER + NUMBER); (NUMBER - NUMBER); f();
        (NUMBER * NUMBER); (NUMBER / 2); (NUMBER ** 2); (NUMBER if TEST else NUMBER); max(NUMBER, NUMBER); VECTOR.sum();
        sum(t * NUMBER for t in VECTOR); small(NUMBER); signed(NUMBER); twice(NUMBER); (VECTOR @ VECTOR); -NUMBER""",
    "VECTOR": """ARRAY; ARRAY; x; ARRAY[::-1]; ARRAY.copy(); (VECTOR + NUMBER); (VECTOR * VECTOR); twice(VECTOR);
        same(VECTOR); cleared(VECTOR); np.asarray(VECTOR); (VECTOR if TEST else VECTOR); np.maximum(VECTOR, NUMBER);
        np.array([NUMBER * 1.0 for _ in x]); np.zeros(3)""",
    "TEST": "NUMBER > NUMBER; NUMBER <= NUMBER; n == 1; (TEST and TEST); ((TEST) & (TEST)); (0 < NUMBER < 2)",
    "LINE": """NAME = NUMBER; NAME = NUMBER; NAME += NUMBER; w = VECTOR; w = VECTOR; u = u + VECTOR; v = VECTOR * 1;
        u += VECTOR; v[0] = NUMBER; u[1:] = VECTOR[:2]; items.append(NUMBER); items = items + [NUMBER]; a, b = b, a;
        assume(TEST); f = lambda: NUMBER; items[0] = NUMBER; ARRAY[1] = NUMBER; bump(ARRAY, 1)""",
    "HEAD": "for _ in range(n):; for a in VECTOR:; if n == 1:; if n > 0 and len(items) > 2:",
}
expand = expander(GRAMMAR, free_depth=3)


def random_claim(rng):
    lines = [f"w = {rng.choice(['x + 1', 'u', 'v[:]'])}", "f = lambda: 1"]
    for _ in range(rng.randint(2, 4)):
        if rng.random() < 0.3:
            lines += [expand("HEAD", rng), *("    " + expand("LINE", rng) for _ in range(2))]
            lines += [f"    if n > 1: return {expand('[NUMBER]', rng)}"] * (rng.random() < 0.2)
        else:
            lines.append(expand("LINE", rng))
    return START + "".join(f"    {line}\n" for line in [*lines, "return np.r_[a, b, u, v, w, items, f()]"])


def rearranged(text, rng):
    """One edit, made with no regard to whether it is safe."""
    function = ast.parse(text).body[0]
    blocks = [node.body for node in ast.walk(function) if isinstance(node, ast.FunctionDef | ast.For | ast.If)]
    block = rng.choice([block for block in blocks for _ in block])
    at, kind = rng.randrange(len(block)), rng.choice(["swap", "drop", "name", "name", "name", "mirror", "unfold"])
    nodes = [node for node in ast.walk(block[at]) if isinstance(node, ast.BinOp | ast.Call | ast.IfExp | ast.Subscript)]
    if kind == "swap":
        block[at - 1], block[at] = block[at], block[at - 1]
    elif kind == "drop":
        block[at] = ast.Pass()
    elif kind == "unfold" and isinstance(line := block[at], ast.AugAssign):
        block[at] = ast.Assign([line.target], ast.BinOp(line.target, line.op, line.value), lineno=0)
    elif kind == "mirror" and (operations := [node for node in nodes if isinstance(node, ast.BinOp)]):
        node = rng.choice(operations)
        node.left, node.right = node.right, node.left
    elif nodes:
        part, target = ast.unparse(rng.choice(nodes)), rng.choice([block, function.body])
        target.insert(rng.randint(0, at if target is block else len(target) - 1), ast.parse("named = 0").body[0])
        return ast.unparse(function).replace(part, "named", rng.randint(1, 2)).replace("named = 0", f"named = {part}")
    return ast.unparse(function)


def sliced(text):
    used = [source for name, source in HELPERS.items() if f"{name}(" in text]
    head = [
        "import numpy as np",
        *(f"from lemmacheck import {word}" for word in ("assume", "forall", "integers", "reals")),
    ]
    return Slice("m", "claim", {"n": [], "x": [], "s": []}, {"m": "\n".join([*head, *used, text.strip()])}, {})


def behaviour(text):
    """At each of some points: whether all the hypotheses hold, and the result. None if Python raises."""
    assumed, rng, seen = [], random.Random(0), []
    namespace = {"np": np, "assume": assumed.append}
    with suppress(Exception):
        exec("\n".join([*HELPERS.values(), text[text.index("def claim") :]]), namespace)
        for n in (0, 1, 2) * 4:
            assumed.clear()
            result = namespace["claim"](n, np.array([rng.randint(-4, 4) / 2 for _ in range(3)]), rng.randint(-4, 4) / 2)
            seen.append(np.float32(result).tolist() if all(assumed) else "inadmissible")
        return seen


def is_taken_for_a_rewording(seed):
    rng = random.Random(seed)
    new = rearranged(old := random_claim(rng), rng)
    before, after = behaviour(old), behaviour(new)
    if None in (before, after) or ast.unparse(ast.parse(old)) == new or not is_reworded(sliced(old), sliced(new)):
        return False
    assert before == after, f"seed {seed}:{old}\n{new}"
    return True


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_what_the_normal_form_takes_for_the_same_behaves_the_same(first):
    assert sum(map(is_taken_for_a_rewording, range(first, first + 100))) >= 15
