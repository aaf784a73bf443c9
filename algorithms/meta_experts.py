"""Hedge over meta-experts: the sequences of experts that have S segments and use n different experts."""

from itertools import groupby, product

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb, softmax

from algorithms.hedge import Array, hedge

Sequences = NDArray[np.int64]


def meta_experts(T: int, N: int, S: int, n: int) -> Sequences:
    """All of them, a row each, by going through the N**T sequences."""
    found = [e for e in product(range(N), repeat=T) if len(set(e)) == n and len(list(groupby(e))) == S]
    return np.array(found, dtype=int).reshape(len(found), T)


def meta_losses(loss: Array, members: Sequences) -> Array:
    """The loss of each meta-expert in each round, of shape (T, members)."""
    return loss[np.arange(len(loss)), members].T


def meta_hedge(loss: Array, members: Sequences, eta: float) -> Array:
    """The play of each round: an expert gets Hedge's weight on all the members that follow it then."""
    weights = hedge(meta_losses(loss, members), eta)
    follows = members.T[:, :, None] == np.arange(loss.shape[1])
    plays: Array = np.sum(weights[:, :, None] * follows, axis=1)
    return plays


def grouped_meta_hedge(loss: Array, sizes: Array, S: int, eta: float) -> Array:
    """`meta_hedge` for n = 2 without listing the members, so that T can be long and N astronomical.

    Column g of `loss` is shared by `sizes[g]` experts, and column g of the result is their joint weight.
    """
    T, G = loss.shape
    # Entry [k, g, h] is the log weight of all the pasts that have switched k times, between one given expert of group
    # g, whom they follow now, and one of group h.
    scores, history = np.zeros((1, G, G)), []
    for row in eta * loss:
        history.append(np.concatenate([scores, np.zeros((S - len(scores), G, G))]))
        stay = scores - row[:, None]
        move = stay.swapaxes(1, 2)
        scores = np.concatenate([stay[:1], np.logaddexp(stay[1:], move[:-1]), move[-1:]])[:S]

    t, k = np.arange(T)[:, None, None, None], np.arange(S)[:, None, None]
    pairs = sizes[:, None] * (sizes - np.eye(G))
    counts = (k <= t) * comb(T - 1 - t, S - 1 - k) * pairs
    # A state that no member is in must not set the scale of the others.
    scores = np.where(counts > 0, np.array(history), np.min(history))
    weights = np.sum(counts * softmax(scores, axis=(1, 2, 3)), axis=(1, 3))
    plays: Array = weights / weights.sum(axis=1, keepdims=True)
    return plays
