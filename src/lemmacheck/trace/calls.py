"""What it means for a claim to call something."""

import ast
import copy
import functools
import inspect
import math
import sys
from collections.abc import Callable, Sized
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

import numpy as np

from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.trace.caches import Cache
from lemmacheck.trace.captured import default_value
from lemmacheck.trace.classes import exact_class
from lemmacheck.trace.contents import compared, held
from lemmacheck.trace.recompile import is_exact, recompiled
from lemmacheck.trace.registry import SITED, TAKE_ANY, Meaning, Site, meaning_of
from lemmacheck.trace.scalars import as_python, from_numpy
from lemmacheck.trace.tracer import current, is_stdlib, is_users
from lemmacheck.trace.value import dispatched
from lemmacheck.trace.vocabulary import indexing, objects, python, reductions, text

_HARMLESS = frozenset(
    (
        "builtins itertools functools _functools operator _operator collections _collections dataclasses typing types "
        "copy heapq _heapq bisect _bisect abc fractions"
    ).split()
)
"""Parts of the standard library that move values about and compute nothing in floats."""
_FOREIGN = frozenset(["numpy", "scipy", "mpmath", "flint", "sympy", "hypothesis", "pandas", "torch", "jax"])
_UNREAD = frozenset(
    """eval exec open input id hash type complex globals vars locals compile __import__ dir is_ is_not cache_info
    cache_clear singledispatch __getattribute__ __format__ __str__ __repr__ __mod__""".split()
)
"""Functions of those parts that would show how values are held while a claim is read."""
_MUTATORS = frozenset(
    """append appendleft extend extendleft insert pop popleft popitem remove clear sort reverse rotate add discard
    update difference_update intersection_update symmetric_difference_update subtract move_to_end setdefault
    setattr delattr delitem heapify heappush heappop heappushpop heapreplace insort insort_left __setitem__
    __delitem__ __setattr__ __iadd__ __imul__ __isub__ __ior__ __iand__ __ixor__ iadd isub imul ior
    iand ixor iconcat""".split()
)
_COMPARING = frozenset(
    """index count remove set frozenset fromkeys Counter groupby heapify nsmallest nlargest merge contains countOf
    indexOf""".split()
)
"""The functions and methods that hash or compare all that they are given."""
_LOOKING_UP = frozenset(
    """get pop setdefault add discard heappush heappushpop heapreplace bisect_left bisect_right insort_left
    insort_right""".split()
)
"""Those that do so with one item, in a container whose other items have been seen."""
_CALLBACKS = {"map": 0, "filter": 0, "reduce": 0, "partial": 0, "defaultdict": 0, "cmp_to_key": 0}
_CALLBACKS |= {"groupby": 1, "nsmallest": 2, "nlargest": 2}
"""The position of the argument that a function calls."""


def follow(function: object, site: tuple[object, ...] = (0, ())) -> Meaning:
    """The version of a callable that rounds nothing."""
    if meaning := meaning_of(function):
        return _from_vocabulary(function, meaning, site)
    if isinstance(function, FunctionType):
        return _watching(function) if is_exact(function.__code__) else _remembered_version(function)
    if isinstance(function, functools.partial):
        return functools.partial(follow(function.func), *function.args, **function.keywords)
    if isinstance(function, MethodType):
        if _package(type(function.__self__).__module__) in _FOREIGN:
            _refuse_library(function, type(function.__self__).__module__)
        return functools.partial(follow(function.__func__), function.__self__)
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, np.ufunc):
        step = follow(function.__self__)
        if function.__name__ == "at":
            return functools.partial(indexing.scatter, step)
        return functools.partial(from_numpy, "", reductions.ufunc_method(step, function.__self__, function.__name__))
    if isinstance(function, BuiltinFunctionType) and type(function.__self__) in (list, dict, set, str, tuple):
        return _native(function, function.__name__)
    if isinstance(function, np.vectorize):
        if function.excluded or function.signature:
            raise ClaimError("np.vectorize is not read with excluded= or signature=. Write it as a loop.")
        return python.vectorized(function.pyfunc, function.otypes)
    if isinstance(function, Claim):
        return follow(function.function)
    if not callable(function):
        raise ClaimError(f"{function!r} is called, and is not a function. Is a * missing before the parenthesis?")
    return _remembered_version(function)


def _remembered_version(function: Meaning) -> Meaning:
    memo = current().memo
    if id(function) not in memo:
        memo[id(function)] = function, _exact_version(function)
    exact: Meaning = memo[id(function)][1]
    return exact


def _package(module: str) -> str:
    return module.partition(".")[0]


def _from_vocabulary(function: Any, meaning: Meaning, site: Any) -> Callable[..., object]:
    if meaning in SITED:
        return functools.partial(meaning, Site(*site))
    if meaning in TAKE_ANY:
        return meaning
    package = _package(getattr(function, "__module__", None) or "numpy")
    if package in ("numpy", "scipy"):
        return functools.partial(from_numpy, "array" if function is np.copy else function.__name__, meaning)
    if package == "math" and function is not math.prod:
        return lambda *args, **options: as_python(dispatched(meaning, *args, **options))
    return functools.partial(dispatched, meaning)


def _watching(function: FunctionType) -> Callable[..., object]:
    if function.__code__.co_flags & inspect.CO_GENERATOR:
        return lambda *args, **options: current().watched(function(*args, **options))
    return function


