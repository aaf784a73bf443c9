r"""Problem 3(c): regret in terms of the variation $V = \sum_t v_t$, doubling, and the best of both worlds.

The sheet does not spell out its doubling trick; `LogBarrierDoubling` is a reconstruction. As before, $A = K \ln T$.
"""

import numpy as np

from algorithms.bandits import importance_weighted, replay, variation
from algorithms.log_barrier_doubling import LogBarrierDoubling
from claims.homework3.notation import (
    arm,
    but,
    estimated_regret,
    exact_regret,
    few_arms,
    few_rounds,
    over_the_run,
    regret_beside,
)
from claims.homework3.problem2_potential import constant_rate_recovery
from claims.homework3.problem2_regret import self_bounding_algebra
from claims.homework3.problem3_regret import (
    log_barrier,
    smoothed,
    smoothed_comparator_bias,
    smoothed_comparator_penalty,
    smoothed_regret,
)
from claims.homework3.problem3_round import (
    log_barrier_shifted_step,
    log_barrier_shifted_step_fixed,
    round_variation_at_most_two,
    total_variation_bound,
)
from lemmacheck import assume, erratum, example, forall, integers, reals, simplex, uses
from strategies.losses import losses
from strategies.rates import rates


def total_variation(run):
    return np.sum(variation(run.p, run.estimates, run.suffered))


def bounded_variation(run):
    """$V$ in the form of `round_variation_at_most_two`, which a fault in the learner's estimates cannot inflate."""
    drawn = run.estimates != 0  # a round with no loss adds nothing
    return run.suffered**2 @ np.sum((drawn - run.p) ** 2, axis=1)


def regret_and_variation(learner, loss):
    r"""$R$ and $\mathbb{E} V$, at any horizon."""
    return regret_beside(learner, loss, lambda run: [bounded_variation(run)], [2 * len(loss)])


def doubling(K, T):
    return lambda: LogBarrierDoubling(K, T)


def least_gap(gap, s):
    r"""$\Delta_{\min}$, over the arms other than $s$."""
    return 1 / np.max(but(s, 1 / gap))


@erratum(
    "Homework 3, 3(c), first display. It is printed with no limit on eta, and needs one: at a high rate the algorithm "
    "follows the leader, and V hardly sees it lose. The sheet points to the argument of 1(d), which has a limit, so "
    "one is probably meant. The witness lies far outside that range, and there is none with eta at most 1.",
    repair="log_barrier_shifted_regret_fixed",
)
@example(K=2, T=7, eta=1000, loss=[["1/40", "1/40"], ["1/10", 0], [0, "3/10"], ["1/2", 0], [0, 1], [1, 0], [0, 1]])
@uses(log_barrier_shifted_step, constant_rate_recovery, smoothed_comparator_penalty, smoothed_comparator_bias)
@forall(K=integers(ge=2, le=3), T=integers(ge=1, le=7), eta=reals(gt=0), loss=lambda T, K: losses(T, K))
def log_barrier_shifted_regret(K, T, eta, loss):
    r"""Problem 3(c), first display: $R \le 1 + A/\eta + \eta \mathbb{E} V$."""
    learner = log_barrier(K, eta)
    return exact_regret(learner, loss) <= 1 + K * np.log(T) / eta + eta * over_the_run(learner, loss, total_variation)


@uses(log_barrier_shifted_step_fixed, constant_rate_recovery, smoothed_comparator_penalty, smoothed_regret)
@forall(T=integers(ge=1, le=300), K=few_arms, eta=rates(1), loss=lambda T, K: losses(T, K))
def log_barrier_shifted_regret_fixed(K, T, eta, loss):
    r"""Problem 3(c), repaired: $R \le 1 + A/\eta + \eta \mathbb{E} V$ for $\eta \le 1$."""
    R, V = regret_and_variation(log_barrier(K, eta), loss)
    return R <= 1 + K * np.log(T) / eta + eta * V


@erratum(
    "Homework 3, 3(c), Eq. (9). The additive terms are left out. The witness has T = 1, where the right side is 0 for "
    "every B, and so lies outside the long horizons that the sheet has in mind. Among those no single point refutes "
    "every B, and the one that we know for B = 1000 has millions of rounds, too many to certify. But "
    "doubling_needs_growing_constant shows that on small losses B must grow like sqrt(T / ln T). The doubling scheme "
    "is our reconstruction. The conclusion of 3(c)(ii) stands.",
    repair="doubling_bound_fixed",
)
@example(K=2, T=1, B=1000, loss=[[1, 0]])
@uses(log_barrier_shifted_regret)
@forall(K=integers(ge=2, le=3), T=lambda K: few_rounds(K), B=reals(ge=1000), loss=lambda T, K: losses(T, K))
def doubling_bound_printed(K, T, B, loss):
    r"""Problem 3(c), eq. (9): $R \le B \sqrt{A \, \mathbb{E} V}$ for some constant $B$.

    A constant that works would still work when raised, so we ask for a large one.
    """
    V = over_the_run(doubling(K, T), loss, total_variation)
    return exact_regret(doubling(K, T), loss) <= B * np.sqrt(K * np.log(T) * V)


