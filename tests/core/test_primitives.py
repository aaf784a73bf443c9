"""One walk over the table of primitives: each rule of each record, against mpmath and finite differences."""

import math
import random
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
from flint import acb, arb, fmpq

from lemmacheck.core.exact import BALLS, MPMATH, ExactProgram
from lemmacheck.core.graph import BOOL, INT, REAL, Body, Node
from lemmacheck.core.primitives import PRIMITIVES, balls, chance
from lemmacheck.core.primitives.balls import UNDEFINED, has_value
from lemmacheck.core.primitives.record import Entrywise, entries, objects
from lemmacheck.graphs.builder import Builder
from lemmacheck.graphs.derivatives import gradients
from lemmacheck.graphs.values import to_floats
from lemmacheck.search.floats import FloatProgram

EDGES = [Fraction(n, 2) for n in (-4, -2, -1, 0, 1, 2, 4, 8)]
TRUTHS = {"and": (0, 1), "or": (0, 1), "not": (0,), "where": (0,), "guard": (0,), "all": (0,), "any": (0,)}
"""Which arguments are truths."""
_x, _c = Node("input", (), (), 0), Node("input", (), (), 1)
SHIFTED_SINH = Body((_x, _c, Node("arcsinh", (0,), ()), Node("sub", (2, 1), ())), 3)
CASES = {
    name: ([()] * len(record.slopes), (), None) for name, record in PRIMITIVES.items() if isinstance(record, Entrywise)
}
CASES |= {name: ([(2, 3)], (2,), 1) for name in "sum prod largest least all any argmin".split()}
CASES |= {name: ([(2, 3)], (2, 3), 1) for name in "cumsum cumprod cummax cummin sort argsort".split()}
CASES |= {
    "pick": ([(2, 2)], (3,), (3, 0, 3)),
    "join": ([(2,), ()], (3,), (0, 2, 3)),
    "take": ([(3,), (2,)], (2,), None),
    "solve": ([(2, 2), (2, 1)], (2, 1), None),
    "matrix_product": ([(2, 3), (3, 2)], (2, 2), None),
    "det": ([(3, 3)], (), None),
    "eigenvalues": ([(3, 3)], (3,), None),
    "eigenvectors": ([(3, 3)], (3, 3), None),
    "root": ([(), (), ()], (), SHIFTED_SINH),
    "integral": ([(), (), ()], (), SHIFTED_SINH),
}
EXACT = [name for name, record in PRIMITIVES.items() if record not in chance.RECORDS]
each_primitive = pytest.mark.parametrize("name", EXACT)


def discrete(name, which):
    return which in TRUTHS.get(name, ()) or (name, which) in (("take", 1), ("polygamma", 0))


def graph(name, kind=REAL):
    shapes, shape, param = CASES[name]
    builder = Builder()
    args = [
        builder.add("input", (), dims, k, BOOL if k in TRUTHS.get(name, ()) else kind) for k, dims in enumerate(shapes)
    ]
    if name.startswith("eigen"):  # these are given symmetric matrices
        args = [builder.add("pick", (0,), (3, 3), (0, 3, 6, 3, 4, 7, 6, 7, 8))]
    return builder.nodes, builder.add(name, tuple(args), shape, param)


def points(name, *, edges):
    """Generic points, or else points at which domains end and entries tie."""
    rng, shapes = random.Random(name), CASES[name][0]

    def entry(which):
        if discrete(name, which):
            return Fraction(rng.randint(0, 1) if name in TRUTHS else rng.randint(-4, 3))
        return rng.choice(EDGES) if edges else Fraction(rng.randint(-2000, 3500), 1009)

    if edges and isinstance(PRIMITIVES[name], Entrywise):
        grids = [[Fraction(0), Fraction(1)] if discrete(name, k) else EDGES for k in range(len(shapes))]
        return [dict(enumerate(args)) for args in product(*grids)]
    count = 6 if name == "integral" else 24
    return [
        {k: objects((entry(k) for _ in range(math.prod(dims))), dims) for k, dims in enumerate(shapes)}
        for _ in range(count)
    ]


def in_mpmath(name, point):
    nodes, out = graph(name)
    with mpmath.workprec(400):
        return entries(ExactProgram(nodes, [out], MPMATH).at(point)[out])


def as_ball(x):
    """An mpmath number, with room for its rounding."""
    sign, mantissa, exponent, _ = x._mpf_
    with balls.precision(500):
        value = arb((-1) ** sign * int(mantissa)) * arb(2) ** int(exponent)
        return value + (1 + abs(value)) * arb(0, 2.0**-200)


