"""`check`: read a claim, search it, and put what the judge said into a result."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real

from lemmacheck.checks import evidence, explain
from lemmacheck.checks.certify import certify, rerun_survivor, retested
from lemmacheck.checks.proving import METHODS, PROOF, Proving, contradicted
from lemmacheck.checks.result import PINNED_EXAMPLE, STORED_WITNESS, LinkResult, Result, Verdict
from lemmacheck.checks.searching import View, only, search_claim, simplify
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.pace import Overrun, limited
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.effort import DEFAULT_WORK, LAST_OVERTIME, Effort, collecting_seldom
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.sampled_judge import SampledRuling, judge_of
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.search.tally import Tally
from lemmacheck.trace.reader import Reader

Points = Sequence[Mapping[str, object]]


def check(
    claim: Claim, budget: float | None = None, seed: int = 0, *, methods: Collection[str] = METHODS, replay: Points = ()
) -> Result:
    """Attack a claim, and try to prove it.

    `budget` is in seconds, tracing included; without one the check does a fixed amount of work on any machine.
    `methods` limits the check: `{"proof"}` only proves, and a set without "proof" only searches.
    The points in `replay` are tried before anything else.
    """
    if not methods or not METHODS.issuperset(methods):
        raise ClaimError(f"The methods are {methods!r}. Give a set of some of: {', '.join(sorted(METHODS))}.")
    reader, effort = Reader(claim), Effort(valid_budget(budget))
    return run_check(reader, effort, SearchOptions(valid_seed(seed), frozenset(methods), measuring=True), replay)


def valid_budget(budget: float | None) -> float | None:
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        raise ClaimError(f"The budget is {budget!r}. Give a positive number of seconds, or leave it out.")
    return None if budget is None else float(budget)


def valid_seed(seed: int) -> int:
    if not hasattr(seed, "__index__"):
        raise ClaimError(f"The seed is {seed!r}. Give an integer.")
    return int(seed) % 2**64


def run_check(reader: Reader, effort: Effort, options: SearchOptions, replay: Points = ()) -> Result:
    """Without `options.measuring`, only the verdict is wanted: not the closeness of a survivor, nor each link's own."""
    start = time.perf_counter()
    result = replace(Result.blank(reader.claim), points=len(reader.claim.examples) + len(replay))
    try:
        with limited(effort.overtime(LAST_OVERTIME)), collecting_seldom():
            result = _run(reader, effort, options, replay, result)
    except Overrun:
        result = replace(result, reason="the budget ended while a given point was judged; give a larger one")
    return replace(result, seconds=time.perf_counter() - start)


def _run(reader: Reader, effort: Effort, options: SearchOptions, replay: Points, result: Result) -> Result:
    tally = Tally()
    for number, statement, point in _given(reader, replay):
        judge = statement and judge_of(statement)
        ruling = judge.rule(point) if judge else Ruling(Outcome.INADMISSIBLE, 0, {})
        if statement and ruling.outcome.fails:
            finding = Finding(statement, point, ruling.outcome, PINNED_EXAMPLE if number else STORED_WITNESS, ruling)
            return refutation(reader, finding, result, effort, options)
        if number and not ruling.outcome.holds:
            result = replace(
                result, notes=(*result.notes, f"Example {number} is {ruling.outcome}, so it tests nothing.")
            )
        if judge and not judge.statement.vacuous:
            tally.count(judge, point, ruling, alarming=True)

    proving, searching = Proving(reader, effort, options.methods), frozenset(options.methods) - {PROOF}
    if not searching and not proving.proves_alone():
        return proving.unproved(result)
    options = replace(options, methods=searching)
    searched, walk = search_claim(reader, effort, replace(options, pause=proving.pause), proving.noted, tally)
    if tally.error and not reader.varied:
        raise ClaimError(tally.error)
    result = evidence.concluded(result, searched, walk)
    if searched.finding and proving.covers(searched.finding):
        return contradicted(result, searched.finding)
    if searched.finding:
        return refutation(reader, simplify(reader, searched.finding, effort, options.seed), result, effort, options)
    result = proving.concluded(result, searched, walk)
    if result.verdict.holds and options.measuring and tally.held_points:
        result = rerun_survivor(reader, result, tally.points_to_rerun)
        if result.verdict.holds:
            return proving.with_links(evidence.with_closeness(result, searched), searched)
    return result


def _given(reader: Reader, replay: Points) -> Iterator[tuple[int, Statement | None, Point]]:
    """The examples with their numbers, and then the stored points with 0."""
    for number, example in enumerate(reader.claim.examples, 1):
        yield number, *reader.statement_at(example)
    for stored in replay:
        with suppress(ClaimError):  # the claim has changed since the point was stored
            yield 0, *reader.statement_at(stored)


def refutation(reader: Reader, finding: Finding, result: Result, effort: Effort, options: SearchOptions) -> Result:
    """Certify a witness. If it refutes a chain, search the ends and the other links, so that each has a verdict."""
    result = certify(reader, finding, result)
    if not (result.is_chain and result.verdict == Verdict.REFUTED and options.measuring):
        return result

    def search_part(view: View) -> tuple[Verdict, Finding | None]:
        searched, _ = search_claim(reader, effort.extra(DEFAULT_WORK / 2, 0.4), replace(options, measuring=False), view)
        if (found := searched.finding) is None:
            return Verdict.SURVIVED if searched.tally.earns_survival else Verdict.INCONCLUSIVE, None
        if isinstance(found.ruling, SampledRuling):
            return (Verdict.REJECTED, found) if retested(found) else (Verdict.INCONCLUSIVE, None)
        verdict = Verdict.REFUTED if found.outcome == Outcome.VIOLATED else Verdict.UNDEFINED
        return verdict, simplify(reader, found, effort, options.seed, view)

    with suppress(Overrun):
        ends = _ends(finding, search_part)
        return replace(result, links=_other_links(list(result.links), search_part), ends=ends)
    return result


SearchPart = Callable[[View], tuple[Verdict, Finding | None]]


def _ends(finding: Finding, search_part: SearchPart) -> LinkResult | None:
    def view(statement: Statement) -> Statement:
        return only(statement, [statement.ends] if statement.ends else [])

    if finding.statement.ends is None:
        return None
    ruling = Judge(view(finding.statement)).rule(finding.point)
    ends = explain.link_at(finding.statement.ends, finding.statement, ruling)
    verdict, found = (Verdict.REFUTED, None) if ruling.outcome == Outcome.VIOLATED else search_part(view)
    return replace(ends, verdict=verdict, witness=Witness(found.point) if found else None)


def _other_links(links: list[LinkResult], search_part: SearchPart) -> tuple[LinkResult, ...]:
    def view(numbers: list[int], statement: Statement) -> Statement:
        chosen: list[Link] = [statement.links[k] for k in numbers if k < len(statement.links)]
        return only(statement, chosen)

    while pending := [k for k, link in enumerate(links) if link.verdict is None]:
        verdict, found = search_part(partial(view, pending))
        if found:
            ruling = judge_of(found.statement).rule(found.point)
            seen = [explain.link_at(link, found.statement, ruling).holds_here for link in found.statement.links]
            failure = False if verdict.is_false else None
            pending = [k for k, holds in zip(pending, seen) if holds is failure] or pending
        for k in pending:
            links[k] = replace(links[k], verdict=verdict, witness=Witness(found.point) if found else None)
    return tuple(links)
