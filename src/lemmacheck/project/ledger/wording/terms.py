"""The terms of the normal form, and the rearrangements that are safe for numbers and for truths."""

import ast
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from math import prod

import numpy as np

from lemmacheck.project.ledger.pieces import DOMAINS

REDUCTIONS = frozenset("sum prod mean max min var std".split())
_SYMMETRIC = ("numpy.maximum", "numpy.minimum", "builtins.max", "builtins.min")
_GIVING_A_NUMBER = ("builtins.len", "builtins.int", "fractions.Fraction", "lemmacheck.root", "lemmacheck.integral")
_MAKING_NUMBERS = frozenset("arange eye ones zeros exp expm1 log log1p sqrt".split())
_KEEPING_NUMBERS = frozenset(
    """amax amin append arange array asarray clip copy cumprod cumsum det diag diff dot eigvalsh flip inner inv norm
    outer ravel reshape roll solve sort trace transpose tril triu""".split()
)


class ValueKind(IntEnum):
    """What is known of a value from the source alone."""

    SCALAR = 0
    ARRAY = 1
    """An array of numbers, or one number."""
    TRUTH = 2
    """A truth, or an array of them."""
    LABEL = 3
    """Something else that cannot change: text, None, a slice, a range, a shape."""
    OTHER = 4


_ATTRIBUTES = {"T": ValueKind.ARRAY, "size": ValueKind.SCALAR, "shape": ValueKind.LABEL}


@dataclass(frozen=True, eq=False)
class Term:
    op: str
    parts: tuple["Term | str", ...] = ()
    kind: ValueKind = ValueKind.OTHER
    volatile: bool = False
    """It may be written into, so it matters when it is read."""
    computed_at: "Term | None" = None
    """The moment at which it was computed, if it is volatile."""
    sources: frozenset[str] | None = None
    """If it is computed entry by entry: the keys of the arrays that it comes from. It is empty if one of them is."""

    @cached_property
    def key(self) -> str:
        parts = [part if isinstance(part, str) else (part.key,) for part in self.parts]
        return hashlib.sha256(ascii((self.op, parts)).encode()).hexdigest()

    @property
    def numeric(self) -> bool:
        return self.kind <= ValueKind.ARRAY

    @property
    def terms(self) -> list["Term"]:
        return [part for part in self.parts if isinstance(part, Term)]

    @property
    def empty_with(self) -> frozenset[str]:
        if self.sources is not None:
            return self.sources
        return frozenset() if self.kind == ValueKind.SCALAR else frozenset([self.key])


NONE = Term("None", kind=ValueKind.LABEL)


def unordered(op: str, terms: Sequence[Term], kind: ValueKind = ValueKind.OTHER) -> Term:
    return entrywise(op, sorted(terms, key=lambda term: term.key), kind)


def entrywise(op: str, terms: Sequence[Term], kind: ValueKind) -> Term:
    return Term(op, tuple(terms), kind, sources=frozenset[str]().union(*(term.empty_with for term in terms)))


def number(value: Fraction, *, whole: bool) -> Term:
    """2 and 2.0 differ: an array of whole numbers rounds what is written into it."""
    return Term("int" if whole else "real", (hex(value.numerator), hex(value.denominator)), ValueKind.SCALAR)


def value_of(term: Term) -> Fraction | None:
    return Fraction(*(int(str(part), 16) for part in term.parts)) if term.op in ("int", "real") else None


def numeric_kind(terms: Sequence[Term]) -> ValueKind:
    return ValueKind.SCALAR if all(term.kind == ValueKind.SCALAR for term in terms) else ValueKind.ARRAY


def _flattened(op: str, terms: Sequence[Term]) -> list[Term]:
    return [part for term in terms for part in (term.terms if term.op == op else [term])]


def _product(*terms: Term) -> Term:
    """Numbers alone give a number. Otherwise the constant factor stays even if it is 1, since `1 * x` is a copy."""
    factors = _flattened("product", terms)
    constants = [(value, term.op) for term in factors if (value := value_of(term)) is not None]
    constant = number(Fraction(prod(value for value, _ in constants)), whole=all(op == "int" for _, op in constants))
    rest = [term for term in factors if value_of(term) is None]
    return unordered("product", [constant, *rest], numeric_kind(rest)) if rest else constant


