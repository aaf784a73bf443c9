"""Problem 4: the doubling trick."""

import numpy as np

from algorithms.hedge import doubling_hedge, epochs
from claims.problem_set2.hedge_bound import hedge_any_eta, hedge_any_eta_sharp
from claims.problem_set2.quantities import regret
from lemmacheck import chain, forall, integers, uses
from strategies.losses import losses


def epoch_regrets(loss):
    """The regret in each epoch, against the expert who is best in that epoch."""
    p = doubling_hedge(loss)
    return np.array([regret(p[rounds], loss[rounds]) for rounds, _ in epochs(len(loss))])


def lengths_and_guesses(T):
    return np.array([(rounds.stop - rounds.start, guess) for rounds, guess in epochs(T)]).T


@forall(T=integers(ge=1, le=70))
def doubling_schedule(T):
    r"""Problem 4, Algorithm 1.

    Round $t$ has the guess $T_0 = \max(2, 2^{\lceil\log_2 t\rceil})$, so $t \le T_0 \le 2t$.
    """
    t = np.arange(1, T + 1)
    m, G = lengths_and_guesses(T)
    guess = np.repeat(G, m)
    return chain(t, "<=", guess, "==", np.maximum(2, 2 ** np.ceil(np.log2(t))), "<=", 2 * t)


@uses(doubling_schedule)
@forall(T=integers(ge=1, le=20), N=integers(ge=2, le=4), loss=losses)
def doubling_restarts(T, N, loss):
    r"""Problem 4, Algorithm 1: each epoch is a fresh run of Hedge, at the rate $\sqrt{\ln N/T_0}$."""
    m, G = lengths_and_guesses(T)
    t, guess = np.arange(T), np.repeat(G, m)
    since_restart = (t < t[:, None]) & (guess == guess[:, None])
    weights = np.exp(-np.sqrt(np.log(N) / guess)[:, None] * (np.where(since_restart, 1, 0) @ loss))
    return doubling_hedge(loss) == weights / weights.sum(axis=1, keepdims=True)


@uses(doubling_schedule)
@forall(T=integers(ge=1, le=40), N=integers(ge=1, le=6), loss=losses)
def doubling_decomposition(T, N, loss):
    r"""Problem 4, a step: $R_T \le \sum_k R^{(k)}$, where $R^{(k)}$ is the regret to the best expert of epoch $k$."""
    return regret(doubling_hedge(loss), loss) <= epoch_regrets(loss).sum()


@uses(hedge_any_eta, doubling_schedule, doubling_restarts)
@forall(T=integers(ge=1, le=128), N=integers(ge=2, le=10), loss=losses)
def doubling_epoch_bound(T, N, loss):
    r"""Problem 4, a step.

    $m$ rounds at the guess $G$ have $R^{(k)} \le \sqrt{\ln N}(\sqrt G + m/\sqrt G) \le 2\sqrt{G\ln N}$.
    """
    m, G = lengths_and_guesses(T)
    return chain(
        epoch_regrets(loss),
        "<=", np.sqrt(np.log(N)) * (np.sqrt(G) + m / np.sqrt(G)),
        "<=", 2 * np.sqrt(G * np.log(N)),
    )  # fmt: skip


@uses(hedge_any_eta_sharp, doubling_restarts)
@forall(T=integers(ge=1, le=1024), N=integers(ge=2, le=3), loss=losses)
def doubling_epoch_bound_sharp(T, N, loss):
    r"""Sharper than the sheet: $R^{(k)} \le \sqrt{\ln N}(\sqrt G + \frac m{8\sqrt G})$."""
    m, G = lengths_and_guesses(T)
    return epoch_regrets(loss) <= np.sqrt(np.log(N)) * (np.sqrt(G) + m / (8 * np.sqrt(G)))


@forall(T=integers(ge=1, le=2**60))
def doubling_geometric_sum(T):
    r"""Problem 4, a step.

    $\sum_{k=1}^K 2 \cdot 2^{k/2} \le (4 + 4\sqrt2)\sqrt T$ for $K = \max(1, \lceil\log_2 T\rceil)$.
    """
    k, K = np.arange(1, 61), max(1, np.ceil(np.log2(T)))
    return np.sum(np.where(k <= K, 2 * 2 ** (k / 2), 0)) <= (4 + 4 * np.sqrt(2)) * np.sqrt(T)


@uses(doubling_decomposition, doubling_epoch_bound, doubling_geometric_sum)
@forall(T=integers(ge=1, le=300), N=integers(ge=2, le=10), loss=losses)
def doubling_regret(T, N, loss):
    r"""Problem 4: Algorithm 1 has $R_T = O(\sqrt{T\ln N})$, restated with the constant $3 + 5/\sqrt2$.

    The constant uses the true lengths of the epochs; the geometric sum alone gives $4 + 4\sqrt2$.
    """
    return regret(doubling_hedge(loss), loss) <= (3 + 5 / np.sqrt(2)) * np.sqrt(T * np.log(N))


@uses(doubling_decomposition, doubling_epoch_bound_sharp)
@forall(T=integers(ge=1, le=300), N=integers(ge=2, le=10), loss=losses)
def doubling_regret_sharp(T, N, loss):
    r"""Sharper than the sheet: Algorithm 1 has $R_T \le (\frac{17}8 + \frac{33\sqrt2}{16})\sqrt{T\ln N}$."""
    return regret(doubling_hedge(loss), loss) <= (17 / 8 + 33 * np.sqrt(2) / 16) * np.sqrt(T * np.log(N))
