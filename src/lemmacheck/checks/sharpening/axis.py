"""What `sharpen` moves along: a scalar variable of a claim, or a number that is written in it."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from flint import fmpq

from lemmacheck.checks.searching import first_statements
from lemmacheck.checks.sharpening.scale import DIGITS, Decimals, Scale
from lemmacheck.core import limits
from lemmacheck.core.graph import ancestors, inputs
from lemmacheck.core.pace import Spent
from lemmacheck.core.primitives import balls
from lemmacheck.core.statement import Assumption, Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.graphs.values import settled, to_float
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import read_number
from lemmacheck.search.algebra import Algebra
from lemmacheck.search.rounding import significant
from lemmacheck.trace.literals import Literal, Substitution
from lemmacheck.trace.reader import Reader, ReadOptions

Bound = Fraction | None


def _numbers(words: str) -> list[Fraction]:
    return [Fraction(word) for word in words.split()]


_SHARES = _numbers("1/2 1/10 9/10 1/4 3/4 1/100 99/100 1e-6 0.999999 0 1")
_DISTANCES = _numbers("1 10 1/10 3 1/2 1e3 1e-3 1e6 0")
_FACTORS = _numbers("1 1/2 2 1/10 10")


@dataclass(frozen=True)
class Axis:
    name: str
    reader: Callable[[Fraction], Reader]
    """Reads the claim at one value."""
    scale: Scale
    survey: list[Fraction]
    """The values to look at first, the most telling first."""
    lo: Bound = None
    hi: Bound = None
    """No value beyond these is tried."""
    literal: Literal | None = None
    wider: tuple[Fraction, ...] = ()
    """More values, for when the survey shows no turn."""


def axis_of(claim: Claim, wanted: str, effort: Effort) -> Axis:
    """`wanted` is a variable, a number such as "3", or one of equal numbers, as in "3:2" or "3:1,2"."""
    reader = Reader(claim)
    chosen = None if wanted in claim.domains else _choose(reader, wanted)
    statements = first_statements(reader, effort)
    return along_literals(reader, chosen, statements, effort) if chosen else _along_variable(claim, wanted, statements)


def _choose(reader: Reader, wanted: str) -> list[Literal]:
    claim, written = reader.claim, reader.literals()
    number, _, which = wanted.partition(":")
    try:
        value = read_number(number.replace(" ", ""))
    except (ArithmeticError, ValueError):
        value = None
    if not (equal := [literal for literal in written if literal.value == value]):
        numbers = ", ".join(dict.fromkeys(point_text.number(literal.value) for literal in written)) or "none"
        raise ClaimError(
            f"{claim.name} has no {'variable' if value is None else 'number'} {number!r}. Name a scalar among "
            f"its variables ({', '.join(claim.domains) or 'none'}), or a number that is written in it ({numbers})."
        )
    places = {str(k): literal for k, literal in enumerate(equal, 1)}
    picks = which.split(",") if which or len(equal) > 1 else ["1"]
    if not set(picks) <= set(places):
        listed = "".join(f"\n  {number}:{k}  line {x.node.lineno}: {x.marked()}" for k, x in places.items())
        together = f", or several that move together, as in {number}:1,2" if len(equal) > 1 else ""
        raise ClaimError(f"{wanted} does not say which {number} of {claim.name} is meant. Pick one{together}:{listed}")
    return [literal for k, literal in places.items() if k in picks]


def _along_variable(claim: Claim, name: str, statements: list[Statement]) -> Axis:
    found = [(statement, v) for statement in statements for v in statement.variables if v.name == name]
    if arrays := [v.shape for _, v in found if v.shape]:
        scalars = [n for n in claim.domains if not any(v.shape for v in found[0][0].variables if v.name == n)]
        raise ClaimError(
            f"{name} is an array, of shape {arrays[0]}, and sharpen moves along one scalar. Name a scalar variable "
            f"({', '.join(scalars) or 'there is none'}), or a number that is written in the claim, such as a bound."
        )
    sizes = [Fraction(statement.sizes[name]) for statement in statements if name in statement.sizes]
    whole = bool(sizes) or any(v.integer for _, v in found)

    def reader(value: Fraction) -> Reader:
        return Reader(claim, ReadOptions(fixed={name: int(value) if whole else value}))

    scale = Scale() if whole else Decimals()
    if sizes or not found:
        ends = min(sizes, default=None), max(sizes, default=None)
        return Axis(name, reader, scale, list(dict.fromkeys(sizes)), *ends)
    lows, highs = zip(*((_constant(s, v.lo, math.ceil), _constant(s, v.hi, math.floor)) for s, v in found))
    lo = None if None in lows else min(x for x in lows if x is not None)
    hi = None if None in highs else max(x for x in highs if x is not None)
    return Axis(name, reader, scale, _spread(lo, hi, whole=whole), lo, hi)


def _constant(statement: Statement, bound: int | None, inward: Callable[[Fraction], int]) -> Bound:
    """A bound that depends on no variable, or a decimal just inside it; otherwise None."""
    if bound is None or inputs(statement.nodes, ancestors(statement.nodes, [bound])):
        return None
    if type(value := settled(statement.nodes, [bound])[0]) is fmpq:
        return balls.fraction(value)
    return significant(Fraction(x), DIGITS, inward) if math.isfinite(x := to_float(value)) else None


def _spread(lo: Bound, hi: Bound, *, whole: bool) -> list[Fraction]:
    if lo is not None and hi is not None:
        values = [lo + (hi - lo) * share for share in _SHARES]
        if hi - lo > 100:
            values += _spread(lo, None, whole=whole)
    elif (bound := hi if lo is None else lo) is not None:
        values = [bound + (1 if hi is None else -1) * distance for distance in _DISTANCES]
        values += _spread(None, None, whole=whole) if abs(bound) > 10 else []
    else:
        values = [sign * distance for distance in _DISTANCES for sign in (1, -1)]
    values = [Fraction(round(x)) if whole else x if x in (lo, hi) else significant(x, DIGITS) for x in values]
    return [x for x in dict.fromkeys(values) if (lo is None or lo <= x) and (hi is None or x <= hi)]


def along_literals(original: Reader, chosen: list[Literal], statements: list[Statement], effort: Effort) -> Axis:
    """Along numbers of one value that are written in a claim, and move together."""
    substitution, start = Substitution(original.claim, original.declaration, chosen), chosen[0].value

    def read_at(value: int | Fraction) -> Reader:
        return Reader(original.claim, ReadOptions(literals=(substitution, value)))

    # A shape, an index or a loop count cannot be read with a fraction in its place.
    between = read_at(start + Fraction(1, 64))
    with suppress(Spent, TooLarge):
        for statement in statements[:3]:
            between.read(statement.sizes, lambda steps: effort.spend(0))
    whole = start.denominator == 1 and bool(between.malformed or any(x.bounds_integers for x in chosen))
    wider = tuple(_spread(None, None, whole=whole))
    if not whole:
        survey = [start * factor for factor in _FACTORS] if start else list(wider[:6])
        return Axis(substitution.name, read_at, Decimals(), survey, literal=chosen[0], wider=wider)
    survey = [start + step for step in (0, 1, -1, 2, 4, 8, 16)]
    # Where it sets a size, reading takes as long as the number is large.
    span = limits.SIZE_SPAN if between.malformed else None
    lo, hi = (None, None) if span is None else (start - span, start + span)
    wider = tuple(x for x in wider if span is None or abs(x - start) <= span)
    return Axis(substitution.name, lambda x: read_at(int(x)), Scale(), survey, lo, hi, chosen[0], wider)


def restricted(statement: Statement, name: str, lo: Bound, hi: Bound) -> Statement:
    """The statement for those values of a variable that lie between two bounds."""
    if name in statement.sizes:
        size = statement.sizes[name]
        inside = (lo is None or lo <= size) and (hi is None or size <= hi)
        return statement if inside else replace(statement, vacuous=True)
    if not any(v.name == name for v in statement.variables):
        return statement
    graph, x = Algebra(statement.nodes), next(v.node for v in statement.variables if v.name == name)
    added = [] if lo is None else [Assumption(graph.op("le", graph.number(lo), x), f"{name} >= {lo}", 0)]
    added += [] if hi is None else [Assumption(graph.op("le", x, graph.number(hi)), f"{name} <= {hi}", 0)]
    return replace(statement, nodes=tuple(graph.nodes), assumptions=(*statement.assumptions, *added))