def assert_encloses(found, expected, point):
    for ours, theirs in zip(found, expected, strict=True):
        if ours is UNDEFINED or theirs is UNDEFINED:
            assert ours is theirs or (theirs is UNDEFINED and not has_value(ours)), point
        else:
            with balls.precision(500):
                assert arb(ours).overlaps(as_ball(theirs)), point


def batch(some):
    return {k: np.stack([np.array(point[k], dtype=float) for point in some], -1) for k in some[0]}


@each_primitive
def test_floats_agree_with_mpmath(name):
    (nodes, out), some = graph(name), points(name, edges=False)
    record = PRIMITIVES[name]
    with np.errstate(all="ignore"):
        found = FloatProgram(nodes, [out]).run(batch(some))[out] if some[0] else record.floats().repeat(len(some))
    expected = np.array([[to_floats(x) for x in in_mpmath(name, point)] for point in some]).T
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-10, atol=1e-12)


@each_primitive
def test_gradients_agree_with_finite_differences(name):
    (nodes, out), given, rng = graph(name), batch(points(name, edges=False)), np.random.default_rng(0)
    program = FloatProgram(nodes, [out])
    for k in (k for k in given if not discrete(name, k)):
        with np.errstate(all="ignore"):
            tape = program.run(given, keep=True)
            seed, direction = rng.normal(size=tape[out].shape), rng.normal(size=given[k].shape)
            gradient = program.backward(tape, {out: seed})[0][k]
            up, down = (program.run(given | {k: given[k] + h * direction})[out] for h in (1e-7, -1e-7))
        count = direction.shape[-1]
        expected = (seed * (up - down) / 2e-7).reshape(-1, count).sum(0)
        found = (direction * (0 if gradient is None else gradient)).reshape(-1, count).sum(0)
        defined = np.isfinite(expected)
        assert defined.any()
        np.testing.assert_allclose(found[defined], expected[defined], rtol=1e-4, atol=1e-5)


@each_primitive
def test_a_derivative_graph_in_balls_agrees_with_the_gradient_on_floats(name):
    (nodes, out), some = graph(name), points(name, edges=False)
    sources = [k for k in some[0] if not discrete(name, k)]
    builder, shape = Builder(nodes), nodes[out].shape
    weights = builder.add("const", (), shape, tuple(range(2, 2 + math.prod(shape))))
    weighted = builder.add("mul", (out, weights), shape)
    outputs = gradients(builder, weighted, sources)
    program, compared = FloatProgram(builder.nodes, [weighted]), 0
    for point in some:
        with np.errstate(all="ignore"), balls.precision(128):
            tape = program.run(batch([point]), keep=True)
            expected = program.backward(tape, {weighted: np.ones(tape[weighted].shape)})[0]
            found = ExactProgram(builder.nodes, outputs).at(point)
        if np.isfinite(tape[weighted]).all():
            compared += 1
            for k, output in zip(sources, outputs):
                gradient = 0 if expected[k] is None else expected[k][..., 0]
                assert builder.nodes[output].shape == nodes[k].shape
                np.testing.assert_allclose(to_floats(found[output]), gradient, rtol=1e-8, atol=1e-11)
    assert compared


