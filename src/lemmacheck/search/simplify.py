"""Making a witness one that a person can check on paper. Every step is put before the judge."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from lemmacheck.core.judge import Outcome
from lemmacheck.core.pace import Spent
from lemmacheck.core.primitives.balls import simplest
from lemmacheck.core.statement import Point, Statement, Variable, flat
from lemmacheck.effort import Effort
from lemmacheck.language.domains import KINDS
from lemmacheck.search.charts import EDGE
from lemmacheck.search.climbing import evolve
from lemmacheck.search.growing import regrown
from lemmacheck.search.scheduler import METHODS, Scheduler
from lemmacheck.search.scorer import Aim, Batch, Finding, Scorer
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.space import Space
from lemmacheck.search.tally import Tally

Array = Any
_PLAIN_TO_SEE = 0.02
"""A relative gap that needs no widening."""
_LARGE = 500
"""The number of entries beyond which only a few roundings are tried."""
_ROUND = [Fraction(x) for x in ["0", "1", "-1", "2", "-2", "1/2", "-1/2", "3", "4", "1/4", "1/3", "10", "1/10"]]


def simplified(finding: Finding, read: Callable[[dict[str, int]], Any], effort: Effort, seed: int) -> Finding:
    """`read(sizes)` gives the statement at other sizes."""
    with np.errstate(all="ignore"), suppress(Spent):
        finding = _smallest(finding, read, effort, seed)
        scorer = Scorer(finding.statement, Effort(work=np.inf), np.random.default_rng(seed), Tally())
        rounder = _Rounder(finding, scorer, effort)
        if finding.outcome == Outcome.VIOLATED and scorer.space.dimension and scorer.judge_work < 0.02:
            scorer.effort = effort.extra(min(0.03 + 30 * scorer.step_work, 0.3), 0.2)
            with suppress(Spent):
                rounder.restart(_moderate(scorer, finding.point))
        rounder.run()
        return replace(finding, point=rounder.point, ruling=rounder.ruling)
    return finding


def _smallest(finding: Finding, read: Callable[[dict[str, int]], Any], effort: Effort, seed: int) -> Finding:
    """Bisect each size in turn towards 0, with a short search that starts from the witness in hand."""
    effort = effort.extra(0.12, 0.35)
    with suppress(Spent):
        for name in finding.statement.sizes:
            low, first, sign = -1, True, -1 if finding.statement.sizes.get(name, 0) < 0 else 1
            while (high := sign * finding.statement.sizes.get(name, 0)) - low > 1:
                size = high - 1 if first and high > 2 else (low + high) // 2
                effort.spend(3e-4 + 1e-5 * len(finding.statement.nodes))
                statement = read(finding.statement.sizes | {name: sign * size})
                smaller = _again(finding, statement, effort, seed) if isinstance(statement, Statement) else None
                # One size less may fail for its parity alone.
                finding, low = (smaller, low) if smaller else (finding, low if first and high > 2 else size)
                first = False
    return finding


def _again(finding: Finding, statement: Statement, effort: Effort, seed: int) -> Finding | None:
    source = Space(finding.statement)
    share = Effort(work=min(0.012 + 2e-5 * len(statement.nodes), effort.left))
    scheduler = Scheduler([statement], share, seed, METHODS - {"hypothesis"})
    if (z := source.coordinates(finding.point)) is not None:
        scheduler.hints = lambda space: regrown(z, source, space)
    found = scheduler.run()
    effort.used += share.used
    return replace(found, method=finding.method) if found and found.outcome == finding.outcome else None


def _moderate(scorer: Scorer, point: Point) -> Point | None:
    """A witness with a wider gap and less extreme values, by a short climb on floats."""
    if (z := scorer.space.coordinates(point)) is None:
        return None
    scorer.quiet, front, aim = True, SizeSearch(scorer, METHODS), Aim("simplifying")

    def ugliness(batch: Batch) -> Array:
        far = np.where(np.abs(batch.z) >= EDGE, 0.0, np.log1p((np.abs(batch.z) - 2.5).clip(0)))
        faint = -np.log(np.minimum(-batch.score, _PLAIN_TO_SEE * 3))
        return np.where(batch.score < 0, faint + far.sum(axis=0) / len(far) ** 0.5, np.inf)

    count = min(scorer.width, 96)
    tempered = np.where(np.abs(z) >= EDGE, z, z * np.linspace(1, 0, count)[:, None] ** 3).T
    start = scorer.probe(tempered, aim)
    if not (ranks := ugliness(start)).min() < np.inf:
        return None
    chosen = np.argsort(ranks)[np.arange(count) % max(1, min(int((ranks < np.inf).sum()), count // 4))]
    rounds = int(np.clip(scorer.effort.left / (6 * scorer.step_work), 0, 24))
    end = evolve(scorer, front.mover, Batch(start.z[:, chosen], start.score[chosen]), aim, rounds, ugliness)
    return scorer.space.point(end.z[:, end.score.argmin()])


def _length(value: Any) -> int:
    return sum(x.numerator.bit_length() + x.denominator.bit_length() + (x < 0) for x in flat(value))


class _Rounder:
    """Replaces values with shorter ones, as long as the outcome stays and the gap does not fade."""

    def __init__(self, finding: Finding, scorer: Scorer, effort: Effort) -> None:
        self.scorer, self.outcome, self.point, self._effort = scorer, finding.outcome, finding.point, effort
        self.ruling = finding.ruling or scorer.judge.rule(finding.point)
        self._bits, self._margin = self.ruling.bits, scorer.judge.margin(self.ruling) or 0.0

    def restart(self, point: Point | None) -> None:
        if (
            point is not None
            and (ruling := self.scorer.judge.rule(point, most_bits=4 * self._bits)).outcome == self.outcome
        ):
            self.point, self.ruling, self._margin = point, ruling, self.scorer.judge.margin(ruling) or 0.0

    def run(self) -> None:
        self.effort = self._effort.extra(min(0.08 + 12 * self.scorer.judge_work, 0.7), 0.5)
        variables = [v for v in self.scorer.statement.variables if v.size]
        with suppress(Spent):
            self._accept(self._everywhere(_snapped))
            if self.scorer.space.dimension <= _LARGE:
                any(self._accept(self._everywhere(partial(_digits, digits=n))) for n in (1, 2, 3, 5, 8))
            for _ in range(3):
                before = self.point
                for v in sorted(variables, key=lambda v: v.size <= _LARGE):
                    self._simplify(v)
                if self.point is before:
                    break

    def _everywhere(self, change: Callable[[Any], Any]) -> Point:
        variables = (v for v in self.scorer.statement.variables if v.size)
        return {v.name: self._shaped(v, list(map(change, flat(self.point[v.name])))) for v in variables}

    def _simplify(self, v: Variable) -> None:
        values = flat(self.point[v.name])
        if v.size > 1:
            any(self._accept({v.name: self._shaped(v, candidate)}) for candidate in self._together(v, values))
        if v.size <= 32 and KINDS[v.kind].entrywise:
            for k in range(v.size):
                values = flat(self.point[v.name])
                any(
                    self._accept({v.name: self._shaped(v, [*values[:k], x, *values[k + 1 :]], k)})
                    for x in _shorter(values[k], few=v.size > 6)
                )

    def _together(self, v: Variable, values: list[Any]) -> Iterator[list[Any]]:
        large = v.size > _LARGE
        if not large:
            yield from ([x] * v.size for x in _shorter(Fraction(sum(values), v.size), few=True)[:8])
        for denominator in (1, 10, 1000) if large else (1, 2, 3, 4, 5, 10, 20, 100, 1000):
            yield [Fraction(round(x * denominator), denominator) for x in values]
        for digits in (3, 8) if large else (1, 2, 3, 4, 6, 10):
            yield [_digits(x, digits) for x in values]

    def _shaped(self, v: Variable, values: list[Any], keep: int | None = None) -> Any:
        """Values as a member of the variable's domain, with the entry at `keep` as it is."""
        array = np.array([round(x) if v.integer else Fraction(x) for x in values], dtype=object).reshape(v.shape)
        return KINDS[v.kind].round_off(array, keep).tolist()

    def _accept(self, changes: Point) -> bool:
        point = self.scorer.space.complete(self.point | changes)
        if point is None:
            return False
        changed = [name for name in point if point[name] is not self.point[name]]
        if _length([point[name] for name in changed]) >= _length([self.point[name] for name in changed]):
            return False
        self.effort.spend(self.scorer.judge_work / 2)
        ruling = self.scorer.judge.rule(point, most_bits=max(self._bits, 512))
        if ruling.outcome != self.outcome:
            return False
        if (
            self.outcome == Outcome.VIOLATED
            and (self.scorer.judge.margin(ruling) or 0.0) > max(self._margin / 4, -_PLAIN_TO_SEE / 2)
            and self._margin < 0
        ):
            return False
        self.point, self.ruling = point, ruling
        return True


