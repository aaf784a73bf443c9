"""Problem 1(d), second display: it survives, though its hinted proof does not. A proof that avoids the false step."""

import numpy as np

from algorithms.bandits import importance_weighted
from algorithms.ftrl import mirror_step, stability
from algorithms.regularisers import Tsallis
from claims.homework3.notation import (
    arm,
    but,
    critical_alpha,
    exponent,
    loss_vector,
    lowest_x,
    printed_limit,
    repaired_limit,
    second_moment,
)
from claims.homework3.problem1_ftrl import shift_invariance
from claims.homework3.problem1_mirror import divergence_closed_form, relax_to_orthant, stability_is_reverse_divergence
from claims.homework3.problem1_power import (
    coordinate_bound,
    coordinate_bound_fixed,
    coordinate_substitution,
    power_fact_fixed_alpha,
)
from claims.homework3.problem1_stability import stability_under_cond3
from lemmacheck import chain, erratum, example, forall, integers, reals, uses
from strategies.distributions import interior
from strategies.rates import rates


@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=lambda beta: rates(printed_limit(beta)),
    p=lambda K: interior(K),
    loss=loss_vector,
    i=arm,
    s=arm,
)
def shifted_loss_meets_cond3(K, beta, eta, p, loss, i, s):
    r"""Problem 1(d), step: if $\eta \le E(\beta)$ then $g = \hat\ell - \ell_s \mathbf{1}$ meets (3)."""
    g = importance_weighted(p, i, loss) - loss[s]
    return eta * p ** (1 - beta) * g >= -printed_limit(beta)


@erratum(
    "Our own step, not printed on the sheet. It shows where the hint of Homework 3, 1(d) leads: an undrawn arm of "
    "large mass comes near the edge of condition (3), where the bound of 1(c) fails. The witness has beta = 1/2 and a "
    "rate within the sheet's limit. The display that the sheet prints, shifted_stability, holds.",
    repair="shifted_orthant_bound_fixed",
)
@example(K=2, beta="1/2", eta="3/5", p=["1/10", "9/10"], loss=[0, 1], i=0, s=1)
@uses(shifted_loss_meets_cond3, coordinate_bound)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=lambda beta: rates(printed_limit(beta)),
    p=lambda K: interior(K),
    loss=loss_vector,
    i=arm,
    s=arm,
)
def shifted_orthant_bound(K, beta, eta, p, loss, i, s):
    r"""Our own step, not printed on the sheet: where the hint of Problem 1(d) leads.

    $D_\psi(p, q)/\eta \le \frac\eta\beta Q(p, g)$ for $g = \hat\ell - \ell_s \mathbf{1}$ and $\eta \le E(\beta)$.
    """
    psi, g = Tsallis(beta), importance_weighted(p, i, loss) - loss[s]
    return psi.divergence(p, mirror_step(psi, p, g, eta)) / eta <= eta / beta * second_moment(beta, p, g)


@uses(shifted_loss_meets_cond3, coordinate_bound_fixed, power_fact_fixed_alpha)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=lambda beta: reals(
        gt=0, le=np.maximum(repaired_limit(beta), np.where(exponent(beta) <= critical_alpha(), printed_limit(beta), 0))
    ),
    p=lambda K: interior(K),
    loss=loss_vector,
    i=arm,
    s=arm,
)
def shifted_orthant_bound_fixed(K, beta, eta, p, loss, i, s):
    r"""Our step, repaired: it holds if $\eta \le E'(\beta)$, or $\eta \le E(\beta)$ and $\beta \ge \beta^*$."""
    psi, g = Tsallis(beta), importance_weighted(p, i, loss) - loss[s]
    return psi.divergence(p, mirror_step(psi, p, g, eta)) / eta <= eta / beta * second_moment(beta, p, g)


@uses(shifted_orthant_bound, shift_invariance, shifted_loss_meets_cond3, stability_under_cond3)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=lambda beta: rates(printed_limit(beta)),
    p=lambda K: interior(K),
    loss=loss_vector,
    i=arm,
    s=arm,
)
def shifted_stability(K, beta, eta, p, loss, i, s):
    r"""Problem 1(d), second display: $\mathrm{Stab}(p, \hat\ell) \le \frac\eta\beta Q(p, \hat\ell - \ell_s)$.

    It needs $\eta \le E(\beta)$. The steps follow the hint; `shifted_stability_reproved` has sound ones.
    """
    estimate = importance_weighted(p, i, loss)
    return stability(Tsallis(beta), p, estimate, eta) <= eta / beta * second_moment(beta, p, estimate - loss[s])


def best_shift(beta, p, estimate):
    r"""The $c_0$ in $[0, 1]$ that minimises $Q(p, \hat\ell - c\mathbf{1})$."""
    return np.minimum(1, p ** (2 - beta) @ estimate / np.sum(p ** (2 - beta)))


def reach(beta):
    r"""$\kappa^{1-\beta}$, for $\kappa = (1-\beta)^{(1-\beta)/(2-\beta)}/(2-\beta)$."""
    return ((1 - beta) ** ((1 - beta) / (2 - beta)) / (2 - beta)) ** (1 - beta)


@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), p=lambda K: interior(K), loss=loss_vector, i=arm)
def best_shift_is_small(K, beta, p, loss, i):
    r"""Problem 1(d), new step: $p_a^{1-\beta} c_0 \le \kappa^{1-\beta}$ for every arm $a$ that was not drawn."""
    return but(i, p ** (1 - beta)) * best_shift(beta, p, importance_weighted(p, i, loss)) <= reach(beta)


@forall(beta=reals(gt=0, lt=1), x=lambda beta: reals(ge=reach(beta) * lowest_x(exponent(beta))))
def power_fact_within_reach(beta, x):
    r"""Problem 1(d), new step: the fact of 1(c) holds for $x \ge \kappa^{1-\beta} (e^{1/\alpha} - 1)$."""
    alpha = exponent(beta)
    return (1 + x) ** alpha <= 1 + alpha * x + alpha * (alpha - 1) * x**2


@uses(
    shift_invariance,
    relax_to_orthant,
    stability_is_reverse_divergence,
    divergence_closed_form,
    coordinate_substitution,
    best_shift_is_small,
    power_fact_within_reach,
)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=lambda beta: rates(printed_limit(beta)),
    p=lambda K: interior(K),
    loss=loss_vector,
    i=arm,
    s=arm,
)
def shifted_stability_reproved(K, beta, eta, p, loss, i, s):
    r"""Problem 1(d), second display, by way of $g = \hat\ell - c_0 \mathbf{1}$.

    $\mathrm{Stab}(p, \hat\ell) \le D_\psi(p, q)/\eta \le \frac\eta\beta Q(p, g)
    \le \frac\eta\beta Q(p, \hat\ell - \ell_s \mathbf{1})$.
    """
    psi, estimate = Tsallis(beta), importance_weighted(p, i, loss)
    g = estimate - best_shift(beta, p, estimate)
    return chain(
        stability(psi, p, estimate, eta),
        "<=", psi.divergence(p, mirror_step(psi, p, g, eta)) / eta,
        "<=", eta / beta * second_moment(beta, p, g),
        "<=", eta / beta * second_moment(beta, p, estimate - loss[s]),
    )  # fmt: skip
