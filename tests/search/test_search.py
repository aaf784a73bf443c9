"""What the search finds, and what it makes of it."""

import os
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import assume, ball, check, forall, integers, monotone, psd, reals, simplex
from lemmacheck.core.judge import Judge
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scheduler import METHODS
from lemmacheck.search.space import Space
from lemmacheck.trace.reader import Reader


def every_domain():
    @forall(
        a=reals(gt=0),
        b=lambda a: reals(ge=-1 / a, shape=(3,)),
        c=reals(ge=np.log(2), lt=np.pi),
        d=lambda a: reals(ge=-a, le=a, shape=(5, 2)),
        e=reals(le=-3),
        n=integers(ge=-4, le=10**30),
        k=lambda n: integers(lt=n, shape=(2,)),
        p=simplex(6, interior=True),
        q=simplex(3, shape=(2,)),
        x=ball(3, 2),
        A=psd(2),
        m=monotone(5, ge=0, le=1, decreasing=True),
    )
    def claim(a, b, c, d, e, n, k, p, q, x, A, m):
        return a > 0

    return Reader(claim).read({})


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_sampled_coordinates_give_admissible_points(seed):
    statement = every_domain()
    space, judge = Space(statement), Judge(statement)
    with np.errstate(all="ignore"):
        columns = Samplers(space, np.random.default_rng(seed), patterns=True).draw(24).T
        points = [point for z in columns if (point := space.point(z)) is not None]
    outcomes = [judge.rule(point).outcome for point in points]
    # A dependent bound beyond the range of floats can cost a point, and nothing else may.
    assert sum(outcome.holds for outcome in outcomes) >= 16


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_coordinates_are_recovered_from_a_point(seed):
    space = Space(every_domain())
    point = space.point(np.random.default_rng(seed).normal(size=space.dimension))
    again = space.point(space.coordinates(point))
    for name in ("a", "b", "c", "d", "e", "p", "q", "A", "m"):
        np.testing.assert_allclose(np.array(again[name], float), np.array(point[name], float), rtol=1e-6, atol=1e-9)


def test_a_witness_has_small_sizes_short_numbers_and_an_exact_sum():
    @forall(K=integers(ge=2, le=40), p=lambda K: simplex(K, interior=True))
    def claim(K, p):
        return np.sum(p**2) >= 0.3

    witness = check(claim).witness
    assert witness["K"] == 4
    assert sum(witness["p"]) == 1
    assert max(x.denominator for x in witness["p"]) <= 60


@pytest.mark.parametrize("seed", range(3))
def test_a_violation_stays_plain_to_see(seed):
    @forall(x=reals(gt=0), y=reals(gt=0))
    def claim(x, y):
        return np.sqrt(x + y) >= np.sqrt(x) + np.sqrt(y)

    witness = check(claim, seed=seed).witness
    assert all(x.numerator < 10 and x.denominator < 10 for x in witness.values())


def test_linear_equations_are_solved_together():
    @forall(x=reals(shape=(4,)), p=simplex(4))
    def claim(x, p):
        assume((np.sum(x) == 1) & (x[0] - 3 * x[3] == 0.7))
        assume(p @ np.arange(4) == 1.3)
        return x[1] * p[2] <= 5

    x, p = (np.array(value) for value in check(claim).witness.values())
    assert (x.sum(), x[0] - 3 * x[3], p @ np.arange(4)) == (1, Fraction(7, 10), Fraction(13, 10))


def test_a_recurrence_given_by_equations_is_followed():
    @forall(a=reals(gt=0, lt=1, shape=(5,)))
    def claim(a):
        assume(a[1:] == a[:-1] - a[:-1] ** 2)
        return a[-1] <= 0.12

    assert check(claim).verdict == "refuted"


def test_a_true_claim_under_an_equation_is_really_tested():
    @forall(x=reals(gt=0, shape=(3,)))
    def claim(x):
        assume(np.prod(x) == 1)
        return np.sum(x) >= 3

    result = check(claim, methods=METHODS)
    assert result.verdict == "survived"
    assert result.evidence.closest.margin < 1e-6


