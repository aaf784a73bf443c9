"""Learning rates near the ends of the range that a lemma allows."""

from hypothesis import strategies as st

from lemmacheck import Domain, reals

_FINEST_SLIVER = 40
"""A rate is at least 2**-40 of its limit away from it, so that rounding does not carry it over."""


def near_limits(limit: float) -> st.SearchStrategy[float]:
    """Rates in (0, limit]: the limit, a hair below it, or nearly 0."""
    slivers = st.integers(1, _FINEST_SLIVER).map(lambda k: 2.0**-k)
    shares = st.one_of(st.just(1.0), slivers.map(lambda sliver: 1 - sliver), slivers)
    return shares.map(lambda share: share * limit)


def rates(limit: float) -> Domain:
    """The domain 0 < eta <= limit, with `near_limits` as its adversary."""
    return reals(gt=0, le=limit, adversary=near_limits(limit))
