"""Comparisons, connectives and the other functions with corners or jumps.

The connectives are Kleene's: `true | undefined` is true, and `false & undefined` is false.
"""

from collections.abc import Collection

import numpy as np
from flint import acb, arb, fmpq
from mpmath import mpf

from lemmacheck.core.graph import BOOL, INT
from lemmacheck.core.primitives import mp_numbers
from lemmacheck.core.primitives.balls import (
    ONE,
    UNDEFINED,
    UNKNOWN,
    ZERO,
    Number,
    between,
    has_value,
    is_false,
    is_true,
    midpoint,
    sign,
)
from lemmacheck.core.primitives.record import LIKE_ARGUMENTS, TRUTH, Entrywise, Rule

SLOPES_OF_A_CHOICE = (lambda ops, g, y, a, b: g * ops.eq(y, a), lambda ops, g, y, a, b: g - g * ops.eq(y, a))
"""Of a function that returns one of its two arguments. At a tie, the first one counts."""


def _real_order(a: Number, b: Number) -> int | None:
    """On a disc, a corner or a jump is analytic where the real parts keep to one side of it."""
    gap = acb(a - b).real
    return 1 if gap > 0 else -1 if gap < 0 else None


def _comparison(name: str, floats: Rule, true_at: Collection[int]) -> Entrywise:
    """A comparison of a with b that is true when the sign of a - b is in `true_at`."""

    def ball(a: Number, b: Number) -> Number:
        if (order := sign(a, b)) is not None:
            return ONE if order in true_at else ZERO
        possible = (-1, 0) if a <= b else (0, 1) if a >= b else (-1, 0, 1)
        truths = {order in true_at for order in possible}
        return between(0, 1) if len(truths) == 2 else fmpq(int(truths.pop()))

    return Entrywise(
        name,
        lambda a, b: floats(a, b).astype(float),
        (None, None),
        ball,
        lambda a, b: mp_numbers.ONE if mp_numbers.order(a, b) in true_at else mp_numbers.ZERO,
        ball,
        disc=lambda a, b: UNKNOWN if (order := _real_order(a, b)) is None else fmpq(int(order in true_at)),
        kinds=TRUTH,
        jumps=True,
        rounds=False,
        orders=True,
    )


def _connective(name: str, floats: Rule, decisive: int) -> Entrywise:
    """`and` or `or`: one argument that is `decisive` settles it, whatever the other is."""
    settles = is_true if decisive else is_false

    def ball(a: Number, b: Number) -> Number:
        if settles(a) or settles(b):
            return fmpq(decisive)
        if type(a) is fmpq or type(b) is fmpq:
            return b if type(a) is fmpq else a
        if a is UNDEFINED and b is UNDEFINED:
            return UNDEFINED
        return between(0, 1) if has_value(a) and has_value(b) else UNKNOWN

    def mp(a: mpf, b: mpf) -> mpf:
        if a is UNDEFINED:
            a, b = b, a
        return a if a is UNDEFINED or a == decisive else b

    return Entrywise(name, floats, (None, None), ball, mp, kinds=TRUTH, strict=False, rounds=False)


def _extreme(name: str, floats: Rule, side: int) -> Entrywise:
    """The larger of two numbers if `side` is 1, and the smaller if it is -1."""

    def ball(a: Number, b: Number) -> Number:
        if (order := sign(a, b)) is None:
            return getattr(arb(a), name)(arb(b))
        return b if order == -side else a

    return Entrywise(
        name,
        floats,
        SLOPES_OF_A_CHOICE,
        ball,
        max if side == 1 else min,
        ball,
        disc=lambda a, b: UNKNOWN if (order := _real_order(a, b)) is None else a if order == side else b,
        kinds=LIKE_ARGUMENTS,
        keeps_sign=True,
        rounds=False,
        orders=True,
    )


def _ball_where(condition: Number, a: Number, b: Number) -> Number:
    if type(condition) is fmpq:
        return a if condition else b
    if condition is UNDEFINED:
        return UNDEFINED
    real = type(a) is not acb and type(b) is not acb
    if real and has_value(condition) and has_value(a) and has_value(b):
        return a if a is b else between(a, b)
    return UNKNOWN


def _ball_floor(x: Number) -> Number:
    centre = midpoint(x)
    if centre is not None and sign(x, centre.round()) == 0:
        return fmpq(centre.round())
    return x.floor()


def _disc_floor(z: Number) -> Number:
    return UNKNOWN if z.real.contains_integer() else z.real.floor()


AND = _connective("and", np.minimum, 0)
OR = _connective("or", np.maximum, 1)
MAX = _extreme("max", np.maximum, 1)
MIN = _extreme("min", np.minimum, -1)

# fmt: off
RECORDS = [
    AND,
    OR,
    MAX,
    MIN,
    _comparison("lt", np.less, {-1}),
    _comparison("le", np.less_equal, {-1, 0}),
    _comparison("eq", np.equal, {0}),
    Entrywise("not", lambda x: 1 - x, (None,), lambda x: 1 - x, lambda x: 1 - x, lambda x: 1 - x,
              kinds=TRUTH, rounds=False),
    Entrywise("where", np.where,
              (None, lambda ops, g, y, c, a, b: ops.where(c, g, 0), lambda ops, g, y, c, a, b: ops.where(c, 0, g)),
              _ball_where, lambda c, a, b: c if c is UNDEFINED else a if c else b,
              kinds=LIKE_ARGUMENTS, strict=False, rounds=False),
    Entrywise("guard", lambda c, x: np.where(c, x, np.nan), (None, lambda ops, g, y, c, x: g),
              lambda c, x: _ball_where(c, x, UNDEFINED), lambda c, x: x if c is not UNDEFINED and c else UNDEFINED,
              kinds=LIKE_ARGUMENTS, strict=False, rounds=False,
              partial="an argument that the function does not accept"),
    Entrywise("abs", np.abs, (lambda ops, g, y, x: g * ops.sign(x),),
              lambda x: x if x >= 0 else abs(x).nonnegative_part(), abs, abs,
              disc=lambda z: UNKNOWN if (order := _real_order(z, 0)) is None else order * z,
              kinds=LIKE_ARGUMENTS, rounds=False),
    Entrywise("floor", np.floor, (None,), _ball_floor, mp_numbers.floor, lambda x: fmpq(x.floor()),
              disc=_disc_floor, kinds=(BOOL, INT), jumps=True, rounds=False),
]
# fmt: on
