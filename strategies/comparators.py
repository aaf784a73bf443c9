"""Comparator sequences that return. A sequence is a label for each round, which picks from a pool of distributions."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lemmacheck import Domain, integers, simplex
from strategies.losses import segments

Labels = NDArray[np.int64]


@st.composite
def round_robin(draw: st.DrawFn, T: int, n: int) -> Labels:
    """The labels take equal turns, so that each is away for as long as it can be."""
    return np.arange(T) // draw(st.integers(1, T)) % draw(st.integers(1, n))


@st.composite
def late_switches(draw: st.DrawFn, T: int, n: int) -> Labels:
    """One label until near the end, and then a switch in every round: the past is then at its longest."""
    return np.maximum(np.arange(T) - (T - 1) + draw(st.integers(0, T - 1)), 0) % draw(st.integers(1, n))


def returning(T: int, n: int) -> st.SearchStrategy[Labels]:
    """T labels below n, in which earlier labels come back."""
    return st.one_of(segments(T, n), round_robin(T, n), late_switches(T, n))


def patterns(T: int, n: int) -> Domain:
    """The domain of all sequences of T labels below n, with `returning` as its adversary."""
    return integers(ge=0, le=n - 1, shape=(T,), adversary=returning(T, n))


def point_masses(n: int, N: int) -> st.SearchStrategy[NDArray[np.float64]]:
    """n comparators that each follow one expert, and so are as far from uniform as can be."""
    return st.lists(st.integers(0, N - 1), min_size=n, max_size=n).map(lambda experts: np.eye(N)[experts])


def pools(n: int, N: int) -> Domain:
    """The domain of n distributions over N experts, with `point_masses` as its adversary."""
    return simplex(N, shape=(n,), adversary=point_masses(n, N))
