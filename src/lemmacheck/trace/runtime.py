"""What rewritten code calls: Python's names, attributes, items, operators and conditions, on real numbers."""

import sys
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from lemmacheck.errors import ClaimError
from lemmacheck.trace.follow import follow
from lemmacheck.trace.outside import imported, rounded
from lemmacheck.trace.registry import meaning_of
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import BOOL, INT, Traced, in_place, lift, plain, truth
from lemmacheck.trace.vocabulary import operators, python
from lemmacheck.trace.vocabulary.arithmetic import where
from lemmacheck.trace.vocabulary.indexing import along_first_axes
from lemmacheck.trace.vocabulary.notation import DOMAINS, parse_number

binary, unary, each = operators.binary, operators.unary, python.counted
literal = lru_cache(maxsize=4096)(parse_number)
_SETTLED = {int, bool, str, Fraction, type(None), ModuleType, FunctionType, BuiltinFunctionType, type, np.ufunc}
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


def attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, np.ndarray | np.generic) or (isinstance(owner, int | Fraction) and not hasattr(owner, name)):
        owner = lift(owner)
    if isinstance(member := getattr(type(owner), name, None), property) and not isinstance(owner, Traced | Fraction):
        return follow(member.fget)(owner)
    value = getattr(owner, name)
    if type(value) in _SETTLED or callable(value) or isinstance(value, Traced):
        return value
    if isinstance(owner, ModuleType):
        return imported(value, name, owner)
    if rounded(value, depth=1):
        for base in (owner if isinstance(owner, type) else type(owner)).__mro__:
            if vars(base).get(name) is value:
                return imported(value, name, base)
    return lift(value) if isinstance(value, np.ndarray) else value


def call(function: Any, site: Any) -> Any:
    current().tick()
    return follow(function, site)


def adversary(function: Any, later: Later) -> Any:
    """A domain's adversary is no part of the statement: it runs on plain floats, when Hypothesis does."""
    return True if meaning_of(function) in DOMAINS else later()


def _numbers(sequence: Any) -> bool:
    return (
        isinstance(sequence, list | tuple | range)
        and len(sequence) > 0
        and all(isinstance(x, Traced | int | Fraction) and np.shape(x) == np.shape(sequence[0]) for x in sequence)
    )


def item(container: Any, key: Any) -> Any:
    if isinstance(container, Traced | np.ndarray):
        return plain(lift(container)[key])
    if isinstance(key, Traced) and not key.shape and key.kind <= INT and key.varies and _numbers(container):
        table = lift(container)
        found = table[key]
        if found.shape:  # in Python this is the list's own array, and no copy
            found.borrowed = lambda: np.array_equal(lift(container).cells, table.cells)
        return found
    return container[key]


class Items:
    """The target of an assignment to `container[key]`."""

    def __init__(self, container: Any) -> None:
        current().forbid_in_branch("An assignment to an item or an attribute")
        if isinstance(container, np.ndarray):
            raise ClaimError("This writes to an array from outside the claim. Work on a .copy().")
        self.container = container

    def __getitem__(self, key: Any) -> Any:
        return item(self.container, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        items = self.container
        if (
            isinstance(items, list)
            and isinstance(key, Traced)
            and key.varies
            and _numbers(items)
            and not np.shape(items[0])
        ):
            table = lift([*items, value])[:-1]
            table[key] = value
            items[:] = table
        else:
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
    if isinstance(target, Traced | int | Fraction | float | np.generic | np.ndarray):
        return in_place(target, binary(op, target, value))
    if isinstance(target, list | dict | set):
        current().forbid_in_branch("A change to a container")
    return operators.python_in_place(op, target, value)


def update(target: Items, key: Any, op: str, later: Later) -> None:
    array = target.container
    if isinstance(array, Traced) and isinstance(key, Traced) and key.kind == BOOL and key.varies:
        array.write(Ellipsis, where(along_first_axes(key, array), binary(op, array, lift(later()).item()), array))
        return
    old = target[key]
    target[key] = binary(op, old, later()) if isinstance(array, Traced) else augmented(op, old, later())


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


def _under(condition: Traced, build: Later) -> Any:
    """Run code whose effect counts only where a condition on the variables says so."""
    tracer = current()
    tracer.branches += 1
    try:
        if tracer.branches > 24:
            bool(condition)  # a recursion that only the values of sizes can end
        return build()
    except Exception:
        if set(condition.variables) <= set(tracer.sizable):
            bool(condition)  # Python would not have come here at every size, so read each size by itself
        raise
    finally:
        tracer.branches -= 1


def _select(condition: Traced, a: Any, b: Any) -> Any:
    if isinstance(a, tuple | list) and type(a) is type(b) and len(a) == len(b):
        return type(a)(_select(condition, x, y) for x, y in zip(a, b))
    if not isinstance(a, Traced | int | Fraction) or not isinstance(b, Traced | int | Fraction):
        return a if condition else b
    first, second = lift(a), lift(b)
    if first.shape != second.shape and (first.kind, second.kind) != (BOOL, BOOL):
        return a if condition else b
    if first.shape and second.shape and first.shape != second.shape:
        return a if condition else b
    result = where(condition.reshape(()), first, second)
    if result.shape:  # in Python this is one of the two arrays itself
        before = first.node, second.node
        result = Traced.of(result.cells, result.kind, lambda: (first.node, second.node) == before)
    return result


def choose(condition: Any, if_true: Later, if_false: Later) -> Any:
    if not _undecided(condition):
        return if_true() if condition else if_false()
    return _under(condition, lambda: _select(condition, if_true(), if_false()))


def connect(is_or: bool, first: Any, *rest: Later) -> Any:
    """`first or ...` and `first and ...`."""
    if not rest:
        return first

    def others() -> Any:
        return connect(is_or, rest[0](), *rest[1:])

    if not _undecided(first):
        return first if bool(first) == is_or else others()
    second = _under(first, others)
    if first.kind == BOOL and (isinstance(second, bool) or getattr(second, "kind", None) == BOOL):
        return first | second if is_or else first & second
    return _select(first, first, second) if is_or else _select(first, second, first)


def compare(ops: tuple[str, ...], site: Any, concluding: bool, left: Any, right: Any, *rest: Later) -> Any:
    line, texts = site
    first = operators.compare(ops[0], left, right, texts, line, keep_sides=concluding and not rest)
    if not rest:
        return first
    return connect(False, first, lambda: compare(ops[1:], (line, texts[1:]), False, right, rest[0](), *rest[1:]))
