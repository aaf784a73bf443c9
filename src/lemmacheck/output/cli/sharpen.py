"""`lemmacheck sharpen`."""

import click

import lemmacheck
from lemmacheck.errors import ClaimError
from lemmacheck.output.cli import common


# A negative number is an argument here, and no option.
@click.command("sharpen", context_settings={"ignore_unknown_options": True})
@click.argument("path", metavar="FILE::CLAIM")
@click.argument("variable")
@click.option(
    "--budget", type=float, default=10.0, show_default=True, metavar="S", help="Seconds; it stops sooner when done."
)
@common.seed_option
def command(path: str, variable: str, budget: float, seed: int) -> None:
    """Find a best constant, or the edge of a parameter's range: where the verdict turns along VARIABLE.

    VARIABLE is a scalar variable of the claim, or a number that is written in its body or its @forall, such as 3, -1
    or 1/2. Among equal numbers, 3:2 picks the second, and 3:1,2 moves the first two together.

    Exits with 0 if it found a turn, 1 if it found none, and 2 for bad usage or a malformed claim.
    """
    entries, imported = common.collect([path])
    if not imported:
        raise SystemExit(common.BAD_USAGE)
    if len(entries) > 1:
        names = ", ".join(entry.name for entry in entries[:8]) + ", ..." * (len(entries) > 8)
        raise click.UsageError(f"{path} has {len(entries)} claims ({names}). Name one, as in {entries[0].id}.")
    try:
        edge = lemmacheck.sharpen(entries[0].claim, variable, budget, seed)
    except ClaimError as error:
        common.say(f"ERROR  {entries[0].name}\n{error}", fg="red", bold=True)
        raise SystemExit(common.BAD_USAGE) from None
    common.say(str(edge), bold=True)
    raise SystemExit(0 if edge.turns else common.FAILED)
