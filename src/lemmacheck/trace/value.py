"""The arrays that a claim computes with while it is read.

A traced array is a node of the graph. Once it is indexed, reshaped or written to, it is also a real NumPy array of
cell numbers, and NumPy itself moves those about: so views, aliases and in-place writes behave as they do in NumPy.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn, TypeGuard

import numpy as np
from flint import fmpq

from lemmacheck.core.exact import ExactProgram, cost
from lemmacheck.core.graph import BOOL, INT, REAL, Kind, Rational, Shape, ancestors, inputs
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import entries, objects
from lemmacheck.errors import ClaimError
from lemmacheck.graphs.values import settled
from lemmacheck.trace.registry import METHODS, TABLE, Meaning, meaning_of
from lemmacheck.trace.tracer import Cells, NeedsSize, current, python_number

PYTHON_TYPES: dict[Kind, type[Rational]] = {BOOL: bool, INT: int, REAL: Fraction}
_KINDS = {python: kind for kind, python in PYTHON_TYPES.items()}
_COARSE_BITS = 40
"""What balls of this precision decide, floats decide in the same way."""


_Operator = Callable[["Traced", object], "Traced"]


def _binary(name: str, *, reflected: bool = False) -> _Operator:
    def method(self: "Traced", other: object) -> "Traced":
        if not isinstance(other, (*NUMERIC, list, tuple, range)):
            return NotImplemented  # type: ignore[no-any-return]
        return in_numpy(name, other, self) if reflected else in_numpy(name, self, other)

    return method


def _both_ways(name: str) -> tuple[_Operator, _Operator]:
    return _binary(name), _binary(name, reflected=True)


def _unary(name: str) -> Callable[["Traced"], "Traced"]:
    return lambda self: in_numpy(name, self)


def _overwriting(name: str) -> _Operator:
    return lambda self, other: lift(in_place(self, in_numpy(name, self, other)))


def in_numpy(name: str, *args: object, **options: object) -> "Traced":
    """Call the exact meaning of a NumPy function that gives an array."""
    result: Traced = TABLE[f"numpy.{name}"](*args, **options)
    return result


class Traced:
    """A number or an array whose value may depend on the variables."""

    __slots__ = (
        "_born",
        "_cells",
        "_node",
        "_seen",
        "_stamp",
        "borrowed",
        "is_array",
        "kind",
        "mixed",
        "python",
        "shape",
        "tracer",
    )

    def __init__(self, node: int, kind: Kind) -> None:
        self.tracer = current()
        self._node, self.kind, self.shape = node, kind, self.tracer.nodes[node].shape
        self._cells: Cells | None = None
        self._born = self.tracer.effects.clock
        self._stamp, self._seen = -1, b""
        """When `_node` was last gathered from the cells, and what they held then."""
        self.borrowed: Callable[[], bool] | None = None
        """For a copy that stands in for a view: whether what it was copied from is still the same."""
        self.python = False
        """On plain floats it is surely a single number of Python's, and not one of NumPy's."""
        self.mixed = False
        """On plain floats it is a single number that may, at some points, be of a lower kind, as `max(0, x)` is."""
        self.is_array = False
        """On plain floats it is an array of shape ()."""

    @staticmethod
    def of(cells: Cells | np.int64, kind: Kind, borrowed: Callable[[], bool] | None = None) -> "Traced":
        if isinstance(cells, np.int64) or not cells.shape:
            return Traced(current().entry(int(cells)), kind)
        current().reserve(cells.size)
        array = Traced(0, kind)
        array._cells, array.shape, array.borrowed = cells, cells.shape, borrowed
        if cells.base is not None:  # a view of unknown age
            array._born = 0
        return array

    def moved(self, cells: Cells) -> "Traced":
        """What NumPy made of the cells of this array: a view of it, or else a new array."""
        if not cells.shape:
            return Traced.of(cells, self.kind)
        is_view = cells.base is not None and np.may_share_memory(cells, self.cells)
        array = Traced.of(cells, self.kind, self.borrowed if is_view else None)
        array._born = self._born if is_view else self.tracer.effects.clock
        return array

    @property
    def node(self) -> int:
        if self.is_array:
            self._check_view()
        if self._cells is not None and self._stamp != self.tracer.writes:
            self.tracer.spend(self._cells.size / 2000)
            seen = self.cells.tobytes()
            if self._stamp < 0 or seen != self._seen:
                self._node = self.tracer.gather(self._cells)
            self._stamp, self._seen = self.tracer.writes, seen
        return self._node

    @property
    def cells(self) -> Cells:
        if not self.shape:
            return self.tracer.cells(self.node)
        if self._cells is None:
            self._cells, self._stamp = self.tracer.cells(self._node), self.tracer.writes
            self._seen = self._cells.tobytes()
        self._check_view()
        return self._cells

    def _check_view(self) -> None:
        if self.borrowed and self.tracer.writes and not self.borrowed():
            raise ClaimError("This array is a view of one that has been written to since. Take it with .copy().")

    def write(self, key: Any, value: "Traced") -> None:
        """`self[key] = value`, for a key that does not depend on the variables."""
        self.tracer.effects.change("A write to an array", self._born)
        if value.kind > self.kind:
            names = ("truths", "integers", "real numbers")
            raise ClaimError(
                f"This writes {names[value.kind]} into an array of {names[self.kind]}, which NumPy would truncate or "
                "refuse. Make the array with dtype=float."
            )
        if self._cells is None and key is Ellipsis and value.shape == self.shape and not self.borrowed:
            self._node = value.node
        elif self.borrowed or not self.shape or not self.cells.flags.writeable:
            raise ClaimError(
                "This writes through a view, or to an array from outside the claim or from a cache. "
                "Write to the array itself, as in A[i, j] = x, or work on a .copy()."
            )
        else:
            self.cells[key] = value.cells
        self.tracer.writes += 1

    @property
    def varies(self) -> bool:
        return self.node in self.tracer.varying

    @property
    def variables(self) -> list[Any]:
        return list(inputs(self.tracer.nodes, ancestors(self.tracer.nodes, [self.node])))

    @property
    def sizable(self) -> bool:
        """Whether it would be a constant, were the integer variables sizes."""
        return self.node not in self.tracer.unsizable

    def concrete(self, use: str) -> Any:
        """The Python value, or an array of them. `use` says what needs it, and what to do if it cannot be had."""
        nodes, node = self.tracer.nodes, self.node
        values = nodes[node].param
        if nodes[node].op != "const":
            names = self.variables
            if names and all(name in self.tracer.sizable for name in names):
                raise NeedsSize(names)
            if names:
                named = [name for name in names if isinstance(name, str) and name not in self.tracer.sizable]
                bound = "a sampled draw" if any(name[0] == "noise" for name in names) else "the argument of a function"
                raise ClaimError(use.format(", ".join(named) or bound))
            values = _settle(node)
            if not all(type(x) is fmpq for x in values):
                raise ClaimError("Python needs this constant exactly, and it cannot be decided. Simplify it by hand.")
            values = map(python_number, values)
        self.tracer.spend(self.size / 8)
        return objects(map(PYTHON_TYPES[self.kind], values), self.shape)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ClaimError(
                f"An array of shape {self.shape} is neither true nor false. "
                "Join relations with & and |, in parentheses, or use np.all or np.any."
            )
        advice = "This branches on {}. Write `a if condition else b`, or np.where(condition, a, b)."
        return bool(truth(self).concrete(advice))

    def __index__(self) -> int:
        value = self.concrete("A shape, a slice or a loop count depends on {}. Use an integer variable, or np.where.")
        if self.shape or self.kind == REAL:
            raise ClaimError(f"An integer is needed here, and this is {value}. Use int(...) or //.")
        return int(value)

    def __hash__(self) -> int:
        value = self.concrete("A key of a dict or a set depends on {}. Use an array, and index it.")
        self.tracer.rounding.key(value)
        return hash(value)

    def __float__(self) -> float:
        raise ClaimError("Code that lemmacheck cannot read turns a number into a float. Write this step in NumPy.")

    __int__ = __index__

    def __array__(self, *_: object, **__: object) -> object:
        return self.__float__()

    def __array_ufunc__(self, ufunc: object, method: str, *args: object, **options: object) -> object:
        return self.tracer.follow(ufunc if method == "__call__" else getattr(ufunc, method))(*args, **options)

    def __array_function__(self, function: object, _: object, args: Any, options: Any) -> object:
        return (meaning_of(function) or self.tracer.follow(function))(*args, **options)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype((bool, int, float)[self.kind])

    @property
    def real(self) -> "Traced":
        return self

    @property
    def T(self) -> "Traced":
        return in_numpy("transpose", self)

    @property
    def mT(self) -> "Traced":
        return in_numpy("swapaxes", self, -1, -2)

    def __len__(self) -> int:
        if not self.shape:
            raise ClaimError("A single number has no length and no entries. Give its domain a shape=.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())

    def __getitem__(self, key: object) -> "Traced":
        entries: Traced = TABLE["operator.getitem"](self, key)
        return entries

    def __setitem__(self, key: object, value: object) -> None:
        TABLE["operator.setitem"](self, key, value)

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        if (method := TABLE.get(f"numpy.{name}" if name in METHODS else f"numpy.ndarray.{name}")) is not None:
            return partial(method, self)
        raise AttributeError(f"lemmacheck's arrays have no attribute {name!r}")

    def __copy__(self, *_: object) -> "Traced":
        if not self.shape and not self.is_array:
            return self
        copy = cast(self, self.kind)
        copy.is_array = self.is_array
        return copy

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return f"<traced {self.dtype} of shape {self.shape}>"

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("power")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lt__, __gt__ = _both_ways("less")
    __le__, __ge__ = _both_ways("less_equal")
    __eq__, __ne__ = map(_binary, ("equal", "not_equal"))  # type: ignore[assignment]
    __neg__, __abs__, __invert__ = map(_unary, ("negative", "abs", "invert"))

    __iadd__, __isub__, __imul__, __itruediv__ = map(_overwriting, ("add", "subtract", "multiply", "divide"))
    __ifloordiv__, __imod__, __ipow__, __imatmul__ = map(_overwriting, ("floor_divide", "mod", "power", "matmul"))
    __iand__, __ior__, __ixor__ = map(_overwriting, ("bitwise_and", "bitwise_or", "bitwise_xor"))


def _settle(node: int) -> list[balls.Number]:
    """The entries of a constant that has irrational steps, such as `ceil(sqrt(T))`."""
    tracer = current()
    order = ancestors(tracer.nodes, [node])
    work = 10 + sum(2 + cost(tracer.nodes[i], tracer.nodes) / 2 for i in order)
    tracer.spend(work)
    with balls.precision(_COARSE_BITS):
        values = entries(ExactProgram(tracer.nodes, [node]).at({})[node])
    if all(type(x) is fmpq for x in values):
        return values
    tracer.rounding.matters = True
    tracer.spend(3 * work)
    return entries(settled(tracer.nodes, [node])[0])


class PartialArray:
    """A value of a claim that is no array of real numbers, and that only some functions take."""

    def dispatch(self, meaning: Meaning, *args: object, **options: object) -> object:
        """The result of a function of the vocabulary, among whose arguments this is."""
        raise NotImplementedError

    def refuse(self) -> NoReturn:
        """What the other functions make of it."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> object:
        if name in METHODS:
            return partial(self.dispatch, TABLE[f"numpy.{name}"], self)
        if name.startswith("_"):
            raise AttributeError(name)
        return self.refuse()

    def __bool__(self) -> bool:
        return self.refuse()

    def __getitem__(self, key: object) -> "Traced":
        return self.refuse()

    def __eq__(self, other: object) -> bool:
        return self.refuse()

    def __hash__(self) -> int:
        return self.refuse()


