"""Checking the tracer: the user's own function, run by plain Python on floats, against what the judge found.

The judge and mpmath both start from the traced graph, so neither can see that a claim was misread. Plain Python can.
Floats round, though, so a difference counts only if it is far more than rounding explains.
"""

import ast
import copy
import io
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from types import CellType, FrameType, FunctionType
from typing import Any, cast

import numpy as np
from flint import arb

from lemmacheck.core.judge import Outcome, Ruling
from lemmacheck.core.pace import Limit, Overrun, limited, pace
from lemmacheck.core.primitives import samples_on_floats
from lemmacheck.core.primitives.record import Floats
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.graphs.causes import first_without_value
from lemmacheck.graphs.values import to_floats
from lemmacheck.language import notation
from lemmacheck.language.points import Witness
from lemmacheck.search.shaken import Shaken, shaken
from lemmacheck.trace.source import definition, nested
from lemmacheck.verify.opinions import Opinion

AGREES = Opinion("reproduced in plain Python")
ROUNDING = Opinion("too fine for plain Python's floats")
UNFINISHED = Opinion("not finished by plain Python in time")
_LINE_WORK = 3e-7
_PEAKED = 100
"""It takes a number of about this size to make a peak that SciPy's quadrature steps over."""
_SPREADS, _TOLERANCE = 10, 1e-7
"""Plain floats may be off by so many times the spread of the shaken runs, and by this share of the value."""
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy"}
_RECORD = "_lemmacheck_record_"
_radius = np.frompyfunc(lambda x: x.rad() if type(x) is arb else 0, 1, 1)

Sides = tuple[Floats, Floats]
Comparison = tuple[int, tuple[str, str] | None]
"""Its line, and the texts of its sides."""


@dataclass
class _Run:
    """What plain Python made of a claim at one point."""

    holds: bool = False
    admissible: bool = True
    signalled: bool = False
    """NumPy met a division by zero, or an operation without a value."""
    sides: dict[Link, list[Sides]] = field(default_factory=dict)
    """For each link that was seen: the sides of the comparisons that its source made."""


def rerun(function: FunctionType, statement: Statement, point: Point, ruling: Ruling, *, assumed: bool) -> Opinion:
    """What plain Python says to a ruling. With `assumed`, it must also find the hypotheses met."""
    try:
        floats = shaken(statement, point)
        if floats.overflows:  # Python's own integers would not overflow, and could fill the memory
            return Opinion("too large for plain Python's floats")
        opinions = []
        for arguments in _arguments(statement, point):
            try:
                run = _run(function, statement, arguments)
            except Exception as error:
                opinions.append(AGREES if ruling.outcome == Outcome.UNDEFINED else not_run(error))
            else:
                run.admissible |= not assumed
                with np.errstate(all="ignore"):
                    opinions.append(_Comparer(statement, ruling, floats).opinion(run))
            if opinions[-1] is AGREES:
                return AGREES
        return ROUNDING if ROUNDING in opinions else max(opinions, key=lambda opinion: opinion.objects)
    except Overrun:
        return UNFINISHED


def not_run(error: Exception) -> Opinion:
    return Opinion(f"not run by plain Python, which raises {type(error).__name__}")


def plain_samples(function: FunctionType, statement: Statement, point: Point, noise: Floats) -> list[Floats]:
    """What each `expect` of a claim gives for one sample, whose draws are made from these uniform numbers."""
    with _contained(statement, _Run()), notation.logged(noise) as log:
        function(**next(_arguments(statement, point)))
    return log.samples


def _arguments(statement: Statement, point: Point) -> Iterator[dict[str, object]]:
    """The point with Python's scalars, and then with NumPy's. A claim may be written for either, as `~(n > 2)` is."""
    for scalar in (lambda x: x, lambda x: np.array(x)[()]):
        arguments = {name: x if np.ndim(x) else scalar(x) for name, x in Witness(point).numpy().items()}
        empty = (v for v in statement.variables if not v.size)
        yield arguments | {v.name: np.zeros(v.shape, int if v.integer else float) for v in empty}


