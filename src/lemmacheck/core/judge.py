"""The judge: an exact point goes in, and what is certain about it comes out. It knows nothing of the search.

Only a run in rational and ball arithmetic can find a point admissible and violated, or undefined. A run that takes
close sides as equal can only ever add evidence that the claim holds.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import mpmath

from lemmacheck.core import limits
from lemmacheck.core.denominators import Cancelled
from lemmacheck.core.exact import MPMATH, ExactProgram, Values
from lemmacheck.core.graph import Rational
from lemmacheck.core.pace import foresee
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import UNDEFINED, Number, has_value, is_false, is_true
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Point, Statement, flat

_LONG_BITS = 2048
"""Beyond this precision, the time of a run grows at least as fast as its bits."""
_FEWEST_BITS = 128
_FIRST_BITS = ((1000, _FEWEST_BITS), (4000, 512), (math.inf, 2048))
"""The first precision, for graphs below each number of nodes. A recurrence costs balls about a bit a round."""
_WIDE = 10
"""With so many scalar operations a node, bits are what a run costs, and it pays to find out how few will do."""
_MANY = 64
"""So many normalisations would cost half of the fewest bits."""
_QUICK_TIE_BITS, _TIE_BITS = 512, 2048
"""From these precisions on, a quick and a full ruling look beyond the balls."""
_CHEAP_RUN = 2000
"""With fewer scalar operations than this, a full ruling first tries the highest precision."""


class Outcome(StrEnum):
    HOLDS = "holds"
    TIES = "ties"
    """It holds if numbers that agree to hundreds of bits are equal."""
    VIOLATED = "violated"
    UNDEFINED = "undefined"
    INADMISSIBLE = "inadmissible"
    UNDECIDED = "undecided"

    @property
    def fails(self) -> bool:
        return self in (Outcome.VIOLATED, Outcome.UNDEFINED)

    @property
    def holds(self) -> bool:
        return self in (Outcome.HOLDS, Outcome.TIES)


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    bits: int
    values: Values
    if_tied: Outcome | None = None
    """For an undecided point: its outcome if numbers that agree to hundreds of bits are equal."""
    certain: bool = False
    """The outcome is proved. It is not, if ties were taken for equality or if mpmath computed it."""


class Judge:
    """Rules on the points of one statement."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._outputs = statement.relations
        self._outputs += [side.node for link in statement.links for side in link.sides or ()]
        self.program = ExactProgram(statement.nodes, self._outputs)
        self._tie_bits = limits.PRECISION if self.program.work < _CHEAP_RUN else _TIE_BITS
        self.first_bits = next(bits for most, bits in _FIRST_BITS if len(statement.nodes) < most)
        self._needed = _FEWEST_BITS if self.program.work > _WIDE * len(statement.nodes) else self.first_bits

    def rule(self, point: Point, *, quick: bool = False, most_bits: int = limits.PRECISION) -> Ruling:
        """Raise the precision until the point is decided. A `quick` ruling settles for a tie much sooner."""
        integers = (x for v in self.statement.variables if v.integer for x in flat(point[v.name]))
        if any(x.denominator != 1 for x in integers):
            return Ruling(Outcome.INADMISSIBLE, self.first_bits, {}, certain=True)
        if ruling := self._with_denominators_cancelled(point):
            return ruling
        bits, start = min(self._needed, self.first_bits, most_bits), time.perf_counter()
        while (ruling := self._run(point, bits)).outcome == Outcome.UNDECIDED:
            # A term of the third order in the smallest number of the point or the claim must still be visible.
            enough = max(_QUICK_TIE_BITS if quick else self._tie_bits, 3 * self._extent(point) + 256)
            if bits >= min(most_bits, max(enough, self.first_bits)):
                ruling = self._beyond_bits(point, ruling, quick=quick)
                if ruling.outcome != Outcome.UNDECIDED or ruling.if_tied == Outcome.INADMISSIBLE or bits >= most_bits:
                    break
            bits = min(4 * bits, most_bits)
            foresee((time.perf_counter() - start) * (4 if bits > _LONG_BITS else 1))
            self._needed = min(max(self._needed, bits), self.first_bits)
        return ruling

    def brief(self, ruling: Ruling) -> Ruling:
        """The ruling with the values of the hypotheses, the links and their sides only, which is light to keep."""
        return replace(ruling, values={node: ruling.values[node] for node in self._outputs})

    def refined(self, point: Point, ruling: Ruling) -> Ruling:
        """The same ruling with narrower balls, if twice the precision alone gives them."""
        finer = self._run(point, 2 * ruling.bits, ties=ruling.outcome == Outcome.TIES)
        return replace(finer, outcome=ruling.outcome) if finer.outcome != Outcome.UNDECIDED else ruling

    def _run(self, point: Point, bits: int, *, ties: bool = False, history: bool = False) -> Ruling:
        with balls.precision(bits, ties=ties, history=history):
            values = self.program.at(point)
        return Ruling(self._outcome(values, is_true, is_false), bits, values, certain=not ties)

    @cached_property
    def _cancelled(self) -> tuple[ExactProgram, dict[int, int]] | None:
        if self.first_bits == _FEWEST_BITS or (graph := Cancelled(self.statement.nodes, self._outputs)).count < _MANY:
            return None
        outputs = [graph.places[node] for node in self._outputs]
        return ExactProgram(graph.nodes, outputs, self.program.arithmetic), graph.places

    def _with_denominators_cancelled(self, point: Point) -> Ruling | None:
        """A first try for a long loop that normalises. Some nodes get no value, so it cannot say where one lacks."""
        if self._cancelled is None:
            return None
        program, places = self._cancelled
        with balls.precision(_FEWEST_BITS):
            found = program.at(point)
        values = {node: found[place] for node, place in places.items() if place in found}
        outcome = self._outcome(values, is_true, is_false)
        decided = outcome not in (Outcome.UNDECIDED, Outcome.UNDEFINED)
        return Ruling(outcome, _FEWEST_BITS, values, certain=True) if decided else None

    def _beyond_bits(self, point: Point, undecided: Ruling, *, quick: bool) -> Ruling:
        """Where precision does not help: a proof from the history of the balls, or else a tie as evidence."""
        tied = self._run(point, undecided.bits, ties=True)
        if not (tied.outcome.holds and quick):
            ruling = self._run(point, undecided.bits, history=True)
            plain_tie = tied.outcome.holds and ruling.outcome.holds and self._has_values(undecided)
            if ruling.outcome != Outcome.UNDECIDED and not plain_tie:
                return ruling
        return replace(tied, outcome=Outcome.TIES) if tied.outcome.holds else replace(undecided, if_tied=tied.outcome)

    def _has_values(self, ruling: Ruling) -> bool:
        return all(has_value(x) for link in self.statement.links for x in entries(ruling.values[link.node]))

    def _outcome(self, values: Values, true: Callable[[Number], bool], false: Callable[[Number], bool]) -> Outcome:
        hypotheses = [x for h in self.statement.assumptions for x in entries(values[h.node])]
        if any(x is UNDEFINED or false(x) for x in hypotheses):
            return Outcome.INADMISSIBLE
        if not all(map(true, hypotheses)):
            return Outcome.UNDECIDED
        conclusion = [x for link in self.statement.links for x in entries(values[link.node])]
        if any(map(false, conclusion)):
            return Outcome.VIOLATED
        if any(x is UNDEFINED for x in conclusion):
            return Outcome.UNDEFINED
        return Outcome.HOLDS if all(map(true, conclusion)) else Outcome.UNDECIDED

    def _extent(self, point: Point) -> int:
        """The length in bits of the longest number in the point or in the claim."""
        return max(self._longest_constant, _longest([x for value in point.values() for x in flat(value)]))

    @cached_property
    def _longest_constant(self) -> int:
        return _longest([x for node in self.statement.nodes if node.op == "const" for x in node.param])

    @cached_property
    def _in_mpmath(self) -> ExactProgram:
        return ExactProgram(self.statement.nodes, self._outputs, MPMATH)

    def estimate(self, point: Point, bits: int) -> Ruling:
        """The point in mpmath: a hint, or a second opinion, and never a proof."""
        try:
            with balls.LOCK, mpmath.workprec(bits):
                values = self._in_mpmath.at(point)
        except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
            return Ruling(Outcome.UNDECIDED, bits, {})
        return Ruling(self._outcome(values, lambda x: x == 1, lambda x: x == 0), bits, values)


def _longest(numbers: list[Rational]) -> int:
    return int(max((max(x.numerator.bit_length(), x.denominator.bit_length()) for x in numbers), default=0))
