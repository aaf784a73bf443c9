"""Composite functions, large matrix products, and what a new arithmetic or a new binder needs."""

import operator
from fractions import Fraction

import numpy as np
import pytest
import scipy.special
from flint import arb, fmpq, fmpq_poly

from lemmacheck import check, forall, integers, reals, root
from lemmacheck.core.exact import BALLS, Arithmetic, ExactProgram
from lemmacheck.core.graph import BOOL, INT, REAL, ancestors, whole_graph
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.balls import UNDEFINED, UNKNOWN, has_value
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.graphs.builder import Builder
from lemmacheck.graphs.composites import COMPOSITES
from lemmacheck.graphs.derivatives import gradients
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.project.ledger.entries import ResidueTable
from lemmacheck.search.floats import FloatProgram
from lemmacheck.trace import runtime
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.tracer import CURRENT, Tracer
from lemmacheck.trace.value import Traced
from lemmacheck.trace.vocabulary.notation import bind

RNG = np.random.default_rng(0)
exactly = np.frompyfunc(Fraction, 1, 1)
CALLS = {
    "matmul": ([(2, 3), (3, 4)], None, np.matmul),
    "logsumexp": ([(2, 3), (2, 3)], 1, lambda x, b: scipy.special.logsumexp(x, 1, b)),
    "softmax": ([(2, 3)], 1, lambda x: scipy.special.softmax(x, 1)),
    "logaddexp": ([(3,), (2, 1)], None, np.logaddexp),
    "arctan2": ([(3,), ()], None, np.arctan2),
}


def read(function, **domains):
    return Reader(forall(**domains)(function)).read({})


def used(nodes, outputs):
    return [nodes[i].op for i in ancestors(nodes, outputs)]


@pytest.mark.parametrize("name", COMPOSITES)
def test_a_composite_and_its_slopes_agree_with_numpy(name):
    shapes, axis, function = CALLS.get(name) or ([(3,)], None, getattr(np, name))
    values = [np.asarray(RNG.uniform(0.1, 0.9, shape) + (name == "arccosh")) for shape in shapes]
    expected, graph = function(*values), Builder()
    args = tuple(graph.add("input", (), shape, k) for k, shape in enumerate(shapes))
    out = graph.add(name, args, expected.shape, axis)
    assert used(whole_graph(graph.nodes), [out]) == ["input"] * len(args) + [name]
    assert set(used(graph.nodes, [out])) <= {"input", "const", *PRIMITIVES}
    slopes = gradients(graph, graph.add("square", (out,), expected.shape), args)
    found, *found_slopes = settled(graph.nodes, [out, *slopes], dict(enumerate(map(exactly, values))))
    np.testing.assert_allclose(to_floats(found), expected, rtol=1e-12)
    for k, slope in enumerate(found_slopes):
        step = 1e-6 * RNG.normal(size=shapes[k])
        up, down = (np.sum(function(*values[:k], values[k] + h, *values[k + 1 :]) ** 2) for h in (step, -step))
        assert np.sum(to_floats(slope) * step) == pytest.approx((up - down) / 2, rel=1e-5)


@pytest.mark.parametrize(("shape", "axis"), [((), None), ((2, 3, 4), (2, 0)), ((2, 3, 4), None), ((2, 3, 4), 1)])
def test_logsumexp_and_softmax_take_any_axes(shape, axis):
    def sides(x):
        return scipy.special.softmax(x, axis), scipy.special.logsumexp(x, axis, b=x + 1)

    statement = read(lambda x: [sides(x)[0] <= 9, sides(x)[1] <= 9], x=reals(shape=shape))
    x = RNG.uniform(size=shape)
    found = settled(statement.nodes, [link.sides[0].node for link in statement.links], {"x": exactly(x)})
    for ours, theirs in zip(found, sides(x), strict=True):
        np.testing.assert_allclose(to_floats(ours), theirs, rtol=1e-12, strict=True)


def test_a_corner_that_only_lowering_made_is_no_corner():
    statement = read(lambda a, b: np.logaddexp(a, b) <= 9, a=reals(), b=reals())
    graph, side = Builder(statement.nodes), statement.links[0].sides[0].node
    assert used(statement.whole_nodes, [side]) == ["input", "input", "logaddexp"]
    first, _ = gradients(graph, side, [v.node for v in statement.variables])
    second, _ = gradients(graph, first, [v.node for v in statement.variables])
    assert to_floats(np.array(settled(graph.nodes, [first, second], {"a": 1, "b": 1}))).tolist() == [0.5, 0.25]


