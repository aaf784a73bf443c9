"""Choosing which points of a search go to the judge."""

from dataclasses import dataclass

import numpy as np

from lemmacheck import costs
from lemmacheck.core import limits
from lemmacheck.core.judge import Outcome, Ruling
from lemmacheck.core.pace import Limit, Overrun, limited
from lemmacheck.core.statement import Point, Statement
from lemmacheck.search.charts import Floats, Indices
from lemmacheck.search.scorer import INFEASIBLE, RELATIVE, TIE, Aim, Scored, Scorer
from lemmacheck.search.tally import Tally

USUAL_BITS = 2048
"""The most precision that a point gets, unless it is looked at deeply."""
_LONGEST_RULING = 4.0
"""Without a time budget, the work after which the judge gives up on a point, unless the claim is large."""
_FALSE_ALARMS, _FAINT_ALARMS = 0.15, 0.04
"""The shares of the work for violations on floats that the judge rejects: plain ones, and ones within the noise."""
_FIRST_ALARMS = 30
"""Those shares are of the work so far and of so many rulings, so that the very first violation is judged."""
_LONGEST_IN_RULINGS = 40
"""A large claim gives up on a point after so many times the usual work of a ruling."""
_PLAINLY_NEGATIVE = -1e-9
"""A margin that rounding seldom explains."""
_RESCORED = 8
"""Of the points at which a goal that was not aimed at is negative, so many are scored again."""
_PLAIN_COORDINATES = 3, 40
"""Below the first, one coordinate is as plain as another; above the second, as extreme."""
_RECORDS = 3
"""So many of the closest points are kept, since the very closest may be an error of the floats."""
_WAITING_OF_A_BATCH, _MOST_WAITING = 2, 256
"""So many unsure points of each batch wait for the judge, and so many in all: it will see only a few."""
_SEEN_BYTES = 1 << 24
"""The memory for the points that have been judged. Beyond it, one may be judged twice."""


@dataclass(frozen=True)
class Finding:
    """A point at which the judge found a statement to fail."""

    statement: Statement
    point: Point
    outcome: Outcome
    method: str
    ruling: Ruling | None = None
    """Kept in case there is no time to rule again."""


