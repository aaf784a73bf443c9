"""More false statements of the same kinds as the other sets, from other corners of mathematics."""

import numpy as np
from scipy.special import erf, gammaln, logsumexp, softmax, xlogy

from lemmacheck import assume, ball, forall, integers, loewner, monotone, psd, reals, simplex


@forall(n=integers(ge=2, le=200), a=lambda n: reals(ge=0, shape=(n,)))
def hardy_constant(n, a):
    """Hardy's inequality for running means, with a constant that holds only for short sequences."""
    means = np.cumsum(a) / np.arange(1, n + 1)
    return np.sum(means**2) <= 2.7 * np.sum(a**2)


@forall(n=integers(ge=2, le=60), a=lambda n: reals(gt=0, shape=(n,)))
def carleman_constant(n, a):
    """Carleman's inequality for running geometric means, with 1.9 for e."""
    means = np.exp(np.cumsum(np.log(a)) / np.arange(1, n + 1))
    return np.sum(means) <= 1.9 * np.sum(a)


@forall(n=integers(ge=2, le=40), x=lambda n: reals(ge=-1, le=1, shape=(n,)))
def hilbert_form(n, x):
    """Hilbert's double sum, with 2 for pi."""
    index = np.arange(n)
    return x @ (1 / (index[:, None] + index + 1)) @ x <= 2 * (x @ x)


@forall(x=reals(gt=0), y=reals(gt=0))
def logarithmic_mean_power(x, y):
    """The logarithmic mean is at most a power mean, whose least valid order is 1/3."""
    assume(x > y)
    return (x - y) / np.log(x / y) <= ((x**0.33333 + y**0.33333) / 2) ** (1 / 0.33333)


@forall(p=reals(gt=0, lt=1), t=reals())
def kearns_saul(p, t):
    """The sub-Gaussian constant of a Bernoulli variable, a millionth too small."""
    assume(p < 0.4)
    proxy = (1 - 2 * p) / (4 * np.log((1 - p) / p))
    return np.log(p * np.exp(t * (1 - p)) + (1 - p) * np.exp(-t * p)) <= 0.999999 * proxy * t**2


