"""Ties, singular ends and tails, by the sign of a derivative in one variable.

With the other variables held still, x runs through an interval. Let h be the goal's polynomial, divided by something
positive, and smooth inside that interval. If h rises, it is at least its limit at the lower end. If it falls, it is at
least its limit at the upper end, and if it is concave, at least the lesser of the two. The limits have one variable
less, and a good divisor leaves the derivative with one transcendental function less.

That settles the inside. Every atom here is continuous where it has a value, so a closed end follows too, unless the
goal is strict or the interval is a single point. For those two cases the closed ends are checked by themselves.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from lemmacheck.core.primitives import balls
from lemmacheck.prove.enclosures import about
from lemmacheck.prove.forms import ONE, ZERO, Atom, Form, Unproved, form
from lemmacheck.prove.functions import applied, composed, derivative, preimage, substituted
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import (
    NEGATIVE,
    NOT_NEGATIVE,
    NOT_NIL,
    NOT_POSITIVE,
    POSITIVE,
    End,
    Region,
    above,
    side_of,
    times,
)

_MOST_VARIABLES = 7
_MOST_TRIES = 3
"""Of the choices of a variable and a divisor."""
_TAIL_STEP = 4
"""A tail is cut so many times further out."""


@dataclass(frozen=True)
class Line:
    """Each point of a region has its x between two ends, and its other variables in `others`, which is free of x."""

    x: Atom
    others: Region
    ends: dict[int, End]
    """The lower end under 1 and the upper under -1, where there is one: the direction in which the interval lies."""

    @property
    def wide(self) -> Region:
        """Where the interval is more than a point."""
        return (
            self.others.given(self.ends[-1].value - self.ends[1].value, POSITIVE)
            if len(self.ends) == 2
            else self.others
        )

    @property
    def inside(self) -> Region:
        region = self.wide
        for side, end in self.ends.items():
            region = region.given((self.x.form - end.value) * side, POSITIVE)
        return region


class Choice(NamedTuple):
    line: Line
    divisor: Form
    slope: Form
    """Of the goal's polynomial over the divisor."""


def by_slopes(goal: Goal) -> bool:
    if len(goal.variables) > _MOST_VARIABLES:
        return False
    ranked = sorted(_choices(goal), key=lambda choice: _difficulty(goal, choice))
    for choice in ranked[:_MOST_TRIES]:
        with suppress(Unproved):
            if len(goal.prover.seen(choice.line.inside, choice.slope)) < 2:
                if _from_the_ends(goal, choice, curved=False):
                    return True
            elif turn := _turning_point(goal, choice):
                return goal.holds_on_both_sides(turn)
            elif _from_the_ends(goal, choice, curved=True):
                return True
    return False


def _line(goal: Goal, x: Atom) -> Line:
    """Any one bound on each side will do, and any other fact about x may be forgotten."""
    region = goal.region
    others = region.without(x)
    ends: dict[int, End] = {}
    every: dict[int, list[End]] = {1: [], -1: []}
    for p, signs in region.facts:
        if side_of(signs) and (parts := p.linear_in(x)) and (way := region.sign(parts[1])) in (POSITIVE, NEGATIVE):
            side, end = side_of(times(way, signs)), End(-parts[0] / parts[1], 0 not in signs)
            others = others.given(parts[1], way)
            every[side].append(end)
            if side not in ends or goal.prover.seen(region, (end.value - ends[side].value) * side) != NEGATIVE:
                ends[side] = end
    for lo, hi in product(every[1], every[-1]):
        others = others.given(hi.value - lo.value, above(strictly=lo.open or hi.open))
    return Line(x, others, ends)


