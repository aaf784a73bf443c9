"""`root`, `integral` and `expect`, inside a claim and on plain floats."""

import numpy as np
import pytest
from scipy.special import erf, xlogy

from lemmacheck import ClaimError, check, expect, forall, integral, reals, root
from lemmacheck.core.judge import Judge
from lemmacheck.search.floats import FloatProgram
from lemmacheck.trace.reader import Reader

IDENTITIES = [
    lambda a: (root(lambda t: t * t - a, 0, 3), np.sqrt(a)),
    lambda a: (root(lambda t: a - np.exp(t), 3, -3), np.log(a)),
    lambda a: (root(lambda t: np.log(t / (1 - t)) - a, 0, 1), 1 / (1 + np.exp(-a))),
    lambda a: (root(lambda t: np.log(t / (1 - t)) + a, 0, 1), 1 / (1 + np.exp(a))),
    lambda a: (1 + root(lambda t: np.exp(t + np.log(a)) - a, -1, 2), 1),
    lambda a: (root(lambda t: np.maximum(np.array([a, 1, 0]) - t, 0).sum() - 1, -1, 3), a / 2),
    lambda a: (root(lambda t: root(lambda y: y**3 - t, 0, 9) - a, 0.5, 27), a**3),
    lambda a: (integral(lambda t: np.exp(-t * t), 0, a), np.sqrt(np.pi) / 2 * erf(a)),
    lambda a: (integral(lambda t: 1 / t, a, 1), -np.log(a)),
    lambda a: (integral(lambda t: abs(t - 1), 0, a), 1 / 2 + (a - 1) ** 2 / 2),
    lambda a: (integral(lambda t: np.sqrt(t), 0, a), 2 / 3 * a**1.5),
    lambda a: (integral(lambda t: xlogy(t, t), 0, a), a * a * (2 * np.log(a) - 1) / 4),
    lambda a: (integral(lambda t: np.floor(t), 0, a), a - 1),
]


@pytest.mark.parametrize("sides", IDENTITIES)
def test_an_identity_is_enclosed_to_twenty_digits(sides):
    @forall(a=reals(), error=reals())
    def within(a, error):
        left, right = sides(a)
        return abs(left * (1 + error) - right) <= 1e-25

    assert within(a="7/5", error=0).outcome == "holds"
    assert within(a="7/5", error=1e-20).outcome == "violated"


@pytest.mark.parametrize("sides", IDENTITIES)
def test_the_search_sees_the_same_in_floats(sides):
    statement = Reader(forall(a=reals())(lambda a: sides(a)[0] == sides(a)[1])).read({})
    outputs = [side.node for side in statement.links[0].sides]
    with np.errstate(all="ignore"):
        tape = FloatProgram(statement.nodes, outputs).run({"a": np.array([1.4, 1.9])})
    assert tape[outputs[0]] - tape[outputs[1]] == pytest.approx(0, abs=0.05 if sides in IDENTITIES[9:] else 1e-12)


def test_a_root_that_feeds_the_next_loses_few_bits():
    @forall(x=reals())
    def settles(x):
        for _ in range(40):
            x = root(lambda t, x=x: t**3 + t - 1 - x, 0, 3)
        return abs(x - 1) <= 1e-20

    judge = Judge(Reader(settles).read({}))
    assert judge.rule({"x": 3}, most_bits=128).outcome == "holds"


def test_on_plain_floats():
    assert root(lambda t: t * t - 2, 0, 2) == pytest.approx(2**0.5)
    assert integral(np.exp, 0, 1) == pytest.approx(np.e - 1)


@pytest.mark.parametrize(
    ("value", "outcome"),
    [
        (lambda a: root(lambda t: t - a, 2, 3), "undefined"),
        (lambda a: integral(lambda t: np.sqrt(t), -a, a), "undefined"),
        (lambda a: root(lambda t: np.sign(3 * t * t - a), 0, 1), "undecided"),
        (lambda a: root(lambda t: a / (3 * t * t - 1), 0, 1), "undecided"),
        (lambda a: root(lambda t: np.sin(9 * t) + a / 9, 0, 1), "undecided"),
    ],
)
def test_what_has_no_one_value_is_never_given_one(value, outcome):
    assert forall(a=reals())(lambda a: value(a) <= -9)(a=1).outcome == outcome


def ftrl(loss, eta, rng):
    estimates, paid = np.zeros(2), 0
    for row in loss:
        lowest = estimates.min()
        shift = root(lambda y: np.sum((eta * (estimates - y)) ** -2.0) - 1, lowest - 2 / eta, lowest - 0.5 / eta)
        p = (eta * (estimates - shift)) ** -2.0
        arm = rng.choice(2, p=p)
        estimates[arm] += row[arm] / p[arm]
        paid += row[arm]
    return np.append(estimates, paid)


def test_importance_weighting_is_unbiased():
    @forall(loss=reals(ge=0, le=1, shape=(3, 2)), eta=reals(ge=0.1, le=1))
    def unbiased(loss, eta):
        return expect(lambda rng: ftrl(loss, eta, rng))[:2] == loss.sum(0)

    assert unbiased(loss=[[1, 0.5], [0.25, 1], [0.5, 0]], eta=0.5).outcome == "ties"


def test_many_roots_solved_together_give_the_value_and_gradient_of_plain_floats():
    def paid(loss, eta):
        return expect(lambda rng: ftrl(loss, eta, rng))[2]

    statement = Reader(forall(loss=reals(shape=(4, 2)), eta=reals())(lambda loss, eta: paid(loss, eta) <= 0)).read({})
    out, loss, eta = statement.links[0].sides[0].node, np.random.default_rng(0).random((4, 2, 2)), np.array([0.3, 0.8])
    program = FloatProgram(statement.nodes, [out])
    with np.errstate(all="ignore"):
        tape = program.run({"loss": loss, "eta": eta}, keep=True)
        slopes = program.backward(tape, {out: np.ones(2)})[0]["eta"]
        assert np.array_equal(program.run({"loss": loss, "eta": eta})[out], tape[out])
    for k in range(2):
        down, middle, up = (paid(loss[..., k], eta[k] + h) for h in (-1e-6, 0, 1e-6))
        assert (tape[out][k], slopes[k]) == pytest.approx((middle, (up - down) / 2e-6), rel=1e-6)


def test_a_path_without_a_chance_does_not_count():
    @forall(q=reals(ge=0, le=1))
    def claim(q):
        p = np.array([q, 1 - q])
        return expect(lambda rng: 1 / p[rng.choice(2, p=p)]) == 2

    assert [claim(q=q).outcome for q in (0.5, 0, 2)] == ["holds", "violated", "inadmissible"]


@pytest.mark.parametrize(
    ("value", "remedy"),
    [
        (lambda a: integral(np.exp, -np.inf, a), "finite ends"),
        (lambda a: root(lambda t: t - a * np.ones(2), 0, 1), "Loop over"),
    ],
)
def test_refusals(value, remedy):
    with pytest.raises(ClaimError, match=rf"test_calculus.py:\d+: .*{remedy}"):
        check(forall(a=reals())(lambda a: value(a) <= 0))
