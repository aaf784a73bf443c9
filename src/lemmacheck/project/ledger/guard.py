"""Holding claims to what their project has recorded."""

import os
import shlex
import traceback
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lemmacheck.checks.check import check
from lemmacheck.checks.result import Result, Verdict
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.project import discovery
from lemmacheck.project.imports import beside
from lemmacheck.project.ledger.files import LedgerError, shown
from lemmacheck.project.ledger.records import Change, Record, missing, read_ledger
from lemmacheck.project.ledger.slices import Slice, labellings
from lemmacheck.project.ledger.witnesses import read_witnesses

_HEADINGS = {
    True: "It no longer means what it did when it was recorded:",
    False: "What it depends on has changed, and lemmacheck could not rule out a change of meaning:",
}
"""By whether a difference was found."""


@contextmanager
def attending(claim: Claim) -> Iterator[None]:
    """Around all work on one claim: it gets its own modules, and a fault of ours is an error of that claim alone."""
    try:
        with beside(claim.module):
            yield
    except (ClaimError, LedgerError):
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        raise ClaimError(
            f"An error of lemmacheck, not of the claim, stopped the work on {claim.name}. Please report it:\n"
            f"{type(error).__name__}: {error} ({os.path.basename(last.filename)}:{last.lineno})"
        ) from error


def same_verdict(a: Verdict, b: Verdict) -> bool:
    """Whether a finite domain is exhausted depends on the budget, so `survived` and `proved` count as one."""
    return a == b or (a.holds and b.holds)


@dataclass(frozen=True)
class Outcome:
    """How one claim fared in a run."""

    result: Result | None = None
    objection: str | None = None
    """How it differs from its record."""
    error: str | None = None
    """Why there is no result."""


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
        self._rewritten: set[str] = set()
        """The claims that had to be compared with their records size by size."""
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
        return [*self.errors, *filter(None, [self.missing])]

    def id(self, path: Path, name: str) -> str:
        """The same in every copy of the project."""
        return f"{Path(os.path.relpath(path.resolve(), self.project)).as_posix()}::{name}"

    def speaks_of(self, path: Path) -> bool:
        """Whether it has a record of a file, or of one under a folder; or may have, and cannot be read."""
        start = self.id(path, "").removesuffix("::")
        unknown = self.errors or (self.missing and not self.records)
        return bool(unknown) or any(id_.startswith((f"{start}::", f"{start}/")) for id_ in self.records)

    def replay(self, id_: str, claim: Claim) -> list[Witness]:
        """The points to try before any search."""
        recorded = []
        if (record := self.records.get(id_)) and (witness := record.witness) is not None:
            for labels in labellings(record.meaning.variables, claim.domains)[:1]:
                recorded = [Witness({name: witness.get(label) for name, label in labels.items()})]
        return recorded + self.hunted.get(id_, [])

    def check(
        self, id_: str, claim: Claim, budget: float | None, seed: int, *, hypothesis_only: bool = False
    ) -> Result:
        replay = self.replay(id_, claim)
        if hypothesis_only:
            return check(claim, budget, seed, methods={"hypothesis"}, replay=replay)
        return check(claim, budget, seed, replay=replay)

    def run(self, id_: str, claim: Claim, budget: float | None, seed: int, *, hypothesis_only: bool = False) -> Outcome:
        """Check a claim, and hold it to its record."""
        try:
            with attending(claim):
                result = self.check(id_, claim, budget, seed, hypothesis_only=hypothesis_only)
                return Outcome(result, self.objection(id_, claim, result.verdict))
        except ClaimError as error:
            return Outcome(error=str(error))

    def change(self, id_: str, claim: Claim) -> Change | None:
        """How the meaning of a recorded claim may have changed. The work depends on no seed and no budget."""
        from lemmacheck.project.ledger.slicing import slice_of

        if not isinstance(stored := self.records[id_].meaning, Slice):
            lines = stored.changes(claim)
            return Change(True, lines) if lines else None
        if (now := slice_of(claim, self.project)) == stored:
            return None
        from lemmacheck.project.ledger.comparing import compare, is_reworded

        change = compare(stored, now, claim, self.project)
        if change is None and not is_reworded(stored, now):
            self._rewritten.add(id_)
        return change

    def objection(self, id_: str, claim: Claim, verdict: Verdict) -> str | None:
        """How a claim differs from its record, if it has one and does."""
        if (record := self.records.get(id_)) is None:
            return None
        change = self.change(id_, claim)
        lines = [_HEADINGS[change.found], *(f"  {line}" for line in change.lines)] if change else []
        if not same_verdict(record.verdict, verdict):
            lines.append(f"Its verdict has changed: it was recorded as {record.verdict}, and is now {verdict}.")
        if not lines:
            return None
        file, _, name = id_.rpartition("::")
        headline = f"CHANGED  {name}  {os.path.basename(claim.file)}:{claim.line}"
        return "\n  ".join([headline, *lines, self._remedy(f"{shown(self.project / file)}::{name}")])

    def weakness(self, id_: str) -> str | None:
        """Why a claim that has been run should be recorded, if it should."""
        if id_ in self._rewritten:
            return "rewritten with the same meaning, which is slow to confirm"
        if id_ not in self.records:
            return "not recorded, so not guarded"
        return None if isinstance(self.records[id_].meaning, Slice) else "in a ledger of format 1, which guards less"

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

    def __init__(self) -> None:
        super().__init__()
        self._read = cache(Guard)
        self.of = cache(self._of)
        """The guard of a file."""

    def __missing__(self, project: Path) -> Guard:
        return self.setdefault(project, self._read(project))

    def _of(self, path: Path) -> Guard:
        """A ledger further up that speaks of a file, or of its folder, wins over any mark of a project on the way."""
        nearest = discovery.project_of(path)
        above = [self._read(project) for project in discovery.ledgers_above(path)]
        for place in (path, nearest) if nearest not in [guard.project for guard in above] else (path,):
            for guard in above:
                if guard.speaks_of(place):
                    return self[guard.project]
        return self[nearest]

    @property
    def errors(self) -> list[str]:
        """The files that cannot be read."""
        return [error for guard in self.values() for error in guard.errors]

    @property
    def faults(self) -> list[str]:
        """Those, and the ledgers that are gone."""
        return [fault for guard in self.values() for fault in guard.faults]

    def vanished(
        self, scope: Collection[Path], found: Iterable[tuple[Path, str]], seen: Collection[Path] | None = None
    ) -> list[Vanished]:
        """As `Guard.vanished`, in all the projects that a run touches. `found` has the file and name of its claims."""
        ids: dict[Path, set[str]] = {project: set() for project in discovery.recorded_projects(scope)}
        for path, name in found:
            guard = self.of(path)
            ids.setdefault(guard.project, set()).add(guard.id(path, name))
        return [gone for project in sorted(ids) for gone in self[project].vanished(scope, seen, ids[project])]


def notices(weaknesses: Iterable[str | None]) -> list[str]:
    """A line for each reason to record some claims of a run."""
    counts = sorted(Counter(filter(None, weaknesses)).items())
    return [f"{n} claim{' is' if n == 1 else 's are'} {what}; `lemmacheck record` mends that." for what, n in counts]
