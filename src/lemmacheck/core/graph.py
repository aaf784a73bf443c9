"""A claim as plain data: a flat, hash-consed graph of array-level nodes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class Node(NamedTuple):
    """One operation. `args` are positions of earlier nodes.

    The leaves are "const", whose `param` is its exact entries, and "input", whose `param` is its name.
    """

    op: str
    args: tuple[int, ...]
    shape: Shape
    param: Any = None


class Body(NamedTuple):
    """The function of a `root` or an `integral`. Input 0 is its argument, and the others are what it captures."""

    nodes: tuple[Node, ...]
    result: int


class Builder:
    """A growing graph, in which equal nodes are stored once."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        """It starts with `nodes`, which keep their positions."""
        self.nodes = list(nodes)
        self._positions = {node: position for position, node in enumerate(self.nodes)}

    def add(self, op: str, args: tuple[int, ...] = (), shape: Shape = (), param: Any = None) -> int:
        node = Node(op, args, shape, param)
        position = self._positions.setdefault(node, len(self.nodes))
        if position == len(self.nodes):
            self.nodes.append(node)
        return position

    def copy(self, nodes: Sequence[Node], outputs: Iterable[int], copies: dict[int, int]) -> list[int]:
        """Copy `outputs` from another graph. `copies` maps its nodes to ours, and grows: preset it to substitute."""
        outputs = list(outputs)
        for position in ancestors(nodes, outputs, stop=copies):
            op, args, shape, param = nodes[position]
            copies[position] = self.add(op, tuple([copies[arg] for arg in args]), shape, param)
        return [copies[output] for output in outputs]


def ancestors(nodes: Sequence[Node], outputs: Iterable[int], stop: Mapping[int, Any] | None = None) -> list[int]:
    """The nodes that `outputs` need, themselves included, in an order fit to evaluate; the walk ends before `stop`."""
    stop = stop or {}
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
