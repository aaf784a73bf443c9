"""Reading and writing entries, also at an index that is itself a variable."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import BOOL, REAL, Traced, cast, known, lift, make, plain
from lemmacheck.trace.vocabulary.arithmetic import where


def _parts(key: Any) -> tuple[list[Any], list[int]]:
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
                    "Keep the shape: write np.sum(np.where(mask, x, 0)) for x[mask].sum()."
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


def _options(array: Any, parts: list[Any], varying: list[int]) -> tuple[Any, Traced]:
    """`array[key]` for each value that the varying parts could have, stacked; and which one each entry takes."""
    widths = [0 if p is None or p is Ellipsis else p.ndim if _is_mask(p) else 1 for p in parts]
    if (gap := next((k for k, p in enumerate(parts) if p is Ellipsis), None)) is not None:
        widths[gap] = array.ndim - sum(widths)
    if sum(widths) > array.ndim:
        raise IndexError(f"too many indices for an array of shape {array.shape}")
    axes = {k: sum(widths[:k]) for k in varying}

    def select(source: Any, values: Any) -> Any:
        filled = dict(zip(varying, values))
        return source[tuple(np.broadcast_to(filled[k], p.shape) if k in filled else p for k, p in enumerate(parts))]

    lengths = [array.shape[axis] for axis in axes.values()]
    current().reserve(prod(lengths) * np.size(select(array, [0] * len(varying))))
    table = np.array([select(array, values) for values in product(*map(range, lengths))])
    choice: Any = None
    for (k, axis), length in zip(axes.items(), lengths):
        index = _take(lift(np.arange(length)), parts[k])  # checks the range, and counts negatives from the end
        if index.shape:
            # Lay the entries of the index out as NumPy lays out the result.
            shape = (*array.shape[:axis], index.size, *array.shape[axis + 1 :])
            ruler = np.broadcast_to(index.cells.reshape(-1, *[1] * (array.ndim - axis - 1)), shape)
            own = np.arange(index.size).reshape(index.shape)
            index = Traced.of(select(ruler, [own if j == k else 0 for j in varying]), index.kind)
        choice = index if choice is None else choice * length + index
    return table, choice


def _is_mask(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == bool


@reads("operator.getitem")
def read(x: Any, key: Any) -> Any:
    if not isinstance(x, Traced):
        return x[key]
    if type(key) is int:
        return Traced.of(x.cells[key], x.kind, x.borrowed)
    parts, varying = _parts(key)
    if not varying:
        cells = x.cells[tuple(parts)]
        return Traced.of(cells, x.kind, x.borrowed if x.borrowed and np.may_share_memory(cells, x.cells) else None)
    if x.ndim == len(parts) == 1:
        return _take(x, parts[0])
    table, choice = _options(x.cells, parts, varying)
    size = table[0].size
    flat = choice * size + lift(np.arange(size).reshape(table.shape[1:])) if table.ndim > 1 else choice
    result = _take(Traced.of(table.ravel(), x.kind), flat)
    if result.shape and not any(np.ndim(part) for part in parts if not isinstance(part, slice)):  # NumPy gives a view
        return Traced.of(result.cells, x.kind, lambda: np.array_equal(_options(x.cells, parts, varying)[0], table))
    return result


def along_first_axes(mask: Traced, x: Traced) -> Any:
    """A mask, shaped to broadcast against the array that it indexes."""
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    return mask[(..., *[None] * (x.ndim - mask.ndim))]


@reads("operator.setitem")
def write(x: Any, key: Any, value: Any) -> None:
    if not isinstance(x, Traced):
        x[key] = value
        return
    if not x.shape:
        raise ClaimError("A single number has no entries to assign to. Make an array first, as with np.zeros.")
    value = lift(value)
    if not isinstance(plain(value), Traced) and plain(value) in (0, 1):  # these fit any kind of array
        value = cast(value, x.kind)
    if isinstance(key, Traced) and key.kind == BOOL and key.varies and not value.shape:
        x.write(Ellipsis, where(along_first_axes(key, x), value, x))
        return
    parts, varying = _parts(key)
    if not varying:
        x.write(tuple(parts), value)
        return
    table, choice = _options(np.arange(x.size).reshape(x.shape), parts, varying)
    values = np.broadcast_to(value.cells, table.shape[1:]).ravel()
    table, options = table.reshape(len(table), -1), lift(np.arange(len(table))[:, None])
    # With an array of indices the entries are written in turn, so that the last of equal indices wins.
    steps: Any = [(slice(None), choice)]
    if choice.shape:
        steps = [(slice(r, r + 1), Traced.of(cell, choice.kind)) for r, cell in enumerate(choice.cells.ravel())]
    for columns, chosen in steps:
        cells = np.unravel_index(table[:, columns], x.shape)
        x.write(cells, where(chosen == options, Traced.of(values[columns], value.kind), x[cells]))


@reads("take")
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    a = lift(a).ravel() if axis is None else lift(a)
    return a[(*[slice(None)] * (known(axis or 0) % a.ndim), lift(indices))].copy()


@reads("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    key: list[Any] = list(np.indices(lift(arr).shape, sparse=True))
    key[known(axis)] = lift(indices)
    return lift(arr)[tuple(key)]
