"""Cancelling the denominators of a loop that normalises its weights in each round.

In `p = w / w.sum()` balls cannot see that the errors above and below are the same, and lose a bit a round. But if `w`
is `u / d`, then `p` is `u / u.sum()`, in which `d` and its error have no part. Sums and products lose next to nothing.
"""

from collections.abc import Iterable, Sequence

from lemmacheck.core.graph import Node, ancestors

_LINEAR = ("add", "sub", "neg", "sum", "pick")


class Cancelled:
    """A graph that has the same values as a given one, and lacks a value at the same points."""

    def __init__(self, nodes: Sequence[Node], outputs: Iterable[int]) -> None:
        self.nodes = [Node("const", (), (), (0,))]
        self.places: dict[int, int] = {}
        """Where each node that the outputs need is."""
        self.count = 0
        """How many denominators were cancelled."""
        self._quotients: dict[int, tuple[int, int]] = {}
        """For some nodes, a numerator and a scalar denominator."""
        for position in ancestors(nodes, outputs):
            op, args, shape, param, *_ = nodes[position]
            self.places[position] = self._copy(Node(op, tuple([self.places[arg] for arg in args]), shape, param))

    def _add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _copy(self, node: Node) -> int:
        parts = [self._quotients.get(arg) for arg in node.args]
        if node.op == "div" and self._is_a_total(node.args[1]):
            if parts[0] and parts[1] and parts[0][1] == parts[1][1]:
                is_zero = self._add(Node("eq", (parts[0][1], 0), ()))
                total = self._add(Node("guard", (self._add(Node("not", (is_zero,), ())), parts[1][0]), ()))
                node, self.count = node._replace(args=(parts[0][0], total)), self.count + 1
            self._quotients[position := self._add(node)] = node.args[0], node.args[1]
            return position
        position = self._add(node)
        if node.op in (*_LINEAR, "mul", "div") and any(parts := parts[:1] if node.op == "div" else parts):
            latest, which = max((part[1], k) for k, part in enumerate(parts) if part)
            args = [self._times(x, latest) if k == which or node.op in _LINEAR else x for k, x in enumerate(node.args)]
            self._quotients[position] = self._add(node._replace(args=tuple(args))), latest
        return position

    def _is_a_total(self, position: int) -> bool:
        node = self.nodes[position]
        return not node.shape and (self.nodes[node.args[0]] if node.op == "pick" else node).op == "sum"

    def _times(self, position: int, denominator: int) -> int:
        """The numerator of a node over this denominator."""
        if (known := self._quotients.get(position)) and known[1] == denominator:
            return known[0]
        return self._add(Node("mul", (position, denominator), self.nodes[position].shape))
