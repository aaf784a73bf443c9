"""What a search shows besides a witness: the evidence, and the verdict that this supports."""

from contextlib import suppress
from dataclasses import replace

from lemmacheck.checks import explain
from lemmacheck.checks.result import Approach, Evidence, LinkResult, Result, Verdict
from lemmacheck.core.certificate import EXHAUSTION, Certificate
from lemmacheck.core.pace import Overrun
from lemmacheck.core.statement import Point
from lemmacheck.language import point_text
from lemmacheck.language.points import Witness, fitted
from lemmacheck.search.judge_queue import USUAL_BITS
from lemmacheck.search.ranges import follows_from_ranges
from lemmacheck.search.scheduler import Searched
from lemmacheck.search.tally import Tally
from lemmacheck.trace.sizes import SizeWalk

UNSOLVED = "could not be solved, so only special points met it."
_SAMPLED = "An expectation was sampled, so an error that is small beside the spread of its samples would go unseen."


def concluded(result: Result, searched: Searched, walk: SizeWalk) -> Result:
    """`result`, with what was tried; and with the verdict, if the search found nothing."""
    tally = searched.tally
    unreached = [] if searched.finding else walk.unreached()
    evidence = Evidence(
        sizes=tuple(sorted((sizes for sizes in searched.covered if sizes), key=lambda sizes: list(sizes.values()))),
        skipped=(*walk.skipped, *((sizes, "the search ended before it was reached") for sizes in unreached)),
        all_sizes=walk.complete or searched.covered == [{}],
        doubt=Witness(tally.doubt.point) if tally.doubt else None,
    )
    result = counted(replace(result, evidence=evidence), tally)
    if searched.finding:
        return result
    if not tally.earns_survival:
        return replace(result, reason=shortfall(tally) or _untested(searched))
    notes = [f"{tally.unsolved} {UNSOLVED}"] if tally.unsolved else []
    notes += [_SAMPLED] if tally.sampled else []
    return replace(result, verdict=Verdict.SURVIVED, notes=(*result.notes, *notes))


def counted(result: Result, tally: Tally) -> Result:
    """`result`, with the counts of one more search."""
    before = result.evidence
    evidence = replace(
        before,
        admissible=before.admissible + tally.admissible,
        judged=before.judged + tally.held,
        ties=before.ties + tally.ties,
        undecided=before.undecided + tally.undecided,
        hypothesis_examples=before.hypothesis_examples + tally.hypothesis_examples,
    )
    return replace(result, points=result.points + tally.points, evidence=evidence)


def certified(certificate: Certificate) -> str:
    trusting = f" (trusting that {', and that '.join(certificate.trusted)})" if certificate.trusted else ""
    if certificate.methods in ((), (EXHAUSTION,)):
        every = "every point of the finite domain was " if certificate.methods else ""
        return f"{every}certified in {certificate.arithmetic} arithmetic{trusting}"
    *first, last = certificate.methods
    return f"proved by {', '.join(first)}{' and ' if first else ''}{last}{trusting}"


def doubted(result: Result, point: Point, reason: str | None) -> Result:
    """`result`, with no verdict because of one point."""
    kept = replace(result.evidence, doubt=Witness(point))
    return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason, evidence=kept, certificate=None)


def shortfall(tally: Tally) -> str | None:
    """Why the points that the judge saw do not earn `survived`. None if they do, or if none was admissible."""
    if doubt := tally.doubt:
        return f"it looks false{_where(doubt.point)}, but the judge cannot decide that: {doubt.obstacle}"
    if tally.few_solutions:
        return (
            f"the equation in {tally.unsolved} could not be solved, and {'few' if tally.held else 'no'} exact points "
            "were found that meet it. Solve it for one variable by hand"
        )
    if tally.typical and not tally.decided_enough:
        share = "too few of the ordinary points" if tally.held else "no point"
        return f"the judge could decide {share}; for example{_where(tally.typical.point)}, {tally.typical.obstacle}"
    return None


def _where(point: Point) -> str:
    return f" at {point_text.point(point, exact=False)}" if point else ""


def _untested(searched: Searched) -> str:
    """Why the judge saw no admissible point."""
    tally = searched.tally
    if searched.vacuous and not searched.covered:
        return "the conclusion compares nothing: its arrays are empty at every size"
    if searched.exhausted and not searched.covered:
        return "no size is admissible"
    if tally.unmet:
        commonest = tally.unmet.most_common(1)[0][0]
        return f"no admissible point was found; the hypothesis that failed most often is {commonest}"
    if tally.unplaced:
        return "no exact point could be made: a bound has no value, or is too large to compute"
    if searched.exhausted or (tally.points and not tally.admissible):
        return "no admissible point was found"
    if searched.covered or searched.overran:
        return "the budget is too short for the judge to see a point; give a larger one, or use smaller sizes"
    return "the budget ended before the claim had been read; give a larger one, or use smaller sizes"


def _vacuity(tally: Tally) -> list[str]:
    """A warning, if the largest sampled statement says no more than `between=` does."""
    with suppress(Overrun):
        if tally.sampled and follows_from_ranges(statement := tally.sampled[-1].judge.statement):
            where = _where(dict(statement.sizes))
            return [f"It seems to hold{where} whatever the run does within its stated range, so it tests no algorithm."]
    return []


def with_closeness(result: Result, searched: Searched) -> Result:
    """Adds how close each inequality came, and the values of all the links where one came closest."""
    found = searched.closeness
    approaches = tuple(
        Approach(near.margin, Witness(fitted(near.point, near.judge.statement)), source, near.zeroed)
        for source, near in found.items()
    )
    closest = min(approaches, key=lambda approach: approach.margin, default=None)
    judge, point, ruling, _ = searched.tally.held_points[-1]
    if closest is None and all(link.op == "==" for link in judge.statement.links):
        closest = Approach(0.0, Witness(fitted(point, judge.statement)))
    elif closest and (near := found[closest.inequality]).point is not point:
        with suppress(Overrun):
            if (there := near.judge.rule(near.point, quick=True, most_bits=USUAL_BITS)).outcome.holds:
                judge, point, ruling = near.judge, near.point, there
    statement, ruling, whole = judge.statement, explain.readable(judge, point, ruling), judge.statement.ends
    links = (replace(explain.link_at(link, statement, ruling), verdict=result.verdict) for link in statement.links)
    return replace(
        result,
        links=tuple(links),
        ends=LinkResult(whole.op, whole.line, whole.texts, result.verdict) if whole else None,
        is_chain=statement.is_chain,
        notes=(*result.notes, *_vacuity(searched.tally)),
        evidence=replace(result.evidence, closest=closest, approaches=approaches),
    )
