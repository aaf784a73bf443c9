"""Regularisers that are a sum over the arms, so that their derivatives act entry by entry."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Regulariser(ABC):
    """A strictly convex function on the positive orthant, whose slope falls to minus infinity at 0."""

    @abstractmethod
    def __call__(self, p: Array) -> np.float64: ...

    @abstractmethod
    def gradient(self, p: Array) -> Array: ...

    @abstractmethod
    def inverse_gradient(self, slope: Array) -> Array:
        """The point with this gradient, which must be negative."""

    @abstractmethod
    def hessian(self, p: Array) -> Array:
        """The diagonal of the Hessian; its other entries are 0."""

    def divergence(self, q: Array, p: Array) -> np.float64:
        """The Bregman divergence D(q, p)."""
        return self(q) - self(p) - np.sum(self.gradient(p) * (q - p))

    def squared_local_norm(self, g: Array, p: Array) -> np.float64:
        """The square of the norm of g that the inverse Hessian at p defines."""
        return np.sum(g**2 / self.hessian(p))


class Tsallis(Regulariser):
    """The negative Tsallis entropy, for 0 < beta < 1."""

    def __init__(self, beta: float) -> None:
        self.beta = beta

    def __call__(self, p: Array) -> np.float64:
        return (1 - np.sum(p**self.beta)) / (1 - self.beta)

    def gradient(self, p: Array) -> Array:
        return self.beta / (self.beta - 1) * p ** (self.beta - 1)

    def inverse_gradient(self, slope: Array) -> Array:
        return ((self.beta - 1) / self.beta * slope) ** (1 / (self.beta - 1))

    def hessian(self, p: Array) -> Array:
        return self.beta * p ** (self.beta - 2)


class HalfTsallis(Tsallis):
    """The case beta = 1/2, without its constant term."""

    def __init__(self) -> None:
        super().__init__(1 / 2)

    def __call__(self, p: Array) -> np.float64:
        return -2 * np.sum(p**self.beta)


class LogBarrier(Regulariser):
    """The logarithmic barrier of the orthant."""

    def __call__(self, p: Array) -> np.float64:
        return -np.float64(np.sum(np.log(p)))

    def gradient(self, p: Array) -> Array:
        return -1 / p

    def inverse_gradient(self, slope: Array) -> Array:
        return -1 / slope

    def hessian(self, p: Array) -> Array:
        return p**-2.0
