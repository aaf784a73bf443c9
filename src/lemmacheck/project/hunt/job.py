"""One worker's share of a hunt. It is plain data, so the worker needs lemmacheck but not the user's files."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort
from lemmacheck.search.scheduler import SearchOptions, search
from lemmacheck.search.tally import Tally


@dataclass(frozen=True)
class JobResult:
    """What a job found."""

    tally: Tally
    sizes: list[dict[str, int]]
    point: Point | None = None
    """A witness, which the coordinator judges again."""
    method: str = ""
    held: tuple[Point, ...] = ()
    """A few points at which the claim held."""


@dataclass(frozen=True, repr=False)
class Job:
    statements: tuple[bytes, ...]
    """Each is pickled once by the coordinator, and unpickled only if the search gets to it."""
    seconds: float
    seed: int

    def __call__(self) -> JobResult:
        sizes = []

        def statements() -> Iterator[Statement]:
            for pickled in self.statements:
                statement = pickle.loads(pickled)
                sizes.append(statement.sizes)
                yield statement

        searched = search(statements(), Effort(self.seconds), SearchOptions(self.seed))
        finding = searched.finding
        tally = replace(searched.tally, open_points=[], held_points=[], sampled=[])  # balls do not pickle
        if finding:
            return JobResult(tally, sizes, finding.point, finding.method)
        return JobResult(tally, sizes, held=tuple(held.point for held in searched.tally.held_points))
