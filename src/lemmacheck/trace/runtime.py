"""What rewritten code calls: Python's names, attributes, items, operators and conditions, on real numbers."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from lemmacheck.errors import ClaimError
from lemmacheck.trace.follow import follow
from lemmacheck.trace.outside import as_found, imported, read_only
from lemmacheck.trace.registry import meaning_of
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import BOOL, INT, NUMERIC, Traced, Unusual, in_place, infinite, lift, plain, truth
from lemmacheck.trace.vocabulary import indexing, infinity, operators, python
from lemmacheck.trace.vocabulary.arithmetic import where
from lemmacheck.trace.vocabulary.notation import DOMAINS, parse_number
from lemmacheck.trace.vocabulary.structure import glued
from lemmacheck.trace.vocabulary.uneven import Uneven

binary, unary, each = operators.binary, operators.unary, python.counted
literal = lru_cache(maxsize=4096)(parse_number)
_SETTLED = {str, type(None), ModuleType, FunctionType, BuiltinFunctionType, type, np.ufunc}
Later = Callable[[], Any]


class _Key:
    def __getitem__(self, key: Any) -> Any:
        return key


KEY = _Key()
"""`KEY[1:, i]` is the key itself."""


def refuse(reason: str) -> NoReturn:
    raise ClaimError(reason)


def load(value: Any, name: str) -> Any:
    return value if type(value) in _SETTLED else imported(value, name, sys._getframe(1))


def made(container: Any) -> Any:
    if not isinstance(container, list):
        current().rounding.key(container)
    return current().note_made(container)


def attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, np.ndarray | np.generic) or (isinstance(owner, int | Fraction) and not hasattr(owner, name)):
        owner = lift(owner)
    if isinstance(owner, Traced | Unusual):
        return getattr(owner, name)
    member = getattr(type(owner), name, None)
    if isinstance(member, property) and not isinstance(owner, Fraction):
        return follow(member.fget)(owner)
    if isinstance(member, cached_property) and id(owner) in current().outside:
        return follow(member.func)(owner)
    value = getattr(owner, name)
    if type(value) in _SETTLED or callable(value) or isinstance(value, Traced):
        return value
    if isinstance(owner, ModuleType):
        return imported(value, name, owner)
    if isinstance(value, int | Fraction):
        return value
    for base in (owner if isinstance(owner, type) else type(owner)).__mro__:
        if vars(base).get(name) is value:
            return imported(value, name, base)
    if isinstance(owner, FunctionType):
        return as_found(value, name)
    return _found(value)


def _found(value: Any) -> Any:
    """What a container or an object holds. A NumPy array there was made outside the claim."""
    return read_only(lift(value)) if isinstance(value, np.ndarray) else value


def call(function: Any, site: Any) -> Any:
    current().tick()
    return follow(function, site)


def adversary(function: Any, later: Later) -> Any:
    """A domain's adversary is no part of the statement: it runs on plain floats, when Hypothesis does."""
    return True if meaning_of(function) in DOMAINS else later()


def item(container: Any, key: Any) -> Any:
    if isinstance(container, Traced | np.ndarray):
        return plain(indexing.read(lift(container), key))
    if isinstance(key, Traced) and isinstance(container, list | tuple | range):
        return indexing.one_of(container, key)
    if container is np.r_ or container is np.c_:
        return glued(container, key)
    if isinstance(method := getattr(type(container), "__getitem__", None), FunctionType):
        return follow(method)(container, key)
    current().rounding.key(key)
    return _found(container[key])


