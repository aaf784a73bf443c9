"""Long runs of the sharing algorithms, tuned to a comparator.

A bound on the regret says something only while S is far below T, and nearly every sequence of T labels has S near T.
So a comparator is given here by its segments: `order` picks from the `pool`, and moves on at each of the `cuts`.
Cuts may coincide and picks may repeat, so this is every comparator with at most twelve segments and three values.
"""

from algorithms.hedge import tuned_rate
from claims.problem_set2.quantities import comparators, distinct, segment_index, segments, switching_regret, tuned_share
from lemmacheck import assume, integers
from strategies.comparators import even_cuts, pools, turns
from strategies.losses import losses_for


def any_pool(N):
    return pools(3, N)


def any_order():
    return turns(12, 3)


def any_cuts(T):
    return integers(ge=1, le=T, shape=(11,), adversary=even_cuts(T, 11))


def any_loss(T, pool, order, cuts):
    return losses_for(pool[order[segment_index(T, cuts)]])


def piecewise(T, pool, order, cuts):
    """The comparator sequence, with its S and n."""
    q, labels = comparators(pool, order[segment_index(T, cuts)])
    return q, segments(labels), distinct(labels)


def tuned_run(algorithm, complexity, loss, pool, order, cuts, tuning):
    """The regret of a sharing algorithm with both parameters tuned, and the complexity A that tunes its rate."""
    T, N = loss.shape
    q, S, n = piecewise(T, pool, order, cuts)
    assume(S <= T / 2)
    A = complexity(T, N, S, n)
    p = algorithm(loss, tuned_rate(A, T), tuned_share(T, S, tuning))
    return switching_regret(p, q, loss), A
