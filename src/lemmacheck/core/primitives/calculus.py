"""Roots and integrals. Each binds one number, and its own arguments are the two ends.

Their rules on floats only steer the search, and are in `search/float_rules.py`.
"""

from collections.abc import Sequence
from itertools import pairwise

import flint
import mpmath
from flint import acb, arb, fmpq
from mpmath import mpf

from lemmacheck.core.primitives.balls import (
    TIE_BITS,
    UNDEFINED,
    UNKNOWN,
    Number,
    between,
    fraction,
    has_value,
    midpoint,
    precision,
    rational,
    sign,
    simplest,
)
from lemmacheck.core.primitives.binder import Binder, ExactBody, SlopeBody
from lemmacheck.core.primitives.operations import Operations, V
from lemmacheck.core.primitives.record import Rule, entries

_MOST_EXACT_ROUNDS = 1400
"""Enough to bisect from a long interval down to a zero. Only a jump or a pole takes them all."""
_WIDENINGS = 8
"""How often the interval around an approximate zero is widened in search of a sign change."""
_BESIDE, _SAFETY = 2.0**-20, 1.25
"""The relative step of a rough slope, and the allowance for its error."""
_QUADRATURES_KEPT = 256


def _slope_of_root(ops: Operations[V], f: SlopeBody[V], which: int, g: V, x: V, lo: V, hi: V, *captured: V) -> V:
    """By the implicit function theorem."""
    return f.partial(1 + which)(x, *captured) * (-g / f.partial(0)(x, *captured))


def _approach(f: Rule, a: Number, b: Number, bits: int) -> Number:
    """A point near the zero of `f`, which maps plain numbers to plain numbers, or to None where it has no value.

    The Anderson-Bjorck method, with a bisection whenever that is slow. None if the ends do not bracket a zero.
    """
    fa, fb = f(a), f(b)
    if fa == 0 or fb == 0:
        return a if fa == 0 else b
    if fa is None and fb is None:  # as for log(x / (1 - x)) on [0, 1]
        near, far = _plain((2 * a + b) / 3), _plain((a + 2 * b) / 3)
        fb, beyond = f(near), f(far)
        if fb is None or beyond is None or fb == 0:
            return None if fb is None or beyond is None else near
        a, b = (a if (fb < 0) == (beyond < fb) else b), near
    if fa is not None and fb is not None and (fa < 0) == (fb < 0):
        return None
    if fb is None:
        a, fa, b, fb = b, fb, a, fa
    stalls = 0
    for _ in range(min(bits + 1100, _MOST_EXACT_ROUNDS)):
        bisect = fa is None or stalls >= 3
        x = _plain((a + b) / 2 if bisect else b - fb * (b - a) / (fb - fa))
        fx = f(x)
        if fx is None:
            return None
        if fx == 0 or abs(b - a) * 2 ** (bits - 8) < abs(x):
            return x
        stalls = 0 if bisect or 2 * abs(fx) < abs(fb) else stalls + 1
        if (fx < 0) != (fb < 0):
            a, fa = b, fb
        elif fa is not None and not bisect:
            fa = _plain(fa * (1 - fx / fb) if abs(fx) < abs(fb) else fa / 2)
        b, fb = x, fx
    return b


def _plain(x: Number) -> Number:
    return x.mid() if type(x) is arb else x


