"""A claim at one choice of sizes, as the judge and the search see it. Plain data, fit to pickle."""

from dataclasses import dataclass
from math import prod
from typing import Any

from lemmacheck.core.graph import Node, Shape, whole_graph

Point = dict[str, Any]
"""Exact values by variable: an int, a Fraction, or nested lists of them."""


def flat(value: Any) -> list[Any]:
    """The numbers in one value of a point."""
    return [x for entry in value for x in flat(entry)] if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Variable:
    """A variable that is not a size, with the encoding of its domain.

    Every domain is the image of a box: `raw` ranges between `lo` and `hi`, and `decoded` maps it into the domain.
    """

    name: str
    kind: str
    """The name of its kind of domain."""
    integer: bool
    shape: Shape
    node: int
    raw: int
    decoded: int
    lo: int | None
    hi: int | None
    lo_open: bool
    hi_open: bool
    has_adversary: bool

    @property
    def size(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True)
class Assumption:
    """A relation that an admissible point meets: an `assume`, or else a part of the domain of `variable`."""

    node: int
    text: str
    line: int
    variable: str | None = None
    optional: bool = True
    """The claim can be read without it. That a probability vector sums to 1 is not optional."""


@dataclass(frozen=True)
class Side:
    node: int
    text: str


@dataclass(frozen=True)
class Link:
    """One part of the conclusion. A relation that is not a single comparison has no sides, and `op` is its text."""

    node: int
    op: str
    line: int
    sides: tuple[Side, Side] | None = None

    @property
    def texts(self) -> tuple[str, str] | None:
        return self.sides and (self.sides[0].text, self.sides[1].text)

    @property
    def source(self) -> str:
        """As it is written. The links that one comparison makes in a loop, or at several sizes, share this."""
        return f" {self.op} ".join(self.texts) if self.texts else self.op

    @property
    def is_inequality(self) -> bool:
        return self.sides is not None and self.op in ("<=", "<", ">=", ">")


@dataclass(frozen=True)
class Statement:
    """For all `variables` that meet the `assumptions`, every entry of every link is true."""

    nodes: tuple[Node, ...]
    names: tuple[str, ...]
    sizes: dict[str, int]
    variables: tuple[Variable, ...]
    assumptions: tuple[Assumption, ...]
    links: tuple[Link, ...]
    is_chain: bool
    ends: Link | None
    """What a chain says of its first and last terms, if anything follows."""
    places: dict[int, str]
    """The file and line of each node that may have no value."""
    vacuous: bool
    """The conclusion has no entries."""
    sensitive_to_rounding: bool = False
    """A step on constants was settled while the claim was read, and plain floats might settle it differently."""

    @property
    def relations(self) -> list[int]:
        """The nodes of the assumptions, and then those of the links."""
        return [h.node for h in self.assumptions] + [link.node for link in self.links]

    @property
    def whole_nodes(self) -> list[Node]:
        """`nodes` with composite functions, such as `logsumexp`, kept whole. All positions mean the same in both."""
        return whole_graph(self.nodes)
