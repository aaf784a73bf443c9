"""From a point to a result. The core gives the verdict, and the second opinions may withhold it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from lemmacheck.checks import evidence, explain
from lemmacheck.checks.result import Evaluation, Result, Verdict
from lemmacheck.core.certificate import for_witness
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.pace import Overrun
from lemmacheck.core.statement import Point, Statement
from lemmacheck.graphs.causes import unmet
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness, fitted
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.obstacles import obstacle
from lemmacheck.search.tally import Held
from lemmacheck.trace.reader import Reader
from lemmacheck.verify.opinions import Opinion, ask_mpmath
from lemmacheck.verify.rerun import AGREES, rerun


def evaluate(claim: Claim, given: Mapping[str, object]) -> Evaluation:
    """The judge's ruling on a claim at one point."""
    statement, point = Reader(claim).statement_at(given)
    if statement is None:
        reason = "a bound on a size, or a hypothesis on sizes"
        return Evaluation(claim.name, Witness(point), Outcome.INADMISSIBLE, reason=reason)
    judge = Judge(statement)
    ruling = explain.readable(judge, point, judge.rule(point))
    links = tuple(explain.link_at(link, statement, ruling) for link in statement.links)
    return Evaluation(claim.name, Witness(point), ruling.outcome, links, statement.is_chain, _why(judge, ruling))


def _why(judge: Judge, ruling: Ruling) -> str | None:
    if ruling.outcome == Outcome.UNDEFINED:
        return explain.without_value(judge.statement, ruling)
    if ruling.outcome == Outcome.UNDECIDED:
        return obstacle(judge.statement, ruling)
    return next(iter(unmet(judge.statement, ruling)), None)


def certify(reader: Reader, finding: Finding, result: Result) -> Result:
    """`result`, with a witness. The judge rules on it afresh, and plain Python and mpmath are asked too."""
    statement, point = finding.statement, fitted(finding.point, finding.statement)
    judge, ruling = Judge(statement), finding.ruling
    with suppress(Overrun):
        ruling = judge.rule(point)
    if ruling is None:
        return evidence.doubted(result, point, "the budget ended before a witness was certified; give a larger one")
    if (certificate := for_witness(statement, point, ruling)) is None:
        return _withheld(result, "that it fails", point, Opinion(f"at a second look the point {ruling.outcome}"))
    opinions = _in_plain_python(reader, statement, point, ruling), ask_mpmath(judge, point, ruling)
    if objection := next((opinion for opinion in opinions if opinion.objects), None):
        return _withheld(result, "that it fails", point, objection)
    ruling = explain.readable(judge, point, ruling)
    links = (explain.link_at(link, statement, ruling) for link in statement.links)
    return replace(
        result,
        verdict=certificate.verdict,
        witness=Witness(point),
        evidence=replace(result.evidence, doubt=None),
        links=tuple(replace(link, verdict=Verdict.REFUTED) if link.holds_here is False else link for link in links),
        is_chain=statement.is_chain,
        found_by=finding.method,
        certificate=", ".join([evidence.certified(certificate), *(opinion.text for opinion in opinions)]),
        trusted=certificate.trusted,
        reason=_why(judge, ruling),
        notes=(*result.notes, *explain.hints(statement, ruling)),
    )


def rerun_survivor(reader: Reader, result: Result, held_points: Sequence[Held]) -> Result:
    """`result`, with what plain Python finds at a few points at which the judge found the claim to hold."""
    opinions = []
    for judge, held, ruling, _ in held_points:
        point = fitted(held, judge.statement)
        opinions.append(opinion := _in_plain_python(reader, judge.statement, point, ruling))
        if opinion.objects:
            return _withheld(result, "that it holds", point, opinion)
    count = opinions.count(AGREES)
    found = f"{AGREES.text} at {count} point{'s' * (count > 1)}" if count else opinions[0].text
    return replace(result, certificate=", ".join(filter(None, [result.certificate, found])))


def _in_plain_python(reader: Reader, statement: Statement, point: Point, ruling: Ruling) -> Opinion:
    options = reader.options
    return rerun(reader.plain_function, statement, {**point, **options.fixed}, ruling, assumed=not options.dropped)


def _withheld(result: Result, finding: str, point: Point, objection: Opinion) -> Result:
    """No verdict is given when two ways of computing disagree."""
    where = f" at {point_text.point(point)}" if point else ""
    reason = f"the judge finds {finding}{where}, but {objection.text}"
    return evidence.doubted(result, point, f"{reason}. lemmacheck may have misread it; please report this")