def _negative(term: Term) -> Term:
    return _product(number(Fraction(-1), whole=True), term)


def _binary(op: str, a: Term, b: Term) -> Term:
    """`op` is the name of the operator's node. Neither operand is an object with operators of its own."""
    kind, both = numeric_kind([a, b]), a.numeric and b.numeric
    if op == "Sub" and both:
        return _binary("Add", a, _negative(b))
    if op == "Add" and (a.numeric or b.numeric):  # otherwise it may join lists, or be the `or` of truths
        return unordered("sum", _flattened("sum", [a, b]), kind)
    if op == "Mult":  # `[x] * 2` is a list
        return _product(a, b) if both else Term(op, unordered(op, [a, b]).parts)
    if op == "Div" and both:
        value = value_of(b)
        inverse = number(1 / value, whole=False) if value else entrywise("inverse", [b], b.kind)
        return _product(a, inverse, number(Fraction(1), whole=False))
    if op == "Pow" and a.numeric and b.op == "int" and value_of(b) == 2:
        return _product(a, a)
    if op in ("BitAnd", "BitOr") and a.kind == b.kind == ValueKind.TRUTH:
        return unordered(op, _flattened(op, [a, b]), ValueKind.TRUTH)
    if both and op != "MatMult":
        return entrywise(op, [a, b], kind)
    is_number = op in ("Sub", "Div", "Pow", "MatMult") and (a.numeric or b.numeric)
    return Term(op, (a, b), ValueKind.ARRAY if is_number else ValueKind.OTHER)


def _comparison(op: str, a: Term, b: Term) -> Term:
    if op in ("Gt", "GtE"):
        op, a, b = op.replace("G", "L"), b, a
    elif op in ("Eq", "NotEq") and b.key < a.key:
        a, b = b, a
    by_entry = a.numeric and b.numeric and op in ("Lt", "LtE", "Eq", "NotEq")
    return entrywise(op, [a, b], ValueKind.TRUTH) if by_entry else Term(op, (a, b), ValueKind.TRUTH)


def operation(node: ast.expr, parts: Sequence[Term], *, overloaded: bool) -> Term:
    """An operator, an index, an attribute or a display. If `overloaded`, an operand may define what it does."""
    kinds = {part.kind for part in parts}
    op = type(node.ops[0] if isinstance(node, ast.Compare) else getattr(node, "op", node)).__name__
    if isinstance(node, ast.BinOp | ast.Compare) and not overloaded:
        return (_binary if isinstance(node, ast.BinOp) else _comparison)(op, *parts)
    if op == "USub" and parts[0].numeric:
        return _negative(parts[0])
    if op == "Invert" and kinds == {ValueKind.TRUTH}:
        return entrywise(op, parts, ValueKind.TRUTH)
    kind = (
        ValueKind.LABEL
        if op in ("Slice", "Tuple") and kinds <= {ValueKind.SCALAR, ValueKind.LABEL}
        else ValueKind.OTHER
    )
    if isinstance(node, ast.Subscript) and (parts[0].numeric or parts[1].numeric):
        kind = item_kind(parts[0])
    elif isinstance(node, ast.Attribute):
        op = f".{node.attr}"
        kind = _ATTRIBUTES.get(node.attr, ValueKind.OTHER) if parts[0].numeric else ValueKind.OTHER
    elif isinstance(node, ast.Slice):
        op += str([part is None for part in (node.lower, node.upper, node.step)])
    elif isinstance(node, ast.Dict):
        op += str([key is None for key in node.keys])
    elif isinstance(node, ast.FormattedValue):
        op += str(node.conversion)
    return Term(op, tuple(parts), kind)


def item_kind(items: Term) -> ValueKind:
    if items.kind == ValueKind.LABEL and items.op in ("builtins.range", ".shape"):
        return ValueKind.SCALAR
    return ValueKind.ARRAY if items.numeric else ValueKind.OTHER


