"""`np.where(condition, x, np.inf)`: an infinity that keeps some entries out of a minimum or a maximum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from lemmacheck.core.graph import REAL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import TABLE, reads
from lemmacheck.trace.value import PartialArray, Traced, cast, dispatched, infinite, lift, truth
from lemmacheck.trace.vocabulary import arithmetic, reductions
from lemmacheck.trace.vocabulary.selection import padded

_RELATIONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


@dataclass(frozen=True, eq=False)
class Extended(PartialArray):
    """`values` where `finite` is true, and elsewhere infinity with the sign `side`."""

    values: Traced
    finite: Traced
    side: int

    def refuse(self) -> NoReturn:
        raise ClaimError(
            "This may be infinite, so it may only be compared, or have a minimum or a maximum taken. "
            "Use a finite value that has the same effect, or cap it first, as with np.minimum(x, 1)."
        )

    def dispatch(self, meaning: Callable[..., Any], *args: Any, **options: Any) -> Any:
        name = "min" if self.side == 1 else "max"  # the extreme that passes over the infinite entries
        others = [arg for arg in args if arg is not self]
        if meaning is TABLE["numpy.isfinite"]:
            return self.finite & meaning(self.values)
        if meaning is TABLE["numpy.isinf"]:
            return ~self.finite | meaning(self.values)
        if meaning is TABLE["numpy.exp"] and self.side == -1:
            return arithmetic.where(self.finite, arithmetic.exp(self.values), 0)
        if self.side == -1 and meaning is TABLE["scipy.special.softmax"]:
            lowered = padded(self.values, self.finite, -1)
            weights = arithmetic.where(self.finite, meaning(lowered, *others, **options), 0)
            return weights / reductions.total(weights, *others, **options, keepdims=True)
        if meaning is TABLE["numpy.negative"]:
            return Extended(-self.values, self.finite, -self.side)
        if len(others) == 1 and not options:
            if any(meaning is TABLE[f"numpy.{relation}"] for relation in _RELATIONS):
                return self._by_cases(meaning, args)
            if meaning in (TABLE[f"numpy.{name}imum"], TABLE[f"numpy.f{name}"], TABLE[f"builtins.{name}"]):
                return self._nearer(meaning, others[0])
        if self.values.shape and args[0] is self and "initial" not in options:
            if meaning is TABLE[f"numpy.arg{name}"]:
                return meaning(padded(self.values, self.finite, self.side), *others, **options)
            if meaning is TABLE[f"numpy.{name}"] or (meaning is TABLE[f"builtins.{name}"] and self.values.ndim == 1):
                best = meaning(padded(self.values, self.finite, self.side), *others, **options)
                return Extended(best, reductions.some(self.finite, *others, **options), self.side)
        if len(args) > 2 and not options and meaning is TABLE[f"builtins.{name}"]:
            return meaning(args)
        return self.refuse()

    def _nearer(self, extreme: Callable[..., Any], other: Any) -> Any:
        if infinite(other):
            return self if other * self.side > 0 else other
        if isinstance(other, Extended) and other.side == self.side:
            values = arithmetic.where(other.finite, self._nearer(extreme, other.values), self.values)
            return Extended(values, self.finite | other.finite, self.side)
        return arithmetic.where(self.finite, extreme(self.values, lift(other)), other)

    def _by_cases(self, relation: Callable[..., Any], args: Any) -> Any:
        near, far = ([x if arg is self else arg for arg in args] for x in (self.values, self.side * float("inf")))
        return arithmetic.where(self.finite, dispatched(relation, *near), dispatched(relation, *far))


@reads("where")
def where(condition: Any, *values: Any) -> Any:
    if not values:
        return TABLE["numpy.nonzero"](truth(lift(condition)))
    a, b = values
    if infinite(a) == infinite(b):
        return arithmetic.where(condition, a, b)
    finite, x, far = (~truth(lift(condition)), b, a) if infinite(a) else (truth(lift(condition)), a, b)
    x = cast(arithmetic.where(finite, x, 0), REAL)
    return Extended(x, TABLE["numpy.broadcast_to"](finite, x.shape).copy(), 1 if far > 0 else -1)
