"""Follow the Perturbed Leader, with Gumbel noise."""

import numpy as np
from numpy.typing import NDArray

from algorithms.hedge import Array, past_losses


def gumbel_cdf(x: Array, eta: float) -> Array:
    return np.exp(-np.exp(-eta * x))


def gumbel_density(x: Array, eta: float) -> Array:
    return eta * np.exp(-eta * x) * gumbel_cdf(x, eta)


def gumbel_noise(rng: np.random.Generator, eta: float, shape: tuple[int, ...]) -> Array:
    """Independent draws from `gumbel_cdf`."""
    return rng.gumbel(scale=1 / eta, size=shape)


def perturbed_leader(total: Array, noise: Array) -> NDArray[np.intp]:
    """The expert whose total loss less its noise is least, along the last axis."""
    # Measured from the leader, so that a huge common loss does not round the noise away.
    behind = total - total.min(axis=-1, keepdims=True)
    leader: NDArray[np.intp] = np.argmin(behind - noise, axis=-1)
    return leader


def ftpl(loss: Array, noise: Array) -> NDArray[np.intp]:
    """The expert played in each round. Noise of shape (N,) is one draw for all rounds, and (T, N) is fresh in each."""
    return perturbed_leader(past_losses(loss), noise)
