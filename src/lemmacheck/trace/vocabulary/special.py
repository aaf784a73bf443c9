"""The functions of scipy.special and scipy.stats, and their namesakes in math."""

from collections.abc import Callable
from fractions import Fraction
from math import prod

import numpy as np

from lemmacheck.core.graph import INT, REAL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import reads
from lemmacheck.trace.signs import Sure, surely
from lemmacheck.trace.value import Traced, apply, cast, lift, make
from lemmacheck.trace.vocabulary.arithmetic import (
    exp,
    floor,
    guard,
    lifted,
    log,
    log1p,
    maximum,
    primitive,
    sqrt,
    where,
)
from lemmacheck.trace.vocabulary.reductions import axes_of, total, with_axes_kept

primitive("erf", "scipy.special.erf math.erf")
erfc = primitive("erfc", "scipy.special.erfc math.erfc")
gamma = primitive("gamma", "scipy.special.gamma math.gamma")
gammaln = primitive("lgamma", "scipy.special.gammaln math.lgamma")
primitive("digamma", "scipy.special.digamma")
xlogy = lifted("scipy.special.xlogy")(lambda x, y: apply("xlogy", REAL, x, y))
binom = lifted("scipy.special.binom")(lambda n, k: apply("binomial", REAL, n, k))


@lifted("scipy.special.rel_entr")
def rel_entr(x: Traced, y: Traced) -> Traced:
    """Where SciPy gives infinity, there is no value."""
    return guard((x >= 0) & (y >= 0), xlogy(x, x / where(x == 0, 1, y)))


def _as_one_axis(x: Traced, axes: tuple[int, ...]) -> tuple[Traced, int]:
    """`x` with these axes merged into one, and the number of that axis."""
    if not prod(x.shape[k] for k in axes):
        raise ClaimError(f"An empty array of shape {x.shape} has no largest entry. Raise the lower bound of the size.")
    if len(axes) == 1:
        return x, axes[0]
    cells = np.moveaxis(x.cells, axes, range(len(axes)))
    return x.moved(cells.reshape(prod(cells.shape[: len(axes)]), *cells.shape[len(axes) :])), 0


@reads("scipy.special.logsumexp")
def logsumexp(a: object, axis: object = None, b: object = 1, keepdims: bool = False) -> Traced:
    given = [lift(a)] if type(b) is int and b == 1 else [lift(a), lift(b)]
    shape = np.broadcast_shapes(*(x.shape for x in given))
    given = [x if x.shape == shape else x.moved(np.broadcast_to(x.cells, shape)) for x in given]
    axes = axes_of(given[0], axis)
    args, (k, *_) = zip(*(_as_one_axis(x, axes) for x in given))
    result = make("logsumexp", args, args[0].shape[:k] + args[0].shape[k + 1 :], REAL, k)
    return with_axes_kept(result, given[0], axes) if keepdims and axes else result


@reads("scipy.special.softmax")
def softmax(x: object, axis: object = None) -> Traced:
    x = lift(x)
    axes = axes_of(x, axis)
    lanes, k = _as_one_axis(x, axes)
    result = make("softmax", [lanes], lanes.shape, REAL, k)
    if len(axes) == 1:
        return result
    cells = result.cells.reshape([*(x.shape[j] for j in axes), *lanes.shape[1:]])
    return result.moved(np.moveaxis(cells, range(len(axes)), axes).copy())


@reads("scipy.special.comb")
def comb(N: object, k: object, *, exact: bool = False, repetition: bool = False) -> Traced:
    N, k = lift(N), lift(k)
    n = N + (k - 1 if repetition else 0)
    ways = binom(n, k) if repetition and not exact else where((k >= 0) & (k <= n), binom(n, k), 0)
    if repetition:
        ways = where((k == 0) & (N >= 0), 1, ways)
    return cast(guard(_is_whole(N) & _is_whole(k), ways), INT) if exact else cast(ways, REAL)


def _is_whole(x: Traced) -> Traced:
    return floor(x) == x if x.kind == REAL else lift(True)


@reads("scipy.special.factorial")
def factorial(n: object, exact: bool = False) -> Traced:
    return cast(where(lift(n) >= 0, gamma(lift(n) + 1), 0), INT if exact else REAL)


