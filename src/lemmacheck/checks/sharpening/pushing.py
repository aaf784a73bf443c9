"""Moving a witness along an axis, as far as the judge allows.

Near a turn the witnesses fill a sliver that no fresh search finds. So one is kept in hand, and two steps take turns:
widen its violation at the value where it stands, and carry it to the furthest value at which it still is a witness.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from lemmacheck.checks.sharpening.axis import Axis
from lemmacheck.core.judge import Judge, Outcome
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort, Share
from lemmacheck.errors import TooLarge
from lemmacheck.search.charts import EDGE, FAR
from lemmacheck.search.climbing import descend, evolve
from lemmacheck.search.growing import regrown
from lemmacheck.search.scheduler import METHODS
from lemmacheck.search.scorer import Aim, Batch, Finding, Scorer
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.space import Space
from lemmacheck.search.tally import Tally

Array = Any
_BITS = 2048
_ROUNDS = 8


@dataclass(frozen=True)
class Hit:
    """A witness at one value of the axis, with its coordinates if floats can hold them."""

    value: Fraction
    finding: Finding
    space: Space
    z: Array | None
    margin: float = 0.0
    """The relative gap of the violation, which is negative; 0 if it is not known."""

    @staticmethod
    def of(value: Fraction, finding: Finding) -> "Hit":
        space = Space(finding.statement)
        return Hit(value, finding, space, space.coordinates(finding.point))

    def hints(self, space: Space) -> list[Array]:
        """Its likenesses in another space."""
        if self.z is None:
            return []
        if _shapes(space) != _shapes(self.space):
            return regrown(self.z, self.space, space)
        same = space.coordinates(self.finding.point)
        return [space.clip(self.z[:, None])[:, 0], *([] if same is None else [same])]


Attempt = Callable[[Hit, Fraction], Hit | None]
"""Looks for a witness at another value, starting from the one in hand."""


def _shapes(space: Space) -> list[Any]:
    return [(v.name, v.shape) for v in space.statement.variables]


def _tempered(batch: Batch) -> Array:
    """Of two like violations the one with less extreme numbers is better, or a witness drifts along what is flat."""
    far = np.where(np.abs(batch.z) >= EDGE, 0.0, np.log1p((np.abs(batch.z) - 2).clip(0))).mean(axis=0)
    return np.where(batch.score < 0, batch.score / (1 + far / 10), batch.score)


class Pusher:
    def __init__(self, axis: Axis, effort: Effort, seed: int, keep: Callable[[Hit], None]) -> None:
        """`keep` is told of every gain, since the effort may end at any moment."""
        self.axis, self.effort, self.keep, self.rng = axis, effort, keep, np.random.default_rng(seed)
        self._credible = -np.inf
        """Floats can see wide violations that are not there. Once the judge has rejected one, none so wide counts."""

    def furthest(self, hit: Hit, limit: Fraction) -> Hit:
        """The witness at the value nearest to `limit` that local changes can reach."""
        scale = self.axis.scale

        def gain(since: Hit) -> int:
            return abs(scale.index(hit.value) - scale.index(since.value))

        step, self._credible = max(1, abs(scale.index(limit) - scale.index(hit.value)) // 8), -np.inf
        for _ in range(_ROUNDS if hit.space.dimension else 0):
            start, expected = hit, np.inf
            while hit.value != limit:
                before = hit
                hit = self.advance(self._climb(hit, hit.value) or hit, limit, self.carry, step)
                step = max(1, gain(before) // 64)
                if not scale.stride // 100 < gain(before) < expected:
                    break
                expected = gain(before) / 4  # towards a smooth optimum each gain is about the square of the last
            if hit.value != limit:
                hit = self.advance(self._climb_exactly(hit, limit) or hit, limit, self.carry, step)
            # A hypothesis that moves with the axis must be met afresh at each value.
            first = max(1 + scale.noise, step)
            beyond = scale.value(scale.index(hit.value) + (first if limit > hit.value else -first))
            if abs(beyond - hit.value) <= abs(limit - hit.value) and (found := self._climb(hit, beyond)):
                self.keep(found)
                hit = self.advance(found, limit, self._climb, 64 * first, share=10**4)
            if hit.value == limit or gain(start) <= scale.stride // 100:
                break
        return self.advance(hit, limit, self.carry, 1 if hit.space.dimension else step, share=None)

    def advance(self, hit: Hit, limit: Fraction, attempt: Attempt, step: int, share: int | None = 64) -> Hit:
        """Go towards `limit` until less than a `share` of the way so far is left; with None, to the last value.

        The last two margins foretell where the violation ends. Where they do not, it gallops and then bisects.
        """
        scale, direction = self.axis.scale, 1 if limit > hit.value else -1
        origin = scale.index(hit.value)
        whole, reached, failed, ahead = abs(scale.index(limit) - origin), 0, np.inf, np.inf
        while hit.value != limit:
            if (failed - reached <= 1) or (share and min(failed - reached, ahead) <= max(scale.noise, reached / share)):
                break
            if reached + ahead < failed:
                distance = reached + max(1, int(0.99 * ahead))
            elif failed == np.inf:
                distance, step = reached + step, 8 * step
            else:
                distance = (reached + int(failed)) // 2 if reached else max(1, int(failed) // 8)
            distance = min(distance, whole)
            if found := attempt(hit, limit if distance == whole else scale.value(origin + direction * distance)):
                closing = hit.margin < found.margin < 0
                foretold = (distance - reached) * found.margin / (hit.margin - found.margin) if closing else np.inf
                hit, reached, ahead = found, distance, foretold if foretold < ahead / 2 else np.inf
                self.keep(hit)
            else:
                failed, ahead = distance, np.inf
        return hit

    def at_the_horizon(self, hit: Hit, direction: int) -> bool:
        """Whether the witness owes its last digits to a coordinate at the far end of an open range."""
        if hit.z is None or not (far := (np.abs(hit.z) > 0.9 * FAR) & (np.abs(hit.z) < EDGE)).any():
            return False
        if (statement := self._read(hit, value := self._behind(hit, direction))) is None:
            return False
        space, z = Space(statement), np.where(far, hit.z / 2, hit.z)
        alike = _shapes(space) == _shapes(hit.space)
        return alike and not self._judged(hit, value, space, Judge(statement), space.point(z), z)

    def _behind(self, hit: Hit, direction: int) -> Fraction:
        scale = self.axis.scale
        return scale.value(scale.index(hit.value) - direction * scale.stride)

    def _read(self, hit: Hit, value: Fraction) -> Statement | None:
        if value == hit.value:
            return hit.finding.statement
        reader = self.axis.reader(value)
        reader.clock = self.effort
        self.effort.spend(1e-3 + 2e-5 * len(hit.finding.statement.nodes))
        with suppress(TooLarge):
            if isinstance(statement := reader.read(hit.finding.statement.sizes), Statement):
                return statement
        return None

    def carry(self, hit: Hit, value: Fraction) -> Hit | None:
        """The witness at another value: at the same place within its bounds, or else at the very same point."""
        if (statement := self._read(hit, value)) is None:
            return None
        space, judge = Space(statement), Judge(statement)
        alike = _shapes(space) == _shapes(hit.space)
        tried = []
        for z in hit.hints(space)[: 1 if alike else None]:
            tried.append(point := space.point(z))
            if found := self._judged(hit, value, space, judge, point, z):
                return found
        if alike and hit.finding.point not in tried:
            found = self._judged(hit, value, space, judge, hit.finding.point, None)
            return found and replace(found, z=space.coordinates(hit.finding.point))
        return None

    def _judged(
        self, hit: Hit, value: Fraction, space: Space, judge: Judge, point: Point | None, z: Array
    ) -> Hit | None:
        self.effort.spend(2e-4 + 1.5e-6 * judge.program.work)
        if point is None or not (ruling := judge.rule(point, most_bits=_BITS)).outcome.fails:
            return None
        finding = Finding(space.statement, point, ruling.outcome, hit.finding.method, ruling)
        return Hit(value, finding, space, z, judge.margin(ruling) or 0.0)

    def _front(self, statement: Statement) -> SizeSearch:
        scorer = Scorer(statement, Share(self.effort, np.inf), self.rng, Tally())
        scorer.quiet = True
        return SizeSearch(scorer, METHODS)

    def _climb(self, hit: Hit, value: Fraction) -> Hit | None:
        """The widest violation that floats find at a value, around the witness."""
        if hit.z is None or (statement := self._read(hit, value)) is None:
            return None
        front, aim = self._front(statement), Aim("sharpening")
        scorer, space = front.scorer, front.scorer.space
        if not space.dimension:
            return self.carry(hit, value)
        hints, count = np.stack(hit.hints(space), axis=1), min(scorer.width, 64)
        spread = np.where(np.arange(count) < hints.shape[1], 0, 10 ** self.rng.uniform(-7, 0, count))
        z = hints[:, np.arange(count) % hints.shape[1]]
        # Far out a coordinate has no slope, so some starts are brought back.
        z = np.where(np.arange(count) % 4 == 3, z.clip(-9, 9), z) + self.rng.normal(size=z.shape) * spread
        rounds = int(np.clip(self.effort.allowance / 400 / scorer.step_work, 6, 24 + space.dimension))
        start = scorer.probe(space.clip(z), aim)
        credible = min(self._credible, 2 * hit.margin)

        def rank(batch: Batch) -> Array:
            return np.where(batch.score < credible, np.inf, _tempered(batch))

        descended = start.plus(descend(scorer, start.z[:, : max(4, count // 2)], aim, rounds))
        descended = Batch(descended.z, np.where(descended.score < credible, np.inf, descended.score))
        evolved = evolve(scorer, front.mover, descended.best(count, self.rng), aim, rounds, rank)
        for batch in (evolved, descended):
            best, score = batch.z[:, batch.score.argmin()], batch.score.min()
            if score < 0 and (found := self._judged(hit, value, space, scorer.judge, space.point(best), best)):
                return found
            if score < 0:
                self._credible = max(self._credible, min(score / 4, -1e-4))
        return None

    def _climb_exactly(self, hit: Hit, limit: Fraction) -> Hit | None:
        """A climb that the judge scores, for a turn that is approached in a limit, where floats see only noise.

        The widest violation is then never the one that reaches furthest. A point's reach is foretold from its
        margins here and a little way back.
        """
        back = self._behind(hit, 1 if limit > hit.value else -1)
        if hit.z is None or (behind := self._read(hit, back)) is None:
            return None
        front, other = self._front(hit.finding.statement), self._front(behind).scorer
        scorer, rng = front.scorer, self.rng
        if _shapes(other.space) != _shapes(scorer.space):
            return None

        def margin(at: Scorer, z: Array) -> float:
            self.effort.spend(at.judge_work)
            if (point := at.space.point(z)) is None:
                return 0.0
            ruling = at.judge.rule(point, most_bits=_BITS)
            return (at.judge.margin(ruling) or 0.0) if ruling.outcome == Outcome.VIOLATED else 0.0

        def reach(z: Array) -> float:
            here = margin(scorer, z)
            there = margin(other, z) if here else 0.0
            return here / (there - here) if there < here else 0.0

        z, best, step, last, idle = hit.z, reach(hit.z), 0.3, None, 0
        for _ in range(int(min(600, self.effort.allowance / 60 / scorer.judge_work))):
            step = step * np.exp(rng.normal()) if rng.random() < 0.5 else 10 ** rng.uniform(-3, 0.5)
            if last is not None:  # what has just worked is tried again, twice as far
                moved = z + 2 * last
            elif rng.random() < 0.4:
                moved = self._contracted(z, front)
            else:
                moved = front.mover.move(z[:, None], np.array([step]), z[:, None])[:, 0]
            moved, last = scorer.space.clip(moved[:, None])[:, 0], None
            if (moved != z).any() and (new := reach(moved)) > best:
                idle = 0 if new > best + 1e-3 + best / 1000 else idle
                z, best, last = moved, new, moved - z
            if (idle := idle + 1) > 60:
                break
        return self._judged(hit, hit.value, scorer.space, scorer.judge, scorer.space.point(z), z)

    def _contracted(self, z: Array, front: SizeSearch) -> Array:
        """A step towards a limit: some entries close in on zero, on each other, or on those of a like variable."""
        rng, z = self.rng, z.copy()
        factor, kind, twins = 10 ** -rng.uniform(0, 1.5), rng.integers(4), front.samplers.twins
        blocks = front.scorer.space.blocks
        rows = blocks[rng.integers(len(blocks))].rows if rng.random() < 0.5 else slice(None)
        if kind == 0 and twins:
            first, second = twins[rng.integers(len(twins))]
            z[second] = z[first] + factor * (z[second] - z[first])
        elif kind == 1 and z[rows].size > 1:
            z[rows] = z[rows].mean() + factor * (z[rows] - z[rows].mean())
        elif kind == 2:
            z[rows] -= np.log(factor) * np.sign(z[rows]) * (np.abs(z[rows]) > 2)
        else:
            z[rows] *= factor
        return z
