"""By how much a comparison holds or fails at a point. These are hints and figures to show, and no verdict uses them."""

import mpmath
import numpy as np
from flint import arb, fmpq

from lemmacheck.core.exact import Values
from lemmacheck.core.judge import Ruling
from lemmacheck.core.primitives import balls, mp_numbers
from lemmacheck.core.primitives.balls import Number
from lemmacheck.core.statement import Link, Statement

_SMALLEST_FLOAT = 5e-324


def sides_at(link: Link, values: Values) -> list[tuple[Number, Number]]:
    """The two sides of a link, entry by entry."""
    if not link.sides or not values:
        return []
    left, right = (values[side.node] for side in link.sides)
    if not hasattr(left, "shape") and not hasattr(right, "shape"):
        return [(left, right)]
    return list(np.broadcast(np.asarray(left, dtype=object), np.asarray(right, dtype=object)))


def relative_gap(op: str, a: Number, b: Number) -> float:
    """By how much `a op b` holds, as a share of |a| + |b|; against an exact zero, as a share of |a| + |b| + 1."""
    if type(a) in (fmpq, arb):
        difference = arb(b - a)
        if difference.contains(0):
            return 0.0 if difference.is_finite() else float("nan")
    else:
        difference = mp_numbers.add(b, -a)
        if not difference:
            return 0.0
    share = float(difference / (abs(a) + abs(b) + (1 if a == 0 or b == 0 else 0)))
    share = share or (_SMALLEST_FLOAT if difference > 0 else -_SMALLEST_FLOAT)
    return {"==": -abs(share), "!=": abs(share), ">": -share, ">=": -share}.get(op, share)


def least_gap(statement: Statement, ruling: Ruling, *, but_ties: bool = False) -> float | None:
    """The least relative gap of a comparison: negative if it is violated. None if there is none to measure."""
    with balls.precision(ruling.bits), mpmath.workprec(ruling.bits):
        gaps = [
            relative_gap(link.op, a, b)
            for link in statement.links
            for a, b in sides_at(link, ruling.values)
            if a is not balls.UNDEFINED and b is not balls.UNDEFINED
        ]
    return min((gap for gap in gaps if gap == gap and (gap or not but_ties)), default=None)
