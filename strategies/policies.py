"""Policies for `algorithms.policies`: tables of the chance of arm 1 after each history."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from algorithms.policies import histories
from lemmacheck import Domain, reals, simplex

_CHANCES = st.sampled_from([0, 1 / 16, 1 / 4, 1 / 2, 1])


@st.composite
def reactive(draw: st.DrawFn, T: int) -> NDArray[np.float64]:
    """Explores arm 1 on a schedule, and after a pull reacts only to the loss that it saw."""
    after_zero, after_one = draw(_CHANCES), draw(_CHANCES)
    rounds = [np.tile([draw(_CHANCES), after_zero, after_one], 3**t) for t in range(T - 1)]
    return np.concatenate([[draw(_CHANCES)], *rounds], dtype=np.float64)


def policies(T: int) -> Domain:
    """The domain of all policies for T rounds, with `reactive` as its adversary."""
    return reals(ge=0, le=1, shape=(histories(T),), adversary=reactive(T))


@st.composite
def early_or_never(draw: st.DrawFn, n: int, L: int) -> NDArray[np.float64]:
    """In each of n blocks of L rounds, one chance of a pull at once, and otherwise none. Nothing does better."""
    chance = draw(st.integers(0, 256)) / 256
    return np.tile([chance, *[0] * (L - 1), 1 - chance], (n, 1))


def first_pulls(n: int, L: int) -> Domain:
    """The domain of the laws of the first pull in each block, where L means never."""
    return simplex(L + 1, shape=(n,), adversary=early_or_never(n, L))
