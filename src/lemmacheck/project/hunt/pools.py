"""Where the jobs of a hunt run: local processes or a Dask cluster, each behind a standard executor."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
_CONNECT_SECONDS = 5


class ClusterError(Exception):
    """The cluster cannot be used."""


class Pool(Protocol):
    def workers(self) -> int:
        """How many jobs can run at once just now."""

    def submit(self, function: Callable[[], T]) -> "Future[T]": ...

    def close(self) -> None:
        """Give up whatever is still running."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    """Processes on this machine. When one dies, its executor fails all that it holds, and a new one takes over."""

    def __init__(self, count: int) -> None:
        self._count, self._others = count, set(multiprocessing.active_children())
        self._executor = self._started()

    def _started(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._count, multiprocessing.get_context("spawn"), _become_worker)

    def workers(self) -> int:
        return self._count

    def submit(self, function: Callable[[], T]) -> "Future[T]":
        try:
            with _ctrl_c_held_back():
                return self._executor.submit(function)
        except BrokenProcessPool:
            self.close()
            self._executor = self._started()
            return self.submit(function)

    def close(self) -> None:
        for process in set(multiprocessing.active_children()) - self._others:
            process.terminate()
        self._executor.shutdown()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process that starts meanwhile inherits this, and so is safe until it can ignore Ctrl-C for itself."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _become_worker() -> None:
    """Leave Ctrl-C to the coordinator, keep to one core, and do not outlive the coordinator even if it is killed."""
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
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address}: {error}. Give the address that `dask scheduler` prints."
            ) from None
        self._executor = self._client.get_executor(pure=False)

    def workers(self) -> int:
        """One job for each process, however many threads it has: the search holds the interpreter's lock."""
        count = max(1, len(self._call(self._client.nthreads)))
        return min(count, self._most or count)

    def submit(self, function: Callable[[], T]) -> "Future[T]":
        future: Future[T] = self._call(self._executor.submit, function)
        return future

    def _call(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            return method(*args)
        except Exception as error:  # Dask has no one class for a lost connection
            raise ClusterError(f"The cluster at {self._address} was lost: {error}") from None

    def close(self) -> None:
        self._client.close()
