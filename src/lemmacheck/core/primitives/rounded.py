"""Care that mpmath needs: its numbers are rounded, and a huge argument can exhaust the memory."""

from collections.abc import Callable
from typing import Any

import mpmath
from mpmath import libmp, mp, mpf

ZERO, ONE = mpf(0), mpf(1)


def _significant(total: Any, term: Any, bits: int) -> Any:
    """On mpmath's bare tuples of sign, mantissa, exponent and length, which are several times faster."""
    return libmp.fzero if term[3] and total[2] + total[3] < term[2] + term[3] - bits * 7 // 8 else total


def add(a: Any, b: Any) -> Any:
    """a + b, where a sum that is nothing but rounding error is zero: so 1/3 + 2/3 equals 1."""
    bits = mp.prec
    return mp.make_mpf(_significant(libmp.mpf_add(a._mpf_, b._mpf_, bits, "n"), a._mpf_, bits))


def order(a: Any, b: Any) -> int:
    bits = mp.prec
    negative, mantissa, _, _ = _significant(libmp.mpf_sub(a._mpf_, b._mpf_, bits, "n"), a._mpf_, bits)
    return -1 if negative else 1 if mantissa else 0


def quotient(numerator: int, denominator: int) -> Any:
    return mp.make_mpf(libmp.from_rational(numerator, denominator, mp.prec, "n"))


def whole(x: Any) -> bool:
    return order(x, mpmath.nint(x)) == 0


def floor(x: Any) -> Any:
    return mpmath.nint(x) if whole(x) else mpmath.floor(x)


def moderate(function: Callable[..., Any], bits: int = 2048) -> Callable[..., Any]:
    """`function`, raising OverflowError for an argument beyond 2**bits."""

    def guarded(*args: Any) -> Any:
        if any(x and mpmath.mag(x) > bits for x in args):
            raise OverflowError("a number is too large for mpmath")
        return function(*args)

    return guarded
