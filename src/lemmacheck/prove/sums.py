"""Inequalities between sums, term by term.

The entries of the arrays fall into lanes by their last index, and single numbers are shared; without arrays, each
variable is a lane. Suppose that the gap between the sides is a sum of one part for each lane and a shared part. It is
not negative if each lane's part, with a share of the shared part, is not. If the variables of the lanes add up to 1, or
to another constant, any multiple of that equation may be shared out too.

Each lane is then a goal in few variables, under just the facts about them.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress

from flint import fmpq

from lemmacheck.core.primitives import balls
from lemmacheck.prove.cases import Case
from lemmacheck.prove.enclosures import BITS, enclosure
from lemmacheck.prove.forms import ONE, ZERO, Atom, Form, Unproved, form
from lemmacheck.prove.functions import derivative, substituted
from lemmacheck.prove.regions import NIL, NOT_NEGATIVE, Region, Signs, side_of
from lemmacheck.prove.terms import Term

Parts = dict[Hashable, Form]
"""By lane. The shared part is under None."""


def term_by_term(case: Case, left: Term, right: Term, signs: Signs) -> bool:
    """Whether the right side less the left has one of these signs. Both sides have values in the case."""
    lanes = _lanes(case.region)
    if not (side := side_of(signs)) or signs == NIL or len(set(lanes.values())) < 2:
        return False
    with suppress(Unproved):
        parts = _parts(case, Term("sub", (right, left)[::side]), lanes)
        shared = parts.pop(None, ZERO)
        parts = {lane: part for lane, part in parts.items() if not part.is_zero}
        wanted = frozenset(sign * side for sign in signs)
        for shares in _sharings(case.region, parts, shared, lanes):
            goals = [(_region_of(case.region, lane, lanes), parts.get(lane, ZERO) + f) for lane, f in shares.items()]
            plausible = not any(case.prover.seen(region, f) - wanted for region, f in goals)
            if plausible and all(case.prover.shows(region, f, wanted) for region, f in goals):
                case.prover.used["sums term by term"] = None
                return True
    return False


def _lanes(region: Region) -> dict[Atom, Hashable]:
    variables = [x for x in region.atoms if x.op == "variable" and x is not region.atoms.spare]
    return {x: x.param[1][-1] for x in variables if x.param[1]} or {x: x.param[0] for x in variables}


def _parts(case: Case, term: Term, lanes: dict[Atom, Hashable]) -> Parts:
    """Parts that add up to the term. Raises `Unproved` if a summand has variables of two lanes."""
    if term.op in ("add", "sub"):
        a, b = (_parts(case, arg, lanes) for arg in term.args)
        return {lane: a.get(lane, ZERO) + b.get(lane, ZERO) * (1 if term.op == "add" else -1) for lane in a | b}
    if (value := case.value(term)) is None:
        raise Unproved
    if len(own := {lanes[x] for x in value.variables if x in lanes}) < 2:
        return {own.pop() if own else None: value}
    if term.op == "neg":
        return {lane: -part for lane, part in _parts(case, term.args[0], lanes).items()}
    for scaled, scale in {"mul": [term.args, term.args[::-1]], "div": [term.args]}.get(term.op, []):
        if (factor := case.value(scale)) is not None and factor.variables.isdisjoint(lanes):
            factor = factor if term.op == "mul" else ONE / factor
            return {lane: part * factor for lane, part in _parts(case, scaled, lanes).items()}
    raise Unproved


def _sharings(region: Region, parts: Parts, shared: Form, lanes: dict[Atom, Hashable]) -> Iterator[Parts]:
    """Forms for at least the lanes of `parts`, which add up to `shared` in the region."""
    if len(parts) > 1:
        yield dict.fromkeys(parts, shared / len(parts))
    sums = list(_sums(region, lanes, set(parts)))
    for shares in sums:
        yield {lane: shared * share for lane, share in shares.items()}
    if len(sums) == 2:
        for way in (1, -1):
            yield {lane: shared / len(sums[0]) + (sums[0][lane] - sums[1][lane]) * way for lane in sums[0]}
    for shares in sums:  # the tangent where all the lanes are alike
        lane, mean = next(iter(shares)), form(fmpq(1, len(shares)))
        x = shares[lane].atoms[0]
        if len(shares[lane].terms) == 1 and shares[lane].degree(x) == 1:
            slope = derivative(region, parts.get(lane, ZERO), x) / shares[lane].partial(x)
            slope = substituted(region, slope, {x: mean / shares[lane].partial(x)})
            if not slope.variables and _has_a_value(slope):
                yield {lane: shared * mean - slope * (share - mean) for lane, share in shares.items()}


def _has_a_value(constant: Form) -> bool:
    with balls.precision(BITS):
        return bool(enclosure(constant, {}).is_finite())


def _sums(region: Region, lanes: dict[Atom, Hashable], needed: set[Hashable]) -> Iterator[Parts]:
    """From each linear equation in one variable of each lane: multiples of those that add up to 1."""
    for p, signs in region.facts:
        if signs == NIL and p.top.total_degree() == 1 and len(p.terms) == len(p.atoms) + 1:
            constant = p.terms[-1][1]
            shares = {lanes.get(x): x.form * p.partial(x) / -constant for x in p.atoms}
            if None not in shares and len(shares) == len(p.atoms) > 1 and needed <= shares.keys():
                yield shares


def _region_of(region: Region, lane: Hashable, lanes: dict[Atom, Hashable]) -> Region:
    """A larger region, with the facts about one lane and the shared variables."""
    own = region.everywhere.given_all(
        fact for fact in region.facts if all(lanes.get(x, lane) == lane for x in fact.polynomial.variables)
    )
    for shares in _sums(region, lanes, {lane}):
        others = [region.sign(share) for other, share in shares.items() if other != lane]
        if all(signs <= NOT_NEGATIVE for signs in others):
            own = own.given(ONE - shares[lane], NOT_NEGATIVE.intersection(*others) | {1})
    return own
