"""Looking inside the containers and objects that a claim uses."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from fractions import Fraction
from functools import partial
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from lemmacheck.language.domains import Domain
from lemmacheck.trace.source import outline
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, infinite, opaque

_ATOMS = (type, ModuleType, FunctionType, Traced, np.ndarray, int, float, str, Fraction, type(None))
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_BY_VALUE = (*_COLLECTIONS, dict, SimpleNamespace)
"""These are equal when what they hold is."""


def _attributes(value: object) -> dict[str, object]:
    slots = (name for cls in type(value).__mro__ for name, x in vars(cls).items() if type(x) is MemberDescriptorType)
    filled = {name: getattr(value, name) for name in slots if not name.endswith("__") and hasattr(value, name)}
    return filled | getattr(value, "__dict__", {})


def parts(value: Any) -> list[Any] | None:
    """What a container or an object holds, names and keys included. None if it holds nothing that can be seen."""
    if isinstance(value, _ATOMS):
        return None
    if isinstance(value, Domain):
        return [value.kind, *value.args, *_flat({k: v for k, v in value.options.items() if k != "adversary"})]
    if isinstance(value, partial):
        return [value.func, *value.args, *_flat(value.keywords)]
    if isinstance(value, MethodType | BuiltinFunctionType):
        return [value.__self__, getattr(value, "__func__", value.__name__)]
    if isinstance(value, np.vectorize):
        return [value.pyfunc, value.otypes]
    if type(value).__module__.partition(".")[0] in ("numpy", "scipy", "hypothesis", "lemmacheck"):
        return None
    own = [] if type(value).__module__ == "builtins" else _flat(_attributes(value))
    if isinstance(value, dict):
        return _flat(value) + own
    if isinstance(value, _COLLECTIONS):
        return [*value, *own]
    return own if own or hasattr(value, "__dict__") else None


def _flat(mapping: dict[Any, object]) -> list[object]:
    return [*mapping, *mapping.values()]


def held(value: object) -> Iterator[object]:
    """A value and all that it holds, at any depth."""
    seen, pending = {}, [value]
    while pending:
        if id(value := pending.pop()) not in seen:
            seen[id(value)] = value
            yield value
            pending += parts(value) or ()


def holds_floats(value: object) -> bool:
    """Whether a value holds a float, or an array in which an integer may have wrapped around."""
    return any(isinstance(x, float | np.number | np.ndarray) and not infinite(x) for x in held(value))


def captured(function: FunctionType) -> list[object]:
    """The values of the names that a function takes from enclosing ones, as far as they are bound."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            values.append(cell.cell_contents)
    return values


def same(first: Any, second: Any) -> bool:
    """Whether two values are alike in all that a claim could tell. A traced constant counts as its value."""
    seen, pending = {}, [(first, second)]
    while pending:
        a, b = pending.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        seen[id(a), id(b)] = a, b
        if isinstance(a, Traced):
            alike = np.array_equal(a.concrete("{}"), b)
        elif a.__class__ is not b.__class__:
            alike = False
        elif isinstance(a, FunctionType):
            alike = a.__globals__ is b.__globals__ and outline(a.__code__) == outline(b.__code__)
            pending += zip(*([captured(f), f.__defaults__ or (), f.__kwdefaults__ or {}] for f in (a, b)))
        elif isinstance(a, float | np.generic | np.ndarray):
            x, y = np.asarray(a), np.asarray(b)
            alike = x.dtype == y.dtype and np.array_equal(x, y, equal_nan=x.dtype.kind == "f")
        elif (mine := parts(a)) is None:
            alike = (a == b) is True
        else:
            theirs = parts(b) or []
            alike = len(mine) == len(theirs)
            pending += zip(mine, theirs)
        if not alike:
            return False
    return True


def compared(*values: object) -> None:
    """Before Python itself compares or hashes values: it would take a rounded float in them as it stands."""
    tracer, seen, pending = current(), set(), list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, int | str):
            continue
        tracer.spend(0.25)
        if isinstance(value, Fraction):
            tracer.rounding.key(value)
        elif isinstance(value, float | np.floating) and not infinite(value):
            raise opaque("A number that is compared here", value)
        elif id(value) not in seen and (isinstance(value, _BY_VALUE) or is_dataclass(value)):
            seen.add(id(value))
            pending += parts(value) or ()