def _choices(goal: Goal) -> Iterator[Choice]:
    """Dividing by the first or the last term in some atom leaves a term that the derivative removes or simplifies."""
    p = goal.polynomial
    for x in reversed(goal.variables):
        with suppress(Unproved):
            line, divisors = _line(goal, x), [ONE]
            for atom in () if goal.is_algebraic else p.atoms:
                if x in atom.variables:
                    first, *between, last = p.coefficients(atom)
                    divisors += [first, last * atom.form ** (len(between) + 1)] if atom.op == "exp" else [last]
            for divisor in dict.fromkeys(d if x in d.variables else ONE for d in divisors):
                if len(seen := goal.prover.seen(line.inside, divisor)) == 1 or divisor == ONE:
                    divisor = divisor * min(seen, default=1)
                    yield Choice(line, divisor, derivative(line.inside, p / divisor, x))


def _doubtful_factors(choice: Choice) -> list[Form]:
    inside = choice.line.inside
    return [p for p, n in inside.atoms.factors(choice.slope)[1] if n % 2 and not side_of(inside.sign(p))]


def _difficulty(goal: Goal, choice: Choice) -> tuple[int, ...]:
    """Whether it seems to lead to no end, and how many functions and terms are left in the sign of the slope."""
    factors, seen = _doubtful_factors(choice), goal.prover.seen(choice.line.inside, choice.slope)
    functions = sum(
        max(1, p.degree(atom)) for p in factors for atom in p.all_atoms if atom.variables and not atom.is_algebraic
    )
    if len(seen) == 2:
        is_lost = not _turning_point(goal, choice)
    else:  # a limit at infinity is as a rule found only where the divisor has left a single function
        is_lost = bool(seen - choice.line.ends.keys()) and (functions > 0 or goal.is_algebraic)
    return is_lost, functions, sum(p.size for p in factors)


def _turning_point(goal: Goal, choice: Choice) -> Form | None:
    """A factor of the slope that is of the first degree in x, and changes sign."""
    for p in _doubtful_factors(choice):
        if p.linear_in(choice.line.x) and len(goal.prover.seen(goal.region, p)) == 2:
            return p if set(p.all_atoms) <= set(goal.polynomial.all_atoms) else None
    return None


def _from_the_ends(goal: Goal, choice: Choice, *, curved: bool) -> bool:
    line, divisor, slope = choice
    inside, h = line.inside, goal.polynomial / divisor
    if curved:
        options, slope = [[1, -1]], derivative(inside, slope, line.x)
    else:
        options = [[side] for side in goal.prover.seen(inside, slope) or line.ends]
    for sides in options:
        wanted = NOT_POSITIVE if curved else times(NOT_NEGATIVE, sides)
        if goal.prover.seen(inside, slope) - wanted or not _is_smooth(goal, line, divisor):
            return False
        limits = [_limit_at(goal, line, h, side) for side in sides]
        strict_limits = goal.strict and all(goal.shows(line.wide, limit, POSITIVE) for limit in limits)
        if strict_limits or all(goal.shows(line.wide, limit, NOT_NEGATIVE) for limit in limits):
            needed = wanted - {0} if goal.strict and not strict_limits else wanted
            if goal.shows(inside, slope, needed) and _holds_at_closed_ends(goal, line):
                return True
    return False


def _is_smooth(goal: Goal, line: Line, divisor: Form) -> bool:
    """Whether all that depends on x has a value and a derivative all along the inside, and the divisor is positive."""
    for atom in goal.polynomial.all_atoms:
        if atom.args and line.x in atom.variables:
            u = atom.args[0]
            if atom.op in ("max", "floor") or not goal.shows(line.inside, u.denominator, NOT_NIL):
                return False
            if atom.op in ("log", "root") and not goal.shows(line.inside, u, POSITIVE):
                return False
    return goal.shows(line.inside, divisor, POSITIVE)


def _holds_at_closed_ends(goal: Goal, line: Line) -> bool:
    ends = [end for end in line.ends.values() if not end.open]
    if not goal.strict:  # only an interval with two closed ends can be a single point
        ends = ends[1:]
    return all(
        goal.shows(line.others, substituted(line.others, goal.polynomial, {line.x: end.value}), goal.signs)
        for end in ends
    )


