"""Care that mpmath needs: its numbers are rounded, and a huge argument can exhaust the memory."""

from collections.abc import Callable
from typing import Any

import mpmath
from mpmath import mp, mpf

ZERO, ONE = mpf(0), mpf(1)


def add(a: Any, b: Any) -> Any:
    """a + b, where a sum that is nothing but rounding error is zero: so 1/3 + 2/3 equals 1."""
    total = a + b
    _, _, exponent, length = total._mpf_
    _, _, exponent_a, length_a = a._mpf_
    return ZERO if length_a and exponent + length < exponent_a + length_a - mp.prec * 7 // 8 else total


def order(a: Any, b: Any) -> int:
    gap = add(a, -b)
    return int(gap > 0) - int(gap < 0)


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
