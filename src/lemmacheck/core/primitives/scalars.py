"""Arithmetic and the elementary and special functions."""

import math
import operator

import mpmath
import numpy as np
from flint import acb, arb, fmpq
from mpmath import mpf

from lemmacheck.core.primitives import mp_numbers
from lemmacheck.core.primitives.balls import MODE, ONE, UNDEFINED, UNKNOWN, ZERO, Number, between, midpoint, sign
from lemmacheck.core.primitives.mp_numbers import moderate
from lemmacheck.core.primitives.operations import Operations, V
from lemmacheck.core.primitives.record import LIKE_A_SUM, LIKE_ARGUMENTS, Entrywise, Floats, Needs, Rule


def _special(name: str) -> Rule:
    """A function of scipy.special, which is slow to import and seldom needed."""

    def rule(*args: Floats) -> object:
        import scipy.special

        return getattr(scipy.special, name)(*args)

    return rule


def _method(name: str) -> Rule:
    return operator.methodcaller(name)


def _at(argument: int, value: int) -> Rule:
    """The rational rule of a function that is rational at just one rational point."""
    return lambda x: fmpq(value) if x == argument else None


def _rational_root(x: Number, degree: Number) -> Number | None:
    if x in (ZERO, ONE):
        return x
    if degree > x.height_bits():
        return None
    candidate = fmpq(x.p.root(int(degree)), x.q.root(int(degree)))
    return candidate if candidate ** int(degree) == x else None


def _rational_power(base: Number, exponent: Number) -> Number | None:
    if (base == 0 and exponent < 0) or (base < 0 and exponent.q != 1):
        return UNDEFINED
    if base == 0 or abs(base) == 1:
        return ONE if exponent == 0 or (base < 0 and exponent.p % 2 == 0) else base
    if abs(exponent.p) * base.height_bits() > MODE.rational_bits * exponent.q:
        return None
    unit = base if exponent.q == 1 else _rational_root(base, exponent.q)
    return None if unit is None else unit ** int(exponent.p)


def _ball_power(base: Number, exponent: Number) -> Number:
    base, exponent = arb(base), arb(exponent)
    if exponent.is_zero():
        return ONE
    if base > 0:
        return base**exponent
    if exponent.is_exact() and exponent.is_integer():
        if not exponent > 0 and base.contains(0):
            return UNDEFINED if base.is_zero() else UNKNOWN
        size = base.abs_upper() ** exponent if base.contains(0) else (-base) ** exponent
        even = (exponent / 2).is_integer()
        if base.contains(0):
            return between(0, size).nonnegative_part() if even else between(-size, size)
        return size if even else -size
    if base < 0:
        return UNKNOWN if exponent.contains_integer() else UNDEFINED
    if sign(base, 0) == 0:
        return ZERO if exponent > 0 else UNDEFINED if exponent < 0 else UNKNOWN
    return between(0, base.upper() ** exponent) if exponent > 0 and (base >= 0 or MODE.integrand) else UNKNOWN


def _disc_power(base: Number, exponent: Number) -> Number:
    whole = type(exponent) is fmpq and exponent.q == 1
    return acb(base) ** exponent if whole or acb(base).real > 0 else UNKNOWN


def _mp_power(base: mpf, exponent: mpf) -> mpf:
    if base > 0:
        return moderate(lambda _: base**exponent)(exponent * (abs(mpmath.mag(base)) + 1))
    if base == 0:
        return mp_numbers.ONE if exponent == 0 else base if exponent > 0 else UNDEFINED
    return moderate(mpmath.power)(base, mpmath.nint(exponent)) if mp_numbers.whole(exponent) else UNDEFINED


def _ball_arcsinh(x: Number) -> Number:
    """From the ends, since Arb gives nothing for a wide ball."""
    return between(x.lower().asinh(), x.upper().asinh())


