"""Keeping the workers of a hunt busy until its time is up."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from lemmacheck.effort import Effort
from lemmacheck.project.hunt.claim_state import ClaimState
from lemmacheck.project.hunt.job import Job, JobResult
from lemmacheck.project.pools import ClusterPool, LocalPool

_FIRST_CHECK_SECONDS = (0.05, 1.0)
_JOB_SECONDS = (0.2, 10.0)
"""The least and the most seconds. Ctrl-C loses the counts of the jobs under way, though never a witness."""
_FIRST_CHECKS_SHARE = 1 / 4
_JOBS_FOR_A_CLAIM = 6
"""Jobs grow, for the sake of long climbs, but stay short enough for each claim to get about this many."""
_GRACE_SECONDS = 10.0
"""How long after the end a job is still waited for."""
_ATTEMPTS = 4
_REFRESH_SECONDS = 0.25


@dataclass(frozen=True)
class _Attempt:
    state: ClaimState
    job: Job
    number: int = 1


class Hunt:
    def __init__(self, states: Sequence[ClaimState], pool: LocalPool | ClusterPool, seconds: float, seed: int) -> None:
        self.states, self.pool, self.seed = states, pool, seed % 2**64
        self.clock = Effort(seconds)
        self.repeated = 0
        """Jobs that were sent again, since their worker was lost."""
        self.returned = 0
        self._rng = random.Random(self.seed)
        self._unchecked = deque(states)
        self._lost: deque[_Attempt] = deque()
        self._running: dict[Future[JobResult], _Attempt] = {}

    def run(self, on_step: Callable[[], None] = lambda: None) -> None:
        """Hunt until the time is up or all is settled. However it ends, the states hold all that came back."""
        try:
            while self._unchecked or (self.clock.left > -_GRACE_SECONDS and self._has_work()):
                self._send()
                if self._unchecked:
                    self._check(self._unchecked.popleft())
                else:
                    wait(self._running, _REFRESH_SECONDS, FIRST_COMPLETED)
                self._receive(simplify=True)
                on_step()
        finally:
            self._receive(simplify=False)

    def _has_work(self) -> bool:
        if any(attempt.state.is_open for attempt in self._running.values()):
            return True
        return self.clock.left > _JOB_SECONDS[0] and any(state.is_open for state in self.states)

    def _check(self, state: ClaimState) -> None:
        """The first check of a claim, which runs while the workers search the claims before it."""
        seconds = _within(self.clock.allowance * _FIRST_CHECKS_SHARE / len(self.states), _FIRST_CHECK_SECONDS)
        state.first_check(seconds, self.seed, self.clock)

    def _send(self) -> None:
        workers = self.pool.workers()
        for _ in range(workers - len(self._running)):
            if self.clock.left > _JOB_SECONDS[0] and (attempt := self._next(workers)):
                job = replace(attempt.job, seconds=min(attempt.job.seconds, self.clock.left))
                self._running[self.pool.submit(job)] = attempt

    def _next(self, workers: int) -> _Attempt | None:
        """A lost job again, with its seed; or one for the claim that has had the least time for its share."""
        while self._lost:
            if (attempt := self._lost.popleft()).state.is_open:
                self.repeated += 1
                return attempt
        open_states = [state for state in self.states if state.is_open]
        claims_for_a_worker = max(1, (len(open_states) + len(self._unchecked)) / workers)
        longest = _within(self.clock.allowance / _JOBS_FOR_A_CLAIM / claims_for_a_worker, _JOB_SECONDS)
        for state in sorted(open_states, key=lambda state: state.seconds / state.share):
            if job := state.job(min(1.0 + state.seconds / workers, longest), self._rng):
                return _Attempt(state, job)
        return None

    def _receive(self, *, simplify: bool) -> None:
        for future, attempt in list(self._running.items()):
            if not future.done():
                continue
            if not future.cancelled() and future.exception() is None:
                attempt.state.take(future.result(), self.seed, simplify=simplify)
                self.returned += 1
            elif attempt.number < _ATTEMPTS:
                self._lost.append(replace(attempt, number=attempt.number + 1))
            elif attempt.state.is_open:
                cause = "it was cancelled" if future.cancelled() else repr(future.exception())
                attempt.state.error = (
                    f"A search of {attempt.state.claim.name} failed {_ATTEMPTS} times on the workers: {cause}. "
                    "See that they have this version of lemmacheck, and 1 GB of memory each."
                )
            del self._running[future]


def _within(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])
