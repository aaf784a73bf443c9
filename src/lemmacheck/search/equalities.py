"""Equality hypotheses are solved, since no sample would meet one.

Each equation is given an entry of a variable in which it is linear; that is found by trial on floats. Nothing here
needs to be right for a verdict to be: the judge checks the equations like any other hypothesis.
"""

from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from lemmacheck.core.graph import ancestors, inputs
from lemmacheck.core.statement import Statement, Variable
from lemmacheck.graphs.relations import conjuncts
from lemmacheck.language.domains import KINDS
from lemmacheck.search.algebra import Algebra
from lemmacheck.search.charts import Floats, Indices, Mask
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.quadrics import Quadric

_MOST_EQUATIONS = 128
_MOST_UNKNOWNS = 1024
_STEP = 1 / 64
Direction = tuple[Variable, Indices]
"""A variable, and an array of -1, 0 and 1 along which it can move and stay of its kind."""


def equations(statement: Statement) -> list[int]:
    parts = (part for h in statement.assumptions if h.variable is None for part in conjuncts(statement.nodes, h.node))
    return [part for part in dict.fromkeys(parts) if statement.nodes[part].op == "eq"]


class Equation(NamedTuple):
    text: str
    real_variables: list[str]


def _first_on_reals(statement: Statement, unsolved: list[int]) -> Equation | None:
    """Integers are left out: their equations are met by sweeping."""
    for hypothesis in statement.assumptions if unsolved else ():
        own = set(unsolved).intersection(conjuncts(statement.nodes, hypothesis.node))
        used = inputs(statement.nodes, ancestors(statement.nodes, own))
        if reals := [v.name for v in statement.variables if v.name in used and not v.integer]:
            return Equation(hypothesis.text, reals)
    return None


@dataclass
class _Block:
    """Equations that are solved together."""

    rows: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)


class Completion:
    """A graph from a point to the nearby point that meets the equations: `outputs`, by variable."""

    def __init__(self, statement: Statement) -> None:
        self.graph = graph = Algebra()
        self.outputs = {v.name: graph.add("input", (), v.shape, v.name) for v in statement.variables}
        self.solved = False
        self._statement, self._equations = statement, equations(statement)
        quadrics = {equation: Quadric(statement, equation) for equation in self._equations[:8]}
        for equation, quadric in quadrics.items():
            shared = (v for other in quadrics.values() if other is not quadric for v in other.variables)
            if quadric.anchor is not None and set(quadric.variables).isdisjoint(shared) and not self._linear(equation):
                self.outputs |= quadric.project(graph, self.outputs)
                self._equations.remove(equation)
                self.solved = True
        blocks, directions = self._plan()
        for block in blocks:
            self._solve(block.rows, [directions[column] for column in block.columns])
            self.solved = True
        self.unsolved = None if blocks else _first_on_reals(statement, self._equations)
        """An equation that only special points will meet."""

    def _plan(self) -> tuple[list[_Block], list[Direction]]:
        statement, graph = self._statement, self.graph
        if not self._equations or not (directions := _directions(statement)):
            return [], []
        residual = self._residual({v.name: graph.add("input", (), v.shape, v.name) for v in statement.variables})
        if not 0 < graph.size(residual) <= _MOST_EQUATIONS:
            return [], []
        return _blocks(FloatProgram(graph.nodes, [residual]), statement, directions), directions

    def _linear(self, equation: int) -> bool:
        """Whether an equation, by itself, can be solved for some entry."""
        everything, self._equations = self._equations, [equation]
        blocks, self._equations = self._plan()[0], everything
        return bool(blocks)

    def _residual(self, values: dict[str, int], rows: list[int] | None = None) -> int:
        statement, graph = self._statement, self.graph
        copies = {v.node: values[v.name] for v in statement.variables}
        parts: list[int] = []
        wanted: list[int] = []
        start = 0
        for equation in self._equations:
            node = statement.nodes[equation]
            span = range(start, start := start + prod(node.shape))
            if own := [span.index(row) for row in (span if rows is None else rows) if row in span]:
                offset = sum(graph.size(part) for part in parts)
                wanted += [offset + row for row in own]
                parts.append(graph.op("sub", *graph.copy(statement.nodes, node.args, copies)))
        return graph.pick(graph.join(parts), wanted, (len(wanted),))

    def _solve(self, rows: list[int], directions: list[Direction]) -> None:
        graph, n = self.graph, len(rows)
        steps = [(v.name, graph.add("const", (), v.shape, tuple(step.ravel().tolist()))) for v, step in directions]
        base = self._residual(self.outputs, rows)
        moved = [self.outputs | {name: graph.op("add", self.outputs[name], step)} for name, step in steps]
        slopes = graph.join([graph.op("sub", base, self._residual(values, rows)) for values in moved])
        if n == 1:
            amounts = graph.op("div", base, slopes)
        else:
            matrix = graph.pick(slopes, np.arange(n * n).reshape(n, n).T.ravel().tolist(), (n, n))
            amounts = graph.add("solve", (matrix, graph.pick(base, range(n), (n, 1))), (n, 1))
        for k, (name, step) in enumerate(steps):
            self.outputs[name] = graph.op(
                "add", self.outputs[name], graph.op("mul", graph.pick(amounts, [k], ()), step)
            )


