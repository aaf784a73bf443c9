"""`lemmacheck record`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lemmacheck.errors import ClaimError
from lemmacheck.output.cli import common
from lemmacheck.project import discovery

if TYPE_CHECKING:
    from lemmacheck.project.ledger.guard import Guard

_MALFORMED = "malformed and not recorded"


@click.command("record")
@common.paths_argument
@common.budget_option
@common.seed_option
def command(paths: tuple[str, ...], budget: float | None, seed: int) -> None:
    """Check the claims in each PATH, and record them in the ledger under reports/ and in reports/errata.md.

    From then on, `pytest` and `lemmacheck check` fail if one of them changes its verdict or its meaning, or vanishes.
    The records of claims outside PATH are kept, and so are those that were finished before an interruption.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim, a damaged ledger, or
    an error of lemmacheck.
    """
    from lemmacheck.project.ledger import files, recording
    from lemmacheck.project.ledger.guard import Guards

    entries, imported = common.collect(paths, may_be_gone=True)
    guards, counts, projects = Guards(), Counter[str](), set[Path]()
    vanished = guards.vanished(common.scope(paths), [(entry.path, entry.name) for entry in entries])
    common.require_readable(guards)
    try:
        try:
            for entry in common.progress(entries):
                counts.update(done := _record(guard := guards.of(entry.path), entry, budget, seed))
                projects |= set() if _MALFORMED in done else {guard.project}
            for gone in vanished:
                recording.save(gone.project, {gone.id: None})
                projects.add(gone.project)
                common.say(f"removed  {gone.id}", bold=True)
        finally:
            for project in projects:
                recording.save_errata(project)
    except files.LedgerError as error:
        common.complain(error)
        raise SystemExit(common.BAD_USAGE) from None
    failing = counts.pop("failing", 0)
    click.echo(common.counted({**counts, "removed": len(vanished), "failing": failing}) or "no claim was recorded")
    for project in sorted(projects):
        click.echo(f"Recorded in {files.shown(project / discovery.LEDGER.parent)}; commit that folder.")
    common.finish(malformed=not imported or _MALFORMED in counts, failed=bool(failing))


def _record(guard: "Guard", entry: common.Entry, budget: float | None, seed: int) -> list[str]:
    """Check a claim and save its record at once. Returns the counts that it adds to."""
    from lemmacheck.project.ledger import recording
    from lemmacheck.project.ledger.guard import attending, same_verdict
    from lemmacheck.project.ledger.slices import Slice

    id_ = guard.id(entry.path, entry.name)
    old = guard.records.get(id_)
    try:
        with attending(entry.claim):
            result = guard.check(id_, entry.claim, budget, seed)
            record = recording.record_of(guard, id_, entry.claim, result)
            change = "new" if old is None else "unchanged" if old == record else "updated"
            if old and not isinstance(old.meaning, Slice) and same_verdict(old.verdict, record.verdict):
                change = "updated" if guard.change(id_, entry.claim) else "migrated"
    except ClaimError as error:
        common.say_error(entry.name, error)
        return [_MALFORMED]
    if change != "unchanged" or guard.missing:
        recording.save(guard.project, {id_: record})
    if change != "unchanged":
        common.say(f"{change:<8} {id_}  {record.verdict}", bold=True)
    if not result.as_expected:
        common.say(f"{result}\n", fg="red", bold=True)
    return [change] if result.as_expected else [change, "failing"]
