"""The five verdicts, and how they read."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import ClaimError, assume, chain, check, example, forall, integers, psd, reals
from lemmacheck.core.judge import Judge, Ruling
from lemmacheck.language import point_text
from lemmacheck.language.points import read_number
from lemmacheck.search.scheduler import METHODS


def test_a_refutation_reads_as_designed():
    @forall(x=reals(ge=0, le=1))
    def half(x):
        return 2 * x <= 1

    result = check(half)
    assert result.witness == {"x": 1}
    assert str(result).splitlines()[1:] == [
        "  at x = 1",
        "",
        "          2 * x   2",
        f"     <=   1       1   FALSE by 1 (line {half.line + 2})",
        "",
        "  certified in rational arithmetic, reproduced in plain Python, confirmed with mpmath; found by sampling",
        "  to keep it: @example(x=1)",
    ]


def test_undefined_names_the_operation_and_its_line():
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        return np.minimum(1, -np.log(x)) >= 0

    result = check(claim)
    assert (result.verdict, result.witness) == ("undefined", {"x": 0})
    assert f"test_verdicts.py:{claim.line + 2} meets the logarithm" in result.reason


def test_a_finite_domain_is_proved():
    @forall(n=integers(ge=1, le=30), k=lambda n: integers(ge=0, le=n), bits=integers(ge=0, le=1, shape=(2,)))
    def claim(n, k, bits):
        return 4 * k * (n - k) * bits.prod() <= n**2

    result = check(claim)
    assert result.verdict == "proved"
    assert result.evidence.judged >= 4 * sum(range(2, 32))


def test_ties_are_evidence_and_no_proof():
    @forall(n=integers(ge=2, le=9))
    def claim(n):
        return np.log(n * n) == 2 * np.log(n) + 0 * math.gamma(n / 3)

    result = check(claim)
    assert (result.verdict, result.evidence.ties) == ("survived", 8)


def test_a_bound_that_cannot_be_decided_prevents_a_proof():
    @forall(n=integers(ge=np.sqrt(2) ** 2, le=5))
    def claim(n):
        return n >= 3

    assert check(claim).verdict != "proved"


def test_an_unbounded_size_is_never_proved():
    @forall(T=integers(ge=1))
    def claim(T):
        return sum(range(T)) < T * T

    result = check(claim)
    assert (result.verdict, result.evidence.all_sizes) == ("survived", False)
    assert "other sizes were not tried" in str(result)


def test_sizes_past_a_limit_are_named():
    @forall(n=integers(ge=1, le=4000), x=reals(ge=0))
    def claim(n, x):
        return np.sum(x * np.ones((n, n, n))) >= 0

    result = check(claim)
    assert result.verdict == "survived"
    assert {"n": 4000} in [sizes for sizes, _ in result.evidence.skipped]


def test_a_vacuous_claim_names_its_hypothesis():
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        assume(x > 2)
        return x < 0

    result = check(claim)
    assert result.verdict == "inconclusive"
    assert "x > 2" in result.reason


def test_a_strict_tie_that_cannot_be_certified_does_not_survive():
    @forall(x=reals(ge=2, le=3))
    def claim(x):
        return np.sin(2 * x) < 2 * np.sin(x) * np.cos(x)

    assert check(claim).verdict == "inconclusive"


def test_each_link_and_the_ends_get_a_verdict():
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        return chain(x, "<=", 0.9 + 0 * x, "<=", 1 + 0 * x, "<=", 0.95 + x, "<=", 3)

    result = check(claim)
    assert [link.verdict for link in result.links] == ["refuted", "survived", "refuted", "survived"]
    assert result.ends.verdict == "survived"
    assert sum(link.witness is not None for link in result.links) == 1


def test_a_survivor_that_never_came_close_says_so():
    @forall(x=reals(ge=1, le=2))
    def claim(x):
        return x <= 6

    result = check(claim, methods=METHODS)
    assert result.evidence.closest.margin == pytest.approx(0.5)
    assert "never came close" in str(result)


def test_an_example_is_tried_first_and_kept_as_it_is():
    @example(x="617/1000")
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        return x <= 0.5

    result = check(claim)
    assert (result.witness, result.points) == ({"x": Fraction(617, 1000)}, 1)


def test_an_example_outside_the_domain_refutes_nothing():
    @forall(x=reals(ge=0, le=1))
    @example(x=2)
    def claim(x):
        return x <= 1

    result = check(claim)
    assert result.verdict == "proved"
    assert "Example 1 is inadmissible" in str(result)


@pytest.mark.parametrize("point", [{"y": 1}, {"x": "one"}, {"x": [1, 2]}, {"x": float("nan")}, {"x": "1e999999999"}])
def test_a_malformed_example_is_an_error(point):
    @example(**point)
    @forall(x=reals())
    def claim(x):
        return x <= x

    with pytest.raises(ClaimError, match=r"test_verdicts\.py"):
        check(claim)


@pytest.mark.parametrize("options", [{"budget": 0}, {"budget": "5"}, {"seed": 0.5}, {"methods": {"magic"}}])
def test_bad_options_are_errors(options):
    with pytest.raises(ClaimError):
        check(forall(x=reals())(lambda x: x <= x), **options)


def test_matrices_compared_by_entry_get_a_hint():
    @forall(A=psd(2), B=psd(2))
    def claim(A, B):
        return A <= A + B

    assert "loewner(A, A + B)" in str(check(claim))


def test_no_refutation_is_given_over_the_objection_of_mpmath(monkeypatch):
    @forall(x=reals(ge=1, le=2))
    def claim(x):
        return np.exp(x) <= 1

    def contrary(self, point, bits):
        left, right = self.statement.links[0].sides
        holds = type(self.rule(point).outcome).HOLDS
        return Ruling(holds, bits, {left.node: mpmath.mpf(0.5), right.node: mpmath.mpf(1)})

    monkeypatch.setattr(Judge, "estimate", contrary)
    assert check(claim).verdict == "inconclusive"


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-9, 9), min_size=3, max_size=3))
def test_a_quadratic_is_refuted_exactly_when_it_dips(coefficients):
    a, b, c = coefficients

    @forall(x=reals(ge=-1, le=1))
    def claim(x):
        return a * x**2 + b * x + c >= 0

    def value(x):
        return a * x**2 + b * x + c

    lowest = min(value(x) for x in (-1, 1, max(-1, min(1, Fraction(-b, 2 * a))) if a else 0))
    result = check(claim, methods={"mutation", "gradients", "balls"})
    assert result.verdict == ("refuted" if lowest < 0 else "survived")
    assert result.witness is None or value(result.witness["x"]) < 0


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.fractions() | st.builds(lambda m, e: m * Fraction(10) ** e, st.integers(-999, 999), st.integers(-400, 400)))
def test_a_printed_number_reads_back_exactly(x):
    assert read_number(point_text.number(x)) == x


def test_a_fraction_is_no_value_of_an_integer():
    assert forall(n=integers())(lambda n: n < 0)(n=1.5).outcome == "inadmissible"
