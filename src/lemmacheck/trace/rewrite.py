"""Rewriting Python so that every literal, operator, call and condition goes through the runtime."""

import ast
import copy
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from lemmacheck.trace.source import COMPREHENSIONS, Source, bound_name, own_nodes

RUNTIME = "_lemmacheck_"
"""The name by which rewritten code reaches the runtime."""

_CALLED = f"{RUNTIME}called"
_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~", ast.Not: "not",
}  # fmt: skip
_DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FILTERED = ("sum", "all", "any")
_STATEFUL = "A claim must be a function of its variables alone, and this changes {}. Pass the value as a variable."


def _runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())


def _call(name: str, *args: Any) -> ast.expr:
    return ast.Call(_runtime(name), [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args], [])


def function_of(names: Collection[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def _calls(node: ast.AST, name: str) -> bool:
    """Whether it is a call of a name with one plain argument."""
    if not isinstance(node, ast.Call) or len(node.args) != 1 or isinstance(node.args[0], ast.Starred):
        return False
    return getattr(node.func, "id", None) == name


def _endings(function: ast.AST) -> list[ast.expr]:
    """The calls of `all` and `any` whose result a function returns, unless it is a generator."""
    nodes = list(own_nodes(function))
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return []
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return [result for result in results if _calls(result, "all") or _calls(result, "any")]


def _reads(scope: ast.AST, name: str) -> int:
    return sum(isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load) for n in ast.walk(scope))


def _leaking(root: ast.AST) -> set[ast.AST]:
    found: set[ast.AST] = set()
    for scope in ast.walk(root):
        if isinstance(scope, ast.GeneratorExp):
            steps = [node for node in ast.walk(scope) if isinstance(node, ast.NamedExpr)]
            found.update(n for n in steps if _reads(root, n.target.id) > _reads(scope, n.target.id))
        elif isinstance(scope, ast.FunctionDef) and any(isinstance(n, ast.Nonlocal) for n in own_nodes(scope)):
            found.update(node for node in own_nodes(scope) if isinstance(node, ast.Yield | ast.YieldFrom))
    return found


class Rewriter(ast.NodeTransformer):
    """Rewrites one function or expression."""

    def __init__(self, source: Source, outer: Collection[str], *, is_claim: bool = False) -> None:
        """`outer` names the variables that the code takes from enclosing functions."""
        self.source, self.outer, self.is_claim = source, outer, is_claim
        self._local: set[str | None] = set()
        """The names that the code being visited has bound itself, or that a part of it around that has."""
        self._enclosing: set[str | None] = set()
        """Those of them that a nested scope sees: a method does not see the names of its class."""
        self._concluding: set[ast.AST] = set()
        self._filtered: dict[ast.AST, ast.expr] = {}
        """The name of the reduction that each of these is the argument of."""
        self._last: dict[ast.AST, ast.expr] = {}
        """The calls of `all` and `any` that end a function, with the moment of its call; None if they end the claim."""
        self._required: set[ast.AST] = set()
        """The calls of `isfinite` that must be true for a hypothesis or the conclusion to be."""
        self._depth = 0
        self._leaking: set[ast.AST] = set()
        """The steps with which a generator rebinds a name that other code reads."""

    def rewrite(self, node: ast.AST) -> Any:
        node = copy.deepcopy(node)
        self._leaking = _leaking(node)
        return self.visit(node)

    def visit(self, node: ast.AST) -> Any:
        result = self._visit_comprehension(node) if isinstance(node, COMPREHENSIONS) else super().visit(node)
        if isinstance(node, _DISPLAYS) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            result = _call("made", result)
        if node in self._leaking:
            result = _call("rebinding", result)
        return ast.copy_location(result, node) if hasattr(node, "lineno") and result is not node else result

    @contextmanager
    def _inside(self, scope: ast.AST) -> Iterator[None]:
        before = self._local, self._enclosing
        # What is imported comes from outside, like a global.
        self._local = self._enclosing | {bound_name(n) for n in own_nodes(scope) if not isinstance(n, ast.alias)}
        if not isinstance(scope, ast.ClassDef):
            self._enclosing = self._local
        yield
        self._local, self._enclosing = before

    def _visit_comprehension(self, node: Any) -> Any:
        first = node.generators[0]
        outermost, first.iter = self.visit(first.iter), ast.Constant(None)
        last = node.generators[-1]
        filtered = node in self._filtered and last.ifs and isinstance(node, ast.GeneratorExp | ast.ListComp)
        filtered = filtered and not any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
        reduction = self.visit(self._filtered[node]) if filtered else None
        with self._inside(node):
            if reduction:  # `f(item for ... if test)` becomes `f(x for ... for x in kept(f, test, lambda: item))`
                test = ast.BoolOp(ast.And(), last.ifs) if len(last.ifs) > 1 else last.ifs[0]
                kept = _call("kept", reduction, self.visit(ast.copy_location(test, node)), self._later(node.elt))
                node.elt, last.ifs = ast.Constant(None), []
            self.generic_visit(node)
        if reduction:
            node.elt = ast.Name(f"{RUNTIME}item", ast.Load())
            node.generators.append(ast.comprehension(ast.Name(node.elt.id, ast.Store()), kept, [], 0))
        first.iter = _call("each", outermost)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        with self._inside(node):
            return self.generic_visit(node)

    def _later(self, node: ast.expr) -> ast.expr:
        """The expression as a function, for the runtime to evaluate when, and if, Python would."""
        if any(isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom) for part in ast.walk(node)):
            body = _call("refuse", "`:=` and `yield` are not followed here. Give the step a line of its own.")
        else:
            body = self.visit(node)
        return ast.copy_location(ast.Lambda(function_of([]), body), node)

    def _key(self, node: ast.Subscript) -> ast.expr:
        return ast.Subscript(_runtime("KEY"), self.visit(node.slice), ast.Load())

    def _site(self, node: ast.expr, *parts: ast.expr) -> tuple[int, tuple[str, ...]]:
        return node.lineno, tuple(map(self.source.text, parts))

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, complex):
            return _call("refuse", f"{node.value} is complex, and claims are about real numbers. Split it into parts.")
        return _call("literal", self.source.text(node)) if isinstance(node.value, float) else node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        spec = self.visit(node.format_spec) if node.format_spec else ""
        return _call("formatted", self.visit(node.value), node.conversion, spec)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return _call("joined", *map(self.visit, node.values))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        outside = isinstance(node.ctx, ast.Load) and node.id not in self._local
        return _call("load", node, node.id) if outside else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return _call("attribute", self.visit(node.value), node.attr)
        return ast.Subscript(_call("Attributes", self.visit(node.value)), ast.Constant(node.attr), node.ctx)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return _call("item", self.visit(node.value), self._key(node))
        return ast.Subscript(_call("Items", self.visit(node.value)), self.visit(node.slice), node.ctx)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return _call("binary", _OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return _call("unary", _OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        first, *rest = node.values
        return _call("connect", isinstance(node.op, ast.Or), self.visit(first), *map(self._later, rest))

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return _call("choose", self.visit(node.test), self._later(node.body), self._later(node.orelse))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        ops = tuple(_OPERATORS[type(op)] for op in node.ops)
        site = self._site(node, node.left, *node.comparators)
        first, second, *rest = node.left, *node.comparators
        terms = self.visit(first), self.visit(second), *map(self._later, rest)
        return _call("compare", ops, site, node in self._concluding, *terms)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            return node
        starred = any(isinstance(arg, ast.Starred) for arg in node.args)
        keywords = tuple((k.arg, self.source.text(k.value)) for k in node.keywords if k.arg)
        plain = [] if starred else node.args
        site = (*self._site(node, *plain), keywords, tuple(arg.lineno for arg in plain))
        if len(node.args) == 1 and not node.keywords and getattr(node.func, "id", None) in _FILTERED:
            self._filtered[node.args[0]] = copy.copy(node.func)
        if getattr(node.func, "id", None) == "assume":
            for relation in node.args:
                self._require(relation)
        function = self.visit(node.func)
        if node in self._required:
            function = _call("required", function)
        for keyword in node.keywords:
            if keyword.arg == "adversary" and isinstance(node.func, ast.Name | ast.Attribute):
                keyword.value = _call("adversary", function, self._later(keyword.value))
            else:
                keyword.value = self.visit(keyword.value)
        args = [self.visit(arg) for arg in node.args]
        if node in self._last:
            args = [_call("last", function, *args, self._last[node])]
        return ast.Call(_call("call", function, site), args, node.keywords)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        op, target = _OPERATORS[type(node.op)], node.target
        if isinstance(target, ast.Name):
            old = ast.copy_location(ast.Name(target.id, ast.Load()), target)
            return ast.Assign([target], _call("augmented", op, old, self.visit(node.value)))
        if isinstance(target, ast.Attribute):
            place: Any = (_call("Attributes", self.visit(target.value)), target.attr)
        else:
            place = (_call("Items", self.visit(target.value)), self._key(target))
        return ast.Expr(_call("update", *place, op, self._later(node.value)))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.target, node.value = self.visit(node.target), node.value and self.visit(node.value)
        node.simple = int(isinstance(node.target, ast.Name))
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_For(self, node: Any) -> object:
        self.generic_visit(node)
        node.iter = _call("each", node.iter)
        return node

    visit_comprehension = visit_For

    def visit_While(self, node: ast.While) -> ast.stmt:
        self.generic_visit(node)
        node.test = _call("again", node.test)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Expr(_call("asserted", self.visit(node.test), self.source.text(node.test)))

    def visit_FunctionDef(self, node: Any) -> object:
        self._depth += 1
        node.args = self.visit(node.args)
        if isinstance(node, ast.FunctionDef):
            node.returns, node.decorator_list = None, [self._decorator(part) for part in node.decorator_list]
        endings = _endings(node)
        self._last.update(dict.fromkeys(endings, ast.Name(_CALLED, ast.Load())))
        with self._inside(node):
            node.body = self._result(node.body) if isinstance(node, ast.Lambda) else list(map(self.visit, node.body))
        if endings:
            period = ast.withitem(_call("period"), ast.Name(_CALLED, ast.Store()))
            node.body = [ast.copy_location(ast.With([period], node.body), node)]
        self._depth -= 1
        return node

    visit_Lambda = visit_FunctionDef

    def _decorator(self, node: ast.expr) -> ast.expr:
        return ast.copy_location(_call("call", self.visit(node), (node.lineno, ())), node)

    def visit_Return(self, node: ast.Return) -> Any:
        return ast.Return(node.value and self._result(node.value))

    def _result(self, node: ast.expr) -> Any:
        if not self.is_claim or self._depth > 1:
            return self.visit(node)
        # The comparisons that make up a conclusion keep their sides, even when both are constants.
        parts = [node]
        for part in parts:
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.BitAnd):
                parts += [part.left, part.right]
        self._concluding.update(parts)
        self._require(node)
        if _calls(node, "any"):
            self._last[node] = ast.Constant(None)
        text = self.source.text(node)
        return ast.copy_location(_call("returned", self.visit(node), text, node.lineno), node)

    def _require(self, relation: ast.expr) -> None:
        """Note the parts of a relation whose failure settles the claim at a point."""
        match relation:
            case ast.BinOp(left, ast.BitAnd(), right):
                self._require(left)
                self._require(right)
            case ast.Call(ast.Name("isfinite") | ast.Attribute(attr="isfinite")):
                self._required.add(relation)
            case ast.Call(ast.Attribute(part, "all"), []) | ast.Call(ast.Attribute(attr="all"), [part]):
                self._require(part)
            case ast.Call(args=[part]) if _calls(relation, "all"):
                self._last[relation] = ast.Constant(None)
                self._require(part)

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        return ast.Expr(_call("refuse", _STATEFUL.format(f"the global {node.names[0]}")))

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        outside = [name for name in node.names if name in self.outer]
        check = _call("refuse", _STATEFUL.format(outside[0])) if outside else _call("rebinding", None)
        return ast.If(check, [node], [])

    def visit_With(self, node: Any) -> object:
        """An error is noted on its way out, since `__exit__` or `finally` could swallow it."""
        self.generic_visit(node)
        node.body = [ast.copy_location(ast.With([ast.withitem(_call("noting_failure"))], node.body), node)]
        return node

    def visit_Try(self, node: Any) -> object:
        if not node.handlers:
            return self.visit_With(node)
        advice = "`except` cannot be followed: real arithmetic raises nothing. Test for the case with np.where."
        return ast.Expr(_call("refuse", advice))

    visit_TryStar = visit_Try

    def visit_Match(self, node: ast.Match) -> ast.stmt:
        return ast.Expr(_call("refuse", "`match` is not followed. Use `if` on a size, or np.where on a variable."))
