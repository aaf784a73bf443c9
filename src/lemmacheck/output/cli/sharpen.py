"""`lemmacheck sharpen`."""

import textwrap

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
    from lemmacheck.project.runner import shown_id, working_on

    claims, imported = common.collect([path])
    if not imported:
        raise SystemExit(common.BAD_USAGE)
    claim = claims[0]
    if len(claims) > 1:
        names = textwrap.shorten(", ".join(each.name for each in claims), 160, placeholder=" ...")
        raise click.UsageError(f"{path} has {len(claims)} claims ({names}). Name one, as in {shown_id(claim)}.")
    try:
        with working_on(claim):
            edge = lemmacheck.sharpen(claim, variable, budget, seed)
    except ClaimError as error:
        common.say_error(claim.name, error)
        raise SystemExit(common.BAD_USAGE) from None
    common.say(edge)
    raise SystemExit(0 if edge.turns else common.FAILED)
