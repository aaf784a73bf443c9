"""`check`: read a claim, search it, and put what the judge said into a result."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

from lemmacheck import explain, survey
from lemmacheck.claim import Claim
from lemmacheck.domains import Domain
from lemmacheck.effort import DEFAULT_WORK, Effort
from lemmacheck.errors import ClaimError
from lemmacheck.judge import Judge, Outcome
from lemmacheck.points import fitted, read_point
from lemmacheck.result import Evaluation, LinkResult, Result, Verdict, Witness
from lemmacheck.search.arena import Finding
from lemmacheck.search.campaign import METHODS, Campaign
from lemmacheck.search.simplify import simplified
from lemmacheck.statement import Link, Point, Statement
from lemmacheck.trace.ladder import Ladder
from lemmacheck.trace.reader import Reader, earlier_variables

_VERDICTS = {Outcome.VIOLATED: Verdict.REFUTED, Outcome.UNDEFINED: Verdict.UNDEFINED}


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
    reason = explain.without_value(statement, ruling) if ruling.outcome == Outcome.UNDEFINED else None
    links = tuple(explain.link_at(link, statement, ruling) for link in statement.links)
    return Evaluation(
        claim.name, Witness(point), ruling.outcome, links, statement.is_chain, reason or judge.unmet(ruling)
    )


def statement_at(reader: Reader, given: Mapping[str, Any]) -> tuple[Statement | None, Point]:
    """A point that a person gave, made exact, and the statement at its sizes; None if they are not admissible."""
    with reader.located():
        point = read_point(given, list(reader.claim.domains))
    statement = reader.at(point)
    with reader.located():
        return statement, fitted(point, statement) if statement else point


def adversary(claim: Claim, name: str, point: Point) -> Any:
    """The strategy of a variable's adversary, from its domain as plain Python makes it on floats."""
    domain = claim.domains[name]
    if not isinstance(domain, Domain):
        domain = domain(**Witness(earlier_variables(domain, name, point)).numpy())
    return domain.adversary


@dataclass
class Check:
    reader: Reader
    effort: Effort
    seed: int
    methods: Collection[str] = METHODS

    def run(self, replay: Sequence[Mapping[str, Any]] = ()) -> Result:
        start, claim = time.perf_counter(), self.reader.claim
        finding, held, notes = self._try_given(replay)
        result = Result(claim.name, claim.file, claim.line, Verdict.INCONCLUSIVE, erratum=claim.erratum)
        result = replace(result, points=len(claim.examples) + len(replay), notes=tuple(notes))
        if finding is None:
            campaign, ladder, finding = self.search(self.effort)
            campaign.tally.held += held
            campaign.tally.admissible += held
            points = result.points + campaign.tally.points
            result = replace(result, points=points, evidence=survey.evidence(campaign, ladder))
            if finding:
                finding = self.simplify(finding)
            else:
                result = survey.concluded(result, campaign, ladder)
        return replace(self.certify(result, finding) if finding else result, seconds=time.perf_counter() - start)

    def _try_given(self, replay: Sequence[Mapping[str, Any]]) -> tuple[Finding | None, int, list[str]]:
        """A witness among the examples and stored points, how many of them held, and notes on those that did not."""
        held, notes = 0, list[str]()
        for number, given in enumerate([*self.reader.claim.examples, *replay], 1):
            pinned = number <= len(self.reader.claim.examples)
            try:
                statement, point = statement_at(self.reader, given)
            except ClaimError:
                if pinned:
                    raise
                continue  # the claim has changed since the point was stored
            outcome = Judge(statement).rule(point).outcome if statement else Outcome.INADMISSIBLE
            if statement and outcome.fails:
                method = "a pinned example" if pinned else "a stored witness"
                return Finding(statement, point, outcome, method), held, notes
            held += outcome.holds and statement is not None and not statement.vacuous
            if pinned and not outcome.holds:
                notes.append(f"Example {number} is {outcome}, so it tests nothing.")
        return None, held, notes

    def search(
        self, effort: Effort, view: Callable[[Statement], Statement] = lambda statement: statement
    ) -> tuple[Campaign, Ladder, Finding | None]:
        ladder = Ladder(self.reader, effort)
        campaign = Campaign(map(view, ladder), effort, self.seed, self.methods, partial(adversary, self.reader.claim))
        return campaign, ladder, campaign.run()

    def simplify(
        self, finding: Finding, view: Callable[[Statement], Statement] = lambda statement: statement
    ) -> Finding:
        def read(sizes: dict[str, int]) -> Statement | None:
            statement = self.reader.read(sizes)
            return view(statement) if isinstance(statement, Statement) else None

        smaller = simplified(finding, read, self.effort, self.seed)
        return replace(smaller, point=fitted(smaller.point, smaller.statement))

    def certify(self, result: Result, finding: Finding) -> Result:
        """The result for a witness. The judge rules on it afresh, and mpmath is asked too."""
        statement, point = finding.statement, fitted(finding.point, finding.statement)
        judge = Judge(statement)
        ruling = judge.rule(point)
        opinion = judge.second_opinion(point, ruling)
        if not ruling.outcome.fails or opinion.objects:
            reason = f"the judge found a violation at {Witness(point).text()}, but {opinion.text}; please report this"
            return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason)
        verdict, arithmetic = _VERDICTS[ruling.outcome], "rational" if judge.is_rational(ruling) else "ball"
        ruling = explain.readable(judge, point, ruling)
        links = [explain.link_at(link, statement, ruling) for link in statement.links]
        links = [replace(link, verdict=Verdict.REFUTED) if link.holds_here is False else link for link in links]
        ends = None
        if statement.is_chain and verdict == Verdict.REFUTED:
            links, ends = self._other_links(finding, links)
        return replace(
            result,
            verdict=verdict,
            witness=Witness(point),
            links=tuple(links),
            ends=ends,
            is_chain=statement.is_chain,
            found_by=finding.method,
            certificate=f"certified in {arithmetic} arithmetic, {opinion.text}",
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

        campaign, _, finding = self.search(self.effort.extra(DEFAULT_WORK / 2, 0.4), view)
        if finding:
            return _VERDICTS[finding.outcome], self.simplify(finding, view)
        return Verdict.SURVIVED if campaign.tally.held else Verdict.INCONCLUSIVE, None


def _links(numbers: list[int], statement: Statement) -> list[Link]:
    return [statement.links[k] for k in numbers if k < len(statement.links)]


def _only(statement: Statement, choose: Callable[[Statement], list[Any]]) -> Statement:
    links = tuple(filter(None, choose(statement)))
    empty = not any(math.prod(statement.nodes[link.node].shape) for link in links)
    return replace(statement, links=links, ends=None, vacuous=empty)
