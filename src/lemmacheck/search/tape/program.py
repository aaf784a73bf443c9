"""Running a tape on a batch of points, a few lanes at a time."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from math import prod

import numpy as np

from lemmacheck import costs
from lemmacheck.core import limits
from lemmacheck.core.exact import Inputs
from lemmacheck.core.primitives.record import Floats, Primitive
from lemmacheck.search.float_graph import FloatGraph, Run
from lemmacheck.search.float_rules import EPSILON
from lemmacheck.search.tape.loop import NOISE, ROOT, ROW, STOP, Instruction, Slope, Value, compiled, makes_a_call
from lemmacheck.search.tape.lowering import (
    ARGUMENTS,
    INSTRUCTION,
    KEPT,
    MOST_ROWS,
    NUMBERS,
    PASSES,
    PLAIN,
    RESULT,
    REVERSE,
    ZERO,
    Lowering,
    Scalars,
)

LANES = 8
"""The points that a row computes at once: a line of the cache."""
WIDE = 32
"""The lanes for the values of a large batch, where they spread the cost of a row and of a call."""
_WIDE_BYTES = 1 << 24
"""The most memory that wide registers may take. Beyond it they would wait for the memory."""
_KEPT = -1
"""Where a run has its registers, among the values of the nodes."""
_RING = 512
"""The registers that are used in turn for values that are soon dead."""


class _Pass:
    """Rows that are ready to run."""

    def __init__(self, rows: Scalars, instructions: Sequence[Instruction]) -> None:
        self.rows = np.zeros((len(rows) + 1, ROW), np.int32)
        # The loop has just the cases that are used, in an order that lets it serve other tapes too.
        used = np.flatnonzero(np.bincount(rows[:, INSTRUCTION], minlength=1)).tolist()
        self._cases = (STOP, *sorted({instructions[k] for k in used} - {STOP}, key=hash))
        numbers = np.array([self._cases.index(each) if each in self._cases else 0 for each in instructions], np.int32)
        self.rows[:-1] = rows[:, :ROW]
        self.rows[:-1, INSTRUCTION] = numbers[rows[:, INSTRUCTION]]

    def run(self, values: Floats, adjoints: Floats | None = None) -> None:
        loop = compiled(self._cases, values.shape[1])
        loop.run(self.rows.ctypes.data, values.ctypes.data, None if adjoints is None else adjoints.ctypes.data)


def _registers(count: int, lanes: int) -> Floats:
    """They start on a line of the cache."""
    memory = np.empty(count * lanes + LANES)
    return memory[-memory.ctypes.data // 8 % LANES :][: count * lanes].reshape(count, lanes)


def _columns(x: Floats, start: int, lanes: int) -> Floats:
    """So many points of a batch. Where it ends, its last point is repeated."""
    if start + lanes <= x.shape[1]:
        return x[:, start : start + lanes]
    return x[:, np.minimum(np.arange(start, start + lanes), x.shape[1] - 1)]


def _weight(instruction: Instruction) -> int:
    return costs.ROWS_OF_A_CALL if isinstance(instruction, Value) and makes_a_call(instruction) else 1


class TapeProgram:
    """Does what a `FloatProgram` does. The registers hold the constants, then the inputs, then the results of rows."""

    def __init__(self, graph: FloatGraph, primitives: Mapping[str, Primitive], most_rows: int = MOST_ROWS) -> None:
        self.graph, self._lowering = graph, Lowering(primitives, min(most_rows, MOST_ROWS))
        piece = self._lowering.graph(graph, list(graph.inputs.values()), graph.sources)
        self._lowering.quicken_powers(piece.rows)
        self._constants, self._instructions = np.array(self._lowering.constants[::-1]), [*self._lowering.instructions]
        self._rows, self._outputs = piece.rows, piece.outputs + len(self._constants)
        self._rows[:, NUMBERS] += len(self._constants)
        self._first_result = len(self._constants) + piece.inputs
        self._inputs = list(self._slices(list(graph.inputs.values()), len(self._constants)))
        self.length = len(self._rows)

    def _slices(self, positions: Sequence[int], start: int = 0) -> Iterator[tuple[int, slice]]:
        """Where the entries of some nodes are, if they are laid end to end."""
        for position in positions:
            yield position, slice(start, start := start + prod(self.graph.nodes[position].shape))

    def _taking_part(self, which: int) -> Scalars:
        return np.asarray(self._rows[self._rows[:, PASSES] & which != 0])

    @cached_property
    def cost(self) -> costs.Cost:
        """Of a run without `keep`, by the points."""
        numbers = self._rows[self._rows[:, PASSES] & PLAIN != 0, INSTRUCTION]
        opens = np.array([(each == ROOT) - (each == STOP) for each in self._instructions], np.int8)[numbers]
        depth = np.cumsum(opens, dtype=np.int8) - opens
        weights = np.array([costs.ROWS_OF_A_ROOT if each == ROOT else _weight(each) for each in self._instructions])
        by_depth = np.bincount(depth, weights[numbers])
        rows = self._first_result + by_depth @ float(costs.ROUNDS_OF_A_ROOT) ** np.arange(len(by_depth))
        return costs.Cost(costs.TAPE.fixed, costs.TAPE.each * float(rows))

    @cached_property
    def _plain(self) -> tuple[_Pass, Scalars, int]:
        """The pass for the values alone, the registers of the outputs in it, and how many registers it takes."""
        rows, first = self._taking_part(PLAIN), self._first_result
        now, last_use = np.arange(len(rows), dtype=np.int32), np.zeros(first + self.length, np.int32)
        for column in rows[:, ARGUMENTS].T:
            np.maximum.at(last_use, column, now)
        last_use[self._outputs] = len(rows) + _RING
        # A value that the function of a root reads must last until that root is found.
        lasting = last_use[rows[:, RESULT]] - now + self._lowering.longest_loop >= _RING
        register = np.arange(len(last_use), dtype=np.int32)
        register[rows[:, RESULT]] = first + np.where(lasting, _RING - 1 + np.cumsum(lasting), now % _RING)
        rows[:, NUMBERS] = register[rows[:, NUMBERS]]
        return _Pass(rows, self._instructions), register[self._outputs], first + _RING + int(lasting.sum())

    @cached_property
    def _kept(self) -> _Pass:
        return _Pass(self._taking_part(KEPT), self._instructions)

    @cached_property
    def _reverse(self) -> _Pass:
        rows, active = self._taking_part(REVERSE)[::-1], np.zeros(self._first_result + self.length, bool)
        slopes: list[Instruction] = [STOP]
        numbers = np.zeros((len(self._instructions), 3), np.int32)
        for number, each in enumerate(self._instructions):
            for which, slope in enumerate(each.primitive.slopes if isinstance(each, Value) else ()):
                if slope and isinstance(each, Value):
                    numbers[number, which] = len(slopes)
                    slopes.append(Slope(each.primitive, which))
        active[rows[:, RESULT]] = True
        for position, registers in self._inputs:
            active[registers] = position in self.graph.sources
        wanted = numbers[rows[:, INSTRUCTION]] * active[rows[:, ARGUMENTS]]
        rows = rows[np.nonzero(wanted)[0]]
        rows[:, INSTRUCTION] = wanted[wanted != 0]
        return _Pass(rows, slopes)

    @cached_property
    def _noise(self) -> _Pass:
        """Sums it in the adjoint of the constant 0."""
        rounds = np.array(
            [each.primitive.rounds if isinstance(each, Value) else each == ROOT for each in self._instructions]
        )
        rows = self._rows[(self._rows[:, PASSES] == PLAIN | KEPT | REVERSE) & rounds[self._rows[:, INSTRUCTION]]]
        rows[:, INSTRUCTION], rows[:, ARGUMENTS] = 0, len(self._constants) + ZERO
        return _Pass(rows, [NOISE])

    def _blocks(self, run: Run, values: Floats, batch: int) -> Iterator[slice]:
        """Put the points of a batch into the registers, as many at a time as they have lanes."""
        lanes, varying = values.shape[1], []
        values[: len(self._constants)] = self._constants[:, None]
        for position, registers in self._inputs:
            if (x := run[position].reshape(registers.stop - registers.start, run[position].shape[-1])).shape[1] == 1:
                values[registers] = x
            else:
                varying.append((x, registers))
        for start in range(0, batch, lanes):
            for x, registers in varying:
                values[registers] = _columns(x, start, lanes)
            yield slice(start, min(start + lanes, batch))

    def _all_registers(self) -> tuple[Floats, Floats]:
        """For the values and the adjoints of one block."""
        count = self._first_result + self.length
        lanes = LANES if 2 * 8 * LANES * count < limits.BATCH_BYTES else LANES // 2
        both = _registers(2 * count, lanes)
        return both[:count], both[count:]

    def run(self, given: Inputs, *, keep: bool = False) -> Run:
        """The values of a batch are kept only if it is a single block. Otherwise `backward` computes them again."""
        run = {position: given[name] for name, position in self.graph.inputs.items()}
        batch = max(x.shape[-1] for x in run.values())
        if keep and batch <= (kept := self._all_registers())[0].shape[1]:
            rows, outputs, values, run[_KEPT] = self._kept, self._outputs, kept[0], kept
        else:
            rows, outputs, count = self._plain
            values = _registers(count, WIDE if batch >= WIDE and 8 * WIDE * count < _WIDE_BYTES else LANES)
        found = np.empty((len(outputs), batch))
        for block in self._blocks(run, values, batch):
            rows.run(values)
            found[:, block] = values[outputs, : block.stop - block.start]
        nodes = self.graph.nodes
        return {i: found[part].reshape(*nodes[i].shape, batch) for i, part in self._slices(self.graph.outputs)} | run

    def backward(
        self, run: Run, seeds: Mapping[int, Floats], *, noise: bool = False
    ) -> tuple[dict[Hashable, Floats | None], Floats]:
        assert isinstance(run, dict)
        graph, batch = self.graph, max(seed.shape[-1] for seed in seeds.values())
        outputs, kept = dict(self._slices(graph.outputs)), run.pop(_KEPT, None)
        values, adjoints = kept or self._all_registers()
        found, total = np.empty((self._first_result, batch)), np.zeros(batch)
        sources = [(position, registers) for position, registers in self._inputs if position in graph.sources]
        for block in [slice(0, batch)] if kept else self._blocks(run, values, batch):
            if not kept:
                self._kept.run(values)
            adjoints.fill(0.0)
            for position, seed in seeds.items():
                columns = _columns(seed.reshape(-1, seed.shape[-1]), block.start, values.shape[1])
                np.add.at(adjoints, self._outputs[outputs[position]], columns)
            self._reverse.run(values, adjoints)
            for _, registers in sources:
                found[registers, block] = adjoints[registers, : block.stop - block.start]
            if noise:
                adjoints[zero := len(self._constants) + ZERO] = 0.0
                self._noise.run(values, adjoints)
                total[block] = adjoints[zero, : block.stop - block.start]
        gradients = {i: found[registers].reshape(*graph.nodes[i].shape, batch) for i, registers in sources}
        return {name: gradients.get(position) for name, position in graph.inputs.items()}, total * EPSILON
