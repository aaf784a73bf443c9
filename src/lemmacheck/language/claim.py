"""Claims, and the decorators that make them. Nothing is validated here: importing a file of claims never raises."""

import linecache
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from inspect import cleandoc
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Never, cast

from lemmacheck.language.domains import Domain

if TYPE_CHECKING:
    from lemmacheck.checks.result import Evaluation

DependentDomain = Callable[..., Domain]
"""A function of earlier variables, which its parameters name."""
MADE = "__lemmacheck_claims__"
"""Under this name a module keeps a `Making` for each claim that was made while it was imported."""


@dataclass(frozen=True)
class CallSite:
    """Where `forall` was called, so that its arguments can be read again without rounding."""

    code: CodeType
    offset: int
    globals: dict[str, Any]
    locals: dict[str, Any]
    earlier: dict[str, Any]
    """The globals that the code names, as they were then."""


@dataclass(frozen=True)
class Home:
    """The module that a claim was found in, and its name there."""

    module: ModuleType
    name: str


@dataclass(frozen=True, eq=False, repr=False)
class Claim:
    """A function that returns a relation, with the domains of its variables."""

    function: Any
    domains: Mapping[str, Domain | DependentDomain] = field(default_factory=dict)
    site: CallSite | None = None
    examples: tuple[Mapping[str, object], ...] = ()
    erratum: str | None = None
    repairs: tuple[str, ...] = ()
    """The names of the claims that state an erratum correctly."""
    uses: tuple["Claim", ...] = ()
    misuse: str | None = None
    """What was wrong with its decorators; `check` raises it."""
    home: Home | None = None

    @property
    def name(self) -> str:
        return self.home.name if self.home else str(getattr(self.function, "__name__", self.function))

    @property
    def identity(self) -> tuple[int, int]:
        """What stays the same while further decorators are applied."""
        return id(self.site), id(self.function)

    @property
    def doc(self) -> str:
        return cleandoc(self.function.__doc__ or "")

    @property
    def file(self) -> str:
        return self._code.co_filename if self._code else "<unknown>"

    @property
    def module(self) -> ModuleType | None:
        return self.home.module if self.home else None

    @property
    def home_file(self) -> str:
        """The file that holds it. A factory in another file may have made it."""
        return getattr(self.module, "__file__", None) or self.file

    @property
    def line(self) -> int:
        return self._code.co_firstlineno if self._code else 0

    @property
    def key(self) -> str:
        """Tells claims apart across processes, and when a file has been imported twice."""
        return f"{os.path.realpath(self.home_file)}:{self.line}:{self.name}"

    @property
    def steps(self) -> list["Claim"]:
        """All the claims that its proof rests on, the nearest first."""
        found = {claim.key: claim for claim in self.uses}
        for claim in (pending := list(found.values())):
            pending += [found.setdefault(step.key, step) for step in claim.uses if step.key not in found]
        return list(found.values())

    @property
    def _code(self) -> CodeType | None:
        return getattr(self.function, "__code__", None) or (self.site.code if self.site else None)

    def __call__(self, **point: object) -> "Evaluation":
        """Both sides of the claim at one point, and whether it holds there."""
        from lemmacheck.checks.certify import evaluate

        return evaluate(self, point)

    def __repr__(self) -> str:
        return f"<claim {self.name}({', '.join(self.domains)})>"


Decorator = Callable[[Callable[..., object]], Claim]


@dataclass(frozen=True)
class Making:
    """A claim as it was made, so that none is lost when its name is used again or it never gets one."""

    claim: Claim
    line: int
    """The line of the module that was running."""
    outer: dict[str, object]
    """The values that its function would have found outside itself then."""


def outer_values(function: object) -> dict[str, object]:
    if not isinstance(function, FunctionType):
        return {}
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = (name for code in codes for name in code.co_names)
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values


def _noted(claim: Claim) -> Claim:
    """Tell the module that is being imported, if one is."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame and claim.site and frame.f_globals.get("__name__", "__main__") != "__main__":
        making = Making(claim, frame.f_lineno, outer_values(claim.function))
        frame.f_globals.setdefault(MADE, {})[claim.identity] = making
    return claim


def _claim(target: object) -> Claim:
    return target if isinstance(target, Claim) else Claim(target)


def _misused(target: object, advice: str) -> Claim:
    return _noted(replace(_claim(target), misuse=advice))


def _bare(args: tuple[object, ...]) -> bool:
    """Whether a decorator was written without its parentheses."""
    return len(args) == 1 and callable(args[0])


def forall(*unnamed: Never, **domains: Domain | DependentDomain) -> Decorator:
    """Make a claim of a function. Each keyword gives a variable a domain, or a lambda of earlier variables."""
    advice = "forall takes a domain for each variable, by name: @forall(x=reals(ge=0))."
    if _bare(unnamed):
        return cast(Decorator, _misused(unnamed[0], advice))
    frame = sys._getframe(1)
    local = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
    earlier = {name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals}
    site = CallSite(frame.f_code, frame.f_lasti, frame.f_globals, local, earlier)
    # Hold on to the text that Python has just run, in case the file is edited before the claim is checked.
    linecache.checkcache(frame.f_code.co_filename)
    linecache.getlines(frame.f_code.co_filename, frame.f_globals)

    def decorate(target: object) -> Claim:
        if unnamed or _claim(target).site:
            return _misused(target, advice if unnamed else "Give all the variables to a single @forall.")
        return _noted(replace(_claim(target), domains=domains, site=site))

    return decorate


def example(*unnamed: Never, **point: object) -> Decorator:
    """A point that is always tried first. Numbers may be text, such as "1/3"."""
    advice = 'example takes a value for each variable, by name: @example(x="1/3").'
    if _bare(unnamed):
        return cast(Decorator, _misused(unnamed[0], advice))

    def decorate(target: object) -> Claim:
        if unnamed:
            return _misused(target, advice)
        return _noted(replace(_claim(target), examples=(point, *_claim(target).examples)))

    return decorate


def erratum(reason: str = "", *, repair: str | Sequence[str] = ()) -> Decorator:
    """The claim is known to be false, and must stay refuted. `repair` names the claims that put it right."""
    advice = 'erratum takes the reason why the claim is false: @erratum("Fails at x = 0.").'
    if callable(reason):
        return cast(Decorator, _misused(reason, advice))
    repairs = tuple(repair) if isinstance(repair, list | tuple) else (repair,)

    def decorate(target: object) -> Claim:
        if not reason:
            return _misused(target, advice)
        if not all(isinstance(name, str) for name in repairs):
            return _misused(target, f'repair= is {repair!r}. Give the name of a claim, or a list: repair="fixed".')
        return _noted(replace(_claim(target), erratum=str(reason), repairs=tuple(map(str, repairs))))

    return decorate


def uses(*claims: Claim) -> Decorator:
    """The claims that the proof of this one rests on."""

    def decorate(target: object) -> Claim:
        for other in claims:
            if not isinstance(other, Claim):
                return _misused(target, f"uses takes claims, and {other!r} is not one. Pass the claim itself.")
        return _noted(replace(_claim(target), uses=(*claims, *_claim(target).uses)))

    return decorate
