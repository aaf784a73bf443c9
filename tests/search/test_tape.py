"""A tape gives what NumPy gives: the values, the gradients and the noise."""

import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from algorithms.bandits import importance_weighted
from algorithms.ftrl import FTRL, anytime_rate
from algorithms.regularisers import HalfTsallis
from lemmacheck import forall, integers, reals, root
from lemmacheck.core.graph import Body, Node
from lemmacheck.core.primitives.record import Entrywise
from lemmacheck.search.algebra import SEARCH_PRIMITIVES, Algebra
from lemmacheck.search.float_graph import FloatGraph
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.tape.lowering import NotOnTape
from lemmacheck.search.tape.program import TapeProgram
from lemmacheck.trace.reader import Reader

_x, _c = Node("input", (), (), 0), Node("input", (), (), 1)
CASES = {
    name: ([(2, 1), (3,), ()][: len(record.slopes)], (2, 3) if len(record.slopes) > 1 else (2, 1), None)
    for name, record in SEARCH_PRIMITIVES.items()
    if isinstance(record, Entrywise) and record.slopes and name not in ("digamma", "polygamma")
}
CASES |= {name: ([(2, 4, 3)], (2, 3), 1) for name in "sum prod largest least all any argmin".split()}
CASES |= {name: ([(2, 4, 3)], (2, 4, 3), 1) for name in "cumsum cumprod cummax cummin sort argsort".split()}
CASES |= {
    "pick": ([(2, 2)], (3,), (3, 0, 3)),
    "join": ([(2,), ()], (3,), (0, 2, 3)),
    "take": ([(3,), (2,)], (2,), None),
    "matrix_product": ([(2, 3), (3, 4)], (2, 4), None),
    "root": ([(), (), ()], (), Body((_x, _c, Node("arcsinh", (0,), ()), Node("sub", (2, 1), ())), 3)),
}


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def assert_same(nodes, outputs, given, *, slopes=True):
    programs = (
        FloatProgram(nodes, outputs, None, SEARCH_PRIMITIVES),
        TapeProgram(FloatGraph(nodes, outputs), SEARCH_PRIMITIVES),
    )
    expected, found = runs = [program.run(given, keep=True) for program in programs]
    for out in outputs:
        np.testing.assert_allclose(found[out], np.broadcast_to(expected[out], found[out].shape), rtol=1e-9, atol=1e-12)
    if not slopes:
        return None
    seeds = {out: np.random.default_rng(0).normal(size=found[out].shape) for out in outputs}
    (theirs, noise), (ours, our_noise) = (
        program.backward(run, seeds, noise=True) for program, run in zip(programs, runs)
    )
    for name, gradient in ours.items():
        wanted = np.zeros(gradient.shape) if theirs[name] is None else theirs[name]
        np.testing.assert_allclose(np.where(np.isfinite(wanted), gradient, wanted), wanted, rtol=1e-7, atol=1e-10)
    return noise, our_noise


@pytest.mark.parametrize("name", CASES)
def test_each_primitive(name):
    shapes, shape, param = CASES[name]
    graph, rng = Algebra(), np.random.default_rng(0)
    out = graph.add(name, tuple(graph.add("input", (), dims, k) for k, dims in enumerate(shapes)), shape, param)
    given = {k: rng.normal(size=(*dims, 27)) * 2 for k, dims in enumerate(shapes)}
    if name == "take":
        given[1] = given[1].round()
    assert_same(graph.nodes, [out], given)
    edges = [-1.0, 0.0, 1.0, 2.0] + ([np.nan, np.inf, -np.inf] if name not in ("sort", "argsort", "argmin") else [])
    assert_same(graph.nodes, [out], {k: rng.choice(edges, (*dims, 200)) for k, dims in enumerate(shapes)}, slopes=False)


@pytest.mark.parametrize("seed", range(6))
def test_long_random_graphs_whose_values_live_for_any_time(seed):
    graph, rng = Algebra(), random.Random(seed)
    made = [graph.add("input", (), (3,), k) for k in range(2)] + [graph.add("const", (), (3,), (1, -2, 3))]
    for _ in range(600):
        a, b = (made[-1 - int(len(made) * rng.random() ** 4)] for _ in range(2))
        mixed = graph.pick(graph.join([a, b]), rng.choices(range(6), k=3), (3,))
        made.append(graph.op("tanh", graph.op(rng.choice(["add", "sub", "mul"]), mixed, made[rng.randrange(3)])))
    given = {
        k: np.random.default_rng(seed).normal(size=(3, batch)) for k, batch in enumerate([[1, 8, 41][seed % 3]] * 2)
    }
    assert_same(graph.nodes, list(dict.fromkeys([made[-1], *rng.sample(made[3:], 40)])), given)


