"""Noticing when plain floats might settle a step on constants differently than exact arithmetic does.

Such steps leave nothing in the graph, so no later analysis of rounding can see them. No verdict's value rests on this.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

from lemmacheck.core.graph import REAL, Rational
from lemmacheck.core.primitives import PRIMITIVES

_Pair = tuple[Rational | float, Rational | float]

_NEAR = 1e-6
"""Numbers this close, relative to their size, are near a tie, and their difference has lost too many digits."""
_FLOAT_EXPONENT = 1020


def _is_float(x: Rational) -> bool:
    return x.denominator.bit_count() == 1 and x.numerator.bit_length() <= 53


def _overflows(x: Rational) -> bool:
    """An integer may be an int64 in NumPy."""
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    return exponent >= 63 if x.denominator == 1 else abs(exponent) > _FLOAT_EXPONENT


def _near(a: Rational | float, b: Rational | float) -> bool:
    return abs(float(a) - float(b)) < _NEAR * abs(float(a))


class Rounding:
    """Watches the steps on constants of one trace."""

    def __init__(self) -> None:
        self.matters = False
        self._from_rounded: set[Rational] = set()
        """Numbers that a float holds exactly, but that were computed from rounded ones, as 3 is in `0.3 / 0.1`."""

    @property
    def state(self) -> int:
        """While this stays the same, there is nothing new in a step that is taken again."""
        return len(self._from_rounded)

    def _is_inexact(self, x: Rational) -> bool:
        return not _is_float(x) or x in self._from_rounded

    def step(self, op: str, args: Sequence[Sequence[Rational]], results: Sequence[Rational]) -> None:
        """Note a primitive on constants. The entries of two arguments must pair up."""
        if self.matters:
            return
        primitive = PRIMITIVES.get(op, PRIMITIVES["div"])  # Python has a few more operators, and each may round
        if any(_overflows(x) for numbers in (*args, results) for x in numbers):
            self.matters = True
        elif primitive.loose or any(self._is_inexact(x) for numbers in args for x in numbers):
            self.matters = any(_near(a, b) for a, b in self._ties(op, args, results))
            if primitive.kinds[1] == REAL and op != "where":
                self._from_rounded.update(x for x in results if x and _is_float(x))

    def _ties(self, op: str, args: Sequence[Sequence[Rational]], results: Sequence[Rational]) -> Iterable[_Pair]:
        """The pairs of numbers that must be well apart."""
        pairs: Iterable[tuple[Rational, ...]] = ()
        if op in ("lt", "le", "eq", "sub"):
            pairs = zip(*args)
        elif op == "add":
            pairs = ((a, -b) for a, b in zip(*args) if (a.numerator < 0) != (b.numerator < 0))
        elif op == "floor":
            pairs = ((x, round(x)) for x in args[0])
        elif op in ("argmin", "argsort"):
            pairs = pairwise(sorted(args[0], key=float))
        elif op in ("sum", "cumsum") and len({x.numerator < 0 for x in args[0]}) == 2:
            largest = max(args[0], key=lambda x: abs(float(x)))
            return ((largest, float(largest) + float(x)) for x in results)
        return ((a, b) for a, b in pairs if self._is_inexact(a) or self._is_inexact(b))

    def key(self, value: object) -> None:
        """Note a number that Python itself hashes or compares."""
        self.matters |= isinstance(value, Fraction) and self._is_inexact(value)
