"""Samples of one randomised run at one point, on floats, and how far rounding may have moved them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np
from flint import arb

from lemmacheck.core.graph import REAL, Body, Node, Shape
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import samples_on_floats
from lemmacheck.core.primitives.arrays import spread
from lemmacheck.core.primitives.balls import Number
from lemmacheck.core.primitives.chance import LAWS
from lemmacheck.core.primitives.record import Entrywise, Floats, Primitive, Rule, entries
from lemmacheck.graphs.values import to_floats
from lemmacheck.search.confidence import Moments
from lemmacheck.search.float_rules import FLOAT_PRIMITIVES
from lemmacheck.search.floats import FloatProgram, float_body
from lemmacheck.search.shaken import SHAKE, is_whole

_FIRST_WORK, _FEWEST, _MOST_FIRST = 3e-4, 32, 1024
"""The first samples take about so much work, within these limits on their number."""
_NOISE_WORK, _SAMPLE_WORK = 3e-9, 2e-8
"""Of drawing one uniform number, and of adding one entry of a sample to the moments."""
_BATCH_ENTRIES = 1 << 21
"""The numbers in the largest array of a batch."""
_OF_A_SAMPLE, _OF_THE_ENDS = 1e-9, 1e-12
"""A sample may pass an end of its range by these shares of itself and of the ends."""
_SHAKEN_SAMPLES, _SHAKING_WORK = 64, 3
"""So many samples are run again with their roundings disturbed, which takes so many times the work."""
_SHAKES = 10
"""A sample is surely out of range if it is so by this many times what shaking moves it."""
_TINY, _HUGE = 1e-300, 1e300
_NEAR_A_HALF = 1e-8
_USUAL = 1e8
"""Within this factor of 1, a number is unlikely to make a run overflow."""


class Samples:
    """It starts with none. `values` has them along its last axis."""

    def __init__(self, body: Body, args: Sequence[Number], seed: int) -> None:
        """`args` are those of the average's node, as exact numbers."""
        self.body, self._run, self._args = body, float_body(body), args
        self._rng = np.random.default_rng(seed)
        lo, hi, stated, *captured = map(to_floats, args)
        self._captured = [x[..., None] for x in captured]
        shape, self._draws = body.nodes[body.result].shape, body.nodes[0].shape[0]
        self.has_range = bool(stated)
        self.lo, self.hi = (np.broadcast_to(end, shape) for end in ((lo, hi) if stated else (-np.inf, np.inf)))
        self.values = np.empty((*shape, 0))
        self.noise = np.empty((self._draws, 0))
        """Of the first samples."""
        self.outside: str | None = None
        """Says that a sample is surely outside the stated range."""
        self.lacks_a_value = self.spoiled = False
        """The samples are spoiled if one lacks a value or is out of range."""
        fixed, each = self._run.program.cost
        self._fixed, self._each = fixed, each + _NOISE_WORK * self._draws + _SAMPLE_WORK * prod(shape)
        self._first = int(np.clip(max(_FIRST_WORK, fixed) / self._each, _FEWEST, _MOST_FIRST))
        self._longest_batch = max(_FEWEST, _BATCH_ENTRIES // max(1, *(prod(node.shape) for node in body.nodes)))

    def count(self, doublings: int) -> int:
        return self._first << doublings

    def work(self, doublings: int) -> float:
        """Of all the samples, once their number has been doubled so often."""
        return self._fixed * (1 + doublings) + self._each * self.count(doublings)

    def extend(self, doublings: int) -> None:
        while (missing := self.count(doublings) - self.values.shape[-1]) > 0 and not self.spoiled:
            batch = min(missing, self._longest_batch)
            pace(self._fixed + self._each * batch)
            noise = self._rng.random((self._draws, batch))
            values = spread(self._run(noise, *self._captured), batch)
            self._check(noise, values)
            self.values = np.concatenate([self.values, values], axis=-1)
            self.noise = np.concatenate([self.noise, noise[:, : _SHAKEN_SAMPLES - self.noise.shape[1]]], axis=1)
            self.moments = Moments.of(self.values)

    def tolerance(self, values: Floats) -> Floats:
        ends = np.abs(self.lo) + np.abs(self.hi) if self.has_range else 0
        return np.asarray(_OF_A_SAMPLE * np.abs(values) + _OF_THE_ENDS * ends)

    def _check(self, noise: Floats, values: Floats) -> None:
        if not np.isfinite(values).all():
            self.lacks_a_value = self.spoiled = True
            return
        rows = np.moveaxis(values, -1, 0)
        excess = np.maximum(self.lo - rows, rows - self.hi) - self.tolerance(rows)
        if excess.max(initial=0) > 0:
            self.spoiled, worst = True, np.unravel_index(excess.argmax(), excess.shape)
            moved, entry = np.abs(np.moveaxis(self._shaken(noise), -1, 0) - rows)[worst], worst[1:]
            if moved * _SHAKES < excess[worst] and self.is_faithful:
                self.outside = f"{rows[worst]:.6g}, outside between=({self.lo[entry]:.6g}, {self.hi[entry]:.6g})"

    @cached_property
    def is_faithful(self) -> bool:
        """Whether floats hold all that the run is given, and only rounding can lead them astray from there."""
        for value in self._args:
            for exact, x in zip(entries(value), to_floats(value).flat):
                if not (exact == 0 or (_TINY < abs(x) < _HUGE and arb(exact).rel_accuracy_bits() > 53)):
                    return False
        return not samples_on_floats(self.body.nodes)

    @property
    def is_usual(self) -> bool:
        sizes = np.abs(np.concatenate([np.ones(1), *(x.ravel() for x in self._captured)]))
        return bool(((sizes == 0) | ((sizes < _USUAL) & (sizes > 1 / _USUAL))).all())

    @cached_property
    def rounding(self) -> Floats:
        """How far the mean of the first samples moves if each rounding is made thousands of times too large."""
        plain = spread(self._run(self.noise, *self._captured), self.noise.shape[1])
        return np.asarray(np.abs((self._shaken(self.noise) - plain).mean(axis=-1)))

    def sample(self, number: int, *, shaken: bool = False) -> Floats:
        """One of the first samples, run by itself."""
        noise = self.noise[:, [number]]
        return (self._shaken(noise) if shaken else self._run(noise, *self._captured))[..., 0]

    def _shaken(self, noise: Floats) -> Floats:
        rng, batch = np.random.default_rng(0), noise.shape[1]
        primitives = {name: _Shaking(name, primitive, rng) for name, primitive in FLOAT_PRIMITIVES.items()}
        program = FloatProgram(self.body.nodes, [self.body.result], (), primitives)
        pace(_SHAKING_WORK * program.cost.of(batch))
        given = [noise]
        for exact, x in zip(self._args[3:], self._captured):
            held = [arb(b) == a for a, b in zip(entries(exact), x.ravel().tolist())]
            given.append(np.where(np.reshape(held, x.shape), x, x * (1 + SHAKE * rng.uniform(-1, 1, batch))))
        return spread(program.run(dict(enumerate(given)))[self.body.result], batch)


@dataclass(frozen=True, eq=False)
class _Shaking(Primitive):
    """A primitive whose result is disturbed. All its entries get one factor, so that ties between arms stay ties."""

    primitive: Primitive
    rng: np.random.Generator

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        primitive, rule = self.primitive, self.primitive.on_floats(node, shapes)
        can_vanish = isinstance(primitive, Entrywise) and node.op not in ("add", "sub") and node.args

        def shaken_rule(*args: Floats) -> Floats:
            y = rule(*args)
            moved: Floats = y * (1 + SHAKE * self.rng.uniform(-1, 1, y.shape[-1]))
            if can_vanish and not (y.all() and np.isfinite(y).all()):  # undo what may be an underflow or an overflow
                ordinary = reduce(np.logical_and, [np.isfinite(x) & (x != 0) for x in args])
                moved = np.where(ordinary, np.where(y == 0, np.copysign(_TINY, y), moved.clip(-_HUGE, _HUGE)), moved)
            return np.where(is_whole(y), y, moved) if node.kind < REAL else moved

        def steady_draw(noise: Floats, *parameters: Floats) -> Floats:
            """NumPy changes its method at 1 and at 1/2, and all the later draws would change with it."""
            halves = [np.round(2 * x) / 2 for x in parameters]
            near = (np.where(np.abs(x - half) < _NEAR_A_HALF * half, half, x) for x, half in zip(parameters, halves))
            return np.asarray(rule(noise, *near))

        if any(node.op == law.name for law in LAWS.values()):
            return steady_draw
        return shaken_rule if primitive.rounds else rule
