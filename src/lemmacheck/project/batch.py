"""Running many claims, on several processes when that saves time."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache, partial
from io import StringIO
from pathlib import Path
from statistics import mean
from time import perf_counter

from lemmacheck.language.claim import Claim
from lemmacheck.project import discovery
from lemmacheck.project.ledger.baseline import Baseline
from lemmacheck.project.pools import LocalPool
from lemmacheck.project.runner import ClaimRun, RunOptions, run_claim, with_card

WORTH_SHARING = 6.0
"""The seconds of work that pay for starting workers, each of which must first import NumPy, SciPy and the claims."""
Task = tuple[Claim, Baseline]


def run_claims(tasks: Sequence[Task], options: RunOptions, workers: int) -> Generator[tuple[int, ClaimRun]]:
    """Yield each run as soon as it ends, with the position of its task. Closing the iterator ends the workers."""
    waiting = deque(range(len(tasks)))
    times: list[float] = []
    while waiting and not _workers_pay(workers, len(waiting), times, options.budget):
        position, start = waiting.popleft(), perf_counter()
        yield position, run_claim(*tasks[position], options)
        times.append(perf_counter() - start)

    running: dict[Future[ClaimRun], int] = {}
    with closing(LocalPool(workers)) as pool:
        while waiting or running:
            while waiting and len(running) < workers:
                position = waiting.popleft()
                claim, baseline = tasks[position]
                job = partial(_run_in_worker, Path(claim.home_file), claim.name, baseline, options)
                running[pool.submit(job)] = position
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position = running.pop(future)
                yield position, _received(future, tasks[position][0], options)


def _workers_pay(workers: int, claims_left: int, times: list[float], budget: float | None) -> bool:
    """The first time is left out, since it includes loading the libraries."""
    seconds_each = mean(times[1:]) if times[1:] else budget or 0.0
    return workers > 1 and claims_left > 1 and claims_left * seconds_each > WORTH_SHARING


def _received(future: Future[ClaimRun], claim: Claim, options: RunOptions) -> ClaimRun:
    if (failure := future.exception()) is None:
        return future.result()
    error = (
        f"The worker that ran {claim.name} failed, so there is no verdict. If it ran out of memory, give --workers a "
        f"smaller number.\n{type(failure).__name__}: {failure}"
    )
    return with_card(claim, ClaimRun.of(claim, error=error), options)


def _run_in_worker(path: Path, name: str, baseline: Baseline, options: RunOptions) -> ClaimRun:
    return run_claim(_claims_in(path)[name], baseline, options)


@cache
def _claims_in(path: Path) -> dict[str, Claim]:
    """A claim cannot be pickled, so a worker imports its file. The main process has shown what that prints."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return dict(discovery.claims_in(discovery.imported(path)))
