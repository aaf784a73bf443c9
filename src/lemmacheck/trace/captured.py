"""Values that a claim takes from outside itself.

A float among them was rounded when it was made. It is made again, exactly, from its one assignment; if that cannot be
seen, or no longer gives the same float, it is refused. An integer is made again if floats spoiled it, as they do
`int(0.3 / 0.1)`, and is otherwise taken as it is.
"""

import ast
import math
import operator
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from importlib.util import resolve_name
from types import FrameType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from lemmacheck.core.graph import REAL
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language.claim import Claim
from lemmacheck.language.domains import Domain
from lemmacheck.trace.contents import compared, held, holds_floats, parts, same
from lemmacheck.trace.recompile import evaluate
from lemmacheck.trace.scalars import as_python
from lemmacheck.trace.source import Namespace, Source, bound_name, own_nodes, parse, source_of
from lemmacheck.trace.tracer import CURRENT, Inadmissible, Tracer, current
from lemmacheck.trace.value import Traced, apply, infinite, lift, opaque

_NAMED = {id(np.pi): "pi", id(math.pi): "pi", id(np.euler_gamma): "euler", id(np.e): "e", id(math.e): "e"}
MISSING: Any = object()
_UNREADABLE = (ClaimError, NameError, LookupError, AttributeError, TypeError, ValueError, ArithmeticError)
_MUTATORS = frozenset("append extend insert pop remove clear sort update setdefault fill put __setitem__".split())
_PATIENCE = 100_000
"""The steps that may be spent on finding out whether floats spoiled an integer."""


def remade(value: object, node: ast.expr, source: Source, namespace: Namespace) -> Any:
    """The exact value of the expression that gave `value`, or MISSING if it does not give that any more."""
    tracer = current()
    failure = tracer.failure
    if not holds_floats(value) and not _spoiled(node, source, namespace):
        return MISSING
    try:
        with tracer.effects.within(()):
            exact = evaluate(node, source, namespace, {})
        if not _still_gives(value, node, source, namespace, {}):
            return MISSING
    except TooLarge:
        raise
    except _UNREADABLE:
        tracer.failure = failure
        return MISSING
    tracer.stand_ins.update((id(part), part) for part in held(exact) if parts(part) is not None)
    return exact


_verdicts: WeakKeyDictionary[ast.expr, tuple[list[Any], bool]] = WeakKeyDictionary()
"""What `_spoiled` found of an expression, and the values of the names in it then."""


def _spoiled(node: ast.expr, source: Source, namespace: Namespace) -> bool:
    """Whether an expression gives other integers on real numbers than on floats, as far as that can be found."""

    def watch(steps: int) -> None:
        if steps > _PATIENCE:
            raise TooLarge

    named = [namespace.get(part.id) for part in ast.walk(node) if isinstance(part, ast.Name)]
    if node not in _verdicts or not all(map(operator.is_, named, _verdicts[node][0])):
        _verdicts[node] = named, False  # a definition that refers to itself ends here
        token = CURRENT.set(Tracer(current().runtime, watch, ()))
        try:
            with np.errstate(all="ignore"), suppress(*_UNREADABLE, RecursionError, Inadmissible):
                exact = evaluate(node, source, namespace, {})
                with redirect_stdout(None):
                    on_floats = evaluate(node, source, namespace, {}, exactly=False)
                _verdicts[node] = named, not holds_floats(on_floats) and not same(exact, on_floats)
        finally:
            CURRENT.reset(token)
    return _verdicts[node][1]


def default_value(value: object, node: ast.expr | None, source: Source, namespace: Namespace) -> object:
    """What a claim sees of the default of a parameter, which was written as `node` if that is known."""
    if isinstance(value, str | None) or (isinstance(value, int) and isinstance(node, ast.Constant)):
        return value
    _note_fractions(value)
    exact = remade(value, node, source, namespace) if node and _holds_numbers(value) else MISSING
    name = f"The default {source.text(node)}" if node else "A default"
    return as_found(value, name) if exact is MISSING else read_only(exact)


def _holds_numbers(value: object) -> bool:
    return any(isinstance(x, int | float | Fraction | range | np.generic | np.ndarray) for x in held(value))


def _note_fractions(value: object) -> None:
    current().saw_fraction |= any(isinstance(x, Fraction | Decimal) for x in held(value))


def _still_gives(value: object, node: ast.expr, source: Source, namespace: Namespace, local: dict[str, object]) -> bool:
    with np.errstate(all="ignore"):
        return same(value, evaluate(node, source, namespace, local, exactly=False))


