"""Python's operators, for operands of any type."""

import operator
from fractions import Fraction
from functools import partial
from types import FunctionType
from typing import Any, TypeGuard

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import BOOL, INT, Rational
from lemmacheck.core.statement import Link, Side
from lemmacheck.errors import ClaimError
from lemmacheck.language.notation import COMPARISONS
from lemmacheck.trace.contents import compared
from lemmacheck.trace.registry import TABLE, Meaning, reads
from lemmacheck.trace.scalars import as_python, computed, is_python
from lemmacheck.trace.tracer import current, is_users
from lemmacheck.trace.value import NUMERIC, PartialArray, Traced, cast, dispatched, in_numpy, infinite, lift
from lemmacheck.trace.vocabulary.text import written

# The symbol, and its names in NumPy and in the operator module.
_BINARY = {
    "+": ("add", "add"), "-": ("subtract", "sub"), "*": ("multiply", "mul"), "/": ("divide", "truediv"),
    "//": ("floor_divide", "floordiv"), "%": ("mod", "mod"), "**": ("power", "pow"), "@": ("matmul", "matmul"),
    "&": ("bitwise_and", "and_"), "|": ("bitwise_or", "or_"), "^": ("bitwise_xor", "xor"),
    "<<": ("left_shift", "lshift"), ">>": ("right_shift", "rshift"),
    "<": ("less", "lt"), "<=": ("less_equal", "le"), ">": ("greater", "gt"), ">=": ("greater_equal", "ge"),
    "==": ("equal", "eq"), "!=": ("not_equal", "ne"),
}  # fmt: skip
_NUMPY = {op: f"numpy.{names[0]}" for op, names in _BINARY.items()}
_PYTHON = {op: getattr(operator, names[1]) for op, names in _BINARY.items()}
_STEMS = {op: names[1].rstrip("_") for op, names in _BINARY.items()}
_UNARY: dict[str, tuple[str, Meaning]] = {
    "-": ("negative", operator.neg),
    "+": ("positive", operator.pos),
    "~": ("invert", operator.invert),
    "abs": ("abs", operator.abs),
}
_MIRRORS = {"<": "__gt__", "<=": "__ge__", ">": "__lt__", ">=": "__le__", "==": "__eq__", "!=": "__ne__"}
_SEQUENCES = (list, tuple, range)
_SHORT_FRACTION = 4096
_STEPS_KEPT = 4096


def _is_rational(x: object) -> TypeGuard[Rational]:
    return type(x) in (int, Fraction, bool)


