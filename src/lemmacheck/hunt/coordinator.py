"""Keeping the workers of a hunt busy until its time is up."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace

from lemmacheck.effort import Effort
from lemmacheck.errors import ClaimError
from lemmacheck.hunt.pools import Pool
from lemmacheck.hunt.quarry import Quarry
from lemmacheck.hunt.sortie import Haul, Sortie

_FIRST_CHECK = (0.05, 1.0)
_SORTIE = (0.2, 10.0)
"""The least and the most seconds. Ctrl-C loses the counts of the sorties under way, though never a witness."""
_GRACE = 10.0
"""How long after the end a sortie is still waited for."""
_ATTEMPTS = 4
_TICK = 0.25


@dataclass(frozen=True)
class _Errand:
    quarry: Quarry
    sortie: Sortie
    attempt: int = 1


class Hunt:
    def __init__(self, quarries: Sequence[Quarry], pool: Pool, seconds: float, seed: int) -> None:
        self.quarries, self.pool, self.seed = quarries, pool, seed % 2**64
        self.clock = Effort(seconds)
        self.repeated = 0
        """Sorties that were sent again, since their worker was lost."""
        self.returned = 0
        self._rng = random.Random(self.seed)
        self._unchecked = deque(quarries)
        self._lost: deque[_Errand] = deque()
        self._running: dict[Future[Haul], _Errand] = {}

    def run(self, on_step: Callable[[], None] = lambda: None) -> None:
        """Hunt until the time is up or all is settled. However it ends, the quarries hold all that came back."""
        try:
            while self._unchecked or (self.clock.left > -_GRACE and self._has_work()):
                self._send()
                if self._unchecked:
                    self._check(self._unchecked.popleft())
                else:
                    wait(self._running, _TICK, FIRST_COMPLETED)
                self._receive(simplify=True)
                on_step()
        finally:
            self._receive(simplify=False)

    def _has_work(self) -> bool:
        if any(errand.quarry.at_large for errand in self._running.values()):
            return True
        return self.clock.left > _SORTIE[0] and any(quarry.at_large for quarry in self.quarries)

    def _check(self, quarry: Quarry) -> None:
        """The first checks take a quarter of the hunt, and run while the workers search the claims before them."""
        seconds = _within(self.clock.allowance / 4 / len(self.quarries), _FIRST_CHECK)
        with _blaming(quarry):
            quarry.first_check(seconds, self.seed, self.clock)

    def _send(self) -> None:
        workers = self.pool.workers()
        for _ in range(workers - len(self._running)):
            if self.clock.left > _SORTIE[0] and (errand := self._next(workers)):
                sortie = replace(errand.sortie, seconds=min(errand.sortie.seconds, self.clock.left))
                self._running[self.pool.submit(sortie)] = errand

    def _next(self, workers: int) -> _Errand | None:
        """A lost sortie again, with its seed; or one for the claim that has had the least time for its worth."""
        while self._lost:
            if (errand := self._lost.popleft()).quarry.at_large:
                self.repeated += 1
                return errand
        at_large = [quarry for quarry in self.quarries if quarry.at_large]
        # Sorties grow, for the sake of long climbs, but stay short enough for each claim to get several.
        longest = _within(
            self.clock.allowance * workers / 6 / max(len(at_large) + len(self._unchecked), workers), _SORTIE
        )
        for quarry in sorted(at_large, key=lambda quarry: quarry.seconds / quarry.worth):
            with _blaming(quarry):
                if sortie := quarry.sortie(min(1.0 + quarry.seconds / workers, longest), self._rng):
                    return _Errand(quarry, sortie)
                quarry.hopeless = True
        return None

    def _receive(self, *, simplify: bool) -> None:
        for future, errand in list(self._running.items()):
            if not future.done():
                continue
            if not future.cancelled() and future.exception() is None:
                with _blaming(errand.quarry):
                    errand.quarry.take(future.result(), self.seed, simplify=simplify)
                self.returned += 1
            elif errand.attempt < _ATTEMPTS:
                self._lost.append(replace(errand, attempt=errand.attempt + 1))
            elif errand.quarry.at_large:
                cause = "it was cancelled" if future.cancelled() else repr(future.exception())
                errand.quarry.error = (
                    f"A search of {errand.quarry.claim.name} failed {_ATTEMPTS} times on the workers: {cause}. "
                    "See that they have this version of lemmacheck, and 1 GB of memory each."
                )
            del self._running[future]


def _within(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])


@contextmanager
def _blaming(quarry: Quarry) -> Iterator[None]:
    """A claim may turn out malformed at any size. The hunt goes on without it."""
    try:
        yield
    except ClaimError as error:
        quarry.error = str(error)
