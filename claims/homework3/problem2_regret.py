r"""Problem 2, the goal: the self-bounding regret of 1/2-Tsallis FTRL, and the best of both worlds.

Lecture 7 is not at hand, so its statements are reconstructed, with the constant $B = 7$ that 2(c) and 2(d) give.
The bounds on $R$ are tested by samples, at horizons where they are under half of $T$. Samples show only a large error,
so the steps from $S = \sum_t W(p_t)/\sqrt{t}$ onwards are also claimed for arbitrary $p_t$, where they are tight.
"""

import numpy as np

from algorithms.ftrl import FTRL, anytime_rate
from algorithms.regularisers import HalfTsallis
from claims.homework3.notation import (
    arm,
    but,
    estimated_regret,
    expected_regret,
    few_arms,
    few_rounds,
    over_the_run,
    regret_beside,
)
from claims.homework3.problem2_potential import regret_decomposition
from claims.homework3.problem2_round import (
    estimator_moments,
    half_tsallis_stability,
    penalty_bound,
    shifted_moment_bound,
    shifted_moment_sharp,
)
from lemmacheck import assume, chain, forall, integers, reals, simplex, uses
from strategies.losses import losses


def tsallis_inf(K):
    return lambda: FTRL(HalfTsallis(), K, anytime_rate)


def root_mass(p, s):
    """$S$, for a distribution a round."""
    return np.sum(but(s, np.sqrt(p)), axis=1) @ (1 / np.sqrt(np.arange(1, len(p) + 1)))


@uses(estimator_moments)
@forall(K=integers(ge=2, le=3), T=lambda K: few_rounds(K), loss=lambda T, K: losses(T, K), best=arm)
def regret_is_estimated_regret(K, T, loss, best):
    r"""Problem 2, step: against an arm $u$, the regret is $\mathbb{E} \sum_t \langle p_t - u, \hat\ell_t \rangle$."""
    learner, u = tsallis_inf(K), np.eye(K)[best]
    regret = over_the_run(learner, loss, lambda run: np.sum(run.suffered - loss[:, best]))
    return regret == over_the_run(learner, loss, lambda run: estimated_regret(run.p, u, run.estimates))


@uses(
    regret_is_estimated_regret,
    regret_decomposition,
    penalty_bound,
    half_tsallis_stability,
    shifted_moment_bound,
    shifted_moment_sharp,
)
@forall(T=integers(ge=1, le=500), K=few_arms, loss=lambda T, K: losses(T, K), s=arm)
def tsallis_self_bounding(K, T, loss, s):
    r"""Problem 2, goal (eq. (3) of Lecture 7): $R \le 7 \mathbb{E} S$, whichever arm $S$ leaves out.

    The sharp form of 2(d) lowers 7 to $4 + (1 + \sqrt2)/2$.
    """
    R, mass = regret_beside(tsallis_inf(K), loss, lambda run: [root_mass(run.p, s)], [2 * np.sqrt((K - 1) * T)])
    return chain(R, "<=", (4 + (1 + np.sqrt(2)) / 2) * mass, "<=", 7 * mass)


@forall(K=integers(ge=2, le=4), T=integers(ge=1, le=64), p=lambda T, K: simplex(K, shape=(T,)), s=arm)
def root_mass_worst_case(K, T, p, s):
    r"""Problem 2, opening, step: $S \le \sqrt{K-1} \sum_t 1/\sqrt{t} \le 2\sqrt{(K-1)T}$ on every path."""
    roots = np.sqrt(np.arange(1, T + 1))
    return chain(root_mass(p, s), "<=", np.sqrt(K - 1) * np.sum(1 / roots), "<=", 2 * np.sqrt((K - 1) * T))


@uses(tsallis_self_bounding, root_mass_worst_case)
@forall(T=integers(ge=1, le=1000), K=few_arms, loss=lambda T, K: losses(T, K))
def tsallis_adversarial(K, T, loss):
    r"""Problem 2, opening (Theorem 3 of Lecture 7): $R \le 2B\sqrt{(K-1)T}$."""
    return expected_regret(tsallis_inf(K), loss) <= 2 * 7 * np.sqrt((K - 1) * T)


@forall(U=reals(ge=0), C=reals(ge=0), D=reals(ge=0), R=lambda C: reals(ge=-C))
def self_bounding_algebra(U, C, D, R):
    r"""Problem 2, opening, and 3(c)(ii), hint: if $R \le D + \sqrt{U(R + C)}$ then $R \le U + 2D + \sqrt{UC}$."""
    assume(R <= D + np.sqrt(U * (R + C)))
    return R <= U + 2 * D + np.sqrt(U * C)


@forall(
    K=integers(ge=2, le=4),
    T=integers(ge=1, le=64),
    p=lambda T, K: simplex(K, shape=(T,)),
    gap=lambda K: reals(gt=0, shape=(K,)),
    s=arm,
)
def root_mass_with_gaps(K, T, p, gap, s):
    r"""Problem 2, step: $S^2 \le (1 + \ln T) \sum_{a \ne s} 1/\Delta_a \cdot \sum_{t, a \ne s} p_t(a) \Delta_a$."""
    return root_mass(p, s) ** 2 <= (1 + np.log(T)) * np.sum(but(s, 1 / gap)) * np.sum(but(s, p * gap))


@uses(tsallis_self_bounding, root_mass_with_gaps, self_bounding_algebra)
@forall(
    T=integers(ge=1, le=1000),
    K=few_arms,
    loss=lambda T, K: losses(T, K),
    gap=lambda K: reals(gt=0, shape=(K,)),
    C=reals(gt=0),
    s=arm,
)
def tsallis_stochastic(K, T, loss, gap, C, s):
    r"""Problem 2, opening (Theorem 3 of Lecture 7): $R \le U + \sqrt{UC}$ under the gap condition of 3(c)(ii).

    Here $U = B^2 (1 + \ln T) \sum_{a \ne s} 1/\Delta_a$.
    """
    R, *pulls = regret_beside(tsallis_inf(K), loss, lambda run: np.sum(run.p, axis=0), K * [T])
    assume(R >= np.sum(but(s, np.array(pulls) * gap)) - C)
    U = 7**2 * (1 + np.log(T)) * np.sum(but(s, 1 / gap))
    return R <= U + np.sqrt(U * C)
