"""Python's builtins and itertools."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from lemmacheck import limits
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.trace.registry import reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import INT, REAL, Traced, Unusual, cast, dispatched, infinite, known, lift, plain
from lemmacheck.trace.vocabulary import arithmetic, reductions
from lemmacheck.trace.vocabulary.indexing import one_of
from lemmacheck.trace.vocabulary.notation import parse_number
from lemmacheck.trace.vocabulary.operators import binary
from lemmacheck.trace.vocabulary.structure import astype

_FIRST_TYPE = "np.{} would round every result to the type of the first. Return floats throughout."


def counted(iterable: Iterable[Any]) -> Iterator[Any]:
    tick = current().tick
    for value in iterable:
        tick()
        yield value


def _number(value: Any, name: str) -> Traced:
    x = lift(value)
    if x.size != 1:
        raise ClaimError(f"Python's {name} cannot take an array of shape {x.shape} here. Use NumPy's function for it.")
    return x.reshape(()) if x.shape else x


def _fold(op: str, whole: Callable[..., Any], default: int) -> Callable[..., Any]:
    def fold(iterable: Any, start: Any = default) -> Any:
        items = iterable if isinstance(iterable, Traced) else list(counted(iterable))
        if isinstance(items, Traced) or (
            len(items) > 2 and all(isinstance(x, Traced) and x.shape == items[0].shape for x in items)
        ):
            result = whole(items, 0)
            return result if type(start) is int and start == default else binary(op, start, plain(result))
        return reduce(partial(binary, op), items, start)

    return fold


reads("builtins.sum math.fsum")(_fold("+", reductions.total, 0))
reads("math.prod")(_fold("*", reductions.product, 1))


def _extreme(python: Any, pair: Callable[..., Any], whole: Callable[..., Any], arg: Callable[..., Any]) -> Any:
    def extreme(*args: Any, key: Any = None, **options: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Traced) and args[0].ndim == 1 and args[0].size and key is None:
            return whole(args[0])
        items = list(counted(args[0])) if len(args) == 1 else list(args)
        keys = items if key is None else [current().follow(key)(x) for x in items]
        if key is None and any(isinstance(x, Unusual) for x in keys):
            return reduce(partial(dispatched, pair), keys)
        if not any(isinstance(x, Traced | Unusual | float) for x in keys):
            current().rounding.order(keys if key is not None or not all(map(np.isscalar, keys)) else ())
            return items[keys.index(python(keys))] if items else python(items, **options)
        keys = [x if infinite(x) else _number(x, python.__name__) for x in keys]
        if key is None:
            return whole(keys) if len(keys) > 3 and not any(map(infinite, keys)) else reduce(pair, keys)
        return one_of(items, arg(keys))

    return extreme


reads("builtins.max")(_extreme(max, arithmetic.maximum, reductions.largest, reductions.argmax))
reads("builtins.min")(_extreme(min, arithmetic.minimum, reductions.least, reductions.argmin))


def _quantifier(decisive: bool, whole: Callable[..., Any], name: str) -> Callable[..., Any]:
    def quantifier(iterable: Any) -> Any:
        if isinstance(iterable, Traced) and iterable.ndim == 1:
            return whole(iterable)
        undecided, empty = [], True
        for value in counted(iterable):
            empty = False
            if isinstance(value, Traced):
                undecided.append(astype(_number(value, name), bool))
            elif bool(value) == decisive:
                return decisive
        return whole(undecided) if undecided or empty else not decisive

    return quantifier


reads("builtins.all")(_quantifier(False, reductions.every, "all"))
reads("builtins.any")(_quantifier(True, reductions.some, "any"))


@reads("builtins.sorted")
def ordered(iterable: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(counted(iterable))
    keys = items if key is None else [current().follow(key)(x) for x in items]
    if not any(isinstance(x, Traced | Unusual | float) for x in keys):
        current().rounding.order(keys)
        current().spend(len(keys))
        return [items[i] for i in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]
    values = lift([_number(x, "sorted") for x in keys])
    if key is None:
        return list(reductions.sort(values)[:: -1 if reverse else 1])
    return [one_of(items, lift(index)) for index in reductions.argsort(-values if reverse else values)]


@reads("builtins.float")
def as_float(x: Any = 0) -> Any:
    if isinstance(x, str):
        return float(x) if x.strip().lstrip("+-").lower() in ("inf", "infinity") else parse_number(x)
    return x if infinite(x) else cast(_number(x, "float"), REAL)


@reads("builtins.int")
def as_int(x: Any = 0, *base: int) -> Any:
    return int(x, *base) if isinstance(x, str) else astype(_number(x, "int"), int)


@reads("builtins.bool")
def as_bool(x: Any = False) -> Any:
    return astype(_number(x, "bool"), bool) if isinstance(x, Traced | float) else bool(x)


@reads("builtins.round")
def rounded(number: Any, ndigits: Any = None) -> Any:
    x = _number(number, "round")
    return cast(arithmetic.rounding(x), INT) if ndigits is None else arithmetic.rounding(x, ndigits)


@reads("fractions.Fraction")
def fraction(numerator: Any = 0, denominator: Any = 1) -> Any:
    return parse_number(numerator) if isinstance(numerator, str) else binary("/", numerator, denominator)


@reads("builtins.range")
def counted_range(*args: Any) -> range:
    steps = range(*map(operator.index, args))
    if steps[limits.ROUNDS :]:
        raise TooLarge(f"{steps} passes the limit of {limits.ROUNDS:,} rounds. Use smaller sizes, or a closed form.")
    return steps


def _stand_in(value: Any) -> Any:
    """What the value would be on plain floats, for a question about its type."""
    if isinstance(value, Traced):
        return np.zeros(0, value.dtype) if value.shape else (False, 0, np.float64(0))[value.kind]
    return np.float64(0) if isinstance(value, Fraction) else value


reads("builtins.isinstance")(lambda value, types: isinstance(_stand_in(value), types))
reads("builtins.hasattr")(lambda value, name: hasattr(_stand_in(value), name))
reads("builtins.len")(len)
reads("builtins.print")(lambda *args, **options: None)
reads("errstate")(lambda **options: contextlib.nullcontext())
reads("ndindex")(lambda *shape: counted(np.ndindex(*known(shape))))


def _iterator(name: str) -> Callable[..., Any]:
    """These can go on for ever, so every item counts as a round."""
    function, calls_back = getattr(itertools, name), name in ("starmap", "takewhile", "dropwhile", "filterfalse")

    def iterate(*args: Any, **options: Any) -> Any:
        args = (current().follow(args[0]), *args[1:]) if calls_back else args
        current().reserve(known(options.get("repeat", 0)))
        return counted(function(*args, **{option: known(value) for option, value in options.items()}))

    return iterate


for _name in (
    "product permutations combinations combinations_with_replacement count cycle repeat starmap takewhile "
    "dropwhile filterfalse"
).split():
    reads(f"itertools.{_name}")(_iterator(_name))


@reads("itertools.accumulate")
def accumulate(iterable: Any, func: Any = operator.add, *, initial: Any = None) -> Any:
    return itertools.accumulate(iterable, current().follow(func), initial=initial)


def cached(function: Callable[..., Any]) -> Callable[..., Any]:
    """`functools.cache` for one run, which passes traced arguments straight through."""
    results: dict[Any, Any] = {}

    def call(*args: Any, **options: Any) -> Any:
        if options or not all(isinstance(arg, int | str | Fraction) for arg in args):
            return function(*args, **options)
        if args not in results:
            results[args] = function(*args)
        return results[args]

    return call


@reads("vectorize")
def vectorized(pyfunc: Any, otypes: Any = None) -> Callable[..., Any]:
    function = current().follow(pyfunc)

    def call(*args: Any) -> Any:
        arrays = list(map(lift, args))
        grid = np.broadcast(*(x.cells for x in arrays))
        results = [function(*(plain(Traced.of(c, x.kind)) for c, x in zip(cells, arrays))) for cells in grid]
        if otypes is not None:
            return astype(results, otypes[0]).reshape(grid.shape)
        if any(lift(result).kind > lift(results[0]).kind for result in results):
            raise ClaimError(_FIRST_TYPE.format("vectorize"))
        return lift(results).reshape(grid.shape)

    return call


@reads("apply_along_axis")
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any) -> Any:
    function, x = current().follow(func1d), lift(arr)
    kinds = []

    def lane(cells: Any) -> Any:
        result = lift(function(Traced.of(cells, x.kind, x.borrowed), *args))
        kinds.append(result.kind)
        return result.cells

    cells = np.apply_along_axis(lane, known(axis), x.cells)
    if max(kinds) > kinds[0]:
        raise ClaimError(_FIRST_TYPE.format("apply_along_axis"))
    return Traced.of(cells, kinds[0])
