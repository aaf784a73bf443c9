"""Random claims near the edge of truth: what a method proves, the judge and the search must not refute."""

import random
import re
from contextlib import suppress
from fractions import Fraction
from itertools import product

import pytest
from flint import arb

from lemmacheck.core.judge import Judge
from lemmacheck.core.pace import Limit, Overrun, limited
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import UNDEFINED
from lemmacheck.effort import Effort
from lemmacheck.prove import prover
from lemmacheck.prove.cases import Case, Split
from lemmacheck.prove.enclosures import enclosure
from lemmacheck.prove.forms import Atoms, Unproved
from lemmacheck.prove.goals import Prover
from lemmacheck.prove.regions import Region
from lemmacheck.prove.terms import Terms
from lemmacheck.search.scheduler import WITHOUT_HYPOTHESIS, SearchOptions, search
from lemmacheck.trace.reader import Reader

COUNT = 14
"""Claims of each kind, for each method."""
HEADER = "import numpy as np\nfrom scipy.special import erf, xlogy\nfrom lemmacheck import *\n"
RATIONAL = "({} + {})|({} - {})|({} * {})|({} * {})|({} / {})|{}**2|{}**3".split("|")
ROOTS = "np.sqrt({})|np.sqrt({}**2 + {})|{}**(1 / 3)|{}**1.5|{}**-0.5".split("|")
CORNERS = "abs({})|np.maximum({}, {})|np.minimum({}, {})|np.where({} > {}, {}, {})|np.floor({})".split("|")
LOGARITHMS = "np.exp({})|np.exp(-{})|np.log({})|np.log1p({})|xlogy({}, {})|{}**{}|np.tanh({})".split("|")
ANGLES = "np.sin({})|np.cos({})|np.sin(np.pi * {})|np.cos({} / 2 - np.pi / 3)|np.tan({})".split("|")
ANGLES += ["np.arctan({})", "erf({})", "np.arcsinh({})"]
KINDS = {
    "rational": RATIONAL,
    "roots": RATIONAL + ROOTS,
    "corners": RATIONAL + CORNERS + ROOTS[:1],
    "logarithms": RATIONAL + LOGARITHMS,
    "angles": RATIONAL + ANGLES,
}
HYPOTHESES = "x <= y|x + y == 1|x * y == 1|x * y >= 0|x != y|y**2 == x|x**2 + y**2 <= 1|x + y + z == 3|x * y * z == 1"
GRID = [Fraction(text) for text in "-9 -2 -1 -1/2 -1/99 0 1/99 1/4 1/2 1 3/2 2 4 9".split()]


