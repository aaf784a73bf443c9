"""reports/errata.md: each false claim of a ledger, with its witness, its repair and the proofs that rest on it."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from lemmacheck import discovery, text
from lemmacheck.ledger import files
from lemmacheck.ledger.records import Record

_PREFACE = "Written by `lemmacheck record` from the files in `ledger/`, which hold every witness in full."
_MERGING = f"{discovery.ERRATA.name} merge=union"
"""Git then keeps what both branches added. Each section starts and ends with a line of its own, so none are mixed."""


def errata_page(records: Mapping[str, Record]) -> str:
    false = [id_ for id_ in sorted(records) if records[id_].witness is not None]
    table = "\n".join(["| claim | file | reason |", "|---|---|---|", *(_row(id_, records[id_]) for id_ in false)])
    blocks = [table, *(_section(id_, records) for id_ in false)] if false else ["No recorded claim is false."]
    return "\n\n".join(["# Errata", _PREFACE, *blocks]) + "\n"


def write_errata(project: Path, records: Mapping[str, Record]) -> None:
    page = project / discovery.ERRATA
    files.write_text(page, errata_page(records))
    with files.writing(attributes := page.with_name(".gitattributes")):
        lines = attributes.read_text("utf-8").splitlines() if attributes.exists() else []
    if _MERGING not in lines:
        files.write_text(attributes, "\n".join([*lines, _MERGING]) + "\n")


def _row(id_: str, record: Record) -> str:
    file, _, name = id_.rpartition("::")
    cells = [_code(part).replace("|", r"\|") for part in (name, file)]
    return f"| {' | '.join(cells)} | {_prose(record.erratum or 'Not marked as an erratum.')} |"


def _section(id_: str, records: Mapping[str, Record]) -> str:
    def listed(ids: list[str]) -> str:
        verdicts = (records[other].verdict if other in records else "not recorded" for other in ids)
        return ", ".join(f"{_code(other.rpartition('::')[2])} ({verdict})" for other, verdict in zip(ids, verdicts))

    record = records[id_]
    facts = {
        "Witness": record.witness and _code(text.point(record.witness)),
        "There": record.failure and _code(record.failure),
        "Repair": listed(list(record.repairs)),
        "Proofs that rest on it": listed([other for other in sorted(records) if id_ in records[other].uses]),
        f"To see it {record.verdict}": _code(f"lemmacheck check {shlex.quote(id_)}"),
    }
    lines = (f"- {label}: {fact}" for label, fact in facts.items() if fact)
    return "\n".join([f"## {_code(id_.rpartition('::')[2])}", "", *lines])


def _prose(words: str) -> str:
    """Text that Markdown shows as it was typed, in a cell of a table."""
    return re.sub(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.split()))


def _code(words: str) -> str:
    words = " ".join(words.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"
