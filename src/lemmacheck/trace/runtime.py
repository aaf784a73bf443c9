"""What rewritten code calls: Python's names, attributes, items, operators and conditions, on real numbers."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any, NoReturn, TypeGuard

import numpy as np

from lemmacheck.core.graph import BOOL, INT
from lemmacheck.errors import ClaimError
from lemmacheck.trace.calls import follow
from lemmacheck.trace.captured import imported
from lemmacheck.trace.contents import compared
from lemmacheck.trace.effects import CONDITION, Moment
from lemmacheck.trace.registry import meaning_of
from lemmacheck.trace.scalars import chosen, computed, view
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import NUMERIC, PartialArray, Traced, in_place, infinite, lift, plain, truth
from lemmacheck.trace.vocabulary import indexing, missing, operators, python, text
from lemmacheck.trace.vocabulary.arithmetic import where
from lemmacheck.trace.vocabulary.notation import DOMAINS, parse_number
from lemmacheck.trace.vocabulary.objects import attribute, found, is_settled
from lemmacheck.trace.vocabulary.partial_arrays import Uneven, where_or_infinite
from lemmacheck.trace.vocabulary.structure import glued

binary, unary, each = operators.binary, operators.unary, python.counted
literal = lru_cache(maxsize=4096)(parse_number)
_DEEP, _TOO_DEEP = 24, 100
"""Conditions that are nested this deeply are taken for a recursion: one that sizes can end, and one that none can."""
Later = Callable[[], Any]


class _Key:
    def __getitem__(self, key: Any) -> object:
        return key


KEY = _Key()
"""`KEY[1:, i]` is the key itself."""


def refuse(reason: str) -> NoReturn:
    raise ClaimError(reason)


def load(value: Any, name: str) -> object:
    return value if is_settled(value) else imported(value, name, sys._getframe(1))


def made(container: Any) -> Any:
    """What a display or a comprehension gives."""
    if isinstance(container, set | dict):
        compared(*container)
    return current().watched(container) if isinstance(container, Iterator) else current().effects.made(container)


def call(function: Any, site: Any) -> Any:
    current().tick()
    return follow(function, site)


def adversary(function: Any, later: Later) -> object:
    """A domain's adversary is no part of the statement: it runs on plain floats, when Hypothesis does."""
    return True if meaning_of(function) in DOMAINS else later()


def item(container: Any, key: object) -> Any:
    if isinstance(container, Traced | np.ndarray):
        return _entry(lift(container), plain(key))
    if isinstance(key, Traced) and isinstance(container, list | tuple | range):
        return indexing.one_of(container, key)
    if container is np.r_ or container is np.c_:
        return glued(container, key)
    if isinstance(method := getattr(type(container), "__getitem__", None), FunctionType):
        return follow(method)(container, key)
    if isinstance(container, dict):
        compared(key)
        if isinstance(container, defaultdict) and key not in container:
            current().effects.changing(container, "A look-up of a missing key")
    return (
        current().effects.made(container[key])
        if type(container) is list and type(key) is slice
        else found(container[key])
    )


def _entry(array: Traced, key: Any) -> Any:
    result = indexing.read(array, key)
    if type(result) is Traced and array.is_array and (result.shape or key is Ellipsis):
        return view(result, array)
    if (
        type(result) is Traced
        and not result.shape
        and (key is Ellipsis or (type(key) is tuple and any(k is Ellipsis for k in key)))
    ):
        result, node = view(result), result.node  # with `...`, NumPy gives a view and not a number
        result.borrowed = lambda: indexing.read(array, key).node == node
    return result


