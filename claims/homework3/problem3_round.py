r"""Problem 3, one round of the log barrier. The variation is $v = \sum_a p_a^2 (\hat\ell_a - \ell_i)^2$."""

import numpy as np

from algorithms.bandits import importance_weighted, variation
from algorithms.ftrl import stability
from algorithms.regularisers import LogBarrier
from claims.homework3.notation import arm, but, loss_vector, over_the_draw
from claims.homework3.problem1_ftrl import ftrl_step_is_maximiser, regulariser_derivatives, shift_invariance
from lemmacheck import chain, erratum, example, forall, integers, reals, uses
from strategies.distributions import interior
from strategies.rates import rates


@uses(regulariser_derivatives)
@forall(K=integers(ge=2, le=6), p=lambda K: interior(K), g=lambda K: reals(shape=(K,)))
def log_barrier_local_norm(K, p, g):
    r"""Eq. (6), the equality: $\|g\|^2_{\nabla^{-2}\psi(p)} = \sum_a p_a^2 g_a^2$. Our copy has $t$ for the index."""
    return LogBarrier().squared_local_norm(g, p) == p**2 @ g**2


@uses(ftrl_step_is_maximiser)
@forall(K=integers(ge=2, le=5), eta=reals(gt=0), p=lambda K: interior(K), g=lambda K: reals(ge=0, shape=(K,)))
def log_barrier_stability(K, eta, p, g):
    r"""Step for (6): $\mathrm{Stab}(p, g) \le \sum_a (y_a - \ln(1 + y_a))/\eta \le \frac\eta2 \sum_a p_a^2 g_a^2$.

    Here $g \ge 0$ and $y_a = \eta p_a g_a$.
    """
    y = eta * p * g
    return chain(stability(LogBarrier(), p, g, eta), "<=", np.sum(y - np.log1p(y)) / eta, "<=", eta / 2 * p**2 @ g**2)


@forall(K=integers(ge=2, le=6), p=lambda K: interior(K), loss=loss_vector, i=arm)
def local_norm_is_played_loss(K, p, loss, i):
    r"""Problem 3(a), from (7) to (8): $\sum_a p_a^2 \hat\ell_a^2 = \ell_i^2$ on every path."""
    return p**2 @ importance_weighted(p, i, loss) ** 2 == loss[i] ** 2


@forall(y=reals(ge=-1 / 2))
def log_quadratic_bound(y):
    r"""Problem 3(c), step: $y - \ln(1 + y) \le y^2$ for $y \ge -1/2$."""
    return y - np.log1p(y) <= y**2


@erratum(
    "Our own step, not printed on the sheet. It is what the first display of Homework 3, 3(c) would need in each "
    "round if eta had no limit, and it fails once eta passes 8.07. There is no witness with eta at most 1, the range "
    "that 1(d) and 3(b) work in.",
    repair=["log_barrier_shifted_step_fixed", "log_barrier_shifted_step_sharp"],
)
@example(K=2, eta=9, p=["7/8", "1/8"], loss=[1, 0], i=0)
@uses(shift_invariance, log_quadratic_bound)
@forall(K=integers(ge=2, le=5), eta=reals(gt=0), p=lambda K: interior(K), loss=loss_vector, i=arm)
def log_barrier_shifted_step(K, eta, p, loss, i):
    r"""Our own step for Problem 3(c), not printed on the sheet: $\mathrm{Stab}(p, \hat\ell) \le \eta v$."""
    estimate = importance_weighted(p, i, loss)
    return stability(LogBarrier(), p, estimate, eta) <= eta * variation(p, estimate, loss[i])


@uses(shift_invariance, log_quadratic_bound)
@forall(K=integers(ge=2, le=5), eta=rates(1), p=lambda K: interior(K), loss=loss_vector, i=arm)
def log_barrier_shifted_step_fixed(K, eta, p, loss, i):
    r"""Our step, repaired: $\mathrm{Stab}(p, \hat\ell) \le \eta v$ for $\eta \le 1$.

    The shift $c = p_i \ell_i / \sum_a p_a^2$ is the best one, and keeps $y_a = \eta p_a (\hat\ell_a - c) \ge -1/2$.
    """
    estimate = importance_weighted(p, i, loss)
    y = eta * p * (estimate - p[i] * loss[i] / (p @ p))
    return chain(
        stability(LogBarrier(), p, estimate, eta),
        "<=", np.sum(y - np.log1p(y)) / eta,
        "<=", y @ y / eta,
        "<=", eta * variation(p, estimate, loss[i]),
    )  # fmt: skip


@forall(K=integers(ge=2, le=5), eta=rates(8), p=lambda K: interior(K), loss=loss_vector, i=arm)
def log_barrier_shifted_step_sharp(K, eta, p, loss, i):
    r"""Our step, sharpened: $\mathrm{Stab}(p, \hat\ell) \le \eta v$ for $\eta \le 8$. We know no proof."""
    estimate = importance_weighted(p, i, loss)
    return stability(LogBarrier(), p, estimate, eta) <= eta * variation(p, estimate, loss[i])


@forall(K=integers(ge=2, le=6), p=lambda K: interior(K), loss=loss_vector, i=arm)
def round_variation_at_most_two(K, p, loss, i):
    r"""Problem 3(c), step for doubling: $v = \ell_i^2 ((1 - p_i)^2 + \sum_{a \ne i} p_a^2) \le 2$."""
    v = variation(p, importance_weighted(p, i, loss), loss[i])
    return chain(v, "==", loss[i] ** 2 * ((1 - p[i]) ** 2 + np.sum(but(i, p**2))), "<=", 2)


@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector)
def arm_variation_bound(K, p, loss):
    r"""Problem 3(c)(i), first: $\mathbb{E}_t (\hat\ell_a - \ell_i)^2 \le (1 - p_a)/p_a$ for each arm $a$."""
    return over_the_draw(p, loss, lambda estimate, suffered: (estimate - suffered) ** 2) <= (1 - p) / p


@uses(arm_variation_bound)
@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector, s=arm)
def total_variation_bound(K, p, loss, s):
    r"""Problem 3(c)(i), second: $\mathbb{E}_t v \le 1 - \sum_a p_a^2 \le 2(1 - p_s)$. The 2 is sharp."""
    mean = over_the_draw(p, loss, lambda estimate, suffered: variation(p, estimate, suffered))
    return chain(mean, "<=", 1 - p @ p, "<=", 2 * (1 - p[s]))
