"""How close the two sides of each inequality came. A tight link must not hide that another is slack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lemmacheck import costs
from lemmacheck.core.judge import Judge, Ruling
from lemmacheck.core.primitives import balls
from lemmacheck.core.statement import Point
from lemmacheck.graphs.gaps import relative_gap, sides_at
from lemmacheck.search.climbing import descend, evolve
from lemmacheck.search.judge_queue import USUAL_BITS
from lemmacheck.search.sampled_judge import SampledJudge, SampledRuling, judge_of
from lemmacheck.search.scorer import RELATIVE, TIE, Aim, Batch, Scored, Scorer
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.tally import Held
from lemmacheck.search.trivial import levelled

_METHOD = "climbing one link"
_CLOSE_ENOUGH = 1e-6
"""A margin that needs no climb of its own."""
_MAY_BE_TRIVIAL = 0.1
"""A margin below which it matters why the sides are close."""
_CLIMBING = 0.04
"""The work of the climbs of all the links together."""
_MOST_ROUNDS, _BATCHES_A_ROUND = 12, 8
"""A climb is short, since only the order of the margin matters; a round of both its stages costs so many batches."""
_DESCENTS = 4
"""The best points that go on by gradients, which are dear."""
_SIZES_TRIED = 2
"""If the most promising size gives no point at which the claim holds, the next has a chance."""
_ORDINARY_POINTS = 16
"""The search's best points are all near one link, so this many fresh ones stand for the others."""
_AS_CLOSE = _CLOSE_ENOUGH / 1000
"""Below this margin, one size is as promising as another."""
_CONFIRMED = 2
"""The judge bears the floats out if its margin is at most so many times theirs."""


@dataclass(frozen=True)
class Nearest:
    """The point at which the sides of one inequality came closest."""

    margin: float
    judge: Judge
    point: Point
    zeroed: tuple[str, ...] = ()
    """The variables at whose zero the sides are trivially equal. The margin leaves that out."""
    identical: bool = False
    """The sides are equal all over this size. That counts only if they are at the other sizes too."""

    @property
    def rank(self) -> tuple[bool, float]:
        return self.identical, self.margin


class Closeness(dict[str, Nearest]):
    """By the source of the inequality."""

    def note(self, source: str, nearest: Nearest) -> None:
        if source not in self or nearest.rank < self[source].rank:
            self[source] = nearest

    def note_ruling(self, judge: Judge, point: Point, ruling: Ruling, *, smallest: bool) -> None:
        """From a point of a small finite domain. A tie at the `smallest` size is trivial, and so is 0 against 0."""
        with balls.precision(ruling.bits):
            for link in (link for link in judge.statement.links if link.op != "=="):
                for a, b in sides_at(link, ruling.values):
                    if not math.isnan(gap := abs(relative_gap(link.op, a, b))):
                        self.note(link.source, Nearest(gap, judge, point, identical=not gap and (smallest or a == 0)))

    def measure(self, sizes: Sequence[SizeSearch]) -> None:
        """From what the search has found at each size, with a short climb for a link that it did not aim at."""
        pools = {size: _pool(size) for size in sizes}
        links = (link for size in sizes for link in size.scorer.statement.links)
        sources = list(dict.fromkeys(link.source for link in links if link.op != "=="))
        for source in sources:
            ranked = sorted((_Inequality(size, source, pool) for size, pool in pools.items()), key=_Inequality.promise)
            found = (
                each.nearest(_CLIMBING / len(sources), searched=len(sources) == 1) for each in ranked[:_SIZES_TRIED]
            )
            if nearest := next(filter(None, found), None):
                self.note(source, nearest)

    def complete(self, held_points: Sequence[Held]) -> None:
        """For the inequalities that floats could not measure, take the judge's word at the few points that it kept."""
        judged = Closeness()
        for judge, point, ruling, _ in held_points:
            judged.note_ruling(judge, point, ruling, smallest=False)
        self.update(judged | self)


def _pool(size: SizeSearch) -> Scored:
    """The best points of the search at one size, and some ordinary ones."""
    scorer = size.scorer
    fresh = scorer.rng.normal(size=(scorer.space.dimension, min(scorer.width, _ORDINARY_POINTS))) * 2
    return scorer.probe(np.column_stack([*size.queue.records, *size.elite, fresh]), Aim(_METHOD))


