"""Python's operators, for operands of any type."""

import operator
from fractions import Fraction
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from lemmacheck import limits
from lemmacheck.errors import ClaimError
from lemmacheck.notation import COMPARISONS
from lemmacheck.statement import Link, Side
from lemmacheck.trace.registry import TABLE, reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import BOOL, INT, NUMERIC, Traced, Unusual, dispatched, infinite, lift, plain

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
_UNARY: dict[str, Any] = {
    "-": ("negative", operator.neg),
    "+": ("positive", operator.pos),
    "~": ("invert", operator.invert),
}
_RATIONAL = (int, Fraction, bool)
_SEQUENCES = (list, tuple, range)
_SHORT_FRACTION = 4096


def _bits(x: Any) -> int:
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


def _note(op: str, a: Any, b: Any, result: Any) -> None:
    """Count the work of a step that Python took on two rationals, and what floats might make of it."""
    tracer, length = current(), _bits(result)
    if Fraction not in (type(a), type(b), type(result)):
        tracer.spend(0.2 + length / 10_000)
        tracer.rounding.matters |= length > 63
        return
    tracer.spend(1.5 + length / 10_000)
    if op == "%":
        tracer.rounding.step("floor", [[Fraction(a, b)]], ())
        tracer.rounding.key([a, b] if not result else ())
    tracer.rounding.step("le" if op in COMPARISONS else _STEMS[op], [[a], [b]], [result])


def binary(op: str, a: Any, b: Any) -> Any:
    if type(a) is Traced and type(b) is Traced:
        return plain(TABLE[_NUMPY[op]](a, b))
    if type(a) in _RATIONAL and type(b) in _RATIONAL and (result := _in_python(op, a, b)) is not None:
        _note(op, a, b, result)
        return result
    if (isinstance(a, NUMERIC) and isinstance(b, NUMERIC)) or isinstance(a, Unusual) or isinstance(b, Unusual):
        return dispatched(TABLE[_NUMPY[op]], a, b)
    if isinstance(a, (*_SEQUENCES, str)) != isinstance(b, (*_SEQUENCES, str)):
        sequence, other = (b, a) if isinstance(a, NUMERIC) else (a, b)
        if op == "*" and (
            isinstance(other, int) or (isinstance(other, Traced) and (other.shape, other.kind) == ((), INT))
        ):
            current().moving(len(sequence) * operator.index(other))
            return sequence * operator.index(other)
        if (
            isinstance(other, NUMERIC)
            and not isinstance(sequence, str)
            and (lift(other).shape or op not in ("==", "!="))
        ):
            return plain(TABLE[_NUMPY[op]](a, b))
    if op == "+" and isinstance(a, (*_SEQUENCES, str)) and type(a) is type(b):
        current().reserve(len(a) + len(b))
        current().spend((len(a) + len(b)) / 1000)
    name = _STEMS[op]
    for first, second, method in ((a, b, f"__{name}__"), (b, a, f"__r{name}__")):
        # The methods of an object that the claim made are exact already.
        found = getattr(type(first), method, None) if id(first) in current().outside else None
        if isinstance(found, FunctionType) and (result := current().follow(found)(first, second)) is not NotImplemented:
            return result
    if op in COMPARISONS:
        current().rounding.key((a, b))
    result = _PYTHON[op](a, b)
    return current().note_made(result) if type(a) is list else result


def changes_in_place(op: str, target: Any) -> bool:
    return hasattr(target, f"__i{_STEMS[op]}__")


def python_in_place(op: str, target: Any, value: Any) -> Any:
    if isinstance(target, list) and op == "*":
        current().reserve(len(target) * operator.index(value))
    if isinstance(target, list | tuple | str) and op == "+" and type(target) is type(value):
        current().reserve(len(target) + len(value))
    return getattr(operator, "i" + _STEMS[op])(target, value)


def unary(op: str, x: Any) -> Any:
    if op == "not":
        return TABLE["numpy.logical_not"](x) if isinstance(x, Traced) and x.size == 1 and x.varies else not x
    if op == "~" and type(x) is bool:  # a comparison of sizes is a relation like any other
        return not x
    name, python = _UNARY[op]
    as_python = type(x) in _RATIONAL or infinite(x) or not isinstance(x, (*NUMERIC, Unusual))
    return python(x) if as_python else dispatched(TABLE[f"numpy.{name}"], x)


def _identical(a: Any, b: Any) -> bool:
    numbers = [x for x in (a, b) if not getattr(x, "shape", ()) and isinstance(x, NUMERIC)]
    if len(numbers) == 2 and not (type(a) is type(b) is bool or infinite(a) or infinite(b)):
        raise ClaimError("`is` asks where two numbers are stored, and not whether they are equal. Use ==.")
    return a is b


def _member(x: Any, container: Any) -> Any:
    if isinstance(container, Traced | np.ndarray):
        return plain(TABLE["numpy.any"](lift(container) == x))
    if type(x) in _RATIONAL and isinstance(container, range):
        current().rounding.key(x)
        return x.denominator == 1 and x.numerator in container
    if not isinstance(x, NUMERIC) or not isinstance(container, list | tuple | range | set | frozenset):
        current().rounding.key(x)
        return x in container
    if getattr(x, "size", 1) != 1:
        raise ClaimError(f"`in` cannot look for an array of shape {lift(x).shape}. Use np.isin, or np.array_equal.")
    found: Any = False
    for other in sorted(container) if isinstance(container, set | frozenset) else container:
        current().tick()
        if isinstance(other, NUMERIC) and (found := binary("|", found, binary("==", x, other))) is True:
            break
    return found


def compare(op: str, a: Any, b: Any, texts: tuple[str, ...], line: int, *, keep_sides: bool) -> Any:
    """`a op b`, noting the text of its sides. With `keep_sides`, a comparison of constants is not folded away."""
    if op not in COMPARISONS:
        answer = _identical(a, b) if op.startswith("is") else _member(a, b)
        return unary("not", answer) if "not" in op else answer
    if not (isinstance(a, NUMERIC) and isinstance(b, NUMERIC)) or infinite(a) or infinite(b):
        if op in ("==", "!=") and isinstance(a, list | tuple) and type(a) is type(b) and len(a) == len(b):
            same: Any = True
            for x, y in zip(a, b):
                same = binary("&", same, compare("==", x, y, texts, line, keep_sides=False))
            return same if op == "==" else unary("not", same)
        return binary(op, a, b)
    if not keep_sides and type(a) in _RATIONAL and type(b) in _RATIONAL:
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
    return plain(relation)


for _op, (_, _name) in _BINARY.items():
    reads(f"operator.{_name}")(partial(binary, _op))
reads("builtins.pow")(
    lambda a, b, mod=None: binary("**", a, b) if mod is None else pow(*map(operator.index, (a, b, mod)))
)
reads("operator.neg")(partial(unary, "-"))
reads("operator.not_")(partial(unary, "not"))
reads("operator.invert")(partial(unary, "~"))
