"""Whether two graphs compute the same, entry by entry, whatever the order and grouping of their arithmetic.

Each entry is computed modulo a large prime. A variable gets a random residue, and so does each value of a function
that is not arithmetic. Two entries that differ as rational functions of those then get different residues, but for a
chance far below that of a fault in the machine.
"""

import math
import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from lemmacheck.core.graph import Node, Shape, ancestors
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.arrays import Fold, Join, Pick
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.core.primitives.linalg import Product
from lemmacheck.core.primitives.record import Entrywise, Numbers, entries, objects
from lemmacheck.core.statement import Statement
from lemmacheck.errors import TooLarge

_PRIME = 0xEC99108DDB5B5FAB8F4D3E27DDA1494C73CF265F
"""Drawn at random, so that no constant of a claim is likely to be a multiple of it."""
_MOST_CONDITIONS = 30_000
"""Each entry keeps a bit for each of them."""
_PRODUCTS_AN_ENTRY = 200
"""FLINT does this many multiplications in the time that Python takes for one entry."""
_SETS = ("and", "or", "max", "min")
_NEGATIONS = {"lt": "le", "le": "lt", "and": "or", "or": "and"}


class Entry:
    """A residue, and a bit for each operation that must have a value: `log(x) - log(x)` is not `0`."""

    __slots__ = ("needs", "value")

    def __init__(self, value: int, needs: int = 0) -> None:
        self.value, self.needs = value % _PRIME, needs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self.value == other.value and self.needs == other.needs

    def __hash__(self) -> int:
        return hash(self.value)


Entries = Entry | Numbers
_FALSE, _TRUE = Entry(0), Entry(1)


class Residues(NamedTuple):
    """A statement, in the entries of one `ResidueTable`."""

    domains: dict[str, tuple[bool, tuple[int, ...], frozenset[Entry]]]
    """By label: whether the variable is whole, its shape, and the conditions on it."""
    hypotheses: frozenset[Entry]
    """With those of the domains."""
    conclusion: frozenset[Entry]

    def is_same(self, other: "Residues") -> bool:
        return self.kinds == other.kinds and (self.hypotheses, self.conclusion) == (other.hypotheses, other.conclusion)

    @property
    def kinds(self) -> dict[str, tuple[bool, tuple[int, ...]]]:
        return {label: domain[:2] for label, domain in self.domains.items()}


