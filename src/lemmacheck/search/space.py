"""The coordinates of a statement's points: from them to floats and to exact points, and back."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmacheck.core.exact import ExactProgram
from lemmacheck.core.graph import Rational, ancestors, inputs
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Point, Statement, Variable
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.language.domains import KINDS, Exact
from lemmacheck.search import charts
from lemmacheck.search.algebra import SEARCH_PRIMITIVES, Algebra
from lemmacheck.search.charts import Floats, Mask
from lemmacheck.search.equalities import Completion
from lemmacheck.search.floats import FloatProgram

_CLOSE = 18.0
"""Beyond this coordinate, a float keeps too few digits of the distance to a bound."""
_ORDINARY = 9.0
"""Within this coordinate, a value is between about 1e-4 and 1e4 away from a bound."""


@dataclass(frozen=True)
class Block:
    """The coordinates of one variable."""

    variable: Variable
    rows: slice
    lo: Floats | None
    hi: Floats | None
    """The bounds as floats, by entry; where they depend on other variables, typical ones."""
    dependent: bool

    def coordinates(self, values: Floats) -> Floats:
        return charts.coordinates(values, self.lo, self.hi, integer=self.variable.integer)


class Space:
    """The coordinates of one statement: a row for each entry of each variable."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self.completion = statement, Completion(statement)
        self.blocks: list[Block] = []
        self.graph = graph = Algebra()
        self.copies: dict[int, int] = {}
        """Where nodes of the statement are in `graph`, whose inputs are the coordinates."""
        self.nonempty: list[int] = []
        """The relations that say that the dependent domains have members."""
        self._raw: dict[str, int] = {}
        self._fixed_bounds: dict[str, tuple[Exact, Exact]] = {}
        nodes, copies = statement.nodes, self.copies
        for v in statement.variables:
            lo, hi = (None if bound is None else graph.copy(nodes, [bound], copies)[0] for bound in (v.lo, v.hi))
            z = graph.add("input", (), v.shape, v.name)
            copies[v.raw] = self._raw[v.name] = charts.place(graph, z, lo, hi, integer=v.integer)
            (copies[v.node],) = graph.copy(nodes, [v.decoded], copies)
            self.blocks.append(block := self._block(v, symmetric=charts.symmetric(graph, lo, hi)))
            if block.dependent and lo is not None and hi is not None:
                self.nonempty.append(graph.op("lt" if v.lo_open or v.hi_open else "le", lo, hi))
        self.dimension = self.blocks[-1].rows.stop if self.blocks else 0
        self.lower, self.upper = np.empty((2, self.dimension, 1))
        for block in self.blocks:
            v = block.variable
            self.lower[block.rows] = -(charts.FAR if v.lo is None or v.lo_open else charts.EDGE)
            self.upper[block.rows] = charts.FAR if v.hi is None or v.hi_open else charts.EDGE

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

    def given(self, z: Floats) -> dict[Hashable, Floats]:
        """The inputs of `graph`, for a batch of coordinates."""
        return {b.variable.name: z[b.rows].reshape(*b.variable.shape, z.shape[1]) for b in self.blocks}

    def is_ordinary(self, z: Floats) -> Mask:
        """Whether a point, or each column of a batch, keeps away from real bounds and from extreme numbers."""
        return np.asarray((np.abs(z[self._unlimited]) < _ORDINARY).all(axis=0))

    @cached_property
    def _unlimited(self) -> Mask:
        """A mask of all the rows but those of integers between two bounds, any of which is as ordinary as another."""
        flags = [not (b.variable.integer and b.lo is not None and b.hi is not None) for b in self.blocks]
        return np.repeat(np.array(flags, dtype=bool), np.array([b.variable.size for b in self.blocks], dtype=int))

    def clip(self, z: Floats) -> Floats:
        return np.asarray(np.fmin(np.fmax(z, self.lower), self.upper))

    @contextmanager
    def pinned(self, row: int, z: float) -> Iterator[None]:
        """Have `clip` hold one coordinate still."""
        before = self.lower[row, 0], self.upper[row, 0]
        self.lower[row] = self.upper[row] = z
        try:
            yield
        finally:
            self.lower[row], self.upper[row] = before

    @cached_property
    def _placer(self) -> FloatProgram:
        return FloatProgram(self.graph.nodes, self._raw.values(), (), SEARCH_PRIMITIVES)

    @cached_property
    def _exact(self) -> dict[str, tuple[ExactProgram, ExactProgram]]:
        nodes = self.statement.nodes
        return {
            v.name: (ExactProgram(nodes, [b for b in (v.lo, v.hi) if b is not None]), ExactProgram(nodes, [v.decoded]))
            for v in self.statement.variables
        }

    def bounds(self, v: Variable, point: Point) -> tuple[Exact, Exact] | None:
        """Rational bounds on or just inside those of a variable, by entry; None if they have no value here."""
        if v.name in self._fixed_bounds:
            return self._fixed_bounds[v.name]
        program, found = self._exact[v.name][0], []
        with balls.precision(128):
            values = program.at(point)
            for node, inner in ((v.lo, arb.upper), (v.hi, arb.lower)):
                ends = [None] if node is None else [_rational(x, inner) for x in entries(values[node])]
                if node is not None and any(end is None for end in ends):
                    return None
                shape = () if node is None else np.shape(values[node])
                found.append(np.broadcast_to(np.array(ends, object).reshape(shape), v.shape).ravel())
        if not program.inputs:
            self._fixed_bounds[v.name] = found[0], found[1]
        return found[0], found[1]

    def point(
        self, z: Floats, chosen: Mapping[str, Callable[[Point], object]] | None = None, *, snap: bool = False
    ) -> Point | None:
        """The exact point at one column of coordinates.

        `chosen` maps a variable to a function, which gives its value from the point so far. With `snap`, each
        entry is the simplest fraction that is nearly the same.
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
                if snap and raw is not None and not v.integer:
                    raw = [balls.simplest(x - (near := (abs(Fraction(x)) + 1) / 10**6), x + near) for x in raw]
                point[v.name] = None if raw is None else self.decode(v, raw, point)
            if point[v.name] is None:
                return None
        return self.complete(point)

    def _raw_entries(self, v: Variable, z: Floats, floats: Floats, point: Point) -> list[Rational] | None:
        at_bound = ((z < -_CLOSE) & (v.lo is not None)) | ((z > _CLOSE) & (v.hi is not None))
        if (v.lo is None) != (v.hi is None):  # far from zero, a float loses a small step from the bound as well
            at_bound |= np.exp(z if v.hi is None else -z) < 1e-8 * np.abs(floats)
        if v.lo is not None or v.hi is not None:
            at_bound |= ~np.isfinite(floats)
        floats = np.where(at_bound, 0.0, floats)
        if not np.isfinite(floats).all():
            return None
        raw: list[Rational] = [*(map(int, floats.tolist()) if v.integer else charts.rationals(floats))]
        if at_bound.any():
            if (bounds := self.bounds(v, point)) is None:
                return None
            known: dict[tuple[float, int, int], Rational] = {}
            for k, far in zip(np.flatnonzero(at_bound).tolist(), z[at_bound].tolist()):
                key = far, id(bounds[0][k]), id(bounds[1][k])
                if key not in known:
                    known[key] = charts.from_bound(far, bounds[0][k], bounds[1][k], integer=v.integer)
                raw[k] = int(known[key]) if v.integer else known[key]
        return raw

    def decode(self, v: Variable, raw: list[Rational], point: Point) -> object:
        """The member of a domain that a point of its box stands for."""
        array = np.array(raw, dtype=object).reshape(v.shape)
        value = (KINDS[v.kind].before_decoding(array) if v.size else array).tolist()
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

    def coordinates(self, point: Point) -> Floats | None:
        """The coordinates of an exact point, as nearly as floats allow."""
        z = np.zeros(self.dimension)
        try:
            with np.errstate(all="ignore"):
                for block in self.blocks:
                    v = block.variable
                    if (bounds := self.bounds(v, point)) is None:
                        return None
                    lo, hi = (None if node is None else b.astype(float) for node, b in zip((v.lo, v.hi), bounds))
                    x = KINDS[v.kind].encode(np.array(point[v.name], dtype=float).reshape(v.shape))
                    z[block.rows] = charts.coordinates(x.ravel(), lo, hi, integer=v.integer)
        except (OverflowError, np.linalg.LinAlgError):
            return None
        return self.clip(z[:, None])[:, 0]

    @cached_property
    def count(self) -> float:
        """About how many points there are. A dependent range is taken to be half as wide as the widest before it."""
        count, widest = 1.0, float(max([10, *self.statement.sizes.values()]))
        for block in (block for block in self.blocks if block.variable.size):
            v = block.variable
            if not v.integer or block.lo is None or block.hi is None:
                return np.inf
            spans = np.broadcast_to(widest / 2 if block.dependent else block.hi - block.lo + 1, (v.size, 1))
            spans = np.nan_to_num(spans, nan=widest).clip(0)
            count, widest = count * spans.prod(), max(widest, spans.max())
        return count


def _column(bound: Floats, v: Variable) -> Floats:
    return np.broadcast_to(bound, v.shape).reshape(-1, 1) if bound.shape else bound.reshape(1, 1)


def _rational(x: balls.Number, end: Callable[[arb], arb]) -> Fraction | None:
    """A rational as it is, and of a ball the end that `end` picks."""
    if type(x) is not fmpq:
        x = balls.midpoint(end(x)) if balls.has_value(x) else None
    return None if x is None else balls.fraction(x)


def _exact_value(program: ExactProgram, node: int, given: Mapping[Any, object]) -> object:
    """The value of a node as a value of a point. An irrational is rounded towards zero, so it stays in a ball."""
    with balls.precision(2048):
        value = program.at(given)[node]
    with balls.precision(64):
        found = [_rational(x, lambda x: x.abs_lower() * (1 if x > 0 else -1)) for x in entries(value)]
    return None if any(x is None for x in found) else np.array(found, dtype=object).reshape(np.shape(value)).tolist()
