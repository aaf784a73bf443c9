"""Exact points from a number, so that a ledger need not spell out thousands of entries.

The recipe is part of ledger format 1 and must never change. It uses a standard hash and the four operations on
floats, which are the same on every machine.
"""

import hashlib
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from lemmacheck.evaluate.exact import settled, to_float, to_floats
from lemmacheck.primitives import balls
from lemmacheck.primitives.record import entries
from lemmacheck.statement import Point, Statement, Variable

Array = Any
_SCALES = (1.0, 1 / 16, 16.0, 1.0, 1 / 1024, 1024.0)
_PLAIN_DRAWS = 2
"""The first draws keep every variable at the scale of 1."""


def drawn(statement: Statement, v: Variable, label: str, draw: int, earlier: Point) -> Any:
    """Value number `draw` of a variable that the ledger calls `label`, inside its domain unless that is empty."""
    words = np.frombuffer(hashlib.shake_128(f"{draw}:{label}".encode()).digest(2 * v.size + 2), "<u2")
    scale = _SCALES[words[0] % len(_SCALES)] if draw >= _PLAIN_DRAWS else 1.0
    lo, hi = (_bound(statement, node, earlier) for node in (v.lo, v.hi))
    floats = _placed(((words[1:] + 0.5) / 65536).reshape(v.shape), scale, lo, hi, integer=v.integer)
    raw = _shaped(list(map(int if v.integer else Fraction, np.ravel(floats).tolist())), v)
    if v.decoded == v.raw or not v.size:
        return raw
    (decoded,) = settled(statement.nodes, [v.decoded], {**earlier, ("raw", v.name): raw})
    return _shaped(list(map(_rational, entries(decoded))), v)


def _bound(statement: Statement, node: int | None, earlier: Point) -> Array:
    if node is None:
        return None
    return np.nan_to_num(to_floats(settled(statement.nodes, [node], earlier)[0])).clip(-1e300, 1e300)


def _placed(u: Array, scale: float, lo: Array, hi: Array, *, integer: bool) -> Array:
    """From (0, 1) into the bounds. Between two, a small scale leans to the lower and a large one to the upper."""
    if lo is not None and hi is not None:
        x = lo + (hi - lo + integer) * (u * scale / (u * scale + (1 - u)))
    elif lo is not None:
        x = lo + (8 if integer else 2) * scale * u
    elif hi is not None:
        x = hi + integer - (8 if integer else 2) * scale * u
    else:
        x = (8 if integer else 2) * scale * (2 * u - 1)
    return np.floor(x) if integer else x


def _rational(x: Any) -> Fraction:
    """What is irrational is rounded towards zero, which keeps it in a ball."""
    return balls.fraction(x) if type(x) is fmpq else Fraction(float(np.nan_to_num(to_float(x))) * (1 - 2**-40))


def _shaped(values: list[Any], v: Variable) -> Any:
    return np.array(values, dtype=object).reshape(v.shape).tolist()
