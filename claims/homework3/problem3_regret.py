r"""Problem 3(a) and (b): the regret of log-barrier FTRL at a fixed rate. We write $A = K \ln T$.

The bounds on $R$ are tested by samples, at horizons where they are under half of $T$. Eq. (6), which holds on every
path, comes much closer, and the algebra of 3(b) is tight and claimed for all horizons.
"""

import numpy as np

from algorithms.ftrl import FTRL, gain
from algorithms.regularisers import LogBarrier
from claims.homework3.notation import (
    arm,
    estimated_regret,
    exact_regret,
    expected_regret,
    few_arms,
    few_rounds,
    least_loss,
    over_the_run,
    regret_beside,
)
from claims.homework3.problem2_potential import constant_rate_recovery
from claims.homework3.problem2_round import estimator_moments
from claims.homework3.problem3_round import local_norm_is_played_loss, log_barrier_local_norm, log_barrier_stability
from lemmacheck import assume, chain, forall, integers, reals, uses
from strategies.distributions import interior
from strategies.losses import losses
from strategies.rates import rates


def log_barrier(K, eta):
    return lambda: FTRL(LogBarrier(), K, eta)


def smoothed(K, T, s):
    r"""The comparator $u = (1 - 1/T) e_s + \mathbf{1}/(TK)$."""
    return (1 - 1 / T) * np.eye(K)[s] + 1 / (T * K)


def small_loss_rate(A, L):
    r"""$\min\{1, \sqrt{A/L^\star}\}$, written so that $L^\star$ may be 0."""
    return np.sqrt(A / np.maximum(A, L))


@uses(constant_rate_recovery, log_barrier_stability, log_barrier_local_norm)
@forall(
    K=integers(ge=2, le=3),
    T=integers(ge=1, le=6),
    eta=reals(gt=0),
    g=lambda T, K: reals(ge=0, shape=(T, K)),
    u=lambda K: interior(K),
)
def log_barrier_regret(K, T, eta, g, u):
    r"""Eq. (6), for any losses $g_t \ge 0$ and any rate.

    $\sum_t \langle p_t - u, g_t \rangle - (\psi(u) - \psi(p_1))/\eta \le \sum_t \mathrm{Stab}(p_t, g_t)
    \le \frac\eta2 \sum_{t,a} p_t(a)^2 g_t(a)^2$.
    """
    psi, learner = LogBarrier(), FTRL(LogBarrier(), K, eta)
    p = np.vstack([learner.iterates(g), learner.distribution()])
    return chain(
        estimated_regret(p[:T], u, g) - (psi(u) - psi(p[0])) / eta,
        "<=", sum(gain(psi, p[t], p[t + 1], g[t], eta) for t in range(T)),
        "<=", eta / 2 * np.sum(p[:T] ** 2 * g**2),
    )  # fmt: skip


@forall(K=integers(ge=2, le=6), u=lambda K: interior(K), s=arm)
def barrier_infinite_at_vertex(K, u, s):
    r"""Problem 3(a), remark: $\psi(u) \to \infty$ as $u \to e_s$.

    Restated with a rate: $\psi(u) \ge (K-1) \ln \frac{K-1}{1 - u_s}$.
    """
    return LogBarrier()(u) >= (K - 1) * np.log((K - 1) / (1 - u[s]))


@forall(K=integers(ge=2, le=6), T=integers(ge=1), s=arm)
def smoothed_comparator_penalty(K, T, s):
    r"""Problem 3(a), step: $\psi(u) - \psi(p_1) \le (K-1) \ln T \le K \ln T$ for the smoothed comparator $u$."""
    psi = LogBarrier()
    return chain(psi(smoothed(K, T, s)) - psi(np.ones(K) / K), "<=", (K - 1) * np.log(T), "<=", K * np.log(T))


@forall(K=integers(ge=2, le=4), T=integers(ge=1, le=16), loss=lambda T, K: losses(T, K), s=arm)
def smoothed_comparator_bias(K, T, loss, s):
    r"""Problem 3(a), step: $\sum_t \langle u - e_s, \ell_t \rangle \le 1 - 1/K$."""
    return np.sum(loss @ smoothed(K, T, s) - loss[:, s]) <= 1 - 1 / K


@uses(smoothed_comparator_bias, estimator_moments)
@forall(K=integers(ge=2, le=3), T=lambda K: few_rounds(K), eta=reals(gt=0), loss=lambda T, K: losses(T, K), s=arm)
def smoothed_regret(K, T, eta, loss, s):
    r"""Problem 3(a), step, for the smoothed comparator $u$.

    The regret against $s$ is at most $1 - 1/K + \mathbb{E} \sum_t \langle p_t - u, \hat\ell_t \rangle$.
    """
    learner, u = log_barrier(K, eta), smoothed(K, T, s)
    regret = over_the_run(learner, loss, lambda run: np.sum(run.suffered - loss[:, s]))
    return regret <= 1 - 1 / K + over_the_run(learner, loss, lambda run: estimated_regret(run.p, u, run.estimates))