def test_integers_are_swept():
    @forall(n=integers(ge=1))
    def claim(n):
        return (n * n + 11 * n) % 70001 != 54321 * 54332 % 70001

    assert check(claim).verdict == "refuted"


def test_an_adversary_finds_what_nothing_else_would():
    needle = st.just(np.array([0.123456789, 0.987654321]))

    @forall(x=reals(ge=0, le=1, shape=(2,), adversary=needle))
    def claim(x):
        return np.floor(x[0] * 1e9) * 10**9 + np.floor(x[1] * 1e9) != 123456789987654321

    result = check(claim)
    assert (result.verdict, result.found_by) == ("refuted", "Hypothesis")


def test_an_adversary_cannot_refute_from_outside_the_domain():
    @forall(x=reals(ge=0, le=1, adversary=st.just(2.0)))
    def claim(x):
        return x <= 1

    assert check(claim, methods=METHODS).verdict == "survived"


def test_hypothesis_can_search_alone():
    @forall(x=reals(gt=-1))
    def claim(x):
        return np.log1p(x) >= x - x**2

    assert check(claim, methods={"hypothesis"}).found_by == "Hypothesis"


def test_a_seed_gives_the_same_result_and_no_file(tmp_path, monkeypatch):
    @forall(x=reals(ge=0, shape=(3,)))
    def false(x):
        return np.prod(x) <= 0.99 * np.mean(x) ** 3

    @forall(x=reals(ge=0))
    def true(x):
        return np.log1p(x) <= x

    monkeypatch.chdir(tmp_path)
    assert check(false, seed=7) == check(false, seed=7)
    assert check(true).evidence.hypothesis_examples > 0
    assert os.listdir() == []


def sphere(x):
    assume(np.abs(x) > 0.1)
    return x @ x < 6.25


def unit_vectors(x, y):
    assume((np.linalg.norm(x) == 1) & (y @ y == 1))
    return (x @ y) * x[0] * x[1] <= 0.49


def awkward_claims():
    return {
        "a bound beyond floats": forall(x=reals(ge=10**400))(lambda x: x <= 10**401),
        "a range below floats": forall(x=reals(gt=0, le=1e-400))(lambda x: x <= 1e-401),
        "a sliver": forall(x=reals(ge=1, le=1 + 1e-30))(lambda x: (x - 1) * (1 + 1e-30 - x) <= 0),
        "integers beyond floats": forall(n=integers(ge=10**400, le=10**400 + 5))(lambda n: n != 10**400 + 3),
        "thousands of bits": forall(x=reals(gt=0))(lambda x: x + np.exp(-5000) <= x),
        "one rational point": forall(x=reals(), y=reals())(lambda x, y: (x - 0.37) ** 2 + (y - 0.123) ** 2 > 0),
        "the boundary of a ball": forall(x=ball(3, 2.5))(sphere),
        "quadratic equations": forall(x=reals(shape=(3,)), y=reals(ge=-1, le=1, shape=(3,)))(unit_vectors),
        "an empty range of sizes": forall(n=integers(ge=1, le=3), m=lambda n: integers(ge=2, le=n))(
            lambda n, m: np.ones((n, m)).size < 9
        ),
        "no variables": forall()(lambda: np.pi**np.e > np.e**np.pi),
    }


@pytest.mark.parametrize("name", awkward_claims())
def test_an_awkward_claim_is_refuted(name):
    assert check(awkward_claims()[name]).verdict == "refuted"


def test_a_pole_inside_the_domain_is_found():
    result = check(forall(x=reals(ge=0, le=1))(lambda x: np.abs(1 / (17 * x - 5)) >= 0))
    assert (result.verdict, result.witness) == ("undefined", {"x": Fraction(5, 17)})


def test_an_equation_that_cannot_be_solved_is_owned_up_to():
    @forall(x=reals(), y=reals())
    def claim(x, y):
        assume(np.exp(x) + np.exp(y) == 2)
        return x + y <= 0

    result = check(claim, methods=METHODS)
    assert result.verdict == "inconclusive" and "could not be solved" in result.reason
