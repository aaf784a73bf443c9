r"""Problem 2(a) and (b): FTRL at a varying rate, through the potential $\Phi_t^\eta$.

The past enters a round only through `total`, the sum of its losses.
"""

import numpy as np

from algorithms.ftrl import FTRL, gain, leader, objective, potential
from algorithms.regularisers import HalfTsallis, Tsallis
from claims.homework3.notation import estimated_regret, regulariser
from claims.homework3.problem1_ftrl import ftrl_interior_kkt
from lemmacheck import chain, forall, integers, reals, simplex, uses
from strategies.distributions import interior


def increments(eta):
    r"""$1/\eta_t - 1/\eta_{t-1}$ for each round, with $1/\eta_0 = 0$."""
    return np.diff(np.concatenate([np.zeros(1), 1 / eta]))


def penalty(psi, eta, u, p):
    """The penalty term of 2(b)."""
    return increments(eta) @ np.stack([psi(u) - psi(p[t]) for t in range(len(eta))])


@forall(
    K=integers(ge=2, le=4),
    eta=reals(gt=0),
    total=lambda K: reals(shape=(K,)),
    p=lambda K: interior(K),
    u=lambda K: simplex(K),
)
def half_tsallis_offset(K, eta, total, p, u):
    r"""Problem 2, setup: at $\beta = 1/2$ the $\psi$ of Problem 1 is $2 - 2\sum_a \sqrt{p_a}$, or 2 more than this one.

    The two have the same divergence and the same iterates.
    """
    old, new = Tsallis(1 / 2), HalfTsallis()
    offset = (old(u) == new(u) + 2) & (new(u) == -2 * np.sum(np.sqrt(u)))
    same_iterate = np.all(leader(old, total, eta) == leader(new, total, eta))
    return offset & (old.divergence(u, p) == new.divergence(u, p)) & same_iterate


@uses(ftrl_interior_kkt)
@forall(
    K=integers(ge=2, le=4),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    total=lambda K: reals(shape=(K,)),
    u=lambda K: interior(K),
)
def ftrl_optimality_gap(K, barrier, beta, eta, total, u):
    r"""Problem 2(a), hint (Lemma 2 of Lecture 2, reconstructed): $f(w) \le f(u) - D_\psi(u, w)/\eta$.

    Here $w$ minimises the objective $f$. It has full support, so we claim equality.
    """
    psi = regulariser(barrier, beta)
    w = leader(psi, total, eta)
    return objective(psi, w, total, eta) == objective(psi, u, total, eta) - psi.divergence(u, w) / eta


@uses(ftrl_optimality_gap)
@forall(K=integers(ge=2, le=4), eta=reals(gt=0), total=lambda K: reals(shape=(K,)), g=lambda K: reals(shape=(K,)))
def potential_loss_step(K, eta, total, g):
    r"""Problem 2(a), first inequality, which is always an equality.

    $\Phi_{t-1}^{\eta_t} - \Phi_t^{\eta_t} \le -\langle p'_{t+1}, \hat\ell_t \rangle - D_\psi(p'_{t+1}, p_t)/\eta_t$.
    """
    psi = HalfTsallis()
    p, following = leader(psi, total, eta), leader(psi, total + g, eta)
    fall = potential(psi, total, eta) - potential(psi, total + g, eta)
    return fall <= -following @ g - psi.divergence(following, p) / eta


@forall(K=integers(ge=2, le=4), eta=reals(gt=0), next_eta=reals(gt=0), total=lambda K: reals(shape=(K,)))
def potential_rate_step(K, eta, next_eta, total):
    r"""Problem 2(a), second: $\Phi_t^{\eta_t} - \Phi_t^{\eta_{t+1}} \le (1/\eta_t - 1/\eta_{t+1}) \psi(p_{t+1})$."""
    psi = HalfTsallis()
    fall = potential(psi, total, eta) - potential(psi, total, next_eta)
    return fall <= (1 / eta - 1 / next_eta) * psi(leader(psi, total, next_eta))


@forall(
    K=integers(ge=2, le=4),
    T=integers(ge=1, le=4),
    eta=lambda T: reals(gt=0, shape=(T,)),
    total=lambda K: reals(shape=(K,)),
    u=lambda K: simplex(K),
)
def potential_endpoints(K, T, eta, total, u):
    r"""Problem 2(b), step: the two ends of the telescoping sum.

    $\Phi_0^{\eta_1} = \psi(p_1)/\eta_1$, $\Phi_T^{\eta_T} \le \langle u, \sum_t \hat\ell_t \rangle + \psi(u)/\eta_T$,
    and $\sum_t (1/\eta_t - 1/\eta_{t-1}) = 1/\eta_T$.
    """
    psi = HalfTsallis()
    return (
        (potential(psi, np.zeros(K), eta[0]) == psi(np.ones(K) / K) / eta[0])
        & (potential(psi, total, eta[-1]) <= u @ total + psi(u) / eta[-1])
        & (np.sum(increments(eta)) == 1 / eta[-1])
    )


@uses(potential_loss_step, potential_rate_step, potential_endpoints)
@forall(
    K=integers(ge=2, le=3),
    T=integers(ge=1, le=3),
    eta=lambda T: reals(gt=0, shape=(T,)),
    g=lambda T, K: reals(shape=(T, K)),
    u=lambda K: simplex(K),
)
def regret_decomposition(K, T, eta, g, u):
    r"""Problem 2(b), for any losses and any positive rates.

    $\sum_t \langle p_t - u, g_t \rangle \le \sum_t (1/\eta_t - 1/\eta_{t-1}) (\psi(u) - \psi(p_t))
    + \sum_t \langle p_t - p'_{t+1}, g_t \rangle - D_\psi(p'_{t+1}, p_t)/\eta_t$.
    """
    psi, totals = HalfTsallis(), np.cumsum(g, axis=0)
    p = FTRL(psi, K, lambda t: eta[t - 1]).iterates(g)
    stability = sum(gain(psi, p[t], leader(psi, totals[t], eta[t]), g[t], eta[t]) for t in range(T))
    return estimated_regret(p, u, g) <= penalty(psi, eta, u, p) + stability


@uses(regret_decomposition)
@forall(
    K=integers(ge=2, le=3),
    T=integers(ge=1, le=3),
    eta=reals(gt=0),
    g=lambda T, K: reals(shape=(T, K)),
    u=lambda K: simplex(K),
)
def constant_rate_recovery(K, T, eta, g, u):
    r"""Problem 2(b), remark (Lemma 3 of Lecture 2, reconstructed): at a fixed rate, $p'_{t+1} = p_{t+1}$.

    The penalty is then $(\psi(u) - \min\psi)/\eta$, and the bound is exact but for $D_\psi(u, p_{T+1})/\eta$.
    """
    psi, learner = HalfTsallis(), FTRL(HalfTsallis(), K, eta)
    p = [*learner.iterates(g), learner.distribution()]
    stability = sum(gain(psi, p[t], p[t + 1], g[t], eta) for t in range(T))
    return chain(
        estimated_regret(np.stack(p[:T]), u, g) + psi.divergence(u, p[T]) / eta,
        "==", penalty(psi, eta * np.ones(T), u, p) + stability,
        "==", (psi(u) - psi(np.ones(K) / K)) / eta + stability,
    )  # fmt: skip
