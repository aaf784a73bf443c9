"""How much a check may do: a time, or a fixed amount of work.

Work is counted in nominal seconds, from the sizes of things. A fixed amount of it takes a seed along the same path on
any machine. With a time, the clock steers the search too.

An `Effort` is consulted between the steps of a search. A `Limit` also cuts short a step that is under way.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

DEFAULT_WORK = 0.45
LAST_OVERTIME = 0.7
"""The share for `Effort.overtime` at which all stops: well within twice a budget and a second."""


class Spent(BaseException):
    """The effort is used up. Not an Exception, so that it passes through Hypothesis and through a claim's code."""


class Overrun(Spent):
    """A computation was cut short, or not begun, because it would pass a limit."""


@dataclass
class Limit:
    work: float = math.inf
    deadline: float | None = None
    used: float = 0.0


_LIMITS: ContextVar[tuple[Limit, ...]] = ContextVar("limits", default=())


@contextmanager
def limited(limit: Limit) -> Iterator[Limit]:
    """Hold all that runs inside to a limit, besides those that are in force already."""
    token = _LIMITS.set((*_LIMITS.get(), limit))
    try:
        yield limit
    finally:
        _LIMITS.reset(token)


def pace(work: float) -> None:
    """Announce work that is about to be done. Raises `Overrun` if it would pass a limit."""
    for limit in _LIMITS.get():
        if limit.used + work > limit.work or (limit.deadline and time.perf_counter() + work > limit.deadline):
            raise Overrun
        limit.used += work


class Effort:
    def __init__(self, seconds: float | None = None, work: float = DEFAULT_WORK) -> None:
        """With `seconds`, that much time from now; otherwise `work`."""
        self.allowance = work if seconds is None else seconds
        self.deadline = None if seconds is None else time.perf_counter() + seconds
        self.used = 0.0
        self._planned_end = self.deadline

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
        if self.left <= 0:
            raise Spent
        self.used += work

    def grant(self, work: float) -> None:
        """Raise a fixed amount of work to at least this. A time stays as it is."""
        if self.deadline is None:
            self.allowance = max(self.allowance, work)

    def extend(self) -> None:
        """Allow a twentieth more, from now."""
        if self.deadline is None:
            self.allowance = self.used + self.allowance / 20
        else:
            self.deadline = time.perf_counter() + self.allowance / 20

    def extra(self, work: float, share: float) -> "Effort":
        """A separate effort for a follow-up. Under a time: at most `share` of what is left, but a little."""
        if self.deadline is None:
            return Effort(work=work)
        return Effort(min(work, max(share * self.left, self.allowance / 40)))
