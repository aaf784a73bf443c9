"""Compiling rewritten code, in the scope that the original had."""

import ast
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from lemmacheck.trace.rewrite import RUNTIME, Rewriter, function_of
from lemmacheck.trace.source import Function, Namespace, Source, definition, nested
from lemmacheck.trace.tracer import current

_exact: dict[int, CodeType] = {}
"""The code that this module made, by id."""
_versions: dict[tuple[int, bool], tuple[CodeType, CodeType, Source, Function]] = {}


def is_exact(code: CodeType) -> bool:
    return id(code) in _exact


def _compile(node: Any, source: Source, outer: Sequence[str]) -> CodeType:
    """The code of a function or a lambda, in which `outer` and the runtime are free variables."""
    statement = node if isinstance(node, ast.FunctionDef) else ast.Expr(node)
    scope: Any = ast.parse("def scope(): pass")
    scope.body[0].args, scope.body[0].body = function_of([RUNTIME, *outer]), [statement]
    for part in ast.walk(ast.fix_missing_locations(scope)):
        if isinstance(part, ast.Attribute) and getattr(part.value, "id", None) == RUNTIME:
            # Python blames a method call on the line where the method's name ends.
            part.end_lineno, part.end_col_offset = part.lineno, part.col_offset
    module = compile(scope, source.filename, "exec", dont_inherit=True)
    _exact.update((id(code), code) for code in nested(module))
    return list(nested(module))[2]


def _instantiate(code: CodeType, namespace: Namespace, cells: Mapping[str, CellType]) -> FunctionType:
    cells = {**cells, RUNTIME: CellType(current().runtime)}
    return FunctionType(code, namespace, closure=tuple(cells[name] for name in code.co_freevars))


def recompiled(function: FunctionType, *, is_claim: bool = False) -> tuple[FunctionType, Source, Function]:
    """The exact version of a function, still without its defaults; and where it is defined."""
    original = function.__code__
    if (id(original), is_claim) not in _versions:
        source, node = definition(original, function.__globals__)
        bare = type(node)(**dict(ast.iter_fields(node)))
        bare.args = ast.arguments(**dict(ast.iter_fields(node.args)))
        bare.args.defaults, bare.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        if isinstance(bare, ast.FunctionDef):
            # Under another name, so that a recursive call still finds the function where Python would.
            vars(bare).update(name=f"{RUNTIME}{bare.name}", decorator_list=[], type_params=[])
        rewritten = Rewriter(source, original.co_freevars, is_claim=is_claim).rewrite(ast.copy_location(bare, node))
        code = _compile(rewritten, source, original.co_freevars).replace(
            co_name=original.co_name, co_qualname=original.co_qualname
        )
        _exact[id(code)] = code
        _versions[id(original), is_claim] = original, code, source, node
    _, code, source, node = _versions[id(original), is_claim]
    cells = dict(zip(original.co_freevars, function.__closure__ or ()))
    return _instantiate(code, function.__globals__, cells), source, node


@lru_cache(maxsize=4096)
def _expression(node: ast.expr, source: Source, outer: tuple[str, ...], exactly: bool) -> CodeType:
    body = Rewriter(source, outer).rewrite(node) if exactly else node
    code = _compile(ast.copy_location(ast.Lambda(function_of([]), body), node), source, outer)
    if not exactly:
        for inner in nested(code):
            del _exact[id(inner)]
    return code


def evaluate(
    node: ast.expr, source: Source, namespace: Namespace, local: Mapping[str, object], *, exactly: bool = True
) -> Any:
    """The value of an expression: read exactly, or else as Python reads it."""
    outer = tuple(name for name in local if name.isidentifier() and name != RUNTIME)
    cells = {name: CellType(local[name]) for name in outer}
    return _instantiate(_expression(node, source, outer, exactly), namespace, cells)()
