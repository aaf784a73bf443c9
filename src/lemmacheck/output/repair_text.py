"""The results of `sharpen` and `audit`, as people read them."""

import os
from fractions import Fraction

from lemmacheck.checks.auditing.findings import Audit, Constant, Row, Sensitivity
from lemmacheck.checks.result import Evidence, Result, Verdict
from lemmacheck.checks.sharpening.edge import Edge, Turn
from lemmacheck.language.point_text import number, point, sizes
from lemmacheck.output import text

_LISTED = 4


def edge_lines(edge: Edge) -> list[str]:
    word = "EDGE" if edge.turns else "NO TURN" if edge.tried else "INCONCLUSIVE"
    lines = [f"{word}  {edge.name}  {os.path.basename(edge.file)}:{edge.line}"]
    lines += [f"  {edge.variable} stands for {edge.literal}"] if edge.literal else []
    if len(edge.turns) > 1:
        lines.append(f"  more than one turn along {edge.variable}: {len(edge.turns)} were seen")
    for turn in sorted(edge.turns[:_LISTED], key=lambda turn: turn.refuted_at):
        lines += [*[""] * (len(edge.turns) > 1), *_turn(edge.variable, turn)]
    if rest := sorted(sorted((turn.refuted_at, turn.survives_at)) for turn in edge.turns[_LISTED:]):
        intervals = (f"[{number(a)}, {number(b)}]" for a, b in rest)
        lines += ["", f"  further turns lie in {', '.join(intervals)}"]
    if edge.everywhere:
        lines += _no_turn(edge, edge.everywhere)
    if not edge.tried:
        lines.append(f"  no value of {edge.variable} could be tested: {edge.obstacle}")
    elif not edge.finished:
        lines.append("  The budget ended before the search did. A larger one may move a turn, or find another.")
    return lines


def _turn(variable: str, turn: Turn) -> list[str]:
    refuted, survives = (f"{variable} = {number(x)}" for x in (turn.refuted_at, turn.survives_at))
    width, proved = max(len(refuted), len(survives)), turn.evidence.verdict == Verdict.PROVED
    lines = [
        f"  the claim fails {turn.fails} the turn, and survives {'above' if turn.fails == 'below' else 'below'} it",
        f"    {turn.refutation.verdict + ' at':<12} {refuted:<{width}}   {turn.refutation.certificate}",
        f"    {'survives at':<12} {survives:<{width}}   "
        + ("proved at this value; evidence only for those beyond" if proved else _evidence(turn.evidence)),
    ]
    lines += [f"    witness      {point(turn.refutation.witness)}"] if turn.refutation.witness else []
    lines += [f"                 {turn.refutation.reason}"] if turn.refutation.reason else []
    lines += [f"    a guess      the turn is at {turn.guess}"] if turn.guess else []
    return lines + [f"    {caveat}" for caveat in _caveats(turn)]


def _caveats(turn: Turn) -> list[str]:
    """Why the turn may not lie where it is shown."""
    lines = [] if turn.narrow else ["The two values could not be brought closer."]
    if turn.at_the_horizon:
        lines.append("The witness is as extreme as the search goes, so the true turn may lie further on.")
    for name in turn.moving_with:
        size = turn.refutation.witness[name] if turn.refutation.witness else "its top"
        lines.append(f"The value is still moving with {name}: it is that of {name} = {size}, and may go further.")
    return lines


def _evidence(result: Result) -> str:
    others = "" if result.evidence.all_sizes or not result.evidence.sizes else "; other sizes were not tried"
    return f"evidence, not a proof: {_searched(result.evidence)}{others}"


def _no_turn(edge: Edge, result: Result) -> list[str]:
    first, last = (number(x) for x in (edge.tried[0], edge.tried[-1]))
    values = f"at the {len(edge.tried)} values of {edge.variable} that were tried, from {first} to {last}"
    if result.verdict.holds:
        return [f"  no turn: the claim survives {values}", "  This is evidence, not a proof."]
    witness = [f"  as at {point(result.witness)}; {result.certificate}"] if result.witness else []
    return [f"  no turn: the claim fails {values}", *witness]