@each_primitive
@pytest.mark.parametrize("kind", [BOOL, INT])
def test_a_node_holds_only_numbers_of_its_kind(name, kind):
    nodes, out = graph(name, kind)
    for point in points(name, edges=False)[:6]:
        whole = {k: x // 1 % 2 if nodes[k].kind == BOOL else x // 1 for k, x in point.items()}
        with balls.precision(64):
            found = [x for x in entries(ExactProgram(nodes, [out]).at(whole)[out]) if x is not UNDEFINED]
        assert nodes[out].kind == REAL or all(x.q == 1 for x in found)
        assert nodes[out].kind != BOOL or all(x in (0, 1) for x in found)


@pytest.mark.parametrize("name", [name for name in EXACT if not PRIMITIVES[name].jumps])
def test_a_primitive_that_is_not_marked_as_jumping_is_continuous_at_ties_and_edges(name):
    rng = random.Random(0)
    for point in points(name, edges=True)[:32]:
        near = {
            k: x
            if discrete(name, k)
            else x + objects((Fraction(rng.randint(-9, 9), 2**80) for _ in entries(x)), np.shape(x))
            for k, x in point.items()
        }
        for here, there in zip(in_mpmath(name, point), in_mpmath(name, near)):
            at_zero_to_the_zero = name == "pow" and point == {0: 0, 1: 0}
            assert UNDEFINED in (here, there) or abs(here - there) < 1e-9 or at_zero_to_the_zero, point


@each_primitive
@pytest.mark.parametrize("edges", [False, True])
def test_exact_points_are_enclosed_tightly_or_found_to_have_no_value(name, edges):
    nodes, out = graph(name)
    for point in points(name, edges=edges):
        with balls.precision(128):
            found = entries(ExactProgram(nodes, [out]).at(point)[out])
        expected = in_mpmath(name, point)
        assert_encloses(found, expected, point)
        assert [x is UNDEFINED for x in found] == [x is UNDEFINED for x in expected], point
        assert PRIMITIVES[name].partial or not any(x is UNDEFINED for x in found)
        if not (edges and name == "eigenvectors"):
            assert all(type(x) is not arb or x.rad() < 2.0**-80 * (1 + abs(x)) for x in found), point


@each_primitive
@pytest.mark.parametrize("radius", [Fraction(1, 2**40), Fraction(1, 4), Fraction(2)])
def test_a_wide_ball_encloses_the_value_at_every_point_of_it(name, radius):
    (nodes, out), rng = graph(name), random.Random(0)
    some = points(name, edges=True)[:: 3 if name in ("integral", "root") else 1][:64] + points(name, edges=False)[:3]
    for point in some:
        wide = [k for k in point if not discrete(name, k) and rng.random() < 0.8]
        with balls.precision(64):
            given = {
                k: objects(
                    (arb(balls.rational(x), float(radius)) if k in wide else balls.rational(x) for x in entries(value)),
                    np.shape(value),
                )
                for k, value in point.items()
            }
            found = entries(ExactProgram(nodes, [out]).run(given)[out])
        if all(x is not UNDEFINED and not has_value(x) for x in found):
            continue
        for shares in ([0], [-1], [1], [-1, Fraction(1, 3), 1]):
            moved = {
                k: objects((x + radius * rng.choice(shares) for x in entries(point[k])), np.shape(point[k]))
                for k in wide
            }
            assert_encloses(found, in_mpmath(name, point | moved), point | moved)


@pytest.mark.parametrize("name", [name for name, (shapes, _, _) in CASES.items() if shapes])
def test_an_argument_without_a_known_value_never_gives_a_wrong_one(name):
    """A ball that is not finite may stand for no value at all, so only what ignores it may have one."""
    nodes, out = graph(name)
    for point, bad in product(points(name, edges=True)[:32], (UNDEFINED, balls.UNKNOWN)):
        for k in point:
            given = {j: objects(map(balls.rational, entries(x)), np.shape(x)) for j, x in point.items()}
            given[k] = objects([bad] * np.size(point[k]), np.shape(point[k]))
            with balls.precision(64):
                found = entries(ExactProgram(nodes, [out]).run(given)[out])
            ignored = name == "join" or (name == "where" and k == 1 + point[0]) or (name == "integral" and k == 2)
            ignored |= name in ("and", "or") and point[1 - k] == (name == "or")
            assert ignored or not any(map(has_value, found)), (point, k)


@pytest.mark.parametrize("name", "sqrt log log1p abs floor arctan arcsinh lgamma gamma digamma".split())
def test_a_disc_across_a_cut_or_a_corner_is_not_taken_for_analytic(name):
    centre = {"arctan": acb(0, 2), "arcsinh": acb(0, 2), "abs": acb(0)}.get(name, acb(-2))
    disc = centre + acb(arb(0, 0.1), arb(0, 0.1))
    assert not has_value(BALLS.rules[name](disc))


@pytest.mark.parametrize(
    ("name", "args", "value"),
    [
        ("pow", (0, 0), 1),
        ("pow", (-2, -3), fmpq(-1, 8)),
        ("pow", (fmpq(8, 27), fmpq(2, 3)), fmpq(4, 9)),
        ("sqrt", (fmpq(4, 9),), fmpq(2, 3)),
        ("xlogy", (0, 0), 0),
        ("logarithm", (fmpq(1, 1000), 10), -3),
        ("gamma", (6,), 120),
        ("binomial", (40, 20), math.comb(40, 20)),
        ("floor", (fmpq(-1, 3),), -1),
    ],
)
def test_rational_results_are_exact(name, args, value):
    with balls.precision(64):
        found = BALLS.rules[name](*map(fmpq, args))
    assert type(found) is fmpq and found == value


@pytest.mark.parametrize("name", [name for name, record in PRIMITIVES.items() if isinstance(record, Entrywise)])
def test_astronomical_balls_are_survived(name):
    with balls.precision(128):
        huge = arb(10**15).exp()
        sizes = [huge, -huge, 1 / huge, huge.mid(), fmpq(1, 2)]
        count = len(PRIMITIVES[name].slopes)
        for args in product(*([fmpq(1)] if discrete(name, k) else sizes for k in range(count))):
            found = BALLS.rules[name](*args)
            assert found is UNDEFINED or type(found) is arb or found.height_bits() <= 8 * 1024
