"""Follow the regularised leader on the simplex, and the quantities of its analysis."""

import math
from collections.abc import Callable

import numpy as np

from algorithms.regularisers import Array, Regulariser
from lemmacheck import root


def leader(psi: Regulariser, total: Array, eta: float) -> Array:
    """The distribution p that minimises <p, total> + psi(p) / eta."""
    # The unknown is the mass of the best arm. Unlike the Lagrange multiplier it lies in [1/K, 1] however large the
    # losses are, and a wider bracket keeps the zero off the ends.
    lag = eta * (total - np.min(total))

    def weights(top: Array) -> Array:
        return psi.inverse_gradient(psi.gradient(top) - lag)

    return weights(root(lambda top: np.sum(weights(top)) - 1, 1 / (2 * len(total)), 2))


def objective(psi: Regulariser, p: Array, total: Array, eta: float) -> np.float64:
    """What the leader minimises."""
    return np.sum(p * total) + psi(p) / eta


def potential(psi: Regulariser, total: Array, eta: float) -> np.float64:
    """The least value of the objective on the simplex."""
    return objective(psi, leader(psi, total, eta), total, eta)


def gain(psi: Regulariser, p: Array, q: Array, g: Array, eta: float) -> np.float64:
    """The loss saved by a move from p to q, less the price of the move."""
    return np.sum((p - q) * g) - psi.divergence(q, p) / eta


def mirror_step(psi: Regulariser, p: Array, g: Array, eta: float) -> Array:
    """The point of the orthant with the greatest gain. It exists while eta * g exceeds the gradient at p."""
    return psi.inverse_gradient(psi.gradient(p) - eta * g)


def step(psi: Regulariser, p: Array, g: Array, eta: float) -> Array:
    """The distribution with the greatest gain: the iterate that follows p on the loss g, at a fixed rate."""
    return leader(psi, g - psi.gradient(p) / eta, eta)


def stability(psi: Regulariser, p: Array, g: Array, eta: float) -> np.float64:
    """The gain of a step."""
    return gain(psi, p, step(psi, p, g, eta), g, eta)


def anytime_rate(t: int) -> float:
    """The rate in round t = 1, 2, ... that gives the 1/2-Tsallis regulariser the best of both worlds."""
    return 1 / (2 * math.sqrt(t))


class FTRL:
    """Plays the leader among K arms, at a fixed rate or at `rate(t)` in round t = 1, 2, ..."""

    def __init__(self, psi: Regulariser, K: int, rate: float | Callable[[int], float]) -> None:
        self.psi, self.rate = psi, rate
        self.t, self.total = 1, np.zeros(K)

    def distribution(self) -> Array:
        return leader(self.psi, self.total, self.rate(self.t) if callable(self.rate) else self.rate)

    def update(self, estimate: Array) -> None:
        self.t, self.total = self.t + 1, self.total + estimate

    def iterates(self, estimates: Array) -> Array:
        """Take in a row of losses a round, and return the distribution played in each."""
        played = []
        for estimate in estimates:
            played.append(self.distribution())
            self.update(estimate)
        return np.stack(played)
