"""The operations in which slopes and composite functions are written.

Such a rule is written once. The search runs it on batches of floats, and a `Builder` runs it to add nodes to a graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from lemmacheck.core.graph import Shape

Integers = NDArray[np.intp]


class Value(Protocol):
    """What a rule computes with. It has Python's arithmetic operators, also with integers."""

    def __add__(self, other: Self | int, /) -> Self: ...
    def __sub__(self, other: Self | int, /) -> Self: ...
    def __mul__(self, other: Self | int, /) -> Self: ...
    def __truediv__(self, other: Self | int, /) -> Self: ...
    def __neg__(self) -> Self: ...


V = TypeVar("V", bound=Value)


class Operations(ABC, Generic[V]):
    """Besides its methods, it has every entrywise primitive under that primitive's name, as in `ops.exp(x)`."""

    @abstractmethod
    def __getattr__(self, op: str) -> Callable[..., V]: ...

    @abstractmethod
    def apply(self, op: str, args: Sequence[V], shape: Shape, param: object = None) -> V:
        """Any primitive or composite function, whose result has this shape."""

    @abstractmethod
    def shape(self, x: V) -> Shape: ...

    @abstractmethod
    def constant(self, integers: Integers) -> V: ...

    @abstractmethod
    def move(self, x: V, how: Callable[[NDArray[Any]], NDArray[Any]]) -> V:
        """The entries of `x` as `how` rearranges them. It may be given further axes at the end, and must keep them."""

    def sign(self, x: V) -> V:
        return self.lt(0, x) - self.lt(x, 0)

    def reduce(self, op: str, x: V, axis: int) -> V:
        """A function that takes an axis away, such as "sum"."""
        shape = self.shape(x)
        return self.apply(op, [x], shape[:axis] + shape[axis + 1 :], axis)

    def along(self, op: str, x: V, axis: int) -> V:
        """A function along an axis that keeps the shape, such as "cumsum"."""
        return self.apply(op, [x], self.shape(x), axis)

    def expand(self, x: V, axis: int) -> V:
        """`x` so that it broadcasts along an axis that was taken away."""
        return self.move(x, lambda a: a[(*[slice(None)] * axis, None)]) if axis else x

    def flip(self, x: V, axis: int) -> V:
        return self.move(x, lambda a: a[(*[slice(None)] * axis, slice(None, None, -1))])

    def reshape(self, x: V, shape: Shape) -> V:
        rank = len(self.shape(x))
        return self.move(x, lambda a: a.reshape(shape + a.shape[rank:]))

    def transpose(self, x: V) -> V:
        return self.move(x, lambda a: a.swapaxes(0, 1))

    def matmul(self, a: V, b: V) -> V:
        return self.apply("matmul", [a, b], (self.shape(a)[0], self.shape(b)[1]))

    def indices(self, length: int, axis: int, rank: int) -> V:
        """0, 1, 2, ... along one axis of an array that has `rank` axes."""
        return self.constant(np.arange(length).reshape(length, *[1] * (rank - axis - 1)))

    def scatter(self, x: V, index: V, length: int, axis: int) -> V:
        """Along an axis, entry k of the result is the sum of the entries of `x` whose `index` is k."""
        hits = self.eq(self.indices(length, axis, len(self.shape(x)) + 1), self.expand(index, axis))
        return self.reduce("sum", self.where(hits, self.expand(x, axis), 0), axis + 1)
