"""Sums, extremes, orderings and statistics along axes."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lemmacheck.core.graph import BOOL, INT, REAL, Kind
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, infinite, known, lift, make, truth
from lemmacheck.trace.vocabulary import arithmetic
from lemmacheck.trace.vocabulary.arithmetic import guard, isclose, maximum, minimum, sqrt
from lemmacheck.trace.vocabulary.structure import arange, astype, concatenate, full, stack

_IDENTITIES = {"sum": 0, "prod": 1, "any": False}


def axes_of(x: Traced, axis: object) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(known(axis), x.ndim)


def with_axes_kept(result: Traced, x: Traced, axes: tuple[int, ...]) -> Traced:
    """`result` with the axes of `x` that it lacks, at length one."""
    return result.moved(result.cells.reshape([1 if k in axes else n for k, n in enumerate(x.shape)]))


def fold(op: str, a: object, axis: object = None, *, keepdims: bool = False) -> Traced:
    x = lift(a)
    if op in ("all", "any"):
        x = truth(x)
    kind = max(x.kind, INT) if op in ("sum", "prod") else x.kind
    axes, result = axes_of(x, axis), cast(x, kind)
    for k in sorted(axes):
        k -= x.ndim - result.ndim
        shape = result.shape[:k] + result.shape[k + 1 :]
        if result.shape[k]:
            result = make(op, (result,), shape, kind, k)
        elif op == "all":  # it compares nothing, and a conclusion of this form is vacuous
            current().compared_nothing = True
            result = full(shape, True)
        elif op in _IDENTITIES:
            result = cast(full(shape, _IDENTITIES[op]), kind)
        else:
            raise ClaimError(f"An empty array of shape {x.shape} has no {op} entry. Raise the lower bound of the size.")
    return with_axes_kept(result, x, axes) if keepdims and axes else result


def _folding(op: str, names: str, step: Callable[..., object] | None = None) -> Callable[..., Traced]:
    def reduction(
        a: object,
        axis: object = None,
        *,
        dtype: object = None,
        keepdims: bool = False,
        initial: object = None,
        where: object = None,
    ) -> Any:
        x = lift(a) if dtype is None else astype(a, dtype)
        if where is not None:
            if op not in ("sum", "prod", "all", "any"):
                raise ClaimError("where= is read for sums, products, all and any. Use np.where(mask, x, np.inf).")
            x = arithmetic.where(where, x, op in ("prod", "all"))
        if initial is None:
            result = fold(op, x, axis, keepdims=keepdims)
            return result if dtype is None else astype(result, dtype)
        if step is None:
            raise ClaimError(f"initial= is not read for {op}. Combine it with the result.")
        if not _count(x, axis):
            return full(total(x, axis, keepdims=keepdims).shape, initial, x.dtype)
        return step(fold(op, x, axis, keepdims=keepdims), initial if infinite(initial) else astype(initial, x.dtype))

    return reads(names)(reduction)


total = _folding("sum", "sum")
product = _folding("prod", "prod")
largest = _folding("largest", "max amax", maximum)
least = _folding("least", "min amin", minimum)
every = _folding("all", "all")
some = _folding("any", "any")


def _lanes(op: str, a: object, axis: object, kind: Kind | None = None, *, reduces: bool = False) -> Traced:
    x = lift(a)
    if axis is None:
        x, axis = x.ravel(), 0
    k = normalize_axis_index(known(axis), x.ndim)
    kind = x.kind if kind is None else kind
    if not x.size and not reduces:
        return cast(x, kind)
    if not x.shape[k]:
        raise ClaimError("An empty array has no extreme entry. Raise the lower bound of the size.")
    return make(op, (x,), x.shape[:k] + x.shape[k + 1 :] if reduces else x.shape, kind, k)


@reads("cumsum")
def cumsum(a: object, axis: object = None, dtype: object = None) -> Traced:
    x = astype(a, dtype)
    return lift(astype(_lanes("cumsum", x, axis, max(x.kind, INT)), dtype))


@reads("cumprod")
def cumprod(a: object, axis: object = None) -> Traced:
    return _lanes("cumprod", a, axis, max(lift(a).kind, INT))


@reads("sort")
def sort(a: object, axis: object = -1, kind: str | None = None, *, stable: bool = True) -> Traced:
    return _lanes("sort", a, axis)


@reads("argsort")
def argsort(a: object, axis: object = -1, kind: str | None = None, *, stable: bool = True) -> Traced:
    return _lanes("argsort", a, axis, INT)


@reads("argmin")
def argmin(a: object, axis: object = None, *, keepdims: bool = False) -> Traced:
    result = _lanes("argmin", a, axis, INT, reduces=True)
    return with_axes_kept(result, lift(a), axes_of(lift(a), axis)) if keepdims else result


@reads("argmax")
def argmax(a: object, axis: object = None, *, keepdims: bool = False) -> Traced:
    return argmin(-lift(a), axis, keepdims=keepdims)


def _count(a: object, axis: object) -> int:
    return prod(lift(a).shape[k] for k in axes_of(lift(a), axis))


@reads("mean")
def mean(a: object, axis: object = None, dtype: object = None, *, keepdims: bool = False) -> Traced:
    return astype(total(a, axis, dtype=dtype, keepdims=keepdims) / _count(a, axis), dtype)


@reads("average")
def average(a: object, axis: object = None, weights: object = None) -> Traced:
    if weights is None:
        return mean(a, axis)
    x, w = lift(a), lift(weights)
    if w.shape != x.shape:
        (k,) = axes_of(x, axis)
        w = w.reshape(x.shape[k], *[1] * (x.ndim - k - 1)) + 0 * x
    return total(w * x, axis) / total(w, axis)


@reads("var")
def var(a: object, axis: object = None, *, ddof: object = 0, keepdims: bool = False) -> object:
    squares = (lift(a) - mean(a, axis, keepdims=True)) ** 2
    return total(squares, axis, keepdims=keepdims) / maximum(_count(a, axis) - lift(ddof), 0)


@reads("quantile")
def quantile(a: object, q: object, axis: object = None) -> Traced:
    ordered: Any = sort(a, axis)
    position = lift(q) * (ordered.shape[known(axis or 0)] - 1)
    if position.shape and ordered.ndim > 1:
        return stack([quantile(a, one, axis) for one in lift(q)])
    below, above = cast(position // 1, INT), cast(-(-position // 1), INT)
    low, high = ordered.take(below, axis or 0), ordered.take(above, axis or 0)
    return guard(position >= 0, low + (position - below) * (high - low))


@reads("diff")
def diff(a: object, n: object = 1, axis: object = -1, prepend: object = None, append: object = None) -> Any:
    x = lift(a)
    if known(n) < 0:
        raise ClaimError(f"np.diff is given the order {known(n)}. It must be 0 or more.")
    if known(n) == 0:
        return a
    k = normalize_axis_index(known(axis), x.ndim)
    edge = (*x.shape[:k], 1, *x.shape[k + 1 :])
    parts = [part if lift(part).shape else full(edge, part) for part in (prepend, x, append) if part is not None]
    x, before = concatenate(parts, k), (slice(None),) * k
    for _ in range(min(known(n), x.shape[k])):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later ^ earlier if x.kind == BOOL else later - earlier
    return x


@reads("trapezoid")
def trapezoid(y: object, x: object = None, dx: object = 1) -> Traced:
    y = lift(y)
    return total((dx if x is None else diff(x)) * (y[..., 1:] + y[..., :-1]), -1) / 2


@reads("searchsorted")
def searchsorted(a: object, v: object, side: str = "left") -> Traced:
    """It has no value if `a` is not sorted."""
    a, values = lift(a), lift(v)[..., None]
    count = total({"left": a < values, "right": a <= values}[side], -1)
    return guard(every(a[:-1] <= a[1:]), count) if len(a) > 1 else count


@reads("cov")
def cov(m: object, *, rowvar: bool = True, ddof: object = 1) -> object:
    x = lift(m)
    x = x[None] if x.ndim == 1 else x if rowvar else x.T
    centred = x - mean(x, 1, keepdims=True)
    return (centred @ centred.T / maximum(x.shape[1] - lift(ddof), 0)).squeeze()


@reads("bincount")
def bincount(x: object, weights: object = None, minlength: object = 0) -> Traced:
    x = lift(x)
    if x.varies:
        raise ClaimError("The length of np.bincount depends on its values. Use (x[:, None] == np.arange(n)).sum(0).")
    hits = x[:, None] == arange(maximum(largest(x, initial=-1) + 1, minlength))
    return total(hits if weights is None else hits * cast(lift(weights), REAL)[:, None], 0)


reads("std")(lambda a, axis=None, **options: sqrt(var(a, axis, **options)))
reads("median")(lambda a, axis=None: quantile(a, Fraction(1, 2), axis))
reads("percentile")(lambda a, q, axis=None: quantile(a, lift(q) / 100, axis))
reads("isin")(lambda element, test_elements: some(lift(element)[..., None] == lift(test_elements).ravel(), -1))
reads("ptp")(lambda a, axis=None: largest(a, axis) - least(a, axis))
reads("count_nonzero")(lambda a, axis=None, keepdims=False: total(truth(lift(a)), axis, keepdims=keepdims))
reads("array_equal")(lambda a, b: lift(a).shape == lift(b).shape and every(lift(a) == lift(b)))
reads("allclose")(lambda *args, **options: every(isclose(*args, **options)))
reads("ndarray.sort")(lambda x, axis=-1: x.write(Ellipsis, sort(x, axis)))

_FOLDS: dict[str, tuple[Callable[..., Any], Callable[..., object]]] = {
    "add": (total, cumsum),
    "multiply": (product, cumprod),
    "maximum": (largest, partial(_lanes, "cummax")),
    "minimum": (least, partial(_lanes, "cummin")),
    "logical_and": (every, lambda a, axis: _lanes("cummin", truth(lift(a)), axis)),
    "logical_or": (some, lambda a, axis: _lanes("cummax", truth(lift(a)), axis)),
}
_STEPWISE = frozenset(
    "subtract divide logaddexp hypot fmax fmin gcd lcm logical_xor bitwise_and bitwise_or bitwise_xor".split()
)
"""The other ufuncs that are folded. For some, such as `power`, versions of NumPy differ in what they give."""


def ufunc_method(step: Callable[..., Any], ufunc: np.ufunc, method: str) -> Callable[..., object]:
    """`ufunc.reduce`, `.accumulate` or `.outer`, given the meaning `step` of the ufunc itself."""

    def slices(a: object, axis: object) -> list[Traced]:
        x = lift(a)
        x = astype(x, step(x, x).dtype)  # a copy, of the type of the result
        return [x.moved(cells) for cells in np.moveaxis(x.cells, known(axis), 0)]

    def folded(a: object, axis: object) -> Any:
        return reduce(step, [False] * (ufunc.identity == 0) + slices(a, axis))

    whole, running = _FOLDS.get(ufunc.__name__) or (
        folded,
        lambda a, axis: stack(list(accumulate(slices(a, axis), step)), axis),
    )
    if method == "outer":
        return lambda a, b: step(lift(a)[(..., *[None] * lift(b).ndim)], b)
    if method in ("reduce", "accumulate") and (ufunc.__name__ in _FOLDS or ufunc.__name__ in _STEPWISE):
        return lambda array, axis=0, **options: (whole if method == "reduce" else running)(array, axis, **options)
    raise ClaimError(f"np.{ufunc.__name__}.{method} is not read. Write it as a loop over the entries.")
