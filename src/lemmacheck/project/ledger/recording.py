"""The record of a claim, from a result. Whatever is still valid in the old record stays, so that diffs are small."""

from collections.abc import Mapping
from pathlib import Path

from lemmacheck.checks.result import Result
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.project import discovery
from lemmacheck.project.ledger import errata, files
from lemmacheck.project.ledger.comparing import is_reworded
from lemmacheck.project.ledger.guard import Guard, same_verdict
from lemmacheck.project.ledger.records import Record, locked, read_ledger, update_ledger
from lemmacheck.project.ledger.slices import Slice
from lemmacheck.project.ledger.slicing import slice_of


def save(project: Path, updates: Mapping[str, Record | None]) -> None:
    """Write some records, and remove those that are None. Other processes may be recording other claims."""
    with locked(project):
        update_ledger(project, updates)


def save_errata(project: Path) -> None:
    """Bring the page into line with the ledger, as it stands after all that any process has saved."""
    if not files.holds(project / discovery.ERRATA, errata.errata_page(read_ledger(project))):
        with locked(project):
            errata.write_errata(project, read_ledger(project))


def record_of(guard: Guard, id_: str, claim: Claim, result: Result) -> Record:
    old, meaning = guard.records.get(id_), slice_of(claim, guard.project)
    verdict, failure = result.verdict, _failure(result)
    if old and isinstance(stored := old.meaning, Slice) and _still_serves(stored, meaning):
        meaning = stored
        if same_verdict(old.verdict, verdict):
            verdict, failure = old.verdict, old.failure if old.witness == result.witness else failure
    neighbours = dict(discovery.claims_in(claim.home.module)) if claim.home and claim.repairs else {}
    file, _, name = id_.rpartition("::")
    if unknown := [repair for repair in claim.repairs if repair not in neighbours]:
        raise ClaimError(f"{name} names the repair {unknown[0]}, and {file} has no such claim. Correct repair=.")
    return Record(
        verdict,
        meaning,
        result.witness,
        failure,
        claim.erratum,
        tuple(f"{file}::{repair}" for repair in sorted(claim.repairs)),
        tuple(sorted(guard.id(Path(step.home_file), step.name) for step in claim.steps)),
    )


def _still_serves(stored: Slice, now: Slice) -> bool:
    """A witness goes by the names of the variables, so those must be the same too."""
    return stored == now or (list(stored.variables) == list(now.variables) and is_reworded(stored, now))


def _failure(result: Result) -> str | None:
    if result.witness is None:
        return None
    for link in result.links:
        if link.holds_here is False and link.texts and link.values:
            return f"{link.texts[0]} {link.op} {link.texts[1]} reads {link.values[0]} {link.op} {link.values[1]}"
    return result.reason or next((f"{link.op} is false" for link in result.links if link.holds_here is False), None)
