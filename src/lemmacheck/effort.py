"""How much a check may do: a time, or a fixed amount of work.

A fixed amount of work takes a seed along the same path on any machine. With a time, the clock steers the search too.
An `Effort` is consulted between the steps of a search, and a `Limit` also cuts short a step that is under way.
"""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lemmacheck.core.pace import Limit, Spent

DEFAULT_WORK = 0.45
LAST_OVERTIME = 0.7
"""The share for `Effort.overtime` at which all stops: well within twice a budget and a second."""
_SLOWEST = 4
"""Seconds for each unit of work, beyond which a share of a time is cut short."""
_BETWEEN_COLLECTIONS = 100_000
"""New objects. Python's usual number is 700 or 2,000."""


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A long claim makes millions of objects that stay, and Python would spend a fifth of its time looking at them."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], _BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Effort:
    def __init__(self, seconds: float | None = None, work: float = DEFAULT_WORK) -> None:
        """With `seconds`, that much time from now; otherwise `work`."""
        self.allowance = work if seconds is None else seconds
        self.deadline = None if seconds is None else time.perf_counter() + seconds
        self.used = 0.0
        self._planned_end = self.deadline
        self._overdrawn = False

    def overtime(self, share: float) -> Limit:
        """For finishing what is under way when a time ends: a share of that time again, and of a second."""
        if self._planned_end is None:
            return Limit()
        return Limit(deadline=self._planned_end + share * (self.allowance + 1))

    @property
    def left(self) -> float:
        return self.allowance - self.used if self.deadline is None else self.deadline - time.perf_counter()

    def spend(self, work: float) -> None:
        """Count work that is about to be done, unless it is too late for any."""
        if self.left <= 0 and not self._overdrawn:
            raise Spent
        self.used += work

    def count(self, work: float) -> None:
        """Count work that is done already."""
        self.used += work

    def grant(self, work: float) -> None:
        """Raise a fixed amount of work to at least this. A time stays as it is."""
        if self.deadline is None:
            self.allowance = max(self.allowance, work)

    @contextmanager
    def overdrawn(self, *, overtime: bool = False) -> Iterator[None]:
        """For steps that must be taken: their work is counted, but a fixed amount does not stop them.

        A time does, unless they may go into `overtime`. Then only a `Limit` stops them.
        """
        before, self._overdrawn = self._overdrawn, overtime or self.deadline is None
        try:
            yield
        finally:
            self._overdrawn = before

    def extra(self, work: float, share: float) -> "Effort":
        """A separate effort for a follow-up. Under a time: at most `share` of what is left, but a little."""
        if self.deadline is None:
            return Effort(work=work)
        return Effort(min(work, max(share * self.left, self.allowance / 40)))


class Share(Effort):
    """A fixed amount of work, so that a seed takes one path on any machine, which also ends when `whole` does."""

    def __init__(self, whole: Effort, work: float, most: float | None = None) -> None:
        """A large claim is granted more work, up to `most`."""
        super().__init__(work=work)
        self.whole, self.most = whole, whole.allowance / 8 if most is None else most
        self.over_budget = False
        """A search asked for more work than `most`, or ran out of time."""
        # Work only estimates time, and one search must not take the time of all the others.
        self._clock = None if whole.deadline is None else Effort(_SLOWEST * self.most)

    def spend(self, work: float) -> None:
        if self._clock and self._clock.left <= 0:
            self.over_budget = True
            raise Spent
        super().spend(work)
        self.whole.spend(work)

    def grant(self, work: float) -> None:
        self.over_budget |= work > self.most
        super().grant(min(work, self.most))

    def overtime(self, share: float) -> Limit:
        return self.whole.overtime(share)

    def extra(self, work: float, share: float) -> Effort:
        return Share(self.whole, work)
