"""A few bounded variables, by bisection: each box is shown to lie outside the region, or to keep the goal positive.

From the centre of a box to any of its points, the variables are moved one at a time. Taylor's theorem bounds each
step, with the remainder's coefficient enclosed over all that the step may cross.

That cannot settle a tie. But in one variable, if the first k derivatives are exactly 0 at an end, the polynomial has
the sign of the next term of its Taylor series, on a box around that end on which its coefficient keeps one sign.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from flint import arb

from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import Number
from lemmacheck.prove.enclosures import BITS, Box, enclosure, taylor
from lemmacheck.prove.forms import Atom, Form, Unproved, variables_of
from lemmacheck.prove.functions import derivative, substituted
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import Fact, Region

_MOST_VARIABLES = 4
_DEEPEST = 70
_NEAR = arb(2) ** -100
_ORDER_IN_ONE, _ORDER_IN_SEVERAL = 9, 2
"""Of the Taylor polynomial, in one variable and in several."""

Ranges = dict[Atom, tuple[Number, Number]]
"""The two ends of each variable, as exact balls."""


class Tie(NamedTuple):
    x: Atom
    place: Number
    side: int
    """1 if the region lies above it, and -1 if below."""
    order: int
    """The derivatives of lower orders are 0 there."""


def by_boxes(goal: Goal) -> bool:
    p = goal.polynomial
    with balls.precision(BITS):
        whole = _ranges(goal.region)
        if len(whole) > _MOST_VARIABLES or not p.variables <= whole.keys():
            return False
        facts = [fact for fact in goal.region.facts if fact.polynomial.variables <= whole.keys()]
        corners = (dict(zip(whole, corner)) for corner in product(*whole.values()))
        ties = list(_ties(goal)) if len(p.variables) == 1 else []
        untied = (c for c in corners if not any(abs(c[tie.x] - tie.place) < _NEAR for tie in ties))
        if not all(_is_settled_at(corner, p, facts) for corner in untied):  # bisection would only find that later
            return False
        pending = [(whole, 0)]
        while pending:
            ranges, depth = pending.pop()
            box = {x: lo.union(hi) for x, (lo, hi) in ranges.items()}
            centre = {x: ball.mid() for x, ball in box.items()}
            if _is_settled_at(box, p, facts) or _stays_positive(p, box, centre):
                continue
            if any(_rises_from(tie, p, box) for tie in ties):
                continue
            if depth == _DEEPEST or not ranges or not _is_settled_at(centre, p, facts):
                return False
            x = list(ranges)[depth % len(ranges)]
            (lo, hi), middle = ranges[x], centre[x]
            pending += [(ranges | {x: half}, depth + 1) for half in ((lo, middle), (middle, hi))]
    return True


def _ties(goal: Goal) -> Iterator[Tie]:
    """The constant ends of the one variable at which the polynomial is 0, where the goal allows that."""
    (x,), everywhere = goal.variables, goal.region.everywhere
    for side, ends in zip((1, -1), goal.region.ends(x)):
        for end in (end for end in ends if not end.value.variables and (end.open or not goal.strict)):
            with suppress(Unproved):
                f, order = goal.polynomial, 0
                while order < _ORDER_IN_ONE and substituted(everywhere, f, {x: end.value}).is_zero:
                    f, order = derivative(everywhere, f, x), order + 1
                if order:
                    yield Tie(x, enclosure(end.value, {}), side, order)


def _rises_from(tie: Tie, p: Form, box: Box) -> bool:
    """Finite coefficients also show that `p` is smooth at the tie, so that its derivatives there were right."""
    coefficients = taylor(p, box, tie.x, tie.order + 1) if box[tie.x].contains(tie.place) else None
    return coefficients is not None and bool(coefficients[tie.order] * tie.side**tie.order > 0)


def _ranges(region: Region) -> Ranges:
    """Of those variables that the region bounds on both sides."""
    found: Ranges = {}
    for x in sorted(variables_of(p for p, _ in region.facts), key=lambda x: x.rank):
        box = {y: lo.union(hi) for y, (lo, hi) in found.items()}
        lower, upper = (
            [
                ball
                for end in ends
                if end.value.variables <= box.keys() and (ball := enclosure(end.value, box)).is_finite()
            ]
            for ends in region.ends(x)
        )
        if lower and upper:
            found[x] = max(ball.lower() for ball in lower), min(ball.upper() for ball in upper)
    return found


def _is_settled_at(box: Box, p: Form, facts: list[Fact]) -> bool:
    """Whether plain balls show that `p` is positive, or that a fact fails."""
    if enclosure(p, box) > 0:
        return True
    for q, signs in facts:
        ball = enclosure(q, box)
        if (ball > 0 and 1 not in signs) or (ball < 0 and -1 not in signs):
            return True
    return False


def _stays_positive(p: Form, box: Box, centre: Box) -> bool:
    order = _ORDER_IN_ONE if len(p.variables) == 1 else _ORDER_IN_SEVERAL
    least, moved = enclosure(p, centre), dict(centre)
    for x in sorted(p.variables, key=lambda x: x.rank):
        before = taylor(p, moved, x, order)
        moved[x] = box[x]
        along = taylor(p, moved, x, order + 1)
        if before is None or along is None:
            return False
        radius, so_far, losses = box[x].rad(), arb(0), []
        for k in range(1, order + 1):
            losses.append((so_far + _loss(along[k], radius, k)).upper())
            so_far += _loss(before[k], radius, k) if k < order else 0
        least -= min(losses)
    return bool(least > 0)


def _loss(coefficient: Number, radius: Number, k: int) -> Number:
    """The most by which the term of degree k can be negative."""
    return arb(0) if k % 2 == 0 and coefficient > 0 else coefficient.abs_upper() * radius**k