class ResidueTable:
    """Gives out the entries. `spend` is told of the work, in entries, and may raise."""

    def __init__(self, spend: Callable[[int], None]) -> None:
        self.spend = spend
        self._rules = {name: partial(self._scalar, name) for name in PRIMITIVES}
        self._random = random.Random(0)
        self._atoms: dict[Hashable, Entry] = {}
        self._conditions = 0
        self._constants: dict[Entry, Fraction] = {}
        self._whole: set[Entry] = set()
        self._parts: dict[Entry, tuple[str, Sequence[Entry] | frozenset[Entry]]] = {}
        """How a relation, a maximum or a minimum was made."""

    def meaning(self, statement: Statement, labels: Mapping[str, str]) -> Residues:
        inputs: dict[Hashable, Entries] = {}
        for v in statement.variables:
            drawn = [self._atom((labels[v.name], k)) for k in range(v.size)]
            self._whole.update(drawn if v.integer else ())
            inputs[v.name] = objects(drawn, v.shape)
        relations = [part.node for part in statement.assumptions] + [part.node for part in statement.links]
        values = self._run(statement.nodes, relations, inputs, 0)

        def clauses(nodes: Sequence[int]) -> frozenset[Entry]:
            return self._members("and", [entry for node in nodes for entry in entries(values[node])]) - {_TRUE}

        domains = {
            labels[v.name]: (
                v.integer,
                v.shape,
                clauses([h.node for h in statement.assumptions if h.variable == v.name]),
            )
            for v in statement.variables
        }
        count = len(statement.assumptions)
        return Residues(domains, clauses(relations[:count]), clauses(relations[count:]))

    def _run(
        self, nodes: Sequence[Node], outputs: Sequence[int], inputs: Mapping[Hashable, Entries], depth: int
    ) -> dict[int, Entries]:
        values: dict[int, Entries] = {}
        for position in ancestors(nodes, outputs):
            node = nodes[position]
            self.spend(
                max([math.prod(node.shape), *(math.prod(nodes[arg].shape) * (node.op != "pick") for arg in node.args)])
            )
            args = [values[arg] for arg in node.args]
            values[position] = inputs[node.param] if node.op == "input" else self._node(node, args, depth)
        return values

    def _node(self, node: Node, args: list[Entries], depth: int) -> Entries:
        if node.op == "const":
            return objects(map(self._constant, node.param), node.shape)  # type: ignore[no-any-return]
        primitive, key = PRIMITIVES[node.op], (node.op, node.shape, node.param)
        if isinstance(primitive, Pick | Join | Entrywise | Fold):
            return primitive.exactly(node, self._rules)(*args)  # type: ignore[no-any-return]
        if isinstance(primitive, Product):
            return self._product(*map(np.asarray, args))
        if isinstance(primitive, Binder):
            body, own = node.param, len(primitive.slopes)
            bound = [self._unknowns(("argument", depth, k), body.nodes[k].shape) for k in range(body.bound)]
            inputs = dict[Hashable, Entries](enumerate([*bound, *args[own:]]))
            result = self._run(body.nodes, [body.result], inputs, depth + 1)[body.result]
            key = node.op, node.shape, (body.nodes[: body.bound], *entries(result))
            # What is captured must have a value, even if the function does not come to use it.
            args = [*args[:own], Entry(0, self._needs([x for arg in args[own:] for x in entries(arg)]))]
        whole = self._atom((key, *((np.shape(arg), *entries(arg)) for arg in args)), partial=True)  # type: ignore[arg-type]
        return self._unknowns(whole, node.shape, whole.needs)

    def _unknowns(self, key: Hashable, shape: Shape, needs: int = 0) -> Entries:
        return objects((self._atom((key, k), needs) for k in range(math.prod(shape))), shape)  # type: ignore[no-any-return]

    def _product(self, A: Numbers, B: Numbers) -> Numbers:
        """The same entries as sums of products give, computed by FLINT."""
        self.spend(A.size * B.shape[1] // _PRODUCTS_AN_ENTRY)
        first, second = (fmpz_mat([[x.value for x in row] for row in matrix]) for matrix in (A, B))
        needs = np.bitwise_or.outer(*(np.array(list(map(self._needs, lanes)), object) for lanes in (A, B.T)))
        return np.array(list(map(Entry, map(int, (first * second).entries()), needs.flat))).reshape(needs.shape)

    def _constant(self, value: int | Fraction) -> Entry:
        entry = Entry(value.numerator * pow(value.denominator, -1, _PRIME))
        self._constants[entry] = Fraction(value)
        return entry

    def _atom(self, key: Hashable, needs: int = 0, *, partial: bool = False) -> Entry:
        if key not in self._atoms:
            if partial:
                self._conditions += 1
                needs |= 1 << self._conditions
            if self._conditions > _MOST_CONDITIONS:
                raise TooLarge("It has too many entries to compare.")
            self._atoms[key] = Entry(self._random.getrandbits(192), needs)
        return self._atoms[key]

    @staticmethod
    def _needs(args: Sequence[Entry] | frozenset[Entry]) -> int:
        needs = 0
        for arg in args:
            needs |= arg.needs
        return needs

    def _scalar(self, op: str, *args: Entry) -> Entry:
        needs = self._needs(args)
        a, b, *_ = *args, _FALSE, _FALSE
        if op in ("add", "sub"):
            return Entry(a.value + b.value if op == "add" else a.value - b.value, needs)
        if op in ("mul", "square", "neg"):
            return Entry(a.value * (b.value if op == "mul" else a.value if op == "square" else -1), needs)
        if op == "div" and b.value:
            nonzero = 0 if b in self._constants else self._atom(("nonzero", b.value), partial=True).needs
            return Entry(a.value * pow(b.value, -1, _PRIME), needs | nonzero)
        if op == "pow" and (power := self._constants.get(b, -1)) >= 0 and power.denominator == 1:
            return Entry(pow(a.value, int(power), _PRIME), needs)
        if op in ("where", "guard") and (a == _TRUE or (a == _FALSE and op == "where")):
            return args[1 if a == _TRUE else 2]
        if op in _SETS:
            return self._joined(op, args)
        if op == "not":
            return self._negated(a)
        if op in ("lt", "le"):
            return self._compared(op, a, b)
        primitive = PRIMITIVES[op]
        if isinstance(primitive, Entrywise) and not primitive.strict:
            return self._atom((op, *args), partial=bool(needs or primitive.partial))
        key = (op, frozenset(args)) if op == "eq" else (op, *args)
        return self._atom(key, needs, partial=bool(primitive.partial))

    def _compared(self, op: str, a: Entry, b: Entry) -> Entry:
        """For a whole number, `n > 1` is `n >= 2`."""
        if b in self._whole and (bound := self._constants.get(a)) is not None:
            op, a = "le", self._constant(math.floor(bound) + 1 if op == "lt" else math.ceil(bound))
        elif a in self._whole and (bound := self._constants.get(b)) is not None:
            op, b = "le", self._constant(math.ceil(bound) - 1 if op == "lt" else math.floor(bound))
        entry = self._atom((op, a, b), a.needs | b.needs)
        self._parts[entry] = op, (a, b)
        return entry

    def _members(self, op: str, args: Sequence[Entry]) -> frozenset[Entry]:
        made = [self._parts.get(arg, ("", ())) for arg in args]
        members = frozenset[Entry]().union(*(parts if how == op else [arg] for arg, (how, parts) in zip(args, made)))
        self.spend(len(members) // 16)
        return members

    def _joined(self, op: str, args: Sequence[Entry]) -> Entry:
        members = self._members(op, args) - {"and": {_TRUE}, "or": {_FALSE}}.get(op, set())
        if len(members) < 2:
            return next(iter(members), _TRUE if op == "and" else _FALSE)
        needs = self._needs(args)
        # A connective may have a value where one of its parts has none.
        is_strict = op in ("max", "min") or not needs
        entry = self._atom((op, members), needs) if is_strict else self._atom((op, members), partial=True)
        self._parts[entry] = op, members
        return entry

    def _negated(self, truth: Entry) -> Entry:
        op, parts = self._parts.get(truth, ("", ()))
        if truth in (_TRUE, _FALSE):
            return Entry(1 - truth.value)
        if op in ("lt", "le"):
            return self._compared(_NEGATIONS[op], *list(parts)[::-1])
        if op in ("and", "or"):
            return self._joined(_NEGATIONS[op], list(map(self._negated, parts)))
        if op == "not":
            return next(iter(parts))
        entry = self._atom(("not", truth), truth.needs)
        self._parts[entry] = "not", [truth]
        return entry