class Items:
    """The target of an assignment to `container[key]`."""

    def __init__(self, container: Any) -> None:
        if isinstance(container, np.ndarray):
            container = found(container)
        if not isinstance(container, Traced):
            current().effects.changing(container, "An assignment to an item or an attribute")
        self.container = container

    def __getitem__(self, key: Any) -> object:
        return item(self.container, key)

    def __setitem__(self, key: Any, value: object) -> None:
        items, key = self.container, plain(key) if isinstance(self.container, Traced) else key
        numbers = isinstance(items, list) and isinstance(key, Traced) and key.kind == INT and key.varies
        if numbers and all(isinstance(x, Traced | int | Fraction) and not lift(x).shape for x in [*items, value]):
            table = lift([*items, value])[:-1].copy()
            table[key] = value
            items[:] = table
        else:
            compared(key if isinstance(items, dict) else None)
            items[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.container[key]


class Attributes(Items):
    """The target of an assignment to an attribute, which is the key."""

    def __getitem__(self, key: str) -> object:
        return attribute(self.container, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if isinstance(self.container, Traced | ModuleType | FunctionType | type):
            raise ClaimError(f"This sets {key} on {self.container!r}, which a claim may not change. Use a new name.")
        setattr(self.container, key, value)

    def __delitem__(self, key: str) -> None:
        delattr(self.container, key)


def rebinding(value: Any) -> Any:
    current().effects.change("An assignment to a name of an enclosing function")
    return value


@contextmanager
def noting_failure() -> Iterator[None]:
    try:
        yield
    except GeneratorExit:
        raise
    except BaseException as error:
        current().failure = error
        raise


def period() -> AbstractContextManager[Moment]:
    return current().effects.period()


def last(function: Any, iterable: object, called: Moment | None) -> object:
    return python.Last(iterable, called) if function in (all, any) and isinstance(iterable, Iterator) else iterable


def required(function: Any) -> object:
    """An `isfinite` that a hypothesis or the conclusion needs to be true. Having no value fails these just as well."""
    if function not in (np.isfinite, math.isfinite):
        return function
    return lambda x: follow(function)(x) if isinstance(x, PartialArray) else missing.is_finite(x)


def augmented(op: str, target: Any, value: object) -> object:
    if isinstance(target, str | text.Unreadable):
        return binary(op, target, value)
    if isinstance(target, PartialArray):
        target.refuse()
    if isinstance(target, NUMERIC):
        return in_place(target, binary(op, target, value))
    if operators.changes_in_place(op, target):
        current().effects.changing(target, f"`{op}=`")
        return operators.python_in_place(op, target, value)
    return binary(op, target, value)


def update(target: Items, key: Any, op: str, later: Later) -> None:
    if type(target) is Items and isinstance(target.container, Traced):
        indexing.update(target.container, plain(key), lambda old: binary(op, old, later()))
    else:
        target[key] = augmented(op, target[key], later())


def formatted(value: Any, conversion: int, spec: object) -> object:
    """A field of an f-string."""
    convert = {-1: lambda x: x, ord("s"): str, ord("r"): repr, ord("a"): ascii}[conversion]
    return text.written(lambda x, spec: format(convert(x), spec), value, spec)


def joined(*parts: Any) -> object:
    return text.written("".join, parts)


def again(condition: Any) -> object:
    current().tick()
    return condition


def asserted(condition: Any, source: str) -> None:
    if isinstance(condition, Traced):
        condition = truth(condition).concrete(
            "This asserts something of {}. Return the relation if it is the conclusion, or pass it to assume."
        )
    if not np.all(condition):
        raise ClaimError(f"The assertion {source} fails. Return it if it is the conclusion, or pass it to assume.")


def returned(value: Any, source: str, line: int) -> object:
    current().returned = source, line
    return value


def _undecided(condition: object) -> TypeGuard[Traced]:
    return isinstance(condition, Traced) and condition.size == 1 and condition.varies


def _under(condition: Traced, holds: bool, build: Later) -> object:
    """Run code that Python runs only where a condition on the variables holds, or only where it fails."""
    effects, node = current().effects, condition.node

    def reached() -> object:
        test = truth(Traced(node, condition.kind)).reshape(())
        return test if holds else ~test

    try:
        with effects.branch(CONDITION, reached):
            if len(effects.branches) > _DEEP and (condition.sizable or len(effects.branches) > _TOO_DEEP):
                bool(condition)  # this asks for the values of the sizes, or refuses the claim
            return build()
    except Exception:
        if condition.sizable:
            bool(condition)  # Python would not have come here at every size, so read each size by itself
        raise


def _select(condition: Traced, a: Any, b: Any, since: float = math.inf) -> object:
    """`a if condition else b`. A list that is older than `since` may be changed later on, under its own name."""
    if a is b:
        return a
    effects = current().effects
    unshared = type(a) is list and min(effects.birth(a), effects.birth(b)) >= since
    if (type(a) is tuple or unshared) and type(a) is type(b) and len(a) == len(b):
        return effects.made(type(a)(_select(condition, x, y, since) for x, y in zip(a, b)))
    if infinite(a) != infinite(b) and not lift(b if infinite(a) else a).shape:
        return where_or_infinite(condition.reshape(()), a, b)
    if isinstance(a, Uneven) or isinstance(b, Uneven):
        a, b = (x.values if isinstance(x, Uneven) else x for x in (a, b))
        result = _select(condition, a, b)
        return Uneven(result) if isinstance(result, Traced) else result
    if not isinstance(a, Traced | int | Fraction) or not isinstance(b, Traced | int | Fraction):
        return a if condition else b
    first, second = lift(a), lift(b)
    if first.shape != second.shape and ((first.shape and second.shape) or max(first.kind, second.kind) > BOOL):
        return a if condition else b
    result = where(condition.reshape(()), first, second)
    if first.shape != second.shape:
        return Uneven(result)
    if result.shape:  # in Python this is one of the two arrays itself
        before = first.node, second.node
        result = Traced.of(result.cells, result.kind, lambda: (first.node, second.node) == before)
    return chosen(result, (a, b))


def choose(condition: Any, if_true: Later, if_false: Later) -> object:
    if not _undecided(condition):
        return if_true() if condition else if_false()
    with current().effects.period() as start:
        a, b = _under(condition, True, if_true), _under(condition, False, if_false)
        return _under(condition, True, lambda: _select(condition, a, b, start.time))


def kept(reduction: Any, condition: object, later: Later) -> list[object]:
    """The item of a comprehension with an `if`. Where a variable may leave it out, a neutral one takes its place."""
    if _undecided(condition) and not condition.sizable and reduction in (sum, all, any):
        return [choose(condition, later, lambda: 0 if reduction is sum else reduction is all)]
    return [later()] if condition else []


def connect(is_or: bool, first: Any, *rest: Later) -> object:
    """`first or ...` and `first and ...`."""
    if not rest:
        return first

    def others() -> object:
        return connect(is_or, rest[0](), *rest[1:])

    if not _undecided(first):
        return first if bool(first) == is_or else others()
    second = _under(first, not is_or, others)
    values = second.values if isinstance(second, Uneven) else second
    if first.kind == BOOL and (isinstance(values, bool) or (isinstance(values, Traced) and values.kind == BOOL)):
        result = first | values if is_or else first & values
        return computed(result, (first, second)) if result.size == 1 else Uneven(result)
    return _select(first, first, second) if is_or else _select(first, second, first)


def compare(
    ops: tuple[str, ...], site: tuple[int, tuple[str, ...]], concluding: bool, left: Any, right: object, *rest: Later
) -> object:
    line, texts = site
    if ops[0] in ("==", "!=") and texts[0] == texts[1] and isinstance(left, Traced) and not concluding:
        missing.require_value(f"The test for NaN, {texts[0]} {ops[0]} {texts[1]},", left)
    first = operators.compare(ops[0], left, right, texts, line, keep_sides=concluding and not rest)
    if not rest:
        return first
    return connect(False, first, lambda: compare(ops[1:], (line, texts[1:]), False, right, rest[0](), *rest[1:]))
