"""Running a claim under the tracer, at one choice of sizes."""

import ast
import inspect
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from types import FunctionType, MappingProxyType
from typing import Any

from lemmacheck.core.graph import INT
from lemmacheck.core.statement import Link, Statement, Variable
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language.claim import Claim
from lemmacheck.language.domains import Domain
from lemmacheck.trace.calls import exact_function, follow
from lemmacheck.trace.captured import declared
from lemmacheck.trace.source import Source, definition, source_of
from lemmacheck.trace.tracer import CURRENT, Inadmissible, NeedsSize, Tracer, is_users, place
from lemmacheck.trace.value import Traced
from lemmacheck.trace.variables import declare
from lemmacheck.trace.vocabulary.notation import Chain, relation

REMEDY = " Make this line run for all values of the variables."
_WRAPPERS = (inspect.getfile(contextmanager), inspect.getfile(cached_property))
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


def earlier_variables(domain: Callable[..., Any], name: str, known: Mapping[str, Any]) -> dict[str, Any]:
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
    """Reads one claim, leaving out the hypotheses whose text and line are in `dropped`."""

    fixed: Mapping[str, Any] = MappingProxyType({})
    """Scalar variables that are read as constants. Their bounds stay as hypotheses, and points leave them out."""

    def __init__(self, claim: Any, dropped: Collection[tuple[str, int]] = ()) -> None:
        if not isinstance(claim, Claim):
            raise ClaimError(f"{claim!r} is not a claim. Put @forall(...) above the function.")
        self.claim, self.dropped = claim, dropped
        self.steps = 0
        """The work of all traces so far."""
        self._line = claim.line
        self._repeatable = False

    def read(self, sizes: Sizes, watch: Watch = lambda steps: None) -> Statement | UnknownSize | None:
        """The statement at these sizes; None if no point is admissible there."""
        with self.located():
            result, saw_state = self._trace(sizes, watch)
            if saw_state and isinstance(result, Statement) and not self._repeatable:
                if self._trace(sizes, watch)[0] != result:
                    raise ClaimError(
                        f"{self.claim.name} says something else each time it runs. A claim must be a function of its "
                        "variables alone: take out the counter, the cache or the randomness."
                    )
                self._repeatable = True
            return result

    def at(self, point: Mapping[str, Any], watch: Watch = lambda steps: None) -> Statement | None:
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

    def _domains(self) -> Iterator[tuple[str, Any, int]]:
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
        tracer = Tracer(follow, watch, self.dropped)
        token = CURRENT.set(tracer)
        try:
            return self._run(tracer, sizes), tracer.saw_state
        except Inadmissible:
            return None, False
        except NeedsSize as need:
            return _question(tracer, need.names), False
        except Exception as error:
            error.add_note(_at(sizes))
            raise
        finally:
            self.steps += int(tracer.steps)
            CURRENT.reset(token)

    def _run(self, tracer: Tracer, sizes: Sizes) -> Statement:
        values: dict[str, Any] = {}
        variables: list[Variable] = []
        for name, domain, line in self._domains():
            if callable(domain):
                domain = follow(domain)(**earlier_variables(domain, name, values))
            if not isinstance(domain, Domain):
                raise ClaimError(
                    f"The domain of {name} is {domain!r}. Use reals(...), integers(...), simplex(n) or the like."
                )
            values[name], variable = declare(name, domain, line, self.fixed.get(name, sizes.get(name)))
            variables += [variable] if variable else []
        self._line = self.claim.line
        result = exact_function(self.claim.function, is_claim=True)(**values)
        if tracer.failure:
            raise tracer.failure
        text, self._line = tracer.returned or ("", self.claim.line)
        conclusion = relation(result, f"The result of {self.claim.name}")
        is_chain = isinstance(result, Chain)
        links = result.links if is_chain else _conjuncts(tracer, conclusion.node, text, self._line)
        nodes = tracer.nodes
        nothing = tracer.compared_nothing and all(
            nodes[k.node].op == "const" and all(nodes[k.node].param) for k in links
        )
        return Statement(
            tuple(nodes),
            tuple(name for name in values if name not in self.fixed),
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
    inner = path.relative_to(_PACKAGE).parts[0] == "core" or path.stem in _BOOKKEEPING
    return inner or isinstance(error, AssertionError | NameError | NotImplementedError | ImportError)


def _explain(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, TypeError) and "unexpected keyword argument" in text:
        text = (
            f"The option {text.rpartition('argument ')[2]} is not read here. Leave it out, or write the step by hand."
        )
    elif not isinstance(error, ClaimError):
        text = f"{type(error).__name__}: {text.rstrip('. ')}.{REMEDY}"
    return " ".join([text, *getattr(error, "__notes__", [])]).strip()


def _question(tracer: Tracer, names: Collection[str]) -> UnknownSize:
    """About the earliest of `names`, or about an integer that its bounds depend on."""
    name = next(name for name in tracer.sizable if name in names)
    limits = []
    for node in tracer.sizable[name]:
        try:
            limits.append(None if node is None else Traced(node, INT).concrete("{}"))
        except NeedsSize as need:
            return _question(tracer, need.names)
        except ClaimError:  # it depends on a real variable, so it is left to the hypothesis that states it
            limits.append(None)
    return UnknownSize(name, *limits)


def _conjuncts(tracer: Tracer, conclusion: int, text: str, line: int) -> list[Link]:
    """The comparisons that must all hold, as far as the conclusion comes apart into them."""
    links, pending = {}, [conclusion]
    while pending:
        position = pending.pop()
        op, args, shape, param, *_ = tracer.nodes[position]
        whole = op == "pick" and len(set(param)) == prod(tracer.nodes[args[0]].shape)
        if prod(shape) and (op in ("and", "all", "join") or whole):
            pending += reversed(args)
        else:
            links[position] = tracer.comparisons.get(position) or Link(position, text, line)
    return list(links.values())
