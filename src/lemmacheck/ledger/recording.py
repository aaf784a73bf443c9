"""The record of a claim, from a result. Whatever is still valid in the old record stays, so that diffs are small."""

from collections.abc import Mapping
from pathlib import Path

from lemmacheck.claim import Claim
from lemmacheck.errors import ClaimError
from lemmacheck.ledger.guard import Guard, same_verdict
from lemmacheck.ledger.meaning import changes, meaning_of
from lemmacheck.ledger.records import Record
from lemmacheck.result import Result


def record_of(guard: Guard, id_: str, claim: Claim, result: Result, neighbours: Mapping[str, Claim]) -> Record:
    """`neighbours` are the claims of its file, by name."""
    old = guard.records.get(id_)
    if old and set(old.meaning.domains) == set(claim.domains) and not changes(claim, old.meaning):
        meaning = old.meaning
    else:
        closest = result.evidence.closest
        meaning = meaning_of(claim, closest.point if result.witness is None and closest else result.witness)
    verdict, failure = result.verdict, _failure(result)
    if old and meaning is old.meaning and same_verdict(old.verdict, verdict):
        verdict, failure = old.verdict, old.failure if old.witness == result.witness else failure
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
        tuple(sorted(guard.id(Path(step.file), step.name) for step in claim.steps)),
    )


def _failure(result: Result) -> str | None:
    if result.witness is None:
        return None
    for link in result.links:
        if link.holds_here is False and link.texts and link.values:
            return f"{link.texts[0]} {link.op} {link.texts[1]} reads {link.values[0]} {link.op} {link.values[1]}"
    return result.reason or next((f"{link.op} is false" for link in result.links if link.holds_here is False), None)