def declared(keyword: ast.keyword, source: Source, claim: Claim) -> Any:
    """The exact value that an argument of `forall` had when it was called, though names may have moved on since."""
    site, node = claim.site, keyword.value
    assert site is not None
    given: object = claim.domains.get(keyword.arg or "")
    written = source_of(site.code.co_filename, site.globals)
    unedited = written is not None and written.lines == source.lines  # sharpen reads a text with other numbers
    if unedited and isinstance(node, ast.Lambda) and isinstance(given, FunctionType):
        return given
    then = {
        name: value
        for name, value in site.earlier.items()
        if (now := site.globals.get(name, MISSING)) is not value and (callable(value) or not same(value, now))
    }
    exact = evaluate(node, source, site.globals, then | site.locals)
    if keyword.arg is None:
        given = {name: claim.domains.get(name) for name in exact}
    if unedited and not _still_gives(given, node, source, site.globals, then | site.locals):
        raise ClaimError(
            f"{source.text(node)} no longer gives what it gave when @forall was called. "
            "Write the domain with numbers, or with names that keep their values."
        )
    return exact


@lru_cache(maxsize=4096)
def _changed(scope: ast.AST, name: str) -> bool:
    """Whether any code in a scope, or nested in it, rebinds `name` from within or writes into its value."""
    methods = (node for node in own_nodes(scope) if isinstance(node, ast.Attribute) and node.attr in _MUTATORS)
    if any(_root(method) == name for method in methods):
        return True
    for node in ast.walk(scope):
        if isinstance(node, ast.Global | ast.Nonlocal) and name in node.names:
            return True
        if (
            isinstance(node, ast.Subscript | ast.Attribute)
            and not isinstance(node.ctx, ast.Load)
            and _root(node) == name
        ):
            return True
    return False


