"""Holding one claim to its record, and making a new record of it."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from lemmacheck.checks.result import Result, Verdict
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.project import discovery
from lemmacheck.project.ledger.comparing import Change, compare, is_reworded
from lemmacheck.project.ledger.files import shown
from lemmacheck.project.ledger.records import Record, ledger_id
from lemmacheck.project.ledger.slices import Slice
from lemmacheck.project.ledger.slicing import slice_of

_CHANGED = "It no longer means what it did when it was recorded:"
_MAYBE_CHANGED = "What it depends on has changed, and lemmacheck could not rule out a change of meaning:"


@dataclass(frozen=True)
class Baseline:
    """What a project has stored about one claim."""

    project: Path
    id: str
    record: Record | None
    witnesses: list[Witness]
    """The points to try before any search."""

    @property
    def has_format_1(self) -> bool:
        return self.record is not None and not isinstance(self.record.meaning, Slice)

    def compare(self, claim: Claim, verdict: Verdict) -> tuple[str | None, str | None]:
        """How a claim differs from its record, if it does; and why it should be recorded, if it should."""
        if self.record is None:
            return None, "not recorded, so not guarded"
        change, weakness = self._change(claim, self.record)
        lines = []
        if change:
            lines += [_CHANGED if change.found else _MAYBE_CHANGED, *(f"  {line}" for line in change.lines)]
        if not _same_verdict(self.record.verdict, verdict):
            lines.append(f"Its verdict has changed: it was recorded as {self.record.verdict}, and is now {verdict}.")
        if not lines:
            return None, weakness
        headline = f"CHANGED  {claim.name}  {os.path.basename(claim.file)}:{claim.line}"
        return "\n  ".join([headline, *lines, remedy(f"{shown(Path(claim.home_file))}::{claim.name}")]), weakness

    def _change(self, claim: Claim, record: Record) -> tuple[Change | None, str | None]:
        """The work depends on no seed and no budget."""
        stored = record.meaning
        if not isinstance(stored, Slice):
            lines = stored.changes(claim)
            return Change(True, lines) if lines else None, "in a ledger of format 1, which guards less"
        now = slice_of(claim, self.project)
        if now == stored or is_reworded(stored, now):
            return None, None
        change = compare(stored, now, claim, self.project)
        return change, None if change else "rewritten with the same meaning, which is slow to confirm"

    def new_record(self, claim: Claim, result: Result) -> Record:
        """Whatever is still valid in the old record stays, so that diffs are small."""
        old, meaning = self.record, slice_of(claim, self.project)
        verdict, failure = result.verdict, _failure(result)
        if old and isinstance(old.meaning, Slice) and _still_serves(old.meaning, meaning):
            meaning = old.meaning
            if _same_verdict(old.verdict, verdict):
                verdict = old.verdict
                failure = old.failure if old.witness == result.witness else failure
        file = self.id.rpartition("::")[0]
        for repair in claim.repairs:
            if claim.module is None or repair not in dict(discovery.claims_in(claim.module)):
                raise ClaimError(
                    f"{claim.name} names the repair {repair}, and {file} has no such claim. Correct repair=."
                )
        repairs = tuple(f"{file}::{repair}" for repair in sorted(claim.repairs))
        uses = tuple(sorted(ledger_id(self.project, Path(step.home_file), step.name) for step in claim.steps))
        return Record(verdict, meaning, result.witness, failure, claim.erratum, repairs, uses)


def remedy(target: str) -> str:
    return f"If that is intended, run: lemmacheck record {shlex.quote(target)}"


def _same_verdict(a: Verdict, b: Verdict) -> bool:
    """The budget decides between `survived` and `proved`, and between `rejected` and `refuted`."""
    return a == b or (a.holds and b.holds) or (a.is_false and b.is_false)


def _still_serves(stored: Slice, now: Slice) -> bool:
    """A witness goes by the names of the variables, so those must be the same too."""
    return stored == now or (list(stored.variables) == list(now.variables) and is_reworded(stored, now))


def _failure(result: Result) -> str | None:
    if result.witness is None:
        return None
    false_links = [link for link in result.links if link.holds_here is False]
    for link in false_links:
        if link.texts and link.values:
            return f"{link.texts[0]} {link.op} {link.texts[1]} reads {link.values[0]} {link.op} {link.values[1]}"
    return result.reason or next((f"{link.op} is false" for link in false_links), None)
