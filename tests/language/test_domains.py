"""Each domain: its strategy gives members, its boundary belongs to it, and its adversary is tried."""

import inspect
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import ClaimError, Domain, ball, check, exact, forall, integers, monotone, psd, reals, simplex

# For each: a point of its boundary, and one just outside.
DOMAINS = [
    (lambda: reals(gt=0, le=exact("1/10")), "1/10", 0),
    (lambda: reals(ge=[0, 1], lt=np.inf, shape=(2,)), [0, 1], [1, 0]),
    (lambda: integers(gt=0.5, le=3), 1, 0),
    (lambda: integers(ge=0, shape=2), [0, 0], [0, -1]),
    (lambda: simplex(3), [1, 0, 0], [1, 0, 1e-30]),
    (lambda: simplex(2, interior=True, shape=(1,)), [["1/3", "2/3"]], [[1, 0]]),
    (lambda: ball(2, exact("1/10")), [0.06, 0.08], [0.1, 1e-30]),
    (lambda: psd(2), [[1, 2], [2, 4]], [[1, 0], [1e-30, 1]]),
    (lambda: monotone(3, ge=0, le=1), [0, 0, 1], [0, 1, 0.5]),
    (lambda: monotone(2, gt=0, decreasing=True), [1, 1], [1, 2]),
]


def over(domain):
    return forall(x=domain)(lambda x: x == x)


@pytest.mark.parametrize(("domain", "inside", "outside"), DOMAINS)
def test_membership_is_exact(domain, inside, outside):
    assert (over(domain)(x=inside).outcome, over(domain)(x=outside).outcome) == ("holds", "inadmissible")


@pytest.mark.parametrize("domain", [domain for domain, _, _ in DOMAINS])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_a_strategy_gives_exact_members(domain, data):
    member = np.asarray(data.draw(domain().strategy())).astype(object)
    assert over(domain)(x=np.frompyfunc(Fraction, 1, 1)(member)).outcome == "holds"


@pytest.mark.parametrize("domain", [reals(ge=1, le=0), reals(0, 1), reals(top=1), simplex("three")])
def test_a_malformed_domain_has_no_strategy(domain):
    with pytest.raises(ClaimError, match="has no strategy"):
        domain.strategy()


@pytest.mark.parametrize(
    "claim",
    [
        forall(x=ball(3, 2))(lambda x: x @ x < 4),
        forall(x=psd(3))(lambda x: np.linalg.det(x) > 0),
        forall(x=monotone(4, ge=0))(lambda x: np.diff(x) > 0),
        forall(x=simplex(4))(lambda x: x > 0),
    ],
)
def test_the_search_reaches_the_boundary(claim):
    assert check(claim).verdict == "refuted"


def test_an_adversary_finds_a_needle():
    @forall(x=reals(shape=(2,), adversary=st.just(np.array([12345.5, 678.25]))))
    def haystack(x):
        return np.any(np.floor(4 * x) * 7919 % 104729 != np.array([49382, 2713]) * 7919 % 104729)

    assert check(haystack).verdict == "refuted"


def test_a_domain_has_a_signature_that_editors_show():
    signature = inspect.signature(reals)
    assert list(signature.parameters) == ["ge", "gt", "le", "lt", "shape", "adversary"]
    assert signature.return_annotation is Domain
