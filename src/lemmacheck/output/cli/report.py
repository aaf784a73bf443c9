"""`lemmacheck report`."""

from pathlib import Path

import click

from lemmacheck.output.cli import common


@click.command()
@common.paths_argument
@click.option(
    "--out",
    required=True,
    metavar="FILE.html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=common.writable,
    help="Where to write the page.",
)
@common.budget_option
@common.seed_option
@common.workers_option
def report(paths: tuple[str, ...], out: Path, budget: float | None, seed: int, workers: int | None) -> None:
    """Check the claims in each PATH, and write one self-contained page about them.

    Exits with 0 whatever the verdicts are, and with 2 for bad usage or a malformed claim.
    """
    from lemmacheck.output.report import figures, page
    from lemmacheck.output.report.card import card, error_without_claim
    from lemmacheck.project.ledger.guard import Guards
    from lemmacheck.project.runner import ClaimRun, RunOptions

    def show(_: object, run: ClaimRun) -> None:
        if run.result is None:
            common.say_error(run.name, run.error)

    if out.suffix == ".py" or str(out) == "-":
        raise click.UsageError(f"--out {out} is no place for a page. Name a file that ends in .html.")
    failures: list[str] = []
    claims, _ = common.collect(paths, on_failure=failures.append)
    guards, options = Guards(), RunOptions(budget, seed, draw_card=card)
    runs = common.run_all(claims, guards, options, workers, show)
    vanished = guards.vanished(common.scope(paths), claims)
    for message in (*failures, *guards.faults):
        common.complain(message)
        runs.append(error_without_claim(message.split()[0].rstrip(":"), message))
    malformed = not all(run.result for run in runs)
    runs += [error_without_claim(gone.id, gone.message) for gone in vanished]
    with common.writing(out, "Give --out another file."):
        page.write(out, runs, " ".join(paths), options)
    click.echo(f"Wrote {out}: {common.counted(page.counts(runs))}")
    if not figures.can_draw():
        common.complain(figures.NO_PICTURES)
    common.finish(malformed=malformed)