def _ball_xlogy(x: Number, y: Number) -> Number:
    if sign(x, 0) == 0:
        return ZERO
    if y > 0:
        return x * arb(y).log()
    if MODE.integrand and x is y and arb(x).abs_upper() < fmpq(1, 3):  # there x log x falls as x rises
        return between(x.abs_upper() * x.abs_upper().log(), 0)
    return UNDEFINED if y <= 0 and x != 0 else UNKNOWN


def _rational_logarithm(x: Number, base: Number) -> Number | None:
    if base <= 0 or base == 1:
        return UNDEFINED
    guess = midpoint(arb(x).log() / arb(base).log())
    return None if guess is None or _rational_power(base, fmpq(guess.round())) != x else fmpq(guess.round())


def _ball_logarithm(x: Number, base: Number) -> Number:
    return arb(x).log() / arb(base).log() if base > 0 else UNDEFINED if base <= 0 else UNKNOWN


def _pole(x: Number) -> bool:
    return bool(x <= 0 and (x.q == 1 if type(x) is fmpq else mp_numbers.whole(x)))


def _rational_gamma(x: Number) -> Number | None:
    if _pole(x):
        return UNDEFINED
    return fmpq(math.factorial(int(x.p) - 1)) if x.q == 1 and x < MODE.rational_bits // 4 else None


def _rational_binomial(n: Number, k: Number) -> Number | None:
    if _pole(n + 1):
        return UNDEFINED
    if n.q != 1 or k.q != 1:
        return None
    if not 0 <= k <= n:
        return ZERO
    short = min(k, n - k) * n.height_bits() < 8 * MODE.rational_bits
    return fmpq(math.comb(int(n.p), int(k.p))) if short else None


def _ball_polygamma(n: Number, x: Number) -> Number:
    return acb(x).polygamma(acb(n)).real if arb(n).is_integer() and n > 0 else UNKNOWN


def _rational_polygamma(n: Number, x: Number) -> Number | None:
    return UNDEFINED if _pole(x) or n.q != 1 or n < 1 else None


def _mp_polygamma(n: mpf, x: mpf) -> mpf:
    return UNDEFINED if _pole(x) or n < 1 or not mpmath.isint(n) else moderate(mpmath.psi)(int(n), x)


def _float_polygamma(n: Floats, x: Floats) -> Floats:
    return np.where(n >= 1, _special("polygamma")(n, x), np.nan)


def _with_poles(name: str, floats: Rule, slope: Rule, ball: Rule, mp: Rule, rational: Rule | None = None) -> Entrywise:
    """A relative of the gamma function: it has no value at 0, -1, -2, ..."""
    return Entrywise(
        name,
        floats,
        (slope,),
        ball,
        lambda x: UNDEFINED if _pole(x) else moderate(mp)(x),
        rational or (lambda x: UNDEFINED if _pole(x) else None),
        disc=lambda z: getattr(z, name)() if z.real > 0 else UNKNOWN,
        partial=_POLE,
        loose=rational is not None,
    )


def _off_the_cuts(name: str) -> Rule:
    """The disc rule of an odd function whose branch cuts run along the imaginary axis, beyond i and -i."""

    def rule(z: Number) -> Number:
        if z.real > 0:  # Arb's asinh is far tighter on the left half-plane
            return -getattr(-z, name)()
        return getattr(z, name)() if abs(z.imag) < 1 or z.real < 0 else UNKNOWN

    return rule


def _constant(name: str, value: float, ball: Rule, mp: mpf) -> Entrywise:
    return Entrywise(name, lambda: np.array([value]), (), ball, lambda: +mp)


def _erf_slope(ops: Operations[V], g: V, x: V) -> V:
    return g * ops.exp(-x * x) * 2 / ops.sqrt(ops.pi())


_LOGARITHM = "the logarithm of a number that is not positive"
_POLE = "the gamma function has a pole there"

