"""One statement under attack: batches of points are scored on floats, and the telling ones go to the judge."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lemmacheck import limits
from lemmacheck.effort import Effort
from lemmacheck.judge import Judge, Opinion, Outcome, Ruling
from lemmacheck.search.space import Space
from lemmacheck.statement import Point, Statement

Array = Any
RELATIVE = 1e-300
"""The floor under the size of the sides that makes a margin purely relative."""
INFEASIBLE = 2.0
"""Scores from here up are of points that break a hypothesis, by how much."""
_ROUNDING = 4e-16


@dataclass(frozen=True)
class Finding:
    """A certified witness."""

    statement: Statement
    point: Point
    outcome: Outcome
    method: str


class Found(BaseException):
    """Ends a search. Not an Exception, so that it passes through Hypothesis."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass
class Tally:
    """The evidence of a search so far."""

    points: int = 0
    admissible: int = 0
    held: int = 0
    ties: int = 0
    undecided: int = 0
    inadmissible: int = 0
    hypothesis_examples: int = 0
    doubts: int = 0
    """Points that floats found plainly violated, and that the judge could not decide."""
    objection: Opinion | None = None
    unmet: dict[str, int] = field(default_factory=dict)
    """How often each hypothesis failed before the judge."""


@dataclass(frozen=True)
class Aim:
    """What a run of a search method minimises."""

    method: str
    floor: float = RELATIVE
    rows: Any = None
    """The entries of the goals; None for all."""


@dataclass
class Batch:
    z: Array
    goals: Array
    slacks: Array | None
    margin: Array
    """The least of the goals aimed at."""
    score: Array
    """The margin plus its noise, without which a climb would follow the rounding errors."""


