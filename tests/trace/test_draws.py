"""Each method of the `rng` in `expect` has the law of NumPy's, both over all paths and in samples."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from lemmacheck import ClaimError, check, expect, forall, integers, reals, root
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.search.sampled_judge import judge_of, needed_averages
from lemmacheck.trace.reader import Reader

FINITE = [
    lambda rng, x: rng.choice(3, p=[x, x, 1 - 2 * x]),
    lambda rng, x: rng.choice([2, 3, 7], size=(2, 2), p=[x, 0, 1 - x])[:, 0] @ np.array([1, 3]),
    lambda rng, x: rng.choice(range(2, 9, 3), 2).prod(),
    lambda rng, x: rng.choice(4, 2, False) @ np.array([1, 5]),
    lambda rng, x: rng.choice(4, size=2, replace=False, p=[x, 1 / 2, 0, 1 / 2 - x]) @ np.array([1, 5]),
    lambda rng, x: rng.choice(np.array([[1, 2], [5, x]])).sum(),
    lambda rng, x: rng.integers(5),
    lambda rng, x: rng.integers(-2, 2, size=2, endpoint=True).max(),
    lambda rng, x: rng.integers([0, 3], [2, 6]).prod(),
    lambda rng, x: rng.integers(1 + rng.integers(4)),
    lambda rng, x: rng.binomial(6, x),
    lambda rng, x: rng.binomial([1, 3], [x, 1 - x], size=(2, 2)).sum(),
    lambda rng, x: rng.binomial(rng.integers(4), x),
    lambda rng, x: rng.permutation(4) @ np.array([1, 2, 4, 8]),
    lambda rng, x: rng.permutation(np.array([[x, 1], [2, 3], [4, 9]]))[0].sum(),
    lambda rng, x: rng.choice(2, p=[4 * x, 1 - 4 * x]) if x < 1 / 4 else rng.integers(3),
]
CONTINUOUS = [
    lambda rng, x: rng.random(),
    lambda rng, x: (rng.random() < x) + (rng.random() < x),
    lambda rng, x: rng.random((2, 3)).max(),
    lambda rng, x: rng.uniform(-1, x),
    lambda rng, x: rng.uniform(high=[1, 2 + x], size=(2, 2)).sum(),
    lambda rng, x: rng.normal(x, 2),
    lambda rng, x: rng.normal(scale=np.array([1, x])).prod(),
    lambda rng, x: rng.standard_normal(3).sum(),
    lambda rng, x: rng.normal(rng.normal(), rng.exponential()),
    lambda rng, x: rng.laplace(1, x),
    lambda rng, x: rng.exponential(x, size=2).min(),
    lambda rng, x: rng.gumbel(x, 3),
    lambda rng, x: rng.beta(x, 2),
    lambda rng, x: np.argmax(rng.beta(1 + rng.integers(3, size=2), [1, x])),
    lambda rng, x: rng.binomial(10_000, x),
]
X = 0.3


def by_numpy(draw, count=3000):
    rng = np.random.default_rng(1)
    return np.array([draw(rng, X) for _ in range(count)], float)


def read(run):
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        return expect(lambda rng: run(rng, x)) <= 10**6

    return Reader(claim).statement_at({"x": "3/10"})


@pytest.mark.parametrize("draw", FINITE)
def test_few_paths_are_summed_exactly(draw):
    statement, point = read(lambda rng, x: draw(rng, x) ** np.array([1, 2]))
    assert not needed_averages(statement)
    moments = to_floats(settled(statement.nodes, [statement.links[0].sides[0].node], point)[0])
    samples = by_numpy(draw)[:, None] ** [1, 2]
    assert (np.abs(moments - samples.mean(axis=0)) <= 4.5 * samples.std(axis=0) / len(samples) ** 0.5).all()
    np.testing.assert_allclose(expect(lambda rng: draw(rng, X) ** np.array([1, 2])), moments, rtol=1e-12)


@pytest.mark.parametrize("draw", FINITE + CONTINUOUS)
def test_samples_have_the_law_of_numpy(draw):
    statement, point = read(lambda rng, x: draw(rng, x) + 0 * rng.random())
    (samples,) = judge_of(statement).rule(point).samples
    samples.extend(2)
    assert ks_2samp(samples.values.round(9), by_numpy(draw).round(9), method="asymp").pvalue > 1e-4


def test_on_plain_floats_a_continuous_run_is_sampled():
    assert expect(lambda rng: rng.normal(3), between=None) == pytest.approx(3, abs=0.15)


def test_a_stated_range_lets_a_dear_run_be_sampled_and_a_cheap_one_stays_exact():
    @forall(T=integers(ge=1, le=16))
    def claim(T):
        return expect(lambda rng: sum(rng.choice(2) for _ in range(T)), between=(0, T)) == T / 2

    assert [bool(needed_averages(Reader(claim).read({"T": T}))) for T in (8, 16)] == [False, True]


def branching(rng):
    if rng.random() < 1 / 2:
        return 1
    return 0


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        (lambda x: expect(lambda rng: rng.poisson(1)), "does not read rng.poisson.*gumbel"),
        (lambda x: expect(lambda rng: rng.random(), between=1), "between= is not a finite range"),
        (lambda x: expect(lambda rng: rng.random(), between=(0, np.inf)), "between= is not a finite range"),
        (lambda x: expect(lambda rng: rng.random(), between=([0, 0], 1)), "do not fit a result"),
        (lambda x: expect(lambda rng: rng.normal([0, 1], size=3).sum()), "shape"),
        (lambda x: expect(lambda rng: rng.integers(x)), "Make it an integer"),
        (lambda x: expect(lambda rng: rng.choice(2, 3, replace=False).sum()), "take 3 of 2 options"),
        (lambda x: expect(branching, between=(0, 1)), r"test_draws.py:\d+: This branches on a sampled draw"),
        (lambda x: expect(branching), r"test_draws.py:\d+: .*cannot be sampled. This branches"),
        (lambda x: root(lambda t: t - expect(lambda rng: t * rng.random()), 0, 1), "stands in a root"),
        (lambda x: expect(lambda a: a.random() * expect(lambda b: b.random())), "another sampled run"),
        (lambda x: expect(lambda a: a.choice(2) * expect(lambda b: b.random())), "another sampled run"),
        (lambda x: expect(lambda rng, seen=[]: seen.append(1) or rng.random(), between=(0, 1)), "that is sampled"),
    ],
)
def test_what_cannot_be_sampled_is_refused(quantity, message):
    with pytest.raises(ClaimError, match=message):
        check(forall(x=reals(ge=1, le=2))(lambda x: quantity(x) <= 9))
