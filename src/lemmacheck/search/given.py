"""Running a Hypothesis test so that it depends on its seed alone, and leaves nothing behind."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

from lemmacheck.errors import ClaimError

_HOME_LOCK = threading.RLock()
"""Hypothesis has one home folder for the whole process."""


def run_given(test: Callable[[st.DataObject], None], examples: int, seed: int) -> None:
    """Call `test` on at most so many examples. If it calls `target`, Hypothesis climbs in the second half of them."""
    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )

    def example(data: st.DataObject) -> None:
        test(data)

    try:
        with _without_files(), _without_mined_constants():
            _run_apart(lambda: hypothesis.seed(seed)(settings(hypothesis.given(st.data())(example)))())
    except hypothesis.errors.HypothesisException as error:
        raise ClaimError(f"Hypothesis cannot draw from an adversary: {error}") from None


@contextmanager
def _without_files() -> Iterator[None]:
    """Hypothesis caches what it reads of the user's modules on disk, even with no database."""
    with _HOME_LOCK:
        home = storage_directory(intent_to_write=False).path
        set_hypothesis_home_dir(os.path.join(os.devnull, "hypothesis"))
        try:
            with warnings.catch_warnings(action="ignore", category=hypothesis.errors.HypothesisWarning):
                yield
        finally:
            set_hypothesis_home_dir(home)


@contextmanager
def _without_mined_constants() -> Iterator[None]:
    """Hypothesis draws numbers from the source of every module that the process has seen, and has no setting for that.

    A result would then depend on the order of the files. The names below are private to Hypothesis, so if one is gone,
    Hypothesis is left as it is.
    """
    private = getattr(sys.modules.get("hypothesis.internal.conjecture.providers"), "__dict__", {})
    before = {
        name: private[name] for name in ("Constants", "_get_local_constants", "CONSTANTS_CACHE") if name in private
    }
    if len(before) == 3:
        private.update(_get_local_constants=before["Constants"], CONSTANTS_CACHE={})
    try:
        yield
    finally:
        private.update(before)


def _run_apart(test: Callable[[], None]) -> None:
    """Hypothesis refuses a test inside another, as when a user's own calls `check`. It tells that by the thread."""
    if not hypothesis.currently_in_test_context():
        return test()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, test).result()
