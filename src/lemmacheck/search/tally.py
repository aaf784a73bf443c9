"""The evidence of a search so far, and whether it earns the verdict `survived`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.statement import Point, flat
from lemmacheck.graphs.causes import unmet
from lemmacheck.search.obstacles import obstacle
from lemmacheck.search.sampled_judge import SampledRuling

_MOST_OPEN, _MOST_HELD = 6, 3
"""So many undecided points are kept, and so many that held: each costs a full ruling, or a run in plain Python."""
_SLIGHT = 5000
"""The scalar operations up to which judging a point again costs next to nothing."""


class Open(NamedTuple):
    """An undecided point, kept for a closer look."""

    judge: Judge
    point: Point
    ruling: Ruling
    rank: tuple[bool, int]
    """Those that looked false come first, and of these the least extreme."""


class Held(NamedTuple):
    """A point at which the claim held, kept to be run in plain Python."""

    judge: Judge
    point: Point
    ruling: Ruling
    ordinary: bool


@dataclass(frozen=True)
class Undecided:
    """A point that the judge could not decide."""

    point: Point
    obstacle: str


@dataclass
class Tally:
    """A point is *ordinary* if it lies inside its domain, and none of its numbers is extreme."""

    points: int = 0
    admissible: int = 0
    """On floats, or before the judge."""
    held: int = 0
    ties: int = 0
    undecided: int = 0
    ordinary_held: int = 0
    ordinary_undecided: int = 0
    unplaced: int = 0
    """Coordinates that gave no exact point."""
    hypothesis_examples: int = 0
    unmet: Counter[str] = field(default_factory=Counter)
    """How often each hypothesis failed before the judge."""
    typical: Undecided | None = None
    """One of the undecided points, an ordinary one if there is any."""
    doubt: Undecided | None = None
    """An undecided point that has every sign of being a counterexample."""
    unsolved: str | None = None
    """An equation among the hypotheses that the search could not solve."""
    few_solutions: bool = False
    """Only a handful of special points met that equation."""
    open_points: list[Open] = field(default_factory=list)
    held_points: list[Held] = field(default_factory=list)
    """The latest ordinary ones; if there are none, the first of any kind."""
    sampled: list[Held] = field(default_factory=list)
    """Points at which the claim held by the evidence of samples: of the smallest such statement, and of the largest."""
    error: str | None = None
    """Says that a sample was outside its stated range."""

    def count(
        self, judge: Judge, point: Point, ruling: Ruling, *, ordinary: bool = False, alarming: bool = False
    ) -> None:
        """Note a ruling that is no witness. The point is `alarming` if there was reason to think it one."""
        if isinstance(ruling, SampledRuling):
            self.error = self.error or ruling.error
            if ruling.outcome.holds:
                both = [*self.sampled, Held(judge, point, judge.brief(ruling), ordinary)]
                self.sampled = [end(both, key=lambda held: held.judge.program.work) for end in (min, max)]
        if ruling.outcome.holds:
            self.admissible += 1
            self.held += 1
            self.ordinary_held += ordinary
            self.ties += ruling.outcome == Outcome.TIES
            kept = [held for held in self.held_points if held.ordinary]
            if not self.held_points or (ordinary and (judge.program.work < _SLIGHT or not kept)):
                self.held_points = [*kept, Held(judge, point, judge.brief(ruling), ordinary)][-_MOST_HELD:]
        elif ruling.outcome == Outcome.UNDECIDED:
            # A point that would be inadmissible if close numbers were equal is no part of the share to be decided.
            ordinary &= ruling.if_tied != Outcome.INADMISSIBLE
            if self.typical is None or (ordinary and not self.ordinary_undecided):
                self.typical = Undecided(point, obstacle(judge.statement, ruling))
            self.undecided += 1
            self.ordinary_undecided += ordinary
            alarming |= ruling.if_tied is not None and ruling.if_tied.fails
            self.open_points.append(Open(judge, point, ruling, (not alarming, _extremeness(point))))
            self.open_points = sorted(self.open_points, key=lambda item: item.rank)[:_MOST_OPEN]
        else:
            self.unmet.update(unmet(judge.statement, ruling))

    @property
    def points_to_rerun(self) -> list[Held]:
        exact = [held for held in self.held_points if not isinstance(held.ruling, SampledRuling)]
        return [*exact, *self.sampled[:1]]

    @property
    def decided_enough(self) -> bool:
        """Whether the claim held at half of the ordinary points; if none was admissible, at half of all."""
        if self.ordinary_held or self.ordinary_undecided:
            return self.ordinary_held >= self.ordinary_undecided
        return self.held >= max(self.undecided, 1)

    @property
    def earns_survival(self) -> bool:
        return self.decided_enough and self.doubt is None and not self.few_solutions


def _extremeness(point: Point) -> int:
    """The largest binary exponent of a point's numbers, up or down."""
    numbers = flat(list(point.values()))
    return int(max((abs(x.numerator.bit_length() - x.denominator.bit_length()) for x in numbers), default=0))
