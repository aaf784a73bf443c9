"""Python's builtins and itertools."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import INT, REAL
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.trace.contents import compared
from lemmacheck.trace.effects import GENERATOR, Moment
from lemmacheck.trace.registry import reads
from lemmacheck.trace.scalars import as_python, chosen, computed, from_numpy
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import PartialArray, Traced, cast, dispatched, infinite, known, lift, plain
from lemmacheck.trace.vocabulary import arithmetic, reductions
from lemmacheck.trace.vocabulary.indexing import one_of
from lemmacheck.trace.vocabulary.notation import parse_number
from lemmacheck.trace.vocabulary.operators import binary
from lemmacheck.trace.vocabulary.structure import astype

T = TypeVar("T")
_FIRST_TYPE = "np.{} would round every result to the type of the first. Return floats throughout, as in max(0.0, x)."


def counted(iterable: Iterable[T]) -> Iterator[T]:
    tick = current().tick
    for value in iterable:
        tick()
        yield value


def _number(value: object, name: str) -> Traced:
    x = lift(value)
    if x.size != 1:
        raise ClaimError(f"Python's {name} cannot take an array of shape {x.shape} here. Use NumPy's function for it.")
    return x.reshape(()) if x.shape else x


def _fold(op: str, whole: Callable[..., Traced], default: int) -> Callable[..., object]:
    def fold(iterable: Any, start: object = default) -> object:
        items = iterable if isinstance(iterable, Traced) else list(counted(iterable))
        alike = isinstance(items, Traced) or (
            len(items) > 2 and all(isinstance(x, Traced) and x.shape == items[0].shape for x in items)
        )
        if alike and len(items) and not (isinstance(start, bool | Traced) and lift(start).kind < INT):
            result = computed(whole(items, 0), [items] if isinstance(items, Traced) else items)
            return result if type(start) is int and start == default else binary(op, start, result)
        return reduce(partial(binary, op), items, start)

    return fold


reads("builtins.sum math.fsum")(_fold("+", reductions.total, 0))
reads("math.prod")(_fold("*", reductions.product, 1))


def _ordering(keys: list[Any], *, ties_matter: bool) -> None:
    """Before Python itself orders constants."""
    current().spend(len(keys) / 2)
    if not all(isinstance(key, int | Fraction) for key in keys):
        compared(*keys)
    elif ties_matter and any(isinstance(key, Fraction) for key in keys):
        current().rounding.step("argsort", [keys], ())


def _extreme(
    python: Any, pair: Callable[..., object], whole: Callable[..., Traced], arg: Callable[..., Traced]
) -> Callable[..., object]:
    def extreme(*args: Any, key: object = None, **options: object) -> object:
        if len(args) == 1 and isinstance(args[0], Traced) and args[0].ndim == 1 and args[0].size and key is None:
            return whole(args[0])
        items = list(counted(args[0])) if len(args) == 1 else list(args)
        keys = items if key is None else [current().follow(key)(x) for x in items]
        if key is None and any(isinstance(x, PartialArray) for x in keys):
            return reduce(partial(dispatched, pair), keys)
        if not any(isinstance(x, Traced | PartialArray | float) for x in keys):
            _ordering(keys, ties_matter=key is not None)
            return items[keys.index(python(keys))] if items else python(items, **options)
        keys = [x if infinite(x) else _number(x, python.__name__) for x in keys]
        if key is None:
            return chosen(whole(keys) if len(keys) > 3 and not any(map(infinite, keys)) else reduce(pair, keys), items)
        return one_of(items, arg(keys))

    return extreme


reads("builtins.max")(_extreme(max, arithmetic.maximum, reductions.largest, reductions.argmax))
reads("builtins.min")(_extreme(min, arithmetic.minimum, reductions.least, reductions.argmin))


@dataclass
class Last:
    """The argument of an `all` or an `any` whose result a function returns, or a claim assumes."""

    items: Iterator[Any]
    called: Moment | None
    """When that function was called, since nothing that it made is used again. None if the result settles the claim."""


def _quantifier(decisive: bool, whole: Callable[..., Traced], name: str) -> Callable[..., object]:
    """Python stops at the first decisive item, so all that comes after an undecided one is a branch."""

    def quantifier(iterable: Any) -> object:
        if isinstance(iterable, Traced) and iterable.ndim == 1:
            return as_python(whole(iterable))
        effects = current().effects
        undecided: list[Traced] = []
        empty, in_branch = True, False
        with effects.period() as now, contextlib.ExitStack() as rest:
            items, start = (iterable.items, iterable.called) if isinstance(iterable, Last) else (iterable, now)
            for value in counted(items):
                empty = False
                if not isinstance(plain(value), Traced):
                    if bool(plain(value)) == decisive:
                        return decisive
                    continue
                undecided.append(astype(_number(value, name), bool))
                if not in_branch and undecided[-1].varies:
                    since = effects.since if start is None else start.time if effects.is_sealed(start) else None
                    rest.enter_context(effects.branch(GENERATOR, lambda: whole(undecided) != decisive, since))
                    in_branch = True
        return as_python(whole(undecided)) if undecided or empty else not decisive

    return quantifier


reads("builtins.all")(_quantifier(False, reductions.every, "all"))
reads("builtins.any")(_quantifier(True, reductions.some, "any"))


def _sort_of(x: object) -> object:
    """A key that is equal for two numbers of the same type, and different for any two arrays."""
    if not isinstance(x, Traced):
        return type(x)
    return id(x) if x.shape or x.is_array else (x.kind, x.python, x.mixed)


@reads("builtins.sorted")
def ordered(iterable: Any, *, key: object = None, reverse: bool = False) -> list[object]:
    items, made = list(counted(iterable)), current().effects.made
    keys = items if key is None else [current().follow(key)(x) for x in items]
    if not any(isinstance(x, Traced | PartialArray | float) for x in keys):
        _ordering(keys, ties_matter=key is not None)
        return made([items[i] for i in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)])
    values = lift([_number(x, "sorted") for x in keys])
    if key is None:
        examples = list({_sort_of(x): x for x in items}.values())
        return made([chosen(x, examples) for x in reductions.sort(values)[:: -1 if reverse else 1]])
    return made([one_of(items, lift(index)) for index in reductions.argsort(-values if reverse else values)])


@reads("builtins.float")
def as_float(x: object = 0) -> object:
    if isinstance(x, str):
        return float(x) if x.strip().lstrip("+-").lower() in ("inf", "infinity") else parse_number(x)
    return x if infinite(x) else as_python(cast(_number(x, "float"), REAL))


@reads("builtins.int")
def as_int(x: object = 0, *base: int) -> object:
    return int(x, *base) if isinstance(x, str) else as_python(astype(_number(x, "int"), int))


@reads("builtins.bool")
def as_bool(x: object = False) -> object:
    return as_python(astype(_number(x, "bool"), bool)) if isinstance(x, Traced | float) else bool(x)


@reads("builtins.round")
def python_round(number: object, ndigits: object = None) -> object:
    x = _number(number, "round")
    if ndigits is None:
        return as_python(cast(arithmetic.rounding(x), INT))
    return computed(arithmetic.rounding(x, ndigits), [number])


@reads("fractions.Fraction")
def fraction(numerator: object = 0, denominator: object = 1) -> object:
    current().saw_fraction = True
    return parse_number(numerator) if isinstance(numerator, str) else as_python(binary("/", numerator, denominator))


@reads("builtins.range")
def counted_range(*args: Any) -> range:
    steps = range(*map(operator.index, args))
    if steps[limits.ROUNDS :]:
        raise TooLarge(f"{steps} passes the limit of {limits.ROUNDS:,} rounds. Use smaller sizes, or a closed form.")
    return steps


reads("builtins.len")(len)
reads("errstate")(lambda **options: contextlib.nullcontext())
reads("ndindex")(lambda *shape: current().watched(counted(np.ndindex(*known(shape)))))


def _iterator(name: str) -> Callable[..., object]:
    """These can go on for ever, so every item counts as a round."""
    function, calls_back = getattr(itertools, name), name in ("starmap", "takewhile", "dropwhile", "filterfalse")

    def iterate(*args: object, **options: object) -> Any:
        args = (current().follow(args[0]), *args[1:]) if calls_back else args
        current().reserve(known(options.get("repeat", 0)))
        items = function(*args, **{option: known(value) for option, value in options.items()})
        return current().watched(counted(items))

    return iterate


for _name in (
    "product permutations combinations combinations_with_replacement count cycle repeat starmap takewhile "
    "dropwhile filterfalse"
).split():
    reads(f"itertools.{_name}")(_iterator(_name))


@reads("itertools.accumulate")
def accumulate(iterable: Any, func: object = operator.add, *, initial: object = None) -> object:
    return current().watched(itertools.accumulate(iterable, current().follow(func), initial=initial))


def _is_widest(first: Traced, results: Iterable[Traced]) -> bool:
    """Whether the first result is, at every point, of a kind that holds all the others."""
    return not first.mixed and all(result.kind <= first.kind for result in results)


@reads("vectorize")
def vectorized(pyfunc: object, otypes: Any = None) -> Callable[..., object]:
    function = current().follow(pyfunc)

    def call(*args: object) -> object:
        arrays = list(map(lift, args))
        grid = np.broadcast(*(x.cells for x in arrays))
        results = [function(*(as_python(Traced.of(c, x.kind)) for c, x in zip(cells, arrays))) for cells in grid]
        if otypes is not None:
            return astype(results, otypes[0]).reshape(grid.shape)
        if len(results) > 1 and not _is_widest(lift(results[0]), map(lift, results)):
            raise ClaimError(_FIRST_TYPE.format("vectorize"))
        return lift(results).reshape(grid.shape)

    return partial(from_numpy, "vectorize", call)


@reads("apply_along_axis")
def apply_along_axis(func1d: object, axis: object, arr: object, *args: object) -> Traced:
    function, x = current().follow(func1d), lift(arr)
    results = []

    def lane(cells: Any) -> Any:
        results.append(lift(function(x.moved(cells), *args)))
        return results[-1].cells

    cells = np.apply_along_axis(lane, known(axis), x.cells)
    if len(results) > 1 and not _is_widest(results[0], results):
        raise ClaimError(_FIRST_TYPE.format("apply_along_axis"))
    return Traced.of(cells.copy(), results[0].kind)
