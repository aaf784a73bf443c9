"""Which sizes to read a claim at, and in what order: the ends first, then between them, and at last all the rest."""

import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from lemmacheck import limits
from lemmacheck.effort import Effort, Spent
from lemmacheck.errors import TooLarge
from lemmacheck.statement import Statement
from lemmacheck.trace.reader import Question, Reader, Sizes

STEP_WORK = 6e-6
_PATIENCE = 1.0
"""The work that reading one further size may take, when there is no time budget."""


@lru_cache(maxsize=256)
def rungs(lo: int | None, hi: int | None) -> list[int]:
    """The values to try for a size, the most telling first."""
    first = lo if lo is not None else 1 if hi is None else min(1, hi)
    span = limits.SIZE_SPAN if hi is None else min(hi - first, limits.SIZE_SPAN)
    if span < 0:
        return []
    top = span if hi is not None and span < limits.SIZE_SPAN else 31
    steps = [0, top, 1, round(top**0.5), top // 2, top - 1, 2, round(top**0.75), 3 * top // 4, 3]
    if top < span:
        steps += [127, 511, 63, 255, 2047, span]
    rest = list(range(span + 1))
    random.Random(0).shuffle(rest)
    rest.sort(key=lambda step: max(step, top).bit_length())
    return [first + step for step in dict.fromkeys(steps + rest) if 0 <= step <= span]


class Ladder:
    """The statements of a claim, read as they are asked for."""

    def __init__(self, reader: Reader, effort: Effort) -> None:
        self.reader, self.effort = reader, effort
        self.skipped: list[tuple[Sizes, str]] = []
        self.complete = False
        """Every admissible choice of sizes has been given out."""
        self._bounded = True
        self._given = 0
        self._answers: dict[tuple[tuple[str, int], ...], Question | None] = {}

    def __iter__(self) -> Iterator[Statement]:
        small = self._all({}, 3)
        for draw in range(48):
            if statement := self._descend(draw):
                yield statement
            # Small sizes cost little, and their combinations are many.
            if draw > 3 and (statement := next(small, None)):
                yield statement
            if not any(self._answers.values()):
                break
        yield from self._all({})
        self.complete = self._bounded and not self.skipped
        if self.skipped and not self._given:
            raise TooLarge(self.skipped[0][1])

    def _descend(self, draw: int) -> Statement | None:
        """Two corners, two mixed corners, and then the first size by its rungs with the others at random."""
        sizes: Sizes = {}
        for depth in count():
            answer = self._ask(sizes)
            if not isinstance(answer, Question):
                return answer
            if not (values := rungs(answer.lo, answer.hi)):
                return None
            if draw < 4:
                rung = draw if draw < 2 else (draw + depth) % 2
            else:
                rung = random.Random(draw * 16 + depth).choice([0, 1, 1, 2, 3, 4, draw]) if depth else draw - 2
            sizes = sizes | {answer.name: values[rung % len(values)]}
        return None

    def _all(self, sizes: Sizes, span: int = limits.SIZE_SPAN + 1) -> Iterator[Statement]:
        """Every choice that extends `sizes`, with each further size among the `span` smallest."""
        answer = self._ask(sizes)
        if isinstance(answer, Statement):
            yield answer
        elif answer:
            values = rungs(answer.lo, answer.hi)
            for value in (value for value in values if value < values[0] + span):
                yield from self._all(sizes | {answer.name: value}, span)

    def _ask(self, sizes: Sizes) -> Statement | Question | None:
        """What the claim is at these sizes. A statement is given out once."""
        key = tuple(sizes.items())
        if key in self._answers:
            return self._answers[key]
        self._answers[key] = None
        if any(large and all(sizes.get(name, -1) >= n for name, n in large.items()) for large, _ in self.skipped):
            return None
        answer = self.read(sizes)
        if isinstance(answer, Question):
            self._answers[key] = answer
            self._bounded &= (
                answer.lo is not None and answer.hi is not None and answer.hi - answer.lo <= limits.SIZE_SPAN
            )
        self._given += isinstance(answer, Statement)
        return answer

    def read(self, sizes: Sizes) -> Statement | Question | None:
        effort, before = self.effort, self.reader.steps
        effort.spend(2e-4)
        # The first statement may take all that the limits and the time allow. Later ones must leave some over.
        reserve = effort.left / 2 if self._given else 0

        def watch(steps: int) -> None:
            if effort.deadline is not None and effort.left <= reserve:
                raise TooLarge("reading it takes too much of the budget") if self._given else Spent
            if effort.deadline is None and self._given and steps * STEP_WORK > _PATIENCE:
                raise TooLarge("reading it takes more than the default effort; give a budget")

        try:
            return self.reader.read(sizes, watch)
        except TooLarge as error:
            self.skipped.append((sizes, str(error)))
            return None
        finally:
            work = (self.reader.steps - before) * STEP_WORK
            effort.used += work
            if work > 0.02 and self._given < 2:  # reading the two ends takes nothing from the search
                effort.grant(effort.allowance + work)
