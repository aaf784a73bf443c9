"""A slice, parsed: what its names stand for, and what its functions may change."""

import ast
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from importlib.util import resolve_name

import numpy as np

from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.names import Dotted, Function, dotted
from lemmacheck.project.ledger.pieces import parsed
from lemmacheck.project.ledger.slices import Slice

_READING_METHODS = frozenset(
    """T mT all any argmax argmin argsort astype clip copy count cumprod cumsum diagonal dot flatten get index item
    items keys max mean min ndim prod ravel repeat reshape round shape size squeeze std sum swapaxes take tolist trace
    transpose values var""".split()
)
_MUTABLE_TYPES = (list, dict, set, deque, np.ndarray, np.random.Generator, type(_ for _ in ()))
WRITING_METHODS = frozenset(name for kind in _MUTABLE_TYPES for name in dir(kind)) - _READING_METHODS
_HARMLESS_LIBRARIES = frozenset("numpy scipy math lemmacheck fractions builtins dataclasses abc typing".split())
_WRITING_FUNCTIONS = frozenset(
    "at copyto fill_diagonal place put put_along_axis putmask nditer ndenumerate next setattr delattr getattr".split()
)
_ITERATORS = frozenset("zip map filter enumerate reversed iter ndindex".split())
_FRESH = frozenset("zeros ones empty full eye arange array copy zeros_like ones_like full_like list dict set".split())
_HARMLESS_SPECIAL_METHODS = frozenset(["__init__", "__call__"])
_UNFOLLOWED = (
    ast.Try | ast.TryStar | ast.With | ast.Match | ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await | ast.Global
    | ast.Nonlocal | ast.Delete | ast.ClassDef | ast.AsyncFunctionDef | names.Import
)  # fmt: skip


@dataclass(frozen=True)
class Global:
    """A name in one of the user's modules, with the attributes taken from it. With no name, the module itself."""

    module: str
    name: str = ""
    rest: Dotted = ()


def is_followed(definition: ast.AST) -> bool:
    """Whether a function or an assignment keeps to the Python that has a normal form."""
    nodes = ast.walk(definition)
    return not any(isinstance(n, _UNFOLLOWED) or (isinstance(n, ast.For | ast.While) and n.orelse) for n in nodes)


def may_write(library: str, call: ast.Call | None = None) -> bool:
    """Whether a library's function, or any function called in this way, may write into an argument."""
    parts = library.split(".")
    if library and (parts[0] not in _HARMLESS_LIBRARIES or parts[-1] in _WRITING_FUNCTIONS or "random" in parts):
        return True
    if parts[0] == "builtins" and len(parts) > 2:  # such as `list.append`
        return True
    if call is None:
        return False
    ufunc = getattr(np, parts[-1], None) if parts[0] == "numpy" else None
    has_out = isinstance(ufunc, np.ufunc) and len(call.args) > ufunc.nin
    return has_out or any(keyword.arg in ("out", "copy", None) for keyword in call.keywords)


