"""Reading and writing entries, also at an index that is itself a variable."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, TypeGuard

import numpy as np

from lemmacheck.core.graph import BOOL, INT, REAL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import reads
from lemmacheck.trace.scalars import chosen
from lemmacheck.trace.tracer import Cells, current
from lemmacheck.trace.value import Traced, cast, in_numpy, known, lift, make, plain
from lemmacheck.trace.vocabulary.arithmetic import clip, where
from lemmacheck.trace.vocabulary.partial_arrays import Selection, select


def _parts(key: object) -> tuple[list[Any], list[int]]:
    """The parts of a key, and which of them depend on the variables."""
    parts, varying = [], []
    for k, part in enumerate(key if isinstance(key, tuple) else (key,)):
        if isinstance(part, list | tuple) and part:
            part = lift(part)
        if isinstance(part, Traced) and part.varies:
            if part.kind == REAL:
                part.__index__()
            if part.kind == BOOL:
                part.concrete(
                    "The number of entries that this mask selects depends on {}. "
                    "Keep the shape, with np.where(mask, x, 0)."
                )
            varying.append(k)
        else:
            part = known(part)
        parts.append(part)
    return parts, varying


def _take(table: Traced, index: Traced) -> Traced:
    if not table.size:
        raise IndexError("an empty array has no entry at any index")
    return make("take", (table, index), index.shape, table.kind)


def _options(array: Cells, parts: list[Any], varying: list[int]) -> tuple[Any, Traced]:
    """`array[key]` for each value that the varying parts could have, stacked; and which one each entry takes."""
    widths = [0 if p is None or p is Ellipsis else p.ndim if _is_mask(p) else 1 for p in parts]
    if (gap := next((k for k, p in enumerate(parts) if p is Ellipsis), None)) is not None:
        widths[gap] = array.ndim - sum(widths)
    if sum(widths) > array.ndim:
        raise IndexError(f"too many indices for an array of shape {array.shape}")
    axes = {k: sum(widths[:k]) for k in varying}

    def at(source: Any, values: Any) -> Any:
        filled = dict(zip(varying, values))
        return source[tuple(np.broadcast_to(filled[k], p.shape) if k in filled else p for k, p in enumerate(parts))]

    lengths = [array.shape[axis] for axis in axes.values()]
    current().reserve(prod(lengths) * np.size(at(array, [0] * len(varying))))
    table = np.array([at(array, values) for values in product(*map(range, lengths))])
    choice: Any = None
    for (k, axis), length in zip(axes.items(), lengths):
        index = _take(lift(np.arange(length)), parts[k])  # checks the range, and counts negatives from the end
        if index.shape:
            # Lay the entries of the index out as NumPy lays out the result.
            shape = (*array.shape[:axis], index.size, *array.shape[axis + 1 :])
            ruler = np.broadcast_to(index.cells.reshape(-1, *[1] * (array.ndim - axis - 1)), shape)
            own = np.arange(index.size).reshape(index.shape)
            index = Traced.of(at(ruler, [own if j == k else 0 for j in varying]), index.kind)
        choice = index if choice is None else choice * length + index
    return table, choice


def _is_mask(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == bool


@reads("operator.getitem")
def read(x: Any, key: object) -> Any:
    if not isinstance(x, Traced):
        return x[key]
    if type(key) is int:
        return x.moved(x.cells[key])
    if _masks(key) and not key.sizable:
        return select(x, key)
    parts, varying = _parts(key)
    if not varying:
        return x.moved(x.cells[tuple(parts)])
    if x.ndim == len(parts) == 1:
        return _take(x, parts[0])
    if x.ndim == len(parts) and sum(type(part) is int for part in parts) == x.ndim - 1 and len(varying) == 1:
        lane = x.cells[tuple(part if type(part) is int else slice(None) for part in parts)]
        return _take(Traced.of(lane, x.kind), parts[varying[0]])
    table, choice = _options(x.cells, parts, varying)
    size = table[0].size
    flat = choice * size + lift(np.arange(size).reshape(table.shape[1:])) if table.ndim > 1 else choice
    result = _take(Traced.of(table.ravel(), x.kind), flat)
    if result.shape and not any(np.ndim(part) for part in parts if not isinstance(part, slice)):  # NumPy gives a view
        return Traced.of(result.cells, x.kind, lambda: np.array_equal(_options(x.cells, parts, varying)[0], table))
    return result


def _masks(key: object) -> TypeGuard[Traced]:
    """Whether a key is a mask that depends on the variables."""
    return isinstance(key, Traced) and key.kind == BOOL and bool(key.shape) and key.varies


def _along_first_axes(mask: Traced, x: Traced) -> Traced:
    """A mask, shaped to broadcast against the array that it indexes."""
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    return mask[(..., *[None] * (x.ndim - mask.ndim))]


@reads("operator.setitem")
def write(x: Any, key: object, value: object) -> None:
    if not isinstance(x, Traced):
        current().effects.changing(x, "An assignment to an item")
        x[key] = value
        return
    if not x.shape:
        raise ClaimError("A single number has no entries to assign to. Make an array first, as with np.zeros.")
    if isinstance(value, Selection) and _masks(key) and key.node == value.mask.node and key.shape == x.shape:
        x.write(Ellipsis, where(key, value.values, x))
        return
    value = lift(value)
    if not isinstance(plain(value), Traced) and plain(value) in (0, 1):  # these fit any kind of array
        value = cast(value, x.kind)
    if _masks(key) and not value.shape:
        x.write(Ellipsis, where(_along_first_axes(key, x), value, x))
        return
    parts, varying = _parts(key)
    if not varying:
        x.write(tuple(parts), value)
        return
    if type(parts[0]) is int and not any(np.ndim(part) for part in parts if not isinstance(part, slice)):
        write(x[parts[0]], tuple(parts[1:]), value)  # in a loop over the rows, only this one is looked at
        return
    table, choice = _options(np.arange(x.size).reshape(x.shape), parts, varying)
    values = np.broadcast_to(value.cells, table.shape[1:]).flatten()
    table, options = table.reshape(len(table), -1), lift(np.arange(len(table))[:, None])
    # With an array of indices the entries are written in turn, so that the last of equal indices wins.
    steps: Any = [(slice(None), choice)]
    if choice.shape:
        steps = [(slice(r, r + 1), Traced.of(cell, choice.kind)) for r, cell in enumerate(choice.cells.ravel())]
    for columns, taken in steps:
        cells = np.unravel_index(table[:, columns], x.shape)
        x.write(cells, where(taken == options, Traced.of(values[columns], value.kind), x[cells]))


def update(x: Traced, key: object, change: Callable[[object], object]) -> None:
    """`x[key] = change(x[key])`."""
    if not _masks(key) or key.sizable:
        write(x, key, change(read(x, key)))
    else:
        mask = in_numpy("broadcast_to", _along_first_axes(key, x), x.shape).copy()
        write(x, mask, change(select(x, mask)))


def scatter(step: Callable[..., Any], x: object, key: object, values: object) -> None:
    """`ufunc.at`: unlike `x[key] += values`, it counts an index as often as it occurs."""
    parts = [lift(part) for part in (key if isinstance(key, tuple) else (key,))]
    if not isinstance(x, Traced) or any(part.kind != INT for part in parts):
        raise ClaimError("ufunc.at is read for an array of the claim and integer indices. Write it as a loop.")
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    parts = [in_numpy("broadcast_to", part, shape).copy() for part in parts]
    values = in_numpy("broadcast_to", values, shape + x.shape[len(parts) :]).copy()
    for k in np.ndindex(*shape):
        index = tuple(part[k] for part in parts)
        x[index] = step(x[index], values[k])


def one_of(options: Sequence[object], index: Traced) -> object:
    """`options[index]` for a Python sequence. Where the options are not alike, the index must be a size."""
    first = options[0] if options else None
    if index.shape or index.kind == REAL or not index.varies:
        return options[index.__index__()]
    if type(first) is tuple and all(type(other) is tuple and len(other) == len(first) for other in options):
        return tuple(one_of(column, index) for column in zip(*options))
    shapes = {getattr(x, "shape", ()) if isinstance(x, Traced | int | Fraction) else None for x in options}
    if len(shapes) != 1 or None in shapes:
        return options[index.__index__()]
    options = list(options)
    table = lift(options)
    found = table[cast(index, INT)]
    if found.shape:  # in Python this is one of the arrays itself, and no copy
        found.borrowed = lambda: np.array_equal(lift(options).cells, table.cells)
    return chosen(found, options)


@reads("interp")
def interp(x: object, xp: object, fp: object) -> Traced:
    x, xp, fp = lift(x), lift(xp), cast(lift(fp), REAL)
    if xp.ndim != 1 or xp.shape != fp.shape or len(xp) < 2:
        raise ClaimError(f"np.interp needs two vectors of two or more knots, and these have {xp.shape} and {fp.shape}.")
    right = in_numpy("searchsorted", xp, x, side="right")
    k = clip(right, 1, len(xp) - 1)
    inside = fp[k - 1] + (x - xp[k - 1]) * (fp[k] - fp[k - 1]) / (xp[k] - xp[k - 1])
    return where(right == 0, fp[0], where(right == len(xp), fp[-1], inside))


@reads("take")
def take(a: object, indices: object, axis: object = None) -> Traced:
    a, index = lift(a).ravel() if axis is None else lift(a), lift(indices)
    return a[(*[slice(None)] * (known(axis or 0) % a.ndim), cast(index, max(index.kind, INT)))].copy()


@reads("take_along_axis")
def take_along_axis(arr: object, indices: object, axis: object = -1) -> Traced:
    key: list[Any] = list(np.indices(lift(arr).shape, sparse=True))
    key[known(axis)] = lift(indices)
    return lift(arr)[tuple(key)]
