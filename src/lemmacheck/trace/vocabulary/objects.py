"""Attributes, and questions about the type of a value."""

import dataclasses
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache, partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from lemmacheck.core.graph import BOOL, INT, REAL, Kind
from lemmacheck.errors import ClaimError
from lemmacheck.trace.captured import as_found, imported, read_only
from lemmacheck.trace.contents import holds_floats, same
from lemmacheck.trace.effects import Watched
from lemmacheck.trace.registry import TABLE, reads
from lemmacheck.trace.scalars import from_numpy, is_python
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import NUMERIC, PartialArray, Traced, infinite, lift, opaque

_SETTLED = {str, type(None), ModuleType, FunctionType, type, np.ufunc}
_NUMBER_PACKAGES = ("builtins", "fractions", "decimal", "numpy", "lemmacheck")
_EXAMPLES: dict[Kind, tuple[object, object]] = {
    BOOL: (False, np.False_),
    INT: (0, np.int64(0)),
    REAL: (0.0, np.float64(0)),
}
"""For each kind, a number of Python's and one of NumPy's."""


def is_settled(value: object) -> bool:
    """Whether a value holds no number, and nothing that a claim could change."""
    if type(value) is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType | type | None)
    return type(value) in _SETTLED


def found(value: object) -> object:
    """What a container or an object holds. A float or a NumPy array there was made outside the claim."""
    if isinstance(value, float) and not infinite(value):
        raise opaque("A number here", value)
    return read_only(lift(value)) if isinstance(value, np.ndarray) else value


@lru_cache(maxsize=64)
def _is_number_class(cls: type) -> bool:
    return issubclass(cls, NUMERIC) and cls.__module__.partition(".")[0] in _NUMBER_PACKAGES


def attribute(owner: object, name: str) -> object:
    """`owner.name`."""
    cls: type = type(owner)
    if _is_number_class(cls):
        return _of_number(owner, name)
    if isinstance(owner, PartialArray):
        return getattr(owner, name)
    tracer, member = current(), getattr(cls, name, None)
    if isinstance(owner, super):
        return _inherited(owner, name)
    if isinstance(member, property):
        return tracer.follow(member.fget)(owner)
    if isinstance(member, cached_property):
        if id(owner) in tracer.effects.outside:
            return _remembered(owner, member)
        if name not in vars(owner):
            tracer.effects.changing(owner, f"The first use of the cached property {name}")
    value = getattr(owner, name)
    if is_settled(value) or isinstance(value, Traced):
        return value
    if isinstance(owner, ModuleType):
        return imported(value, name, owner)
    if isinstance(value, MethodType | BuiltinFunctionType):
        return value
    if isinstance(owner, type) or name not in getattr(owner, "__dict__", ()):
        for base in (owner if isinstance(owner, type) else cls).__mro__:
            if vars(base).get(name) is value:
                return imported(value, name, base)
    return as_found(value, name) if isinstance(owner, FunctionType) else found(value)


def _inherited(proxy: Any, name: str) -> object:
    """`super().name`."""
    lineage = proxy.__self_class__.__mro__
    owner = next((base for base in lineage[lineage.index(proxy.__thisclass__) + 1 :] if name in vars(base)), object)
    member = vars(owner).get(name)
    if isinstance(member, property):
        return current().follow(member.fget)(proxy.__self__)
    return getattr(proxy, name) if member is None or hasattr(member, "__get__") else attribute(owner, name)


def _of_number(number: object, name: str) -> object:
    if name == "__class__":
        raise ClaimError("The class of a number depends on how it was computed, which is not followed. Use isinstance.")
    if name in ("__str__", "__repr__", "__format__"):
        return partial(TABLE[f"builtins.{name.strip('_')}"], number)
    if isinstance(number, Traced) and number.kind == INT and number.python and name in ("bit_length", "bit_count"):
        number = number.__index__()
    if not isinstance(number, Traced | np.ndarray | np.generic) and hasattr(number, name):
        return getattr(number, name)
    if name == "T":
        return from_numpy("transpose", TABLE["numpy.transpose"], number)
    value = getattr(lift(number), name)
    return partial(from_numpy, name, value.func, *value.args) if isinstance(value, partial) else value


def _remembered(owner: Any, member: cached_property[object]) -> object:
    """A cached property of an object from outside the claim, which may have been filled in, or set, before."""
    stored = vars(owner).get(member.attrname, member)
    with np.errstate(all="ignore"):
        if stored is not member and not (holds_floats(stored) and same(stored, member.func(owner))):
            return as_found(stored, str(member.attrname))
    return read_only(current().follow(member.func)(owner))


def _possible(value: object) -> list[object]:
    """A value of each type that this one could have, when the claim runs on plain floats."""
    if not isinstance(value, Traced | Fraction):
        return [value.iterator if isinstance(value, Watched) else value]
    x = lift(value)
    if x.shape or (x.is_array and not x.mixed):
        return [np.zeros((1,) * x.ndim, x.dtype)]
    kinds = [kind for kind in _EXAMPLES if kind == x.kind or (x.mixed and kind < x.kind)]
    examples = [example for kind in kinds for example in _EXAMPLES[kind][: 1 if is_python(value) else 2]]
    may_be_fraction = x.kind == REAL and is_python(value) and current().saw_fraction and x.sizable
    return examples + [Fraction(0)] * may_be_fraction + [np.zeros(())] * x.is_array


def _question(name: str, ask: Callable[..., bool]) -> Callable[..., bool]:
    def answer(value: object, *args: object) -> bool:
        if len(answers := {ask(example, *args): example for example in _possible(value)}) > 1:
            types = " and ".join(f"{said} for {type(example).__name__}" for said, example in answers.items())
            raise ClaimError(
                f"{name} is {types}, and this number could be either. "
                "Ask what holds for both, such as np.ndim(x) == 0, isinstance(x, numbers.Integral) or callable(x)."
            )
        return answers.popitem()[0]

    return answer


reads("builtins.isinstance")(_question("isinstance", isinstance))
reads("isscalar")(_question("np.isscalar", np.isscalar))
has_attribute = reads("builtins.hasattr")(_question("hasattr", hasattr))


@reads("builtins.getattr")
def get_attribute(owner: object, name: str, *default: object) -> object:
    return default[0] if default and not has_attribute(owner, name) else attribute(owner, name)


@reads("operator.attrgetter")
def attribute_getter(*paths: str) -> Callable[[object], object]:
    def get(owner: object) -> object:
        values = tuple(reduce(attribute, path.split("."), owner) for path in paths)
        return values if len(paths) > 1 else values[0]

    return get


@reads("operator.methodcaller")
def method_caller(name: str, /, *args: object, **options: object) -> Callable[[object], object]:
    return lambda owner: current().follow(attribute(owner, name))(*args, **options)


@reads("dataclasses.replace")
def replace(instance: Any, /, **changes: object) -> object:
    kept = [field.name for field in dataclasses.fields(instance) if field.init and field.name not in changes]
    return current().follow(instance.__class__)(**{name: attribute(instance, name) for name in kept}, **changes)
