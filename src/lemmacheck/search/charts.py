"""Coordinates for a box. They are log-odds, so that 1e-300, 1 - 1e-300 and a closed bound are all within reach."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.core.primitives.record import Floats as Floats
from lemmacheck.search.algebra import Algebra

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
EDGE = 750.0
"""Here exp underflows to zero, and the value is the bound itself."""
FAR = 700.0
_GRID = 720_720_000
"""A float that is within rounding of a multiple of 1 / _GRID stands for that multiple."""


def place(graph: Algebra, z: int, lo: int | None, hi: int | None, *, integer: bool) -> int:
    """The node for the value at the coordinates `z`."""
    op, one, half = graph.op, graph.number(1), graph.number(Fraction(1, 2))
    if lo is None and hi is None:
        x = op("mul", half, op("sub", op("expm1", z), op("expm1", op("neg", z))))
        return op("whole", op("add", x, half)) if integer else x
    if lo is None:
        assert hi is not None
        return op("neg", place(graph, op("neg", z), op("neg", hi), None, integer=integer))
    if hi is None:
        if integer:
            return op("add", lo, op("whole", op("exp", z)))
        # The unit is the bound's own size, if that is large or the bound is negative: which puts zero at z = 0.
        above = op("add", lo, op("mul", op("max", lo, one), op("exp", z)))
        across = op("mul", op("neg", lo), op("expm1", z))
        if (bound := graph.value(lo)) is not None:
            return op("exp", z) if bound == 0 else above if bound > 0 else across
        return op("where", op("lt", lo, graph.number(0)), across, above)

    def share(width: int, z: int) -> int:
        return op("div", width, op("add", one, op("exp", op("neg", z))))

    if integer:
        return op("min", hi, op("add", lo, op("whole", share(op("add", op("sub", hi, lo), one), z))))
    if graph.value(lo) == 0:
        return share(hi, z)
    if symmetric(graph, lo, hi):
        return op("mul", hi, op("tanh", op("mul", z, half)))
    width, low = op("sub", hi, lo), op("lt", z, graph.number(0))
    inset = share(width, op("where", low, z, op("neg", z)))
    return op("where", low, op("add", lo, inset), op("sub", hi, inset))


def symmetric(graph: Algebra, lo: int | None, hi: int | None) -> bool:
    if lo is None or hi is None:
        return False
    opposite = (lowest := graph.value(lo)) is not None and -lowest == graph.value(hi)
    return opposite or graph.nodes[lo][:2] == ("neg", (hi,))


def coordinates(x: Floats, lo: Floats | None, hi: Floats | None, *, integer: bool) -> Floats:
    """The inverse of `place`. A value outside the box goes to the nearest edge."""
    if lo is None:
        return np.arcsinh(x) if hi is None else -coordinates(-x, -hi, None, integer=integer)
    if integer:
        return _log(np.round(x) - lo + 0.5) - (0 if hi is None else _log(hi - np.round(x) + 0.5))
    if hi is None:
        return np.where(lo < 0, np.log1p(np.maximum(x / -lo, -1)), _log((x - lo) / np.maximum(lo, 1))).clip(-EDGE, FAR)
    middle = (2 * x - (lo + hi)) / (hi - lo)
    return np.where(np.abs(middle) < 0.5, 2 * np.arctanh(middle), _log(x - lo) - _log(hi - x)).clip(-EDGE, EDGE)


def _log(x: Floats) -> Floats:
    return np.log(np.maximum(x, 0))


def rationals(x: Floats) -> list[Fraction]:
    grid = np.round(x.clip(-1e4, 1e4) * _GRID)
    on_grid = (np.abs(x) < 1e4) & (np.abs(grid / _GRID - x) <= 2e-15 * np.abs(x))
    return [
        Fraction(int(n), _GRID) if simple else Fraction(*value.as_integer_ratio())
        for value, n, simple in zip(x.tolist(), grid.tolist(), on_grid.tolist())
    ]


def from_bound(z: float, lo: Any, hi: Any, *, integer: bool) -> Any:
    """`place` in rationals, for a value that floats cannot tell from a bound, or cannot hold."""
    bound, other, inward = (lo, hi, 1) if hi is None or (lo is not None and z < 0) else (hi, lo, -1)
    share = Fraction(f"{np.exp(z * inward):.{15 if abs(z) < 18 else 3}e}")
    if other is not None:
        inset = (abs(other - bound) + integer) * (share / (1 + share) if abs(z) < 18 else share)
    else:
        inset = share * (1 if integer else abs(bound) if bound * inward < 0 else max(abs(bound), 1))
    return bound + inward * (int(inset) if integer else inset)
