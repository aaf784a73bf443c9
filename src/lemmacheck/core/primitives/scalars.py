"""Arithmetic and the elementary and special functions."""

import math
import operator
from importlib import import_module
from typing import Any

import mpmath
import numpy as np
from flint import acb, arb, fmpq

from lemmacheck.core.primitives import rounded
from lemmacheck.core.primitives.balls import MODE, ONE, UNDEFINED, UNKNOWN, ZERO, Number, between, midpoint, sign
from lemmacheck.core.primitives.record import Entrywise, Needs, Rule
from lemmacheck.core.primitives.rounded import moderate


def _special(name: str) -> Rule:
    """A function of scipy.special, which is slow to import and seldom needed."""
    return lambda *args: getattr(import_module("scipy.special"), name)(*args)


def _method(name: str) -> Rule:
    return operator.methodcaller(name)


def _at(argument: int, value: int) -> Rule:
    """The rational rule of a function that is rational at just one rational point."""
    return lambda x: fmpq(value) if x == argument else None


def _same(g: Any, *_: Any) -> Any:
    return g


def _negated(g: Any, *_: Any) -> Any:
    return -g


def _rational_root(x: Number, degree: Any) -> Number | None:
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


def _mp_power(base: Any, exponent: Any) -> Any:
    if base > 0:
        return moderate(lambda _: base**exponent)(exponent * (abs(mpmath.mag(base)) + 1))
    if base == 0:
        return rounded.ONE if exponent == 0 else base if exponent > 0 else UNDEFINED
    return moderate(mpmath.power)(base, mpmath.nint(exponent)) if rounded.whole(exponent) else UNDEFINED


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


def _pole(x: Any) -> bool:
    return bool(x <= 0 and (x.q == 1 if type(x) is fmpq else rounded.whole(x)))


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
        partial="the gamma function has a pole there",
    )


def _off_the_cuts(name: str) -> Rule:
    """The disc rule of an odd function whose branch cuts run along the imaginary axis, beyond i and -i."""

    def rule(z: Number) -> Number:
        if z.real > 0:  # Arb's asinh is far tighter on the left half-plane
            return -getattr(-z, name)()
        return getattr(z, name)() if abs(z.imag) < 1 or z.real < 0 else UNKNOWN

    return rule


def _constant(name: str, value: float, ball: Rule, mp: Any) -> Entrywise:
    return Entrywise(name, lambda: np.array([value]), (), ball, lambda: +mp)


def _erf_slope(g: Any, x: Any) -> Any:
    return g * np.exp(-x * x) * (2 / math.sqrt(math.pi))


_digamma = _special("digamma")
_LOGARITHM = "the logarithm of a number that is not positive"

# fmt: off
ADD = Entrywise("add", np.add, (_same, _same), operator.add, rounded.add, operator.add)
MUL = Entrywise("mul", np.multiply, (lambda g, _, a, b: g * b, lambda g, _, a, b: g * a),
                operator.mul, operator.mul, operator.mul)

