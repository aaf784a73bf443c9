"""Making arrays and moving their entries about. NumPy itself does the moving, on the cell numbers."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from lemmacheck.core.graph import BOOL, INT, REAL, Kind
from lemmacheck.errors import ClaimError
from lemmacheck.trace.contents import compared
from lemmacheck.trace.registry import reads
from lemmacheck.trace.scalars import as_python
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, known, lift, truth
from lemmacheck.trace.vocabulary.arithmetic import ceil, guard, maximum, power, trunc

_SHAPE = "A shape depends on {}. Use an integer variable, or a constant."


def _kind(dtype: Any) -> Kind:
    dtype = np.dtype(dtype)
    if dtype not in (np.dtype(bool), np.dtype(np.int64), np.dtype(float), np.dtype(object), np.dtype(np.longdouble)):
        raise ClaimError(
            f"The type {dtype} rounds or wraps around, and claims are about real numbers. Use float or int."
        )
    return {"b": BOOL, "i": INT}.get(dtype.kind, REAL)


@reads("ndarray.astype astype")
def astype(x: object, dtype: object) -> Traced:
    x = lift(x)
    kind = x.kind if dtype is None or (dtype is object and x.kind == BOOL) else _kind(dtype)
    return cast(truth(x) if kind == BOOL else trunc(x) if kind == INT else x, kind)


@reads("array")
def array(object: object, dtype: object = None, *, copy: bool = True, ndmin: int = 0) -> Traced:
    x = lift(object)
    if copy or (dtype is not None and _kind(dtype) != x.kind):
        x = astype(x, dtype)
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


reads("asarray asanyarray")(partial(array, copy=False))
reads("copy ndarray.copy")(lambda a: array(a))
reads("float64")(lambda x: array(x, float, copy=False))
reads("int64")(lambda x: array(x, int, copy=False))
reads("bool_")(lambda x: array(x, bool, copy=False))
reads("fromiter")(lambda iterable, dtype: array(list(iterable), dtype))
reads("real")(lift)
reads("shape")(lambda a: lift(a).shape)
reads("ndim")(lambda a: lift(a).ndim)
reads("size")(lambda a, axis=None: lift(a).size if axis is None else lift(a).shape[axis])
reads("ndarray.item")(lambda x: x.reshape(()))
reads("ndarray.flatten")(lambda x: x.ravel().copy())
reads("ndarray.fill")(lambda x, value: x.__setitem__(..., value))


@reads("ndarray.tolist")
def tolist(x: Traced) -> Any:
    return current().effects.made([tolist(row) for row in x]) if x.shape else as_python(x)


def _shape(shape: object) -> tuple[int, ...]:
    shape = known(shape, _SHAPE)
    dims = tuple(lift(n).__index__() for n in (shape if np.ndim(shape) else [shape]))
    current().reserve(prod(dims))
    return dims


@reads("full")
def full(shape: object, fill_value: object, dtype: object = None) -> Traced:
    value = astype(fill_value, dtype)
    return Traced.of(np.broadcast_to(value.cells, _shape(shape)).copy(), value.kind)


def _like(value: object) -> Callable[..., Traced]:
    return lambda a, dtype=None: full(lift(a).shape, value, dtype or lift(a).dtype)


def _unset(shape: object, dtype: object = float) -> Traced:
    """An entry that is read before it is written has no value."""
    return full(shape, cast(lift(0) / 0, _kind(dtype)))


reads("zeros")(lambda shape, dtype=float: full(shape, 0, dtype))
reads("ones")(lambda shape, dtype=float: full(shape, 1, dtype))
reads("empty")(_unset)
reads("zeros_like")(_like(0))
reads("ones_like")(_like(1))
reads("full_like")(lambda a, fill_value, dtype=None: _like(fill_value)(a, dtype))
reads("empty_like")(lambda a, dtype=None: _unset(lift(a).shape, dtype or lift(a).dtype))


def _pattern(function: Any) -> Callable[..., Traced]:
    """A matrix of zeros and ones."""

    def build(N: object, M: object = None, k: object = 0, dtype: object = float) -> Traced:
        rows, columns = _shape((N, N if M is None else M))
        return astype(function(rows, columns, known(k), dtype=int), dtype)

    return build


eye = reads("eye")(_pattern(np.eye))
reads("identity")(lambda n, dtype=float: eye(n, dtype=dtype))
reads("tri")(_pattern(np.tri))


@reads("arange")
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: object = None) -> Traced:
    start, stop = (0, start) if stop is None else (start, stop)
    if all(type(x) is int for x in (start, stop, step)):
        current().reserve(abs((stop - start) // step))
        return astype(np.array(range(start, stop, step)) if step * (stop - start) > 0 else np.arange(0), dtype)
    span = lift(stop) - start
    (count,) = _shape(cast(maximum(ceil(span / step), 0), INT))
    if dtype is not None and _kind(dtype) < REAL:  # NumPy converts the first two entries, and goes on from those
        start, step = astype(start, int), astype(lift(start) + step, int) - astype(start, int)
    return astype(cast(start + step * lift(np.arange(count)), max(span.kind, lift(step).kind)), dtype)


@reads("linspace")
def linspace(start: object, stop: object, num: object = 50, endpoint: bool = True) -> Traced:
    (count,) = _shape(num)
    span = lift(stop) - start
    return start + span * (lift(np.arange(count).reshape(-1, *[1] * span.ndim)) / max(count - endpoint, 1))


reads("logspace")(lambda start, stop, num=50, endpoint=True, base=10: power(base, linspace(start, stop, num, endpoint)))
reads("geomspace")(lambda start, stop, num=50: start * power(lift(stop) / start, linspace(0, 1, num)))


def _mover(function: Any) -> Callable[..., Any]:
    """A NumPy function of one array that only moves its entries, or fills in zeros."""

    def move(x: object, *args: object, **options: object) -> object:
        x, args = lift(x), known(args, _SHAPE)
        if {"K", "A"} & {order.upper() for order in (*args, *options.values()) if isinstance(order, str)}:
            raise ClaimError('order="K" and order="A" depend on the layout of memory. Use order="C" or order="F".')
        if args and function in (np.tile, np.repeat):
            current().reserve(x.size * (prod if function is np.tile else max)(np.ravel(args[0]).tolist()))
        if x.ndim == 1 and function in (np.diag, np.diagflat, np.tril, np.triu):
            current().reserve(x.size**2)
        result = function(x.cells, *args, **{name: known(value) for name, value in options.items()})
        if x.shape and result is x.cells:
            return x
        if isinstance(result, list | tuple):
            return current().effects.made([x.moved(cells) for cells in result])
        if function in (np.reshape, np.ravel) and x.ndim > 1 and np.ndim(result):
            # Whether NumPy gives a view here depends on the layout of its memory, which is not followed.
            before = x.cells.copy()
            return Traced.of(result.copy(), x.kind, lambda: np.array_equal(x.cells, before))
        return x.moved(result)

    return move


for _name in (
    "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to flip flipud fliplr roll diag "
    "diagonal diagflat tril triu tile repeat delete atleast_1d atleast_2d split array_split matrix_transpose"
).split():
    reads(_name)(_mover(getattr(np, _name)))
reads("ndarray.reshape")(lambda x, *shape: _mover(np.reshape)(x, shape[0] if len(shape) == 1 else shape))
reads("ndarray.transpose")(lambda x, *axes: _mover(np.transpose)(x, axes[0] if len(axes) == 1 else axes or None))


def _cells(arrays: Any, kinds: list[Kind], *, nested: bool = False) -> list[Any]:
    found: list[object] = []
    for part in arrays:
        if nested and isinstance(part, list):
            found.append(_cells(part, kinds, nested=True))
        else:
            found.append((x := lift(part)).cells)
            kinds.append(x.kind)
    return found


def _joiner(function: Any) -> Callable[..., Traced]:
    def join(arrays: object, axis: object = ...) -> Traced:
        kinds: list[Kind] = []
        cells = function(_cells(arrays, kinds, nested=function is np.block), *([] if axis is ... else [known(axis)]))
        return Traced.of(cells.copy() if cells.base is not None else cells, max(kinds))

    return join


for _name in ("concatenate", "stack", "vstack", "hstack", "column_stack", "block"):
    reads(_name)(_joiner(getattr(np, _name)))
concatenate, stack = _joiner(np.concatenate), _joiner(np.stack)
reads("append")(lambda arr, values, axis=None: concatenate([arr, values], axis))


@reads("insert")
def insert(arr: object, obj: object, values: object, axis: object = None) -> Traced:
    arr = lift(arr)
    return Traced.of(np.insert(arr.cells, known(obj), astype(values, arr.dtype).cells, known(axis)), arr.kind)


@reads("pad")
def pad(array: object, pad_width: object, mode: str = "constant", constant_values: object = 0) -> Traced:
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        raise ClaimError(f"np.pad is not read with mode={mode!r}. Build the padding with np.concatenate.")
    x, pad_width = lift(array), known(pad_width)
    current().reserve(prod(n + 2 * int(np.max(pad_width)) for n in x.shape))
    options: Any = {"constant_values": astype(constant_values, x.dtype).cells} if mode == "constant" else {}
    return Traced.of(np.pad(x.cells, pad_width, mode, **options), x.kind)  # type: ignore[call-overload]


@reads("fill_diagonal")
def fill_diagonal(a: Traced, val: object) -> None:
    values = lift(val).ravel()
    a[(np.arange(min(a.shape)),) * a.ndim] = values[np.arange(min(a.shape)) % len(values)]


def glued(glue: Any, key: object) -> Traced:
    """`np.r_[key]` or `np.c_[key]`."""
    parts = [
        arange(part.start or 0, part.stop, part.step or 1) if isinstance(part, slice) else lift(part)
        for part in (key if isinstance(key, tuple) else (key,))
    ]
    return Traced.of(glue[tuple(part.cells for part in parts)], max(part.kind for part in parts))


@reads("meshgrid")
def meshgrid(*xi: object, indexing: Any = "xy") -> list[Traced]:
    axes = list(map(lift, xi))
    current().reserve(prod(x.size for x in axes))
    return [Traced.of(grid, x.kind) for grid, x in zip(np.meshgrid(*(x.cells for x in axes), indexing=indexing), axes)]


def _on_constants(function: Any) -> Callable[..., Any]:
    """A NumPy function that is exact on integers, and whose result has a shape that depends on their values."""

    def call(*args: object, **options: object) -> object:
        advice = f"The shape of np.{function.__name__}'s result depends on {{}}. Keep the shape, with np.where."
        args = known(args, advice)
        compared(np.ravel(args[0]).tolist() if function is np.unique else None)
        if function is np.indices:
            _shape(args[0])
        elif "indices" in function.__name__:
            _shape((args[0],) * 2)
        result = function(*args, **{name: known(value, advice) for name, value in options.items()})
        return tuple(map(lift, result)) if isinstance(result, tuple) else lift(result)

    return call


for _name in "triu_indices tril_indices diag_indices indices ix_ nonzero flatnonzero unique".split():
    reads(_name)(_on_constants(getattr(np, _name)))


@reads("unravel_index")
def unravel_index(indices: object, shape: object) -> tuple[Any, ...]:
    flat, dims = lift(indices), _shape(shape)
    flat = guard((flat >= 0) & (flat < prod(dims)), flat)
    return tuple(flat // prod(dims[k + 1 :]) % n for k, n in enumerate(dims))