class Arena:
    def __init__(self, statement: Statement, effort: Effort, rng: np.random.Generator, tally: Tally) -> None:
        self.statement, self.effort, self.rng, self.tally = statement, effort, rng, tally
        self.judge, self.space = Judge(statement), Space(statement)
        program = self.space.program
        self._overhead = 1.1e-6 * program.calls + 6e-5
        self._per_point = 1.5e-9 * program.entries + 1.2e-8 * self.space.dimension + 2e-8
        most = limits.BATCH_BYTES // (8 * (program.entries + 8 * self.space.dimension))
        self.width = int(np.clip(min(2 * self._overhead / self._per_point, most), 4, 512))
        """A batch that is large enough to hide the overhead of the calls."""
        self.step_work = self._overhead + self.width * self._per_point
        self.judge_work = 1.5e-4 + 1.5e-6 * self.judge.program.work + 4e-6 * self.space.dimension
        effort.used += 1e-3 + 4e-6 * len(statement.nodes)
        self.spent = 0.0
        self.best: tuple[float, Array | None] = (np.inf, None)
        """The lowest relative score so far, and where."""
        self.held: Point | None = None
        """Some point at which the judge found the claim to hold."""
        self.murky: list[Array] = []
        """Admissible points whose sign floats could not tell, waiting for the judge."""
        self.settled = False
        self.proved = False
        self.quiet = False
        """Only score: a witness is already known."""
        self._false_alarms = 0.0
        self._seen: set[bytes] = set()

    def charge(self, work: float) -> None:
        self.effort.spend(work)
        self.spent += work

    def _run(self, z: Array, aim: Aim, *, keep: bool) -> tuple[Any, Batch]:
        space, count = self.space, z.shape[1]
        self.charge((self._overhead + count * self._per_point) * (3.5 if keep else 1))
        tape = space.program.run(space.given(z, aim.floor), keep=keep)
        goals = _full(tape[space.goals], count)
        margin = (goals if aim.rows is None else goals[aim.rows]).min(axis=0)
        score, slacks = np.where(margin == margin, margin, np.inf), None
        if space.slacks is not None:
            slacks = _full(tape[space.slacks], count)
            shortfall = np.fmin(np.maximum(-slacks, 0), 1.0).sum(axis=0)
            score = np.where(shortfall > 0, INFEASIBLE + shortfall, score)
        return tape, Batch(z, goals, slacks, margin, score)

    def _seed(self, batch: Batch, rows: Any) -> Array:
        """The adjoint that picks out the least goal of each point."""
        if len(batch.goals) == 1:
            return np.ones(batch.goals.shape)
        seed, rows = np.zeros(batch.goals.shape), np.arange(len(batch.goals)) if rows is None else rows
        seed[rows[batch.goals[rows].argmin(axis=0)], np.arange(seed.shape[1])] = 1
        return seed

    def _noise(self, z: Array, aim: Aim) -> Array:
        tape, batch = self._run(z, aim, keep=True)
        return self.space.program.backward(tape, {self.space.goals: self._seed(batch, aim.rows)}, noise=True)[1]

    def probe(self, z: Array, aim: Aim, beat: Array | float = np.inf) -> Batch:
        """Score a batch. The noise is worked out only where the margin is small and might beat `beat`."""
        _, batch = self._run(z, aim, keep=False)
        close = np.flatnonzero(batch.score < np.minimum(beat, 1e-5 if aim.floor == RELATIVE else 1e-7))
        if len(close):
            batch.score[close] += 2 * self._noise(z[:, close], aim) + _ROUNDING
        self._take_note(batch, aim)
        return batch

    def slope(self, z: Array, aim: Aim, penalty: Any) -> tuple[Batch, Array, Array]:
        """A batch with its merit and the merit's gradient. `penalty(slacks)` gives a value and its adjoint."""
        space = self.space
        tape, batch = self._run(z, aim, keep=True)
        seeds, merit = {space.goals: self._seed(batch, aim.rows)}, batch.margin
        if space.slacks is not None:
            cost, seeds[space.slacks] = penalty(batch.slacks)
            merit = merit + cost
        gradients, noise = space.program.backward(tape, seeds, noise=bool((batch.score < 1e-5).any()))
        gradient = np.zeros(z.shape)
        for block in space.blocks:
            if (part := gradients.get(block.variable.name)) is not None:
                gradient[block.rows] = part.reshape(-1, z.shape[1])
        batch.score += 2 * noise + _ROUNDING
        self._take_note(batch, aim)
        merit = merit + 2 * noise
        return batch, np.where(merit == merit, merit, np.inf), np.where(np.isfinite(gradient), gradient, 0.0)

    def _take_note(self, batch: Batch, aim: Aim) -> None:
        score, tally = batch.score, self.tally
        admissible = None if batch.slacks is None else (batch.slacks >= 0).all(axis=0)
        tally.points += len(score)
        tally.admissible += len(score) if admissible is None else int(admissible.sum())
        if self.quiet:
            return
        best = int(score.argmin())
        if score[best] < 0:
            hits = np.flatnonzero(score < 0)
            self._try_hits(batch, hits[np.argsort(np.abs(batch.z[:, hits]).clip(3, 40).sum(axis=0))], aim)
        elif aim.floor == RELATIVE and score[best] < self.best[0]:
            self.best = float(score[best]), batch.z[:, best].copy()
        # Whatever is aimed at, any goal that is not plainly positive is worth a look.
        least = batch.margin if aim.rows is None else batch.goals.min(axis=0)
        unsure = ~(least > (score - batch.margin if aim.rows is None else 1e-13))
        if len(murky := np.flatnonzero(unsure if admissible is None else unsure & admissible)):
            if aim.rows is not None and np.nanmin(least[murky], initial=0) < -1e-9 and self._may_be_wrong():
                self.probe(batch.z[:, murky[np.argsort(least[murky])[:8]]], Aim(aim.method, aim.floor))
            for k in murky[self.rng.integers(len(murky), size=2)]:
                self._keep_murky(batch.z[:, k].copy())

    def _keep_murky(self, z: Array) -> None:
        if len(self.murky) < 256:
            self.murky.append(z)
        else:
            self.murky[self.rng.integers(256)] = z

    def _may_be_wrong(self) -> bool:
        """Floats can cry wolf without end, so their false alarms get only a share of the work."""
        return self._false_alarms <= 0.15 * self.spent + 4 * self.judge_work

    def _try_hits(self, batch: Batch, hits: Array, aim: Aim) -> None:
        for k in dict.fromkeys([hits[0], hits[batch.score[hits].argmin()], hits[-1]]):
            if self._may_be_wrong():
                before = self.spent
                ruling = self.submit_at(batch.z[:, k], aim.method)
                self._false_alarms += self.spent - before
                self.tally.doubts += ruling is not None and ruling.outcome == Outcome.UNDECIDED
        batch.score[hits] = np.inf

    def submit_at(self, z: Array, method: str, *, deep: bool = False) -> Ruling | None:
        """Put the point at one column of coordinates before the judge, unless it has been there."""
        if (key := z.tobytes()) in self._seen:
            self.charge(1e-5)
            return None
        if len(self._seen) * len(key) < 1 << 24:
            self._seen.add(key)
        self.charge(self.judge_work / 2)
        point = self.space.point(z)
        return None if point is None else self.submit(point, method, deep=deep)

    def submit(self, point: Point, method: str, *, deep: bool = False) -> Ruling:
        """Put a point before the judge. A witness ends the search."""
        self.charge(self.judge_work / 2)
        affordable = 2048 if self.judge_work > 0.003 or not deep else limits.PRECISION
        most = max(affordable, 8192 if self.judge_work > 0.003 and not self.tally.held else 0)
        ruling = self.judge.rule(point, ties_from=affordable if deep else 0, most_bits=most)
        extra = self.judge_work * ((ruling.runs - 1) / 2 + (ruling.bits / 2048) ** 1.5)
        self.effort.used += extra
        self.spent += extra
        tally, outcome = self.tally, ruling.outcome
        tally.points += 1
        if outcome.fails:
            raise Found(Finding(self.statement, point, outcome, method))
        if outcome.holds:
            self.held = self.held or point
            tally.admissible, tally.held, tally.ties = (
                tally.admissible + 1,
                tally.held + 1,
                tally.ties + (outcome == Outcome.TIES),
            )
        elif outcome == Outcome.UNDECIDED:
            tally.undecided += 1
        else:
            tally.inadmissible += 1
            if unmet := self.judge.unmet(ruling):
                tally.unmet[unmet] = tally.unmet.get(unmet, 0) + 1
        return ruling


def _full(values: Array, count: int) -> Array:
    return values if values.shape[1] == count else np.repeat(values, count, axis=1)
