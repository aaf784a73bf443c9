"""`survived` has to be earned, and what is said of a survivor has to be true."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.configuration import storage_directory

from lemmacheck import assume, chain, check, example, expect, forall, integers, integral, reals, root
from lemmacheck.checks import explain
from lemmacheck.core.judge import Judge
from lemmacheck.core.pace import Limit, Overrun, limited
from lemmacheck.effort import Effort
from lemmacheck.language import point_text
from lemmacheck.output import text
from lemmacheck.search.scheduler import METHODS
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk, size_order


def tied_hypothesis(x):
    assume(np.sin(2 * x + 2) == 2 * np.sin(x + 1) * np.cos(x + 1))
    return x <= 0


def undecided_at_one_size(n, a):
    return (integral(lambda t: np.sin(t) / t, 0, a) if n == 4 else -a) <= 0


UNEARNED = {
    "a singular integrand": (
        forall(a=reals(ge=0, le=3))(lambda a: integral(lambda t: np.sin(t) / t, 0, a) <= a / 10),
        "the integral at test_survival.py",
    ),
    "a tied hypothesis": (forall(x=reals(ge=0, le=1))(tied_hypothesis), "np.cos(x + 1) is a tie"),
    "ties among integers": (
        forall(n=integers(ge=1, le=20))(lambda n: np.sin(n * np.pi / 6) < 1),
        "looks false at n = 3,",
    ),
    "one size of several": (
        forall(n=integers(ge=1, le=4), a=reals(ge=1, le=2))(undecided_at_one_size),
        "looks false at n = 4",
    ),
    "only a corner is decided": (
        forall(a=reals(ge=0, le=3))(lambda a: integral(lambda t: np.sin(t) / t, 0, a) <= 9),
        "too few of the ordinary points",
    ),
    "a root among several": (
        forall(a=reals(ge=1, le=2))(lambda a: root(lambda t: np.sin(9 * t) + a / 9, 0, 1) <= 9),
        "the zero at test_survival.py",
    ),
}


@pytest.mark.parametrize("name", UNEARNED)
def test_what_the_judge_cannot_decide_is_no_survivor(name):
    claim, obstacle = UNEARNED[name]
    result = check(claim)
    assert result.verdict == "inconclusive" and obstacle in result.reason


def test_an_undecided_example_that_looks_false_is_no_survivor():
    @example(n=1234567)
    @forall(n=integers(ge=1))
    def claim(n):
        return np.sin(np.pi / 2 + (n - 1234567) / 10**9) < 1

    assert "looks false at n = 1234567" in check(claim).reason


@pytest.mark.parametrize(
    "relation", [lambda x: np.tanh(x) < 1, lambda x: x + np.exp(-np.exp(x)) > x, lambda x: 1 / (1 + np.exp(-x)) < 1]
)
def test_a_strict_bound_that_is_only_approached_survives(relation):
    assert check(forall(x=reals())(relation), methods=METHODS).verdict == "survived"


def test_an_equation_with_few_known_solutions_is_named():
    @forall(x=reals(gt=0), s=reals())
    def claim(x, s):
        assume(s**2 == 2)
        return x * s <= 0

    result = check(claim)
    assert result.verdict == "inconclusive" and "s**2 == 2 could not be solved" in result.reason
    assert "admissible points" not in str(result)


def test_an_unsolved_equation_with_many_known_solutions_is_owned_up_to():
    @forall(x=reals(ge=0, le=1, shape=(3,)))
    def claim(x):
        assume(x.max() ** 3 == 1)
        return x.sum() >= 1

    result = check(claim, methods=METHODS)
    assert result.verdict == "survived" and "could not be solved" in str(result)


def test_the_hypothesis_that_is_never_met_is_blamed():
    @forall(x=reals(gt=0, lt=1))
    def claim(x):
        assume(x > 0.5)
        assume(np.exp(x) < x)
        return x < 0

    assert check(claim).reason.endswith("np.exp(x) < x")


@pytest.mark.parametrize(("ball", "shown"), [((0.8, 0.07), "0.8 +- 0.07"), ((0, 2), "0 +- 2"), ((1.5, 1e-30), "1.5")])
def test_only_digits_that_are_right_are_shown(ball, shown):
    assert explain.digits(arb(*ball)) == shown


@pytest.mark.parametrize("integrand", [lambda t: np.arcsinh(t), lambda t: np.floor(3 * t) * t])
def test_a_plainly_false_integral_is_refuted(integrand):
    claim = forall(a=reals(ge=1, le=2))(lambda a: integral(integrand, -5, 10 * a) <= 0)
    assert check(claim).verdict == "refuted"


ENDS = st.none() | st.integers(-9000, 9000) | st.sampled_from([-1, 0, 1, 10**6, -(10**30)])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(ENDS, ENDS)
def test_the_rungs_have_both_ends_and_the_values_around_zero(lo, hi):
    values = size_order(lo, hi)

    def inside(n):
        return n is not None and (lo is None or lo <= n) and (hi is None or n <= hi)

    assert all(map(inside, values)) and len(set(values)) == len(values)
    assert {n for n in (lo, hi, 0) if inside(n)} <= set(values[:5])
    assert {n for n in range(-3, 4) if inside(n)} <= set(values)
    if None not in (lo, hi) and hi - lo <= 4096:
        assert sorted(values) == list(range(lo, hi + 1))


def test_a_witness_at_a_negative_size_is_simplified_towards_zero():
    assert check(forall(n=integers())(lambda n: len(range(n, 0)) < 7)).witness == {"n": -7}


def second_moment(a):
    return expect(lambda rng: sum(x * (2 * rng.choice(2) - 1) for x in a) ** 2)


@pytest.mark.parametrize("top", [14, 16, 60])
def test_a_large_size_does_not_crowd_out_a_small_one(top):
    @forall(n=integers(ge=1, le=top), a=lambda n: reals(shape=(n,)))
    def claim(n, a):
        return second_moment(a) <= (0.9 if n == 5 else 1) * (a @ a)

    assert check(claim).witness["n"] == 5


@pytest.mark.parametrize("top", [50, 10**5, 10**7, 10**40])
def test_the_declared_top_is_tried_or_listed(top):
    result = check(forall(n=integers(ge=1, le=top), x=lambda n: reals(ge=0, shape=n))(lambda n, x: x[0] <= x.sum()))
    assert {"n": top} in [*result.evidence.sizes, *(sizes for sizes, _ in result.evidence.skipped)]
    assert not set(map(str, result.evidence.sizes)) & {str(sizes) for sizes, _ in result.evidence.skipped}


def test_more_effort_never_means_fewer_sizes():
    claim = forall(T=integers(ge=1, le=3000), x=reals(ge=0))(lambda T, x: sum(x / t for t in range(1, T + 1)) >= x)
    little, much = ([s.sizes for s in islice(SizeWalk(Reader(claim), Effort(work=work)), 30)] for work in (2, 50))
    assert little == much and little[:4] == [{"T": 1}, {"T": 2}, {"T": 3}, {"T": 3000}]


def test_a_long_list_of_sizes_is_cut_short():
    assert point_text.sizes([{"n": n} for n in (1, 2, 3, *range(10, 2000, 2))]) == "n = 1..3 and 995 more up to 1998"


def test_each_link_has_its_own_closeness():
    @forall(x=reals(ge=1, le=2))
    def claim(x):
        return chain(x, "<=", x**2, "<=", 12, "==", 3 * 4)

    result = check(claim)
    margins = {approach.inequality: approach.margin for approach in result.evidence.approaches}
    assert margins == {"x <= x**2": 0, "x**2 <= 12": pytest.approx(0.5, abs=0.01)}
    assert text.closeness(result.evidence).startswith("in x**2 <= 12, the sides never came close")


@pytest.mark.parametrize(
    ("claim", "distant"),
    [
        (forall(s=reals())(lambda s: np.cosh(s) <= np.exp(1000 * s**2)), True),
        (forall(s=reals())(lambda s: np.cosh(s) <= np.exp(s**2)), True),
        (forall(s=reals())(lambda s: np.cosh(s) <= np.exp(s**2 / 2)), False),
        (forall(x=reals(ge=0, le=1))(lambda x: x <= 1000 * x), True),
        (forall(x=reals(ge=0), y=reals(ge=1, le=2))(lambda x, y: y + x <= y * np.exp(9 * x)), True),
        (forall(x=reals())(lambda x: np.cos(x) <= 1), False),
        (forall(x=reals(ge=0, le=1))(lambda x: x * x - x <= 0), False),
        (forall(n=integers(ge=1, le=5), x=lambda n: reals(shape=n))(lambda n, x: x.sum() ** 2 <= n**3 * (x @ x)), True),
        (forall(T=integers(ge=1))(lambda T: len(range(T)) <= T**3), True),
    ],
)
def test_a_trivial_equality_is_no_closeness(claim, distant):
    result = check(claim, methods=METHODS)
    assert result.evidence.closest.distant == distant == ("never came close" in str(result))


def test_the_judge_stops_at_a_limit_inside_an_integral():
    def claim(a):
        return integral(lambda t: integral(lambda u: np.exp(-u * u - t * t), 0, a), 0, a) <= 1

    judge = Judge(Reader(forall(a=reals())(claim)).read({}))
    with pytest.raises(Overrun), limited(Limit(work=0.01)):
        judge.rule({"a": 2})


def test_work_on_constants_is_charged():
    result = check(forall(T=integers(ge=1))(lambda T: np.sum(1 / np.sqrt(np.arange(1, T + 1))) <= 2 * np.sqrt(T)))
    assert result.verdict == "survived" and sum(sizes["T"] for sizes in result.evidence.sizes) < 10**6


def test_a_point_too_large_for_the_budget_is_refused(monkeypatch):
    ticks = count()
    monkeypatch.setattr("time.perf_counter", lambda: next(ticks) / 10**6)
    result = check(forall(x=reals(shape=10**6))(lambda x: np.sum(x * x) >= 0), budget=1)
    assert result.verdict == "inconclusive" and result.reason.startswith("the budget is too short for the judge")


def tangent():
    return forall(x=reals())(lambda x: math.exp(x) >= 1 + x)


@settings(max_examples=2, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 9))
def test_check_runs_inside_a_hypothesis_test(seed):
    assert check(tangent(), seed=seed).evidence.hypothesis_examples > 0


def test_checks_on_threads_leave_hypothesis_its_home():
    home = storage_directory(intent_to_write=False).path
    with ThreadPoolExecutor(3) as pool:
        assert all(result.verdict.holds for result in pool.map(lambda seed: check(tangent(), seed=seed), range(3)))
    assert storage_directory(intent_to_write=False).path == home
