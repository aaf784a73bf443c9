"""The search as a whole: which size gets the next share of the effort."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from lemmacheck.effort import DEFAULT_WORK, Effort, Spent
from lemmacheck.judge import Judge, Outcome, Ruling
from lemmacheck.search.arena import Arena, Finding, Found, Tally
from lemmacheck.search.front import Front
from lemmacheck.search.space import Space
from lemmacheck.statement import Point, Statement

METHODS = frozenset({"hypothesis", "patterns", "mutation", "gradients", "balls", "exhaustion"})
"""What the search may use beside plain sampling. With just "hypothesis", it does not sample either."""

_LADDER = 8
"""The sizes that get a first look before any gets a second."""
_MOST_FRONTS = 12
_EXHAUSTING = 4 * DEFAULT_WORK
"""The default effort grows to this if it may finish a finite domain."""


class Campaign:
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
        self.hints: Callable[[Space], list[Any]] = lambda space: []
        """Coordinates to try first at each size."""
        self.fronts: list[Front] = []
        """The sizes still under attack: the two ends, and those that came closest."""
        self.covered: list[dict[str, int]] = []
        self.vacuous = 0
        self.all_proved = True
        self.exhausted = False
        """Every statement was taken up, and every point of each was put before the judge."""
        self._statements, self._more = iter(statements), True
        self._looking = 0.0
        """The work that has gone into new sizes."""
        self._hypothesis_due = "hypothesis" in methods
        self._finished: Arena | None = None

    def run(self) -> Finding | None:
        try:
            with np.errstate(all="ignore"):
                with suppress(Spent):
                    self._alone() if self.methods == {"hypothesis"} else self._in_turns()
                if self._hypothesis_due:  # nothing survives without having met Hypothesis
                    with suppress(Spent):
                        self._hypothesis()
        except Found as found:
            return found.finding
        return None

    def closest(self) -> tuple[Judge, Point, Ruling] | None:
        """The closest approach as the judge measures it, or failing that any point at which the claim held."""
        arenas = sorted((front.arena for front in self.fronts), key=lambda arena: arena.lowest)
        seen, work = [], 0.0
        near = ((arena, z) for arena in arenas for z in arena.records[:-3:-1])
        for arena, z in near:
            point = arena.space.point(z)
            if point is not None and (ruling := arena.judge.rule(point, hasty=True, most_bits=2048)).outcome.holds:
                seen.append((arena.judge, point, ruling))
            if (work := work + arena.judge_work + 1e-3) > 0.005:
                break
        if not seen:
            held = (arena for arena in (*arenas, self._finished) if arena and arena.held is not None)
            return next(((a.judge, a.held, a.judge.rule(a.held, hasty=True)) for a in held if a.held is not None), None)
        return min(seen, key=lambda found: max(found[0].margin(found[2]) or 0.0, 1e-12))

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
                self._looking += self.effort.used - before
            elif self._hypothesis_due and self._time_for_hypothesis():
                self._hypothesis()
            elif self.fronts:
                self._choose().run()
        self.exhausted = True

    def _time_for_a_size(self, turn: int) -> bool:
        """Both ends, a run at the small one, the rest of the ladder, and then new sizes with a fifth of the work."""
        count, effort = len(self.fronts), self.effort
        if count < 2 or turn <= 3:
            return count < 2
        if count <= _LADDER and self._looking < effort.allowance / 3:
            return True
        return self._looking < effort.used / 5 and (turn % 3 == 0 or count >= _MOST_FRONTS)

    def _time_for_hypothesis(self) -> bool:
        """Early where an adversary can seed the climbs. Otherwise batches find more, and go first."""
        seeds = any(v.has_adversary for front in self.fronts[:1] for v in front.arena.statement.variables)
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
        arena = Arena(statement, self.effort, self.rng, self.tally)
        self.covered.append(statement.sizes)
        count = arena.space.count if "exhaustion" in self.methods or not arena.space.dimension else np.inf
        if count <= 64 and self._exhaust(arena, count):
            return
        self.fronts.append(front := Front(arena, self.methods))
        if self.methods != {"hypothesis"}:
            front.seeds += self.hints(arena.space)
            self._ensure(arena, 4)
            front.first_look(deep=len(self.fronts) == 1)
            self._ensure(arena, 30)
        if count > 64 and self._exhaust(arena, count):
            self.fronts.pop()
        if len(self.fronts) > _MOST_FRONTS:
            self.fronts.remove(max(self.fronts[2:], key=lambda front: front.arena.lowest))

    def _ensure(self, arena: Arena, batches: int) -> None:
        """However large the claim, the default effort allows it some batches."""
        if len(self.fronts) <= 2:
            self.effort.grant(self.effort.used + min(batches * arena.step_work, 4 * DEFAULT_WORK) + arena.judge_work)

    def _exhaust(self, arena: Arena, count: float) -> bool:
        work = count * arena.judge_work / 2
        if self.effort.used + work < _EXHAUSTING and not any(front.arena is not arena for front in self.fronts):
            self.effort.grant(self.effort.used + 1.5 * work + 0.05)
        if arena.space.dimension and work > self.effort.left * (0.2 if len(self.fronts) > 1 else 0.8):
            return False
        proved = True
        for point in arena.space.members():
            if point is None:
                return False
            ruling = arena.submit(point, "exhaustion", deep=self.tally.ties < 4)
            proved &= ruling.outcome in (Outcome.HOLDS, Outcome.INADMISSIBLE)
        self.all_proved &= proved
        self._finished = arena if arena.held is not None else self._finished
        return True

    def _hypothesis(self, work: float | None = None) -> None:
        self._hypothesis_due = False
        if work is None:
            work = min(0.18 * self.effort.allowance, 0.3)
            self.effort.grant(self.effort.used + work)
        fronts = [front for front in self.fronts if 40 * front.arena.judge_work < work] or self.fronts[:1]
        if fronts:
            attack = import_module("lemmacheck.search.given").attack  # Hypothesis is slow to import
            tried = attack([front.arena for front in fronts], self.adversary, self.seed, work)
            for front in fronts:
                front.seeds += tried[front.arena]

    def _choose(self) -> Front:
        """The size that has had the least for its worth: the ends of the ladder and the closest are worth more."""
        fronts = self.fronts
        largest = max(fronts, key=lambda front: front.arena.space.dimension + len(front.arena.statement.nodes))
        closest = min(fronts, key=lambda front: front.arena.lowest)

        def due(front: Front) -> float:
            favour = 2.5 * (front is largest) + 1.5 * (front is closest) + 1.5 * (front is fronts[0])
            return float(front.arena.spent + 0.9 * front.arena.step_work**0.5) / (1 + len(fronts) / 3 * favour)

        return fronts[0] if not fronts[0].runs and fronts[0].arena.step_work < 1e-3 else min(fronts, key=due)
