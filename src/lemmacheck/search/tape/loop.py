"""The loop that runs a tape. It has one case for each instruction that the tape uses, written by that one's rule.

A row of a tape is five integers: its instruction, the register of its result, and those of up to three arguments.
Each register holds a value for every lane, and has an adjoint at the same place in a second array.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from lemmacheck.core.primitives.record import Entrywise
from lemmacheck.search.float_rules import ON_FLOATS, chandrupatla, finite_part, rounding_noise
from lemmacheck.search.tape.vectors import Code, Vector

ROW = 5
_ONE_AT_A_TIME = """
{declarations}
define ptr @run(ptr %first, ptr %values, ptr %adjoints) "min-legal-vector-width"="512" {{
entry:
  {allocations}
  br label %fetch
fetch:
  %row = phi ptr [%first, %entry], [%following, %next], [%beyond, %skip]
  %following = getelementptr [{row} x i32], ptr %row, i64 1
  %instruction = load i32, ptr %row
  switch i32 %instruction, label %stop [{cases}]
  {lines}
next:
  br label %fetch
skip:
  %last = load ptr, ptr %reached
  %beyond = getelementptr [{row} x i32], ptr %last, i64 1
  br label %fetch
stop:
  ret ptr %row
}}
"""


class _Row:
    """Writes the code of one case. `field` 1 is the result, and 2 to 4 are the arguments."""

    def __init__(self, code: Code) -> None:
        self.code, self.exit = code, "next"

    def address(self, array: str, field: int, row: str = "%row") -> str:
        code = self.code
        register = code.value(f"load i32, ptr {code.value(f'getelementptr i32, ptr {row}, i64 {field}')}")
        return code.value(f"getelementptr {code.vector}, ptr %{array}, i32 {register}")

    def values(self, count: int) -> list[Vector]:
        """The result as it stands, and so many arguments."""
        return [self.code.load(self.address("values", field)) for field in range(1, count + 2)]

    def add_to_adjoint(self, which: int, part: Callable[[Vector], object]) -> None:
        """`part` is given the adjoint of the result."""
        total, g = self.address("adjoints", 2 + which), self.code.load(self.address("adjoints", 1))
        self.code.store(self.code.load(total) + part(g), total)


class Value(NamedTuple):
    """Computes a primitive."""

    primitive: Entrywise

    def write(self, row: _Row) -> None:
        _, *args = row.values(len(self.primitive.slopes))
        row.code.store(self.primitive.floats(*args), row.address("values", 1))


class Slope(NamedTuple):
    """Adds to the adjoint of one argument of a primitive."""

    primitive: Entrywise
    which: int

    def write(self, row: _Row) -> None:
        slope, values = self.primitive.slopes[self.which], row.values(len(self.primitive.slopes))
        assert slope
        row.add_to_adjoint(self.which, lambda g: finite_part(slope(ON_FLOATS, g, *values)))


class Special(NamedTuple):
    write: Callable[[_Row], None]


def _root(row: _Row) -> None:
    code, (_, lo, hi) = row.code, row.values(2)

    def function(x: Any) -> Any:
        code.store(x, row.address("values", 1))
        last = code.value("call ptr @run(ptr %following, ptr %values, ptr %adjoints)")
        code.lines.append(f"store ptr {last}, ptr %reached")
        return code.load(row.address("values", 2, last))

    code.store(chandrupatla(function, lo, hi, code.repeat), row.address("values", 1))
    row.exit = "skip"


ROOT = Special(_root)
"""The zero, between the two arguments, of the rows that follow up to a `STOP`. They take its result for the unknown."""
STOP = Special(lambda row: setattr(row, "exit", "stop"))
"""Ends a tape, or the function of a root, whose value is its argument."""
NOISE = Special(lambda row: row.add_to_adjoint(0, partial(rounding_noise, *row.values(0))))
"""Adds the noise of its result to the adjoint of its argument."""
Instruction = Value | Slope | Special


@cache
def can_compile(primitive: Entrywise) -> bool:
    slopes = [Slope(primitive, which) for which, slope in enumerate(primitive.slopes) if slope]
    try:
        _source((Value(primitive), *slopes), 1)
    except TypeError:
        return False
    return True


@cache
def makes_a_call(instruction: Instruction) -> bool:
    return "call void" in _source((instruction,), 1)


def _source(instructions: tuple[Instruction, ...], lanes: int) -> str:
    code = Code(lanes)
    for number, instruction in enumerate(instructions):
        code.lines.append(f"case{number}:")
        instruction.write(row := _Row(code))
        code.lines.append(f"br label %{row.exit}")
    return _ONE_AT_A_TIME.format(
        declarations="\n".join(code.declarations),
        allocations="\n".join(["%reached = alloca ptr", *code.allocations]),
        cases=" ".join(f"i32 {number}, label %case{number}" for number in range(len(instructions))),
        lines="\n".join(code.lines),
        row=ROW,
    )


class Loop:
    """Machine code for this processor. It takes some hundredths of a second to make, so none is kept on disk."""

    def __init__(self, instructions: tuple[Instruction, ...], lanes: int) -> None:
        import llvmlite.binding as llvm  # slow to import, and not needed for short graphs

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), 1)
        with np.errstate(all="ignore"):
            module = llvm.parse_assembly(_source(instructions, lanes))
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self.run = ctypes.CFUNCTYPE(*[ctypes.c_void_p] * 4)(self._engine.get_function_address("run"))
        """`run(rows, values, adjoints)`, which are addresses."""


compiled = cache(Loop)
