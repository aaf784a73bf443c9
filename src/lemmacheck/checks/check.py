"""`check`: read a claim, search it, and put what the judge said into a result."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar

from lemmacheck.checks import evidence, explain
from lemmacheck.checks.result import PINNED_EXAMPLE, STORED_WITNESS, Evaluation, LinkResult, Result, Verdict
from lemmacheck.core.certificate import for_witness
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.pace import Overrun, limited, pace
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.effort import DEFAULT_WORK, LAST_OVERTIME, Effort
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.language.domains import Domain
from lemmacheck.language.points import Witness, fitted, read_point
from lemmacheck.search.obstacles import obstacle
from lemmacheck.search.scheduler import METHODS, Scheduler
from lemmacheck.search.scorer import Finding
from lemmacheck.search.simplify import simplified
from lemmacheck.search.tally import Held
from lemmacheck.trace.reader import Reader, earlier_variables
from lemmacheck.trace.sizes import SizeWalk
from lemmacheck.verify.opinions import Opinion, ask_mpmath
from lemmacheck.verify.rerun import AGREES, rerun

View = Callable[[Statement], Statement]
_VERDICTS = {Outcome.VIOLATED: Verdict.REFUTED, Outcome.UNDEFINED: Verdict.UNDEFINED}
_SIMPLIFYING_OVERTIME = 0.45
"""A share for `Effort.overtime`, which leaves time to certify the witness."""


def check(
    claim: Claim,
    budget: float | None = None,
    seed: int = 0,
    *,
    methods: Collection[str] = METHODS,
    replay: Sequence[Mapping[str, Any]] = (),
) -> Result:
    """Attack a claim.

    `budget` is in seconds, tracing included; without one the check does a fixed amount of work on any machine.
    `methods` limits the search, as to `{"hypothesis"}`. The points in `replay` are tried before anything else.
    """
    if not methods or not METHODS.issuperset(methods):
        raise ClaimError(f"The methods are {methods!r}. Give a set of some of: {', '.join(sorted(METHODS))}.")
    return Check(Reader(claim), Effort(valid_budget(budget)), valid_seed(seed), frozenset(methods)).run(replay)


def valid_budget(budget: Any) -> float | None:
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        raise ClaimError(f"The budget is {budget!r}. Give a positive number of seconds, or leave it out.")
    return None if budget is None else float(budget)


def valid_seed(seed: Any) -> int:
    if not hasattr(seed, "__index__"):
        raise ClaimError(f"The seed is {seed!r}. Give an integer.")
    return int(seed) % 2**64


def evaluate(claim: Claim, given: Mapping[str, Any]) -> Evaluation:
    """The judge's ruling on a claim at one point."""
    statement, point = statement_at(Reader(claim), given)
    if statement is None:
        return Evaluation(
            claim.name, Witness(point), Outcome.INADMISSIBLE, reason="a bound on a size, or a hypothesis on sizes"
        )
    judge = Judge(statement)
    ruling = explain.readable(judge, point, judge.rule(point))
    links = tuple(explain.link_at(link, statement, ruling) for link in statement.links)
    return Evaluation(claim.name, Witness(point), ruling.outcome, links, statement.is_chain, _why(judge, ruling))


def _why(judge: Judge, ruling: Ruling) -> str | None:
    if ruling.outcome == Outcome.UNDEFINED:
        return explain.without_value(judge.statement, ruling)
    if ruling.outcome == Outcome.UNDECIDED:
        return obstacle(judge.statement, ruling)
    return next(iter(judge.unmet(ruling)), None)


def statement_at(reader: Reader, given: Mapping[str, Any]) -> tuple[Statement | None, Point]:
    """A point that a person gave, made exact, and the statement at its sizes; None if they are not admissible."""
    with reader.located():
        point = read_point(given, list(reader.claim.domains))
    statement = reader.at(point, _keep_pace)
    with reader.located():
        return statement, fitted(point, statement) if statement else point


def _keep_pace(steps: int) -> None:
    """Ends a trace that passes a deadline."""
    pace(0)


def adversary(claim: Claim, name: str, point: Point) -> Any:
    """The strategy of a variable's adversary, from its domain as plain Python makes it on floats."""
    domain = claim.domains[name]
    if not isinstance(domain, Domain):
        domain = domain(**Witness(earlier_variables(domain, name, point)).numpy())
    return domain.adversary


