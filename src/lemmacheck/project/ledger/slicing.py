"""Finding the part of a project that a claim depends on.

The names in the source are followed, and so are the values that they turned out to have. The values show what the
names miss, such as a module that is imported by a computed name.
"""

import ast
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType

import lemmacheck
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import MADE, Claim
from lemmacheck.project.families import family_name
from lemmacheck.project.imports import Loader, imports_of, is_library
from lemmacheck.project.ledger import names
from lemmacheck.project.ledger.names import Dotted, dotted
from lemmacheck.project.ledger.pieces import DOMAINS, REMARKS, Piece, pieces
from lemmacheck.project.ledger.slices import Slice
from lemmacheck.project.ledger.values import Definition, Describer, module_name

_MISSING = object()
_MEMBER = "_claim"
"""The name that a slice gives to a claim from a factory."""
_SELF_CONTAINED = frozenset(
    "lemmacheck numpy scipy math fractions itertools functools operator collections dataclasses typing abc".split()
)
"""The libraries whose results follow from their arguments, but for the functions in `_READERS`."""
_READERS = frozenset("open input __import__ load loadtxt genfromtxt fromfile loadmat random".split()) | names.REFLECTION


def slice_of(claim: Claim, project: Path) -> Slice:
    """Call this while the claim's own modules are in place."""
    if claim.home is None:
        raise ClaimError(f"{claim.name} was not found in a file, so it cannot be recorded.")
    slicer, module, name = _Slicer(project), claim.home.module, claim.home.name
    if call := _factory_call(claim):
        (module, factory, statement), name = call, _MEMBER
        slicer.need(module, (factory,))
    else:
        slicer.need(module, (family_name(name),))
        if making := vars(module).get(MADE, {}).get(claim.identity):
            slicer.keep_line(module, making.line)
    held = slicer.describe(claim)
    domains = {variable: slicer.describe(domain) for variable, domain in claim.domains.items()}
    imports = imports_of(claim.home.module)
    slicer.finish([other for other in list(sys.modules.values()) if imports and imports_of(other) is imports])

    source, values = slicer.source(), slicer.values()
    if call:
        source[_key(module)] += f"\n{statement}"
    if slicer.reads_outside:
        values |= domains
    if held != "claim()":
        values[f"{module.__name__}.{name}"] = held
    variables = {v: list(inspect.signature(d).parameters) if callable(d) else [] for v, d in claim.domains.items()}
    return Slice(module.__name__, name, variables, source, dict(sorted(values.items())))


def _factory_call(claim: Claim) -> tuple[ModuleType, str, str] | None:
    """The module and the name of a factory, and a call that makes this claim again without the rest of its family."""
    site = claim.site
    module = site and sys.modules.get(site.globals.get("__name__", ""))
    if not site or not module or getattr(vars(module).get(site.code.co_name), "__code__", None) is not site.code:
        return None
    factory, *others = [piece.node for piece in _parsed(module).binders.get(site.code.co_name, [])] or [ast.Pass()]
    if others or not isinstance(factory, ast.FunctionDef) or factory.args.vararg or factory.args.kwarg:
        return None
    inner = [node for node in factory.body if isinstance(node, ast.FunctionDef) and node.decorator_list]
    returns = [node for node in names.in_scope(*factory.body) if isinstance(node, ast.Return)]
    bound, parameters = names.bindings(*factory.body), names.parameters(factory)
    if [(node.name,) for node in inner] != [dotted(node.value or node) for node in returns] or len(inner) != 1:
        return None
    if inner[0].name != claim.function.__name__ or bound.count(inner[0].name) > 1 or set(bound) & set(parameters):
        return None
    arguments = [_literal(site.locals.get(name, _MISSING)) for name in parameters]
    if None in arguments or factory.args.kwonlyargs:
        return None
    call = f"{_MEMBER} = {factory.name}({', '.join(map(str, arguments))})"
    if "_Fraction" in call:
        call = f"from fractions import Fraction as _Fraction\n{call}"
    return module, factory.name, call


