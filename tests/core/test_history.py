"""What the judge proves from the history of its balls: signs of vast numbers, and identities."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from lemmacheck import assume, check, expect, forall, loewner, reals
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.balls import has_value


def tiny(x):
    return np.exp(-np.exp(np.exp(x)))


@pytest.mark.parametrize(
    ("relation", "outcome"),
    [
        (lambda x: tiny(x) > 0, "holds"),
        (lambda x: tiny(x) <= 0, "violated"),
        (lambda x: 1 / tiny(x) >= 10**100, "holds"),
        (lambda x: np.exp(-1 / tiny(x)) >= 1, "violated"),
        (lambda x: np.log(tiny(x)) >= 0, "violated"),
        (lambda x: np.sqrt(-tiny(x)) >= 0, "undefined"),
        (lambda x: tiny(x) < tiny(x + 1), "undecided"),
        (lambda x: 1 / (tiny(x) - tiny(x + 1)) < 0, "undecided"),
        (lambda x: np.log(x * x) < 2 * np.log(x), "violated"),
        (lambda x: (1 + np.exp(x)) ** 2 != 1 + 2 * np.exp(x) + np.exp(x) * np.exp(x), "violated"),
        (lambda x: 1 / (np.sin(x) * 3 / 3 - np.sin(x)) >= 0, "undefined"),
        (lambda x: np.sqrt(np.sin(x) ** 2) == np.sin(x), "violated"),
        (lambda x: np.sqrt(x) ** 2 + tiny(x) > x, "undecided"),
        (lambda x: np.sin(x) + tiny(x) <= np.sin(x) * 3 / 3, "ties"),
        (lambda x: np.sin(x) + tiny(x) > np.sin(x) * 3 / 3, "undecided"),
    ],
)
def test_a_point_beyond_precision(relation, outcome):
    assert forall(x=reals())(relation)(x=30).outcome == outcome


@pytest.mark.parametrize(
    "always",
    [
        lambda x: (softmax(x).sum() == 1) & (softmax(x) @ np.ones(3) <= 1),
        lambda x: np.linalg.norm(x / np.linalg.norm(x)) <= 1,
        lambda x: np.sqrt(1 + np.sqrt(2 + x**2)) ** 2 == 1 + np.sqrt(2 + x**2),
        lambda x: (np.exp(np.log(1 + x**2)) == 1 + x**2) & (np.log(np.exp(x)) == x),
        lambda x: np.sin(x) ** 2 + np.cos(x) ** 2 == 1,
    ],
)
def test_a_hypothesis_that_always_holds_blocks_no_refutation(always):
    @forall(x=reals(gt=0, shape=(3,)))
    def claim(x):
        assume(always(x))
        return softmax(x)[0] >= 0.01

    assert check(claim).verdict == "refuted"


def exp3(loss):
    def run(rng):
        estimate, paid = np.zeros(2), 0
        for row in loss:
            p = softmax(-estimate)
            arm = rng.choice(2, p=p)
            estimate[arm] += row[arm] / p[arm]
            paid += row[arm]
        return paid

    return expect(run)


@pytest.mark.parametrize(("bound", "outcome"), [(5.9, "violated"), (6.1, "holds")])
def test_a_path_of_negligible_probability_is_decided(bound, outcome):
    claim = forall(loss=reals(shape=(6, 2)), bound=reals())(lambda loss, bound: exp3(loss) <= bound)
    assert claim(loss=[[1, 1]] * 6, bound=bound).outcome == outcome


@pytest.mark.parametrize(("skew", "outcome"), [("0", "holds"), ("1e-10", "undefined"), ("1e-300", "undefined")])
def test_loewner_has_no_tolerance(skew, outcome):
    assert forall(s=reals())(lambda s: loewner(0, np.array([[1, s], [0, 1]])))(s=skew).outcome == outcome


OPS = ["add", "sub", "mul", "div", "neg", "square", "exp", "log", "sqrt", "max", "min", "sin", "cos"]


def run(program, bits, *, history):
    """The values of a program, and the sign of the difference of each two."""
    with balls.precision(bits, history=history):
        values = [balls.rational(Fraction(x)) for x in ("3", "-1/3", "40", "12")]
        for op, first, second in program:
            record = PRIMITIVES[op]
            args = (values[-1 - first % len(values)], values[-1 - second % len(values)])
            values.append(record.on_balls(*args[: len(record.slopes)]))
        ranges = [balls.MODE.history.range(x) if history else None for x in values]
        known = [k for k, x in enumerate(values) if ranges[k] or has_value(x)]
        return values, ranges, {(i, j): balls.sign(values[i], values[j]) for i in known for j in known}


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(OPS), st.integers(0, 4), st.integers(0, 7)), min_size=3, max_size=12))
def test_what_a_history_finds_at_few_bits_is_true_at_many(program):
    _, ranges, signs = run(program, 12, history=True)
    values, _, fine_signs = run(program, 4096, history=False)
    for found, x in zip(ranges, values):
        assert found is None or x is not balls.UNDEFINED
        if found and has_value(x):
            assert not (x < found.lo or x > found.hi or (found.sign and arb(x) * found.sign <= 0))
    for pair, sign in signs.items():
        assert sign is None or fine_signs.get(pair) in (None, sign)
