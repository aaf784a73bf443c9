"""From a graph to rows of scalar operations.

Each scalar has a number. The constants count down from -1, the entries of the inputs up from 0, and the results of the
rows go on from there. A loop makes many nodes of one form, so each form is lowered once, and NumPy makes the copies.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.core.graph import Body, Node, Shape, descendants
from lemmacheck.core.primitives.arrays import Fold
from lemmacheck.core.primitives.record import Entrywise, Primitive, Rule
from lemmacheck.graphs.builder import Builder
from lemmacheck.graphs.derivatives import gradients
from lemmacheck.search.float_graph import FloatGraph
from lemmacheck.search.tape.loop import ROOT, STOP, Instruction, Value, can_compile

Scalars = NDArray[np.int32]
"""The numbers of scalars."""
INSTRUCTION, RESULT, ARGUMENTS, NUMBERS, PASSES = 0, 1, slice(2, 5), slice(1, 5), 5
"""The columns of a row."""
_EXPONENT = 3
PLAIN, KEPT, REVERSE = 1, 2, 4
"""The passes that a row may take part in: for the values alone, for the values that slopes need, and for slopes."""
_EVERY_PASS = PLAIN | KEPT | REVERSE
ZERO = -1
"""The number of the constant 0, which also stands for an argument that is not used."""
MOST_ROWS = 5_000_000
"""A row takes about 180 bytes in all, with its slopes and its registers."""
_QUICK_POWERS: dict[float, Rule] = {
    -1: lambda x, _: 1 / x,
    -2: lambda x, _: np.square(1 / x),
    -1 / 2: lambda x, _: 1 / np.sqrt(x),
    3 / 2: lambda x, _: x * np.sqrt(x),
}
"""Regularisers are full of these, and a general power takes ten times as long."""


class NotOnTape(Exception):
    """A graph has an operation that tapes lack, or makes too many rows."""


@dataclass(frozen=True)
class Piece:
    """Rows that compute the scalars `outputs` from so many inputs."""

    inputs: int
    rows: Scalars
    outputs: Scalars


def _renumbered(numbers: Scalars, table: Scalars) -> Scalars:
    """`numbers` by the last axis of a table. The constants keep theirs."""
    return np.where(numbers < 0, numbers, table[..., numbers.clip(0)]) if table.size else numbers


@cache
def _quick_power(power: Entrywise, exponent: float) -> Value:
    return Value(replace(power, floats=_QUICK_POWERS[exponent]))


class Lowering:
    """The constants and the instructions that the pieces of one tape share."""

    def __init__(self, primitives: Mapping[str, Primitive], most_rows: int) -> None:
        self.primitives, self.most_rows = primitives, most_rows
        self.constants = [0.0]
        self.instructions: dict[Instruction, int] = {STOP: 0}
        self.longest_loop = 0
        """The most rows that a root runs again and again."""

    def constant(self, values: ArrayLike) -> Scalars:
        first, values = len(self.constants), np.asarray(values)
        self.constants += values.ravel().tolist()
        return -1 - np.arange(first, len(self.constants), dtype=np.int32).reshape(values.shape)

    def number(self, instruction: Instruction) -> int:
        return self.instructions.setdefault(instruction, len(self.instructions))

    def quicken_powers(self, rows: Scalars) -> None:
        power = self.primitives["pow"]
        if isinstance(power, Entrywise) and Value(power) in self.instructions:
            found = np.flatnonzero((rows[:, INSTRUCTION] == self.number(Value(power))) & (rows[:, _EXPONENT] < 0))
            exponents = np.array(self.constants)[-1 - rows[found, _EXPONENT]]
            for exponent in _QUICK_POWERS:
                rows[found[exponents == exponent], INSTRUCTION] = self.number(_quick_power(power, exponent))

    def graph(self, graph: FloatGraph, leaves: Sequence[int], sources: Collection[int] = ()) -> Piece:
        """Its inputs are the entries of `leaves`. Slopes are wanted in the `sources` among them."""
        nodes, forms = graph.nodes, self._forms(graph, descendants(graph.nodes, graph.order, sources))
        sizes, lengths = np.zeros((2, len(nodes)), np.int32)
        for position in chain(leaves, graph.constants):
            sizes[position] = prod(nodes[position].shape)
        for piece, members in forms:
            sizes[members], lengths[members] = prod(nodes[members[0]].shape), len(piece.rows) if piece else 0
        inputs, length = int(sizes[list(leaves)].sum()), int(lengths.sum())

        # Each entry of each node gets a provisional number after those of the rows, and `meaning` says what it is.
        first_row, first_entry = _starts(lengths), inputs + length + _starts(sizes)
        meaning = np.arange(inputs + length + sizes.sum(), dtype=np.int32)

        def entries(positions: Sequence[int]) -> Scalars:
            which, within = _layout(sizes[list(positions)])
            return first_entry[list(positions)][which] + within

        meaning[entries(leaves)] = np.arange(inputs)
        constants = [x for value in graph.constants.values() for x in value.ravel().tolist()]
        meaning[entries(list(graph.constants))] = self.constant(constants)
        rows = np.empty((length, PASSES + 1), np.int32)
        for piece, members in forms:
            args = np.array([nodes[i].args for i in members])
            if piece is None:
                picked = first_entry[args] + np.array([nodes[i].param for i in members], np.int32)
                meaning[entries(members)] = picked.ravel()
                continue
            which, within = _layout(sizes[args[0]])
            places = np.add.outer(first_row[members], np.arange(len(piece.rows), dtype=np.int32))
            table = np.concatenate([first_entry[args][:, which] + within, inputs + places], axis=1)
            rows[places] = piece.rows
            rows[places, NUMBERS] = _renumbered(piece.rows[:, NUMBERS], table)
            meaning[entries(members)] = _renumbered(piece.outputs, table).ravel()
        while (provisional := np.flatnonzero(meaning >= inputs + length)).size:
            meaning[provisional] = meaning[meaning[provisional]]
        rows[:, ARGUMENTS] = _renumbered(rows[:, ARGUMENTS], meaning)
        return Piece(inputs, rows, meaning[entries(graph.outputs)])

    def _forms(self, graph: FloatGraph, active: set[int]) -> list[tuple[Piece | None, list[int]]]:
        """The nodes in groups, each with the piece that computes one of them. Picks need none."""
        nodes, shapes = graph.nodes, [node.shape for node in graph.nodes]
        groups: dict[Hashable, list[int]] = {}
        for position in graph.order:
            op, args, shape, param, *_ = nodes[position]
            if op == "pick":
                groups.setdefault(shape, []).append(position)
            else:
                varies = [arg in active for arg in args] if op == "root" else [position in active]
                groups.setdefault((op, param, *[shapes[arg] for arg in args], *varies), []).append(position)
        forms, length = [], 0
        for members in groups.values():
            node = nodes[members[0]]
            piece = self._node(node, [shapes[arg] for arg in node.args], [arg in active for arg in node.args])
            forms.append((piece, members))
            if (length := length + len(members) * (len(piece.rows) if piece else 0)) > self.most_rows:
                raise NotOnTape
        return forms

    def _node(self, node: Node, shapes: Sequence[Shape], active: Sequence[bool]) -> Piece | None:
        if node.op == "pick":
            return None
        writer, primitive = _Writer(self, shapes, active), self.primitives[node.op]
        if isinstance(primitive, Entrywise):
            outputs = writer.apply(node.op, *writer.args)
        elif isinstance(primitive, Fold):
            partial_results = writer.fold(primitive.step.name, np.moveaxis(writer.args[0], node.param, 0))
            outputs = np.moveaxis(partial_results, 0, node.param) if primitive.running else partial_results[-1]
        elif node.op in _BY_SCALARS:
            outputs = _BY_SCALARS[node.op](writer, node.param, *writer.args)
        else:
            raise NotOnTape
        return Piece(writer.inputs, np.concatenate(writer.rows), outputs.ravel())


def _starts(sizes: Scalars) -> Scalars:
    return np.cumsum(sizes, dtype=np.int32) - sizes


def _layout(sizes: Scalars) -> tuple[Scalars, Scalars]:
    """For arrays of these sizes, laid end to end: which array each entry is in, and where in it."""
    which = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return which, np.arange(len(which), dtype=np.int32) - _starts(sizes)[which]


class _Writer:
    """Writes the rows of one node. Its methods take and give arrays of the numbers of scalars."""

    def __init__(self, lowering: Lowering, shapes: Sequence[Shape], active: Sequence[bool]) -> None:
        self.lowering, self.constant, self.active = lowering, lowering.constant, active
        self._passes = _EVERY_PASS if any(active) else PLAIN | KEPT
        self.rows = [np.empty((0, PASSES + 1), np.int32)]
        self.args: list[Scalars] = []
        self._count = 0
        for shape in shapes:
            self.args.append(self._next(shape))
            self._count += prod(shape)
        self.inputs = self._count

    def _next(self, shape: Shape) -> Scalars:
        """The numbers that the results of the next rows get."""
        if self._count + prod(shape) > 2 * self.lowering.most_rows:
            raise NotOnTape
        return np.arange(self._count, self._count + prod(shape), dtype=np.int32).reshape(shape)

    def emit(self, instruction: Instruction, *args: Scalars) -> Scalars:
        results = self._next(np.broadcast_shapes(*(arg.shape for arg in args)))
        rows = np.full((*results.shape, PASSES + 1), ZERO, np.int32)
        rows[..., INSTRUCTION], rows[..., PASSES] = self.lowering.number(instruction), self._passes
        for column, numbers in enumerate([results, *args], RESULT):
            rows[..., column] = numbers
        self.rows.append(rows.reshape(-1, PASSES + 1))
        self._count += results.size
        return results

    def apply(self, op: str, *args: Scalars) -> Scalars:
        primitive = self.lowering.primitives[op]
        if not (isinstance(primitive, Entrywise) and can_compile(primitive)):
            raise NotOnTape
        return self.emit(Value(primitive), *args)

    def _so_far(self, first: Scalars, steps: int) -> Scalars:
        """`first`, and the results of so many steps of its shape that are about to be written."""
        return np.concatenate([first[None], self._next((steps, *first.shape))])

    def fold(self, op: str, x: Scalars) -> Scalars:
        """Every partial result along the first axis."""
        if not len(x):
            raise NotOnTape
        so_far = self._so_far(x[0], len(x) - 1)
        self.apply(op, so_far[:-1], x[1:])
        return so_far

    def choose(self, hits: Scalars, options: Scalars) -> Scalars:
        """Along the first axis, the first option that is hit. If none is, there is no value."""
        so_far = self._so_far(np.broadcast_to(self.constant(np.nan), hits.shape[1:]), len(hits))
        self.apply("where", hits[::-1], options[::-1], so_far[:-1])
        return np.asarray(so_far[-1])

    def indices(self, length: int, rank: int) -> Scalars:
        """0, 1, 2, ... along the first of `rank` axes."""
        return self.constant(np.arange(length).reshape(length, *[1] * (rank - 1)))

    def paste(self, graph: FloatGraph, leaves: Sequence[int], args: Sequence[Scalars], passes: int) -> Scalars:
        """Write a whole graph, without slopes, with `args` for its leaves."""
        piece = self.lowering.graph(graph, leaves)
        table = np.concatenate([*(arg.ravel() for arg in args), self._next((len(piece.rows),))])
        piece.rows[:, NUMBERS] = _renumbered(piece.rows[:, NUMBERS], table)
        piece.rows[:, PASSES] &= passes
        self.rows.append(piece.rows)
        self._count += len(piece.rows)
        return _renumbered(piece.outputs, table)


def _take(writer: _Writer, _: None, table: Scalars, index: Scalars) -> Scalars:
    apply, length = writer.apply, writer.constant(len(table))
    from_start = apply("where", apply("lt", index, writer.constant(0)), apply("add", index, length), index)
    hits = apply("eq", writer.indices(len(table), index.ndim + 1), from_start)
    return writer.choose(hits, table.reshape(len(table), *[1] * index.ndim))


def _argmin(writer: _Writer, axis: int, x: Scalars) -> Scalars:
    x = np.moveaxis(x, axis, 0)
    return writer.choose(writer.apply("eq", x, writer.fold("min", x)[-1]), writer.indices(len(x), x.ndim))


def _sorted(writer: _Writer, axis: int, x: Scalars, *, positions: bool) -> Scalars:
    """The rank of an entry is the count of those that come before it."""
    x = np.moveaxis(x, axis, 0)
    indices = writer.indices(len(x), x.ndim)
    is_earlier = writer.apply("lt", indices[:, None], indices)
    before = writer.apply("where", is_earlier, writer.apply("le", x[:, None], x), writer.apply("lt", x[:, None], x))
    hits = writer.apply("eq", writer.fold("add", before)[-1][:, None], indices)
    return np.moveaxis(writer.choose(hits, (indices if positions else x)[:, None]), 0, axis)


def _root(writer: _Writer, body: Body, lo: Scalars, hi: Scalars, *captured: Scalars) -> Scalars:
    lowering, zero = writer.lowering, writer.emit(ROOT, lo, hi)
    function = FloatGraph(body.nodes, [body.result])
    value = writer.paste(function, range(1 + len(captured)), [zero, *captured], PLAIN | KEPT)
    end = writer.emit(STOP, value)
    lowering.longest_loop = max(lowering.longest_loop, int(end[0] - zero))

    if active := [k for k, varies in enumerate(writer.active) if varies and k >= 2]:
        graph = Builder()
        args = tuple(graph.add("input", (), arg.shape, k) for k, arg in enumerate(writer.args))
        root = graph.add("root", args, (), body)
        outputs = gradients(graph, root, active)
        graph.nodes[root] = Node("input", (), (), root)
        slopes = writer.paste(FloatGraph(graph.nodes, outputs), [*args, root], [*writer.args, zero], KEPT)
        # In the reverse pass alone, the zero is taken for the product of each captured value and the slope in it.
        writer.apply("mul", np.concatenate([writer.args[k].ravel() for k in active]), slopes)
        writer.rows[-1][:, RESULT], writer.rows[-1][:, PASSES] = zero, REVERSE
    return zero


_BY_SCALARS: dict[str, Callable[..., Any]] = {
    "join": lambda writer, _, *parts: np.arange(writer.inputs, dtype=np.int32),
    "matrix_product": lambda writer, _, A, B: writer.fold("add", writer.apply("mul", A.T[..., None], B[:, None]))[-1],
    "take": _take,
    "argmin": _argmin,
    "sort": partial(_sorted, positions=False),
    "argsort": partial(_sorted, positions=True),
    "root": _root,
}
"""`rule(writer, param, *args)`, for the primitives that are neither entrywise nor folds."""
