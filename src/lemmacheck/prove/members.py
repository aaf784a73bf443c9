"""Having the judge confirm that some point is admissible, since anything is true of an empty domain.

The judge is given the hypotheses with a false conclusion. If it certainly finds that violated, the point is admissible.
"""

from dataclasses import replace
from fractions import Fraction
from itertools import islice, product

from lemmacheck.core.graph import ancestors
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.graphs.builder import Builder

_PLAIN_VALUES = [Fraction(text) for text in "1/2 1 2 0 -1/2 1/10 10 -2".split()]
_MOST_POINTS, _BITS = 64, 2048


def admission(statement: Statement, point: Point) -> Ruling | None:
    """A ruling that shows the point to be admissible."""
    graph = Builder(statement.nodes)
    never = Link(graph.constant(0), "false", 0)
    ruling = Judge(replace(statement, nodes=tuple(graph.nodes), links=(never,))).rule(point, most_bits=_BITS)
    return ruling if ruling.certain and ruling.outcome == Outcome.VIOLATED else None


def admission_by_solving(statement: Statement) -> Ruling | None:
    """For equations that leave no rational point, as `y**2 == 2` does.

    A variable whose value, or whose square, a hypothesis gives is replaced by that value or its root. The others are
    tried at plain numbers. The hypotheses all stay, so nothing rests on how the point was chosen.
    """
    nodes, free = statement.nodes, {v.node: v for v in statement.variables}
    if any(v.shape for v in statement.variables):
        return None
    graph = Builder()
    copies: dict[int, int] = {}
    for equation in (nodes[h.node] for h in statement.assumptions if nodes[h.node].op == "eq"):
        for side, other in (equation.args, equation.args[::-1]):
            x = nodes[side].args[0] if nodes[side].op == "square" else side
            unused = x in free and x not in copies and x not in ancestors(nodes, [other])
            if unused and not free[x].integer and not nodes[other].shape:
                (value,) = graph.copy(nodes, [other], copies)
                copies[x] = value if x == side else graph.add("sqrt", (value,))
                del free[x]
    copied = graph.copy(nodes, [h.node for h in statement.assumptions], copies)
    assumptions = tuple(replace(h, node=node) for h, node in zip(statement.assumptions, copied))
    variables = tuple(free.values())
    solved = replace(statement, nodes=tuple(graph.nodes), variables=variables, assumptions=assumptions)
    for values in islice(product(_PLAIN_VALUES, repeat=len(variables)), _MOST_POINTS):
        if ruling := admission(solved, {v.name: value for v, value in zip(variables, values)}):
            return ruling
    return None
