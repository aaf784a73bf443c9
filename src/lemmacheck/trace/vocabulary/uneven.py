"""`x > 0 if c else True`: a relation that is an array at some points, and a single truth at the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import TABLE, is_entrywise
from lemmacheck.trace.value import PartialArray, Traced, lift


@dataclass(frozen=True, eq=False)
class Uneven(PartialArray):
    """The single truth is repeated, which only a function that counts the entries could tell."""

    values: Traced

    def refuse(self) -> NoReturn:
        raise ClaimError("The shape of this relation depends on a condition. Write it with | and &, or with np.where.")

    def dispatch(self, meaning: Callable[..., Any], *args: Any, **options: Any) -> Any:
        repeated = [arg.values if isinstance(arg, Uneven) else arg for arg in args]
        if len(args) == 1 and not options and meaning in (TABLE["numpy.all"], TABLE["numpy.any"]):
            return meaning(self.values)
        if not is_entrywise(meaning):
            return self.refuse()
        result = lift(meaning(*repeated, **options))
        return result if any(isinstance(x, Traced) and x.shape == result.shape for x in args) else Uneven(result)
