"""The search at one size: a first look, then runs that sample, climb, and show the judge what floats cannot decide."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from lemmacheck import costs
from lemmacheck.search.charts import EDGE, Floats
from lemmacheck.search.climbing import climb_in_balls, descend, evolve
from lemmacheck.search.editing import Editor, sequences
from lemmacheck.search.hazards import hazards
from lemmacheck.search.judge_queue import JudgeQueue
from lemmacheck.search.moves import Mover
from lemmacheck.search.plain import plain_points
from lemmacheck.search.sampled_judge import SampledJudge
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import INFEASIBLE, RELATIVE, Aim, Batch, Scored
from lemmacheck.search.sweeping import sweep

_NEAR_TIE = 1e-9
_TOO_FINE = 1e-4
"""Below this margin, a climb in ball arithmetic may get further than one on floats."""
_ONE_LINK, _ONE_ENTRY = 0.3, 0.2
"""The chances that a run aims at one link, or at one entry: a tight entry hides the slope of the others."""
_RELATIVE_RUNS = 0.75
_FREE_RUNS = 0.7
"""The chance that a run holds no variable still."""
_JUDGING, _JUDGING_AN_IDENTITY = 0.2, 0.7
"""The judge's share of the work. Floats can say little of an identity."""
_PLAIN_WORK = 0.25
"""After so much work on the plainest points, they are tried at no further setting of the scalars."""
_PLAIN_SEEDS = 2
"""Of each batch of the plainest points, so many start a climb: it may take only another rate to break the claim."""


