r"""Problem 4, for every randomised algorithm over a few rounds, given as a table from histories to chances.

Arm 1 of the sheet always costs 1/2. Arm 2 costs 1 in the base environment, and in the flipped one it costs 0 on an
interval $I$ of length $L$. $N(I)$ is the expected number of pulls of arm 2 on $I$ in the base environment.
"""

import numpy as np

from algorithms.policies import pulls
from lemmacheck import chain, expect, forall, integers, uses
from strategies.policies import policies


def interval(T, start, L):
    """1 in the rounds of the interval, and 0 in the others."""
    return np.where((start <= np.arange(T)) & (np.arange(T) < start + L), 1, 0)


def over_the_policy(policy, cost, f):
    return expect(lambda rng: f(np.array(pulls(policy, cost, rng))))


def pull_count(policy, inside):
    """$N(I)$."""
    return over_the_policy(policy, [1] * len(inside), lambda arms: arms @ inside)


def never_pulls(policy, cost, inside):
    """The chance of no pull of arm 2 on the interval."""
    return over_the_policy(policy, cost, lambda arms: np.where(arms @ inside == 0, 1, 0))


def regret(policy, cost, inside):
    r"""$\mathbb{E} R_I$, when arm 2 costs `cost`."""
    cost = np.array(cost)
    suffered = over_the_policy(policy, cost, lambda arms: np.where(arms == 1, cost, 1 / 2) @ inside)
    return suffered - np.minimum(np.sum(inside) / 2, cost @ inside)


@forall(
    T=integers(ge=1, le=5),
    L=lambda T: integers(ge=1, le=T),
    start=lambda T, L: integers(ge=0, le=T - L),
    policy=lambda T: policies(T),
)
def base_regret_counts_pulls(T, L, start, policy):
    r"""Problem 4(a), step: $\mathbb{E} R_I = N(I)/2$ in the base environment."""
    inside = interval(T, start, L)
    return regret(policy, [1] * T, inside) == pull_count(policy, inside) / 2


@forall(
    T=integers(ge=1, le=5),
    L=lambda T: integers(ge=1, le=T),
    start=lambda T, L: integers(ge=0, le=T - L),
    policy=lambda T: policies(T),
)
def markov_never_pulls(T, L, start, policy):
    r"""Problem 4(b): $P(\text{no pull on } I) \ge 1 - N(I)$, which is at least $1/2$ if $N(I) \le 1/2$."""
    inside = interval(T, start, L)
    return never_pulls(policy, [1] * T, inside) >= 1 - pull_count(policy, inside)


@forall(
    T=integers(ge=1, le=5),
    L=lambda T: integers(ge=1, le=T),
    start=lambda T, L: integers(ge=0, le=T - L),
    policy=lambda T: policies(T),
)
def environments_indistinguishable(T, L, start, policy):
    r"""Problem 4(c), step: $P(\text{no pull on } I)$ is the same in the two environments."""
    inside = interval(T, start, L)
    return never_pulls(policy, 1 - inside, inside) == never_pulls(policy, [1] * T, inside)


@uses(markov_never_pulls, environments_indistinguishable)
@forall(
    T=integers(ge=1, le=5),
    L=lambda T: integers(ge=1, le=T),
    start=lambda T, L: integers(ge=0, le=T - L),
    policy=lambda T: policies(T),
)
def flipped_regret_lower_bound(T, L, start, policy):
    r"""Problem 4(c), $\Omega(\sqrt{T})$ restated: $\mathbb{E} R_I \ge (1 - N(I)) L/2$ in the flipped environment.

    If $N(I) \le 1/2$ and $L = \sqrt{T}/(4B)$, that is at least $L/4 = \sqrt{T}/(16B)$.
    """
    inside = interval(T, start, L)
    return chain(
        regret(policy, 1 - inside, inside),
        ">=", never_pulls(policy, 1 - inside, inside) * L / 2,
        ">=", (1 - pull_count(policy, inside)) * L / 2,
    )  # fmt: skip


@uses(base_regret_counts_pulls, environments_indistinguishable)
@forall(
    T=integers(ge=1, le=5),
    L=lambda T: integers(ge=1, le=T),
    start=lambda T, L: integers(ge=0, le=T - L),
    policy=lambda T: policies(T),
)
def first_pulls_bound_regret(T, L, start, policy):
    r"""Problem 4, reduction: let $x_k$ be the chance, in the base environment, of a first pull on $I$ at offset $k$.

    Then $\mathbb{E} R_I \ge \sum_k x_k/2$ there, and $\mathbb{E} R_I \ge (L - \sum_k x_k (L - k))/2$ when flipped.
    """
    inside, left = interval(T, start, L), start + L - np.arange(T)
    x = over_the_policy(policy, [1] * T, lambda arms: np.where(np.cumsum(arms * inside) == 1, arms * inside, 0))
    in_base = regret(policy, [1] * T, inside) >= np.sum(x) / 2
    return in_base & (regret(policy, 1 - inside, inside) >= (L - x @ left) / 2)
