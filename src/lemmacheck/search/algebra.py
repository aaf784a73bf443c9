"""Building the search's own graphs."""

from collections.abc import Iterable
from itertools import accumulate
from math import prod

import numpy as np

from lemmacheck.core.graph import Rational, Shape
from lemmacheck.core.primitives.logic import SLOPES_OF_A_CHOICE
from lemmacheck.core.primitives.record import Entrywise, Floats, Rule
from lemmacheck.graphs.builder import Builder
from lemmacheck.search.float_rules import FLOAT_PRIMITIVES


def _floats_only(name: str, floats: Rule, *slopes: Rule | None, rounds: bool = True) -> Entrywise:
    return Entrywise(name, floats, slopes, ball=NotImplemented, mp=NotImplemented, rounds=rounds)


def _gap(a: Floats, b: Floats, floor: Floats) -> Floats:
    return (b - a) / (abs(a) + abs(b) + floor)


def _gap_slope(numerator: Rule) -> Rule:
    """An entry that is not aimed at may have no value, and must not spoil the gradient of the one that is."""
    return lambda ops, g, y, a, b, floor: np.where(g, g * numerator(y, a, b) / (np.abs(a) + np.abs(b) + floor), 0.0)


SEARCH_PRIMITIVES = FLOAT_PRIMITIVES | {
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
        _floats_only("either", np.fmax, *SLOPES_OF_A_CHOICE, rounds=False),
        # Like floor, but a gradient passes through, so that integers can be climbed.
        _floats_only("whole", np.floor, lambda ops, g, y, x: g, rounds=False),
    )
}


class Algebra(Builder):
    """A builder with the search's own primitives, and with shorter ways to add a node."""

    primitives = SEARCH_PRIMITIVES
    number = Builder.constant

    def shape(self, node: int) -> Shape:
        return self.nodes[node].shape

    def size(self, node: int) -> int:
        return prod(self.nodes[node].shape)

    def op(self, name: str, *args: int) -> int:
        """An entrywise primitive."""
        return self.add(name, args, self.broadcast_shape(args))

    def relation(self, op: str, left: int, right: int) -> int:
        """An inequality, with `op` one of <, <=, > and >=."""
        return self.op("le" if "=" in op else "lt", *((left, right) if "<" in op else (right, left)))

    def join(self, parts: list[int]) -> int:
        if len(parts) == 1 and len(self.shape(parts[0])) == 1:
            return parts[0]
        starts = tuple(accumulate(map(self.size, parts), initial=0))
        return self.add("join", tuple(parts), (starts[-1],), starts)

    def pick(self, node: int, positions: Iterable[int], shape: Shape) -> int:
        return self.add("pick", (node,), shape, tuple(positions))

    def value(self, node: int | None) -> Rational | None:
        """The number that a node is, if it is a rational scalar constant."""
        if node is None or self.nodes[node].op != "const" or self.nodes[node].shape:
            return None
        number: Rational = self.nodes[node].param[0]
        return number
