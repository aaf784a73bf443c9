"""Proving the links of a statement.

The hypotheses divide the admissible points into cases. A link is proved if in each case each of its entries is true, or
the case has no point. That says nothing of whether any point is admissible: the judge must confirm one.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from lemmacheck.core.pace import Limit, Overrun, limited, work_left
from lemmacheck.core.statement import Statement
from lemmacheck.prove import rewriting, slopes
from lemmacheck.prove.boxes import by_boxes
from lemmacheck.prove.cases import COMPARISONS, Case, Split
from lemmacheck.prove.cones import by_cones
from lemmacheck.prove.forms import Atoms, Unproved
from lemmacheck.prove.goals import Goal, Method, Prover
from lemmacheck.prove.regions import ANY, Region, Signs
from lemmacheck.prove.solver import by_solver
from lemmacheck.prove.sums import term_by_term
from lemmacheck.prove.terms import Term, Terms

SOLVER = "z3"
_ALGEBRA = "algebra"
_FOR_ALGEBRAIC: list[tuple[str, Method]] = [
    (_ALGEBRA, rewriting.by_scaling),
    ("subdivision", by_cones),
    (_ALGEBRA, rewriting.by_corners),
    (_ALGEBRA, rewriting.by_powers),
    (SOLVER, by_solver),
    (_ALGEBRA, rewriting.by_solving),
    (_ALGEBRA, rewriting.by_raising),
    ("bisection", by_boxes),
    ("derivatives", slopes.by_slopes),
]
_FOR_TRANSCENDENTAL: list[tuple[str, Method]] = [
    (_ALGEBRA, rewriting.by_solving),
    (_ALGEBRA, rewriting.by_corners),
    ("derivatives", slopes.by_ties),
    ("bisection", by_boxes),
    ("derivatives", slopes.by_slopes),
    ("bisection", slopes.by_halves),
    (SOLVER, by_solver),
]
_FIRST_ROUND, _GROWTH = 0.4, 4
"""The work of a first try, and by how much each next try has more. So no method takes long over an easy goal."""


def _methods(goal: Goal) -> list[tuple[str, Method]]:
    return _FOR_ALGEBRAIC if goal.is_algebraic else _FOR_TRANSCENDENTAL


class Attempt:
    """The work on one statement. It keeps what it has shown, so a second try goes on from the first."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self._prover = statement, Prover(_methods)
        self._terms: Terms | None = None
        self._cases: list[Case] | None = None
        self._shown: set[tuple[Case, Term]] = set()

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(self._prover.used)

    def proves(self, link: int, work: float) -> bool:
        """Whether the link with this number is true at every admissible point."""
        with suppress(Overrun, Unproved, RecursionError), limited(Limit(work=work)):
            allowed = _FIRST_ROUND
            while True:
                cut_short, is_last = self._prover.cut_short, work_left() < 2 * allowed
                with suppress(Overrun), limited(Limit(work=work if is_last else allowed)):
                    if self._proves(link):
                        return True
                    is_last |= self._prover.cut_short == cut_short
                if is_last:
                    break
                allowed *= _GROWTH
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


def _comparison(term: Term) -> tuple[Term, Term, Signs] | None:
    """Its sides, and the signs of the right less the left at which it is true; if it is a comparison or a denied one."""
    if term.op == "not" and (inner := _comparison(term.args[0])):
        return inner[0], inner[1], ANY - inner[2]
    return (term.args[0], term.args[1], COMPARISONS[term.op]) if term.op in COMPARISONS else None


def _meeting(case: Case, hypotheses: Sequence[Term]) -> Iterator[Case]:
    """Cases that together have every point of this one at which the hypotheses are true."""
    pending = list(reversed(hypotheses))
    while pending and not case.region.is_empty:
        term = pending.pop()
        try:
            if term.op == "and":
                pending += reversed(term.args)
            elif comparison := _comparison(term):
                left, right = map(case.value, comparison[:2])
                if left is None or right is None:
                    return
                case = case.given(right - left, comparison[2])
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
    if case.region.is_empty:
        return True
    try:
        if term.op == "and":
            return all(_is_true(case, arg) for arg in term.args)
        if not (comparison := _comparison(term)):
            return case.truth(term) or case.prover.is_empty(case.region)
        left, right = map(case.value, comparison[:2])
        if left is None or right is None:
            return case.prover.is_empty(case.region)
        gap, signs = right - left, comparison[2]
        if term_by_term(case, *comparison) or case.prover.shows(case.region, gap, signs):
            return True
        case.split_at_integers(gap)
    except Split as split:
        return all(_is_true(part, term) for part in split.parts)
    except Unproved:
        return case.prover.is_empty(case.region)
    return False
