"""Drawing points: levels from every scale, laid out in the patterns that counterexamples tend to have."""

from functools import cached_property

import numpy as np

from lemmacheck import costs
from lemmacheck.search.charts import EDGE, FAR, Floats, Indices, Mask
from lemmacheck.search.space import Block, Space

_POOL = 1024
"""The levels that are drawn once for each variable, and that its entries are then taken from."""
_SPREADS = {1.2: 3, 3.5: 3, 10: 2}
"""The standard deviations of the ordinary levels, each with its sixteenths of the pool."""
_NEAR_AN_OPEN_END = 5, 40
"""The range of the coordinates that stand in for an end that is not in the domain."""
_LONGEST_BEAT, _LONGEST_CYCLE = 64, 8
"""Periods: of two levels, and of a table of rows."""
_UNEVEN = 0.6
"""The chance that a nearly constant array is not exactly constant."""
_ON_THE_BOUNDS, _OF_TWO_LEVELS = 0.25, 0.25
"""The shares of the tables of rows that hold only bounds, and only two other levels."""
_STRETCH_ALTERNATES, _SIGNS_ALTERNATE = 0.4, 0.25
_FORWARDS = 0.7
"""The chance that a curve falls with time, as step sizes and gaps do."""
_WHOLE_WAVE = 0.6
"""The chance that a wave has a round frequency, and also that it starts at zero."""
_TWINS_AGREE, _AGREE_ONLY_NEARLY = 0.2, 0.85
"""The chance that two like variables are drawn close together, and then that they are not equal."""
_MOST_TWINS, _MOST_CONSTANTS, _NODES_SEARCHED = 12, 24, 2000
"""Limits that keep drawing cheap in a large claim. Its constants are taken from its first nodes."""
_PLAIN = np.array([0, 0, 0, 0, 1, 1, 1, -1, -1, 2, -2, 0.5, 0.5, -0.5, 0.25, 0.75, 3, 4, 0.1, 10, 1 / 3, 100])


