"""The numbers that are written in a claim, and reading the claim with another number in the place of one."""

import ast
import linecache
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import CodeType, FunctionType

from lemmacheck.language.claim import Claim
from lemmacheck.trace.source import Source, definition, nested
from lemmacheck.trace.vocabulary.notation import parse_number


@dataclass(frozen=True)
class Literal:
    """A number with its sign, a quotient of two numbers, or `exact` of a text."""

    value: Fraction
    node: ast.expr
    text: str
    filename: str
    in_body: bool
    bounds_integers: bool
    counts: bool
    """It stands in the arguments of a `range` or an `arange`."""

    def holds(self, other: "Literal") -> bool:
        """Whether another literal is a part of this one, as 2 is of 1/2."""
        return other.node is not self.node and any(part is other.node for part in ast.walk(self.node))

    def marked(self) -> str:
        """Its line of source, with brackets around it."""
        line, node = linecache.getline(self.filename, self.node.lineno).encode(), self.node
        start, end = node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else len(line)
        return (line[:start] + b"[[" + line[start:end].rstrip() + b"]]" + line[end:]).decode().strip()


def _value(node: ast.AST, source: Source, *, quotient: bool = True) -> Fraction | None:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return Fraction(value) if isinstance(value, int) else parse_number(source.text(node))
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            return (size := _value(operand, source)) and -size
        case ast.BinOp(left, ast.Div(), right) if quotient:
            top, bottom = (_value(part, source, quotient=False) for part in (left, right))
            return top / bottom if top is not None and bottom else None
        case ast.Call(ast.Name("exact"), [ast.Constant(str(text))]):
            return parse_number(text)
    return None


def _within(
    node: ast.AST, source: Source, *, in_body: bool, integers: bool = False, counts: bool = False
) -> Iterator[Literal]:
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.keyword) and node.arg == "adversary"):
        return
    if isinstance(node, ast.expr) and (value := _value(node, source)) is not None:
        yield Literal(value, node, source.text(node), source.filename, in_body, integers, counts)
        if not isinstance(node, ast.BinOp) or value == _value(node.left, source):
            return
    called = source.text(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    for child in ast.iter_child_nodes(node):
        direct = called == "integers" or (integers and isinstance(node, ast.keyword))
        yield from _within(
            child, source, in_body=in_body, integers=direct, counts=counts or called in ("range", "arange")
        )


def literals(claim: Claim, declaration: tuple[Source, ast.Call]) -> list[Literal]:
    """Those in the arguments of `forall` and then those in the body, in the order in which they are written."""
    (site, call), function = declaration, claim.function
    source, node = definition(function.__code__, function.__globals__)
    found = list(_within(call, site, in_body=False))
    for part in node.body if isinstance(node.body, list) else [node.body]:
        found += _within(part, source, in_body=True)
    return sorted(found, key=lambda literal: (literal.in_body, literal.node.lineno, literal.node.col_offset))


class Substitution:
    """A claim whose source has a fresh name in the place of some literals. Lines keep their numbers."""

    def __init__(self, claim: Claim, declaration: tuple[Source, ast.Call], chosen: Sequence[Literal]) -> None:
        (site, call), function = declaration, claim.function
        source, node = definition(function.__code__, function.__globals__)
        taken = {
            getattr(part, field, None) for root in (call, node) for part in ast.walk(root) for field in ("id", "arg")
        }
        self.name = "c"
        while self.name in taken or self.name in function.__globals__:
            self.name += "_"

        edited = Source(site.filename, self._edited(site, [x for x in chosen if not x.in_body]))
        calls = [_calls_like(call, text) for text in (site, edited)]
        self.declaration = edited, calls[1][calls[0].index(call)]
        """The call of `forall`, with the name in it."""
        self._code = _twin(function.__code__, source, self._edited(source, [x for x in chosen if x.in_body]))

    def _edited(self, source: Source, chosen: Sequence[Literal]) -> str:
        lines = [line.encode() for line in linecache.getlines(source.filename)]
        for literal in reversed(chosen):
            node = literal.node
            first, last = node.lineno - 1, (node.end_lineno or 0) - 1
            name = self.name.encode() if first == last else b"(" + self.name.encode() + b"\n" * (last - first) + b")"
            lines[first : last + 1] = [lines[first][: node.col_offset] + name + lines[last][node.end_col_offset :]]
        return b"".join(lines).decode()

    def applied(self, claim: Claim, value: int | Fraction | float) -> Claim:
        function, site = claim.function, claim.site
        assert site is not None
        namespace = function.__globals__ | {self.name: value}
        twin = FunctionType(self._code, namespace, function.__name__, function.__defaults__, function.__closure__)
        twin.__kwdefaults__ = function.__kwdefaults__
        return replace(claim, function=twin, site=replace(site, locals=site.locals | {self.name: value}))


def _calls_like(call: ast.Call, source: Source) -> list[ast.Call]:
    calls = (node for node in source.nodes_at(call.lineno) if isinstance(node, ast.Call))
    return [node for node in calls if ast.dump(node.func) == ast.dump(call.func)]


def _twin(code: CodeType, source: Source, text: str) -> CodeType:
    """What `code` becomes when its file reads `text`, which is kept where the tracer looks for source."""
    folder, base = os.path.split(source.filename)
    filename = os.path.join(folder, f"edit {zlib.crc32(text.encode()):x}", base)
    linecache.cache[filename] = len(text), None, [f"{line}\n" for line in text.split("\n")], filename

    def namesakes(tree: ast.Module) -> list[CodeType]:
        module = compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return [c for c in nested(module) if (c.co_name, c.co_firstlineno) == (code.co_name, code.co_firstlineno)]

    # A line may hold several lambdas.
    place = next(k for k, twin in enumerate(namesakes(source.tree)) if source.function(twin) is source.function(code))
    return namesakes(Source(filename, text).tree)[place]
