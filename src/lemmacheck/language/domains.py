"""The sets that variables range over.

Every domain takes `adversary`: a Hypothesis strategy whose values the search tries, and climbs from.
"""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


@dataclass(frozen=True, repr=False)
class Domain:
    """A call of one of the functions below, kept as it was made; the tracer validates it."""

    kind: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    texts: dict[str, str] = field(default_factory=dict, compare=False)
    """The source of each option, where it is known."""

    @property
    def adversary(self) -> Any:
        return self.options.get("adversary")

    def strategy(self) -> Any:
        """A Hypothesis strategy for members of this domain: ints, floats, or NumPy arrays of them."""
        return import_module("lemmacheck.language.strategies").members(self)

    def __repr__(self) -> str:
        parts = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.options.items())]
        return f"{self.kind}({', '.join(parts)})"


def reals(*args: Any, **options: Any) -> Domain:
    """`reals(ge=, gt=, le=, lt=, shape=())`: real numbers. A missing bound means unbounded; bounds broadcast."""
    return Domain("reals", args, options)


def integers(*args: Any, **options: Any) -> Domain:
    """`integers(ge=, gt=, le=, lt=, shape=())`: whole numbers. One that sets a shape or a loop count is a size."""
    return Domain("integers", args, options)


def simplex(*args: Any, **options: Any) -> Domain:
    """`simplex(n, interior=False, shape=())`: probability vectors, along the last axis of `(*shape, n)`."""
    return Domain("simplex", args, options)


def ball(*args: Any, **options: Any) -> Domain:
    """`ball(d, radius=1, shape=())`: the closed Euclidean ball, along the last axis of `(*shape, d)`."""
    return Domain("ball", args, options)


def psd(*args: Any, **options: Any) -> Domain:
    """`psd(d, shape=())`: symmetric positive semidefinite matrices, singular ones included."""
    return Domain("psd", args, options)


def monotone(*args: Any, **options: Any) -> Domain:
    """`monotone(n, ge=, gt=, le=, lt=, decreasing=False, shape=())`: sequences that never fall, or never rise."""
    return Domain("monotone", args, options)
