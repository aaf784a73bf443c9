"""Entrywise arithmetic, relations and elementary functions."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import BOOL, INT, REAL, Kind
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.trace.registry import reads
from lemmacheck.trace.signs import Sure, surely
from lemmacheck.trace.value import Traced, apply, cast, infinite, known, lift, plain, truth

T = TypeVar("T")
HALF = Fraction(1, 2)


def lifted(names: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Register a function whose positional arguments are all numbers or arrays."""

    def register(function: Callable[..., T]) -> Callable[..., T]:
        def with_lifted(*args: object, **options: object) -> T:
            return function(*map(lift, args), **options)

        return reads(names)(with_lifted)

    return register


def primitive(op: str, names: str) -> Callable[..., Traced]:
    """Register a function of one real number that is a primitive or a composite function."""
    return reads(names)(lambda x: apply(op, REAL, lift(x)))


sqrt = primitive("sqrt", "sqrt math.sqrt")
exp = primitive("exp", "exp math.exp")
primitive("expm1", "expm1 math.expm1")
log = primitive("log", "log")
log1p = primitive("log1p", "log1p math.log1p")
primitive("sin", "sin math.sin")
primitive("cos", "cos math.cos")
primitive("arctan", "arctan math.atan")
primitive("tanh", "tanh math.tanh")
primitive("tan", "tan math.tan")
primitive("sinh", "sinh math.sinh")
primitive("cosh", "cosh math.cosh")
for _name in ("sin", "cos", "sinh", "cosh", "tanh"):
    primitive(f"arc{_name}", f"arc{_name} math.a{_name}")


def _common(a: Traced, b: Traced) -> Kind:
    return max(a.kind, b.kind, INT)


@reads("add")
def add(a: object, b: object) -> Traced:
    a, b = lift(a), lift(b)
    if a.kind == b.kind == BOOL:
        raise ClaimError(
            "NumPy adds truths as `or`, also single ones such as the entries of a mask, and does not count them. "
            "Write a | b, or 1 * a + b."
        )
    return apply("add", _common(a, b), a, b)


@reads("subtract")
def subtract(a: object, b: object) -> Traced:
    a, b = lift(a), lift(b)
    return apply("sub", _common(a, b), a, b)


@reads("multiply")
def multiply(a: object, b: object) -> Traced:
    a, b = lift(a), lift(b)
    return apply("mul", max(a.kind, b.kind), a, b)


@reads("divide")
def divide(a: object, b: object) -> Traced:
    return apply("div", REAL, lift(a), lift(b))


@reads("negative")
def negative(x: object) -> Any:
    return -x if infinite(x) else apply("neg", max(lift(x).kind, INT), lift(x))


@lifted("positive")
def positive(x: Traced) -> Traced:
    return cast(x, max(x.kind, INT))


@lifted("abs")
def absolute(x: Traced) -> Traced:
    return apply("abs", x.kind, x)


@lifted("square")
def square(x: Traced) -> Traced:
    return apply("square", max(x.kind, INT), x)


@lifted("power")
def power(base: Traced, exponent: Traced) -> Traced:
    n = plain(exponent)
    if isinstance(n, Traced):
        natural = n.kind <= INT and base.kind <= INT and surely(n) >= Sure.NOT_NEGATIVE
        return apply("pow", max(base.kind, INT) if natural else REAL, base, n)
    kind = _common(base, exponent) if n >= 0 else REAL
    # The common powers are much faster as products and roots.
    if n in (2, 3, 4):
        result = square(base)
        return cast(result if n == 2 else result * (base if n == 3 else result), kind)
    return sqrt(base) if n == HALF else apply("pow", kind, base, exponent)


@lifted("floor")
def floor(x: Traced) -> Traced:
    return apply("floor", REAL, x) if x.kind == REAL else cast(x, x.kind)


@lifted("ceil")
def ceil(x: Traced) -> Traced:
    return -floor(-x) if x.kind == REAL else cast(x, x.kind)


@lifted("trunc fix")
def trunc(x: Traced) -> Traced:
    return where(x < 0, ceil(x), floor(x)) if x.kind == REAL else cast(x, x.kind)


