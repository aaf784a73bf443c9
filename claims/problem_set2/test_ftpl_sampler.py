"""Problem 3 on floats: the real sampler picks each expert as often as Hedge's weights say.

This test is statistical. By Hoeffding's inequality and a union bound over the rates, rounds and experts, a correct
sampler fails it with probability at most FALSE_ALARM, whatever the seed.
"""

import numpy as np
import pytest

from algorithms.ftpl import ftpl, gumbel_noise
from algorithms.hedge import hedge

FALSE_ALARM = 1e-9
DRAWS = 200_000
RATES = [0.3, 1.0, 2.5]
# Three experts or more: with two, the difference of the noises is symmetric and its sign cannot be seen.
LOSS = np.array([[0, 1, 1, 0.5], [0, 1, 0.25, 1], [1, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 0]])
THRESHOLD = np.sqrt(np.log(2 * len(RATES) * LOSS.size / FALSE_ALARM) / (2 * DRAWS))


def largest_deviation(eta, sign):
    """Between how often an expert is played in a round and its weight, over independent runs of one draw each."""
    N = LOSS.shape[1]
    noise = gumbel_noise(np.random.default_rng(0), eta, (DRAWS, 1, N))
    played = ftpl(LOSS, sign * noise)
    return np.abs(np.mean(played[:, :, None] == np.arange(N), axis=0) - hedge(LOSS, eta)).max()


@pytest.mark.parametrize("eta", RATES)
def test_sampler_matches_hedge(eta):
    assert largest_deviation(eta, sign=1) <= THRESHOLD


@pytest.mark.parametrize("eta", RATES)
def test_flipped_noise_is_caught(eta):
    assert largest_deviation(eta, sign=-1) > 2 * THRESHOLD