class Found(BaseException):
    """Ends a search. Not an Exception, so that it passes through Hypothesis."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class JudgeQueue:
    """Watches the batches of a scorer. It raises `Found` as soon as the judge confirms a witness."""

    def __init__(self, scorer: Scorer, tally: Tally) -> None:
        self.scorer, self.judge, self.tally = scorer, scorer.judge, tally
        scorer.on_batch = self._review
        self.waiting: list[Floats] = []
        """Admissible points whose sign floats could not tell."""
        self.lowest = np.inf
        """The lowest relative score so far."""
        self.records: list[Floats] = []
        """The last few points that lowered it."""
        self._seen: set[bytes] = set()

    def towards(self, statement: Statement) -> "JudgeQueue":
        """A queue whose scorer has another statement on the same variables. The judge still rules on this one."""
        other = JudgeQueue(Scorer(statement, self.scorer.effort, self.scorer.rng), self.tally)
        other.judge = self.judge
        return other

    def _review(self, batch: Scored, aim: Aim) -> None:
        admissible = batch.admissible
        self.tally.points += len(admissible)
        self.tally.admissible += int(np.count_nonzero(admissible))
        # Whatever is aimed at, any goal that is not plainly positive is worth a look.
        least = batch.goals.min(axis=0)
        noise = batch.score - batch.margin if aim.rows is None else TIE
        unsure = np.flatnonzero(~(least > noise) & admissible)
        best = batch.score[batch.score.argmin()]
        if best < 0:
            self._judge_violations(batch, aim)
        elif aim.floor == RELATIVE and best < INFEASIBLE:
            self._note_closest(batch)
        if len(unsure):
            self._follow_up(batch.z, unsure, least[unsure], aim)

    def _judge_violations(self, batch: Scored, aim: Aim) -> None:
        """The plainest, the widest and the most extreme. If the judge rejects them, no climb may follow any."""
        hits = np.flatnonzero(batch.score < 0)
        hits = hits[np.argsort(np.abs(batch.z[:, hits]).clip(*_PLAIN_COORDINATES).sum(axis=0))]
        for column in dict.fromkeys([hits[0], hits[batch.score[hits].argmin()], hits[-1]]):
            if self._can_afford(_FALSE_ALARMS):
                self._judge_alarm(batch.z[:, column], aim)
        batch.score[hits] = INFEASIBLE

    def _note_closest(self, batch: Scored) -> None:
        column, score = batch.closest()
        if score < self.lowest:
            self.lowest, self.records = score, [*self.records, batch.z[:, column].copy()][-_RECORDS:]

    def _follow_up(self, z: Floats, unsure: Indices, least: Floats, aim: Aim) -> None:
        """Of the `unsure` columns, a negative one is judged at once, and a few at random wait for their turn."""
        scorer, rng = self.scorer, self.scorer.rng
        if aim.rows is not None and self._can_afford(_FALSE_ALARMS) and np.fmin.reduce(least) < _PLAINLY_NEGATIVE:
            with scorer.metered("false alarms"):  # a goal that was not aimed at is negative, so score all the goals
                scorer.probe(z[:, unsure[np.argsort(least)[:_RESCORED]]], Aim(aim.method, aim.floor))
        if self._can_afford(_FAINT_ALARMS) and len(negative := unsure[least < 0]):
            self._judge_alarm(z[:, rng.choice(negative)], aim)
        for column in unsure[rng.integers(len(unsure), size=_WAITING_OF_A_BATCH)]:
            if len(self.waiting) < (room := min(_MOST_WAITING, 1 + _SEEN_BYTES // (z[:, 0].nbytes + 1))):
                self.waiting.append(z[:, column].copy())
            else:
                self.waiting[rng.integers(room)] = z[:, column].copy()

    def _can_afford(self, share: float) -> bool:
        scorer = self.scorer
        return scorer.spent_on["false alarms"] <= share * (scorer.spent + _FIRST_ALARMS * scorer.judge_work)

    def _judge_alarm(self, z: Floats, aim: Aim) -> None:
        with self.scorer.metered("false alarms"):
            self.submit_at(z, aim.method, alarming=True)

    def submit_at(
        self, z: Floats, method: str, *, deep: bool = False, again: bool = False, alarming: bool = False
    ) -> Ruling | None:
        """Put the point at one column of coordinates before the judge, unless it has been there."""
        scorer, key = self.scorer, z.tobytes()
        if key in self._seen and not again:
            scorer.charge(costs.POINT_SEEN_BEFORE)
            return None
        if len(self._seen) * len(key) < _SEEN_BYTES:
            self._seen.add(key)
        scorer.charge(scorer.judge_work / 2)
        if (point := scorer.space.point(z)) is None:
            self.tally.unplaced += 1
            return None
        return self.submit(point, method, deep=deep, ordinary=bool(scorer.space.is_ordinary(z)), alarming=alarming)

    def submit_near(self, z: Floats, method: str) -> None:
        """Put the simplest point close by before the judge: a tie or a pole is often at one."""
        self.scorer.charge(self.scorer.judge_work)
        if (point := self.scorer.space.point(z, snap=True)) is not None:
            self.submit(point, method)

    def submit(
        self, point: Point, method: str, *, deep: bool = False, ordinary: bool = False, alarming: bool = False
    ) -> Ruling:
        """Put a point before the judge. It is `alarming` if floats find it false."""
        scorer, effort = self.scorer, self.scorer.effort
        effort.spend(0)
        most_bits = limits.PRECISION if deep or not self.tally.held else USUAL_BITS
        most_work = max(_LONGEST_RULING, _LONGEST_IN_RULINGS * scorer.judge_work)
        limit = Limit() if effort.deadline else Limit(work=most_work)
        try:
            with limited(limit):
                ruling = self.judge.rule(point, quick=not deep, most_bits=most_bits)
        except Overrun:
            ruling = Ruling(Outcome.UNDECIDED, 0, {})
        work = max(scorer.judge_work / 2, limit.used)
        effort.count(work)
        scorer.spent += work
        self.tally.points += 1
        if ruling.outcome.fails:
            raise Found(Finding(self.judge.statement, point, ruling.outcome, method, ruling))
        self.tally.count(self.judge, point, ruling, ordinary=ordinary, alarming=alarming)
        return ruling
