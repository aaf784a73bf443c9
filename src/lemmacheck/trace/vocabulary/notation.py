"""lemmacheck's own words, inside a claim."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from lemmacheck.core.graph import BOOL, REAL, Body, Kind, Shape, ancestors, descendants
from lemmacheck.core.statement import Assumption, Link
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.graphs.builder import Builder
from lemmacheck.language.domains import KINDS, Domain
from lemmacheck.language.notation import COMPARISONS
from lemmacheck.trace.effects import FUNCTION
from lemmacheck.trace.registry import Site, reads
from lemmacheck.trace.scalars import as_python, chosen
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, infinite, lift
from lemmacheck.trace.vocabulary.operators import compare
from lemmacheck.trace.vocabulary.partial_arrays import Selection, Uneven
from lemmacheck.trace.vocabulary.reductions import every

_LARGEST_EXPONENT = 10_000


def parse_number(text: str) -> Fraction:
    try:
        if abs(int(text.lower().partition("e")[2] or 0)) > _LARGEST_EXPONENT:
            raise TooLarge(f"The exponent of {text} passes {_LARGEST_EXPONENT:,}. Write it as a power of 10.")
        return Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise ClaimError(f'{text!r} is not a number. Write it like "0.3", "1e-9" or "1/3".') from None


@reads("lemmacheck.language.notation.exact")
def exact(number: object) -> Any:
    current().saw_fraction = True
    if isinstance(number, list | tuple):
        return lift([exact(entry) for entry in number])
    return parse_number(number) if isinstance(number, str) else chosen(lift(number), [number])


def relation(value: object, role: str) -> Traced:
    """A value as an array of truths; `role` says what it is to the claim."""
    if isinstance(value, Uneven):
        value = value.values
    if isinstance(value, Selection) and value.values.kind == BOOL:
        return lift(value.holds)
    if isinstance(value, list | tuple) and value:
        return every([every(relation(part, role)) for part in value])
    if isinstance(value, list | tuple):
        return lift(np.zeros(0, bool))
    if isinstance(value, Traced | bool | np.bool_ | np.ndarray) and lift(value).kind == BOOL:
        return lift(value)
    if value is None:
        found, remedy = "None", "Return a comparison, such as `return left <= right`."
    elif isinstance(value, Traced | int | Fraction | float):
        found, remedy = "a number", "Compare it with something, as in `slack >= 0`."
    else:
        found, remedy = f"a {type(value).__name__}", "Use a comparison; wrap a generator of them in all(...)."
    raise ClaimError(f"{role} is {found}, which is not a relation. {remedy}")


@reads("lemmacheck.language.notation.assume", sited=True)
def assume(site: Site, relation_: object) -> None:
    tracer, text = current(), site.args[0] if site.args else "assume(...)"
    tracer.effects.forbid_in_branch("assume")
    if (text, site.line) not in tracer.dropped:
        tracer.suppose(Assumption(relation(relation_, f"The hypothesis {text}").node, text, site.line))


class Chain(Traced):
    """The relation that all the links hold."""

    __slots__ = ("ends", "links")
    links: list[Link]
    ends: Link | None


def _link(op: str, left: object, right: object, texts: tuple[str, str], line: int) -> Link:
    result = lift(compare(op, lift(left), lift(right), texts, line, keep_sides=True))
    return current().comparisons.get(result.node) or Link(result.node, f"{texts[0]} {op} {texts[1]}", line)


@reads("lemmacheck.language.notation.chain", sited=True)
def chain(site: Site, *terms: Any) -> Chain:
    values, ops = terms[::2], terms[1::2]
    if len(terms) < 3 or len(terms) % 2 == 0 or not all(isinstance(op, str) and op in COMPARISONS for op in ops):
        raise ClaimError(f'chain takes terms with one of {" ".join(COMPARISONS)} between them: chain(a, "<=", b).')
    texts = site.args[::2] or tuple(f"term {k + 1}" for k in range(len(values)))
    lines = site.lines[1::2] or [site.line] * len(ops)
    links = [_link(op, values[k], values[k + 1], (texts[k], texts[k + 1]), lines[k]) for k, op in enumerate(ops)]
    result = Chain(relation([Traced(link.node, BOOL) for link in links], "A link").node, BOOL)
    result.links, result.ends = links, None
    signs = set(ops) - {"=="}
    shapes = {lift(value).shape for value in values} - {()}
    if len(ops) > 1 and (signs <= {"<", "<="} or signs <= {">", ">="}) and len(shapes) <= 1 and (0,) not in shapes:
        result.ends = _link(min(signs, key=len, default="=="), values[0], values[-1], (texts[0], texts[-1]), site.line)
    return result


def bind(op: str, f: Callable[..., object], variables: Sequence[tuple[Shape, Kind]], *own: Traced) -> int:
    """The node of a scalar binder with these arguments of its own. `f` is read at new variables of these shapes."""
    tracer = current()
    with tracer.effects.branch(FUNCTION, None):
        # Named by depth, so that the same function at the same values is the same node.
        depth = len(tracer.effects.branches)
        bound = [
            Traced(tracer.add("input", (), shape, ("argument", depth, k, kind), kind), kind)
            for k, (shape, kind) in enumerate(variables)
        ]
        positions = tuple(x.node for x in bound)
        result = lift(f(*map(as_python, bound)))
    body, captured = _extract(result.node, positions)
    return tracer.operation(op, (*(x.node for x in own), *captured), (), body)


def _extract(result: int, bound: tuple[int, ...]) -> tuple[Body, list[int]]:
    """The part of the graph between the `bound` variables and `result`, and the nodes that it needs from the rest."""
    tracer, builder = current(), Builder()
    nodes, outside = tracer.nodes, tracer.closed.setdefault(bound, set())
    order = ancestors(nodes, [result], stop=outside)
    inside = descendants(nodes, order, bound)
    outside |= set(order) - inside
    needed = [arg for i in order if i in inside for arg in nodes[i].args] + [result]
    captured = list(dict.fromkeys(i for i in needed if i not in inside))
    copies = {i: builder.add("input", (), nodes[i].shape, k, nodes[i].kind) for k, i in enumerate([*bound, *captured])}
    (copy,) = builder.copy(nodes, [result], copies)
    return Body(tuple(builder.nodes), copy, len(bound)), captured


def _on_an_interval(op: str, f: Callable[..., object], lo: object, hi: object) -> object:
    if infinite(lo) or infinite(hi):
        raise ClaimError(f"{op} needs finite ends. Make the end a variable of the claim, or change the variable.")

    def scalar(value: object) -> Traced:
        if (x := lift(value)).shape:
            raise ClaimError(f"{op} takes a scalar function between scalar ends. Loop over the entries of an array.")
        return x

    node = bind(op, lambda x: scalar(current().follow(f)(x)), [((), REAL)], scalar(lo), scalar(hi))
    return as_python(Traced(node, REAL))


reads("lemmacheck.language.notation.root")(lambda f, lo, hi: _on_an_interval("root", f, lo, hi))
reads("lemmacheck.language.notation.integral")(lambda f, lo, hi: _on_an_interval("integral", f, lo, hi))


def _domain(kind: str) -> Callable[..., Domain]:
    def domain(site: Site, *args: object, **options: object) -> Domain:
        return Domain(kind, args, options, dict(site.keywords))

    return reads(f"lemmacheck.language.domains.{kind}", sited=True)(domain)


DOMAINS = {_domain(kind) for kind in KINDS}
