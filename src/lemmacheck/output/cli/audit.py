"""`lemmacheck audit`."""

import click

import lemmacheck
from lemmacheck.errors import ClaimError
from lemmacheck.output.cli import common


@click.command("audit")
@common.paths_argument
@common.budget_option
@common.seed_option
def command(paths: tuple[str, ...], budget: float | None, seed: int) -> None:
    """Say which hypotheses the claims in each PATH need, where they are tight, and how small an error would be caught.

    PATH is a file, a folder, or FILE::CLAIM. Errata are passed over, unless they are named.

    Exits with 0 if every claim was audited, and 2 for bad usage, or a claim that is malformed or already false.
    """
    entries, audited = common.collect(paths)
    named = {path.partition("::")[2] for path in paths}
    for entry in common.progress(entries):
        if entry.claim.erratum and entry.name not in named:
            common.say(f"SKIPPED  {entry.name}\n  a known erratum is already false: {entry.claim.erratum}\n", bold=True)
            continue
        try:
            common.say(f"{lemmacheck.audit(entry.claim, budget, seed)}\n", bold=True)
        except ClaimError as error:
            common.say(f"ERROR  {entry.name}\n{error}\n", fg="red", bold=True)
            audited = False
    raise SystemExit(0 if audited else common.BAD_USAGE)
