"""Results as people read them."""

import os
from collections.abc import Sequence
from dataclasses import replace

from lemmacheck.checks.result import PINNED_EXAMPLE, Approach, Evaluation, Evidence, LinkResult, Result, Verdict
from lemmacheck.language.point_text import example, point, sizes

_MOST_LINES = 4
"""How many comparisons, skipped sizes or inequalities are listed."""
_WIDEST_SIDE = 60
_LONGEST_EXAMPLE = 2000


def status(link: LinkResult) -> str:
    entry = f" at [{', '.join(map(str, link.index))}]" if link.index else ""
    if link.holds_here is False:
        gap = ", the sides are equal" if link.gap == "0" else f" by {link.gap}"
        return f"FALSE{gap if link.gap else ''}{entry} (line {link.line})"
    if link.witness is not None:
        return f"holds here, but is {link.verdict} at {point(link.witness)} (line {link.line})"
    if link.holds_here is None and link.verdict is None:
        has_values = link.values and "no value" not in link.values
        return f"{'undecided' if has_values else 'no value'}{entry} (line {link.line})"
    return f"{link.verdict or 'holds'}{entry}"


def worst_first(links: Sequence[LinkResult]) -> list[LinkResult]:
    return sorted(links, key=lambda link: [False, None, True].index(link.holds_here))


def _table(links: Sequence[LinkResult], *, is_chain: bool) -> list[str]:
    """Each link under its left side; in a chain, that is the right side of the link before."""
    if links and not is_chain:
        worst = worst_first(links)[0].holds_here
        links = [link for link in links if link.holds_here is worst][:_MOST_LINES]
    rows: list[tuple[str, str, str, str, str]] = []
    for k, link in enumerate(links):
        label, (left, right) = str(k + 1) if is_chain else "", link.values or ("", "")
        if link.texts is None:
            rows.append((label, "", link.op, "", status(link)))
            continue
        if not is_chain or not k or link.index or links[k - 1].index:
            rows.append(("", "", link.texts[0], left, ""))
        rows.append((label, link.op, link.texts[1], right, status(link)))
    text_width = min(_WIDEST_SIDE, max((len(row[2]) for row in rows), default=0))
    value_width = max((len(row[3]) for row in rows), default=0)
    lines = []
    for label, op, text, value, remark in rows:
        if len(text) > text_width:
            lines.append(f"  {label:<2} {op:<4} {text}")
            label = op = text = ""
        lines.append(f"  {label:<2} {op:<4} {text:<{text_width}}   {value:<{value_width}}   {remark}".rstrip())
    return lines


def ends(result: Result) -> list[str]:
    if result.ends is None:
        return []
    if result.ends.verdict and result.ends.verdict.is_false:
        where = f", at {point(result.ends.witness)}" if result.ends.witness else ""
        return [f"  The ends are {result.ends.verdict} too{where}: the statement fails, not only its proof."]
    if result.ends.verdict == Verdict.SURVIVED:
        return ["  The ends survived: a step of the proof fails, and the statement may still hold."]
    return [f"  The ends are {result.ends.verdict}."]


def _how_close(approach: Approach) -> str:
    zeros = " and ".join(f"{name} = 0" for name in approach.zeroed)
    apart = f"apart from being equal at {zeros}, " if zeros else ""
    if approach.distant:
        gap = f"relative gap {approach.margin:.2g} or more"
        return f"{apart}the sides never came close ({gap}), so a small error would go unseen"
    if approach.margin:
        return f"{apart}the sides came within a relative {approach.margin:.1e}"
    return f"{apart}the sides reach equality"


def slackest(evidence: Evidence) -> Approach | None:
    """The closest approach of the inequality whose sides stayed furthest apart."""
    return max(evidence.approaches, key=lambda approach: approach.margin, default=evidence.closest)


def closeness(evidence: Evidence) -> str:
    """How close the sides of the slackest inequality came, in a few words."""
    if (approach := slackest(evidence)) is None:
        return ""
    return (f"in {approach.inequality}, " if len(evidence.approaches) > 1 else "") + _how_close(approach)


def approach_lines(evidence: Evidence) -> list[str]:
    """How close each inequality came, the slackest first."""
    approaches = sorted(evidence.approaches, key=lambda approach: -approach.margin)
    shown = [a for k, a in enumerate(approaches) if k < _MOST_LINES or a.distant]
    lines = []
    for approach in shown:
        where = f"; closest at {point(approach.point, exact=False)}" if approach.point else ""
        if len(approaches) > 1:
            lines += [f"  {approach.inequality}", f"    {_how_close(approach)}{where}"]
        else:
            lines.append(f"  {_how_close(approach)}{where}")
    if len(approaches) > len(shown):
        lines.append(f"  and {len(approaches) - len(shown)} more that came closer")
    return lines