class _Inequality:
    """One inequality at one size."""

    def __init__(self, size: SizeSearch, source: str, pool: Scored) -> None:
        self.size, self.source, self.pool = size, source, pool
        statement, groups = size.scorer.statement, size.scorer.objective.groups
        own = np.flatnonzero(np.array([link.source == source for link in statement.links])[groups])
        sloping = np.setdiff1d(own, size.identities)
        self.identical, self.rows = not len(sloping), sloping if len(sloping) else own
        """The entries of the goals that count."""
        sides = (side for link in statement.links if link.source == source for side in link.sides or ())
        nodes = [statement.nodes[side.node] for side in sides]
        self.against_zero = any(node.op == "const" and not any(node.param) for node in nodes)
        self._widest = 2 if nodes else 1
        """Above any margin. A relation that is no comparison has 1 where it has no margin at all."""

    def promise(self) -> tuple[bool, bool, float, float]:
        """Sorts the sizes. Of those that came very close, the cheapest is first."""
        least = self._margins(self.pool).min()
        return least == np.inf, self.identical, max(least, _AS_CLOSE), self.size.scorer.step_work

    def _margins(self, batch: Scored) -> NDArray[np.float64]:
        margins = np.fmin.reduce(batch.goals[self.rows], initial=np.inf)
        # The claim has held, so a margin well below 0 is an error of the floats.
        return np.where(batch.admissible & (margins > -TIE), np.abs(margins), np.inf)

    def nearest(self, work: float, *, searched: bool) -> Nearest | None:
        """If the search itself was about this inequality alone, it has been `searched`."""
        scorer, batch, least = self.size.scorer, self.pool, self._margins(self.pool).min()
        if not len(self.rows):
            return None
        if self.identical:
            return self._best(scorer, batch)
        statement, zeroed = levelled(scorer.space, self.source) if least < _MAY_BE_TRIVIAL else (scorer.statement, ())
        scorer = self.size.queue.towards(statement).scorer if zeroed else scorer
        if zeroed or (least > _CLOSE_ENOUGH and (self.against_zero or not searched)):
            batch = self._climb(scorer, work)
        return self._best(scorer, batch, zeroed)

    def _climb(self, scorer: Scorer, work: float) -> Scored:
        size, rounds = self.size, int(np.clip(work / _BATCHES_A_ROUND / scorer.step_work, 1, _MOST_ROUNDS))
        aim = Aim(_METHOD, 1.0 if self.against_zero else RELATIVE, self.rows)
        batch: Batch = scorer.probe(np.column_stack([self.pool.z, size.samplers.draw(scorer.width)]), aim)
        if "mutation" in size.methods:
            batch = evolve(scorer, size.mover, batch.best(scorer.width, scorer.rng), aim, 2 * rounds)
        if "gradients" in size.methods and batch.score.min() > _CLOSE_ENOUGH and scorer.objective.slacks is None:
            batch = batch.plus(descend(scorer, batch.best(_DESCENTS, scorer.rng).z, aim, rounds))
        return scorer.probe(np.column_stack([batch.z, self.pool.z]), aim)

    def _best(self, scorer: Scorer, batch: Scored, zeroed: tuple[str, ...] = ()) -> Nearest | None:
        """Floats cannot tell a tie from a tiny gap, nor whether a point on the edge of a hypothesis meets it."""
        margins, quick = self._margins(batch), scorer.judge_work < costs.AFFORDABLE_RULING
        quick |= isinstance(scorer.judge, SampledJudge)  # a climb fits the luck of the few samples that it sees
        if zeroed:  # next to the trivial value, the sides are nothing but rounding noise, which the score counts
            margins = np.maximum(margins, batch.score)
        inside = np.broadcast_to(batch.slacks is None or (batch.slacks > TIE).all(axis=0), len(margins))
        judge = judge_of(scorer.statement) if zeroed else scorer.judge
        found: list[Nearest] = []
        # The very best may be an error of the floats, so the best of the ordinary points has its chance too.
        ordinary = inside & scorer.space.is_ordinary(batch.z) & (margins > _CLOSE_ENOUGH)
        for allowed in (margins, np.where(ordinary, margins, np.inf)):
            column, _ = Batch(batch.z, allowed).closest()
            if not allowed[column] < self._widest or (point := scorer.space.point(batch.z[:, column])) is None:
                continue
            on_floats = max(float(allowed[column]), TIE)
            margin = self._judged(judge, point, on_floats) if quick or not inside[column] else on_floats
            if margin is not None:
                found.append(Nearest(margin, self.size.scorer.judge, point, zeroed, self.identical))
                if margin <= _CONFIRMED * on_floats:
                    break
        return min(found, key=lambda nearest: nearest.margin, default=None)

    def _judged(self, judge: Judge, point: Point, on_floats: float) -> float | None:
        """The margin as the judge finds it; None unless the claim holds at the point."""
        if not (ruling := judge.rule(point, quick=True, most_bits=USUAL_BITS)).outcome.holds:
            return None
        if isinstance(judge, SampledJudge) and isinstance(ruling, SampledRuling):
            ruling = judge.at_the_means(point)
        gaps: list[float] = []
        with balls.precision(ruling.bits):
            for link in judge.statement.links:
                pairs = sides_at(link, ruling.values) if link.source == self.source else []
                own = [self._gap(link.op, a, b) for a, b in pairs]
                gaps += own or [math.nan] * math.prod(judge.statement.nodes[link.node].shape)
        least = float(np.fmin.reduce(np.abs(gaps)[self.rows]))
        return on_floats if math.isnan(least) else least

    def _gap(self, op: str, a: balls.Number, b: balls.Number) -> float:
        """As on floats, two sides that both vanish have none."""
        return math.nan if a == 0 and b == 0 and not self.against_zero else relative_gap(op, a, b)
