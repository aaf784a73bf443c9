"""Fixed-Share, and its generalisation that mixes all past posteriors.

On floats these are stable for any losses while the mixture gives the first, uniform posterior some weight, as each rule
here does for alpha > 0. At alpha = 0 they are Hedge, and `hedge` is the form that cannot underflow.
"""

from collections.abc import Callable

import numpy as np

from algorithms.hedge import Array

Mixing = Callable[[int], Array]
"""For a round t = 1, 2, ..., a distribution over the posteriors 1..t."""


def posterior(p: Array, loss: Array, eta: float) -> Array:
    """The distribution proportional to p * exp(-eta * loss)."""
    weights: Array = p * np.exp(eta * (loss.min() - loss))
    return weights / np.sum(weights)


def share(alpha: float, past: Array | float, latest: Array) -> Array:
    """The latest posterior, with a share alpha given to the past."""
    return (1 - alpha) * latest + alpha * past


def fixed_share(loss: Array, eta: float, alpha: float) -> Array:
    """The play of each round: the posterior, with a share alpha spread evenly."""
    N = loss.shape[1]
    plays = [np.full(N, 1 / N)]
    for row in loss[:-1]:
        plays.append(share(alpha, 1 / N, posterior(plays[-1], row, eta)))
    return np.array(plays)


def generalised_share(loss: Array, eta: float, mixing: Mixing) -> tuple[Array, Array]:
    """The T plays, and the T + 1 posteriors that they are mixed from."""
    T, N = loss.shape
    plays, posteriors = [], np.full((T + 1, N), 1 / N)
    for t in range(1, T + 1):
        plays.append(mixing(t) @ posteriors[:t])
        posteriors[t] = posterior(plays[-1], loss[t - 1], eta)
    return np.array(plays), posteriors


def sharing(alpha: float, past: Array) -> Array:
    """Weight 1 - alpha on the latest posterior, and alpha spread over the earlier ones as `past` says."""
    return np.append(alpha * past, 1 - alpha)


def _rule(alpha: float, past: Callable[[int], Array]) -> Mixing:
    """The first round has no past to share with."""
    return lambda t: sharing(alpha, past(t)) if t > 1 else np.ones(1)


def start_mixing(alpha: float) -> Mixing:
    """The share goes to the first posterior: this is Fixed-Share."""
    return _rule(alpha, lambda t: np.eye(1, t - 1)[0])


def uniform_mixing(alpha: float) -> Mixing:
    """The share goes to all earlier posteriors alike."""
    return _rule(alpha, lambda t: np.full(t - 1, 1 / (t - 1)))


def decay(t: int) -> Array:
    """1 / (t - tau) for tau = 1..t-1. Its sum is the normaliser Z_t."""
    return 1 / np.arange(t - 1, 0, -1)


def decaying_mixing(alpha: float) -> Mixing:
    """The share goes to earlier posteriors in inverse proportion to their age."""
    return _rule(alpha, lambda t: decay(t) / decay(t).sum())


def uniform_share(loss: Array, eta: float, alpha: float) -> Array:
    """The plays of `generalised_share` with `uniform_mixing`, from a running sum, so that T can be long."""
    T, N = loss.shape
    plays = [np.full(N, 1 / N)]
    past, latest = np.zeros(N), plays[0]
    for t in range(1, T):
        past, latest = past + latest, posterior(plays[-1], loss[t - 1], eta)
        plays.append(share(alpha, past / t, latest))
    return np.array(plays)


def decaying_share(loss: Array, eta: float, alpha: float) -> Array:
    """The same for `decaying_mixing`. Each posterior is added at once to the pasts of all the rounds to come."""
    T, N = loss.shape
    plays, weights = [np.full(N, 1 / N)], 1 / np.arange(1, T)
    pasts, latest, Z = np.zeros((T, N)), plays[0], np.cumsum(weights)
    for t in range(1, T):
        pasts, latest = pasts[1:] + weights[: T - t, None] * latest, posterior(plays[-1], loss[t - 1], eta)
        plays.append(share(alpha, pasts[0] / Z[t - 1], latest))
    return np.array(plays)
