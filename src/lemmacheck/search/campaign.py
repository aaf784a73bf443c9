"""The search as a whole: which size and which method get the next share of the effort."""

from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from itertools import chain
from math import prod
from typing import Any

import numpy as np

from lemmacheck.effort import DEFAULT_WORK, Effort, Spent
from lemmacheck.judge import Judge, Outcome, Ruling
from lemmacheck.search.arena import INFEASIBLE, RELATIVE, Aim, Arena, Batch, Finding, Found, Tally
from lemmacheck.search.climbing import descend, evolve, sharpen_in_balls
from lemmacheck.search.growing import regrown
from lemmacheck.search.moves import Mover
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.space import Space
from lemmacheck.statement import Point, Statement

Array = Any
METHODS = frozenset({"hypothesis", "sampling", "mutation", "gradients", "growing", "balls", "exhaustion"})
_LADDER = 8
_MOST_OPEN = 64


class Front:
    """An arena, with what the search has learnt about it."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.samplers = arena, Samplers(arena.space, arena.rng)
        self.mover = Mover(self.samplers) if arena.space.dimension else None
        self.seeds: list[Array] = []
        """Promising coordinates from elsewhere, to start the next run from."""
        self.elite: list[Array] = []
        """The best point of each recent run."""
        self.slack_rows: Array = None
        """The entries of the goals that are not identities, if some are."""
        self.identity = False
        self.runs = 0
        self.judged_work = 0.0

    def sample(self, aim: Aim, count: int) -> Batch:
        self.arena.charge(self.samplers.work + 3e-8 * count * self.arena.space.dimension)
        z = self.samplers.draw(count)
        if seeds := self.seeds[-count // 2 :]:
            z[:, : len(seeds)], self.seeds = np.stack(seeds, axis=1), []
        return self.arena.probe(z, aim)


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
        self.fronts: list[Front] = []
        self.covered: list[dict[str, int]] = []
        self.vacuous = 0
        self.all_proved = True
        self.exhausted = False
        """Every statement was taken up, and every point of each was put before the judge."""
        self.hints: Callable[[Space], list[Array]] = lambda space: []
        """Coordinates to try first at each size."""
        self._statements = iter(statements)
        self._more = True

    def run(self) -> Finding | None:
        try:
            with np.errstate(all="ignore"):
                self._run()
        except Found as found:
            return found.finding
        except Spent:
            pass
        return None

    def closest(self) -> tuple[Judge, Point, Ruling] | None:
        """The closest approach that the judge accepts, or failing that any point at which the claim held."""
        arenas = sorted((front.arena for front in self.fronts), key=lambda arena: arena.best[0])
        near = ((arena, arena.space.point(arena.best[1])) for arena in arenas[:2] if arena.best[1] is not None)
        for arena, point in chain(near, ((arena, arena.held) for arena in arenas)):
            if point is not None and (ruling := arena.judge.rule(point, most_bits=2048)).outcome.holds:
                return arena.judge, point, ruling
        return None

    def _run(self) -> None:
        while self._more and (not self._open_fronts() or len(self.covered) < 2):
            self._open()
        hypothesis_due, turn = "hypothesis" in self.methods, 0
        while self._more or self._open_fronts():
            turn += 1
            opening = (
                sum(front.runs == 0 for front in self._open_fronts()) < 2 and len(self._open_fronts()) < _MOST_OPEN
            )
            if self._more and (not self._open_fronts() or len(self.covered) < _LADDER or (opening and turn % 3 == 0)):
                self._open()
                if turn > 2 and len(self.covered) < _LADDER and self.effort.used < 0.25 * self.effort.allowance:
                    continue
            if not self._open_fronts():
                continue
            alone = self.methods == {"hypothesis"}
            if hypothesis_due and (
                self.effort.used > min(0.3 * self.effort.allowance, 0.3)
                or (alone and len(self.covered) >= _LADDER)
                or (alone and not self._more)
            ):
                hypothesis_due = False
                self._hypothesis(np.inf if alone else 0.2 * self.effort.allowance)
                if alone:
                    return
            if not alone:
                self._climb(self._choose())
        self.exhausted = True

    def _open_fronts(self) -> list[Front]:
        return [front for front in self.fronts if not front.arena.settled]

    def _open(self) -> None:
        """Take up the next size, and give it a first look."""
        if (statement := next(self._statements, None)) is None:
            self._more = False
            return
        if statement.vacuous:
            self.vacuous += 1
            return
        arena = Arena(statement, self.effort, self.rng, self.tally)
        # However large the claim, the default effort allows some tens of batches.
        self.effort.grant(min(self.effort.used + 20 * arena.step_work + 4 * arena.judge_work, 8 * DEFAULT_WORK))
        self.fronts = [
            *(front for front in self.fronts[:-1] if not front.arena.settled),
            *self.fronts[-1:],
            Front(arena),
        ]
        front = self.fronts[-1]
        self.covered.append(statement.sizes)
        if arena.space.dimension and self.methods != {"hypothesis"}:
            self._first_look(front)
        if arena.space.finite and ("exhaustion" in self.methods or not arena.space.dimension):
            self._exhaust(arena)

    def _first_look(self, front: Front) -> None:
        arena = front.arena
        front.seeds += self.hints(arena.space)
        if "growing" in self.methods:
            self._grow_into(front)
        batch = front.sample(
            Aim("sampling"), min(4 * arena.width, max(arena.width, 64)) if arena.width < 64 else arena.width
        )
        valid = np.isfinite(batch.goals).all(axis=0) & (batch.score < INFEASIBLE)
        if valid.any():
            level = np.abs(batch.goals[:, valid]) < 1e-9
            slack = np.flatnonzero(level.mean(axis=1) < 0.75)
            front.identity = not len(slack)
            front.slack_rows = slack if 0 < len(slack) < len(level) else None
        # One plain point, to anchor the evidence; then the corners, where floats and reals part ways.
        plain = np.abs(batch.z).clip(2).sum(axis=0) + 1e9 * ~valid
        arena.submit_at(batch.z[:, plain.argmin()], "sampling", deep=len(self.covered) == 1)
        if arena.judge_work < 0.003:
            space = arena.space
            for corner in (space.lower[:, 0], space.upper[:, 0]):
                arena.submit_at(np.where(np.abs(corner) > 720, corner, 0.0), "the corners")
            self._review(front, 8)

    def _exhaust(self, arena: Arena) -> None:
        blocks = [block for block in arena.space.blocks if block.variable.size]
        spans = (np.broadcast_to(b.hi - b.lo + 1, (b.variable.size, 1)).clip(0, 1e9).ravel().tolist() for b in blocks)
        count = prod(min(prod(span[:64]), 1e30) for span in spans)
        each = arena.judge_work / 2
        if not any(not front.arena.space.finite for front in self.fronts) and count * each < 3 * DEFAULT_WORK:
            self.effort.grant(min(self.effort.used + 0.02 + 1.2 * count * each, 5 * DEFAULT_WORK))
        if count > 1 and count * each > self.effort.left:
            return
        proved = True
        for point in arena.space.members():
            self.effort.grant(min(self.effort.used + 0.02, 5 * DEFAULT_WORK))
            if point is None:
                return
            ruling = arena.submit(point, "exhaustion")
            if ruling.outcome == Outcome.UNDECIDED:
                ruling = arena.submit(point, "exhaustion", deep=True)
            proved &= ruling.outcome in (Outcome.HOLDS, Outcome.INADMISSIBLE)
        arena.settled, self.all_proved = True, self.all_proved and proved

    def _hypothesis(self, work: float) -> None:
        fronts = self._open_fronts()
        affordable = [front for front in fronts if 40 * front.arena.judge_work < work] or fronts[:1]
        attack = import_module("lemmacheck.search.given").attack  # Hypothesis is slow to import
        tried = attack([front.arena for front in affordable], self.adversary, self.seed, work)
        for front in affordable:
            front.seeds += tried[front.arena]

    def _choose(self) -> Front:
        """The size that has had the least for its worth: the ends of the ladder and the closest are worth more."""
        fronts = self._open_fronts()
        largest = max(fronts, key=lambda front: front.arena.space.dimension + len(front.arena.statement.nodes))
        closest = min(fronts, key=lambda front: front.arena.best[0])
        extra = len(fronts) / 3

        def due(front: Front) -> float:
            worth = 1 + extra * (2 * (front is largest) + 1.5 * (front is closest) + (front is fronts[0]))
            return (front.arena.spent + 60 * front.arena.step_work**0.5 * 0.015) / worth

        return min(fronts, key=due)

    def _aim(self, front: Front, method: str) -> Aim:
        rng, groups = self.rng, front.arena.space.groups
        rows = np.arange(len(groups)) if front.slack_rows is None else front.slack_rows
        kind = rng.random()
        if len(rows) > 1 and front.runs > 1 and kind < 0.5:  # one tight entry can hide the slope of the others
            one = rng.choice(rows)
            rows = rows[groups[rows] == groups[one]] if kind < 0.3 and groups[-1] else np.array([one])
        floor = RELATIVE if front.runs % 3 != 2 else float(10 ** rng.uniform(-2, 4))
        return Aim(method, floor, None if len(rows) == len(groups) else rows)

    def _grow_into(self, front: Front) -> None:
        others = [
            other for other in self.fronts if other is not front and (other.elite or other.arena.best[1] is not None)
        ]
        for other in sorted(others, key=lambda other: abs(other.arena.space.dimension - front.arena.space.dimension))[
            :3
        ]:
            for z in [*other.elite[-2:], other.arena.best[1]]:
                if z is not None:
                    front.seeds += regrown(z, other.arena.space, front.arena.space)

    def _climb(self, front: Front) -> None:
        """One run: sample, climb from the best, and let the judge see what floats could not decide."""
        arena, rng, methods = front.arena, self.rng, self.methods
        assert front.mover is not None
        front.runs += 1
        width, dimension = arena.width, arena.space.dimension
        aim = self._aim(front, "sampling")
        if "growing" in methods and front.runs % 2:
            self._grow_into(front)
        if front.elite and front.runs % 4 == 0:
            front.seeds += front.elite[-4:]
        batch = front.sample(aim, 2 * width)
        if not front.identity or front.runs % 8 == 0:
            # Runs double in length now and then, as in Luby's restarts.
            length = int((18 + 3 * min(dimension, 100) ** 0.7) * (front.runs & -front.runs) ** 0.8)
            length = max(6, min(length, int(self.effort.allowance / 8 / arena.step_work)))
            if "gradients" in methods and front.runs % 2:
                count = max(4, width // 4)
                fresh = rng.normal(size=(dimension, count // 2)) * 10 ** rng.uniform(-0.5, 0.5, count // 2)
                z = np.concatenate([_best(batch, count - count // 2, rng).z.clip(-12, 12), fresh], axis=1)
                ends = descend(arena, z, Aim("gradient climbing", aim.floor, aim.rows), length)
                batch = _merged(batch, ends)
            if "mutation" in methods:
                batch = evolve(
                    arena, front.mover, _best(batch, width, rng), Aim("mutation", aim.floor, aim.rows), length
                )
            if "gradients" in methods:
                z = _best(batch, max(4, width // 16), rng).z
                batch = _merged(batch, descend(arena, z, Aim("gradient climbing", aim.floor, aim.rows), length // 2))
            best = batch.z[:, batch.score.argmin()].copy()
            front.elite = [*front.elite[-7:], best]
            if "balls" in methods and batch.score.min() < 1e-7 and self._judge_has_time(front):
                before = arena.spent
                sharpen_in_balls(
                    arena, front.mover, best, int(min(40, 1 + length * arena.step_work / arena.judge_work / 2))
                )
                front.judged_work += arena.spent - before
        if not self.tally.held and batch.score.min() < INFEASIBLE:
            arena.submit_at(batch.z[:, batch.score.argmin()], "sampling")
        self._review(front, 64)

    def _judge_has_time(self, front: Front) -> bool:
        return front.judged_work <= (0.7 if front.identity else 0.25) * front.arena.spent

    def _review(self, front: Front, most: int) -> None:
        """Judge points whose sign floats could not tell, and a few at random: the noise estimate has blind spots."""
        arena = front.arena
        for k in range(most if "balls" in self.methods else 0):
            if not self._judge_has_time(front) and (front.runs or k >= most):
                break
            before = arena.spent
            if arena.murky and k % 8 != 7:
                z = arena.murky.pop(self.rng.integers(len(arena.murky)))
            elif k < 2 or arena.murky:
                z = arena.space.clip(np.concatenate([s.levels(s.size, 1) for s in front.samplers.each]))[:, 0]
            else:
                break
            arena.submit_at(z, "ball arithmetic", deep=self.rng.random() < 0.02)
            front.judged_work += arena.spent - before


def _merged(a: Batch, b: Batch) -> Batch:
    score = np.concatenate([a.score, b.score])
    return Batch(np.concatenate([a.z, b.z], axis=1), a.goals, None, score, score)


def _best(batch: Batch, count: int, rng: np.random.Generator) -> Batch:
    """The best of a batch. Half are chosen at random from its better half, since the very best are often all alike."""
    order = np.argsort(batch.score)
    chosen = np.concatenate([order[: (count + 1) // 2], order[rng.integers(max(1, len(order) // 2), size=count // 2)]])
    return Batch(batch.z[:, chosen], batch.goals, None, batch.score[chosen], batch.score[chosen])
