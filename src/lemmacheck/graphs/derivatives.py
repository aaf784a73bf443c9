"""Derivatives as graphs, from the same slopes that the search runs on floats.

Where such a graph has a value and every step is differentiable, that value is the derivative. At a corner or a jump it
is that of one side. It has no value where a slope has none, even in a branch that is not taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from lemmacheck.core.graph import Body, Shape, ancestors, descendants, whole_graph
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.graphs.builder import Builder, Term, Terms
from lemmacheck.graphs.composites import COMPOSITES


def gradients(graph: Builder, output: int, sources: Sequence[int]) -> list[int]:
    """Add to a graph the gradient of the sum of the entries of `output`, in each of `sources`."""
    ops, nodes = _Derivatives(graph), whole_graph(graph.nodes)
    order = ancestors(nodes, [output], stop=sources)
    active = descendants(nodes, order, sources)
    adjoints = {output: ops.constant(np.ones(nodes[output].shape, np.intp))}
    for position in reversed(order):
        node = nodes[position]
        if position not in adjoints or not prod(node.shape):
            continue
        if isinstance(node.param, Body):
            node = node._replace(param=_GraphBody(ops, node.param))
        record = COMPOSITES.get(node.op) or PRIMITIVES.get(node.op)
        shapes, values = [nodes[arg].shape for arg in node.args], list(map(ops.term, (position, *node.args)))
        for which, arg in enumerate(node.args):
            if record and arg in active and (slope := record.slope(ops, node, shapes, which)):
                part = ops.summed_to(slope(adjoints[position], *values), shapes[which])
                adjoints[arg] = adjoints[arg] + part if arg in adjoints else part
    return [(adjoints.get(source) or ops.constant(np.zeros(nodes[source].shape, np.intp))).node for source in sources]


class _Derivatives(Terms):
    def summed_to(self, x: Term, shape: Shape) -> Term:
        """An adjoint, summed over the axes along which its argument was broadcast."""
        while len(self.shape(x)) > len(shape):
            x = self.reduce("sum", x, 0)
        for axis in reversed([k for k, n in enumerate(self.shape(x)) if n != shape[k]]):
            x = self.reduce("sum", x, axis)
        return x if self.shape(x) == shape else self.reshape(x, shape)

    def apply(self, op: str, args: Sequence[Term], shape: Shape, param: object = None) -> Term:
        """A binder whose function gives an array is applied to each entry."""
        if not isinstance(param, _GraphBody):
            return super().apply(op, args, shape, param)
        parts = [Terms.apply(self, op, args, (), param.entry(k)) for k in range(prod(shape))]
        return self.reshape(super().apply("join", parts, (len(parts),), tuple(range(len(parts) + 1))), shape)


@dataclass(frozen=True)
class _GraphBody:
    """The function of a binder. A call copies it into the graph."""

    ops: Terms
    body: Body

    def __call__(self, *args: Term) -> Term:
        given = {k: x.node for k, x in enumerate(args)}
        return self.ops.term(*self.ops.graph.copy(self.body.nodes, [self.body.result], given))

    def partial(self, which: int) -> "_GraphBody":
        graph = Builder(self.body.nodes)
        (result,) = gradients(graph, self.body.result, [which])
        return _GraphBody(self.ops, self.body._replace(nodes=tuple(graph.nodes), result=result))

    def entry(self, position: int) -> Body:
        graph, result = Builder(self.body.nodes), self.body.result
        if graph.nodes[result].shape:
            result = graph.add("pick", (result,), (), (position,))
        return self.body._replace(nodes=tuple(graph.nodes), result=result)
