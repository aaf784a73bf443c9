"""The ledger: reports/ledger.json gives the format, and each claim has a file of its own in reports/ledger/.

So two branches that record different claims never touch the same file. For the same reason, each witness that a hunt
finds has a file of its own in reports/witnesses/.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lemmacheck.checks.result import Verdict
from lemmacheck.language.points import Witness
from lemmacheck.project import discovery
from lemmacheck.project.ledger import files
from lemmacheck.project.ledger.files import Fields, typed
from lemmacheck.project.ledger.format1 import Digests
from lemmacheck.project.ledger.slices import Slice

_REMEDY = "Restore it from version control."
_RECORD_REMEDY = "Restore it from version control. After a merge, take either side and run `lemmacheck record`."
_WITNESS_REMEDY = "Restore it from version control, or delete it."
_WITNESSES = Path("reports", "witnesses")
_IGNORED = ".*\n!.gitignore\n"
"""Git is to ignore the lock and any drafts. This file also keeps the folder in git when it holds no record."""


@dataclass(frozen=True)
class Record:
    verdict: Verdict
    meaning: Slice | Digests
    """Digests come from a ledger of format 1, and stay until the claim is recorded again."""
    witness: Witness | None = None
    failure: str | None = None
    """What goes wrong at the witness."""
    erratum: str | None = None
    repairs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    """The ids of all the claims that its proof rests on."""


def ledger_id(project: Path, path: Path, name: str) -> str:
    """The id of a claim, which is the same in every copy of its project."""
    return f"{Path(os.path.relpath(path.resolve(), project)).as_posix()}::{name}"


def read_ledger(project: Path) -> dict[str, Record]:
    """By id. If only a part of the ledger is there, this is what is left, and `missing` says so."""
    if (old := _format_1_records(project)) is not None:
        return old
    paths = sorted((project / discovery.RECORDS).glob("[!.]*.json"))
    return dict(files.read(path, _parsed_with_id, _RECORD_REMEDY) for path in paths)


def missing(project: Path) -> str | None:
    """What to say of a project that was recorded, and has lost a part of its ledger."""
    head, folder = project / discovery.LEDGER, project / discovery.RECORDS
    if head.exists() and (folder.is_dir() or _format_1_records(project) is not None):
        return None
    if not discovery.was_recorded(project):
        return None
    return (
        f"{files.shown(folder if head.exists() else head)} is missing, though this project was recorded, so the guard "
        "is off. Restore it from version control, or run `lemmacheck record` to accept the claims as they are now."
    )


def save_record(project: Path, id_: str, record: Record | None) -> None:
    """Write a record, or remove it if it is None. Other processes may be recording other claims."""
    with locked(project):
        for each_id, each in {**(_format_1_records(project) or {}), id_: record}.items():
            path = project / discovery.RECORDS / _file_name(each_id)
            if each is None:
                files.remove(path)
            else:
                files.write(path, {"claim": each_id, **_fields_of(each)})
        files.write_text(project / discovery.RECORDS / ".gitignore", _IGNORED)
        files.write(project / discovery.LEDGER, {})  # last, so that a ledger of format 1 stays until it is all copied


@contextmanager
def locked(project: Path) -> Iterator[None]:
    """Wait until no other process is writing the ledger."""
    from filelock import FileLock  # slow to import, and only `record` needs it

    lock = FileLock(project / discovery.RECORDS / ".lock")
    with files.writing(project / discovery.LEDGER):
        (project / discovery.RECORDS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _file_name(id_: str) -> str:
    """The digest keeps apart names that differ only in case, or in what a file name cannot hold."""
    file, _, name = id_.rpartition("::")
    words = re.sub(r"[^\w.]+", "-", f"{Path(file).stem}.{name}", flags=re.ASCII).strip("-.")
    return f"{words[:80]}-{hashlib.sha256(ascii(id_).encode()).hexdigest()[:8]}.json"


def _format_1_records(project: Path) -> dict[str, Record] | None:
    """The records of a ledger of format 1, which were all in the one file. None for any other."""

    def parse(document: Fields) -> dict[str, Record] | None:
        if document["format"] != 1:
            return None
        claims = typed(document["claims"], dict).items()
        return dict(_parsed_with_id({**typed(fields, dict), "claim": id_}) for id_, fields in claims)

    path = project / discovery.LEDGER
    return files.read(path, parse, _REMEDY) if path.exists() else None


def _parsed_with_id(fields: Fields) -> tuple[str, Record]:
    id_ = typed(fields["claim"], str)
    try:
        if "::" not in id_:
            raise ValueError("an id is FILE::CLAIM")
        return id_, _parsed(fields)
    except Exception as error:
        error.add_note(f"at {id_}")
        raise


def _parsed(fields: Fields) -> Record:
    def texts(value: object) -> list[str]:
        return [typed(text, str) for text in typed(value, list)]

    meaning: Slice | Digests
    if "conclusion" in fields:
        meaning = Digests.parsed(fields)
    else:
        meaning = Slice(
            typed(fields["module"], str),
            typed(fields["name"], str),
            {name: texts(needs) for name, needs in typed(fields["variables"], dict).items()},
            {module: "\n".join(texts(lines)) for module, lines in typed(fields["source"], dict).items()},
            {name: typed(text, str) for name, text in typed(fields.get("values", {}), dict).items()},
        )
    failure, erratum = (typed(fields[name], str) if name in fields else None for name in ("failure", "erratum"))
    repairs, uses = (tuple(texts(fields.get(name, []))) for name in ("repairs", "uses"))
    witness = files.point(fields["witness"]) if "witness" in fields else None
    return Record(Verdict(typed(fields["verdict"], str)), meaning, witness, failure, erratum, repairs, uses)


def _fields_of(record: Record) -> Fields:
    fields: Fields = {
        "verdict": str(record.verdict),
        "erratum": record.erratum,
        "witness": None if record.witness is None else record.witness.text(),
        "failure": record.failure,
        "repairs": list(record.repairs) or None,
        "uses": list(record.uses) or None,
    }
    if isinstance(meaning := record.meaning, Slice):
        source = {module: files.Lines(text.split("\n")) for module, text in meaning.source.items()}
        fields |= {"module": meaning.module, "name": meaning.name, "variables": meaning.variables}
        fields |= {"values": meaning.values or None, "source": source}
    else:
        fields |= meaning.fields
    return {name: value for name, value in fields.items() if value is not None}


def store_witness(project: Path, id_: str, witness: Witness) -> Path:
    fields: Fields = {"claim": id_, "witness": witness.text()}
    name = re.sub(r"\W", "_", id_.rpartition("::")[2])[:80]
    path = project / _WITNESSES / f"{name}-{hashlib.sha256(str(fields).encode()).hexdigest()[:10]}.json"
    files.write(path, fields, version=1)  # the format of these files is still the first
    return path


def read_witnesses(project: Path) -> dict[str, list[Witness]]:
    """By the id of the claim; the shortest first."""
    found: dict[str, list[Witness]] = {}
    for path in sorted((project / _WITNESSES).glob("[!.]*.json"), key=lambda path: (path.lstat().st_size, path)):
        id_, witness = files.read(path, _parsed_witness, _WITNESS_REMEDY)
        found.setdefault(id_, []).append(witness)
    return found


def _parsed_witness(document: Fields) -> tuple[str, Witness]:
    return typed(document["claim"], str), files.point(document["witness"])