def row_lines(row: Row, width: int) -> list[str]:
    result, details = row.result, [row.remark] if row.remark else []
    if row.witness is not None:
        status = f"needed: {result.verdict} at {point(row.witness)}"
        details = [*filter(None, [result.reason]), *details]
    elif result.verdict == Verdict.PROVED:
        status = f"not needed: without it, {result.certificate}"
    elif result.verdict.holds:
        status = f"no counterexample without it ({_searched(result.evidence)})"
    elif row.remark:
        status, details = row.remark, []
    else:
        status = f"not tested: {result.reason}"
    return [f"{row.hypothesis:<{width}}   {status}", *(f"{'':<{width}}   {detail}" for detail in details)]


def _share(share: Fraction) -> str:
    return f"{float(100 * share):g}%" if share >= Fraction(1, 1000) else f"{float(share):.0e}".replace("e-0", "e-")


def _sensitivity(found: Sensitivity) -> str:
    if found.caught is None:
        return f"an error of {_share(found.missed)} goes unseen" if found.missed else "not tested: the budget ended"
    missed = f", and one of {_share(found.missed)} is not" if found.missed else ""
    where = f"; tight near {point(found.witness, exact=False)}" if found.witness else ""
    return f"an error of {_share(found.caught)} is caught{missed}{where}"


def constant_lines(constant: Constant) -> list[str]:
    edge, name = constant.edge, f"{constant.text} in line {constant.line}"
    if constant.limit is None:
        if not edge.tried or not edge.finished:
            return [f"{name}: not tested, since {edge.obstacle or 'the budget ended first'}"]
        furthest = max(edge.tried, key=lambda value: abs(value - constant.value))
        return [f"{name}: no limit was found, as far as {number(furthest)}"]
    turn = edge.turns[0]
    limit = number(constant.limit)
    if constant.limit == constant.value:
        finding = "sharp"
    else:
        guess = f", which may be {turn.guess}" if turn.guess and constant.limit.denominator > 100 else ""
        finding = f"could be {'lowered' if turn.fails == 'below' else 'raised'} to {limit}{guess}"
        finding = finding if turn.narrow else f"fails at {limit}, and survives at {number(turn.survives_at)}"
    return [f"{name}: {finding}", *(f"  {caveat}" for caveat in _caveats(turn))]


def audit_lines(audit: Audit) -> list[str]:
    result = audit.result
    lines = [f"AUDIT  {result.name}  {os.path.basename(result.file)}:{result.line}"]
    lines.append(f"  as it stands: {result.verdict}" + (f"; {result.reason}" if result.reason else ""))
    lines += text.approach_lines(result.evidence)
    width = min(48, max((len(row.hypothesis) for row in audit), default=0))
    lines += ["", *(f"  {line}" for row in audit for line in row_lines(row, width))]
    if len(audit):
        lines.append(
            "  Each refutation is certified. Hypotheses are dropped one at a time: two may stand in for each other."
        )
    elif result.verdict != Verdict.INCONCLUSIVE:
        lines.append("  It has no bound and no assume to drop.")
    if audit.constants:
        lines += ["", "  The slack of each constant, with the others as written:"]
        lines += [f"    {line}" for constant in audit.constants for line in constant_lines(constant)]
    if audit.sensitivities:
        lines += ["", "  With an error planted in the bound, as a share of its size:"]
    for found in audit.sensitivities:
        lines += [f"    {found.inequality}", f"      {_sensitivity(found)}"]
    return lines


def _searched(evidence: Evidence) -> str:
    """What a search covered, in a few words."""
    count, covered = (
        f"{evidence.admissible:,} admissible point{'s' * (evidence.admissible != 1)}",
        sizes(evidence.sizes),
    )
    if len(covered) > 60:
        covered = f"{len(evidence.sizes)} choices of sizes, up to {point(evidence.sizes[-1])}"
    return f"{count}; {covered}" if covered else count
