"""Editing a long sequence of bounded rounds, as one would a text.

The worst sequence for a learner mostly jumps between the bounds, in stretches that each repeat a short pattern. Slopes
do not lead there, and neither do changes to single entries: one round more or less shifts the phase of all the rest.
"""

import random

import numpy as np

from lemmacheck.search.charts import Floats
from lemmacheck.search.plain import ends
from lemmacheck.search.scorer import Aim, Batch, Scorer
from lemmacheck.search.space import Block, Space

_LONG = 32
"""The rounds from which a sequence is edited. No run or pattern that an edit writes is longer."""
_EDITS_A_ROUND = 50
"""So many edits for each round bring a learner's regret within about a percent of the worst."""
_MOST_OF_THE_EFFORT = 0.7
"""Of what is left. The climbs that follow need some too."""
_STARTS, _ON_STARTS = 4, 0.4
"""So many starts share this part of the work, and the best of them gets the rest."""
_HEAT = 0.02
"""The loss that is accepted at first, as a share of what a typical edit changes."""
_OTHERS = 0.15
"""The share of the edits that move another variable, such as a rate."""
_OFTEN = 0.3
"""The chance of each variant of an edit."""


def sequences(space: Space) -> list[Block]:
    """The bounded arrays that have the most rounds, if those are many."""
    bounded = [b for b in space.blocks if b.lo is not None and b.hi is not None and b.variable.size > 1]
    rounds = max((block.variable.shape[0] for block in bounded), default=0)
    return [block for block in bounded if block.variable.shape[0] == rounds >= _LONG]


