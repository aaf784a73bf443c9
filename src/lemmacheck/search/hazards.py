"""Where a claim might have no value, as a statement: that each logarithm has a positive argument, and so on."""

from dataclasses import replace

from lemmacheck.core.graph import ancestors
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.statement import Link, Statement
from lemmacheck.search.algebra import Algebra

_MOST = 16
_PLAIN = ("input", "const", "exp", "pick")
"""Arguments whose sign the corners and the samples settle."""


def hazards(statement: Statement) -> Statement | None:
    """Breaking this proves nothing, since the operation may be in an untaken branch; it only suggests points."""
    links: dict[int, Link] = {}
    graph = Algebra(statement.nodes)
    for position in ancestors(statement.nodes, [link.node for link in statement.links])[::-1]:
        node = statement.nodes[position]
        needs = getattr(PRIMITIVES.get(node.op), "needs", None)
        if needs and len(links) < _MOST and statement.nodes[x := node.args[needs.which]].op not in _PLAIN:
            bound = graph.number(needs.bound)
            safe = graph.op("lt", bound, graph.op("abs", x) if needs.op == "!=" else x)
            links[safe] = Link(safe, needs.op, 0)
    return replace(statement, nodes=tuple(graph.nodes), links=tuple(links.values()), ends=None) if links else None
