"""The top level of the modules of a slice, as terms."""

import ast
import copy
from collections.abc import Mapping
from dataclasses import replace

from lemmacheck.project.families import family_name
from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.wording import terms
from lemmacheck.project.ledger.wording.functions import Functions
from lemmacheck.project.ledger.wording.program import Global, Program, is_followed
from lemmacheck.project.ledger.wording.state import Block, Cells, Frame, State
from lemmacheck.project.ledger.wording.terms import NONE, Term, ValueKind

_CONSTANTS = ("numpy.pi", "numpy.e", "numpy.euler_gamma", "math.pi", "math.e", "math.tau")


class Modules:
    """A name that is bound by one plain statement stands for that statement's term, so it may be moved or renamed.

    A module with any other kind of statement also goes into the form as a list of its statements, with their names.
    """

    def __init__(self, program: Program, labels: Mapping[str, str], cells: Cells) -> None:
        self.program, self.labels, self.state = program, labels, State(program, cells)
        self.functions = Functions(self.state, labels, self._named)
        self._terms: dict[ast.AST, Term | None] = {}
        self._listed: set[str] = set(program.modules) if program.reflects else set()
        self._described: set[str] = set()

    def whole(self) -> Term:
        source = self.program.slice
        root = family_name(source.name)
        claim = self._named(self.program.resolve(source.module, (root,)))
        listed: dict[str, Term] = {}
        while modules := sorted(self._to_list() - set(listed)):
            for module in modules:
                listed[module] = Term(module, tuple(self._line(module, line) for line in self.program.modules[module]))
        rest = source.values.keys() - self._described
        values = [Term("value", (self.labels.get(name, name), source.values[name])) for name in rest]
        setting = f"{source.name.removeprefix(root)} {self.program.writes_anywhere} {self.program.writes}"
        return Term(setting, (claim, terms.unordered("modules", [*listed.values()]), terms.unordered("values", values)))

    def _to_list(self) -> set[str]:
        def is_reached(statement: ast.stmt) -> bool:
            return (
                statement in self._terms or statement in self.functions.inlined or isinstance(statement, names.Import)
            )

        return self._listed | {name for name, body in self.program.modules.items() if not all(map(is_reached, body))}

    def _line(self, module: str, statement: ast.stmt) -> Term:
        bound = names.bindings(statement)
        if bound and self.program.definition(module, bound[0]) is statement:
            return Term("defines", (bound[0], self._global(module, bound[0])))
        return self._verbatim(statement, module)

    def _named(self, found: Global | str) -> Term:
        if isinstance(found, str):
            return Term(found, kind=ValueKind.SCALAR if found in _CONSTANTS else ValueKind.OTHER)
        term = self._global(found.module, found.name)
        for attribute in found.rest:
            term = self.state.applied(lambda owner, op=f".{attribute}": Term(op, (owner,)), term)
        return term

    def _global(self, module: str, name: str) -> Term:
        statement, value = self.program.definition(module, name), self.program.slice.values.get(f"{module}.{name}")
        self._described.add(f"{module}.{name}")
        if statement and statement not in self._terms:
            self._terms[statement] = None  # a definition that refers to itself gets its module listed
            with self.state.nested(Block(NONE)) as block:
                term = self._definition(statement, Frame(module))
            if block.events or block.facts:
                term = block.term(term)
            if value is not None:
                term = Term(
                    "valued", (term, value), ValueKind.SCALAR if value.lstrip("-").isdigit() else ValueKind.OTHER
                )
            self._terms[statement] = replace(term, volatile=False)  # a claim cannot write into a constant
        if statement and (known := self._terms[statement]):
            return known
        inside = (other for other in self.program.modules if not name and other.startswith(f"{module}."))
        self._listed |= {module, *inside} & self.program.modules.keys()
        return Term("global", (module, name, value or ""))

    def _definition(self, node: ast.stmt, frame: Frame) -> Term:
        if self.program.reflects:
            return self._verbatim(node, frame.module)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and is_followed(node):
            return self.functions.value(node.value, frame)
        if isinstance(node, ast.FunctionDef) and is_followed(node):
            return self.functions.definition(node, frame)
        if isinstance(node, ast.ClassDef) and (methods := _methods(node)):
            members = [Term("method", (method.name, self._definition(method, frame))) for method in methods]
            heads = [self.functions.value(part, frame) for part in (*node.bases, *node.decorator_list)]
            return Term(f"class {node.name} {len(node.bases)}", (*heads, terms.unordered("methods", members)))
        return self._verbatim(node, frame.module)

    def _verbatim(self, statement: ast.stmt, module: str) -> Term:
        """A statement as it is written, but for its layout, with the terms of the names that it reads."""
        with self.state.nested(Block(NONE)) as block:
            reads = [self._named(self.program.resolve(module, name)) for name in names.global_reads(statement)]
        statement = copy.deepcopy(statement)
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, float):
                node.kind = self.functions.literal(node, module).key
        return Term("verbatim", (ast.dump(statement), block.term(*reads)))


def _methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    """The body of a class, if it is only methods and their order cannot matter."""
    methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
    bound = {method.name for method in methods}
    used = {part.id for part in names.in_scope(*methods) if isinstance(part, ast.Name)}
    return methods if len(bound) == len(node.body) and bound.isdisjoint(used) and not node.keywords else []
