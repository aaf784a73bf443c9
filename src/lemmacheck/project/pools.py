"""Where jobs run: on local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")
_CONNECT_SECONDS = 5


class ClusterError(Exception):
    """The cluster cannot be used."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    """Processes on this machine, started as they are needed. Submit a job only when fewer than `count` are running.

    An executor fails all its jobs when one process dies. So each process has its own, and a death costs one job.
    """

    def __init__(self, count: int) -> None:
        self._count, self._others = count, set(multiprocessing.active_children())
        self._is_idle: dict[ProcessPoolExecutor, Callable[[], bool]] = {}

    def workers(self) -> int:
        return self._count

    def submit(self, function: Callable[[], T]) -> Future[T]:
        idle = [executor for executor, is_idle in self._is_idle.items() if is_idle()]
        executor = idle[0] if idle else ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _become_worker)
        try:
            with _ctrl_c_held_back():
                future = executor.submit(function)
                self._is_idle[executor] = future.done
        except BrokenProcessPool:
            del self._is_idle[executor]
            return self.submit(function)
        return future

    def close(self) -> None:
        """Give up whatever is still running."""
        for process in set(multiprocessing.active_children()) - self._others:
            process.kill()
        for executor in self._is_idle:
            executor.shutdown()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Block Ctrl-C. A process that starts meanwhile inherits the block, which protects it while it starts."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _become_worker() -> None:
    """Leave Ctrl-C to the main process, keep to one core, and end with the main process even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


class ClusterPool:
    """A Dask cluster, which itself reruns the jobs of a worker that dies."""

    def __init__(self, address: str, most: int | None = None) -> None:
        self._address, self._most = address, most
        try:
            distributed = import_module("distributed")
        except ImportError:
            raise ClusterError("--cluster needs Dask. Install it: pip install 'dask[distributed]'") from None
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address}: {error}. Give the address that `dask scheduler` prints."
            ) from None
        self._executor: Executor = self._client.get_executor(pure=False)

    def workers(self) -> int:
        """One for each process, however many threads it has: the search holds the interpreter's lock."""
        with self._connected():
            count = max(1, len(self._client.nthreads()))
        return min(count, self._most or count)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        with self._connected():
            return self._executor.submit(function)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one class for a lost connection
            raise ClusterError(f"The cluster at {self._address} was lost: {error}") from None

    def close(self) -> None:
        self._client.close()
