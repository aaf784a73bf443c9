"""A statement as single numbers. Each entry of each node is a term: a scalar operation on other terms.

The judge's own code moves the entries of arrays and folds them. What acts on a whole lane or matrix is written out in
scalar operations that have the same value, and lack one at the same points. Any other operation gives terms that cannot
be read: a hypothesis that needs one is left out, and a conclusion that needs one is not proved.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from lemmacheck import costs
from lemmacheck.core.exact import cost
from lemmacheck.core.graph import Node, ancestors
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.arrays import Fold, Join, Pick
from lemmacheck.core.primitives.record import Entrywise, Numbers, Rule, entries, objects
from lemmacheck.core.statement import Statement
from lemmacheck.prove.forms import Atom, Atoms, Form, Unproved

MOST_NODES, _MOST_TERMS = 1000, 5000
"""Beyond these, a statement is given up at once."""
_DEEPEST = 120
_LARGEST_MATRIX, _LONGEST_LANE = 4, 8


class Term:
    """`param` is the rational or the form of a "const", and the atom of a "variable"."""

    def __init__(self, op: str, args: tuple["Term", ...] = (), param: Any = None) -> None:
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        own = param.variables if isinstance(param, Atom | Form) else frozenset()
        self.variables: frozenset[Atom] = own.union(*(arg.variables for arg in args))
        self.op, self.args, self.param = op if self.depth < _DEEPEST else "unreadable", args, param


UNREADABLE = Term("unreadable")


class Terms:
    """The hypotheses of a statement, and the entries of each of its links."""

    def __init__(self, statement: Statement, atoms: Atoms) -> None:
        nodes, outputs = statement.nodes, statement.relations
        if len(order := ancestors(nodes, outputs)) > MOST_NODES:
            raise Unproved
        count = sum(max(prod(nodes[i].shape), cost(nodes[i], nodes) * _is_scalar(nodes[i])) for i in order)
        if count > _MOST_TERMS:
            raise Unproved
        pace(costs.NEW_TERM.of(count))
        self._made: dict[Hashable, Term] = {}
        self.integers: set[Atom] = set()
        values: dict[int, Any] = {}
        for v in statement.variables:
            own = [atoms.get("variable", param=(v.name, index)) for index in np.ndindex(v.shape)]
            values[v.node] = objects((Term("variable", param=atom) for atom in own), v.shape)
            self.integers.update(own if v.integer else ())
        for i in order:
            if i not in values:
                values[i] = self._rule(nodes[i])(*(values[arg] for arg in nodes[i].args))
        self.hypotheses = [term for h in statement.assumptions for term in entries(values[h.node])]
        self.links = [entries(values[link.node]) for link in statement.links]

    def _rule(self, node: Node) -> Rule:
        if node.op == "const":
            return lambda: objects(map(self._number, node.param), node.shape)
        rules: dict[str, Rule] = defaultdict(lambda: lambda *args: UNREADABLE)
        rules |= {name: partial(self._term, name) for name, record in PRIMITIVES.items() if type(record) is Entrywise}
        rules |= {"take": self._take, "sort": self._sort, "argmin": self._argmin}
        rules |= {"det": self._det, "solve": self._solve, "eigenvalues": self._eigenvalues}
        if _is_scalar(node) or node.op in rules:
            return PRIMITIVES[node.op].exactly(node, rules)
        return lambda *args: objects([UNREADABLE] * prod(node.shape), node.shape)

    def _term(self, op: str, *args: Term, param: Hashable = None) -> Term:
        if (key := (op, args, param)) not in self._made:
            self._made[key] = Term(op, args, param)
        return self._made[key]

    def _number(self, value: Any) -> Term:
        return self._term("const", param=balls.rational(value))

    def _needing(self, results: Sequence[Term], *arrays: Any) -> list[Term]:
        """The results, without a value if any entry of the arrays has none."""
        needed = [term for array in arrays for term in np.ravel(array)]
        return [self._term("first", result, *needed) for result in results]

    def _take(self, table: Numbers, index: Term) -> Term:
        found = UNREADABLE
        for k in (*range(-len(table), 0), *reversed(range(len(table)))):
            found = self._term("where", self._term("eq", index, self._number(k)), table[k], found)
        return found

    def _sort(self, lane: list[Term]) -> list[Term]:
        if len(lane) > _LONGEST_LANE:
            return [UNREADABLE] * len(lane)
        ordered = list(lane)
        for k in (k for end in range(len(lane) - 1, 0, -1) for k in range(end)):
            ordered[k : k + 2] = (self._term(op, *ordered[k : k + 2]) for op in ("min", "max"))
        return self._needing(ordered, lane)

    def _argmin(self, lane: list[Term]) -> list[Term]:
        best, least = self._number(0), lane[0]
        for k, x in enumerate(lane[1:], 1):
            less = self._term("lt", x, least)
            best, least = self._term("where", less, self._number(k), best), self._term("where", less, x, least)
        return self._needing([best], lane)

    def _det(self, A: Numbers) -> list[Term]:
        if not 1 < len(A) <= _LARGEST_MATRIX:
            return [A[0, 0] if len(A) == 1 else UNREADABLE]
        terms = [self._term("mul", A[0, k], *self._det(np.delete(A[1:], k, axis=1))) for k in range(len(A))]
        return [reduce(lambda rest, term: self._term("sub", term, rest), reversed(terms))]

    def _solve(self, A: Numbers, B: Numbers) -> list[Term]:
        """By Cramer's rule."""
        columns = np.arange(len(A))
        tops = [self._det(np.where(columns == i, B[:, j : j + 1], A))[0] for i, j in np.ndindex(B.shape)]
        return self._needing([self._term("div", top, *self._det(A)) for top in tops], B)

    def _eigenvalues(self, A: Numbers) -> list[Term]:
        """Of a symmetric matrix."""
        if len(A) != 2 or A[0, 1] is not A[1, 0]:
            return [A[0, 0] if len(A) == 1 else UNREADABLE] * len(A)
        term = self._term
        middle, half_gap = (term("div", term(op, A[0, 0], A[1, 1]), self._number(2)) for op in ("add", "sub"))
        radius = term("sqrt", term("add", term("square", half_gap), term("square", A[0, 1])))
        return [term("sub", middle, radius), term("add", middle, radius)]


def _is_scalar(node: Node) -> bool:
    """Whether it only moves entries, or applies a scalar operation to them."""
    return type(PRIMITIVES.get(node.op)) in (Entrywise, Pick, Join, Fold)
