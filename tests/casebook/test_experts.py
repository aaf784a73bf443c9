"""The algorithms for expert advice on plain floats, and the strategies that attack them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import comb

from algorithms.fixed_share import decaying_mixing, fixed_share, generalised_share, start_mixing, uniform_mixing
from algorithms.ftpl import ftpl, gumbel_noise
from algorithms.hedge import doubling_hedge, epochs, hedge
from algorithms.meta_experts import grouped_meta_hedge, meta_experts, meta_hedge
from claims.problem_set2.problem5e import sum_log_z_fixed, sum_log_z_implied
from claims.problem_set2.quantities import comparators, distinct, is_final, last_seen, segments
from strategies import comparators as comparator_strategies
from strategies import losses, mixing

LONG = 10_000
LEARNERS = {
    "hedge": lambda loss: hedge(loss, 0.5),
    "doubling": doubling_hedge,
    "fixed share": lambda loss: fixed_share(loss, 0.5, 1e-4),
    "start mixing": lambda loss: generalised_share(loss, 0.5, start_mixing(1e-4))[0],
    "uniform mixing": lambda loss: generalised_share(loss, 0.5, uniform_mixing(1e-4))[0],
    "decaying mixing": lambda loss: generalised_share(loss, 0.5, decaying_mixing(1e-4))[0],
    "grouped meta-experts": lambda loss: grouped_meta_hedge(loss, np.array([1, 1, 1e30]), 3, 0.5),
    "ftpl": lambda loss: np.eye(3)[ftpl(loss, gumbel_noise(np.random.default_rng(0), 0.5, (3,)))],
}
horizons, widths = st.integers(1, 40), st.integers(1, 6)
briefly = settings(max_examples=40, deadline=None)


def assert_distributions(p):
    assert np.all(p >= 0)
    assert_allclose(p.sum(axis=-1), 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 1e12])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_long_run_stays_a_distribution_and_recovers(name, scale):
    """Expert 0 leads for a fifth of the run, by enough to underflow the weight of expert 1, who then wins the rest."""
    loss = scale * (1 - np.eye(3)[np.where(np.arange(LONG) < LONG // 5, 0, 1)])
    p = LEARNERS[name](loss)
    assert p.shape == loss.shape
    assert_distributions(p)
    assert p[LONG // 5 - 1, 0] > 0.99
    assert p[LONG * 4 // 5, 1] > 0.99


@pytest.mark.parametrize("name", LEARNERS)
def test_a_play_does_not_see_its_own_round(name):
    loss = np.random.default_rng(0).random((12, 3))
    changed = np.concatenate([loss[:6], 9 * (1 - loss[6:])])
    assert_allclose(LEARNERS[name](loss)[:7], LEARNERS[name](changed)[:7])


def test_ftpl_keeps_its_noise_under_a_huge_common_loss():
    assert_array_equal(ftpl(np.full((2, 3), 1e30), np.array([0, 1.0, 0])), [1, 1])


def test_doubling_restarts_after_each_power_of_two():
    assert epochs(9) == [(slice(0, 2), 2), (slice(2, 4), 4), (slice(4, 8), 8), (slice(8, 9), 16)]
    p = doubling_hedge(np.tile([0.0, 1.0], (9, 1)))
    assert_array_equal(np.flatnonzero(p[:, 0] == 0.5), [0, 2, 4, 8])
    assert_allclose(p[5, 0] / p[5, 1], np.exp(np.sqrt(np.log(2) / 8)))


@pytest.mark.parametrize("rule", [start_mixing, uniform_mixing, decaying_mixing])
def test_no_sharing_is_hedge(rule):
    loss = np.random.default_rng(0).random((20, 3))
    assert_allclose(generalised_share(loss, 0.7, rule(0))[0], hedge(loss, 0.7))


@pytest.mark.parametrize("S", [2, 3, 5, 6])
@pytest.mark.parametrize("sizes", [[1, 1], [1, 1, 2], [3, 1], [1, 0, 2]])
def test_grouping_agrees_with_listing_the_meta_experts(sizes, S):
    loss, group = np.random.default_rng(S).random((6, len(sizes))), np.repeat(np.arange(len(sizes)), sizes)
    listed = meta_hedge(loss[:, group], meta_experts(6, len(group), S, 2), 1.3)
    assert_allclose(grouped_meta_hedge(loss, np.array(sizes), S, 1.3), listed @ np.eye(len(sizes))[group])


def test_grouping_reaches_ten_million_experts():
    """Experts 0 and 1 take turns to be perfect. The expected loss comes from a separate program, in ball arithmetic."""
    loss = 1 - np.eye(3)[np.arange(120) // 40 % 2]
    p = grouped_meta_hedge(loss, np.array([1, 1, 10**7 - 2]), 3, np.sqrt(3 * np.log(80 * np.e) / 120))
    assert np.sum(p * loss) == pytest.approx(89.5311249758, rel=1e-11)


@pytest.mark.parametrize("S", [20, 30])
def test_the_bound_for_meta_experts_fails_with_many_more_switches_than_competitors(S):
    """The pinned witness stops at S = 10, since these take too long to certify in every run."""
    T, N = 20 * S, 10.0 ** (4 * S)
    loss = 1 - np.eye(3)[np.arange(T) // 20 % 2]
    log_members = np.log(comb(T - 1, S - 1)) + 2 * np.log(N)
    p = grouped_meta_hedge(loss, np.array([1, 1, N]), S, np.sqrt(log_members / T))
    assert np.sum(p * loss) > 2 * np.sqrt(T * S * np.log(2 * T * np.e / S))


def test_the_repair_holds_where_the_sum_of_log_z_fails():
    [point] = sum_log_z_implied.examples
    assert sum_log_z_implied(**point).outcome == "violated"
    assert sum_log_z_fixed(**point).holds


def test_a_sequence_is_described_by_its_comparators_and_not_its_labels():
    pool = np.array([[1, 0], [0.5, 0.5], [1, 0]])
    _, labels = comparators(pool, np.array([0, 2, 1, 1, 2]))
    assert (segments(labels), distinct(labels)) == (3, 2)
    assert_array_equal(last_seen(labels), [0, 1, 0, 3, 2])
    assert_array_equal(is_final(labels), [False, False, False, True, True])


@pytest.mark.parametrize(
    "kind", ["random_losses", "alternating", "against_the_leader", "switching", "stochastic_gap", "hard_losses"]
)
@briefly
@given(st.data(), horizons, widths)
def test_losses_stay_in_their_domain(kind, data, T, N):
    loss = data.draw(getattr(losses, kind)(T, N))
    assert loss.shape == (T, N)
    assert np.all((loss >= 0) & (loss <= 1))


@briefly
@given(st.data(), st.integers(1, 200), widths)
def test_the_leaders_are_charged_until_the_hero_is_released(data, T, N):
    loss = data.draw(losses.against_the_leader(T, N))

    def played_out(hero, head_start, charged):
        total = np.where(np.arange(N) == hero, -head_start, 0)
        for t, row in enumerate(loss):
            if not np.array_equal(row, np.isin(np.arange(N), np.argsort(total, kind="stable")[:charged])):
                return np.all(loss[t:] == (np.arange(N) != hero))
            total = total + row
        return True

    assert any(played_out(hero, start, int(loss[0].sum())) for hero in range(N) for start in range(9))


@settings(max_examples=5, deadline=None)
@given(losses.hard_losses(LONG, 4))
def test_losses_can_be_drawn_for_a_long_run(loss):
    assert loss.shape == (LONG, 4)


@briefly
@given(st.data(), horizons, widths)
def test_the_perfect_expert_never_errs(data, T, N):
    perfect = data.draw(st.integers(0, N - 1))
    loss = data.draw(losses.one_errs_at_a_time(T, N, perfect))
    assert loss.shape == (T, N)
    assert np.isin(loss, [0, 1]).all()
    assert not loss[:, perfect].any()


@briefly
@given(st.data(), horizons, widths, widths)
def test_comparators_stay_in_their_domain(data, T, n, N):
    labels = data.draw(comparator_strategies.returning(T, n))
    pool = data.draw(comparator_strategies.point_masses(n, N))
    assert (labels.shape, pool.shape) == ((T,), (n, N))
    assert np.isin(labels, range(n)).all()
    assert_distributions(pool)


@briefly
@given(st.data(), horizons)
def test_mixing_tables_weigh_only_the_past(data, T):
    table = data.draw(mixing.hard_mixing(T))
    assert_distributions(table)
    assert not np.triu(table, 1).any()
    assert_array_equal(mixing.as_table(mixing.as_mixing(table), T), table)


def test_any_table_gives_a_mixing():
    table = np.random.default_rng(0).dirichlet(np.ones(5), 5)
    assert_distributions(mixing.as_table(mixing.as_mixing(table), 5))
