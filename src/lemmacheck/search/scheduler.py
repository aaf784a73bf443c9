"""The search as a whole: which size gets the next share of the effort."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from lemmacheck.core.judge import Outcome
from lemmacheck.core.pace import Limit, Overrun, Spent, limited
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import DEFAULT_WORK, Effort
from lemmacheck.errors import ClaimError
from lemmacheck.search import settling
from lemmacheck.search.closeness import Closeness
from lemmacheck.search.scorer import Finding, Found, Scorer
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.space import Space
from lemmacheck.search.tally import Tally

METHODS = frozenset({"hypothesis", "patterns", "mutation", "gradients", "balls", "exhaustion"})
"""What the search may use beside plain sampling. With just "hypothesis", it does not sample either."""

_LADDER = 8
"""The sizes that get a first look before any gets a second."""
_FIRST_SIZES = 4
"""The smallest sizes and the top are among so many of the first."""
_MOST_FRONTS = 12
_EXHAUSTING = 4 * DEFAULT_WORK
"""The default effort grows to this if it may finish a finite domain."""
_SMALL_DOMAIN = 64
"""So many points are all judged at once."""
_SEARCH_OVERTIME, _SETTLING_OVERTIME = 0.3, 0.5
"""Shares for `Effort.overtime`: to finish the step under way, and for the last steps."""
_SETTLING_WORK = 6.0
"""The most that each of the last steps may take."""


class Scheduler:
    """Shares an effort between the statements of a claim, until one has a witness."""

    def __init__(
        self,
        statements: Iterable[Statement],
        effort: Effort,
        seed: int,
        methods: Collection[str] = METHODS,
        adversary: Callable[[str, Point], Any] | None = None,
    ) -> None:
        self.effort, self.seed, self.methods, self.adversary = effort, seed, methods, adversary
        self.rng, self.tally = np.random.default_rng(seed), Tally()
        self.closeness = Closeness()
        self.hints: Callable[[Space], list[Any]] = lambda space: []
        """Coordinates to try first at each size."""
        self.adversaries_must_fit = True
        """False for a claim that we have changed: the user's adversaries were written for it as it stood."""
        self.fronts: list[SizeSearch] = []
        """The sizes still under attack: the smallest, the largest, and those that came closest."""
        self.covered: list[dict[str, int]] = []
        self.vacuous = 0
        self.all_proved = True
        self.exhausted = False
        """Every statement was taken up, and every point of each was put before the judge."""
        self._statements, self._more = iter(statements), True
        self._looking = 0.0
        """The work that has gone into new sizes, but for the dearest: that alone must not keep the others out."""
        self._dearest = 0.0
        self.overran = False
        """One step took more time than was left."""
        self._hypothesis_due = "hypothesis" in methods

    def run(self, *, measuring: bool = False) -> Finding | None:
        """With `measuring`, a search that finds no witness also fills in `closeness`."""
        try:
            with np.errstate(all="ignore"):
                with limited(self.effort.overtime(_SEARCH_OVERTIME)):
                    self._search()
                with limited(self.effort.overtime(_SETTLING_OVERTIME)):
                    self._settle(measuring=measuring)
        except Found as found:
            return found.finding
        return None

    def _search(self) -> None:
        try:
            self._alone() if self.methods == {"hypothesis"} else self._in_turns()
        except Spent as end:
            self.overran = isinstance(end, Overrun)
        if self._hypothesis_due:  # nothing survives without having met Hypothesis
            with suppress(Spent):
                self._hypothesis()

    def _settle(self, *, measuring: bool) -> None:
        fronts = [front for front in self.fronts if front.scorer.spent]
        for front in fronts:
            front.scorer.effort = Effort(work=np.inf)
        steps: list[Callable[[], None]] = [lambda: settling.look_for_a_doubt(self.tally)]
        if fronts and self.methods != {"hypothesis"}:
            steps[:0] = [lambda: settling.try_ordinary_points(fronts), lambda: settling.count_solutions(fronts)]
            if measuring:
                steps.append(lambda: self.closeness.measure(fronts) if self.tally.earns_survival else None)
        for step in steps:
            with suppress(Spent), limited(Limit(work=_SETTLING_WORK)):
                step()
        if measuring:
            self.closeness.complete(self.tally.held_points)

    def _alone(self) -> None:
        while self._more and len(self.fronts) < _LADDER:
            self._open()
        self._hypothesis(np.inf)
        self.exhausted = not self._more and not self.fronts

    def _in_turns(self) -> None:
        turn = 0
        while self._more or self.fronts:
            turn += 1
            if self._more and self._time_for_a_size(turn):
                before = self.effort.used
                self._open()
                self._dearest, cheaper = sorted([self._dearest, self.effort.used - before], reverse=True)
                self._looking += cheaper
            elif self._hypothesis_due and self._time_for_hypothesis():
                self._hypothesis()
            elif self.fronts:
                self._choose().run()
        self.exhausted = True

    def _time_for_a_size(self, turn: int) -> bool:
        """The first sizes, a run at the smallest, the rest of the ladder, and then more with a fifth of the work."""
        count, effort = len(self.fronts), self.effort
        if count < 2 or (count < _FIRST_SIZES and self._looking < DEFAULT_WORK / 4):
            return True
        if turn == count + 1 and count <= _FIRST_SIZES:
            return False
        if count <= _LADDER and self._looking < effort.allowance / 3:
            return True
        return self._looking < effort.used / 5 and (turn % 3 == 0 or count >= _MOST_FRONTS)

    def _time_for_hypothesis(self) -> bool:
        """Early where an adversary can seed the climbs. Otherwise batches find more, and go first."""
        seeds = any(v.has_adversary for front in self.fronts[:1] for v in front.scorer.statement.variables)
        effort = self.effort
        overdue = effort.used > 1.0 and sum(front.runs for front in self.fronts) > 2
        return overdue or effort.left < effort.allowance * (0.8 if seeds else 0.2)

    def _open(self) -> None:
        """Take up the next size: exhaust it if that is quick, and otherwise give it a first look."""
        if (statement := next(self._statements, None)) is None:
            self._more = False
            return
        if statement.vacuous:
            self.vacuous += 1
            return
        scorer = Scorer(statement, self.effort, self.rng, self.tally)
        self.covered.append(statement.sizes)
        count = scorer.space.count if "exhaustion" in self.methods or not scorer.space.dimension else np.inf
        if count <= _SMALL_DOMAIN and self._exhaust(scorer, count):
            return
        self.fronts.append(front := SizeSearch(scorer, self.methods))
        if self.methods != {"hypothesis"}:
            front.seeds += self.hints(scorer.space)
            self._ensure(scorer, 4)
            front.first_look(deep=len(self.fronts) == 1)
            self._ensure(scorer, 30)
        if count > _SMALL_DOMAIN and self._exhaust(scorer, count):
            self.fronts.pop()
        if len(self.fronts) > _MOST_FRONTS:
            between = [front for front in self.fronts[1:] if front is not self._largest()]
            self.fronts.remove(max(between, key=lambda front: front.scorer.lowest))

    def _largest(self) -> SizeSearch:
        return max(self.fronts, key=lambda front: front.scorer.space.dimension + len(front.scorer.statement.nodes))

    def _ensure(self, scorer: Scorer, batches: int) -> None:
        """However large the claim, the default effort allows some batches at its smallest and its largest size."""
        if len(self.fronts) <= _FIRST_SIZES and self._largest().scorer is scorer:
            self.effort.grant(self.effort.used + min(batches * scorer.step_work, 4 * DEFAULT_WORK) + scorer.judge_work)

    def _exhaust(self, scorer: Scorer, count: float) -> bool:
        work = count * scorer.judge_work / 2
        if self.effort.used + work < _EXHAUSTING and not any(front.scorer is not scorer for front in self.fronts):
            self.effort.grant(self.effort.used + 1.5 * work + 0.05)
        if scorer.space.dimension and work > self.effort.left * (0.2 if len(self.fronts) > 1 else 0.8):
            return False
        proved = True
        for point in scorer.space.members():
            if point is None:
                return False
            ruling = scorer.submit(point, "exhaustion", deep=self.tally.ties < 4, ordinary=True)
            if count <= _SMALL_DOMAIN and ruling.outcome.holds:
                self.closeness.note_ruling(scorer.judge, point, ruling, smallest=len(self.covered) == 1)
            proved &= ruling.outcome in (Outcome.HOLDS, Outcome.INADMISSIBLE)
        self.all_proved &= proved
        return True

    def _hypothesis(self, work: float | None = None) -> None:
        self._hypothesis_due = False
        if work is None:
            work = min(0.18 * self.effort.allowance, 0.3)
            self.effort.grant(self.effort.used + work)
        fronts = [front for front in self.fronts if 40 * front.scorer.judge_work < work] or self.fronts[:1]
        if fronts:
            attack = import_module("lemmacheck.search.hypothesis_run").attack  # Hypothesis is slow to import
            try:
                tried = attack([front.scorer for front in fronts], self.adversary, self.seed, work)
            except ClaimError:
                if self.adversaries_must_fit:
                    raise
                return
            for front in fronts:
                front.seeds += tried[front.scorer]

    def _choose(self) -> SizeSearch:
        """The size that has had the least for its worth: the ends of the ladder and the closest are worth more."""
        fronts, largest = self.fronts, self._largest()
        closest = min(fronts, key=lambda front: front.scorer.lowest)

        def due(front: SizeSearch) -> float:
            favour = 2.5 * (front is largest) + 1.5 * (front is closest) + 1.5 * (front is fronts[0])
            return float(front.scorer.spent + 0.9 * front.scorer.step_work**0.5) / (1 + len(fronts) / 3 * favour)

        return fronts[0] if not fronts[0].runs and fronts[0].scorer.step_work < 1e-3 else min(fronts, key=due)
