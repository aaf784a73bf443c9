"""Reading the bytes that Hypothesis draws as the coordinates of a point.

Hypothesis cannot draw a thousand numbers. So a *recipe* has a few levels for each variable, and a pattern to lay them
out in. It is one string of bytes, which takes Hypothesis a third of the time of so many integers. All zeros, which is
its first example, is the centre of the domain.
"""

import numpy as np

from lemmacheck.search.charts import EDGE, FAR, Floats, Indices
from lemmacheck.search.plain import ends
from lemmacheck.search.space import Block, Space

_WORD = np.dtype(">u4")
"""Each choice of a recipe is a word, read as a share of its range."""
_MOST_LEVELS, _FEW_LEVELS = 12, 5
"""An array of up to the first number of entries has a level for each. A pattern uses up to the second."""
_LAYOUT = 3
"""The choices that lay out an array: the pattern, how many levels it uses, and the length of a stretch."""
_ROUND = np.array([[0, 1, -1, 0.5, 2]])
_SPECIAL = 0.3
"""The share of the levels that are a bound or a round number."""
_EXTREME = 0.3
"""The share of the recipes that reach out to 1e-300 and 1e300. If each level chose for itself, a point with many
variables would never be ordinary."""
_ORDINARY_SPREAD = 1.2
"""The scale of the logistic law of an ordinary coordinate. At 1, a bounded variable would be uniform."""


class Recipes:
    """The recipes of one statement."""

    def __init__(self, space: Space) -> None:
        self._space = space
        counts = [_choices(block) for block in space.blocks]
        self._starts = np.cumsum([0, *counts]).tolist()
        self._rows = np.arange(sum(counts))
        self._special = np.repeat([_special_levels(block) for block in space.blocks], counts, axis=0)
        """By choice, by whether the recipe is extreme, and by number."""
        self.length = _WORD.itemsize * (1 + sum(counts))
        """The bytes that are read of a recipe. It may be longer."""

    def coordinates(self, recipe: bytes) -> Floats:
        words = np.frombuffer(recipe[: self.length], _WORD) / 2.0 ** (8 * _WORD.itemsize)
        shares = words[1:]
        z: Floats = np.empty(self._space.dimension)
        levels = self._levels(shares, extreme=words[0] > 1 - _EXTREME)
        for block, start, end in zip(self._space.blocks, self._starts, self._starts[1:]):
            if block.variable.size <= 1:
                z[block.rows] = levels[start:end]
            else:
                z[block.rows] = levels[start + _LAYOUT : end][_layout(block, *shares[start : start + _LAYOUT].tolist())]
        return z

    def _levels(self, shares: Floats, *, extreme: bool) -> Floats:
        """The coordinate that each choice stands for."""
        count = self._special.shape[-1]
        special = self._special[self._rows, int(extreme), (shares * (count / _SPECIAL)).astype(int) % count]
        share = (shares - _SPECIAL) / (1 - _SPECIAL)
        if extreme:
            graded = np.sinh((2 * share - 1) * np.arcsinh(FAR))
        else:
            graded = _ORDINARY_SPREAD * np.log(share / (1 - share))
        return np.asarray(np.where(shares < _SPECIAL, special, graded))


def _choices(block: Block) -> int:
    size = block.variable.size
    return size if size <= 1 else _LAYOUT + min(size, _MOST_LEVELS)


def _special_levels(block: Block) -> list[list[float]]:
    """The centre, the round numbers and the ends: for an ordinary recipe, and for an extreme one."""
    low, high = ends(block.variable)
    found = block.coordinates(_ROUND)[0].tolist() if block.variable.size else [0.0] * _ROUND.size
    round_numbers = [z if abs(z) < FAR else low if z < 0 else high for z in found]
    return [[0, *round_numbers, *(2 * pair)] for pair in ([low, high], [-EDGE, EDGE])]


def _layout(block: Block, pattern: float, variety: float, stretch: float) -> Indices:
    """For each entry of an array, which level it takes. The first axis is taken for time."""
    size, rounds = block.variable.size, block.variable.shape[0]
    position, lanes = np.arange(size), size // rounds
    if size <= _MOST_LEVELS and pattern < 1 / 2:
        return position
    time, count, length = position // lanes, 1 + int(variety * min(size, _FEW_LEVELS)), int(stretch * rounds)
    patterns = (
        lambda: position % min(size, _MOST_LEVELS),
        lambda: position % count,
        lambda: position % lanes % _MOST_LEVELS,
        lambda: (time // (length + 1) + position % lanes) % count,
        lambda: time // (length + 1) % count,
        lambda: np.where(time <= length, position % count, 0),
        lambda: (position == int(stretch * size)).astype(int),
    )
    return patterns[int(2 * pattern * len(patterns)) % len(patterns)]()
