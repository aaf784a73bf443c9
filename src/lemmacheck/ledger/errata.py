"""reports/errata.md: each false claim of a ledger, with its witness, its repair and the proofs that rest on it."""

import re
from collections.abc import Mapping
from pathlib import Path

from lemmacheck import text
from lemmacheck.ledger import files
from lemmacheck.ledger.records import Record

PAGE = Path("reports", "errata.md")
_PREFACE = "Written by `lemmacheck record` from `ledger.json`, which holds every witness in full."


def write_errata(project: Path, records: Mapping[str, Record]) -> None:
    false = [id_ for id_ in sorted(records) if records[id_].witness is not None]
    blocks = ["# Errata", _PREFACE, *(block for id_ in false for block in _section(id_, records))]
    files.write_text(project / PAGE, "\n\n".join(blocks if false else [*blocks, "No recorded claim is false."]) + "\n")


def _section(id_: str, records: Mapping[str, Record]) -> list[str]:
    def listed(ids: list[str]) -> str:
        verdicts = (records[other].verdict if other in records else "not recorded" for other in ids)
        return ", ".join(f"{_code(other.rpartition('::')[2])} ({verdict})" for other, verdict in zip(ids, verdicts))

    record, (file, _, name) = records[id_], id_.rpartition("::")
    facts = {
        record.verdict.capitalize(): f"in {_code(file)}",
        "Witness": record.witness and _code(text.point(record.witness)),
        "There": record.failure and _code(record.failure),
        "Repair": listed(list(record.repairs)),
        "Proofs that rest on it": listed([other for other in sorted(records) if id_ in records[other].uses]),
    }
    return [
        f"## {_code(name)}",
        _prose(record.erratum or "Not marked as an erratum."),
        "\n".join(f"- {label}: {fact}" for label, fact in facts.items() if fact),
    ]


def _prose(words: str) -> str:
    """Text that Markdown shows as it was typed."""
    markup = r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]"
    escaped = re.sub(markup, r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _code(words: str) -> str:
    words = " ".join(words.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"
