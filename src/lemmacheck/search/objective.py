"""What the search minimises: the margins of a statement and of its hypotheses, as functions of the coordinates."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lemmacheck.core.graph import Node, ancestors, descendants
from lemmacheck.core.primitives.arrays import spread
from lemmacheck.core.primitives.chance import averages
from lemmacheck.graphs.relations import conjuncts
from lemmacheck.search.algebra import SEARCH_PRIMITIVES
from lemmacheck.search.charts import Floats
from lemmacheck.search.float_graph import Run
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.margins import margins
from lemmacheck.search.space import Space

_FLOOR = ("floor",)
_OF_AN_EQUATION, _OF_SAMPLES = Fraction(1, 10**11), Fraction(1, 20)
"""The relative gaps by which a hypothesis may seem to fail, for rounding and for the luck of a few samples."""


def _leeways(nodes: Sequence[Node], conditions: list[int]) -> list[Fraction | None]:
    needed = ancestors(nodes, conditions)
    sampled = descendants(nodes, needed, averages(nodes, needed))
    return [_OF_SAMPLES if i in sampled else _OF_AN_EQUATION if nodes[i].op == "eq" else None for i in conditions]


class Objective:
    def __init__(self, space: Space, *, repeated: bool) -> None:
        self.space, statement, graph = space, space.statement, space.graph
        nodes, variables = statement.nodes, statement.variables
        copies, conditions = dict(space.copies), list(space.nonempty)
        # The encoding meets the domains by construction, unless solving an equation has moved the point.
        met = {v.name for v in variables}
        if (done := space.completion).solved:
            start = {done.graph.add("input", (), v.shape, v.name): copies[v.node] for v in variables}
            moved = graph.copy(done.graph.nodes, [done.outputs[v.name] for v in variables], start)
            copies, met = {v.node: node for v, node in zip(variables, moved)}, set()
            nearest = [
                (graph.op("add", x, graph.number(Fraction(1, 2))), x) for v, x in zip(variables, moved) if v.integer
            ]
            conditions += [graph.op("eq", graph.op("floor", shifted), x) for shifted, x in nearest]
        unmet = [part for h in statement.assumptions if h.variable not in met for part in conjuncts(nodes, h.node)]
        conditions += graph.copy(nodes, [part for part in unmet if nodes[part].op != "const"], copies)
        targets = graph.copy(nodes, [link.node for link in statement.links], copies)

        floor = graph.add("input", (), (), _FLOOR)
        self.goals = graph.join(margins(graph, targets, floor))
        """The margin of each entry of each link. With no floor, 0 against 0 has none: it is no place to climb to."""
        self.groups = np.repeat(np.arange(len(targets)), list(map(graph.size, targets)))
        """For each entry of the goals, which link it belongs to."""
        some_floor = graph.op("add", floor, graph.number(Fraction(1, 10**300)))
        slacks = [
            graph.op("add", margin, graph.number(leeway)) if leeway else margin
            for leeway, margin in zip(_leeways(graph.nodes, conditions), margins(graph, conditions, some_floor))
        ]
        self.slacks = graph.join(slacks) if sum(map(graph.size, slacks)) else None
        """The margins of the hypotheses that a point can miss."""
        outputs = [self.goals] + ([] if self.slacks is None else [self.slacks])
        self.program = FloatProgram(
            graph.nodes, outputs, {v.name for v in variables}, SEARCH_PRIMITIVES, repeated=repeated
        )

    def run(self, z: Floats, floor: float, *, keep: bool = False) -> tuple[Run, Floats, Floats | None]:
        """The run, the goals and the slacks of a batch."""
        run = self.program.run(self.space.given(z) | {_FLOOR: np.array([floor])}, keep=keep)
        slacks = None if self.slacks is None else spread(run[self.slacks], z.shape[1])
        return run, spread(run[self.goals], z.shape[1]), slacks

    def backward(self, run: Run, on_goals: Floats, on_slacks: Floats | None, *, noise: bool) -> tuple[Floats, Floats]:
        """The gradient of a weighted sum of the goals and slacks, and its rounding noise if that is asked for."""
        seeds = {self.goals: on_goals}
        if self.slacks is not None and on_slacks is not None:
            seeds[self.slacks] = seeds.get(self.slacks, 0) + on_slacks
        parts, error = self.program.backward(run, seeds, noise=noise)
        gradient = np.zeros((self.space.dimension, on_goals.shape[1]))
        for block in self.space.blocks:
            if (part := parts.get(block.variable.name)) is not None:
                gradient[block.rows] = part.reshape(-1, part.shape[-1])
        return gradient, error
