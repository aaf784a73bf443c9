"""`lemmacheck sharpen` and `lemmacheck audit`."""

import textwrap

import click

import lemmacheck
from lemmacheck.errors import ClaimError
from lemmacheck.output.cli import common


# A negative number is an argument here, and no option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("path", metavar="FILE::CLAIM")
@click.argument("variable")
@click.option(
    "--budget", type=float, default=10.0, show_default=True, metavar="S", help="Seconds; it stops sooner when done."
)
@common.seed_option
def sharpen(path: str, variable: str, budget: float, seed: int) -> None:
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


@click.command()
@common.paths_argument
@common.budget_option
@common.seed_option
def audit(paths: tuple[str, ...], budget: float | None, seed: int) -> None:
    """Say which hypotheses the claims in each PATH need, where they are tight, and how small an error would be caught.

    PATH is a file, a folder, or FILE::CLAIM. Errata are passed over, unless they are named.

    Exits with 0 if every claim was audited, and 2 for bad usage, or a claim that is malformed or already false.
    """
    from lemmacheck.project.runner import working_on

    claims, audited = common.collect(paths)
    named = {path.partition("::")[2] for path in paths}
    for claim in common.progress(claims):
        if claim.erratum and claim.name not in named:
            common.say(f"SKIPPED  {claim.name}\n  a known erratum is already false: {claim.erratum}\n")
            continue
        try:
            with working_on(claim):
                audit = lemmacheck.audit(claim, budget, seed)
            common.say(f"{audit}\n")
        except ClaimError as error:
            common.say_error(claim.name, error)
            audited = False
    common.finish(malformed=not audited)
