"""Mutations. A move chooses some entries of each point, and does one thing to them."""

from itertools import accumulate

import numpy as np

from lemmacheck.search.charts import FAR, Floats, Mask
from lemmacheck.search.sampling import Sampler, Samplers

_SATURATED = 12.0
"""An entry further out than this would not notice a small step, so some moves bring it back here first."""
_MODERATE = 40
"""Entries are cut to this before two points are subtracted, so that one on an edge does not swamp the others."""
_LONG = 32
"""The entries from which a change to a single one seldom matters."""
_TWO_VARIABLES = 0.3
"""The chance that a move changes a second variable."""
_TWINS_NARROW, _ABOUT_THE_MEAN = 0.6, 0.6
"""The chances that `narrow` takes two like variables, and otherwise that it goes to the mean in place of zero."""

# How often each kind is taken, in percent. They were tuned on the benchmark's false claims.
_MOVES = {"jitter": 12, "follow others": 15, "scale": 4, "narrow": 4, "shift twins": 7, "one variable": 58}
_CHANGES = {"shift": 25, "unsaturate": 15, "scale": 10, "negate": 6, "redraw": 14, "copy": 10, "rearrange": 20}
_ENTRIES = {"one": 40, "a few": 10, "all": 8, "one level": 17, "a stretch": 17, "periodic": 8}
_ENTRIES_OF_A_LONG_ONE = _ENTRIES | {"one": 20, "a few": 30}
_REARRANGEMENTS = {"swap": 25, "shift": 25, "repeat": 25, "bump": 25}


