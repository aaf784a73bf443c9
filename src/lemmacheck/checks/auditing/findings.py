"""What `audit` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from lemmacheck.checks.result import Approach, Result
from lemmacheck.checks.sharpening.edge import Edge
from lemmacheck.language.points import Witness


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
        from lemmacheck.output.repair_text import row_lines

        return "\n".join(row_lines(self, len(self.hypothesis)))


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
        from lemmacheck.output.repair_text import constant_lines

        return "\n".join(constant_lines(self))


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
        from lemmacheck.output.repair_text import audit_lines

        return "\n".join(audit_lines(self)).rstrip()
