"""The numbers of the judge.

A number is an exact rational (`fmpq`), a ball that holds it (`arb`), or `UNDEFINED`: it surely has no value.
A ball that is not finite says nothing, not even that there is a value. Truths are numbers too: 0, 1, or a ball that
holds both. One ball object always stands for one real number, so `a is b` proves that they are equal.

Arb's comparisons are true only when certain. None is ever negated here.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Final

import flint
from flint import arb, fmpq

from lemmacheck.core import limits
from lemmacheck.core.primitives.history import History

Number = Any
"""A number of an arithmetic, or an array of them. Neither FLINT nor mpmath has usable types."""
UNDEFINED: Final = type("Undefined", (), {"__repr__": lambda _: "undefined"})()
UNKNOWN: Final = arb.nan()
ZERO: Final = fmpq(0)
ONE: Final = fmpq(1)
TIE_BITS: Final = 200
"""Sides that agree to this many bits may count as equal."""


@dataclass
class Mode:
    rational_bits: int = 1024
    """Rationals longer than this become balls."""
    ties: bool = False
    """Take as equal what agrees to hundreds of bits. That is evidence, and never part of a proof."""
    integrand: bool = False
    """A ball that overhangs a closed edge of a function's domain is cut there."""
    history: History | None = None
    """If there is one, it is asked about what balls cannot decide."""


MODE: Final = Mode()
LOCK: Final = threading.RLock()
"""Arb's precision, mpmath's and `MODE` are shared by all threads."""


@contextmanager
def precision(bits: int, *, ties: bool = False, integrand: bool = False, history: bool = False) -> Iterator[None]:
    with LOCK:
        before = flint.ctx.prec, vars(MODE).copy()
        flint.ctx.prec = bits
        MODE.rational_bits, MODE.ties, MODE.integrand = min(8 * bits, limits.RATIONAL_BITS), ties, integrand
        MODE.history = History() if history else None
        try:
            yield
        finally:
            flint.ctx.prec = before[0]
            vars(MODE).update(before[1])


def rational(value: int | Fraction) -> Number:
    return fmpq(value) if type(value) is int else fmpq(value.numerator, value.denominator)


def fraction(value: Number) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def has_value(x: Number) -> bool:
    return type(x) is fmpq or (x is not UNDEFINED and x.is_finite())


def is_true(truth: Number) -> bool:
    return type(truth) is fmpq and truth == ONE


def is_false(truth: Number) -> bool:
    return type(truth) is fmpq and truth == ZERO


def between(lo: Number, hi: Number) -> Number:
    return arb(lo).union(arb(hi))


def midpoint(x: Number) -> Number | None:
    """The centre of a ball as a rational, unless that would be longer than any rational may be."""
    if type(x) is fmpq:
        return x
    if not has_value(x):
        return None
    mantissa, exponent = x.mid().man_exp()
    # The exponent is looked at first, since building 2**exponent can abort the process.
    return None if abs(exponent) > limits.RATIONAL_BITS else mantissa * fmpq(2) ** int(exponent)


def tidy(x: Number) -> Number:
    """A short rational stays one, a long one becomes a ball, and a ball of radius zero becomes a rational."""
    if type(x) is fmpq:
        return x if x.height_bits() <= MODE.rational_bits else arb(x)
    if type(x) is arb and x.is_exact() and x.is_finite() and abs(x.man_exp()[1]) < MODE.rational_bits:
        return x.fmpq()
    return x


def tied(a: Number, b: Number) -> bool:
    """Whether two numbers that cannot be told apart are known so well that they may count as equal."""
    spread = arb(a - b).rad()
    if a == 0 or b == 0 or (arb(a).contains(0) and arb(b).contains(0)):
        return bool(spread < arb(2) ** -TIE_BITS)
    return bool(spread * 2**TIE_BITS < abs(arb(a)).max(abs(arb(b))))


def sign(a: Number, b: Number) -> int | None:
    """The sign of a - b, if it is certain."""
    if a < b:
        return -1
    if a > b:
        return 1
    if a is b or a == b or (MODE.ties and tied(a, b)):
        return 0
    return MODE.history.sign(a, b) if MODE.history else None


def simplest(lo: Fraction, hi: Fraction) -> Fraction:
    """The fraction with the least denominator in [lo, hi], from the continued fractions of the two ends."""
    if lo <= 0 <= hi:
        return Fraction(0)
    if hi < 0:
        return -simplest(-hi, -lo)
    a, b, c, d = lo.numerator, lo.denominator, hi.numerator, hi.denominator
    p, q, older_p, older_q = 1, 0, 0, 1
    while (whole := -(-a // b)) * d > c:
        whole -= 1
        p, q, older_p, older_q = whole * p + older_p, whole * q + older_q, p, q
        a, b, c, d = d, c - whole * d, b, a - whole * b
    return Fraction(whole * p + older_p, whole * q + older_q)
