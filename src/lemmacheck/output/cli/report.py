"""`lemmacheck report`."""

from pathlib import Path

import click

from lemmacheck.output.cli import common


@click.command("report")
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
def command(paths: tuple[str, ...], out: Path, budget: float | None, seed: int) -> None:
    """Check the claims in each PATH, and write one self-contained page about them.

    Exits with 0 whatever the verdicts are, and with 2 for bad usage or a malformed claim.
    """
    from lemmacheck.output.report import figures, page
    from lemmacheck.output.report.card import ERROR, bare, card
    from lemmacheck.project.ledger.guard import Guards

    if out.suffix == ".py" or str(out) == "-":
        raise click.UsageError(f"--out {out} is no place for a page. Name a file that ends in .html.")
    failures: list[str] = []
    entries, _ = common.collect(paths, on_failure=failures.append)
    cards, guards = [], Guards()
    for entry in common.progress(entries):
        guard = guards.of(entry.path)
        outcome = guard.run(guard.id(entry.path, entry.name), entry.claim, budget, seed)
        if outcome.error:
            common.say_error(entry.name, outcome.error)
        cards.append(card(entry.name, entry.claim, outcome.result, outcome.error or outcome.objection))
    vanished = guards.vanished(common.scope(paths), [(entry.path, entry.name) for entry in entries])
    for message in (*failures, *guards.faults):
        common.complain(message)
        cards.append(bare(message.split()[0].rstrip(":"), message))
    malformed = any(each.verdict == ERROR for each in cards)
    cards += [bare(gone.id, gone.message) for gone in vanished]
    try:
        page.write(out, cards, " ".join(paths), page.describe_effort(budget, seed))
    except OSError as error:
        raise click.UsageError(f"{out} cannot be written: {error.strerror}. Give --out another file.") from None
    click.echo(f"Wrote {out}: {common.counted(page.counts(cards))}")
    if not figures.can_draw():
        common.complain(figures.NO_PICTURES)
    common.finish(malformed=malformed, failed=False)
