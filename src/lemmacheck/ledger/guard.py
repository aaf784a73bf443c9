"""Holding claims to what their project has recorded."""

import os
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lemmacheck import discovery
from lemmacheck.checking import check
from lemmacheck.claim import Claim
from lemmacheck.ledger import meaning
from lemmacheck.ledger.files import LedgerError, shown
from lemmacheck.ledger.records import Record, read_ledger
from lemmacheck.ledger.witnesses import read_witnesses
from lemmacheck.result import Result, Verdict, Witness


def same_verdict(a: Verdict, b: Verdict) -> bool:
    """Whether a finite domain is exhausted depends on the budget, so `survived` and `proved` count as one."""
    return a == b or (a.holds and b.holds)


@dataclass(frozen=True)
class Vanished:
    """A recorded claim that its file no longer holds."""

    project: Path
    path: Path
    name: str
    id: str
    message: str


class Guard:
    """The ledger and the stored witnesses of one project. If they cannot be read, `errors` says why."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.records: dict[str, Record] = {}
        self.hunted: dict[str, list[Witness]] = {}
        self.errors: list[str] = []
        try:
            self.records = read_ledger(project)
        except LedgerError as error:
            self.errors.append(str(error))
        try:
            self.hunted = read_witnesses(project)
        except LedgerError as error:
            self.errors.append(str(error))

    def id(self, path: Path, name: str) -> str:
        """The same in every copy of the project."""
        return f"{Path(os.path.relpath(path.resolve(), self.project)).as_posix()}::{name}"

    def replay(self, id_: str, claim: Claim) -> list[Witness]:
        """The points to try before any search."""
        record, recorded = self.records.get(id_), []
        if record and record.witness is not None and (labels := record.meaning.labels(claim)):
            recorded = [Witness({name: record.witness.get(label) for name, label in labels.items()})]
        return recorded + self.hunted.get(id_, [])

    def check(
        self, id_: str, claim: Claim, budget: float | None, seed: int, *, hypothesis_only: bool = False
    ) -> Result:
        methods: Any = {"methods": {"hypothesis"}} if hypothesis_only else {}
        return check(claim, budget, seed, replay=self.replay(id_, claim), **methods)

    def objection(self, id_: str, claim: Claim, verdict: Verdict) -> str | None:
        """How a claim differs from its record, if it has one and does."""
        if (record := self.records.get(id_)) is None:
            return None
        lines = meaning.changes(claim, record.meaning)
        if lines:
            lines = ["It no longer means what it did when it was recorded:", *(f"  {line}" for line in lines)]
        if not same_verdict(record.verdict, verdict):
            lines.append(f"Its verdict has changed: it was recorded as {record.verdict}, and is now {verdict}.")
        if not lines:
            return None
        file, _, name = id_.rpartition("::")
        headline = f"CHANGED  {name}  {os.path.basename(claim.file)}:{claim.line}"
        return "\n  ".join([headline, *lines, self._remedy(f"{shown(self.project / file)}::{name}")])

    def vanished(self, scope: Iterable[Path], seen: Collection[Path] | None, found: Collection[str]) -> list[Vanished]:
        """The recorded claims under `scope` that are gone. The ids in `found` are known to be there.

        A file that exists but is not among those `seen` was left out of the run, and one that cannot be imported has
        an error of its own; the claims of neither have vanished.
        """
        scope, gone = [path.resolve() for path in scope], []
        held: dict[Path, Collection[str] | None] = {}
        for id_ in (id_ for id_ in self.records if id_ not in found):
            file, _, name = id_.rpartition("::")
            path = self.project / file
            if not any(map(path.is_relative_to, scope)) or (seen is not None and path not in seen and path.exists()):
                continue
            if path not in held:
                held[path] = discovery.names_in(path)
            if (names := held[path]) is not None and name not in names:
                home = next(folder for folder in (path, *path.parents) if folder.exists())
                reason = f"{file} no longer holds it" if home == path else f"{file} no longer exists"
                lines = [f"VANISHED  {name}  {path.name}", f"It is in the ledger, but {reason}."]
                gone.append(Vanished(self.project, path, name, id_, "\n  ".join([*lines, self._remedy(shown(home))])))
        return gone

    @staticmethod
    def _remedy(target: str) -> str:
        return f"If that is intended, run: lemmacheck record {shlex.quote(target)}"


class Guards(dict[Path, Guard]):
    """The guard of each project, read when it is first needed."""

    def __missing__(self, project: Path) -> Guard:
        return self.setdefault(project, Guard(project))

    def of(self, path: Path) -> Guard:
        return self[discovery.project_of(path)]

    @property
    def errors(self) -> list[str]:
        return [error for guard in self.values() for error in guard.errors]

    def vanished(
        self, scope: Collection[Path], found: Iterable[tuple[Path, str]], seen: Collection[Path] | None = None
    ) -> list[Vanished]:
        """As `Guard.vanished`, in all the projects that a run touches. `found` has the file and name of its claims."""
        ids: dict[Path, set[str]] = {project: set() for project in discovery.recorded_projects(scope)}
        for path, name in found:
            guard = self.of(path)
            ids.setdefault(guard.project, set()).add(guard.id(path, name))
        return [gone for project in sorted(ids) for gone in self[project].vanished(scope, seen, ids[project])]
