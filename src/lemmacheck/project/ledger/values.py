"""The value of a constant, as text. Source alone does not tell what was read from a file, or was set from afar."""

import argparse
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from lemmacheck.language.claim import Claim
from lemmacheck.language.domains import Domain
from lemmacheck.project.imports import is_library

_LONGEST = 200
"""Characters of a value that is written out. A longer one is stored as a digest."""
_OPAQUE = "..."
Definition = FunctionType | type | ModuleType


class Describer:
    """Describes values in a way that is the same on every machine, and tells `meet` of the user's code in them."""

    def __init__(self, project: str, meet: Callable[[Definition], None]) -> None:
        self.project, self.meet = project, meet
        self.seen: dict[int, object] = {}
        """The objects that could have been written into, by id."""
        self._open: set[int] = set()

    def __call__(self, value: object, name: str | None = None) -> str:
        """Empty for a function or a class that is defined as `name` and holds no value."""
        if isinstance(value, FunctionType | type) and value.__qualname__ == name:
            text = self._inside(value)
        else:
            text = self._text(value).removeprefix(_OPAQUE)
        return text if len(text) <= _LONGEST else f"sha256:{hashlib.sha256(ascii(text).encode()).hexdigest()[:32]}"

    def _text(self, value: object) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Enum):
            return f"{self._text(type(value))}.{value.name}"
        if isinstance(value, float):
            # A claim reads a float from its source, exactly. The last digits here would vary with the machine.
            return repr(float(f"{value:.12g}"))
        if isinstance(value, int) and value.bit_length() > 256:
            return hex(value)
        if isinstance(value, Fraction):
            return f"{self._text(value.numerator)}/{self._text(value.denominator)}"
        if isinstance(value, str):
            return ascii(value.replace(self.project, "."))
        if value is None or isinstance(value, int | bytes | range | slice | Decimal | complex):
            return repr(value)
        if id(value) in self._open or value is os.environ:
            return _OPAQUE
        self.seen[id(value)] = value
        self._open.add(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.remove(id(value))

    def _compound(self, value: object) -> str:
        if isinstance(value, Definition):
            inside = self._inside(value)
            name = value.__name__ if _is_library(value) or isinstance(value, ModuleType) else _qualified(value)
            return f"{name}({inside})" if inside else name
        if isinstance(value, Claim):
            return f"claim({self._inside(value.function)})"
        if isinstance(value, Domain):
            options = {key: option for key, option in sorted(value.options.items()) if key != "adversary"}
            return f"{value.kind}({self._listed([*value.args, options])})"
        if isinstance(value, partial):
            return f"partial({self._listed([value.func, *value.args, value.keywords])})"
        if isinstance(value, MethodType):
            return f"method({self._listed([value.__func__, value.__self__])})"
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{self._text(key)}: {self._text(part)}" for key, part in value.items()) + "}"
        if isinstance(value, set | frozenset):
            return "{" + ", ".join(sorted(map(self._text, value))) + "}"
        if isinstance(value, list | tuple | deque):
            return f"({self._listed(value)})" if isinstance(value, tuple) else f"[{self._listed(value)}]"
        if isinstance(value, SimpleNamespace | argparse.Namespace) or not _is_library(type(value)):
            slots = [slot for base in type(value).__mro__ for slot in vars(base).get("__slots__", ())]
            fields = {slot: getattr(value, slot, None) for slot in slots} | getattr(value, "__dict__", {})
            return f"{self._text(type(value))}({self._text(fields)})"
        if hasattr(type(value), "__array__"):
            return f"array({self._text(np.asarray(value).tolist())})"
        if wrapped := _wrapped(value):
            return self._text(wrapped)
        is_function = callable(value) and not hasattr(value, "__origin__")  # not a type such as `NDArray[float]`
        return str(getattr(value, "__name__", _OPAQUE)) if is_function else _OPAQUE

    def _inside(self, value: object) -> str:
        """The values that a function or a class was given when it was defined."""
        if not isinstance(value, Definition):
            return ""
        if _is_library(value):
            return self._listed(filter(None, [_wrapped(value)]))
        self.meet(value)
        self.seen[id(value)] = value
        if isinstance(value, ModuleType):
            return ""
        held = {name: part for name, part in vars(value).items() if not name.startswith(("__", "_abc_"))}
        if isinstance(value, FunctionType):
            cells, closure = [], value.__closure__ or ()
            for cell in () if "__class__" in value.__code__.co_freevars else closure:
                with suppress(ValueError):  # it has no value
                    cells.append(cell.cell_contents)
            given = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *cells]
            return self._listed([*given, held] if held else given)
        held |= {name: part for name, part in vars(value).items() if name in ("__init__", "__call__")}
        parts = {name: self._member(value, name, _wrapped(part) or part) for name, part in sorted(held.items())}
        bases = [self._inside(base) for base in value.__bases__]
        return ", ".join(filter(None, [*(text and f"{name}={text}" for name, text in parts.items()), *bases]))

    def _member(self, owner: type, name: str, value: object) -> str:
        if isinstance(value, FunctionType) and value.__code__.co_filename.startswith("<"):
            return ""  # a dataclass wrote it, in a way that varies with Python's version
        if isinstance(value, FunctionType) and value.__qualname__ == f"{owner.__qualname__}.{name}":
            return self._inside(value)
        if isinstance(value, Enum):
            return self._text(value.value)
        made_by_python = name.startswith("_") and issubclass(owner, Enum | tuple)
        text = "" if made_by_python else self._text(value)
        return "" if text == _OPAQUE else text

    def _listed(self, values: Iterable[object]) -> str:
        return ", ".join(map(self._text, values))


def _wrapped(value: object) -> object:
    """The function inside a cache, a property or the like."""
    found = (getattr(value, name, None) for name in ("__wrapped__", "fget", "func", "pyfunc"))
    return next((part for part in found if isinstance(part, FunctionType) and not _is_library(part)), None)


def module_name(value: Definition) -> str:
    if isinstance(value, FunctionType):  # `functools.wraps` gives a function the `__module__` of another
        return str(value.__globals__.get("__name__"))
    return value.__name__ if isinstance(value, ModuleType) else value.__module__


def _is_library(value: Definition) -> bool:
    return is_library(module_name(value))


def _qualified(value: FunctionType | type) -> str:
    return f"{module_name(value)}.{value.__qualname__}"
