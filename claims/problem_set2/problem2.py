"""Problem 2: Hedge on a stream that one classifier labels perfectly.

`f[t, i]` is what classifier i says of the t-th point, and the labels are what classifier `truth` says.
"""

import numpy as np

from algorithms.hedge import hedge
from claims.problem_set2.hedge_bound import hedge_potential, hedge_second_order
from lemmacheck import chain, expect, forall, integers, reals, simplex, uses
from strategies.losses import one_errs_at_a_time


def classifiers(N):
    return integers(ge=0, le=N - 1)


def streams(T, N, truth):
    return integers(ge=0, le=1, shape=(T, N), adversary=one_errs_at_a_time(T, N, truth))


def expected_mistakes(f, truth, eta):
    loss = np.where(f != f[:, truth][:, None], 1, 0)
    return np.sum(hedge(loss, eta) * loss)


@forall(
    N=integers(ge=1, le=6), p=lambda N: simplex(N), f=lambda N: integers(ge=0, le=1, shape=(N,)), y=integers(ge=0, le=1)
)
def realizable_mistake_prob(N, p, f, y):
    r"""Problem 2, a step.

    A classifier drawn from $p$ errs with chance $\langle p,\ell\rangle = \langle p,\ell^2\rangle$.

    Here $\ell(f) = 1[f(x) \ne y]$.
    """
    loss = np.where(f != y, 1, 0)
    return chain(expect(lambda rng: abs(f[rng.choice(N, p=p)] - y)), "==", p @ loss, "==", p @ loss**2)


@uses(hedge_second_order, realizable_mistake_prob)
@forall(T=integers(ge=1, le=60), N=integers(ge=1, le=8), truth=classifiers, f=streams, eta=reals(gt=0, lt=1))
def realizable_self_bound(T, N, truth, f, eta):
    r"""Problem 2, a step.

    The expected mistakes obey $X \le \frac{\ln N}\eta + \eta X$, so $X \le \frac{\ln N}{\eta(1-\eta)}$.
    """
    X = expected_mistakes(f, truth, eta)
    return (X <= np.log(N) / eta + eta * X) & (X <= np.log(N) / (eta * (1 - eta)))


@uses(realizable_self_bound)
@forall(T=integers(ge=1, le=100), N=integers(ge=1, le=10), truth=classifiers, f=streams)
def realizable_hedge(T, N, truth, f):
    r"""Problem 2: at $\eta = 1/2$, sampling from Hedge makes at most $4\ln N$ mistakes in expectation, whatever $T$.

    Our copy has the $1/2$ twice.
    """
    return expected_mistakes(f, truth, 1 / 2) <= 4 * np.log(N)


@uses(hedge_potential, realizable_mistake_prob)
@forall(T=integers(ge=1, le=100), N=integers(ge=2, le=10), truth=classifiers, f=streams, eta=reals(gt=0))
def realizable_hedge_sharp(T, N, truth, f, eta):
    r"""Sharper than the sheet.

    $X \le \frac{\ln N}{1 - e^{-\eta}}$ at every rate, which is $2.55\ln N$ at $\eta = 1/2$.
    """
    return expected_mistakes(f, truth, eta) <= np.log(N) / -np.expm1(-eta)
