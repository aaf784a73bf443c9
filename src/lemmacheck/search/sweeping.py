"""Going through all the small points of an integer domain on floats. Integer counterexamples have no slope to climb."""

from collections.abc import Iterator
from itertools import count
from math import prod

import numpy as np

from lemmacheck.search.charts import Floats
from lemmacheck.search.space import Space

_MOST_ENTRIES = 12


def sweep(space: Space, width: int) -> Iterator[Floats]:
    """Batches of coordinates, over cubes of growing side that start at the point of the domain nearest to zero."""
    blocks = space.blocks
    if space.dimension > _MOST_ENTRIES or any(block.dependent or not block.variable.integer for block in blocks):
        return
    lo, hi = (
        np.concatenate([np.broadcast_to(end if b is None else b, (block.variable.size, 1)) for block, b in pairs])[:, 0]
        for end, pairs in ((-np.inf, [(b, b.lo) for b in blocks]), (np.inf, [(b, b.hi) for b in blocks]))
    )
    centre = np.clip(0, lo, hi)
    for step in count():
        reach = np.ceil((4096 * 4.0**step) ** (1 / space.dimension))
        first, last = np.maximum(lo, centre - reach), np.minimum(hi, centre + reach)
        sides = (last - first + 1).clip(0).astype(int).tolist()
        for start in range(0, prod(sides), width):
            cells = np.unravel_index(np.arange(start, min(start + width, prod(sides))), sides)
            values = np.array(cells) + first[:, None]
            yield np.concatenate([block.coordinates(values[block.rows]) for block in blocks])
        if (first == lo).all() and (last == hi).all():
            return