def clauses(relation: Term) -> Iterator[Term]:
    """The parts of a relation that must all be true. `a & b` says nothing where one of the two is empty."""
    parts = relation.terms
    if relation.op in ("List", "Tuple") or (relation.op == "BitAnd" and len({p.empty_with for p in parts}) == 1):
        for part in parts:
            yield from clauses(part)
    else:
        yield relation


def _is_positive(term: Term) -> bool:
    """Whether a size, or each size of a shape, is surely 1 or more."""
    if term.op in ("Tuple", "sum"):
        return all(map(_is_positive, term.terms))
    return term.op == "positive variable" or (value_of(term) or 0) >= 1


def variable(label: str, domain: Term) -> Term:
    """A variable of the claim, with what its domain tells: that it is one number, or positive, or never empty."""
    kind = domain.op.removeprefix("lemmacheck.")
    options = {part.op: part.terms[0] for part in domain.terms if part.op.endswith("=")} if kind in DOMAINS else {}
    options = {name: value for name, value in options.items() if value.key != NONE.key}
    sizes = [part for part in domain.terms if not part.op.endswith("=")]
    is_box = kind in ("reals", "integers")
    if is_box and "shape=" not in options and all(bound.kind == ValueKind.SCALAR for bound in options.values()):
        op = "positive variable" if _is_positive(options.get("ge=", NONE)) else "variable"
        return Term(op, (label,), ValueKind.SCALAR)
    sizes += [options["shape="]] if "shape=" in options else []
    has_entries = kind in DOMAINS and len(sizes) == (not is_box) + ("shape=" in options) > 0
    has_entries = has_entries and all(_is_positive(size) and (size.terms or size.numeric) for size in sizes)
    return Term("variable", (label,), ValueKind.ARRAY, sources=frozenset() if has_entries else None)


def library_call(name: str, args: Sequence[Term], options: Sequence[Term]) -> Term:
    """A call of a library's function. The order of its options matters only if it keeps them, as `dict` does."""
    if name.startswith(("numpy.", "scipy.")) or name.removeprefix("lemmacheck.") in DOMAINS:
        options = sorted(options, key=lambda option: option.op)
    if args and all(arg.numeric for arg in args) and not options:
        ufunc = getattr(np, name.removeprefix("numpy."), None)
        if name in _SYMMETRIC and len(args) == 2:
            return unordered(name, args, numeric_kind(args))
        if isinstance(ufunc, np.ufunc) and not ufunc.signature and {"d->d", "dd->d"}.intersection(ufunc.types):
            return entrywise(name, args, numeric_kind(args))
    return Term(name, (*args, *options), _result_kind(name, args, options))


def _result_kind(name: str, args: Sequence[Term], options: Sequence[Term]) -> ValueKind:
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    numbers, alone = bool(args) and all(arg.numeric for arg in args), len(args) == 1 and not options
    if name == "builtins.range" or (package == "lemmacheck" and last in DOMAINS):
        return ValueKind.LABEL
    if name in _GIVING_A_NUMBER or (package == "math" and last not in ("modf", "frexp") and last[:2] != "is"):
        return ValueKind.SCALAR
    if any(option.op in ("dtype=", "default=") for option in options):
        return ValueKind.OTHER
    if numbers and (name in ("builtins.abs", "builtins.min", "builtins.max") or name.startswith("scipy.special.")):
        return numeric_kind(args)
    if name == "builtins.sum" and alone:  # it starts from the number 0
        return ValueKind.ARRAY
    if name == f"numpy.{last}" and last in REDUCTIONS and args and args[0].numeric and len(args) < 3:
        return ValueKind.SCALAR if alone else ValueKind.ARRAY
    filled = len(args) == {"numpy.full": 2, "numpy.where": 3}.get(name) and args[-1].numeric
    gives_numbers = (last in _MAKING_NUMBERS and len(args) == 1) or (last in _KEEPING_NUMBERS and numbers) or filled
    return ValueKind.ARRAY if package == "numpy" and gives_numbers else ValueKind.OTHER
