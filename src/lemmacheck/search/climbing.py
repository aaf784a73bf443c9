"""Ways to lower the margin from many starts at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lemmacheck.search.arena import INFEASIBLE, Aim, Arena, Batch
from lemmacheck.search.moves import Mover

Array = Any
_MEMORY = 6


def evolve(
    arena: Arena, mover: Mover, start: Batch, aim: Aim, rounds: int, rank: Callable[[Batch], Array] | None = None
) -> Batch:
    """Independent chains of mutations, with steps over seven decades. Now and then the worst give way to the best."""
    rng, z, count = arena.rng, start.z, start.z.shape[1]
    score = rank(start) if rank else start.score
    steps = 10 ** rng.uniform(-2, 1, count)
    # Where an evaluation is dear, each batch tries several kinds of move.
    groups = int(np.clip(arena.step_work / 5e-4, 1, min(12, count // 2)))
    cuts = [slice(k * count // groups, (k + 1) * count // groups) for k in range(groups)]
    for round_ in range(1, rounds + 1):
        tried = np.where(
            rng.random(count) < 0.7, steps * np.exp(rng.normal(size=count)), 10 ** rng.uniform(-5.5, 1.5, count)
        )
        moved = arena.space.clip(np.concatenate([mover.move(z[:, cut], tried[cut], z) for cut in cuts], axis=1))
        batch = arena.probe(moved, aim, np.inf if rank else score)
        new = rank(batch) if rank else batch.score
        steps = np.where(new < score, tried.clip(1e-12, 30), steps * 0.93)
        z, score = np.where(new <= score, moved, z), np.minimum(new, score)
        if round_ % max(2, rounds // 10) == 0:
            order = np.argsort(score)
            worst, best = order[-(count // 3) :], order[rng.integers(max(1, count // 4), size=count // 3)]
            z[:, worst], score[worst], steps[worst] = z[:, best], score[best], steps[best]
    return Batch(z, start.goals, None, score, score)


def _penalty(weight: Array) -> Callable[[Array], tuple[Array, Array]]:
    """A quadratic penalty that starts a little inside the hypotheses, so that its minimum tends to meet them."""

    def penalty(slacks: Array) -> tuple[Array, Array]:
        shortfall = np.maximum(1 / weight - slacks, 0)
        return weight * (shortfall * shortfall).sum(axis=0), -2 * weight * shortfall

    return penalty


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def descend(arena: Arena, z: Array, aim: Aim, rounds: int) -> Batch:
    """L-BFGS on every column at once. Under hypotheses the penalty rises in stages, which repairs thin ones."""
    stages = [1.0] if arena.space.slacks is None else [1.0, 30.0, 1e3]
    weight = 10 ** arena.rng.uniform(1, 3.5, z.shape[1])
    for factor in stages:
        batch = _quasi_newton(arena, z, aim, rounds // len(stages), _penalty(weight * factor))
        z = batch.z
    return batch


def _quasi_newton(arena: Arena, z: Array, aim: Aim, rounds: int, penalty: Any) -> Batch:
    batch, merit, gradient = arena.slope(z, aim, penalty)
    score, count = batch.score, z.shape[1]
    moves, changes = np.zeros((2, _MEMORY, *z.shape))
    curvatures = np.zeros((_MEMORY, count))
    scale, step = 0.5 / (np.abs(gradient).max(axis=0) + 1e-300), np.ones(count)
    checkpoint = merit
    for round_ in range(1, rounds + 1):
        arena.charge(1e-4 + 5e-8 * z.size)
        direction, depth, shares = -gradient, min(round_ - 1, _MEMORY), []
        for k in range(depth):
            shares.append(curvatures[k] * _dot(moves[k], direction))
            direction = direction - shares[k] * changes[k]
        direction = direction * scale
        for k in reversed(range(depth)):
            direction += (shares[k] - curvatures[k] * _dot(changes[k], direction)) * moves[k]
        length = np.abs(direction).max(axis=0)
        step = np.minimum(step, 8 / (length + 1e-300))
        moved = arena.space.clip(z + step * direction)
        batch, new, slope = arena.slope(moved, aim, penalty)
        better = new < merit
        move, change = moved - z, slope - gradient
        bend = _dot(move, change)
        learnt = better & (bend > 0)
        for history, latest in ((moves, move), (changes, change), (curvatures, 1 / bend)):
            np.copyto(history[1:], history[:-1].copy(), where=learnt)
            np.copyto(history[0], latest, where=learnt)
        scale = np.where(learnt, bend / _dot(change, change), scale)
        step = np.where(learnt, np.minimum(1.0, step * 4), np.where(better, step * 3, step * 0.25))
        z, gradient = np.where(better, moved, z), np.where(better, slope, gradient)
        merit, score = np.where(better, new, merit), np.where(better, batch.score, score)
        if round_ % 12 == 0:
            # Stop when no column is still closing a fair share of its distance to zero.
            if not (checkpoint - merit > 0.01 * np.abs(merit) + 1e-14).any():
                break
            checkpoint = merit
    return Batch(z, batch.goals, None, score, score)


def sharpen_in_balls(arena: Arena, mover: Mover, z: Array, rounds: int) -> None:
    """One chain of mutations scored by the judge, for margins too small for floats."""
    rng, best, step = arena.rng, np.inf, np.ones(1)
    moved = z = z[:, None]
    for _ in range(rounds):
        ruling = arena.submit_at(moved[:, 0], "climbing in ball arithmetic")
        margin = arena.judge.margin(ruling, but_ties=True) if ruling and ruling.outcome.holds else None
        if margin is not None and margin < best:
            z, best = moved, margin
        step = 10 ** rng.uniform(-4, 0.5, 1)
        moved = arena.space.clip(mover.move(z, step, z) if rng.random() < 0.7 else z + rng.normal(size=z.shape) * step)


def feasible(batch: Batch) -> Array:
    return batch.score < INFEASIBLE