def _literal(value: object) -> str | None:
    """The source of a value that is exact and cannot change."""
    if type(value) is tuple:
        parts = list(map(_literal, value))
        return None if None in parts else f"({''.join(f'{part},' for part in parts)})"
    if type(value) is Fraction:
        return f"_{value!r}"
    return ascii(value) if value is None or type(value) in (int, bool, str) else None


class _Parsed:
    """The statements of a module, and which of them bind or change what."""

    def __init__(self, module: ModuleType) -> None:
        self.namespace = vars(module)
        loader, text = getattr(module, "__loader__", None), ""
        if isinstance(loader, Loader):
            text = loader.text
        elif loader and hasattr(loader, "get_source"):
            text = loader.get_source(module.__name__) or ""
        ours = {id(getattr(lemmacheck, word)) for word in (*REMARKS, *DOMAINS)}
        spellings: set[Dotted] = {(name,) for name, value in self.namespace.items() if id(value) in ours}
        packages = [name for name, value in self.namespace.items() if value is lemmacheck]
        spellings |= {(name, word) for name in packages for word in (*REMARKS, *DOMAINS)}
        self.pieces: list[Piece] = []
        self.binders: dict[str, list[Piece]] = {}
        for piece in pieces(text, frozenset(spellings)):
            for each in self._spelt_out(piece) if "*" in piece.binds else [piece]:
                self.pieces.append(each)
                for name in each.binds | self._starred(each):
                    self.binders.setdefault(name, []).append(each)

    def _spelt_out(self, piece: Piece) -> list[Piece]:
        """A star import as one import for each name."""
        node = piece.node
        if not isinstance(node, ast.ImportFrom):
            return [piece]
        nodes = (ast.ImportFrom(node.module, [ast.alias(name)], node.level) for name in sorted(self._starred(piece)))
        return [Piece(ast.copy_location(each, node), [], frozenset()) for each in nodes]

    def _starred(self, piece: Piece) -> set[str]:
        found: set[str] = set()
        for node in names.in_scope(piece.node) if "*" in piece.binds else ():
            if isinstance(node, ast.ImportFrom) and (origin := sys.modules.get(self.origin(node))):
                found.update(getattr(origin, "__all__", None) or (name for name in vars(origin) if name[0] != "_"))
        return found

    def origin(self, node: ast.ImportFrom) -> str:
        with suppress(ImportError):
            return resolve_name("." * node.level + (node.module or ""), self.namespace.get("__package__"))
        return ""

    def value(self, name: Dotted) -> object:
        value = self.namespace.get(name[0], _MISSING) if name else _MISSING
        for attribute in name[1:]:
            value = inspect.getattr_static(value, attribute, _MISSING)
        return value

    def at(self, line: int) -> list[Piece]:
        def first(node: ast.stmt) -> int:
            return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))

        return [piece for piece in self.pieces if first(piece.node) <= line <= (piece.node.end_lineno or 0)]

    @cached_property
    def writers(self) -> list[tuple[Piece, set[tuple[int, str]]]]:
        """The statements that change an object, each with the ids of those objects and, for a module, the name."""
        found = ((piece, set(self._written(piece.acts, set()))) for piece in self.pieces if piece.acts)
        return [(piece, written) for piece, written in found if written]

    def _written(self, nodes: list[ast.AST], followed: set[object]) -> Iterator[tuple[int, str]]:
        for node in nodes:
            targets: list[ast.AST] = []
            if isinstance(node, ast.Global):
                yield from ((id(self.namespace), name) for name in node.names)
            elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                targets = [node.value]
                if isinstance(node, ast.Attribute) and isinstance(owner := self.value(dotted(node.value)), ModuleType):
                    yield id(vars(owner)), node.attr
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                call = node.value
                targets = [] if dotted(call.func) == ("print",) else [getattr(call.func, "value", call), *call.args]
            for target in targets:
                while not dotted(target) and isinstance(target, ast.Attribute | ast.Subscript):
                    target = target.value
                yield id(self.value(dotted(target))), ""
            function = self.value(dotted(node))
            if isinstance(function, FunctionType) and function not in followed and (home := _home(function)):
                followed.add(function)
                for piece in _parsed(home).at(function.__code__.co_firstlineno):
                    inside = [part for part, local in names.scoped(piece.node) if not _is_local(part, local)]
                    yield from _parsed(home)._written(inside, followed)


