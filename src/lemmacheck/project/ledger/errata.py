"""reports/errata.md: each false claim of a ledger, with its witness, its repair and the proofs that rest on it."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from lemmacheck.language import point_text
from lemmacheck.project import discovery
from lemmacheck.project.ledger import files
from lemmacheck.project.ledger.records import Record, locked, read_ledger

_PREFACE = "Written by `lemmacheck record` from the files in `ledger/`, which hold every witness in full."
_MERGING = f"{discovery.ERRATA.name} merge=union"
"""Git then keeps the sections that both branches added. It would mix two sections that share four lines in a row, so
every fourth line of a section, its first and its last hold the name of its claim."""


def _page(records: Mapping[str, Record]) -> str:
    sections = [_section(id_, records) for id_ in sorted(records) if records[id_].witness is not None]
    return "\n\n".join(["# Errata", _PREFACE, *(sections or ["No recorded claim is false."])]) + "\n"


def save_errata(project: Path) -> None:
    """Bring the page into line with the ledger, as it stands after all that any process has saved."""
    page = project / discovery.ERRATA
    if files.holds(page, _page(read_ledger(project))):
        return
    attributes = page.with_name(".gitattributes")
    with locked(project), files.writing(attributes):
        files.write_text(page, _page(read_ledger(project)))
        lines = attributes.read_text("utf-8").splitlines() if attributes.exists() else []
        if _MERGING not in lines:
            files.write_text(attributes, "\n".join([*lines, _MERGING]) + "\n")


def _section(id_: str, records: Mapping[str, Record]) -> str:
    def listed(ids: list[str]) -> str:
        verdicts = (records[other].verdict if other in records else "not recorded" for other in ids)
        return ", ".join(f"{_code(other.rpartition('::')[2])} ({verdict})" for other, verdict in zip(ids, verdicts))

    record, (file, _, name) = records[id_], id_.rpartition("::")
    facts = {
        "Claim": f"{_code(name)} in {_code(file)}",
        "Witness": record.witness and _code(point_text.point(record.witness)),
        "There": record.failure and _code(record.failure),
        "Repair": listed(list(record.repairs)),
        f"Proofs that rest on {_code(name)}": listed(
            [other for other in sorted(records) if id_ in records[other].uses]
        ),
        f"To see it {record.verdict}": _code(f"lemmacheck check {shlex.quote(id_)}"),
    }
    lines = (f"- {label}: {fact}" for label, fact in facts.items() if fact)
    reason = _prose(record.erratum or "Not marked as an erratum.")
    return "\n".join([f"## {_code(name)}", "", reason, "", *lines])


def _prose(words: str) -> str:
    """Text that Markdown shows as it was typed."""
    markup = r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]"
    escaped = re.sub(markup, r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _code(words: str) -> str:
    words = " ".join(words.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"
