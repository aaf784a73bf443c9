"""Moving, reducing and ordering the entries of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cmp_to_key, partial, reduce
from itertools import pairwise, zip_longest
from math import prod

import numpy as np
from flint import arb, fmpq
from mpmath import mpf

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives import logic, mp_numbers, scalars
from lemmacheck.core.primitives.balls import UNDEFINED, UNKNOWN, Number, between, has_value, sign
from lemmacheck.core.primitives.operations import Integers, Operations, V
from lemmacheck.core.primitives.record import (
    LIKE_ARGUMENTS,
    WHOLE,
    Computed,
    Entrywise,
    Floats,
    Numbers,
    Primitive,
    Rule,
    Rules,
    entries,
    objects,
    spoiled,
    vectorised,
)


def spread(x: Floats, batch: int) -> Floats:
    """A constant has a batch axis of length one; repeat it along a whole batch."""
    return x if x.shape[-1] == batch else np.repeat(x, batch, axis=-1)


class Pick(Primitive):
    """The entries of the argument at the flat positions `param`."""

    @staticmethod
    def rows(node: Node) -> slice | Integers:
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
        return lambda x: x.reshape(-1, x.shape[-1])[rows].reshape(*shape, x.shape[-1])

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        # Column k lists the entries that were picked from position k, and is filled up with -1.
        uses: list[list[int]] = [[] for _ in range(prod(shapes[0]))]
        for entry, position in enumerate(node.param):
            uses[position].append(entry)
        table = np.array(list(zip_longest(*uses, fillvalue=-1))).reshape(-1, *shapes[0])

        def add_up(g: V, *_: V) -> V:
            terms = ops.move(ops.reshape(g, (len(node.param),)), lambda a: a[table])
            return ops.reduce("sum", ops.where(ops.constant(np.sign(table + 1)), terms, 0), 0)

        return add_up

    def cost(self, node: Node, nodes: Sequence[Node]) -> int:
        return 1

    def exactly(self, node: Node, rules: Rules) -> Rule:
        rows = self.rows(node)
        if not node.shape:
            return lambda x: x.flat[node.param[0]]
        return lambda x: np.asarray(x, dtype=object).reshape(-1)[rows].reshape(node.shape)


class Join(Primitive):
    """The entries of all the arguments, in one vector. `param` lists where each starts."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        sizes = list(map(prod, shapes))

        def join(*parts: Floats) -> Floats:
            batch = max(part.shape[-1] for part in parts)
            whole, start = np.empty((*node.shape, batch)), 0
            for part, size in zip(parts, sizes):
                whole[start : start + size] = part if part.ndim <= 2 else part.reshape(size, part.shape[-1])
                start += size
            return whole

        return join

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        part, shape = slice(*node.param[which : which + 2]), shapes[which]
        return lambda g, *_: ops.move(g, lambda a: a[part].reshape(shape + a.shape[1:]))

    def calls(self, node: Node) -> int:
        return len(node.args)

    def exactly(self, node: Node, rules: Rules) -> Rule:
        return lambda *parts: objects((entry for part in parts for entry in entries(part)), node.shape)


class Take(Computed):
    """`table[index]` for a vector `table`, where the index varies. A negative index counts from the end."""

    def calls(self, node: Node) -> int:
        return 8

    def exactly(self, node: Node, rules: Rules) -> Rule:
        one = rules[self.name]
        return lambda table, index: objects((one(table, i) for i in entries(index)), node.shape)


def _float_take(table: Floats, index: Floats) -> Floats:
    valid = (-len(table) <= index) & (index < len(table))
    return np.where(valid, table[np.where(valid, index, 0).astype(np.intp), np.arange(table.shape[-1])], np.nan)


def _slope_of_take(ops: Operations[V], g: V, y: V, table: V, index: V) -> V:
    (length,), vector = ops.shape(table), (prod(ops.shape(index)),)
    from_start = index + ops.lt(index, 0) * length
    return ops.scatter(ops.reshape(g, vector), ops.reshape(from_start, vector), length, 0)


def _ball_take(table: Numbers, index: Number) -> Number:
    if type(index) is arb:
        inside = has_value(index) and index > -len(table) - 1 and index < len(table)
        options = [table[i] for i in range(-len(table), len(table)) if inside and index.contains(i)]
        return reduce(between, options) if options and spoiled(options) is None else UNKNOWN
    if (bad := spoiled([index])) is not None:
        return bad
    return table[int(index)] if -len(table) <= index < len(table) else UNDEFINED


def _mp_take(table: Numbers, index: mpf) -> mpf:
    """mpmath may have rounded the index."""
    near = index is not UNDEFINED and abs(index) < len(table) + 1
    return table[round(index)] if near and -len(table) <= round(index) < len(table) else UNDEFINED