def _is_local(node: ast.AST, local: frozenset[str]) -> bool:
    """Whether a node only calls or writes into a local variable."""
    while isinstance(node, ast.Expr | ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return isinstance(node, ast.Name) and node.id in local


_parsed = lru_cache(maxsize=4096)(_Parsed)


def _home(value: Definition) -> ModuleType | None:
    """The user's module that a value is defined in."""
    if is_library(module_name(value)):
        return None
    return value if isinstance(value, ModuleType) else sys.modules.get(module_name(value))


def _key(module: ModuleType) -> str:
    return f"{module.__name__}.__init__" if hasattr(module, "__path__") else module.__name__


class _Slicer:
    def __init__(self, project: Path) -> None:
        self.describe = Describer(str(project), self._meet)
        self.reads_outside = False
        """Some statement may take a value from a file, the environment or the like."""
        self._kept: dict[ModuleType, set[Piece]] = {}
        self._pending: list[tuple[ModuleType, Piece]] = []
        self._needed: set[tuple[ModuleType, Dotted]] = set()
        self._values: dict[tuple[ModuleType, str], str] = {}
        self._environment: dict[str, str] = {}

    def need(self, module: ModuleType, name: Dotted) -> None:
        """Take in what a dotted name stands for. No name at all stands for the whole module."""
        if (module, name) in self._needed:
            return
        self._needed.add((module, name))
        self._kept.setdefault(module, set())
        parsed = _parsed(module)
        if not name:
            for each in list(parsed.binders):
                self.need(module, (each,))
            return
        self.reads_outside |= not _READERS.isdisjoint(name)
        value, binders = parsed.value(name[:1]), parsed.binders.get(name[0], [])
        if name[0].startswith("__") and not binders:
            return
        for piece in binders:
            self._keep(module, piece)
            if isinstance(piece.node, names.Import):
                self._follow_import(module, piece.node, name[1:])
        if isinstance(value, ModuleType):
            if home := _home(value):
                self.need(home, name[1:])
        elif value is not _MISSING and not isinstance(value, Claim) and not self._is_as_imported(module, name[0]):
            self._values[module, name[0]] = self.describe(value, name[0])
        elif isinstance(value, Claim) and not any(isinstance(piece.node, ast.FunctionDef) for piece in binders):
            self.describe(value)

    def _is_as_imported(self, module: ModuleType, name: str) -> bool:
        """Whether a name has just the value of another module's name."""
        parsed = _parsed(module)
        node = parsed.binders[name][-1].node if name in parsed.binders else None
        if not isinstance(node, ast.ImportFrom):
            return False
        origin = sys.modules.get(parsed.origin(node))
        return getattr(origin, node.names[0].name, _MISSING) is parsed.namespace[name]

    def _follow_import(self, module: ModuleType, node: names.Import, rest: Dotted | None) -> None:
        """`rest` are the attributes that are taken from what it binds; None if any may be."""
        for alias in node.names:
            name = alias.name if isinstance(node, ast.Import) else _parsed(module).origin(node)
            if is_library(name):
                self.reads_outside |= name.partition(".")[0] not in _SELF_CONTAINED or alias.name in _READERS
            elif origin := _import(name):
                self._kept.setdefault(origin, set())
                if isinstance(node, ast.ImportFrom) and alias.name != "*":
                    if not hasattr(origin, alias.name):
                        _import(f"{name}.{alias.name}")
                    self.need(origin, (alias.name, *(rest or ())))
                elif rest is None:
                    self.need(origin, ())

    def _meet(self, value: Definition) -> None:
        if not (home := _home(value)):
            return
        if isinstance(value, FunctionType):
            if value.__code__.co_filename == home.__file__:
                self.keep_line(home, value.__code__.co_firstlineno)
        else:
            self.need(home, () if isinstance(value, ModuleType) else (value.__qualname__.partition(".")[0],))

    def keep_line(self, module: ModuleType, line: int) -> None:
        for piece in _parsed(module).at(line):
            self._keep(module, piece)

    def _keep(self, module: ModuleType, piece: Piece) -> None:
        if piece not in self._kept.setdefault(module, set()):
            self._kept[module].add(piece)
            self._pending.append((module, piece))

    def finish(self, modules: list[ModuleType]) -> None:
        """Follow all that is kept, and add the statements of `modules` that change any of it."""
        while self._pending:
            while self._pending:
                self._follow(*self._pending.pop())
            reached = {(id(vars(module)), name[0]) for module, name in self._needed if name}
            reached |= {(key, "") for key in self.describe.seen}
            for module in {*modules, *self._kept}:
                for piece, written in _parsed(module).writers:
                    if not reached.isdisjoint(written):
                        self._keep(module, piece)

    def _follow(self, module: ModuleType, piece: Piece) -> None:
        for name in piece.reads:
            self.need(module, () if name[0] in names.REFLECTION and not _stores_globals(piece) else name)
            if "environ" in name and isinstance(piece.node, ast.FunctionDef | ast.ClassDef):
                words = (str(node.value) for node in ast.walk(piece.kept) if isinstance(node, ast.Constant))
                self._environment |= {f"${w}": self.describe(os.environ[w]) for w in words if w in os.environ}
        for node in piece.imports:
            self._follow_import(module, node, None)

    def source(self) -> dict[str, str]:
        texts = {_key(m): [p.text for p in _parsed(m).pieces if p in kept] for m, kept in self._kept.items()}
        return {name: "\n".join(texts[name]) for name in sorted(texts)}

    def values(self) -> dict[str, str]:
        found = {f"{m.__name__}.{n}": text for (m, n), text in self._values.items() if not self._is_plain(m, n)}
        return {name: text for name, text in found.items() if text} | self._environment

    def _is_plain(self, module: ModuleType, name: str) -> bool:
        """Whether the one statement that binds a name tells its value: a number, or the defaults of a function."""
        parsed = _parsed(module)
        value, binders = parsed.namespace[name], parsed.binders.get(name, [])
        node = binders[0].node if len(binders) == 1 else None
        if isinstance(node, ast.FunctionDef) and isinstance(value, FunctionType) and not node.decorator_list:
            written = [
                default.value if isinstance(default, ast.Constant) else _MISSING for default in node.args.defaults
            ]
            holds_more = value.__kwdefaults__ or value.__closure__ or vars(value)
            return not holds_more and repr(written) == repr(list(value.__defaults__ or ()))
        if not isinstance(node, ast.Assign | ast.AnnAssign):
            return False
        if isinstance(value, float):  # the tracer refuses a float that is not what its assignment gives
            return not self.reads_outside
        return type(value) is int and isinstance(node.value, ast.Constant) and node.value.value == value


def _stores_globals(piece: Piece) -> bool:
    """Whether all its reflection is `globals()[name] = ...`, which reads nothing."""
    nodes = list(ast.walk(piece.kept))
    uses = sum(isinstance(node, ast.Name) and node.id in names.REFLECTION for node in nodes)
    stores = [node for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
    return uses == sum(ast.unparse(node.value) == "globals()" for node in stores)


def _import(name: str) -> ModuleType | None:
    """A function may import a module when it is called, and that may never happen."""
    with suppress(Exception):
        return import_module(name)
    return None