def _run(function: FunctionType, statement: Statement, arguments: dict[str, object]) -> _Run:
    run = _Run()
    with _contained(statement, run), notation.logged() as log:
        run.holds = notation.holds(function(**copy.deepcopy(arguments)))
    run.admissible = not log.unmet
    if statement.is_chain and len(log.chains) == 1 and len(terms := log.chains[0]) == len(statement.links) + 1:
        run.sides = {link: [(terms[k], terms[k + 1])] for k, link in enumerate(statement.links)}
    elif not statement.is_chain:
        seen: dict[Comparison, list[Sides]] = defaultdict(list)
        with _contained(statement, run), notation.logged():
            _recording(function, seen)(**arguments)
        links: dict[Comparison, list[Link]] = defaultdict(list)
        for link in statement.links:
            links[link.line, link.texts].append(link)
        # In a loop, one comparison makes many links. Where Python left the loop early, they cannot be paired.
        run.sides = {link: seen[key] for key, alike in links.items() if len(alike) == len(seen[key]) for link in alike}
    return run


@contextmanager
def _contained(statement: Statement, run: _Run) -> Iterator[None]:
    """Keep the user's code quiet, and stop a loop that ends on real numbers but not on floats."""

    lines = count(1)

    def on_line(frame: FrameType, event: str, argument: object) -> object:
        if next(lines) % 1000 == 0:
            pace(1000 * _LINE_WORK)
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        return None if str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES else on_line

    def on_signal(kind: str, flag: int) -> None:
        run.signalled = True

    before = sys.gettrace()
    with (
        limited(Limit(work=0.5 + 1e-4 * len(statement.nodes))),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        np.errstate(all="ignore", divide="call", invalid="call", call=on_signal),
    ):
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(before)


def _recording(function: FunctionType, seen: dict[Comparison, list[Sides]]) -> Callable[..., object]:
    """A copy of a function that also notes the sides of its comparisons, as pytest does for an `assert`."""
    source, original = definition(function.__code__, function.__globals__)

    def record(key: Comparison, left: object, right: object) -> tuple[object, object]:
        sides = notation.as_floats(left), notation.as_floats(right)
        seen[key].append(sides)
        return left, right

    class Recorder(ast.NodeTransformer):
        def visit_Compare(self, node: ast.Compare) -> ast.expr:
            """`a <= b` becomes `(lambda x, y: x <= y)(*record(key, a, b))`."""
            key = node.lineno, (source.text(node.left), source.text(node.comparators[0]))
            self.generic_visit(node)
            if len(node.ops) > 1:
                return node
            call: Any = ast.parse(f"(lambda x, y: x <= y)(*{_RECORD}({key!r}))", mode="eval").body
            call.func.body.ops = node.ops
            call.args[0].value.args += [node.left, node.comparators[0]]
            return cast(ast.expr, ast.copy_location(call, node))

    free = function.__code__.co_freevars
    scope: Any = ast.parse(f"def scope({', '.join([_RECORD, *free])}):\n def claim(): pass")
    claim, node = scope.body[0].body[0], copy.deepcopy(original)
    claim.args, claim.body = node.args, node.body if isinstance(node.body, list) else [ast.Return(node.body)]
    claim.name, claim.args.defaults, claim.args.kw_defaults = _RECORD + "claim", [], [None] * len(node.args.kwonlyargs)
    module = compile(ast.fix_missing_locations(Recorder().visit(scope)), source.filename, "exec", dont_inherit=True)
    code = next(code for code in nested(module) if code.co_name == claim.name)
    cells = dict(zip(free, function.__closure__ or ())) | {_RECORD: CellType(record)}
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, argdefs=function.__defaults__, closure=closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


