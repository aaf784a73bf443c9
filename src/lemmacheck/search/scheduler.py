"""The search as a whole: which size gets the next share of the effort."""

from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lemmacheck.core.certificate import Proof
from lemmacheck.core.judge import Ruling
from lemmacheck.core.pace import Limit, Overrun, Spent, limited
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import DEFAULT_WORK, Effort
from lemmacheck.errors import ClaimError
from lemmacheck.prove.exhaust import CannotList, exhausted
from lemmacheck.search import settling
from lemmacheck.search.charts import Floats
from lemmacheck.search.closeness import Closeness
from lemmacheck.search.judge_queue import Finding, Found, JudgeQueue
from lemmacheck.search.scorer import Scorer
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.space import Space
from lemmacheck.search.tally import Tally

if TYPE_CHECKING:
    from lemmacheck.search.adversaries import Adversaries
    from lemmacheck.search.hypothesis_run import HypothesisSearch

METHODS = frozenset({"hypothesis", "patterns", "mutation", "gradients", "balls", "exhaustion"})
"""What the search may use beside plain sampling. With just "hypothesis", it does not sample either."""
WITHOUT_HYPOTHESIS = METHODS - {"hypothesis"}

FIRST_SIZES = 4
"""The smallest sizes and the top are among so many of the first."""
_EARLY_SIZES = 8
"""The sizes that get a first look before any gets a second."""
_MOST_SIZES = 12
"""That are searched at one time."""
_LARGEST, _CLOSEST, _SMALLEST = 2.5, 1.5, 1.5
"""The extra weights of the largest size, of the one whose sides came closest, and of the smallest."""
_WEIGHT_OF_A_SIZE = 3
"""The extra weights are for so many sizes, and grow with their number, so that the favoured ones keep their share."""
_HANDICAP = 0.9
"""A size starts as if it had spent this times the root of a batch's work, so the cheap ones have their runs first."""
_QUICK_BATCH = 1e-3
"""If a batch of the smallest size takes less work than this, that size has the first run."""
_ON_FIRST_SIZES = DEFAULT_WORK / 4
"""The work on new sizes from which the smallest gets a run before the next is taken up."""
_EARLY_PARTS, _LATER_PARTS, _SIZE_TURN = 3, 5, 3
"""New sizes get one part in so many: of the effort at first, and later of the work so far, on one turn in so many."""
_MOST_ALLOWED = 4 * DEFAULT_WORK
"""The most that a large size adds to the effort at one time."""
_LEFT_FOR_ADVERSARIES, _LEFT_FOR_HYPOTHESIS = 0.8, 0.2
"""The share of the effort that is left when Hypothesis has its turn: with adversaries, and without."""
_OVERDUE_WORK, _OVERDUE_RUNS = 1.0, 2
"""Under a long budget, Hypothesis waits for no more than this work and so many runs."""
_USUAL_EXAMPLES = 100
"""Hypothesis's default. A profile that asks for fewer gets no more, even if some sizes then go without."""
_BRIEF_EXAMPLES = 25
"""For a claim that we have varied, or for sizes that are taken up after Hypothesis has had its turn."""
_HYPOTHESIS_WORK = 0.18 * DEFAULT_WORK
"""The most of a fixed effort that Hypothesis takes from the other methods. The effort grows by the rest."""
_HYPOTHESIS_ALONE_WORK = 2 * DEFAULT_WORK
"""By itself it needs about a thousand examples to find what the other methods do in their first batches."""
_MOST_UNMET = 40
"""So many sizes are kept in memory until Hypothesis has met them."""
_EXHAUSTING = 4 * DEFAULT_WORK
"""The default effort grows to this if it may finish a finite domain."""
_FIRST_BATCHES, _LATER_BATCHES = 4, 30
"""The batches that a large size is sure of: enough for its first look, and then for one climb."""
_SMALL_DOMAIN = 64
"""So many points are all judged at once."""
_SEARCH_OVERTIME, _SETTLING_OVERTIME = 0.3, 0.5
"""Shares for `Effort.overtime`: to finish the step under way, and for the last steps."""
_SETTLING_WORK = 6.0
"""The most that each of the last steps may take."""