@reads("round around")
def numpy_round(x: object, decimals: object = 0) -> Traced:
    """Older versions of NumPy give an array of integers back as it is, and not a copy."""
    x, integers = lift(x), np.zeros(1, int)
    if x.kind == INT and x.shape and np.round(integers) is integers and known(decimals) >= 0:
        return x
    return rounding(x, decimals)


def rounding(x: object, decimals: object = 0) -> Traced:
    """Halves go to the even neighbour."""
    x, scale = lift(x), power(Fraction(10), decimals)
    shifted = x * scale + HALF
    up = floor(shifted)
    return cast((up - (up == shifted) * (up % 2)) / scale, max(x.kind, INT))


@lifted("floor_divide")
def floor_divide(a: Traced, b: Traced) -> Traced:
    return cast(floor(a / b), _common(a, b))


@lifted("mod")
def mod(a: Traced, b: Traced) -> Traced:
    return a - b * (a // b)


@lifted("sign")
def sign(x: Traced) -> Traced:
    return cast((x > 0) - (x < 0), max(x.kind, INT))


def _extreme(op: str, neutral: float) -> Callable[..., Any]:
    def extreme(a: object, b: object) -> object:
        if infinite(a):
            a, b = b, a
        if infinite(b):
            return b if b != neutral else a if infinite(a) else cast(lift(a), REAL)
        a, b = lift(a), lift(b)
        return apply(op, max(a.kind, b.kind), a, b)

    return extreme


maximum = reads("maximum")(_extreme("max", -math.inf))
minimum = reads("minimum")(_extreme("min", math.inf))


@reads("clip")
def clip(a: object, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None) -> Traced:
    lo, hi = a_min if min is None else min, a_max if max is None else max
    a = lift(a).copy() if lo is None else maximum(a, lo)
    return a if hi is None else minimum(a, hi)


def where(condition: object, a: object, b: object) -> Traced:
    a, b = lift(a), lift(b)
    return apply("where", max(a.kind, b.kind), truth(lift(condition)), a, b)


@reads("select")
def first_that_holds(condlist: Any, choicelist: Any, default: object = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


def guard(condition: Traced, x: Traced) -> Traced:
    """`x` where the condition holds, and no value elsewhere."""
    return x if plain(condition) is True else apply("guard", x.kind, condition, x)


def _relation(op: str, python: Callable[..., bool], *, flipped: bool = False) -> Callable[..., Traced | bool]:
    def relation(a: object, b: object) -> Traced | bool:
        if infinite(a) and infinite(b):
            return python(a, b)
        if infinite(a) or infinite(b):  # settled, wherever the other side has a value
            finite = lift(b if infinite(a) else a)
            return finite == finite if python(*(x if infinite(x) else 0 for x in (a, b))) else finite < finite
        return apply(op, BOOL, *map(lift, (b, a) if flipped else (a, b)))

    return relation


reads("less")(_relation("lt", operator.lt))
reads("less_equal")(_relation("le", operator.le))
reads("greater")(_relation("lt", operator.gt, flipped=True))
reads("greater_equal")(_relation("le", operator.ge, flipped=True))
equal = reads("equal")(_relation("eq", operator.eq))
logical_not = lifted("logical_not")(lambda x: apply("not", BOOL, truth(x)))
reads("not_equal")(lambda a, b: logical_not(equal(a, b)))
logical_and = lifted("logical_and")(lambda a, b: apply("and", BOOL, truth(a), truth(b)))
logical_or = lifted("logical_or")(lambda a, b: apply("or", BOOL, truth(a), truth(b)))
logical_xor = lifted("logical_xor")(lambda a, b: (truth(a) & ~truth(b)) | (~truth(a) & truth(b)))


def on_integers(function: Callable[..., int], advice: str = "") -> Callable[..., Traced]:
    """A function that only Python computes, so that its arguments must be sizes or constants."""

    def apply_in_python(*args: Traced) -> Traced:
        if any(x.kind == REAL for x in args):
            raise ClaimError(f"{function.__name__.strip('_')} is given a real number, and needs integers. {advice}")
        values = [x.concrete("This integer operation is applied to {}. It works on sizes and constants.") for x in args]
        return lift(np.frompyfunc(function, len(args), 1)(*values))

    return apply_in_python


def _bitwise(logical: Callable[..., Traced], python: Callable[..., int]) -> Callable[..., Traced]:
    numeric = on_integers(python, "Put each comparison in parentheses: (a <= b) & (b <= c).")
    return lambda *args: (logical if all(x.kind == BOOL for x in args) else numeric)(*args)


def left_shift(a: int, b: int) -> int:
    if b > limits.INTEGER_BITS:
        raise TooLarge(f"A shift by {b:,} bits passes the limit of {limits.INTEGER_BITS:,}. Write it as a power of 2.")
    return a << b


lifted("bitwise_and")(_bitwise(logical_and, operator.and_))
lifted("bitwise_or")(_bitwise(logical_or, operator.or_))
lifted("bitwise_xor")(_bitwise(logical_xor, operator.xor))
lifted("invert")(_bitwise(logical_not, operator.invert))
lifted("left_shift")(on_integers(left_shift))
lifted("right_shift")(on_integers(operator.rshift))
lifted("gcd math.gcd")(on_integers(math.gcd))
lifted("lcm math.lcm")(on_integers(math.lcm))
lifted("math.isqrt")(lambda n: cast(floor(sqrt(n)), INT))


@reads("math.log")
def logarithm(x: object, base: object = None) -> Traced:
    return log(x) if base is None else apply("logarithm", REAL, lift(x), lift(base))


@reads("isclose")
def isclose(a: object, b: object, rtol: object = Fraction("1e-5"), atol: object = Fraction("1e-8")) -> Traced:
    return abs(subtract(a, b)) <= atol + rtol * absolute(b)


@reads("math.isclose")
def symmetrically_close(a: object, b: object, *, rel_tol: object = Fraction("1e-9"), abs_tol: object = 0) -> object:
    return abs(subtract(a, b)) <= maximum(rel_tol * maximum(absolute(a), absolute(b)), abs_tol)


lifted("hypot")(lambda a, b: sqrt(square(a) + square(b)))
lifted("math.hypot")(lambda *xs: sqrt(reduce(add, map(square, xs))))
lifted("rint")(lambda x: cast(rounding(x), REAL))
lifted("fabs math.fabs")(lambda x: cast(abs(x), REAL))
lifted("copysign math.copysign")(lambda x, y: cast(where(y < 0, -abs(x), abs(x)), REAL))
lifted("deg2rad radians math.radians")(lambda x: x * apply("pi", REAL) / 180)
lifted("rad2deg degrees math.degrees")(lambda x: x * 180 / apply("pi", REAL))
lifted("log2 math.log2")(lambda x: logarithm(x, 2))
lifted("log10 math.log10")(lambda x: logarithm(x, 10))
lifted("exp2 math.exp2")(lambda x: power(Fraction(2), x))
lifted("float_power math.pow")(lambda a, b: cast(a**b, REAL))
lifted("reciprocal")(lambda x: 1 / x if x.kind == REAL else cast(trunc(1 / x), INT))
lifted("cbrt math.cbrt")(lambda x: sign(x) * abs(x) ** Fraction(1, 3))
lifted("arctan2 math.atan2")(lambda y, x: apply("arctan2", REAL, y, x))
lifted("logaddexp")(lambda a, b: apply("logaddexp", REAL, a, b))
fmod = lifted("fmod")(lambda a, b: cast(a - b * trunc(a / b), _common(a, b)))
lifted("math.fmod")(lambda a, b: cast(fmod(a, b), REAL))
lifted("divmod")(lambda a, b: (a // b, a % b))
lifted("heaviside")(lambda x, at_zero: cast(where(x == 0, at_zero, x > 0), REAL))
lifted("math.floor")(lambda x: cast(floor(x), INT))
lifted("math.ceil")(lambda x: cast(ceil(x), INT))
lifted("math.trunc")(lambda x: cast(trunc(x), INT))
