"""Methods that rewrite a goal without a corner, an equation, a root or a function.

A change of variables is sound if every point of the region is the image of some point, since the new goal is shown at
all the points whose images lie in the region. Where an equation is solved, each point is its own image.
"""

from collections import defaultdict
from dataclasses import replace
from math import lcm

from flint import fmpq

from lemmacheck.prove.forms import ONE, ZERO, Atom, Form, product, variables_of
from lemmacheck.prove.functions import HIGHEST_ROOT, Values, log, power, preimage, substituted
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import (
    ANY,
    NEGATIVE,
    NIL,
    NOT_NEGATIVE,
    NOT_NIL,
    NOT_POSITIVE,
    POSITIVE,
    Region,
    side_of,
)

_FINEST_ANGLE = 4
"""Smaller fractions of an angle would give polynomials of a high degree."""


def holds_at(goal: Goal, values: Values, start: Region | None = None) -> bool:
    """Whether the goal holds at the new values, wherever in `start` they lie in its region."""
    region = preimage(goal.region, values, start)
    return region.is_empty or goal.shows(region, substituted(region, goal.polynomial, values), goal.signs)


def by_corners(goal: Goal) -> bool | None:
    """A maximum is its first argument where that is the larger, and its second elsewhere."""
    polynomials = [goal.polynomial, *(p for p, _ in goal.region.facts)]
    if not (corner := next((atom for p in polynomials for atom in p.all_atoms if atom.op == "max"), None)):
        return None
    for larger, smaller in (corner.args, corner.args[::-1]):
        part = goal.region.given(larger - smaller, NOT_NEGATIVE)
        if not holds_at(replace(goal, region=part), {corner: larger}):
            return False
    return True


def _equations(goal: Goal) -> list[Form]:
    return [p for p, signs in goal.region.facts if signs == NIL]


def by_solving(goal: Goal) -> bool | None:
    """An equation d + c x**n == 0 is solved for x, if c is not 0, and if n is 1 or the sign of x is known."""
    region = goal.region
    options = [(p, x) for p in _equations(goal) for x in p.atoms if x.op == "variable"]
    for p, x in sorted(options, key=lambda option: option[0].degree(option[1])):
        d, *between, c = p.coefficients(x)
        side, n = side_of(region.sign(x.form)) if between else 1, len(between) + 1
        if not side or n > HIGHEST_ROOT or x in d.variables | c.variables or not all(b.is_zero for b in between):
            continue
        if goal.shows(region, c, NOT_NIL):
            size = -d / c * side**n
            start = _signs_of_variables(region, but=x).given(size, NOT_NEGATIVE if between else ANY)
            return holds_at(goal, {x: power(start, size, fmpq(1, n)) * side}, start)
    return None


def by_scaling(goal: Goal) -> bool:
    """An equation H + L == 0 between homogeneous parts is met by x / w, where w**(their degrees' gap) is -H / L.

    If L is not 0, then w is 1 at each point of the region. This keeps the symmetry that solving for a variable loses.
    """
    for p in _equations(goal):
        parts: dict[int, Form] = defaultdict(lambda: ZERO)
        for exponents, c in p.terms:
            parts[sum(exponents)] += p.like(p.top.context().term(c, exponents))
        if len(parts) == 2 and len(p.atoms) > 2 and all(x.op == "variable" for x in p.atoms):
            (low, L), (high, H) = sorted(parts.items())
            if high - low <= HIGHEST_ROOT and goal.shows(goal.region, L, NOT_NIL):
                start = _signs_of_variables(goal.region).given(-H / L, POSITIVE)
                w = power(start, -H / L, fmpq(1, high - low))
                return holds_at(goal, {x: x.form / w for x in p.atoms}, start)
    return False


def _signs_of_variables(region: Region, but: Atom | None = None) -> Region:
    """A larger region, which knows only the sign of each variable."""
    start = region.everywhere
    for x in sorted({x for p, _ in region.facts for x in p.variables} - {but}, key=lambda x: x.rank):
        start = start.given(x.form, region.sign(x.form))
    return start