@dataclass(frozen=True)
class _Comparer:
    """Holds a plain run against the judge's ruling, with the shaken runs as the measure of rounding."""

    statement: Statement
    ruling: Ruling
    floats: Shaken

    def opinion(self, run: _Run) -> Opinion:
        if self.ruling.outcome == Outcome.UNDEFINED:
            difference, firm = self._on_having_a_value(run)
        else:
            difference, firm = self._on_the_sides(run) or self._on_the_truth(run)
        if difference is None:
            return AGREES
        return Opinion(f"plain Python finds {difference}", objects=True) if firm and not self._delicate() else ROUNDING

    @cached_property
    def _integrates(self) -> bool:
        """Quadrature on floats has an error of its own, which shaking does not show."""
        return samples_on_floats(self.statement.nodes)

    def _delicate(self) -> bool:
        """Whether plain floats may go astray in a way that the shaken runs do not show."""
        peaked = self.floats.largest_given > _PEAKED and self._integrates
        return peaked or self.floats.extreme or self.floats.torn or self.statement.sensitive_to_rounding

    def _sides(self, link: Link) -> Iterator[tuple[Floats, Floats]]:
        """Each side as the judge has it, and how far from that plain floats may come."""
        for side in link.sides or ():
            balls = self.ruling.values[side.node]
            exact, radius = to_floats(balls), to_floats(_radius(balls))
            runs = self.floats.values[side.node]
            spread = np.abs(runs - exact[..., None]).max(axis=-1) if self._integrates else np.ptp(runs, axis=-1)
            yield exact, radius + _SPREADS * spread + _TOLERANCE * np.where(exact == 0, 1, np.abs(exact))

    def _on_the_sides(self, run: _Run) -> tuple[str, bool] | None:
        for link, candidates in run.sides.items():
            expected = list(self._sides(link))
            if link.sides and not any(all(map(_matches, sides, expected)) for sides in candidates):
                k = int(_matches(candidates[0][0], expected[0]))
                found, judged = (np.array2string(x, threshold=6) for x in (candidates[0][k], expected[k][0]))
                return f"{link.sides[k].text} = {found}, where the judge has {judged} (line {link.line})", True
        return None

    def _on_the_truth(self, run: _Run) -> tuple[str | None, bool]:
        statement, floats, holds = self.statement, self.floats, self.ruling.outcome.holds
        assumptions = (h for h in statement.assumptions if h.variable is None)
        if not run.admissible and all(floats.steady(h.node).all() for h in assumptions):
            return "that a hypothesis is not met", True
        if run.holds == holds:
            return None, False
        firm = {link: floats.steady(link.node) & self._apart(link) for link in statement.links}
        if not holds:
            false = (to_floats(self.ruling.values[link.node]) == 0 for link in firm)
            return "that the claim holds", any((a & b).any() for a, b in zip(false, firm.values()))
        loose = [link for link, entries in firm.items() if not entries.all()]
        if loose and all(link in run.sides for link in loose):
            return None, False  # the sides agree, and rounding decides a tie between them
        return "that the claim is false", not loose

    def _apart(self, link: Link) -> Any:
        if not link.sides:
            return True
        (left, left_error), (right, right_error) = self._sides(link)
        return np.abs(left - right) > left_error + right_error

    def _on_having_a_value(self, run: _Run) -> tuple[str | None, bool]:
        sides = [side for candidates in run.sides.values() for pair in candidates for side in pair]
        if run.signalled or not all(np.isfinite(side).all() for side in sides):
            return None, False
        lacking = (
            (~np.isfinite(self.floats.values[side.node])).all(axis=-1).any()
            for link in run.sides
            for side in link.sides or ()
        )
        # NumPy gives some number for an entry of np.empty, and for an argument that breaks a function's rules.
        nodes = self.statement.nodes
        cause = nodes[first_without_value(self.statement, self.ruling)]
        by_convention = cause.op == "guard" or all(nodes[arg].param == (0,) for arg in cause.args)
        return "a value for both sides", any(lacking) and not by_convention


def _matches(found: Floats, expected: tuple[Floats, Floats]) -> bool:
    """Where either has no number, as in a branch that is not taken, there is nothing to compare."""
    exact, error = expected
    if found.shape != exact.shape:
        return bool(np.isnan(found).all())
    return not (np.isfinite(found) & (np.abs(found - exact) > error)).any()
