"""Making graphs. Here nodes get their kinds, and composite functions are lowered to primitives."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from lemmacheck.core.graph import BOOL, INT, REAL, Kind, Node, Rational, Shape, ancestors
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.operations import Integers, Operations
from lemmacheck.core.primitives.record import Primitive
from lemmacheck.graphs.composites import COMPOSITES


class Builder:
    """A growing graph, in which equal nodes are stored once."""

    primitives: ClassVar[Mapping[str, Primitive]] = PRIMITIVES

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        """It starts with `nodes`, which keep their positions."""
        self.nodes = list(nodes)
        self._positions: dict[Hashable, int] = {node[:4]: position for position, node in enumerate(self.nodes)}

    def add(self, op: str, args: tuple[int, ...] = (), shape: Shape = (), param: Any = None, kind: Kind = REAL) -> int:
        """The position of a node. `kind` is that of a new input; for any other node it is worked out."""
        if op in COMPOSITES:
            return self._lower(Node(op, args, shape, param))
        position = self._positions.setdefault((op, args, shape, param), len(self.nodes))
        if position == len(self.nodes):
            if op == "const":
                kind = _kind_of_numbers(param)
            elif op != "input":
                kind, widest = self.primitives[op].kinds
                for arg in args:
                    if kind < self.nodes[arg].kind:
                        kind = min(self.nodes[arg].kind, widest)
            self.nodes.append(Node(op, args, shape, param, kind))
        return position

    def operation(self, op: str, args: tuple[int, ...], shape: Shape, param: object = None) -> int:
        """A node that is not a leaf. A subclass may simplify it."""
        return self.add(op, args, shape, param)

    def constant(self, value: Rational) -> int:
        return self.add("const", (), (), (value,))

    def broadcast_shape(self, args: Iterable[int]) -> Shape:
        shapes = {self.nodes[arg].shape for arg in args} - {()}
        return np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())

    def _lower(self, call: Node) -> int:
        """Add the steps that define a composite function. The last of them remembers the call."""
        ops = Terms(self)
        position: int = COMPOSITES[call.op].lowered(ops, call)(*map(ops.term, call.args)).node
        last = self.nodes[position]
        if last.args and not last.whole and position > max(call.args):
            self.nodes[position] = last._replace(whole=call._replace(kind=last.kind))
        return position

    def copy(self, nodes: Sequence[Node], outputs: Iterable[int], copies: dict[int, int]) -> list[int]:
        """Copy `outputs` from another graph, whole or lowered.

        `copies` maps its nodes to ours, and grows: preset it to substitute.
        """
        outputs = list(outputs)
        for position in ancestors(nodes, outputs, stop=copies):
            op, args, shape, param, kind, call = nodes[position]
            copies[position] = self.add(op, tuple([copies[arg] for arg in args]), shape, param, kind)
            # The call is lowered afresh, so it cannot be attached to steps that a substitution has changed.
            if call and all(arg in copies for arg in call.args):
                self.add(call.op, tuple([copies[arg] for arg in call.args]), call.shape, call.param)
        return [copies[output] for output in outputs]


def _kind_of_numbers(numbers: Sequence[Rational]) -> Kind:
    if any(x.denominator != 1 for x in numbers):
        return REAL
    return BOOL if all(x in (0, 1) for x in numbers) else INT


def _operators(op: str) -> tuple[Callable[["Term", "Term | int"], "Term"], ...]:
    return (lambda a, b: a.ops.entrywise(op, a, b)), (lambda a, b: a.ops.entrywise(op, b, a))


@dataclass(frozen=True, eq=False)
class Term:
    """A node, with Python's arithmetic operators."""

    ops: "Terms"
    node: int

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("sub")
    __mul__, __rmul__ = _operators("mul")
    __truediv__, __rtruediv__ = _operators("div")

    def __neg__(self) -> "Term":
        return self.ops.entrywise("neg", self)


class Terms(Operations[Term]):
    """Runs a slope or a definition so that it adds nodes to a graph."""

    def __init__(self, graph: Builder) -> None:
        self.graph = graph

    def term(self, node: int) -> Term:
        return Term(self, node)

    def entrywise(self, op: str, *args: Term | int) -> Term:
        nodes = tuple([x.node if isinstance(x, Term) else self.graph.constant(x) for x in args])
        return self.term(self.graph.operation(op, nodes, self.graph.broadcast_shape(nodes)))

    def __getattr__(self, op: str) -> Callable[..., Term]:
        return partial(self.entrywise, op)

    def apply(self, op: str, args: Sequence[Term], shape: Shape, param: object = None) -> Term:
        return self.term(self.graph.operation(op, tuple([x.node for x in args]), shape, param))

    def shape(self, x: Term) -> Shape:
        return self.graph.nodes[x.node].shape

    def constant(self, integers: Integers) -> Term:
        return self.term(self.graph.add("const", (), integers.shape, tuple(integers.ravel().tolist())))

    def move(self, x: Term, how: Callable[[Integers], Integers]) -> Term:
        shape = self.shape(x)
        positions = how(np.arange(np.prod(shape, dtype=int)).reshape(shape))
        return self.apply("pick", [x], positions.shape, tuple(positions.ravel().tolist()))
