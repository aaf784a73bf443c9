"""Values that a claim takes from outside itself.

A float among them was rounded when it was made. It is made again, exactly, from its one assignment; if that cannot be
seen, or no longer gives the same float, it is refused.
"""

import ast
import math
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from lemmacheck.domains import Domain
from lemmacheck.errors import ClaimError
from lemmacheck.trace.recompile import evaluate
from lemmacheck.trace.source import Source, parse, source_of
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import REAL, Traced, apply, infinite, lift, opaque

_NAMED = {id(np.pi): "pi", id(math.pi): "pi", id(np.euler_gamma): "euler", id(np.e): "e", id(math.e): "e"}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
MISSING: Any = object()


def _parts(value: Any) -> list[Any] | None:
    """What a container or an object holds."""
    if isinstance(value, Domain):
        return [*value.args, *(option for name, option in value.options.items() if name != "adversary")]
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, type | ModuleType | FunctionType | Traced | np.ndarray):
        return None
    slots = [getattr(value, name, None) for name in getattr(value, "__dataclass_fields__", ())]
    return slots or list(getattr(value, "__dict__", {}).values()) or None


def rounded(value: Any, depth: int = 4) -> bool:
    """Whether a value holds a float, or an array in which an integer may have wrapped around."""
    if isinstance(value, float | np.number | np.ndarray):
        return not infinite(value)
    return depth > 0 and any(rounded(part, depth - 1) for part in _parts(value) or ())


def _same(a: Any, b: Any, depth: int = 5) -> bool:
    if isinstance(a, float | int | str | np.generic | np.ndarray):
        return np.array_equal(a, b)
    first, second = _parts(a) or [], _parts(b) or []
    alike = type(a) is type(b) and len(first) == len(second)
    return alike and (not depth or all(_same(x, y, depth - 1) for x, y in zip(first, second)))


def remade(value: Any, node: ast.expr, source: Source, namespace: dict[str, Any]) -> Any:
    """The exact value of the expression that gave `value`, or MISSING if it does not give that any more."""
    tracer = current()
    branches, tracer.branches = tracer.branches, 0
    try:
        exact = evaluate(node, source, namespace, {})
        with np.errstate(all="ignore"):
            return exact if _same(value, evaluate(node, source, namespace, {}, exactly=False)) else MISSING
    except (ClaimError, NameError):
        return MISSING
    finally:
        tracer.branches = branches


