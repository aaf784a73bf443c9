"""What the verdicts of some claims mean for the claims whose proofs rest on them, and the summary of a run."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lemmacheck.checks.result import Result, Verdict
from lemmacheck.language.claim import Claim
from lemmacheck.output import text

FALSE = (Verdict.REFUTED, Verdict.UNDEFINED)
"""The verdicts that come with a witness."""

_HEADINGS = (_IS_FALSE, _RESTS, _SURVIVES, _DISTANT, _INCONCLUSIVE, _MALFORMED) = (
    "false",
    "survives, but its proof rests on a false step",
    "survives",
    "survivors that never came close",
    "inconclusive",
    "malformed",
)


def false_steps(claim: Claim, verdicts: Mapping[str, Verdict]) -> list[Claim]:
    """The false claims that a proof rests on, the nearest first.

    `verdicts` is keyed by `Claim.key`. A step that is not in it counts as false if it is an erratum.
    """
    return [step for step in claim.steps if _is_false(step.key, step.erratum, verdicts)]


def _is_false(key: str, erratum: str | None, verdicts: Mapping[str, str]) -> bool:
    return verdicts[key] in FALSE if key in verdicts else bool(erratum)


@dataclass(frozen=True)
class Standing:
    """What a summary needs of one claim. Only builtin types, so that it can come from an xdist worker."""

    id: str
    key: str
    verdict: str | None
    """None if the claim is malformed."""
    erratum: str | None
    steps: Sequence[tuple[str, str, str | None]]
    """The key, the name and the erratum of each claim that its proof rests on."""
    closeness: str

    @classmethod
    def of(cls, id_: str, claim: Claim, result: Result | None) -> "Standing":
        steps = [(step.key, step.name, step.erratum) for step in claim.steps]
        closeness = text.closeness(result.evidence) if result and result.verdict == Verdict.SURVIVED else ""
        return cls(id_, claim.key, str(result.verdict) if result else None, claim.erratum, steps, closeness)


def summary(standings: Iterable[Standing]) -> list[str]:
    """The claims of a run by how they stand, whatever the order in which they ran."""
    rows = sorted({row.id: row for row in standings}.values(), key=lambda row: row.id)
    verdicts = {row.key: row.verdict for row in rows if row.verdict}
    namesakes = Counter(row.id.rpartition("::")[2] for row in rows)
    groups: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    for row in rows:
        name = short if namesakes[short := row.id.rpartition("::")[2]] == 1 else row.id
        if row.verdict in FALSE:
            remarks = ["undefined at a point"] * (row.verdict == Verdict.UNDEFINED) + ["erratum"] * bool(row.erratum)
            groups[_IS_FALSE].append(f"{name} ({', '.join(remarks)})" if remarks else name)
        elif row.verdict in (None, Verdict.INCONCLUSIVE):
            groups[_INCONCLUSIVE if row.verdict else _MALFORMED].append(name)
        elif steps := [step for key, step, erratum in row.steps if _is_false(key, erratum, verdicts)]:
            groups[_RESTS].append(f"{name}: rests on {', '.join(steps)}")
        else:
            groups[_SURVIVES].append(f"{name} (proved)" if row.verdict == Verdict.PROVED else name)
        if "never came close" in row.closeness:
            groups[_DISTANT].append(f"{name}: {row.closeness}")
    lines = []
    for heading, members in groups.items():
        if members:
            lines.append(f"{heading} ({len(members)}):")
            lines += [f"  {line}" for line in (_wrapped(members) if heading == _SURVIVES else members)]
    return lines


def _wrapped(names: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(names), 100, break_long_words=False, break_on_hyphens=False)
