"""The values of a graph as floats, or as balls that are as good."""

from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from lemmacheck.core.exact import ExactProgram, Inputs
from lemmacheck.core.graph import Node
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import Number
from lemmacheck.core.primitives.record import Floats, entries

_PRECISIONS = (128, 1024, 4096)
_GOOD_BITS = 60


def to_float(x: Number) -> float:
    """The float nearest to a ball's centre or to an mpmath number; NaN if there is no value."""
    if x is balls.UNDEFINED:
        return np.nan
    return float(arb(x) if type(x) is fmpq else x)


def to_floats(value: Number) -> Floats:
    return np.array([to_float(x) for x in entries(value)]).reshape(np.shape(value))


def settled(nodes: Sequence[Node], outputs: Sequence[int], point: Inputs | None = None) -> list[Number]:
    """The balls of `outputs`, at a precision that leaves them good to a float's 53 bits where that can be had."""
    program = ExactProgram(nodes, outputs)
    for bits in _PRECISIONS:
        with balls.precision(bits):
            values = program.at(point or {})
        if all(type(x) is not arb or x.rel_accuracy_bits() > _GOOD_BITS for i in outputs for x in entries(values[i])):
            break
    return [values[i] for i in outputs]
