"""What a claim may change, and when.

Both sides of a condition on a variable are run, but Python runs only one. So code under such a condition, a *branch*,
may change only what was made in that branch. A clock that advances as branches open tells what was made when.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from lemmacheck.errors import ClaimError

T = TypeVar("T")

CONDITION = (
    "stands under a condition on a variable, where it would take effect at only some points. "
    "Compute both values first and choose with np.where; write a conditional hypothesis as assume(~a | b)."
)
GENERATOR = (
    "stands in a generator that all or any would stop at some points and not at others. "
    "Give them a list, which always runs to its end: all([... for ...])."
)
FUNCTION = (
    "stands in the function of a root or an integral, which is called any number of times. "
    "Take this step before, and let the function only compute."
)
RUN = (
    "stands in a run that is sampled, and so is called any number of times. "
    "Make what the run changes inside it, and state hypotheses outside expect."
)


class Moment(NamedTuple):
    time: int
    changes: int
    """How many changes there had been."""


@dataclass(eq=False)
class Branch:
    since: int
    """What was made from this time on is the branch's own."""
    advice: str
    condition: Callable[[], Any] | None
    """Gives the relation under which Python would be here. None for a function that runs any number of times."""


class Effects:
    """The branches that are open during one trace, and the age of what they could change."""

    def __init__(self) -> None:
        self.clock = 0
        self.branches: tuple[Branch, ...] = ()
        self.changes: list[int] = []
        """For each change so far, when the thing that it changed was made."""
        self.outside: dict[int, Any] = {}
        """The containers and objects that were there before the claim ran, by id."""
        self._made: dict[int, tuple[int, object]] | None = None
        """During a period: when each container or object was made, by id. All others count as made at time 0."""

    @property
    def since(self) -> int:
        return self.branches[-1].since if self.branches else 0

    @contextmanager
    def period(self) -> Iterator[Moment]:
        """Gives its start. What is made within it can be told from what is older."""
        outer = self._made
        self._made = {} if outer is None else outer
        self.clock += 1
        try:
            yield Moment(self.clock, len(self.changes))
        finally:
            self._made = outer

    @contextmanager
    def branch(self, advice: str, condition: Callable[[], Any] | None, since: int | None = None) -> Iterator[None]:
        with (
            self.period() as now,
            self.within((*self.branches, Branch(now.time if since is None else since, advice, condition))),
        ):
            yield

    @contextmanager
    def within(self, branches: tuple[Branch, ...]) -> Iterator[None]:
        before, self.branches = self.branches, branches
        try:
            yield
        finally:
            self.branches = before

    def is_sealed(self, start: Moment) -> bool:
        """Whether nothing older has been changed since `start`, so that nothing newer can be reached from it."""
        return min(self.changes[start.changes :], default=start.time) >= start.time

    def made(self, thing: T) -> T:
        """Note a container or an object that is new."""
        if self._made is not None:
            self._made.setdefault(id(thing), (self.clock, thing))
        return thing

    def birth(self, thing: Any) -> int:
        return self._made[id(thing)][0] if self._made and id(thing) in self._made else 0

    def changing(self, thing: Any, what: str) -> None:
        """Refuse a change to a container or an object that would be felt by another run, or in another branch."""
        if id(thing) in self.outside:
            raise ClaimError(
                f"{what} changes a {type(thing).__name__} from outside the claim or from a cache, and a claim must be "
                "a function of its variables alone. Make it inside the claim, or work on a copy."
            )
        self.change(what, self.birth(thing))

    def change(self, what: str, birth: int = 0) -> None:
        """Refuse a change to something that is older than the open branch."""
        if birth < self.since:
            self.forbid_in_branch(what)
        self.changes.append(birth)

    def forbid_in_branch(self, what: str) -> None:
        if self.branches:
            raise ClaimError(f"{what} {self.branches[-1].advice}")


class Watched(Iterator[Any]):
    """An iterator of a claim. Once a branch has advanced it, its position is known only within that branch."""

    def __init__(self, iterator: Any, effects: Effects) -> None:
        self.iterator, self._effects, self._birth = iterator, effects, effects.clock
        self._advanced_in: Branch | None = None

    def _step(self) -> None:
        effects = self._effects
        if self._advanced_in and self._advanced_in not in effects.branches:
            raise ClaimError(f"This iterator is used again, and an earlier step of it {self._advanced_in.advice}")
        for branch in effects.branches:
            if self._birth < branch.since:
                if branch.condition is None:
                    raise ClaimError(f"A step of an iterator {branch.advice}")
                self._advanced_in = branch

    def __next__(self) -> object:
        self._step()
        return next(self.iterator)

    def send(self, value: Any) -> object:
        self._step()
        return self.iterator.send(value)

    def close(self) -> None:
        self._step()
        self.iterator.close()

    def __repr__(self) -> str:
        return repr(self.iterator)
