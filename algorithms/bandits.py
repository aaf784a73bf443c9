"""Multi-armed bandits: importance-weighted estimates, and runs on a NumPy `Generator` or under `expect`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from algorithms.regularisers import Array


class Learner(Protocol):
    def distribution(self) -> Array: ...

    def update(self, estimate: Array) -> None: ...


class Run(NamedTuple):
    """What happened, a row a round."""

    p: Array
    estimates: Array
    suffered: Array


def importance_weighted(p: Array, arm: int, loss: Array) -> Array:
    """The unbiased estimate of the vector `loss` from its entry for `arm`, which was drawn from p."""
    return np.where(np.arange(len(p)) == arm, loss[arm] / p[arm], 0)


def variation(p: Array, estimate: Array, suffered: Array) -> Array:
    """The log-barrier local norm, squared, of the estimate less the suffered loss. Arms lie along the last axis."""
    shifted = estimate - np.expand_dims(suffered, -1)
    return np.asarray(np.sum((p * shifted) ** 2, axis=-1))


def play(learner: Learner, losses: Array, rng: np.random.Generator) -> Run:
    """Run against an oblivious adversary, with the arms drawn by `rng`."""
    return _run(learner, losses, lambda t, p: rng.choice(len(p), p=p))


def replay(learner: Learner, losses: Array, arms: Sequence[int]) -> Run:
    """The one path of `play` on which these arms are drawn."""
    return _run(learner, losses, lambda t, p: arms[t])


def _run(learner: Learner, losses: Array, draw: Callable[[int, Array], int]) -> Run:
    played, estimates, suffered = [], [], []
    for t, loss in enumerate(losses):
        p = learner.distribution()
        arm = draw(t, p)
        played.append(p)
        estimates.append(importance_weighted(p, arm, loss))
        suffered.append(loss[arm])
        learner.update(estimates[-1])
    return Run(np.stack(played), np.stack(estimates), np.stack(suffered))