class Items:
    """The target of an assignment to `container[key]`."""

    def __init__(self, container: Any) -> None:
        if isinstance(container, np.ndarray):
            container = _found(container)
        if not isinstance(container, Traced):
            current().changing(container, "An assignment to an item or an attribute")
        self.container = container

    def __getitem__(self, key: Any) -> Any:
        return item(self.container, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        items = self.container
        numbers = isinstance(items, list) and isinstance(key, Traced) and key.kind == INT and key.varies
        if numbers and all(isinstance(x, Traced | int | Fraction) and not lift(x).shape for x in [*items, value]):
            table = lift([*items, value])[:-1].copy()
            table[key] = value
            items[:] = table
        else:
            current().rounding.key(key)
            items[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.container[key]


class Attributes(Items):
    """The target of an assignment to an attribute, which is the key."""

    def __getitem__(self, key: str) -> Any:
        return attribute(self.container, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if isinstance(self.container, Traced | ModuleType | FunctionType | type):
            raise ClaimError(f"This sets {key} on {self.container!r}, which a claim may not change. Use a new name.")
        setattr(self.container, key, value)

    def __delitem__(self, key: str) -> None:
        delattr(self.container, key)


def rebinding() -> None:
    current().forbid_in_branch("An assignment to a nonlocal")


def augmented(op: str, target: Any, value: Any) -> Any:
    if isinstance(target, Unusual):
        target.refuse()
    if isinstance(target, NUMERIC):
        return in_place(target, binary(op, target, value))
    if operators.changes_in_place(op, target):
        current().changing(target, f"`{op}=`")
    return operators.python_in_place(op, target, value)


def update(target: Items, key: Any, op: str, later: Later) -> None:
    if type(target) is Items and isinstance(target.container, Traced):
        indexing.update(target.container, key, lambda old: binary(op, old, later()))
    else:
        target[key] = augmented(op, target[key], later())


def formatted(value: Any, conversion: int, spec: str) -> str:
    """A field of an f-string. That of a real number is no numeral, so nothing rounded can be read back from it."""
    if isinstance(value, Traced) and value.kind == INT and not value.shape and value.sizable:
        value = value.__index__()
    if isinstance(value, Traced | Fraction):
        return f"<number {lift(value).node}>"
    return format({-1: lambda x: x, ord("s"): str, ord("r"): repr, ord("a"): ascii}[conversion](value), spec)


def again(condition: Any) -> Any:
    current().tick()
    return condition


def asserted(condition: Any, text: str) -> None:
    if isinstance(condition, Traced):
        condition = truth(condition).concrete(
            "This asserts something of {}. Return the relation if it is the conclusion, or pass it to assume."
        )
    if not np.all(condition):
        raise ClaimError(f"The assertion {text} fails. Return it if it is the conclusion, or pass it to assume.")


def returned(value: Any, text: str, line: int) -> Any:
    current().returned = text, line
    return value


def _undecided(condition: Any) -> bool:
    return isinstance(condition, Traced) and condition.size == 1 and condition.varies


def _names_an_iterator(code: Any) -> bool:
    for cell in code.__closure__ or ():
        with suppress(ValueError):  # the name is not bound yet
            if isinstance(cell.cell_contents, Iterator):
                return True
    return False


def _under(condition: Traced, build: Later, *parts: Later) -> Any:
    """Run code, made of `parts`, whose effect counts only where a condition on the variables says so."""
    tracer = current()
    try:
        with tracer.branch():
            if tracer.branches > 24 and (condition.sizable or tracer.branches > 100):
                bool(condition)  # a recursion that only the values of sizes can end
            if any(map(_names_an_iterator, parts)):
                tracer.forbid_in_branch("A step of an iterator")
            return build()
    except Exception:
        if condition.sizable:
            bool(condition)  # Python would not have come here at every size, so read each size by itself
        raise


def _select(condition: Traced, a: Any, b: Any) -> Any:
    if a is b:
        return a
    # An older list may be changed later on, under its own name.
    unshared = isinstance(a, list) and id(a) in current().made and id(b) in current().made
    if (type(a) is tuple or unshared) and type(a) is type(b) and len(a) == len(b):
        return type(a)(_select(condition, x, y) for x, y in zip(a, b))
    if infinite(a) != infinite(b) and not lift(b if infinite(a) else a).shape:
        return infinity.where(condition.reshape(()), a, b)
    if isinstance(a, Uneven) or isinstance(b, Uneven):
        result = _select(condition, *(x.values if isinstance(x, Uneven) else x for x in (a, b)))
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
    return result


def choose(condition: Any, if_true: Later, if_false: Later) -> Any:
    if not _undecided(condition):
        return if_true() if condition else if_false()
    return _under(condition, lambda: _select(condition, if_true(), if_false()), if_true, if_false)


def kept(reduction: Any, condition: Any, later: Later) -> list[Any]:
    """What an item of a comprehension with an `if` gives to its reduction: where it is left out, what has no effect."""
    if _undecided(condition) and not condition.sizable and reduction in (sum, all, any):
        return [choose(condition, later, lambda: 0 if reduction is sum else reduction is all)]
    return [later()] if condition else []


def connect(is_or: bool, first: Any, *rest: Later) -> Any:
    """`first or ...` and `first and ...`."""
    if not rest:
        return first

    def others() -> Any:
        return connect(is_or, rest[0](), *rest[1:])

    if not _undecided(first):
        return first if bool(first) == is_or else others()
    second = _under(first, others, *rest)
    values = second.values if isinstance(second, Uneven) else second
    if first.kind == BOOL and (isinstance(values, bool) or (isinstance(values, Traced) and values.kind == BOOL)):
        result = first | values if is_or else first & values
        return result if result.size == 1 else Uneven(result)
    return _select(first, first, second) if is_or else _select(first, second, first)


def compare(ops: tuple[str, ...], site: Any, concluding: bool, left: Any, right: Any, *rest: Later) -> Any:
    line, texts = site
    first = operators.compare(ops[0], left, right, texts, line, keep_sides=concluding and not rest)
    if not rest:
        return first
    return connect(False, first, lambda: compare(ops[1:], (line, texts[1:]), False, right, rest[0](), *rest[1:]))
