r"""Problem 4, at longer horizons: an algorithm enters only through the numbers that it induces.

$m_t$ is its chance of pulling arm 2 in round $t$ of the base environment, where its regret on an interval is half the
sum of these. The length $L = \sqrt{T}/(4B)$ must be whole, so $L$ is the variable and $B$ follows from it.
"""

import numpy as np

from claims.homework3.problem4_policies import (
    base_regret_counts_pulls,
    first_pulls_bound_regret,
    flipped_regret_lower_bound,
)
from lemmacheck import assume, erratum, forall, integers, reals, simplex, uses


def chances(T):
    return reals(ge=0, le=1, shape=(T,))


def windows(m, L):
    """$N(I)$ for each interval of length L."""
    so_far = np.concatenate([np.zeros(1), np.cumsum(m)])
    return so_far[L:] - so_far[:-L]


def adaptive_in_base(m, L):
    r"""$\mathbb{E} R_I \le B\sqrt{|I|}$ on every interval of the base environment."""
    T = len(m)
    return np.concatenate([windows(m, length) / 2 <= np.sqrt(T * length) / (4 * L) for length in range(1, T + 1)])


@erratum("L must also divide T. Otherwise the rounds left over lend their allowance to the others.")
@uses(base_regret_counts_pulls)
@forall(
    n=integers(ge=1, le=2),
    L=integers(ge=1, le=3),
    r=lambda L: integers(ge=0, lt=L),
    m=lambda n, L, r: chances(n * L + r),
)
def quiet_block_nonstrict(n, L, r, m):
    r"""Problem 4(a), with $\le$ for $<$ and $T = nL + r$: some interval of length $L$ has $N(I) \le 1/2$."""
    assume(adaptive_in_base(m, L))
    return np.min(windows(m, L)) <= 1 / 2


@erratum("Pigeonhole gives only 'at most 1/2': every interval can have exactly 1/2. That is enough for 4(b).")
@uses(quiet_block_nonstrict)
@forall(n=integers(ge=1, le=4), L=integers(ge=1, le=4), m=lambda n, L: chances(n * L))
def quiet_block_strict_pigeonhole(n, L, m):
    r"""Problem 4(a), from the base environment alone, with $T = nL$: some interval of length $L$ has $N(I) < 1/2$."""
    assume(adaptive_in_base(m, L))
    return np.min(windows(m, L)) < 1 / 2


@uses(base_regret_counts_pulls)
@forall(T=integers(ge=1, le=32), L=lambda T: integers(ge=1, le=T), m=lambda T: chances(T))
def quiet_block_fixed(T, L, m):
    r"""Problem 4(a), repaired: one of the $n = \lfloor T/L \rfloor$ blocks has $N(I) \le \frac12 \sqrt{T/(nL)}$.

    That is $1/2$ if $L$ divides $T$. The guarantee is needed only on the first $nL$ rounds of the base environment.
    """
    n, B = T // L, np.sqrt(T) / (4 * L)
    assume(np.sum(m[: n * L]) / 2 <= B * np.sqrt(n * L))
    return np.min(windows(m, L)[::L]) <= np.sqrt(T / (n * L)) / 2


@uses(base_regret_counts_pulls, quiet_block_fixed)
@forall(n=integers(ge=1, le=8), L=integers(ge=1, le=4), m=lambda n, L: chances(n * L))
def quiet_block_strict_full(n, L, m):
    r"""Problem 4(a), as printed, with $T = nL$: some block has $N(I) < 1/2$, given the guarantee on all losses.

    We assume only a part of that guarantee, which can be met at any $T$. Make arm 1 free in round $t$ alone: that
    cannot change $m_1, \ldots, m_t$, and the regret on $[1, t]$ becomes $(N([1, t]) + m_t)/2 \le B\sqrt{t}$.
    """
    T = n * L
    assume((np.cumsum(m) + m) / 2 <= np.sqrt(T * np.arange(1, T + 1)) / (4 * L))
    return np.min(windows(m, L)[::L]) < 1 / 2


@forall(T=integers(ge=1), B=reals(gt=0))
def adaptive_bound_on_block(T, B):
    r"""Problem 4(c), $O(T^{1/4})$ restated: $B\sqrt{L} = \sqrt{B} \, T^{1/4}/2$."""
    return B * np.sqrt(np.sqrt(T) / (4 * B)) == np.sqrt(B) * T ** (1 / 4) / 2


@erratum("Needs T > 4096 B^6. No harm is done, since the argument may take T as large as it likes.")
@uses(flipped_regret_lower_bound, adaptive_bound_on_block)
@forall(L=integers(ge=1), T=lambda L: integers(ge=L))
def contradiction_threshold(L, T):
    r"""Problem 4(c), conclusion: the regret $\sqrt{T}/(16B)$ exceeds the guarantee $\sqrt{B} \, T^{1/4}/2$."""
    B = np.sqrt(T) / (4 * L)
    return np.sqrt(T) / (16 * B) > np.sqrt(B) * T ** (1 / 4) / 2


@uses(flipped_regret_lower_bound, adaptive_bound_on_block)
@forall(B=reals(gt=0), T=lambda B: reals(gt=4096 * B**6))
def contradiction_threshold_fixed(B, T):
    r"""Problem 4(c), repaired: $\sqrt{T}/(16B) > \sqrt{B} \, T^{1/4}/2$ for $T > 4096 B^6$, which is sharp."""
    return np.sqrt(T) / (16 * B) > np.sqrt(B) * T ** (1 / 4) / 2


@uses(base_regret_counts_pulls, flipped_regret_lower_bound, first_pulls_bound_regret)
@forall(L=integers(ge=1, le=4), n=integers(ge=1, le=16), x=lambda n, L: simplex(L + 1, shape=(n,)))
def no_strong_adaptivity(L, n, x):
    r"""Problem 4, headline, restated with a rate: over $T = nL$ rounds, $B \ge \frac{\sqrt{L}}{2(1 + L/\sqrt{n})}$.

    At $T = L^3$ this is $T^{1/6}/4$, so no constant will do. Any algorithm induces the chances `x[j, k]` that its
    first pull in block $j$ is at offset $k$, or never for $k = L$. These bound its regret from below, on the whole of
    the base environment and on each flipped block.
    """
    in_base = np.sum(x[:, :L]) / 2
    when_flipped = (L - x @ (L - np.arange(L + 1))) / 2
    least_B = np.maximum(in_base / np.sqrt(n * L), np.max(when_flipped) / np.sqrt(L))
    return least_B >= np.sqrt(L) / (2 * (1 + L / np.sqrt(n)))
