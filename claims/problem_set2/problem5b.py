"""Problem 5(b): one round of the generalised Fixed-Share.

The sheet's posterior $\\tilde p_t$ is written $r_t$, and is `r[t - 1]` in the code. A table of weights stands for any
mixing, and `labels` picks each round's comparator from a `pool`.
"""

import numpy as np

from algorithms.fixed_share import fixed_share, generalised_share, posterior, start_mixing
from claims.problem_set2.hedge_bound import mix_loss, mix_loss_bound, mix_loss_bound_sharp
from claims.problem_set2.quantities import comparators, kl, last_seen, rounds, segments, switches, weights_used
from lemmacheck import assume, chain, forall, integers, reals, simplex, uses
from strategies.comparators import patterns, pools
from strategies.losses import losses
from strategies.mixing import as_mixing, mixing_tables


@forall(T=integers(ge=1, le=8), N=integers(ge=1, le=4), loss=losses, eta=reals(gt=0), alpha=mixing_tables)
def share_well_defined(T, N, loss, eta, alpha):
    r"""Problem 5(b): for any $\alpha_t \in \Delta(t)$, each $p_t$ and $r_t$ is a probability vector with no zero."""
    vectors = np.concatenate(generalised_share(loss, eta, as_mixing(alpha)))
    return np.all(vectors > 0) & np.all(vectors.sum(axis=1) == 1)


@uses(share_well_defined)
@forall(T=integers(ge=1, le=10), N=integers(ge=2, le=4), loss=losses, eta=reals(gt=0), alpha=reals(ge=0, le=1))
def fixed_share_special_case(T, N, loss, eta, alpha):
    r"""Problem 5(b), a remark: the weights $\alpha_t(t) = 1 - \alpha$ and $\alpha_t(1) = \alpha$ give Fixed-Share.

    In round 1 the two add up, since $\alpha_1 \in \Delta(1)$. The play is $p_t = (1-\alpha)r_t + \alpha/N$. That is
    also the form in which each expert gives the share $\beta = \alpha(N-1)/N$ to the others.
    """
    p, r = generalised_share(loss, eta, start_mixing(alpha))
    beta = alpha * (N - 1) / N
    return chain(p, "==", fixed_share(loss, eta, alpha), "==", (1 - beta) * r[:-1] + beta * (1 - r[:-1]) / (N - 1))


@forall(T=integers(ge=2, le=24), labels=lambda T: patterns(T, T))
def last_seen_index(T, labels):
    r"""Problem 5(b): $0 \le s_t < t$, and for $t \ge 2$, $s_t = t - 1$ exactly when $q_t = q_{t-1}$.

    So $T - S$ of the rounds $t \ge 2$ use the weight $\alpha_t(t)$.
    """
    s, t = last_seen(labels), rounds(labels)
    latest = (s == t - 1)[1:]
    return [s >= 0, s < t, latest == ~switches(labels)[1:], latest.sum() == T - segments(labels)]


@uses(share_well_defined)
@forall(
    N=integers(ge=1, le=8),
    p=lambda N: simplex(N, interior=True),
    q=lambda N: simplex(N),
    loss=lambda N: reals(ge=0, le=1, shape=(N,)),
    eta=reals(gt=0),
)
def kl_update_identity(N, p, q, loss, eta):
    r"""Problem 5(b), a step.

    $D(q\|p_t) - D(q\|r_{t+1}) = -\eta\langle q,\ell_t\rangle - \ln\sum_i p_t(i)e^{-\eta\ell_t(i)}$.
    """
    return kl(q, p) - kl(q, posterior(p, loss, eta)) == -eta * (q @ loss) - np.log(p @ np.exp(-eta * loss))


@uses(kl_update_identity, mix_loss_bound)
@forall(
    N=integers(ge=1, le=8),
    p=lambda N: simplex(N, interior=True),
    q=lambda N: simplex(N),
    loss=lambda N: reals(ge=0, le=1, shape=(N,)),
    eta=reals(gt=0),
)
def kl_one_step(N, p, q, loss, eta):
    r"""Problem 5(b), a step: $\langle p_t - q,\ell_t\rangle \le \frac{D(q\|p_t) - D(q\|r_{t+1})}\eta + \eta$."""
    return chain(
        (p - q) @ loss,
        "<=", mix_loss(p, loss, eta) - q @ loss + eta,
        "==", (kl(q, p) - kl(q, posterior(p, loss, eta))) / eta + eta,
    )  # fmt: skip


@uses(share_well_defined)
@forall(
    t=integers(ge=1, le=5),
    N=integers(ge=1, le=5),
    r=lambda t, N: simplex(N, interior=True, shape=(t,)),
    alpha=lambda t: simplex(t),
    q=lambda N: simplex(N),
    tau=lambda t: integers(ge=0, le=t - 1),
)
def kl_mixture(t, N, r, alpha, q, tau):
    r"""Problem 5(b), a step.

    $p_t \ge \alpha_t(\tau) r_\tau$, so $D(q\|p_t) \le \ln\frac1{\alpha_t(\tau)} + D(q\|r_\tau)$.
    """
    assume(alpha[tau] > 0)  # otherwise the bound is infinite
    p = alpha @ r
    return np.all(p >= alpha[tau] * r[tau]) & (kl(q, p) <= np.log(1 / alpha[tau]) + kl(q, r[tau]))


def rounds_of_eq1(loss, eta, alpha, pool, labels):
    """For each round of a real run: the regret, and the fraction in Eq. (1)."""
    q, labels = comparators(pool, labels)
    p, r = generalised_share(loss, eta, as_mixing(alpha))
    s, weight = last_seen(labels), weights_used(as_mixing(alpha), labels)
    fraction = (np.log(1 / weight) + kl(q, r[s]) - kl(q, r[1:])) / eta
    # A weight of 0 makes the fraction infinite. No round's regret passes 1, so 2 serves as well.
    return np.sum((p - q) * loss, axis=1), np.where(weight > 0, fraction, 2)


@uses(kl_one_step, kl_mixture, last_seen_index)
@forall(
    T=integers(ge=1, le=10),
    N=integers(ge=2, le=4),
    loss=losses,
    eta=reals(gt=0),
    alpha=mixing_tables,
    pool=lambda N: pools(3, N),
    labels=lambda T: patterns(T, 3),
)
def eq1_per_round(T, N, loss, eta, alpha, pool, labels):
    r"""Problem 5(b), Eq. (1), along the algorithm's own run with any mixing weights.

    $\langle p_t - q_t,\ell_t\rangle
    \le \frac1\eta[\ln\frac1{\alpha_t(s_t+1)} + D(q_t\|r_{s_t+1}) - D(q_t\|r_{t+1})] + \eta$.
    """
    paid, fraction = rounds_of_eq1(loss, eta, alpha, pool, labels)
    return paid <= fraction + eta


@uses(kl_update_identity, mix_loss_bound_sharp, kl_mixture, last_seen_index)
@forall(
    T=integers(ge=1, le=10),
    N=integers(ge=2, le=4),
    loss=losses,
    eta=reals(gt=0),
    alpha=mixing_tables,
    pool=lambda N: pools(3, N),
    labels=lambda T: patterns(T, 3),
)
def eq1_per_round_sharp(T, N, loss, eta, alpha, pool, labels):
    r"""Sharper than the sheet: Eq. (1) holds with $\eta/8$ for its last term."""
    paid, fraction = rounds_of_eq1(loss, eta, alpha, pool, labels)
    return paid <= fraction + eta / 8
