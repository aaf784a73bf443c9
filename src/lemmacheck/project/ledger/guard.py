"""The ledgers that a run touches: which one guards a claim, and which recorded claims are gone."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.project import discovery
from lemmacheck.project.ledger.baseline import Baseline, remedy
from lemmacheck.project.ledger.files import LedgerError, shown
from lemmacheck.project.ledger.records import Record, ledger_id, missing, read_ledger, read_witnesses
from lemmacheck.project.ledger.slices import labellings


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
        self.missing: str | None = None
        """Says which part of the ledger is gone, if one is. That fails a check, and does not stop `record`."""
        try:
            self.records, self.missing = read_ledger(project), missing(project)
        except LedgerError as error:
            self.errors.append(str(error))
        try:
            self.hunted = read_witnesses(project)
        except LedgerError as error:
            self.errors.append(str(error))

    @property
    def faults(self) -> list[str]:
        return [*self.errors, self.missing] if self.missing else self.errors

    def speaks_of(self, path: Path) -> bool:
        """Whether it has a record of a file, or of one under a folder; or may have, and cannot be read."""
        start = ledger_id(self.project, path, "").removesuffix("::")
        unknown = self.errors or (self.missing and not self.records)
        return bool(unknown) or any(id_.startswith((f"{start}::", f"{start}/")) for id_ in self.records)

    def baseline(self, claim: Claim) -> Baseline:
        id_ = ledger_id(self.project, Path(claim.home_file), claim.name)
        record, witnesses = self.records.get(id_), []
        if record and record.witness is not None:
            for labels in labellings(record.meaning.variables, claim.domains)[:1]:
                witnesses.append(Witness({name: record.witness.get(label) for name, label in labels.items()}))
        return Baseline(self.project, id_, record, witnesses + self.hunted.get(id_, []))

    def vanished(self, scope: list[Path], found: Collection[str], seen: Collection[Path] | None) -> Iterator[Vanished]:
        """The recorded claims under `scope` that are gone. The ids in `found` are known to be there.

        A file that exists but is not among those `seen` was left out of the run, and one that cannot be imported has
        an error of its own; the claims of neither have vanished.
        """
        names_in = cache(discovery.names_in)
        for id_ in self.records:
            file, _, name = id_.rpartition("::")
            path = self.project / file
            left_out = seen is not None and path not in seen and path.exists()
            if id_ in found or left_out or not any(map(path.is_relative_to, scope)):
                continue
            if (names := names_in(path)) is not None and name not in names:
                home = next(folder for folder in (path, *path.parents) if folder.exists())
                reason = f"{file} no longer holds it" if home == path else f"{file} no longer exists"
                lines = [f"VANISHED  {name}  {path.name}", f"It is in the ledger, but {reason}.", remedy(shown(home))]
                yield Vanished(self.project, path, name, id_, "\n  ".join(lines))


class Guards(dict[Path, Guard]):
    """The guard of each project, read when it is first needed."""

    def __init__(self) -> None:
        super().__init__()
        self._read = cache(Guard)
        self._of_file = cache(self._find)

    def __missing__(self, project: Path) -> Guard:
        return self.setdefault(project, self._read(project))

    def baseline(self, claim: Claim) -> Baseline:
        return self._of_file(Path(claim.home_file)).baseline(claim)

    def _find(self, path: Path) -> Guard:
        """A ledger further up that speaks of a file, or of its folder, wins over any mark of a project on the way."""
        nearest = discovery.project_of(path)
        above = discovery.ledgers_above(path)
        for place in [path] if nearest in above else [path, nearest]:
            for project in above:
                if self._read(project).speaks_of(place):
                    return self[project]
        return self[nearest]

    @property
    def faults(self) -> list[str]:
        """The files that cannot be read, and the ledgers that are gone."""
        return [fault for guard in self.values() for fault in guard.faults]

    def vanished(
        self, scope: Collection[Path], claims: Iterable[Claim], seen: Collection[Path] | None = None
    ) -> list[Vanished]:
        """As `Guard.vanished`, in all the projects that a run of these claims touches."""
        found: dict[Path, set[str]] = {project: set() for project in discovery.recorded_projects(scope)}
        for baseline in map(self.baseline, claims):
            found.setdefault(baseline.project, set()).add(baseline.id)
        scope = [path.resolve() for path in scope]
        return [gone for project in sorted(found) for gone in self[project].vanished(scope, found[project], seen)]
