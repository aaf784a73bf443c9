"""Finding the source text of running code."""

import ast
import dis
import inspect
import linecache
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from lemmacheck.errors import ClaimError

Namespace = dict[str, Any]
"""The globals of a module."""
Function = ast.FunctionDef | ast.Lambda
_Position = tuple[int | None, int | None, int | None, int | None]
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PADDING = frozenset(["PUSH_NULL", "PRECALL", "NOP", "EXTENDED_ARG", "NOT_TAKEN"])
"""Instructions that depend on how a module was compiled, and not on what a function says."""
_imports: dict[str, Any] = {}
"""For each file that has been read, the spec of its module then. A reload makes a new spec."""


class Source:
    """A file or a notebook cell."""

    def __init__(self, filename: str, text: str) -> None:
        self.filename = filename
        self.lines = text.encode().split(b"\n")
        with warnings.catch_warnings(action="ignore"):  # Python gave its warnings when it ran the file
            self.tree = ast.parse(text, filename)
        if "class" in text and "__" in text:
            _mangle(self.tree, "")

    def text(self, node: ast.expr) -> str:
        """The source of an expression, on one line."""
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        if len(lines) > 1 and any(b"#" in line for line in lines):
            return ast.unparse(node)
        return " ".join(line.decode().strip() for line in lines).replace("( ", "(").replace(" )", ")")

    def nodes_at(self, line: int) -> Iterator[ast.AST]:
        """The nodes of the top-level statements that span a line, outermost first."""
        for statement in self._statements[line]:
            yield from ast.walk(statement)

    @cached_property
    def _statements(self) -> dict[int, list[ast.stmt]]:
        by_line = defaultdict(list)
        for statement in self.tree.body:
            for line in range(_first_line(statement), (statement.end_lineno or 0) + 1):
                by_line[line].append(statement)
        return by_line

    @cached_property
    def _compiled(self) -> dict[tuple[str, int], list[CodeType]]:
        with warnings.catch_warnings(action="ignore"):
            module = compile(self.tree, self.filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        found = defaultdict(list)
        for code in nested(module):
            found[code.co_name, code.co_firstlineno].append(code)
        return found

    @cached_property
    def overwritten(self) -> set[str]:
        """The attributes that it assigns to, of anything but `self`."""
        stores = (n for n in ast.walk(self.tree) if isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load))
        return {node.attr for node in stores if getattr(node.value, "id", None) != "self"}

    @cached_property
    def star_imports(self) -> list[ast.ImportFrom]:
        return [n for n in own_nodes(self.tree) if isinstance(n, ast.ImportFrom) and n.names[0].name == "*"]

    def function(self, code: CodeType) -> Function | None:
        """The definition that `code` was compiled from, if this text still says the same."""
        twins = self._compiled.get((code.co_name, code.co_firstlineno), [])
        rewritten_by_pytest = any("@pytest_ar" in inner.co_names for inner in nested(code))
        if not any(rewritten_by_pytest or twin == code or outline(twin) == outline(code) for twin in twins):
            return None
        spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c is not None and (c, d) != (0, 0)]
        found: Function | None = None
        for node in self.nodes_at(code.co_firstlineno):
            if isinstance(node, ast.FunctionDef) and (node.name, _first_line(node)) == (
                code.co_name,
                code.co_firstlineno,
            ):
                return node
            if isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno:
                start, end = _span(node.body)
                whole = _span(node)
                if all((start <= a and b <= end) or (a, b) == whole for a, b in spans):
                    found = node
        return found

    def call(self, code: CodeType, offset: int) -> ast.Call | None:
        """The call that `code` makes at an instruction."""
        line, end_line, _, end = _positions(code)[offset // 2]
        calls = (node for node in self.nodes_at(line or 0) if isinstance(node, ast.Call))
        return next((node for node in calls if _span(node)[1] == (end_line, end)), None)


def _mangle(node: ast.AST, owner: str) -> None:
    """Spell out private names as Python does, since a method is compiled again without its class."""

    def spelled(name: str) -> str:
        return f"_{owner}{name}" if owner and name.startswith("__") and not name.endswith("__") else name

    if field := {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}.get(type(node)):
        setattr(node, field, spelled(getattr(node, field)))
    for child in ast.iter_child_nodes(node):
        if isinstance(node, ast.ClassDef) and isinstance(child, ast.stmt):
            _mangle(child, node.name.lstrip("_"))
        else:
            _mangle(child, owner)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in a scope itself."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if isinstance(child, COMPREHENSIONS):
            yield from (part.target for part in ast.walk(child) if isinstance(part, ast.NamedExpr))
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            yield from own_nodes(child)


def bound_name(node: ast.AST) -> str | None:
    """The name that a node binds."""
    if isinstance(node, ast.alias):
        return node.asname or node.name
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return node.id
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def _span(node: ast.expr) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _first_line(node: ast.stmt) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]))


_last_positions: dict[int, tuple[CodeType, list[_Position]]] = {}


def _positions(code: CodeType) -> list[_Position]:
    """The last answer is kept, by id: a file of many claims asks about one code object, which is slow to hash."""
    if (found := _last_positions.get(id(code))) is None:
        _last_positions.clear()
        found = _last_positions[id(code)] = code, list(code.co_positions())
    return found[1]


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def outline(code: CodeType) -> list[object]:
    """All that a function does. Unlike its bytes, this is the same whether it was compiled alone or with its module."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PADDING]
    offsets = [step.offset for step in steps]

    def operand(step: dis.Instruction) -> object:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        if isinstance(step.argval, CodeType):
            return outline(step.argval)
        return sorted(map(repr, step.argval)) if isinstance(step.argval, frozenset) else repr(step.argval)

    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    signature = code.co_varnames, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, stars
    return [signature, *((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(step)) for step in steps)]


parse = lru_cache(maxsize=256)(Source)


def source_of(filename: str, namespace: Namespace) -> Source | None:
    spec = namespace.get("__spec__")
    if _imports.setdefault(filename, spec) is not spec:
        _imports[filename] = spec
        linecache.checkcache(filename)
    lines = linecache.getlines(filename, namespace)
    try:
        return parse(filename, "".join(lines)) if lines else None
    except SyntaxError:
        return None


def definition(code: CodeType, namespace: Namespace) -> tuple[Source, Function]:
    if all(column is None for _, _, column, _ in code.co_positions()):
        raise ClaimError(
            f"Python compiled {code.co_name} without the columns of its source, which lemmacheck needs. Unset "
            "PYTHONNODEBUGRANGES, leave out -X no_debug_ranges, and delete the __pycache__ folders made with them."
        )
    for _ in range(2):
        source = source_of(code.co_filename, namespace)
        if source and (node := source.function(code)):
            return source, node
        linecache.checkcache(code.co_filename)
    if source:
        raise ClaimError(f"The source of {code.co_name} has changed since Python ran it. Import or run it again.")
    raise ClaimError(
        f"The source of {code.co_name} cannot be found, and its constants cannot be read exactly without it. "
        "Define it in a file or in a notebook cell."
    )
