"""Placing the connected parts of the derivation graph, each by itself, from left to right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout, VertexViewer
from grandalf.routing import EdgeViewer

HEIGHT, LETTER = 26, 7.3
"""Of a box, and the width of a letter in it, in pixels."""
_PADDING, _BETWEEN_COLUMNS, _BETWEEN_ROWS, _BORDER = 18, 44, 9, 3


@dataclass(frozen=True)
class Box:
    key: str
    x: float
    y: float
    """The middle of its left side."""
    width: float


@dataclass(frozen=True)
class Part:
    width: float
    height: float
    boxes: list[Box]
    arrows: list[tuple[str, str]]
    """The key that each starts from, and its SVG path."""


def parts(labels: Mapping[str, str], arrows: Iterable[tuple[str, str]]) -> list[Part]:
    """The parts that `arrows` join. Both they and `labels` are by key."""
    arrows = list(dict.fromkeys(arrow for arrow in arrows if arrow[0] != arrow[1]))
    vertices = {key: Vertex(key) for arrow in arrows for key in arrow}
    # The library lays layers out downwards, so its two axes are swapped.
    for key, vertex in vertices.items():
        vertex.view = VertexViewer(HEIGHT, round(len(labels[key]) * LETTER + _PADDING))
    edges = [Edge(vertices[start], vertices[end]) for start, end in arrows]
    for edge in edges:
        edge.view = EdgeViewer()
    return [_placed(component) for component in Graph(list(vertices.values()), edges).C]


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

    boxes = [Box(v.data, crossing(*v.view.xy)[0], crossing(*v.view.xy)[2], widths[v.view.xy[1]]) for v in component.sV]
    arrows = []
    for edge in component.sE:
        stops = [crossing(*point) for point in edge.view._pts]
        curves = (f"H{a} C{(a + b) / 2} {y} {(a + b) / 2} {z} {b - 6} {z}" for (_, a, y), (b, _, z) in pairwise(stops))
        arrows.append((edge.v[0].data, f"M{stops[0][1]} {stops[0][2]} {' '.join(curves)} h5"))
    width = max(box.x + box.width for box in boxes) + _BORDER
    return Part(width, round(max(view.xy[0] for view in views) - top + HEIGHT / 2 + _BORDER), boxes, arrows)
