"""`x[mask]`, where the mask depends on the variables, so that the length does too.

All the entries are kept, beside the mask. That is enough for entrywise functions and for reductions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from lemmacheck.core.graph import BOOL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import TABLE, is_entrywise
from lemmacheck.trace.value import PartialArray, Traced, cast, infinite, lift, truth
from lemmacheck.trace.vocabulary.arithmetic import guard, sqrt, where
from lemmacheck.trace.vocabulary.reductions import every, largest, least, product, some, total


@dataclass(frozen=True, eq=False)
class Selection(PartialArray):
    values: Traced
    mask: Traced

    def refuse(self) -> NoReturn:
        raise ClaimError(
            f"The number of entries that this mask selects depends on {', '.join(map(str, self.mask.variables))}. "
            "They may only be summed or otherwise reduced; to do more, keep the shape with np.where(mask, x, 0)."
        )

    def beside(self, other: Any) -> Any:
        """Something that broadcasts against this selection, as it broadcasts against all the entries."""
        if isinstance(other, Selection) and other.mask.node == self.mask.node:
            return other.values
        return other if other is None or infinite(other) or not lift(other).shape else self.refuse()

    def dispatch(self, meaning: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if is_entrywise(meaning) and not options:
            return Selection(lift(meaning(*map(self.beside, args))), self.mask)
        if not options and all(isinstance(arg, Selection) for arg in args):
            for names, reduction in _REDUCTIONS.items():
                if meaning in _meanings(names) and len(args) == (2 if reduction is _dot else 1):
                    return reduction(*args)
        return self.refuse()

    def filled(self, filler: Any) -> Any:
        return where(self.mask, self.values, filler)

    @property
    def size(self) -> Traced:
        return total(self.mask)

    @property
    def holds(self) -> Any:
        """Entry by entry: it is true, or it is not selected."""
        return ~self.mask | truth(self.values)

    def extreme(self, side: int) -> Traced:
        """The largest entry if `side` is 1, and the least if it is -1. No entries have none."""
        return guard(some(self.mask), (largest if side == 1 else least)(padded(self.values, self.mask, -side)))


def padded(values: Traced, mask: Traced, side: int) -> Any:
    """`values` where the mask is true, and elsewhere a number above them all if `side` is 1, or below if it is -1."""
    beyond = (largest if side == 1 else least)(where(mask, values, 0)) + side
    return where(mask, values, beyond)


def _meanings(names: str) -> list[Callable[..., Any]]:
    return [TABLE[name] for name in names.split()]


def _mean(x: Selection) -> Any:
    return total(x.filled(0)) / x.size


def _var(x: Selection) -> Any:
    return _mean(Selection((x.values - _mean(x)) ** 2, x.mask))


def _dot(x: Selection, y: Selection) -> Any:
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
