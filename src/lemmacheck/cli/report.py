"""`lemmacheck report`."""

import io
from contextlib import redirect_stderr
from pathlib import Path

import click

import lemmacheck
from lemmacheck.cli import common
from lemmacheck.errors import ClaimError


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
    from lemmacheck.report import figures, page
    from lemmacheck.report.card import ERROR, card, unreadable

    if out.suffix == ".py":
        raise click.UsageError(f"--out {out} would be overwritten with HTML. Name a file that ends in .html.")
    with redirect_stderr(io.StringIO()) as complaints:
        entries, imported = common.collect(paths)
    click.echo(complaints.getvalue(), err=True, nl=False)
    cards = [] if imported else [unreadable("Files that cannot be imported", complaints.getvalue())]
    for entry in common.progress(entries):
        try:
            result = lemmacheck.check(entry.claim, budget, seed)
        except ClaimError as error:
            common.say(f"ERROR  {entry.name}\n{error}\n", fg="red", bold=True)
            cards.append(card(entry.name, entry.claim, None, str(error)))
        else:
            cards.append(card(entry.name, entry.claim, result))
    try:
        page.write(out, cards, " ".join(paths), page.describe_effort(budget, seed))
    except OSError as error:
        raise click.UsageError(f"{out} cannot be written: {error.strerror}. Choose another file.") from None
    click.echo(f"Wrote {out}: {', '.join(f'{count} {verdict}' for verdict, count in page.counts(cards))}")
    if not figures.can_draw():
        click.echo(figures.NO_PICTURES, err=True)
    raise SystemExit(common.BAD_USAGE if any(card.verdict == ERROR for card in cards) else 0)
