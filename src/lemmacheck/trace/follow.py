"""What it means for a claim to call something."""

import abc
import ast
import functools
import sys
from collections import deque
from collections.abc import Callable, Sized
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from lemmacheck.claim import Claim
from lemmacheck.errors import ClaimError
from lemmacheck.trace import vocabulary
from lemmacheck.trace.outside import MISSING, as_found, imported, read_only, remade, rounded
from lemmacheck.trace.recompile import is_exact, recompiled
from lemmacheck.trace.registry import SITED, Site, meaning_of
from lemmacheck.trace.tracer import STDLIB, current, is_users
from lemmacheck.trace.value import dispatched, plain

_HARMLESS = frozenset(
    (
        "builtins itertools functools _functools operator _operator collections _collections dataclasses typing types "
        "copy heapq _heapq bisect _bisect abc fractions"
    ).split()
)
"""Parts of the standard library that move values about and compute nothing in floats."""
_FOREIGN = frozenset(["numpy", "scipy", "mpmath", "flint", "sympy", "hypothesis", "pandas", "torch", "jax"])
_IMPURE = frozenset(("eval exec open input id hash type complex globals vars locals compile __import__").split())
_MUTATORS = frozenset(
    """append appendleft extend extendleft insert pop popleft popitem remove clear sort reverse rotate add discard
    update difference_update intersection_update symmetric_difference_update subtract move_to_end setdefault next
    send setattr delattr delitem heapify heappush heappop heappushpop heapreplace insort insort_left __setitem__
    __delitem__ __setattr__ __next__ __iadd__ __imul__ iadd isub imul iconcat""".split()
)
_COMPARING = frozenset(
    """index count remove get pop setdefault add discard set frozenset fromkeys Counter groupby heapify heappush
    heappushpop heapreplace nsmallest nlargest merge bisect_left bisect_right insort_left insort_right""".split()
)
"""The functions and methods that hash or compare their arguments."""


def follow(function: Any, site: Any = (0, ())) -> Any:
    """The version of a callable that rounds nothing."""
    if meaning := meaning_of(function):
        if meaning in SITED:
            return lambda *args, **options: plain(meaning(Site(*site), *args, **options))
        return _plainly(meaning)
    if isinstance(function, FunctionType) and is_exact(function.__code__):
        return function
    if isinstance(function, functools.partial):
        return functools.partial(follow(function.func), *function.args, **function.keywords)
    if isinstance(function, MethodType):
        return functools.partial(follow(function.__func__), function.__self__)
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, np.ufunc):
        step = follow(function.__self__)
        if function.__name__ == "at":
            return functools.partial(vocabulary.indexing.scatter, step)
        return _plainly(vocabulary.ufunc_method(step, function.__self__, function.__name__))
    if isinstance(function, BuiltinFunctionType) and type(function.__self__) in (list, dict, set):
        return _native(function, function.__name__)
    if isinstance(function, np.vectorize):
        return _plainly(vocabulary.vectorized(function.pyfunc, function.otypes))
    if isinstance(function, Claim):
        return follow(function.function)
    if not callable(function):
        raise ClaimError(f"{function!r} is called, and is not a function. Is a * missing before the parenthesis?")
    memo = current().memo
    if id(function) not in memo:
        memo[id(function)] = function, _exact_version(function)
    return memo[id(function)][1]


def _plainly(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(dispatched, function)


def _exact_version(function: Any) -> Any:
    if hasattr(function, "cache_info"):  # its cache outlives this run, and holds floats
        return vocabulary.cached(follow(function.__wrapped__))
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None) or getattr(function, "__objclass__", None) or function
    module = getattr(function, "__module__", None) or getattr(owner, "__module__", None) or type(owner).__module__
    package = module.partition(".")[0]
    if package == "lemmacheck" and not (isinstance(function, FunctionType) and is_users(function.__code__.co_filename)):
        return function
    if package in _FOREIGN or _is_stdlib(module):
        if "random" in module or package in ("time", "datetime", "secrets", "uuid"):
            raise ClaimError(
                f"{name} gives a new value on every run, and a claim must be a function of its variables. "
                "Make that value a variable of @forall, or average over it with expect."
            )
        if package not in _HARMLESS or (name in _IMPURE and package == "builtins"):
            raise ClaimError(
                f"{module}.{name} is not one of the functions that lemmacheck reads exactly. "
                "Write this step with those that docs/vocabulary.md lists."
            )
        return _native(function, name)
    if isinstance(function, FunctionType):
        return exact_function(function)
    if isinstance(function, type):
        return _exact_class(function)
    if isinstance(call := type(function).__call__, FunctionType):
        return functools.partial(follow(call), function)
    raise ClaimError(f"{name} is compiled code, which lemmacheck cannot read. Write this step in NumPy.")


