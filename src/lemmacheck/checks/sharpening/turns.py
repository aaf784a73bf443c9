"""Finding where the verdict turns: survey the axis, close in on each change, and sweep the sides that survive."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import groupby, pairwise

from lemmacheck.checks import evidence
from lemmacheck.checks.result import Result, Verdict
from lemmacheck.checks.searching import search_claim
from lemmacheck.checks.sharpening.axis import Axis, Bound, restricted
from lemmacheck.checks.sharpening.pushing import Hit, Pusher
from lemmacheck.core.judge import Outcome
from lemmacheck.core.pace import Spent
from lemmacheck.effort import Effort, Share
from lemmacheck.language.claim import Claim
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.scheduler import METHODS, WITHOUT_HYPOTHESIS, SearchOptions
from lemmacheck.trace.reader import Reader, ReadOptions

MOST_TURNS = 4
"""Further turns are not narrowed."""
Pair = tuple[Fraction, Fraction]
"""A value that fails, and the next one on one side that holds."""


class Turns:
    """What is known along an axis. A failure is certain; a value that holds may yet be overturned."""

    def __init__(self, claim: Claim, axis: Axis, effort: Effort, seed: int) -> None:
        self.claim, self.axis, self.effort, self.seed = claim, axis, effort, seed
        self.failing: dict[Fraction, Hit] = {}
        self.holding: dict[Fraction, Result] = {}
        self.untested: set[Fraction] = set()
        """Values at which no point was admissible, or none could be decided."""
        self.obstacle: str | None = None
        self.at_the_horizon: set[Fraction] = set()
        self.finished = False
        self._quick = min(max(effort.allowance / 150, 0.015), 0.2)
        self._thorough = max(effort.allowance / 20, self._quick)
        self._most = 2 * self._quick
        """What a quick look may be granted. It grows if the claim is too large to be tested with that."""
        self._settled: set[Pair] = set()
        self._swept: set[tuple[Bound, Bound]] = set()
        self._pusher = Pusher(axis, effort, seed, self._keep)

    def pairs(self) -> list[Pair]:
        """The changes of verdict, in order along the axis."""
        neighbours = pairwise(sorted([*self.failing, *self.holding]))
        changes = [(a, b) for a, b in neighbours if (a in self.failing) != (b in self.failing)]
        return [(a, b) if a in self.failing else (b, a) for a, b in changes]

    def by_interest(self) -> list[Pair]:
        """Violations before missing values; then from the number as it is written, or from zero."""
        origin = self.axis.literal.value if self.axis.literal else 0
        return sorted(
            self.pairs(),
            key=lambda pair: (self.failing[pair[0]].finding.outcome != Outcome.VIOLATED, abs(pair[0] - origin)),
        )

    def run(self) -> None:
        with suppress(Spent):
            self._survey(self.axis.survey)
            if not self.pairs():
                self._survey(list(self.axis.wider))
            for direction in (1, -1) if self.failing and not self.holding else ():
                self._look_past_the_end(direction)
            while self._close_in_on_one() or self._sweep():
                pass
            self.finished = True

    def salvage(self, effort: Effort) -> None:
        """The effort ran out. With a last one, look for a surviving value close to the furthest witness."""
        self.effort, scale = effort, self.axis.scale
        with suppress(Spent):
            for value, limit in [pair for pair in self.by_interest() if pair not in self._settled]:
                hit: Hit | None = self.failing[value]
                direction, step = 1 if limit > value else -1, 0
                while hit:
                    beyond = scale.beside(scale.moved(hit.value, direction * step), direction)
                    hit = self._look(hit, beyond) if (limit - beyond) * direction > 0 else None
                    step = 30 * max(step, scale.stride // 4) + 1

    def _keep(self, hit: Hit) -> None:
        self.failing[hit.value] = hit
        self.holding.pop(hit.value, None)

    def _survey(self, values: list[Fraction]) -> None:
        for value in values:
            if self.pairs() and self.effort.left < 0.6 * self.effort.allowance:
                return
            if value not in self.failing and value not in self.holding:
                near = min(self.failing.values(), key=lambda hit: abs(hit.value - value), default=None)
                if found := near and self._pusher.carry(near, value):
                    self._keep(found)
                else:
                    self._look(near, value)

    def _look(self, near: Hit | None, value: Fraction, *, thorough: bool = False, noting: bool = True) -> Hit | None:
        """Search the claim at one value, at all its sizes."""
        reader = self.axis.reader(value)
        share = Share(self.effort, self._thorough if thorough else self._quick, self._most + self._thorough * thorough)
        options = SearchOptions(self.seed, METHODS if thorough else WITHOUT_HYPOTHESIS)
        searched, walk = search_claim(reader, share, replace(options, hints=near.hints) if near else options)
        if searched.finding:
            self._keep(hit := Hit.of(value, searched.finding))
            return hit
        result = evidence.concluded(Result.blank(self.claim), searched, walk)
        self.effort.spend(0)  # a search that was cut short is no evidence
        starved = (share.over_budget or result.evidence.admissible) and not result.evidence.undecided
        if result.verdict == Verdict.INCONCLUSIVE and starved and self._most < self.effort.allowance:
            self._quick, self._most = 2 * self._quick, 4 * self._most
            return self._look(near, value, thorough=thorough, noting=noting)
        if noting and result.verdict.holds:
            self.holding[value] = replace(result, erratum=None)
        elif noting:
            self.untested.add(value)
            self.obstacle = self.obstacle or reader.malformed or result.reason
        return None

    def _keep_at_its_value(self, finding: Finding) -> bool:
        """Keep a witness of the claim with the variable free, as one at the value that the variable has there."""
        value = Fraction(finding.point[self.axis.name])
        if statement := self.axis.reader(value).at(finding.point):
            point = {name: finding.point[name] for name in statement.names}
            self._keep(Hit.of(value, replace(finding, statement=statement, point=point, ruling=None)))
        return statement is not None

    def _look_past_the_end(self, direction: int) -> None:
        """Every value so far fails. Follow the witness outwards, unless the survey has reached a bound."""
        if (self.axis.hi if direction > 0 else self.axis.lo) is not None or self.holding:
            return
        value = max(self.failing, key=lambda x: x * direction)
        beyond = [x for x in self.untested if (x - value) * direction > 0]
        limit = min(beyond, key=lambda x: x * direction, default=self.axis.scale.end(direction))
        hit: Hit | None = self.failing[value]
        while hit and hit.value != limit:
            hit = self._step(hit, limit)

    def _close_in_on_one(self) -> bool:
        if pending := [pair for pair in self.by_interest()[:MOST_TURNS] if pair not in self._settled]:
            self._step(self.failing[pending[0][0]], pending[0][1])
        return bool(pending)

    def _step(self, hit: Hit, limit: Fraction) -> Hit | None:
        """Push a witness as far as it goes, and search just beyond. The furthest witness; None if that is a turn."""
        scale, direction = self.axis.scale, 1 if limit > hit.value else -1
        start = scale.index(hit.value)
        if (hit := self._pusher.furthest(hit, limit)).value == limit:
            return hit
        beyond = min(scale.beside(hit.value, direction), limit, key=lambda x: x * direction)
        if found := self._look(hit, beyond, thorough=True):
            if abs(scale.index(hit.value) - start) > 16 * scale.stride:
                return found
            # Pushing has got nowhere, although there are witnesses beyond: bisect with whole searches.
            return self._pusher.advance(found, limit, partial(self._look, noting=False), 16 * scale.stride)
        if self._pusher.at_the_horizon(hit, direction):
            self.at_the_horizon.add(hit.value)
        self._settled |= {(hit.value, beyond), (hit.value, limit)} if beyond in self.untested else {(hit.value, beyond)}
        return None

    def _sweep(self) -> bool:
        """Search a surviving stretch with the variable free, for failures between the values that were tried."""
        if self.axis.literal or len(self.pairs()) > MOST_TURNS:
            return False
        values = sorted([*self.failing, *self.holding])
        runs = [list(run) for holds, run in groupby(values, self.holding.__contains__) if holds]
        stretches = [(None if r[0] == values[0] else r[0], None if r[-1] == values[-1] else r[-1]) for r in runs]
        for lo, hi in stretches if values else [(None, None)]:
            if (lo, hi) not in self._swept:
                self._swept.add((lo, hi))
                view, share = partial(restricted, name=self.axis.name, lo=lo, hi=hi), Share(self.effort, self._thorough)
                searched, walk = search_claim(Reader(self.claim, ReadOptions()), share, SearchOptions(self.seed), view)
                if searched.finding and self._keep_at_its_value(searched.finding):
                    return True
                self.effort.spend(0)
                self.obstacle = evidence.concluded(Result.blank(self.claim), searched, walk).reason or self.obstacle
        return False
