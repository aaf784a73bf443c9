"""What a ruling shows at its point: the sides of each link, and what has no value."""

from dataclasses import replace

import mpmath
import numpy as np
from flint import arb
from numpy.typing import NDArray

from lemmacheck.checks.result import LinkResult
from lemmacheck.core.judge import Judge, Ruling
from lemmacheck.core.pace import Overrun
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.balls import UNDEFINED, has_value, is_false, is_true
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.graphs.causes import first_without_value
from lemmacheck.graphs.gaps import relative_gap, sides_at
from lemmacheck.search.obstacles import NEGLIGIBLE


def digits(x: balls.Number, count: int = 6) -> str:
    if not has_value(x):
        return "no value" if x is UNDEFINED else "unknown"
    if arb(x).contains(0):
        return "0" if arb(x).rad() < NEGLIGIBLE else f"0 +- {digits(arb(x).rad(), 1)}"
    if type(x) is arb and x.rel_accuracy_bits() < 3.33 * count + 1:  # not all of those digits would be right
        return f"{digits(x.mid(), count)} +- {digits(x.rad(), 2)}"
    mantissa, exponent = arb(x).mid().man_exp()
    if abs(exponent) > 1 << 200:
        return str(arb(x).str(count, radius=False))
    with mpmath.workprec(int(mantissa).bit_length() + 8):
        text = str(
            mpmath.nstr(mpmath.ldexp(int(mantissa), int(exponent)), count, min_fixed=-5, max_fixed=max(count, 9))
        )
    return text.removesuffix(".0").replace(".0e", "e")


def link_at(link: Link, statement: Statement, ruling: Ruling) -> LinkResult:
    """A link at its worst entry."""
    result = LinkResult(link.op, link.line, link.texts)
    if not (truths := entries(ruling.values[link.node]) if ruling.values else []):
        return result
    holds = False if any(map(is_false, truths)) else True if all(map(is_true, truths)) else None
    if not (pairs := sides_at(link, ruling.values)):
        return replace(result, holds_here=holds)
    with balls.precision(ruling.bits):
        gaps = [relative_gap(link.op, a, b) if has_value(a) and has_value(b) else -2.0 for a, b in pairs]
        worst = min(range(len(pairs)), key=lambda k: (not is_false(truths[k]), is_true(truths[k]), gaps[k]))
        a, b = pairs[worst]
        count = int(np.clip(3 - np.log10(abs(gaps[worst])), 6, 30)) if gaps[worst] else 6
        gap = digits(abs(b - a), 5) if has_value(a) and has_value(b) else None
        if gap == "0" and holds is False and link.op not in ("<", ">", "!="):
            gap = None  # the sides are known to differ, by less than a ball can show
        values = digits(a, count), digits(b, count)
    index = tuple(map(int, np.unravel_index(worst, statement.nodes[link.node].shape)))
    return replace(result, values=values, gap=gap, index=index, holds_here=holds)


def readable(judge: Judge, point: Point, ruling: Ruling) -> Ruling:
    """The ruling, at a precision at which the gaps that are shown have their leading digits right."""
    for _ in range(2):
        pairs = [
            pair
            for link in judge.statement.links
            for pair in sides_at(link, ruling.values)
            if all(map(has_value, pair))
        ]
        with balls.precision(ruling.bits):
            gaps = [arb(b - a) for a, b in pairs]
        if all(gap.contains(0) or gap.rel_accuracy_bits() > 24 for gap in gaps):
            break
        try:
            ruling = judge.refined(point, ruling)
        except Overrun:
            break
    return ruling


def without_value(statement: Statement, ruling: Ruling) -> str:
    """Where that operation stands, and what it is."""
    position = first_without_value(statement, ruling)
    return f"{statement.places.get(position, 'the claim')} meets {PRIMITIVES[statement.nodes[position].op].partial}"


def hints(statement: Statement, ruling: Ruling) -> list[str]:
    """Advice for a violation that may come from a slip of notation."""
    for link in statement.links:
        if link.sides and link.is_inequality and any(map(is_false, entries(ruling.values[link.node]))):
            sides = [ruling.values[side.node] for side in link.sides]
            matrices = [side for side in sides if np.ndim(side)]
            if matrices and all(map(_symmetric, matrices)) and all(np.ndim(side) or side == 0 for side in sides):
                low, high = (side.text for side in link.sides[:: 1 if "<" in link.op else -1])
                remedy = f"For the semidefinite order, write loewner({low}, {high})."
                return [f"{link.op} compares matrices entry by entry. {remedy}"]
    return []


def _symmetric(A: NDArray[np.object_]) -> bool:
    square = A.ndim == 2 and A.shape[0] == A.shape[1] > 1 and all(map(has_value, A.flat))
    return bool(square and all(arb(a).overlaps(arb(b)) for a, b in zip(A.flat, A.T.flat)))
