"""Carrying a point from one size to another."""

import numpy as np

from lemmacheck.search.charts import Floats
from lemmacheck.search.space import Space


def _layouts(old: int, new: int) -> list[Floats]:
    """For each new position the old one that it takes: stretched, tiled, padded, and two ways of repeating a part."""
    t, middle = np.arange(new), old // 2
    pair = np.where(t < middle, t, np.where(t >= new - (old - middle), t - (new - old), middle - 2 + (t - middle) % 2))
    front = np.where(t >= new - old, t - (new - old), (t - (new - old)) % 2)
    stretched = np.round(t * (old - 1) / max(new - 1, 1)).astype(int)
    same_parity = stretched + (stretched - t) % 2
    return [layout.clip(0, old - 1) for layout in (stretched, t % old, t, pair, front, same_parity)]


def regrown(z: Floats, source: Space, target: Space) -> list[Floats]:
    """Several points of `target` that resemble the point `z` of `source`."""
    results = np.zeros((6, target.dimension))
    olds = {block.variable.name: block for block in source.blocks}
    for block in target.blocks:
        old, shape = olds.get(block.variable.name), block.variable.shape
        if old and old.variable.size and len(old.variable.shape) == len(shape):
            x = z[old.rows].reshape(old.variable.shape)
            axes = [_layouts(before, after) for before, after in zip(x.shape, shape)]
            for k, result in enumerate(results):
                result[block.rows] = x[np.ix_(*(layouts[k] for layouts in axes))].ravel()
    return list(target.clip(results.T).T)