class Mover:
    def __init__(self, samplers: Samplers) -> None:
        self.samplers, self.space, self.rng = samplers, samplers.space, samplers.rng
        self._each = [sampler for sampler in samplers.each if sampler.size]
        weights = np.array([sampler.size**0.4 for sampler in self._each])
        self._odds = np.cumsum(weights / weights.sum())

    def _choose(self, percentages: dict[str, int]) -> str:
        left = 100 * self.rng.random()
        return next(kind for kind, bound in zip(percentages, accumulate(percentages.values())) if left < bound)

    def move(self, z: Floats, steps: Floats, others: Floats) -> Floats:
        """One kind of mutation, applied to each column of `z` with its own step. It may learn from `others`."""
        rng, count = self.rng, z.shape[1]
        kind = self._choose(_MOVES)
        if kind == "jitter":
            return np.asarray(z + rng.normal(size=z.shape) * (steps / len(z) ** 0.25))
        if kind == "follow others":
            a, b = rng.integers(others.shape[1], size=(2, count))
            difference = others[:, a].clip(-_MODERATE, _MODERATE) - others[:, b].clip(-_MODERATE, _MODERATE)
            return np.asarray(z + difference * 10 ** rng.uniform(-1.5, 0.1, count))
        if kind == "scale":
            return np.where(np.abs(z) < FAR, z * np.exp(rng.normal(size=count) * steps.clip(0, 1)), z)
        if kind == "narrow":
            return self.narrow(z)
        z = z.copy()
        if kind == "shift twins" and self.samplers.twins:
            shift = rng.normal(size=z.shape) * steps
            first, second = self.samplers.twins[rng.integers(len(self.samplers.twins))]
            z[first] += shift[first]
            z[second] += shift[first]
            return z
        for _ in range(1 + (rng.random() < _TWO_VARIABLES)):
            sampler = self._each[min(int(self._odds.searchsorted(rng.random())), len(self._each) - 1)]
            z[sampler.block.rows] = self._mutate(z[sampler.block.rows], steps, sampler)
        return z

    def narrow(self, z: Floats) -> Floats:
        """Draw together, or now and then apart: two variables, the entries of one, or one and its centre."""
        rng, twins, z = self.rng, self.samplers.twins, z.copy()
        factor = 10 ** rng.uniform(-2, 0.7, z.shape[1])
        if twins and rng.random() < _TWINS_NARROW:
            first, second = twins[rng.integers(len(twins))]
            middle, half = (z[first] + z[second]) / 2, (z[first] - z[second]) / 2 * factor
            z[first], z[second] = middle + half, middle - half
        else:
            x = z[self._each[rng.integers(len(self._each))].block.rows]
            centre = x.mean(axis=0) if len(x) > 1 and rng.random() < _ABOUT_THE_MEAN else 0.0
            x[...] = centre + (x - centre) * factor
        return z

    def towards_a_limit(self, z: Floats) -> Floats:
        """Some entries of one point close in on zero, on each other, or on those of a like variable."""
        rng, z, blocks, twins = self.rng, z.copy(), self.space.blocks, self.samplers.twins
        factor, kind = 10 ** -rng.uniform(0, 1.5), rng.integers(4)
        rows = blocks[rng.integers(len(blocks))].rows if rng.random() < 0.5 else slice(None)
        if kind == 0 and twins:
            first, second = twins[rng.integers(len(twins))]
            z[second] = z[first] + factor * (z[second] - z[first])
        elif kind == 1 and z[rows].size > 1:
            z[rows] = z[rows].mean() + factor * (z[rows] - z[rows].mean())
        elif kind == 2:
            z[rows] -= np.log(factor) * np.sign(z[rows]) * (np.abs(z[rows]) > 2)
        else:
            z[rows] *= factor
        return z

    def _entries(self, x: Floats, sampler: Sampler) -> Mask:
        """One entry, a few, all, a stretch of rounds, every so many rounds, or all those at one level."""
        rng, (size, count) = self.rng, x.shape
        kind, position = self._choose(_ENTRIES if size < _LONG else _ENTRIES_OF_A_LONG_ONE), np.arange(size)[:, None]
        one = rng.integers(size, size=count)
        if kind == "one":
            return np.asarray(position == one)
        if kind == "a few":
            return np.asarray((rng.random(x.shape) < size ** -rng.random(count)) | (position == one))
        if kind == "all":
            return np.ones(x.shape, dtype=bool)
        if kind == "one level":
            return np.asarray(x == x[one, np.arange(count)])
        time, start = position // sampler.lanes, one // sampler.lanes
        if kind == "a stretch":
            mask = np.abs(time - start) < sampler.rounds ** rng.random(count) - 0.3
        else:
            mask = (time - start) % rng.integers(2, 5, count) == 0
        return np.asarray(mask & ((position % sampler.lanes == one % sampler.lanes) | (rng.random(count) < 0.5)))

    def _mutate(self, x: Floats, steps: Floats, sampler: Sampler) -> Floats:
        rng, (size, count) = self.rng, x.shape
        kind, columns = self._choose(_CHANGES), np.arange(count)
        if size > 1 and kind == "rearrange":
            return self._rearrange(x, steps, sampler)
        mask = self._entries(x, sampler) if size > 1 else True
        if kind in ("shift", "rearrange"):
            new = x + rng.normal(size=count) * steps
        elif kind == "unsaturate":
            new = x.clip(-_SATURATED, _SATURATED) * rng.choice([1, 0.4], count) + rng.normal(size=x.shape) * steps
        elif kind == "scale":
            new = x * np.exp(rng.normal(size=count) * steps.clip(0, 2))
        elif kind == "negate":
            new = -x
        elif kind == "redraw" or size == 1:
            new = sampler.levels(count)
        else:
            new = x[rng.integers(size, size=count), columns]
        return np.where(mask, new, x)

    def _rearrange(self, x: Floats, steps: Floats, sampler: Sampler) -> Floats:
        """Swap two entries, shift or repeat a stretch of rounds, or add a smooth bump."""
        rng, (size, count) = self.rng, x.shape
        kind, columns, position = self._choose(_REARRANGEMENTS), np.arange(count), np.arange(size)[:, None]
        time, lane, rounds = position // sampler.lanes, position % sampler.lanes, sampler.rounds
        start, length = rng.integers(rounds, size=count), (rounds ** rng.random(count)).astype(int)
        if kind == "swap" or rounds < 4:
            a, b = rng.integers(size, size=(2, count))
            return x[np.where(position == a, b, np.where(position == b, a, position)), columns]
        if kind == "shift":
            shift = rng.choice([-2, -1, 1, 2], count)
            source = np.where(time >= start, (time + shift).clip(0, rounds - 1), time)
        elif kind == "repeat":
            first = np.minimum(start, rounds - length)
            repeated = first + (time - first) % length
            source = np.where((time >= first) | (rng.random(count) < 0.5), repeated, time)
        else:
            bump = np.exp(-(((time - start) / length) ** 2)) * rng.normal(size=count) * steps
            return np.asarray(np.where(rng.random(count) < 0.5, x + bump, x * np.exp(bump.clip(-1, 1))))
        return np.asarray(x[source * sampler.lanes + lane, columns])
