"""Claims, and the decorators that make them. Nothing is validated here: importing a file of claims never raises."""

import linecache
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from inspect import cleandoc
from types import CodeType
from typing import Any


@dataclass(frozen=True)
class CallSite:
    """Where `forall` was called, so that its arguments can be read again without rounding."""

    code: CodeType
    offset: int
    globals: dict[str, Any]
    locals: dict[str, Any]
    earlier: dict[str, Any]
    """The globals that the code names, as they were then."""


@dataclass(frozen=True, eq=False, repr=False)
class Claim:
    """A function that returns a relation, with the domains of its variables."""

    function: Any
    domains: Mapping[str, Any] = field(default_factory=dict)
    site: CallSite | None = None
    examples: tuple[Mapping[str, Any], ...] = ()
    erratum: str | None = None
    repairs: tuple[str, ...] = ()
    """The names of the claims that state an erratum correctly."""
    uses: tuple["Claim", ...] = ()
    misuse: str | None = None
    """What was wrong with its decorators; `check` raises it."""

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", self.function))

    @property
    def doc(self) -> str:
        return cleandoc(self.function.__doc__ or "")

    @property
    def file(self) -> str:
        return self._code.co_filename if self._code else "<unknown>"

    @property
    def line(self) -> int:
        return self._code.co_firstlineno if self._code else 0

    @property
    def key(self) -> str:
        """Tells claims apart across processes, and when a file has been imported twice."""
        return f"{os.path.realpath(self.file)}:{self.line}:{self.name}"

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

    def __call__(self, **point: Any) -> Any:
        """Both sides of the claim at one point, and whether it holds there."""
        return import_module("lemmacheck.checking").evaluate(self, point)

    def __repr__(self) -> str:
        return f"<claim {self.name}({', '.join(self.domains)})>"


Decorator = Callable[[Any], Claim]


def _claim(target: Any) -> Claim:
    return target if isinstance(target, Claim) else Claim(target)


def _misused(target: Any, advice: str) -> Claim:
    return replace(_claim(target), misuse=advice)


def _bare(args: tuple[Any, ...]) -> bool:
    """Whether a decorator was written without its parentheses."""
    return len(args) == 1 and callable(args[0])


def forall(*unnamed: Any, **domains: Any) -> Any:
    """Make a claim of a function. Each keyword gives a variable a domain, or a lambda of earlier variables."""
    advice = "forall takes a domain for each variable, by name: @forall(x=reals(ge=0))."
    if _bare(unnamed):
        return _misused(unnamed[0], advice)
    frame = sys._getframe(1)
    local = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
    earlier = {name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals}
    site = CallSite(frame.f_code, frame.f_lasti, frame.f_globals, local, earlier)
    # Hold on to the text that Python has just run, in case the file is edited before the claim is checked.
    linecache.checkcache(frame.f_code.co_filename)
    linecache.getlines(frame.f_code.co_filename, frame.f_globals)

    def decorate(target: Any) -> Claim:
        if unnamed or _claim(target).site:
            return _misused(target, advice if unnamed else "Give all the variables to a single @forall.")
        return replace(_claim(target), domains=domains, site=site)

    return decorate


def example(*unnamed: Any, **point: Any) -> Any:
    """A point that is always tried first. Numbers may be text, such as "1/3"."""
    advice = 'example takes a value for each variable, by name: @example(x="1/3").'
    if _bare(unnamed):
        return _misused(unnamed[0], advice)

    def decorate(target: Any) -> Claim:
        if unnamed:
            return _misused(target, advice)
        return replace(_claim(target), examples=(point, *_claim(target).examples))

    return decorate


def erratum(reason: str = "", *, repair: str | Sequence[str] = ()) -> Any:
    """The claim is known to be false, and must stay refuted. `repair` names the claims that put it right."""
    advice = 'erratum takes the reason why the claim is false: @erratum("Fails at x = 0.").'
    if callable(reason):
        return _misused(reason, advice)
    repairs = tuple(repair) if isinstance(repair, list | tuple) else (repair,)

    def decorate(target: Any) -> Claim:
        if not reason:
            return _misused(target, advice)
        if not all(isinstance(name, str) for name in repairs):
            return _misused(target, f'repair= is {repair!r}. Give the name of a claim, or a list: repair="fixed".')
        return replace(_claim(target), erratum=str(reason), repairs=tuple(map(str, repairs)))

    return decorate


def uses(*claims: Claim) -> Decorator:
    """The claims that the proof of this one rests on."""

    def decorate(target: Any) -> Claim:
        for other in claims:
            if not isinstance(other, Claim):
                return _misused(target, f"uses takes claims, and {other!r} is not one. Pass the claim itself.")
        return replace(_claim(target), uses=(*claims, *_claim(target).uses))

    return decorate
