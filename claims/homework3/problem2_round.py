r"""Problem 2(c) and (d): the penalty and the stability of one round, in terms of $W(p) = \sum_{a \ne s} \sqrt{p_a}$."""

import numpy as np

from algorithms.bandits import importance_weighted
from algorithms.ftrl import anytime_rate, stability
from algorithms.regularisers import HalfTsallis
from claims.homework3.notation import (
    arm,
    but,
    loss_vector,
    over_the_draw,
    printed_limit,
    repaired_limit,
    second_moment,
)
from claims.homework3.problem1_ftrl import shift_invariance
from claims.homework3.problem1_stability import stability_fixed_domain
from lemmacheck import chain, forall, integers, simplex, uses
from strategies.distributions import interior
from strategies.rates import rates


def increment(t):
    r"""$1/\eta_t - 1/\eta_{t-1}$, with $1/\eta_0 = 0$."""
    return 1 / anytime_rate(t) - np.where(t > 1, 1 / anytime_rate(t - 1), 0)


def shifted_moment(p, loss, s):
    r"""$\mathbb{E}_t \sum_a p_a^{3/2} (\hat\ell_a - \ell_s)^2$."""
    return over_the_draw(p, loss, lambda estimate, _: second_moment(1 / 2, p, estimate - loss[s]))


@forall(t=integers(ge=1))
def rate_increment(t):
    r"""Problem 2(c), step: $1/\eta_t - 1/\eta_{t-1} = 2(\sqrt{t} - \sqrt{t-1}) \le 2/\sqrt{t}$."""
    return chain(increment(t), "==", 2 * (np.sqrt(t) - np.sqrt(t - 1)), "<=", 2 / np.sqrt(t))


@forall(K=integers(ge=2, le=6), u=lambda K: simplex(K), p=lambda K: interior(K), s=arm)
def entropy_gap(K, u, p, s):
    r"""Problem 2(c), step: $\psi(u) - \psi(p) \le 2 \sum_a \sqrt{p_a} - 2 \le 2 W(p)$."""
    psi = HalfTsallis()
    return chain(psi(u) - psi(p), "<=", 2 * np.sum(np.sqrt(p)) - 2, "<=", 2 * np.sum(but(s, np.sqrt(p))))


@uses(rate_increment, entropy_gap)
@forall(K=integers(ge=2, le=6), t=integers(ge=1), u=lambda K: simplex(K), p=lambda K: interior(K), s=arm)
def penalty_bound(K, t, u, p, s):
    r"""Problem 2(c): $(1/\eta_t - 1/\eta_{t-1}) (\psi(u) - \psi(p)) \le 4 W(p)/\sqrt{t}$. The 4 is sharp at $t = 1$."""
    psi = HalfTsallis()
    return increment(t) * (psi(u) - psi(p)) <= 4 * np.sum(but(s, np.sqrt(p / t)))


@forall(t=integers(ge=1))
def rate_meets_condition(t):
    r"""Problem 2(d), opening: $\eta_t \le 1/2 \le 1 - 1/e = E(1/2)$.

    We add $1/2 = E'(1/2)$: the rate also meets the repaired condition, with nothing to spare.
    """
    return chain(
        anytime_rate(t), "<=", 1 / 2, "==", repaired_limit(1 / 2), "<=", 1 - 1 / np.e, "==", printed_limit(1 / 2)
    )


@uses(shift_invariance, stability_fixed_domain, rate_meets_condition)
@forall(K=integers(ge=2, le=5), eta=rates(1 / 2), p=lambda K: interior(K), loss=loss_vector, i=arm, s=arm)
def half_tsallis_stability(K, eta, p, loss, i, s):
    r"""Problem 2(d), display: $\mathrm{Stab}(p, \hat\ell) \le 2\eta \sum_a p_a^{3/2} (\hat\ell_a - \ell_s)^2$.

    The sheet cites 1(d), but for $\eta \le 1/2$ the repaired form of 1(d) is enough.
    """
    estimate = importance_weighted(p, i, loss)
    return stability(HalfTsallis(), p, estimate, eta) <= 2 * eta * second_moment(1 / 2, p, estimate - loss[s])


@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector)
def estimator_moments(K, p, loss):
    r"""Problems 2(d) and 3(a): $\mathbb{E}_t \hat\ell_a = \ell_a$ and $\mathbb{E}_t \hat\ell_a^2 = \ell_a^2/p_a$."""
    mean = over_the_draw(p, loss, lambda estimate, _: estimate)
    square = over_the_draw(p, loss, lambda estimate, _: estimate**2)
    return (mean == loss) & (square == loss**2 / p)


@uses(estimator_moments)
@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector, s=arm)
def shifted_moment_identity(K, p, loss, s):
    r"""Problem 2(d), step: the mean is $\sum_a \sqrt{p_a} (1 - p_a) \ell_a^2 + p_a^{3/2} (\ell_a - \ell_s)^2$."""
    return shifted_moment(p, loss, s) == np.sum(np.sqrt(p) * (1 - p) * loss**2 + p ** (3 / 2) * (loss - loss[s]) ** 2)


@uses(shifted_moment_identity)
@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector, s=arm)
def shifted_moment_bound(K, p, loss, s):
    r"""Problem 2(d), goal: $\mathbb{E}_t \sum_a p_a^{3/2} (\hat\ell_a - \ell_s)^2 \le 3 W(p)$. The 3 is loose."""
    return shifted_moment(p, loss, s) <= 3 * np.sum(but(s, np.sqrt(p)))


@uses(shifted_moment_identity)
@forall(K=integers(ge=2, le=5), p=lambda K: interior(K), loss=loss_vector, s=arm)
def shifted_moment_sharp(K, p, loss, s):
    r"""Problem 2(d), sharpened: the same with $(1 + \sqrt2)/2$ for 3, which two arms of loss 1 attain."""
    return shifted_moment(p, loss, s) <= (1 + np.sqrt(2)) / 2 * np.sum(but(s, np.sqrt(p)))