RECORDS = [
    ADD,
    MUL,
    Entrywise("sub", np.subtract, (_same, _negated),
              lambda a, b: ZERO if a is b else a - b, lambda a, b: rounded.add(a, -b), operator.sub),
    Entrywise("neg", np.negative, (_negated,), operator.neg, operator.neg, operator.neg, rounds=False),
    Entrywise("div", np.divide, (lambda g, _, a, b: g / b, lambda g, y, a, b: -g * y / b),
              lambda a, b: ONE if a is b and a != 0 else a / b, operator.truediv, operator.truediv,
              Needs(1, "!="), partial="a division by zero"),
    Entrywise("square", np.square, (lambda g, _, x: 2 * g * x,),
              lambda x: (x * x).nonnegative_part(), lambda x: x * x, lambda x: x * x, disc=lambda z: z * z),
    Entrywise("sqrt", np.sqrt, (lambda g, y, x: 0.5 * g / y,),
              lambda x: between(0, x.upper().sqrt()) if x.contains(0) else x.sqrt(), mpmath.sqrt,
              lambda x: _rational_root(x, 2), Needs(0, ">="), partial="the square root of a negative number"),
    Entrywise("pow", np.power, (lambda g, y, a, b: g * b * a ** (b - 1), lambda g, y, a, b: g * y * np.log(a)),
              _ball_power, _mp_power, _rational_power, disc=_disc_power,
              partial="a negative power of zero, or a fractional power of a negative number"),
    Entrywise("exp", np.exp, (lambda g, y, x: g * y,), _method("exp"), moderate(mpmath.exp), _at(0, 1)),
    Entrywise("expm1", np.expm1, (lambda g, y, x: g * np.exp(x),), _method("expm1"), moderate(mpmath.expm1), _at(0, 0),
              levels_off=True),
    Entrywise("log", np.log, (lambda g, _, x: g / x,), _method("log"), mpmath.log, _at(1, 0),
              Needs(0, ">"), partial=_LOGARITHM),
    Entrywise("log1p", np.log1p, (lambda g, _, x: g / (1 + x),), _method("log1p"), mpmath.log1p, _at(0, 0),
              Needs(0, ">", -1), partial=_LOGARITHM),
    Entrywise("logarithm", lambda x, base: np.log(x) / np.log(base),
              (lambda g, y, x, b: g / (x * np.log(b)), lambda g, y, x, b: -g * y / (b * np.log(b))),
              _ball_logarithm, lambda x, b: mpmath.log(x, b) if b > 0 and b != 1 else UNDEFINED, _rational_logarithm,
              Needs(0, ">"), lambda x, b: acb(x).log() / acb(b).log() if acb(x).real > 0 < acb(b).real else UNKNOWN,
              partial=_LOGARITHM),
    Entrywise("xlogy", lambda x, y: x * np.log(np.where(x == 0, 1, y)),
              (lambda g, _, x, y: g * np.log(y), lambda g, _, x, y: g * x / y),
              _ball_xlogy, lambda x, y: x if x == 0 else x * mpmath.log(y) if y > 0 else UNDEFINED,
              disc=lambda x, y: x * acb(y).log() if acb(y).real > 0 else UNKNOWN, partial=_LOGARITHM),
    Entrywise("sin", np.sin, (lambda g, _, x: g * np.cos(x),), _method("sin"), moderate(mpmath.sin), _at(0, 0)),
    Entrywise("cos", np.cos, (lambda g, _, x: -g * np.sin(x),), _method("cos"), moderate(mpmath.cos), _at(0, 1)),
    Entrywise("tanh", np.tanh, (lambda g, _, x: g / np.cosh(x) ** 2,), _method("tanh"), moderate(mpmath.tanh),
              _at(0, 0), levels_off=True),
    Entrywise("arctan", np.arctan, (lambda g, _, x: g / (1 + x * x),), _method("atan"), mpmath.atan, _at(0, 0),
              disc=_off_the_cuts("atan")),
    Entrywise("arcsinh", np.arcsinh, (lambda g, _, x: g / np.hypot(1, x),), _ball_arcsinh, moderate(mpmath.asinh),
              _at(0, 0), disc=_off_the_cuts("asinh")),
    Entrywise("erf", _special("erf"), (lambda g, _, x: _erf_slope(g, x),), _method("erf"), moderate(mpmath.erf, 400),
              _at(0, 0), levels_off=True),
    Entrywise("erfc", _special("erfc"), (lambda g, _, x: _erf_slope(-g, x),), _method("erfc"),
              moderate(mpmath.erfc, 400), _at(0, 1), levels_off=True),
    _with_poles("gamma", _special("gamma"), lambda g, y, x: g * y * _digamma(x), _method("gamma"), mpmath.gamma,
                _rational_gamma),
    _with_poles("lgamma", _special("gammaln"), lambda g, _, x: g * _digamma(x),
                lambda x: x.lgamma() if x > 0 else abs(x.gamma()).log(), lambda x: mpmath.loggamma(x).real),
    _with_poles("digamma", _digamma, lambda g, _, x: g * _special("polygamma")(1, x), _method("digamma"),
                mpmath.digamma),
    Entrywise("binomial", _special("binom"),
              (lambda g, y, n, k: g * y * (_digamma(n + 1) - _digamma(n - k + 1)),
               lambda g, y, n, k: g * y * (_digamma(n - k + 1) - _digamma(k + 1))),
              lambda n, k: arb(n + 1).gamma() * arb(k + 1).rgamma() * arb(n - k + 1).rgamma(),
              lambda n, k: UNDEFINED if _pole(n + 1) else moderate(mpmath.binomial)(n, k), _rational_binomial,
              disc=lambda n, k: UNKNOWN, partial="a binomial coefficient of a negative integer"),
    _constant("pi", math.pi, arb.pi, mpmath.pi),
    _constant("euler", np.euler_gamma, arb.const_euler, mpmath.euler),
]
# fmt: on
