"""Scoring batches of points of one statement on floats, and counting what that costs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lemmacheck import costs
from lemmacheck.core import limits
from lemmacheck.core.pace import pace
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.search.charts import EDGE, Floats, Indices, Mask
from lemmacheck.search.float_graph import Run
from lemmacheck.search.objective import Objective
from lemmacheck.search.sampled_judge import judge_of
from lemmacheck.search.space import Space
from lemmacheck.search.tape.program import LANES, WIDE

RELATIVE = 0.0
"""The floor under the size of the sides that makes a margin purely relative."""
INFEASIBLE = 2.0
"""Scores from here up are of points that break a hypothesis, by how much."""
TIE = 1e-13
"""A margin below this is no more than rounding."""
_ROUNDING = 4e-16
_SMALL = 1e-5
"""A margin below which the rounding noise is worked out."""
_NARROWEST, _USUAL_WIDTH, _WIDEST = 3, 24, 512
_TIME_FOR_A_TAPE = 0.5
"""Under a shorter budget, loading the compiler could take the time that the judge needs for a first point."""

Penalty = Callable[[Floats], tuple[Floats, Floats]]
"""From the slacks of the hypotheses, a cost for each point and its derivatives."""


@dataclass(frozen=True)
class Aim:
    """What a run of a search method minimises."""

    method: str
    floor: float = RELATIVE
    rows: Indices | None = None
    """The entries of the goals; None for all."""


@dataclass
class Batch:
    """Points, one to a column."""

    z: Floats
    score: Floats
    """The margin plus its noise, without which a climb would follow the rounding errors."""

    @property
    def leader(self) -> Floats:
        """The point with the lowest score."""
        return self.z[:, self.score.argmin()].copy()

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
    goals: Floats
    slacks: Floats | None
    margin: Floats
    """The least of the goals aimed at."""

    @property
    def admissible(self) -> Mask:
        return np.ones(len(self.score), bool) if self.slacks is None else np.asarray((self.slacks >= 0).all(axis=0))


class Scorer:
    """The floats, the coordinates and the judge of one statement."""

    def __init__(self, statement: Statement, effort: Effort, rng: np.random.Generator) -> None:
        self.statement, self.effort, self.rng = statement, effort, rng
        pace(setup := costs.NEW_SCORER.of(len(statement.nodes)))
        self.judge, self.space = judge_of(statement), Space(statement)
        self.judge_work = costs.RULING.of(self.judge.program.work) + costs.EXACT_POINT.of(self.space.dimension)
        effort.count(setup)
        pace(self.judge_work)  # if there is no time to judge one point, there is no use in searching
        self.spent = 0.0
        self.spent_on: dict[str, float] = defaultdict(float)
        """The parts of `spent` that were `metered`."""
        self.on_batch: Callable[[Scored, Aim], None] = lambda batch, aim: None
        """Sees each batch once it is scored, and may change its scores."""

    @cached_property
    def objective(self) -> Objective:
        pace(work := costs.NEW_OBJECTIVE.of(len(self.statement.nodes)))
        self.effort.count(work + costs.CONSTANTS.of(self.judge.program.constant_work))
        hurried = self.effort.deadline is not None and self.effort.allowance < _TIME_FOR_A_TAPE
        objective = Objective(self.space, repeated=not hurried)
        self.effort.count(costs.NEW_TAPE.of(tape.length) if (tape := objective.program.tape) else 0)
        return objective

    @cached_property
    def _batch_cost(self) -> costs.Cost:
        fixed, each = self.objective.program.cost
        return costs.Cost(fixed, each + costs.FLOAT_POINT.of(self.space.dimension))

    @cached_property
    def width(self) -> int:
        """A batch that is large enough to hide the overhead of the calls."""
        most = limits.BATCH_BYTES // (8 * (self.objective.program.entries + 8 * self.space.dimension))
        wanted = max(2 * self._batch_cost.fixed / self._batch_cost.each, _USUAL_WIDTH)
        if self.objective.program.tape:  # it keeps no values, and runs a whole number of blocks
            return WIDE if 8 * 8 * WIDE * self.space.dimension < limits.BATCH_BYTES else LANES
        return int(np.clip(min(wanted, most), _NARROWEST, _WIDEST))

    @cached_property
    def step_work(self) -> float:
        return self._batch_cost.of(self.width)

    def charge(self, work: float) -> None:
        self.effort.spend(work)
        pace(work)
        self.spent += work

    @contextmanager
    def metered(self, purpose: str) -> Iterator[None]:
        before = self.spent
        yield
        self.spent_on[purpose] += self.spent - before

    def probe(self, z: Floats, aim: Aim, beat: Floats | float = np.inf) -> Scored:
        """Score a batch. The noise is worked out only where the margin is small and might beat `beat`."""
        _, batch = self._run(z, aim, keep=False)
        close = np.flatnonzero(batch.score < np.minimum(beat, _SMALL))
        if len(close):
            run, part = self._run(z[:, close], aim, keep=True)
            noise = self.objective.backward(run, _least_goal(part, aim), None, noise=True)[1]
            batch.score[close] += 2 * noise + _ROUNDING
        self.on_batch(batch, aim)
        return batch

    def slope(self, z: Floats, aim: Aim, penalty: Penalty) -> tuple[Scored, Floats, Floats]:
        """A batch with its merit and the merit's gradient."""
        run, batch = self._run(z, aim, keep=True)
        cost, on_slacks = (0.0, None) if batch.slacks is None else penalty(batch.slacks)
        close = bool((batch.score < _SMALL).any())
        gradient, noise = self.objective.backward(run, _least_goal(batch, aim), on_slacks, noise=close)
        batch.score += 2 * noise + _ROUNDING
        self.on_batch(batch, aim)
        merit, free = batch.margin + cost + 2 * noise, self.space.lower < self.space.upper
        return batch, np.where(merit == merit, merit, np.inf), np.where(np.isfinite(gradient) & free, gradient, 0.0)

    def _run(self, z: Floats, aim: Aim, *, keep: bool) -> tuple[Run, Scored]:
        lanes = LANES * math.ceil(z.shape[1] / LANES) if self.objective.program.tape else z.shape[1]
        self.charge(self._batch_cost.of(lanes) * (costs.WITH_GRADIENT if keep else 1))
        run, goals, slacks = self.objective.run(z, aim.floor, keep=keep)
        margin = np.fmin.reduce(goals if aim.rows is None else goals[aim.rows])
        score = np.where(margin == margin, margin, INFEASIBLE)
        if slacks is not None:
            shortfall = np.fmin(np.maximum(-slacks, 0), 1.0).sum(axis=0)
            score = np.where(shortfall > 0, INFEASIBLE + shortfall, score)
        return run, Scored(z, score, goals, slacks, margin)


def _least_goal(batch: Scored, aim: Aim) -> Floats:
    """The weights that pick out the least goal of each point."""
    if len(batch.goals) == 1:
        return np.ones(batch.goals.shape)
    weights, rows = np.zeros(batch.goals.shape), np.arange(len(batch.goals)) if aim.rows is None else aim.rows
    weights[rows[(batch.goals[rows] == batch.margin).argmax(axis=0)], np.arange(len(batch.score))] = 1
    return weights