def _limit_at(goal: Goal, line: Line, h: Form, side: int) -> Form:
    """The limit of `h` at one end. At an infinite end, it is that of h(1 / x) at 0."""
    x = line.x
    if side in line.ends:
        return _Limit(goal, x, line.ends[side].value, line.wide, line.inside).of(h)
    values = {x: form(-side) / x.form}
    near = preimage(line.inside, values, line.wide.given(x.form, POSITIVE))
    return _Limit(goal, x, ZERO, line.wide, near).of(substituted(near, h, values))


@dataclass(frozen=True)
class _Limit:
    """As x goes to an end. The other variables are in `others`, and close to the end all are in `near`."""

    goal: Goal
    x: Atom
    end: Form
    others: Region
    near: Region

    def of(self, f: Form) -> Form:
        """By continuity, by g log(g)**k going to 0 with g, or by where a function levels off; or else `Unproved`."""
        moving = [atom for atom in f.atoms if atom.args and self.x in atom.variables]
        for atom in moving:
            if atom.op == "log" and atom not in f.denominator.atoms and self.of(atom.args[0]).is_zero:
                constant, *multiples = f.coefficients(atom)
                for multiple in multiples:
                    self.of(multiple / f.denominator / atom.args[0])
                return self.of(constant / f.denominator)
        values = {self.x: self.end}
        for atom in moving:
            if atom.op in ("exp", "erf", "arctan") and (way := self._way_to_infinity(atom.args[0])):
                values[atom] = {"exp": ZERO, "erf": ONE, "arctan": self.others.atoms.pi / 2}[atom.op] * way
                if atom.op == "exp" and way == 1:  # from here on it stands for its reciprocal
                    f = composed(f, {atom: ONE / atom.form})
            else:
                args = [self.of(arg) for arg in atom.args]
                if atom.op == "log" and not self.goal.shows(self.others, args[0], POSITIVE):
                    raise Unproved
                values[atom] = applied(self.others, atom, args)
        if not self.goal.shows(self.others, bottom := composed(f.denominator, values), NOT_NIL):
            raise Unproved
        return composed(f.numerator, values) / bottom

    def _way_to_infinity(self, u: Form) -> int:
        """1 or -1 if it goes to that infinity, and otherwise 0."""
        with suppress(Unproved):
            if 0 not in (signs := self.near.sign(u)) and self.of(ONE / u).is_zero:
                return side_of(signs)
        return 0


def by_ties(goal: Goal) -> bool | None:
    """Cut where the goal is tight, so that the tie is an end: at 0, at 1, or where a function's argument is."""
    p, region = goal.polynomial, goal.region
    if len(goal.variables) > _MOST_VARIABLES:
        return None
    places = [x.form - value for x in goal.variables for value in (ZERO, ONE, *(y.form for y in goal.variables))]
    places += [atom.args[0] - int(atom.op == "log") for atom in p.all_atoms if atom.op in ("log", "exp")]
    for place in dict.fromkeys(q for f in places if not f.is_zero for q, _ in region.atoms.factors(f)[1]):
        parts = place.linear_in(place.atoms[0]) if place.atoms[0].op == "variable" else None
        if parts and len(goal.prover.seen(region, place)) == 2:
            with suppress(Unproved):
                if substituted(region, p, {place.atoms[0]: -parts[0] / parts[1]}).is_zero:
                    return goal.holds_on_both_sides(place)
    return None


def by_halves(goal: Goal) -> bool:
    """Cut the range of a single variable in two, so that each end can be argued by itself."""
    if len(goal.variables) != 1:
        return False
    x = goal.variables[0]
    lo, hi = (next((about(end.value) for end in ends if not end.value.variables), None) for ends in goal.region.ends(x))
    if lo is not None and hi is not None:
        cut = balls.simplest((2 * lo + hi) / 3, (lo + 2 * hi) / 3)
    elif lo is not None:
        cut = Fraction(0 if lo < 0 else int(lo * _TAIL_STEP) + 1)
    else:
        cut = Fraction(0 if hi is None or hi > 0 else int(hi * _TAIL_STEP) - 1)
    return goal.holds_on_both_sides(x.form - balls.rational(cut))
