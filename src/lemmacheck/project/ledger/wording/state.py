"""Time and local variables, while a slice is run on terms in place of values.

A computation that changes nothing becomes a term, and it does not matter where it stands or what it is named.
Whatever may change something is an event, and events keep their order. A value that can change is read at a moment,
which is a part of the term, so that nothing is moved across a write.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NoReturn

from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.wording import terms
from lemmacheck.project.ledger.wording.program import Program
from lemmacheck.project.ledger.wording.terms import NONE, Term, ValueKind

_IMMUTABLE = (ValueKind.SCALAR, ValueKind.LABEL)
_ONE_OBJECT = ("result", "variable", "positive variable", "parameter")
"""The terms that stand for one object, however often they are used."""


class Restart(Exception):
    """Something was learnt about a local that changes how earlier lines must be read."""


class Cells(dict[tuple[ast.AST | None, str], ValueKind]):
    """The locals that no one term can stand for, as when a loop carries them, with the kind of all their values."""


@dataclass
class Frame:
    """The locals of one call, or of a comprehension. A module has none."""

    module: str
    node: ast.AST | None = None
    local: frozenset[str] = frozenset()
    parent: "Frame | None" = None
    is_closure: bool = False
    """Whether it may run later, when the locals of its parent have other values."""
    values: dict[str, Term] = field(default_factory=dict)
    cells: list[str] = field(default_factory=list)
    start: Term = NONE
    loops: int = 0
    """How many of its loops are running."""

    @property
    def visible(self) -> frozenset[str]:
        return self.local | self.parent.visible if self.parent else self.local

    def is_rebound(self, name: str) -> bool:
        bound = names.bound_in(self.node) if isinstance(self.node, names.Function) else []
        return bound.count(name) > 1 or bool(self.loops)

    def is_shared(self, name: str, term: Term) -> bool:
        """Whether two places may come to hold the value of a local. Arithmetic on numbers holds on to nothing."""
        nodes = list(ast.walk(self.node)) if self.node else []
        uses = {node for node in nodes if isinstance(node, ast.Name) and node.id == name}
        uses = {node for node in uses if isinstance(node.ctx, ast.Load)}
        operations = (node for node in nodes if isinstance(node, ast.BinOp | ast.Compare))
        operands = {part for node in operations for part in ast.iter_child_nodes(node)}
        return len(uses) > 1 and not (term.numeric and uses <= operands)


@dataclass
class Block:
    start: Term
    depth: int = 0
    events: list[Term] = field(default_factory=list)
    facts: dict[str, Term] = field(default_factory=dict)
    """Hypotheses, and the calls that may state one."""
    exits: int = 0
    """How many statements so far may have left the block. A hypothesis after one does not always apply."""

    @property
    def now(self) -> Term:
        return Term("moment", (self.start, str(len(self.events))))

    def term(self, *results: Term) -> Term:
        facts = terms.unordered("facts", list(self.facts.values()))
        return Term("block", (Term("events", tuple(self.events)), facts, *results))


class State:
    def __init__(self, program: Program, cells: Cells) -> None:
        self.program, self.cells = program, cells
        self.block = Block(NONE)

    @contextmanager
    def nested(self, block: Block | None = None) -> Iterator[Block]:
        """A block that may run any number of times; by default, starting now."""
        outer = self.block
        self.block = block or Block(outer.now, outer.depth + 1)
        try:
            yield self.block
        finally:
            self.block = outer

    def event(self, term: Term) -> Term:
        result = Term("result", (self.block.now,), term.kind)
        self.block.events.append(term)
        return self.mutable(result)

    def fact(self, term: Term) -> None:
        fact = Term("after", (str(self.block.exits), term))
        self.block.facts[fact.key] = fact

    def mutable(self, term: Term) -> Term:
        """A value that was just computed, and that a later write may reach."""
        changes = self.program.writes and term.kind not in _IMMUTABLE
        return replace(term, volatile=True, computed_at=self.block.now) if changes else term

    def read(self, term: Term) -> Term:
        if not term.volatile or (term.computed_at and term.computed_at.key == self.block.now.key):
            return term
        return self.mutable(Term("at", (term, self.block.now), term.kind, sources=term.sources))

    def applied(
        self, build: Callable[..., Term], *operands: Term, blocks: Sequence[Block] = (), calls: bool = False
    ) -> Term:
        """The result of an operation. It may run the user's code if it `calls`, or through an object's methods."""
        term, writes_anywhere = build(*map(self.read, operands)), self.program.writes_anywhere
        unknown = any(operand.kind == ValueKind.OTHER for operand in operands)
        volatile = any(operand.volatile for operand in operands)
        if any(block.events for block in blocks) or (unknown and writes_anywhere):
            return self.event(term)
        if any(block.facts for block in blocks) or (unknown and (calls or self.program.has_classes)):
            self.fact(term)
        if (
            writes_anywhere and not volatile and term.kind not in _IMMUTABLE
        ):  # it is a new array each time it is computed
            term = Term("new", (term, self.block.now), term.kind, sources=term.sources)
        may_be_view = volatile and term.op not in ("sum", "product")
        return self.mutable(term) if writes_anywhere or blocks or may_be_view else term

    def load(self, name: str, frame: Frame) -> Term:
        later = False
        while name not in frame.local and frame.parent:
            later, frame = later or frame.is_closure, frame.parent
        if (kind := self.cells.get((frame.node, name))) is not None:
            return self.mutable(Term("load", (self._cell(name, frame), self.block.now), kind))
        if name not in frame.values or (later and frame.is_rebound(name)):
            self._needs_cell(name, frame, ValueKind.SCALAR)
        return frame.values[name]

    def bind(self, name: str, term: Term, frame: Frame) -> None:
        if (known := self.cells.get((frame.node, name))) is not None:
            kind = max(known, term.kind) if term.numeric else ValueKind.OTHER
            if kind != known:
                self._needs_cell(name, frame, kind)
            self.event(Term("store", (self._cell(name, frame), term)))
        elif self.program.writes_anywhere and frame.is_shared(name, term):
            frame.values[name] = self.one_object(term)
        else:
            frame.values[name] = term

    def one_object(self, term: Term) -> Term:
        """A value that has several names, as opposed to equal values."""
        return self.event(Term("object", (term,), term.kind)) if term.volatile and term.op not in _ONE_OBJECT else term

    def will_write(self, node: ast.expr, frame: Frame) -> None:
        """A local object that is written into is kept in a cell, so that its reads and writes keep their order."""
        if not isinstance(node, ast.Name) or self.program.writes_anywhere:
            return
        if node.id in frame.local and (frame.node, node.id) not in self.cells:
            self._needs_cell(node.id, frame, ValueKind.SCALAR)

    def _needs_cell(self, name: str, frame: Frame, kind: ValueKind) -> NoReturn:
        self.cells[frame.node, name] = kind
        raise Restart

    @staticmethod
    def _cell(name: str, frame: Frame) -> Term:
        if name not in frame.cells:
            frame.cells.append(name)
        return Term("cell", (frame.start, str(frame.cells.index(name))))
