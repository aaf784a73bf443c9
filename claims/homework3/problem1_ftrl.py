"""Problem 1, eq. (1) and (2): what FTRL plays, and why one step depends only on the current distribution and loss."""

import numpy as np

from algorithms.ftrl import gain, leader, objective, stability, step
from algorithms.regularisers import Tsallis
from claims.homework3.notation import regulariser, second_moment
from lemmacheck import chain, forall, integers, reals, uses
from strategies.distributions import interior


@forall(barrier=integers(ge=0, le=1), beta=reals(gt=0, lt=1), x=reals(gt=0), y=lambda x: reals(ge=x))
def regulariser_derivatives(barrier, beta, x, y):
    r"""Eq. (2) and (6), implicit: $\psi''(y) (y-x)^2/2 \le D_\psi(y, x) \le \psi''(x) (y-x)^2/2$ for $0 < x \le y$.

    As $y \to x$ this forces the coded gradient and Hessian to be the derivatives of the coded $\psi$.
    """
    psi = regulariser(barrier, beta)
    return chain(psi.hessian(y) * (y - x) ** 2 / 2, "<=", psi.divergence(y, x), "<=", psi.hessian(x) * (y - x) ** 2 / 2)


@uses(regulariser_derivatives)
@forall(
    K=integers(ge=2, le=5),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    total=lambda K: reals(shape=(K,)),
    u=lambda K: interior(K),
)
def ftrl_interior_kkt(K, barrier, beta, eta, total, u):
    r"""Eq. (1), implicit: $\langle p, L \rangle + \psi(p)/\eta$ has one minimiser on the simplex.

    It has full support, and there all entries of $\nabla\psi(p) + \eta L$ are the same.
    """
    psi = regulariser(barrier, beta)
    p = leader(psi, total, eta)
    multiplier = psi.gradient(p) + eta * total
    beats_u = (objective(psi, p, total, eta) < objective(psi, u, total, eta)) | np.all(p == u)
    return np.all(p > 0) & (np.sum(p) == 1) & np.all(multiplier[1:] == multiplier[0]) & beats_u


@uses(ftrl_interior_kkt)
@forall(
    K=integers(ge=2, le=4),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    total=lambda K: reals(shape=(K,)),
    g=lambda K: reals(shape=(K,)),
    q=lambda K: interior(K),
)
def ftrl_step_is_maximiser(K, barrier, beta, eta, total, g, q):
    r"""Eq. (1) and (2): $p_{t+1}$ maximises $\langle p_t - q, g \rangle - D_\psi(q, p_t)/\eta$ over distributions $q$.

    So the left side of (2) is $\mathrm{Stab}(p_t, g)$, whatever losses led to $p_t$.
    """
    psi = regulariser(barrier, beta)
    p, following = leader(psi, total, eta), leader(psi, total + g, eta)
    return chain(gain(psi, p, q, g, eta), "<=", gain(psi, p, following, g, eta), "==", stability(psi, p, g, eta))


@uses(ftrl_interior_kkt)
@forall(
    K=integers(ge=2, le=5),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    p=lambda K: interior(K),
)
def every_distribution_is_reached(K, barrier, beta, eta, p):
    r"""Eq. (1), implicit: any $p$ of full support is $p_2$ after the loss $(\max \nabla\psi(p) - \nabla\psi(p))/\eta$.

    That loss is not negative. So a counterexample at any $p$ is a counterexample on a real run.
    """
    psi = regulariser(barrier, beta)
    return leader(psi, (np.max(psi.gradient(p)) - psi.gradient(p)) / eta, eta) == p


@uses(ftrl_interior_kkt)
@forall(
    K=integers(ge=2, le=4),
    barrier=integers(ge=0, le=1),
    beta=reals(gt=0, lt=1),
    eta=reals(gt=0),
    p=lambda K: interior(K),
    g=lambda K: reals(shape=(K,)),
    c=reals(),
)
def shift_invariance(K, barrier, beta, eta, p, g, c):
    r"""Problem 1(d), hint: the losses $g$ and $g - c\mathbf{1}$ give the same iterate and the same $\mathrm{Stab}$."""
    psi = regulariser(barrier, beta)
    same_iterate = np.all(step(psi, p, g - c, eta) == step(psi, p, g, eta))
    return same_iterate & (stability(psi, p, g - c, eta) == stability(psi, p, g, eta))


@uses(regulariser_derivatives)
@forall(K=integers(ge=2, le=6), beta=reals(gt=0, lt=1), p=lambda K: interior(K), g=lambda K: reals(shape=(K,)))
def tsallis_local_norm(K, beta, p, g):
    r"""Eq. (2), the equality: $\|g\|^2_{\nabla^{-2}\psi(p)} = \frac1\beta \sum_a p_a^{2-\beta} g_a^2$.

    Our copy of the sheet has $n$ for the index $a$.
    """
    return Tsallis(beta).squared_local_norm(g, p) == second_moment(beta, p, g) / beta