def _root(node: ast.expr) -> str | None:
    """The `a` of `a.b[c]`."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


@lru_cache(maxsize=4096)
def _assignments(scope: ast.AST, name: str) -> list[ast.expr]:
    """The right sides of all assignments to `name` in a scope."""
    statements = [node for node in own_nodes(scope) if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign)]
    return [s.value for s in statements if s.value and any(bound_name(node) == name for node in own_nodes(s))]


@lru_cache(maxsize=4096)
def _origin(scope: ast.AST, name: str) -> Any:
    """The expression, or the `from` import, that alone binds `name` in a scope; None if nothing binds it there."""
    nodes = list(own_nodes(scope))
    bindings = [node for node in nodes if bound_name(node) == name]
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


def _module_sources(namespace: Namespace) -> Iterator[Source]:
    """The file of a module, or the cells of a notebook from the latest back."""
    if "get_ipython" in namespace and "In" in namespace:
        for number, cell in reversed(list(enumerate(namespace["In"]))):
            try:
                yield parse(f"<ipython cell {number}>", cell)
            except SyntaxError:
                continue
    elif source := source_of(namespace.get("__file__") or "", namespace):
        yield source


def _home(statement: ast.ImportFrom, namespace: Namespace) -> Namespace:
    path = resolve_name("." * statement.level + (statement.module or ""), namespace.get("__package__"))
    return vars(sys.modules[path]) if path in sys.modules else {}


def _refuse_if_spoiled(name: str, source: Source, namespace: Namespace) -> None:
    for node in _assignments(source.tree, name):
        if _spoiled(node, source, namespace):
            raise ClaimError(
                f"{name} comes from {source.text(node)}, which is something else on floats than on real numbers. "
                f"Give {name} a single assignment of its own, or write the number."
            )


def _from_module(value: object, name: str, namespace: Namespace) -> Any:
    for source in _module_sources(namespace):
        origin = _origin(source.tree, name)
        if _overwritten(name, besides=source):
            break
        for node in source.star_imports:
            if _home(node, namespace).get(name) is value and not _changed(source.tree, name):
                origin = (node, name) if origin is None or isinstance(origin, tuple) else MISSING
        if isinstance(origin, tuple):
            home = _home(origin[0], namespace)
            return _from_module(value, origin[1], home) if home.get(origin[1]) is value else MISSING
        if origin is MISSING and isinstance(value, int | Fraction):
            _refuse_if_spoiled(name, source, namespace)
        if origin is MISSING or (origin is None and _changed(source.tree, name)):
            break
        if origin:
            return remade(value, origin, source, namespace)
    return MISSING


def _from_scope(value: object, name: str, source: Source, scopes: Sequence[ast.AST], namespace: Namespace) -> object:
    """From the innermost of `scopes` that binds it, provided that the expression needs nothing but globals."""
    for scope in reversed(scopes):
        if (origin := _origin(scope, name)) is not None:
            if not isinstance(origin, ast.expr):
                break
            used = {node.id for node in ast.walk(origin) if isinstance(node, ast.Name)}
            if any(bound_name(node) in used for other in scopes for node in own_nodes(other)):
                break
            return remade(value, origin, source, namespace)
    return MISSING


def _from_class(value: object, name: str, owner: type) -> object:
    namespace = vars(sys.modules[owner.__module__]) if owner.__module__ in sys.modules else {}
    for source in _module_sources(namespace):
        classes = [node for node in source.tree.body if isinstance(node, ast.ClassDef) and node.name == owner.__name__]
        if classes and owner.__qualname__ == owner.__name__ and not _changed(source.tree, owner.__name__):
            return _from_scope(value, name, source, classes[-1:], namespace)
    return MISSING


def _from_frame(value: object, name: str, frame: FrameType) -> object:
    if name not in frame.f_code.co_freevars:
        return _from_module(value, name, frame.f_globals) if frame.f_globals.get(name) is value else MISSING
    if not (source := source_of(frame.f_code.co_filename, frame.f_globals)):
        return MISSING
    line = frame.f_lineno
    functions = [node for node in source.nodes_at(line) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    scopes = [node for node in functions if node.lineno <= line <= (node.end_lineno or 0)]
    return _from_scope(value, name, source, scopes, frame.f_globals)


def imported(value: object, name: str, home: ModuleType | type | FrameType) -> object:
    """What a claim sees of `value`, which it found under `name` in a module, a class or the scope of a frame."""
    tracer = current()
    if named := _NAMED.get(id(value)):
        return as_python(apply("exp", REAL, lift(1)) if named == "e" else apply(named, REAL))
    if value is math.tau:
        return as_python(2 * apply("pi", REAL))
    if isinstance(value, Iterator | np.random.Generator | np.random.RandomState):
        raise ClaimError(f"{name} gives new values on every run, and a claim must not. Make them variables of @forall.")
    # Small integers are shared, so that the same one under the same name may have two histories.
    key = id(value), name, isinstance(value, int) and id(getattr(home, "f_code", home))
    if key not in tracer.memo:
        exact = MISSING
        _note_fractions(value)
        if _holds_numbers(value):
            tracer.memo[key] = value, value  # a definition that refers to itself ends here
            if isinstance(home, ModuleType):
                exact = _from_module(value, name, vars(home))
            else:
                exact = _from_class(value, name, home) if isinstance(home, type) else _from_frame(value, name, home)
            del tracer.memo[key]
        if exact is MISSING:
            exact = as_found(value, name)
        tracer.memo[key] = value, read_only(exact)
    return tracer.memo[key][1]


def _overwritten(name: str, besides: Source) -> bool:
    """Whether another file may have set a constant of a module, as in `config.RATE = 0.2`."""
    return any(name in source.overwritten for source in current().sources if source.filename != besides.filename)


def read_only(value: object) -> object:
    """Mark a value, and all that it holds, as not the claim's to change."""
    outside = current().effects.outside
    if isinstance(value, Traced):
        if value.shape:
            value.cells.flags.writeable = False
        elif value.is_array and not value.borrowed:
            value.borrowed = lambda: True
    elif not isinstance(value, int | float | str | Fraction) and id(value) not in outside:
        outside[id(value)] = value
        for part in parts(value) or ():
            read_only(part)
    return value


def as_found(value: object, name: str) -> object:
    """A value whose history cannot be seen. A float that an object or a dict holds is refused when it is used."""
    if isinstance(value, float | np.floating) and not infinite(value):
        raise opaque(name, value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        raise opaque(f"An entry of {name}", value.flat[0])
    if isinstance(value, set | frozenset | dict):
        compared(*(key for key in value if not isinstance(key, float)))
    if isinstance(value, list | tuple | set | frozenset | dict):  # Python compares the items without the tracer
        for part in value:
            if isinstance(part, float | list | tuple):
                as_found(part, f"An entry of {name}" if isinstance(part, float) else name)
    current().saw_state |= not isinstance(value, Domain | int | Fraction | float | np.generic)
    return read_only(lift(value) if isinstance(value, np.ndarray | np.number | np.bool_) else value)
