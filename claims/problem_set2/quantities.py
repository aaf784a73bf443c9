"""The quantities that several problems speak of. Arrays have a row a round; the sheet counts rounds from 1."""

import numpy as np
from scipy.special import rel_entr, xlogy


def regret(p, loss):
    """Against the best expert in hindsight."""
    return np.sum(p * loss) - loss.sum(axis=0).min()


def switching_regret(p, q, loss):
    """Against the comparator sequence q."""
    return np.sum((p - q) * loss)


def kl(q, p):
    return rel_entr(q, p).sum(axis=-1)


def binary_entropy(x):
    return -xlogy(x, x) - xlogy(1 - x, 1 - x)


def share_cost(alpha, T, S):
    r"""$B(\alpha) = (T-S)\ln\frac1{1-\alpha} + (S-1)\ln\frac1\alpha$."""
    return -xlogy(T - S, 1 - alpha) - xlogy(S - 1, alpha)


def tuned_share(T, S, tuning):
    r"""The sheet leaves $\alpha$ open. Tuning 0 is $S/T$, and tuning 1 is the optimum $(S-1)/(T-1)$."""
    return (S - tuning) / (T - tuning)


def mixing_cost(mixing, labels):
    r"""$\mathrm{Cost} = \sum_t \ln\frac1{\alpha_t(s_t+1)}$."""
    return np.sum(np.log(1 / weights_used(mixing, labels)))


def weights_used(mixing, labels):
    r"""$\alpha_t(s_t+1)$ for each round."""
    return np.array([mixing(t)[s] for t, s in enumerate(last_seen(labels), 1)])


def comparators(pool, labels):
    """The sequence q, and labels for it that are equal exactly when the comparators are."""
    first_copy = np.argmax(np.all(pool[:, None] == pool, axis=-1), axis=1)
    return pool[labels], first_copy[labels]


def segment_index(T, cuts):
    """For each round, how many of the cuts lie before it. A cut at c falls between rounds c and c + 1."""
    return np.sum(np.arange(T)[:, None] >= cuts, axis=1)


def switches(labels):
    """Whether each round is a switch round. The first is not."""
    return np.append(False, labels[1:] != labels[:-1])


def segments(labels):
    """The sheet's $S$."""
    return 1 + np.sum(switches(labels))


def distinct(labels):
    """The sheet's $n$."""
    return segments(np.sort(labels))


def rounds(labels):
    return np.arange(1, len(labels) + 1)


def last_seen(labels):
    """$s_t$: the latest earlier round with the same comparator, or 0."""
    t = rounds(labels)
    return np.where((labels[:, None] == labels) & (t[:, None] > t), t, 0).max(axis=1)


def is_final(labels):
    """Whether each round is the last with its comparator."""
    t = rounds(labels)
    return ~np.any((labels[:, None] == labels) & (t[:, None] < t), axis=1)


def gaps(labels):
    """$g_t = t - s_t - 1$: how long the comparator of each round has been away."""
    return rounds(labels) - last_seen(labels) - 1


def log_sum_at_switches(labels, values):
    r"""The sum of $\ln$ `values` over the switch rounds."""
    return np.sum(np.log(np.where(switches(labels), values, 1)))