def _exact_version(function: Meaning) -> Meaning:
    if hasattr(function, "cache_info"):  # its cache outlives this run, and holds floats
        return Cache(function).call
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None)
    owner = getattr(function, "__objclass__", function) if owner is None else owner
    module = getattr(function, "__module__", None) or getattr(owner, "__module__", None) or type(owner).__module__
    package = _package(module)
    if package == "lemmacheck" and not (isinstance(function, FunctionType) and is_users(function.__code__.co_filename)):
        return function
    if package in _FOREIGN or is_stdlib(module):
        if package not in _HARMLESS or name in _UNREAD:
            _refuse_library(function, module)
        return _native(function, name)
    if isinstance(function, FunctionType):
        return _watching(exact_function(function))
    if isinstance(function, type):
        return exact_class(function)
    if isinstance(call := type(function).__call__, FunctionType):
        return functools.partial(follow(call), function)
    if isinstance(owner, list | dict | set | tuple) or name == "__new__":  # inherited by a user's class
        return _native(function, name)
    raise ClaimError(f"{name} is compiled code, which lemmacheck cannot read. Write this step in NumPy.")


def _public_name(function: object, module: str) -> str:
    """What a user calls a library function. Its own `__module__` may be private, or missing."""
    name = getattr(function, "__name__", type(function).__name__)
    public = module.partition("._")[0].lstrip("_").removesuffix(".mtrand")
    if isinstance(function, np.ufunc) and getattr(sys.modules.get("scipy.special"), name, None) is function:
        return f"scipy.special.{name}"
    if isinstance(function, MethodType) and public == "scipy.stats":
        law = getattr(function.__self__, "dist", function.__self__)
        return (
            f"{public}.{getattr(law, 'name', type(law).__name__)}{'' if law is function.__self__ else '(...)'}.{name}"
        )
    return f"{public}.{getattr(function, 'name', name)}"


def _refuse_library(function: object, module: str) -> NoReturn:
    name = _public_name(function, module)
    if "random" in module or name.endswith(".rvs") or _package(module) in ("time", "datetime", "secrets", "uuid"):
        raise ClaimError(
            f"{name} gives a new value on every run, and a claim must be a function of its variables. "
            "Make that value a variable of @forall, or average over it with expect."
        )
    raise ClaimError(
        f"{name} is not one of the functions that lemmacheck reads exactly. "
        "Write this step with those that docs/vocabulary.md lists."
    )


def _native(function: Any, name: str) -> Callable[..., object]:
    """A harmless library function. Those that it calls back, as `map` and `reduce` do, are made exact."""
    owner = getattr(function, "__self__", None)
    bound = () if owner is None or isinstance(owner, ModuleType | type) else (owner,)
    if name in ("format", "format_map", "join") and (type(owner) is str or function is getattr(str, name)):
        return text.method(name, *bound)

    def call(*args: Any, **options: Any) -> object:
        tracer, everything = current(), (*bound, *args)
        if name in _MUTATORS:
            tracer.effects.changing(everything[0], f"A call of {name}")
            if name == "extend" and isinstance(everything[0], Sized) and isinstance(args[-1], Sized):
                tracer.reserve(len(everything[0]) + len(args[-1]))
        else:
            tracer.spend(sum(len(arg) for arg in args if type(arg) in (list, tuple, range, set, dict)) / 200)
        if name in _COMPARING or name in _LOOKING_UP:
            compared(*(everything if name in _COMPARING else everything[1:2]))
        if name == "sort" and type(everything[0]) is list:
            everything[0][:] = python.ordered(*everything, **options)
            return None
        position = 0 if name == "iter" and len(args) == 2 else _CALLBACKS.get(name, len(args))
        if position < len(args) and args[position] is not None:
            args = (*args[:position], follow(args[position]), *args[position + 1 :])
        if options.get("key") is not None and name not in ("dict", "update", "SimpleNamespace", "partial"):
            options["key"] = follow(options["key"])
        return _noted(function, name, function(*args, **options))

    return call


def _noted(function: object, name: str, result: Any) -> object:
    """The result of a harmless library function, with what is new in it noted."""
    tracer = current()
    if name == "tee":
        return tuple(map(tracer.watched, result))
    if function is copy.deepcopy:
        for part in held(result):
            tracer.effects.made(part)
    elif isinstance(function, type) or name in ("copy", "fromkeys", "nsmallest", "nlargest", "__new__"):
        tracer.effects.made(result)
    return objects.found(result) if name == "get" else tracer.watched(result)


def exact_function(function: FunctionType, *, is_claim: bool = False) -> FunctionType:
    exact, source, node = recompiled(function, is_claim=is_claim)
    current().sources.add(source)

    def default(value: object, expression: ast.expr | None) -> object:
        # In a nested function, a name in a default may have meant a local that is gone.
        named = expression and any(isinstance(part, ast.Name) for part in ast.walk(expression))
        is_known = not (named and "." in function.__qualname__)
        return default_value(value, expression if is_known else None, source, function.__globals__)

    values = function.__defaults__ or ()
    written = node.args.defaults if len(node.args.defaults) == len(values) else [None] * len(values)
    exact.__defaults__ = tuple(map(default, values, written))
    keywords = {arg.arg: expression for arg, expression in zip(node.args.kwonlyargs, node.args.kw_defaults)}
    exact.__kwdefaults__ = {name: default(v, keywords[name]) for name, v in (function.__kwdefaults__ or {}).items()}
    return exact