def _proved_parts(result: Result) -> list[str]:
    """What is proved of a claim that is not. The table of a chain shows the verdicts of its links."""
    proved, lines = result.evidence.proved, []
    if any(proved):
        # Ranges of several sizes would suggest that each choice from them is meant.
        listed = sizes(proved) if len(proved[0]) == 1 else "; ".join(map(point, proved[:_MOST_LINES]))
        more = f"; and {len(proved) - _MOST_LINES} more" if len(proved[0]) > 1 and len(proved) > _MOST_LINES else ""
        lines.append(f"  proved at {listed}{more}")
    links = [link for link in result.links if link.verdict == Verdict.PROVED and not result.is_chain]
    texts = dict.fromkeys(f" {link.op} ".join(link.texts) if link.texts else link.op for link in links)
    return lines + [f"  proved: {text}" for text in list(texts)[:_MOST_LINES]]


def evidence_lines(result: Result) -> list[str]:
    evidence = result.evidence
    if result.verdict == Verdict.PROVED:
        lines = []
    elif evidence.judged:
        ties = f" ({evidence.ties:,} as ties)" if evidence.ties else ""
        undecided = f", and {evidence.undecided:,} left undecided" if evidence.undecided else ""
        lines = [
            f"  {evidence.admissible:,} admissible points of {result.points:,}; {evidence.judged:,} decided by the "
            f"judge{ties}{undecided}; {evidence.hypothesis_examples:,} drawn by Hypothesis"
        ]
    else:  # floats may have taken some points for admissible, and only the judge can say
        lines = [f"  {result.points:,} points were tried"] if result.points else []
    if result.certificate:
        lines.append(f"  {result.certificate}")
    if result.verdict == Verdict.PROVED:
        return lines + [f"  sizes: {sizes(evidence.proved)}"] * any(evidence.proved)
    if evidence.sizes:
        untried = "" if evidence.all_sizes else "; other sizes were not tried"
        lines.append(f"  sizes: {sizes(evidence.sizes)}{untried}")
    lines += _proved_parts(result)
    lines += [f"  skipped {point(skipped) or 'all sizes'}: {why}" for skipped, why in evidence.skipped[:_MOST_LINES]]
    return lines + approach_lines(evidence) if result.verdict == Verdict.SURVIVED else lines


def hunted(result: Result, first: Evidence) -> str:
    """The result of a hunt. Its workers do not measure how close the sides came, so the first check is quoted."""
    if result.witness is None and first.closest and not result.evidence.closest:
        note = f"in the first check, {closeness(first)}; closest at {point(first.closest.point, exact=False)}"
        result = replace(result, notes=(note, *result.notes))
    return describe(result)


def error_block(name: str, error: object) -> str:
    return f"ERROR  {name}\n{error}"


def headline(result: Result) -> str:
    return f"{result.verdict.upper()}  {result.name}  {os.path.basename(result.file)}:{result.line}"


def describe(result: Result | Evaluation) -> str:
    if isinstance(result, Evaluation):
        lines = [f"{result.outcome.upper()}  {result.name}", f"  at {point(result.point)}"]
        if result.reason:
            lines.append(f"  not met: {result.reason}" if result.outcome == "inadmissible" else f"  {result.reason}")
        return "\n".join([*lines, "", *_table(result.links, is_chain=result.is_chain)]).rstrip()
    lines = [headline(result)]
    if result.witness:
        lines.append(f"  at {point(result.witness)}")
    if result.reason:
        lines.append(f"  {result.reason}")
    if result.witness is None:
        lines += evidence_lines(result)
        lines += ["", *_table(result.links, is_chain=True)] if result.is_chain else []
    else:
        lines += ["", *_table(result.links, is_chain=result.is_chain), *ends(result), ""]
        lines.append(f"  {result.certificate}; found by {result.found_by}")
        if result.found_by != PINNED_EXAMPLE:
            pin, elsewhere = example(result.witness), "the whole witness is in result.witness and in --json"
            lines.append(f"  to keep it: {pin}" if len(pin) < _LONGEST_EXAMPLE else f"  {elsewhere}")
    lines += [f"  {note}" for note in result.notes]
    if result.erratum and result.as_expected:
        lines.append(f"  a known erratum: {result.erratum}")
    elif result.erratum:
        lines.append(
            f"  It is marked as an erratum ({result.erratum}), but it was not refuted. If the statement has been "
            "repaired, remove @erratum; otherwise pin a witness with @example."
        )
    return "\n".join(lines)
