"""`lemmacheck check`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lemmacheck.output.cli import common

if TYPE_CHECKING:
    from lemmacheck.language.claim import Claim
    from lemmacheck.project.runner import ClaimRun


@click.command()
@common.paths_argument
@common.budget_option
@common.seed_option
@common.workers_option
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    callback=common.writable,
    help="Also write the results here; - writes them to standard output, in place of the text.",
)
@click.option("--hypothesis-only", is_flag=True, help="Search with Hypothesis alone.")
def check(
    paths: tuple[str, ...],
    budget: float | None,
    seed: int,
    workers: int | None,
    json_file: Path | None,
    hypothesis_only: bool,
) -> None:
    """Check the claims in each PATH: a file, a folder, or FILE::CLAIM.

    Stored witnesses are tried first, and a claim that differs from its record in the ledger under reports/ fails.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim, a damaged or missing
    ledger, or an error of lemmacheck.
    """
    from lemmacheck.output.summary import notices, summary
    from lemmacheck.project.ledger.guard import Guards
    from lemmacheck.project.runner import RunOptions

    claims, imported = common.collect(paths, may_be_gone=True)
    guards, options = Guards(), RunOptions(budget, seed, hypothesis_only)
    vanished = guards.vanished(common.scope(paths), claims)
    if str(json_file) == "-":
        runs = common.run_all(claims, guards, options, workers, show=lambda claim, run: None)
    else:
        runs = common.run_all(claims, guards, options, workers, show=_show)
        for gone in vanished:
            common.say(f"{gone.message}\n", "red")
        counts = Counter(map(_tally_name, runs))
        counts.update({"changed since recorded": sum(bool(run.objection) for run in runs), "vanished": len(vanished)})
        click.echo("\n".join([*notices(runs), *summary(runs), common.counted(counts) or "no claim was checked"]))
    for message in guards.faults:
        common.complain(message)
    if json_file:
        document = {"format": 1, "claims": list(map(_row, runs)), "vanished": [gone.id for gone in vanished]}
        with common.writing(json_file, "Give --json another file."), click.open_file(json_file, "w") as file:
            file.write(json.dumps(document, indent=1) + "\n")
    malformed = not imported or bool(guards.faults) or not all(run.result for run in runs)
    common.finish(malformed=malformed, failed=bool(vanished) or not all(run.passed for run in runs))


def _show(claim: "Claim", run: "ClaimRun") -> None:
    if run.result is None:
        common.say_error(claim.name, run.error)
    else:
        common.say(f"{run.result}\n", "green" if run.result.as_expected else "red")
    if run.objection:
        common.say(f"{run.objection}\n", "red")


def _tally_name(run: "ClaimRun") -> str:
    return f"{run.verdict} as an erratum" if run.erratum and run.result and run.result.as_expected else run.verdict


def _row(run: "ClaimRun") -> dict[str, object]:
    """A run as JSON. Every number of a point is text, since JSON's own would be rounded."""

    def plain(pairs: list[tuple[str, object]]) -> dict[str, object]:
        kept = ((key, value) for key, value in pairs if key not in ("name", "file"))
        return {key: value.text() if hasattr(value, "text") else value for key, value in kept}

    row: dict[str, object] = {"id": run.id, "name": run.name, "verdict": run.verdict, "witness": None}
    if run.result is None:
        return row | {"as_expected": False, "changed": None, "error": run.error}
    row |= asdict(run.result, dict_factory=plain)
    return row | {"as_expected": run.result.as_expected, "changed": run.objection}
