"""`lemmacheck check`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lemmacheck.cli import common
from lemmacheck.errors import ClaimError

if TYPE_CHECKING:
    from lemmacheck.result import Result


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

    Stored witnesses are tried first, and a claim that differs from its record in reports/ledger.json fails.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage, a malformed claim or a damaged ledger.
    """
    from lemmacheck.derivation import Standing, summary
    from lemmacheck.ledger.guard import Guards

    def say(text: object, *, good: bool = False) -> None:
        if str(json_file) != "-":
            common.say(f"{text}\n", fg="green" if good else "red", bold=True)

    entries, imported = common.collect(paths, may_be_gone=True)
    guards = Guards()
    vanished = guards.vanished(common.scope(paths), [(entry.path, entry.name) for entry in entries])
    rows, standings = [], []
    for entry in common.progress(entries):
        guard, result = guards.of(entry.path), None
        id_, row = guard.id(entry.path, entry.name), dict[str, Any](id=entry.id, name=entry.name)
        try:
            result = guard.check(id_, entry.claim, budget, seed, hypothesis_only=hypothesis_only)
            row |= _row(result) | {"changed": guard.objection(id_, entry.claim, result.verdict)}
            say(result, good=result.as_expected)
        except ClaimError as error:
            row |= {"verdict": "error", "witness": None, "as_expected": False, "changed": None, "error": str(error)}
            say(f"ERROR  {entry.name}\n{error}")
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
        click.echo("\n".join([*summary(standings), common.counted(counts) or "no claim was checked"]))
    for message in guards.errors:
        common.complain(message)
    if json_file:
        _write(json_file, {"format": 1, "claims": rows, "vanished": [gone.id for gone in vanished]})
    failed = vanished or any(row["changed"] or not row["as_expected"] for row in rows)
    common.finish(malformed=not imported or "error" in counts or bool(guards.errors), failed=bool(failed))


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