def test_a_composite_stays_whole_inside_a_binder():
    statement = read(lambda a: root(lambda t: np.logaddexp(t, a) - 2, -9, 9) <= 9, a=reals())
    body = statement.nodes[statement.links[0].sides[0].node].param
    assert "logaddexp" in used(whole_graph(body.nodes), [body.result])


def test_a_copy_with_an_inner_step_replaced_is_no_longer_the_composite():
    graph, other = Builder(), Builder()
    x = graph.add("input", (), (), "x")
    tangent = graph.add("tan", (x,))
    (copy,) = other.copy(graph.nodes, [tangent], {graph.add("sin", (x,)): other.constant(5)})
    assert whole_graph(other.nodes)[copy].op == "div"


def test_the_nodes_of_a_claim_have_kinds():
    statement = read(lambda n, x: n * n - np.floor(x) <= n / 2, n=integers(), x=reals())
    (link,) = statement.links
    assert [statement.nodes[part.node].kind for part in (link, *link.sides)] == [BOOL, INT, REAL]


def test_an_entry_without_a_value_spoils_only_its_row_or_column_of_a_large_product():
    graph, n = Builder(), 40
    out = graph.add("matmul", tuple(graph.add("input", (), (n, n), name) for name in "AB"), (n, n))
    assert used(graph.nodes, [out]) == ["input", "input", "matrix_product"]
    A, B = RNG.integers(-9, 9, (2, n, n))
    given = {name: np.frompyfunc(fmpq, 1, 1)(M.astype(object)) for name, M in zip("AB", (A, B))}
    given["A"][3, 7], given["B"][5, 9], given["B"][0, 2] = UNDEFINED, UNKNOWN, arb(int(B[0, 2]), 1e-9)
    with balls.precision(64):
        found = ExactProgram(graph.nodes, [out]).run(given)[out]
    for (i, j), x in np.ndenumerate(found):
        assert (x is UNDEFINED) == (i == 3)
        assert arb(x).contains(int(A[i] @ B[:, j])) if i != 3 and j != 9 else not has_value(x)


def test_the_ledger_sees_that_a_large_product_is_its_sums_of_products():
    table, square = ResidueTable(lambda work: None), reals(shape=(32, 32))

    def residues(function):
        return table.meaning(read(function, A=square, B=square), {"A": "A", "B": "B"})

    product = residues(lambda A, B: (1 / A) @ B <= 1)
    assert product.is_same(residues(lambda A, B: np.einsum("ik,kj", 1 / A, B) <= 1))
    assert not product.is_same(residues(lambda A, B: B @ (1 / A) <= 1))


def test_a_claim_with_a_large_product_is_refuted_in_rationals():
    @forall(x=reals(ge=0, le=1, shape=(40,)))
    def claim(x):
        A = np.outer(x, np.arange(40)) + np.eye(40)
        return np.trace(A @ A.T) <= 40

    result = check(claim)
    assert result.verdict == "refuted"
    assert "rational" in result.certificate
    assert result.certificate.endswith(", confirmed with mpmath")


def test_an_arithmetic_is_one_table():
    polynomials = Arithmetic(
        {"add": operator.add, "mul": operator.mul, "square": lambda p: p * p}, lambda c: fmpq_poly([balls.rational(c)])
    )
    statement = read(lambda x: np.sum((x + np.arange(3)[::-1]) ** 2 * x) <= 0, x=reals())
    side = statement.links[0].sides[0].node
    program = ExactProgram(statement.nodes, [side], polynomials)
    t = np.empty((), object)
    t[()] = fmpq_poly([0, 1])
    assert program.run({"x": t})[side] == fmpq_poly([0, 5, 6, 3])


def test_a_binder_may_bind_several_variables_of_any_shape(monkeypatch):
    def rule(f, point, *captured):
        return f(point, point[0], *captured)

    record = Binder("at", rule, (None,), rule, rule, None, evaluations=1, float_rounds=1)
    monkeypatch.setitem(PRIMITIVES, "at", record)
    monkeypatch.setitem(BALLS.rules, "at", rule)
    tracer = Tracer(runtime, lambda steps: None, ())
    token = CURRENT.set(tracer)
    try:
        x = Traced(tracer.add("input", (), (2,), "x"), REAL)
        node = bind("at", lambda v, s: (v * s).sum() + x[1], [((2,), REAL), ((), REAL)], 2 * x)
    finally:
        CURRENT.reset(token)
    assert settled(tracer.nodes, [node], {"x": [1, 3]}) == [19]
    assert FloatProgram(tracer.nodes, [node], None, PRIMITIVES).run({"x": np.array([[1.0], [3.0]])})[node].tolist() == [
        19
    ]
