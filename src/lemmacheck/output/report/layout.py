"""Placing each connected part of the derivation graph in columns, with every arrow running from left to right."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.optimize import isotonic_regression

# Lengths are in pixels.
HEIGHT, _LETTER_WIDTH, _PADDING = 34, 7.3, 14
_BETWEEN_COLUMNS, _BETWEEN_ROWS, _BORDER = 40, 10, 3
_LONGEST_LINE = 13
"""A name with more letters is broken in two."""
_SWEEPS = 9
Arrow = tuple[str, str]
_Stop = tuple[str, int]
"""A claim and a column: the box of the claim, or the gap where its arrows pass through a later column."""


@dataclass(frozen=True)
class Box:
    key: str
    x: int
    y: int
    """The middle of its left side."""
    width: int
    lines: list[str]


@dataclass(frozen=True)
class Part:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[tuple[str, str, str]]
    """The keys at the two ends of each, and its SVG path."""


def parts(labels: Mapping[str, str], arrows: Iterable[Arrow]) -> list[Part]:
    """The parts that `arrows` join. Both they and `labels` are by key."""
    arrows = list(dict.fromkeys(arrow for arrow in arrows if arrow[0] != arrow[1]))
    joined = DisjointSet(key for arrow in arrows for key in arrow)
    for start, end in arrows:
        joined.merge(start, end)
    return [_part(labels, [arrow for arrow in arrows if arrow[0] in keys]) for keys in joined.subsets()]


def _part(labels: Mapping[str, str], arrows: list[Arrow]) -> Part:
    column = _columns(arrows)
    routes = {
        (start, end): [*((start, c) for c in range(column[start], column[end])), (end, column[end])]
        for start, end in arrows
        if column[start] < column[end]
    }
    y = _heights(column, [link for route in routes.values() for link in pairwise(route)])
    lines = {key: _lines(labels[key]) for key in column}
    widths = [0] * (max(column.values()) + 1)
    for key, c in column.items():
        widths[c] = max(widths[c], round(max(map(len, lines[key])) * _LETTER_WIDTH + _PADDING))
    lefts = list(accumulate((width + _BETWEEN_COLUMNS for width in widths), initial=_BORDER))

    def path(route: list[_Stop]) -> str:
        """Straight through each column, and curved between two. It stops short of the box, for the arrowhead."""
        text = f"M{lefts[route[0][1] + 1] - _BETWEEN_COLUMNS} {y[route[0]]}"
        for a, b in pairwise(route):
            left = lefts[b[1]]
            middle = left - _BETWEEN_COLUMNS // 2
            text += f" H{left - _BETWEEN_COLUMNS} C{middle} {y[a]} {middle} {y[b]} {left - 6} {y[b]}"
        return f"{text} h5"

    boxes = [Box(key, lefts[c], y[key, c], widths[c], lines[key]) for key, c in column.items()]
    paths = [(*arrow, path(route)) for arrow, route in routes.items()]
    return Part(lefts[-1] - _BETWEEN_COLUMNS + _BORDER, max(y.values()) + HEIGHT // 2 + _BORDER, boxes, paths)


def _columns(arrows: list[Arrow]) -> dict[str, int]:
    """Each claim stands to the right of its steps, and each step as near as it can to the claims that use it."""
    sorter = TopologicalSorter[str]()
    for start, end in arrows:
        sorter.add(end, start)
    try:
        order = list(sorter.static_order())
    except CycleError as error:  # two claims of one proof have the same key, and one arrow is left out
        return _columns([arrow for arrow in arrows if arrow != tuple(error.args[1][:2])])
    column: dict[str, int] = {}
    for key in order:
        column[key] = max((column[start] + 1 for start, end in arrows if end == key), default=0)
    for key in reversed(order):
        column[key] = min((column[end] - 1 for start, end in arrows if start == key), default=column[key])
    return column


def _heights(column: dict[str, int], links: list[tuple[_Stop, _Stop]]) -> dict[_Stop, int]:
    """Sweep to and fro over the columns, and move each stop as near as it can get to the mean of its neighbours."""
    neighbours: dict[_Stop, list[_Stop]] = defaultdict(list)
    for a, b in dict.fromkeys(links):
        neighbours[a].append(b)
        neighbours[b].append(a)
    y = {stop: float(position) for position, stop in enumerate(neighbours)}
    count = max(column.values()) + 1
    for sweep in range(_SWEEPS):
        step = 1 if sweep % 2 else -1
        for c in range(count)[::step]:
            wanted = {}
            for stop in (stop for stop in y if stop[1] == c):
                behind = [other for other in neighbours[stop] if other[1] == c - step]
                wanted[stop] = fmean(y[other] for other in behind or neighbours[stop])
            stops = sorted(wanted, key=lambda stop: (wanted[stop], y[stop]))
            room = np.array([_BETWEEN_ROWS + (HEIGHT if column[key] == c else 0) for key, _ in stops])
            packed = np.cumsum(room) - room / 2
            # The least movement that keeps the order and leaves each stop its room.
            shifts = isotonic_regression([wanted[stop] for stop in stops] - packed).x
            y.update(zip(stops, packed + shifts))
    top = min(y.values()) - HEIGHT / 2 - _BORDER
    return {stop: round(height - top) for stop, height in y.items()}


def _lines(label: str) -> list[str]:
    """A long name is broken at the underscore nearest to its middle."""
    cuts = [k + 1 for k, letter in enumerate(label[:-1]) if letter == "_" and len(label) > _LONGEST_LINE]
    cut = min(cuts, key=lambda k: abs(2 * k - len(label)), default=0)
    return [label[:cut], label[cut:]] if cut else [label]
