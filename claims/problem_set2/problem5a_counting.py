"""Problem 5(a): how many meta-experts there are. M is the set of sequences with S segments and n different experts."""

import math

import numpy as np

from algorithms.meta_experts import meta_experts
from claims.problem_set2.quantities import distinct, segments
from lemmacheck import assume, chain, erratum, example, forall, integers, uses
from strategies.comparators import patterns


def stirling2(m, k):
    return sum((-1) ** (k - j) * math.comb(k, j) * j**m for j in range(k + 1)) // math.factorial(k)


def card_M(T, N, S, n):
    return math.comb(T - 1, S - 1) * np.prod(N - np.arange(n)) * stirling2(S - 1, n - 1)


def printed_complexity(T, S, n):
    r"""$S\ln\frac{nTe}S$."""
    return S * np.log(n * T * np.e / S)


def meta_complexity(T, N, S, n):
    r"""$S\ln\frac{nTe}S + n\ln N$."""
    return printed_complexity(T, S, n) + n * np.log(N)


def pool_sizes(S):
    """The values of n that a sequence with S segments can have."""
    return integers(ge=min(S, 2), le=S)


@forall(T=integers(ge=1, le=30), labels=lambda T: patterns(T, T))
def comparator_parameters(T, labels):
    r"""Problem 5, the setting: $n \le S \le T$, and $n = 1$ exactly when $S = 1$."""
    S, n = segments(labels), distinct(labels)
    return (n <= S) & (S <= T) & ((n == 1) == (S == 1))


@uses(comparator_parameters)
@forall(
    T=integers(ge=1, le=4),
    N=integers(ge=1, le=3),
    S=lambda T: integers(ge=1, le=T),
    n=lambda S, N: integers(ge=1, le=min(S, N)),
    e=lambda T, N: integers(ge=0, lt=N, shape=(T,)),
)
def meta_nonempty(T, N, S, n, e):
    r"""Problem 5(a): $S$ and $n$ are those of the comparator $e$, so $e \in M$, and Hedge has something to run on."""
    assume((segments(e) == S) & (distinct(e) == n))
    return np.any(np.all(meta_experts(T, N, S, n) == e, axis=1))


@uses(meta_nonempty)
@forall(
    T=integers(ge=1, le=5),
    N=integers(ge=1, le=4),
    S=lambda T: integers(ge=1, le=T),
    n=lambda S: integers(ge=1, le=S),
)
def meta_count_exact(T, N, S, n):
    r"""Problem 5(a), a step: $|M| = \binom{T-1}{S-1} N(N-1)\cdots(N-n+1) \left\{{S-1 \atop n-1}\right\}$."""
    return len(meta_experts(T, N, S, n)) == card_M(T, N, S, n)


@forall(m=integers(ge=1, le=10**4), k=lambda m: integers(ge=1, le=m))
def binomial_hint(m, k):
    r"""Problem 5(a), the hint: $\binom mk \le (me/k)^k$ for $1 \le k \le m$.

    Our copy has the binomial twice, and a stray fragment after it.
    """
    return math.comb(m, k) <= (m * np.e / k) ** k


@uses(binomial_hint)
@forall(T=integers(ge=1, le=10**4), S=lambda T: integers(ge=1, le=T))
def meta_switch_times(T, S):
    r"""Problem 5(a), a step: the switches can be placed in $\binom{T-1}{S-1} \le \binom TS \le (eT/S)^S$ ways."""
    return chain(math.comb(T - 1, S - 1), "<=", math.comb(T, S), "<=", (np.e * T / S) ** S)


@uses(meta_switch_times)
@forall(S=integers(ge=1, le=20), n=pool_sizes, T=lambda S: integers(ge=S))
def meta_fixed_pool(S, n, T):
    r"""Problem 5(a), a step: at most $\binom{T-1}{S-1} n^S \le (neT/S)^S$ members use one given set of $n$ experts."""
    return chain(card_M(T, n, S, n), "<=", math.comb(T - 1, S - 1) * n**S, "<=", (n * np.e * T / S) ** S)


@erratum(
    "Our own step, not printed on the sheet. It is the count that the bound of Problem Set 2, 5(a) would need. It "
    "covers the sequences on one set of n experts, and leaves out the choice of that set. The witness has n far below "
    "S and N, as the sheet asks.",
    repair="meta_count_fixed",
)
@example(S=20, n=2, T=400, N=10**5)
@uses(meta_fixed_pool)
@forall(S=integers(ge=1, le=20), n=pool_sizes, T=lambda S: integers(ge=2 * S), N=lambda n: integers(ge=n))
def meta_count_implied(S, n, T, N):
    r"""Our own step for Problem 5(a), not printed on the sheet: $\ln|M| \le S\ln\frac{nTe}S$."""
    return np.log(card_M(T, N, S, n)) <= printed_complexity(T, S, n)


@uses(meta_count_exact, meta_fixed_pool)
@forall(S=integers(ge=1, le=20), n=pool_sizes, T=lambda S: integers(ge=S), N=lambda n: integers(ge=n))
def meta_count_fixed(S, n, T, N):
    r"""Our step, repaired: $\ln|M| \le S\ln\frac{nTe}S + n\ln N$."""
    return np.log(card_M(T, N, S, n)) <= meta_complexity(T, N, S, n)
