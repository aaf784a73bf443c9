"""A finite domain, by putting every point before the judge. The bounds come from the assumptions it checks."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from flint import arb, fmpq

from lemmacheck.core.certificate import Proof, for_rulings
from lemmacheck.core.exact import ExactProgram
from lemmacheck.core.judge import Ruling
from lemmacheck.core.primitives import balls
from lemmacheck.core.statement import Point, Statement, Variable

_WIDEST = 1 << 20
"""The most values of one entry."""


class CannotList(Exception):
    """A variable is real, or has no bound, or its range is too wide."""


def exhausted(statement: Statement, rule: Callable[[Point], Ruling]) -> Proof | None:
    """Have each point ruled on, even after one has left a gap in the proof: a later one may be a witness."""
    rulings = map(rule, all_points(statement))
    proof = for_rulings(statement, rulings)
    deque(rulings, maxlen=0)
    return proof


def all_points(statement: Statement) -> Iterator[Point]:
    """Every admissible point is among these."""
    return _extended(dict(statement.sizes), [_Range(statement, v) for v in statement.variables])


def _extended(point: Point, ranges: Sequence["_Range"]) -> Iterator[Point]:
    if not ranges:
        yield point
        return
    v = ranges[0].variable
    for entries in product(*ranges[0].at(point)):
        value = np.array(entries, dtype=object).reshape(v.shape).tolist()
        yield from _extended(point | {v.name: value}, ranges[1:])


class _Range:
    """The values that each entry of one variable may take, given the earlier variables."""

    def __init__(self, statement: Statement, variable: Variable) -> None:
        self.variable = variable
        self._ends: dict[int, tuple[int, bool]] = {}
        """For the lower end, -1, and the upper end, 1: the node of the bound, and whether the end is open."""
        for assumption in statement.assumptions:
            node = statement.nodes[assumption.node]
            if assumption.variable == variable.name and node.op in ("lt", "le") and variable.node in node.args:
                is_upper = node.args[0] == variable.node
                self._ends[1 if is_upper else -1] = node.args[is_upper], node.op == "lt"
        self._program = ExactProgram(statement.nodes, [bound for bound, _ in self._ends.values()])

    def at(self, point: Point) -> list[range]:
        if not self.variable.size:
            return []
        if not self.variable.integer or len(self._ends) < 2:
            raise CannotList
        ends = {}
        with balls.precision(128):
            values = self._program.at(point)
            for side, (node, is_open) in self._ends.items():
                bounds = np.broadcast_to(np.array(values[node], dtype=object), self.variable.shape)
                ends[side] = [_last_inside(bound, side, is_open=is_open) for bound in bounds.flat]
        if any(hi - lo > _WIDEST for lo, hi in zip(ends[-1], ends[1])):
            raise CannotList
        return [range(lo, hi + 1) for lo, hi in zip(ends[-1], ends[1])]


def _last_inside(bound: balls.Number, side: int, *, is_open: bool) -> int:
    """The last whole number that a bound may admit. Of a ball, the outer end counts."""
    if not balls.has_value(bound):
        raise CannotList
    outwards = side * bound
    end = outwards if type(outwards) is fmpq else balls.midpoint(arb(outwards).upper())
    if end is None:
        raise CannotList
    return side * int(end.ceil() - 1 if is_open else end.floor())
