"""The plainest points, which a person would try first: constant, one switch, alternating, and at the bounds.

They are the same for every seed. As in `sampling`, the first axis of an array is taken for time, and the others for its
lanes: the arms, or the experts.
"""

from collections.abc import Iterator

import numpy as np

from lemmacheck.core.statement import Variable
from lemmacheck.language.domains import KINDS
from lemmacheck.search.charts import EDGE, Floats, Mask
from lemmacheck.search.space import Block, Space

_NEAR_A_BOUND = 8.0
"""The coordinate that stands in for an open bound: about 1/3000 of the range away from it."""
_UNIT = float(np.arcsinh(1))
"""The coordinate of 1, in a range with no bound."""
_SCALARS = ((0.0, -1), (-2.5, 1), (2.0, 0))
"""The settings of the scalars. The coordinate of each real, which makes a rate about 1, 0.1 or 7; and whether each
integer is at its lower bound, at its upper bound or in the middle."""


def plain_points(space: Space) -> Iterator[Floats]:
    """A batch for each setting of the scalars, the most ordinary first. There are none if no variable is an array.

    The largest array takes each pattern in turn. The other arrays stay at rest, or take the same pattern, or its
    opposite.
    """
    arrays = [block for block in space.blocks if block.variable.size > 1]
    if not arrays:
        return
    leader = max(arrays, key=lambda block: block.variable.size)
    parts = []
    for block in arrays:
        same, opposite, resting = _patterns(block.variable)
        ways = [same, same, same] if block is leader else [np.broadcast_to(resting, same.shape), same, opposite]
        parts.append(np.concatenate(ways, axis=1))
    table = np.concatenate(parts)
    distinct = list({column.tobytes(): k for k, column in enumerate(table.T)}.values())
    scalars = [block for block in space.blocks if block.variable.size == 1]
    z = np.zeros((space.dimension, len(distinct)))
    for block, part in zip(arrays, parts):
        z[block.rows] = part[:, distinct]
    for real, side in _SCALARS if scalars else _SCALARS[:1]:
        for block in scalars:
            z[block.rows] = _integer(block, side) if block.variable.integer else real
        yield space.clip(z)


def _integer(block: Block, side: int) -> float:
    return ends(block.variable)[side > 0] if side else 0.0


def ends(v: Variable) -> tuple[float, float]:
    """The coordinates of a low and a high entry: the bounds, and for a missing one a step of 1 from the other or 0."""
    if v.lo is None and v.hi is None:
        return -_UNIT, _UNIT
    low = 0.0 if v.lo is None else _NEAR_A_BOUND if v.lo_open else EDGE
    high = 0.0 if v.hi is None else _NEAR_A_BOUND if v.hi_open else EDGE
    return -low, high


def _patterns(v: Variable) -> tuple[Floats, Floats, Floats]:
    """The coordinates of each pattern, a column each; those of its opposite; and those of the variable at rest."""
    low, high = ends(v)
    if KINDS[v.kind].rescale:  # a probability vector is at the vertex of the favoured lane, or else uniform
        marked = _marks(v.size // v.shape[-1], v.shape[-1], by_lane=True)
        same = np.where(np.tile(marked, 2), high, low)
        same = np.column_stack([same, np.full(v.size, high)])
        return same, same, same[:, 1:2]
    marked = _marks(v.shape[0], v.size // v.shape[0], by_lane=False)
    marked = np.column_stack([marked, ~marked])
    middle = np.zeros((v.size, 1))
    same, opposite = (np.column_stack([np.where(marked, a, b), middle]) for a, b in ((low, high), (high, low)))
    return same, opposite, same[:, :1] if v.integer else middle


def _marks(rounds: int, lanes: int, *, by_lane: bool) -> Mask:
    """Which entries each pattern favours, a column each. With `by_lane`, some entry of every round is favoured."""
    time, lane = np.divmod(np.arange(rounds * lanes), lanes)
    early, even = 2 * time < rounds, time % 2 == 0
    first, last = lane == 0, lane == lanes - 1
    switching, alternating = np.where(early, first, last), np.where(even, first, last)
    if lanes == 1 and not by_lane:  # a vector may be one round of many lanes, or many rounds of one
        first, last, switching, alternating = time == 0, time == rounds - 1, early, even
    whole_rounds = [switching, alternating] if by_lane else [early, even]
    return np.column_stack([np.ones(len(time), bool), first, last, switching, alternating, *whole_rounds])
