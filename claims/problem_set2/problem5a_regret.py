"""Problem 5(a): the regret of Hedge on the meta-experts.

The printed bound fails only for millions of experts or more. So the bounds are run with n = 2 on a crowd: two experts
of their own, between whom the comparator switches at `cuts`, and N - 2 others who share a third column of losses.
"""

import numpy as np

from algorithms.hedge import hedge, tuned_rate
from algorithms.meta_experts import grouped_meta_hedge, meta_experts, meta_hedge, meta_losses
from claims.problem_set2.hedge_bound import hedge_tuned, hedge_tuned_sharp
from claims.problem_set2.problem5a_counting import (
    card_M,
    meta_complexity,
    meta_count_exact,
    meta_count_fixed,
    meta_count_implied,
    meta_nonempty,
    printed_complexity,
)
from claims.problem_set2.quantities import segment_index, segments, switching_regret
from lemmacheck import assume, chain, erratum, example, forall, integers, reals, uses
from strategies.losses import losses


def switch_times(T, S):
    return integers(ge=1, le=T - 1, shape=(S - 1,))


def crowd_regret(N, S, cuts, loss, eta):
    e = segment_index(len(loss), cuts) % 2
    assume(segments(e) == S)
    return switching_regret(grouped_meta_hedge(loss, np.array([1, 1, N - 2]), S, eta), np.eye(3)[e], loss)


@uses(hedge_tuned, meta_nonempty)
@forall(
    T=integers(ge=1, le=5),
    N=integers(ge=2, le=3),
    S=lambda T: integers(ge=1, le=T),
    n=lambda S, N: integers(ge=min(S, 2), le=min(S, N)),
    loss=losses,
)
def meta_reduction(T, N, S, n, loss):
    r"""Problem 5(a), a step: the learner pays what Hedge pays on $M$, so its regret is at most $2\sqrt{T\ln|M|}$.

    A member $e$ has the loss $\ell_t(e(t))$, the play is $p_t(i) = P_t\{e : e(t) = i\}$, and $\eta = \sqrt{\ln|M|/T}$.
    """
    M = meta_experts(T, N, S, n)
    eta, on_M = tuned_rate(np.log(len(M)), T), meta_losses(loss, M)
    return chain(
        np.sum(meta_hedge(loss, M, eta) * loss) - np.sum(np.eye(N)[M] * loss, axis=(1, 2)).min(),
        "==", np.sum(hedge(on_M, eta) * on_M) - on_M.sum(axis=0).min(),
        "<=", 2 * np.sqrt(T * np.log(len(M))),
    )  # fmt: skip


@forall(
    T=integers(ge=2, le=4),
    N=integers(ge=2, le=4),
    S=lambda T: integers(ge=2, le=T),
    eta=reals(gt=0),
    loss=lambda T: losses(T, 3),
)
def meta_grouping(T, N, S, eta, loss):
    r"""Not on the sheet: the grouped computation that the bounds below run is Hedge on $M$, for $n = 2$."""
    group = np.minimum(np.arange(N), 2)
    listed = meta_hedge(loss[:, group], meta_experts(T, N, S, 2), eta)
    return grouped_meta_hedge(loss, np.array([1, 1, N - 2]), S, eta) == listed @ np.eye(3)[group]


@erratum(
    "Problem Set 2, 5(a). The bound has no N in it: it leaves out the choice of the n experts. With enough experts "
    "the learner pays nearly T, and meta_regret_any_rate shows that no rate helps. The witness has n = 2 against S = "
    "10, and S far below T, as the sheet has in mind. It takes a vast N.",
    repair="meta_regret_fixed",
)
@example(T=200, S=10, N=10**50, cuts=list(range(20, 200, 20)), loss=5 * (20 * [[0, 1, 1]] + 20 * [[1, 0, 1]]))
@uses(meta_reduction, meta_count_implied)
@forall(
    T=integers(ge=4, le=200),
    S=lambda T: integers(ge=2, le=min(10, T // 2)),
    N=integers(ge=2),
    cuts=switch_times,
    loss=lambda T: losses(T, 3),
)
def meta_regret_printed(T, S, N, cuts, loss):
    r"""Problem 5(a): $R_T(e) \le 2\sqrt{TS\ln\frac{nTe}S}$, at Hedge's own rate $\eta = \sqrt{\ln|M|/T}$."""
    eta = tuned_rate(np.log(card_M(T, N, S, 2)), T)
    return crowd_regret(N, S, cuts, loss, eta) <= 2 * np.sqrt(T * printed_complexity(T, S, 2))


@forall(T=integers(ge=2, le=8), S=lambda T: integers(ge=2, le=min(4, T)), K=integers(ge=2, le=1000), eta=reals(ge=0))
def meta_regret_any_rate(T, S, K, eta):
    r"""Why no rate saves 5(a).

    Among $N = 2K^T$ experts, two never lose, and yet the learner pays $\ge 1 - 1/K$ a round.

    In round $t$ only the first $2K^{T-t}$ experts have loss 0. At $K = 5$, $S = 3$ and $T = 100$ that makes a regret of
    80, where the printed bound is 78.99.
    """
    group, t = np.arange(T + 1), np.arange(1, T + 1)
    loss = np.where(group > T - t[:, None], 1, 0)
    p = grouped_meta_hedge(loss, np.diff(2 * K**group, prepend=0), S, eta)
    return np.sum(p * loss, axis=1) >= 1 - 1 / K


@uses(meta_reduction, meta_count_fixed)
@forall(
    T=integers(ge=4, le=140),
    S=lambda T: integers(ge=2, le=min(6, T // 2)),
    N=integers(ge=2),
    cuts=switch_times,
    loss=lambda T: losses(T, 3),
    tuning=integers(ge=0, le=1),
)
def meta_regret_fixed(T, S, N, cuts, loss, tuning):
    r"""Problem 5(a), repaired: $R_T(e) \le 2\sqrt{TA}$ with $A = S\ln\frac{nTe}S + n\ln N$.

    The rate is $\sqrt{A/T}$ or $\sqrt{\ln|M|/T}$.
    """
    A = meta_complexity(T, N, S, 2)
    eta = tuned_rate(np.where(tuning == 0, A, np.log(card_M(T, N, S, 2))), T)
    return crowd_regret(N, S, cuts, loss, eta) <= 2 * np.sqrt(T * A)


@uses(hedge_tuned_sharp, meta_reduction, meta_count_exact)
@forall(
    T=integers(ge=4, le=60),
    S=lambda T: integers(ge=2, le=min(4, T // 2)),
    N=integers(ge=2),
    cuts=switch_times,
    loss=lambda T: losses(T, 3),
)
def meta_regret_sharp(T, S, N, cuts, loss):
    r"""Sharper than the repair: $R_T(e) \le \frac98\sqrt{T\ln|M|}$ at $\eta = \sqrt{\ln|M|/T}$."""
    A = np.log(card_M(T, N, S, 2))
    return crowd_regret(N, S, cuts, loss, tuned_rate(A, T)) <= 9 / 8 * np.sqrt(T * A)
