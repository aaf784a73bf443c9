"""The analysis of Hedge, which Problems 2, 4 and 5 take from the course.

A claim named `_sharp` has Hoeffding's eta / 8 for the sheet's eta. The printed bounds are slack by a factor 16/9.
"""

import numpy as np

from algorithms.hedge import hedge, tuned_rate
from claims.problem_set2.quantities import regret
from lemmacheck import chain, forall, integers, reals, simplex, uses
from strategies.losses import losses


def mix_loss(p, loss, eta):
    return -np.log(np.sum(p * np.exp(-eta * loss), axis=-1)) / eta


@forall(x=reals(ge=-1))
def exp_quadratic(x):
    r"""Problems 2, 4 and 5(b), a step: $e^{-x} \le 1 - x + x^2$ for $x \ge -1$."""
    return np.exp(-x) <= 1 - x + x**2


@uses(exp_quadratic)
@forall(N=integers(ge=1, le=8), p=lambda N: simplex(N), loss=lambda N: reals(ge=0, le=1, shape=(N,)), eta=reals(gt=0))
def mix_loss_bound(N, p, loss, eta):
    r"""Problems 2, 4 and 5(b), a step: $\langle p,\ell\rangle - m \le \eta\langle p,\ell^2\rangle \le \eta$.

    Here $m = -\frac1\eta \ln \sum_i p(i) e^{-\eta\ell(i)}$ is the mix loss.
    """
    return chain(p @ loss - mix_loss(p, loss, eta), "<=", eta * (p @ loss**2), "<=", eta)


@forall(N=integers(ge=1, le=8), p=lambda N: simplex(N), loss=lambda N: reals(ge=0, le=1, shape=(N,)), eta=reals(gt=0))
def mix_loss_bound_sharp(N, p, loss, eta):
    r"""Sharper than the sheet: $\langle p,\ell\rangle - m \le \min(\eta/8, \frac\eta2\langle p,\ell^2\rangle)$."""
    return p @ loss - mix_loss(p, loss, eta) <= min(eta / 8, eta / 2 * (p @ loss**2))


@forall(T=integers(ge=1, le=30), N=integers(ge=1, le=6), loss=losses, eta=reals(gt=0))
def hedge_potential(T, N, loss, eta):
    r"""Problems 2 and 4, a step: the mix losses of Hedge telescope.

    $\sum_t m_t = -\frac1\eta \ln\frac1N\sum_i e^{-\eta L_T(i)} \le \min_i L_T(i) + \frac{\ln N}\eta$.
    """
    L = loss.sum(axis=0)
    return chain(
        mix_loss(hedge(loss, eta), loss, eta).sum(),
        "==", -np.log(np.mean(np.exp(-eta * L))) / eta,
        "<=", L.min() + np.log(N) / eta,
    )  # fmt: skip


@uses(hedge_potential, mix_loss_bound)
@forall(T=integers(ge=1, le=100), N=integers(ge=1, le=10), loss=losses, eta=reals(gt=0))
def hedge_second_order(T, N, loss, eta):
    r"""Problem 2, a step: Hedge has $R_T \le \frac{\ln N}\eta + \eta\sum_t\langle p_t,\ell_t^2\rangle$."""
    p = hedge(loss, eta)
    return regret(p, loss) <= np.log(N) / eta + eta * np.sum(p * loss**2)


@uses(hedge_second_order)
@forall(T=integers(ge=1, le=100), N=integers(ge=1, le=10), loss=losses, eta=reals(gt=0))
def hedge_any_eta(T, N, loss, eta):
    r"""Problem 4, recalled: Hedge has $R_T \le \frac{\ln N}\eta + \eta T$."""
    return regret(hedge(loss, eta), loss) <= np.log(N) / eta + eta * T


@uses(hedge_potential, mix_loss_bound_sharp)
@forall(T=integers(ge=1, le=100), N=integers(ge=2, le=10), loss=losses, eta=reals(gt=0))
def hedge_any_eta_sharp(T, N, loss, eta):
    r"""Sharper than the sheet: Hedge has $R_T \le \frac{\ln N}\eta + \frac{\eta T}8$."""
    return regret(hedge(loss, eta), loss) <= np.log(N) / eta + eta * T / 8


@forall(A=reals(gt=0), T=reals(gt=0), eta=reals(gt=0))
def eta_optimum(A, T, eta):
    r"""Problems 4 and 5, the tuning: $A/\eta + \eta T$ is least at $\eta = \sqrt{A/T}$, where it is $2\sqrt{AT}$."""
    best = tuned_rate(A, T)
    return chain(A / eta + eta * T, ">=", A / best + best * T, "==", 2 * np.sqrt(A * T))


@uses(hedge_any_eta)
@forall(T=integers(ge=1, le=100), N=integers(ge=2, le=10), loss=losses)
def hedge_tuned(T, N, loss):
    r"""Problem 4, recalled: at $\eta = \sqrt{\ln N / T}$, Hedge has $R_T \le 2\sqrt{T\ln N}$.

    Our copy has a detached root sign and a stray $N/T$.
    """
    return regret(hedge(loss, tuned_rate(np.log(N), T)), loss) <= 2 * np.sqrt(T * np.log(N))


@uses(hedge_any_eta_sharp)
@forall(T=integers(ge=1, le=100), N=integers(ge=2, le=10), loss=losses)
def hedge_tuned_sharp(T, N, loss):
    r"""Sharper than the sheet: at the same rate, $R_T \le \frac98\sqrt{T\ln N}$."""
    return regret(hedge(loss, tuned_rate(np.log(N), T)), loss) <= 9 / 8 * np.sqrt(T * np.log(N))