@dataclass
class Check:
    """One check of a claim, from its pinned examples to its result."""

    reader: Reader
    effort: Effort
    seed: int
    methods: Collection[str] = METHODS
    reports_survival: ClassVar[bool] = True
    """A survivor is shown to the user, so it is measured, and run in plain Python."""

    def run(self, replay: Sequence[Mapping[str, Any]] = ()) -> Result:
        start, claim = time.perf_counter(), self.reader.claim
        result = Result(claim.name, claim.file, claim.line, Verdict.INCONCLUSIVE, erratum=claim.erratum)
        try:
            with limited(self.effort.overtime(LAST_OVERTIME)):
                result = self._run(replace(result, points=len(claim.examples) + len(replay)), replay)
        except Overrun:
            result = replace(result, reason="the budget ended while a given point was judged; give a larger one")
        return replace(result, seconds=time.perf_counter() - start)

    def _run(self, result: Result, replay: Sequence[Mapping[str, Any]]) -> Result:
        given = []
        for number, method, judge, point in self._given(replay):
            ruling = judge.rule(point) if judge else Ruling(Outcome.INADMISSIBLE, 0, {})
            if judge and ruling.outcome.fails:
                return self.certify(result, Finding(judge.statement, point, ruling.outcome, method, ruling))
            if number and not ruling.outcome.holds:
                result = replace(
                    result, notes=(*result.notes, f"Example {number} is {ruling.outcome}, so it tests nothing.")
                )
            if judge and not judge.statement.vacuous:
                given.append((judge, point, ruling))
        scheduler, ladder = self.scheduler(self.effort)
        for judge, point, ruling in given:
            scheduler.tally.count(judge, point, ruling, alarming=True)
        finding = scheduler.run(measuring=self.reports_survival)
        result = replace(
            result, points=result.points + scheduler.tally.points, evidence=evidence.evidence(scheduler, ladder)
        )
        if finding:
            return self.certify(result, self.simplify(finding))
        result = evidence.concluded(result, scheduler, ladder)
        if not (result.verdict.holds and self.reports_survival):
            return result
        result = self.rerun_survivor(result, scheduler.tally.held_points)
        return evidence.with_closeness(result, scheduler) if result.verdict.holds else result

    def _given(self, replay: Sequence[Mapping[str, Any]]) -> Iterator[tuple[int, str, Judge | None, Point]]:
        """The examples with their numbers, and then the stored points with 0. No judge stands for excluded sizes."""
        examples = self.reader.claim.examples
        for number, given in [*enumerate(examples, 1), *((0, point) for point in replay)]:
            try:
                statement, point = statement_at(self.reader, given)
            except ClaimError:
                if number:
                    raise
                continue  # the claim has changed since the point was stored
            method = PINNED_EXAMPLE if number else STORED_WITNESS
            yield number, method, Judge(statement) if statement else None, point

    def scheduler(self, effort: Effort, view: View = lambda statement: statement) -> tuple[Scheduler, SizeWalk]:
        ladder = SizeWalk(self.reader, effort)
        return Scheduler(
            map(view, ladder), effort, self.seed, self.methods, partial(adversary, self.reader.claim)
        ), ladder

    def simplify(self, finding: Finding, view: View = lambda statement: statement) -> Finding:
        def read(sizes: dict[str, int]) -> Statement | None:
            with suppress(TooLarge):
                if isinstance(statement := self.reader.read(sizes, _keep_pace), Statement):
                    return view(statement)
            return None

        with limited(self.effort.overtime(_SIMPLIFYING_OVERTIME)):
            smaller = simplified(finding, read, self.effort, self.seed)
        return replace(smaller, point=fitted(smaller.point, smaller.statement))

    def rerun(self, statement: Statement, point: Point, ruling: Ruling) -> Opinion:
        return rerun(self.reader.claim.function, statement, point, ruling, assumed=True)

    def rerun_survivor(self, result: Result, held_points: Sequence[Held]) -> Result:
        """`result`, with what plain Python finds at a few points at which the judge found the claim to hold."""
        opinions = []
        for judge, held, ruling, _ in held_points:
            point = fitted(held, judge.statement)
            opinions.append(opinion := self.rerun(judge.statement, point, ruling))
            if opinion.objects:
                return _withheld(result, "that it holds", point, opinion)
        if count := opinions.count(AGREES):
            return replace(result, certificate=f"{AGREES.text} at {count} point{'s' * (count > 1)}")
        return replace(result, certificate=opinions[0].text)

    def certify(self, result: Result, finding: Finding) -> Result:
        """The result for a witness. The judge rules on it afresh, and plain Python and mpmath are asked too."""
        statement, point = finding.statement, fitted(finding.point, finding.statement)
        judge, ruling = Judge(statement), finding.ruling
        with suppress(Overrun):
            ruling = judge.rule(point)
        if ruling is None:
            return evidence.doubted(result, point, "the budget ended before a witness was certified; give a larger one")
        if (certificate := for_witness(statement, point, ruling)) is None:
            return _withheld(result, "that it fails", point, Opinion(f"at a second look the point {ruling.outcome}"))
        opinions = self.rerun(statement, point, ruling), ask_mpmath(judge, point, ruling)
        if objection := next((opinion for opinion in opinions if opinion.objects), None):
            return _withheld(result, "that it fails", point, objection)
        verdict, arithmetic = certificate.verdict, certificate.arithmetic
        ruling = explain.readable(judge, point, ruling)
        links = [explain.link_at(link, statement, ruling) for link in statement.links]
        links = [replace(link, verdict=Verdict.REFUTED) if link.holds_here is False else link for link in links]
        ends = None
        if statement.is_chain and verdict == Verdict.REFUTED:
            with suppress(Overrun):
                links, ends = self._other_links(finding, links)
        return replace(
            result,
            verdict=verdict,
            witness=Witness(point),
            evidence=replace(result.evidence, doubt=None),
            links=tuple(links),
            ends=ends,
            is_chain=statement.is_chain,
            found_by=finding.method,
            certificate=", ".join([f"certified in {arithmetic} arithmetic", *(opinion.text for opinion in opinions)]),
            reason=explain.without_value(statement, ruling) if verdict == Verdict.UNDEFINED else None,
            notes=(*result.notes, *explain.hints(statement, ruling)),
        )

    def _other_links(self, finding: Finding, links: list[LinkResult]) -> tuple[list[LinkResult], LinkResult | None]:
        """A chain is refuted; search its ends and its other links, so that each has a verdict of its own."""
        ends = None
        if finding.statement.ends:
            statement = _only(finding.statement, lambda whole: [whole.ends])
            ruling = Judge(statement).rule(finding.point)
            ends = explain.link_at(finding.statement.ends, statement, ruling)
            if ruling.outcome == Outcome.VIOLATED:
                ends = replace(ends, verdict=Verdict.REFUTED)
            else:
                verdict, found = self._part(lambda whole: [whole.ends])
                ends = replace(ends, verdict=verdict, witness=Witness(found.point) if found else None)
        while open_ := [k for k, link in enumerate(links) if link.verdict is None]:
            verdict, found = self._part(partial(_links, open_))
            if found:
                ruling = Judge(found.statement).rule(found.point)
                seen = [explain.link_at(link, found.statement, ruling).holds_here for link in found.statement.links]
                open_ = [
                    k for k, holds in zip(open_, seen) if holds is (False if verdict == Verdict.REFUTED else None)
                ] or open_
            for k in open_:
                links[k] = replace(links[k], verdict=verdict, witness=Witness(found.point) if found else None)
        return links, ends

    def _part(self, choose: Callable[[Statement], list[Any]]) -> tuple[Verdict, Finding | None]:
        def view(statement: Statement) -> Statement:
            return _only(statement, choose)

        scheduler, _ = self.scheduler(self.effort.extra(DEFAULT_WORK / 2, 0.4), view)
        if finding := scheduler.run():
            return _VERDICTS[finding.outcome], self.simplify(finding, view)
        return Verdict.SURVIVED if scheduler.tally.earns_survival else Verdict.INCONCLUSIVE, None


def _withheld(result: Result, finding: str, point: Point, objection: Opinion) -> Result:
    """No verdict is given when two ways of computing disagree."""
    where = f" at {point_text.point(point)}" if point else ""
    reason = (
        f"the judge finds {finding}{where}, but {objection.text}. lemmacheck may have misread it; please report this"
    )
    return evidence.doubted(result, point, reason)


def _links(numbers: list[int], statement: Statement) -> list[Link]:
    return [statement.links[k] for k in numbers if k < len(statement.links)]


def _only(statement: Statement, choose: Callable[[Statement], list[Any]]) -> Statement:
    links = tuple(filter(None, choose(statement)))
    empty = not any(math.prod(statement.nodes[link.node].shape) for link in links)
    return replace(statement, links=links, ends=None, vacuous=empty)
