"""Checking variants of a claim, many to one budget: what `sharpen` and `audit` share."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from types import FunctionType
from typing import Any, ClassVar

from lemmacheck.checks.check import Check, View, adversary
from lemmacheck.checks.result import Evidence
from lemmacheck.core.judge import Ruling
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language import point_text
from lemmacheck.search.scheduler import Scheduler
from lemmacheck.search.scorer import Finding
from lemmacheck.search.space import Space
from lemmacheck.trace.reader import REMEDY, Reader, Sizes, UnknownSize, Watch
from lemmacheck.trace.sizes import SizeWalk
from lemmacheck.verify.opinions import Opinion
from lemmacheck.verify.rerun import rerun


def searched(evidence: Evidence) -> str:
    """What a search covered, in a few words."""
    sizes = point_text.sizes(evidence.sizes)
    if len(sizes) > 60:
        sizes = f"{len(evidence.sizes)} choices of sizes, up to {point_text.point(evidence.sizes[-1])}"
    return f"{evidence.admissible:,} admissible point{'s' * (evidence.admissible != 1)}" + f"; {sizes}" * bool(sizes)


def first_statements(reader: Reader, effort: Effort, count: int = 8) -> list[Statement]:
    """The claim at its most telling sizes; at fewer of them, if it is slow to read."""
    found: list[Statement] = []
    with suppress(Spent):
        for statement in islice(SizeWalk(reader, effort), count):
            found.append(statement)
            if effort.used > min(effort.allowance / 4, 0.3):
                break
    return found


class Variant(Reader):
    """Reads a claim that we have changed. Where the change leaves it malformed, no point is admissible."""

    clock: Effort | None = None
    """Ends a long trace."""
    malformed: str | None = None
    """The first error that was passed over."""
    on_floats: FunctionType | None = None
    """The claim's function for plain Python, if its own holds an exact number."""

    def read(self, sizes: Sizes, watch: Watch = lambda steps: None) -> Statement | UnknownSize | None:
        def timed(steps: int) -> None:
            if self.clock:
                self.clock.spend(0)
            watch(steps)

        try:
            answer = super().read(sizes, timed)
        except TooLarge:
            raise
        except ClaimError as error:
            self.malformed = self.malformed or str(error).replace(REMEDY, "")
            return None
        # One false link is enough here, so the other links of a chain need no searches of their own.
        return replace(answer, is_chain=False, ends=None) if isinstance(answer, Statement) else answer


@dataclass
class Trial(Check):
    """A check that may start from hints, and see each statement through a view."""

    hints: Callable[[Space], list[Any]] = lambda space: []
    view: View = lambda statement: statement
    simplifies: bool = True
    reports_survival: ClassVar[bool] = False

    def scheduler(self, effort: Effort, view: View = lambda statement: statement) -> tuple[Scheduler, SizeWalk]:
        def strategy(name: str, point: Point) -> Any:
            return adversary(self.reader.claim, name, {**self.reader.fixed, **point})

        def statements() -> Iterator[Statement]:
            with suppress(TooLarge):  # at every size; the ladder has noted it
                yield from (view(self.view(statement)) for statement in ladder)

        ladder = SizeWalk(self.reader, effort)
        scheduler = Scheduler(statements(), effort, self.seed, self.methods, strategy)
        scheduler.hints, scheduler.adversaries_must_fit = self.hints, False
        return scheduler, ladder

    def rerun(self, statement: Statement, point: Point, ruling: Ruling) -> Opinion:
        function = getattr(self.reader, "on_floats", None) or self.reader.claim.function
        return rerun(function, statement, {**point, **self.reader.fixed}, ruling, assumed=not self.reader.dropped)

    def simplify(self, finding: Finding, view: View = lambda statement: statement) -> Finding:
        return super().simplify(finding, lambda statement: view(self.view(statement))) if self.simplifies else finding
