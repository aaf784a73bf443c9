"""Problem 5(c): summing Eq. (1) over the rounds."""

import numpy as np
from scipy.special import entr

from algorithms.fixed_share import generalised_share
from claims.problem_set2.problem5b import eq1_per_round, eq1_per_round_sharp, last_seen_index, rounds_of_eq1
from claims.problem_set2.quantities import (
    comparators,
    distinct,
    is_final,
    kl,
    last_seen,
    mixing_cost,
    switching_regret,
    weights_used,
)
from lemmacheck import assume, chain, forall, integers, reals, simplex, uses
from strategies.comparators import patterns, pools
from strategies.losses import losses
from strategies.mixing import as_mixing, mixing_tables


@forall(N=integers(ge=1, le=8), q=lambda N: simplex(N), p=lambda N: simplex(N, interior=True))
def kl_to_uniform(N, q, p):
    r"""Problem 5(c), a step: $D(q\|p) \ge 0$, and $D(q\|\mathrm{uniform}) = \ln N - H(q) \le \ln N$."""
    to_uniform = kl(q, np.full(N, 1 / N))
    return (kl(q, p) >= 0) & (to_uniform == np.log(N) - entr(q).sum()) & (to_uniform <= np.log(N))


@uses(last_seen_index, kl_to_uniform)
@forall(
    T=integers(ge=1, le=10),
    N=integers(ge=2, le=4),
    loss=losses,
    eta=reals(gt=0),
    alpha=mixing_tables,
    pool=lambda N: pools(3, N),
    labels=lambda T: patterns(T, 3),
)
def kl_telescoping(T, N, loss, eta, alpha, pool, labels):
    r"""Problem 5(c), the hint: the divergences telescope for each comparator $u$ apart.

    $\sum_t [D(q_t\|r_{s_t+1}) - D(q_t\|r_{t+1})] = \sum_u [D(u\|r_1) - D(u\|r_{\mathrm{last}(u)+1})] \le n\ln N$.
    """
    q, labels = comparators(pool, labels)
    _, r = generalised_share(loss, eta, as_mixing(alpha))
    return chain(
        np.sum(kl(q, r[last_seen(labels)]) - kl(q, r[1:])),
        "==", np.sum(np.where(is_final(labels), kl(q, r[0]) - kl(q, r[1:]), 0)),
        "<=", distinct(labels) * np.log(N),
    )  # fmt: skip


def run_of_eq2(N, loss, eta, alpha, pool, labels):
    r"""The regret of a real run, and $\mathrm{Cost} + n\ln N$."""
    (q, labels), mixing = comparators(pool, labels), as_mixing(alpha)
    assume(weights_used(mixing, labels) > 0)  # otherwise the bound is infinite
    p, _ = generalised_share(loss, eta, mixing)
    return switching_regret(p, q, loss), mixing_cost(mixing, labels) + distinct(labels) * np.log(N)


@uses(eq1_per_round, kl_telescoping)
@forall(
    T=integers(ge=1, le=24),
    N=integers(ge=2, le=4),
    loss=losses,
    eta=reals(gt=0),
    alpha=mixing_tables,
    pool=lambda N: pools(3, N),
    labels=lambda T: patterns(T, 3),
)
def eq2_regret(T, N, loss, eta, alpha, pool, labels):
    r"""Problem 5(c), Eq. (2): $R_T \le \frac1\eta\sum_t\ln\frac1{\alpha_t(s_t+1)} + \frac{n\ln N}\eta + \eta T$."""
    R, A = run_of_eq2(N, loss, eta, alpha, pool, labels)
    _, fractions = rounds_of_eq1(loss, eta, alpha, pool, labels)
    return chain(R, "<=", np.sum(fractions + eta), "<=", A / eta + eta * T)


@uses(eq1_per_round_sharp, kl_telescoping)
@forall(
    T=integers(ge=1, le=24),
    N=integers(ge=2, le=4),
    loss=losses,
    eta=reals(gt=0),
    alpha=mixing_tables,
    pool=lambda N: pools(3, N),
    labels=lambda T: patterns(T, 3),
)
def eq2_regret_sharp(T, N, loss, eta, alpha, pool, labels):
    r"""Sharper than the sheet: Eq. (2) holds with $\eta T/8$ for its last term."""
    R, A = run_of_eq2(N, loss, eta, alpha, pool, labels)
    return R <= A / eta + eta * T / 8