def _snapped(x: Any) -> Any:
    return round(x) if abs(x - round(x)) * 10**4 < 1 else x


def _exponent(x: Any) -> int:
    return math.floor(math.log10(abs(x.numerator)) - math.log10(x.denominator))


def _digits(x: Any, digits: int, rounding: Callable[[Any], int] = round) -> Any:
    """So many significant digits; of a number very close to a whole one, so many digits of the difference."""
    whole = round(x)
    base = whole if abs(x - whole) < Fraction(1, 10**4) and abs(whole) < 1000 else 0
    if x == base:
        return x
    unit = Fraction(10) ** (_exponent(x - base) + 1 - digits)
    return base + rounding((x - base) / unit) * unit


def _shorter(x: Any, *, few: bool) -> list[Fraction]:
    """Numbers that are shorter than x, the shortest first."""
    candidates = set(_ROUND[: 3 if few else None])
    if x:
        whole = round(x)
        for base in {0, whole} - {x}:
            offset, exponent = x - base, _exponent(x - base)
            for share in (2, 8, 64, 1000, 10**5)[:: 2 if few else 1]:
                if abs(exponent) < 3:
                    candidates.add(simplest(x - abs(Fraction(offset)) / share, x + abs(Fraction(offset)) / share))
            powers = {exponent, exponent + 1, exponent // 2, exponent * 3 // 4, exponent // 8}
            candidates |= {base + (1 if offset > 0 else -1) * Fraction(10) ** power for power in powers}
        candidates |= {_digits(x, n, way) for n in (1, 2, 3, 4, 6, 9, 12, 16) for way in (math.floor, math.ceil)}
    return sorted((c for c in candidates if _length(c) < _length(x)), key=lambda c: (_length(c), c))
