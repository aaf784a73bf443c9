"""Ruling on a statement with sampled expectations. Each is an interval, which goes through the relation as a ball.

No such ruling is certain. One that finds a violation rests on `Moments.bounded`, and is wrong with a chance of at most
its risk. All others rest on likely intervals, and are only evidence.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.exact import BALLS, ExactProgram
from lemmacheck.core.graph import ancestors, descendants
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import Number, has_value, is_false, is_true
from lemmacheck.core.primitives.binder import ExactBody
from lemmacheck.core.primitives.chance import AVERAGE, averages, unknown
from lemmacheck.core.primitives.record import Floats, entries, objects, spoiled
from lemmacheck.core.statement import Point, Statement
from lemmacheck.graphs.values import to_floats
from lemmacheck.search.samples import Samples


class Test(NamedTuple):
    """How much a ruling may risk, and how much it may do."""

    risk: float
    work: float
    patient: bool = False
    """It goes on sampling even while nothing points to a violation."""


SCREEN = Test(1e-9, 2.5)
"""For the search, whose findings are tested again on other samples."""
FINAL = Test(1e-12, 10.0, patient=True)
"""A check makes this one once."""
_BITS = 512
_LIKELY = 6
"""The standard deviations of an interval that counts as evidence."""
_SUSPICION = 0.4
"""More samples are drawn while a point is false within so many deviations for each doubling so far."""
_DEEP = 3
"""The doublings that a full ruling makes before it asks for any suspicion."""
_MOST_SAMPLES = 1 << 21
_ROUNDING = "rounding decides what its samples come to"

Interval = Callable[[Samples], tuple[Floats, Floats]]


@dataclass(frozen=True)
class SampledRuling(Ruling):
    samples: tuple[Samples, ...] = field(default=(), compare=False)
    work: float = 0.0
    obstacle: str | None = None
    """Why the point is undecided."""
    error: str | None = None
    """Says that the claim is malformed, since a sample is outside its stated range."""

    @property
    def looks_false(self) -> bool:
        return self.if_tied is not None and self.if_tied.fails


def needed_averages(statement: Statement) -> list[int]:
    """The sampled expectations that a statement rests on."""
    nodes = statement.nodes
    return averages(nodes, range(len(nodes))) and averages(nodes, ancestors(nodes, statement.relations))


def judge_of(statement: Statement) -> Judge:
    return SampledJudge(statement) if needed_averages(statement) else Judge(statement)


class SampledJudge(Judge):
    def __init__(self, statement: Statement, test: Test = SCREEN) -> None:
        super().__init__(statement)
        self._without_samples, self._test, self.first_bits = Judge(statement), test, _BITS
        self._samples: dict[tuple[int, bytes], Samples] = {}
        self._interval: Interval | None = None
        self._seed, self._doublings, self._passes = b"", 0, count()
        # A setting that never repeats, since an expectation that depends on no variable must not be kept as a constant.
        rules = {**BALLS.rules, AVERAGE.name: self._average}
        arithmetic = replace(BALLS, rules=rules, setting=self._passes.__next__)
        self.program = ExactProgram(statement.nodes, self._outputs, arithmetic)
        self._averages = needed_averages(statement)
        self._sampled = descendants(statement.nodes, range(len(statement.nodes)), self._averages)

    def _average(self, run: ExactBody, *args: Number) -> Number:
        if self._interval is None or spoiled([x for arg in args for x in entries(arg)]) is not None:
            return unknown(run)
        key = id(run), b"".join(to_floats(arg).tobytes() for arg in args)
        if key not in self._samples:
            digest = hashlib.sha256(self._seed + bytes(len(self._samples))).digest()
            self._samples[key] = Samples(run.body, args, int.from_bytes(digest))
        (samples := self._samples[key]).extend(self._doublings)
        shape = samples.lo.shape
        lo, hi = (np.full(shape, np.nan),) * 2 if samples.spoiled else self._interval(samples)
        return objects(map(balls.between, np.ravel(lo).tolist(), np.ravel(hi).tolist()), shape)

    def _look(self, point: Point, interval: Interval | None) -> Ruling:
        """As evidence: ties count as equal, and an interval is cut at the edge of a function's domain."""
        self._interval = interval
        with balls.precision(_BITS, ties=True, integrand=True):
            values = self.program.at(point)
        return Ruling(self._outcome(values, is_true, is_false), _BITS, values)

    def _likely(self, point: Point, deviations: float, *, rounding: bool = False) -> Ruling:
        return self._look(point, lambda s: _widened(s, s.moments.likely(s.lo, s.hi, deviations), rounding))

    def _bounded(self, point: Point, *, rounding: bool = False, doublings: int | None = None) -> Ruling:
        """With `doublings`, what the test would find after so many, if the moments stayed as they are."""

        def interval(s: Samples) -> tuple[Floats, Floats]:
            moments = s.moments if doublings is None else replace(s.moments, count=s.count(doublings))
            if not (s.has_range and s.is_faithful):
                return _widened(s, (s.lo, s.hi), rounding=False)
            return _widened(s, moments.bounded(s.lo, s.hi, self._test.risk / len(self._averages)), rounding)

        self._interval = interval
        return super().rule(point, quick=True, most_bits=4 * _BITS)

    def rule(self, point: Point, *, quick: bool = False, most_bits: int = limits.PRECISION) -> Ruling:
        blind = self._look(point, None)
        exact = (h.node for h in self.statement.assumptions if h.node not in self._sampled)
        admissible = all(is_true(x) for node in exact for x in entries(blind.values[node]))
        if blind.outcome != Outcome.UNDECIDED or not admissible:
            return self._without_samples.rule(point, quick=quick, most_bits=most_bits)
        self._samples, self._seed = {}, repr((point, self._test)).encode()
        with np.errstate(all="ignore"):
            return self._by_samples(point, quick=quick)

    def _by_samples(self, point: Point, *, quick: bool) -> SampledRuling:
        for self._doublings in count():
            likely = self._likely(point, _LIKELY)
            if bad := next((s for s in self._samples.values() if s.spoiled), None):
                return self._spoiled(likely, bad)
            if (likely.outcome.fails or self._test.patient) and self._bounded(point).outcome == Outcome.VIOLATED:
                if (test := self._bounded(point, rounding=True)).outcome == Outcome.VIOLATED:
                    return self._ruling(test, Outcome.VIOLATED)
                if likely.outcome.fails and not self._likely(point, _LIKELY, rounding=True).outcome.fails:
                    break
            if self._doublings >= (last := self._most_doublings()) or not self._goes_on(point, likely, last, quick):
                break
        return self._unrejected(point, likely, quick=quick)

    def _goes_on(self, point: Point, likely: Ruling, last: int, quick: bool) -> bool:
        if likely.outcome.fails:
            return not quick or self._bounded(point, doublings=last).outcome == Outcome.VIOLATED
        if self._test.patient or likely.outcome != Outcome.UNDECIDED:
            return self._test.patient
        steps = self._doublings - (0 if quick else _DEEP)
        return steps < 0 or self._likely(point, _SUSPICION * steps).outcome.fails

    def _most_doublings(self) -> int:
        def is_too_much(doublings: int) -> bool:
            most = max((s.count(doublings) * max(s.lo.size, 1) for s in self._samples.values()), default=np.inf)
            return most > _MOST_SAMPLES or self._work(doublings) > self._test.work

        return next(doublings for doublings in count() if is_too_much(doublings + 1))

    def _work(self, doublings: int) -> float:
        return sum(s.work(doublings) for s in self._samples.values())

    def _unrejected(self, point: Point, likely: Ruling, *, quick: bool) -> SampledRuling:
        if likely.outcome.fails:
            is_checked = not quick or all("rounding" in vars(s) for s in self._samples.values())
            if is_checked and not self._likely(point, _LIKELY, rounding=True).outcome.fails:
                return self._ruling(likely, Outcome.UNDECIDED, _ROUNDING)
            if not all(s.has_range for s in self._samples.values()):
                obstacle = "samples can reject a claim only if their range is known; give expect between=(lo, hi)"
            else:
                obstacle = "the gap is too small beside the range of its samples; narrow between=, or give a budget"
            return self._ruling(likely, Outcome.UNDECIDED, obstacle, likely.outcome)
        if likely.outcome != Outcome.UNDECIDED:
            return self._ruling(likely, likely.outcome)
        links, hypotheses = (
            [(part.node, x) for part in parts for x in entries(likely.values[part.node])]
            for parts in (self.statement.links, self.statement.assumptions)
        )
        if any(is_false(x) for _, x in links):
            obstacle = "samples cannot tell whether a hypothesis holds"
            return self._ruling(likely, Outcome.UNDECIDED, obstacle, Outcome.INADMISSIBLE)
        if all(is_true(x) or (node in self._sampled and has_value(x)) for node, x in links + hypotheses):
            return self._ruling(likely, Outcome.TIES)
        return self._ruling(likely, Outcome.UNDECIDED)

    def _spoiled(self, likely: Ruling, bad: Samples) -> SampledRuling:
        node = next(i for i in self._averages if self.statement.nodes[i].param == bad.body)
        place = self.statement.places.get(node, "the claim")
        if bad.outside:
            error = f"{place}: A sample is {bad.outside}. State the whole range of the run's result."
            return replace(self._ruling(likely, Outcome.UNDECIDED, error, Outcome.UNDEFINED), error=error)
        if not bad.lacks_a_value:
            return self._ruling(likely, Outcome.UNDECIDED, _ROUNDING)
        obstacle = f"a sample of the run at {place} has no value on floats; look for an overflow, or an invalid draw"
        return self._ruling(likely, Outcome.UNDECIDED, obstacle, Outcome.UNDEFINED if bad.is_usual else None)

    def _ruling(
        self, found: Ruling, outcome: Outcome, obstacle: str | None = None, suspected: Outcome | None = None
    ) -> SampledRuling:
        samples, work = tuple(self._samples.values()), self._work(self._doublings)
        return SampledRuling(outcome, found.bits, found.values, suspected, False, samples, work, obstacle)

    def at_the_means(self, point: Point) -> Ruling:
        """The point that was ruled on last, with each expectation taken for the mean of its samples."""
        return self._likely(point, 0)

    def refined(self, point: Point, ruling: Ruling) -> Ruling:
        return ruling if isinstance(ruling, SampledRuling) else self._without_samples.refined(point, ruling)


def _widened(samples: Samples, ends: tuple[Floats, Floats], rounding: bool) -> tuple[Floats, Floats]:
    error = samples.tolerance(samples.moments.mean) + (samples.rounding if rounding else 0)
    return ends[0] - error, ends[1] + error
