"""The bandit algorithms on plain floats, and the strategies that attack them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.bandits import play, replay, variation
from algorithms.ftrl import FTRL, anytime_rate, leader
from algorithms.log_barrier_doubling import LogBarrierDoubling
from algorithms.policies import histories, pulls
from algorithms.regularisers import HalfTsallis, LogBarrier, Tsallis
from claims.homework3 import problem1_shift, problem2_potential, problem2_regret, problem2_round
from claims.homework3.notation import expected_regret, over_the_run
from claims.homework3.problem3_regret import log_barrier
from claims.homework3.problem3_variation import total_variation
from lemmacheck import Claim, expect
from strategies.distributions import nearly_degenerate
from strategies.policies import reactive
from strategies.rates import near_limits

T, K = 10_000, 3
A = K * np.log(T)


@pytest.mark.parametrize("psi", [Tsallis(0.01), HalfTsallis(), Tsallis(0.99), LogBarrier()])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e12, 1e300])
def test_leader_is_a_distribution_at_any_scale(psi, scale):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        p = leader(psi, scale * np.array([-3.0, 5.0, -3.0, 1.0]), 0.5)
    assert p.sum() == pytest.approx(1, abs=1e-12)
    assert p[0] == p[2] >= p[3] >= p[1] >= 0


def test_leader_ignores_a_huge_common_loss():
    total = np.array([0.0, 1.0, 4.0])
    assert leader(HalfTsallis(), total + 2.0**50, 0.3) == pytest.approx(leader(HalfTsallis(), total, 0.3), rel=1e-12)


@pytest.mark.parametrize("psi", [HalfTsallis(), LogBarrier()])
def test_long_run_on_huge_losses(psi):
    estimates = 1e100 * np.random.default_rng(0).random((T, K))
    p = FTRL(psi, K, anytime_rate).iterates(estimates)
    assert p.min() > 0
    assert p.sum(axis=1) == pytest.approx(np.ones(T), abs=1e-12)
    assert np.array_equal(p[1:].argmax(axis=1), estimates.cumsum(axis=0)[:-1].argmin(axis=1))


@pytest.mark.parametrize(
    "learner",
    [
        lambda: FTRL(HalfTsallis(), K, anytime_rate),
        lambda: FTRL(LogBarrier(), K, np.sqrt(2 * A / T)),
        lambda: LogBarrierDoubling(K, T),
    ],
    ids=["tsallis", "log barrier", "doubling"],
)
def test_long_bandit_run_finds_the_best_arm(learner):
    rng, means = np.random.default_rng(0), np.array([0.7, 0.3, 0.7])
    run = play(learner(), (rng.random((T, K)) < means).astype(float), rng)
    # Uniform play would lose 2,667.
    assert np.sum(run.p @ (means - 0.3)) < np.sqrt(2 * T * A)
    assert run.p[-1, 1] > 0.95


def test_a_generator_samples_what_expect_sums():
    loss, runs = np.array([[1, 0], [0.5, 0.25], [1, 0]]), 4000
    learner, rng = log_barrier(2, 5.0), np.random.default_rng(0)
    sampled = np.mean([play(learner(), loss, rng).suffered.sum() for _ in range(runs)])
    # By Hoeffding's inequality, for totals in a range of 2.25, a correct sampler fails with a chance below 1e-9.
    radius = 2.25 * np.sqrt(np.log(2e9) / (2 * runs))
    assert abs(sampled - over_the_run(learner, loss, lambda run: run.suffered.sum())) < radius
    assert abs(sampled - loss.mean(axis=1).sum()) > radius


def test_replay_follows_the_path_of_play():
    loss = np.random.default_rng(1).uniform(0.1, 1, (50, K))
    run = play(FTRL(HalfTsallis(), K, anytime_rate), loss, np.random.default_rng(2))
    again = replay(FTRL(HalfTsallis(), K, anytime_rate), loss, run.estimates.argmax(axis=1))
    assert all(map(np.array_equal, run, again))


def test_doubling_starts_afresh_at_half_the_rate():
    learner = LogBarrierDoubling(2, 20)
    run = replay(learner, np.ones((20, 2)), [0] * 20)
    last = np.argmax(variation(*run).cumsum() > 8 * np.log(20))
    assert learner.eta == 1 / 4
    assert run.p[last, 0] < 0.01
    assert run.p[last + 1] == pytest.approx([1 / 2, 1 / 2])


def test_eq9_needs_a_growing_constant_beyond_one_round():
    """Tiny losses keep play uniform, so the constant must be about sqrt(T / (2 ln T))."""
    for rounds in (100, 1000):
        loss = np.tile([1 / rounds**2, 0], (rounds, 1))
        run = play(LogBarrierDoubling(2, rounds), loss, np.random.default_rng(0))
        regret = np.sum(run.p * loss)
        mean_variation = np.sum(run.p[:, 0] * 2 * run.p[:, 1] ** 2) / rounds**4
        ratio = regret / np.sqrt(2 * np.log(rounds) * mean_variation)
        assert ratio == pytest.approx(np.sqrt(rounds / (2 * np.log(rounds))), rel=0.01)


def test_shifted_regret_fails_over_ten_rounds_too():
    loss = np.array([[0.05, 0.05], [0.2, 0], [0, 0.5], *[[1, 0], [0, 1]] * 3, [1, 0]])
    learner = log_barrier(2, 1000)
    assert expected_regret(learner, loss) == pytest.approx(4.03501018451)
    assert 1 + 2 * np.log(10) / 1000 + 1000 * over_the_run(learner, loss, total_variation) == pytest.approx(
        3.04531237841
    )


def test_a_policy_has_an_entry_of_its_own_for_each_history():
    class Table(list):
        def __getitem__(self, history):
            self.append(history)
            return 0.5

    seen = Table()
    for cost in np.ndindex(2, 2, 2, 2):
        expect(lambda rng, cost=cost: pulls(seen, cost, rng))
    assert set(seen) == set(range(histories(4)))


def test_only_the_printed_proof_of_the_shifted_bound_rests_on_errata():
    assert "shifted_orthant_bound" in [step.name for step in problem1_shift.shifted_stability.steps if step.erratum]
    modules = problem2_potential, problem2_regret, problem2_round
    sound = [claim for module in modules for claim in vars(module).values() if isinstance(claim, Claim)]
    assert problem2_regret.tsallis_stochastic in sound
    assert not [
        step for claim in [problem1_shift.shifted_stability_reproved, *sound] for step in claim.steps if step.erratum
    ]


@settings(deadline=None, database=None)
@given(st.data(), st.integers(2, 8))
def test_nearly_degenerate_distributions_have_full_support(data, arms):
    p = data.draw(nearly_degenerate(arms))
    assert p.shape == (arms,)
    assert p.min() > 0
    assert p.sum() == pytest.approx(1, abs=1e-12)


@settings(deadline=None, database=None)
@given(st.data(), st.floats(1e-100, 1e100))
def test_rates_stay_within_their_limit(data, limit):
    assert 0 < data.draw(near_limits(limit)) <= limit


@settings(deadline=None, database=None)
@given(st.data(), st.integers(1, 5))
def test_reactive_policies_are_tables_of_chances(data, rounds):
    policy = data.draw(reactive(rounds))
    assert policy.shape == (histories(rounds),)
    assert np.all((policy >= 0) & (policy <= 1))
