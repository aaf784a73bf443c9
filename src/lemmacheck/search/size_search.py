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
"""A margin so small that the sides may well be equal."""
_TOO_FINE = 1e-4
"""Below this margin, a climb in ball arithmetic may get further than one on floats."""
_ONE_LINK, _ONE_ENTRY = 0.3, 0.2
"""The chances that a run aims at one link, or at one entry: a tight entry hides the slope of the others."""
_RELATIVE_RUNS, _FIRST_RELATIVE_RUNS = 0.75, 2
"""The chance that a run lowers the relative gap, as the first few all do. The rest keep away from tiny sides."""
_FLOOR_DECADES = -2, 4
"""The range of the floor that those put under the size of the sides, since the claim's own scale is not known."""
_FREE_RUNS = 0.7
"""The chance that a run holds no variable still."""
_JUDGING, _JUDGING_AN_IDENTITY = 0.2, 0.7
"""The judge's share of the work. Floats can say little of an identity."""
_PLAIN_WORK = 0.25
"""After so much work on the plainest points, they are tried at no further setting of the scalars."""
_PLAIN_SEEDS = 2
"""Of each batch of the plainest points, so many start a climb: it may take only another rate to break the claim."""
_FIRST_SAMPLES, _FIRST_BATCHES = 64, 4
"""A first look takes enough samples to meet most patterns, unless that is more than so many batches."""
_IDENTITY_SAMPLES, _IDENTITY_TIES = 8, 0.75
"""An entry is taken for an identity if it ties in this share of at least so many samples; rounding spoils the rest."""
_PLAIN_COORDINATE = 2
"""Within this, one coordinate is as plain as another."""
_FIRST_JUDGED, _FIRST_JUDGED_DEEPLY, _JUDGED_AFTER_A_RUN = 2, 8, 64
"""The most waiting points that are judged: in a first look, in that of the smallest size, and after a run."""
_ALWAYS_JUDGED, _RANDOM_TURN, _DEEP_RULINGS = 2, 8, 0.02
"""So many points are judged even if none waits, one in so many is random, and this share gets the full precision."""
_ELITE, _ELITE_TURN, _ELITE_SEEDS = 8, 4, 4
"""The best points of so many runs are kept, and every so many runs start from the last few, to climb further."""
_GAP_TURN, _FIRST_GAP_RUN = 16, 3
"""Few claims lack a value, so only one run in so many looks for that, from this one on."""
_GAP_AIMS, _GAP_STARTS, _GAP_ROUNDS = 2, 8, 30
"""Such a run is short: so many operations, so many starts for each, and so many steps."""
_IDENTITY_TURN = 8
"""An identity has no slope, so only one run in so many climbs it."""
_EDITING_TURN = 4
"""Where editing does not lead, one run in so many edits."""
_SWEEP_BATCHES = 16
"""A sweep takes so many batches' points at a time, since it needs no gradient and keeps nothing."""
_FEWEST_TO_PIN = 3
"""With fewer coordinates, to hold one still leaves too little to climb."""
_FEWEST_ROUNDS, _CLIMBS_IN_AN_EFFORT = 6, 10
"""A climb is cut so that about so many fit the effort, but a shorter one than this would get nowhere."""
_FRESH_DECADES = -0.8, 0.5
"""The range of the spread of fresh starts for a descent: ordinary points, where the slopes have not vanished."""
_SLOPING = 12
"""Beyond this coordinate a bounded variable has hardly any slope, so a descent starts no further out."""
_DESCENTS, _POLISHED = (4, 4), (3, 32)
"""Gradients are dear, so a descent takes at least so many points, and one in so many of a batch: first, and last."""
_BALL_ROUNDS, _MORE_BALL_ROUNDS, _MOST_BALL_ROUNDS, _BALL_SHARE = 20, 10, 100, 0.15
"""A climb in ball arithmetic grows with each run, up to a length and to a share of the work spent at the size."""


