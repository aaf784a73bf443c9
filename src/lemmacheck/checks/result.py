"""What a check returns. Plain data."""

from dataclasses import dataclass, field

from lemmacheck.core.certificate import Verdict as Verdict
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness

PINNED_EXAMPLE, STORED_WITNESS = "a pinned example", "a stored witness"
"""The values of `Result.found_by` for a witness that no search had to find."""


@dataclass(frozen=True)
class LinkResult:
    """One comparison of the conclusion, or one link of a chain."""

    op: str
    """The comparison; for a relation that is not one, its source."""
    line: int
    texts: tuple[str, str] | None
    verdict: Verdict | None = None
    """None if it was not searched by itself."""
    values: tuple[str, str] | None = None
    """The two sides at the point shown, to as many digits as tell them apart."""
    gap: str | None = None
    index: tuple[int, ...] = ()
    """Which entry the values are, if the sides are arrays."""
    holds_here: bool | None = None
    witness: Witness | None = None
    """Its own witness, if it is false only somewhere else."""


class _Displayed:
    def __repr__(self) -> str:
        from lemmacheck.output.text import describe

        return describe(self)  # type: ignore[arg-type]


@dataclass(frozen=True, repr=False)
class Evaluation(_Displayed):
    """A claim at one point."""

    name: str
    point: Witness
    outcome: str
    """holds, ties, violated, undefined, inadmissible or undecided."""
    links: tuple[LinkResult, ...] = ()
    is_chain: bool = False
    reason: str | None = None
    """The hypothesis that fails, or the operation that has no value."""

    @property
    def holds(self) -> bool:
        return self.outcome in ("holds", "ties")

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True)
class Approach:
    """Where the two sides of an inequality came closest."""

    margin: float
    """(larger side - smaller side) / (|one| + |other|): 0 is equality, and 1 is as far apart as can be."""
    point: Witness
    inequality: str = ""
    """As it is written."""
    zeroed: tuple[str, ...] = ()
    """Variables at whose zero the sides are trivially equal. Their value there is taken off both for the margin."""

    @property
    def distant(self) -> bool:
        """Whether the sides kept so far apart that the search says little about the constants."""
        return self.margin > 0.01


@dataclass(frozen=True)
class Evidence:
    """What was tried."""

    admissible: int = 0
    judged: int = 0
    """Points that the judge decided, beyond floats."""
    ties: int = 0
    """Those of them at which the sides agreed to hundreds of bits."""
    undecided: int = 0
    hypothesis_examples: int = 0
    sizes: tuple[dict[str, int], ...] = ()
    skipped: tuple[tuple[dict[str, int], str], ...] = ()
    """Sizes that were given up or never reached, each with the reason."""
    all_sizes: bool = True
    closest: Approach | None = None
    """The closest of `approaches`; for a claim of equations alone, a point at which they held."""
    approaches: tuple[Approach, ...] = ()
    """One for each inequality of the conclusion."""
    doubt: Witness | None = None
    """A point that stands in the way of a verdict: it looks false and is undecided, or two checks disagree there."""
    proved: tuple[dict[str, int], ...] = ()
    """The sizes at which the whole conclusion is proved."""


@dataclass(frozen=True, repr=False)
class Result(_Displayed):
    name: str
    file: str
    line: int
    verdict: Verdict
    witness: Witness | None = None
    points: int = 0
    evidence: Evidence = field(default_factory=Evidence)
    links: tuple[LinkResult, ...] = ()
    """At the witness, or else at the closest approach."""
    ends: LinkResult | None = None
    is_chain: bool = False
    found_by: str | None = None
    certificate: str | None = None
    """How the verdict was reached, and which other checks agreed."""
    reason: str | None = None
    """For `undefined`, what has no value; for `inconclusive`, the obstacle."""
    notes: tuple[str, ...] = ()
    erratum: str | None = None
    seconds: float = field(default=0.0, compare=False)
    trusted: tuple[str, ...] = ()
    """What a certain verdict takes on trust, such as that the function of a `root` is monotone."""

    @staticmethod
    def blank(claim: Claim) -> "Result":
        return Result(claim.name, claim.file, claim.line, Verdict.INCONCLUSIVE, erratum=claim.erratum)

    @property
    def as_expected(self) -> bool:
        """An erratum must be refuted or rejected, and any other claim must hold."""
        return self.verdict.is_false if self.erratum else self.verdict.holds
