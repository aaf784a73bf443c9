"""Care that mpmath needs: its numbers are rounded, and a huge argument can exhaust the memory."""

from collections.abc import Callable

import mpmath
from mpmath import libmp, mp, mpf

from lemmacheck.core.graph import Rational

ZERO, ONE = mpf(0), mpf(1)
_Bare = tuple[int, int, int, int]
"""mpmath's own sign, mantissa, exponent and length, which are several times faster than an `mpf`."""
_BARE_ZERO: _Bare = libmp.fzero


def _significant(total: _Bare, term: _Bare, bits: int) -> _Bare:
    """`total`, or zero if it is smaller than one of its terms by seven eighths of the precision."""
    return _BARE_ZERO if term[3] and total[2] + total[3] < term[2] + term[3] - bits * 7 // 8 else total


def add(a: mpf, b: mpf) -> mpf:
    """a + b, where a sum that is nothing but rounding error is zero: so 1/3 + 2/3 equals 1."""
    bits = mp.prec
    return mp.make_mpf(_significant(libmp.mpf_add(a._mpf_, b._mpf_, bits, "n"), a._mpf_, bits))


def order(a: mpf, b: mpf) -> int:
    bits = mp.prec
    negative, mantissa, _, _ = _significant(libmp.mpf_sub(a._mpf_, b._mpf_, bits, "n"), a._mpf_, bits)
    return -1 if negative else 1 if mantissa else 0


def number(value: Rational) -> mpf:
    return mp.make_mpf(libmp.from_rational(value.numerator, value.denominator, mp.prec, "n"))


def whole(x: mpf) -> bool:
    return order(x, mpmath.nint(x)) == 0


def floor(x: mpf) -> mpf:
    return mpmath.nint(x) if whole(x) else mpmath.floor(x)


def moderate(function: Callable[..., mpf], bits: int = 2048) -> Callable[..., mpf]:
    """`function`, raising OverflowError for an argument beyond 2**bits."""

    def guarded(*args: mpf) -> mpf:
        if any(x and mpmath.mag(x) > bits for x in args):
            raise OverflowError("a number is too large for mpmath")
        return function(*args)

    return guarded