@dataclass(frozen=True)
class SearchOptions:
    seed: int = 0
    methods: Collection[str] = METHODS
    hints: Callable[[Space], list[Floats]] = lambda space: []
    """Coordinates to try first at each size."""
    adversaries: "Adversaries | None" = None
    varied: bool = False
    """We have changed the claim. It meets Hypothesis briefly, and the user's adversaries need not fit it."""
    top_pending: Callable[[], bool] = lambda: False
    """Whether the largest sizes are still to come. A fixed effort does not end before they have had a first look."""
    pause: Callable[["Searched"], bool] = lambda searched: False
    """Called between two turns. If it returns True, the search goes on to its last steps."""
    measuring: bool = False
    """If no witness is found, also measure how close each inequality came."""


@dataclass
class Searched:
    """What a search found, and what it covered."""

    tally: Tally
    finding: Finding | None = None
    closeness: Closeness = field(default_factory=Closeness)
    proofs: list[tuple[dict[str, int], Proof]] = field(default_factory=list)
    """The sizes at which the judge decided every point."""
    covered: list[dict[str, int]] = field(default_factory=list)
    """The sizes that were taken up."""
    vacuous: int = 0
    """How many more had nothing to compare."""
    exhausted: bool = False
    """Every statement was taken up, and every point of each was put before the judge."""
    overran: bool = False
    """One step took more time than was left."""


def search(
    statements: Iterable[Statement], effort: Effort, options: SearchOptions, tally: Tally | None = None
) -> Searched:
    """Share an effort between the statements of a claim, until one has a witness. The counts go on from `tally`."""
    scheduler = _Scheduler(statements, effort, options, tally or Tally())
    try:
        with np.errstate(all="ignore"):
            with limited(effort.overtime(_SEARCH_OVERTIME)):
                scheduler.run()
            with limited(effort.overtime(_SETTLING_OVERTIME)):
                scheduler.settle()
    except Found as found:
        scheduler.searched.finding = found.finding
    return scheduler.searched


