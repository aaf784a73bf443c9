"""Short numbers near a given one."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from lemmacheck.core.graph import Rational
from lemmacheck.core.primitives.balls import simplest
from lemmacheck.core.statement import Point, Variable, flat
from lemmacheck.language.domains import KINDS

Rounding = Callable[[Fraction], int]
_ROUND = [Fraction(x) for x in "0 1 -1 2 -2 1/2 -1/2 3 4 1/4 1/3 10 1/10".split()]


def length(value: object) -> int:
    """The bits that a number takes to write, or all those in a list."""
    return sum(x.numerator.bit_length() + x.denominator.bit_length() + (x < 0) for x in flat(value))


def exponent(x: Rational) -> int:
    """The power of ten of the first digit."""
    guess = math.floor(math.log10(abs(x.numerator)) - math.log10(x.denominator))
    size = abs(Fraction(x))
    return guess + (size >= Fraction(10) ** (guess + 1)) - (size < Fraction(10) ** guess)


def significant(x: Rational, digits: int, rounding: Rounding = round) -> Fraction:
    unit = Fraction(10) ** (exponent(x) + 1 - digits) if x else Fraction(1)
    return rounding(x / unit) * unit


def _is_nearly_whole(x: Rational) -> bool:
    return abs(Fraction(x) - round(x)) * 10**4 < 1


def snapped(x: Rational) -> Rational:
    return round(x) if _is_nearly_whole(x) else x


def to_digits(x: Rational, digits: int, rounding: Rounding = round) -> Fraction:
    """So many significant digits; of a number very close to a small whole one, so many digits of the difference."""
    base = round(x) if _is_nearly_whole(x) and abs(round(x)) < 1000 else 0
    return base + significant(x - base, digits, rounding)


def shorter(x: Rational, *, few: bool) -> list[Fraction]:
    """Numbers that are shorter than x, the shortest first."""
    candidates = set(_ROUND[: 3 if few else None])
    if x:
        for base in {0, round(x)} - {x}:
            offset, power = Fraction(x - base), exponent(x - base)
            for share in (2, 8, 64, 1000, 10**5)[:: 2 if few else 1] if abs(power) < 3 else ():
                candidates.add(simplest(x - abs(offset) / share, x + abs(offset) / share))
            powers = {power, power + 1, power // 2, power * 3 // 4, power // 8}
            candidates |= {base + (1 if offset > 0 else -1) * Fraction(10) ** n for n in powers}
        candidates |= {to_digits(x, n, way) for n in (1, 2, 3, 4, 6, 9, 12, 16) for way in (math.floor, math.ceil)}
    return sorted((c for c in candidates if length(c) < length(x)), key=lambda c: (length(c), c))


def member(v: Variable, values: Iterable[Rational], keep: int | None = None) -> object:
    """Values as a member of the variable's domain, with the entry at `keep` as it is."""
    array = np.array([round(x) if v.integer else Fraction(x) for x in values], dtype=object).reshape(v.shape)
    return KINDS[v.kind].round_off(array, keep).tolist()


def changed(variables: Iterable[Variable], point: Point, change: Callable[[Rational], Rational]) -> Point:
    """The values of some variables, with one change made to each of their entries."""
    return {v.name: member(v, map(change, flat(point[v.name]))) for v in variables if v.size}
