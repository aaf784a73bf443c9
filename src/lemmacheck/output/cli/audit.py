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