@uses(smoothed_regret, log_barrier_regret, smoothed_comparator_penalty)
@forall(T=integers(ge=1, le=300), K=few_arms, eta=reals(gt=0), loss=lambda T, K: losses(T, K))
def log_barrier_expected_regret(K, T, eta, loss):
    r"""Problem 3(a), eq. (7) and (8): $R \le 1 + A/\eta + \frac\eta2 \mathbb{E} \sum_{t,a} p_t(a)^2 \hat\ell_t(a)^2$.

    The last sum is $\sum_t \ell_t(a_t)^2$, and so at most $T$.
    """
    R, norms = regret_beside(log_barrier(K, eta), loss, lambda run: [np.sum((run.p * run.estimates) ** 2)], [T])
    return R <= 1 + K * np.log(T) / eta + eta / 2 * norms


@uses(log_barrier_expected_regret, local_norm_is_played_loss)
@forall(T=integers(ge=2, le=400), K=few_arms, loss=lambda T, K: losses(T, K))
def log_barrier_worst_case(K, T, loss):
    r"""Problem 3(b), $O(\sqrt{TK \ln T})$ restated: $R \le 1 + \sqrt{2TA}$ at $\eta = \sqrt{2A/T}$."""
    A = K * np.log(T)
    eta = np.sqrt(2 * A / T)
    return chain(
        expected_regret(log_barrier(K, eta), loss), "<=", 1 + A / eta + eta * T / 2, "==", 1 + np.sqrt(2 * T * A)
    )


@forall(K=integers(ge=2), T=integers(ge=2))
def worse_than_exp3(K, T):
    r"""Problem 3(b), remark: the rate $\sqrt{TK \ln T}$ is a little worse than Exp3's $\sqrt{TK \ln K}$.

    Restated with a rate: it is larger by a factor between 1 and $\sqrt{\log_2 T}$. No regret passes $T$, so each
    counts only up to $T$.
    """
    barrier, exp3 = min(T, np.sqrt(T * K * np.log(T))), min(T, np.sqrt(T * K * np.log(K)))
    return chain(exp3, "<=", barrier, "<=", np.sqrt(np.log2(T)) * exp3)


@forall(K=integers(ge=2, le=3), T=lambda K: few_rounds(K), eta=reals(gt=0), loss=lambda T, K: losses(T, K))
def squared_loss_to_regret(K, T, eta, loss):
    r"""Problem 3(b), step: $\mathbb{E} \sum_t \ell_t(a_t)^2 \le R + L^\star$, with equality for losses of 0 and 1."""
    squares = over_the_run(log_barrier(K, eta), loss, lambda run: np.sum(run.suffered**2))
    return squares <= exact_regret(log_barrier(K, eta), loss) + least_loss(loss)


@forall(A=reals(gt=0), L=reals(ge=0), eta=rates(1), R=reals())
def small_loss_algebra(A, L, eta, R):
    r"""Problem 3(b), step: $R \le 1 + A/\eta + \frac\eta2 (R + L^\star)$ gives $R \le 2 + 2A/\eta + \eta L^\star$."""
    assume(R <= 1 + A / eta + eta / 2 * (R + L))
    return chain(R, "<=", (1 + A / eta + eta * L / 2) / (1 - eta / 2), "<=", 2 + 2 * A / eta + eta * L)


@uses(log_barrier_expected_regret, local_norm_is_played_loss, squared_loss_to_regret, small_loss_algebra)
@forall(T=integers(ge=1, le=300), K=few_arms, eta=rates(1), loss=lambda T, K: losses(T, K))
def small_loss_bound(K, T, eta, loss):
    r"""Problem 3(b), display: $R \le 2 + 2A/\eta + \eta L^\star$ for $\eta \le 1$.

    Our copy of the sheet has $n$ for the first $\eta$.
    """
    return expected_regret(log_barrier(K, eta), loss) <= 2 + 2 * K * np.log(T) / eta + eta * least_loss(loss)


@forall(A=reals(gt=0), L=reals(ge=0))
def small_loss_tuning(A, L):
    r"""Problem 3(b), step: at the tuned rate, $2A/\eta + \eta L^\star \le 3 \max\{\sqrt{A L^\star}, A\}$."""
    eta = small_loss_rate(A, L)
    return 2 * A / eta + eta * L <= 3 * np.maximum(np.sqrt(A * L), A)


@uses(small_loss_bound, small_loss_tuning)
@forall(T=integers(ge=2, le=300), K=few_arms, loss=lambda T, K: losses(T, K))
def small_loss_tuned(K, T, loss):
    r"""Problem 3(b), $\tilde{O}(\sqrt{L^\star K} + K)$ restated: $R \le 2 + 3 \max\{\sqrt{A L^\star}, A\}$."""
    A, L = K * np.log(T), least_loss(loss)
    return expected_regret(log_barrier(K, small_loss_rate(A, L)), loss) <= 2 + 3 * np.maximum(np.sqrt(A * L), A)
