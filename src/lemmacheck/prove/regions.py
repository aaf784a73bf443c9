"""Sets of points, and the signs that can be read off a form there without a search.

A region is the set of points at which some polynomials in atoms have values, and have stated signs. All that is said
of a form in a region is said of *the points of the region at which the form has a value*.

The sign of a polynomial is read from its coefficients in its highest atom x. If lo <= x <= hi, then x is
(1 - s) lo + s hi for some s in [0, 1], and the polynomial is a sum of terms c[k] s**k (1 - s)**(n - k). Between the
ends each term has the sign of its c[k], which is a form in lower atoms. At a closed end just one term is left.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import product as pairs
from typing import NamedTuple

from lemmacheck import costs
from lemmacheck.core.pace import pace
from lemmacheck.prove.enclosures import rational_ends
from lemmacheck.prove.forms import ONE, ZERO, Atom, Atoms, Form, horner, product

Signs = frozenset[int]
"""The signs that a number may have."""
ANY, POSITIVE, NEGATIVE, NIL = frozenset({-1, 0, 1}), frozenset({1}), frozenset({-1}), frozenset({0})
NOT_NEGATIVE, NOT_POSITIVE, NOT_NIL = POSITIVE | NIL, NEGATIVE | NIL, POSITIVE | NEGATIVE


def times(a: Iterable[int], b: Iterable[int]) -> Signs:
    return frozenset(s * t for s, t in pairs(a, b))


def _plus(a: Signs, b: Signs) -> Signs:
    return ANY if -1 in times(a, b) else frozenset(s or t for s, t in pairs(a, b))


def _power(signs: Signs, n: int) -> Signs:
    return frozenset(s ** abs(n) for s in signs if s or n > 0)


def side_of(signs: Signs) -> int:
    """1 if a number is never negative, -1 if it is never positive, and otherwise 0."""
    return 1 if signs <= NOT_NEGATIVE else -1 if signs <= NOT_POSITIVE else 0


def above(*, strictly: bool) -> Signs:
    return POSITIVE if strictly else NOT_NEGATIVE


class Fact(NamedTuple):
    polynomial: Form
    signs: Signs


class End(NamedTuple):
    """One end of the range of an atom."""

    value: Form
    open: bool


class Region:
    def __init__(self, atoms: Atoms, parent: "Region | None" = None, fact: Fact | None = None) -> None:
        """All points; or those of `parent` that meet one more fact."""
        self.atoms, self.parent = atoms, parent
        self.everywhere: Region = parent.everywhere if parent else self
        self.facts: tuple[Fact, ...] = (*parent.facts, fact) if parent and fact else ()
        self.is_empty: bool = bool(parent and parent.is_empty) or bool(fact and not fact.signs)
        """It is known to have no point."""
        self._known: dict[Form, Signs] = {**parent._known, fact.polynomial: fact.signs} if parent and fact else {}
        """What is stated or proved, here or in a larger region."""
        self._read: dict[Form, Signs] = {}
        self._ends: dict[Atom, tuple[list[End], list[End]]] = {}
        self._children: dict[Fact, Region] = {}

    def __repr__(self) -> str:
        return ", ".join(f"{p} in {sorted(signs)}" for p, signs in self.facts)

    def given(self, f: Form, signs: Signs) -> "Region":
        """A region with all the points of this one at which `f` has a value, and one of these signs."""
        if (known := self.sign(f)) <= signs:
            return self
        if not (signs := signs & known):
            return self._with(Fact(ONE, signs))
        region, (scale, factors) = self, self.atoms.factors(f)
        signs, rest = times(signs, [1 if scale > 0 else -1]), []
        for p, n in factors:
            if (n < 0 or 0 not in signs) and len(factors) > 1 and (n % 2 == 0 or side_of(region.sign(p))):
                region = region.given(p, NOT_NIL)
            if len(known := _power(region.sign(p), n)) == 1 and known != NIL:
                signs = times(signs, known)
            else:
                rest.append((p, n))
        if len(rest) == 1:
            p, n = rest[0]
            signs = frozenset(s for s in region.sign(p) if _power(frozenset([s]), n) & signs)
            return region._with(Fact(p, signs))._with_room(p)
        return region._with(Fact(product(p ** (2 - n % 2) for p, n in rest), signs)) if rest else region

    def given_all(self, facts: Iterable[Fact]) -> "Region":
        return reduce(lambda region, fact: region.given(*fact), facts, self)

    def without(self, x: Atom) -> "Region":
        """A larger region, which has no fact about one variable."""
        return self.everywhere.given_all(fact for fact in self.facts if x not in fact.polynomial.variables)

    def _with(self, fact: Fact) -> "Region":
        if fact not in self._children:
            pace(costs.NEW_REGION.of(len(self._known)))
            self._children[fact] = Region(self.atoms, self, fact)
        return self._children[fact]

    def _with_room(self, p: Form) -> "Region":
        """With what follows for the earlier variables if `p` bounds a variable: its ends are in order."""
        region = self
        if p.atoms[0].op == "variable" and p.degree(p.atoms[0]) == 1 and not self.is_empty:
            for lo, hi in pairs(*self.ends(p.atoms[0])):
                region = region.given(hi.value - lo.value, above(strictly=lo.open or hi.open))
        return region

    def learn(self, f: Form, signs: Signs) -> None:
        """Keep what has been proved of `f`."""
        self._known[f] = self._known.get(f, ANY) & signs
        self._read.clear()

    def sign(self, f: Form) -> Signs:
        if (number := f.rational) is not None:
            return POSITIVE if number > 0 else NEGATIVE if number < 0 else NIL
        if f not in self._read:
            pace(costs.READING_A_SIGN)
            scale, factors = self.atoms.factors(f)
            if len(factors) == 1 and factors[0][0] == f:
                signs = self._sign_of_irreducible(f)
            else:
                signs, rest = POSITIVE if scale > 0 else NEGATIVE, []
                for p, n in factors:
                    if len(known := _power(self.sign(p), n)) == 1:
                        signs = times(signs, known)
                    else:
                        rest.append((p, n, known))
                unknown = reduce(times, (known for _, _, known in rest), POSITIVE)
                if len(rest) > 1:  # a fact may speak of just this product
                    unknown &= self._known.get(product(p ** (2 - n % 2) for p, n, _ in rest), ANY)
                signs = times(signs, unknown)
            self._read[f] = signs & self._known.get(f, ANY)
        return self._read[f]

    def _sign_of_irreducible(self, p: Form) -> Signs:
        if len(known := self._known.get(p, ANY)) <= 1:
            return known
        for signs in self._readings(p, p.atoms[0]):
            if side_of(signs):
                known &= signs
                break
        if known != ANY:
            self._known[p] = known
        return known

    def _readings(self, p: Form, x: Atom) -> Iterator[Signs]:
        """The signs of `p` by its coefficients in `x`: from each end, between each pair of ends, and with no end."""
        coefficients, (lower, upper), t = p.coefficients(x), self.ends(x), self.atoms.spare.form
        for lo, hi in pairs(lower, upper):
            if lo.value == hi.value:
                yield self.sign(horner(coefficients, lo.value))
                return
        for side, ends in ((1, lower), (-1, upper)):
            for end in ends:
                if side == 1 and end.value.is_zero:
                    yield self._sign_of_sum(coefficients, [] if end.open else [0])
                else:
                    moved = horner(coefficients, end.value + t * side)
                    yield self._sign_in_spare(moved, [] if end.open else [0])
        for lo, hi in pairs(lower, upper):
            x_times, scale, total = lo.value + hi.value * t, ONE, ZERO  # with t = s / (1 - s)
            for coefficient in reversed(coefficients):
                total, scale = total * x_times + coefficient * scale, scale * (t + 1)
            yield self._sign_in_spare(total, [0] * (not lo.open) + [len(coefficients) - 1] * (not hi.open))
        if all(c.is_zero for c in coefficients[1::2]):
            yield self._sign_of_sum(coefficients, [0])

    def _sign_in_spare(self, f: Form, alone: list[int]) -> Signs:
        if not side_of(below := self.sign(f.denominator)):
            return ANY
        return times(self._sign_of_sum(f.coefficients(self.atoms.spare), alone), below - NIL)

    def _sign_of_sum(self, coefficients: list[Form], alone: list[int]) -> Signs:
        """Of a sum with positive weights, or of one of the terms in `alone` by itself."""
        total = NIL
        for coefficient in sorted(coefficients, key=lambda c: c.size):
            if not side_of(total := _plus(total, self.sign(coefficient))):
                return ANY
        return total.union(*(self.sign(coefficients[k]) if k < len(coefficients) else NIL for k in alone))

    def ends(self, x: Atom) -> tuple[list[End], list[End]]:
        """Lower and upper bounds on an atom, in lower atoms. Those of the latest facts come first."""
        if x not in self._ends:
            found: dict[int, dict[Form, End]] = {1: {}, -1: {}}
            for p, signs in reversed(self.facts):
                if p.atoms[:1] == (x,) and p.degree(x) == 1:
                    constant, slope = p.coefficients(x)
                    if (of_slope := self.sign(slope)) in (POSITIVE, NEGATIVE):
                        end = End(-constant / slope, 0 not in signs)
                        for side in (1, -1):
                            if -side not in times(signs, of_slope):
                                found[side].setdefault(end.value, end)
            for side, end in self.natural_ends(x):
                found[side].setdefault(end.value, end)
            self._ends[x] = _tightest(found[1].values(), 1), _tightest(found[-1].values(), -1)
        return self._ends[x]

    def natural_ends(self, x: Atom) -> Iterator[tuple[int, End]]:
        """The ends that an atom has by what it is: 1 with a lower end, and -1 with an upper one."""
        if not x.variables and (ends := rational_ends(x)):
            yield from ((side, End(end, False)) for side, end in zip((1, -1), ends))
            return
        if x.op in _RISING:
            argument, value = _RISING[x.op]
            if side := side_of(signs := self.sign(x.args[0] - argument)):
                yield side, End(value, 0 not in signs)
        if x.op in ("exp", "root"):
            yield 1, End(ZERO, x.op == "exp" or 0 not in self.sign(x.args[0]))
        elif x.op in ("sin", "cos", "erf", "arctan"):
            size = self.atoms.pi / 2 if x.op == "arctan" else ONE
            yield from ((side, End(size * -side, x.op in _RISING)) for side in (1, -1))
        elif x.op == "max":
            yield from ((1, End(arg, False)) for arg in x.args)
        elif x.op == "floor":
            yield from ((1, End(x.args[0] - 1, True)), (-1, End(x.args[0], False)))


_RISING = {"exp": (ZERO, ONE), "log": (ONE, ZERO), "root": (ONE, ONE), "arctan": (ZERO, ZERO), "erf": (ZERO, ZERO)}
"""Functions that rise strictly, each with one argument and its value there."""


def _tightest(ends: Iterable[End], side: int) -> list[End]:
    """Of the rational ones among some ends, only the tightest is worth keeping."""
    ends = list(ends)
    best = max((end.value.rational * side for end in ends if not end.value.atoms), default=None)
    return [end for end in ends if end.value.atoms or end.value.rational * side == best]
