"""Which names a piece of Python binds, and which it takes from its module."""

import ast
import re
from collections.abc import Iterator

Dotted = tuple[str, ...]
"""A name with its attributes: `np.linalg.norm` is ("np", "linalg", "norm")."""
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Import = ast.Import | ast.ImportFrom
REFLECTION = frozenset(["globals", "locals", "vars", "eval", "exec"])
"""The builtins that reach a variable without naming it."""
_MARKS_A_FIELD = re.compile("ClassVar|InitVar|KW_ONLY")
"""The only annotations that change what code does: a dataclass reads them."""


def dotted(node: ast.AST) -> Dotted:
    """Empty if the node is not a name with attributes."""
    if isinstance(node, ast.Attribute):
        start = dotted(node.value)
        return start and (*start, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def parameters(function: Function) -> list[str]:
    args = function.args
    return [arg.arg for arg in (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg) if arg]


def defaults(function: Function) -> list[ast.expr]:
    return [default for default in (*function.args.defaults, *function.args.kw_defaults) if default]


def body(function: Function) -> list[ast.stmt]:
    return [ast.Return(function.body)] if isinstance(function, ast.Lambda) else function.body


def in_scope(*nodes: ast.AST) -> Iterator[ast.AST]:
    """The nodes and all that they hold, short of the insides of functions and classes."""
    for node in nodes:
        yield node
        if isinstance(node, Function):
            yield from in_scope(*getattr(node, "decorator_list", ()), *defaults(node))
        elif not isinstance(node, ast.ClassDef):
            yield from in_scope(*ast.iter_child_nodes(node))


def bindings(*nodes: ast.AST) -> list[str]:
    """The names that some statements bind in their own scope, each as often as it is bound."""
    found = []
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.append(node.id)
        elif isinstance(node, ast.alias):
            found.append(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            found.append(name)  # a definition, an `except ... as`, or a pattern
        if isinstance(node, Comprehension):
            found += [part.target.id for part in in_scope(node) if isinstance(part, ast.NamedExpr)]
        elif not isinstance(node, Function | ast.ClassDef):
            found += bindings(*ast.iter_child_nodes(node))
    return found


def declared_global(function: Function) -> set[str]:
    return {name for node in in_scope(*body(function)) if isinstance(node, ast.Global) for name in node.names}


def bound_in(function: Function) -> list[str]:
    return [*parameters(function), *bindings(*body(function))]


def local_names(function: Function) -> set[str]:
    return set(bound_in(function)) - declared_global(function)


def scoped(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[tuple[ast.AST, frozenset[str]]]:
    """Every node but annotations, with the names that are local there. A dotted name comes whole."""
    yield node, local
    parts: list[tuple[ast.AST, frozenset[str]]] = []
    if isinstance(node, Function):
        inside = local - declared_global(node) | local_names(node)
        parts += [(part, local) for part in (*getattr(node, "decorator_list", ()), *defaults(node))]
        parts += [(part, inside) for part in body(node)]
    elif isinstance(node, Comprehension):
        inside = local.union(bindings(*(loop.target for loop in node.generators)))
        first = node.generators[0]
        rest = [part for part in ast.iter_child_nodes(node) if part is not first]
        parts += [(first.iter, local), *((part, inside) for part in (first.target, *first.ifs, *rest))]
    elif isinstance(node, ast.AnnAssign) and not _MARKS_A_FIELD.search(ast.unparse(node.annotation)):
        parts += [(part, local) for part in (node.target, node.value) if part]
    elif not dotted(node):
        parts += [(part, local) for part in ast.iter_child_nodes(node)]
    for part, names in parts:
        yield from scoped(part, names)


def global_reads(node: ast.AST) -> list[Dotted]:
    """The dotted names that start in the module, in the order of the source."""
    found = []
    for part, local in scoped(node):
        if isinstance(part, ast.AugAssign):
            part = part.target
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            continue
        if (name := dotted(part)) and name[0] not in local:
            found.append(name)
    return list(dict.fromkeys(found))
