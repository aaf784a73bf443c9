"""What a claim means, as digests of its values at stored points, and how that has changed."""

import hashlib
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap

from lemmacheck.claim import Claim
from lemmacheck.ledger.choice import chosen_probes
from lemmacheck.ledger.probes import Parts, Probe, Prober, Unreachable
from lemmacheck.statement import Point
from lemmacheck.trace.reader import Reader


@dataclass(frozen=True)
class Part:
    digest: str
    text: str
    """Its source when it was recorded. It is for people, and never compared."""


@dataclass(frozen=True)
class Group:
    """The hypotheses, or the conclusion. Only `digest` decides, so parts may be split and merged."""

    digest: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Meaning:
    probes: tuple[Probe, ...]
    domains: dict[str, Part]
    hypotheses: Group
    conclusion: Group

    def labels(self, claim: Claim) -> dict[str, str] | None:
        """The recorded name of each variable of a claim, in case some were renamed. None if their number differs."""
        if len(claim.domains) != len(self.domains):
            return None
        unused = (label for label in self.domains if label not in claim.domains)
        return {name: name if name in self.domains else next(unused) for name in claim.domains}


def meaning_of(claim: Claim, known: Point | None) -> Meaning:
    """`known` is an admissible point, if one is at hand."""
    reader = Reader(claim)
    return _measured(reader, chosen_probes(reader, known), {name: name for name in claim.domains})


def changes(claim: Claim, recorded: Meaning) -> list[str]:
    """Lines that say how a claim differs from the one that was recorded; none if it means the same."""
    if (labels := recorded.labels(claim)) is None:
        return [f"its variables were ({', '.join(recorded.domains)}), and are now ({', '.join(claim.domains)})"]
    try:
        now = _measured(Reader(claim), recorded.probes, labels)
    except Unreachable as reason:
        return [str(reason)]
    for name, label in labels.items():
        if now.domains[label].digest != recorded.domains[label].digest:
            # The points lie inside the domains, so all other values have moved with this one.
            return _contrast(f"the domain of {name} has changed", [recorded.domains[label]], [now.domains[label]])
    lines = []
    for what, before, after in (
        ("the hypotheses have changed", recorded.hypotheses, now.hypotheses),
        ("the conclusion has changed", recorded.conclusion, now.conclusion),
    ):
        if before.digest != after.digest:
            lines += _contrast(what, _missing(before, after), _missing(after, before))
    return lines


def _missing(group: Group, other: Group) -> list[Part]:
    return [part for part in group.parts if all(part.digest != each.digest for each in other.parts)]


def _contrast(what: str, before: Sequence[Part], after: Sequence[Part]) -> list[str]:
    if after and [part.text for part in before] == [part.text for part in after]:
        return [f"{what}: this reads as before, but has other values", *(f"  {part.text}" for part in after)]
    new, old = ("now", "was") if before and after else ("new", "gone")
    return [what, *(f"  {old}: {part.text}" for part in before), *(f"  {new}: {part.text}" for part in after)]


def _measured(reader: Reader, probes: Sequence[Probe], labels: Mapping[str, str]) -> Meaning:
    domains: dict[str, set[str]] = {name: set() for name in labels}
    texts = dict.fromkeys(labels, "")
    hypotheses: Parts = {}
    conclusion: Parts = {}
    prober = None
    for number, probe in enumerate(probes):
        if prober is None or any(probe.at.get(labels[name]) != n for name, n in prober.statement.sizes.items()):
            prober = Prober.at(reader, probe.at, labels)
        reading = prober.read(probe)
        for name, domain in reading.domains.items():
            domains[name].add(f"{number} {domain}")
            texts[name] = ", ".join(h.text for h in prober.statement.hypotheses if h.variable == name)
        for gathered, parts in ((hypotheses, reading.hypotheses), (conclusion, reading.conclusion)):
            for text, clauses in parts.items():
                gathered.setdefault(text, set()).update(f"{number} {clause}" for clause in clauses)
    return Meaning(
        tuple(probes),
        {label: _part(texts[name] or f"any {name}", domains[name]) for name, label in labels.items()},
        _group(hypotheses),
        _group(conclusion),
    )


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def _part(text: str, lines: set[str]) -> Part:
    return Part(_digest(lines), textwrap.shorten(text, 160, placeholder=" ..."))


def _group(parts: Parts) -> Group:
    distinct = {part.digest: part for part in starmap(_part, parts.items())}
    return Group(_digest(set().union(*parts.values())), tuple(distinct.values()))
