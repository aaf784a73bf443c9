"""An arbitrary randomised algorithm for the two-armed bandits in which arm 0 costs 1/2 and arm 1 costs 0 or 1.

A round can go three ways: arm 0, arm 1 at a loss of 0, arm 1 at a loss of 1. A policy is a table that gives the
chance of arm 1 after each history of such rounds, the histories in breadth-first order.
"""

from collections.abc import Sequence

import numpy as np


def histories(T: int) -> int:
    """The number of histories of fewer than T rounds."""
    return sum(3**t for t in range(T))


def pulls(policy: Sequence[float], cost: Sequence[int], rng: np.random.Generator) -> list[int]:
    """The arm played in each round, if arm 1 costs `cost[t]` in round t."""
    history, arms = 0, []
    for loss in cost:
        chance = policy[history]
        arms.append(rng.choice(2, p=[1 - chance, chance]))
        history = 3 * history + 1 + arms[-1] * (1 + loss)
    return arms