@forall(T=integers(ge=2, le=18), arms=lambda T: integers(ge=0, le=1, shape=(T,)))
def doubling_needs_growing_constant(T, arms):
    r"""Why no constant saves eq. (9) at long horizons: the losses $(1/T, 0)$ are too small to move the play far.

    Whatever arms are drawn, the worse arm keeps a chance of at least $1/3$. So the rounds' expected regrets sum to
    $r \ge 1/3$, and their expected variations to at most $\frac{8r}{9T}$. Hence $R^2 \ge \frac{3T}8 \mathbb{E} V$, and
    eq. (9) needs $B^2 \ge \frac{3T}{16 \ln T}$.
    """
    loss = np.array([1 / T, 0])
    p = replay(LogBarrierDoubling(2, T), np.tile(loss, (T, 1)), arms).p
    r = np.sum(p @ loss)
    # The other arm has no loss, so drawing it adds no variation.
    v = sum(p_t[0] * variation(p_t, importance_weighted(p_t, 0, loss), loss[0]) for p_t in p)
    return [p[:, 0] >= 1 / 3, r >= 1 / 3, v <= 8 * r / (9 * T)]


@uses(round_variation_at_most_two)
@forall(T=integers(ge=2, le=18), loss=lambda T: losses(T, 2), arms=lambda T: integers(ge=0, le=1, shape=(T,)))
def doubling_tracks_variation(T, loss, arms):
    r"""Problem 3(c), step, for two arms: a last rate of $\eta = 2^{-m-1}$ means that $V > 4^m A$, unless $m = 0$.

    It also means that $V \le \frac43 (4^{m+1} - 1) A + 2m$. The longer horizons here leave room for a restart.
    """
    learner, A = LogBarrierDoubling(2, T), 2 * np.log(T)
    V = total_variation(replay(learner, loss, arms))
    m = np.log2(1 / learner.eta) - 1
    return ((learner.eta == 1 / 2) | (V > 4**m * A)) & (V <= 4 / 3 * (4 ** (m + 1) - 1) * A + 2 * m)


@uses(log_barrier_shifted_step_fixed, doubling_tracks_variation, constant_rate_recovery, smoothed_comparator_penalty)
@forall(
    T=integers(ge=2, le=150),
    loss=lambda T: losses(T, 2),
    arms=lambda T: integers(ge=0, le=1, shape=(T,)),
    s=arm(2),
)
def doubling_on_every_path(T, loss, arms, s):
    r"""Problem 3(c), step, for two arms: $\sum_t \langle p_t - u, \hat\ell_t \rangle \le 1 + 4A + 8\sqrt{AV}$.

    It holds whatever arms are drawn, for the smoothed comparator $u$. The constants are loose.
    """
    run, A = replay(LogBarrierDoubling(2, T), loss, arms), 2 * np.log(T)
    return estimated_regret(run.p, smoothed(2, T, s), run.estimates) <= 1 + 4 * A + 8 * np.sqrt(
        A * total_variation(run)
    )


@uses(doubling_on_every_path, smoothed_comparator_bias)
@forall(T=integers(ge=2, le=600), K=few_arms, loss=lambda T, K: losses(T, K))
def doubling_bound_fixed(K, T, loss):
    r"""Problem 3(c), eq. (9) repaired: $R \le 2 + 4A + 8\sqrt{A \, \mathbb{E} V}$."""
    A, (R, V) = K * np.log(T), regret_and_variation(doubling(K, T), loss)
    return R <= 2 + 4 * A + 8 * np.sqrt(A * V)


@forall(
    K=integers(ge=2, le=4),
    T=integers(ge=1, le=8),
    p=lambda T, K: simplex(K, shape=(T,)),
    gap=lambda K: reals(gt=0, shape=(K,)),
    s=arm,
    C=reals(gt=0),
    R=lambda p, gap, s, C: reals(ge=np.sum(but(s, p * gap)) - C),
)
def gap_controls_mass(K, T, p, gap, s, C, R):
    r"""Problem 3(c)(ii), step: the gap condition gives $\mathbb{E} \sum_t (1 - p_t(s)) \le (R + C)/\Delta_{\min}$.

    Both are linear in $p_t$, so `p` stands for the means $\mathbb{E} p_t$ of any algorithm.
    """
    return np.sum(1 - p[:, s]) <= (R + C) / least_gap(gap, s)


@uses(doubling_bound_fixed, total_variation_bound, gap_controls_mass, self_bounding_algebra)
@forall(
    T=integers(ge=2, le=3500),
    K=few_arms,
    loss=lambda T, K: losses(T, K),
    gap=lambda K: reals(gt=0, shape=(K,)),
    C=reals(gt=0),
    s=arm,
)
def log_barrier_best_of_both(K, T, loss, gap, C, s):
    r"""Problem 3(c)(ii), $R = O(A/\Delta_{\min} + \sqrt{CA/\Delta_{\min}})$, restated from the repaired eq. (9).

    Under the gap condition, $\mathbb{E} V \le 2(R + C)/\Delta_{\min}$ and so $R \le 4 + 8A + U + \sqrt{UC}$ for
    $U = 128 A/\Delta_{\min}$. With our constants the second is still over half of $T$ at these horizons;
    `doubling_bound_fixed`, which it comes from, is sharper.
    """
    A, least = K * np.log(T), least_gap(gap, s)
    R, V, *pulls = regret_beside(
        doubling(K, T), loss, lambda run: [bounded_variation(run), *np.sum(run.p, axis=0)], [2 * T, *K * [T]]
    )
    assume(R >= np.sum(but(s, np.array(pulls) * gap)) - C)
    U = 128 * A / least
    return (V <= 2 * (R + C) / least) & (R <= 4 + 8 * A + U + np.sqrt(U * C))
