"""`sharpen`, against turns that are known from mathematics. Without a budget, no search depends on the clock."""

import math
from fractions import Fraction
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claims.homework3.problem1_condition import hedge_quadratic_bound
from claims.homework3.problem1_power import coordinate_bound, power_fact
from claims.homework3.problem2_round import shifted_moment_bound
from claims.homework3.problem3_round import log_barrier_shifted_step
from lemmacheck import ClaimError, assume, erratum, exact, forall, integers, reals, sharpen, simplex
from lemmacheck.checks import sharpening
from lemmacheck.checks.sharpening.guessing import closed_form
from lemmacheck.checks.sharpening.scale import Decimals
from lemmacheck.effort import Effort
from lemmacheck.search.rounding import significant

THIRD = 1 / 3


@pytest.fixture
def brief(monkeypatch):
    """Enough work for a small claim."""
    monkeypatch.setattr(sharpening, "_WORK", 3.0)


def assert_brackets(edge, value, fails):
    """The refuted side is certain, so it may not pass the true value at all."""
    lo, hi = sorted((edge.refuted_at, edge.survives_at))
    assert len(edge.turns) == 1 and edge.fails == fails, edge
    assert isinstance(lo, Fraction) and isinstance(hi, Fraction)
    assert lo - 1e-11 <= value <= hi + 1e-11 and hi - lo < 1e-6 * abs(value), edge


@erratum("Holds only for c <= 1/2.")
@forall(K=integers(ge=2, le=4), p=lambda K: simplex(K, interior=True), q=lambda K: simplex(K, interior=True), c=reals())
def pinsker(K, p, q, c):
    return p @ np.log(p / q) >= c * np.abs(p - q).sum() ** 2


@pytest.mark.parametrize(
    ("claim", "variable", "value", "fails", "guess"),
    [
        (power_fact, "alpha", -2.01654513435, "above", None),
        (coordinate_bound, "beta", 0.668494931963, "below", None),
        (shifted_moment_bound, "3", (1 + math.sqrt(2)) / 2, "below", "(1 + sqrt(2))/2"),
        (hedge_quadratic_bound, "-1", -1.79328213290, "below", None),
        (pinsker, "c", 0.5, "above", "1/2"),
        (log_barrier_shifted_step, "eta", 8.06941642726, "above", None),
    ],
    ids=lambda x: getattr(x, "name", ""),
)
def test_known_turns(claim, variable, value, fails, guess):
    edge = sharpen(claim, variable, budget=None)
    assert_brackets(edge, value, fails)
    assert edge.guess == guess
    assert list(edge.witness) == list(claim.domains)
    if variable in claim.domains:
        assert edge.witness[variable] == edge.refuted_at
        assert claim(**edge.witness).outcome == "violated"
    assert "certified" in str(edge) and "evidence" in str(edge)


def test_a_limit_that_floats_cannot_see(brief):
    @forall(c=reals(ge=0), x=reals(le=0))
    def taylor(c, x):
        return np.exp(x) <= 1 + x + c * x**2

    assert_brackets(sharpen(taylor, "c", None), 0.5, "below")


def test_a_hypothesis_that_moves_with_the_variable(brief):
    @forall(y=reals(), c=reals(ge=0))
    def moving(y, c):
        assume(y**2 <= c)
        return np.exp(y) <= 3

    assert_brackets(sharpen(moving, "c", None), math.log(3) ** 2, "above")


def test_a_range_that_depends_on_an_earlier_variable(brief):
    @forall(a=reals(ge=1, le=2), b=lambda a: reals(ge=0, le=a * a))
    def golden(a, b):
        return b <= a + 1

    assert_brackets(sharpen(golden, "b", None), (3 + math.sqrt(5)) / 2, "above")


@erratum("Holds only for n <= 6.")
@forall(n=integers(ge=1, le=9), x=lambda n: reals(ge=0, le=1, shape=(n,)))
def cauchy(n, x):
    return x.sum() ** 2 <= 6 * (x @ x)


@erratum("Holds only for n <= 1000.")
@forall(n=integers(ge=1))
def cubic(n):
    return n**3 <= 10**6 * n


@forall(x=reals(ge=0, le=1, shape=(3,)))
def loop(x):
    return sum(x[i % 3] for i in range(4)) <= 7


@pytest.mark.parametrize(
    ("claim", "variable", "last"), [(cauchy, "n", 6), (cauchy, "9", 6), (cubic, "n", 1000), (loop, "4", 7)], ids=str
)
def test_integers_turn_between_neighbours(brief, claim, variable, last):
    edge = sharpen(claim, variable, None)
    assert (edge.survives_at, edge.refuted_at, edge.guess) == (last, last + 1, None)


def test_a_failure_between_the_surveyed_values_gives_two_turns(brief):
    @forall(x=reals(ge=0, le=10))
    def dip(x):
        return (x - 3) ** 2 >= 1e-4

    edge = sharpen(dip, "x", None)
    assert [(turn.fails, turn.survives_at) for turn in edge.turns] == [
        ("above", Fraction("2.99")),
        ("below", Fraction("3.01")),
    ]
    assert "more than one turn" in str(edge)


def test_no_turn(brief):
    @forall(x=reals(), c=reals(ge=0))
    def always(x, c):
        return x * x + c >= 0

    @forall(x=reals(), c=reals())
    def never(x, c):
        return x <= c

    holds, fails = sharpen(always, "c", None), sharpen(never, "c", None)
    assert (holds.refuted_at, holds.survives_at, holds.witness) == (None, None, None)
    assert "no turn: the claim survives" in str(holds)
    assert fails.survives_at is None and not never(**fails.witness)
    assert "no turn: the claim fails" in str(fails)