def _part(width: int, fewest: int, one_in: int) -> int:
    return max(fewest, width // one_in)


def _wanted_rounds(dimension: int, run: int) -> int:
    """The length of a climb, by a formula that was fitted to the benchmarks."""
    first = 18 + 3 * min(dimension, 100) ** 0.7  # more coordinates need more rounds, though not in proportion
    return int(first * (run & -run) ** 0.6 * run**0.5)  # runs grow, and now and then leap, as in Luby's restarts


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
        self._sweep = sweep(scorer.space, _SWEEP_BATCHES * scorer.width) if "exhaustion" in methods else iter(())
        self._finest: Floats | None = None
        """Where the last climb in ball arithmetic ended."""

    def first_look(self, *, deep: bool) -> None:
        queue, space, width = self.queue, self.scorer.space, self.scorer.width
        if not self._quick:  # the judge will see few points, so the first must be one with no pattern in it
            self.seeds.append(generic := self.rng.normal(size=space.dimension))
        batch = self._sample(Aim("sampling"), max(width, min(_FIRST_BATCHES * width, _FIRST_SAMPLES)))
        valid = np.isfinite(batch.goals).all(axis=0) & (batch.score < INFEASIBLE)
        if valid.sum() >= _IDENTITY_SAMPLES:
            flat = (np.abs(batch.goals[:, valid]) < _NEAR_TIE).mean(axis=1) >= _IDENTITY_TIES
            self.identities, self._only_identities = np.flatnonzero(flat), bool(flat.all())
            self._rows = self._rows if flat.all() else np.flatnonzero(~flat)
        # One plain point anchors the evidence. The corners are where floats and reals most often part ways.
        if self._quick or not queue.tally.held:
            faults = [] if self._quick else [(generic != batch.z.T).any(axis=1), ~space.is_ordinary(batch.z)]
            plainest = np.lexsort([np.abs(batch.z).clip(_PLAIN_COORDINATE).sum(axis=0), *faults, ~valid])[0]
            queue.submit_at(batch.z[:, plainest], "sampling", deep=deep)
        if self._quick:
            for corner in (space.lower[:, 0], space.upper[:, 0]):
                queue.submit_at(np.where(np.abs(corner) == EDGE, corner, 0.0), "trying the corners")
            self._judge_waiting(_FIRST_JUDGED_DEEPLY if deep else _FIRST_JUDGED)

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
        if self.runs % _ELITE_TURN == 0:
            self.seeds += self.elite[-_ELITE_SEEDS:]
        self._sweep_integers()
        if self.runs % _GAP_TURN == _FIRST_GAP_RUN and self._quick and "gradients" in self.methods:
            self._seek_gaps()
        aim, climbs = self._aim(), not self._only_identities or self.runs % _IDENTITY_TURN == 0
        with self._pin():
            batch: Batch = self._sample(aim, 2 * self.scorer.width)
            batch = self._climb(batch, aim) if climbs else batch
        if climbs:
            self.elite = [*self.elite, batch.leader][-_ELITE:]
            self._look_closer(batch.leader, batch.score.min())
        if not self.queue.tally.held and batch.score.min() < INFEASIBLE:
            self.queue.submit_at(batch.z[:, self.rng.choice(np.flatnonzero(batch.score < INFEASIBLE))], "sampling")
        self._judge_waiting(_JUDGED_AFTER_A_RUN)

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
        relative = self.runs <= _FIRST_RELATIVE_RUNS or rng.random() < _RELATIVE_RUNS
        floor = RELATIVE if relative else float(10 ** rng.uniform(*_FLOOR_DECADES))
        return Aim("sampling", floor, None if len(rows) == len(groups) else rows)

    def _pin(self) -> AbstractContextManager[None]:
        """Some runs hold a scalar at an ordinary value: many bounds turn into plain ties as a rate goes to zero."""
        space = self.scorer.space
        scalars = [block.rows.start for block in space.blocks if block.variable.size == 1]
        if self.runs < 2 or space.dimension < _FEWEST_TO_PIN or not scalars or self.rng.random() < _FREE_RUNS:
            return nullcontext()
        return space.pinned(self.rng.choice(scalars), self.rng.logistic())

    def _climb(self, batch: Batch, aim: Aim) -> Batch:
        scorer, rng, width, dimension = self.scorer, self.rng, self.scorer.width, self.scorer.space.dimension
        affordable = max(_FEWEST_ROUNDS, int(scorer.effort.allowance / _CLIMBS_IN_AN_EFFORT / scorer.step_work))
        rounds, by_gradient = (
            min(_wanted_rounds(dimension, self.runs), affordable),
            replace(aim, method="gradient climbing"),
        )
        if self.editor and (self.runs % 2 if self._edits_first else self.runs % _EDITING_TURN == 0):
            batch = batch.plus(self.editor.search(batch, replace(aim, method="editing a sequence")))
        if "gradients" in self.methods and self.runs % 2:
            count = _part(width, *_DESCENTS)
            fresh = rng.normal(size=(dimension, count // 2)) * 10 ** rng.uniform(*_FRESH_DECADES, count // 2)
            z = np.concatenate([batch.best(count - count // 2, rng).z.clip(-_SLOPING, _SLOPING), fresh], axis=1)
            batch = batch.plus(descend(scorer, z, by_gradient, min(rounds * (1 + self.runs // 2), affordable)))
        if "mutation" in self.methods:
            batch = evolve(scorer, self.mover, batch.best(width, rng), replace(aim, method="mutation"), rounds)
        if "gradients" in self.methods:
            batch = batch.plus(
                descend(scorer, batch.best(_part(width, *_POLISHED), rng).z, by_gradient, 2 * affordable)
            )
        return batch

    def _look_closer(self, z: Floats, score: float) -> None:
        """Where a climb has ended near equality, the judge takes over."""
        scorer = self.scorer
        if score < _NEAR_TIE and self._quick:
            self.queue.submit_near(z, "rounding a near tie")
        if "balls" in self.methods and score < _TOO_FINE and self._judge_has_time():
            start = z if self._finest is None or self.rng.random() < 0.5 else self._finest
            wanted = min(_BALL_ROUNDS + _MORE_BALL_ROUNDS * self.runs, _MOST_BALL_ROUNDS)
            rounds = int(min(wanted, 1 + _BALL_SHARE * scorer.spent / scorer.judge_work))
            with scorer.metered("judging"):
                self._finest = climb_in_balls(self.queue, self.mover, start, rounds)

    def _seek_gaps(self) -> None:
        """Climb towards where the claim has no value."""
        if (risky := hazards(self.scorer.statement)) is None:
            return
        queue = self.queue.towards(risky)
        for row in self.rng.permutation(len(queue.scorer.objective.groups))[:_GAP_AIMS]:
            aim = Aim("seeking a point without a value", rows=np.array([row]))
            starts = self.rng.normal(size=(self.scorer.space.dimension, _GAP_STARTS)) * 2
            queue.submit_near(descend(queue.scorer, starts, aim, _GAP_ROUNDS).leader, aim.method)
        self.scorer.spent += queue.scorer.spent

    def _judge_has_time(self) -> bool:
        share = _JUDGING_AN_IDENTITY if self._only_identities else _JUDGING
        return self.scorer.spent_on["judging"] <= share * self.scorer.spent

    def _judge_waiting(self, most: int) -> None:
        """Judge points whose sign floats could not tell, and a few at random: the noise estimate has blind spots."""
        waiting = self.queue.waiting
        for k in range(most if "balls" in self.methods else 0):
            if (self.runs and not self._judge_has_time()) or (k >= _ALWAYS_JUDGED and not waiting):
                break
            at_random = not waiting or (k + 1) % _RANDOM_TURN == 0
            z = self.samplers.one() if at_random else waiting.pop(self.rng.integers(len(waiting)))
            with self.scorer.metered("judging"):
                self.queue.submit_at(z, "ball arithmetic", deep=self.rng.random() < _DEEP_RULINGS)