class _Scheduler:
    def __init__(self, statements: Iterable[Statement], effort: Effort, options: SearchOptions, tally: Tally) -> None:
        self.effort, self.options, self.searched = effort, options, Searched(tally)
        self._rng = np.random.default_rng(options.seed)
        self._statements, self._more = iter(statements), True
        self._open: list[SizeSearch] = []
        """The sizes that are still searched: the smallest, the largest, and those that came closest."""
        self._on_new_sizes = 0.0
        """The work that has gone into taking up sizes, but for the dearest: that one must not keep the others out."""
        self._dearest = 0.0
        self._unmet: list[SizeSearch] = []
        """The sizes at which Hypothesis has yet to draw, open or not."""
        self._hypothesis_due = "hypothesis" in options.methods
        self._hypothesis_alone = options.methods == {"hypothesis"}

    def run(self) -> None:
        try:
            self._run_hypothesis_alone() if self._hypothesis_alone else self._run_in_turns()
        except Spent as end:
            self.searched.overran = isinstance(end, Overrun)
        self._reach_the_top()
        if self._unmet or self._hypothesis_due:  # nothing survives without having met Hypothesis
            with suppress(Spent):
                self._run_hypothesis()

    def settle(self) -> None:
        tally, closeness = self.searched.tally, self.searched.closeness
        sizes = [size for size in self._open if size.scorer.spent and not self._hypothesis_alone]
        for size in sizes:
            size.scorer.effort = Effort(work=np.inf)
        steps: list[Callable[[], None]] = [
            lambda: settling.try_ordinary_points(sizes),
            lambda: settling.try_the_longest_run(sizes),
            lambda: settling.try_a_clearer_point(tally),
            lambda: settling.count_solutions(sizes),
            lambda: settling.look_for_a_doubt(tally),
            lambda: closeness.measure(sizes) if self.options.measuring and tally.earns_survival else None,
        ]
        for step in steps:
            with suppress(Spent), limited(Limit(work=_SETTLING_WORK)):
                step()
        if self.options.measuring:
            closeness.complete(tally.held_points)

    def _run_hypothesis_alone(self) -> None:
        while self._more and (self.options.top_pending() or len(self._open) < _EARLY_SIZES):
            self._take_up_a_size()
        self.effort.grant(self.effort.used + _HYPOTHESIS_ALONE_WORK)
        self._run_hypothesis()
        while self._open and (self.effort.deadline is not None or self._hypothesis.asked_for == _USUAL_EXAMPLES):
            self._draw_examples(self._open, _USUAL_EXAMPLES)  # until the effort ends
        self.searched.exhausted = not self._more and not self._open

    def _run_in_turns(self) -> None:
        turn = 0
        while self._more or self._open:
            turn += 1
            if self._open and self.options.pause(self.searched):
                return
            if self._more and self._time_for_a_size(turn):
                before = self.effort.used
                self._take_up_a_size()
                cheaper, self._dearest = sorted([self._dearest, self.effort.used - before])
                self._on_new_sizes += cheaper
                if len(self._unmet) >= _MOST_UNMET:
                    self._run_hypothesis()
            elif self._open and self._hypothesis_due and self._time_for_hypothesis():
                self._run_hypothesis()
            elif self._open:
                self._next_size().run()
        self.searched.exhausted = True

    def _reach_the_top(self) -> None:
        """Take up the sizes that are still owed. If a fixed effort had ended, spend on each what it is granted."""
        climbs = self.effort.left <= 0 and not self._hypothesis_alone
        while self._more and self.effort.deadline is None and self.options.top_pending():
            with suppress(Spent):
                if size := self._take_up_a_size():
                    while climbs and self.effort.left > 0:
                        size.run()

    def _time_for_a_size(self, turn: int) -> bool:
        """The first sizes, a run at the smallest, the other early sizes, and then more with a fifth of the work."""
        count, effort = len(self._open), self.effort
        if count < 2 or (count < FIRST_SIZES and self._on_new_sizes < _ON_FIRST_SIZES):
            return True
        if turn == count + 1 and count <= FIRST_SIZES:
            return False
        if self.options.top_pending() or (
            count <= _EARLY_SIZES and self._on_new_sizes < effort.allowance / _EARLY_PARTS
        ):
            return True
        return self._on_new_sizes < effort.used / _LATER_PARTS and (turn % _SIZE_TURN == 0 or count >= _MOST_SIZES)

    def _time_for_hypothesis(self) -> bool:
        """Early where an adversary can seed the climbs. Otherwise batches find more, and go first."""
        seeds = any(v.has_adversary for size in self._open[:1] for v in size.scorer.statement.variables)
        overdue = self.effort.used > _OVERDUE_WORK and sum(size.runs for size in self._open) > _OVERDUE_RUNS
        share = _LEFT_FOR_ADVERSARIES if seeds else _LEFT_FOR_HYPOTHESIS
        return overdue or self.effort.left < self.effort.allowance * share

    def _take_up_a_size(self) -> SizeSearch | None:
        """Exhaust the next statement if that is quick, and otherwise give it a first look and return its search."""
        up_to_the_top = self.options.top_pending()
        if (statement := next(self._statements, None)) is None:
            self._more = False
            return None
        if statement.vacuous:
            self.searched.vacuous += 1
            return None
        scorer = Scorer(statement, self.effort, self._rng)
        queue = JudgeQueue(scorer, self.searched.tally)
        self.searched.covered.append(statement.sizes)
        count = scorer.space.count if "exhaustion" in self.options.methods or not scorer.space.dimension else np.inf
        if count <= _SMALL_DOMAIN and self._exhaust(queue, count):
            return None
        self._open.append(size := SizeSearch(queue, self.options.methods))
        if "hypothesis" in self.options.methods:
            self._unmet.append(size)
        if not self._hypothesis_alone:
            size.seeds += self.options.hints(scorer.space)
            largest = (up_to_the_top or len(self._open) <= FIRST_SIZES) and self._largest() is size
            if largest:
                self._allow(scorer, _FIRST_BATCHES * scorer.step_work)
            with self.effort.overdrawn() if up_to_the_top else nullcontext():
                size.first_look(deep=len(self._open) == 1)
                if up_to_the_top:
                    size.try_plain_points()
            if largest:
                self._allow(scorer, _LATER_BATCHES * scorer.step_work + size.lead_with_editing())
        if count > _SMALL_DOMAIN and self._exhaust(queue, count):
            self._open.pop()
            self._unmet = [other for other in self._unmet if other is not size]
            return None
        if len(self._open) > _MOST_SIZES:
            between = [size for size in self._open[1:] if size is not self._largest()]
            self._open.remove(max(between, key=lambda size: size.queue.lowest))
        return size

    def _largest(self) -> SizeSearch:
        return max(self._open, key=lambda size: size.bulk)

    def _allow(self, scorer: Scorer, work: float) -> None:
        """However large the claim, the default effort allows some batches at its smallest and its largest size."""
        self.effort.grant(self.effort.used + min(work, _MOST_ALLOWED) + scorer.judge_work)

    def _exhaust(self, queue: JudgeQueue, count: float) -> bool:
        """Put all the points of a statement before the judge, if there are few enough: about `count`."""
        scorer, searched = queue.scorer, self.searched
        work = count * scorer.judge_work / 2
        if self.effort.used + work < _EXHAUSTING and all(size.queue is queue for size in self._open):
            self.effort.grant(self.effort.used + 1.5 * work + 0.05)
        if scorer.space.dimension and work > self.effort.left * (0.2 if len(self._open) > 1 else 0.8):
            return False

        def rule(point: Point) -> Ruling:
            ruling = queue.submit(point, "exhaustion", deep=searched.tally.ties < 4, ordinary=True)
            if count <= _SMALL_DOMAIN and ruling.outcome.holds:
                searched.closeness.note_ruling(scorer.judge, point, ruling, smallest=len(searched.covered) == 1)
            return ruling

        try:
            if proof := exhausted(scorer.statement, rule):
                searched.proofs.append((scorer.statement.sizes, proof))
        except CannotList:
            return False
        return True

    @cached_property
    def _hypothesis(self) -> "HypothesisSearch":
        from lemmacheck.search.hypothesis_run import HypothesisSearch  # Hypothesis is slow to import

        return HypothesisSearch(self.options.adversaries, self.options.seed)

    def _run_hypothesis(self) -> None:
        """The first time, all the examples that the profile asks for. Later, some for the sizes taken up since."""
        sizes, self._unmet, effort = self._unmet, [], self.effort
        first, self._hypothesis_due = self._hypothesis_due, False
        if not sizes:
            return
        asked_for, before = self._hypothesis.asked_for, effort.used
        thorough = asked_for >= _USUAL_EXAMPLES and not self.options.varied
        if first:
            examples = min(asked_for, _BRIEF_EXAMPLES) if self.options.varied else asked_for
        elif thorough:
            examples = _BRIEF_EXAMPLES if self._largest() in sizes else len(sizes)
        else:
            return
        with effort.overdrawn(overtime=not self.options.varied):
            self._draw_examples(sizes, examples, every_size=thorough)
        effort.grant(effort.allowance + effort.used - before - _HYPOTHESIS_WORK)

    def _draw_examples(self, sizes: list[SizeSearch], examples: int, *, every_size: bool = False) -> None:
        with suppress(*([ClaimError] if self.options.varied else [])):
            self._hypothesis.run(sizes, examples, every_size=every_size)

    def _next_size(self) -> SizeSearch:
        """The size with the least work so far, weighted towards the two ends and the closest approach."""
        smallest, largest = self._open[0], self._largest()
        if not smallest.runs and smallest.scorer.step_work < _QUICK_BATCH:
            return smallest
        closest = min(self._open, key=lambda size: size.queue.lowest)

        def weighted_work(size: SizeSearch) -> float:
            extra = _LARGEST * (size is largest) + _CLOSEST * (size is closest) + _SMALLEST * (size is smallest)
            work = float(size.scorer.spent + _HANDICAP * size.scorer.step_work**0.5)
            return work / (1 + len(self._open) / _WEIGHT_OF_A_SIZE * extra)

        return min(self._open, key=weighted_work)
