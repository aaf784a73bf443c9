"""One worker's share of a hunt. It is plain data, so the worker needs lemmacheck but not the user's files."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lemmacheck.effort import Effort
from lemmacheck.search.campaign import Campaign
from lemmacheck.search.tally import Tally
from lemmacheck.statement import Point, Statement


@dataclass(frozen=True)
class Haul:
    """What a sortie brings back."""

    tally: Tally
    sizes: list[dict[str, int]]
    point: Point | None = None
    """A witness, which the coordinator judges again."""
    method: str = ""
    held: tuple[Point, ...] = ()
    """A few points at which the claim held."""


@dataclass(frozen=True, repr=False)
class Sortie:
    statements: tuple[bytes, ...]
    """Each is pickled once by the coordinator, and unpickled only if the search gets to it."""
    seconds: float
    seed: int

    def __call__(self) -> Haul:
        sizes = []

        def statements() -> Iterator[Statement]:
            for pickled in self.statements:
                statement = pickle.loads(pickled)
                sizes.append(statement.sizes)
                yield statement

        campaign = Campaign(statements(), Effort(self.seconds), self.seed)
        finding = campaign.run()
        tally = replace(campaign.tally, open_points=[], held_points=[])  # these hold balls, which do not pickle
        if finding:
            return Haul(tally, sizes, finding.point, finding.method)
        return Haul(tally, sizes, held=tuple(held.point for held in campaign.tally.held_points))
