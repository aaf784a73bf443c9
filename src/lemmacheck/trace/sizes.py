"""Which sizes to read a claim at, and in what order.

Two walks take turns, and get about the same work each. One goes up from the smallest sizes. The other tries the
declared top, then sizes in between, and at last all the rest. So no large size can crowd out the small ones, and the
order does not depend on the budget. The exception is a top that is slow to read or to judge: a fixed effort keeps it
for last, so that it does not hold up a counterexample at a small size.
"""

import random
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache
from itertools import count, zip_longest

from lemmacheck import costs
from lemmacheck.core import limits
from lemmacheck.core.exact import OPERATION_WORK, cost
from lemmacheck.core.graph import ancestors
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.trace.reader import Reader, Sizes, UnknownSize

_PATIENCE = 1.0
"""The work that reading one further size may take, or judging one of its points, when there is no time budget."""
_TOP_PATIENCE = 20.0
"""The same for a declared top that was kept for last. That is where a bound on a long run says the most."""
_LONGEST_RUN = 2**17
"""Sizes that add up to more stand for "any size", and get only the usual patience."""
_CORNERS = 3
"""The walk from the top starts with so many corners: all sizes at their tops, and then every other one."""
_FIRST_SMALL, _FIRST_SMALL_WORK = 3, 0.05
"""So many of the smallest sizes come before the top, unless they take more work than this."""
_LEAD = 0.1
"""The work by which the walk from the top may be ahead."""
_SLOW = 0.02
"""The work from which reading a size would be felt by the search."""
_FREE_SLOW_READS = 2
"""So many slow sizes, such as the two ends, take nothing from the search: the effort grows by their work."""
_LARGER_THAN_THE_FIRST = 4
"""However slow the first size is to judge, one that is up to so many times slower is tried too."""
_TELLING_DRAWS = 47
"""So many sizes are chosen for being telling; a default effort ends long before. Then all the rest come in order."""
_OTHER_RANKS = 0, 1, 1, 2, 3, 4
"""The ranks in `size_order` that a second size takes in those: mostly its ends, where claims break."""
_GROWTH = 4
"""The walk upwards widens by one part in so many, so that it does not ask about each size again at every step."""
_LANDMARKS = 127, 511, 63, 255, 2047
"""Steps into a wide range, a middling one first. From a lower bound of 1, they give powers of two."""
_FAR_FACTOR, _FAR_STEPS = 8, 12
"""Beyond the span that is tried in full, so many sizes are tried, each so many times further."""
_MODEST = 31
"""Stands for the top of a range that has none, or that is too wide to go through."""

Walk = Iterator[Statement | None]
"""It pauses with None after sizes that gave no statement, so that the other walk can have its turn."""


@lru_cache(maxsize=256)
def size_order(lo: int | None, hi: int | None) -> list[int]:
    """The values to try for a size: the smallest, the furthest, and then the others, the most telling first."""
    if lo is not None and lo >= 0:
        return _upwards(lo, hi)
    below = [-n for n in _upwards(0 if hi is None else max(0, -hi), None if lo is None else -lo)]
    above = _upwards(1, hi)
    mixed = (n for pair in zip_longest(above[2:], below[3:]) for n in pair if n is not None)
    return [*above[:2], *below[:3], *mixed]


