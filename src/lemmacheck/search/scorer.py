"""One statement under attack: batches of points are scored on floats, and the telling ones go to the judge."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.exact import OPERATION_WORK
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.pace import Limit, Overrun, limited, pace
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort
from lemmacheck.search.charts import EDGE
from lemmacheck.search.objective import Objective
from lemmacheck.search.space import Space
from lemmacheck.search.tally import Tally

Array = Any
RELATIVE = 0.0
"""The floor under the size of the sides that makes a margin purely relative."""
INFEASIBLE = 2.0
"""Scores from here up are of points that break a hypothesis, by how much."""
_ROUNDING = 4e-16
_SMALL = 1e-5
TIE = 1e-13
"""A margin below this is no more than rounding."""
QUICK_JUDGE = 0.003
"""The work of one ruling, up to which points are judged on a mere chance."""
_LONGEST_RULING = 4.0
"""Without a time budget, the work after which the judge gives up on a point, unless the claim is large."""


@dataclass(frozen=True)
class Finding:
    """A certified witness."""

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


@dataclass(frozen=True)
class Aim:
    """What a run of a search method minimises."""

    method: str
    floor: float = RELATIVE
    rows: Any = None
    """The entries of the goals; None for all."""


@dataclass
class Batch:
    """Points, one to a column."""

    z: Array
    score: Array
    """The margin plus its noise, without which a climb would follow the rounding errors."""

    def plus(self, other: "Batch") -> "Batch":
        return Batch(np.concatenate([self.z, other.z], axis=1), np.concatenate([self.score, other.score]))

    def best(self, count: int, rng: np.random.Generator) -> "Batch":
        """Some of the very best, and since those are often all alike, more at random from the better half."""
        order, first = np.argsort(self.score), (count + 2) // 3
        chosen = np.concatenate([order[:first], order[rng.integers(max(1, len(order) // 2), size=count - first)]])
        return Batch(self.z[:, chosen], self.score[chosen])

    def closest(self) -> tuple[int, float]:
        """The best column, and a score to compare it by. Of those within a tie, the least extreme says the most."""
        if not len(tied := np.flatnonzero(self.score < TIE)):
            return int(self.score.argmin()), float(self.score.min())
        far = (np.abs(self.z[:, tied]) % EDGE).clip(1).mean(axis=0)
        return int(tied[far.argmin()]), float(TIE * far.min() / EDGE)


@dataclass
class Scored(Batch):
    goals: Array
    slacks: Array | None
    margin: Array
    """The least of the goals aimed at."""

    @property
    def admissible(self) -> Array:
        return np.ones(len(self.score), dtype=bool) if self.slacks is None else (self.slacks >= 0).all(axis=0)


class Scorer:
    """Scores the points of one statement, and counts what that costs and what it shows."""

    def __init__(self, statement: Statement, effort: Effort, rng: np.random.Generator, tally: Tally) -> None:
        self.statement, self.effort, self.rng, self.tally = statement, effort, rng, tally
        pace(setup := 4e-4 + 4e-6 * len(statement.nodes))
        self.judge, self.space = Judge(statement), Space(statement)
        self.judge_work = 1.5e-4 + OPERATION_WORK * self.judge.program.work + 4e-6 * self.space.dimension
        effort.used += setup
        pace(self.judge_work)  # if there is no time to judge one point, there is no use in searching
        self.spent = 0.0
        self.lowest = np.inf
        """The lowest relative score so far."""
        self.records: list[Array] = []
        """The last few points that lowered it."""
        self.undecided: list[Array] = []
        """Admissible points whose sign floats could not tell, waiting for the judge."""
        self.quiet = False
        """Only score: a witness is already known."""
        self._false_alarms = 0.0
        self._seen: set[bytes] = set()

    def towards(self, statement: Statement) -> "Scorer":
        """An scorer that scores another statement on the same variables. The judge still rules on this one."""
        scorer = Scorer(statement, self.effort, self.rng, self.tally)
        scorer.judge = self.judge
        return scorer

    @cached_property
    def objective(self) -> Objective:
        pace(work := 1e-3 + 1.2e-5 * len(self.statement.nodes))
        self.effort.used += work + OPERATION_WORK * self.judge.program.constant_work
        return Objective(self.space)

    @cached_property
    def _costs(self) -> tuple[float, float]:
        """The work of a batch, and of each point in it."""
        program = self.objective.program
        return 1.1e-6 * program.calls + 8e-5, 1.5e-9 * program.entries + 1.2e-8 * self.space.dimension + 2e-8

    @cached_property
    def width(self) -> int:
        """A batch that is large enough to hide the overhead of the calls."""
        most = limits.BATCH_BYTES // (8 * (self.objective.program.entries + 8 * self.space.dimension))
        return int(np.clip(min(max(2 * self._costs[0] / self._costs[1], 24), most), 3, 512))

    @cached_property
    def step_work(self) -> float:
        return self._costs[0] + self.width * self._costs[1]

    def charge(self, work: float) -> None:
        self.effort.spend(work)
        pace(work)
        self.spent += work

    def _run(self, z: Array, aim: Aim, *, keep: bool) -> tuple[Any, Scored]:
        self.charge((self._costs[0] + z.shape[1] * self._costs[1]) * (3.5 if keep else 1))
        tape, goals, slacks = self.objective.run(z, aim.floor, keep=keep)
        margin = np.fmin.reduce(goals if aim.rows is None else goals[aim.rows])
        score = np.where(margin == margin, margin, INFEASIBLE)
        if slacks is not None:
            shortfall = np.fmin(np.maximum(-slacks, 0), 1.0).sum(axis=0)
            score = np.where(shortfall > 0, INFEASIBLE + shortfall, score)
        return tape, Scored(z, score, goals, slacks, margin)

    def _least(self, batch: Scored, rows: Any) -> Array:
        """The adjoint that picks out the least goal of each point."""
        if len(batch.goals) == 1:
            return np.ones(batch.goals.shape)
        seed, rows = np.zeros(batch.goals.shape), np.arange(len(batch.goals)) if rows is None else rows
        seed[rows[(batch.goals[rows] == batch.margin).argmax(axis=0)], np.arange(seed.shape[1])] = 1
        return seed

    def probe(self, z: Array, aim: Aim, beat: Array | float = np.inf) -> Scored:
        """Score a batch. The noise is worked out only where the margin is small and might beat `beat`."""
        _, batch = self._run(z, aim, keep=False)
        close = np.flatnonzero(batch.score < np.minimum(beat, _SMALL))
        if len(close):
            tape, part = self._run(z[:, close], aim, keep=True)
            noise = self.objective.backward(tape, self._least(part, aim.rows), None, noise=True)[1]
            batch.score[close] += 2 * noise + _ROUNDING
        self._take_note(batch, aim)
        return batch

    def slope(self, z: Array, aim: Aim, penalty: Any) -> tuple[Scored, Array, Array]:
        """A batch with its merit and the merit's gradient. `penalty(slacks)` gives a value and its adjoint."""
        tape, batch = self._run(z, aim, keep=True)
        cost, on_slacks = (0.0, None) if batch.slacks is None else penalty(batch.slacks)
        close = bool((batch.score < _SMALL).any())
        gradient, noise = self.objective.backward(tape, self._least(batch, aim.rows), on_slacks, noise=close)
        batch.score += 2 * noise + _ROUNDING
        self._take_note(batch, aim)
        merit, free = batch.margin + cost + 2 * noise, self.space.lower < self.space.upper
        return batch, np.where(merit == merit, merit, np.inf), np.where(np.isfinite(gradient) & free, gradient, 0.0)

    def _take_note(self, batch: Scored, aim: Aim) -> None:
        score, tally, admissible = batch.score, self.tally, batch.admissible
        tally.points += len(score)
        tally.admissible += int(np.count_nonzero(admissible))
        if self.quiet:
            return
        # Whatever is aimed at, any goal that is not plainly positive is worth a look.
        least = batch.goals.min(axis=0)
        unsure = ~(least > (score - batch.margin if aim.rows is None else TIE))
        if score[best := int(score.argmin())] < 0:
            hits = np.flatnonzero(score < 0)
            self._try_hits(batch, hits[np.argsort(np.abs(batch.z[:, hits]).clip(3, 40).sum(axis=0))], aim)
        elif aim.floor == RELATIVE and score[best] < INFEASIBLE:
            self._note_closest(batch)
        if len(undecided := np.flatnonzero(unsure & admissible)):
            if aim.rows is not None and self._may_be_wrong() and np.fmin.reduce(least[undecided]) < -1e-9:
                before = self.spent
                self.probe(batch.z[:, undecided[np.argsort(least[undecided])[:8]]], Aim(aim.method, aim.floor))
                self._false_alarms += self.spent - before
            if self._may_be_wrong(0.04) and len(below := undecided[least[undecided] < 0]):
                self._try(batch.z[:, self.rng.choice(below)], aim)
            for k in undecided[self.rng.integers(len(undecided), size=2)]:
                self._keep_undecided(batch.z[:, k].copy())

    def _note_closest(self, batch: Batch) -> None:
        column, score = batch.closest()
        if score < self.lowest:
            self.lowest, self.records = score, [*self.records[-2:], batch.z[:, column].copy()]

    def _keep_undecided(self, z: Array) -> None:
        if len(self.undecided) < 256:
            self.undecided.append(z)
        else:
            self.undecided[self.rng.integers(256)] = z

    def _may_be_wrong(self, share: float = 0.15) -> bool:
        """Floats can cry wolf without end, so their false alarms get only a share of the work."""
        return self._false_alarms <= share * (self.spent + 30 * self.judge_work)

    def _try(self, z: Array, aim: Aim) -> None:
        """Put a point that floats find false before the judge."""
        before = self.spent
        self.submit_at(z, aim.method, alarming=True)
        self._false_alarms += self.spent - before

    def _try_hits(self, batch: Batch, hits: Array, aim: Aim) -> None:
        for k in dict.fromkeys([hits[0], hits[batch.score[hits].argmin()], hits[-1]]):
            if self._may_be_wrong():
                self._try(batch.z[:, k], aim)
        batch.score[hits] = INFEASIBLE

    def submit_at(
        self, z: Array, method: str, *, deep: bool = False, again: bool = False, alarming: bool = False
    ) -> Ruling | None:
        """Put the point at one column of coordinates before the judge, unless it has been there."""
        if (key := z.tobytes()) in self._seen and not again:
            self.charge(1e-5)
            return None
        if len(self._seen) * len(key) < 1 << 24:
            self._seen.add(key)
        self.charge(self.judge_work / 2)
        point = self.space.point(z)
        if point is None:
            self.tally.unplaced += 1
            return None
        return self.submit(point, method, deep=deep, ordinary=bool(self.space.is_ordinary(z)), alarming=alarming)

    def submit_near(self, z: Array, method: str) -> None:
        """Put the simplest point close by before the judge: a tie or a pole is often at one."""
        self.charge(self.judge_work)
        if (point := self.space.point(z, snap=True)) is not None:
            self.submit(point, method)

    def submit(
        self, point: Point, method: str, *, deep: bool = False, ordinary: bool = False, alarming: bool = False
    ) -> Ruling:
        """Put a point before the judge. A witness ends the search. It is `alarming` if floats find it false."""
        self.effort.spend(0)
        most_bits = limits.PRECISION if deep or not self.tally.held else 2048
        limit = Limit() if self.effort.deadline else Limit(work=max(_LONGEST_RULING, 40 * self.judge_work))
        try:
            with limited(limit):
                ruling = self.judge.rule(point, quick=not deep, most_bits=most_bits)
        except Overrun:
            ruling = Ruling(Outcome.UNDECIDED, 0, {})
        work = max(self.judge_work / 2, limit.used)
        self.effort.used += work
        self.spent += work
        self.tally.points += 1
        if ruling.outcome.fails:
            raise Found(Finding(self.judge.statement, point, ruling.outcome, method, ruling))
        self.tally.count(self.judge, point, ruling, ordinary=ordinary, alarming=alarming)
        return ruling
