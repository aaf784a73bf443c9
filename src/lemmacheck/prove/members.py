"""Having the judge confirm that some point is admissible, since anything is true of an empty domain.

The judge is given the hypotheses with a false conclusion. If it certainly finds that violated, the point is admissible.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lemmacheck.core.graph import Body, ancestors
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.graphs.builder import Builder

_BITS = 2048
Hint = Mapping[tuple[str, tuple[int, ...]], tuple[Fraction, Fraction]]
"""For some entries of variables, by name and index: two numbers with a likely value between them, or that twice."""


def admission(statement: Statement, point: Point) -> Ruling | None:
    """A ruling that shows the point to be admissible."""
    graph = Builder(statement.nodes)
    never = Link(graph.constant(0), "false", 0)
    ruling = Judge(replace(statement, nodes=tuple(graph.nodes), links=(never,))).rule(point, most_bits=_BITS)
    return ruling if ruling.certain and ruling.outcome == Outcome.VIOLATED else None


def admission_near(statement: Statement, hint: Hint) -> Ruling | None:
    """For hypotheses that the search cannot meet, as when an equation has no rational solution.

    An irrational variable is replaced by a `root` of an equation in which it is the last unknown. Where the judge gives
    that root a value, it has proved that the equation holds there, so having a value takes the equation's place.
    """
    nodes, graph, copies = statement.nodes, Builder(), dict[int, int]()
    unknown = {}
    for v in statement.variables:
        ends = [hint.get((v.name, index), (Fraction(1), Fraction(1))) for index in np.ndindex(v.shape)]
        if v.integer or v.shape or ends[0][0] == ends[0][1]:
            values = tuple(round(lo) if v.integer else lo for lo, _ in ends)
            copies[v.node] = graph.add("const", (), v.shape, values)
        else:
            unknown[v.node] = tuple(map(graph.constant, ends[0]))
    equations = [h.node for h in statement.assumptions if nodes[h.node].op == "eq" and not nodes[h.node].shape]
    solved = {}
    for equation in equations * len(unknown):
        if len(own := unknown.keys() & ancestors(nodes, [equation])) == 1:
            x, body = own.pop(), Builder()
            inside = {x: body.add("input", param=0)}
            inside |= {
                v.node: body.copy(graph.nodes, [copies[v.node]], {})[0] for v in statement.variables if v.node in copies
            }
            gap = body.add("sub", tuple(body.copy(nodes, nodes[equation].args, inside)))
            copies[x] = graph.add("root", unknown.pop(x), (), Body(tuple(body.nodes), gap))
            solved[equation] = graph.add("le", (copies[x], copies[x]))
    if unknown:
        return None
    copied = graph.copy(nodes, [h.node for h in statement.assumptions], copies | solved)
    assumptions = tuple(replace(h, node=node) for h, node in zip(statement.assumptions, copied))
    return admission(replace(statement, nodes=tuple(graph.nodes), variables=(), assumptions=assumptions), {})