NUMERIC = (Traced, int, Fraction, float, Decimal, np.ndarray, np.number, np.bool_)


def in_place(target: object, result: object) -> object:
    """What `target op= ...` binds, given `target op ...`: an array is overwritten, and a number is replaced."""
    if isinstance(target, np.ndarray):
        raise ClaimError("This writes to an array from outside the claim. Work on a .copy().")
    if not isinstance(target, Traced) or not (target.shape or target.is_array):
        return result
    target.write(Ellipsis, lift(result))
    return target


def infinite(value: object) -> TypeGuard[float]:
    return isinstance(value, float) and math.isinf(value)


def opaque(what: str, value: float | np.floating) -> ClaimError:
    """The refusal of a float whose history cannot be seen."""
    if not math.isfinite(value):
        return ClaimError(
            f"{what} is {value}, which is not a real number. Infinity may only be a bound, or an argument of min, max, "
            "clip or where. Use a finite value that has the same effect, such as the largest entry."
        )
    return ClaimError(
        f"{what} is the float {float(value)!r}, computed where lemmacheck cannot see how.\n"
        f'Write the formula inside the claim, or state the number: exact("{value:.12g}").'
    )


def lift(value: Any) -> Traced:
    """Any number, array or nested sequence of a claim, as a traced array."""
    if isinstance(value, Traced):
        if value.tracer is not current():
            raise ClaimError("This value was kept from an earlier run of a claim. Keep no state between runs.")
        return value
    if (kind := _KINDS.get(type(value))) is not None:
        return Traced(current().constant(int(value) if value.denominator == 1 else value), kind)
    if isinstance(value, PartialArray):
        value.refuse()
    if isinstance(value, float | np.floating):
        raise opaque("A number here", value)
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu":
            current().moving(value.size)
            node = current().add("const", (), value.shape, tuple(map(int, value.ravel().tolist())))
            return Traced(node, BOOL if value.dtype.kind == "b" else INT)
        return lift(value.tolist())
    if isinstance(value, int | Decimal):
        return lift(int(value) if isinstance(value, int) else Fraction(value))
    if isinstance(value, list | tuple | range):
        current().reserve(len(value))
        current().spend(len(value) / 4)
        if value and (kinds := {_KINDS.get(type(part)) for part in value}).isdisjoint([None]):
            numbers = tuple([int(x) if x.denominator == 1 else x for x in value])
            return Traced(current().add("const", (), (len(value),), numbers), max(filter(None, kinds), default=BOOL))
        parts = [lift(part) for part in value]
        if len({part.shape for part in parts}) > 1:
            raise ClaimError(f"The items of this list have the shapes {[p.shape for p in parts[:6]]}. Make them agree.")
        cells = np.array([part.cells for part in parts], dtype=np.int64)
        return Traced.of(cells, max((part.kind for part in parts), default=REAL))
    remedy = "Put it in list(...)." if isinstance(value, Iterator) else "Use a number or an array."
    raise ClaimError(f"{value!r} is not a number. {remedy}")