# A record lists its name, its float rule, its slopes, and its rules for balls, for mpmath and for rationals.
# In a slope, `g` is the adjoint of the result `y`.
# fmt: off
ADD = Entrywise("add", np.add, (lambda ops, g, y, a, b: g, lambda ops, g, y, a, b: g),
                operator.add, mp_numbers.add, operator.add, kinds=LIKE_A_SUM, keeps_sign=True, exact_on_integers=True)
MUL = Entrywise("mul", np.multiply, (lambda ops, g, y, a, b: g * b, lambda ops, g, y, a, b: g * a),
                operator.mul, operator.mul, operator.mul, kinds=LIKE_ARGUMENTS, keeps_sign=True, exact_on_integers=True)

RECORDS = [
    ADD,
    MUL,
    Entrywise("sub", np.subtract, (lambda ops, g, y, a, b: g, lambda ops, g, y, a, b: -g),
              lambda a, b: ZERO if a is b else a - b, lambda a, b: mp_numbers.add(a, -b), operator.sub,
              kinds=LIKE_A_SUM, exact_on_integers=True),
    Entrywise("neg", np.negative, (lambda ops, g, y, x: -g,), operator.neg, operator.neg, operator.neg,
              kinds=LIKE_A_SUM, rounds=False),
    Entrywise("div", np.divide, (lambda ops, g, y, a, b: g / b, lambda ops, g, y, a, b: -g * y / b),
              lambda a, b: ONE if a is b and a != 0 else a / b, operator.truediv, operator.truediv,
              Needs(1, "!="), partial="a division by zero", keeps_sign=True, exact_on_integers=True),
    Entrywise("square", np.square, (lambda ops, g, y, x: 2 * g * x,),
              lambda x: (x * x).nonnegative_part(), lambda x: x * x, lambda x: x * x, disc=lambda z: z * z,
              kinds=LIKE_ARGUMENTS, exact_on_integers=True),
    Entrywise("sqrt", np.sqrt, (lambda ops, g, y, x: g / (y + y),),
              lambda x: between(0, x.upper().sqrt()) if x.contains(0) else x.sqrt(), mpmath.sqrt,
              lambda x: _rational_root(x, 2), Needs(0, ">="), partial="the square root of a negative number",
              keeps_sign=True, exact_on_integers=True, steep=True),
    Entrywise("pow", np.power,
              (lambda ops, g, y, a, b: g * b * ops.pow(a, b - 1), lambda ops, g, y, a, b: g * y * ops.log(a)),
              _ball_power, _mp_power, _rational_power, disc=_disc_power,
              partial="a negative power of zero, or a fractional power of a negative number",
              exact_on_integers=True, loose=True, steep=True),
    Entrywise("exp", np.exp, (lambda ops, g, y, x: g * y,), _method("exp"), moderate(mpmath.exp), _at(0, 1)),
    Entrywise("expm1", np.expm1, (lambda ops, g, y, x: g * ops.exp(x),), _method("expm1"), moderate(mpmath.expm1),
              _at(0, 0), levels_off=True),
    Entrywise("log", np.log, (lambda ops, g, y, x: g / x,), _method("log"), mpmath.log, _at(1, 0),
              Needs(0, ">"), partial=_LOGARITHM),
    Entrywise("log1p", np.log1p, (lambda ops, g, y, x: g / (1 + x),), _method("log1p"), mpmath.log1p, _at(0, 0),
              Needs(0, ">", -1), partial=_LOGARITHM),
    Entrywise("logarithm", lambda x, base: np.log(x) / np.log(base),
              (lambda ops, g, y, x, b: g / (x * ops.log(b)), lambda ops, g, y, x, b: -g * y / (b * ops.log(b))),
              _ball_logarithm, lambda x, b: mpmath.log(x, b) if b > 0 and b != 1 else UNDEFINED, _rational_logarithm,
              Needs(0, ">"), lambda x, b: acb(x).log() / acb(b).log() if acb(x).real > 0 < acb(b).real else UNKNOWN,
              partial=_LOGARITHM, loose=True),
    Entrywise("xlogy", lambda x, y: x * np.log(np.where(x == 0, 1, y)),
              (lambda ops, g, _, x, y: g * ops.log(y), lambda ops, g, _, x, y: g * x / y),
              _ball_xlogy, lambda x, y: x if x == 0 else x * mpmath.log(y) if y > 0 else UNDEFINED,
              disc=lambda x, y: x * acb(y).log() if acb(y).real > 0 else UNKNOWN, partial=_LOGARITHM, steep=True),
    Entrywise("sin", np.sin, (lambda ops, g, y, x: g * ops.cos(x),), _method("sin"), moderate(mpmath.sin), _at(0, 0)),
    Entrywise("cos", np.cos, (lambda ops, g, y, x: -g * ops.sin(x),), _method("cos"), moderate(mpmath.cos), _at(0, 1)),
    Entrywise("tanh", np.tanh, (lambda ops, g, y, x: 4 * g / ops.square(ops.exp(x) + ops.exp(-x)),),
              _method("tanh"), moderate(mpmath.tanh), _at(0, 0), levels_off=True),
    Entrywise("arctan", np.arctan, (lambda ops, g, y, x: g / (1 + ops.square(x)),), _method("atan"), mpmath.atan,
              _at(0, 0), disc=_off_the_cuts("atan")),
    Entrywise("arcsinh", np.arcsinh, (lambda ops, g, y, x: g / ops.sqrt(1 + ops.square(x)),),
              _ball_arcsinh, moderate(mpmath.asinh), _at(0, 0), disc=_off_the_cuts("asinh")),
    Entrywise("erf", _special("erf"), (lambda ops, g, y, x: _erf_slope(ops, g, x),), _method("erf"),
              moderate(mpmath.erf, 400), _at(0, 0), levels_off=True),
    Entrywise("erfc", _special("erfc"), (lambda ops, g, y, x: _erf_slope(ops, -g, x),), _method("erfc"),
              moderate(mpmath.erfc, 400), _at(0, 1), levels_off=True),
    _with_poles("gamma", _special("gamma"), lambda ops, g, y, x: g * y * ops.digamma(x), _method("gamma"),
                mpmath.gamma, _rational_gamma),
    _with_poles("lgamma", _special("gammaln"), lambda ops, g, y, x: g * ops.digamma(x),
                lambda x: x.lgamma() if x > 0 else abs(x.gamma()).log(), lambda x: mpmath.loggamma(x).real),
    _with_poles("digamma", _special("digamma"), lambda ops, g, y, x: g * ops.polygamma(1, x), _method("digamma"),
                mpmath.digamma),
    # The derivative of the digamma function of the order n = 1, 2, ... Only slopes use it.
    Entrywise("polygamma", _float_polygamma, (None, lambda ops, g, y, n, x: g * ops.polygamma(n + 1, x)),
              _ball_polygamma, _mp_polygamma, _rational_polygamma, disc=lambda n, x: UNKNOWN, partial=_POLE),
    Entrywise("binomial", _special("binom"),
              (lambda ops, g, y, n, k: g * y * (ops.digamma(n + 1) - ops.digamma(n - k + 1)),
               lambda ops, g, y, n, k: g * y * (ops.digamma(n - k + 1) - ops.digamma(k + 1))),
              lambda n, k: arb(n + 1).gamma() * arb(k + 1).rgamma() * arb(n - k + 1).rgamma(),
              lambda n, k: UNDEFINED if _pole(n + 1) else moderate(mpmath.binomial)(n, k), _rational_binomial,
              disc=lambda n, k: UNKNOWN, partial="a binomial coefficient of a negative integer", loose=True),
    _constant("pi", math.pi, arb.pi, mpmath.pi),
    _constant("euler", np.euler_gamma, arb.const_euler, mpmath.euler),
]
# fmt: on
