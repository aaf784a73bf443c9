"""What `sharpen` returns."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from lemmacheck.checks.result import Result
from lemmacheck.language.points import Witness


@dataclass(frozen=True)
class Turn:
    """A change of verdict, between two values."""

    refuted_at: Fraction
    survives_at: Fraction
    refutation: Result
    """At `refuted_at`, with a certified witness."""
    evidence: Result
    """The search at `survives_at`, which proves nothing of the values beyond it."""
    narrow: bool
    """The two values agree to six digits, or are neighbouring integers."""
    guess: str | None = None
    """A closed form that fits the digits."""
    at_the_horizon: bool = False
    """The witness has a number as extreme as any that the search tries, so the true turn may lie further on."""
    moving_with: tuple[str, ...] = ()
    """The sizes with which the turn was still moving at the largest values that were tried."""

    @property
    def fails(self) -> Literal["below", "above"]:
        return "below" if self.refuted_at < self.survives_at else "above"


@dataclass(frozen=True, repr=False)
class Edge:
    """Where the verdict of a claim turns along one variable. The properties speak of the first turn, or are None."""

    name: str
    file: str
    line: int
    variable: str
    turns: tuple[Turn, ...]
    """Violations before missing values, and then the nearest to the number as written, or to zero."""
    tried: tuple[Fraction, ...]
    """The values at which there is a verdict."""
    everywhere: Result | None = None
    """If there is no turn: the result at one value, whose verdict all share."""
    literal: str | None = None
    """The number that `variable` stands for, in its line of source."""
    obstacle: str | None = None
    """Why no value could be tested."""
    finished: bool = True
    """The search ended before the budget did."""
    seconds: float = field(default=0.0, compare=False)

    @property
    def refuted_at(self) -> Fraction | None:
        return self.turns[0].refuted_at if self.turns else None

    @property
    def survives_at(self) -> Fraction | None:
        return self.turns[0].survives_at if self.turns else None

    @property
    def fails(self) -> Literal["below", "above"] | None:
        return self.turns[0].fails if self.turns else None

    @property
    def guess(self) -> str | None:
        return self.turns[0].guess if self.turns else None

    @property
    def witness(self) -> Witness | None:
        """The certified witness at `refuted_at`; or at some value, if all fail."""
        result = self.turns[0].refutation if self.turns else self.everywhere
        return result.witness if result else None

    def __repr__(self) -> str:
        from lemmacheck.output.repair_text import edge_lines

        return "\n".join(edge_lines(self))
