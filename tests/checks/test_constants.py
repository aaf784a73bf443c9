"""Steps on constants: their work is counted, and it is noted when floats might settle them differently."""

import bisect
import math
from itertools import pairwise

import numpy as np
import pytest

from lemmacheck import expect, forall, integers, reals
from lemmacheck.search.sampled_judge import needed_averages
from lemmacheck.trace.reader import Reader


def reader_of(constant):
    return Reader(forall(T=integers(ge=1), x=reals())(lambda T, x: x * constant(T) <= 1))


def tenths_in_one(_):
    t = rounds = 0
    while t < 1:
        t, rounds = t + 0.1, rounds + 1
    return rounds


@pytest.mark.parametrize(
    "constant",
    [
        tenths_in_one,
        lambda T: 0.1 + 0.2 == 0.3,
        lambda T: int(0.3 / 0.1),
        lambda T: 0.3 // 0.1,
        lambda T: 0.3 % 0.1,
        lambda T: round(0.15 * 10),
        lambda T: math.ceil(math.log(125, 5)),
        lambda T: len(range(int(np.sqrt(4 - 1e-20)))),
        lambda T: len(np.arange(1, 1.3, 0.1)),
        lambda T: (1e16 + 1) - 1e16,
        lambda T: 1 - (1 - 1e-20),
        lambda T: np.sum(np.array([1e16, 1, -1e16])),
        lambda T: 1e400 / 1e399,
        lambda T: np.prod(np.arange(1, 30)) > 0,
        lambda T: np.argmin(np.array([0.1 + 0.2, 0.3])),
        lambda T: min([0, 1], key=lambda k: [0.1 + 0.2, 0.3][k]),
        lambda T: {0.3: 1}.get(0.1 + 0.2, 0),
        lambda T: len({0.3, 0.1 + 0.2}),
        lambda T: bisect.bisect_left([0.3], 0.1 + 0.2),
    ],
)
def test_a_step_that_floats_may_settle_differently_is_noted(constant):
    assert reader_of(constant).read({"T": 6}).sensitive_to_rounding


@pytest.mark.parametrize(
    "constant",
    [
        lambda T: 0.1 if T > 3 else 0.2,
        lambda T: sum(1 / t**2 for t in range(1, T + 1)),
        lambda T: np.sum(1 / np.sqrt(np.arange(1, T + 1))),
        lambda T: 0.1 * np.sum(1 - np.eye(T)),
        lambda T: np.sum(np.arange(T) % 3) + T // 2 + np.floor(T / 2),
        lambda T: len(range(math.ceil(np.sqrt(T)))),
        lambda T: min(0.1, 1 / T) < 0.3,
        lambda T: expect(lambda rng: rng.choice(3, p=np.ones(3) / 3)),
    ],
)
def test_an_ordinary_step_is_not(constant):
    assert not reader_of(constant).read({"T": 6}).sensitive_to_rounding


@pytest.mark.parametrize(
    "constant",
    [
        lambda T: np.sum(1 / np.arange(1, T + 1)),
        lambda T: sum(1 / t for t in range(1, T + 1)),
        lambda T: np.array([0.5] * T)[0],
        lambda T: len(range(int(np.sqrt(np.arange(T)).mean()))),
    ],
)
def test_work_on_constants_is_counted_and_watched(constant):
    small, large, seen = reader_of(constant), reader_of(constant), [0]
    small.read({"T": 20})
    large.read({"T": 4000}, seen.append)
    assert large.steps > max(1000, 10 * small.steps)
    assert max(later - earlier for earlier, later in pairwise([*seen, large.steps])) < 8000


def test_too_many_paths_are_sampled_before_they_are_walked():
    reader = reader_of(lambda T: expect(lambda rng: sum(rng.choice(2) for _ in range(T))))
    assert needed_averages(reader.read({"T": 20}))
    assert reader.steps < 1000


def test_a_long_first_path_alone_is_not_too_many():
    def wait(rng):
        return next((t for t in range(40) if rng.choice(2)), 40)

    assert forall(x=reals())(lambda x: expect(wait) == 1 - x / 2**40)(x=1).outcome == "holds"
