"""The `rng` that `expect` passes to a run: the usual methods of NumPy's `Generator`, on floats or on traced values."""

import operator
from abc import ABC, abstractmethod
from fractions import Fraction
from itertools import chain, repeat
from math import prod
from typing import Any

import numpy as np

from lemmacheck.core.graph import Shape
from lemmacheck.core.primitives.record import Floats
from lemmacheck.errors import ClaimError

METHODS = "choice random uniform integers normal standard_normal laplace exponential gumbel beta binomial permutation"


def is_distribution(p: Any, mass: Any) -> Any:
    """As in NumPy, probabilities must not be negative, and must sum to 1 within 1e-8. They are then normalised."""
    return np.all(p >= 0) & (abs(mass - 1) <= Fraction(1, 10**8))


def by_law(law: str, noise: Floats, first: Floats, second: Floats) -> Floats:
    """NumPy's own sampler, with its seed from the noise. Where the parameters are out of range, it gives NaN."""
    noise, first, second = np.broadcast_arrays(noise, first, second)
    rng = np.random.default_rng(noise.flatten()[:2].view(np.uint64))
    if law == "beta":
        valid = (first > 0) & (second > 0)
        return np.where(valid, rng.beta(np.where(valid, first, 1), np.where(valid, second, 1)), np.nan)
    valid = (first >= 0) & (first < 2**53) & (second >= 0) & (second <= 1)
    return np.where(valid, rng.binomial(np.where(valid, first, 0).astype(int), np.where(valid, second, 0)), np.nan)


