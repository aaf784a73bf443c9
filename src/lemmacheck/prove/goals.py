"""Showing the sign of a form in a region. It is reduced to goals, and the methods are tried on each in turn.

A method either settles a goal, or reduces it to the signs of other forms. It returns True only if the goal is true.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from lemmacheck.core.pace import Limit, Overrun, limited, work_left
from lemmacheck.prove.forms import ONE, Atom, Form, Unproved, product
from lemmacheck.prove.regions import (
    ANY,
    NEGATIVE,
    NIL,
    NOT_NEGATIVE,
    NOT_NIL,
    NOT_POSITIVE,
    POSITIVE,
    Fact,
    Region,
    Signs,
    above,
    side_of,
    times,
)
from lemmacheck.prove.samples import Samples

_DEEPEST = 30
"""Reductions, one inside another."""


@dataclass(frozen=True)
class Goal:
    """`polynomial` is positive, or if not `strict` at least 0, at each point of `region` at which it has a value."""

    region: Region
    polynomial: Form
    strict: bool
    prover: "Prover"
    depth: int

    @property
    def signs(self) -> Signs:
        return above(strictly=self.strict)

    @property
    def variables(self) -> list[Atom]:
        return [atom for atom in self.polynomial.all_atoms if atom.op == "variable"]

    @property
    def is_algebraic(self) -> bool:
        return all(atom.is_algebraic or not atom.variables for atom in self.polynomial.all_atoms)

    def shows(self, region: Region, f: Form, signs: Signs) -> bool:
        return self.prover.shows(region, f, signs, self.depth + 1)

    def holds_in(self, region: Region) -> bool:
        return self.shows(region, self.polynomial, self.signs)

    def holds_on_both_sides(self, f: Form) -> bool:
        """Of the zeros of a form that has a value wherever the polynomial has one."""
        return all(self.holds_in(self.region.given(f, signs)) for signs in (NOT_POSITIVE, NOT_NEGATIVE))


class Method(NamedTuple):
    name: str
    settles: Callable[[Goal], bool | None]
    """True if the goal is true. None if the method does not apply."""
    spares: float = 1 / 2
    """The share of the work that it leaves for the methods after it. If that is 0, none is tried where it applies."""


class Prover:
    def __init__(self, methods: Callable[[Goal], Sequence[Method]], earlier: "Prover | None") -> None:
        """`methods` gives those that suit a goal, in order. `earlier` shares its results."""
        self._methods = methods
        self.used: dict[str, None] = earlier.used if earlier else {}
        """The names of the methods that have settled a goal."""
        self.cut_short = 0
        """How often a method has run out of work, so that more work might help."""
        self._settled: dict[Hashable, bool] = earlier._settled if earlier else {}
        self._samples: dict[Region, Samples] = {}

    def seen(self, region: Region, f: Form) -> Signs:
        """The signs that a form takes at some sample points. They are a hint, and prove nothing."""
        if region not in self._samples:
            self._samples[region] = Samples(region)
        return self._samples[region].signs(f)

    def shows(self, region: Region, f: Form, signs: Signs, depth: int = 0) -> bool:
        """True only if `f` has one of these signs at each point of the region at which it has a value."""
        if region.is_empty or region.sign(f) <= signs:
            return True
        if not signs or depth > _DEEPEST:
            return False
        if self.seen(region, f) - signs or (not f.atoms and self.seen(region, ONE)):
            return False
        if signs == NIL:
            shown = all(self.shows(region, f, half, depth) for half in (NOT_NEGATIVE, NOT_POSITIVE))
        elif signs == NOT_NIL:
            shown = all(self._is_not_zero(region, p, depth) for p, n in region.atoms.factors(f)[1] if n > 0)
            shown &= not f.is_zero
        else:
            shown = self._is_above_zero(region, f * side_of(signs), 0 not in signs, depth)
        if shown:
            region.learn(f, signs)
        return shown

    def is_empty(self, region: Region) -> bool:
        """True only if the region has no point: its last fact then fails wherever the others hold."""
        if region.is_empty or region.parent is None:
            return region.is_empty
        if self.seen(region, ONE):
            return False
        last, signs = region.facts[-1]
        return self.shows(region.parent, last, ANY - signs) or self.is_empty(region.parent)

    def _is_not_zero(self, region: Region, p: Form, depth: int) -> bool:
        if any(self.shows(region, p, signs, depth) for signs in (POSITIVE, NEGATIVE)):
            return True
        return 0 not in region.sign(p) or self._settles(region, p * p, True, depth)

    def _is_above_zero(self, region: Region, f: Form, strict: bool, depth: int) -> bool:
        """Factor by factor if each seems to keep its sign, and otherwise by the product of those in doubt."""
        scale, factors = region.atoms.factors(f)
        side, doubtful = 1 if scale > 0 else -1, []
        for p, n in factors:
            known = region.sign(p)
            if (n % 2 and not side_of(known)) or (strict and n > 0 and 0 in known):
                doubtful.append((p, n))
            elif n % 2:
                side *= side_of(known)
        if not doubtful:
            return self._settles(region, f.numerator * f.denominator, strict, depth)
        if len(doubtful) > 1 or doubtful[0][1] % 2 == 0:
            seen = [self.seen(region, p) for p, _ in doubtful]
            if (
                all(len(signs) == 1 for signs in seen)
                and side * prod(min(signs) ** abs(n) for signs, (_, n) in zip(seen, doubtful)) > 0
            ):
                wanted = [times(signs, above(strictly=strict and n > 0)) for signs, (_, n) in zip(seen, doubtful)]
                return all(self.shows(region, p, signs, depth) for signs, (p, _) in zip(wanted, doubtful))
        return self._settles(region, product(p ** (2 - n % 2) for p, n in doubtful) * side, strict, depth)

    def _settles(self, region: Region, p: Form, strict: bool, depth: int) -> bool:
        region = _bearing_on(region, p)
        if (key := _shape([Fact(p, above(strictly=strict)), *region.facts])) in self._settled:
            return self._settled[key]
        goal, cut_short = Goal(region, p, strict, self, depth), self.cut_short
        self._settled[key] = False  # so that no method goes round in a circle
        try:
            shown = self._settled[key] = self._attack(goal)
        except Overrun:
            del self._settled[key]
            raise
        if not shown and self.cut_short > cut_short:
            del self._settled[key]
        return shown

    def _attack(self, goal: Goal) -> bool:
        for method in self._methods(goal):
            # Further in it spares less, or nothing would be left for the last steps of a long proof.
            share = 1 - method.spares * 2 / (goal.depth + 2)
            answer = None
            try:
                with suppress(Unproved), limited(Limit(work=share * work_left())):
                    answer = method.settles(goal)
            except Overrun:
                self.cut_short, answer = self.cut_short + 1, False
            if answer:
                self.used[method.name] = None
            if answer or (answer is not None and not method.spares):
                return answer
        return False


def _shape(facts: Sequence[Fact]) -> Hashable:
    """What some facts say, without the names of their variables. Goals of one shape are the same goal."""
    atoms = sorted({atom for p, _ in facts for atom in p.all_atoms}, key=lambda atom: atom.rank)

    def written(f: Form) -> Hashable:
        return tuple(map(atoms.index, f.atoms)), f.texts

    meanings = tuple((atom.op, atom.args and atom.param, *map(written, atom.args)) for atom in atoms)
    return meanings, tuple((written(p), signs) for p, signs in facts)


def _bearing_on(region: Region, p: Form) -> Region:
    """A region that is no smaller, without the facts that can say nothing of the variables of `p`."""
    facts = [fact for fact in region.facts if fact.polynomial.variables]
    for x in sorted({x for q, _ in facts for x in q.variables} - p.variables, key=lambda x: x.rank, reverse=True):
        if all(q.atoms[0] is x and q.degree(x) == 1 and _is_steady(region, q, x) for q, _ in facts if x in q.variables):
            facts = [fact for fact in facts if x not in fact.polynomial.variables]
    linked = set(p.variables)
    for _ in facts if linked else ():
        linked.update(*(q.variables for q, _ in facts if linked & q.variables))
    kept = [fact for fact in facts if linked & fact.polynomial.variables]
    return region if len(kept) == len(region.facts) or not linked else region.everywhere.given_all(kept)


def _is_steady(region: Region, q: Form, x: Atom) -> bool:
    """Whether a polynomial of the first degree in `x` bounds it, so that the region holds all that follows."""
    return 0 not in (signs := region.sign(q.coefficients(x)[1])) and bool(side_of(signs))