@forall(x=reals(gt=0))
def stirling_series(x):
    """A truncation of Stirling's series as a lower bound, with one coefficient off."""
    series = (x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2 + 1 / (12 * x) - 1 / (360.0001 * x**3)
    return gammaln(x) >= series


@forall(x=reals(ge=0))
def erf_square_bound(x):
    """Polya's bound on the error function, with 4 / pi rounded down."""
    return erf(x) ** 2 <= 1 - np.exp(-1.27323954 * x**2)


@forall(x=reals(ge=0, le=1, shape=(6,)), c=reals(ge=0, le=1))
def narrow_well(x, c):
    """A bowl with a narrow well far from its centre."""
    well = np.exp(-np.sum((x - np.arange(1, 7) / 7) ** 2) * 60 - (c - 0.83) ** 2 * 60)
    return np.sum((x - 0.5) ** 2) + 0.1 >= 0.6 * well


@forall(T=integers(ge=10, le=24), a=lambda T: reals(gt=0, shape=(T,)))
def thin_growth(T, a):
    """A sequence with a_{t+1} <= a_t + 1 / a_t grows no faster than this, which forgets a logarithm."""
    assume(a[0] >= 1)
    assume(a[1:] >= a[:-1])
    assume(a[1:] <= a[:-1] + 1 / a[:-1])
    return a[-1] ** 2 <= a[0] ** 2 + 2 * (T - 1) + 1.5


@forall(n=integers(ge=4, le=10), p=lambda n: simplex(n), x=lambda n: reals(shape=(n,)))
def skewness_and_kurtosis(n, p, x):
    """Pearson's inequality for a standardised variable, with its equality case cut off."""
    assume(p @ x == 0)
    assume(np.abs(p @ x**2 - 1) <= 0.001)
    return p @ x**4 >= (p @ x**3) ** 2 + 1.001


@forall(x=reals(gt=0, shape=(3,)))
def product_one(x):
    """For three numbers with product 1, a bound that is off in the fifth digit."""
    assume(np.prod(x) == 1)
    return np.sum(1 / (x**3 * (np.sum(x) - x))) >= 1.50001


@forall(K=integers(ge=5, le=8), p=lambda K: simplex(K, interior=True), q=lambda K: simplex(K, interior=True))
def bounded_ratio_reverse_pinsker(K, p, q):
    """A reverse Pinsker inequality for ratios within a tenth of a percent, slightly too strong."""
    assume((p <= 1.001 * q) & (q <= 1.001 * p))
    return p @ np.log(p / q) <= 0.000249 * np.sum(np.abs(p - q)) * 2


@forall(T=integers(ge=100, le=150), beta=reals(ge=0.5, le=0.95), g=lambda T: reals(ge=-1, le=1, shape=(T,)))
def momentum_resonance(T, beta, g):
    """Heavy-ball iterates on a quadratic under bounded noise stay within a bound that ignores resonance."""
    x, v = 0, 0
    for t in range(T):
        v = beta * v - 0.5 * (x + g[t])
        x = x + v
    return np.abs(x) <= 17


@forall(T=integers(ge=80, le=120), loss=lambda T: reals(ge=0, le=1, shape=(T, 3)))
def anytime_hedge(T, loss):
    """Hedge with a decreasing rate, with a constant that is too good."""
    before = np.cumsum(loss, axis=0) - loss
    p = softmax(-before * np.sqrt(8 * np.log(3) / np.arange(1, T + 1))[:, None], axis=1)
    return np.sum(p * loss) - np.min(np.sum(loss, axis=0)) <= 0.72 * np.sqrt(T * np.log(3))


@forall(T=integers(ge=30, le=50), loss=lambda T: reals(ge=0, le=1, shape=(T, 2)))
def follow_the_leader(T, loss):
    """Following the leader has regret at most 0.45 T."""
    totals, paid = np.zeros(2), 0
    for t in range(T):
        paid += loss[t, np.argmin(totals)]
        totals = totals + loss[t]
    return paid - np.min(totals) <= 0.45 * T


@forall(T=integers(ge=500, le=500), g=lambda T: reals(ge=-1, le=1, shape=(T,)))
def coin_betting_wealth(T, g):
    """The wealth of the Krichevsky-Trofimov bettor never falls below 1 / sqrt(T)."""
    seen = np.cumsum(g) - g
    return np.sum(np.log1p(g * seen / np.arange(1, T + 1))) >= -np.log(T) / 2


@forall(n=integers(ge=6, le=12), size=lambda n: reals(gt=0, le=1, shape=(n,)))
def next_fit(n, size):
    """Next fit opens at most 1.7 times the total size, plus one, bins."""
    level, bins = 0, 1
    for s in size:
        full = level + s > 1
        bins, level = bins + full, np.where(full, s, level + s)
    return bins <= 1.7 * np.sum(size) + 1.5


@forall(m=integers(ge=3, le=5), cost=lambda m: reals(ge=0, le=1, shape=(m * m,)))
def list_scheduling(m, cost):
    """Greedy scheduling is within 1.75 of the plain lower bound, which fails from five machines on."""
    load = np.zeros(m)
    for c in cost:
        load[np.argmin(load)] += c
    return np.max(load) <= 1.75 * np.maximum(np.max(cost), np.sum(cost) / m)


@forall(d=integers(ge=2, le=4), A=lambda d: psd(d), B=lambda d: psd(d))
def nearly_operator_monotone(d, A, B):
    """Adding to a matrix raises its square, up to a small multiple of the identity."""
    top = A + B
    return loewner(A @ A, top @ top + 0.02 * np.trace(A @ A) * np.eye(d))


@forall(d=integers(ge=3, le=5), A=lambda d: reals(ge=-1, le=1, shape=(d, d)))
def largest_determinant(d, A):
    """A matrix with entries in [-1, 1] has a determinant of at most 47."""
    return np.linalg.det(A) <= 47


@forall(n=integers(ge=4, le=8), A=lambda n: reals(ge=-1, le=1, shape=(n, n)))
def commutator_norm(n, A):
    """The commutator of a matrix and its transpose, with 1.4142 for the square root of 2."""
    return np.linalg.norm(A @ A.T - A.T @ A) <= 1.4142 * np.sum(A**2)


@forall(n=integers(ge=5, le=6), X=lambda n: ball(3, shape=(n,)))
def spherical_code(n, X):
    """Among five or six points of the unit ball, some two are closer than 1.41."""
    i, j = np.triu_indices(n, 1)
    return np.min(np.sum((X[i] - X[j]) ** 2, axis=1)) <= 1.41**2


@forall(n=integers(ge=8, le=30), a=lambda n: monotone(n, ge=0, le=1), b=lambda n: monotone(n, ge=0, le=1))
def gruss(n, a, b):
    """The covariance of two sequences in [0, 1] is at most 0.2499."""
    return np.mean(a * b) - np.mean(a) * np.mean(b) <= 0.2499


@forall(K=integers(ge=2, le=200), x=lambda K: reals(shape=(K,)))
def log_sum_exp_gap(K, x):
    """The soft maximum exceeds the softmax-weighted mean by at most 5.25."""
    return logsumexp(x) - softmax(x) @ x <= 5.25


@forall(K=integers(ge=2, le=12), p=lambda K: simplex(K), q=lambda K: simplex(K))
def entropy_continuity(K, p, q):
    """The continuity bound for entropy, with K - 1.01 for K - 1 symbols."""
    d = np.sum(np.abs(p - q)) / 2
    assume(K >= 6)
    return np.sum(xlogy(q, q) - xlogy(p, p)) <= d * np.log(K - 1.01) - xlogy(d, d) - xlogy(1 - d, 1 - d)


@forall(x=reals(ge=0, le=10), y=reals(ge=0, le=10))
def hidden_pocket_under_a_root(x, y):
    """The radicand is negative in a tiny pocket, so this has no value there."""
    return np.sqrt((x - 3.217) ** 2 + (y - 7.771) ** 2 - 1e-9) >= 0


@forall(a=integers(ge=1, le=2000), b=integers(ge=1, le=2000))
def pell(a, b):
    """No solution of a^2 - 13 b^2 = 1 lies in this square."""
    return a**2 - 13 * b**2 != 1


@forall(x=integers(ge=1, le=200, shape=(3,)), w=integers(ge=1, le=200))
def three_cubes(x, w):
    """Three cubes of numbers above 20 never add up to a cube."""
    assume(x > 20)
    return np.sum(x**3) != w**3


@forall(n=integers(ge=2))
def ceiling_coincidence(n):
    """Two rounded expressions that agree for a very long time."""
    return np.abs(2 / (2 ** (1 / n) - 1) - (2 * n / np.log(2) - 1)) >= 1e-15


@forall(x=reals(ge=0, le=1), y=reals(ge=0, le=1))
def identity_with_a_notch(x, y):
    """An addition formula, with a clip that bites only in a sliver."""
    return np.exp(np.maximum(x + y, 0.0001 - np.abs(x - 2 * y) * 50)) == np.exp(x) * np.exp(y) + np.maximum(
        0, 1e-4 - np.abs(x - 0.377) - np.abs(y - 0.611)
    )
