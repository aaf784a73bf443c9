"""Problem 1(a) and (b): the step $q$ over the orthant, the Bregman identities, and eq. (2)."""

import numpy as np

from algorithms.ftrl import gain, mirror_step, stability
from algorithms.regularisers import Tsallis
from claims.homework3.notation import condition3, regulariser, second_moment
from claims.homework3.problem1_condition import cond3_gives_positive_base
from claims.homework3.problem1_ftrl import ftrl_step_is_maximiser, regulariser_derivatives, tsallis_local_norm
from lemmacheck import chain, forall, integers, reals, uses
from strategies.distributions import interior


def positive_base(beta, eta, p):
    """The losses with $x > -1$: all those for which $q$ exists."""
    return reals(gt=-beta / ((1 - beta) * eta * p ** (1 - beta)))


@uses(regulariser_derivatives)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    p=lambda K: interior(K),
    g=positive_base,
    r=lambda K: reals(ge=0, shape=(K,)),
)
def mirror_step_is_maximiser(K, beta, eta, p, g, r):
    r"""Problem 1(a), definition: $q$ maximises $\langle p - r, g \rangle - D_\psi(r, p)/\eta$ over $r \ge 0$."""
    psi = Tsallis(beta)
    return gain(psi, p, r, g, eta) <= gain(psi, p, mirror_step(psi, p, g, eta), g, eta)


@uses(ftrl_step_is_maximiser, mirror_step_is_maximiser)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=positive_base)
def relax_to_orthant(K, beta, eta, p, g):
    r"""Problem 1(a): $\mathrm{Stab}(p, g) \le \langle p - q, g \rangle - D_\psi(q, p)/\eta$.

    Our copy of the sheet defines $q$ with max where argmax is meant.
    """
    psi = Tsallis(beta)
    return stability(psi, p, g, eta) <= gain(psi, p, mirror_step(psi, p, g, eta), g, eta)


@uses(cond3_gives_positive_base, mirror_step_is_maximiser)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def mirror_step_gradient(K, beta, eta, p, g):
    r"""Problem 1(a), eq. (4): under (3), $\nabla\psi(q) = \nabla\psi(p) - \eta g$."""
    psi = Tsallis(beta)
    return psi.gradient(mirror_step(psi, p, g, eta)) == psi.gradient(p) - eta * g


@uses(mirror_step_gradient)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def mirror_step_coordinates(K, beta, eta, p, g):
    r"""Problem 1(a), eq. (5): under (3), $q_a^{\beta-1} = p_a^{\beta-1} + \frac{1-\beta}{\beta} \eta g_a$."""
    q = mirror_step(Tsallis(beta), p, g, eta)
    return 1 / q ** (1 - beta) == 1 / p ** (1 - beta) + (1 - beta) / beta * eta * g


@forall(
    K=integers(ge=2, le=5),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    p=lambda K: reals(gt=0, shape=(K,)),
    q=lambda K: reals(gt=0, shape=(K,)),
)
def bregman_symmetric_sum(K, barrier, beta, p, q):
    r"""Problem 1(b), step: $D_\psi(p, q) + D_\psi(q, p) = \langle \nabla\psi(p) - \nabla\psi(q), p - q \rangle$."""
    psi = regulariser(barrier, beta)
    return psi.divergence(p, q) + psi.divergence(q, p) == (psi.gradient(p) - psi.gradient(q)) @ (p - q)


@uses(mirror_step_gradient, bregman_symmetric_sum)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def stability_is_reverse_divergence(K, beta, eta, p, g):
    r"""Problem 1(b), first display: under (3), $\langle p - q, g \rangle - D_\psi(q, p)/\eta = D_\psi(p, q)/\eta$."""
    psi = Tsallis(beta)
    q = mirror_step(psi, p, g, eta)
    return gain(psi, p, q, g, eta) == psi.divergence(p, q) / eta


@uses(mirror_step_coordinates)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def divergence_closed_form(K, beta, eta, p, g):
    r"""Problem 1(b), second display: under (3), $D_\psi(p, q) = \sum_a (q_a^\beta - p_a^\beta + \eta p_a g_a)$."""
    psi = Tsallis(beta)
    q = mirror_step(psi, p, g, eta)
    return psi.divergence(p, q) == np.sum(q**beta - p**beta + eta * p * g)


@uses(relax_to_orthant, tsallis_local_norm, divergence_closed_form)
@forall(
    K=integers(ge=2, le=5),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    p=lambda K: interior(K),
    g=lambda K: reals(ge=0, shape=(K,)),
)
def tsallis_stability_nonneg(K, beta, eta, p, g):
    r"""Eq. (2): $\mathrm{Stab}(p, g) \le \frac{\eta}{2\beta} \sum_a p_a^{2-\beta} g_a^2$ for $g \ge 0$; 2 is sharp."""
    psi = Tsallis(beta)
    return chain(
        stability(psi, p, g, eta),
        "<=", eta / 2 * psi.squared_local_norm(g, p),
        "==", eta / (2 * beta) * second_moment(beta, p, g),
    )  # fmt: skip
