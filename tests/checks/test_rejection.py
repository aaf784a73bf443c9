"""Claims with sampled expectations: when they are rejected, and when they must not be."""

from fractions import Fraction

import numpy as np
import pytest

from lemmacheck import ClaimError, assume, audit, chain, check, erratum, expect, forall, integers, reals, sharpen
from lemmacheck.core.judge import Outcome
from lemmacheck.search import sampled_judge
from lemmacheck.trace import registry
from lemmacheck.trace.reader import Reader

UNIT = reals(ge=0, le=1)


def coin(p, between=(0, 1)):
    return expect(lambda rng: rng.random() < p, between=between)


def test_a_false_claim_is_rejected_at_a_short_point():
    @forall(p=UNIT)
    def squared_chance(p):
        return coin(p) <= p**2

    assert check(erratum("The chance is p.")(squared_chance)).as_expected
    result = check(squared_chance)
    assert result.verdict == "rejected" and not result.as_expected and not result.verdict.holds
    assert result.witness["p"] in [Fraction(k, 100) for k in range(30, 71)]
    assert "1e-12" in result.certificate and "reproduced in plain Python" in result.certificate
    assert result.trusted == ("every run stays in its stated range",)
    assert repr(result).startswith("REJECTED") and result.links[0].verdict == "rejected"
    assert check(squared_chance, replay=[result.witness]).found_by == "a stored witness"
    assert squared_chance(p="1/2").outcome == "violated" and squared_chance(p=1).holds


def test_draws_from_numpys_own_samplers_are_not_taken_for_rounding():
    def urn(rng, a):
        wins = a / a
        for _ in range(8):
            wins = wins + rng.binomial(1, rng.beta(wins, 1) / 2)
        return wins > 3.5

    claim = forall(a=reals(ge=1, le=2))(lambda a: expect(lambda rng: urn(rng, a), between=(0, 1)) <= 0.45)
    (samples,) = sampled_judge.judge_of(Reader(claim).read({})).rule({"a": Fraction(4, 3)}).samples
    assert samples.rounding == 0 and check(claim).verdict == "rejected"


def test_closeness_is_not_the_luck_of_the_shared_samples():
    @forall(signs=reals(ge=-1, le=1, shape=(400,)))
    def claim(signs):
        return 1 + expect(lambda rng: signs @ rng.normal(size=400)) / 400 <= 1.05

    assert check(claim).evidence.closest.margin == pytest.approx(0.05 / 2.05, abs=0.01)


def test_without_a_range_samples_reject_nothing():
    result = check(forall(p=UNIT)(lambda p: coin(p, None) <= p**2))
    assert result.verdict == "inconclusive" and "between=" in result.reason


def test_a_plain_violation_that_the_range_hides_is_no_survivor():
    result = check(forall(p=UNIT)(lambda p: coin(p, (-1e9, 1e9)) <= p**2))
    assert result.verdict == "inconclusive" and "narrow between=" in result.reason


@pytest.mark.parametrize(
    "relation",
    [
        lambda p: coin(p) == p,
        lambda p: coin(p) >= p,
        lambda p: coin(p, None) >= p,
        lambda p: np.sqrt(coin(p)) <= 1,
        lambda p: expect(lambda rng: rng.normal(p) ** 2) == 1 + p**2,
        lambda p: expect(lambda rng: rng.random(), between=(0, 1)) <= p + 1 / 2,
    ],
)
def test_a_true_claim_survives_and_says_that_it_was_sampled(relation):
    result = check(forall(p=UNIT)(lambda p: relation(p)))
    assert result.verdict == "survived" and "was sampled" in result.notes[0]


def test_an_expectation_that_is_given_another_rejects_nothing():
    @forall(p=UNIT)
    def variance(p):
        mean = coin(p)
        return expect(lambda rng: ((rng.random() < p) - mean) ** 2, between=(0, 1)) <= 1 / 8

    assert check(variance).verdict == "inconclusive"


@pytest.mark.parametrize(("constant", "vacuous"), [(3, False), (14, True)])
def test_a_bound_that_any_run_would_meet_says_so(constant, vacuous):
    @forall(T=integers(ge=20, le=100), steps=lambda T: reals(ge=0, le=1, shape=(T,)))
    def walk(T, steps):
        distance = expect(lambda rng: abs(steps @ rng.choice([-1, 1], T)), between=(0, T))
        return distance <= constant * np.sqrt(T)

    result = check(walk)
    assert result.verdict == "survived" and ("at T = 100 whatever the run does" in result.notes[-1]) == vacuous


