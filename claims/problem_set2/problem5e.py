"""Problem 5(e): decaying mixing. The printed bound on the normaliser is false, yet the final bound holds."""

import numpy as np
from scipy.special import digamma

from algorithms.fixed_share import decay, decaying_mixing, decaying_share, generalised_share
from claims.problem_set2.hedge_bound import eta_optimum
from claims.problem_set2.problem5b import last_seen_index
from claims.problem_set2.problem5c import eq2_regret, eq2_regret_sharp
from claims.problem_set2.problem5d import alpha_cost_bound, alpha_optimum, first_round_weight
from claims.problem_set2.quantities import (
    distinct,
    gaps,
    is_final,
    log_sum_at_switches,
    mixing_cost,
    rounds,
    segments,
    share_cost,
    switches,
    tuned_share,
)
from claims.problem_set2.tuned_runs import any_cuts, any_loss, any_order, any_pool, tuned_run
from lemmacheck import assume, chain, erratum, example, forall, integers, reals, uses
from strategies.comparators import patterns
from strategies.losses import losses


def harmonic(m):
    return digamma(m + 1) - digamma(1)


def sum_log_z(labels):
    r"""The sum of $\ln Z_t$ over the switch rounds."""
    return log_sum_at_switches(labels, np.array([decay(t).sum() for t in range(1, len(labels) + 1)]))


def cost_target(T, S, n):
    r"""$S\ln\ln T + 3S\ln\frac{nT}S$."""
    return S * np.log(np.log(T)) + 3 * S * np.log(n * T / S)


def decaying_complexity(T, N, S, n):
    return cost_target(T, S, n) + n * np.log(N)


@forall(t=integers(ge=2, le=200))
def z_is_harmonic(t):
    r"""Problem 5(e): $Z_t = \sum_{\tau=1}^{t-1}\frac1{t-\tau} = H_{t-1}$."""
    return chain(decay(t).sum(), "==", np.sum(1 / (t - np.arange(1, t))), "==", harmonic(t - 1))


@erratum(
    "Problem Set 2, 5(e). The sum is an upper Riemann sum for ln t, so it exceeds ln t at every t, by less than 0.58. "
    "The final bound of 5(e) holds all the same.",
    repair="z_bounds_fixed",
)
@example(t=100)
@uses(z_is_harmonic)
@forall(t=integers(ge=2, le=200))
def z_le_log_printed(t):
    r"""Problem 5(e): $Z_t \le \ln t$."""
    return decay(t).sum() <= np.log(t)


@uses(z_is_harmonic)
@forall(t=integers(ge=2))
def z_bounds_fixed(t):
    r"""Problem 5(e), repaired: $\ln t < Z_t < \ln t + \gamma$, $Z_t \le 1 + \ln(t-1)$ and $Z_t \le \log_2 t$."""
    Z, gamma = harmonic(t - 1), -digamma(1)
    return (np.log(t) < Z) & (Z < np.log(t) + gamma) & (Z <= 1 + np.log(t - 1)) & (Z <= np.log2(t))


@uses(last_seen_index, first_round_weight, z_is_harmonic)
@forall(T=integers(ge=1, le=24), labels=lambda T: patterns(T, T), alpha=reals(gt=0, lt=1))
def decaying_cost_identity(T, labels, alpha):
    r"""Problem 5(e), a step.

    $\mathrm{Cost} = B(\alpha) + \sum_{\mathrm{switches}}(\ln Z_t + \ln g_t)$, $g_t = t-s_t-1$.
    """
    B = share_cost(alpha, T, segments(labels))
    cost = mixing_cost(decaying_mixing(alpha), labels)
    return cost == B + sum_log_z(labels) + log_sum_at_switches(labels, gaps(labels))


