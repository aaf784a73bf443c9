"""`lemmacheck check`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import lemmacheck
from lemmacheck.cli import common
from lemmacheck.errors import ClaimError


@click.command("check")
@common.paths_argument
@common.budget_option
@common.seed_option
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=common.writable,
    help="Also write the results here.",
)
@click.option("--hypothesis-only", is_flag=True, help="Search with Hypothesis alone.")
def command(
    paths: tuple[str, ...], budget: float | None, seed: int, json_file: Path | None, hypothesis_only: bool
) -> None:
    """Check the claims in each PATH: a file, a folder, or FILE::CLAIM.

    Exits with 0 if all are as expected, 1 if one fails, and 2 for bad usage or a malformed claim.
    """
    entries, imported = common.collect(paths)
    methods: Any = {"methods": {"hypothesis"}} if hypothesis_only else {}
    records = []
    for entry in common.progress(entries):
        record: dict[str, Any] = {"id": entry.id, "name": entry.name}
        try:
            result = lemmacheck.check(entry.claim, budget, seed, **methods)
        except ClaimError as error:
            common.say(f"ERROR  {entry.name}\n{error}\n", fg="red", bold=True)
            records.append(record | {"verdict": "error", "witness": None, "as_expected": False, "error": str(error)})
            continue
        common.say(f"{result}\n", fg="green" if result.as_expected else "red", bold=True)
        records.append(record | _record(result))
    counts = Counter(
        record["verdict"] + " as an erratum" * bool(record.get("erratum") and record["as_expected"])
        for record in records
    )
    click.echo(", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "no claim was checked")
    if json_file:
        json_file.write_text(json.dumps({"format": 1, "claims": records}, indent=1) + "\n", encoding="utf-8")
    malformed = not imported or "error" in counts
    raise SystemExit(common.BAD_USAGE if malformed else 0 if all(r["as_expected"] for r in records) else common.FAILED)


def _record(result: "lemmacheck.Result") -> dict[str, Any]:
    """A result as JSON. Every number of a point is text, since JSON's own would be rounded."""

    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: value.text() if hasattr(value, "text") else value
            for key, value in pairs
            if key not in ("name", "file")
        }

    return asdict(result, dict_factory=plain) | {"as_expected": result.as_expected}
