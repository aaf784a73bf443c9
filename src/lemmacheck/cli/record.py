"""`lemmacheck record`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lemmacheck import discovery
from lemmacheck.cli import common
from lemmacheck.errors import ClaimError

if TYPE_CHECKING:
    from lemmacheck.ledger.records import Record


@click.command("record")
@common.paths_argument
@common.budget_option
@common.seed_option
def command(paths: tuple[str, ...], budget: float | None, seed: int) -> None:
    """Check the claims in each PATH, and record them in reports/ledger.json and reports/errata.md.

    From then on, `pytest` and `lemmacheck check` fail if one of them changes its verdict or its meaning, or vanishes.
    The records of claims outside PATH are kept.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim or a damaged ledger.
    """
    from lemmacheck.ledger.guard import Guards
    from lemmacheck.ledger.recording import record_of

    entries, imported = common.collect(paths, may_be_gone=True)
    guards, counts, failing = Guards(), Counter[str](), 0
    vanished = guards.vanished(common.scope(paths), [(entry.path, entry.name) for entry in entries])
    common.require_readable(guards)
    updates: dict[Path, dict[str, Record | None]] = {project: {} for project in guards}
    for entry in common.progress(entries):
        guard = guards.of(entry.path)
        id_ = guard.id(entry.path, entry.name)
        try:
            result = guard.check(id_, entry.claim, budget, seed)
            neighbours = dict(discovery.claims_in(discovery.load(entry.path)))
            record = updates[guard.project][id_] = record_of(guard, id_, entry.claim, result, neighbours)
        except ClaimError as error:
            common.say(f"ERROR  {entry.name}\n{error}\n", fg="red", bold=True)
            counts["malformed and not recorded"] += 1
            continue
        old = guard.records.get(id_)
        counts[change := "new" if old is None else "unchanged" if old == record else "updated"] += 1
        if change != "unchanged":
            common.say(f"{change:<8} {id_}  {record.verdict}", bold=True)
        if not result.as_expected:
            common.say(f"{result}\n", fg="red", bold=True)
            failing += 1
    for gone in vanished:
        updates[gone.project][gone.id] = None
        common.say(f"removed  {gone.id}", bold=True)
    click.echo(common.counted({**counts, "removed": len(vanished), "failing": failing}) or "no claim was recorded")
    for project, records in updates.items():
        _save(project, records)
    common.finish(malformed=not imported or "malformed and not recorded" in counts, failed=bool(failing))


def _save(project: Path, updates: Mapping[str, "Record | None"]) -> None:
    from lemmacheck.ledger import errata, files
    from lemmacheck.ledger.records import read_ledger, write_ledger

    if not updates:
        return
    try:
        # Read afresh, since other claims may have been recorded while these were checked.
        records = {id_: record for id_, record in {**read_ledger(project), **updates}.items() if record}
        write_ledger(project, records)
        errata.write_errata(project, records)
    except files.LedgerError as error:
        common.complain(error)
        raise SystemExit(common.BAD_USAGE) from None
    click.echo(f"Wrote {files.shown(project / discovery.LEDGER)} and {files.shown(project / errata.PAGE)}.")
