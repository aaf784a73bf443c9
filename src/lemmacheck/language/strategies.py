"""`domain.strategy()`: Hypothesis strategies for the members of a domain, on plain floats."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from hypothesis.extra.numpy import arrays

from lemmacheck.errors import ClaimError
from lemmacheck.language.domains import BOUNDS, Domain

Strategy = st.SearchStrategy[Any]
_UNIT = 2**52


def members(domain: Domain) -> Strategy:
    options = {name: value for name, value in domain.options.items() if name != "adversary"}
    try:
        strategy = _KINDS[domain.kind](*domain.args, **options)
        strategy.validate()
    except (TypeError, ValueError, InvalidArgument) as error:
        raise ClaimError(f"{domain!r} has no strategy: {error}. Give it plain numbers, by name.") from None
    return strategy if domain.adversary is None else strategy | domain.adversary


def _shape(shape: Any, *last: int) -> tuple[int, ...]:
    return (*np.atleast_1d(shape).astype(int).tolist(), *last)


def _inward(bound: Any, towards: float) -> float | None:
    """The float nearest to a bound, on its inner side."""
    if bound is None or bound == -towards:
        return None
    near = float(bound)
    return near if near == bound or (near > bound) == (towards > 0) else math.nextafter(near, towards)


def _real(ge: Any = None, gt: Any = None, le: Any = None, lt: Any = None) -> Strategy:
    lo, hi = _inward(ge if gt is None else gt, math.inf), _inward(le if lt is None else lt, -math.inf)
    open_lo, open_hi = lo is not None and lo == gt, hi is not None and hi == lt
    return st.floats(lo, hi, exclude_min=open_lo, exclude_max=open_hi, allow_nan=False, allow_infinity=False)


def _integer(ge: Any = None, gt: Any = None, le: Any = None, lt: Any = None) -> Strategy:
    ge, gt, le, lt = (None if bound in (math.inf, -math.inf) else bound for bound in (ge, gt, le, lt))
    lo = math.floor(gt) + 1 if gt is not None else None if ge is None else math.ceil(ge)
    hi = math.ceil(lt) - 1 if lt is not None else None if le is None else math.floor(le)
    return st.integers(lo, hi)


def _box(entry: Callable[..., Strategy], dtype: Any) -> Callable[..., Strategy]:
    def box(*, shape: Any = (), **bounds: Any) -> Strategy:
        if unknown := set(bounds) - set(BOUNDS):
            raise TypeError(f"{unknown.pop()}= is not a bound")
        dims = np.broadcast_shapes(_shape(shape), *map(np.shape, bounds.values()))
        if not dims:
            return entry(**bounds)
        if dtype is np.int64:
            bounds = {"ge": -(2**62), "le": 2**62} | bounds
        if dtype is float and not any(map(np.shape, bounds.values())):
            return arrays(dtype, dims, elements=entry(**bounds))
        spread = {key: np.broadcast_to(bound, dims) for key, bound in bounds.items()}
        each = [entry(**{key: bound[index] for key, bound in spread.items()}) for index in np.ndindex(*dims)]
        return st.tuples(*each).map(lambda values: np.array(values, dtype).reshape(dims))

    return box


_reals = _box(_real, float)


def _simplex(n: int, interior: bool = False, shape: Any = ()) -> Strategy:
    def normalised(weights: Any) -> Any:
        """Multiples of 2**-52, so that they sum to exactly 1 in any order."""
        weights = weights + ~weights.any(-1, keepdims=True)
        counts = (weights / weights.sum(-1, keepdims=True) * (_UNIT - 4 * n)).astype(np.int64) + interior
        largest = np.arange(n) == counts.argmax(-1)[..., None]
        return (counts + largest * (_UNIT - counts.sum(-1, keepdims=True))) / _UNIT

    return _reals(ge=0, le=1, shape=_shape(shape, n)).map(normalised)


def _ball(d: int, radius: Any = 1, shape: Any = ()) -> Strategy:
    def inside(x: Any) -> Any:
        length = np.linalg.norm(x, axis=-1, keepdims=True)
        # Off the axes, rounding could carry a point of the sphere outside.
        room = 1 + 1e-15 * d * (np.count_nonzero(x, -1, keepdims=True) > 1)
        return _inward(radius, -math.inf) * (x / np.maximum(1, length * room))

    return _reals(ge=-1, le=1, shape=_shape(shape, d)).map(inside)


def _psd(d: int, shape: Any = ()) -> Strategy:
    """The factors are short, so their product is exact."""
    return arrays(np.int64, _shape(shape, d, d), elements=st.integers(-4096, 4096)).map(lambda G: G @ G.mT / 2**16)


def _monotone(n: int, *, decreasing: bool = False, shape: Any = (), **bounds: Any) -> Strategy:
    return _reals(shape=_shape(shape, n), **bounds).map(lambda x: np.sort(x)[..., :: -1 if decreasing else 1])


_KINDS: dict[str, Callable[..., Strategy]] = {
    "reals": _reals,
    "integers": _box(_integer, np.int64),
    "simplex": _simplex,
    "ball": _ball,
    "psd": _psd,
    "monotone": _monotone,
}