class SizeSearch:
    """What the search has learnt about one statement, and the order in which it uses its methods there."""

    def __init__(self, queue: JudgeQueue, methods: Collection[str]) -> None:
        # Samples have no slope, and hide any gap that is too fine for floats.
        methods = set(methods) - {"gradients", "balls"} if isinstance(queue.judge, SampledJudge) else methods
        self.queue, self.methods = queue, methods
        self.scorer = scorer = queue.scorer
        self.rng = scorer.rng
        self.samplers = Samplers(scorer.space, scorer.rng, patterns="patterns" in methods)
        self.mover = Mover(self.samplers)
        self.editor = Editor(scorer, blocks) if "mutation" in methods and (blocks := sequences(scorer.space)) else None
        self._edits_first = False
        self.seeds: list[Floats] = []
        """Promising coordinates from elsewhere, to start the next run from."""
        self.elite: list[Floats] = []
        """The best point of each recent run."""
        self.bulk = scorer.space.dimension + len(scorer.statement.nodes)
        """Tells which of two sizes is the larger."""
        self.runs = 0
        self._rows = np.arange(len(scorer.objective.groups))
        """The entries of the goals that are worth climbing: an identity has no slope."""
        self.identities = self._rows[:0]
        """The other entries."""
        self._only_identities = False
        self._quick = scorer.judge_work < costs.QUICK_RULING
        self._sweep = sweep(scorer.space, 16 * scorer.width) if "exhaustion" in methods else iter(())
        self._finest: Floats | None = None
        """Where the last climb in ball arithmetic ended."""

    def first_look(self, *, deep: bool) -> None:
        queue, space, width = self.queue, self.scorer.space, self.scorer.width
        if not self._quick:  # the judge will see few points, so the first must be one with no pattern in it
            self.seeds.append(generic := self.rng.normal(size=space.dimension))
        batch = self._sample(Aim("sampling"), max(width, min(4 * width, 64)))
        valid = np.isfinite(batch.goals).all(axis=0) & (batch.score < INFEASIBLE)
        if valid.sum() >= 8:
            flat = (np.abs(batch.goals[:, valid]) < _NEAR_TIE).mean(axis=1) >= 0.75
            self.identities, self._only_identities = np.flatnonzero(flat), bool(flat.all())
            self._rows = self._rows if flat.all() else np.flatnonzero(~flat)
        # One plain point anchors the evidence. The corners are where floats and reals most often part ways.
        if self._quick or not queue.tally.held:
            faults = [] if self._quick else [(generic != batch.z.T).any(axis=1), ~space.is_ordinary(batch.z)]
            plainest = np.lexsort([np.abs(batch.z).clip(2).sum(axis=0), *faults, ~valid])[0]
            queue.submit_at(batch.z[:, plainest], "sampling", deep=deep)
        if self._quick:
            for corner in (space.lower[:, 0], space.upper[:, 0]):
                queue.submit_at(np.where(np.abs(corner) == EDGE, corner, 0.0), "trying the corners")
            self._judge_waiting(8 if deep else 2)

    def try_plain_points(self) -> None:
        scorer, before = self.scorer, self.scorer.spent
        for z in plain_points(scorer.space) if "patterns" in self.methods else ():
            scores = np.concatenate([batch.score for batch in self.batches(z, Aim("trying the plainest points"))])
            closest = np.argsort(scores)[:_PLAIN_SEEDS]
            self.seeds += [z[:, column] for column in closest if scores[column] > _NEAR_TIE]  # a tie has no slope
            if scorer.spent - before > _PLAIN_WORK:
                break

    def lead_with_editing(self) -> float:
        """Where a loop runs over a sequence, edit before climbing. Returns the work that this adds to the first run."""
        if self.editor is None or len(self.scorer.statement.nodes) < self.editor.rounds:
            return 0.0
        self._edits_first = True
        return self.editor.work

    def batches(self, z: Floats, aim: Aim) -> Iterator[Scored]:
        """Score any number of points, in batches that fit in memory."""
        for start in range(0, z.shape[1], self.scorer.width):
            yield self.scorer.probe(z[:, start : start + self.scorer.width], aim)

    def run(self) -> None:
        self.runs += 1
        if self.runs % 4 == 0:
            self.seeds += self.elite[-4:]
        self._sweep_integers()
        if self.runs % 16 == 3 and self._quick and "gradients" in self.methods:
            self._seek_gaps()
        aim, climbs = self._aim(), not self._only_identities or self.runs % 8 == 0
        with self._pin():
            batch: Batch = self._sample(aim, 2 * self.scorer.width)
            batch = self._climb(batch, aim) if climbs else batch
        if climbs:
            self.elite = [*self.elite[-7:], batch.leader]
            self._look_closer(batch.leader, batch.score.min())
        if not self.queue.tally.held and batch.score.min() < INFEASIBLE:
            self.queue.submit_at(batch.z[:, self.rng.choice(np.flatnonzero(batch.score < INFEASIBLE))], "sampling")
        self._judge_waiting(64)

    def _sample(self, aim: Aim, count: int) -> Scored:
        self.scorer.charge(self.samplers.work + costs.SAMPLING.of(count * self.scorer.space.dimension))
        z = self.samplers.draw(count)
        if seeds := self.seeds[-count // 2 :]:
            z[:, : len(seeds)], self.seeds = np.stack(seeds, axis=1), []
        return self.scorer.probe(self.scorer.space.clip(z), aim)

    def _sweep_integers(self) -> None:
        """A sweep gets as much of the work as all the rest."""
        scorer = self.scorer
        while scorer.spent_on["sweeping"] < scorer.spent / 2 and (z := next(self._sweep, None)) is not None:
            with scorer.metered("sweeping"):
                scorer.probe(z, Aim("sweeping the integers"))

    def _aim(self) -> Aim:
        rng, groups, rows = self.rng, self.scorer.objective.groups, self._rows
        if len(rows) > 1 and self.runs > 1 and (chance := rng.random()) < _ONE_LINK + _ONE_ENTRY:
            one = rng.choice(rows)
            rows = rows[groups[rows] == groups[one]] if chance < _ONE_LINK and groups[-1] else np.array([one])
        floor = RELATIVE if self.runs < 3 or rng.random() < _RELATIVE_RUNS else float(10 ** rng.uniform(-2, 4))
        return Aim("sampling", floor, None if len(rows) == len(groups) else rows)

    def _pin(self) -> AbstractContextManager[None]:
        """Some runs hold a scalar at an ordinary value: many bounds turn into plain ties as a rate goes to zero."""
        space = self.scorer.space
        scalars = [block.rows.start for block in space.blocks if block.variable.size == 1]
        if self.runs < 2 or space.dimension < 3 or not scalars or self.rng.random() < _FREE_RUNS:
            return nullcontext()
        return space.pinned(self.rng.choice(scalars), self.rng.logistic())

    def _climb(self, batch: Batch, aim: Aim) -> Batch:
        scorer, rng, width, dimension = self.scorer, self.rng, self.scorer.width, self.scorer.space.dimension
        # Runs double in length now and then, as in Luby's restarts.
        wanted = (18 + 3 * min(dimension, 100) ** 0.7) * (self.runs & -self.runs) ** 0.6 * self.runs**0.5
        affordable = max(6, int(scorer.effort.allowance / 10 / scorer.step_work))
        rounds, by_gradient = min(int(wanted), affordable), replace(aim, method="gradient climbing")
        if self.editor and (self.runs % 2 if self._edits_first else self.runs % 4 == 0):
            batch = batch.plus(self.editor.search(batch, replace(aim, method="editing a sequence")))
        if "gradients" in self.methods and self.runs % 2:
            count = max(4, width // 4)
            fresh = rng.normal(size=(dimension, count // 2)) * 10 ** rng.uniform(-0.8, 0.5, count // 2)
            z = np.concatenate([batch.best(count - count // 2, rng).z.clip(-12, 12), fresh], axis=1)
            batch = batch.plus(descend(scorer, z, by_gradient, min(rounds * (1 + self.runs // 2), affordable)))
        if "mutation" in self.methods:
            batch = evolve(scorer, self.mover, batch.best(width, rng), replace(aim, method="mutation"), rounds)
        if "gradients" in self.methods:
            batch = batch.plus(descend(scorer, batch.best(max(3, width // 32), rng).z, by_gradient, 2 * affordable))
        return batch

    def _look_closer(self, z: Floats, score: float) -> None:
        """Where a climb has ended near equality, the judge takes over."""
        scorer = self.scorer
        if score < _NEAR_TIE and self._quick:
            self.queue.submit_near(z, "rounding a near tie")
        if "balls" in self.methods and score < _TOO_FINE and self._judge_has_time():
            start = z if self._finest is None or self.rng.random() < 0.5 else self._finest
            rounds = int(min(20 + 10 * self.runs, 100, 1 + 0.15 * scorer.spent / scorer.judge_work))
            with scorer.metered("judging"):
                self._finest = climb_in_balls(self.queue, self.mover, start, rounds)

    def _seek_gaps(self) -> None:
        """Climb towards where the claim has no value."""
        if (risky := hazards(self.scorer.statement)) is None:
            return
        queue = self.queue.towards(risky)
        for row in self.rng.permutation(len(queue.scorer.objective.groups))[:2]:
            aim = Aim("seeking a point without a value", rows=np.array([row]))
            starts = self.rng.normal(size=(self.scorer.space.dimension, 8)) * 2
            queue.submit_near(descend(queue.scorer, starts, aim, 30).leader, aim.method)
        self.scorer.spent += queue.scorer.spent

    def _judge_has_time(self) -> bool:
        share = _JUDGING_AN_IDENTITY if self._only_identities else _JUDGING
        return self.scorer.spent_on["judging"] <= share * self.scorer.spent

    def _judge_waiting(self, most: int) -> None:
        """Judge points whose sign floats could not tell, and a few at random: the noise estimate has blind spots."""
        waiting = self.queue.waiting
        for k in range(most if "balls" in self.methods else 0):
            if (self.runs and not self._judge_has_time()) or (k >= 2 and not waiting):
                break
            z = waiting.pop(self.rng.integers(len(waiting))) if waiting and k % 8 != 7 else self.samplers.one()
            with self.scorer.metered("judging"):
                self.queue.submit_at(z, "ball arithmetic", deep=self.rng.random() < 0.02)
