"""Running statements and expressions on terms."""

import ast
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.names import Function, dotted
from lemmacheck.project.ledger.pieces import DOMAINS
from lemmacheck.project.ledger.wording import terms
from lemmacheck.project.ledger.wording.program import WRITING_METHODS, Global, may_write, paired
from lemmacheck.project.ledger.wording.state import Block, Frame, State
from lemmacheck.project.ledger.wording.terms import NONE, Term, ValueKind

_MOST_STEPS = 100_000
"""A helper is read anew at each call, which deep calls could make endless."""
_LONGEST_EXPONENT = 5
Body = tuple[Block, Term]


class GiveUp(Exception):
    """The slice has no normal form."""


class Functions:
    def __init__(self, state: State, labels: Mapping[str, str], named: Callable[[Global | str], Term]) -> None:
        """`named` gives the term of a name that is not local."""
        self.state, self.program, self.labels, self.named = state, state.program, labels, named
        self.inlined: set[ast.AST] = set()
        self._calling: list[ast.AST] = []
        self._steps = 0

    # Definitions

    def definition(self, node: ast.FunctionDef, frame: Frame) -> Term:
        if node is self.program.claim:
            return self._claim(node, frame)
        decorators = [self.value(part, frame) for part in node.decorator_list]
        function = self._function(node, frame)
        if not decorators:
            return function
        op = f"decorated {node.name} {names.parameters(node)}"  # a decorator may go by the names
        return self.state.applied(lambda *read: Term(op, read), function, *decorators, calls=True)

    def _function(self, node: Function, frame: Frame) -> Term:
        state, args, listed = self.state, node.args, names.parameters(node)
        defaults, depth = [self.value(default, frame) for default in names.defaults(node)], state.block.depth + 1
        with state.nested(Block(Term("later", (str(depth),)), depth)) as block:
            arguments = {name: state.mutable(Term("parameter", (f"{depth} {k}",))) for k, name in enumerate(listed)}
            self._run(names.body(node), self._enter(node, arguments, frame))
        signature = len(args.posonlyargs), len(args.args), bool(args.vararg), list(map(bool, args.kw_defaults))
        passed = self.program.keywords
        keywords = [name if passed is None or name in passed else "" for name in listed]
        return state.mutable(Term("function", (f"{signature} {keywords}", block.term(), *defaults)))

    def _enter(self, function: Function, arguments: Mapping[str, Term], parent: Frame) -> Frame:
        frame = Frame(parent.module, function, frozenset(names.local_names(function)), parent, is_closure=True)
        if any(owner is function for owner, _ in self.state.cells):
            frame.start = self.state.event(Term("frame"))
        for name, term in arguments.items():
            self.state.bind(name, term, frame)
        return frame

    def _claim(self, node: ast.FunctionDef, frame: Frame) -> Term:
        state, domains, variables = self.state, [], dict[str, Term]()
        with state.nested(Block(Term("claim"), state.block.depth + 1)) as block:
            for keyword in (part for part in ast.iter_child_nodes(node.decorator_list[0]) if type(part) is ast.keyword):
                name = str(keyword.arg)
                earlier = {other: variables.get(other, NONE) for other in self.program.slice.variables[name]}
                with state.nested() as inner:
                    domain = self._domain(keyword.value, earlier, frame)
                domains.append(Term("domain", (self.labels[name], inner.term(domain))))
                if inner.events:  # it may have written into an earlier variable
                    state.event(domains[-1])
                variable = terms.variable(self.labels[name], domain)
                variables[name] = state.mutable(variable) if self.program.writes_anywhere else variable
            by_label = {name: variables[name] for name in sorted(variables, key=self.labels.__getitem__)}
            result = state.read(self._result(node, self._enter(node, by_label, frame)))
        conclusion = terms.unordered("conclusion", list(terms.clauses(result)))
        return Term("claim", (terms.unordered("domains", domains), block.term(conclusion)))

    def _domain(self, node: ast.expr, earlier: dict[str, Term], frame: Frame) -> Term:
        function = (node, frame) if isinstance(node, ast.Lambda) else self._helper(node, frame)
        if function and NONE not in earlier.values() and (found := self._inline(*function, [], earlier)):
            return found
        value = self.value(node, frame)
        return Term("dependent", (value, *earlier.values())) if earlier else value

    def _helper(self, node: ast.expr, frame: Frame) -> tuple[Function, Frame] | None:
        found = self.program.plain_function(frame.module, node, frame.visible)
        return found and (found[0], Frame(found[1]))

    def _inline(self, function: Function, home: Frame, args: list[Term], named: dict[str, Term]) -> Term | None:
        """The result of a call, read as if the body stood in its place; None if the function is not that simple."""
        listed, statements = names.parameters(function), names.body(function)
        passed, defaults = dict(zip(listed, args)) | named, zip(reversed(listed), reversed(function.args.defaults))
        given = {name: self.literal(node, home.module) for name, node in defaults if isinstance(node, ast.Constant)}
        given |= passed
        simple = listed == [arg.arg for arg in function.args.args] and set(given) == set(listed)
        simple &= len(passed) == len(args) + len(named)
        returns = (node for node in names.in_scope(*statements) if isinstance(node, ast.Return))
        if not simple or function in self._calling or any(node is not statements[-1] for node in returns):
            return None
        self._calling.append(function)
        result = self._result(function, self._enter(function, {name: given[name] for name in listed}, home))
        self.inlined.add(self._calling.pop())
        return result

    def _result(self, function: Function, frame: Frame) -> Term:
        *steps, last = statements = names.body(function)
        returned = last.value if isinstance(last, ast.Return) else None
        self._run(steps if returned else statements, frame)
        return self.value(returned, frame) if returned else NONE

    # Statements

    def _run(self, statements: Sequence[ast.stmt], frame: Frame) -> None:
        for node in statements:
            self._statement(node, frame)
            leaves = ast.Return | ast.Break | ast.Continue | ast.Raise
            self.state.block.exits += any(isinstance(part, leaves) for part in names.in_scope(node))

    def _statement(self, node: ast.stmt, frame: Frame) -> None:
        if isinstance(node, ast.Assign):
            self._assignment(node.targets, node.value, frame)
        elif isinstance(node, ast.AnnAssign):
            if node.value:
                self._assignment([node.target], node.value, frame)
        elif isinstance(node, ast.AugAssign):
            self._augment(node, frame)
        elif isinstance(node, ast.Expr):
            self.value(node.value, frame)
        elif isinstance(node, ast.FunctionDef):
            self.state.bind(node.name, self.definition(node, frame), frame)
        elif isinstance(node, ast.If):
            test = self.value(node.test, frame)
            self._compound("if", [test], [self._branch(part, frame) for part in (node.body, node.orelse)])
        elif isinstance(node, ast.For | ast.While):
            self._loop(node, frame)
        elif not isinstance(node, ast.Pass):
            parts = [self.value(part, frame) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            self.state.event(Term(type(node).__name__, tuple(parts)))

    def _assignment(self, targets: list[ast.expr], value: ast.expr, frame: Frame) -> None:
        if len(targets) == 1:
            pairs = [(target, self.value(part, frame)) for target, part in paired(targets[0], value)]
        else:
            shared = self.state.one_object(self.value(value, frame))
            pairs = [(target, shared) for target in targets]
        for target, term in pairs:
            self._assign(target, term, frame)

    def _assign(self, target: ast.expr, term: Term, frame: Frame) -> None:
        if isinstance(target, ast.Name):
            self.state.bind(target.id, term, frame)
        elif isinstance(target, ast.Tuple | ast.List):
            pattern = "".join("*" if isinstance(part, ast.Starred) else "_" for part in target.elts)
            whole = self.state.applied(lambda value: Term(pattern, (value,)), term)
            kind = ValueKind.OTHER if "*" in pattern else terms.item_kind(term)
            for position, part in enumerate(target.elts):
                item = Term("part", (whole, str(position)), kind)
                inner = part.value if isinstance(part, ast.Starred) else part
                self._assign(inner, self.state.mutable(item) if whole.volatile else item, frame)
        else:
            self.state.event(Term("write", (*self._place(target, frame), term)))

    def _place(self, target: ast.expr, frame: Frame) -> tuple[Term, Term]:
        assert isinstance(target, ast.Subscript | ast.Attribute)
        self.state.will_write(target.value, frame)
        owner = self.value(target.value, frame)
        return owner, self.value(target.slice, frame) if isinstance(target, ast.Subscript) else Term(f".{target.attr}")

    def _augment(self, node: ast.AugAssign, frame: Frame) -> None:
        state, op = self.state, type(node.op).__name__
        if not isinstance(node.target, ast.Name):
            old = state.event(Term("fetch", self._place(node.target, frame)))
            state.event(Term(f"{op}=", (old, self.value(node.value, frame))))
            return
        state.will_write(node.target, frame)
        old, change = self.value(node.target, frame), self.value(node.value, frame)
        if old.kind == ValueKind.SCALAR:
            new = state.applied(
                lambda *read: self._operation(ast.BinOp(node.target, node.op, node.value), read), old, change
            )
        else:
            new = state.event(Term(f"{op}=", (old, change), ValueKind.ARRAY if old.numeric else ValueKind.OTHER))
        state.bind(node.target.id, new, frame)

    def _branch(self, statements: list[ast.stmt], frame: Frame) -> Body:
        with self.state.nested() as block:
            self._run(statements, frame)
        _forget(statements, frame)
        return block, block.term()

    def _loop(self, node: ast.For | ast.While, frame: Frame) -> None:
        heads = [self.value(node.iter, frame)] if isinstance(node, ast.For) else []
        _forget([node], frame)
        frame.loops += 1
        with self.state.nested() as block:
            if isinstance(node, ast.For):
                self._next(node.target, heads[0], frame)
            else:
                self.state.event(Term("while", (self.value(node.test, frame),)))
            self._run(node.body, frame)
        frame.loops -= 1
        _forget([node], frame)
        self._compound("loop", heads, [(block, block.term())])

    def _next(self, target: ast.expr, items: Term, frame: Frame) -> None:
        item = Term("item", (str(self.state.block.depth),), terms.item_kind(items))
        self._assign(target, self.state.mutable(item) if items.volatile else item, frame)

    def _compound(self, op: str, heads: list[Term], bodies: list[Body], kind: ValueKind = ValueKind.OTHER) -> Term:
        blocks, parts = zip(*bodies)
        return self.state.applied(lambda *read: Term(op, (*read, *parts), kind), *heads, blocks=blocks)

    # Expressions

    def value(self, node: ast.expr, frame: Frame) -> Term:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise GiveUp
        if (name := dotted(node)) and name[0] not in frame.visible:
            return self.named(self.program.resolve(frame.module, name))
        if isinstance(node, ast.Name):
            return self.state.load(node.id, frame)
        if isinstance(node, ast.Constant):
            return self.literal(node, frame.module)
        if isinstance(node, ast.Lambda):
            return self._function(node, frame)
        if isinstance(node, ast.Call):
            return self._call(node, frame)
        if isinstance(node, names.Comprehension):
            lazy = isinstance(node, ast.GeneratorExp) and self.program.writes_anywhere
            local = frozenset(names.bindings(*(loop.target for loop in node.generators)))
            items = self.value(node.generators[0].iter, frame)
            return self._comprehension(node, 0, items, Frame(frame.module, node, local, frame, lazy))
        if isinstance(node, ast.IfExp | ast.BoolOp) or (isinstance(node, ast.Compare) and len(node.ops) > 1):
            return self._conditional(node, frame)
        children = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        if isinstance(node, ast.Dict):
            children = [part for pair in zip(node.keys, node.values) for part in pair if part]
        operands = [self.value(part, frame) for part in children]
        return self.state.applied(lambda *read: self._operation(node, read), *operands)

    def literal(self, node: ast.Constant, module: str) -> Term:
        """A float is what its digits say, however many there are."""
        if type(node.value) is int:
            return terms.number(Fraction(node.value), whole=True)
        if type(node.value) is not float:
            return Term(ascii(node.value), kind=ValueKind.LABEL)
        text = self.program.text(module, node).replace("_", "")
        if len(text.lower().partition("e")[2]) > _LONGEST_EXPONENT:
            raise GiveUp
        try:
            return terms.number(Fraction(text), whole=False)
        except ValueError:  # before Python 3.12, positions inside an f-string may be off
            raise GiveUp from None

    def _operation(self, node: ast.expr, parts: Sequence[Term]) -> Term:
        unknown = any(part.kind == ValueKind.OTHER for part in parts)
        return terms.operation(
            node, parts, overloaded=unknown and self.program.writes_anywhere and self.program.has_classes
        )

    def _conditional(self, node: ast.IfExp | ast.BoolOp | ast.Compare, frame: Frame) -> Term:
        """An expression whose later parts may not be evaluated."""
        first, *rest = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        head, bodies, results = self.value(first, frame), [], []
        for part in rest:
            with self.state.nested() as block:
                result = self.value(part, frame)
                results.append(self.state.applied(lambda read: Term("value", (read,), read.kind), result))
            bodies.append((block, block.term(results[-1])))
        kind = ValueKind.OTHER
        if isinstance(node, ast.IfExp) and all(result.numeric for result in results):
            kind = terms.numeric_kind(results)
        elif isinstance(node, ast.Compare) and all(result.numeric for result in (head, *results)):
            kind = ValueKind.TRUTH
        ops = [type(op).__name__ for op in getattr(node, "ops", None) or [getattr(node, "op", node)]]
        return self._compound(f"lazy {ops}", [head], bodies, kind)

    def _comprehension(self, node: names.Comprehension, index: int, items: Term, frame: Frame) -> Term:
        loop = node.generators[index]
        with self.state.nested() as block:
            self._next(loop.target, items, frame)
            inner = self._filtered(node, index, loop.ifs, frame)
        return self._compound(type(node).__name__, [items], [(block, block.term(inner))])

    def _filtered(self, node: names.Comprehension, index: int, tests: list[ast.expr], frame: Frame) -> Term:
        if tests:
            test = self.value(tests[0], frame)
            with self.state.nested() as block:
                inner = self._filtered(node, index, tests[1:], frame)
            return self._compound("if", [test], [(block, block.term(inner))])
        if index + 1 < len(node.generators):
            return self._comprehension(node, index + 1, self.value(node.generators[index + 1].iter, frame), frame)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        return Term("element", tuple(self.state.read(self.value(part, frame)) for part in parts))

    def _call(self, node: ast.Call, frame: Frame) -> Term:
        state, func = self.state, node.func
        library, helper = self.program.library(frame.module, func, frame.visible), self._helper(func, frame)
        callee, method, args = NONE, "", []
        if isinstance(func, ast.Attribute) and (not dotted(func) or dotted(func)[0] in frame.visible):
            if (method := func.attr) in WRITING_METHODS:
                state.will_write(func.value, frame)
            callee = self.value(func.value, frame)
            if callee.numeric and method in terms.REDUCTIONS:
                library, callee, args = f"numpy.{method}", NONE, [callee]
        elif not library and not helper:
            callee = self.value(func, frame)
        args += [self.value(arg, frame) for arg in node.args]
        is_domain = library.removeprefix("lemmacheck.") in DOMAINS
        keywords = [keyword for keyword in node.keywords if not (is_domain and keyword.arg == "adversary")]
        given = [self.value(keyword.value, frame) for keyword in keywords]

        if library == "lemmacheck.assume" and len(args) == 1:
            for clause in terms.clauses(state.read(args[0])):
                state.fact(Term("assume", (clause,)))
            return NONE
        if helper:
            starred = any(isinstance(arg, ast.Starred) for arg in node.args)
            named = {str(keyword.arg): term for keyword, term in zip(keywords, given)}
            if not starred and (found := self._inline(*helper, args, named)):
                return found
            callee = self.value(func, frame)

        def build(function: Term, *read: Term) -> Term:
            options = [Term(f"{keyword.arg}=", (term,)) for keyword, term in zip(keywords, read[len(args) :])]
            if library:
                return terms.library_call(library, read[: len(args)], options)
            return Term(f"call {method}", (function, *read[: len(args)], *options))

        if method in WRITING_METHODS or may_write(library, node):
            return state.event(build(callee, *args, *given))
        return state.applied(build, callee, *args, *given, calls=True)


def _forget(statements: Sequence[ast.stmt], frame: Frame) -> None:
    """No term can stand for what a branch or a loop binds, outside it or on a later round."""
    for name in names.bindings(*statements):
        frame.values.pop(name, None)
