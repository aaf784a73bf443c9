"""Ways to lower the margin from many starts at once."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from lemmacheck import costs
from lemmacheck.core import limits
from lemmacheck.graphs.gaps import least_gap
from lemmacheck.search.charts import Floats, Indices
from lemmacheck.search.judge_queue import JudgeQueue
from lemmacheck.search.moves import Mover
from lemmacheck.search.scorer import Aim, Batch, Penalty, Scorer

Step = tuple[Floats, Floats, Floats]
"""A move, the change of the gradient along it, and one over their product."""
_TALL = 16
"""The rows for each column from which a batch is faster to work on column by column."""
_MEMORY = 10
"""The steps that L-BFGS remembers."""
_OWN_STEP, _AFTER_A_MISS = 0.7, 0.93
"""The chance that a chain tries a step like its last good one; and what a miss multiplies that step by."""
_AVOID_TIES = 0.6
"""The chance that a run of mutations favours the chains that are not at a tie."""
_WORK_OF_A_MOVE, _MOST_MOVES = 5e-4, 12
"""A batch tries one kind of move for each so much of its work."""
_LONG_SEQUENCE = 32
_STAGES, _HEAVIER = 8, 8
"""Of the method of multipliers: how many there are at most, and the factor on the penalty from each to the next."""
_LONGEST_STEP = 8
"""In any one coordinate."""
_REVIEW, _FAIR_SHARE = 12, 0.02
"""Every so many steps, a descent stops unless some column has closed this share of its distance to zero."""


def evolve(
    scorer: Scorer, mover: Mover, start: Batch, aim: Aim, rounds: int, rank: Callable[[Batch], Floats] | None = None
) -> Batch:
    """Independent chains of mutations, with steps over seven decades. Now and then the worst give way to the best."""
    z: Floats = start.z
    rng, count = scorer.rng, z.shape[1]
    score = rank(start) if rank else start.score
    steps = np.power(10, rng.uniform(-2, 1, count))
    # Where an evaluation is dear, each batch tries several kinds of move.
    groups = int(np.clip(scorer.step_work / _WORK_OF_A_MOVE, 1, min(_MOST_MOVES, count // 2)))
    cuts = [slice(k * count // groups, (k + 1) * count // groups) for k in range(groups)]
    # A tie is an easy place to get to, and seldom a way further. Some runs favour the chains not at one.
    tie = 10 ** rng.uniform(-12, -3) if not rank and rng.random() < _AVOID_TIES else -np.inf
    for round_ in range(1, rounds + 1):
        tried = np.where(
            rng.random(count) < _OWN_STEP, steps * np.exp(rng.normal(size=count)), 10 ** rng.uniform(-5.5, 1.5, count)
        )
        moved = scorer.space.clip(np.concatenate([mover.move(z[:, cut], tried[cut], z) for cut in cuts], axis=1))
        batch = scorer.probe(moved, aim, np.inf if rank else score)
        new = rank(batch) if rank else batch.score
        steps = np.where(new < score, tried.clip(1e-12, 30), steps * _AFTER_A_MISS)
        z, score = np.where(new <= score, moved, z), np.minimum(new, score)
        if round_ % max(2, rounds // 10) == 0:
            order = np.argsort(np.where((score < tie) & (score > score.min()), 1.0, score))
            worst, best = order[-(count // 3) :], order[rng.integers(max(1, count // 4), size=count // 3)]
            z[:, worst], score[worst], steps[worst] = z[:, best], score[best], steps[best]
    return Batch(z, score)


def _penalty(weight: Floats, shift: Floats) -> Penalty:
    """A quadratic penalty that starts `shift` inside the hypotheses."""

    def penalty(slacks: Floats) -> tuple[Floats, Floats]:
        shortfall = np.maximum(shift - slacks, 0)
        return weight * (shortfall * shortfall).sum(axis=0), -2 * weight * shortfall

    return penalty


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", a, b))


class _Smoother:
    """A preconditioner. In half of the columns it lets a long sequence bend as a whole, as a random walk would."""

    def __init__(self, scorer: Scorer, count: int) -> None:
        self._long = [block for block in scorer.space.blocks if block.variable.shape[:1] >= (_LONG_SEQUENCE,)]
        self._strength = 10 ** scorer.rng.uniform(-2.5, 0.5, count)[1::2]

    def _sequences(self, v: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For those columns: a view of each long sequence, and its sums from each round to the end."""
        for block in self._long:
            lanes = v[block.rows].reshape(block.variable.shape[0], -1, v.shape[1], copy=False)[..., 1::2]
            yield lanes, lanes[::-1].cumsum(axis=0)[::-1]

    def __call__(self, v: Floats) -> Floats:
        v = v.copy(order="K") if self._long else v
        for lanes, tails in self._sequences(v):
            lanes += self._strength * tails.cumsum(axis=0)
        return v

    def squared_norm(self, v: Floats) -> Floats:
        """The product of each column with its smoothed self."""
        total = _dot(v, v)
        for _, tails in self._sequences(v):
            total[1::2] += self._strength * np.einsum("tlj,tlj->j", tails, tails)
        return total


