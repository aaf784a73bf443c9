"""Problem 3: Follow the Perturbed Leader with Gumbel noise picks each expert with Hedge's probability.

An integral over an infinite range is stated for every finite window, with its exact remainder.
"""

import numpy as np
from scipy.special import expit

from algorithms.ftpl import ftpl, gumbel_cdf, gumbel_density, perturbed_leader
from algorithms.hedge import hedge, hedge_weights, past_losses
from lemmacheck import forall, integers, integral, reals, uses
from strategies.losses import losses


@forall(eta=reals(gt=0), x=reals(), y=lambda x: reals(ge=x))
def gumbel_cdf_valid(eta, x, y):
    r"""Problem 3: the Gumbel law $F(x) = \exp(-e^{-\eta x})$, whose parameter is positive, is continuous.

    That, and its rise from 0 to 1, are restated with rates: $0 \le F(y) - F(x) \le \eta(y-x)/e$ for $x \le y$, and
    $1 - e^{-\eta x} \le F(x) \le e^{\eta x}$.
    """
    Fx, Fy = gumbel_cdf(x, eta), gumbel_cdf(y, eta)
    return (Fx <= Fy) & (Fy - Fx <= eta * (y - x) / np.e) & (1 - np.exp(-eta * x) <= Fx) & (Fx <= np.exp(eta * x))


@uses(gumbel_cdf_valid)
@forall(eta=reals(gt=0), lead=reals(), eps=reals(gt=0), lo=reals(le=0), hi=reals(ge=0))
def ftpl_no_ties(eta, lead, eps, lo, hi):
    r"""Problem 3, a step: the perturbed leader is almost surely unique.

    Restated with a rate: two perturbed totals lie within $\epsilon$ of each other with chance at most $\eta\epsilon/2$,
    whatever the lead of one expert over the other.
    """

    def near_tie(x):
        return gumbel_density(x, eta) * (gumbel_cdf(x + lead + eps, eta) - gumbel_cdf(x + lead - eps, eta))

    return integral(near_tie, lo, hi) <= eta * eps / 2


@uses(ftpl_no_ties)
@forall(N=integers(ge=1, le=6), L=lambda N: reals(shape=(N,)), L0=lambda N: reals(shape=(N,)), eta=reals(gt=0))
def ftpl_argmax_form(N, L, L0, eta):
    r"""Problem 3(a): $\arg\min_i (L(i) - L_0(i)) = \arg\max_i e^{-\eta L(i)} / e^{-\eta L_0(i)}$, for every draw.

    The two orders are each other's reverse, so the sets agree, and FTPL picks a member. Our copy has the ratio twice.
    """
    score, ratio = L - L0, np.exp(-eta * L) / np.exp(-eta * L0)
    reversed_order = (score[:, None] - score) * (ratio[:, None] - ratio) <= 0
    return np.all(reversed_order) & np.all(ratio[perturbed_leader(L, L0)] >= ratio)


@uses(gumbel_cdf_valid)
@forall(eta=reals(gt=0), y=reals(gt=0), L0=reals())
def gumbel_to_exponential(eta, y, L0):
    r"""Problem 3(b): $v = e^{-\eta L_0}$ has $P(v > y) = P(L_0 < -\ln(y)/\eta) = e^{-y}$."""
    threshold = -np.log(y) / eta
    same_event = (np.exp(-eta * L0) > y) == (L0 < threshold)
    return same_event & (gumbel_cdf(threshold, eta) == np.exp(-y))


def exceeds(y):
    """The chance that a standard exponential variable is above y."""
    return np.exp(-y)


@forall(N=integers(ge=1, le=8), a=lambda N: reals(gt=0, shape=(N,)), y=reals(ge=0))
def exponential_min(N, a, y):
    r"""Problem 3(c), a step: $P(\min_i v(i)/a(i) > y) = \prod_i P(v(i) > a(i)y) = e^{-y\sum_i a(i)}$."""
    return np.prod(exceeds(a * y)) == np.exp(-y * a.sum())


@uses(exponential_min)
@forall(
    N=integers(ge=1, le=5), a=lambda N: reals(gt=0, shape=(N,)), j=lambda N: integers(ge=0, le=N - 1), b=reals(ge=0)
)
def exponential_race(N, a, j, b):
    r"""Problem 3(c): $P(j = \arg\max_i a(i)/v(i)) = a(j) / \sum_i a(i)$ for independent standard exponential $v(i)$.

    Stated jointly with $v(j) \le b$, which takes off the fraction $e^{-b\sum_i a(i)/a(j)}$. Our copy once has $n(i)$
    for $v(i)$.
    """

    def wins_at(v):
        return np.exp(-v) * np.prod(np.where(np.arange(N) == j, 1, exceeds(a * v / a[j])))

    return integral(wins_at, 0, b) == a[j] / a.sum() * -np.expm1(-b * a.sum() / a[j])


@uses(ftpl_argmax_form, gumbel_to_exponential, exponential_race)
@forall(
    N=integers(ge=1, le=4),
    L=lambda N: reals(ge=0, shape=(N,)),
    j=lambda N: integers(ge=0, le=N - 1),
    eta=reals(gt=0),
    lo=reals(le=0),
    hi=reals(ge=0),
)
def ftpl_marginal_is_hedge(N, L, j, eta, lo, hi):
    r"""Problem 3(c).

    If the totals $L$ do not depend on the noise, $P(i_t = j) = e^{-\eta L(j)} / \sum_i e^{-\eta L(i)}$.

    Stated jointly with $L_0(j) \in [lo, hi]$. That multiplies the right side by $G(hi) - G(lo)$, where
    $G(x) = \prod_i F(x + L(i) - L(j))$ rises from 0 to 1.
    """

    def behind(x):
        return gumbel_cdf(x + L - L[j], eta)

    def wins_at(x):
        return gumbel_density(x, eta) * np.prod(np.where(np.arange(N) == j, 1, behind(x)))

    return integral(wins_at, lo, hi) == hedge_weights(L, eta)[j] * (np.prod(behind(hi)) - np.prod(behind(lo)))


def single_draw_paths(loss, eta):
    """The T + 1 ways that FTPL can play on two experts with one draw of noise, and the chance of each.

    Only the difference of the two noises matters. It is logistic, and the path changes where it passes a lead.
    """
    L = past_losses(loss)
    leads = np.sort(L[:, 0] - L[:, 1])
    between = np.concatenate([leads[:1] - 1, (leads[:-1] + leads[1:]) / 2, leads[-1:] + 1])
    paths = ftpl(loss, between[:, None, None] * np.array([1, 0]))
    return paths, np.diff(expit(eta * leads), prepend=0, append=1)


@uses(ftpl_marginal_is_hedge)
@forall(T=integers(ge=1, le=8), loss=lambda T: losses(T, 2), eta=reals(gt=0))
def ftpl_equivalent_to_hedge(T, loss, eta):
    r"""Problem 3(c), conclusion: on any given losses, FTPL has $P(i_t = j) = p_t(j)$ in each round, with Hedge's $p_t$.

    Like the sheet, this speaks of one round at a time, and not of the joint law of the picks.
    """
    paths, chances = single_draw_paths(loss, eta)
    return chances @ (paths == 1) == hedge(loss, eta)[:, 1]
