"""Problem 1: no deterministic learner has small regret.

A learner here is any table from the 0/1 losses seen so far to one expert, so the claims cover every deterministic
learner at their sizes. The histories are numbered as the nodes of a tree with 2**N branches.
"""

import numpy as np

from lemmacheck import chain, forall, integers, uses
from strategies.comparators import patterns


def policies(N, T):
    return integers(ge=0, le=N - 1, shape=(sum(2 ** (N * t) for t in range(T)),))


def extended(history, row):
    return history * 2 ** len(row) + 1 + row @ 2 ** np.arange(len(row))


def cost(policy, loss):
    """What the learner pays on a sequence that was fixed before play."""
    history, paid = 0, 0
    for row in loss:
        paid += row[policy[history]]
        history = extended(history, row)
    return paid


def charging(policy, N, T):
    """The adversary simulates the learner, and gives loss 1 to just the expert that it is going to pick."""
    history, loss = 0, []
    for _ in range(T):
        loss.append(np.where(np.arange(N) == policy[history], 1, 0))
        history = extended(history, loss[-1])
    return np.array(loss)


@forall(N=integers(ge=1, le=4), T=lambda N: integers(ge=1, le=min(6, 12 // N)), policy=policies)
def det_adversary_oblivious(N, T, policy):
    r"""Problem 1: the losses $\ell_t(i) = 1[i = i_t]$ can be written down in advance, and cost the learner $T$."""
    return cost(policy, charging(policy, N, T)) == T


@forall(N=integers(ge=1, le=8), T=integers(ge=1, le=64), picks=lambda T, N: patterns(T, N))
def det_pigeonhole(N, T, picks):
    r"""Problem 1: some expert occurs at most $\lfloor T/N \rfloor$ times among $i_1, \dots, i_T$."""
    return np.sum(picks[:, None] == np.arange(N), axis=0).min() <= T // N


@uses(det_adversary_oblivious, det_pigeonhole)
@forall(N=integers(ge=1, le=4), T=lambda N: integers(ge=1, le=min(6, 12 // N)), policy=policies)
def det_lower_bound(N, T, policy):
    r"""Problem 1: each deterministic learner has a fixed 0/1 sequence with regret $\ge T - \lfloor T/N \rfloor$.

    Deterministic has to mean one expert a round: the fixed play $(1/2, 1/2)$ pays $T$ only if both experts do.
    """
    loss = charging(policy, N, T)
    best = loss.sum(axis=0).min()
    return chain(cost(policy, loss) - best, "==", T - best, ">=", T - T // N, ">=", T - T / N)