def by_powers(goal: Goal) -> bool:
    """A variable under a root is not negative, so it is a power of a new one that is not negative either."""
    degrees: dict[Atom, int] = defaultdict(lambda: 1)
    for atom in goal.polynomial.all_atoms:
        if atom.op == "root" and (x := next((x for x in atom.variables if atom.args[0] == x.form), None)):
            degrees[x] = lcm(degrees[x], atom.param)
    start = goal.region.everywhere
    for x in degrees:
        start = start.given(x.form, goal.region.sign(x.form) & NOT_NEGATIVE)
    return bool(degrees) and holds_at(goal, {x: x.form**n for x, n in degrees.items()}, start)


def by_multiples(goal: Goal) -> bool | None:
    """A variable with sines of different fractions of it is a multiple of a new one, which makes all whole."""
    for x in goal.variables:
        angles = (atom.args[0] / x.form for atom in goal.polynomial.all_atoms if atom.op in ("sin", "cos"))
        below = {int(share.rational.q) for share in angles if not share.atoms}
        if len(below) > 1 and lcm(*below) <= _FINEST_ANGLE:
            return holds_at(goal, {x: x.form * lcm(*below)})
    return None


def by_naming(goal: Goal) -> bool | None:
    """If the one logarithm with x in it is of d + c x, where neither d nor c is 0, then x is d (u - 1) / c for some u.

    The logarithm is then log(d) + log(u), and the other variables may drop out.
    """
    region = goal.region
    for x in reversed(goal.variables):
        logarithms = [atom for atom in goal.polynomial.all_atoms if atom.op == "log" and x in atom.variables]
        parts = logarithms[0].args[0].linear_in(x) if len(logarithms) == 1 else None
        if parts and variables_of(parts) and not any(0 in region.sign(f) for f in parts):
            return holds_at(goal, {x: parts[0] * (x.form - 1) / parts[1]}, region.without(x))
    return None


def by_exponentials(goal: Goal) -> bool:
    """A sum of multiples of logarithms has the sign of a product less 1. Positive terms compare as their logarithms."""
    p, region = goal.polynomial, goal.region
    if all(atom.op == "log" for atom in p.atoms) and all(sum(exponents) == 1 for exponents, _ in p.terms):
        powers = [(p.atoms[exponents.index(1)].args[0], c) for exponents, c in p.terms]
        if all(c.q == 1 and abs(c) <= HIGHEST_ROOT for _, c in powers):
            return goal.shows(region, product(base ** int(c.p) for base, c in powers) - ONE, goal.signs)
    if len(p.terms) == 2 and any(atom.op == "exp" and atom.variables for atom in p.atoms):
        terms = sorted(p.terms, key=lambda term: term[1])
        less, more = (p.like(p.top.context().term(abs(c), exponents)) for exponents, c in terms)
        if p == more - less and region.sign(less) == region.sign(more) == POSITIVE:
            return goal.shows(region, log(region, more) - log(region, less), goal.signs)
    return False


def by_coefficients(goal: Goal) -> bool:
    """A polynomial in a positive atom is at least 0 if all its coefficients are, and positive if one also is."""
    region = goal.region
    for atom in goal.polynomial.atoms:
        parts = [c for c in goal.polynomial.coefficients(atom) if not c.is_zero]
        if (
            len(parts) > 1
            and region.sign(atom.form) <= goal.signs
            and all(goal.prover.seen(region, c) == POSITIVE for c in parts)
        ):
            return all(goal.shows(region, c, NOT_NEGATIVE) for c in parts) and any(
                goal.shows(region, c, goal.signs) for c in parts
            )
    return False


def by_raising(goal: Goal) -> bool:
    """Where the parts of A + B r**k have opposite signs, their sizes are compared at the power that undoes r."""
    p = goal.polynomial
    if not (root := next((atom for atom in p.atoms if atom.op == "root"), None)):
        return False
    A, *between, B = p.coefficients(root)
    if not all(b.is_zero for b in between):
        return False
    n, term = root.param, p - A
    if not goal.shows(goal.region, B, NOT_NEGATIVE):
        falling = goal.region.given(B, NEGATIVE)
        if not (goal.shows(falling, A, NOT_NEGATIVE) and goal.shows(falling, A**n - (-term) ** n, goal.signs)):
            return False
    rising = goal.region.given(B, NOT_NEGATIVE)
    if goal.shows(goal.region, B, NEGATIVE) or goal.shows(rising, A, goal.signs):
        return True
    return goal.shows(rising.given(A, NOT_POSITIVE if goal.strict else NEGATIVE), term**n - (-A) ** n, goal.signs)
