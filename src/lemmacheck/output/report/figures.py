"""Choosing the pictures of a claim at one point, and their captions."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from markupsafe import Markup

from lemmacheck.core.statement import Point, Statement, flat
from lemmacheck.language.domains import KINDS
from lemmacheck.output.report.slices import Slice, State, slices
from lemmacheck.trace.reader import Reader

NO_PICTURES = "The pictures are left out, since Matplotlib is missing. To get them: pip install matplotlib"
_LEGEND = {State.FAILS: "false", State.UNDEFINED: "no value", State.OUTSIDE: "not admissible, or not decided"}
_SHORTEST_SEQUENCE, _MOST_SEQUENCES = 6, 2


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
    pieces, where = slices(reader, statement, point, fails=fails), "the witness" if fails else "the tightest point"
    found = [
        Picture(pictures.margin(piece, f"{salt} margin {k}"), _caption(piece, where), _legend(piece))
        for k, piece in enumerate(pieces)
    ]
    for name, values in _sequences(statement, point):
        found.append(Picture(pictures.sequence(name, values, f"{salt} {name}"), f"The sequence {name} at {where}."))
    return found, pieces[-1].counterexample if pieces else None


def _caption(piece: Slice, where: str) -> str:
    what = "The margin" if len(piece.axes) == 1 else "Contours of the margin"
    return f"{what} through {where} (dot), with all else fixed."


def _legend(piece: Slice) -> tuple[tuple[str, str], ...]:
    states = piece.states
    if piece.axes[0].discrete:  # their picture ends with the admissible ones
        states = states[slice(*np.flatnonzero(states != State.OUTSIDE)[[0, -1]] + [0, 1])]
    return tuple((state.name.lower(), words) for state, words in _LEGEND.items() if state in states)


def _sequences(statement: Statement, point: Point) -> list[tuple[str, Any]]:
    """The variables that have an adversary, and then other long arrays. One distribution is not a sequence."""
    return [
        (v.name, np.array(point[v.name], dtype=float))
        for v in sorted(statement.variables, key=lambda v: not v.has_adversary)
        if len(v.shape) in (1, 2)
        and v.size
        and KINDS[v.kind].entrywise
        and (len(v.shape) == 2 or not KINDS[v.kind].rescale)
        if v.shape[0] >= (_SHORTEST_SEQUENCE if not v.has_adversary else 2 if len(v.shape) == 2 else 3)
        if max(map(abs, flat(point[v.name]))) < 1e300
    ][:_MOST_SEQUENCES]
