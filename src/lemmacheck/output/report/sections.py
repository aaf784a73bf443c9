"""The margin of a claim along one or two axes through a point.

The judge rules on every sample, so rounding noise is never taken for a failure. A costly claim gets fewer samples.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lemmacheck.core.exact import OPERATION_WORK
from lemmacheck.core.judge import Judge, Outcome
from lemmacheck.core.pace import Limit, limited
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import Floats
from lemmacheck.core.statement import Point, Statement
from lemmacheck.errors import ClaimError
from lemmacheck.graphs.gaps import relative_gap, sides_at
from lemmacheck.language.domains import KINDS
from lemmacheck.output.report.axes import PlotAxis, axes
from lemmacheck.search.judge_queue import USUAL_BITS
from lemmacheck.trace.reader import Reader

_WORK = {False: 12_000, True: 80_000}
"""The scalar operations that a picture may take, by whether the claim fails at its point."""
_SAMPLE_WORK, _READING_WORK = 40, 20
"""What a sample costs besides its operations, and what a node costs when the claim is read at another size."""
_FEWEST_SAMPLES = 4
"""A claim is too costly to draw if the work would not pay for this many samples."""
_AXES_TRIED = 6
_PLANE_SAMPLES = 9 * 9
_NEARBY = 24
"""The neighbours of the centre lie at one part in this many of the axis."""
_ZOOMS = (1, 4, 16, 64, 256, 2e3, 2e4, 2e5, 2e6)


class Region(IntEnum):
    HOLDS = 0
    FAILS = 1
    UNDEFINED = 2
    OUTSIDE = 3
    """Not admissible, or not decided."""


class Sample(NamedTuple):
    region: Region
    gaps: dict[Hashable, float]
    """The least relative gap of each comparison, ties aside."""


@dataclass(frozen=True)
class Section:
    """`regions` and `margins` have a dimension for each axis, whose coordinates are in `grids`."""

    axes: tuple[PlotAxis, ...]
    grids: tuple[Floats, ...]
    regions: NDArray[np.int_]
    margins: Floats
    """NaN where there is none, and between samples that agree."""
    counterexample: Point | None
    """A sample at which the claim fails."""


def sections(reader: Reader, statement: Statement, point: Point, *, fails: bool) -> list[Section]:
    """A line along which the margin changes and, through a witness, a plane; either only if there is one."""
    judge = Judge(statement)
    if judge.program.work * _FEWEST_SAMPLES > _WORK[fails]:
        return []
    sampler = _Sampler(reader, judge, point)
    if sampler.centre.region == Region.OUTSIDE:
        return []
    chosen: list[PlotAxis] = []
    for axis in islice(axes(statement, point), _AXES_TRIED):
        if len(chosen) == (2 if fails else 1) or sampler.work > _WORK[fails]:
            break
        # Two entries of one probability vector cannot be moved by themselves.
        if not (chosen and axis.name == chosen[0].name and KINDS[axis.kind].rescale) and sampler.varies(axis):
            chosen.append(sampler.trimmed(sampler.focused(axis) if fails else axis))
    if not chosen:
        return []
    # The better line through a witness is one that also shows where the claim holds.
    line = next((a for a in chosen if any(sampler.at([a], [x]).region == Region.HOLDS for x in a.grid(0))), chosen[0])
    found = [sampler.section([line], _WORK[fails])]
    if (
        len(chosen) == 2
        and not any(a.discrete for a in chosen)
        and _PLANE_SAMPLES * sampler.sample_work < 3 * _WORK[True]
    ):
        found.append(sampler.section(chosen, _WORK[True]))
    return found


class _Sampler:
    def __init__(self, reader: Reader, judge: Judge, point: Point) -> None:
        self.reader, self.judge, self.point = reader, judge, point
        self.work = 0
        self.counterexample: Point | None = None
        self._known: dict[Hashable, Sample] = {}
        self.centre = self.at((), ())
        self.sample_work = self.work

    def at(self, along: Sequence[PlotAxis], coordinates: Sequence[float]) -> Sample:
        moves = tuple((axis, float(x)) for axis, x in zip(along, coordinates) if x != axis.centre)
        if moves not in self._known:
            point = self.point
            for axis, x in moves:
                point = axis.moved(point, x)
            self._known[moves] = self._judged(point)
        return self._known[moves]

    def _judged(self, point: Point) -> Sample:
        judge = self.judge
        if any(point[name] != size for name, size in judge.statement.sizes.items()):
            try:
                statement = self.reader.at(point)
            except ClaimError:  # too large, or malformed, at a size that the check did not reach
                statement = None
            if statement is None:
                return Sample(Region.OUTSIDE, {})
            judge = Judge(statement)
            self.work += _READING_WORK * len(statement.nodes)
        with limited(Limit()) as spent:
            ruling = judge.rule(point, most_bits=USUAL_BITS) if self._known else judge.rule(point)
        self.work += int(spent.used / OPERATION_WORK) + _SAMPLE_WORK * (1 + ruling.bits // 512)
        if ruling.outcome.fails:
            self.counterexample = self.counterexample or point
        if not ruling.outcome.holds and ruling.outcome != Outcome.VIOLATED:
            return Sample(Region.UNDEFINED if ruling.outcome.fails else Region.OUTSIDE, {})
        gaps: dict[Hashable, float] = {}
        with balls.precision(ruling.bits):
            for link in judge.statement.links:
                key = link.line, link.op, link.sides and link.sides[0].text
                for a, b in sides_at(link, ruling.values):
                    gap = relative_gap(link.op, a, b) if balls.has_value(a) and balls.has_value(b) else math.nan
                    if not math.isnan(gap) and (gap >= 0 or ruling.outcome.fails):
                        gaps[key] = min(filter(None, (gap, gaps.get(key))), default=0.0)
        return Sample(Region.HOLDS if ruling.outcome.holds else Region.FAILS, gaps)

    def varies(self, axis: PlotAxis) -> bool:
        """Whether there is anything to see along an axis."""
        grid, near = axis.grid(0), axis.zoomed(_NEARBY)
        places = [grid[k * (len(grid) - 1) // 8] for k in (6, 2)] + [near.lo, near.hi]
        probes = (self.at([axis], [x]) for x in places)
        return any(probe.region != Region.OUTSIDE and not _alike(probe, self.centre) for probe in probes)

    def focused(self, axis: PlotAxis) -> PlotAxis:
        """The axis, magnified if the failure around its centre would be too narrow to see."""
        for factor in () if axis.discrete else _ZOOMS:
            near = axis.zoomed(_NEARBY * factor)
            if any(self.at([axis], [x]).region == self.centre.region for x in {near.lo, near.hi} - {axis.centre}):
                return axis.zoomed(factor)
        return axis

    def trimmed(self, axis: PlotAxis) -> PlotAxis:
        """The axis, without most of what is not admissible at its two ends."""
        if axis.discrete:
            return axis
        grid = axis.grid(0)
        inside = [k for k, x in enumerate(grid) if self.at([axis], [x]).region != Region.OUTSIDE]
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(grid) - 1)
        return replace(axis, lo=float(grid[first]), hi=float(grid[last])) if last - first < 6 else axis

    def section(self, along: Sequence[PlotAxis], allowance: int) -> Section:
        """A coarse grid, then finer ones: everywhere while that is cheap, and along the borders of the regions."""
        whole, limit = along[0].discrete, self.work + allowance
        halvings, full_levels = (6, 3) if len(along) == 1 else (3, 1)
        levels = 0 if whole else halvings
        grids = tuple(axis.grid(levels) for axis in along)
        regions = np.full([len(grid) for grid in grids], Region.OUTSIDE)
        samples: dict[tuple[int, ...], Sample] = {}
        for level in range(levels + 1):
            step = 1 << levels - level
            cells = list(product(*(range(0, n, step) for n in regions.shape)))
            if level:
                cells = [cell for cell in cells if np.any(np.mod(cell, 2 * step))]  # the others were on the last grid
            everywhere = level <= full_levels and self.work + len(cells) * self.sample_work < limit
            if whole:
                cells.sort(key=lambda cell: abs(grids[0][cell[0]] - along[0].centre))
            for cell in cells:
                around = [(i - step, i + step) if i % (2 * step) else (i,) for i in cell]
                known = {regions[corner] for corner in product(*around)} if level else set()
                if len(known) == 1 and not everywhere:
                    regions[cell] = known.pop()
                elif self.work < limit + allowance or not (level or whole):
                    samples[cell] = self.at(along, [grid[i] for grid, i in zip(grids, cell)])
                    regions[cell] = samples[cell].region
                elif known:  # left unjudged, so it must not be shown as failing
                    regions[cell] = Region.HOLDS if Region.HOLDS in known else Region.OUTSIDE
        # A comparison that is an identity would hide all the others.
        live = {key for sample in samples.values() for key, gap in sample.gaps.items() if gap}
        margins = np.full(regions.shape, np.nan)
        for cell, sample in samples.items():
            if sample.gaps:
                margins[cell] = min((gap for key, gap in sample.gaps.items() if key in live), default=0.0)
        return Section(tuple(along), grids, regions, margins, self.counterexample)


def _alike(a: Sample, b: Sample) -> bool:
    same = a.region == b.region and a.gaps.keys() == b.gaps.keys()
    return same and all(math.isclose(gap, b.gaps[key], rel_tol=1e-6) for key, gap in a.gaps.items())
