"""reports/witnesses/: what hunts have found. Each witness has a file of its own, so no hunt can overwrite another's."""

import hashlib
import re
from pathlib import Path

from lemmacheck.language.points import Witness
from lemmacheck.project.ledger import files

FOLDER = Path("reports", "witnesses")
_REMEDY = "Restore it from version control, or delete it."


def store_witness(project: Path, id_: str, witness: Witness) -> Path:
    fields: files.Fields = {"claim": id_, "witness": witness.text()}
    name = re.sub(r"\W", "_", id_.rpartition("::")[2])[:80]
    path = project / FOLDER / f"{name}-{hashlib.sha256(str(fields).encode()).hexdigest()[:10]}.json"
    files.write(path, fields, version=1)  # these files have not changed since
    return path


def read_witnesses(project: Path) -> dict[str, list[Witness]]:
    """By the id of the claim; the shortest first."""
    found: dict[str, list[Witness]] = {}
    for path in sorted((project / FOLDER).glob("[!.]*.json"), key=lambda path: (path.lstat().st_size, path)):
        id_, witness = files.read(path, _parsed, _REMEDY)
        found.setdefault(id_, []).append(witness)
    return found


def _parsed(document: files.Fields) -> tuple[str, Witness]:
    return files.typed(document["claim"], str), files.point(document["witness"])
