"""How much a check may do: a time, or a fixed amount of work.

Work is counted in nominal seconds, from the sizes of things and never from a clock. Every choice of the search is
made by work, so a seed takes the same path on any machine; a clock only says where the path ends.
"""

import time

DEFAULT_WORK = 0.45


class Spent(BaseException):
    """The effort is used up. Not an Exception, so that it passes through Hypothesis and through a claim's code."""


class Effort:
    def __init__(self, seconds: float | None = None, work: float = DEFAULT_WORK) -> None:
        """With `seconds`, that much time from now; otherwise `work`."""
        self.allowance = work if seconds is None else seconds
        self.deadline = None if seconds is None else time.perf_counter() + seconds
        self.used = 0.0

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
