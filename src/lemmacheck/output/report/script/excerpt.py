"""Copying from the toolkit just the definitions that a script uses."""

import ast
from functools import cache
from importlib.resources import files


class _Untyped(ast.NodeTransformer):
    """Takes out the annotations, which would only be in a reader's way."""

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        return self.generic_visit(node)


@cache
def definitions() -> dict[str, ast.stmt]:
    """The statement that defines each name of the toolkit, in its order."""
    found: dict[str, ast.stmt] = {}
    source = files("lemmacheck.output.report.script").joinpath("toolkit.py").read_text(encoding="utf-8")
    for node in _Untyped().visit(ast.parse(source)).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            found |= {alias.name: node for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
    return found


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & definitions().keys()


def excerpt(code: str) -> tuple[list[str], list[str]]:
    """The imports and the definitions that `code` needs."""
    needed, pending = set(), {"mp", *_names(ast.parse(code))}
    while pending:
        needed.add(name := pending.pop())
        pending |= _names(definitions()[name]) - needed
    nodes = dict.fromkeys(node for name, node in definitions().items() if name in needed)
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    return list(map(ast.unparse, imports)), [
        ast.unparse(node).replace("\n\n", "\n") for node in nodes if node not in imports
    ]