class Editor:
    """Anneals one point at a time. The sequences lie side by side in a table, a row for each round."""

    def __init__(self, scorer: Scorer, blocks: list[Block]) -> None:
        self.scorer, self.rounds = scorer, blocks[0].variable.shape[0]
        self._cells = np.hstack([np.arange(b.rows.start, b.rows.stop).reshape(self.rounds, -1) for b in blocks])
        self._others = np.delete(np.arange(scorer.space.dimension), self._cells)
        lanes = [block.variable for block in blocks for _ in range(block.variable.size // self.rounds)]
        self._low, self._high = np.array([ends(v) for v in lanes]).T
        self._time, self._lanes = np.arange(self.rounds), np.arange(len(lanes))
        self._searches = 0
        self._random = random.Random()
        """Python's generator gives single numbers far faster than NumPy's."""

    @property
    def work(self) -> float:
        """Of the next search. Each is longer than the one before."""
        return (2 * self._searches + 1) * _EDITS_A_ROUND * self.rounds / self.scorer.width * self.scorer.step_work

    def search(self, batch: Batch, aim: Aim) -> Batch:
        """The best point that edits reach from some of a batch, once those are pushed to the bounds."""
        scorer = self.scorer
        work, self._searches = min(self.work, _MOST_OF_THE_EFFORT * scorer.effort.left), self._searches + 1
        self._random.seed(int(scorer.rng.integers(2**63)))
        z = batch.best(scorer.width, scorer.rng).z
        z[self._cells] = np.where(z[self._cells] > 0, self._high[:, None], self._low[:, None])
        starts = scorer.probe(z, aim).best(_STARTS, scorer.rng)
        reached = [
            self._anneal(Batch(starts.z[:, [k]], starts.score[[k]]), aim, work * _ON_STARTS / _STARTS)
            for k in range(_STARTS)
        ]
        return self._anneal(min(reached, key=lambda each: each.score[0]), aim, work * (1 - _ON_STARTS))

    def _anneal(self, best: Batch, aim: Aim, work: float) -> Batch:
        """Each step scores a batch of edits of one point, and takes the best, give or take the heat."""
        scorer, z, score, end = self.scorer, best.z[:, 0], best.score[0], self.scorer.spent + work
        while (left := end - scorer.spent) >= scorer.step_work:
            batch = scorer.probe(self._edited(z), aim, score)
            change = batch.score - score
            if not len(sizes := np.sort(np.abs(change[change != 0]))):
                continue
            heat = _HEAT * sizes[len(sizes) // 2] * left / work
            felt = np.where(change == 0, 0.0, change - heat * scorer.rng.exponential(size=len(change)))
            if felt[column := felt.argmin()] <= 0:
                z, score = batch.z[:, column], batch.score[column]
            if score < best.score[0]:
                best = Batch(z[:, None], np.array([score]))
        return best

    def _edited(self, z: Floats) -> Floats:
        rng, count, x = self.scorer.rng, self.scorer.width, z[self._cells]
        tables = np.repeat(x[None], count, axis=0)
        moving = int(count * _OTHERS) if len(self._others) else 0
        kinds = (
            self._flip,
            self._soften,
            self._mirror,
            self._rotate,
            self._splice,
            self._repeat,
            self._wave,
            self._copy,
        )
        for y, edit in zip(tables[moving:], self._random.choices(kinds, k=count)):
            edit(x, y)
        if (self._low != -self._high).any():
            tables = tables.clip(self._low, self._high)
        batch = np.empty((len(z), count))
        batch[self._cells.ravel()], batch[self._others] = tables.reshape(count, -1).T, z[self._others, None]
        if moving:
            steps = rng.normal(size=moving) * 10 ** rng.uniform(-2, 0.5, moving)
            batch[rng.choice(self._others, moving), np.arange(moving)] += steps
            space, others = self.scorer.space, self._others
            batch[others] = batch[others].clip(space.lower[others], space.upper[others])
        return batch

    def _below(self, n: int) -> int:
        return int(self._random.random() * n)

    def _often(self) -> bool:
        return self._random.random() < _OFTEN

    def _length(self, most: int) -> int:
        """Each order of magnitude is as likely as another."""
        return int(most ** self._random.random())

    def _stretch(self, most: int) -> tuple[int, int]:
        """Its start and its end. A long one often touches an end of the sequence."""
        length = self._length(most)
        start = min(max(self._below(self.rounds + length) - length, 0), self.rounds - length)
        return start, start + length

    def _long_stretch(self) -> tuple[int, int]:
        start, last = sorted((self._below(self.rounds), self._below(self.rounds)))
        return start, self.rounds if self._often() else last + 1

    # Each edit is given the table `x`, and a copy `y` to change.

    def _flip(self, x: Floats, y: Floats) -> None:
        """A few rounds of one lane go to the other bound."""
        (a, b), lane = self._stretch(8), self._below(len(self._lanes))
        y[a:b, lane] = -x[a:b, lane]

    def _soften(self, x: Floats, y: Floats) -> None:
        """They go inside the range, or back to a bound."""
        (a, b), lane = self._stretch(8), self._below(len(self._lanes))
        y[a:b, lane] = self._random.choice([self._low[lane], self._high[lane], self._random.gauss(0, 2)])

    def _mirror(self, x: Floats, y: Floats) -> None:
        """In a stretch, the bounds change places, or the lanes do."""
        (a, b), lanes = self._stretch(self.rounds), len(self._lanes)
        y[a:b] = -x[a:b] if lanes == 1 or self._often() else x[a:b, self._random.sample(range(lanes), lanes)]

    def _rotate(self, x: Floats, y: Floats) -> None:
        """The start of a stretch moves to its end."""
        a, b = self._stretch(self.rounds)
        b = min(b + 1, self.rounds)
        k = self._length((b - a) // 2 + 1)
        k = self._random.choice([k, b - a - k])
        y[a : b - k], y[b - k : b] = x[a + k : b], x[a : a + k]

    def _splice(self, x: Floats, y: Floats) -> None:
        """A few rounds are cut out in one place, and a few are doubled in another."""
        a, b = self._long_stretch()
        k = self._length(min(b - a, _LONG))
        early, late = slice(a, b - k), slice(a + k, b)
        target, source = self._random.choice([(early, late), (late, early)])
        y[target] = x[source]

    def _repeat(self, x: Floats, y: Floats) -> None:
        """The pattern beside a stretch goes on through it."""
        (a, b), period = self._stretch(self.rounds), self._length(_LONG)
        first = min(max(self._random.choice([a - period, b]), 0), self.rounds - period)
        y[a:b] = x[first + (self._time[a:b] - first) % period]

    def _wave(self, x: Floats, y: Floats) -> None:
        """A row takes turns with its opposite, or moves from lane to lane. The turns may lengthen, as steps shrink."""
        a, b = self._long_stretch() if self._often() else self._stretch(self.rounds)
        row, turn = x[self._below(self.rounds)], self._length(_LONG)
        phase = self._time[: b - a] // turn
        if self._often():
            power = self._random.uniform(0.5, 1)
            phase = ((self._time[a:b] ** power - a**power) * (self.rounds / 2) ** (1 - power) / power / turn).astype(
                int
            )
        rows = np.array([row, -row]) if len(row) == 1 or self._often() else row[self._lanes[:, None] - self._lanes]
        y[a:b] = rows[phase % len(rows)]

    def _copy(self, x: Floats, y: Floats) -> None:
        a, b = self._stretch(self.rounds)
        first = self._below(self.rounds - (b - a))
        y[a:b] = x[first : first + b - a]
