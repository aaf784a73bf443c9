"""Running a claim under the tracer, at one choice of sizes."""

import ast
import inspect
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import prod
from pathlib import Path
from types import FunctionType

from lemmacheck.core.graph import INT
from lemmacheck.core.pace import pace
from lemmacheck.core.statement import Link, Point, Statement, Variable
from lemmacheck.effort import collecting_seldom
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.graphs.relations import conjuncts
from lemmacheck.language import domains
from lemmacheck.language.claim import Claim
from lemmacheck.language.domains import Adversary, Domain
from lemmacheck.language.points import Witness, fitted, read_point
from lemmacheck.trace import runtime
from lemmacheck.trace.calls import exact_function, follow
from lemmacheck.trace.captured import declared
from lemmacheck.trace.literals import Literal, Substitution, literals
from lemmacheck.trace.source import Source, definition, source_of
from lemmacheck.trace.tracer import CURRENT, Inadmissible, NeedsSize, Tracer, is_users, place
from lemmacheck.trace.value import Traced
from lemmacheck.trace.variables import declare
from lemmacheck.trace.vocabulary.notation import Chain, relation

_REMEDY = " Make this line run for all values of the variables."
_WRAPPERS = (inspect.getfile(contextmanager), inspect.getfile(cached_property))
_BARE_DOMAINS = [getattr(domains, kind) for kind in domains.KINDS]
"""As in `x=reals`, where the parentheses were forgotten."""
_PACKAGE = Path(__file__).parents[1]
_BOOKKEEPING = ("tracer", "rounding", "rewrite", "source")
"""Modules that see only what the rest of the tracer has checked."""
Sizes = dict[str, int]
Watch = Callable[[int], None]
"""Told now and then how many steps a trace has taken; it may raise to end the trace."""


@dataclass(frozen=True)
class UnknownSize:
    """The claim cannot be read without the value of one more integer variable, which has these bounds."""

    name: str
    lo: int | None
    hi: int | None


@dataclass(frozen=True)
class ReadOptions:
    """Changes to a claim that need a new trace."""

    dropped: frozenset[tuple[str, int]] = frozenset()
    """The text and the line of assumptions to leave out."""
    fixed: Mapping[str, int | Fraction] = field(default_factory=dict)
    """Scalar variables that are read as constants. Their bounds stay as assumptions, and points leave them out."""
    literals: tuple[Substitution, int | Fraction] | None = None
    """Some numbers of the source, and the value to read in their place."""
    ranges: Callable[[Sizes, UnknownSize], UnknownSize] = lambda sizes, unknown: unknown
    """Narrows the range of the next size."""


def earlier_variables(domain: Callable[..., object], name: str, known: Mapping[str, object]) -> dict[str, object]:
    """The arguments of a dependent domain, which names them."""
    wanted = inspect.signature(domain).parameters
    for parameter in wanted.values():
        if parameter.name not in known and parameter.default is parameter.empty:
            raise ClaimError(
                f"The domain of {name} depends on {parameter.name}, which is not an earlier variable. "
                f"It may use {', '.join(known) or 'none'}; list {name} after those that it needs."
            )
    return {key: value for key, value in known.items() if key in wanted}


