"""Values whose shape or finiteness depends on the variables, and the few functions that take each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from lemmacheck.core.graph import BOOL, REAL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import TABLE, Meaning, is_entrywise, reads
from lemmacheck.trace.value import PartialArray, Traced, cast, dispatched, in_numpy, infinite, lift, truth
from lemmacheck.trace.vocabulary.arithmetic import exp, guard, sqrt, where
from lemmacheck.trace.vocabulary.reductions import every, largest, least, product, some, total

_RELATIONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


@dataclass(frozen=True, eq=False)
class Selection(PartialArray):
    """`x[mask]`, where the mask depends on the variables, so that the length does too.

    All the entries are kept, beside the mask. That is enough for entrywise functions and for reductions.
    """

    values: Traced
    mask: Traced

    def refuse(self) -> NoReturn:
        raise ClaimError(
            f"The number of entries that this mask selects depends on {', '.join(map(str, self.mask.variables))}. "
            "They may only be summed or otherwise reduced; to do more, keep the shape with np.where(mask, x, 0)."
        )

    def beside(self, other: object) -> object:
        """Something that broadcasts against this selection, as it broadcasts against all the entries."""
        if isinstance(other, Selection) and other.mask.node == self.mask.node:
            return other.values
        return other if other is None or infinite(other) or not lift(other).shape else self.refuse()

    def dispatch(self, meaning: Meaning, *args: object, **options: object) -> object:
        if is_entrywise(meaning) and not options:
            return Selection(lift(meaning(*map(self.beside, args))), self.mask)
        if not options and all(isinstance(arg, Selection) for arg in args):
            for names, reduction in _REDUCTIONS.items():
                if meaning in map(TABLE.get, names.split()) and len(args) == (2 if reduction is _dot else 1):
                    return reduction(*args)
        return self.refuse()

    def filled(self, filler: object) -> Traced:
        return where(self.mask, self.values, filler)

    @property
    def size(self) -> Traced:
        return total(self.mask)

    @property
    def holds(self) -> Traced:
        """Entry by entry: it is true, or it is not selected."""
        return ~self.mask | truth(self.values)

    def extreme(self, side: int) -> Traced:
        """The largest entry if `side` is 1, and the least if it is -1. No entries have none."""
        return guard(some(self.mask), (largest if side == 1 else least)(padded(self.values, self.mask, -side)))


def padded(values: Traced, mask: Traced, side: int) -> Traced:
    """`values` where the mask is true, and elsewhere a number above them all if `side` is 1, or below if it is -1."""
    beyond = (largest if side == 1 else least)(where(mask, values, 0)) + side
    return where(mask, values, beyond)


def _mean(x: Selection) -> Traced:
    return total(x.filled(0)) / x.size


def _var(x: Selection) -> Traced:
    return _mean(Selection((x.values - _mean(x)) ** 2, x.mask))


def _dot(x: Selection, y: Selection) -> Traced:
    if x.values.kind == y.values.kind == BOOL:
        x.refuse()
    return total(where(x.mask, x.values * x.beside(y), 0))


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "numpy.sum builtins.sum": lambda x: total(x.filled(0)),
    "numpy.prod math.prod": lambda x: product(x.filled(1)),
    "numpy.mean": _mean,
    "numpy.var": _var,
    "numpy.std": lambda x: sqrt(_var(x)),
    "numpy.max builtins.max": lambda x: x.extreme(1),
    "numpy.min builtins.min": lambda x: x.extreme(-1),
    "numpy.all builtins.all": lambda x: every(x.holds),
    "numpy.any builtins.any": lambda x: some(x.mask & truth(x.values)),
    "numpy.size builtins.len": lambda x: x.size,
    "numpy.linalg.norm": lambda x: sqrt(_dot(x, x)),
    "numpy.dot numpy.matmul": _dot,
}


def select(x: Traced, mask: Traced) -> Selection:
    selection = Selection(cast(x, x.kind), cast(mask, BOOL))
    if mask.shape != x.shape:
        selection.refuse()
    return selection


@dataclass(frozen=True, eq=False)
class Extended(PartialArray):
    """`np.where(condition, x, np.inf)`: `values` where `finite` is true, and elsewhere infinity with the sign `side`.

    Such an infinity keeps some entries out of a minimum or a maximum.
    """

    values: Traced
    finite: Traced
    side: int

    def refuse(self) -> NoReturn:
        raise ClaimError(
            "This may be infinite, so it may only be compared, or have a minimum or a maximum taken. "
            "Use a finite value that has the same effect, or cap it first, as with np.minimum(x, 1)."
        )

    def dispatch(self, meaning: Meaning, *args: object, **options: object) -> object:
        name = "min" if self.side == 1 else "max"  # the extreme that passes over the infinite entries
        others = [arg for arg in args if arg is not self]
        if meaning is TABLE["numpy.isfinite"]:
            return self.finite & meaning(self.values)
        if meaning is TABLE["numpy.isinf"]:
            return ~self.finite | meaning(self.values)
        if meaning is TABLE["numpy.exp"] and self.side == -1:
            return where(self.finite, exp(self.values), 0)
        if self.side == -1 and meaning is TABLE["scipy.special.softmax"]:
            lowered = padded(self.values, self.finite, -1)
            weights = where(self.finite, meaning(lowered, *others, **options), 0)
            return weights / total(weights, *others, **options, keepdims=True)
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
                return Extended(best, some(self.finite, *others, **options), self.side)
        if len(args) > 2 and not options and meaning is TABLE[f"builtins.{name}"]:
            return meaning(args)
        return self.refuse()

    def _nearer(self, extreme: Meaning, other: object) -> object:
        if infinite(other):
            return self if other * self.side > 0 else other
        if isinstance(other, Extended) and other.side == self.side:
            values = where(other.finite, self._nearer(extreme, other.values), self.values)
            return Extended(values, self.finite | other.finite, self.side)
        return where(self.finite, extreme(self.values, lift(other)), other)

    def _by_cases(self, relation: Meaning, args: Any) -> object:
        near, far = ([x if arg is self else arg for arg in args] for x in (self.values, self.side * float("inf")))
        return where(self.finite, dispatched(relation, *near), dispatched(relation, *far))


@reads("where")
def where_or_infinite(condition: object, *values: Any) -> object:
    if not values:
        return TABLE["numpy.nonzero"](truth(lift(condition)))
    a, b = values
    if infinite(a) == infinite(b):
        return where(condition, a, b)
    finite, x, far = (~truth(lift(condition)), b, a) if infinite(a) else (truth(lift(condition)), a, b)
    x = cast(where(finite, x, 0), REAL)
    return Extended(x, in_numpy("broadcast_to", finite, x.shape).copy(), 1 if far > 0 else -1)


@dataclass(frozen=True, eq=False)
class Uneven(PartialArray):
    """`x > 0 if c else True`: a relation that is an array at some points, and a single truth at the others.

    The single truth is repeated, which only a function that counts the entries could tell.
    """

    values: Traced

    def refuse(self) -> NoReturn:
        raise ClaimError("The shape of this relation depends on a condition. Write it with | and &, or with np.where.")

    def dispatch(self, meaning: Meaning, *args: object, **options: object) -> object:
        repeated = [arg.values if isinstance(arg, Uneven) else arg for arg in args]
        if len(args) == 1 and not options and meaning in (TABLE["numpy.all"], TABLE["numpy.any"]):
            return meaning(self.values)
        if not is_entrywise(meaning):
            return self.refuse()
        result = lift(meaning(*repeated, **options))
        return result if any(isinstance(x, Traced) and x.shape == result.shape for x in args) else Uneven(result)