class Draws(ABC):
    """The methods, as formulas of a few kinds of draw. A subclass says how those fall."""

    @abstractmethod
    def _uniform(self, shape: Shape) -> Any:
        """Independent numbers, uniform on (0, 1)."""

    @abstractmethod
    def _indices(self, count: Any, p: Any, shape: Shape) -> Any:
        """Independent integers below `count`, with the chances `p`; without those, all are equally likely."""

    @abstractmethod
    def _ordering(self, count: int, p: Any, length: int) -> Any:
        """So many of those integers, drawn one after another and not put back."""

    @abstractmethod
    def _by_law(self, law: str, first: Any, second: Any, shape: Shape) -> Any:
        """As the `Generator`'s method of that name draws them, with these two parameters."""

    def _array(self, value: Any) -> Any:
        return np.asarray(value)

    def _checked(self, condition: Any, value: Any) -> Any:
        """`value`, if the parameters of a draw meet a condition. NumPy raises an error where they do not."""
        if not np.all(condition):
            raise ValueError("The parameters of a draw are outside their range.")
        return value

    def _single(self, value: Any) -> Any:
        """NumPy gives one draw as a number of Python's."""
        return value.item() if isinstance(value, np.ndarray | np.generic) and not value.shape else value

    def _pi(self) -> Any:
        return np.pi

    def _parameters(self, size: Any, *parameters: Any) -> tuple[Any, ...]:
        """The shape of a draw, and then its parameters as arrays."""
        arrays = list(map(self._array, parameters))
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        if size is not None:
            wanted = tuple(map(operator.index, size if isinstance(size, tuple | list) else [size]))
            if np.broadcast_shapes(shape, wanted) != wanted:
                raise ClaimError(f"A draw has the size {wanted} and parameters of the shape {shape}. Make them agree.")
            shape = wanted
        return shape, *arrays

    def _scaled(self, loc: Any, scale: Any, standard: Any) -> Any:
        return self._single(self._checked(scale >= 0, loc + scale * standard))

    def random(self, size: Any = None) -> Any:
        return self._single(self._uniform(*self._parameters(size)))

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None) -> Any:
        shape, low, high = self._parameters(size, low, high)
        return self._scaled(low, high - low, self._uniform(shape))

    def exponential(self, scale: Any = 1, size: Any = None) -> Any:
        shape, scale = self._parameters(size, scale)
        return self._scaled(0, scale, -np.log(self._uniform(shape)))

    def laplace(self, loc: Any = 0, scale: Any = 1, size: Any = None) -> Any:
        shape, loc, scale = self._parameters(size, loc, scale)
        return self._scaled(loc, scale, np.log(self._uniform(shape) / self._uniform(shape)))

    def gumbel(self, loc: Any = 0, scale: Any = 1, size: Any = None) -> Any:
        shape, loc, scale = self._parameters(size, loc, scale)
        return self._scaled(loc, scale, -np.log(-np.log(self._uniform(shape))))

    def normal(self, loc: Any = 0, scale: Any = 1, size: Any = None) -> Any:
        """By the method of Box and Muller."""
        shape, loc, scale = self._parameters(size, loc, scale)
        radius, angle = np.sqrt(-2 * np.log(self._uniform(shape))), self._pi() * self._uniform(shape)
        return self._scaled(loc, scale, radius * np.cos(angle))

    def standard_normal(self, size: Any = None) -> Any:
        return self.normal(size=size)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        shape, a, b = self._parameters(size, a, b)
        return self._single(self._checked((a > 0) & (b > 0), self._by_law("beta", a, b, shape)))

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        shape, n, p = self._parameters(size, n, p)
        if n.dtype.kind == "f":
            raise ClaimError("The n of rng.binomial is a real number. Make it an integer, as with dtype=int.")
        return self._single(self._checked((n >= 0) & (p >= 0) & (p <= 1), self._by_law("binomial", n, p, shape)))

    def integers(self, low: Any, high: Any = None, size: Any = None, *, endpoint: bool = False) -> Any:
        shape, low, high = self._parameters(size, *((0, low) if high is None else (low, high)))
        if "f" in (low.dtype.kind, high.dtype.kind):
            raise ClaimError("An end of rng.integers is a real number. Make it an integer, as with int(...) or //.")
        count = high - low + int(endpoint)
        return self._single(low + self._checked(count > 0, self._indices(count, None, shape)))

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        options = a if getattr(a, "ndim", isinstance(a, list | tuple | range)) else range(a)
        (shape,), count = self._parameters(size), len(options)
        if count == 0 or (p is not None and len(p) != count):
            raise ClaimError(f"rng.choice has {count} options. It needs some, and a probability for each.")
        if replace or not shape:
            return self._chosen(options, self._indices(count, p, shape))
        if prod(shape) > count:
            raise ClaimError(f"rng.choice is to take {prod(shape)} of {count} options. Take fewer, or put them back.")
        return self._chosen(options, self._ordering(count, p, prod(shape)).reshape(shape))

    def permutation(self, x: Any) -> Any:
        options = x if getattr(x, "ndim", isinstance(x, list | tuple | range)) else range(x)
        return self._chosen(options, self._ordering(len(options), None, len(options)))

    def _chosen(self, options: Any, index: Any) -> Any:
        if type(index) is int:
            return options[index]
        if isinstance(options, range):
            return self._single(index if options == range(len(options)) else options.start + options.step * index)
        return self._array(options)[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ClaimError(f"expect does not read rng.{name}. Write the draw with these: {', '.join(METHODS.split())}.")


class SampledDraws(Draws):
    """Makes the discrete draws from uniform numbers too."""

    def _indices(self, count: Any, p: Any, shape: Shape) -> Any:
        u = self._array(self._uniform(shape))
        if p is None:
            return np.floor(u * count).astype(int)
        sums = np.cumsum(p := self._array(p))
        level = u * (mass := sums[-1])
        return self._checked(is_distribution(p, mass), np.sum(sums <= (level[..., None] if shape else level), axis=-1))

    def _ordering(self, count: int, p: Any, length: int) -> Any:
        """Each option waits for an exponential time, at a rate that is its chance."""
        u = self._uniform((count,))
        if p is None:
            return np.argsort(u)[:length]
        p = self._array(p)
        valid = is_distribution(p, np.sum(p)) & (np.sum(p > 0) >= length)
        return self._checked(valid, np.argsort(p / np.log(u))[:length])


class Replay(SampledDraws):
    """One sample on plain floats, from given uniform numbers."""

    def __init__(self, noise: Any) -> None:
        self._noise = chain(noise, repeat(0.5))  # another run of the claim may draw more

    def _uniform(self, shape: Shape) -> Any:
        return np.fromiter(self._noise, float, prod(shape)).reshape(shape)

    def _by_law(self, law: str, first: Any, second: Any, shape: Shape) -> Any:
        return by_law(law, self._uniform(shape), first, second).astype(float if law == "beta" else int)