@dataclass(frozen=True, eq=False)
class Fold(Primitive):
    """A binary primitive folded along the axis `param`; a running fold keeps every partial result."""

    step: Entrywise
    slope_along: Rule | None
    """`slope(ops, axis, g, out, x)`."""
    running: bool

    def _folded(self, step: Rule) -> Rule:
        return getattr(step, "accumulate" if self.running else "reduce")  # type: ignore[no-any-return]

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        fold, axis = self._folded(self.step.floats), node.param
        return lambda x: fold(x, axis)

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        return self.slope_along and partial(self.slope_along, ops, node.param)

    def exactly(self, node: Node, rules: Rules) -> Rule:
        return partial(self._folded(vectorised(rules[self.step.name], 2, 1)), axis=node.param)


def _fold(name: str, step: Entrywise, slope: Rule | None, *, running: bool = False) -> Fold:
    """A fold has the properties of its step."""
    inherited = {field: getattr(step, field) for field in ("kinds", "keeps_sign", "rounds", "exact_on_integers")}
    return Fold(name, step, slope, running, **inherited)


def _slope_of_sum(ops: Operations[V], axis: int, g: V, y: V, x: V) -> V:
    return ops.move(g, lambda a: a[(slice(None),) * axis + (None,)].repeat(ops.shape(x)[axis], axis))


def _slope_of_product(ops: Operations[V], axis: int, g: V, y: V, x: V) -> V:
    length = ops.shape(x)[axis]
    is_first = ops.eq(ops.indices(length, axis, len(ops.shape(x))), 0)

    def of_earlier(factors: V) -> V:
        shifted = ops.move(ops.along("cumprod", factors, axis), lambda a: a.take(np.arange(-1, length - 1), axis))
        return ops.where(is_first, 1, shifted)

    return ops.expand(g, axis) * of_earlier(x) * ops.flip(of_earlier(ops.flip(x, axis)), axis)


def _slope_of_extreme(ops: Operations[V], axis: int, g: V, y: V, x: V) -> V:
    """Entries that tie share the slope."""
    reached = ops.eq(x, ops.expand(y, axis))
    return reached * ops.expand(g / ops.reduce("sum", reached, axis), axis)


def _sums_from_the_end(ops: Operations[V], axis: int, g: V, *_: V) -> V:
    return ops.flip(ops.along("cumsum", ops.flip(g, axis), axis), axis)


def _slope_of_running_extreme(ops: Operations[V], axis: int, g: V, y: V, x: V) -> V:
    length = ops.shape(x)[axis]
    latest_record = ops.along("cummax", ops.eq(x, y) * ops.indices(length, axis, len(ops.shape(x))), axis)
    return ops.scatter(g, latest_record, length, axis)


class Ordering(Computed):
    """A function of each lane along the axis `param`, which its slope is given too. Equal entries keep their order."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return lambda x: self.floats(x, node.param).astype(float, copy=False)

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        return self.slopes[0] and partial(self.slopes[0], ops, node.param)

    def exactly(self, node: Node, rules: Rules) -> Rule:
        rule = rules[self.name]

        def apply(x: Numbers) -> Number:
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


def _mp_argsort(lane: list[mpf]) -> list[mpf]:
    return [mp_numbers.ONE * i for i in _sorting(lane, mp_numbers.order)]


def _slope_of_sort(ops: Operations[V], axis: int, g: V, y: V, x: V) -> V:
    return ops.scatter(g, ops.along("argsort", x, axis), ops.shape(x)[axis], axis)


# fmt: off
RECORDS = [
    Pick("pick", kinds=LIKE_ARGUMENTS, keeps_sign=True, rounds=False),
    Join("join", kinds=LIKE_ARGUMENTS, keeps_sign=True, rounds=False),
    Take("take", _float_take, (_slope_of_take, None), _ball_take, _mp_take,
         kinds=LIKE_ARGUMENTS, rounds=False, partial="an index that is out of range"),
    _fold("sum", scalars.ADD, _slope_of_sum),
    _fold("prod", scalars.MUL, _slope_of_product),
    _fold("largest", logic.MAX, _slope_of_extreme),
    _fold("least", logic.MIN, _slope_of_extreme),
    _fold("all", logic.AND, None),
    _fold("any", logic.OR, None),
    _fold("cumsum", scalars.ADD, _sums_from_the_end, running=True),
    _fold("cumprod", scalars.MUL, lambda ops, axis, g, y, x: _sums_from_the_end(ops, axis, g * y) / x, running=True),
    _fold("cummax", logic.MAX, _slope_of_running_extreme, running=True),
    _fold("cummin", logic.MIN, _slope_of_running_extreme, running=True),
    Ordering("sort", np.sort, (_slope_of_sort,), _ball_sort, sorted,
             kinds=LIKE_ARGUMENTS, keeps_sign=True, rounds=False),
    Ordering("argsort", partial(np.argsort, kind="stable"), (None,), _ball_argsort, _mp_argsort,
             kinds=WHOLE, jumps=True, rounds=False),
    Ordering("argmin", np.argmin, (None,), _ball_argmin, lambda lane: _mp_argsort(lane)[:1],
             kinds=WHOLE, jumps=True, rounds=False),
]
# fmt: on
