"""What `audit` returns, and how it reads."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from lemmacheck.checks.result import Approach, Result, Verdict
from lemmacheck.checks.sharpening.edge import Edge, caveats
from lemmacheck.checks.variants import searched
from lemmacheck.language import point_text
from lemmacheck.language.points import Witness
from lemmacheck.output import text


@dataclass(frozen=True, repr=False)
class Row:
    """One bound or `assume`, and what became of the claim without it."""

    hypothesis: str
    line: int
    result: Result
    """The check of the claim without it."""
    remark: str | None = None

    @property
    def witness(self) -> Witness | None:
        """A certified point that meets the other hypotheses, at which the claim is false or has no value."""
        return self.result.witness

    @property
    def needed(self) -> bool:
        return self.witness is not None

    def __repr__(self) -> str:
        return "\n".join(_row(self, len(self.hypothesis)))


@dataclass(frozen=True)
class Sensitivity:
    """How small an error in one inequality the search catches."""

    inequality: str
    caught: Fraction | None
    """The least share of its bound by which it was tightened and then refuted; None if no tightening was."""
    missed: Fraction | None
    """The next smaller share, which survived; None if none did."""
    witness: Witness | None = None
    """Where the tightened inequality fails, and so where the inequality is tight to within `caught`."""


@dataclass(frozen=True, repr=False)
class Constant:
    """A number that is written in the conclusion, and how far it can be tightened."""

    text: str
    line: int
    value: Fraction
    limit: Fraction | None
    """The value at which the claim turns false; None if none was found. It is `value` itself if that is sharp."""
    edge: Edge
    """The search along it, with the witness."""

    def __repr__(self) -> str:
        return "\n".join(_constant(self))


@dataclass(frozen=True, repr=False)
class Audit:
    """The rows of a claim that holds: iterate over it, or index it."""

    result: Result
    """The check of the claim as it stands."""
    rows: tuple[Row, ...]
    sensitivities: tuple[Sensitivity, ...]
    seconds: float = field(default=0.0, compare=False)
    constants: tuple[Constant, ...] = ()

    @property
    def closest(self) -> Approach | None:
        return self.result.evidence.closest

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    def __repr__(self) -> str:
        return "\n".join(_lines(self)).rstrip()


def _row(row: Row, width: int) -> list[str]:
    result, details = row.result, [row.remark] if row.remark else []
    if row.witness is not None:
        status = f"needed: {result.verdict} at {point_text.point(row.witness)}"
        details = [*filter(None, [result.reason]), *details]
    elif result.verdict.holds:
        status = f"no counterexample without it ({searched(result.evidence)})"
    elif row.remark:
        status, details = row.remark, []
    else:
        status = f"not tested: {result.reason}"
    return [f"{row.hypothesis:<{width}}   {status}", *(f"{'':<{width}}   {detail}" for detail in details)]


def _share(share: Fraction) -> str:
    return f"{float(100 * share):g}%" if share >= Fraction(1, 1000) else f"{float(share):.0e}".replace("e-0", "e-")


def _sensitivity(found: Sensitivity) -> str:
    if found.caught is None:
        return f"an error of {_share(found.missed)} goes unseen" if found.missed else "not tested: the budget ended"
    missed = f", and one of {_share(found.missed)} is not" if found.missed else ""
    where = f"; tight near {point_text.point(found.witness, exact=False)}" if found.witness else ""
    return f"an error of {_share(found.caught)} is caught{missed}{where}"


def _constant(constant: Constant) -> list[str]:
    edge, name = constant.edge, f"{constant.text} in line {constant.line}"
    if constant.limit is None:
        if not edge.tried or not edge.finished:
            return [f"{name}: not tested, since {edge.obstacle or 'the budget ended first'}"]
        furthest = max(edge.tried, key=lambda value: abs(value - constant.value))
        return [f"{name}: no limit was found, as far as {point_text.number(furthest)}"]
    turn = edge.turns[0]
    limit = point_text.number(constant.limit)
    if constant.limit == constant.value:
        finding = "sharp"
    else:
        guess = f", which may be {turn.guess}" if turn.guess and constant.limit.denominator > 100 else ""
        finding = f"could be {'lowered' if turn.fails == 'below' else 'raised'} to {limit}{guess}"
        finding = finding if turn.narrow else f"fails at {limit}, and survives at {point_text.number(turn.survives_at)}"
    return [f"{name}: {finding}", *(f"  {caveat}" for caveat in caveats(turn))]


def _lines(audit: Audit) -> list[str]:
    result = audit.result
    lines = [f"AUDIT  {result.name}  {os.path.basename(result.file)}:{result.line}"]
    lines.append(f"  as it stands: {result.verdict}" + (f"; {result.reason}" if result.reason else ""))
    lines += text.approach_lines(result.evidence)
    width = min(48, max((len(row.hypothesis) for row in audit), default=0))
    lines += ["", *(f"  {line}" for row in audit for line in _row(row, width))]
    if len(audit):
        lines.append(
            "  Each witness is certified. Hypotheses are dropped one at a time: two may stand in for each other."
        )
    elif result.verdict != Verdict.INCONCLUSIVE:
        lines.append("  It has no bound and no assume to drop.")
    if audit.constants:
        lines += ["", "  The slack of each constant, with the others as written:"]
        lines += [f"    {line}" for constant in audit.constants for line in _constant(constant)]
    if audit.sensitivities:
        lines += ["", "  With an error planted in the bound, as a share of its size:"]
    for found in audit.sensitivities:
        lines += [f"    {found.inequality}", f"      {_sensitivity(found)}"]
    return lines
