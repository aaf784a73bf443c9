"""Proving the links of a statement.

The hypotheses divide the admissible points into cases. A link is proved if in each case each of its entries is true, or
the case has no point. That says nothing of whether any point is admissible: the judge must confirm one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from lemmacheck import costs
from lemmacheck.core.certificate import Proof, for_rulings
from lemmacheck.core.judge import Judge, Ruling
from lemmacheck.core.pace import Limit, Overrun, limited, pace, seconds_left, work_left
from lemmacheck.core.primitives import balls
from lemmacheck.core.statement import Link, Statement
from lemmacheck.prove import rewriting, slopes
from lemmacheck.prove.boxes import by_boxes
from lemmacheck.prove.cases import COMPARISONS, Case, Split
from lemmacheck.prove.cones import by_cones
from lemmacheck.prove.exhaust import CannotList, all_points
from lemmacheck.prove.forms import Atoms, Unproved
from lemmacheck.prove.goals import Goal, Method, Prover
from lemmacheck.prove.members import admission_near
from lemmacheck.prove.regions import ANY, POSITIVE, Region, Signs
from lemmacheck.prove.solver import by_solver, solution
from lemmacheck.prove.sums import term_by_term
from lemmacheck.prove.terms import Term, Terms

_ALGEBRA, _BISECTION, _SLOPES, _SOLVER = "algebra", "bisection", "derivatives", "z3"
_TRUST = "z3 is right"
_FOR_ALGEBRAIC = [
    Method(_ALGEBRA, rewriting.by_scaling),
    Method("ordering the variables", by_cones),
    Method(_ALGEBRA, rewriting.by_corners),
    Method(_ALGEBRA, rewriting.by_powers),
    Method(_SOLVER, by_solver),
    Method(_ALGEBRA, rewriting.by_solving),
    Method(_ALGEBRA, rewriting.by_raising),
    Method(_BISECTION, by_boxes),
    Method(_SLOPES, slopes.by_slopes, spares=0),
]
_FOR_TRANSCENDENTAL = [
    Method(_ALGEBRA, rewriting.by_exponentials),
    Method(_ALGEBRA, rewriting.by_corners, spares=0),
    Method(_ALGEBRA, rewriting.by_multiples),
    Method(_ALGEBRA, rewriting.by_naming, spares=0),
    Method(_ALGEBRA, rewriting.by_solving, spares=0),
    Method(_ALGEBRA, rewriting.by_coefficients, spares=1 / 3),
    Method(_SLOPES, slopes.by_ties, spares=0),
    Method(_BISECTION, by_boxes),
    Method(_SLOPES, slopes.by_slopes, spares=1 / 3),
    Method(_ALGEBRA, rewriting.by_powers),
    Method(_BISECTION, slopes.by_halves, spares=1 / 10),
    Method(_SOLVER, by_solver),
]
_FIRST_ROUND, _GROWTH = 0.4, 4
"""The work of a first round, and by how much each next one has more. So no method takes long over an easy goal."""
_LONGEST_LIST = 30.0
"""The most work for which points are listed."""


def _methods(goal: Goal) -> list[Method]:
    return _FOR_ALGEBRAIC if goal.is_algebraic else _FOR_TRANSCENDENTAL


def prove(statement: Statement, work: float) -> Proof | None:
    """A proof that all the links are true at every admissible point, if one is found with this much work."""
    with limited(Limit(work=work)):
        return Attempt(statement).proof()


class Attempt:
    """The work on one statement, within the limits in force. A second try goes on from what the first has shown."""

    def __init__(self, statement: Statement, earlier: "Attempt | None" = None) -> None:
        """`earlier` is an attempt on a like statement, whose goals may come up again."""
        self.statement = statement
        self._prover: Prover = Prover(_methods, earlier._prover if earlier else None)
        self.proved_links: set[Link] = set()
        self.could_go_on = False
        """The last try ran out of work."""
        self._terms: Terms | None = None
        self._cases: list[Case] | None = None
        self._shown: set[tuple[Case, Term]] = set()

    def proof(self) -> Proof | None:
        if proof := self._by_exhaustion():
            self.proved_links.update(self.statement.links)
            return proof
        return self.so_far() if all(map(self.proves, self.statement.links)) else None

    def so_far(self) -> Proof:
        """The proof of the statement that has just the proved links."""
        methods = tuple(dict.fromkeys([_ALGEBRA, *self._prover.used]))
        return Proof(methods, (_TRUST,) * (_SOLVER in methods), _BISECTION in methods, is_empty=self._cases == [])

    def proves(self, link: Link) -> bool:
        """Whether one link is true at every admissible point."""
        if link not in self.proved_links and self._in_rounds(partial(self._proves, self.statement.links.index(link))):
            self.proved_links.add(link)
        return link in self.proved_links

    def is_contradictory(self) -> bool:
        """Whether it is shown that no point is admissible."""
        return self._in_rounds(lambda: all(self._prover.is_empty(case.region) for case in self._read()[1]))

    def admission(self) -> Ruling | None:
        """A ruling that shows some point to be admissible, near one that z3 suggests."""
        with suppress(Overrun, Unproved):
            for case in self._read()[1]:
                if (hint := solution(case.region)) is not None:
                    hint |= {x: (balls.fraction(value.rational),) * 2 for x, value in case.fixed.items()}
                    if ruling := admission_near(self.statement, {x.param: ends for x, ends in hint.items()}):
                        return ruling
        return None

    def _by_exhaustion(self) -> Proof | None:
        if not all(v.integer or not v.size for v in self.statement.variables):
            return None
        with suppress(CannotList, Overrun):
            judge, work = Judge(self.statement), min(work_left(), seconds_left(), _LONGEST_LIST)
            most = int(max(work, 0) / costs.RULING.of(judge.program.work))
            if len(points := list(islice(all_points(self.statement), most + 1))) <= most:
                pace(len(points) * costs.RULING.fixed)
                return for_rulings(self.statement, map(judge.rule, points))
        return None

    def _in_rounds(self, show: Callable[[], bool]) -> bool:
        allowed, is_last, self.could_go_on = _FIRST_ROUND, False, True
        try:
            while self.could_go_on and not is_last:
                cut_short, is_last = self._prover.cut_short, min(work_left(), seconds_left()) < 2 * allowed
                with suppress(Overrun), limited(Limit(work=seconds_left() if is_last else allowed)):
                    if show():
                        return True
                    self.could_go_on = self._prover.cut_short > cut_short
                allowed *= _GROWTH
        except (Unproved, RecursionError):
            self.could_go_on = False
        return False

    def _proves(self, link: int) -> bool:
        terms, cases = self._read()
        for pair in ((case, term) for case in cases for term in terms.links[link]):
            if pair not in self._shown and not _is_true(*pair):
                return False
            self._shown.add(pair)
        return True

    def _read(self) -> tuple[Terms, list[Case]]:
        if self._terms is None or self._cases is None:
            terms = Terms(self.statement, atoms := Atoms())
            everywhere = Case(self._prover, Region(atoms), frozenset(terms.integers))
            self._terms, self._cases = terms, list(_meeting(everywhere, terms.hypotheses))
        return self._terms, self._cases


def _comparison(term: Term) -> tuple[Term, Signs] | None:
    """Of a comparison or a denied one: its right side less its left, and the signs of that at which it is true."""
    if term.op == "not" and (inner := _comparison(term.args[0])):
        return inner[0], ANY - inner[1]
    return (Term("sub", term.args[::-1]), COMPARISONS[term.op]) if term.op in COMPARISONS else None


def _meeting(case: Case, hypotheses: Sequence[Term]) -> Iterator[Case]:
    """Cases that together have every point of this one at which the hypotheses are true."""
    pending = list(reversed(hypotheses))
    while pending and not case.region.is_empty:
        term = pending.pop()
        try:
            if term.op == "and":
                pending += reversed(term.args)
            elif comparison := _comparison(term):
                if (gap := case.value(comparison[0])) is None:
                    return
                case = case.given(gap, comparison[1])
            elif not case.truth(term):
                return
        except Unproved:
            continue  # without it there are only more points
        except Split as split:
            for part in split.parts:
                yield from _meeting(part, [term, *reversed(pending)])
            return
    if not case.region.is_empty:
        yield case


def _is_true(case: Case, term: Term) -> bool:
    """At every point of the case."""
    if term.op == "and":
        return all(_is_true(case, arg) for arg in term.args)
    return _has_sign(case, *(_comparison(term) or (term, POSITIVE)))


def _has_sign(case: Case, term: Term, signs: Signs) -> bool:
    """Whether a term has a value with one of these signs, at every point of the case."""
    try:
        if case.region.is_empty or term_by_term(case, term, signs, _has_sign):
            return True
        if (value := case.value(term)) is not None and value.atoms:
            if case.prover.shows(case.region, value, signs):
                return True
            case.split_at_integers(value)
            return False
        if value is not None and case.region.sign(value) <= signs:
            return True
    except Split as split:
        return all(_has_sign(part, term, signs) for part in split.parts)
    except Unproved:
        pass
    return case.prover.is_empty(case.region)