@erratum(
    "Our own step, not printed on the sheet. It is where the bound on Z_t would enter the proof of Problem Set 2, "
    "5(e), and it fails when the switches all come late. The witness has n = 2, S = 20 and T = 60, within the sheet's "
    "setting.",
    repair="sum_log_z_fixed",
)
@example(T=60, labels=40 * [0] + 10 * [0, 1])
@uses(z_le_log_printed)
@forall(T=integers(ge=2, le=60), labels=lambda T: patterns(T, T // 2))
def sum_log_z_implied(T, labels):
    r"""Our own step for Problem 5(e), not printed on the sheet: $\sum_{\mathrm{switches}}\ln Z_t \le S\ln\ln T$."""
    S = segments(labels)
    assume(S <= T / 2)
    return sum_log_z(labels) <= S * np.log(np.log(T))


@uses(z_is_harmonic)
@forall(T=integers(ge=2, le=60), labels=lambda T: patterns(T, T))
def sum_log_z_fixed(T, labels):
    r"""Our step, repaired: $\sum_{\mathrm{switches}}\ln Z_t \le (S-1)\ln H_{T-1}$."""
    return sum_log_z(labels) <= (segments(labels) - 1) * np.log(harmonic(T - 1))


def total_gap(labels):
    return np.sum(np.where(switches(labels), gaps(labels), 0))


@uses(last_seen_index)
@forall(T=integers(ge=1, le=24), labels=lambda T: patterns(T, T))
def gap_double_counting(T, labels):
    r"""Problem 5(e), the hint.

    $\sum_{\mathrm{switches}} g_t = \sum_u \mathrm{last}(u) - T \le (n-1)T - \binom n2 \le nT$.
    """
    n = distinct(labels)
    return chain(
        total_gap(labels),
        "==", np.sum(np.where(is_final(labels), rounds(labels), 0)) - T,
        "<=", (n - 1) * T - n * (n - 1) / 2,
        "<=", n * T,
    )  # fmt: skip


@uses(gap_double_counting)
@forall(T=integers(ge=4, le=40), labels=lambda T: patterns(T, T // 2))
def gap_jensen(T, labels):
    r"""Problem 5(e), the hint.

    $\sum\ln g_t \le (S-1)\ln\frac{\sum g_t}{S-1} \le S\ln\frac{nT}S$ for $2 \le S \le T/2$.
    """
    S, n = segments(labels), distinct(labels)
    assume((2 <= S) & (S <= T / 2))
    return chain(
        log_sum_at_switches(labels, gaps(labels)),
        "<=", (S - 1) * np.log(total_gap(labels) / (S - 1)),
        "<=", S * np.log(n * T / S),
    )  # fmt: skip


@forall(T=integers(ge=2), S=lambda T: integers(ge=1, le=T // 2), n=lambda S: integers(ge=1, le=S))
def decaying_radicand(T, S, n):
    r"""Problem 5(e): $S\ln\ln T + 3S\ln\frac{nT}S > 0$ for $n \le S \le T/2$, although $\ln\ln 2 < 0$."""
    return cost_target(T, S, n) > 0


def tuned_cost(T, labels, tuning):
    """The cost of decaying mixing at a tuned share, with S and n."""
    S = segments(labels)
    assume(S <= T / 2)
    return mixing_cost(decaying_mixing(tuned_share(T, S, tuning)), labels), S, distinct(labels)


@uses(decaying_cost_identity, sum_log_z_implied, gap_jensen, alpha_cost_bound, alpha_optimum)
@forall(T=integers(ge=2, le=40), labels=lambda T: patterns(T, T // 2), tuning=integers(ge=0, le=1))
def decaying_cost_bound(T, labels, tuning):
    r"""Problem 5(e), a step: $\mathrm{Cost} \le S\ln\ln T + 3S\ln\frac{nT}S$ for $S \le T/2$, at either tuning.

    The sheet's route to it goes through $Z_t \le \ln t$.
    """
    cost, S, n = tuned_cost(T, labels, tuning)
    return cost <= cost_target(T, S, n)


@uses(decaying_cost_identity, sum_log_z_fixed, z_bounds_fixed, gap_jensen, alpha_cost_bound, alpha_optimum)
@forall(T=integers(ge=2, le=40), labels=lambda T: patterns(T, T // 2), tuning=integers(ge=0, le=1))
def decaying_cost_bound_fixed(T, labels, tuning):
    r"""Problem 5(e), a proof of the same bound that avoids the false step.

    For $n \ge 2$, $\mathrm{Cost} \le 2S\ln\frac TS + S\ln H_{T-1} + S\ln\frac{nT}S$, and $H_{T-1} \le n^2\ln T$ closes
    the gap. For $n = 1$ there is no switch, and $\mathrm{Cost} \le 1$.
    """
    cost, S, n = tuned_cost(T, labels, tuning)
    with_switches = 2 * S * np.log(T / S) + S * np.log(harmonic(T - 1)) + S * np.log(n * T / S)
    return chain(cost, "<=", np.where(n == 1, 1, with_switches), "<=", cost_target(T, S, n))


@forall(T=integers(ge=1, le=12), N=integers(ge=1, le=3), loss=losses, eta=reals(gt=0), alpha=reals(ge=0, le=1))
def decaying_share_is_the_rule(T, N, loss, eta, alpha):
    """Problem 5(e): the form of the algorithm that the long runs use plays as the printed rule does."""
    return decaying_share(loss, eta, alpha) == generalised_share(loss, eta, decaying_mixing(alpha))[0]


@uses(decaying_share_is_the_rule, eq2_regret, decaying_cost_bound, decaying_radicand, eta_optimum)
@forall(
    T=integers(ge=2, le=1000),
    N=lambda T: integers(ge=2, le=3 if T <= 250 else 2),
    pool=any_pool,
    order=any_order(),
    cuts=any_cuts,
    loss=any_loss,
    tuning=integers(ge=0, le=1),
)
def decaying_regret(T, N, loss, pool, order, cuts, tuning):
    r"""Problem 5(e): $R_T \le 2\sqrt{TA}$ with $A = S\ln\ln T + 3S\ln\frac{nT}S + n\ln N$, at $\eta = \sqrt{A/T}$."""
    R, A = tuned_run(decaying_share, decaying_complexity, loss, pool, order, cuts, tuning)
    return R <= 2 * np.sqrt(T * A)


@uses(decaying_share_is_the_rule, eq2_regret_sharp, decaying_cost_bound_fixed, decaying_radicand)
@forall(
    T=integers(ge=2, le=1000),
    N=lambda T: integers(ge=2, le=8 if T <= 100 else 2),
    pool=any_pool,
    order=any_order(),
    cuts=any_cuts,
    loss=any_loss,
    tuning=integers(ge=0, le=1),
)
def decaying_regret_sharp(T, N, loss, pool, order, cuts, tuning):
    r"""Sharper than the sheet, and by the repaired proof: with the tuning of 5(e), $R_T \le \frac98\sqrt{TA}$."""
    R, A = tuned_run(decaying_share, decaying_complexity, loss, pool, order, cuts, tuning)
    return R <= 9 / 8 * np.sqrt(T * A)