def _own(scope: Any) -> Iterator[ast.AST]:
    """The nodes that run in a scope itself."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _SCOPES + _COMPREHENSIONS):
            yield from _own(child)


def _binds(node: ast.AST) -> str | None:
    if isinstance(node, ast.alias):
        return node.asname or node.name
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return node.id
    return node.arg if isinstance(node, ast.arg) else None


def _changed(scope: ast.AST, name: str) -> bool:
    """Whether any code in a scope, or nested in it, rebinds `name` from within or writes into its value."""
    for node in ast.walk(scope):
        if isinstance(node, ast.Global | ast.Nonlocal) and name in node.names:
            return True
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            if isinstance(node, ast.Name) and node.id == name:
                return True
    return False


def _origin(scope: ast.AST, name: str) -> Any:
    """The expression, or the `from` import, that alone binds `name` in a scope; None if nothing binds it there."""
    nodes = list(_own(scope))
    bindings = [node for node in nodes if _binds(node) == name]
    if len(bindings) != 1 or _changed(scope, name):
        return MISSING if bindings else None
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and bindings[0] in node.names:
            return node, getattr(bindings[0], "name", name)
        if isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                unpacked = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
                pairs = zip(target.elts, node.value.elts) if unpacked else [(target, node.value)]  # type: ignore[attr-defined, union-attr]
                if found := [value for bound, value in pairs if bound is bindings[0]]:
                    return found[0]
    return MISSING


def _module_sources(namespace: dict[str, Any]) -> Iterator[Source]:
    """The file of a module, or the cells of a notebook from the latest back."""
    if "get_ipython" in namespace and "In" in namespace:
        for number, cell in reversed(list(enumerate(namespace["In"]))):
            try:
                yield parse(f"<ipython cell {number}>", cell)
            except SyntaxError:
                continue
    elif source := source_of(namespace.get("__file__") or "", namespace):
        yield source


def _from_module(value: Any, name: str, namespace: dict[str, Any]) -> Any:
    for source in _module_sources(namespace):
        origin = _origin(source.tree, name)
        if isinstance(origin, tuple):
            path = resolve_name("." * origin[0].level + (origin[0].module or ""), namespace.get("__package__"))
            home = vars(sys.modules[path]) if path in sys.modules else {}
            return _from_module(value, origin[1], home) if home.get(origin[1]) is value else MISSING
        if origin is MISSING or (origin is None and _changed(source.tree, name)):
            break
        if origin:
            return remade(value, origin, source, namespace)
    return MISSING


def _from_scope(value: Any, name: str, source: Source, scopes: list[Any], namespace: dict[str, Any]) -> Any:
    """From the innermost of `scopes` that binds it, provided that the expression needs nothing but globals."""
    for scope in reversed(scopes):
        if (origin := _origin(scope, name)) is not None:
            if not isinstance(origin, ast.expr):
                break
            used = {node.id for node in ast.walk(origin) if isinstance(node, ast.Name)}
            if any(_binds(node) in used for other in scopes for node in _own(other)):
                break
            return remade(value, origin, source, namespace)
    return MISSING


def _from_class(value: Any, name: str, owner: type) -> Any:
    namespace = vars(sys.modules[owner.__module__]) if owner.__module__ in sys.modules else {}
    for source in _module_sources(namespace):
        classes = [node for node in source.tree.body if isinstance(node, ast.ClassDef) and node.name == owner.__name__]
        if classes and owner.__qualname__ == owner.__name__:
            return _from_scope(value, name, source, classes[-1:], namespace)
    return MISSING


def _from_frame(value: Any, name: str, frame: Any) -> Any:
    if name not in frame.f_code.co_freevars:
        return _from_module(value, name, frame.f_globals) if frame.f_globals.get(name) is value else MISSING
    if not (source := source_of(frame.f_code.co_filename, frame.f_globals)):
        return MISSING
    line = frame.f_lineno
    functions = [node for node in source.nodes_at(line) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    scopes = [node for node in functions if node.lineno <= line <= (node.end_lineno or 0)]
    return _from_scope(value, name, source, scopes, frame.f_globals)


def imported(value: Any, name: str, home: Any) -> Any:
    """What a claim sees of `value`, which it found under `name` in a module, a class or the scope of a frame."""
    tracer = current()
    if named := _NAMED.get(id(value)):
        return apply("exp", REAL, lift(1)) if named == "e" else apply(named, REAL)
    if value is math.tau:
        return 2 * apply("pi", REAL)
    if isinstance(value, Iterator | np.random.Generator | np.random.RandomState):
        raise ClaimError(f"{name} gives new values on every run, and a claim must not. Make them variables of @forall.")
    if (id(value), name) not in tracer.memo:
        exact = MISSING
        if rounded(value):
            tracer.memo[id(value), name] = value, value  # a definition that refers to itself ends here
            if isinstance(home, ModuleType):
                exact = _from_module(value, name, vars(home))
            else:
                exact = _from_class(value, name, home) if isinstance(home, type) else _from_frame(value, name, home)
        if exact is MISSING:
            tracer.memo.pop((id(value), name), None)
            exact = as_found(value, name)
        if isinstance(exact, Traced) and exact.shape:
            exact.cells.flags.writeable = False
        tracer.memo[id(value), name] = value, exact
    return tracer.memo[id(value), name][1]


def as_found(value: Any, name: str) -> Any:
    """A value whose history cannot be seen. Floats deep inside it are refused when they are used."""
    if isinstance(value, float | np.floating) and not infinite(value):
        raise opaque(name, value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        raise opaque(f"An entry of {name}", value.flat[0])
    current().saw_state |= not isinstance(value, Domain | float | np.generic)
    return lift(value) if isinstance(value, np.ndarray | np.number | np.bool_) else value