def expression(rng, forms, names, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([*names, *names, "(x - 1)", "1", "2"])
    form = rng.choice(forms)
    return f"({form.format(*(expression(rng, forms, names, depth - 1) for _ in range(form.count('{}'))))})"


def domain(rng):
    lo = rng.choice([None, -1, 0, 0, 0, 1])
    hi = rng.choice([None, (lo or 0) + 1, 2, 2])
    ends = [f"{rng.choice(keys)}={end}" for keys, end in ((["ge", "gt"], lo), (["le", "lt"], hi)) if end is not None]
    return f"{'integers' if rng.random() < 0.08 else 'reals'}({', '.join(ends)})"


def template(rng, kind):
    """The source of a claim, with gaps for its name, its comparison and its right side."""
    names = "xyz"[: rng.choice([1, 1, 2, 2, 3])]
    fitting = [text for text in HYPOTHESES.split("|") if not set("xyz") & set(text) - set(names)]
    assumed = f"    assume({rng.choice(fitting)})\n" if fitting and rng.random() < 0.5 else ""
    left = expression(rng, KINDS[kind], names, rng.choice([2, 2, 3]))
    if len(names) > 1 and rng.random() < 0.3:
        term = expression(rng, KINDS[kind], "x", 2)
        left = " + ".join(re.sub(r"\bx\b", name, term) for name in names)
    domains = ", ".join(f"{name}={domain(rng)}" for name in names)
    return f"@forall({domains})\ndef {{}}({', '.join(names)}):\n{assumed}    return 0 * x + {left} {{}} {{}}\n"


def rulings(statement):
    judge, names = Judge(statement), [v.name for v in statement.variables]
    grid = GRID if len(names) < 3 else GRID[2::3] + GRID[9:10]
    return [judge.rule(dict(zip(names, x)), quick=True, most_bits=512) for x in product(grid, repeat=len(names))]


def tight_claims(project, seed, count):
    """Each bounds an expression by about the least value that it takes on a grid, and so is barely true or false."""
    rng = random.Random(seed)
    templates = [template(rng, kind) for kind in KINDS for _ in range(count)]
    project.write("loose.py", "\n".join(t.format(f"c{k}", ">=", 0) for k, t in enumerate(templates)), header=HEADER)
    sources = []
    for source, claim in zip(templates, project.claims("loose.py").values()):
        if (statement := Reader(claim).read({})) is None or not statement.links[0].sides:
            continue
        side = statement.links[0].sides[0].node
        found = [r.values[side] for r in rulings(statement) if r.outcome in ("holds", "ties", "violated")]
        values = [
            Fraction(float(arb(x))).limit_denominator(100) for x in found if balls.has_value(x) and abs(x) < 10**9
        ]
        way = rng.choice([1, -1])
        bound = way * (min((way * x for x in values), default=0) - rng.choice([0, 0, 0, 1, Fraction(1, 50), -1e-9]))
        op = rng.choice([">=", ">=", ">", "!="] if way == 1 else ["<=", "<=", "<", "=="])
        sources.append(source.format(f"c{len(sources)}", op, f"{Fraction(bound).limit_denominator(10**12)}"))
    project.write("tight.py", "\n".join(sources), header=HEADER)
    return [(source, Reader(claim).read({})) for source, claim in zip(sources, project.claims("tight.py").values())]


def assert_not_refuted(source, statement):
    assert not any(ruling.outcome.fails for ruling in rulings(statement)), source
    assert search([statement], Effort(work=0.02), SearchOptions(0, WITHOUT_HYPOTHESIS)).finding is None, source


EACH_METHOD = {method.settles.__name__: method for method in prover._FOR_ALGEBRAIC + prover._FOR_TRANSCENDENTAL}


@pytest.mark.parametrize("misled", [False, True], ids=["with samples", "misled"])
def test_no_method_proves_what_is_false(project, monkeypatch, misled, seed=0, count=COUNT, work=0.04):
    """Samples keep most false goals from the methods. So in one run they say anything at all."""
    rng, usual, used = random.Random(seed), prover._methods, set()
    if misled:
        hints = [frozenset(), frozenset(), frozenset({1}), frozenset({1}), frozenset({-1}), frozenset({1, -1})]
        monkeypatch.setattr(Prover, "seen", lambda *_: rng.choice(hints))
    proved = 0
    for source, statement in tight_claims(project, seed + misled, count):
        for first in rng.sample(sorted(EACH_METHOD), 3):
            monkeypatch.setattr(prover, "_methods", lambda goal, name=first: [EACH_METHOD[name], *usual(goal)])
            if proof := prover.prove(statement, work):
                assert_not_refuted(source, statement)
                proved, used = proved + 1, used | set(proof.methods)
                break
    assert proved >= count and len(used) >= 3


def values_by_case(case, term):
    try:
        return [(case, case.value(term))]
    except Split as split:
        return [pair for part in split.parts for pair in values_by_case(part, term)]


def agrees(case, value, box, expected):
    """Whether the point may lie in the case, and the form has the judge's value there."""
    for p, signs in case.region.facts:
        ball = enclosure(p, box)
        if (ball > 0 and 1 not in signs) or (ball < 0 and -1 not in signs) or (ball.is_zero() and 0 not in signs):
            return False
    if any(box[x] != arb(f.rational) for x, f in case.fixed.items()) or (value is None) != (expected is UNDEFINED):
        return False
    return value is None or enclosure(value, box).overlaps(arb(expected))


def test_a_normal_form_has_the_value_that_the_judge_gives(project, seed=0, count=COUNT):
    rng, forms, compared = random.Random(seed), sorted(set().union(*KINDS.values())), 0
    sides = [expression(rng, rng.choice([forms, *KINDS.values()]), "xy", 3) for _ in range(8 * count)]
    sources = [f"c{k} = forall(x=reals(), y=reals())(lambda x, y: 0 * x + {side} <= y)" for k, side in enumerate(sides)]
    project.write("sides.py", "\n".join(sources), header=HEADER)
    for source, claim in zip(sources, project.claims("sides.py").values()):
        statement, atoms = Reader(claim).read({}), Atoms()
        with suppress(Unproved, Overrun), limited(Limit(work=0.05)):
            side = Terms(statement, atoms).links[0][0].args[0]
            cases = values_by_case(Case(Prover(lambda goal: [], None), Region(atoms), frozenset()), side)
            judge, variables = Judge(statement), [atoms.get("variable", param=(name, ())) for name in "xy"]
            for point in rng.sample(list(product([-2, -1, -0.5, 0, 0.25, 1, 3], repeat=2)), 8):
                expected = judge.rule(dict(zip("xy", map(Fraction, point))), most_bits=128).values
                expected, box = expected[statement.links[0].sides[0].node], dict(zip(variables, map(arb, point)))
                with balls.precision(128):
                    if expected is UNDEFINED or balls.has_value(expected):
                        assert any(agrees(*pair, box, expected) for pair in cases), (source, point)
                        compared += 1
    assert compared > 20 * count
