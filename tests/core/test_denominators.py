"""Cancelling denominators changes no value, and lets the judge follow a long loop at few bits."""

import random
from fractions import Fraction

import numpy as np
import pytest

from lemmacheck import forall, reals
from lemmacheck.core.denominators import Cancelled
from lemmacheck.core.exact import ExactProgram
from lemmacheck.core.judge import Judge
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import entries
from lemmacheck.search.algebra import Algebra
from lemmacheck.trace.reader import Reader


def random_loop(rng):
    graph = Algebra()
    made = [graph.add("input", (), shape, name) for name, shape in (("s", ()), ("x", (2,)), ("y", (2,)))]
    for _ in range(12):
        x = rng.choice([node for node in made if graph.shape(node)][-3:])
        op, other = rng.choice("add sub mul mul div max neg pick sum".split()), rng.choice(made)
        if op in ("neg", "pick", "sum"):
            shape, param = {"neg": ((2,), None), "pick": ((2,), (1, 0)), "sum": ((), 0)}[op]
            made.append(graph.add(op, (x,), shape, param))
        else:
            made.append(graph.op(op, *rng.sample([x, other], 2)))
        if graph.shape(made[-1]) and rng.random() < 0.6:
            total = graph.add("sum", (rng.choice([made[-1], made[-1], x]),), (), 0)
            made += [total, graph.op("div", made[-1], total)]
    return graph.nodes, made


def test_each_node_keeps_its_value_and_its_lack_of_one():
    rng, cancelled, lacking, valued = random.Random(0), 0, 0, 0
    for _ in range(300):
        nodes, made = random_loop(rng)
        graph = Cancelled(nodes, made)
        s, a, b, c, d = (rng.choice([-2, -1, 0, 1, 2, 3, Fraction(1, 3)]) for _ in range(5))
        point = {"s": s, "x": [a, b], "y": [c, d]}
        with balls.precision(1 << 13):
            before = ExactProgram(nodes, made).at(point)
            after = ExactProgram(graph.nodes, graph.places.values()).at(point)
        assert all(entries(before[node]) == entries(after[graph.places[node]]) for node in made)
        undefined = entries(before[made[-1]])[0] is balls.UNDEFINED
        cancelled, lacking, valued = cancelled + graph.count, lacking + undefined, valued + (not undefined)
    assert min(cancelled, lacking, valued) > 50


def learner(share, bound):
    @forall(loss=reals(shape=(400, 3)))
    def claim(loss):
        p, paid = np.ones(3) / 3, 0
        for row in loss:
            paid += p @ row
            w = p * (1 - row / 4) * np.exp(-row / 100)
            p = (1 - share / 1000) * w / w.sum() + share / 3000
        return paid <= bound

    return Judge(Reader(claim).read({}))


@pytest.mark.parametrize("share", [0, 1])
def test_a_long_run_of_multiplicative_weights_is_decided_at_few_bits(share):
    point = {"loss": np.random.default_rng(0).integers(2, size=(400, 3)).tolist()}
    for bound, outcome in ((150, "violated"), (250, "holds")):
        ruling = learner(share, bound).rule(point, most_bits=128)
        assert (ruling.outcome, ruling.certain) == (outcome, True)


def test_a_total_of_zero_in_an_early_round_still_leaves_no_value():
    point = {"loss": [[1, 0, 1]] * 3 + [[4, 4, 4]] + [[1, 0, 1]] * 396}
    assert learner(1, 150).rule(point).outcome == "undefined"