def test_a_finite_domain_is_not_proved_by_samples():
    assert check(forall(n=integers(ge=1, le=3))(lambda n: coin(n / 4) <= 2)).verdict == "survived"


@pytest.mark.parametrize(
    "run",
    [
        lambda rng, x: (x + rng.random()) - x,
        lambda rng, x: (np.exp(-x * (1 + rng.random())) > 0) / 2,
        lambda rng, x: np.log(np.exp(x * (1 + rng.random()))) < 3 * x,
        lambda rng, x: 1 + rng.random() / x > 1,
    ],
)
def test_an_error_of_the_floats_rejects_nothing(run):
    @forall(x=reals(ge=1))
    def claim(x):
        return expect(lambda rng: run(rng, x), between=(0, 1)) >= 2 / 5

    assert check(claim).verdict == "survived"
    assert all(claim(x=10**k).outcome != "violated" for k in (3, 17, 30, 200, 400))


def test_a_sample_outside_its_range_is_an_error():
    @forall(x=reals(ge=1, le=3))
    def claim(x):
        return expect(lambda rng: x * rng.random(), between=(0, 1)) <= 9

    for attempt in (lambda: check(claim), lambda: claim(x=2)):
        with pytest.raises(ClaimError, match=r"test_rejection.py:\d+: A sample is \d.*outside between=\(0, 1\)"):
            attempt()


def test_the_range_is_closed_allows_for_rounding_and_counts_only_where_the_hypotheses_hold():
    @forall(x=reals(ge=0, le=3))
    def claim(x):
        assume(x <= 1)
        return expect(lambda rng: sum(x / 10 * (rng.random() < 0.9) for _ in range(10)), between=(0, min(x, 1))) <= x

    assert check(claim).verdict == "survived"
    assert "x <= 1" in repr(audit(claim, budget=1))  # without it samples are out of range, which is no error there


def test_a_draw_that_numpy_would_refuse_is_no_survivor():
    @forall(p=reals(ge=0, le=2))
    def claim(p):
        return expect(lambda rng: rng.random() * (rng.choice(2, p=[p, 1 - p]) == 1), between=(0, 1)) <= 1

    result = check(claim)
    assert result.verdict == "inconclusive" and "has no value" in result.reason


def test_a_sampled_hypothesis_must_hold_with_room_to_spare():
    @forall(p=UNIT, c=UNIT)
    def claim(p, c):
        assume(coin(p) >= c)
        return coin(1 - p) <= 0.8 - c

    result = check(claim)
    assert result.verdict == "rejected" and result.witness["c"] < result.witness["p"]


def test_a_link_that_needs_no_samples_is_refuted_for_certain():
    result = check(forall(p=UNIT)(lambda p: chain(coin(p), "<=", 1 + p, "<=", 3 / 2)))
    assert result.verdict == "refuted" and [link.verdict for link in result.links] == ["survived", "refuted"]


def test_plain_python_sees_a_run_that_was_misread(monkeypatch):
    def run(rng, x):
        return np.cosh(x + rng.random())

    claim = forall(x=UNIT)(lambda x: expect(lambda rng: run(rng, x), between=(0, 4)) >= 1)
    monkeypatch.setitem(registry.TABLE, "numpy.cosh", registry.TABLE["numpy.sinh"])
    monkeypatch.setattr(registry, "_by_identity", registry._by_identity.__wrapped__)
    result = check(claim)
    assert result.verdict == "inconclusive" and "plain Python finds" in result.reason


def test_sharpen_brackets_a_constant():
    edge = sharpen(forall(c=reals(ge=0, le=2), p=UNIT)(lambda c, p: coin(p) <= c), "c", budget=3)
    assert 0.8 < edge.refuted_at < 1 and edge.turns[0].refutation.verdict == "rejected"


def test_at_a_weak_level_few_claims_that_hold_with_equality_are_rejected():
    def rejections(risk):
        judge = sampled_judge.SampledJudge(statement, sampled_judge.Test(risk, work=2e-4, patient=True))
        return sum(judge.rule({"p": Fraction(k, 101)}).outcome == Outcome.VIOLATED for k in range(1, 101))

    statement = Reader(forall(p=UNIT)(lambda p: coin(p) == p)).read({})
    assert rejections(0.1) <= 10
    assert rejections(40) > 10  # a risk that promises nothing
