"""Sections and sequences as SVG, drawn by Matplotlib in colours that the page's style sheet chooses."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import matplotlib as mpl
import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from lemmacheck.core.primitives.record import Floats
from lemmacheck.output.report.axes import PlotAxis
from lemmacheck.output.report.sections import Region, Section

# Stand-ins, each replaced in the SVG by the CSS variable of its name.
_COLOURS = {name: f"#0101{k:02x}" for k, name in enumerate(["ink", "line", "refuted", "undefined", "outside", "card"])}
_SHADES = {Region.FAILS: "refuted", Region.UNDEFINED: "undefined", Region.OUTSIDE: "outside"}
_OPACITY, _TICK_STEPS = 0.3, [1, 2, 5, 10]
_INCHES = 4.2, 2.7
_FRAME, _FRAME_BESIDE_A_BAR, _BAR = (0.19, 0.17, 0.76, 0.77), (0.17, 0.17, 0.65, 0.77), (0.84, 0.17, 0.025, 0.77)
"""Left, bottom, width and height, as shares of the picture."""
_SHALLOW, _STEEP = 12, 1e3
"""A failure this many times smaller than the largest margin would not show, and nor would margins this far apart."""
_STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], _COLOURS["ink"]),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.formatter.useoffset", "text.parse_math"], False),
    "axes.facecolor": "none",
    "axes.linewidth": 0.6,
    "figure.facecolor": "none",
    "font.size": 8.5,
    "svg.fonttype": "none",
}


@contextmanager
def _canvas(salt: str) -> Iterator[Axes]:
    """Axes in our style, whatever the user's is. `salt` keeps the ids of this picture apart from all others."""
    # The browser chooses the fonts, so a glyph that Matplotlib's own lack is no matter.
    with mpl.style.context(["default", _STYLE | {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        plot = Figure(figsize=_INCHES).add_axes(_FRAME)
        # Given their places, the labels and the title are not measured, which is much of the time of a drawing.
        plot.xaxis.set_label_coords(0.5, -0.14)
        plot.yaxis.set_label_coords(-0.19, 0.5)
        plot.set_title("", y=1)
        yield plot


def _svg(plot: Axes) -> Markup:
    """The drawing, without what the page does not need."""
    buffer = io.StringIO()
    plot.figure.canvas.print_figure(buffer, format="svg")
    svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", buffer.getvalue(), flags=re.DOTALL)
    svg = svg[svg.index("<svg") :]
    svg = re.sub(
        r'(?<=<g) id="\w[\w.]*"| xmlns(:\w+)?="[^"]*"| (width|height)="[\d.]+pt"| transform="rotate\(-0 [^"]*"', "", svg
    )
    svg = re.sub(
        r' (d|x|y|transform)="[^"]*"', lambda m: re.sub(r"(\.\d\d)\d+", r"\1", " " + " ".join(m[0].split())), svg
    )
    svg = re.sub(r"font(-family)?: [^;\"]*;? ?", "", re.sub(r">\s+<", "><", svg))
    for name, colour in _COLOURS.items():
        svg = svg.replace(colour, f"var(--{name})")
    return Markup(svg)


def _power(exponent: float, _: object) -> str:
    plain = abs(exponent) < 4 or (exponent % 1 and abs(exponent) < 300)
    return f"{10**exponent:.6g}" if plain else f"1e{exponent:g}"


def _scale(ruler: Axis, axis: PlotAxis) -> None:
    ruler.set_label_text(axis.label)
    decades = axis.origin is not None
    ruler.set_major_locator(MaxNLocator(5, steps=_TICK_STEPS, integer=decades or axis.discrete))
    if decades:
        ruler.set_major_formatter(FuncFormatter(_power))


def _mark(plot: Axes, x: float, y: float) -> None:
    plot.plot(x, y, "o", color=_COLOURS["ink"], markeredgecolor=_COLOURS["card"], clip_on=False, zorder=5)


def margin(section: Section, salt: str) -> Markup:
    with _canvas(salt) as plot:
        (_line if len(section.axes) == 1 else _plane)(plot, section)
        _scale(plot.xaxis, section.axes[0])
        return _svg(plot)


def _line(plot: Axes, section: Section) -> None:
    (axis,), (x,), regions, y = section.axes, section.grids, section.regions, section.margins
    whole = axis.discrete
    edges = np.concatenate([[x[0] - whole / 2], (x[1:] + x[:-1]) / 2, [x[-1] + whole / 2]])
    starts = np.flatnonzero(np.diff(regions, prepend=-1, append=-1))
    for start, end in pairwise(starts):
        if regions[start] in _SHADES:
            plot.axvspan(edges[start], edges[end], color=_COLOURS[_SHADES[regions[start]]], alpha=_OPACITY, lw=0)
    shown = np.isfinite(y) | (regions > Region.FAILS)
    depth, height = -np.nanmin(y, initial=0), np.nanmax(y, initial=0)
    decades = axis.origin is not None and 0 < np.nanmin(y, initial=1) < height / _STEEP
    if decades:
        y = np.log10(y)
    else:
        plot.axhline(0, color=_COLOURS["ink"], lw=0.5, ls=":")
    plot.plot(x[shown], y[shown], ".-" if whole else "-", color=_COLOURS["line"], lw=0.5 if whole else 1.5)
    _mark(plot, axis.centre, float(np.nan_to_num(y[np.argmin(abs(x - axis.centre))])))
    inside = np.flatnonzero(regions != Region.OUTSIDE) if whole else [0, len(x) - 1]
    plot.set(xlim=(edges[inside[0]], edges[inside[-1] + 1]), ylabel="relative margin")
    if 1e-300 < depth < height / _SHALLOW:
        plot.set_yscale("asinh", linear_width=depth / 4)
        plot.set_yticks([float(f"{tick:.1g}") for tick in (-depth, 0, np.sqrt(depth * height), height)])
        plot.minorticks_off()
    else:
        plot.yaxis.set_major_locator(MaxNLocator(4, steps=_TICK_STEPS, integer=decades))
    plot.yaxis.set_major_formatter(FuncFormatter(_power if decades else lambda t, _: f"{t:.4g}"))


def _plane(plot: Axes, section: Section) -> None:
    (x, y), regions = section.grids, section.regions.T
    for region, colour in _SHADES.items():
        if (regions == region).any():
            plot.contourf(x, y, 1.0 * (regions == region), [0.5, 2], colors=_COLOURS[colour], alpha=_OPACITY)
    # Contours come from the finest grid that was judged everywhere.
    step = 4 if np.isfinite(section.margins[4::8, 4::8][section.regions[4::8, 4::8] <= Region.FAILS]).all() else 8
    margins = np.ma.masked_invalid(section.margins.T[::step, ::step])
    if margins.count() and margins.max() > max(margins.min(), 0) + 1e-12:
        ticks = MaxNLocator(4, steps=_TICK_STEPS).tick_values(0, margins.max())
        levels = [level for level in ticks if 0 < level < margins.max()]
        lines = plot.contour(x[::step], y[::step], margins, levels, colors=_COLOURS["line"], linewidths=0.8)
        plot.clabel(lines, fmt="%.2g")
    _mark(plot, *(axis.centre for axis in section.axes))
    plot.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    _scale(plot.yaxis, section.axes[1])


def sequence(name: str, values: Floats, salt: str) -> Markup:
    """A vector as steps, and a matrix as a heat map; the first index runs to the right."""
    with _canvas(salt) as plot:
        if values.ndim == 1:
            plot.stairs(values, np.arange(len(values) + 1) - 0.5, baseline=None, color=_COLOURS["line"], lw=1.5)
            plot.set(xlabel="t", ylabel=f"{name}[t]")
            plot.yaxis.set_major_locator(MaxNLocator(4))
        else:
            image = plot.imshow(values.T, aspect="auto", interpolation="none", cmap="cividis")
            plot.set(xlabel="t", ylabel=f"i, in {name}[t, i]", position=_FRAME_BESIDE_A_BAR)
            plot.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
            bar = plot.figure.colorbar(image, plot.figure.add_axes(_BAR), ticks=MaxNLocator(2))
            bar.outline.set_visible(False)
        plot.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        return _svg(plot)
