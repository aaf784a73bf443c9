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
from lemmacheck.errors import ClaimError
from lemmacheck.graphs.causes import unmet
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness, fitted
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.obstacles import obstacle
from lemmacheck.search.sampled_judge import FINAL, SampledJudge, SampledRuling, judge_of
from lemmacheck.search.tally import Held
from lemmacheck.trace.reader import Reader
from lemmacheck.verify.opinions import Opinion, ask_mpmath
from lemmacheck.verify.replay import REPRODUCED, replay
from lemmacheck.verify.rerun import AGREES, rerun

_IN_RANGE = "every run stays in its stated range"


def evaluate(claim: Claim, given: Mapping[str, object]) -> Evaluation:
    """The judge's ruling on a claim at one point."""
    statement, point = Reader(claim).statement_at(given)
    if statement is None:
        reason = "a bound on a size, or a hypothesis on sizes"
        return Evaluation(claim.name, Witness(point), Outcome.INADMISSIBLE, reason=reason)
    judge = judge_of(statement)
    ruling = explain.readable(judge, point, judge.rule(point))
    if isinstance(ruling, SampledRuling) and ruling.error:
        raise ClaimError(ruling.error)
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
    if isinstance(finding.ruling, SampledRuling):
        return _rejection(reader, finding, point, result)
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
    return replace(
        _with_witness(result, certificate.verdict, finding, point, ruling),
        certificate=", ".join([evidence.certified(certificate), *(opinion.text for opinion in opinions)]),
        trusted=certificate.trusted,
        reason=_why(judge, ruling),
    )


def _with_witness(result: Result, verdict: Verdict, finding: Finding, point: Point, ruling: Ruling) -> Result:
    statement, false = finding.statement, verdict if verdict.is_false else Verdict.REFUTED
    links = (explain.link_at(link, statement, ruling) for link in statement.links)
    return replace(
        result,
        verdict=verdict,
        witness=Witness(point),
        evidence=replace(result.evidence, doubt=None),
        links=tuple(replace(link, verdict=false) if link.holds_here is False else link for link in links),
        is_chain=statement.is_chain,
        found_by=finding.method,
        notes=(*result.notes, *explain.hints(statement, ruling)),
    )


def retested(finding: Finding) -> SampledRuling | None:
    """The ruling of a test on samples that had no part in the choice of the point, if that rejects the claim."""
    with suppress(Overrun):
        ruling = SampledJudge(finding.statement, FINAL).rule(finding.point)
        if isinstance(ruling, SampledRuling) and ruling.outcome == Outcome.VIOLATED:
            return ruling
    return None


def _rejection(reader: Reader, finding: Finding, point: Point, result: Result) -> Result:
    if (ruling := retested(finding)) is None:
        reason = "samples point to a violation, and a test on fresh ones did not confirm it; give a larger budget"
        return evidence.doubted(result, point, reason)
    if (opinion := _in_plain_python(reader, finding.statement, point, ruling)).objects:
        return _withheld(result, "that it fails", point, opinion)
    count = max(samples.moments.count for samples in ruling.samples)
    test = f"rejected on {count:,} fresh samples in floats, with a chance of error below {FINAL.risk:g}"
    return replace(
        _with_witness(result, Verdict.REJECTED, finding, point, ruling),
        certificate=f"{test} (trusting that {_IN_RANGE}), {opinion.text}",
        trusted=(_IN_RANGE,),
        reason=None,
    )


def rerun_survivor(reader: Reader, result: Result, held_points: Sequence[Held]) -> Result:
    """`result`, with what plain Python finds at a few points at which the judge found the claim to hold."""
    opinions = []
    for judge, held, ruling, _ in held_points:
        point = fitted(held, judge.statement)
        opinions.append(opinion := _in_plain_python(reader, judge.statement, point, ruling))
        if opinion.objects:
            return _withheld(result, "that it holds", point, opinion)
    found = [f"{AGREES.text} at {count} point{'s' * (count > 1)}"] if (count := opinions.count(AGREES)) else []
    found += [REPRODUCED.text] if REPRODUCED in opinions else []
    return replace(result, certificate=", ".join(filter(None, [result.certificate, *(found or [opinions[0].text])])))


def _in_plain_python(reader: Reader, statement: Statement, point: Point, ruling: Ruling) -> Opinion:
    options = reader.options
    if isinstance(ruling, SampledRuling):
        return replay(reader.plain_function, statement, {**point, **options.fixed}, ruling)
    return rerun(reader.plain_function, statement, {**point, **options.fixed}, ruling, assumed=not options.dropped)


def _withheld(result: Result, finding: str, point: Point, objection: Opinion) -> Result:
    """No verdict is given when two ways of computing disagree."""
    where = f" at {point_text.point(point)}" if point else ""
    reason = f"the judge finds {finding}{where}, but {objection.text}"
    return evidence.doubted(result, point, f"{reason}. lemmacheck may have misread it; please report this")
