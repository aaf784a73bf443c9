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
from lemmacheck import assume, forall, integers, reals, uses
from strategies.policies import first_pulls


def chances(T):
    return reals(ge=0, le=1, shape=(T,))


def windows(m, L):
    """$N(I)$ for each interval of length L."""
    so_far = np.concatenate([np.zeros(1), np.cumsum(m)])
    return so_far[L:] - so_far[:-L]


@uses(base_regret_counts_pulls)
@forall(T=integers(ge=1, le=32), L=lambda T: integers(ge=1, le=T), m=lambda T: chances(T))
def quiet_block_nonstrict(T, L, m):
    r"""Problem 4(a), step: one of the $n = \lfloor T/L \rfloor$ blocks has $N(I) \le \frac12 \sqrt{T/(nL)}$.

    That is $1/2$ if $L$ divides $T$. The guarantee is needed only on the first $nL$ rounds of the base environment.
    """
    n, B = T // L, np.sqrt(T) / (4 * L)
    assume(np.sum(m[: n * L]) / 2 <= B * np.sqrt(n * L))
    return np.min(windows(m, L)[::L]) <= np.sqrt(T / (n * L)) / 2


@uses(base_regret_counts_pulls, quiet_block_nonstrict)
@forall(n=integers(ge=1, le=8), L=integers(ge=1, le=4), m=lambda n, L: chances(n * L))
def quiet_block_strict(n, L, m):
    r"""Problem 4(a): some block has $N(I) < 1/2$, given the guarantee on all losses.

    The sheet sets rounding aside, so $T = nL$; `quiet_block_nonstrict` says what rounds left over would cost.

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


@uses(flipped_regret_lower_bound, adaptive_bound_on_block)
@forall(B=reals(gt=0), T=lambda B: reals(gt=4096 * B**6))
def contradiction_threshold(B, T):
    r"""Problem 4(c), conclusion: whatever $B$ is, a regret of $\Omega(\sqrt{T})$ outgrows a guarantee of $O(T^{1/4})$.

    Restated with a threshold, which is sharp: $\sqrt{T}/(16B) > \sqrt{B} \, T^{1/4}/2$ for $T > 4096 B^6$.
    """
    return np.sqrt(T) / (16 * B) > np.sqrt(B) * T ** (1 / 4) / 2


def least_constant(x):
    """The least $B$ that an algorithm can have, if `x[j, k]` is its chance of a first pull in block j at offset k.

    The last offset means never. These chances bound its regret from below, on the whole of the base environment and on
    each flipped block.
    """
    n, L = len(x), x.shape[1] - 1
    in_base = np.sum(x[:, :L]) / 2
    when_flipped = (L - x @ (L - np.arange(L + 1))) / 2
    return np.maximum(in_base / np.sqrt(n * L), np.max(when_flipped) / np.sqrt(L))


@uses(base_regret_counts_pulls, flipped_regret_lower_bound, first_pulls_bound_regret)
@forall(L=integers(ge=1, le=4), n=integers(ge=1, le=16), x=first_pulls)
def no_strong_adaptivity(L, n, x):
    r"""Problem 4, headline, restated with a rate: over $T = nL$ rounds, $B \ge \frac{\sqrt{L}}{2(1 + L/\sqrt{n})}$."""
    return least_constant(x) >= np.sqrt(L) / (2 * (1 + L / np.sqrt(n)))


@uses(no_strong_adaptivity)
@forall(L=integers(ge=1, le=25), x=lambda L: first_pulls(L**2, L))
def adaptivity_constant_grows(L, x):
    r"""Problem 4, headline: over $T = L^3$ rounds $B \ge T^{1/6}/4$, so no constant will do.

    One round already needs $B \ge 1/2$. This passes that at $T = 64$, and reaches $5/4$ at $T = 15625$.
    """
    T = L**3
    return least_constant(x) >= T ** (1 / 6) / 4
