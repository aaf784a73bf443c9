"""Moving a witness along an axis, as far as the judge allows.

Near a turn the witnesses fill a sliver that no fresh search finds. So one is kept in hand, and two steps take turns:
widen its violation at the value where it stands, and carry it to the furthest value at which it still is a witness.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lemmacheck import costs
from lemmacheck.checks.sharpening.axis import Axis
from lemmacheck.core.judge import Judge, Outcome
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort, Share
from lemmacheck.errors import TooLarge
from lemmacheck.graphs.gaps import least_gap
from lemmacheck.search.charts import EDGE, FAR, Floats
from lemmacheck.search.growing import regrown
from lemmacheck.search.improve import extremeness, improve, improve_exactly
from lemmacheck.search.judge_queue import USUAL_BITS, Finding
from lemmacheck.search.scorer import Batch, Scorer
from lemmacheck.search.space import Space

_ROUNDS = 8
"""Of all the ways to push, in turn."""
_COARSE, _FINE = 64, 10**4
"""An advance stops when what is left is this many times less than the way so far."""
_NO_PROGRESS = 100
"""A gain this many times less than the width of a turn counts as none."""


@dataclass(frozen=True)
class Hit:
    """A witness at one value of the axis, with its coordinates if floats can hold them."""

    value: Fraction
    finding: Finding
    space: Space
    z: Floats | None
    margin: float = 0.0
    """The relative gap of the violation, which is negative; 0 if it is not known."""

    @staticmethod
    def of(value: Fraction, finding: Finding) -> "Hit":
        space = Space(finding.statement)
        return Hit(value, finding, space, space.coordinates(finding.point))

    def hints(self, space: Space) -> list[Floats]:
        """Points of another space that resemble this witness."""
        if self.z is None:
            return []
        if not _alike(space, self.space):
            return regrown(self.z, self.space, space)
        same = space.coordinates(self.finding.point)
        return [space.clip(self.z[:, None])[:, 0], *([] if same is None else [same])]


Attempt = Callable[[Hit, Fraction], Hit | None]
"""Looks for a witness at another value, starting from the one in hand."""


def _alike(first: Space, second: Space) -> bool:
    a, b = ([(v.name, v.shape) for v in space.statement.variables] for space in (first, second))
    return a == b


class Pusher:
    """Each method that takes a witness and a `limit` returns a witness that is no further from `limit`."""

    def __init__(self, axis: Axis, effort: Effort, seed: int, keep: Callable[[Hit], None]) -> None:
        """`keep` is told of every gain, since the effort may end at any moment."""
        self.axis, self.effort, self.keep, self.rng = axis, effort, keep, np.random.default_rng(seed)
        self._credible = -np.inf
        """Floats can see wide violations that are not there. Once the judge has rejected one, none so wide counts."""
        self._step = 1
        """The first step of the next advance, in values of the scale."""

    def furthest(self, hit: Hit, limit: Fraction) -> Hit:
        """The witness at the value nearest to `limit` that local changes can reach."""
        self._step, self._credible = max(1, self._distance(hit.value, limit) // 8), -np.inf
        for _ in range(_ROUNDS if hit.space.dimension else 0):
            start = hit.value
            for push in (self._push_on_floats, self._push_exactly, self._push_from_beyond):
                hit = hit if hit.value == limit else push(hit, limit)
            if hit.value == limit or not self._is_progress(self._distance(start, hit.value)):
                break
        return self.advance(hit, limit, self.carry, 1 if hit.space.dimension else self._step, share=None)

    def _push_on_floats(self, hit: Hit, limit: Fraction) -> Hit:
        """Widen and carry in turns, while the gains shrink as they do towards a smooth optimum."""
        expected = np.inf
        while hit.value != limit:
            start = hit.value
            hit = self.advance(self._climb(hit, hit.value) or hit, limit, self.carry, self._step)
            gain = self._distance(start, hit.value)
            self._step = max(1, gain // _COARSE)
            if not (self._is_progress(gain) and gain < expected):
                break
            expected = gain / 4
        return hit

    def _push_exactly(self, hit: Hit, limit: Fraction) -> Hit:
        return self.advance(self._climb_exactly(hit, limit) or hit, limit, self.carry, self._step)

    def _push_from_beyond(self, hit: Hit, limit: Fraction) -> Hit:
        """Climb at each new value, since a hypothesis that moves with the axis must be met afresh there."""
        step = max(1 + self.axis.scale.noise, self._step)
        beyond = self.axis.scale.moved(hit.value, step if limit > hit.value else -step)
        if abs(beyond - hit.value) > abs(limit - hit.value) or not (found := self._climb(hit, beyond)):
            return hit
        self.keep(found)
        return self.advance(found, limit, self._climb, _COARSE * step, share=_FINE)

    def _distance(self, a: Fraction, b: Fraction) -> int:
        return abs(self.axis.scale.index(a) - self.axis.scale.index(b))

    def _is_progress(self, gain: int) -> bool:
        return gain > self.axis.scale.stride // _NO_PROGRESS

    def advance(self, hit: Hit, limit: Fraction, attempt: Attempt, step: int, share: int | None = _COARSE) -> Hit:
        """Go towards `limit` until less than a `share` of the way so far is left; with None, to the last value.

        The last two margins foretell where the violation ends. Where they do not, it gallops and then bisects.
        """
        scale, origin, direction = self.axis.scale, hit.value, 1 if limit > hit.value else -1
        whole, reached, failed, ahead = self._distance(origin, limit), 0, np.inf, np.inf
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
            if found := attempt(hit, limit if distance == whole else scale.moved(origin, direction * distance)):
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
        return _alike(space, hit.space) and not self._judged(hit, value, space, Judge(statement), space.point(z), z)

    def _behind(self, hit: Hit, direction: int) -> Fraction:
        return self.axis.scale.moved(hit.value, -direction * self.axis.scale.stride)

    def _read(self, hit: Hit, value: Fraction) -> Statement | None:
        if value == hit.value:
            return hit.finding.statement
        self.effort.spend(costs.READING_AGAIN.of(len(hit.finding.statement.nodes)))
        with suppress(TooLarge):
            answer = self.axis.reader(value).read(hit.finding.statement.sizes, lambda steps: self.effort.spend(0))
            return answer if isinstance(answer, Statement) else None
        return None

    def carry(self, hit: Hit, value: Fraction) -> Hit | None:
        """The witness at another value: at the same place within its bounds, or else at the very same point."""
        if (statement := self._read(hit, value)) is None:
            return None
        space, judge = Space(statement), Judge(statement)
        alike, tried = _alike(space, hit.space), []
        for z in hit.hints(space)[: 1 if alike else None]:
            tried.append(point := space.point(z))
            if found := self._judged(hit, value, space, judge, point, z):
                return found
        if alike and hit.finding.point not in tried:
            found = self._judged(hit, value, space, judge, hit.finding.point, None)
            return found and replace(found, z=space.coordinates(hit.finding.point))
        return None

    def _judged(
        self, hit: Hit, value: Fraction, space: Space, judge: Judge, point: Point | None, z: Floats | None
    ) -> Hit | None:
        self.effort.spend(costs.RULING.of(judge.program.work))
        if point is None or not (ruling := judge.rule(point, most_bits=USUAL_BITS)).outcome.fails:
            return None
        finding = Finding(space.statement, point, ruling.outcome, hit.finding.method, ruling)
        return Hit(value, finding, space, z, least_gap(judge.statement, ruling) or 0.0)

    def _scorer(self, statement: Statement) -> Scorer:
        return Scorer(statement, Share(self.effort, np.inf), self.rng)

    def _climb(self, hit: Hit, value: Fraction) -> Hit | None:
        """The widest violation that floats find at a value, around the witness."""
        if hit.z is None or (statement := self._read(hit, value)) is None:
            return None
        scorer, credible = self._scorer(statement), min(self._credible, 2 * hit.margin)
        if not (space := scorer.space).dimension:
            return self.carry(hit, value)

        def rank(batch: Batch) -> Floats:
            """Of two like violations the less extreme is better, or a witness drifts along what is flat."""
            tempered = batch.score / (1 + (batch.score < 0) * extremeness(batch.z, 2).mean(axis=0) / 10)
            return np.where(batch.score < credible, np.inf, tempered)

        hints, column = np.stack(hit.hints(space), axis=1), np.arange(min(scorer.width, 64))
        spread = np.where(column < hints.shape[1], 0, 10 ** self.rng.uniform(-7, 0, len(column)))
        z = hints[:, column % hints.shape[1]]
        # Far out a coordinate has no slope, so some starts are brought back.
        starts = np.where(column % 4 == 3, z.clip(-9, 9), z) + self.rng.normal(size=z.shape) * spread
        rounds = int(np.clip(self.effort.allowance / 400 / scorer.step_work, 6, 24 + space.dimension))
        for batch in improve(scorer, starts, rank, rounds, gradients=True):
            if (score := batch.score.min()) < 0:
                if found := self._judged(hit, value, space, scorer.judge, space.point(batch.leader), batch.leader):
                    return found
                self._credible = max(self._credible, min(score / 4, -1e-4))
        return None

    def _climb_exactly(self, hit: Hit, limit: Fraction) -> Hit | None:
        """A climb that the judge scores, for a turn that is approached in a limit, where floats see only noise.

        The widest violation is then never the one that reaches furthest. A point's reach is foretold from its
        margins here and a little way back.
        """
        back = self._behind(hit, 1 if limit > hit.value else -1)
        if hit.z is None or (statement := self._read(hit, back)) is None:
            return None
        scorer, behind = self._scorer(hit.finding.statement), self._scorer(statement)
        if not _alike(behind.space, scorer.space):
            return None

        def margin(at: Scorer, z: Floats) -> float:
            self.effort.spend(at.judge_work)
            if (point := at.space.point(z)) is None:
                return 0.0
            ruling = at.judge.rule(point, most_bits=USUAL_BITS)
            return (least_gap(at.judge.statement, ruling) or 0.0) if ruling.outcome == Outcome.VIOLATED else 0.0

        def reach(z: Floats) -> float:
            here = margin(scorer, z)
            there = margin(behind, z) if here else 0.0
            return here / (there - here) if there < here else 0.0

        z = improve_exactly(scorer, hit.z, reach, int(min(600, self.effort.allowance / 60 / scorer.judge_work)))
        return self._judged(hit, hit.value, scorer.space, scorer.judge, scorer.space.point(z), z)
