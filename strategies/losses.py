"""Loss sequences in [0, 1], of shape (T, N): a row a round, a column an expert.

Each strategy draws a short recipe and lays it out, since Hypothesis cannot draw thousands of numbers.
"""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lemmacheck import Domain, reals

Losses = NDArray[np.float64]

# Sixteenths are exact as floats, and make short witnesses.
_LEVELS = st.integers(0, 16).map(lambda k: k / 16)
_GENERATORS = st.integers(0, 2**32 - 1).map(np.random.default_rng)
_MOST_SWITCHES = 7
"""A bound for a comparator that switches says something only while the switches are few."""
_MOST_HEAD_START = 8
"""A lead of a few rounds is enough to decide who is charged first."""


@st.composite
def segments(draw: st.DrawFn, T: int, labels: int) -> NDArray[np.int64]:
    """A label below `labels` for each of T rounds, constant on a few stretches."""
    starts = sorted(draw(st.lists(st.integers(0, T), max_size=_MOST_SWITCHES)))
    chosen = draw(st.lists(st.integers(0, labels - 1), min_size=len(starts) + 1, max_size=len(starts) + 1))
    return np.array(chosen)[np.searchsorted(starts, np.arange(T), side="right")]


def _favouring(winners: NDArray[np.int64], N: int, low: float = 0.0) -> Losses:
    """Loss `low` for the winner of each round, and 1 for the rest."""
    return np.where(winners[:, None] == np.arange(N), low, 1.0)


@st.composite
def random_losses(draw: st.DrawFn, T: int, N: int) -> Losses:
    """Independent losses, uniform on a grid that is anything from {0, 1} to fine."""
    steps = draw(st.sampled_from([1, 2, 16, 1024]))
    return draw(_GENERATORS).integers(0, steps + 1, (T, N)) / steps


@st.composite
def alternating(draw: st.DrawFn, T: int, N: int) -> Losses:
    """The first few experts take turns to win. A smaller first loss makes the leader wrong in every later round."""
    players, turn = draw(st.integers(min(2, N), N)), draw(st.integers(1, max(1, T // 2)))
    loss = _favouring(np.arange(T) // turn % players, N)
    loss[:1] *= 1 - draw(_LEVELS)
    return loss


@st.composite
def against_the_leader(draw: st.DrawFn, T: int, N: int) -> Losses:
    """The experts who are ahead are charged, until the hero is let win every remaining round."""
    charged, hero = draw(st.integers(1, max(1, N - 1))), draw(st.integers(0, N - 1))
    release, head_start = T - draw(st.integers(0, T)), draw(st.integers(0, _MOST_HEAD_START))
    loss = _favouring(np.full(T, hero), N)
    total = np.where(np.arange(N) == hero, -float(head_start), 0.0)
    seen: dict[bytes, int] = {}
    for t in range(release):
        # Only the differences of the totals matter, so the rounds soon repeat, and the rest is a copy.
        if (start := seen.setdefault((total - total.min()).tobytes(), t)) < t:
            loss[t:release] = loss[start + np.arange(release - t) % (t - start)]
            break
        loss[t] = 0
        loss[t, np.argsort(total, kind="stable")[:charged]] = 1
        total += loss[t]
    return loss


@st.composite
def switching(draw: st.DrawFn, T: int, N: int) -> Losses:
    """One expert is best on each of a few stretches, and may be best again later."""
    return _favouring(draw(segments(T, N)), N, draw(_LEVELS))


@st.composite
def stochastic_gap(draw: st.DrawFn, T: int, N: int) -> Losses:
    """Independent 0/1 losses, whose mean is lower for one expert than for the rest."""
    low, high = sorted([draw(_LEVELS), draw(_LEVELS)])
    means = np.where(np.arange(N) == draw(st.integers(0, N - 1)), low, high)
    return (draw(_GENERATORS).random((T, N)) < means).astype(np.float64)


@st.composite
def one_errs_at_a_time(draw: st.DrawFn, T: int, N: int, perfect: int) -> NDArray[np.int64]:
    """0/1 losses that wear the experts down in turn, all but the perfect one."""
    erring = np.arange(T) // draw(st.integers(1, T)) % N
    return np.where((erring[:, None] == np.arange(N)) & (np.arange(N) != perfect), 1, 0)


def hard_losses(T: int, N: int) -> st.SearchStrategy[Losses]:
    """Any of the five general adversaries."""
    kinds = against_the_leader, switching, alternating, stochastic_gap, random_losses
    return st.one_of([kind(T, N) for kind in kinds])


def losses(T: int, N: int) -> Domain:
    """The domain of all loss sequences, with `hard_losses` as its adversary."""
    return reals(ge=0, le=1, shape=(T, N), adversary=hard_losses(T, N))


@st.composite
def _favouring_or_hard(draw: st.DrawFn, q: Losses) -> Losses:
    return draw(hard_losses(*q.shape)) if draw(st.booleans()) else _favouring(np.argmax(q, axis=1), q.shape[1])


def losses_for(q: Losses) -> Domain:
    """The same domain, for a comparator sequence. Half of the time its adversary lets the comparator win each round."""
    T, N = q.shape
    return reals(ge=0, le=1, shape=(T, N), adversary=_favouring_or_hard(q))