def _upwards(first: int, last: int | None) -> list[int]:
    span = limits.SIZE_SPAN if last is None else min(last - first, limits.SIZE_SPAN)
    top = span if span < limits.SIZE_SPAN else _MODEST
    if span < 0:
        return []
    steps = [top, 1, round(top**0.5), top // 2, top - 1, 2, round(top**0.75), 3 * top // 4, 3]
    if top < span:
        steps += [*_LANDMARKS, span]
    steps = [step for step in steps if 0 <= step <= span]
    if last is not None and top < span:
        far = (span * _FAR_FACTOR**power for power in range(1, _FAR_STEPS + 1))
        steps = [last - first, *steps, *(step for step in far if first + step < last)]
    rest = list(range(span + 1))
    random.Random(0).shuffle(rest)
    rest.sort(key=lambda step: max(step, top).bit_length())
    return [first + step for step in dict.fromkeys([0, *steps, *rest])]


def _point_work(statement: Statement) -> float:
    """About what the judge needs for one point."""
    nodes = statement.nodes
    return OPERATION_WORK * sum(cost(nodes[i], nodes) for i in ancestors(nodes, statement.relations))


def _total(sizes: Sizes) -> int:
    return sum(map(abs, sizes.values()))


def _at_least(sizes: Sizes, large: Sizes) -> bool:
    return bool(large) and all(name in sizes and abs(sizes[name]) >= abs(n) for name, n in large.items())


class SizeWalk:
    """The statements of a claim, read as they are asked for."""

    def __init__(self, reader: Reader, effort: Effort) -> None:
        self.reader, self.effort = reader, effort
        self.skipped: list[tuple[Sizes, str]] = []
        """Sizes that were given up, each with the reason. No larger ones are read."""
        self.complete = False
        """Every admissible choice of sizes has been given out."""
        self._bounded = True
        """The two walks come to every size that is not skipped."""
        self._given = self._slow_reads = self._draws = 0
        self._work = 0.0
        """Of reading the sizes so far, and of a first look at each."""
        self._first_point_work = 0.0
        self._reads: list[tuple[int, float]] = []
        """The sum of the sizes and the work of reading, for each statement so far."""
        self._kept_for_last: list[tuple[Sizes, Statement | None]] = []
        """Slow tops, with their statements if they were read. Until their turn they are among the skipped."""
        self._answers: dict[tuple[tuple[str, int], ...], UnknownSize | None] = {}

    def __iter__(self) -> Iterator[Statement]:
        rising, telling = self._rising(), self._telling()
        work = dict.fromkeys([rising, telling], 0.0)
        while telling in work or self._kept_for_last:
            if self._kept_for_last and (self.effort.left <= 0 or telling not in work):
                yield from self._slow_top()
                continue
            small_first = self._given < _FIRST_SMALL and self._work < _FIRST_SMALL_WORK
            ahead = work[telling] > work.get(rising, 0) + _LEAD and not self._corner_pending()
            walk = rising if rising in work and (small_first or ahead) else telling
            before = self._work
            try:
                with self.effort.overdrawn() if self._corner_pending() or self._kept_for_last else nullcontext():
                    statement = next(walk)
            except StopIteration:
                del work[walk]
                continue
            work[walk] += self._work - before
            if statement:
                yield statement
        self.complete = self._bounded and not self.skipped
        if self.skipped and not self._given:
            raise TooLarge(self.skipped[0][1])

    def top_pending(self) -> bool:
        """Whether the next statements lead up to a declared top, and must be taken whatever is left of the effort."""
        return self._corner_pending() or bool(self._kept_for_last and self.effort.left <= 0)

    def _corner_pending(self) -> bool:
        """The tops are not owed to a claim that we have varied: such a claim is searched many times over."""
        if self.reader.varied or self._draws >= _CORNERS:
            return False
        return not self._draws or bool(self.unreached())

    def _slow_top(self) -> Iterator[Statement]:
        sizes, statement = self._kept_for_last.pop(0)
        self.skipped = [skipped for skipped in self.skipped if skipped[0] != sizes]
        self._bounded = False  # larger sizes were passed over while this one waited
        with self.effort.overdrawn():
            answer = statement or self._read(sizes, _TOP_PATIENCE)
        if isinstance(answer, Statement):
            self._given += 1
            yield answer

    def unreached(self) -> list[Sizes]:
        """The declared tops that have been neither read nor skipped."""
        tops: Sizes = {}
        for question in filter(None, self._answers.values()):
            if question.hi is not None and size_order(question.lo, question.hi):
                tops[question.name] = max(question.hi, tops.get(question.name, question.hi))
        read = {pair for key, answer in self._answers.items() if answer is None for pair in key}
        return [{name: top} for name, top in tops.items() if (name, top) not in read]

    def _rising(self) -> Walk:
        span = 1
        while span <= limits.SIZE_SPAN:
            yield from self._all({}, span)
            if not any(self._answers.values()):
                return
            span += 1 + span // _GROWTH

    def _telling(self) -> Walk:
        for draw in range(1, _TELLING_DRAWS + 1):
            statement = self._descend(draw)
            self._draws = draw
            yield statement
        yield from self._all({})

    def _descend(self, draw: int) -> Statement | None:
        """The top corner, two mixed corners, and then the first size by its size_order with the others at random."""
        sizes: Sizes = {}
        for depth in count():
            answer = self._ask(sizes)
            if not isinstance(answer, UnknownSize):
                return answer
            if not (values := size_order(answer.lo, answer.hi)):
                return None
            if draw <= _CORNERS:
                rank = 1 if draw == 1 else (draw + depth) % 2
            else:
                rank = random.Random(draw * 16 + depth).choice([*_OTHER_RANKS, draw]) if depth else draw - 2
            sizes = sizes | {answer.name: values[rank % len(values)]}
        return None

    def _all(self, sizes: Sizes, span: int | None = None) -> Walk:
        """Every choice that extends `sizes`; with `span`, those in which no further size is that far from its least."""
        answer = self._ask(sizes)
        if not isinstance(answer, UnknownSize):
            yield answer
            return
        values = size_order(answer.lo, answer.hi)
        if span is not None:
            values = sorted((n for n in values if abs(n - values[0]) < span), key=lambda n: abs(n - values[0]))
        for value in values:
            yield from self._all(sizes | {answer.name: value}, span)

    def _ask(self, sizes: Sizes) -> Statement | UnknownSize | None:
        """What the claim is at these sizes. A statement is given out once."""
        key = tuple(sizes.items())
        if key in self._answers:
            return self._answers[key]
        if any(_at_least(sizes, large) for large, _ in self.skipped):
            self.effort.spend(costs.READING.each)
            self._work += costs.READING.each
            return None
        answer = self._read(sizes)
        self._answers[key] = answer if isinstance(answer, UnknownSize) else None
        if isinstance(answer, UnknownSize):
            ends = answer.lo, answer.hi
            self._bounded &= ends[0] is not None and ends[1] is not None and ends[1] - ends[0] <= limits.SIZE_SPAN
        self._given += isinstance(answer, Statement)
        return answer

    def _foreseen_work(self, sizes: Sizes) -> float:
        """Of reading, if that goes on growing in proportion to the sizes."""
        if not self._reads:
            return 0.0
        (first, first_work), (last, last_work) = min(self._reads), max(self._reads)
        return (last_work - first_work) / max(last - first, 1) * _total(sizes)

    def _read(self, sizes: Sizes, patience: float = _PATIENCE) -> Statement | UnknownSize | None:
        effort, before = self.effort, self.reader.steps
        effort.spend(costs.READING.fixed)
        timed = effort.deadline is not None
        # The first statement may take all that the limits and the time allow. Later ones must leave some over.
        reserve = effort.left / 2 if self._given else 0
        too_much = "too much of the budget" if timed else "more than the default effort; give a budget"
        may_wait = not timed and patience < _TOP_PATIENCE and self._corner_pending() and _total(sizes) <= _LONGEST_RUN
        hopeless = may_wait and self._foreseen_work(sizes) > patience

        def watch(steps: int) -> None:
            too_long = hopeless or steps * costs.READING.each > patience
            if (effort.left <= reserve) if timed else (self._given and too_long):
                if may_wait:
                    self._kept_for_last.append((sizes, None))
                raise TooLarge(f"reading it takes {too_much}") if self._given else Spent
            effort.spend(0)

        try:
            answer = self.reader.read(sizes, watch)
            if isinstance(answer, Statement):
                self._reads.append((_total(sizes), (self.reader.steps - before) * costs.READING.each))
                point_work = _point_work(answer)
                self._first_point_work = self._first_point_work or point_work
                if point_work > max(reserve if timed else patience, _LARGER_THAN_THE_FIRST * self._first_point_work):
                    if may_wait and point_work <= _TOP_PATIENCE:
                        self._kept_for_last.append((sizes, answer))
                    raise TooLarge(f"judging one of its points takes {too_much}")
                self._work += costs.FIRST_LOOK + 2 * point_work
            return answer
        except ClaimError as error:
            # Far out, a number may be too long for Python to work with, and the claim is none the worse for that.
            if not isinstance(error, TooLarge) and all(abs(n) <= 2 * limits.SIZE_SPAN for n in sizes.values()):
                raise
            self.skipped.append((sizes, str(error)))
            return None
        finally:
            work = (self.reader.steps - before) * costs.READING.each
            effort.count(work)
            self._work += work + costs.READING.fixed
            if work > _SLOW and self._slow_reads < _FREE_SLOW_READS:
                self._slow_reads += 1
                effort.grant(effort.allowance + work)
