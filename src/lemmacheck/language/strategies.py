"""Hypothesis strategies for the members of a domain, on plain floats."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from hypothesis.extra.numpy import arrays

from lemmacheck.errors import ClaimError
from lemmacheck.language.domains import KINDS, Domain, inward_float

Strategy = st.SearchStrategy[Any]
_LARGEST_ENTRY = 2**62
"""Of an array of integers, so that it fits NumPy's."""


def members(domain: Domain) -> Strategy:
    try:
        encoding = domain.encoding()
        bounds = encoding.float_box or encoding.box | encoding.bounds
        shape = (*np.atleast_1d(np.array(encoding.shape, dtype=int)).tolist(), *encoding.last_axes)
        strategy = _box(shape, bounds, whole=KINDS[domain.kind].whole).map(encoding.on_floats)
        strategy.validate()
    except (ClaimError, TypeError, ValueError, InvalidArgument) as error:
        raise ClaimError(f"{domain!r} has no strategy: {error}. Give it plain numbers, by name.") from None
    return strategy if domain.adversary is None else strategy | domain.adversary


def _box(shape: tuple[int, ...], bounds: dict[str, Any], *, whole: bool) -> Strategy:
    entry: Callable[..., Strategy] = _integer if whole else _real
    shape = np.broadcast_shapes(shape, *map(np.shape, bounds.values()))
    if not shape:
        return entry(**bounds)
    if whole:
        bounds = {"ge": -_LARGEST_ENTRY, "le": _LARGEST_ENTRY} | bounds
    elif not any(map(np.shape, bounds.values())):
        return arrays(float, shape, elements=entry(**bounds))
    spread = {key: np.broadcast_to(bound, shape) for key, bound in bounds.items()}
    each = [entry(**{key: bound[index] for key, bound in spread.items()}) for index in np.ndindex(*shape)]
    return st.tuples(*each).map(lambda values: np.array(values, np.int64 if whole else float).reshape(shape))


def _real(ge: float = -math.inf, gt: float | None = None, le: float = math.inf, lt: float | None = None) -> Strategy:
    lo, hi = inward_float(ge if gt is None else gt, math.inf), inward_float(le if lt is None else lt, -math.inf)
    open_lo, open_hi = bool(lo == gt), bool(hi == lt)
    return st.floats(lo, hi, exclude_min=open_lo, exclude_max=open_hi, allow_nan=False, allow_infinity=False)


def _integer(ge: float = -math.inf, gt: float = -math.inf, le: float = math.inf, lt: float = math.inf) -> Strategy:
    lo = math.floor(gt) + 1 if gt > -math.inf else math.ceil(ge) if ge > -math.inf else None
    hi = math.ceil(lt) - 1 if lt < math.inf else math.floor(le) if le < math.inf else None
    return st.integers(lo, hi)