def _natural(n: Traced) -> Traced:
    if n.kind == REAL:
        n.__index__()
    return guard(n >= 0, n)


lifted("math.factorial")(lambda n: cast(gamma(_natural(n) + 1), INT))
lifted("math.comb")(lambda n, k: cast(binom(_natural(n), _natural(k)), INT))
lifted("math.perm")(lambda n, k: cast(binom(_natural(n), _natural(k)) * gamma(k + 1), INT))
reads("scipy.special.log_softmax")(lambda x, axis=None: lift(x) - logsumexp(x, axis, keepdims=True))
lifted("scipy.special.xlog1py")(lambda x, y: where(x == 0, 0 * y, x * log1p(y)))
lifted("scipy.special.entr")(lambda x: -xlogy(x, x))
lifted("scipy.special.kl_div")(lambda x, y: rel_entr(x, y) - x + y)
lifted("scipy.special.expit")(lambda x: 1 / (1 + exp(-x)))
lifted("scipy.special.log_expit")(lambda x: -log1p(exp(-x)))
lifted("scipy.special.logit")(lambda p: log(p / (1 - p)))
ndtr = lifted("scipy.special.ndtr")(lambda x: erfc(-x * sqrt(Fraction(1, 2))) / 2)
lifted("scipy.special.log_ndtr")(lambda x: log(ndtr(x)))
lifted("scipy.special.erfcx")(lambda x: exp(x**2) * erfc(x))


def _is_pole(x: Traced) -> Traced:
    return (x <= 0) & _is_whole(x)


def _cancelling_poles(a: Traced, b: Traced) -> tuple[Traced, Traced, Traced]:
    """Where the poles at a + b and at one argument cancel; and m and n such that beta is +-beta(m, n) there."""
    n = maximum(a, b)
    return _is_whole(a) & _is_whole(b) & (n > 0) & (a + b <= 0), 1 - a - b, n


@lifted("scipy.special.beta")
def beta(a: Traced, b: Traced) -> Traced:
    usual = gamma(a) * gamma(b) / gamma(a + b)
    if surely(a) == surely(b) == Sure.POSITIVE:
        return usual
    cancel, m, n = _cancelling_poles(a, b)
    reflected = (1 - 2 * (n % 2)) * gamma(m) * gamma(n) / gamma(m + n)
    return where(_is_pole(a + b), where(cancel, reflected, 0 * gamma(a) * gamma(b)), usual)


@lifted("scipy.special.betaln")
def betaln(a: Traced, b: Traced) -> Traced:
    usual = gammaln(a) + gammaln(b) - gammaln(a + b)
    if surely(a) == surely(b) == Sure.POSITIVE:
        return usual
    cancel, m, n = _cancelling_poles(a, b)
    return where(cancel, gammaln(m) + gammaln(n) - gammaln(m + n), usual)


def _normal(name: str, function: Callable[[Traced, Traced], Traced]) -> None:
    """A method of the normal distribution, as a function of the standardised argument and of the scale."""

    @reads(f"scipy.stats.norm.{name}")
    def method(x: object, loc: object = 0, scale: object = 1) -> Traced:
        scale = guard(lift(scale) > 0, lift(scale))
        return function((lift(x) - loc) / scale, scale)


_normal("cdf", lambda z, _: ndtr(z))
_normal("sf", lambda z, _: ndtr(-z))
_normal("logcdf", lambda z, _: log(ndtr(z)))
_normal("pdf", lambda z, scale: exp(-(z**2) / 2) / (scale * sqrt(2 * apply("pi", REAL))))
_normal("logpdf", lambda z, scale: -(z**2) / 2 - log(scale * sqrt(2 * apply("pi", REAL))))


@reads("scipy.stats.entropy")
def entropy(pk: object, qk: object = None, base: object = None, axis: object = 0) -> Traced:
    if qk is not None and lift(pk).shape != lift(qk).shape:
        pk, qk = lift(pk) + 0 * lift(qk), lift(qk) + 0 * lift(pk)
    p, q = (x if x is None else lift(x) / total(x, axis, keepdims=True) for x in (pk, qk))
    nats = total(-xlogy(p, p) if q is None else rel_entr(p, q), axis)
    return nats if base is None else nats / log(base)