def plain(value: object) -> Any:
    """A rational constant as Python's own bool, int or Fraction; anything else as it is."""
    if type(value) is Traced and not value.shape and not value.is_array:
        node = value.tracer.nodes[value._node]
        if node.op == "const":
            return PYTHON_TYPES[value.kind](node.param[0])
    return value


def known(value: Any, use: str = "An option depends on {}. Make it a constant.") -> Any:
    """An argument that NumPy needs for itself, such as a shape or an axis, with no traced value left in it."""
    if isinstance(value, Traced):
        result = value.concrete(use)
        return result.astype(value.dtype) if value.shape and value.kind < REAL else result
    if isinstance(value, slice):
        return slice(
            *(part if part is None else lift(part).__index__() for part in (value.start, value.stop, value.step))
        )
    return type(value)(known(part, use) for part in value) if type(value) in (list, tuple) else value


def cast(x: Traced, kind: Kind) -> Traced:
    """The same numbers, as a new array of another kind."""
    return Traced(x.node, kind)


def make(op: str, args: Iterable[Traced], shape: Shape, kind: Kind, param: object = None) -> Traced:
    return Traced(current().operation(op, tuple([x.node for x in args]), shape, param), kind)


def apply(op: str, kind: Kind, *args: Traced) -> Traced:
    """An entrywise primitive, with broadcasting."""
    shape: Shape = ()
    for x in args:
        if x.shape and x.shape != shape:
            shape = np.broadcast_shapes(shape, x.shape) if shape else x.shape
    if shape:
        current().reserve(math.prod(shape))
    return make(op, args, shape, kind)


def truth(x: Traced) -> Traced:
    return x if x.kind == BOOL else apply("not", BOOL, apply("eq", BOOL, x, lift(0)))


def dispatched(meaning: Meaning, *args: object, **options: object) -> object:
    """Call a function of the vocabulary on behalf of a claim."""
    for arg in args:
        if isinstance(arg, PartialArray):
            return arg.dispatch(meaning, *args, **options)
    return meaning(*args, **options)
