"""What is known of a ball from how it was computed. The judge turns to this where more bits would not help.

Two things are lost on the way into a ball:

- Its sign, when it is too small or too large to hold. exp(-exp(1e9)) is positive, and its reciprocal has a value,
  but Arb gives a ball around 0 and then no ball at all. So each number keeps a `Range`.
- That it equals another. The entries of `w / sum(w)` add up to 1 whatever `w` is. So each number keeps the operation
  that made it, and two numbers are equal if they are the same rational function of the same unknowns. The square of
  a square root or a cosine is written in earlier unknowns, and `exp` and `log` undo each other.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz
from flint.utils.flint_exceptions import DomainError

Number: TypeAlias = fmpq | arb
Polynomial: TypeAlias = fmpq_mpoly
Quotient = tuple[Polynomial, Polynomial]

_MOST_UNKNOWNS = 64
_MOST_TERMS = 500
_LONGEST_FACTORED = 64
"""Bits of a rational whose logarithm is split over its prime factors."""


class Range(NamedTuple):
    """A real number lies between `lo` and `hi`, which are exact and may be infinite."""

    lo: arb
    hi: arb
    sign: int
    """1 if the number is surely above 0, -1 if it is surely below, and otherwise 0."""


def _outwards(lo: arb, hi: arb, sign: int = 0) -> Range:
    """The range from the bottom of one ball to the top of another. A ball that is not finite gives no bound."""
    lo = lo.lower() if lo.is_finite() else arb.neg_inf()
    hi = hi.upper() if hi.is_finite() else arb.pos_inf()
    sign = sign or (1 if lo > 0 else -1 if hi < 0 else 0)
    return Range(arb(0) if sign == 1 and lo < 0 else lo, arb(0) if sign == -1 and hi > 0 else hi, sign)


def _negative(x: Range) -> Range:
    return _outwards(-x.hi, -x.lo, -x.sign)


def _sum(a: Range, b: Range) -> Range:
    positive = a.lo >= 0 and b.lo >= 0 and 1 in (a.sign, b.sign)
    negative = a.hi <= 0 and b.hi <= 0 and -1 in (a.sign, b.sign)
    return _outwards(a.lo + b.lo, a.hi + b.hi, positive - negative)


def _product(a: Range, b: Range) -> Range:
    if a.sign == -1:
        return _negative(_product(_negative(a), b))
    if b.sign == -1:
        return _negative(_product(a, _negative(b)))
    if a.lo >= 0 and b.lo >= 0:
        return _outwards(a.lo * b.lo, a.hi * b.hi, a.sign * b.sign)
    size = a.lo.union(a.hi) * b.lo.union(b.hi)
    return _outwards(size, size)


def _reciprocal(x: Range) -> Range:
    """Of a number whose sign is known."""
    if x.sign == -1:
        return _negative(_reciprocal(_negative(x)))
    return _outwards(1 / x.hi, 1 / x.lo, 1)


_RANGES: dict[str, Callable[..., Range | None]] = {
    "neg": _negative,
    "add": _sum,
    "sub": lambda a, b: _sum(a, _negative(b)),
    "mul": _product,
    "square": lambda x: _product(x, x),
    "div": lambda a, b: _product(a, _reciprocal(b)) if b.sign else None,
    "exp": lambda x: _outwards(x.lo.exp(), x.hi.exp(), 1),
    "log": lambda x: _outwards(x.lo.log(), x.hi.log()) if x.sign == 1 else None,
    "sqrt": lambda x: _outwards(x.lo.sqrt(), x.hi.sqrt(), 1) if x.sign == 1 else None,
    "max": lambda a, b: _outwards(max(a.lo, b.lo), max(a.hi, b.hi), 1 in (a.sign, b.sign)),
    "min": lambda a, b: _outwards(min(a.lo, b.lo), min(a.hi, b.hi), -(-1 in (a.sign, b.sign))),
}
"""The range of a result from those of the arguments; None where the result may have no value."""

_QUOTIENTS: dict[str, Callable[..., Quotient]] = {
    "neg": lambda a: (-a[0], a[1]),
    "add": lambda a, b: (a[0] * b[1] + b[0] * a[1], a[1] * b[1]),
    "sub": lambda a, b: (a[0] * b[1] - b[0] * a[1], a[1] * b[1]),
    "mul": lambda a, b: (a[0] * b[0], a[1] * b[1]),
    "square": lambda a: (a[0] ** 2, a[1] ** 2),
    "div": lambda a, b: (a[0] * b[1], a[1] * b[0]),
}
"""Arithmetic on numerators and denominators. Only results that have a value get here, so no denominator is 0."""
_INVERSES = {"exp": "log", "log": "exp"}


class _Step(NamedTuple):
    ball: arb
    """Kept so that no other ball takes its id."""
    op: str
    args: tuple[Number, ...]
    range: Range


class _TooLong(Exception):
    """A formula has too many unknowns or terms."""


class History:
    """The balls of one run that surely have a value, and how each was made."""

    def __init__(self) -> None:
        self._steps: dict[int, _Step] = {}
        self._ring = fmpq_mpoly_ctx.get(("x", _MOST_UNKNOWNS))
        self._unknowns: dict[object, Polynomial] = {}
        self._formulas: dict[int, tuple[arb, Quotient]] = {}
        self._squares: dict[object, Quotient] = {}
        """The square of an unknown, by its key."""
        self._too_long = False

    def range(self, x: Number) -> Range | None:
        """None unless `x` surely is a real number."""
        if id(x) in self._steps:
            return self._steps[id(x)].range
        return _outwards(arb(x), arb(x)) if type(x) is fmpq or (type(x) is arb and x.is_finite()) else None

    def note(self, op: str, args: tuple[Number, ...], result: Number) -> Number:
        """Take note of an operation, and return its result: as it came, or as a narrower ball."""
        if type(result) is not arb or any(result is arg for arg in args):
            return result
        found, ranges = self.range(result), [self.range(arg) for arg in args]
        if op in _RANGES and None not in ranges and not (found and found.sign):
            found = _RANGES[op](*ranges) or found
        if found is None:
            return result
        if not result.is_finite():
            result = found.lo.union(found.hi)
        self._steps[id(result)] = _Step(result, op, args, found)
        return result

    def sign(self, a: Number, b: Number) -> int | None:
        """The sign of a - b, if it is certain."""
        a, b = (fmpq(x) if type(x) in (int, fmpz) else x for x in (a, b))
        first, second = self.range(a), self.range(b)
        if first is None or second is None:
            return None
        if (sign := _sum(first, _negative(second)).sign) or self._too_long:
            return sign or None
        try:
            difference = _QUOTIENTS["sub"](self._formula(a), self._formula(b))
            return 0 if self._without_squares(difference[0])[0].is_zero() else None
        except (_TooLong, RecursionError):
            self._too_long = True
            return None

    def _formula(self, x: Number) -> Quotient:
        if type(x) is fmpq:
            return self._ring.constant(x), self._ring.constant(1)
        if id(x) not in self._formulas:
            top, bottom = _QUOTIENTS["div"](*map(self._without_squares, self._unreduced(x)))
            if len(top) + len(bottom) > _MOST_TERMS:
                raise _TooLong
            common = top.gcd(bottom) * bottom.leading_coefficient()
            self._formulas[id(x)] = x, (top / common, bottom / common)
        return self._formulas[id(x)][1]

    def _unreduced(self, x: arb) -> Quotient:
        one, step = self._ring.constant(1), self._steps.get(id(x))
        if step is None:
            return self._unknown(id(x)), one
        if step.op in _QUOTIENTS:
            return _QUOTIENTS[step.op](*map(self._formula, step.args))
        if step.op == "log" and type(q := step.args[0]) is fmpq and q.height_bits() <= _LONGEST_FACTORED:
            powers = [*q.p.factor(), *((prime, -power) for prime, power in q.q.factor())]
            return sum((power * self._unknown(("log", prime)) for prime, power in powers), 0 * one), one
        if any(self.range(arg) is None for arg in step.args):
            return self._unknown(id(x)), one
        if step.op in _INVERSES and (inner := self._steps.get(id(step.args[0]))) and inner.op == _INVERSES[step.op]:
            return self._formula(inner.args[0])
        return self._applied(step.op, [self._formula(arg) for arg in step.args]), one

    def _applied(self, op: str, args: list[Quotient]) -> Polynomial:
        """A function of equal arguments is the same unknown."""
        key = (op, *map(str, args))
        if op == "sqrt":
            top, bottom = args[0]
            if top.is_constant() and bottom.is_one():
                with suppress(DomainError):  # it is not the square of a rational
                    return top.sqrt()
            self._squares[key] = top, bottom
        elif op == "cos":
            self._squares[key] = 1 - self._applied("sin", args) ** 2, self._ring.constant(1)
        return self._unknown(key)

    def _without_squares(self, polynomial: Polynomial) -> Quotient:
        if len(polynomial) > _MOST_TERMS and self._squares:
            raise _TooLong
        for key, square in self._squares.items():
            multiple, rest = divmod(polynomial, self._unknowns[key] ** 2)
            if not multiple.is_zero():
                product = _QUOTIENTS["mul"](self._without_squares(multiple), square)
                top, bottom = _QUOTIENTS["add"](product, self._without_squares(rest))
                return _QUOTIENTS["div"](self._without_squares(top), (bottom, self._ring.constant(1)))
        return polynomial, self._ring.constant(1)

    def _unknown(self, key: object) -> Polynomial:
        if key not in self._unknowns:
            if len(self._unknowns) == _MOST_UNKNOWNS:
                raise _TooLong
            self._unknowns[key] = self._ring.gen(len(self._unknowns))
        return self._unknowns[key]
