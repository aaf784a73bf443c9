"""The lines through a point along which a picture can move."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lemmacheck.core.primitives.record import Floats
from lemmacheck.core.statement import Point, Statement, Variable
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.language.domains import KINDS
from lemmacheck.language.points import read_number

_LARGEST = 1e150
_WHOLE_REACH = 16
"""How far an integer moves each way, at least."""
_HUGE_INTEGER = 10_000
"""A larger one is drawn on a logarithmic scale."""
_NEAR, _DECADES = 2.5, 2
"""A real is too, if it is within 10**-_NEAR of its range from a bound; or, without a range, so many decades from 1."""


@dataclass(frozen=True)
class PlotAxis:
    """One number of a point, which moves as the coordinate goes from `lo` to `hi`. At `centre` it is as given."""

    name: str
    index: tuple[int, ...]
    kind: str
    """The kind of the variable's domain."""
    lo: float
    centre: float
    hi: float
    origin: Fraction | None = None
    """If given, the number is `origin + direction * 10**coordinate`."""
    direction: int = 1

    @property
    def discrete(self) -> bool:
        """Whether its samples are so few integers that each is drawn."""
        return KINDS[self.kind].whole and self.origin is None

    @property
    def label(self) -> str:
        name = self.name + (str(list(self.index)) if self.index else "")
        if self.origin is not None and self.direction < 0:
            name = f"{float(self.origin):.6g} - {name}" if self.origin else f"- {name}"
        elif self.origin:
            name = f"{name} {'-' if self.origin > 0 else '+'} {abs(float(self.origin)):.6g}"
        return f"{name} (the rest rescaled)" if KINDS[self.kind].rescale else name

    def zoomed(self, factor: float) -> "PlotAxis":
        reach = (self.hi - self.lo) / factor
        return replace(self, lo=max(self.lo, self.centre - reach), hi=min(self.hi, self.centre + reach))

    def grid(self, levels: int) -> Floats:
        """Eight stretches, each halved `levels` times, with the centre as the end of one. Integers are not halved."""
        if self.discrete:
            step = max(1, (self.hi - self.lo) // (2 * _WHOLE_REACH))
            return np.unique(np.clip(self.centre + step * np.arange(-64, 65), self.lo, self.hi))
        ends = np.linspace(self.lo, self.hi, 9)
        if self.lo < self.centre < self.hi:
            ends[1 + np.argmin(abs(ends[1:-1] - self.centre))] = self.centre
        return np.interp(np.arange((8 << levels) + 1) / (1 << levels), np.arange(9), ends)

    def moved(self, point: Point, coordinate: float) -> Point:
        if coordinate == self.centre:
            return point
        value: int | Fraction
        if self.origin is not None:
            whole, part = divmod(coordinate, 1)
            value = self.origin + self.direction * Fraction(f"{10**part:.12g}") * Fraction(10) ** int(whole)
        else:
            value = read_number(coordinate)
        value = round(value) if KINDS[self.kind].whole else value
        array = np.array(point[self.name], dtype=object)
        array[self.index] = value
        if rescale := KINDS[self.kind].rescale:
            array = rescale(array, int(np.ravel_multi_index(self.index, array.shape)))
        return point | {self.name: array.tolist()}


def axes(statement: Statement, point: Point) -> Iterator[PlotAxis]:
    """The most telling first: real numbers, then entries of arrays, then integers, then sizes."""
    for v in sorted(statement.variables, key=lambda v: (v.integer, bool(v.shape), v.has_adversary)):
        if not v.size or (KINDS[v.kind].rescale and v.shape[-1] < 2):
            continue
        lo, hi = _bounds(statement, v, point)
        values = np.array(point[v.name], dtype=object)
        for position in dict.fromkeys([0, v.size - 1]):
            index = tuple(map(int, np.unravel_index(position, v.shape)))
            if axis := _axis(v.name, index, v.kind, Fraction(values[index]), float(lo[index]), float(hi[index])):
                yield axis
    if not any(v.shape for v in statement.variables):
        for name, size in statement.sizes.items():
            if axis := _axis(name, (), "integers", Fraction(size), -math.inf, math.inf):
                yield axis


def _bounds(statement: Statement, v: Variable, point: Point) -> list[Floats]:
    bounds = KINDS[v.kind].entry_range or [
        default if node is None else to_floats(settled(statement.nodes, [node], point)[0])
        for node, default in ((v.lo, -math.inf), (v.hi, math.inf))
    ]
    return [np.broadcast_to(bound, v.shape) for bound in bounds]


def _axis(name: str, index: tuple[int, ...], kind: str, value: Fraction, lo: float, hi: float) -> PlotAxis | None:
    lo, hi = lo if abs(lo) < _LARGEST else -math.inf, hi if abs(hi) < _LARGEST else math.inf
    if not lo < hi:
        return None
    if KINDS[kind].whole:
        whole = int(value)
        if abs(whole) > _HUGE_INTEGER:
            way, decades = 1 if whole > 0 else -1, math.log10(abs(whole))
            least = math.log10(max(1, lo if way > 0 else -hi))
            axis = PlotAxis(name, index, kind, least, decades, decades, Fraction(0), way)
            return axis if decades > least + 1 else None
        steps = max(_WHOLE_REACH, abs(whole) // 2)
        return PlotAxis(name, index, kind, max(lo, whole - steps), float(whole), min(hi, whole + steps))

    # What lies very near a bound, or very far from everything, is seen on a logarithmic scale.
    ends = [(Fraction(read_number(end)), way) for end, way in ((lo, 1), (hi, -1)) if math.isfinite(end)]
    origin, way = min(ends, key=lambda end: abs(value - end[0]), default=(Fraction(0), -1 if value < 0 else 1))
    distance, width = way * (value - origin), hi - lo
    if distance > 0:
        decades = math.log10(distance.numerator) - math.log10(distance.denominator)
        top = math.log10(width) if math.isfinite(width) else max(decades, 0) + _DECADES
        near_a_bound = decades < top - _NEAR if math.isfinite(width) else ends and decades < -_DECADES
        if near_a_bound or (math.isinf(width) and decades > _DECADES):
            return PlotAxis(
                name, index, kind, min(decades, top - 2, 0 if top > 3 else top) - 2, decades, top, origin, way
            )
    if abs(value) > _LARGEST:
        return None
    x = min(max(float(value), lo), hi)
    if math.isinf(width):
        reach = 3 * max(1.0, float(abs(distance)))
        lo, hi = max(lo, x - reach), min(hi, x + reach)
    return PlotAxis(name, index, kind, lo, x, hi) if hi - lo > 1e-9 * abs(x) else None
