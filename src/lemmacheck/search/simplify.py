"""Making a witness one that a person can check on paper. Every step is put before the judge."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from lemmacheck import costs
from lemmacheck.core.graph import Rational
from lemmacheck.core.judge import Outcome
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Point, Statement, Variable, flat
from lemmacheck.effort import Effort, Share
from lemmacheck.graphs.gaps import least_gap
from lemmacheck.language.domains import KINDS
from lemmacheck.search.charts import EDGE, Floats
from lemmacheck.search.growing import regrown
from lemmacheck.search.improve import extremeness, improve
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.rounding import changed, length, member, shorter, snapped, to_digits
from lemmacheck.search.scheduler import WITHOUT_HYPOTHESIS, SearchOptions, search
from lemmacheck.search.scorer import Batch, Scorer
from lemmacheck.search.space import Space

Read = Callable[[dict[str, int]], Statement | None]
"""Gives the statement at other sizes."""
_PLAIN_TO_SEE = 0.02
"""A relative gap that needs no widening."""
_LARGE = 500
"""The number of entries beyond which only a few roundings are tried."""
_LONG = 64
"""The size beyond which one less is no simpler, and is not worth reading the claim again for."""
_HUGE = 50_000
"""With so many nodes, the search has left hundreds of megabytes behind, in objects that refer to each other."""
_ONE_BY_ONE = 32
"""The most entries of a variable that are rounded one at a time."""
_SLOW_RULING = 0.02
"""The work of one ruling from which a witness is only rounded, and not moved."""


def simplified(finding: Finding, effort: Effort, seed: int, read: Read = lambda sizes: None) -> Finding:
    if len(finding.statement.nodes) > _HUGE:
        gc.collect()
    with np.errstate(all="ignore"), suppress(Spent):
        finding = _smallest(finding, read, effort, seed)
        scorer = Scorer(finding.statement, Effort(work=np.inf), np.random.default_rng(seed))
        rounder = _Rounder(finding, scorer)
        if finding.outcome == Outcome.VIOLATED and scorer.space.dimension and scorer.judge_work < _SLOW_RULING:
            scorer.effort = effort.extra(min(0.03 + 30 * scorer.step_work, 0.3), 0.2)
            with suppress(Spent):
                rounder.restart(_moderated(scorer, finding.point))
        scorer.effort = effort.extra(min(0.08 + 12 * scorer.judge_work, 0.7), 0.5)
        with suppress(Spent):
            rounder.run()
        return replace(finding, point=rounder.point, ruling=rounder.ruling)
    return finding


def _smallest(finding: Finding, read: Read, effort: Effort, seed: int) -> Finding:
    """Bisect each size in turn towards 0, with a short search that starts from the witness in hand."""
    effort = effort.extra(0.12, 0.35)
    with suppress(Spent):
        for name in finding.statement.sizes:
            low, first, sign = -1, True, -1 if finding.statement.sizes.get(name, 0) < 0 else 1
            while (high := sign * finding.statement.sizes.get(name, 0)) - low > 1:
                one_less, first = first and 2 < high <= _LONG, False
                size = high - 1 if one_less else (low + high) // 2
                effort.spend(costs.READING_SMALLER.of(len(finding.statement.nodes)))
                statement = read(finding.statement.sizes | {name: sign * size})
                if statement and (smaller := _again(finding, statement, effort, seed)):
                    finding = smaller
                elif not one_less:  # that size may hold for its parity alone
                    low = size
    return finding


def _again(finding: Finding, statement: Statement, effort: Effort, seed: int) -> Finding | None:
    source = Space(finding.statement)
    z = source.coordinates(finding.point)
    options = SearchOptions(seed, WITHOUT_HYPOTHESIS, lambda space: [] if z is None else regrown(z, source, space))
    work = 0.012 + 2e-5 * len(statement.nodes)
    share = Share(Effort(work=np.inf), min(work, effort.left), most=3 * work)
    found = search([statement], share, options).finding
    effort.count(share.used)
    return replace(found, method=finding.method) if found and found.outcome == finding.outcome else None


def _moderated(scorer: Scorer, point: Point) -> Point | None:
    """A witness with a wider gap and less extreme values."""
    if (z := scorer.space.coordinates(point)) is None:
        return None

    def ugliness(batch: Batch) -> Floats:
        faint = -np.log(np.minimum(-batch.score, _PLAIN_TO_SEE * 3))
        far = extremeness(batch.z, 2.5).sum(axis=0) / len(batch.z) ** 0.5
        return np.where(batch.score < 0, faint + far, np.inf)

    towards_the_centre = np.linspace(1, 0, min(scorer.width, 96))[:, None] ** 3
    starts = np.where(np.abs(z) >= EDGE, z, z * towards_the_centre).T
    rounds = int(np.clip(scorer.effort.left / (6 * scorer.step_work), 0, 24))
    stages = improve(scorer, starts, ugliness, rounds, gradients=False)
    return scorer.space.point(stages[0].leader) if stages else None


class _Rounder:
    """Replaces values with shorter ones, as long as the outcome stays and the gap does not fade."""

    def __init__(self, finding: Finding, scorer: Scorer) -> None:
        self.scorer, self.judge, self.outcome, self.point = scorer, scorer.judge, finding.outcome, finding.point
        self.ruling = finding.ruling or self.judge.rule(finding.point)
        self._bits, self._margin = self.ruling.bits, least_gap(self.judge.statement, self.ruling) or 0.0
        self._variables = [v for v in scorer.statement.variables if v.size]

    def restart(self, point: Point | None) -> None:
        if point is not None and (ruling := self.judge.rule(point, most_bits=4 * self._bits)).outcome == self.outcome:
            self.point, self.ruling, self._margin = point, ruling, least_gap(self.judge.statement, ruling) or 0.0

    def run(self) -> None:
        self._take_first([self._everywhere(snapped)])
        if self.scorer.space.dimension <= _LARGE:
            self._take_first(self._everywhere(partial(to_digits, digits=n)) for n in (1, 2, 3, 5, 8))
        for _ in range(3):
            before = self.point
            for v in sorted(self._variables, key=lambda v: v.size <= _LARGE):
                self._simplify(v)
            if self.point is before:
                break

    def _everywhere(self, change: Callable[[Rational], Rational]) -> Point:
        return changed(self._variables, self.point, change)

    def _simplify(self, v: Variable) -> None:
        if v.size > 1:
            self._take_first({v.name: member(v, values)} for values in _together(flat(self.point[v.name])))
        for k in range(v.size if v.size <= _ONE_BY_ONE and KINDS[v.kind].entrywise else 0):
            old = flat(self.point[v.name])
            candidates = ([*old[:k], x, *old[k + 1 :]] for x in shorter(old[k], few=v.size > 6))
            self._take_first({v.name: member(v, values, k)} for values in candidates)

    def _take_first(self, candidates: Iterable[Point]) -> None:
        """Make the first of some changes that leaves a witness, and a shorter one."""
        for changes in candidates:
            if (point := self.scorer.space.complete(self.point | changes)) is None:
                continue
            moved = [name for name in point if point[name] is not self.point[name]]
            if length([point[name] for name in moved]) >= length([self.point[name] for name in moved]):
                continue
            self.scorer.effort.spend(self.scorer.judge_work / 2)
            ruling = self.judge.rule(point, most_bits=max(self._bits, 512))
            if ruling.outcome == self.outcome and not self._has_faded(least_gap(self.judge.statement, ruling) or 0.0):
                self.point, self.ruling = point, ruling
                return

    def _has_faded(self, margin: float) -> bool:
        had_a_gap = self.outcome == Outcome.VIOLATED and self._margin < 0
        return had_a_gap and margin > max(self._margin / 4, -_PLAIN_TO_SEE / 2)


def _together(values: list[Rational]) -> Iterator[Sequence[Rational]]:
    """Roundings of all the entries of a variable at once."""
    large = len(values) > _LARGE
    if not large:
        yield from ([x] * len(values) for x in shorter(Fraction(sum(values), len(values)), few=True)[:8])
    for denominator in (1, 10, 1000) if large else (1, 2, 3, 4, 5, 10, 20, 100, 1000):
        yield [Fraction(round(x * denominator), denominator) for x in values]
    for digits in (3, 8) if large else (1, 2, 3, 4, 6, 10):
        yield [to_digits(x, digits) for x in values]
