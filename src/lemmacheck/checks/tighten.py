"""Planting an error in a statement, to learn how small an error a search can see."""

from dataclasses import replace
from fractions import Fraction

from lemmacheck.core.statement import Link, Side, Statement
from lemmacheck.search.algebra import Algebra


def planted(statement: Statement, relative: Fraction) -> Statement:
    """The statement with each inequality of its conclusion tightened by `relative` times the size of its bound.

    The bound is the right side, as written. Equations, and relations that are no single comparison, stay as they are.
    """
    graph = Algebra(statement.nodes)

    def tightened(link: Link) -> Link:
        if link.sides is None or not link.is_inequality:
            return link
        left, right = link.sides
        error = graph.op("mul", graph.number(relative), _size(graph, left.node, right.node))
        bound = graph.op("sub" if "<" in link.op else "add", right.node, error)
        node = graph.relation(link.op, left.node, bound)
        return replace(link, node=node, sides=(left, Side(bound, f"{right.text}, tightened by {relative}")))

    links, ends = tuple(map(tightened, statement.links)), statement.ends and tightened(statement.ends)
    return replace(statement, nodes=tuple(graph.nodes), links=links, ends=ends)


def _size(graph: Algebra, left: int, right: int) -> int:
    """The size of the bound. Against zero that is the last term of the other side, as in `a - b <= 0`, or else 1."""
    for zero, other in ((right, left), (left, right)):
        if graph.nodes[zero].op == "const" and not any(graph.nodes[zero].param):
            op, args, *_ = graph.nodes[other]
            return graph.op("abs", args[1]) if op in ("add", "sub") else graph.number(1)
    return graph.op("abs", right)