def _is_stdlib(module: str) -> bool:
    """By where it lives, since a user's own `statistics.py` is not."""
    file = getattr(sys.modules.get(module), "__file__", None) or STDLIB
    return module.partition(".")[0] in sys.stdlib_module_names and file.startswith((STDLIB, sys.base_prefix))


def _native(function: Any, name: str) -> Callable[..., Any]:
    """A harmless library function. Those that it calls back, as `map` and `reduce` do, are made exact."""
    takes_function = name in ("map", "filter", "reduce", "partial", "defaultdict")

    def call(*args: Any, **options: Any) -> Any:
        owner = getattr(function, "__self__", None)
        if name in _MUTATORS:
            target = args[0] if owner is None or isinstance(owner, ModuleType) else owner
            current().changing(target, f"A call of {name}")
            if name == "extend" and isinstance(target, Sized) and isinstance(args[-1], Sized):
                current().reserve(len(target) + len(args[-1]))
        if name in _COMPARING:
            current().rounding.key(args)
        if name not in _MUTATORS:
            current().spend(sum(len(arg) for arg in args if type(arg) in (list, tuple, range, set, dict)) / 200)
        if name == "sort" and type(owner) is list:
            owner[:] = vocabulary.python.ordered(owner, *args, **options)
            return None
        if takes_function and args and args[0] is not None:
            args = (follow(args[0]), *args[1:])
        if options.get("key") is not None:
            options["key"] = follow(options["key"])
        result = function(*args, **options)
        return current().note_made(result) if function in (list, dict, set, deque) or name == "copy" else result

    return call


def exact_function(function: FunctionType, *, is_claim: bool = False) -> FunctionType:
    exact, source, node = recompiled(function, is_claim=is_claim)
    current().sources.add(source)

    def default(value: Any, expression: Any) -> Any:
        if not rounded(value):
            return value if isinstance(value, int | str | None) else as_found(value, "A default")
        # In a nested function, a name in a default may have meant a local that is gone.
        nested = "." in function.__qualname__ and any(isinstance(part, ast.Name) for part in ast.walk(expression))
        found = MISSING if nested else remade(value, expression, source, function.__globals__)
        return as_found(value, f"The default {source.text(expression)}") if found is MISSING else read_only(found)

    exact.__defaults__ = tuple(map(default, function.__defaults__ or (), node.args.defaults))
    keywords = {arg.arg: expression for arg, expression in zip(node.args.kwonlyargs, node.args.kw_defaults)}
    exact.__kwdefaults__ = {name: default(v, keywords[name]) for name, v in (function.__kwdefaults__ or {}).items()}
    return exact


def _exact_class(cls: Any) -> Any:
    """A subclass whose methods are exact, so that those which Python calls by itself, as `__init__`, are too."""
    if type(cls) not in (type, abc.ABCMeta) or issubclass(cls, BaseException):
        return cls
    members: dict[str, Any] = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        member = vars(owner)[name]
        if isinstance(member, FunctionType) and not _is_stdlib(owner.__module__):
            if is_users(member.__code__.co_filename):
                members[name] = _deferred(member)
            elif name == "__init__":  # a dataclass's, which holds the defaults of the fields
                members[name] = _with_exact_fields(member, cls)
        elif isinstance(member, property) and member.fget:
            members[name] = property(_deferred(member.fget), member.fset and _deferred(member.fset))
        elif isinstance(member, functools.cached_property):
            members[name] = functools.cached_property(_deferred(member.func))
    if cls.__new__ is object.__new__:
        members["__new__"] = lambda kind, *_, **__: current().note_made(object.__new__(kind))
    return type(cls)(cls.__name__, (cls,), members)


def _deferred(method: Any) -> Callable[..., Any]:
    """Recompiled only if it is called: a class may well have a method that plots."""
    return lambda *args, **options: follow(method)(*args, **options)


def _with_exact_fields(init: FunctionType, cls: type) -> FunctionType:
    def exact(name: str, value: Any) -> Any:
        return imported(value, name, next(b for b in cls.__mro__ if name in vars(b))) if rounded(value) else value

    factories = [field.default_factory for field in getattr(cls, "__dataclass_fields__", {}).values()]
    held = [cell.cell_contents for cell in init.__closure__ or ()]
    held = [_deferred(x) if callable(x) and any(x is factory for factory in factories) else x for x in held]
    copy = FunctionType(init.__code__, init.__globals__, closure=tuple(map(CellType, held)))
    defaults = init.__defaults__ or ()
    names = init.__code__.co_varnames[init.__code__.co_argcount - len(defaults) :]
    copy.__defaults__ = tuple(map(exact, names, defaults))
    copy.__kwdefaults__ = {name: exact(name, value) for name, value in (init.__kwdefaults__ or {}).items()}
    return copy
