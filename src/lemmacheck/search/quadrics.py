"""Quadratic equations, such as `x @ x == 1`. A line through one rational solution meets the quadric in another."""

from collections.abc import Iterator
from fractions import Fraction
from math import isqrt

import numpy as np
from flint import fmpq

from lemmacheck.core.graph import ancestors, inputs
from lemmacheck.core.statement import Point, Statement, Variable
from lemmacheck.graphs.values import settled
from lemmacheck.language.domains import KINDS
from lemmacheck.search.algebra import Algebra


class Quadric:
    """One scalar equation, over the variables that it mentions."""

    def __init__(self, statement: Statement, equation: int) -> None:
        self.statement, self.sides = statement, statement.nodes[equation].args
        used = inputs(statement.nodes, ancestors(statement.nodes, [equation]))
        self.variables: list[Variable] = [v for v in statement.variables if v.name in used]
        kinds = [KINDS[v.kind] for v in self.variables]
        plain = not statement.nodes[equation].shape and all(k.entrywise and k.has_zero and not k.whole for k in kinds)
        self.anchor = self._anchor() if plain else None
        """A rational solution, if the equation is quadratic and one was found."""

    def _residual(self, graph: Algebra, values: dict[str, int]) -> int:
        """A norm is a square root, so with one of those both sides are squared."""
        sides = graph.copy(self.statement.nodes, self.sides, {v.node: values[v.name] for v in self.variables})
        if any(graph.nodes[side].op == "sqrt" for side in sides):
            sides = [graph.nodes[s].args[0] if graph.nodes[s].op == "sqrt" else graph.op("square", s) for s in sides]
        return graph.op("sub", *sides)

    def _anchor(self) -> Point | None:
        graph = Algebra()
        residual = self._residual(graph, {v.name: graph.add("input", (), v.shape, v.name) for v in self.variables})

        def at(point: Point) -> fmpq | None:
            return value if type(value := settled(graph.nodes, [residual], point)[0]) is fmpq else None

        rng = np.random.default_rng(0)
        start, step = ({v.name: rng.integers(-99, 99, v.shape) for v in self.variables} for _ in range(2))
        line = [at({name: (start[name] + t * step[name]).tolist() for name in start}) for t in range(-2, 3)]
        if any(y is None for y in line):
            return None
        bends = np.diff(np.array(line), 2)
        if any(np.diff(bends)) or not all(bends):
            return None
        return next((point for point in self._simple_points() if at(point) == 0), None)

    def _simple_points(self) -> Iterator[Point]:
        """One entry, or all, at a constant of the equation or at its square root."""
        nodes = self.statement.nodes
        constants = [
            Fraction(nodes[i].param[0]) for i in ancestors(nodes, self.sides) if nodes[i][:3] == ("const", (), ())
        ]
        roots = [Fraction(isqrt(abs(c.numerator)), isqrt(c.denominator)) for c in constants]
        for level in list(dict.fromkeys([Fraction(1), *roots, *constants]))[:8]:
            yield {v.name: np.full(v.shape, level).tolist() for v in self.variables}
            for chosen in self.variables[:4]:
                for k in {0, chosen.size - 1}:
                    hot = {v: (np.arange(v.size) == k) * (v is chosen) for v in self.variables}
                    yield {v.name: (one.astype(object) * level).reshape(v.shape).tolist() for v, one in hot.items()}

    def project(self, graph: Algebra, values: dict[str, int]) -> dict[str, int]:
        """The second solution on the line from the anchor through `values`."""
        assert self.anchor is not None
        anchor = {
            v.name: graph.add("const", (), v.shape, tuple(np.ravel(self.anchor[v.name]).tolist()))
            for v in self.variables
        }
        away = {name: graph.op("sub", values[name], origin) for name, origin in anchor.items()}
        # Along the line the residual is B t + A t^2, so it is A + B at t = 1 and A - B at t = -1.
        ahead = self._residual(graph, values)
        behind = self._residual(graph, {name: graph.op("sub", anchor[name], away[name]) for name in anchor})
        t = graph.op("div", graph.op("sub", behind, ahead), graph.op("add", behind, ahead))
        return {name: graph.op("add", anchor[name], graph.op("mul", t, away[name])) for name in anchor}
