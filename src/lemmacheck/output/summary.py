"""What the verdicts of some claims mean for the claims whose proofs rest on them, and the summary of a run."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping

from lemmacheck.checks.result import Verdict
from lemmacheck.output import text
from lemmacheck.project.runner import ERROR, ClaimRun, Step

FALSE = (Verdict.REFUTED, Verdict.REJECTED, Verdict.UNDEFINED)
"""The verdicts that come with a witness."""

_HEADINGS = (_IS_FALSE, _RESTS, _SURVIVES, _DISTANT, _INCONCLUSIVE, _MALFORMED) = (
    "false",
    "survives, but its proof rests on a false step",
    "survives",
    "survivors that never came close",
    "inconclusive",
    "malformed",
)
_WIDTH = 100


def false_steps(run: ClaimRun, runs: Mapping[str, ClaimRun]) -> list[Step]:
    """The false claims that a proof rests on, the nearest first. `runs` is by key."""

    def is_false(step: Step) -> bool:
        if step.key in runs and runs[step.key].result:
            return runs[step.key].verdict in FALSE
        return bool(step.erratum)

    return list(filter(is_false, run.steps))


def notices(runs: Iterable[ClaimRun]) -> list[str]:
    """A line for each reason to record some claims of a run."""
    counts = sorted(Counter(run.weakness for run in runs if run.weakness).items())
    return [f"{n} claim{' is' if n == 1 else 's are'} {what}; `lemmacheck record` mends that." for what, n in counts]


def summary(runs: Iterable[ClaimRun]) -> list[str]:
    """The claims of a run by how they stand, whatever the order in which they ran."""
    runs = sorted({run.id: run for run in runs}.values(), key=lambda run: run.id)
    by_key = {run.key: run for run in runs}
    namesakes = Counter(run.name for run in runs)
    groups: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    for run in runs:
        name = run.name if namesakes[run.name] == 1 else run.id
        heading, remark = _standing(run, false_steps(run, by_key))
        groups[heading].append(name + remark)
        if run.result and run.verdict == Verdict.SURVIVED:
            slackest = text.slackest(run.result.evidence)
            if slackest and slackest.distant:
                groups[_DISTANT].append(f"{name}: {text.closeness(run.result.evidence)}")
    lines = []
    for heading, members in groups.items():
        if members:
            lines.append(f"{heading} ({len(members)}):")
        if heading == _SURVIVES:
            members = textwrap.wrap(", ".join(members), _WIDTH, break_long_words=False, break_on_hyphens=False)
        lines += [f"  {line}" for line in members]
    return lines


def _standing(run: ClaimRun, rests_on: list[Step]) -> tuple[str, str]:
    """The heading that a claim goes under, and what follows its name there."""
    if run.verdict == Verdict.REFUTED:
        return _IS_FALSE, " (erratum)" if run.erratum else ""
    if run.verdict == Verdict.REJECTED:
        return _IS_FALSE, " (by a statistical test, erratum)" if run.erratum else " (by a statistical test)"
    if run.verdict == Verdict.UNDEFINED:
        return _IS_FALSE, " (undefined at a point, erratum)" if run.erratum else " (undefined at a point)"
    if run.verdict in (ERROR, Verdict.INCONCLUSIVE):
        return _INCONCLUSIVE if run.result else _MALFORMED, ""
    if rests_on:
        return _RESTS, f": rests on {', '.join(step.name for step in rests_on)}"
    return _SURVIVES, " (proved)" if run.verdict == Verdict.PROVED else ""
