"""The tactics at one size: a first look, then runs that sample, climb, and show the judge what floats cannot decide."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from lemmacheck.search.charts import EDGE
from lemmacheck.search.climbing import climb_in_balls, descend, evolve
from lemmacheck.search.hazards import hazards
from lemmacheck.search.moves import Mover
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import INFEASIBLE, QUICK_JUDGE, RELATIVE, Aim, Batch, Scored, Scorer
from lemmacheck.search.sweeping import sweep

Array = Any


class SizeSearch:
    """An scorer, with what the search has learnt about it."""

    def __init__(self, scorer: Scorer, methods: Collection[str]) -> None:
        self.scorer, self.methods, self.rng = scorer, methods, scorer.rng
        self.samplers = Samplers(scorer.space, scorer.rng, patterns="patterns" in methods)
        self.mover = Mover(self.samplers)
        self.seeds: list[Array] = []
        """Promising coordinates from elsewhere, to start the next run from."""
        self.elite: list[Array] = []
        """The best point of each recent run."""
        self.runs = 0
        self._rows = np.arange(len(scorer.objective.groups))
        """The entries of the goals that are worth climbing: an identity has no slope."""
        self.identities = self._rows[:0]
        """The other entries."""
        self._identity = False
        self._judging = self._swept = 0.0
        self._sweep = sweep(scorer.space, 16 * scorer.width) if "exhaustion" in methods else iter(())
        self._finest: Array | None = None

    def _sample(self, aim: Aim, count: int) -> Scored:
        self.scorer.charge(self.samplers.work + 3e-8 * count * self.scorer.space.dimension)
        z = self.samplers.draw(count)
        if seeds := self.seeds[-count // 2 :]:
            z[:, : len(seeds)], self.seeds = np.stack(seeds, axis=1), []
        return self.scorer.probe(self.scorer.space.clip(z), aim)

    def first_look(self, *, deep: bool) -> None:
        scorer, space = self.scorer, self.scorer.space
        quick = scorer.judge_work < QUICK_JUDGE
        if not quick:  # the judge will see few points, so the first must be an ordinary one
            self.seeds.append(self.rng.normal(size=space.dimension))
        batch = self._sample(Aim("sampling"), max(scorer.width, min(4 * scorer.width, 64)))
        valid = np.isfinite(batch.goals).all(axis=0) & (batch.score < INFEASIBLE)
        if valid.sum() >= 8:
            flat = (np.abs(batch.goals[:, valid]) < 1e-9).mean(axis=1) >= 0.75
            sloping, self.identities = np.flatnonzero(~flat), np.flatnonzero(flat)
            self._identity, self._rows = not len(sloping), sloping if len(sloping) else self._rows
        # One plain point anchors the evidence. The corners are where floats and reals most often part ways.
        if quick or not scorer.tally.held:
            plainness = np.abs(batch.z).clip(2).sum(axis=0) + 1e9 * ~valid
            plainness += 0 if quick else 1e8 * ~space.is_ordinary(batch.z)
            scorer.submit_at(batch.z[:, plainness.argmin()], "sampling", deep=deep)
        if quick:
            for corner in (space.lower[:, 0], space.upper[:, 0]):
                scorer.submit_at(np.where(np.abs(corner) == EDGE, corner, 0.0), "trying the corners")
            self._review(8 if deep else 2)

    def _aim(self) -> Aim:
        rng, groups, rows = self.rng, self.scorer.objective.groups, self._rows
        if len(rows) > 1 and self.runs > 1 and (kind := rng.random()) < 0.5:  # one tight entry hides the others' slope
            one = rng.choice(rows)
            rows = rows[groups[rows] == groups[one]] if kind < 0.3 and groups[-1] else np.array([one])
        floor = RELATIVE if self.runs < 3 or rng.random() < 0.75 else float(10 ** rng.uniform(-2, 4))
        return Aim("sampling", floor, None if len(rows) == len(groups) else rows)

    def _pin(self) -> AbstractContextManager[None]:
        """Some runs hold a scalar at an ordinary value: many bounds turn into plain ties as a rate goes to zero."""
        space = self.scorer.space
        scalars = [block.rows.start for block in space.blocks if block.variable.size == 1]
        if self.runs < 2 or space.dimension < 3 or not scalars or self.rng.random() < 0.7:
            return nullcontext()
        return space.pinned(self.rng.choice(scalars), self.rng.logistic())

    def run(self) -> None:
        scorer = self.scorer
        self.runs += 1
        if self.runs % 4 == 0:
            self.seeds += self.elite[-4:]
        # A sweep has as much of the work as all the rest.
        while self._swept < scorer.spent / 2 and (z := next(self._sweep, None)) is not None:
            before = scorer.spent
            scorer.probe(z, Aim("sweeping the integers"))
            self._swept += scorer.spent - before
        if self.runs % 16 == 3 and scorer.judge_work < QUICK_JUDGE and "gradients" in self.methods:
            self._seek_gaps()
        aim, climbs = self._aim(), not self._identity or self.runs % 8 == 0
        with self._pin():
            batch: Batch = self._sample(aim, 2 * scorer.width)
            batch = self._climb(batch, aim) if climbs else batch
        if climbs:
            self.elite = [*self.elite[-7:], batch.z[:, batch.score.argmin()].copy()]
            if batch.score.min() < 1e-9 and scorer.judge_work < QUICK_JUDGE:
                scorer.submit_near(self.elite[-1], "rounding a near tie")
            if "balls" in self.methods and batch.score.min() < 1e-4 and self._judge_has_time():
                before = scorer.spent
                start = self.elite[-1] if self._finest is None or self.rng.random() < 0.5 else self._finest
                rounds = int(min(20 + 10 * self.runs, 100, 1 + 0.15 * before / scorer.judge_work))
                self._finest = climb_in_balls(scorer, self.mover, start, rounds)
                self._judging += scorer.spent - before
        if not scorer.tally.held and batch.score.min() < INFEASIBLE:
            scorer.submit_at(batch.z[:, self.rng.choice(np.flatnonzero(batch.score < INFEASIBLE))], "sampling")
        self._review(64)

    def _climb(self, batch: Batch, aim: Aim) -> Batch:
        scorer, rng, width, dimension = self.scorer, self.rng, self.scorer.width, self.scorer.space.dimension
        # Runs double in length now and then, as in Luby's restarts.
        wanted = (18 + 3 * min(dimension, 100) ** 0.7) * (self.runs & -self.runs) ** 0.6 * self.runs**0.5
        affordable = max(6, int(scorer.effort.allowance / 10 / scorer.step_work))
        rounds, by_gradient = min(int(wanted), affordable), replace(aim, method="gradient climbing")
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

    def _seek_gaps(self) -> None:
        """Climb towards where the claim has no value. The judge still rules on the claim itself."""
        if (risky := hazards(self.scorer.statement)) is None:
            return
        scorer = self.scorer.towards(risky)
        for row in self.rng.permutation(len(scorer.objective.groups))[:2]:
            aim = Aim("seeking a point without a value", rows=np.array([row]))
            ends = descend(scorer, self.rng.normal(size=(scorer.space.dimension, 8)) * 2, aim, 30)
            scorer.submit_near(ends.z[:, ends.score.argmin()], aim.method)
        self.scorer.spent += scorer.spent

    def _judge_has_time(self) -> bool:
        return self._judging <= (0.7 if self._identity else 0.2) * self.scorer.spent

    def _review(self, most: int) -> None:
        """Judge points whose sign floats could not tell, and a few at random: the noise estimate has blind spots."""
        scorer = self.scorer
        for k in range(most if "balls" in self.methods else 0):
            if (self.runs and not self._judge_has_time()) or (k >= 2 and not scorer.undecided):
                break
            before, unsure = scorer.spent, scorer.undecided and k % 8 != 7
            z = scorer.undecided.pop(self.rng.integers(len(scorer.undecided))) if unsure else self.samplers.one()
            scorer.submit_at(z, "ball arithmetic", deep=self.rng.random() < 0.02)
            self._judging += scorer.spent - before
