"""Building the search's own graphs."""

from fractions import Fraction
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from lemmacheck.core.graph import Builder, Shape
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.record import Entrywise, Rule


def _floats_only(name: str, floats: Rule, *slopes: Rule | None, rounds: bool = True) -> Entrywise:
    return Entrywise(name, floats, slopes, ball=NotImplemented, mp=NotImplemented, rounds=rounds)


def _gap(a: Any, b: Any, floor: Any) -> Any:
    return (b - a) / (np.abs(a) + np.abs(b) + floor)


def _gap_slope(numerator: Rule) -> Rule:
    """An entry that is not aimed at may have no value, and must not spoil the gradient of the one that is."""
    return lambda g, y, a, b, floor: np.where(g, g * numerator(y, a, b) / (np.abs(a) + np.abs(b) + floor), 0.0)


SEARCH_PRIMITIVES = PRIMITIVES | {
    record.name: record
    for record in (
        _floats_only(
            "gap",
            _gap,
            _gap_slope(lambda y, a, b: -1 - y * np.sign(a)),
            _gap_slope(lambda y, a, b: 1 - y * np.sign(b)),
            _gap_slope(lambda y, a, b: -y),
        ),
        # Like max, but a side with no value gives way to the other.
        _floats_only("either", np.fmax, lambda g, y, a, b: g * (y == a), lambda g, y, a, b: g * (y != a), rounds=False),
        # Like floor, but a gradient passes through, so that integers can be climbed.
        _floats_only("whole", np.floor, lambda g, *_: g, rounds=False),
    )
}


class Algebra(Builder):
    def number(self, value: int | Fraction) -> int:
        return self.add("const", (), (), (value,))

    def shape(self, node: int) -> Shape:
        return self.nodes[node].shape

    def size(self, node: int) -> int:
        return prod(self.nodes[node].shape)

    def op(self, name: str, *args: int) -> int:
        """An entrywise primitive."""
        shapes = {self.nodes[arg].shape for arg in args} - {()}
        return self.add(name, args, np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ()))

    def relation(self, op: str, left: int, right: int) -> int:
        """An inequality, with `op` one of <, <=, > and >=."""
        return self.op("le" if "=" in op else "lt", *((left, right) if "<" in op else (right, left)))

    def join(self, parts: list[int]) -> int:
        if len(parts) == 1 and len(self.shape(parts[0])) == 1:
            return parts[0]
        starts = tuple(accumulate(map(self.size, parts), initial=0))
        return self.add("join", tuple(parts), (starts[-1],), starts)

    def pick(self, node: int, positions: Any, shape: Shape) -> int:
        return self.add("pick", (node,), shape, tuple(positions))

    def value(self, node: int | None) -> Any:
        """The number that a node is, if it is a rational scalar constant."""
        if node is None or self.nodes[node].op != "const" or self.nodes[node].shape:
            return None
        return self.nodes[node].param[0]
