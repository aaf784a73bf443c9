"""What `sharpen` returns, and how it reads."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from lemmacheck.checks.result import Result, Verdict
from lemmacheck.checks.variants import searched
from lemmacheck.language import point_text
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
        return "\n".join(_lines(self))


_LISTED = 4


def _lines(edge: Edge) -> list[str]:
    word = "EDGE" if edge.turns else "NO TURN" if edge.tried else "INCONCLUSIVE"
    lines = [f"{word}  {edge.name}  {os.path.basename(edge.file)}:{edge.line}"]
    lines += [f"  {edge.variable} stands for {edge.literal}"] if edge.literal else []
    if len(edge.turns) > 1:
        lines.append(f"  more than one turn along {edge.variable}: {len(edge.turns)} were seen")
    for turn in sorted(edge.turns[:_LISTED], key=lambda turn: turn.refuted_at):
        lines += [*[""] * (len(edge.turns) > 1), *_turn(edge.variable, turn)]
    if rest := sorted(sorted((turn.refuted_at, turn.survives_at)) for turn in edge.turns[_LISTED:]):
        lines += [
            "",
            f"  further turns lie in {', '.join(f'[{point_text.number(a)}, {point_text.number(b)}]' for a, b in rest)}",
        ]
    if edge.everywhere:
        lines += _no_turn(edge, edge.everywhere)
    if not edge.tried:
        lines.append(f"  no value of {edge.variable} could be tested: {edge.obstacle}")
    elif not edge.finished:
        lines.append("  The budget ended before the search did. A larger one may move a turn, or find another.")
    return lines


def _turn(variable: str, turn: Turn) -> list[str]:
    refuted, survives = (f"{variable} = {point_text.number(x)}" for x in (turn.refuted_at, turn.survives_at))
    width, proved = max(len(refuted), len(survives)), turn.evidence.verdict == Verdict.PROVED
    lines = [
        f"  the claim fails {turn.fails} the turn, and survives {'above' if turn.fails == 'below' else 'below'} it",
        f"    {turn.refutation.verdict + ' at':<12} {refuted:<{width}}   {turn.refutation.certificate}",
        f"    {'survives at':<12} {survives:<{width}}   "
        + ("decided at this value; evidence only for those beyond" if proved else _evidence(turn.evidence)),
    ]
    lines += [f"    witness      {point_text.point(turn.refutation.witness)}"] if turn.refutation.witness else []
    lines += [f"                 {turn.refutation.reason}"] if turn.refutation.reason else []
    lines += [f"    a guess      the turn is at {turn.guess}"] if turn.guess else []
    return lines + [f"    {caveat}" for caveat in caveats(turn)]


def caveats(turn: Turn) -> list[str]:
    """Why the turn may not lie where it is shown."""
    lines = [] if turn.narrow else ["The two values could not be brought closer."]
    if turn.at_the_horizon:
        lines.append("The witness is as extreme as the search goes, so the true turn may lie further on.")
    for name in turn.moving_with:
        size = turn.refutation.witness[name] if turn.refutation.witness else "its top"
        lines.append(f"The value is still moving with {name}: it is that of {name} = {size}, and may go further.")
    return lines


def _evidence(result: Result) -> str:
    others = "" if result.evidence.all_sizes or not result.evidence.sizes else "; other sizes were not tried"
    return f"evidence, not a proof: {searched(result.evidence)}{others}"


def _no_turn(edge: Edge, result: Result) -> list[str]:
    first, last = (point_text.number(x) for x in (edge.tried[0], edge.tried[-1]))
    values = f"at the {len(edge.tried)} values of {edge.variable} that were tried, from {first} to {last}"
    if result.verdict.holds:
        return [f"  no turn: the claim survives {values}", "  This is evidence, not a proof."]
    witness = [f"  as at {point_text.point(result.witness)}; {result.certificate}"] if result.witness else []
    return [f"  no turn: the claim fails {values}", *witness]