def _ball_root(function: ExactBody, lo: Number, hi: Number, *captured: Number) -> Number:
    def order(x: Number) -> int | None:
        y = function(x, *captured)
        return sign(y, 0) if has_value(y) else None

    def plain(x: Number) -> Number:
        y = function(x, *captured)
        return None if not has_value(y) else arb(0) if arb(y).contains(0) else arb(y).mid()

    ends = order(lo), order(hi)
    if 0 in ends:
        return UNKNOWN if ends == (0, 0) and lo != hi else lo if ends[0] == 0 else hi
    # The function is taken to be monotone, but its signs at four inner points catch the plainest exceptions.
    signs = [s for s in (ends[0], *(order(lo + (hi - lo) * fmpq(k, 7)) for k in (1, 3, 4, 6)), ends[1]) if s]
    if sum(s != t for s, t in pairwise(signs)) > 1:
        return UNKNOWN
    if ends[0] and ends[0] == ends[1]:
        return UNDEFINED
    if (lo < 0 < hi or hi < 0 < lo) and order(fmpq(0)) == 0:
        return fmpq(0)
    centre = _approach(plain, arb(lo).mid(), arb(hi).mid(), flint.ctx.prec)
    if centre is None or midpoint(centre) is None:
        return UNDEFINED if all(function(x, *captured) is UNDEFINED for x in (lo, (lo + hi) / 2, hi)) else UNKNOWN
    lo, hi = (lo, hi) if arb(lo).mid() <= arb(hi).mid() else (hi, lo)
    radius = abs(centre).upper() * arb(2) ** (12 - flint.ctx.prec)
    # The doubt in the function's value over its slope: a guess that loses few bits, where one root feeds the next.
    here, beside = (function(centre + step, *captured) for step in (0, _plain(abs(centre) * _BESIDE)))
    if has_value(here) and has_value(beside) and (doubt := abs(centre * here / beside).upper()) < abs(centre):
        radius = radius.max(_SAFETY * _BESIDE * doubt).upper()
    for attempt in range(1, _WIDENINGS + 1):
        left, right = (centre - radius).lower(), (centre + radius).upper()
        if not (lo <= left and right <= hi):
            break
        if {order(left), order(right)} == {-1, 1}:
            guess = rational(simplest(*(fraction(midpoint(end)) for end in (left, right))))
            if guess.height_bits() < flint.ctx.prec // 3 and order(guess) == 0:
                return guess
            return between(left, right) if function.continuous(between(left, right), *captured) else UNKNOWN
        radius *= 2 ** (4 << attempt // 2 * (1 + flint.ctx.prec // 1024))
        if attempt == 4:  # next to zero, no relative accuracy can be had
            radius = radius.max(abs(arb(hi - lo)) * arb(2) ** (12 - flint.ctx.prec)).upper()
    return UNKNOWN


def _mp_root(function: ExactBody, lo: mpf, hi: mpf, *captured: mpf) -> mpf:
    def plain(x: Number) -> Number:
        return None if (y := function(x, *captured)) is UNDEFINED else y

    return UNDEFINED if (x := _approach(plain, lo, hi, mpmath.mp.prec)) is None else x


def _slope_of_integral(ops: Operations[V], f: SlopeBody[V], which: int, g: V, y: V, *args: V) -> V:
    return g * ops.apply("integral", args, ops.shape(args[2 + which]), f.partial(1 + which))


_quadratures: dict[object, tuple[Number, int]] = {}
"""The latest enclosures: the judge asks for the same one at several precisions, and quadrature uses only three."""


def _ball_integral(function: ExactBody, lo: Number, hi: Number, *captured: Number) -> Number:
    if sign(lo, hi) == 0:
        return fmpq(0)
    numbers = [lo, hi, *(x for value in captured for x in entries(value))]
    given = tuple((x.mid().repr(), x.rad().repr()) if type(x) is arb else x for x in numbers)
    for bits in (128,) if flint.ctx.prec <= 128 else (TIE_BITS + 56, 1024)[: 1 + (flint.ctx.prec > 2048)]:
        if (key := (function, bits, given)) not in _quadratures:
            if len(_quadratures) > _QUADRATURES_KEPT:
                _quadratures.clear()
            _quadratures[key] = _quadrature(function, captured, lo, hi, bits)
        total, evaluations = _quadratures[key]
        if evaluations > 8 * bits:  # the integrand is rough, and more bits would take seconds
            break
    # A fresh ball, since equal balls for arguments need not stand for equal numbers.
    return total if total is UNDEFINED else total + 0


def _quadrature(
    function: ExactBody, captured: Sequence[Number], lo: Number, hi: Number, bits: int
) -> tuple[Number, int]:
    """The enclosure, and how many values of the function it took."""
    gaps, evaluations = [], 0
    interruptions: list[BaseException] = []

    def integrand(z: acb, analytic: bool) -> acb:
        nonlocal evaluations
        real, evaluations = not analytic and z.imag.is_zero(), evaluations + 1
        try:
            y = 0 if interruptions else function(z.real if real else z, *captured)
        except BaseException as interruption:  # FLINT cannot pass one on, so let it finish quickly
            interruptions.append(interruption)
            y = 0
        if y is UNDEFINED and real and z.real.rad() > 0 and (lo < z.real < hi or hi < z.real < lo):
            gaps.append(z)
        return acb(UNKNOWN if y is UNDEFINED else y)

    with precision(bits, integrand=True):
        total = acb.integral(integrand, lo, hi, abs_tol=arb(2) ** (-2 * bits), eval_limit=60 * bits, use_heap=True).real
    if interruptions:
        raise interruptions[0]
    return UNDEFINED if gaps else total, evaluations


def _mp_integral(function: ExactBody, lo: mpf, hi: mpf, *captured: mpf) -> mpf:
    def integrand(x: Number) -> Number:
        return mpmath.nan if (y := function(x, *captured)) is UNDEFINED else y

    with mpmath.workprec(min(mpmath.mp.prec, 256)):
        total, error = mpmath.quad(integrand, [lo, hi], error=True, maxdegree=7)
    if mpmath.isnan(total):
        return UNDEFINED
    if error > abs(total) * mpmath.ldexp(1, -20) + mpmath.ldexp(1, -mpmath.mp.prec):
        raise OverflowError("mpmath's quadrature does not converge")
    return total


RECORDS = [
    Binder(
        "root",
        NotImplemented,
        (None, None),
        _ball_root,
        _mp_root,
        _slope_of_root,
        evaluations=20,
        float_rounds=14,
        partial="a function that does not change sign between the two ends",
        trusts="the function of a root is monotone",
        too_wide="the zero at {} cannot be enclosed; its function may not be monotone and continuous",
    ),
    Binder(
        "integral",
        NotImplemented,
        (lambda ops, f, g, y, lo, hi, *rest: -g * f(lo, *rest), lambda ops, f, g, y, lo, hi, *rest: g * f(hi, *rest)),
        _ball_integral,
        _mp_integral,
        _slope_of_integral,
        evaluations=400,
        float_rounds=2,
        samples=True,
        partial="a function that has no value on a part of the interval",
        trusts="an integrand has a value on the whole interval",
        too_wide="the integral at {} cannot be enclosed closely; its integrand may be singular, have a kink or a jump, "
        "or hold another integral. Split it at such points",
    ),
]
