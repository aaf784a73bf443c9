"""Limits on work and time, which cut short a computation that is under way. Work is counted in nominal seconds."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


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


def foresee(seconds: float) -> None:
    """Announce a step that cannot be cut short, from the time of a like one. Only a deadline stops it."""
    if any(limit.deadline and time.perf_counter() + seconds > limit.deadline for limit in _LIMITS.get()):
        raise Overrun


def work_left() -> float:
    """Before the nearest limit on work is reached."""
    return min((limit.work - limit.used for limit in _LIMITS.get()), default=math.inf)


def seconds_left() -> float:
    """Before the nearest deadline."""
    return min((limit.deadline - time.perf_counter() for limit in _LIMITS.get() if limit.deadline), default=math.inf)
