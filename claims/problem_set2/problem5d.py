"""Problem 5(d): uniform mixing."""

import numpy as np
from scipy.special import xlogy

from algorithms.fixed_share import decaying_mixing, generalised_share, uniform_mixing, uniform_share
from claims.problem_set2.hedge_bound import eta_optimum
from claims.problem_set2.problem5b import last_seen_index
from claims.problem_set2.problem5c import eq2_regret, eq2_regret_sharp
from claims.problem_set2.quantities import (
    binary_entropy,
    log_sum_at_switches,
    mixing_cost,
    rounds,
    segments,
    share_cost,
    tuned_share,
)
from claims.problem_set2.tuned_runs import any_cuts, any_loss, any_order, any_pool, tuned_run
from lemmacheck import assume, chain, forall, integers, reals, uses
from strategies.comparators import patterns
from strategies.losses import losses


def uniform_complexity(T, N, S, n):
    r"""$3S\ln T + n\ln N$."""
    return 3 * S * np.log(T) + n * np.log(N)


@forall(t=integers(ge=1, le=30), alpha=reals(ge=0, le=1))
def first_round_weight(t, alpha):
    r"""Problems 5(d) and 5(e): both rules give $\alpha_t \in \Delta(t)$ in every round.

    The rules are for $t \ge 2$. In round 1 there is no choice, since $\Delta(1)$ has only the point $\alpha_1(1) = 1$.
    """
    weights = np.array([uniform_mixing(alpha)(t), decaying_mixing(alpha)(t)])
    return np.all(weights >= 0) & np.all(weights.sum(axis=1) == 1)


@uses(last_seen_index, first_round_weight)
@forall(T=integers(ge=1, le=24), labels=lambda T: patterns(T, T), alpha=reals(gt=0, lt=1))
def uniform_cost_identity(T, labels, alpha):
    r"""Problem 5(d), a step.

    $\mathrm{Cost} = B(\alpha) + \sum_{\mathrm{switches}}\ln(t-1) \le B(\alpha) + (S-1)\ln T$.
    """
    S = segments(labels)
    B = share_cost(alpha, T, S)
    return chain(
        mixing_cost(uniform_mixing(alpha), labels),
        "==", B + log_sum_at_switches(labels, rounds(labels) - 1),
        "<=", B + (S - 1) * np.log(T),
    )  # fmt: skip


@forall(T=integers(ge=2), S=lambda T: integers(ge=1, le=T), alpha=reals(gt=0, lt=1))
def alpha_optimum(T, S, alpha):
    r"""Problems 5(d) and 5(e), the tuning.

    $B$ is least at $\alpha^* = \frac{S-1}{T-1}$, where it is $(T-1)h(\alpha^*)$.
    """
    best = tuned_share(T, S, 1)
    return chain(share_cost(alpha, T, S), ">=", share_cost(best, T, S), "==", (T - 1) * binary_entropy(best))


@forall(x=reals(ge=0, le=1 / 2))
def entropy_hint(x):
    r"""Problem 5(d), the hint: $(1-x)\ln\frac1{1-x} \le x\ln\frac1x$ for $0 \le x \le 1/2$, with $0\ln\frac10 = 0$."""
    return (1 - x) * np.log(1 / (1 - x)) <= -xlogy(x, x)


@uses(entropy_hint)
@forall(T=integers(ge=2), S=lambda T: integers(ge=1, le=T // 2))
def alpha_cost_bound(T, S):
    r"""Problems 5(d) and 5(e), a step: $B(S/T) \le Th(S/T) \le \min(2S\ln\frac TS, S\ln\frac{eT}S)$ for $S \le T/2$."""
    return chain(
        share_cost(S / T, T, S),
        "<=", T * binary_entropy(S / T),
        "<=", min(2 * S * np.log(T / S), S * np.log(np.e * T / S)),
    )  # fmt: skip


@uses(uniform_cost_identity, alpha_cost_bound, alpha_optimum)
@forall(T=integers(ge=2, le=40), labels=lambda T: patterns(T, T // 2), tuning=integers(ge=0, le=1))
def uniform_cost_bound(T, labels, tuning):
    r"""Problem 5(d), a step.

    $\mathrm{Cost} \le 2S\ln\frac TS + (S-1)\ln T \le 3S\ln T$ for $S \le T/2$, at either tuning.
    """
    S = segments(labels)
    assume(S <= T / 2)
    return chain(
        mixing_cost(uniform_mixing(tuned_share(T, S, tuning)), labels),
        "<=", 2 * S * np.log(T / S) + (S - 1) * np.log(T),
        "<=", 3 * S * np.log(T),
    )  # fmt: skip


@forall(T=integers(ge=1, le=12), N=integers(ge=1, le=3), loss=losses, eta=reals(gt=0), alpha=reals(ge=0, le=1))
def uniform_share_is_the_rule(T, N, loss, eta, alpha):
    """Problem 5(d): the form of the algorithm that the long runs use plays as the printed rule does."""
    return uniform_share(loss, eta, alpha) == generalised_share(loss, eta, uniform_mixing(alpha))[0]


@uses(uniform_share_is_the_rule, eq2_regret, uniform_cost_bound, eta_optimum)
@forall(
    T=integers(ge=2, le=2000),
    N=lambda T: integers(ge=2, le=3 if T <= 500 else 2),
    pool=any_pool,
    order=any_order(),
    cuts=any_cuts,
    loss=any_loss,
    tuning=integers(ge=0, le=1),
)
def uniform_regret(T, N, loss, pool, order, cuts, tuning):
    r"""Problem 5(d): $R_T \le 2\sqrt{TA}$ with $A = 3S\ln T + n\ln N$, for $S \le T/2$ and $\eta = \sqrt{A/T}$."""
    R, A = tuned_run(uniform_share, uniform_complexity, loss, pool, order, cuts, tuning)
    return R <= 2 * np.sqrt(T * A)


@uses(uniform_share_is_the_rule, eq2_regret_sharp, uniform_cost_bound)
@forall(
    T=integers(ge=2, le=600),
    N=lambda T: integers(ge=2, le=8 if T <= 100 else 3),
    pool=any_pool,
    order=any_order(),
    cuts=any_cuts,
    loss=any_loss,
    tuning=integers(ge=0, le=1),
)
def uniform_regret_sharp(T, N, loss, pool, order, cuts, tuning):
    r"""Sharper than the sheet: with the tuning of 5(d), $R_T \le \frac98\sqrt{TA}$."""
    R, A = tuned_run(uniform_share, uniform_complexity, loss, pool, order, cuts, tuning)
    return R <= 9 / 8 * np.sqrt(T * A)
