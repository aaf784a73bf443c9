"""A module cut into its top-level statements, without what does not bear on the meaning of a claim."""

import ast
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache

from lemmacheck.language.domains import KINDS
from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.names import Dotted, dotted

REMARKS = ("example", "erratum", "uses")
DOMAINS = tuple(KINDS)
Spellings = frozenset[Dotted]
"""The names by which a module knows `REMARKS` and `DOMAINS`."""


def parsed(text: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):  # Python gave its warnings when it ran the file
        return ast.parse(text).body


class Piece:
    """One statement. An import of several names is cut into one for each."""

    def __init__(self, node: ast.stmt, lines: list[bytes], ours: Spellings) -> None:
        self.node, self._lines, self._ours = node, lines, ours
        self.binds = frozenset(names.bindings(node))

    @cached_property
    def text(self) -> str:
        """Its source, without docstrings, adversaries and the decorators that are remarks."""
        node = self.node
        if isinstance(node, names.Import):
            return ast.unparse(node)
        lines = self._lines[: node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        decorators = getattr(node, "decorator_list", None)
        first = decorators[0].lineno if decorators else node.lineno
        while decorators and not lines[first - 1].startswith(b"@"):
            first -= 1
        for part, whole in sorted(self._cuts(), key=lambda cut: (-cut[0].lineno, -cut[0].col_offset)):
            start, end = part.lineno - 1, part.end_lineno or 0
            before, after = lines[start][: part.col_offset], lines[end - 1][part.end_col_offset :]
            if not whole:
                lines[start:end] = [before + b"None" + after]
            elif before.strip() in (b"", b"@") and after.strip()[:1] in (b"", b"#"):
                del lines[start:end]
        lines[first - 1] = lines[first - 1][node.col_offset :]
        return b"\n".join(lines[first - 1 :]).decode()

    def _cuts(self) -> Iterator[tuple[ast.expr, bool]]:
        """Each expression that `text` leaves out, and whether its whole lines are removed or it becomes `None`."""
        pending: list[ast.AST] = [self.node]
        gone: list[ast.expr] = []
        for node in pending:
            cuts: list[tuple[ast.expr, bool]] = []
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                calls = [part for part in node.decorator_list if isinstance(part, ast.Call)]
                cuts += [(call, True) for call in calls if dotted(call.func) in self._ours]
                if ast.get_docstring(node, clean=False) is not None and len(node.body) > 1:
                    cuts += [(part.value, True) for part in node.body[:1] if isinstance(part, ast.Expr)]
            elif isinstance(node, ast.Call) and dotted(node.func) in self._ours:
                cuts += [(keyword.value, False) for keyword in node.keywords if keyword.arg == "adversary"]
            yield from cuts
            gone += [part for part, _ in cuts]
            pending += [part for part in ast.iter_child_nodes(node) if part not in gone]

    @cached_property
    def kept(self) -> ast.stmt:
        """`text`, parsed."""
        return parsed(self.text)[0]

    @cached_property
    def reads(self) -> list[Dotted]:
        return names.global_reads(self.kept)

    @cached_property
    def imports(self) -> list[names.Import]:
        """The imports inside this statement."""
        nodes = ast.walk(self.kept) if "import" in self.text else ()
        return [node for node in nodes if isinstance(node, names.Import) and node is not self.kept]

    @cached_property
    def acts(self) -> list[ast.AST]:
        """The nodes that run when the module is imported."""
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            return [part for part in self.node.decorator_list if dotted(getattr(part, "func", part)) not in self._ours]
        return [] if isinstance(self.node, names.Import) else list(names.in_scope(self.node))


@lru_cache(maxsize=1024)
def pieces(text: str, ours: Spellings) -> list[Piece]:
    lines, found = text.encode().split(b"\n"), list[ast.stmt]()
    for node in parsed(text):
        if isinstance(node, ast.Import):
            found += [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [ast.copy_location(ast.ImportFrom(node.module, [a], node.level), node) for a in node.names]
        elif not (isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"):
            found.append(node)
    return [Piece(node, lines, ours) for node in found]
