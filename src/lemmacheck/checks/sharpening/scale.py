"""The values that are tried for a variable, numbered in order, so that bisection is as quick for 1e-9 as for 1e9."""

import math
from fractions import Fraction

from lemmacheck.search.rounding import exponent, significant

DIGITS = 10
_DECADE: int = 9 * 10 ** (DIGITS - 1)
_LEAST, _MOST = -20, 40
WIDTH = Fraction(2, 10**7)
"""The relative distance across a turn. Witnesses go much closer to it, which keeps the other side clear of it."""


class Scale:
    """The integers."""

    noise = 0
    """A gain of so many values is no progress."""
    stride = 1
    """About how many values lie across a turn."""

    def index(self, value: Fraction) -> int:
        return int(value)

    def value(self, index: int) -> Fraction:
        return Fraction(index)

    def moved(self, value: Fraction, steps: int) -> Fraction:
        return self.value(self.index(value) + steps)

    def end(self, direction: int) -> Fraction:
        return direction * Fraction(10) ** _MOST

    def beside(self, value: Fraction, direction: int) -> Fraction:
        """The value that stands for the other side of a turn at `value`."""
        return value + direction

    def narrow(self, a: Fraction, b: Fraction) -> bool:
        """Whether two values are as close as those across a turn should be."""
        return abs(a - b) <= 1


class Decimals(Scale):
    """Zero, and the decimals of ten significant digits."""

    noise, stride = 4, 1000

    def index(self, value: Fraction) -> int:
        """Of the nearest decimal towards zero."""
        if not value or (power := exponent(value)) < _LEAST:
            return 0
        mantissa = int(abs(value) / Fraction(10) ** (power + 1 - DIGITS))
        return (1 if value > 0 else -1) * ((power - _LEAST) * _DECADE + mantissa - _DECADE // 9 + 1)

    def value(self, index: int) -> Fraction:
        decades, rest = divmod(abs(index) - 1, _DECADE)
        sign = (index > 0) - (index < 0)
        return sign * (rest + _DECADE // 9) * Fraction(10) ** (decades + _LEAST + 1 - DIGITS)

    def beside(self, value: Fraction, direction: int) -> Fraction:
        index = self.index(value)
        following = self.value(index if (self.value(index) - value) * direction > 0 else index + direction)
        shortest = (significant(following, n, math.ceil if direction > 0 else math.floor) for n in range(1, 9))
        return next((x for x in shortest if self.narrow(x, value)), following)

    def narrow(self, a: Fraction, b: Fraction) -> bool:
        return abs(a - b) <= max(WIDTH * abs(a), Fraction(10) ** _LEAST)
