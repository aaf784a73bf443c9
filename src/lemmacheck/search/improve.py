"""Climbing from a witness that is known already to a better one. The caller has the judge rule on what this gives."""

from collections.abc import Callable

import numpy as np

from lemmacheck.search.charts import EDGE, Floats
from lemmacheck.search.climbing import descend, evolve
from lemmacheck.search.moves import Mover
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import RELATIVE, Aim, Batch, Scorer

Rank = Callable[[Batch], Floats]
"""A number for each point: the lower the better, and infinite for one that will not do."""
_PATIENCE = 60
"""Rounds without a gain worth having, after which an exact climb ends."""


def extremeness(z: Floats, usual: float) -> Floats:
    """How far each coordinate lies beyond the `usual` ones. A bound itself is not extreme."""
    return np.where(np.abs(z) >= EDGE, 0.0, np.log1p((np.abs(z) - usual).clip(0)))


def _mover(scorer: Scorer) -> Mover:
    return Mover(Samplers(scorer.space, scorer.rng, patterns=True))


def improve(
    scorer: Scorer, starts: Floats, rank: Rank, rounds: int, *, gradients: bool, floor: float = RELATIVE
) -> list[Batch]:
    """The points after each stage, the last stage first, with their ranks for scores. Empty if no start will do."""
    aim, count = Aim("improving", floor), starts.shape[1]
    batch: Batch = scorer.probe(scorer.space.clip(starts), aim)
    if gradients:
        batch = batch.plus(descend(scorer, batch.z[:, : max(4, count // 2)], aim, rounds))
    ranks = rank(batch)
    if not (usable := int((ranks < np.inf).sum())):
        return []
    chosen = np.argsort(ranks)[np.arange(count) % max(1, min(usable, count // 4))]
    evolved = evolve(scorer, _mover(scorer), Batch(batch.z[:, chosen], batch.score[chosen]), aim, rounds, rank)
    return [evolved, Batch(batch.z, ranks)]


def improve_exactly(scorer: Scorer, z: Floats, merit: Callable[[Floats], float], rounds: int) -> Floats:
    """One chain of mutations that raises a merit which floats cannot compute. Returns where it ends."""
    rng, mover = scorer.rng, _mover(scorer)
    best, step, last, idle = merit(z), 0.3, None, 0
    for _ in range(rounds):
        step = step * np.exp(rng.normal()) if rng.random() < 0.5 else 10 ** rng.uniform(-3, 0.5)
        if last is not None:  # what has just worked is tried again, twice as far
            moved = z + 2 * last
        elif rng.random() < 0.4:
            moved = mover.towards_a_limit(z)
        else:
            moved = mover.move(z[:, None], np.array([step]), z[:, None])[:, 0]
        moved, last, idle = scorer.space.clip(moved[:, None])[:, 0], None, idle + 1
        if (moved != z).any() and (new := merit(moved)) > best:
            idle = 1 if new > best + 1e-3 + best / 1000 else idle
            z, best, last = moved, new, moved - z
        if idle > _PATIENCE:
            break
    return z