def descend(scorer: Scorer, z: Floats, aim: Aim, rounds: int) -> Batch:
    """L-BFGS on every column at once. Hypotheses are met by the method of multipliers, which repairs thin ones."""
    # The thinner the admissible set, the heavier the penalty has to be.
    z, weight = scorer.space.clip(z), np.power(10, 8 * scorer.rng.random(len(z.T)) ** 2)
    shift = 0.1 / weight
    lowest = np.inf
    for stage in range(_STAGES):
        batch, slacks = _quasi_newton(scorer, z, aim, rounds, _penalty(weight, shift))
        if slacks is None or not ((slacks < shift).any(axis=0) & (batch.score > 1e-12)).any():
            break
        before, lowest = lowest, batch.score.min()
        if stage >= 3 and not lowest < before / 2:
            break
        z, weight = batch.z, weight * _HEAVIER
        shift = np.fmax(shift - slacks, 0) / _HEAVIER + 0.03 / weight
    return batch


def _remembering(history: list[Step], latest: Step, but: Indices) -> list[Step]:
    """The history with one more step in front. The columns `but` keep theirs as it is."""
    longer = [latest, *history]
    if len(but):
        for newer, older in pairwise(longer):
            for target, source in zip(newer, older):
                target[..., but] = source[..., but]
        for oldest in longer[-1]:
            oldest[..., but] = 0.0
    return longer[: min(_MEMORY, 1 + limits.BATCH_BYTES // (2 * latest[0].nbytes))]


def _quasi_newton(scorer: Scorer, z: Floats, aim: Aim, rounds: int, penalty: Penalty) -> tuple[Batch, Floats | None]:
    """The points that it ends at, and their slacks."""
    # NumPy is fast only along a long axis, so a few long columns are each kept in one piece.
    laid_out = np.asfortranarray if len(z) > _TALL * z.shape[1] else np.ascontiguousarray
    batch, merit, gradient = scorer.slope(z, aim, penalty)
    z, gradient = laid_out(z), laid_out(gradient)
    score, slacks, count = batch.score, batch.slacks, z.shape[1]
    history: list[Step] = []
    smooth = _Smoother(scorer, count)
    scale, step = 0.5 / (np.abs(smooth(gradient)).max(axis=0) + 1e-300), np.ones(count)
    checkpoint = merit
    for round_ in range(1, rounds + 1):
        scorer.charge(costs.QUASI_NEWTON_STEP.of(z.size))
        direction, shares = -gradient, []
        for move, change, curvature in history:
            shares.append(curvature * _dot(move, direction))
            direction -= shares[-1] * change
        direction = smooth(direction) * scale
        for (move, change, curvature), share in zip(history[::-1], shares[::-1]):
            direction += (share - curvature * _dot(change, direction)) * move
        length = np.abs(direction).max(axis=0)
        step = np.minimum(step, _LONGEST_STEP / (length + 1e-300))
        moved = scorer.space.clip(z + step * direction)
        batch, new, slope = scorer.slope(moved, aim, penalty)
        better, slope = new < merit, laid_out(slope)
        move, change = moved - z, slope - gradient
        bend = _dot(move, change)
        # A step that overshoots a kink tells of the kink, and must not shrink the steps along it.
        learnt = (bend > 0) & (new < merit + np.abs(merit) / 2)
        scale = np.where(learnt, np.maximum(bend / smooth.squared_norm(change), 0.92 * scale), scale)
        history = _remembering(history, (move, change, 1 / bend), np.flatnonzero(~learnt))
        step = np.where(
            better, np.where(learnt, np.minimum(1.0, step * 4), step * 3), step * np.where(learnt, 0.6, 0.25)
        )
        z, gradient = np.where(better, moved, z), np.where(better, slope, gradient)
        merit, score = np.where(better, new, merit), np.where(better, batch.score, score)
        slacks = None if batch.slacks is None or slacks is None else np.where(better, batch.slacks, slacks)
        if round_ % _REVIEW == 0:
            if not (checkpoint - merit > _FAIR_SHARE * np.abs(merit) + 1e-14).any():
                break
            checkpoint = merit
    return Batch(z, score), slacks


def climb_in_balls(queue: JudgeQueue, mover: Mover, z: Floats, rounds: int) -> Floats:
    """One chain of mutations scored by the judge, for margins too small for floats. Returns where it ends."""
    scorer, rng, best = queue.scorer, queue.scorer.rng, np.inf
    moved = z = z[:, None]
    for _ in range(rounds):
        ruling = queue.submit_at(moved[:, 0], "climbing in ball arithmetic", again=moved is z)
        margin = least_gap(scorer.judge.statement, ruling, but_ties=True) if ruling and ruling.outcome.holds else None
        if margin is not None and margin < best:
            z, best = moved, margin
        # Near equality, what matters is on the scale of the square root of the margin.
        step = 10 ** rng.uniform(-1.5, 1.5, 1) * (best**0.5 if best < 1 and rng.random() < 0.4 else 0.1)
        moved = scorer.space.clip(mover.move(z, step, z) if rng.random() < 0.75 else mover.narrow(z))
    return z[:, 0]
