"""`lemmacheck record`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lemmacheck.output.cli import common
from lemmacheck.project import discovery

if TYPE_CHECKING:
    from lemmacheck.language.claim import Claim
    from lemmacheck.project.ledger.baseline import Baseline
    from lemmacheck.project.runner import ClaimRun

_MALFORMED = "malformed and not recorded"


@click.command()
@common.paths_argument
@common.budget_option
@common.seed_option
@common.workers_option
def record(paths: tuple[str, ...], budget: float | None, seed: int, workers: int | None) -> None:
    """Check the claims in each PATH, and record them in the ledger under reports/ and in reports/errata.md.

    From then on, `pytest` and `lemmacheck check` fail if one of them changes its verdict or its meaning, or vanishes.
    The records of claims outside PATH are kept, and so are those that were finished before an interruption.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim, a damaged ledger, or
    an error of lemmacheck.
    """
    from lemmacheck.project.ledger import errata, files, records
    from lemmacheck.project.ledger.guard import Guards
    from lemmacheck.project.runner import RunOptions

    claims, imported = common.collect(paths, may_be_gone=True)
    guards, counts, projects = Guards(), Counter[str](), set[Path]()
    vanished = guards.vanished(common.scope(paths), claims)
    common.require_readable(guards)

    def save(claim: "Claim", run: "ClaimRun") -> None:
        baseline = guards.baseline(claim)
        if run.record:
            projects.add(baseline.project)
            if run.record != baseline.record or guards[baseline.project].missing:
                records.save_record(baseline.project, baseline.id, run.record)

    def show(claim: "Claim", run: "ClaimRun") -> None:
        counts[_show(guards.baseline(claim), run)] += 1

    try:
        try:
            runs = common.run_all(claims, guards, RunOptions(budget, seed, recording=True), workers, show, save)
            for gone in vanished:
                records.save_record(gone.project, gone.id, None)
                projects.add(gone.project)
                common.say(f"removed  {gone.id}")
        finally:
            for project in projects:
                errata.save_errata(project)
    except files.LedgerError as error:
        common.complain(error)
        raise SystemExit(common.BAD_USAGE) from None
    failing = sum(not run.result.as_expected for run in runs if run.result)
    click.echo(common.counted({**counts, "removed": len(vanished), "failing": failing}) or "no claim was recorded")
    for project in sorted(projects):
        click.echo(f"Recorded in {files.shown(project / discovery.LEDGER.parent)}; commit that folder.")
    common.finish(malformed=not imported or _MALFORMED in counts, failed=bool(failing))


def _show(baseline: "Baseline", run: "ClaimRun") -> str:
    """Say what became of a claim's record, and return the words under which that is counted."""
    if run.result is None or run.record is None:
        common.say_error(run.name, run.error)
        return _MALFORMED
    if baseline.record is None:
        change = "new"
    elif baseline.has_format_1 and not run.objection:
        change = "migrated"
    else:
        change = "unchanged" if baseline.record == run.record else "updated"
    if change != "unchanged":
        common.say(f"{change:<8} {baseline.id}  {run.record.verdict}")
    if not run.result.as_expected:
        common.say(f"{run.result}\n", "red")
    return change