class Program:
    def __init__(self, source: Slice) -> None:
        self.slice = source
        self.texts = {name.removesuffix(".__init__"): text for name, text in source.source.items()}
        self.modules = {name: parsed(text) for name, text in self.texts.items()}
        self.binders: dict[tuple[str, str], list[ast.stmt]] = {}
        for module, statements in self.modules.items():
            for statement in statements:
                for name in set(names.bindings(statement)):
                    self.binders.setdefault((module, name), []).append(statement)
        self.nodes = [node for body in self.modules.values() for statement in body for node in ast.walk(statement)]
        self.has_classes = any(isinstance(node, ast.ClassDef) for node in self.nodes)
        self.reflects = any(isinstance(node, ast.Name) and node.id in names.REFLECTION for node in self.nodes)
        self.writes = False
        """Some function writes into an object."""
        self.writes_anywhere = False
        """Some function may write into an object that it did not make, so that any call may change anything."""
        for module, statements in self.modules.items():
            for statement in statements:
                self._look_for_writes(module, statement)
        self.writes |= self.writes_anywhere

    def resolve(self, module: str, name: Dotted, depth: int = 0) -> Global | str:
        """What a dotted name stands for in a module. What a library provides is given as text: "numpy.exp"."""
        if not name:
            return Global(module)
        binders = self.binders.get((module, name[0]), [])
        if f"{module}.{name[0]}" in self.slice.values or depth > len(self.binders):
            return Global(module, name[0], name[1:])
        if not binders:
            inner = f"{module}.{name[0]}"
            return self.resolve(inner, name[1:], depth) if self._has(inner) else ".".join(("builtins", *name))
        targets = {self._imported(module, statement) for statement in binders}
        if len(targets) > 1 or not (target := targets.pop()):
            return Global(module, name[0], name[1:])
        origin, *rest = *target, *name[1:]
        if origin == module and rest and self._has(f"{origin}.{rest[0]}"):  # a package imports its own module
            origin, rest = f"{origin}.{rest[0]}", rest[1:]
        if self._has(origin):
            return self.resolve(origin, tuple(rest), depth + 1)
        return f"lemmacheck.{rest[-1]}" if origin.startswith("lemmacheck") and rest else ".".join((origin, *rest))

    def _has(self, module: str) -> bool:
        return any(other == module or other.startswith(f"{module}.") for other in self.modules)

    def _imported(self, module: str, statement: ast.stmt) -> Dotted:
        """The module that an import binds, or the module and the name."""
        if isinstance(statement, ast.Import):
            alias = statement.names[0]
            return (alias.name if alias.asname else alias.name.partition(".")[0],)
        if not isinstance(statement, ast.ImportFrom):
            return ()
        package = module if f"{module}.__init__" in self.slice.source else module.rpartition(".")[0]
        return resolve_name("." * statement.level + (statement.module or ""), package), statement.names[0].name

    def library(self, module: str, node: ast.AST, local: frozenset[str]) -> str:
        """The library's name for what a node names; empty if it is anything else."""
        name = dotted(node)
        found = self.resolve(module, name) if name and name[0] not in local else ""
        return found if isinstance(found, str) else ""

    def definition(self, module: str, name: str) -> ast.stmt | None:
        """The plain definition or assignment that alone binds a name."""
        statement, *others = self.binders.get((module, name)) or [ast.Pass()]
        assigns = list(map(dotted, _targets(statement))) == [(name,)] and len(names.bindings(statement)) == 1
        plain = assigns or isinstance(statement, ast.FunctionDef | ast.ClassDef)
        return statement if plain and not others else None

    def plain_function(self, module: str, node: ast.AST, local: frozenset[str]) -> tuple[ast.FunctionDef, str] | None:
        """The function that a node names, with its module, if its source tells all that a call of it does."""
        name = dotted(node)
        found = self.resolve(module, name) if name and name[0] not in local and not self.reflects else ""
        if not isinstance(found, Global) or found.rest or f"{found.module}.{found.name}" in self.slice.values:
            return None
        function = self.definition(found.module, found.name)
        if isinstance(function, ast.FunctionDef) and not function.decorator_list and is_followed(function):
            return function, found.module
        return None

    def text(self, module: str, node: ast.Constant) -> str:
        return self.texts[module].split("\n")[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    @cached_property
    def claim(self) -> ast.FunctionDef | None:
        """The definition of the claim, if it is a plain function under a `@forall` that names its variables."""
        source = self.slice
        scopes = [(m, *pair) for m, body in self.modules.items() for line in body for pair in names.scoped(line)]
        mentions = [node for module, node, local in scopes if self.library(module, node, local) == "lemmacheck.forall"]
        for node in self.nodes:
            if isinstance(node, ast.FunctionDef) and len(node.decorator_list) == 1:
                call = node.decorator_list[0]
                if isinstance(call, ast.Call) and call.func in mentions:
                    fits = [keyword.arg for keyword in call.keywords] == list(source.variables) and not call.args
                    fits &= sorted(names.parameters(node)) == sorted(source.variables)
                    if fits and (len(mentions) == 1 or node is self.definition(source.module, source.name)):
                        return node
        return None

    @cached_property
    def keywords(self) -> frozenset[str] | None:
        """The names by which an argument is passed, other than to the claim's `forall`; None if it could be any."""
        own = self.claim.decorator_list if self.claim else []
        calls = (node for node in self.nodes if isinstance(node, ast.Call) and node not in own)
        found = {keyword.arg for call in calls for keyword in call.keywords}
        return None if None in found else frozenset(map(str, found))

    def _look_for_writes(self, module: str, statement: ast.stmt) -> None:
        scopes = dict(names.scoped(statement))
        for node in scopes:
            if isinstance(node, ast.ClassDef):  # an operator or an index may then run any code
                special = {name for name in names.bindings(*node.body) if name.startswith("__")}
                self.writes_anywhere |= not special <= _HARMLESS_SPECIAL_METHODS
            if isinstance(node, Function):
                self.writes_anywhere |= not is_followed(node) or self._may_write_anywhere(module, node, scopes)

    def _may_write_anywhere(self, module: str, function: Function, scopes: dict[ast.AST, frozenset[str]]) -> bool:
        """Whether a function does more than compute, and write into what it has made itself."""

        def library(node: ast.AST) -> str:
            return self.library(module, node, scopes[node])

        def called_name(node: ast.AST) -> str:
            return library(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""

        def is_fresh(node: ast.expr) -> bool:
            made = isinstance(node, ast.Constant | ast.BinOp | ast.List | ast.Dict | ast.Set | ast.ListComp)
            return made or called_name(node) in _FRESH

        nodes = [node for node in names.in_scope(*names.body(function)) if node in scopes]
        made = [name for node in nodes for name, value in _assignments(node) if value is None or is_fresh(value)]
        bound = names.bound_in(function)
        own = {name for name in made if made.count(name) == bound.count(name)}
        own |= set(names.parameters(function)[:1]) if getattr(function, "name", "") == "__init__" else set()
        own -= {name for node in nodes if isinstance(node, ast.comprehension) for name in names.bindings(node.target)}
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        consumed = {node.iter for node in nodes if isinstance(node, ast.For | ast.comprehension)}
        consumed |= {arg for call in calls if library(call.func) for arg in call.args}
        for node in nodes:
            written: ast.expr | None = None
            if name := library(node):
                if may_write(name):
                    return True
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                written = node.target
            elif isinstance(node, ast.AugAssign):  # an entry of a list may be an array that others hold too
                return True
            elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
                written = node.value
            elif isinstance(node, ast.Attribute) and not WRITING_METHODS.isdisjoint(dotted(node)[1:] or [node.attr]):
                if node.attr == "__init__" and called_name(node.value) == "super":
                    continue
                written = node.value if any(call.func is node for call in calls) else node
            elif isinstance(node, ast.GeneratorExp) or called_name(node) in _ITERATORS:
                if node not in consumed:
                    return True
            elif isinstance(node, ast.Compare) and any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
                if not all(isinstance(other, ast.Constant) for other in node.comparators):
                    return True
            elif isinstance(node, ast.Call) and may_write(library(node.func), node):
                return True
            if written is not None:
                self.writes = True
                if not isinstance(written, ast.Name) or written.id not in own:
                    return True
        return False


def _targets(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.AnnAssign):
        return [node.target]
    return node.targets if isinstance(node, ast.Assign) else []


def _assignments(node: ast.AST) -> list[tuple[str, ast.expr | None]]:
    """The names that a statement gives a value of their own, each with it. `+=` keeps the object, and gives None."""
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return [(node.target.id, None)]
    targets = _targets(node)
    if len(targets) != 1 or (value := getattr(node, "value", None)) is None:
        return []
    return [(target.id, part) for target, part in paired(targets[0], value) if isinstance(target, ast.Name)]


def paired(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    """`a, b = x, y` as two assignments."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        starred = any(isinstance(part, ast.Starred) for part in (*target.elts, *value.elts))
        if len(target.elts) == len(value.elts) and not starred:
            return list(zip(target.elts, value.elts))
    return [(target, value)]
