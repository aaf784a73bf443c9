"""reports/ledger.json: a record for each claim, by its id within the project."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lemmacheck import discovery, points
from lemmacheck.ledger import files
from lemmacheck.ledger.files import typed
from lemmacheck.ledger.meaning import Group, Meaning, Part
from lemmacheck.ledger.probes import Probe
from lemmacheck.result import Verdict, Witness

_REMEDY = "Restore it from version control, or delete it and run `lemmacheck record` again."


@dataclass(frozen=True)
class Record:
    verdict: Verdict
    meaning: Meaning
    witness: Witness | None = None
    failure: str | None = None
    """What goes wrong at the witness."""
    erratum: str | None = None
    repairs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    """The ids of all the claims that its proof rests on."""


def read_ledger(project: Path) -> dict[str, Record]:
    path = project / discovery.LEDGER
    return files.read(path, _parsed, _REMEDY) if path.exists() else {}


def write_ledger(project: Path, records: Mapping[str, Record]) -> None:
    files.write(project / discovery.LEDGER, {"claims": {id_: _written(records[id_]) for id_ in sorted(records)}})


def parsed_point(value: Any) -> Witness:
    for name, numbers in typed(value, dict).items():
        try:
            points.read(numbers)
        except (ArithmeticError, TypeError, ValueError):
            raise ValueError(f"{name} = {str(numbers)[:60]} is not made of numbers") from None
    return Witness({name: points.read(numbers) for name, numbers in value.items()})


def _parsed(document: dict[str, Any]) -> dict[str, Record]:
    records = {}
    for id_, fields in typed(document["claims"], dict).items():
        try:
            if "::" not in id_:
                raise ValueError("an id is FILE::CLAIM")
            records[id_] = _record(typed(fields, dict))
        except Exception as error:
            error.add_note(f"at {id_}")
            raise
    return records


def _record(fields: dict[str, Any]) -> Record:
    def group(name: str) -> Group:
        digests = typed(fields[name], dict)
        parts = (Part(digest, typed(text, str)) for digest, text in digests.items() if digest != "all")
        return Group(typed(digests["all"], str), tuple(parts))

    def probe(value: Any) -> Probe:
        draw, at = typed(value, list)
        return Probe(typed(draw, int), dict(parsed_point(at)))

    def domain(value: Any) -> Part:
        digest, _, text = typed(value, str).partition(" ")
        return Part(digest, text)

    domains = {name: domain(value) for name, value in typed(fields["domains"], dict).items()}
    probes = tuple(map(probe, typed(fields["points"], list)))
    failure, erratum = (typed(fields[name], str) if name in fields else None for name in ("failure", "erratum"))
    repairs, uses = (tuple(typed(x, str) for x in typed(fields.get(name, []), list)) for name in ("repairs", "uses"))
    return Record(
        Verdict(fields["verdict"]),
        Meaning(probes, domains, group("hypotheses"), group("conclusion")),
        parsed_point(fields["witness"]) if "witness" in fields else None,
        failure,
        erratum,
        repairs,
        uses,
    )


def _written(record: Record) -> dict[str, Any]:
    def group(parts: Group) -> dict[str, str]:
        return {part.digest: part.text for part in parts.parts} | {"all": parts.digest}

    def point(at: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value if type(value) is int else points.write(value) for name, value in at.items()}

    meaning = record.meaning
    optional = {
        "erratum": record.erratum,
        "witness": None if record.witness is None else record.witness.text(),
        "failure": record.failure,
        "repairs": list(record.repairs) or None,
        "uses": list(record.uses) or None,
    }
    return {
        "verdict": str(record.verdict),
        **{name: value for name, value in optional.items() if value is not None},
        "domains": {name: f"{part.digest} {part.text}" for name, part in meaning.domains.items()},
        "hypotheses": group(meaning.hypotheses),
        "conclusion": group(meaning.conclusion),
        "points": [[probe.draw, point(probe.at)] for probe in meaning.probes],
    }
