"""The plainest points are tried at the largest size, whatever the seed."""

from itertools import islice

import numpy as np
import pytest

from lemmacheck import check, forall, integers, reals, simplex
from lemmacheck.effort import Effort
from lemmacheck.search.plain import plain_points
from lemmacheck.search.space import Space
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk

T, N = 6, 3
EARLY, EVEN = np.arange(T) < T // 2, np.arange(T) % 2 == 0


def favouring(winners):
    return 1 - np.eye(N)[winners]


PLAIN = {
    "all at the lower bound": np.zeros((T, N)),
    "all at the upper bound": np.ones((T, N)),
    "constant": np.full((T, N), 0.5),
    "one good expert": favouring([0] * T),
    "one bad expert": 1 - favouring([N - 1] * T),
    "one switch of the good expert": favouring(np.where(EARLY, 0, N - 1)),
    "good experts in turn": favouring(np.where(EVEN, 0, N - 1)),
    "one switch of all": np.outer(EARLY, np.ones(N)),
    "all alternate": np.outer(EVEN, np.ones(N)),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_pattern_meets_a_vertex_and_an_ordinary_rate(name):
    claim = forall(loss=reals(ge=0, le=1, shape=(T, N)), u=simplex(N), eta=reals(gt=0))(lambda loss, u, eta: eta > 0)
    space = Space(Reader(claim).read({}))
    points = [space.point(z) for z in next(plain_points(space)).T]
    assert {"loss": PLAIN[name].tolist(), "u": [1, 0, 0], "eta": 1} in points


@pytest.mark.parametrize("seed", range(3))
def test_one_plain_point_of_the_largest_size_is_found(seed):
    @forall(T=integers(ge=1, le=300), loss=lambda T: reals(ge=0, le=1, shape=(T, 8)), u=simplex(8))
    def claim(T, loss, u):
        return np.floor(np.sum(loss.mean(axis=1) - loss @ u) * 8 / 7) < 300

    result = check(claim, seed=seed)
    assert (result.verdict, result.witness["T"]) == ("refuted", 300)


def test_a_top_that_is_slow_to_judge_comes_last():
    claim = forall(n=integers(ge=1, le=1500), x=reals(ge=0))(lambda n, x: np.sum(x * np.ones((n, n))) >= 0)
    walk = SizeWalk(Reader(claim), effort := Effort(work=10))
    statements = iter(walk)
    assert {"n": 1500} not in [statement.sizes for statement in islice(statements, 5)] and not walk.top_pending()
    effort.count(effort.left)
    assert walk.top_pending() and next(statements).sizes == {"n": 1500}
    assert not walk.top_pending() and {"n": 1500} not in [sizes for sizes, _ in walk.skipped]


def test_each_declared_top_is_reached_though_the_small_sizes_are_dear():
    @forall(K=integers(ge=2, le=3), T=lambda K: integers(ge=1, le=120 // K), x=reals(ge=0))
    def claim(K, T, x):
        return sum(x / t for t in range(1, 2000 + K * T)) >= x

    evidence = check(claim).evidence
    assert {"K": 3, "T": 40} in evidence.sizes and {"K": 2, "T": 60} in evidence.sizes and not evidence.skipped
