"""Moving, reducing and ordering the entries of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cmp_to_key, reduce
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives import logic, rounded, scalars
from lemmacheck.core.primitives.balls import UNDEFINED, UNKNOWN, Number, between, has_value, sign
from lemmacheck.core.primitives.record import Arithmetic, Entrywise, Primitive, Rule, entries, objects, spoiled


def _flat(x: Any) -> Any:
    return x.reshape(-1, x.shape[-1])


def spread(x: Any, batch: int) -> Any:
    """A constant has a batch axis of length one; repeat it along a whole batch."""
    return x if x.shape[-1] == batch else np.repeat(x, batch, axis=-1)


class Pick(Primitive):
    """The entries of the argument at the flat positions `param`."""

    name, rounds = "pick", False

    @staticmethod
    def rows(node: Node) -> Any:
        """The positions as a slice where they are evenly spaced, since a slice is not copied."""
        first, count = node.param[0] if node.param else 0, len(node.param)
        step = node.param[1] - first if count > 1 else 1
        if step > 0 and node.param == tuple(range(first, first + count * step, step)):
            return slice(first, first + count * step, step)
        return np.array(node.param, dtype=np.intp)

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        if not node.shape and len(shapes[0]) == 1:
            position = node.param[0]
            return lambda x: x[position]
        rows, shape = self.rows(node), node.shape
        return lambda x: _flat(x)[rows].reshape(*shape, x.shape[-1])

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        """Unlike the others this one is `rule(g, total)`, and adds in place: a loop picks from one array T times."""
        rows = self.rows(node)
        repeats = len(set(node.param)) < len(node.param)

        def add(g: Any, total: Any) -> None:
            if repeats:
                np.add.at(_flat(total), rows, _flat(g))
            else:
                _flat(total)[rows] += _flat(g)

        return add

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        rows = self.rows(node)
        if not node.shape:
            return lambda x: x.flat[node.param[0]]
        return lambda x: np.asarray(x, dtype=object).reshape(-1)[rows].reshape(node.shape)


class Join(Primitive):
    """The entries of all the arguments, in one vector."""

    name, rounds = "join", False

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        sizes = list(map(prod, shapes))

        def join(*parts: Any) -> Any:
            batch = max(part.shape[-1] for part in parts)
            whole, start = np.empty((*node.shape, batch)), 0
            for part, size in zip(parts, sizes):
                whole[start : start + size] = part if part.ndim <= 2 else part.reshape(size, part.shape[-1])
                start += size
            return whole

        return join

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        start, size, shape = node.param[which], prod(shapes[which]), shapes[which]
        return lambda g, *_: g[start : start + size].reshape(*shape, g.shape[-1])

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        return lambda *parts: objects((entry for part in parts for entry in entries(part)), node.shape)


class Take(Primitive):
    """`table[index]` for a vector `table`, where the index varies. A negative index counts from the end."""

    name, rounds, partial = "take", False, "an index that is out of range"

    @staticmethod
    def _cells(table: Any, index: Any) -> tuple[Any, Any]:
        valid = (-len(table) <= index) & (index < len(table))
        return (np.where(valid, index, 0).astype(np.intp), np.arange(table.shape[-1])), valid

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        def take(table: Any, index: Any) -> Any:
            cells, valid = self._cells(table, index)
            return np.where(valid, table[cells], np.nan)

        return take

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        def scatter(g: Any, _: Any, table: Any, index: Any) -> Any:
            total = np.zeros(table.shape)
            np.add.at(total, self._cells(table, index)[0], g)
            return total

        return None if which else scatter

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        def one(table: Any, index: Any) -> Number:
            if type(index) is arb:
                inside = has_value(index) and index > -len(table) - 1 and index < len(table)
                options = [table[i] for i in range(-len(table), len(table)) if inside and index.contains(i)]
                return reduce(between, options) if options and spoiled(options) is None else UNKNOWN
            if (bad := spoiled([index])) is not None:
                return bad
            if type(index) is not fmpq and -len(table) - 1 < index < len(table):
                index = round(index)  # mpmath may have rounded it
            return table[int(index)] if -len(table) <= index < len(table) else UNDEFINED

        return lambda table, index: objects((one(table, i) for i in entries(index)), node.shape)


@dataclass(frozen=True)
class Fold(Primitive):
    """A binary primitive folded along the axis `param`; a running fold keeps every partial result."""

    name: str
    step: Entrywise
    slope: Rule | None
    """`slope(g, out, x)` with the axis first."""
    running: bool = False

    @property
    def rounds(self) -> bool:  # type: ignore[override]
        return self.step.rounds

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        ufunc: Any = self.step.floats
        fold, axis = ufunc.accumulate if self.running else ufunc.reduce, node.param
        return lambda x: fold(x, axis)

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        slope, axis = self.slope, node.param
        if slope is None or axis == 0:
            return slope
        lanes: Rule = (lambda x: np.moveaxis(x, axis, 0)) if self.running else (lambda x: x)
        return lambda g, y, x: np.moveaxis(slope(lanes(g), lanes(y), np.moveaxis(x, axis, 0)), 0, axis)

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        ufunc = self.step.ufuncs[arithmetic]
        fold = ufunc.accumulate if self.running else ufunc.reduce
        return lambda x: fold(x, axis=node.param)


def _slope_of_product(g: Any, _: Any, x: Any) -> Any:
    before, after = np.ones_like(x), np.ones_like(x)
    before[1:], after[:-1] = np.cumprod(x[:-1], axis=0), np.cumprod(x[:0:-1], axis=0)[::-1]
    return g * before * after


def _slope_of_extreme(g: Any, y: Any, x: Any) -> Any:
    reached = x == y
    return reached * (g / reached.sum(axis=0))


def _from_the_end(g: Any) -> Any:
    return np.cumsum(g[::-1], axis=0)[::-1]


def _slope_of_running_extreme(g: Any, y: Any, x: Any) -> Any:
    rounds, lanes = len(x), x[0].size
    records = np.maximum.accumulate((x == y).reshape(rounds, lanes) * np.arange(rounds)[:, None])
    return np.bincount((records * lanes + np.arange(lanes)).ravel(), g.ravel(), x.size).reshape(x.shape)


@dataclass(frozen=True)
class Ordering(Primitive):
    """A function of each lane along the axis `param`. Of equal entries the first comes first."""

    name: str
    floats: Rule
    slope: Rule | None
    ball: Rule
    mp: Rule
    rounds: bool = False

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return lambda x: self.floats(x, node.param).astype(float, copy=False)

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        slope = self.slope
        return slope and (lambda g, _, x: slope(g, x, node.param))

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        rule = self.ball if arithmetic == "ball" else self.mp

        def apply(x: Any) -> Any:
            keeps_axis = len(node.shape) == x.ndim
            lanes = np.moveaxis(x, node.param, -1)
            results: list[Number] = []
            for lane in lanes.reshape(-1, lanes.shape[-1]).tolist():
                bad = spoiled(lane)
                results += rule(lane) if bad is None else [bad] * (len(lane) if keeps_axis else 1)
            if keeps_axis:
                return np.moveaxis(objects(results, lanes.shape), -1, node.param)
            return objects(results, node.shape)

        return apply


def _sorting(lane: list[Number], compare: Rule) -> list[int]:
    key = cmp_to_key(compare)
    return sorted(range(len(lane)), key=lambda i: key(lane[i]))


def _ranking(lane: list[Number]) -> list[int] | None:
    """The stable order of a lane of balls, if it is certain."""
    order = _sorting(lane, lambda a, b: sign(a, b) or 0)
    steps = [(sign(lane[i], lane[j]), i < j) for i, j in pairwise(order)]
    return order if all(step == -1 or (step == 0 and stable) for step, stable in steps) else None


def _ball_sort(lane: list[Number]) -> list[Number]:
    if (order := _ranking(lane)) is not None:
        return [lane[i] for i in order]
    # The k-th smallest is monotone in every entry, and the ends of a ball are exact.
    lows, highs = sorted(arb(x).lower() for x in lane), sorted(arb(x).upper() for x in lane)
    return list(map(between, lows, highs))


def _ball_argsort(lane: list[Number]) -> list[Number]:
    order = _ranking(lane)
    return [between(0, len(lane) - 1) for _ in lane] if order is None else list(map(fmpq, order))


def _ball_argmin(lane: list[Number]) -> list[Number]:
    best = 0
    for i in range(1, len(lane)):
        best = i if sign(lane[i], lane[best]) == -1 else best
    certain = all(sign(x, lane[best]) in ((1,) if i < best else (0, 1)) for i, x in enumerate(lane))
    return [fmpq(best) if certain else between(0, len(lane) - 1)]


def _mp_argsort(lane: list[Any]) -> list[Any]:
    return [rounded.ONE * i for i in _sorting(lane, rounded.order)]


def _unsort(g: Any, x: Any, axis: int) -> Any:
    total = np.empty_like(g)
    np.put_along_axis(total, np.argsort(x, axis), g, axis)
    return total


RECORDS = [
    Pick(),
    Join(),
    Take(),
    Fold("sum", scalars.ADD, lambda g, _, x: g[None].repeat(len(x), 0)),
    Fold("prod", scalars.MUL, _slope_of_product),
    Fold("largest", logic.MAX, _slope_of_extreme),
    Fold("least", logic.MIN, _slope_of_extreme),
    Fold("all", logic.AND, None),
    Fold("any", logic.OR, None),
    Fold("cumsum", scalars.ADD, lambda g, _, x: _from_the_end(g), running=True),
    Fold("cumprod", scalars.MUL, lambda g, y, x: _from_the_end(g * y) / x, running=True),
    Fold("cummax", logic.MAX, _slope_of_running_extreme, running=True),
    Fold("cummin", logic.MIN, _slope_of_running_extreme, running=True),
    Ordering("sort", np.sort, _unsort, _ball_sort, sorted),
    Ordering("argsort", lambda x, axis: np.argsort(x, axis, kind="stable"), None, _ball_argsort, _mp_argsort),
    Ordering("argmin", np.argmin, None, _ball_argmin, lambda lane: _mp_argsort(lane)[:1]),
]
