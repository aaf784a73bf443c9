"""A statement as a function of coordinates: to margins on floats, and to exact points."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmacheck.evaluate.exact import ExactProgram, settled, to_floats
from lemmacheck.evaluate.floats import FloatProgram
from lemmacheck.graph import ancestors, inputs
from lemmacheck.primitives import balls
from lemmacheck.primitives.record import entries
from lemmacheck.search import charts
from lemmacheck.search.algebra import SEARCH_PRIMITIVES, Algebra
from lemmacheck.search.equalities import Completion, conjuncts
from lemmacheck.search.margins import margins
from lemmacheck.statement import Point, Statement, Variable

Array = Any
_CLOSE = 18.0
"""Beyond this coordinate, a float keeps too few digits of the distance to a bound."""


@dataclass(frozen=True)
class Block:
    """The coordinates of one variable."""

    variable: Variable
    rows: slice
    lo: Array
    hi: Array
    """The bounds as floats, by entry; where they depend on other variables, typical ones."""
    dependent: bool

    def coordinates(self, values: Array) -> Array:
        return charts.coordinates(values, self.lo, self.hi, integer=self.variable.integer)


class Space:
    def __init__(self, statement: Statement, goals: list[int] | None = None) -> None:
        """`goals` are the relations to break: by default, the links."""
        self.statement, self.completion = statement, Completion(statement)
        self.blocks: list[Block] = []
        graph, nodes = Algebra(), statement.nodes
        copies: dict[int, int] = {}
        self._raw: dict[str, int] = {}
        ranges = []
        for v in statement.variables:
            lo, hi = (None if bound is None else graph.copy(nodes, [bound], copies)[0] for bound in (v.lo, v.hi))
            z = graph.add("input", (), v.shape, v.name)
            copies[v.raw] = self._raw[v.name] = charts.place(graph, z, lo, hi, integer=v.integer)
            (copies[v.node],) = graph.copy(nodes, [v.decoded], copies)
            self.blocks.append(block := self._block(v, symmetric=charts.symmetric(graph, lo, hi)))
            if block.dependent and lo is not None and hi is not None:
                ranges.append(graph.op("lt" if v.lo_open or v.hi_open else "le", lo, hi))
        self.dimension = self.blocks[-1].rows.stop if self.blocks else 0
        self.lower, self.upper = np.empty((2, self.dimension, 1))
        for block in self.blocks:
            v = block.variable
            self.lower[block.rows] = -(charts.FAR if v.lo is None or v.lo_open else charts.EDGE)
            self.upper[block.rows] = charts.FAR if v.hi is None or v.hi_open else charts.EDGE

        # The encoding meets the domains by construction, unless solving an equation has moved the point.
        met = {v.name for v in statement.variables}
        if self.completion.solved:
            done = self.completion
            start = {done.graph.add("input", (), v.shape, v.name): copies[v.node] for v in statement.variables}
            moved = graph.copy(done.graph.nodes, [done.outputs[v.name] for v in statement.variables], start)
            copies, met = {v.node: node for v, node in zip(statement.variables, moved)}, set()
            ranges += [
                graph.op("eq", graph.op("floor", copies[v.node]), copies[v.node])
                for v in statement.variables
                if v.integer
            ]
        open_ = [part for h in statement.hypotheses if h.variable not in met for part in conjuncts(statement, h.node)]
        conditions = ranges + graph.copy(nodes, [part for part in open_ if nodes[part].op != "const"], copies)
        targets = graph.copy(nodes, goals or [link.node for link in statement.links], copies)

        floor, allowance = graph.add("input", (), (), ("floor",)), graph.number(Fraction(1, 10**11))
        self.goals = graph.join(margins(graph, targets, floor))
        self.groups = np.repeat(np.arange(len(targets)), list(map(graph.size, targets)))
        """For each entry of the goals, which goal it belongs to."""
        slacks = [
            graph.op("add", margin, allowance) if graph.nodes[condition].op == "eq" else margin
            for condition, margin in zip(conditions, margins(graph, conditions, floor))
        ]
        self.slacks = graph.join(slacks) if sum(map(graph.size, slacks)) else None
        outputs = [self.goals] + ([] if self.slacks is None else [self.slacks])
        self.program = FloatProgram(graph.nodes, outputs, set(self._raw), SEARCH_PRIMITIVES)
        self._graph = graph

    def _block(self, v: Variable, *, symmetric: bool) -> Block:
        nodes, start = self.statement.nodes, self.blocks[-1].rows.stop if self.blocks else 0
        bounds = [bound for bound in (v.lo, v.hi) if bound is not None]
        dependent = bool(inputs(nodes, ancestors(nodes, bounds)))
        if dependent:
            typical = [-1.0 if symmetric else 0.0, 9.0 if v.integer else 1.0 if v.lo is not None else 0.0]
            lo, hi = (None if bound is None else np.full((1, 1), x) for bound, x in zip((v.lo, v.hi), typical))
        else:
            found = iter(to_floats(value) for value in settled(nodes, bounds))
            lo, hi = (None if bound is None else _column(next(found), v) for bound in (v.lo, v.hi))
        return Block(v, slice(start, start + v.size), lo, hi, dependent)

    def given(self, z: Array, floor: float = 0.0) -> dict[Any, Array]:
        """The inputs of the program, for a batch of coordinates."""
        inputs_: dict[Any, Array] = {
            b.variable.name: z[b.rows].reshape(*b.variable.shape, z.shape[1]) for b in self.blocks
        }
        inputs_["floor",] = np.array([floor])
        return inputs_

    def clip(self, z: Array) -> Array:
        return np.fmin(np.fmax(z, self.lower), self.upper)

    @cached_property
    def _placer(self) -> FloatProgram:
        return FloatProgram(self._graph.nodes, self._raw.values(), (), SEARCH_PRIMITIVES)

    @cached_property
    def _exact(self) -> dict[str, tuple[ExactProgram, ExactProgram]]:
        nodes = self.statement.nodes
        return {
            v.name: (ExactProgram(nodes, [b for b in (v.lo, v.hi) if b is not None]), ExactProgram(nodes, [v.decoded]))
            for v in self.statement.variables
        }

    def bounds(self, v: Variable, point: Point) -> tuple[Any, Any] | None:
        """Rational bounds on or just inside those of a variable, by entry; None if they have no value here."""
        if v.name in self._fixed_bounds:
            return self._fixed_bounds[v.name]
        with balls.precision(128):
            values = self._exact[v.name][0].at(point)
            found: list[Any] = []
            for bound, inner in ((v.lo, arb.upper), (v.hi, arb.lower)):
                ends = [] if bound is None else [_rational(x, inner) for x in entries(values[bound])]
                if any(end is None for end in ends):
                    return None
                shaped = np.array(ends or [None], dtype=object).reshape(
                    () if bound is None else np.shape(values[bound])
                )
                found.append(np.broadcast_to(shaped, v.shape).ravel())
        if not self._exact[v.name][0].inputs:
            self._fixed_bounds[v.name] = found[0], found[1]
        return found[0], found[1]

    @cached_property
    def _fixed_bounds(self) -> dict[str, tuple[Any, Any]]:
        return {}

    def point(self, z: Array, chosen: Mapping[str, Any] | None = None) -> Point | None:
        """The exact point at one column of coordinates.

        `chosen` maps a variable to a function, which gives its value from the point so far.
        """
        with np.errstate(all="ignore"):
            tape = self._placer.run(self.given(z[:, None]))
        point: Point = dict(self.statement.sizes)
        for block in self.blocks:
            v = block.variable
            if chosen and v.name in chosen:
                point[v.name] = chosen[v.name](point)
            else:
                raw = self._raw_entries(v, z[block.rows], tape[self._raw[v.name]].ravel(), point)
                point[v.name] = None if raw is None else self.decode(v, raw, point)
            if point[v.name] is None:
                return None
        return self.complete(point)

    def _raw_entries(self, v: Variable, z: Array, floats: Array, point: Point) -> list[Any] | None:
        at_bound = ((z < -_CLOSE) & (v.lo is not None)) | ((z > _CLOSE) & (v.hi is not None))
        floats = np.where(at_bound, 0.0, floats)
        if not np.isfinite(floats).all():
            return None
        raw: list[Any] = list(map(int, floats.tolist())) if v.integer else charts.rationals(floats)
        if at_bound.any():
            if (bounds := self.bounds(v, point)) is None:
                return None
            known: dict[Any, Any] = {}
            for k, far in zip(np.flatnonzero(at_bound).tolist(), z[at_bound].tolist()):
                key = far, id(bounds[0][k]), id(bounds[1][k])
                if key not in known:
                    known[key] = charts.near_bound(far, bounds[0][k], bounds[1][k], integer=v.integer)
                raw[k] = int(known[key]) if v.integer else known[key]
        return raw

    def decode(self, v: Variable, raw: list[Any], point: Point) -> Any:
        """The member of a domain that a point of its box stands for."""
        value = np.array(raw, dtype=object).reshape(v.shape).tolist()
        if v.decoded == v.raw or not v.size:
            return value
        return _exact_value(self._exact[v.name][1], v.decoded, {**point, ("raw", v.name): value})

    def complete(self, point: Point) -> Point | None:
        """The point, moved so that it meets the equality hypotheses."""
        if not self.completion.solved:
            return point
        moved = {name: _exact_value(program, node, point) for name, (program, node) in self._completers.items()}
        return None if None in moved.values() else point | moved

    @cached_property
    def _completers(self) -> dict[str, tuple[ExactProgram, int]]:
        nodes, outputs = self.completion.graph.nodes, self.completion.outputs
        return {
            name: (ExactProgram(nodes, [node]), node) for name, node in outputs.items() if nodes[node].op != "input"
        }

    def coordinates(self, point: Point) -> Array | None:
        """The coordinates of an exact point, as nearly as floats allow."""
        z = np.zeros(self.dimension)
        try:
            with np.errstate(all="ignore"):
                for block in self.blocks:
                    v = block.variable
                    if (bounds := self.bounds(v, point)) is None:
                        return None
                    lo, hi = (None if node is None else b.astype(float) for node, b in zip((v.lo, v.hi), bounds))
                    x = np.array(point[v.name], dtype=float).reshape(v.shape)
                    if v.kind == "psd":
                        x = np.linalg.cholesky(x + np.eye(v.shape[-1]) * (1e-12 * np.abs(x).max() + 1e-300))
                    z[block.rows] = charts.coordinates(x.ravel(), lo, hi, integer=v.integer)
        except (OverflowError, np.linalg.LinAlgError):
            return None
        return self.clip(z[:, None])[:, 0]

    @cached_property
    def finite(self) -> bool:
        return all(
            not v.size or (v.integer and v.lo is not None and v.hi is not None) for v in self.statement.variables
        )

    def members(self, point: Point | None = None, done: int = 0) -> Iterator[Point | None]:
        """Every point of a finite space; None for a part of it that cannot be listed."""
        point = dict(self.statement.sizes) if point is None else point
        if done == len(self.blocks):
            yield point
            return
        v = self.blocks[done].variable
        if (bounds := self.bounds(v, point)) is None or any(hi - lo > 1 << 20 for lo, hi in zip(*bounds)):
            yield None
            return
        for raw in product(*(range(int(lo), int(hi) + 1) for lo, hi in zip(*bounds))):
            yield from self.members(point | {v.name: self.decode(v, list(raw), point)}, done + 1)


def _column(bound: Array, v: Variable) -> Array:
    return np.broadcast_to(bound, v.shape).reshape(-1, 1) if bound.shape else bound.reshape(1, 1)


def _rational(x: Any, end: Any) -> Fraction | None:
    """A rational as it is, and of a ball the end that `end` picks."""
    if type(x) is not fmpq:
        x = balls.midpoint(end(x)) if balls.has_value(x) else None
    return None if x is None else balls.fraction(x)


def _exact_value(program: ExactProgram, node: int, given: Mapping[Any, Any]) -> Any:
    """The value of a node as a value of a point. What is irrational is rounded towards zero, which keeps it in a ball."""
    with balls.precision(2048):
        value = program.at(given)[node]
    with balls.precision(64):
        found = [_rational(x, lambda x: x.abs_lower() * (1 if x > 0 else -1)) for x in entries(value)]
    return None if any(x is None for x in found) else np.array(found, dtype=object).reshape(np.shape(value)).tolist()
