"""Problem 5, the introduction and remarks: the bound for plain Fixed-Share, and how the new bounds compare.

Every tuned bound has the form 2 sqrt(T A), so the comparisons are between the complexities A.
"""

import numpy as np

from algorithms.fixed_share import fixed_share
from algorithms.hedge import tuned_rate
from claims.problem_set2.hedge_bound import mix_loss_bound_sharp
from claims.problem_set2.problem5a_counting import meta_complexity
from claims.problem_set2.problem5a_regret import meta_regret_fixed
from claims.problem_set2.problem5b import kl_mixture, kl_one_step, kl_update_identity
from claims.problem_set2.problem5d import alpha_cost_bound, uniform_complexity, uniform_regret
from claims.problem_set2.problem5e import decaying_complexity, decaying_regret, decaying_regret_sharp
from claims.problem_set2.quantities import comparators, segments, share_cost, switching_regret
from claims.problem_set2.tuned_runs import any_cuts, any_loss, any_order, any_pool, piecewise
from lemmacheck import assume, chain, forall, integers, reals, uses
from strategies.comparators import patterns, pools
from strategies.losses import losses


def fixed_share_complexity(T, N, S):
    r"""$S\ln\frac{eNT}S$."""
    return S * np.log(np.e * N * T / S)


def fixed_share_run(loss, eta, alpha, pool, labels):
    r"""The regret of a real run, and $S\ln N + B(\alpha)$."""
    (T, N), (q, labels) = loss.shape, comparators(pool, labels)
    S = segments(labels)
    return switching_regret(fixed_share(loss, eta, alpha), q, loss), S * np.log(N) + share_cost(alpha, T, S)


@uses(kl_one_step, kl_mixture)
@forall(
    T=integers(ge=1, le=40),
    N=integers(ge=2, le=6),
    loss=losses,
    eta=reals(gt=0),
    alpha=reals(gt=0, lt=1),
    pool=lambda N: pools(4, N),
    labels=lambda T: patterns(T, 4),
)
def fixed_share_any_tuning(T, N, loss, eta, alpha, pool, labels):
    r"""Problem 5, recalled.

    Fixed-Share has $R_T \le \frac1\eta[S\ln N + (S-1)\ln\frac1\alpha + (T-S)\ln\frac1{1-\alpha}] + \eta T$.
    """
    R, A = fixed_share_run(loss, eta, alpha, pool, labels)
    return R <= A / eta + eta * T


@uses(kl_update_identity, mix_loss_bound_sharp, kl_mixture)
@forall(
    T=integers(ge=1, le=40),
    N=integers(ge=2, le=6),
    loss=losses,
    eta=reals(gt=0),
    alpha=reals(gt=0, lt=1),
    pool=lambda N: pools(4, N),
    labels=lambda T: patterns(T, 4),
)
def fixed_share_any_tuning_sharp(T, N, loss, eta, alpha, pool, labels):
    r"""Sharper than the course: the bound for Fixed-Share holds with $\eta T/8$ for its last term."""
    R, A = fixed_share_run(loss, eta, alpha, pool, labels)
    return R <= A / eta + eta * T / 8


@uses(fixed_share_any_tuning, alpha_cost_bound)
@forall(
    T=integers(ge=2, le=800),
    N=lambda T: integers(ge=2, le=16 if T <= 200 else 4),
    pool=any_pool,
    order=any_order(),
    cuts=any_cuts,
    loss=any_loss,
)
def fixed_share_tuned(T, N, loss, pool, order, cuts):
    r"""Problem 5, recalled: $R_T = O(\sqrt{TS\ln\frac{NT}S})$, restated with the constant $2\sqrt{1 + 1/\ln 4}$.

    The tuning is $\alpha = S/T \le 1/2$ and $\eta = \sqrt{A/T}$, with $A = S\ln\frac{eNT}S$.
    """
    q, S, _ = piecewise(T, pool, order, cuts)
    assume(S <= T / 2)
    A = fixed_share_complexity(T, N, S)
    return chain(
        switching_regret(fixed_share(loss, tuned_rate(A, T), S / T), q, loss),
        "<=", 2 * np.sqrt(T * A),
        "<=", 2 * np.sqrt(1 + 1 / np.log(4)) * np.sqrt(T * S * np.log(N * T / S)),
    )  # fmt: skip


@uses(fixed_share_tuned, uniform_regret, decaying_regret_sharp)
@forall(n=integers(ge=1), S=lambda n: integers(ge=n), N=lambda n: integers(gt=n), T=lambda S: integers(ge=2 * S))
def generalised_improves(n, S, N, T):
    r"""Problem 5, the introduction: with few competitors among many experts, 5(d) and 5(e) improve on Fixed-Share.

    Restated with a rate: each complexity is at most the fraction $\frac nS + \frac{4\ln T}{\ln N}$ of
    $S\ln\frac{NT}S$. So they win for $n \ll S$ and large $N$, whatever constant the $O(\cdot)$ of Fixed-Share hides.
    """
    A = np.array([uniform_complexity(T, N, S, n), decaying_complexity(T, N, S, n)])
    return A / (S * np.log(N * T / S)) <= n / S + 4 * np.log(T) / np.log(N)


@uses(meta_regret_fixed, decaying_regret)
@forall(n=integers(ge=1), S=lambda n: integers(ge=n), N=lambda n: integers(ge=n), T=lambda S: integers(ge=2 * S))
def same_order_remark(n, S, N, T):
    r"""Problem 5(b), the remark that the bounds are about the same, restated as $A_{5(e)} \le 3A_{5(a)} + S\ln\ln T$.

    It takes the repaired 5(a): the printed one has no $N$, so nothing of the kind holds for it.
    """
    return decaying_complexity(T, N, S, n) <= 3 * meta_complexity(T, N, S, n) + S * np.log(np.log(T))