def bandit():
    @forall(T=integers(ge=1, le=60), loss=lambda T: reals(ge=0, le=1, shape=(T, 3)), u=lambda T: reals(shape=(T,)))
    def claim(T, loss, u):
        learner, paid = FTRL(HalfTsallis(), 3, anytime_rate), 0
        for row, chance in zip(loss, u):
            p = learner.distribution()
            arm = np.sum(np.cumsum(p)[:-1] < chance)
            paid += p @ row
            learner.update(importance_weighted(p, arm, row))
        return paid <= T

    return claim


def side_and_points(claim, sizes, batch):
    statement, rng = Reader(claim).read(sizes), np.random.default_rng(0)
    given = {v.name: rng.random((*v.shape, batch)) for v in statement.variables}
    return statement.nodes, [statement.links[0].sides[0].node], given


def test_a_learner_with_a_root_in_each_round():
    noise, our_noise = assert_same(*side_and_points(bandit(), {"T": 60}, 37))
    assert (our_noise > noise / 2).all() and (our_noise < noise * 4).all()


def test_a_root_inside_a_root_and_one_with_no_value_at_its_ends():
    @forall(a=reals(), b=reals())
    def nested(a, b):
        return root(lambda x: np.log(x / (1 - x)) + root(lambda y: y**3 + y - a * x, -5, 5) - b, 0, 1) <= 1

    nodes, outputs, given = side_and_points(nested, {}, 9)
    assert np.isfinite(FloatProgram(nodes, outputs).run(given)[outputs[0]]).all()
    assert_same(nodes, outputs, given)


@pytest.mark.parametrize("exponent", ["-1", "-2", "-1/2", "3/2", "5/2"])
def test_a_constant_power(exponent):
    graph = Algebra()
    out = graph.op("pow", graph.add("input", (), (), 0), graph.number(Fraction(exponent)))
    assert_same(graph.nodes, [out], {0: np.array([-2, 0, 1e-90, 0.3, 1, 7, 1e90, np.inf, np.nan])}, slopes=False)
    assert_same(graph.nodes, [out], {0: np.array([0.3, 1, 7])})


@pytest.mark.parametrize("batch", [0, 1])
def test_an_empty_input_and_an_empty_batch(batch):
    graph = Algebra()
    out = graph.op("exp", graph.join([graph.add("input", (), (size,), size) for size in (0, 2)]))
    assert_same(graph.nodes, [out], {size: np.ones((size, batch)) for size in (0, 2)}, slopes=batch > 0)


def test_a_graph_that_would_be_slower_on_a_tape_stays_on_numpy():
    nodes, outputs, _ = side_and_points(bandit(), {"T": 3}, 1)
    graph = Algebra(nodes)
    long = graph.op("mul", outputs[0], graph.add("input", (), (1000,), "long"))
    assert FloatProgram(graph.nodes, [long], repeated=True).tape
    assert not FloatProgram(graph.nodes, [graph.add("sort", (long,), (1000,), 0)], repeated=True).tape


def test_an_input_may_be_the_same_for_the_whole_batch():
    nodes, outputs, given = side_and_points(bandit(), {"T": 5}, 70)
    assert_same(nodes, outputs, given | {"loss": given["loss"][..., :1]}, slopes=False)


def test_only_a_long_graph_that_is_run_often_and_has_known_operations_is_put_on_a_tape():
    nodes, outputs, _ = side_and_points(bandit(), {"T": 60}, 1)
    assert FloatProgram(nodes, outputs, repeated=True).tape
    assert not FloatProgram(nodes, outputs).tape
    assert not FloatProgram(*side_and_points(bandit(), {"T": 1}, 1)[:2], repeated=True).tape
    graph = Algebra(nodes)
    outputs = [graph.add("det", (graph.pick(outputs[0], [0], (1, 1)),), ())]
    assert not FloatProgram(graph.nodes, outputs, repeated=True).tape
    with pytest.raises(NotOnTape):
        TapeProgram(FloatGraph(graph.nodes, outputs), SEARCH_PRIMITIVES)


def test_a_small_claim_does_not_load_the_compiler(tmp_path):
    (script := tmp_path / "small.py").write_text(
        "import sys\nfrom lemmacheck import check, forall, reals\n"
        "@forall(x=reals())\ndef small(x):\n    return x * x <= 4\n"
        "assert check(small).verdict == 'refuted' and 'llvmlite' not in sys.modules\n"
    )
    subprocess.run([sys.executable, script], check=True, cwd=tmp_path)
