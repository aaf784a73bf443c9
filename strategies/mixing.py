"""Mixing weights for the generalised Fixed-Share, as a (T, T) table with a row a round."""

import numpy as np
from hypothesis import strategies as st

from algorithms.fixed_share import Mixing, decaying_mixing, start_mixing, uniform_mixing
from algorithms.hedge import Array
from lemmacheck import Domain, simplex

_HAIR = 2.0**-20
"""A share this near to none or to all makes the cost of mixing large, and is still exact as a float."""


def as_mixing(table: Array) -> Mixing:
    """Round t uses row t, with any weight beyond the diagonal moved onto it. Every mixing comes from some table."""
    return lambda t: np.append(table[t - 1, : t - 1], table[t - 1, t - 1 :].sum())


def as_table(mixing: Mixing, T: int) -> Array:
    return np.array([np.pad(mixing(t), (0, T - t)) for t in range(1, T + 1)])


@st.composite
def named_rules(draw: st.DrawFn, T: int) -> Array:
    """Fixed-Share, uniform or decaying mixing, with a share that is anything from none to all."""
    rule = draw(st.sampled_from([start_mixing, uniform_mixing, decaying_mixing]))
    alpha = draw(st.sampled_from([0.0, _HAIR, 1 / T, 0.5, 1 - _HAIR, 1.0]))
    return as_table(rule(alpha), T)


@st.composite
def fixed_lag(draw: st.DrawFn, T: int) -> Array:
    """All the weight on the posterior of a fixed age, which suits comparators that take turns."""
    return np.eye(T)[np.maximum(np.arange(T) - draw(st.integers(0, T - 1)), 0)]


def hard_mixing(T: int) -> st.SearchStrategy[Array]:
    return st.one_of(named_rules(T), fixed_lag(T))


def mixing_tables(T: int) -> Domain:
    """The domain of all mixing weights for T rounds, to be read by `as_mixing`."""
    return simplex(T, shape=(T,), adversary=hard_mixing(T))
