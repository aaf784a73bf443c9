"""Choosing the pictures of a claim at one point, and their captions."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from markupsafe import Markup

from lemmacheck.core.statement import Point, Statement, Variable, flat
from lemmacheck.language.domains import KINDS
from lemmacheck.output.report.sections import Region, Section, sections
from lemmacheck.trace.reader import Reader

NO_PICTURES = "The pictures are left out, since Matplotlib is missing. To get them: pip install matplotlib"
_LEGEND = {Region.FAILS: "false", Region.UNDEFINED: "no value", Region.OUTSIDE: "not admissible, or not decided"}
_SHORTEST_SEQUENCE, _MOST_SEQUENCES, _LARGEST_ENTRY = 6, 2, 1e300


@dataclass(frozen=True)
class Picture:
    svg: Markup
    caption: str
    legend: tuple[tuple[str, str], ...] = ()
    """The class and the meaning of each shade."""


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def figures(
    reader: Reader, statement: Statement, point: Point, salt: str, *, fails: bool
) -> tuple[list[Picture], Point | None]:
    """The pictures through a witness or a tightest point; and a point in them at which the claim fails."""
    pictures = import_module("lemmacheck.output.report.pictures")
    cuts, where = sections(reader, statement, point, fails=fails), "the witness" if fails else "the tightest point"
    found = [
        Picture(pictures.margin(section, f"{salt} margin {k}"), _caption(section, where), _legend(section))
        for k, section in enumerate(cuts)
    ]
    sequences = [v for v in statement.variables if _is_sequence(v, point)]
    for v in sorted(sequences, key=lambda v: not v.has_adversary)[:_MOST_SEQUENCES]:
        svg = pictures.sequence(v.name, np.array(point[v.name], dtype=float), f"{salt} {v.name}")
        found.append(Picture(svg, f"The sequence {v.name} at {where}."))
    return found, cuts[-1].counterexample if cuts else None


def _caption(section: Section, where: str) -> str:
    what = "The margin" if len(section.axes) == 1 else "Contours of the margin"
    return f"{what} through {where} (dot), with all else fixed."


def _legend(section: Section) -> tuple[tuple[str, str], ...]:
    regions = section.regions
    if section.axes[0].discrete:  # a picture of integers shows only the range of the admissible ones
        inside = np.flatnonzero(regions != Region.OUTSIDE)
        regions = regions[inside[0] : inside[-1] + 1]
    return tuple((region.name.lower(), words) for region, words in _LEGEND.items() if region in regions)


def _is_sequence(v: Variable, point: Point) -> bool:
    """Whether a variable is a long array, or a shorter one that has an adversary. One distribution is no sequence."""
    is_matrix = len(v.shape) == 2
    is_vector = len(v.shape) == 1 and not KINDS[v.kind].rescale
    if not (v.size and KINDS[v.kind].entrywise and (is_vector or is_matrix)):
        return False
    shortest = 2 if is_matrix else 3
    is_long = v.shape[0] >= (shortest if v.has_adversary else _SHORTEST_SEQUENCE)
    return is_long and max(map(abs, flat(point[v.name]))) < _LARGEST_ENTRY
