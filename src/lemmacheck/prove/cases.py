"""The value of a term in one case, as the judge would give it: a form, or None if it has no value.

A case is a set of points inside a region, and may fix some variables. Whenever a value depends on a sign that is not
shown for the whole case, the case is split and each part is taken by itself. So a form that is given here has a value
at every point of its case, and the right one; and None means that the term has a value at no point of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from flint import fmpq

from lemmacheck import costs
from lemmacheck.core.pace import pace
from lemmacheck.prove.forms import ONE, ZERO, Atom, Form, Unproved, form
from lemmacheck.prove.functions import HIGHEST_ROOT, TOTAL, exp, log, maximum, power, preimage, substituted
from lemmacheck.prove.goals import Prover
from lemmacheck.prove.regions import ANY, NIL, NOT_NEGATIVE, NOT_NIL, POSITIVE, Region, Signs, side_of
from lemmacheck.prove.terms import Term

COMPARISONS = {"lt": POSITIVE, "le": NOT_NEGATIVE, "eq": NIL}
"""The signs of the right side less the left, at which each is true."""
_MOST_VALUES = 16
"""Of an integer variable whose values are taken one by one."""
_HALF = fmpq(1, 2)


class Split(Exception):
    """The parts, which together have every point of the case, must be taken one by one."""

    def __init__(self, parts: list["Case"]) -> None:
        self.parts = parts


@dataclass(frozen=True, eq=False)
class Case:
    prover: Prover
    region: Region
    integers: frozenset[Atom]
    fixed: dict[Atom, Form] = field(default_factory=dict)
    _values: dict[Term, Form | None] = field(default_factory=dict)
    _stated: dict[Form, Signs] = field(default_factory=dict)
    """As they were given, so that no case is split twice on the same sign."""

    def given(self, f: Form, signs: Signs) -> "Case":
        """The part of this case in which `f` has one of these signs."""
        region = self.region.given(self._without_floor(f, signs), signs)
        for p, known in region.facts[len(self.region.facts) :]:
            if known == NIL and len(p.atoms) == 1 and p.atoms[0].op == "variable" and p.degree(p.atoms[0]) == 1:
                constant, slope = p.coefficients(p.atoms[0])
                return self._at(region, p.atoms[0], -constant / slope)
            if 0 not in known and side_of(known) and self._is_whole(p):
                region = region.given(p * side_of(known) - 1, NOT_NEGATIVE)
        stated = self._stated | {f: signs & self._stated.get(f, ANY)}
        return replace(self, region=region, _values=dict(self._values), _stated=stated)

    def _without_floor(self, f: Form, signs: Signs) -> Form:
        """That a number is at most floor(u) is taken to say only that it is at most u."""
        floor = next((atom for atom in f.atoms if atom.op == "floor"), None)
        if floor and signs == NOT_NEGATIVE and f.bottom.is_one() and f.partial(floor) == ONE:
            return f - floor.form + floor.args[0]
        return f

    def within(self, region: Region) -> "Case":
        """The same case, with another region that has all its points."""
        return replace(self, region=region, _values=dict(self._values))

    def _is_whole(self, p: Form) -> bool:
        return all(x in self.integers or x.op == "floor" for x in p.atoms) and all(c.q == 1 for _, c in p.terms)

    def _at(self, region: Region, x: Atom, value: Form) -> "Case":
        kept = {term: f for term, f in self._values.items() if f is None or x not in f.variables}
        return replace(self, region=preimage(region, {x: value}), fixed=self.fixed | {x: value}, _values=kept)

    def split_at_integers(self, f: Form) -> None:
        """If `f` depends on an integer variable with few values, split the case into those."""
        for x in sorted(f.variables & self.integers, key=lambda x: x.rank):
            lo, hi = ([end.value.rational for end in ends if not end.value.atoms] for ends in self.region.ends(x))
            if lo and hi and hi[0] - lo[0] < _MOST_VALUES:
                values = range(int(lo[0].ceil()), int(hi[0].floor()) + 1)
                raise Split([self._at(self.region, x, form(n)) for n in values])

    def is_stated(self, f: Form, signs: Signs) -> bool:
        return self._stated.get(f, ANY) <= signs

    def has(self, f: Form, signs: Signs) -> bool:
        """Whether `f` has one of these signs, which is the same all over the case."""
        known = self.region.sign(f) & self._stated.get(f, ANY)
        if known <= signs or not known & signs:
            return known <= signs
        self.split_at_integers(f)
        # A closed bound is as a rule reached, so it is not worth trying to show that it is not.
        stated = {p for p, _ in self.region.facts}
        is_reached = side_of(known) and any(p in stated and n > 0 for p, n in self.region.atoms.factors(f)[1])
        if not is_reached and self.prover.seen(self.region, f) != NOT_NIL:
            for answer, wanted in ((True, signs), (False, ANY - signs)):
                if self.prover.shows(self.region, f, wanted):
                    return answer
        raise Split([self.given(f, signs), self.given(f, ANY - signs)])

    def truth(self, term: Term) -> bool | None:
        if (value := self.value(term)) is None:
            return None
        if value not in (ZERO, ONE):
            raise Unproved
        return value == ONE

    def value(self, term: Term) -> Form | None:
        if term not in self._values:
            pace(costs.READING_A_TERM)
            self._values[term] = self._computed(term)
        return self._values[term]

    def _computed(self, term: Term) -> Form | None:
        match term.op:
            case "const":
                return (
                    substituted(self.region, f, self.fixed)
                    if (f := form(term.param)).variables & self.fixed.keys()
                    else f
                )
            case "variable":
                return self.fixed.get(term.param, term.param.form)
            case "and" | "or":
                decisive = term.op == "or"
                if any(self.truth(arg) is decisive for arg in term.args):
                    return form(int(decisive))
                return None if any(self.truth(arg) is None for arg in term.args) else form(int(not decisive))
            case "where" | "guard":
                if (condition := self.truth(term.args[0])) is None or (term.op == "guard" and not condition):
                    return None
                return self.value(term.args[1 if condition else 2])
        if term.op not in _RULES:
            raise Unproved
        args = []
        for arg in term.args:
            if (value := self.value(arg)) is None:
                return None
            args.append(value)
        return _RULES[term.op](self, *args)


def _div(case: Case, a: Form, b: Form) -> Form | None:
    if len(b.atoms) > 1 and case.is_stated(ONE - b, NIL):  # as for the sum of a probability vector
        return a
    return a / b if case.has(b, NOT_NIL) else None


def _log(case: Case, x: Form) -> Form | None:
    return log(case.region, x) if case.has(x, POSITIVE) else None


def _logarithm(case: Case, x: Form, base: Form) -> Form | None:
    if case.has(x, POSITIVE) and case.has(base, POSITIVE) and case.has(base - 1, NOT_NIL):
        return log(case.region, x) / log(case.region, base)
    return None


def _xlogy(case: Case, x: Form, y: Form) -> Form | None:
    if not x.is_zero and case.has(y, POSITIVE):
        return x * log(case.region, y)
    return ZERO if case.has(x, NIL) else None


def _pow(case: Case, base: Form, exponent: Form) -> Form | None:
    number = exponent.rational
    if number is not None and number.q == 1:
        return base ** int(number.p) if number >= 0 or case.has(base, NOT_NIL) else None
    if number is not None and number.q <= HIGHEST_ROOT:
        return power(case.region, base, number) if case.has(base, NOT_NEGATIVE if number > 0 else POSITIVE) else None
    if case.has(base, POSITIVE):
        return exp(case.region, exponent * log(case.region, base))
    if case.has(base, NIL):
        return ZERO if case.has(exponent, POSITIVE) else ONE if case.has(exponent, NIL) else None
    if number is None:  # a negative base has a power where the exponent is whole
        case.split_at_integers(exponent)
        raise Unproved
    return None


def _tanh(case: Case, x: Form) -> Form:
    square = exp(case.region, x * 2)
    return (square - 1) / (square + 1)


def _total(function: Callable[..., Form]) -> Callable[..., Form]:
    return lambda case, *args: function(case.region, *args)


def _comparison(signs: Signs) -> Callable[..., Form]:
    return lambda case, a, b: form(int(case.has(b - a, signs)))


_RULES: dict[str, Callable[..., Form | None]] = {
    **{op: _total(function) for op, function in TOTAL.items()},
    **{op: _comparison(signs) for op, signs in COMPARISONS.items()},
    "first": lambda case, x, *others: x,
    "not": lambda case, x: ONE - x,
    "add": lambda case, a, b: a + b,
    "sub": lambda case, a, b: a - b,
    "mul": lambda case, a, b: a * b,
    "div": _div,
    "neg": lambda case, x: -x,
    "square": lambda case, x: x * x,
    "sqrt": lambda case, x: _pow(case, x, form(_HALF)),
    "pow": _pow,
    "abs": lambda case, x: maximum(case.region, x, -x),
    "min": lambda case, a, b: -maximum(case.region, -a, -b),
    "expm1": lambda case, x: exp(case.region, x) - 1,
    "log": _log,
    "log1p": lambda case, x: _log(case, x + 1),
    "logarithm": _logarithm,
    "xlogy": _xlogy,
    "tanh": _tanh,
    "arcsinh": lambda case, x: log(case.region, x + power(case.region, x * x + 1, _HALF)),
    "erfc": lambda case, x: ONE - TOTAL["erf"](case.region, x),
}
"""The operations that have no value if an argument has none."""
