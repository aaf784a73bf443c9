"""Where the two sides of an inequality are equal for a trivial reason.

At s = 0 both `cosh(s)` and `exp(1000 * s**2)` are 1, and near it their relative gap is as small as one likes. That says
nothing of how good the bound is. So the value that the sides share there is taken off both before they are compared.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lemmacheck.core.graph import ancestors
from lemmacheck.core.statement import Link, Side, Statement, Variable
from lemmacheck.language.domains import KINDS
from lemmacheck.search.algebra import SEARCH_PRIMITIVES, Algebra
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.space import Space

_SAMPLES = 6


class Levelled(NamedTuple):
    statement: Statement
    zeroed: tuple[str, ...]
    """The variables at whose zero the sides share a value."""


def levelled(space: Space, source: str) -> Levelled:
    """The statement, with the trivial value taken off both sides of each link that is written as `source`."""
    statement, zeroed = space.statement, []
    with np.errstate(all="ignore"):
        drawn = space.given(np.random.default_rng(0).normal(size=(space.dimension, _SAMPLES)))
        values = {v.name: space.copies[v.node] for v in statement.variables}
        tape = FloatProgram(space.graph.nodes, values.values(), (), SEARCH_PRIMITIVES).run(drawn)
        given = {name: tape[node] for name, node in values.items()}
        pending = [v for v in statement.variables if not v.integer and KINDS[v.kind].has_zero]
        while variable := _first_trivial(statement, source, pending, given):
            statement, pending = _level(statement, source, variable), pending[pending.index(variable) + 1 :]
            zeroed.append(variable.name)
    return Levelled(statement, tuple(zeroed))


def _first_trivial(
    statement: Statement, source: str, variables: list[Variable], given: dict[str, np.ndarray]
) -> Variable | None:
    """A variable that both sides depend on, and at whose zero they are equal, but not 0, whatever the others are."""
    pairs = [link.sides for link in statement.links if link.source == source and link.is_inequality and link.sides]
    left, right = (set(ancestors(statement.nodes, [pair[k].node for pair in pairs])) for k in (0, 1))
    if not (shared := [v for v in variables if v.node in left and v.node in right]):
        return None
    program = FloatProgram(statement.nodes, [side.node for pair in pairs for side in pair], ())
    for variable in shared:
        tape = program.run(given | {variable.name: np.zeros_like(given[variable.name])})
        sides = [(tape[a.node], tape[b.node]) for a, b in pairs]
        equal = all(np.allclose(a, b, rtol=1e-9, atol=1e-12) and np.isfinite(a).all() for a, b in sides)
        if equal and any((np.abs(a) > 1e-9).any() for a, _ in sides):
            return variable
    return None


def _level(statement: Statement, source: str, variable: Variable) -> Statement:
    graph = Algebra(statement.nodes)
    at_zero = {variable.node: graph.add("const", (), variable.shape, (0,) * variable.size)}

    def lowered(link: Link) -> Link:
        if link.source != source or link.sides is None:
            return link
        (level,) = graph.copy(statement.nodes, [link.sides[1].node], at_zero)
        left, right = (Side(graph.op("sub", side.node, level), side.text) for side in link.sides)
        return replace(link, node=graph.relation(link.op, left.node, right.node), sides=(left, right))

    links = tuple(map(lowered, statement.links))
    return replace(statement, nodes=tuple(graph.nodes), links=links)
