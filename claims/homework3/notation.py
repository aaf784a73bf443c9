r"""The symbols and domains that Problems 1 to 3 share.

Throughout, $p$ is the current distribution, $g$ a loss vector, $\ell \in [0,1]^K$ the true loss, $i$ the arm drawn,
$\hat\ell$ the importance-weighted estimate and $s$ the arm $a^\star$. $\mathrm{Stab}(p, g)$ is
$\langle p - p', g \rangle - D_\psi(p', p)/\eta$ for the next iterate $p'$.
"""

import numpy as np

from algorithms.bandits import importance_weighted, play
from algorithms.regularisers import LogBarrier, Tsallis
from lemmacheck import expect, integers, reals, root


def arm(K):
    return integers(ge=0, lt=K)


def loss_vector(K):
    return reals(ge=0, le=1, shape=(K,))


def regulariser(barrier, beta):
    """The regulariser of Problem 3 if `barrier` is 1, and that of Problem 1 if it is 0."""
    if barrier:
        return LogBarrier()
    return Tsallis(beta)


def exponent(beta):
    r"""The $\alpha$ at which Problem 1(c) applies its fact."""
    return beta / (beta - 1)


def relative_step(beta, eta, p, g):
    """The $x$ at which Problem 1(c) applies its fact."""
    return (1 - beta) / beta * eta * p ** (1 - beta) * g


def lowest_x(alpha):
    """$x_0$, where the printed range of that fact begins."""
    return np.exp(1 / alpha) - 1


def printed_limit(beta):
    r"""$E(\beta)$: condition (3) is $\eta p_a^{1-\beta} g_a \ge -E(\beta)$."""
    return beta / (1 - beta) * (1 - np.exp((beta - 1) / beta))


def repaired_limit(beta):
    r"""$E'(\beta)$, to stand in place of $E(\beta)$."""
    return np.minimum(beta / (2 * (1 - beta)), 3 * beta / (2 * (2 - beta)))


def condition3(beta, eta, p):
    """The losses that meet condition (3)."""
    return reals(ge=-printed_limit(beta) / (eta * p ** (1 - beta)))


def repaired_condition3(beta, eta, p):
    r"""The losses that meet it with $E'(\beta)$."""
    return reals(ge=-repaired_limit(beta) / (eta * p ** (1 - beta)))


def sharp_factor(alpha):
    r"""$C(\alpha)$: the factor on the quadratic term that makes the fact an equality at $x_0$."""
    x = lowest_x(alpha)
    return (np.e - 1 - alpha * x) / (alpha * (alpha - 1) * x**2)


def critical_alpha():
    r"""$\alpha^* = -2.01654\ldots$, where $C(\alpha) = 1$. It belongs to $\beta^* = 0.66849\ldots$"""
    return root(lambda alpha: sharp_factor(alpha) - 1, -3, -1)


def second_moment(beta, p, g):
    r"""$Q(p, g) = \sum_a p_a^{2-\beta} g_a^2$."""
    return np.sum(p ** (2 - beta) * g**2)


def but(s, x):
    """`x` with 0 for arm s, to sum over the other arms. Arms lie along the last axis."""
    return np.where(np.arange(x.shape[-1]) == s, 0, x)


def over_the_draw(p, loss, f):
    r"""$\mathbb{E}_t f(\hat\ell, \ell_i)$, for an arm $i$ drawn from $p$."""

    def run(rng):
        i = rng.choice(len(p), p=p)
        return f(importance_weighted(p, i, loss), loss[i])

    return expect(run)


def few_rounds(K, first=1):
    """The horizons at which all $K^T$ paths of a run are summed."""
    return integers(ge=first, le=6 - K)


def few_arms(T):
    """Three arms need twice the horizon of two, and so are left out of the longest runs."""
    return integers(ge=2, le=3 if T <= 400 else 2)


def over_the_run(learner, loss, f, between=None):
    r"""$\mathbb{E} f(\text{run})$, for a learner made afresh by `learner()`. With a range, it may be sampled."""
    return expect(lambda rng: f(play(learner(), loss, rng)), between)


def least_loss(loss):
    r"""$L^\star$."""
    return np.min(np.sum(loss, axis=0))


def exact_regret(learner, loss):
    """$R$, against the best arm of an oblivious loss sequence, over all the paths of a short run."""
    return over_the_run(learner, loss, lambda run: np.sum(run.suffered)) - least_loss(loss)


def expected_regret(learner, loss):
    """$R$ at any horizon."""
    return regret_beside(learner, loss, lambda run: [], [])[0]


def regret_beside(learner, loss, f, most):
    """$R$, and then the expectations of the list `f(run)`, whose items lie between 0 and those of `most`."""
    suffered, *others = over_the_run(
        learner, loss, lambda run: np.array([np.sum(run.suffered), *f(run)]), between=(0, [len(loss), *most])
    )
    return suffered - least_loss(loss), *others


def estimated_regret(p, u, estimates):
    r"""$\sum_t \langle p_t - u, \hat\ell_t \rangle$."""
    return np.sum((p - u) * estimates)
