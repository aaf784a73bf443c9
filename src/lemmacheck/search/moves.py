"""Mutations. A move chooses some entries of each point, and does one thing to them."""

import numpy as np

from lemmacheck.search.charts import Floats, Mask
from lemmacheck.search.sampling import Sampler, Samplers

_SATURATED = 12.0
"""An entry further out than this would not notice a small step, so some moves bring it back here first."""


class Mover:
    def __init__(self, samplers: Samplers) -> None:
        self.samplers, self.space, self.rng = samplers, samplers.space, samplers.rng
        self._each = [sampler for sampler in samplers.each if sampler.size]
        weights = np.array([sampler.size**0.4 for sampler in self._each])
        self._odds = np.cumsum(weights / weights.sum())

    def move(self, z: Floats, steps: Floats, others: Floats) -> Floats:
        """One kind of mutation, applied to each column of `z` with its own step. It may learn from `others`."""
        rng, count = self.rng, z.shape[1]
        kind = rng.random()
        if kind < 0.12:
            return np.asarray(z + rng.normal(size=z.shape) * (steps / len(z) ** 0.25))
        if kind < 0.27:
            a, b = rng.integers(others.shape[1], size=(2, count))
            difference = others[:, a].clip(-40, 40) - others[:, b].clip(-40, 40)
            return np.asarray(z + difference * 10 ** rng.uniform(-1.5, 0.1, count))
        if kind < 0.31:
            return np.where(np.abs(z) < 700, z * np.exp(rng.normal(size=count) * steps.clip(0, 1)), z)
        if kind < 0.35:
            return self.narrow(z)
        z = z.copy()
        if kind < 0.42 and self.samplers.twins:
            shift = rng.normal(size=z.shape) * steps
            first, second = self.samplers.twins[rng.integers(len(self.samplers.twins))]
            z[first] += shift[first]
            z[second] += shift[first]
            return z
        for _ in range(1 + (rng.random() < 0.3)):
            sampler = self._each[min(int(self._odds.searchsorted(rng.random())), len(self._each) - 1)]
            z[sampler.block.rows] = self._mutate(z[sampler.block.rows], steps, sampler)
        return z

    def narrow(self, z: Floats) -> Floats:
        """Draw together, or now and then apart: two variables, the entries of one, or one and its centre."""
        rng, twins, z = self.rng, self.samplers.twins, z.copy()
        factor = 10 ** rng.uniform(-2, 0.7, z.shape[1])
        if twins and rng.random() < 0.6:
            first, second = twins[rng.integers(len(twins))]
            middle, half = (z[first] + z[second]) / 2, (z[first] - z[second]) / 2 * factor
            z[first], z[second] = middle + half, middle - half
        else:
            x = z[self._each[rng.integers(len(self._each))].block.rows]
            centre = x.mean(axis=0) if len(x) > 1 and rng.random() < 0.6 else 0.0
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
        kind, position = rng.random(), np.arange(size)[:, None]
        one = rng.integers(size, size=count)
        if kind < (0.4 if size < 32 else 0.2):
            return np.asarray(position == one)
        if kind < 0.5:
            return np.asarray((rng.random(x.shape) < size ** -rng.random(count)) | (position == one))
        if kind < 0.58:
            return np.ones(x.shape, dtype=bool)
        if kind < 0.75:
            return np.asarray(x == x[one, np.arange(count)])
        time, start = position // sampler.lanes, one // sampler.lanes
        if kind < 0.92:
            mask = np.abs(time - start) < sampler.rounds ** rng.random(count) - 0.3
        else:
            mask = (time - start) % rng.integers(2, 5, count) == 0
        return np.asarray(mask & ((position % sampler.lanes == one % sampler.lanes) | (rng.random(count) < 0.5)))

    def _mutate(self, x: Floats, steps: Floats, sampler: Sampler) -> Floats:
        rng, (size, count) = self.rng, x.shape
        kind, columns = rng.random(), np.arange(count)
        if size > 1 and kind > 0.8:
            return self._rearrange(x, steps, sampler)
        mask = self._entries(x, sampler) if size > 1 else True
        if kind < 0.25:
            new = x + rng.normal(size=count) * steps
        elif kind < 0.4:
            new = x.clip(-_SATURATED, _SATURATED) * rng.choice([1, 0.4], count) + rng.normal(size=x.shape) * steps
        elif kind < 0.5:
            new = x * np.exp(rng.normal(size=count) * steps.clip(0, 2))
        elif kind < 0.56:
            new = -x
        elif kind < 0.7 or size == 1:
            new = sampler.levels(count) if kind < 0.8 else x + rng.normal(size=count) * steps
        else:
            new = x[rng.integers(size, size=count), columns]
        return np.where(mask, new, x)

    def _rearrange(self, x: Floats, steps: Floats, sampler: Sampler) -> Floats:
        """Swap two entries, shift or repeat a stretch of rounds, or add a smooth bump."""
        rng, (size, count) = self.rng, x.shape
        kind, columns, position = rng.random(), np.arange(count), np.arange(size)[:, None]
        time, lane, rounds = position // sampler.lanes, position % sampler.lanes, sampler.rounds
        start, length = rng.integers(rounds, size=count), (rounds ** rng.random(count)).astype(int)
        if kind < 0.25 or rounds < 4:
            a, b = rng.integers(size, size=(2, count))
            return x[np.where(position == a, b, np.where(position == b, a, position)), columns]
        if kind < 0.5:
            shift = rng.choice([-2, -1, 1, 2], count)
            source = np.where(time >= start, (time + shift).clip(0, rounds - 1), time)
        elif kind < 0.75:
            first = np.minimum(start, rounds - length)
            repeated = first + (time - first) % length
            source = np.where((time >= first) | (rng.random(count) < 0.5), repeated, time)
        else:
            bump = np.exp(-(((time - start) / length) ** 2)) * rng.normal(size=count) * steps
            return np.asarray(np.where(rng.random(count) < 0.5, x + bump, x * np.exp(bump.clip(-1, 1))))
        return np.asarray(x[source * sampler.lanes + lane, columns])