def _directions(statement: Statement) -> list[Direction]:
    """The best first: free reals before constrained ones, and later entries before earlier."""
    directions = []
    usable = [v for v in reversed(statement.variables) if KINDS[v.kind].entrywise]
    for v in sorted(usable, key=lambda v: (KINDS[v.kind].solving_order, (v.lo is not None) + (v.hi is not None))):
        for position in reversed(range(max(0, v.size - _MOST_UNKNOWNS), v.size)):
            step = (np.arange(v.size) == position).astype(int).reshape(v.shape)
            directions.append((v, KINDS[v.kind].direction(step)))
    return directions[:_MOST_UNKNOWNS]


def _blocks(program: FloatProgram, statement: Statement, directions: list[Direction]) -> list[_Block]:
    rng = np.random.default_rng(0)
    base = {}
    for v in statement.variables:
        values, rescale = rng.uniform(0.3, 0.7, v.shape), KINDS[v.kind].rescale
        values = rescale(values.astype(object), None).astype(float) if rescale else values
        base[v.name] = (np.ceil(values) if v.integer else values)[..., None]

    def differences(moves: Floats) -> tuple[Floats, Mask]:
        """The slope of each equation along each column of `moves`, and whether it is straight there."""
        levels = []
        for t in (0, _STEP, 2 * _STEP):
            given = {name: np.repeat(value, moves.shape[1], -1) for name, value in base.items()}
            for k in np.flatnonzero(moves.any(axis=1)):
                given[directions[k][0].name] += t * directions[k][1][..., None] * moves[k]
            with np.errstate(all="ignore"):
                levels.append(program.run(given)[program.outputs[0]] + np.zeros(moves.shape[1]))
        slope, noise = levels[1] - levels[0], 1e-13 * (np.abs(levels[0]) + np.abs(levels[2]) + 1e-3)
        return np.where(np.abs(slope) > 100 * noise, slope, 0.0), np.abs(levels[2] - levels[1] - slope) <= noise

    slopes, straight = differences(np.eye(len(directions)))

    def fits(rows: list[int], columns: list[int]) -> bool:
        earlier = [row for block in blocks for row in block.rows if row not in rows]
        if slopes[earlier, columns[-1]].any() or np.linalg.matrix_rank(slopes[np.ix_(rows, columns)], rtol=1e-8) < len(
            rows
        ):
            return False
        together = np.zeros((len(directions), 1))
        together[columns, 0] = rng.uniform(0.5, 1, len(columns))
        return bool(differences(together)[1][rows].all())

    blocks: list[_Block] = []
    for row in range(len(slopes)):
        # By itself, with an entry that earlier equations do not use; failing that, together with all of them.
        merged = _Block([r for b in blocks for r in b.rows], [c for b in blocks for c in b.columns])
        for kept, block in ((blocks, _Block()), ([], merged)):
            candidates = np.flatnonzero(straight[row] & ((slopes[row] != 0) | bool(block.rows))).tolist()
            column = next((c for c in candidates if fits([*block.rows, row], [*block.columns, c])), None)
            if column is not None:
                blocks = [*kept, _Block([*block.rows, row], [*block.columns, column])]
                break
    return blocks
