"""`proved` rests on the list of points being whole."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import check, forall, integers, reals
from lemmacheck.core.judge import Judge
from lemmacheck.prove.exhaust import CannotList, all_points
from lemmacheck.trace.reader import Reader

BOUNDS = st.fractions(-3, 3, max_denominator=2)


def admissible(statement, points):
    judge = Judge(statement)
    return [point for point in points if judge.rule(point).outcome.holds]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(BOUNDS, BOUNDS, st.sampled_from(["ge", "gt"]), st.sampled_from(["le", "lt"]))
def test_every_admissible_point_is_listed_once(lo, hi, lower, upper):
    @forall(n=integers(**{lower: lo, upper: hi}), m=lambda n: integers(gt=-np.sqrt(2), le=np.exp(n / 3)))
    def claim(n, m):
        return n + m <= 99

    statement = Reader(claim).read({})
    around = [{"n": n, "m": m} for n, m in product(range(-4, 5), repeat=2)]
    assert admissible(statement, all_points(statement)) == admissible(statement, around)


def test_each_entry_of_an_array_has_its_own_bounds():
    statement = Reader(forall(x=integers(ge=[0, 5], lt=[2, 6]))(lambda x: x >= 0)).read({})
    assert [point["x"] for point in all_points(statement)] == [[0, 5], [1, 5]]


def test_a_bound_that_ties_with_a_whole_number_keeps_it():
    claim = forall(n=integers(ge=0, le=np.sqrt(2) * np.sqrt(2)))(lambda n: n < 2)
    assert check(claim).verdict == "refuted"


@pytest.mark.parametrize(
    "domain", [lambda: reals(ge=0, le=1), lambda: integers(ge=0), lambda: integers(ge=0, le=10**9)]
)
def test_what_is_not_finite_or_is_too_wide_is_not_listed(domain):
    with pytest.raises(CannotList):
        next(all_points(Reader(forall(x=domain)(lambda x: x >= 0)).read({})))
