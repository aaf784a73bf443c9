"""Placing the connected parts of the derivation graph, each by itself, from left to right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout, VertexViewer
from grandalf.routing import EdgeViewer

HEIGHT, _LETTER = 34, 7.3
"""Of a box, and the width of a letter in it, in pixels."""
_PADDING, _BETWEEN_COLUMNS, _BETWEEN_ROWS, _BORDER = 14, 40, 8, 3
_LONGEST_LINE = 13


@dataclass(frozen=True)
class Box:
    key: str
    x: float
    y: float
    """The middle of its left side."""
    width: float
    lines: list[str]


@dataclass(frozen=True)
class Part:
    width: float
    height: float
    boxes: list[Box]
    arrows: list[tuple[str, str, str]]
    """The keys at the two ends of each, and its SVG path."""


def parts(labels: Mapping[str, str], arrows: Iterable[tuple[str, str]]) -> list[Part]:
    """The parts that `arrows` join. Both they and `labels` are by key."""
    arrows = list(dict.fromkeys(arrow for arrow in arrows if arrow[0] != arrow[1]))
    vertices = {key: Vertex(key) for arrow in arrows for key in arrow}
    # The library lays layers out downwards, so its two axes are swapped.
    for key, vertex in vertices.items():
        vertex.view = VertexViewer(HEIGHT, round(max(map(len, _lines(labels[key]))) * _LETTER + _PADDING), labels[key])
    edges = [Edge(vertices[start], vertices[end]) for start, end in arrows]
    for edge in edges:
        edge.view = EdgeViewer()
    return [_placed(component) for component in Graph(list(vertices.values()), edges).C]


def _lines(label: str) -> list[str]:
    """A long name is broken at the underscore nearest to its middle."""
    cuts = [k + 1 for k, letter in enumerate(label[:-1]) if letter == "_" and len(label) > _LONGEST_LINE]
    cut = min(cuts, key=lambda k: abs(2 * k - len(label)), default=0)
    return [label[:cut], label[cut:]] if cut else [label]


def _placed(component: Graph) -> Part:
    layout = SugiyamaLayout(component)
    layout.xspace, layout.yspace, layout.dw = _BETWEEN_ROWS, _BETWEEN_COLUMNS, 2
    layout.init_all(optimize=True)
    layout.draw(3)
    views = [v.view for layer in layout.layers for v in layer]
    top = min(view.xy[0] for view in views) - HEIGHT / 2 - _BORDER
    widths: dict[float, float] = {}
    for view in views:
        widths[view.xy[1]] = max(view.h, widths.get(view.xy[1], 0))
    left = min(middle - width / 2 for middle, width in widths.items()) - _BORDER

    def crossing(y: float, middle: float) -> tuple[float, float, float]:
        """Where a column begins and ends, and a height in it."""
        return round(middle - widths[middle] / 2 - left), round(middle + widths[middle] / 2 - left), round(y - top)

    boxes = [
        Box(v.data, crossing(*v.view.xy)[0], crossing(*v.view.xy)[2], widths[v.view.xy[1]], _lines(v.view.data))
        for v in component.sV
    ]
    arrows = []
    for edge in component.sE:
        stops = [crossing(*point) for point in edge.view._pts]
        curves = (f"H{a} C{(a + b) / 2} {y} {(a + b) / 2} {z} {b - 6} {z}" for (_, a, y), (b, _, z) in pairwise(stops))
        arrows.append((edge.v[0].data, edge.v[1].data, f"M{stops[0][1]} {stops[0][2]} {' '.join(curves)} h5"))
    width = max(box.x + box.width for box in boxes) + _BORDER
    return Part(width, round(max(view.xy[0] for view in views) - top + HEIGHT / 2 + _BORDER), boxes, arrows)