def test_a_vacuous_claim_has_no_verdict_to_turn(brief):
    @forall(x=reals(ge=0))
    def vacuous(x):
        assume(x < -1)
        return x >= 1

    edge = sharpen(vacuous, "x", None)
    assert not edge.turns and str(edge).startswith("INCONCLUSIVE") and "x < -1" in str(edge)


def test_a_turn_that_is_only_the_reach_of_the_search_is_flagged(brief):
    @forall(x=reals(ge=3), c=reals(ge=0))
    def unbounded(x, c):
        return np.log(np.log(x)) <= c

    assert "may lie further on" in str(sharpen(unbounded, "c", None))


def test_a_budget_ends_the_search(monkeypatch):
    ticks = count()
    monkeypatch.setattr("time.perf_counter", lambda: next(ticks) / 1000)
    edge = sharpen(pinsker, "c", budget=1)
    assert not edge.finished and edge.seconds < 1.1 and "The budget ended" in str(edge)
    assert edge.refuted_at > 0.5 and not pinsker(**edge.witness)


def scaled(k):
    @forall(x=reals(ge=0, le=2 * k))
    def equal_numbers(x, slope=0.5):
        c = slope * x
        return c * THIRD <= exact("2") * (1
                                          / 4)  # fmt: skip

    return equal_numbers


@pytest.mark.parametrize(("variable", "value"), [("2:1", 1), ("2.0:2", 4), ("0.25", Fraction(1, 2))])
def test_a_number_of_the_claim_as_the_variable(brief, variable, value):
    edge = sharpen(scaled(3), variable, None)
    assert edge.survives_at == value and edge.variable == "c_" and list(edge.witness) == ["x"]


def test_equal_numbers_can_move_together(brief):
    @forall(x=reals(ge=0, le=3))
    def twice(x):
        return x * x <= 3 + 6

    assert_brackets(sharpen(twice, "3:1,2", None), 3, "above")


@pytest.mark.parametrize(
    ("claim", "variable", "options", "message"),
    [
        (cauchy, "k", {}, r"no variable 'k'.*\(n, x\).*\(1, 9, 0, 2, 6\)"),
        (cauchy, "5", {}, "no number '5'"),
        (cauchy, "x", {}, r"x is an array.*\(n\)"),
        (cauchy, "1", {}, r"(?s)1:1  line \d+: .*ge=\[\[1\]\].*1:2 .*le=\[\[1\]\]"),
        (cauchy, "1:3", {}, "does not say which 1"),
        (cauchy, "n", {"budget": -1}, "budget is -1"),
        (cauchy, "n", {"seed": "a"}, "seed is 'a'"),
        (len, "n", {}, "is not a claim"),
        (forall(x=reals())(lambda x: x + 1), "x", {}, "not a relation"),
    ],
)
def test_bad_input(claim, variable, options, message):
    with pytest.raises(ClaimError, match=message):
        sharpen(claim, variable, **options)


@given(st.integers(-(5 * 10**11), 5 * 10**11) | st.integers(-3, 3), st.sampled_from([-1, 1]))
def test_the_scale_is_ordered(index, direction):
    scale = Decimals()
    value = scale.value(index)
    assert scale.index(value) == index and value < scale.value(index + 1)
    beside = scale.beside(value, direction)
    assert (beside - value) * direction > 0 and scale.narrow(beside, value)


@pytest.mark.parametrize(
    ("value", "guess"),
    [(math.e - 2, "e - 2"), (2 / math.pi, "2/pi"), (-math.sqrt(3), "-sqrt(3)"), (4 / 27, "4/27"), (1.2345678, None)],
)
def test_closed_forms(value, guess):
    below = significant(Fraction(value), 10, math.floor)
    assert closed_form(below, Decimals().beside(below, 1), Effort()) == guess


def test_the_command(project):
    project.write(
        "lemmas.py",
        """
        @forall(x=reals(ge=-1, le=0))
        def square(x):
            return x * x <= 4

        @forall(n=integers(ge=0, le=3))
        def small(n):
            return n <= 5
        """,
    )
    found = project.lemmacheck("sharpen", "lemmas.py::square", "-1")
    assert found.code == 0 and "ge=[[-1]]" in found.out and "a guess      the turn is at -2" in found.out
    assert project.lemmacheck("sharpen", "lemmas.py::small", "n").code == 1
    unknown = project.lemmacheck("sharpen", "lemmas.py::square", "y")
    assert unknown.code == 2 and "no variable 'y'" in unknown.out
    several = project.lemmacheck("sharpen", "lemmas.py", "x")
    assert several.code == 2 and "lemmas.py::square" in several.out
    assert {path.name for path in project.root.iterdir()} - {"__pycache__"} == {"lemmas.py", "pytest.ini"}


@pytest.mark.parametrize(
    ("relation", "moving"),
    [(lambda n, x: x.sum() <= 2 * (n + 1) * x.max(), ("n",)), (lambda n, x: x.sum() <= 2 * n * x.max(), ())],
)
def test_a_value_that_is_still_moving_with_a_size_says_so(relation, moving):
    edge = sharpen(forall(n=integers(ge=1, le=6), x=lambda n: reals(ge=0, shape=(n,)))(relation), "2", budget=None)
    assert edge.turns[0].moving_with == moving
    assert ("still moving with n" in str(edge)) == bool(moving)
