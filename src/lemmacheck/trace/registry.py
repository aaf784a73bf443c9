"""The table of functions that a claim may call, by dotted name."""

import sys
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

TABLE: dict[str, Callable[..., Any]] = {}
SITED: set[Callable[..., Any]] = set()
"""The entries that take a `Site` before their own arguments."""

METHODS = frozenset(
    (
        "all any argmax argmin argsort clip cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze "
        "std sum swapaxes take trace var"
    ).split()
)
"""The methods of an array that are the NumPy functions of the same name."""

_MODULES = ("numpy", "math", "builtins", "operator", "itertools", "fractions", "scipy.special", "scipy.linalg")
_MODULES += ("lemmacheck.notation", "lemmacheck.domains")


class Site(NamedTuple):
    """The source of a call: its line, and the text and line of each argument."""

    line: int
    args: tuple[str, ...]
    keywords: tuple[tuple[str, str], ...] = ()
    lines: tuple[int, ...] = ()


def _module(name: str) -> str:
    return next((module for module in _MODULES if name.startswith(module + ".")), "")


def reads(names: str, *, sited: bool = False) -> Callable[[F], F]:
    """Register a function as the exact meaning of each of `names`; a name with no module is NumPy's."""

    def register(function: F) -> F:
        for name in names.split():
            TABLE[name if _module(name) else f"numpy.{name}"] = function
        if sited:
            SITED.add(function)
        return function

    return register


@lru_cache(maxsize=1)
def _by_identity(_imported: int) -> dict[int, Callable[..., Any]]:
    """Only modules that are already imported are looked at: a claim cannot hold a function of any other."""
    found = {}
    for name, meaning in TABLE.items():
        module = _module(name)
        if module in sys.modules:
            path = name[len(module) + 1 :].split(".")
            found[id(reduce(lambda owner, part: getattr(owner, part, None), path, sys.modules[module]))] = meaning
    found.pop(id(None), None)
    return found


def meaning_of(function: Any) -> Callable[..., Any] | None:
    return _by_identity(len(sys.modules)).get(id(function))
