"""Distributions over K arms that are nearly degenerate, where importance weights and local norms are extreme."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lemmacheck import Domain, simplex

Distribution = NDArray[np.float64]

# Down to 2**-48, a mass still shows in a sum with 1 on floats.
_SMALL = st.integers(1, 48).map(lambda k: 2.0**-k)


@st.composite
def nearly_a_vertex(draw: st.DrawFn, K: int) -> Distribution:
    """One arm has almost all the mass, and the others share the rest."""
    weights = np.where(np.arange(K) == draw(st.integers(0, K - 1)), 1.0, draw(_SMALL))
    return weights / float(weights.sum())


@st.composite
def one_starved_arm(draw: st.DrawFn, K: int) -> Distribution:
    """One arm has almost no mass, and the others are level."""
    weights = np.where(np.arange(K) == draw(st.integers(0, K - 1)), draw(_SMALL), 1.0)
    return weights / float(weights.sum())


@st.composite
def many_scales(draw: st.DrawFn, K: int) -> Distribution:
    """Each arm has a mass of its own order of magnitude."""
    weights: Distribution = np.array(draw(st.lists(_SMALL, min_size=K, max_size=K)))
    return weights / float(weights.sum())


def nearly_degenerate(K: int) -> st.SearchStrategy[Distribution]:
    """Any of the above. Every arm has some mass."""
    return st.one_of(nearly_a_vertex(K), one_starved_arm(K), many_scales(K))


def interior(K: int) -> Domain:
    """The domain of distributions with full support, with `nearly_degenerate` as its adversary."""
    return simplex(K, interior=True, adversary=nearly_degenerate(K))
