"""What a search shows when it has found no witness: the evidence, and the verdict that it supports."""

import math
from dataclasses import replace

from lemmacheck import explain
from lemmacheck.points import fitted
from lemmacheck.result import Approach, Evidence, LinkResult, Result, Verdict, Witness
from lemmacheck.search.campaign import Campaign
from lemmacheck.trace.ladder import Ladder


def evidence(campaign: Campaign, ladder: Ladder) -> Evidence:
    tally = campaign.tally
    return Evidence(
        tally.admissible,
        tally.held,
        tally.ties,
        tally.undecided,
        tally.hypothesis_examples,
        tuple(sorted((sizes for sizes in campaign.covered if sizes), key=lambda sizes: list(sizes.values()))),
        tuple(ladder.skipped),
        ladder.complete or campaign.covered == [{}],
    )


def concluded(result: Result, campaign: Campaign, ladder: Ladder) -> Result:
    """`result`, with the verdict of a search that found nothing."""
    if not campaign.tally.held:
        return replace(result, verdict=Verdict.INCONCLUSIVE, reason=_obstacle(campaign))
    proved = campaign.exhausted and campaign.all_proved and ladder.complete
    verdict = Verdict.PROVED if proved else Verdict.SURVIVED
    return _at_closest(replace(result, verdict=verdict, notes=(*result.notes, *_caveats(campaign))), campaign)


def _caveats(campaign: Campaign) -> list[str]:
    notes = []
    if doubts := campaign.tally.doubts:
        notes.append(f"At {doubts} points floats saw a violation that the judge could neither certify nor rule out.")
    if any(front.arena.space.completion.unsolved for front in campaign.fronts):
        notes.append("An equation could not be solved, so only special points met it. Substitute it by hand.")
    return notes


def _at_closest(result: Result, campaign: Campaign) -> Result:
    if (closest := campaign.closest()) is None:
        return result
    judge, point, ruling = closest
    statement, ruling = judge.statement, explain.readable(judge, point, ruling)
    links = (replace(explain.link_at(link, statement, ruling), verdict=result.verdict) for link in statement.links)
    margin, lowest = judge.margin(ruling), min((front.arena.lowest for front in campaign.fronts), default=math.inf)
    if margin is None and lowest < 1:  # the relation is no single comparison, so floats have to say
        margin = lowest
    approach = None if margin is None else Approach(abs(margin), Witness(fitted(point, statement)))
    ends = statement.ends
    return replace(
        result,
        links=tuple(links),
        ends=LinkResult(ends.op, ends.line, ends.texts, result.verdict) if ends else None,
        is_chain=statement.is_chain,
        evidence=replace(result.evidence, closest=approach),
    )


def _obstacle(campaign: Campaign) -> str:
    tally = campaign.tally
    if not campaign.covered:
        if campaign.vacuous:
            return "the conclusion compares nothing: its arrays are empty at every size"
        return "no size is admissible" if campaign.exhausted else "the budget ended before the claim had been read"
    if tally.undecided:
        return (
            f"the judge could decide none of the {tally.undecided} points that may be admissible: "
            "their numbers are too large, or too close to a tie that matters"
        )
    if tally.unmet:
        commonest = max(tally.unmet, key=tally.unmet.__getitem__)
        return f"no admissible point was found; the hypothesis that failed most often is {commonest}"
    if tally.unplaced:
        return "no exact point could be made: a bound has no value, or is too large to compute"
    if tally.admissible and not tally.inadmissible:
        return "the budget ended before the judge had seen a point"
    return "no admissible point was found"