class Sampler:
    """Draws the coordinates of one variable. Its first axis is taken for time."""

    def __init__(self, block: Block, constants: Floats, rng: np.random.Generator) -> None:
        self.block, self.rng, self.size = block, rng, block.variable.size
        shape = block.variable.shape
        self.rounds = shape[0] if shape and self.size else 1
        self.lanes = self.size // self.rounds
        self._time = np.arange(self.size)[:, None] // max(self.lanes, 1)
        self._lane = np.arange(self.size)[:, None] % max(self.lanes, 1)
        self._constants = constants

    @cached_property
    def _pool(self) -> Floats:
        """Coordinates of single entries: ordinary, extreme, close to the centre, on the edges, and round numbers."""
        rng, v, n = self.rng, self.block.variable, _POOL // 16
        sign = rng.choice([-1.0, 1.0], (4, n))
        values = np.concatenate([rng.choice(_PLAIN, n), rng.choice(np.append(self._constants, [0, 1]), n)])
        special = self.block.coordinates(values[None, :])[0]
        special = np.where(np.abs(special) < FAR, special, rng.normal(size=2 * n))
        ends = [end for end, bound in ((-EDGE, v.lo), (EDGE, v.hi)) if bound is not None]
        edges = rng.choice(ends or [0.0], 3 * n)
        is_open = (edges < 0) & v.lo_open | (edges > 0) & v.hi_open
        edges = np.where(is_open, np.sign(edges) * rng.uniform(*_NEAR_AN_OPEN_END, 3 * n), edges)
        if len(ends) < 2:
            edges[n:] = rng.normal(size=2 * n) * 2
        return np.concatenate(
            [
                *(rng.normal(size=share * n) * spread for spread, share in _SPREADS.items()),
                sign[0] * np.exp(rng.uniform(np.log(8), np.log(FAR), n)),
                sign[1] * 10 ** -rng.exponential(3, n),
                sign[2] * 10 ** -rng.uniform(0, 2, n),
                special,
                edges,
            ]
        )

    def levels(self, *shape: int) -> Floats:
        return self._pool[self.rng.integers(_POOL, size=shape)]

    def _scales(self, count: int, low: float, high: float) -> Floats:
        return 10 ** self.rng.uniform(low, high, count)

    def independent(self, count: int) -> Floats:
        return self.levels(self.size, count)

    def gaussian(self, count: int) -> Floats:
        return self.rng.normal(size=(self.size, count)) * self._scales(count, -0.7, 1.1)

    def nearly_constant(self, count: int) -> Floats:
        spread = self._scales(count, -4, 0.5) * (self.rng.random(count) < _UNEVEN)
        return self.levels(count) + self.rng.normal(size=(self.size, count)) * spread

    def _two(self, mask: Mask, count: int) -> Floats:
        return np.where(mask, self.levels(count), self.levels(count))

    def two_levels(self, count: int) -> Floats:
        return self._two(self.rng.random((self.size, count)) < self.rng.random(count), count)

    def spike(self, count: int) -> Floats:
        where = self.rng.integers(-self.size // 2, self.size * 3 // 2 + 1, count).clip(0, self.size - 1)
        return self._two(np.arange(self.size)[:, None] == where, count)

    def _periods(self, count: int, longest: int) -> Indices:
        return np.exp(self.rng.uniform(np.log(2), np.log(max(3, min(longest, self.rounds) + 1)), count)).astype(int)

    def beats(self, count: int) -> Floats:
        """One level for a short stretch of every period, and another for the rest."""
        period = self._periods(count, _LONGEST_BEAT)
        length = np.where(self.rng.random(count) < 0.5, 1, self.rng.integers(1, period))
        return self._two((self._time + self._lane * self.rng.integers(0, 2, count) * length) % period < length, count)

    def _table(self, rows: Indices, count: int) -> Floats:
        """Each round takes one of a few rows, which are drawn from two levels or from all."""
        shape = (int(rows.max()) + 1, self.lanes, count)
        kind = self.rng.random(count)
        two = self._two(self.rng.random(shape) < 0.5, count)
        table: Floats = np.where(kind < _ON_THE_BOUNDS + _OF_TWO_LEVELS, two, self.levels(*shape))
        if self.block.hi is not None and self.block.lo is not None:
            table = np.where(kind < _ON_THE_BOUNDS, self.rng.choice([-EDGE, EDGE], shape), table)
        return table[rows, self._lane, np.arange(count)]

    def periodic(self, count: int) -> Floats:
        return self._table(self._time % self._periods(count, _LONGEST_CYCLE), count)

    def stretches(self, count: int) -> Floats:
        """Constant or alternating between two cuts."""
        cuts = self.rng.random((2, count)) ** self._scales(count, -1, 0.5) * self.rounds
        stretch = (self._time >= cuts[0]).astype(int) + (self._time >= cuts[1])
        alternates = (self.rng.random((3, count)) < _STRETCH_ALTERNATES)[stretch, np.arange(count)]
        return self._table(2 * stretch + alternates * (self._time % 2), count)

    def _curve(self, count: int) -> Floats:
        """Between 0 and 1: a power law, a geometric decay or a ramp, forwards or backwards."""
        rng, n = self.rng, self.rounds
        t = np.where(rng.random(count) < _FORWARDS, self._time, n - 1 - self._time)
        power = np.where(rng.random(count) < 0.5, rng.choice([0.5, 1, 2], count), self._scales(count, -1, 0.5))
        kind = rng.integers(3, size=count)
        rate = self._scales(count, -np.log10(n) - 0.3, 0.8)
        return np.where(kind == 0, (t + 1.0) ** -power, np.where(kind == 1, np.exp(-rate * t), (1 - t / n) ** power))

    def _from_values(self, shape: Floats, count: int) -> Floats:
        """Coordinates of values that follow `shape`, from zero or the nearest bound up to a random height."""
        lo, hi, rng = self.block.lo, self.block.hi, self.rng
        height = np.where(rng.random(count) < 0.5, 1.0, self._scales(count, -2, 0))
        if lo is None or hi is None:
            base = 0.0 if lo is None and hi is None else lo if hi is None else hi
            direction = rng.choice([-1, 1], count) if lo is None and hi is None else 1 if hi is None else -1
            return self.block.coordinates(base + direction * height * self._scales(count, 0, 1).round() * shape)
        base = np.clip(0.0, lo, hi)
        return self.block.coordinates(base + np.where(hi > base, hi - base, lo - base) * height * shape)

    def decaying(self, count: int) -> Floats:
        may_be_negative = self.block.lo is None or self.block.lo < 0
        signs = 1 - 2 * (self._time % 2) * (self.rng.random(count) < _SIGNS_ALTERNATE) * may_be_negative
        return self._from_values(self._curve(count) * signs, count)

    def wave(self, count: int) -> Floats:
        rng, n = self.rng, self.rounds
        is_round = rng.random(count) < _WHOLE_WAVE
        frequency = np.where(is_round, rng.choice([0.5, 1, 1, 2, n], count), rng.uniform(0, n, count))
        phase = np.where(rng.random(count) < _WHOLE_WAVE, 0, rng.uniform(0, np.pi, count)) + self._lane * np.pi / 2
        shape = np.sin(np.pi * frequency * (self._time + 1) / (n + 1) + phase)
        return self._from_values(
            shape if self.block.lo is None or (self.block.lo < 0).all() else (1 + shape) / 2, count
        )

    def sloping(self, count: int) -> Floats:
        z: Floats = self.levels(count) + np.zeros((self.size, 1))
        z += (self._time / self.rounds - self.rng.random(count)) * self.levels(count).clip(-60, 60) * 3
        return z

    def draw(self, count: int) -> Floats:
        if self.size <= 1:
            return self.levels(self.size, count)
        families = [self.independent, self.gaussian, self.nearly_constant, self.two_levels, self.spike]
        in_time = [self.beats, self.periodic, self.stretches, self.decaying, self.decaying, self.wave, self.sloping]
        families += in_time if self.rounds > 3 else [self.independent, self.gaussian]
        cuts = np.linspace(0, count, min(count, len(families)) + 1).astype(int)
        chosen = self.rng.permutation(len(families))
        z = np.concatenate([families[k](n) for k, n in zip(chosen, np.diff(cuts))], axis=1)
        return z[:, self.rng.permutation(count)]


class Samplers:
    """Draws whole points."""

    def __init__(self, space: Space, rng: np.random.Generator, *, patterns: bool) -> None:
        self.space, self.rng, self._patterns = space, rng, patterns
        first_nodes = space.statement.nodes[:_NODES_SEARCHED]
        scalars = (node.param[0] for node in first_nodes if node.op == "const" and not node.shape)
        constants = np.array([float(x) for x in scalars if 1e-300 < abs(x) < 1e300][:_MOST_CONSTANTS])
        self.each = [Sampler(block, np.concatenate([constants, -constants]), rng) for block in space.blocks]
        self.twins = [
            (first.rows, second.rows)
            for k, second in enumerate(space.blocks)
            for first in space.blocks[:k]
            if first.variable.shape == second.variable.shape and first.variable.integer == second.variable.integer
        ]
        """Pairs of variables of the same shape: an inequality is often tight where two of them agree."""
        self.work = sum(costs.SAMPLING_A_NUMBER if s.size <= 1 else costs.SAMPLING_AN_ARRAY for s in self.each)

    def one(self) -> Floats:
        """A single point, cheaply."""
        return self.space.clip(np.concatenate([sampler.independent(1) for sampler in self.each]))[:, 0]

    def draw(self, count: int) -> Floats:
        if not self._patterns:
            return self.space.clip(np.concatenate([sampler.independent(count) for sampler in self.each]))
        z = np.concatenate([sampler.draw(count) for sampler in self.each])
        for first, second in self.twins[:_MOST_TWINS]:
            near = np.flatnonzero(self.rng.random(count) < _TWINS_AGREE / len(self.twins) ** 0.5)
            spread = 10 ** -self.rng.uniform(0, 6, len(near)) * (self.rng.random(len(near)) < _AGREE_ONLY_NEARLY)
            z[second, near] = z[first, near] + self.rng.normal(size=(first.stop - first.start, len(near))) * spread
        return self.space.clip(z)
