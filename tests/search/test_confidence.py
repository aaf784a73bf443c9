"""The bounds on an expectation fail no more often than they say, whatever the law."""

import numpy as np
import pytest

from lemmacheck.search.confidence import Moments

LAWS = {
    "a fair coin": (lambda rng, shape: 1.0 * (rng.random(shape) < 0.5), 0.5),
    "a rare event": (lambda rng, shape: 1.0 * (rng.random(shape) < 0.002), 0.002),
    "rare, beside noise": (lambda rng, shape: 0.9 * (rng.random(shape) < 0.01) + rng.random(shape) / 1e3, 0.0095),
    "uniform": (lambda rng, shape: rng.random(shape), 0.5),
    "skewed": (lambda rng, shape: rng.random(shape) ** 20, 1 / 21),
}


def bounds(samples, risk):
    return Moments.of(samples).bounded(np.zeros(()), np.ones(()), risk)


@pytest.mark.parametrize("law", LAWS)
def test_the_bounds_hold_at_all_counts_at_once(law):
    draw, mean = LAWS[law]
    rng, misses = np.random.default_rng(0), 0
    for _ in range(200):
        samples = draw(rng, 1024)
        misses += not all(lo <= mean <= hi for lo, hi in (bounds(samples[:n], 0.1) for n in (4, 16, 64, 256, 1024)))
    assert misses <= 20


def test_the_bounds_are_no_narrower_than_the_binomial_law_allows():
    """If the bounds rule a chance out, so must the exact tail."""
    from scipy.stats import binom

    for heads in (0, 1, 30, 500, 999, 1000):
        lo, hi = bounds(1.0 * (np.arange(1000) < heads), 1e-12)
        assert heads == 0 or binom.sf(heads - 1, 1000, lo) <= 1e-12
        assert heads == 1000 or binom.cdf(heads, 1000, hi) <= 1e-12


def test_a_tenth_of_the_range_takes_a_few_thousand_samples_at_worst_and_a_few_hundred_at_best():
    lo, hi = bounds(np.tile([0.0, 1.0], 1024), 1e-12)
    assert 0.4 < lo < hi < 0.6
    lo, hi = bounds(np.full(512, 0.5), 1e-12)
    assert 0.4 < lo < hi < 0.6


def test_a_bound_does_not_depend_on_the_far_end():
    moments = Moments.of(np.random.default_rng(0).random(500))
    near, far = (moments.bounded(np.zeros(()), np.full((), hi), 1e-12)[0] for hi in (1, 1e9))
    assert near == far
