"""Comparator sequences that return. A sequence is a label for each round, which picks from a pool of distributions."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lemmacheck import Domain, integers, simplex
from strategies.losses import segments

Labels = NDArray[np.int64]

_MOST_DRAWN = 16
"""A larger pool repeats its first members, since Hypothesis cannot draw thousands of numbers."""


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


def turns(S: int, n: int) -> Domain:
    """The domain of S labels below n, for the segments of a comparator. Its adversary switches at every cut."""
    return integers(ge=0, le=n - 1, shape=(S,), adversary=st.integers(2, n).map(lambda used: np.arange(S) % used))


def even_cuts(T: int, count: int) -> st.SearchStrategy[Labels]:
    """So many cuts of T rounds, which make two or more segments of one length. The spare cuts lie at the end."""
    segments = st.one_of(st.integers(2, 3), st.integers(2, count + 1))
    return segments.map(lambda S: np.clip(np.arange(1, count + 1) * T // S, 1, T))


def point_masses(n: int, N: int) -> st.SearchStrategy[NDArray[np.float64]]:
    """n comparators that each follow one expert, and so are as far from uniform as can be."""
    in_turn = st.integers(0, N - 1).map(lambda first: [(first + k) % N for k in range(n)])
    drawn = min(n, _MOST_DRAWN)
    at_random = st.lists(st.integers(0, N - 1), min_size=drawn, max_size=drawn)
    return st.one_of(in_turn, at_random).map(lambda experts: np.eye(N)[np.resize(np.array(experts, dtype=int), n)])


def pools(n: int, N: int) -> Domain:
    """The domain of n distributions over N experts, with `point_masses` as its adversary."""
    return simplex(N, shape=(n,), adversary=point_masses(n, N))
