"""`lemmacheck check`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lemmacheck.output.cli import common

if TYPE_CHECKING:
    from lemmacheck.checks.result import Result


@click.command("check")
@common.paths_argument
@common.budget_option
@common.seed_option
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    callback=common.writable,
    help="Also write the results here; - writes them to standard output, in place of the text.",
)
@click.option("--hypothesis-only", is_flag=True, help="Search with Hypothesis alone.")
def command(
    paths: tuple[str, ...], budget: float | None, seed: int, json_file: Path | None, hypothesis_only: bool
) -> None:
    """Check the claims in each PATH: a file, a folder, or FILE::CLAIM.

    Stored witnesses are tried first, and a claim that differs from its record in the ledger under reports/ fails.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim, a damaged or missing
    ledger, or an error of lemmacheck.
    """
    from lemmacheck.output.summary import Standing, summary
    from lemmacheck.project.ledger.guard import Guards, notices

    def say(text: object, *, good: bool = False) -> None:
        if str(json_file) != "-":
            common.say(f"{text}\n", fg="green" if good else "red", bold=True)

    entries, imported = common.collect(paths, may_be_gone=True)
    guards = Guards()
    vanished = guards.vanished(common.scope(paths), [(entry.path, entry.name) for entry in entries])
    rows, standings, weaknesses = [], [], []
    for entry in common.progress(entries):
        guard = guards.of(entry.path)
        id_, row = guard.id(entry.path, entry.name), dict[str, Any](id=entry.id, name=entry.name)
        outcome = guard.run(id_, entry.claim, budget, seed, hypothesis_only=hypothesis_only)
        if result := outcome.result:
            row |= _row(result) | {"changed": outcome.objection}
            say(result, good=result.as_expected)
            weaknesses.append(guard.weakness(id_))
        else:
            row |= {"verdict": "error", "witness": None, "as_expected": False, "changed": None, "error": outcome.error}
            say(f"ERROR  {entry.name}\n{outcome.error}")
        if row["changed"]:
            say(row["changed"])
        rows.append(row)
        standings.append(Standing.of(entry.id, entry.claim, result))
    for gone in vanished:
        say(gone.message)
    counts = Counter(
        row["verdict"] + " as an erratum" * bool(row.get("erratum") and row["as_expected"]) for row in rows
    )
    counts += Counter({"changed since recorded": sum(bool(row["changed"]) for row in rows), "vanished": len(vanished)})
    if str(json_file) != "-":
        total = common.counted(counts) or "no claim was checked"
        click.echo("\n".join([*notices(weaknesses), *summary(standings), total]))
    for message in guards.faults:
        common.complain(message)
    if json_file:
        _write(json_file, {"format": 1, "claims": rows, "vanished": [gone.id for gone in vanished]})
    failed = vanished or any(row["changed"] or not row["as_expected"] for row in rows)
    common.finish(malformed=not imported or "error" in counts or bool(guards.faults), failed=bool(failed))


def _row(result: "Result") -> dict[str, Any]:
    """A result as JSON. Every number of a point is text, since JSON's own would be rounded."""

    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: value.text() if hasattr(value, "text") else value
            for key, value in pairs
            if key not in ("name", "file")
        }

    return asdict(result, dict_factory=plain) | {"as_expected": result.as_expected}


def _write(path: Path, document: dict[str, Any]) -> None:
    try:
        with click.open_file(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(document, indent=1) + "\n")
    except OSError as error:
        raise click.UsageError(f"{path} cannot be written: {error.strerror}. Give --json another file.") from None