def _bits(x: Rational) -> int:
    """A fraction weighs more than an integer, since reducing it takes quadratic time."""
    if x.denominator == 1:
        return int(x.numerator.bit_length())
    return int(max(x.numerator.bit_length(), x.denominator.bit_length())) * (limits.INTEGER_BITS // _SHORT_FRACTION)


def _in_python(op: str, a: Any, b: Any) -> Any:
    """The result for two rationals, if Python gets it exactly and quickly; otherwise None."""
    if op in ("/", "//", "%") and not b:
        return None
    if op == "**":
        if b.denominator != 1 or (not a and b < 0) or abs(b) * _bits(a) > limits.INTEGER_BITS:
            return None
        return a**b if type(a) is type(b) is int and b >= 0 else Fraction(a) ** int(b)
    if op in ("@", "<<") or _bits(a) + _bits(b) > limits.INTEGER_BITS:
        return None
    if op == "/":
        return Fraction(a, b)
    if Fraction in (type(a), type(b)) and op in ("//", "&", "|", "^", ">>"):
        return None
    return _PYTHON[op](a, b)


def _note(op: str, a: Rational, b: Rational, result: Rational) -> None:
    """Count the work of a step that Python took on two rationals, and what floats might make of it."""
    tracer, length = current(), _bits(result)
    if Fraction not in (type(a), type(b), type(result)):
        tracer.spend(0.2 + length / 10_000)
        tracer.rounding.matters |= length > 63
        return
    tracer.spend(1.5 + length / 10_000)
    if op == "%":
        tracer.rounding.step("floor", [[Fraction(a, b)]], ())
        compared(*(() if result else (a, b)))
    tracer.rounding.step("le" if op in COMPARISONS else _STEMS[op], [[a], [b]], [result])


def _on_rationals(op: str, a: Rational, b: Rational) -> Any:
    """As `_in_python`, with the step noted. A step on the very same objects as before is looked up."""
    tracer = current()
    key = op, id(a), id(b), tracer.rounding.state
    if (known := tracer.rational_steps.get(key)) is not None:
        tracer.spend(known[1])
        return known[0]
    before = tracer.steps
    if (result := _in_python(op, a, b)) is not None:
        _note(op, a, b, result)
        if len(tracer.rational_steps) > _STEPS_KEPT:
            tracer.rational_steps.clear()
        tracer.rational_steps[key] = result, tracer.steps - before, a, b  # kept, so that nothing else takes their ids
    return result


def _numeric(op: str, a: object, b: object) -> Any:
    if op == "+" and is_python(a) and is_python(b) and not infinite(a) and lift(a).kind == BOOL:
        return computed(TABLE[_NUMPY[op]](cast(lift(a), INT), b), (a, b))  # Python's own truths count
    return computed(dispatched(TABLE[_NUMPY[op]], a, b), (a, b), divides=op == "/")


def _own_method(value: object, name: str) -> FunctionType | None:
    """The method that a user's class has for an operator."""
    method = getattr(type(value), name, None)
    return method if isinstance(method, FunctionType) and not isinstance(value, (*NUMERIC, PartialArray)) else None


def _by_own_methods(op: str, a: object, b: object) -> Any:
    """The result that the classes of the operands give, in Python's order; NotImplemented if they give none."""
    mirror = _MIRRORS.get(op, f"__r{_STEMS[op]}__")
    forward, backward = _own_method(a, f"__{_STEMS[op]}__"), _own_method(b, mirror)
    if backward and isinstance(a, NUMERIC) and _numpy_would_take(a, b):
        raise ClaimError(
            f"NumPy would take this {type(b).__name__} for an array or an entry, and not leave `{op}` to its own "
            "method. Put it on the left, or give its class `__array_ufunc__ = None`."
        )
    calls = [(forward, a, b), (backward, b, a)]
    is_subclass = a.__class__ is not b.__class__ and isinstance(b, a.__class__)
    if is_subclass and (op in COMPARISONS or getattr(a.__class__, mirror, 0) is not getattr(b.__class__, mirror, 0)):
        calls.reverse()
    for method, first, second in calls:
        if method and (result := _exactly(method)(first, second)) is not NotImplemented:
            return result
        if not method and op in COMPARISONS and isinstance(first, _SEQUENCES) and isinstance(second, _SEQUENCES):
            break
    return NotImplemented


def _numpy_would_take(number: object, other: object) -> bool:
    defers = hasattr(other, "__array_priority__") or getattr(other, "__array_ufunc__", ...) is None
    return not defers and not is_python(number) and (bool(lift(number).shape) or isinstance(other, _SEQUENCES))


def binary(op: str, a: Any, b: Any) -> Any:
    if _is_rational(a) and _is_rational(b) and (result := _on_rationals(op, a, b)) is not None:
        return result
    if op == "%" and isinstance(a, str | bytes):
        return written(operator.mod, a, b)
    if (
        (isinstance(a, NUMERIC) and isinstance(b, NUMERIC))
        or isinstance(a, PartialArray)
        or isinstance(b, PartialArray)
    ):
        return _numeric(op, a, b)
    if op in ("==", "!=") and (a is None or b is None) and isinstance(array := b if a is None else a, Traced):
        return in_numpy("full", array.shape, op == "!=") if array.shape else op == "!="
    tracer = current()
    if op in COMPARISONS and a is not None and b is not None:
        compared(a, b)
    if (result := _by_own_methods(op, a, b)) is not NotImplemented:
        return result
    if isinstance(a, (*_SEQUENCES, str)) != isinstance(b, (*_SEQUENCES, str)):
        sequence, other = (b, a) if isinstance(a, NUMERIC) else (a, b)
        if op == "*" and (
            isinstance(other, int) or (isinstance(other, Traced) and (other.shape, other.kind) == ((), INT))
        ):
            tracer.moving(len(sequence) * operator.index(other))
            return tracer.effects.made(sequence * operator.index(other))
        if isinstance(other, NUMERIC) and not isinstance(sequence, str):
            if op in ("==", "!=") and is_python(other):
                return op == "!="
            return TABLE[_NUMPY[op]](a, b)
    if op == "+" and isinstance(a, (*_SEQUENCES, str)) and type(a) is type(b):
        tracer.reserve(len(a) + len(b))
        tracer.spend((len(a) + len(b)) / 1000)
    result = _PYTHON[op](a, b)
    return tracer.effects.made(result) if type(a) in (list, set, dict) else result


def _exactly(method: FunctionType) -> Meaning:
    """The methods that a dataclass writes for itself compute nothing."""
    return current().follow(method) if is_users(method.__code__.co_filename) else method


def changes_in_place(op: str, target: object) -> bool:
    return hasattr(target, f"__i{_STEMS[op]}__")


def python_in_place(op: str, target: object, value: Any) -> object:
    if isinstance(target, list) and op == "*":
        current().reserve(len(target) * operator.index(value))
    if isinstance(target, list) and op == "+" and type(target) is type(value):
        current().reserve(len(target) + len(value))
    return getattr(operator, "i" + _STEMS[op])(target, value)


def unary(op: str, x: Any) -> object:
    if op == "not":
        varies = isinstance(x, Traced) and x.size == 1 and x.varies
        return as_python(in_numpy("logical_not", x.reshape(()) if x.shape else x)) if varies else not x
    if op == "~" and type(x) is bool:  # a comparison of sizes is a relation like any other
        return not x
    name, python = _UNARY[op]
    if method := _own_method(x, f"__{python.__name__}__"):
        return _exactly(method)(x)
    if _is_rational(x) or infinite(x) or not isinstance(x, (*NUMERIC, PartialArray)):
        return python(x)
    return computed(dispatched(TABLE[f"numpy.{name}"], x), [x])


def _stands_in(x: object) -> bool:
    """Whether on plain floats this may be the very object that something else is too."""
    if isinstance(x, Traced):
        return bool(x.borrowed) or not x.cells.flags.writeable
    return isinstance(x, tuple | np.ndarray) or id(x) in current().stand_ins


def _identical(a: object, b: object) -> bool:
    numbers = [x for x in (a, b) if not getattr(x, "shape", ()) and isinstance(x, NUMERIC)]
    if len(numbers) == 2 and not (type(a) is type(b) is bool or infinite(a) or infinite(b)):
        raise ClaimError("`is` asks where two numbers are stored, and not whether they are equal. Use ==.")
    alike = a.__class__ is b.__class__ or (isinstance(a, NUMERIC) and isinstance(b, NUMERIC))
    if a is not b and alike and (_stands_in(a) or _stands_in(b)):
        raise ClaimError(
            "`is` is not followed for a tuple, nor for a value that a variable chose or that comes from a cache or "
            "from outside the claim. Compare the values, or their indices."
        )
    return a is b


def _member(x: object, container: Any) -> object:
    if isinstance(container, Traced | np.ndarray):
        return in_numpy("any", lift(container) == x)
    if _is_rational(x) and isinstance(container, range):
        compared(x)
        return x.denominator == 1 and x.numerator in container
    if not isinstance(x, NUMERIC) or type(container) not in (list, tuple, range, set, frozenset):
        if method := _own_method(container, "__contains__"):
            return TABLE["builtins.bool"](_exactly(method)(container, x))
        compared(x, container if isinstance(container, list | tuple) else None)
        return x in container
    if getattr(x, "size", 1) != 1:
        raise ClaimError(f"`in` cannot look for an array of shape {lift(x).shape}. Use np.isin, or np.array_equal.")
    found: Any = False
    for other in sorted(container) if isinstance(container, set | frozenset) else container:
        current().tick()
        if isinstance(other, NUMERIC) and (found := binary("|", found, binary("==", x, other))) is True:
            break
    return found


def _plain_sequences(a: object, b: object) -> bool:
    """Whether they are equal just when their items are: two lists, or two tuples, named ones too."""
    return any(all(isinstance(x, cls) and type(x).__eq__ is cls.__eq__ for x in (a, b)) for cls in (list, tuple))


def compare(op: str, a: Any, b: Any, texts: tuple[str, ...], line: int, *, keep_sides: bool) -> object:
    """`a op b`, noting the text of its sides. With `keep_sides`, a comparison of constants is not folded away."""
    if op not in COMPARISONS:
        answer = _identical(a, b) if op.startswith("is") else as_python(_member(a, b))
        return unary("not", answer) if "not" in op else answer
    if not (isinstance(a, NUMERIC) and isinstance(b, NUMERIC)) or infinite(a) or infinite(b):
        if op in ("==", "!=") and _plain_sequences(a, b) and len(a) == len(b):
            same: object = True
            for x, y in zip(a, b):
                same = binary("&", same, compare("==", x, y, texts, line, keep_sides=False))
            return as_python(same) if op == "==" else unary("not", same)
        return binary(op, a, b)
    if not keep_sides and _is_rational(a) and _is_rational(b):
        _note(op, a, b, result := _PYTHON[op](a, b))
        return result
    tracer, left, right = current(), lift(a), lift(b)
    sides = Side(left.node, texts[0]), Side(right.node, texts[1])
    tracer.folding = not keep_sides
    try:
        relation = TABLE[_NUMPY[op]](left, right)
    finally:
        tracer.folding = True
    if tracer.nodes[relation.node].op != "const" and (left.kind, right.kind) != (BOOL, BOOL):
        tracer.comparisons[relation.node] = Link(relation.node, op, line, sides)
    return computed(relation, (a, b))


for _op, (_, _name) in _BINARY.items():
    reads(f"operator.{_name}")(partial(binary, _op))
reads("builtins.pow")(
    lambda a, b, mod=None: binary("**", a, b) if mod is None else pow(*map(operator.index, (a, b, mod)))
)
reads("builtins.divmod")(lambda a, b: (binary("//", a, b), binary("%", a, b)))
reads("builtins.abs operator.abs", takes_any=True)(partial(unary, "abs"))
reads("operator.neg")(partial(unary, "-"))
reads("operator.not_")(partial(unary, "not"))
reads("operator.invert")(partial(unary, "~"))