class Reader:
    """Reads one claim. With `options` it reads a variant, which has no admissible point where it is malformed."""

    def __init__(self, claim: Claim, options: ReadOptions | None = None) -> None:
        if not isinstance(claim, Claim):
            raise ClaimError(f"{claim!r} is not a claim. Put @forall(...) above the function.")
        self.varied, self.options = options is not None, options or ReadOptions()
        self.claim = replace(claim, examples=(), erratum=None) if self.varied else claim
        self.plain_function = claim.function
        """The function for plain Python to run on floats."""
        if self.options.literals:
            substitution, value = self.options.literals
            self.claim = substitution.applied(self.claim, value)
            self.plain_function = substitution.applied(claim, value if type(value) is int else float(value)).function
        self.malformed: str | None = None
        """The first error of a variant."""
        self.steps = 0
        """The work of all traces so far."""
        self._line = claim.line
        self._repeatable = False

    def read(self, sizes: Sizes, watch: Watch = lambda steps: None) -> Statement | UnknownSize | None:
        """The statement at these sizes; None if no point is admissible there."""
        try:
            with self.located(), collecting_seldom():
                answer = self._read(sizes, watch)
        except ClaimError as error:
            if isinstance(error, TooLarge) or not self.varied:
                raise
            self.malformed = self.malformed or str(error).replace(_REMEDY, "")
            return None
        return self.options.ranges(sizes, answer) if isinstance(answer, UnknownSize) else answer

    def _read(self, sizes: Sizes, watch: Watch) -> Statement | UnknownSize | None:
        answer, saw_state = self._trace(sizes, watch)
        if saw_state and isinstance(answer, Statement) and not self._repeatable:
            if self._trace(sizes, watch)[0] != answer:
                raise ClaimError(
                    f"{self.claim.name} says something else each time it runs. A claim must be a function of its "
                    "variables alone: take out the counter, the cache or the randomness."
                )
            self._repeatable = True
        return answer

    def statement_at(self, given: Mapping[str, object]) -> tuple[Statement | None, Point]:
        """A point that a person gave, made exact, and the statement at its sizes; None if they are not admissible."""
        with self.located():
            point = read_point(given, list(self.claim.domains))
        statement = self.at(point, lambda steps: pace(0))
        with self.located():
            return statement, fitted(point, statement) if statement else point

    def depends_on(self, name: str) -> Collection[str]:
        """The variables that the domain of a variable names."""
        given = self.claim.domains[name]
        return () if isinstance(given, Domain) else inspect.signature(given).parameters

    def adversary(self, name: str, point: Point) -> Adversary:
        """The strategy of a variable's adversary, from its domain as plain Python makes it on floats."""
        if isinstance(given := self.claim.domains[name], Domain):
            return given.adversary
        domain: Domain = given(**Witness(earlier_variables(given, name, {**self.options.fixed, **point})).numpy())
        return domain.adversary

    def literals(self) -> list[Literal]:
        """The numbers that are written in the claim."""
        with self.located():
            return literals(self.claim, self.declaration)

    def at(self, point: Point, watch: Watch = lambda steps: None) -> Statement | None:
        """The statement at the sizes that a point has."""
        sizes: Sizes = {}
        while isinstance(result := self.read(sizes, watch), UnknownSize):
            if type(point[result.name]) is not int:
                return None
            sizes[result.name] = point[result.name]
        return result

    @contextmanager
    def located(self) -> Iterator[None]:
        """Turn whatever goes wrong into a ClaimError that names the user's line."""
        self._line = self.claim.line
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
            engine = next((k for k, (file, _) in enumerate(frames) if file == __file__), 0)
            where = [frame for frame in frames[engine + 1 :] if is_users(frame[0]) and frame[0] not in _WRAPPERS]
            prefix = place(*(where[-1] if where else (self.claim.file, self._line)))
            if isinstance(error, RecursionError | MemoryError):
                raise TooLarge(
                    f"{prefix}: The claim recurses too deeply or is too large. Write it as a loop."
                ) from None
            if _is_our_fault(error, frames[-1][0]):
                raise ClaimError(
                    f"{prefix}: lemmacheck failed while it read this line, with {error!r} at {place(*frames[-1])}. "
                    "The fault is lemmacheck's and not the claim's; please report it."
                ) from error
            kind = type(error) if isinstance(error, ClaimError) else ClaimError
            raise kind(f"{prefix}: {_explain(error)}") from None

    @cached_property
    def declaration(self) -> tuple[Source, ast.Call]:
        """The call of `forall`, and the source that it stands in."""
        if self.options.literals:
            return self.options.literals[0].declaration
        claim, site = self.claim, self.claim.site
        if claim.misuse or site is None:
            raise ClaimError(claim.misuse or f"{claim.name} has no variables. Put @forall(...) above it.")
        if not isinstance(claim.function, FunctionType):
            raise ClaimError(f"@forall stands above {claim.function!r}. Put it above a plain function.")
        try:
            inspect.signature(claim.function).bind(**claim.domains)
        except TypeError as error:
            raise ClaimError(
                f"@forall names ({', '.join(claim.domains)}), which does not fit {claim.name}: {error}. "
                "Give each parameter a domain of the same name."
            ) from None
        definition(claim.function.__code__, claim.function.__globals__)
        source = source_of(site.code.co_filename, site.globals)
        if not source or not (call := source.call(site.code, site.offset)):
            raise ClaimError(f"The source of the @forall of {claim.name} cannot be found. Write it in a file.")
        return source, call

    def _domains(self) -> Iterator[tuple[str, object, int]]:
        """The arguments of `forall`, evaluated again without rounding."""
        source, call = self.declaration
        names = []
        for keyword in call.keywords:
            self._line = keyword.value.lineno
            value = declared(keyword, source, self.claim)
            for name, domain in ({keyword.arg: value} if keyword.arg else value).items():
                names.append(name)
                yield name, domain, self._line
        if names != list(self.claim.domains):
            raise ClaimError("The arguments of @forall have changed since it was called. Write them out in the call.")

    def _trace(self, sizes: Sizes, watch: Watch) -> tuple[Statement | UnknownSize | None, bool]:
        tracer = Tracer(runtime, watch, self.options.dropped)
        token = CURRENT.set(tracer)
        try:
            return self._run(tracer, sizes), tracer.saw_state
        except Inadmissible:
            return None, False
        except NeedsSize as need:
            return _unknown_size(tracer, need.names), False
        except Exception as error:
            error.add_note(_at(sizes))
            raise
        finally:
            self.steps += int(tracer.steps)
            CURRENT.reset(token)

    def _run(self, tracer: Tracer, sizes: Sizes) -> Statement:
        values: dict[str, object] = {}
        variables: list[Variable] = []
        for name, domain, line in self._domains():
            if callable(domain) and domain not in _BARE_DOMAINS:
                domain = follow(domain)(**earlier_variables(domain, name, values))
            if not isinstance(domain, Domain):
                raise ClaimError(
                    f"The domain of {name} is {domain!r}. Use reals(...), integers(...), simplex(n) or the like."
                )
            values[name], variable = declare(name, domain, line, self.options.fixed.get(name, sizes.get(name)))
            variables += [variable] if variable else []
        self._line = self.claim.line
        result = exact_function(self.claim.function, is_claim=True)(**values)
        if tracer.failure:
            raise tracer.failure
        text, self._line = tracer.returned or ("", self.claim.line)
        conclusion = relation(result, f"The result of {self.claim.name}")
        is_chain = isinstance(result, Chain)
        links = result.links if is_chain else _links(tracer, conclusion.node, text, self._line)
        nodes = tracer.nodes
        nothing = tracer.compared_nothing and all(
            nodes[k.node].op == "const" and all(nodes[k.node].param) for k in links
        )
        return Statement(
            tuple(nodes),
            tuple(name for name in values if name not in self.options.fixed),
            {name: sizes[name] for name in values if name in sizes},
            tuple(variables),
            tuple(tracer.assumptions),
            tuple(links),
            is_chain,
            result.ends if is_chain else None,
            tracer.places,
            vacuous=nothing or not any(prod(nodes[link.node].shape) for link in links),
            sensitive_to_rounding=tracer.rounding.matters,
        )


