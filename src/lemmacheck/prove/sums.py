"""Comparisons of sums, term by term.

The entries of the arrays fall into lanes by the last indices, which all have, and single numbers are shared. Without
arrays, each variable is a lane.

Suppose that the gap between the sides is a sum of one part for each lane and a shared part. It has a sign if each
lane's part, with a share of the shared part, has that sign. If some variables of the lanes add up to a constant, any
multiple of that equation may be shared out too.

Each lane is then a comparison in few variables, under just the facts about them, and has its own cases.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress

from flint import fmpq

from lemmacheck.prove.cases import Case, Split
from lemmacheck.prove.enclosures import about
from lemmacheck.prove.forms import ONE, ZERO, Atom, Atoms, Form, Unproved, form
from lemmacheck.prove.functions import derivative, substituted
from lemmacheck.prove.regions import NIL, NOT_NEGATIVE, POSITIVE, Region, Signs, side_of
from lemmacheck.prove.terms import Term

Lanes = dict[Atom, Hashable]
Parts = dict[Hashable, Term]
"""By lane. The shared part is under None."""
Shares = dict[Hashable, Form]
_NOTHING = Term("const", param=ZERO)


def term_by_term(case: Case, gap: Term, signs: Signs, has_sign: Callable[[Case, Term, Signs], bool]) -> bool:
    """Whether the gap has a value with one of these signs, if `has_sign` can show that of its parts."""
    lanes = _lanes(case.region.atoms)
    if not side_of(signs) or len(_lanes_of(gap, lanes)) < 2:
        return False
    with suppress(Unproved):
        parts = _parts(case, gap, lanes)
        if (shared := case.value(parts.pop(None, _NOTHING))) is None or len(parts) < 2:
            return False
        cases = {lane: case.within(_region_of(case.region, lane, lanes)) for lane in dict.fromkeys(lanes.values())}
        for shares in _sharings(case, parts, shared, lanes):
            sums = {
                lane: Term("add", (parts.get(lane, _NOTHING), Term("const", param=f))) for lane, f in shares.items()
            }
            if all(_seems_to_have(cases[lane], term, signs) for lane, term in sums.items()) and all(
                has_sign(cases[lane], term, signs) for lane, term in sums.items()
            ):
                case.prover.used["sums term by term"] = None
                return True
    return False


def _lanes(atoms: Atoms) -> Lanes:
    variables = [x for x in atoms if x.op == "variable" and x is not atoms.spare]
    indices = {x: x.param[1] for x in variables if x.param[1]}
    axes = min(map(len, indices.values()), default=0)
    return {x: index[-axes:] for x, index in indices.items()} or {x: x.param[0] for x in variables}


def _lanes_of(term: Term, lanes: Lanes) -> set[Hashable]:
    return {lanes[x] for x in term.variables if x in lanes}


def _seems_to_have(case: Case, term: Term, signs: Signs) -> bool:
    try:
        return (value := case.value(term)) is not None and not case.prover.seen(case.region, value) - signs
    except Split as split:
        return all(_seems_to_have(part, term, signs) for part in split.parts[:1])


def _parts(case: Case, term: Term, lanes: Lanes) -> Parts:
    """Terms that add up to this one, if they all have values. Raises `Unproved` if a summand is of two lanes."""
    if len(own := _lanes_of(term, lanes)) < 2 and term.op not in ("add", "sub"):
        return {own.pop() if own else None: term}
    match term.op, term.args:
        case "add" | "sub", args:
            a, b = (_parts(case, arg, lanes) for arg in args)
            return {lane: Term(term.op, (a.get(lane, _NOTHING), b.get(lane, _NOTHING))) for lane in a | b}
        case "neg", (x,):
            return {lane: Term("neg", (part,)) for lane, part in _parts(case, x, lanes).items()}
        case "mul" | "div", (x, scale) if scale.variables.isdisjoint(lanes):
            return {lane: Term(term.op, (part, scale)) for lane, part in _parts(case, x, lanes).items()}
        case "mul", (scale, x) if scale.variables.isdisjoint(lanes):
            return {lane: Term("mul", (part, scale)) for lane, part in _parts(case, x, lanes).items()}
        case "mul", args if sum(len(_lanes_of(arg, lanes)) > 1 for arg in args) == 1:
            # A factor may be written with more variables than its value has.
            narrow, wide = sorted(args, key=lambda arg: len(_lanes_of(arg, lanes)))
            if (value := case.value(wide)) is not None and wide.op != "const":
                return _parts(case, Term("mul", (narrow, Term("const", param=value))), lanes)
        case "where" | "guard", (condition, *branches):
            if (truth := case.truth(condition)) is not None and (truth or term.op == "where"):
                return _parts(case, branches[not truth], lanes)
    raise Unproved


def _sharings(case: Case, parts: Parts, shared: Form, lanes: Lanes) -> Iterator[Shares]:
    """Forms for at least the lanes of `parts`, which add up to `shared` in the case."""
    yield dict.fromkeys(parts, shared / len(parts))
    sums = list(_sums(case.region, lanes, set(parts)))
    for shares in sums if not shared.is_zero else ():
        yield {lane: shared * share for lane, share in shares.items()}
    if len(sums) == 2 and sums[0].keys() == sums[1].keys():
        for way in (1, -1):
            yield {lane: shared / len(sums[0]) + (sums[0][lane] - sums[1][lane]) * way for lane in sums[0]}
    for shares in sums:  # the tangent at the point where all the lanes are alike
        lane, mean = next(iter(parts)), form(fmpq(1, len(shares)))
        x = shares[lane].atoms[0]
        with suppress(Split):
            slope = derivative(case.region, case.value(parts[lane]) or ZERO, x) / shares[lane].partial(x)
            slope = substituted(case.region, slope, {x: mean / shares[lane].partial(x)})
            if about(slope) is not None:
                yield {lane: shared * mean - slope * (share - mean) for lane, share in shares.items()}


def _sums(region: Region, lanes: Lanes, needed: set[Hashable]) -> Iterator[Shares]:
    """From each linear equation in one variable of each lane: multiples of those that add up to 1."""
    for p, signs in region.facts:
        if signs == NIL and p.top.total_degree() == 1 and len(p.terms) == len(p.atoms) + 1:
            constant = p.terms[-1][1]
            shares = {lanes.get(x): x.form * p.partial(x) / -constant for x in p.atoms}
            if None not in shares and len(shares) == len(p.atoms) > 1 and needed <= shares.keys():
                yield shares


def _region_of(region: Region, lane: Hashable, lanes: Lanes) -> Region:
    """A larger region, with the facts about one lane and the shared variables."""
    facts = (fact for fact in region.facts if all(lanes.get(x, lane) == lane for x in fact.polynomial.variables))
    own = region.everywhere.given_all(facts)
    for shares in _sums(region, lanes, {lane}):
        others = [region.sign(share) for other, share in shares.items() if other != lane]
        if all(signs <= NOT_NEGATIVE for signs in others):
            own = own.given(ONE - shares[lane], POSITIVE if POSITIVE in others else NOT_NEGATIVE)
    return own
