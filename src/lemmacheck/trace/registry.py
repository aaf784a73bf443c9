"""The table of functions that a claim may call, by dotted name."""

import sys
from collections.abc import Callable
from functools import lru_cache, reduce
from types import MethodType
from typing import Any, NamedTuple, TypeVar

import numpy as np

Meaning = Callable[..., Any]
"""A function as a claim calls it. Like one of NumPy's, it may give a number, an array, or something else."""
F = TypeVar("F", bound=Meaning)

TABLE: dict[str, Meaning] = {}
SITED: set[Meaning] = set()
"""The entries that take a `Site` before their own arguments."""
TAKE_ANY: set[Meaning] = set()
"""The entries that are given any value as it is, also an unusual one."""

METHODS = frozenset(
    (
        "all any argmax argmin argsort clip cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze "
        "std sum swapaxes take trace var"
    ).split()
)
"""The methods of an array that are the NumPy functions of the same name."""

_MODULES = """numpy math builtins operator itertools fractions dataclasses scipy.special scipy.linalg scipy.stats
    lemmacheck.language.notation lemmacheck.language.domains""".split()


class Site(NamedTuple):
    """The source of a call: its line, and the text and line of each argument."""

    line: int
    args: tuple[str, ...]
    keywords: tuple[tuple[str, str], ...] = ()
    lines: tuple[int, ...] = ()


def _module(name: str) -> str:
    return next((module for module in _MODULES if name.startswith(module + ".")), "")


def reads(names: str, *, sited: bool = False, takes_any: bool = False) -> Callable[[F], F]:
    """Register a function as the exact meaning of each of `names`; a name with no module is NumPy's."""

    def register(function: F) -> F:
        for name in names.split():
            TABLE[name if _module(name) else f"numpy.{name}"] = function
        if sited:
            SITED.add(function)
        if takes_any:
            TAKE_ANY.add(function)
        return function

    return register


def original(name: str) -> object:
    """The function that a name of the table stands for. None if its module is not imported: no claim can hold it."""
    module = _module(name)
    path = name[len(module) + 1 :].split(".")
    return reduce(lambda owner, part: getattr(owner, part, None), path, sys.modules.get(module))


def _identity(function: object) -> object:
    """A method is bound afresh each time that it is looked up."""
    return (id(function.__self__), function.__name__) if type(function) is MethodType else id(function)


@lru_cache(maxsize=1)
def _by_identity(_imported: int) -> dict[object, Meaning]:
    return {_identity(found): meaning for name, meaning in TABLE.items() if (found := original(name)) is not None}


def meaning_of(function: object) -> Meaning | None:
    return _by_identity(len(sys.modules)).get(_identity(function))


@lru_cache(maxsize=1024)
def is_entrywise(meaning: Meaning) -> bool:
    functions = [original(name) for name, other in TABLE.items() if other is meaning]
    return any(f is np.clip or f is np.where or (isinstance(f, np.ufunc) and not f.signature) for f in functions)
