"""A claim as plain data: a flat, hash-consed graph of array-level nodes."""

from collections.abc import Container, Iterable, Sequence
from enum import IntEnum
from fractions import Fraction
from typing import Any, NamedTuple

Shape = tuple[int, ...]
Rational = int | Fraction


class Kind(IntEnum):
    """What the entries of an array are. Each kind includes those before it, since a truth is 0 or 1."""

    BOOL = 0
    INT = 1
    REAL = 2


BOOL, INT, REAL = Kind


class Node(NamedTuple):
    """One operation. `args` are positions of earlier nodes.

    The leaves are "const", whose `param` is its exact entries, and "input", whose `param` is its name.
    """

    op: str
    args: tuple[int, ...]
    shape: Shape
    param: Any = None
    kind: Kind = REAL
    """Every entry that has a value is of this kind."""
    whole: "Node | None" = None
    """The same value as one call of a composite function, if this node is the last step of one."""


class Body(NamedTuple):
    """The function of a binder, such as `root`. Its first nodes are its inputs, whose names are 0, 1, 2, ...

    The first `bound` of them are the variables that the binder binds, and the others are what the function captures.
    The arguments of the binder's node are its own, such as two ends, and then the captured values.
    """

    nodes: tuple[Node, ...]
    result: int
    bound: int = 1


def whole_graph(nodes: Sequence[Node]) -> list[Node]:
    """The graph with each composite function as one node, at the position of its last step."""
    return [node.whole or node for node in nodes]


def ancestors(nodes: Sequence[Node], outputs: Iterable[int], stop: Container[int] = ()) -> list[int]:
    """The nodes that `outputs` need, themselves included, in an order fit to evaluate; the walk ends before `stop`."""
    found: set[int] = set()
    pending = list(outputs)
    while pending:
        position = pending.pop()
        if position not in found and position not in stop:
            found.add(position)
            pending += nodes[position].args
    return sorted(found)


def descendants(nodes: Sequence[Node], order: Iterable[int], sources: Iterable[int]) -> set[int]:
    """`sources`, and the nodes in `order` that depend on them."""
    found = set(sources)
    for position in order:
        if not found.isdisjoint(nodes[position].args):
            found.add(position)
    return found


def inputs(nodes: Sequence[Node], order: Iterable[int]) -> dict[Any, int]:
    """The inputs among `order`, by name."""
    return {nodes[position].param: position for position in order if nodes[position].op == "input"}
