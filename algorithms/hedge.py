"""Hedge, with a known horizon and with the doubling trick. Losses have a row a round and a column an expert."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Array = NDArray[np.float64]


def past_losses(loss: Array) -> Array:
    """Row t holds each expert's total loss before round t."""
    return np.concatenate([np.zeros_like(loss[:1]), np.cumsum(loss[:-1], axis=0)])


def hedge_weights(total: Array, eta: float) -> Array:
    """The distribution proportional to exp(-eta * total), along the last axis."""
    return softmax(-eta * total, axis=-1)


def hedge(loss: Array, eta: float) -> Array:
    """The distribution that Hedge plays in each round, from a uniform start."""
    return hedge_weights(past_losses(loss), eta)


def tuned_rate(complexity: float, T: int) -> float:
    """The rate that minimises complexity / eta + eta * T. For Hedge on N experts the complexity is ln N."""
    rate: float = np.sqrt(complexity / T)
    return rate


def epochs(T: int) -> list[tuple[slice, int]]:
    """The rounds between restarts of the doubling trick, each with its guess of the horizon.

    The round counter is never reset, so each epoch after the first is half as long as its guess.
    """
    found, start, guess = [], 0, 2
    while start < T:
        found.append((slice(start, min(guess, T)), guess))
        start, guess = guess, 2 * guess
    return found


def doubling_hedge(loss: Array) -> Array:
    """Hedge for an unknown horizon: restarted, and tuned afresh, whenever the guess is passed."""
    T, N = loss.shape
    return np.concatenate([hedge(loss[rounds], tuned_rate(np.log(N), guess)) for rounds, guess in epochs(T)])