def _at(sizes: Sizes) -> str:
    return f"(at {', '.join(f'{name} = {value}' for name, value in sizes.items())})" if sizes else ""


def _is_our_fault(error: BaseException, file: str) -> bool:
    """Most errors from the vocabulary are about the claim's shapes or arguments. These cannot be."""
    path = Path(file)
    if isinstance(error, ClaimError) or not path.is_relative_to(_PACKAGE):
        return False
    inner = path.relative_to(_PACKAGE).parts[0] in ("core", "graphs") or path.stem in _BOOKKEEPING
    return inner or isinstance(error, AssertionError | NameError | NotImplementedError | ImportError)


def _explain(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, TypeError) and "unexpected keyword argument" in text:
        text = (
            f"The option {text.rpartition('argument ')[2]} is not read here. Leave it out, or write the step by hand."
        )
    elif not isinstance(error, ClaimError):
        text = f"{type(error).__name__}: {text.rstrip('. ')}.{_REMEDY}"
    return " ".join([text, *getattr(error, "__notes__", [])]).strip()


def _unknown_size(tracer: Tracer, names: Collection[str]) -> UnknownSize:
    """About the earliest of `names`, or about an integer that its bounds depend on."""
    name = next(name for name in tracer.sizable if name in names)
    limits = []
    for node in tracer.sizable[name]:
        try:
            limits.append(None if node is None else Traced(node, INT).concrete("{}"))
        except NeedsSize as need:
            return _unknown_size(tracer, need.names)
        except ClaimError:  # it depends on a real variable, so it is left to the hypothesis that states it
            limits.append(None)
    return UnknownSize(name, *limits)


def _links(tracer: Tracer, conclusion: int, text: str, line: int) -> list[Link]:
    parts = conjuncts(tracer.nodes, conclusion)
    return [tracer.comparisons.get(part) or Link(part, text, line) for part in parts]
