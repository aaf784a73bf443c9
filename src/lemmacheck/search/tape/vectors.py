"""Running a rule that is written in NumPy so that it writes LLVM code, for a few points at once."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lemmacheck.core.primitives.record import Rule

_ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
_COMPARISONS = {np.less: "olt", np.less_equal: "ole", np.greater: "ogt", np.equal: "oeq", np.not_equal: "une"}
_CONNECTIVES = {np.bitwise_and: "and", np.bitwise_or: "or"}
_INTRINSICS: dict[np.ufunc, str] = {np.absolute: "fabs", np.sqrt: "sqrt"}
_COMPOSED: dict[np.ufunc, Rule] = {
    np.negative: lambda x: x * -1,
    np.square: lambda x: x * x,
    np.invert: lambda x: x == 0,
    np.isnan: lambda x: x != x,
    np.isfinite: lambda x: abs(x) < np.inf,
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    np.maximum: lambda a, b: np.where((a > b) | (a != a), a, b),
    np.minimum: lambda a, b: np.where((a < b) | (a != a), a, b),
    np.fmax: lambda a, b: np.where((a > b) | (b != b), a, b),
}
"""These and the ones above take less time than a call. Any other ufunc is called."""


class Vector(NDArrayOperatorsMixin):
    """A value of the code that is being written: a float, or a truth, for each lane."""

    def __init__(self, code: "Code", name: str, *, is_truth: bool = False) -> None:
        self.code, self.name, self.is_truth = code, name, is_truth

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return self.code.apply(ufunc, args) if method == "__call__" and not options else NotImplemented

    def __array_function__(self, function: Rule, types: object, args: Sequence[Any], options: object) -> Any:
        return self.code.where(*args) if function is np.where else NotImplemented

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("only ufuncs and np.where can be compiled")

    def astype(self, dtype: object) -> "Vector":
        return Vector(self.code, self.code.floats(self))


class Code:
    """The text of one function. A rule that cannot be written into it raises TypeError."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.vector, self.mask = lanes, f"<{lanes} x double>", f"<{lanes} x i1>"
        self.declarations: dict[str, None] = {}
        self.allocations: list[str] = []
        self.lines: list[str] = []
        self._numbers = count()

    def value(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def variable(self, type_: str) -> str:
        name = f"%v{next(self._numbers)}"
        self.allocations.append(f"{name} = alloca {type_}, align 64")
        return name

    def load(self, address: str) -> Vector:
        return Vector(self, self.value(f"load {self.vector}, ptr {address}, align 8"))

    def store(self, x: object, address: str) -> None:
        self.lines.append(f"store {self.vector} {self.floats(x)}, ptr {address}, align 8")

    def floats(self, x: Any) -> str:
        if not isinstance(x, Vector):
            return f"splat (double 0x{struct.pack('>d', np.asarray(x).item()).hex()})"
        return self.value(f"uitofp {self.mask} {x.name} to {self.vector}") if x.is_truth else x.name

    def truths(self, x: Any) -> str:
        if isinstance(x, Vector) and x.is_truth:
            return x.name
        return self.value(f"fcmp une {self.vector} {self.floats(x)}, zeroinitializer")

    def where(self, condition: object, a: object, b: object) -> Vector:
        choices = f"{self.vector} {self.floats(a)}, {self.vector} {self.floats(b)}"
        return Vector(self, self.value(f"select {self.mask} {self.truths(condition)}, {choices}"))

    def apply(self, ufunc: np.ufunc, args: Sequence[Any]) -> Any:
        if ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*args)
        if ufunc in _CONNECTIVES:
            instruction = f"{_CONNECTIVES[ufunc]} {self.mask} {', '.join(map(self.truths, args))}"
            return Vector(self, self.value(instruction), is_truth=True)
        if ufunc not in _COMPARISONS | _ARITHMETIC | _INTRINSICS:
            return self._call(ufunc, args)
        operands = f"{self.vector} {', '.join(map(self.floats, args))}"
        if ufunc in _COMPARISONS:
            return Vector(self, self.value(f"fcmp {_COMPARISONS[ufunc]} {operands}"), is_truth=True)
        if ufunc in _ARITHMETIC:
            return Vector(self, self.value(f"{_ARITHMETIC[ufunc]} {operands}"))
        function = f"{self.vector} @llvm.{_INTRINSICS[ufunc]}.v{self.lanes}f64"
        self.declarations[f"declare {function}({self.vector})"] = None
        return Vector(self, self.value(f"call {function}({operands})"))

    def _call(self, ufunc: np.ufunc, args: Sequence[Any]) -> Vector:
        """Call the ufunc's own inner loop: `loop(addresses, count, strides, data)`."""
        loop, data = (f"inttoptr (i64 {address or 0} to ptr)" for address in _inner_loop(ufunc))
        # With a gap between them, since NumPy takes the slow way with arrays that touch.
        places = [self.variable(f"[2 x {self.vector}]") for _ in range(ufunc.nargs)]
        for x, place in zip(args, places):
            self.store(x, place)
        addresses = self.variable(f"[{ufunc.nargs} x ptr]")
        for k, place in enumerate(places):
            self.lines.append(f"store ptr {place}, ptr {self.value(f'getelementptr ptr, ptr {addresses}, i64 {k}')}")
        self.declarations[f"@lanes = private constant i64 {self.lanes}"] = None
        self.declarations["@strides = private constant [4 x i64] [i64 8, i64 8, i64 8, i64 8]"] = None
        self.lines.append(f"call void {loop}(ptr {addresses}, ptr @lanes, ptr @strides, ptr {data})")
        return self.load(places[-1])

    def repeat(self, step: Callable[..., Sequence[Any]], state: Sequence[Any], most: int) -> Sequence[Any]:
        """As `float_rules.repeat`: apply `step` until the first entry of the state is true in every lane."""
        test, body, end = (f"b{next(self._numbers)}" for _ in range(3))
        places, rounds = [self.variable(self.vector) for _ in state], self.variable("i32")

        def keep(values: Sequence[Any], so_far: str) -> None:
            for x, place in zip(values, places, strict=True):
                self.store(x, place)
            self.lines += [f"store i32 {so_far}, ptr {rounds}", f"br label %{test}"]

        keep(state, "0")
        self.lines.append(f"{test}:")
        state, so_far = [self.load(places[0]) != 0, *map(self.load, places[1:])], self.value(f"load i32, ptr {rounds}")
        bits = self.value(f"bitcast {self.mask} {self.truths(state[0])} to i{self.lanes}")
        done, tired = self.value(f"icmp eq i{self.lanes} {bits}, -1"), self.value(f"icmp eq i32 {so_far}, {most}")
        self.lines += [f"br i1 {self.value(f'or i1 {done}, {tired}')}, label %{end}, label %{body}", f"{body}:"]
        keep(step(*state), self.value(f"add i32 {so_far}, 1"))
        self.lines.append(f"{end}:")
        return state


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, in NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def _inner_loop(ufunc: np.ufunc) -> tuple[int, int | None]:
    """The addresses of a ufunc's loop over float64, and of the data that this loop is given."""
    if (signature := "d" * ufunc.nin + "->d") not in ufunc.types:
        raise TypeError(f"{ufunc.__name__} has no loop over floats")
    which, fields = ufunc.types.index(signature), _Ufunc.from_address(id(ufunc))
    return fields.functions[which], fields.data[which] if fields.data else None
