"""A relation at one point, written out with the values of its sides, in a form that rewording does not change.

`a >= b`, `b <= a` and `~(a < b)` come out the same, and so do a loop and its vectorised form, and any order of the
parts. The text is hashed into ledgers of format 1, so it must never change.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmacheck.evaluate.exact import Values
from lemmacheck.graph import Node
from lemmacheck.primitives import PRIMITIVES, balls
from lemmacheck.primitives.record import entries

_KEPT_BITS = 100
_SPARE_BITS = 40
"""Known beyond those that are kept, so that two computations of a number round apart once in 2**40 times."""
_OFF_GRID = fmpq(1_234_567_891, 1_000_000_007)
"""A factor that moves round numbers away from the places where rounding turns."""

_COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}
_CONNECTIVES = {"and": "and", "all": "and", "or": "or", "any": "or"}
_RELATIONS = {*_COMPARISONS, *_CONNECTIVES, "not"}
_OPPOSITES = {"<": "<=", "<=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}


@dataclass(frozen=True, slots=True)
class _Atom:
    op: str
    terms: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.op}({' '.join(sorted(self.terms) if self.op in ('==', '!=') else self.terms)})"


@dataclass(frozen=True, slots=True)
class _Junction:
    op: str
    parts: frozenset["_Atom | _Junction"]

    def __str__(self) -> str:
        return f"{self.op}({' '.join(sorted(set(map(str, self.parts))))})"


_Formula = _Atom | _Junction


def _joined(op: str, *formulas: _Formula) -> _Formula:
    parts = frozenset[_Formula]().union(*(_parts(op, formula) for formula in formulas))
    return next(iter(parts)) if len(parts) == 1 else _Junction(op, parts)


def _parts(op: str, formula: _Formula) -> Iterable[_Formula]:
    return formula.parts if isinstance(formula, _Junction) and formula.op == op else [formula]


def _negated(formula: _Formula) -> _Formula:
    if isinstance(formula, _Junction):
        return _Junction(_OPPOSITES[formula.op], frozenset(map(_negated, formula.parts)))
    if formula.op in _OPPOSITES:
        return _Atom(_OPPOSITES[formula.op], formula.terms[::-1])
    return _Atom("not", (str(formula),))


def _entrywise(function: Callable[..., Any], *arrays: Any) -> Any:
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


class Writer:
    """Writes out the values of one run of a graph. Use it at the precision of that run."""

    def __init__(self, nodes: Sequence[Node], values: Values) -> None:
        self.nodes, self.values = nodes, values
        self.sharp = True
        """Every number so far was known to all the bits that are kept."""
        self.valued: set[int] = set()
        """The nodes written so far that have a value in every entry."""
        self._formulas: dict[int, Any] = {}

    def number(self, x: Any) -> str:
        if x is balls.UNDEFINED:
            return "undefined"
        x = arb(x) * _OFF_GRID
        if x.is_finite() and x.rel_accuracy_bits() >= _KEPT_BITS + _SPARE_BITS and not x.is_zero():
            mantissa, exponent = map(int, x.mid().man_exp())
            excess = mantissa.bit_length() - _KEPT_BITS
            return f"{(mantissa << _KEPT_BITS) >> (excess + _KEPT_BITS):x}p{exponent + excess:x}"
        if x.is_finite() and x.contains(0) and balls.tied(x, 0):
            return "0"
        self.sharp = False
        return "unknown"

    def numbers(self, node: int) -> Any:
        if all(map(balls.has_value, entries(self.values[node]))):
            self.valued.add(node)
        return _entrywise(self.number, self.values[node])

    def clauses(self, relation: int) -> set[str]:
        """The parts of a relation that must all be true."""
        order, pending = set(), [relation]
        while pending:
            if (position := pending.pop()) not in order and position not in self._formulas:
                order.add(position)
                pending += self.nodes[position].args if self._joins_relations(self.nodes[position]) else ()
        for position in sorted(order):
            self._formulas[position] = self._formula(position)
        return {str(part) for formula in entries(self._formulas[relation]) for part in _parts("and", formula)}

    def _joins_relations(self, node: Node) -> bool:
        if node.op == "eq":
            return all(self.nodes[arg].op in _RELATIONS for arg in node.args)
        return node.op in _CONNECTIVES or node.op in ("not", "pick", "join", "where", "guard")

    def _formula(self, position: int) -> Any:
        node = self.nodes[position]
        if node.op == "const":
            return _entrywise(lambda truth: _Junction("and" if truth else "or", frozenset()), self.values[position])
        if self._joins_relations(node):
            parts = [self._formulas[arg] for arg in node.args]
            if node.op in ("pick", "join"):
                return PRIMITIVES[node.op].exactly(node, "ball")(*parts)
            if node.op in ("all", "any"):
                return np.frompyfunc(partial(_joined, _CONNECTIVES[node.op]), 2, 1).reduce(parts[0], axis=node.param)
            if node.op in _RELATIONS - {"eq"}:
                return _entrywise(_negated if node.op == "not" else partial(_joined, node.op), *parts)
        else:
            parts = list(map(self.numbers, node.args if node.op in _COMPARISONS else [position]))
        op = _COMPARISONS.get(node.op, "truth")
        return _entrywise(lambda *terms: _Atom(op, tuple(map(str, terms))), *parts)
