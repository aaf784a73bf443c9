"""Ledgers of format 1, which hold digests of a claim's values at a few points in place of its source.

They keep guarding until `record` migrates them. All that their digests rest on is here and must never change: the
recipe for the points, how a point is put into a domain, and the text that is hashed. None of it depends on how the
search encodes a domain.
"""

import hashlib
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike

from lemmacheck.core.exact import BALLS, ExactProgram, Values, convert
from lemmacheck.core.graph import Node, ancestors, inputs
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.record import Floats, entries
from lemmacheck.core.statement import Point, Statement, Variable, flat
from lemmacheck.graphs.values import settled
from lemmacheck.language.claim import Claim
from lemmacheck.project.ledger import files
from lemmacheck.project.ledger.files import Fields, typed
from lemmacheck.project.ledger.slices import labellings
from lemmacheck.trace.reader import Reader, Sizes, UnknownSize

Probe = tuple[int, Point]
"""The number of a draw of the recipe, and the values that stand in place of drawn ones: every scalar integer."""
Group = dict[str, str]
"""The text of each hypothesis or link, by its digest. Only the digest under "all" decides."""


@dataclass(frozen=True)
class Digests:
    fields: Fields
    """As the ledger has them."""
    probes: list[Probe]
    variables: dict[str, str]
    """For each, the digest of its domain, a space, and its text."""
    hypotheses: Group
    conclusion: Group

    @classmethod
    def parsed(cls, record: Fields) -> "Digests":
        def texts(name: str) -> dict[str, str]:
            return {key: typed(text, str) for key, text in typed(record[name], dict).items()}

        pairs = (typed(pair, list) for pair in typed(record["points"], list))
        probes = [(typed(draw, int), dict(files.point(at))) for draw, at in pairs]
        groups = [texts(name) | {"all": texts(name)["all"]} for name in ("hypotheses", "conclusion")]
        kept = {name: record[name] for name in ("domains", "hypotheses", "conclusion", "points")}
        return cls(kept, probes, texts("domains"), *groups)

    def changes(self, claim: Claim) -> list[str]:
        """Lines that say how a claim differs from the recorded one at the stored points; none if it does not."""
        if not (candidates := labellings(self.variables, claim.domains)):
            return [f"its variables were ({', '.join(self.variables)}), and are now ({', '.join(claim.domains)})"]
        try:
            domains, hypotheses, conclusion = _measured(Reader(claim), self.probes, labels := candidates[0])
        except _Unreachable as reason:
            return [str(reason)]
        for name, label in labels.items():
            (before, _, was), (after, _, now) = self.variables[label].partition(" "), domains[name].partition(" ")
            if before != after:  # the points lie inside the domains, so all other values have moved with this one
                return _contrast(f"the domain of {name} has changed", {before: was}, {after: now})
        lines = []
        for what, old, new in (
            ("the hypotheses have changed", self.hypotheses, hypotheses),
            ("the conclusion has changed", self.conclusion, conclusion),
        ):
            lines += _contrast(what, old, new) if old["all"] != new["all"] else []
        return lines


def _contrast(what: str, old: Group, new: Group) -> list[str]:
    before, after = ([text for key, text in a.items() if key not in b] for a, b in ((old, new), (new, old)))
    if after and before == after:
        return [f"{what}: this reads as before, but has other values", *(f"  {text}" for text in after)]
    come, gone = ("now", "was") if before and after else ("new", "gone")
    return [what, *(f"  {gone}: {text}" for text in before), *(f"  {come}: {text}" for text in after)]


# What a claim says at the stored points

_PRECISIONS = (256, 1024, 4096)
_NUMBERS_AND_SIGNS = re.compile(r"(?<![\w.])\.?\d[\w.]*|[<>=!]=?|[-+*/%~|]")
_Reading = tuple[str, str, set[str]]
"""A "domain", a "hypothesis" or a "link"; its variable or its source text; and what it comes to at one point."""


class _Unreachable(Exception):
    """A stored point no longer fits the claim."""


def _measured(reader: Reader, probes: list[Probe], labels: Mapping[str, str]) -> tuple[dict[str, str], Group, Group]:
    """The domains, the hypotheses and the conclusion of a claim, as a ledger of format 1 would hold them."""
    found: dict[tuple[str, str], set[str]] = {}
    prober = None
    for number, (draw, at) in enumerate(probes):
        if prober is None or any(at.get(labels[name]) != n for name, n in prober.statement.sizes.items()):
            prober = _Prober(reader, at, labels)
        for part, text, lines in prober.read(draw, at):
            found.setdefault((part, text), set()).update(f"{number} {line}" for line in lines)
    bounds = prober.statement.assumptions if prober else ()
    texts = {name: ", ".join(h.text for h in bounds if h.variable == name) or f"any {name}" for name in labels}
    domains = {name: f"{_digest(found.get(('domain', name), ()))} {texts[name]}" for name in labels}
    return domains, _group(found, "hypothesis"), _group(found, "link")


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def _group(found: dict[tuple[str, str], set[str]], wanted: str) -> Group:
    parts = {text: lines for (part, text), lines in found.items() if part == wanted}
    texts = {_digest(lines): textwrap.shorten(text, 160, placeholder=" ...") for text, lines in parts.items()}
    return texts | {"all": _digest(set().union(*parts.values()))}


class _Prober:
    """Reads a claim at the sizes of one point, and at any number of draws."""

    def __init__(self, reader: Reader, at: Point, labels: Mapping[str, str]) -> None:
        sizes: Sizes = {}
        self.labels, self.questions = labels, dict[str, UnknownSize]()
        while isinstance(answer := reader.read(sizes), UnknownSize):
            name, value = answer.name, at.get(labels[answer.name])
            if type(value) is not int:
                raise _Unreachable(f"the domain of {name} has changed: it was not one of whole numbers")
            if (answer.lo is not None and value < answer.lo) or (answer.hi is not None and value > answer.hi):
                raise _Unreachable(f"the domain of {name} has changed: it no longer holds {name} = {value}")
            sizes[name], self.questions[name] = value, answer
        if answer is None:
            where = ", ".join(f"{name} = {value}" for name, value in sizes.items()) or "any point"
            raise _Unreachable(f"the hypotheses have changed: they are no longer met at {where}")
        self.statement = answer
        self.program = ExactProgram(answer.nodes, answer.relations)

    def read(self, draw: int, at: Point) -> list[_Reading]:
        point: Point = dict(self.statement.sizes)
        with np.errstate(all="ignore"):
            for v in self.statement.variables:
                if (given := at.get(self.labels[v.name])) is None:
                    given = _drawn(self.statement, v, f"{draw}:{self.labels[v.name]}", draw >= _PLAIN_DRAWS, point)
                elif np.shape(np.array(given, dtype=object)) != v.shape and (v.size or flat(given)):
                    raise _Unreachable(f"the domain of {v.name} has changed: its shape is now {v.shape}")
                point[v.name] = given
        for bits in _PRECISIONS:
            with balls.precision(bits, ties=True):
                writer = _Writer(self.statement.nodes, self.program.at(point))
                readings = list(self._readings(writer, point))
            if writer.sharp:
                break
        return readings

    def _readings(self, writer: "_Writer", point: Point) -> Iterator[_Reading]:
        statement, nodes, domains = self.statement, self.statement.nodes, {}
        for name, question in self.questions.items():
            lo, hi = (["-" if end is None else writer.number(end)] for end in (question.lo, question.hi))
            domains[name] = f"integers () {lo} {hi} []"
        for v in statement.variables:
            lo, hi = (end.written(writer, v) if end else ["-"] for end in _box(statement, v))
            # A member shows what no bound does: the radius of a ball, the direction of a monotone sequence.
            member = [] if v.kind in ("reals", "integers") else entries(convert(point[v.name]))
            domains[v.name] = f"{v.kind} {v.shape} {lo} {hi} {list(map(writer.number, member))}"
        for hypothesis in statement.assumptions:
            if hypothesis.variable is None:
                constant = nodes[hypothesis.node].op == "const"
                clauses = {_outline(hypothesis.text)} if constant else writer.clauses(hypothesis.node)
                yield "hypothesis", hypothesis.text, clauses
            elif hypothesis.variable in self.questions and inputs(nodes, ancestors(nodes, [hypothesis.node])):
                domains[hypothesis.variable] += "".join(sorted(writer.clauses(hypothesis.node)))
        for link in statement.links:
            text = f"{link.sides[0].text} {link.op} {link.sides[1].text}" if link.sides else link.op
            yield "link", text, writer.clauses(link.node)
        yield from (("domain", name, {domain}) for name, domain in domains.items())


def _outline(text: str) -> str:
    """A hypothesis on sizes alone is settled while the claim is read, and leaves only its text to go by."""
    return " ".join(sorted(_NUMBERS_AND_SIGNS.findall(text.replace(">", "<"))))


# Exact points from a number: a standard hash and the four operations on floats, which are the same on every machine

_SCALES = (1.0, 1 / 16, 16.0, 1.0, 1 / 1024, 1024.0)
_PLAIN_DRAWS = 2
"""The first draws keep every variable at the scale of 1."""


@dataclass(frozen=True)
class _End:
    """One end of the box that a point is drawn from: a node or a number."""

    node: int | None
    is_open: bool
    is_upper: bool
    number: int = 0

    def values(self, of: Callable[[int], Any], v: Variable) -> Any:
        """For whole numbers, the last one inside."""
        values = fmpq(self.number) if self.node is None else of(self.node)
        return _entrywise(self._inward, values) if v.integer else values

    def _inward(self, x: balls.Number) -> balls.Number:
        sign = 1 if self.is_upper != self.is_open else -1  # rounds down, or up
        whole = BALLS.rules["floor"](x * sign if balls.has_value(x) else x)
        return whole * sign + sign * self.is_open if balls.has_value(whole) else whole

    def written(self, writer: "_Writer", v: Variable) -> list[str]:
        numbers = np.array(_entrywise(writer.number, self.values(writer.values.__getitem__, v)), dtype=object)
        texts = list(np.broadcast_to(numbers, v.shape).flat)
        return ["open", *texts] if self.is_open and not v.integer else texts


def _box(statement: Statement, v: Variable) -> tuple[_End | None, _End | None]:
    """From the hypotheses that compare the variable itself with a bound."""
    if v.kind == "ball":
        return _End(None, False, False, -1), _End(None, False, True, 1)
    ends: dict[bool, _End] = {}
    for op, args, *_ in _conditions(statement, v):
        if op in ("lt", "le") and v.node in args:
            is_upper = args[0] == v.node
            ends[is_upper] = _End(args[is_upper], op == "lt", is_upper)
    return ends.get(False), ends.get(True)


def _conditions(statement: Statement, v: Variable) -> list[Node]:
    return [statement.nodes[h.node] for h in statement.assumptions if h.variable == v.name]


def _drawn(statement: Statement, v: Variable, seed: str, scaled: bool, earlier: Point) -> object:
    """A value of a variable, inside its domain unless that is empty."""

    def value(node: int) -> Any:
        return settled(statement.nodes, [node], earlier)[0]

    words = np.frombuffer(hashlib.shake_128(seed.encode()).digest(2 * v.size + 2), "<u2")
    scale = _SCALES[words[0] % len(_SCALES)] if scaled else 1.0
    lo, hi = (_floats(end.values(value, v)).clip(-1e300, 1e300) if end else None for end in _box(statement, v))
    floats = _placed(((words[1:] + 0.5) / 65536).reshape(v.shape), scale, lo, hi, integer=v.integer)
    raw = np.array(list(map(int if v.integer else Fraction, np.ravel(floats).tolist())), dtype=object).reshape(v.shape)
    if v.kind == "simplex" and v.size:
        raw = raw / raw.sum(-1, keepdims=True)
    elif v.kind == "psd" and v.size:
        factor = raw * np.tri(v.shape[-1], dtype=int)
        raw = factor @ np.swapaxes(factor, -1, -2)
    elif v.kind == "monotone":
        falls = any(h.variable == v.name and h.text.endswith("never rises") for h in statement.assumptions)
        raw = np.sort(raw)[..., :: -1 if falls else 1]
    elif v.kind == "ball" and v.size:
        (condition,) = _conditions(statement, v)
        within = next(node for node in (condition, *(statement.nodes[k] for k in condition.args)) if node.op == "le")
        raw = _entrywise(partial(_in_ball, value(within.args[1])), raw, (raw * raw).sum(-1, keepdims=True))
    return raw.tolist()


def _in_ball(squared_radius: balls.Number, x: Fraction, squared_norm: Fraction) -> Fraction:
    """What is irrational is rounded towards zero, which keeps it in the ball."""
    root = BALLS.rules["sqrt"]
    with balls.precision(_PRECISIONS[0]):
        y = balls.rational(x) * root(squared_radius) / root(balls.rational(max(Fraction(1), squared_norm)))
        return balls.fraction(y) if type(y) is fmpq else Fraction(float(_floats(y)) * (1 - 2**-40))


def _floats(value: ArrayLike) -> Floats:
    """A rational is cut to 53 bits, and not rounded."""
    with balls.precision(53):
        found = [0.0 if x is balls.UNDEFINED else float(arb(x)) for x in entries(value)]
    return np.nan_to_num(np.array(found, dtype=np.float64)).reshape(np.shape(value))


def _placed(u: Floats, scale: float, lo: Floats | None, hi: Floats | None, *, integer: bool) -> Floats:
    """From (0, 1) into the bounds. Between two, a small scale leans to the lower and a large one to the upper."""
    if lo is not None and hi is not None:
        x = lo + (hi - lo + integer) * (u * scale / (u * scale + (1 - u)))
    elif lo is not None:
        x = lo + (8 if integer else 2) * scale * u
    elif hi is not None:
        x = hi + integer - (8 if integer else 2) * scale * u
    else:
        x = (8 if integer else 2) * scale * (2 * u - 1)
    return np.floor(x) if integer else x


# A relation at one point, written out with the values of its sides, in a form that rewording does not change

_KEPT_BITS = 100
_SPARE_BITS = 40
"""Known beyond those that are kept, so that two computations of a number round apart once in 2**40 times."""
_OFF_GRID = fmpq(1_234_567_891, 1_000_000_007)
"""A factor that moves round numbers away from the places where rounding turns."""

_COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}
_CONNECTIVES = {"and": "and", "all": "and", "or": "or", "any": "or"}
_RELATIONS = {*_COMPARISONS, *_CONNECTIVES, "not"}
_OPPOSITES = {"<": "<=", "<=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}


@dataclass(frozen=True, slots=True)
class _Formula:
    """An "and" or an "or" of `parts`; or a comparison of `terms`."""

    op: str
    terms: tuple[str, ...] = ()
    parts: frozenset["_Formula"] = frozenset()

    def __str__(self) -> str:
        terms = sorted(self.terms) if self.op in ("==", "!=") else self.terms
        return f"{self.op}({' '.join(terms or sorted(set(map(str, self.parts))))})"

    def split(self, op: str) -> Iterable["_Formula"]:
        return self.parts if self.op == op else [self]

    def negated(self) -> "_Formula":
        if self.op not in _OPPOSITES:
            return _Formula("not", (str(self),))
        return _Formula(_OPPOSITES[self.op], self.terms[::-1], frozenset(part.negated() for part in self.parts))


def _joined(op: str, *formulas: _Formula) -> _Formula:
    parts = frozenset(part for formula in formulas for part in formula.split(op))
    return next(iter(parts)) if len(parts) == 1 else _Formula(op, parts=parts)


def _entrywise(function: Callable[..., object], *arrays: object) -> Any:
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


class _Writer:
    """Writes out the values of one run of a graph. Use it at the precision of that run."""

    def __init__(self, nodes: Sequence[Node], values: Values) -> None:
        self.nodes, self.values = nodes, values
        self.sharp = True
        """Every number so far was known to all the bits that are kept."""
        self._formulas: dict[int, object] = {}

    def number(self, x: balls.Number) -> str:
        if x is balls.UNDEFINED:
            return "undefined"
        x = arb(x) * _OFF_GRID
        if x.is_finite() and x.rel_accuracy_bits() >= _KEPT_BITS + _SPARE_BITS and not x.is_zero():
            mantissa, exponent = map(int, x.mid().man_exp())
            excess = mantissa.bit_length() - _KEPT_BITS
            return f"{(mantissa << _KEPT_BITS) >> (excess + _KEPT_BITS):x}p{exponent + excess:x}"
        if x.is_finite() and x.contains(0) and balls.tied(x, 0):
            return "0"
        self.sharp = False
        return "unknown"

    def clauses(self, relation: int) -> set[str]:
        """The parts of a relation that must all be true."""
        order, pending = set(), [relation]
        while pending:
            if (position := pending.pop()) not in order and position not in self._formulas:
                order.add(position)
                pending += self.nodes[position].args if self._joins_relations(self.nodes[position]) else ()
        for position in sorted(order):
            self._formulas[position] = self._formula(position)
        return {str(part) for formula in entries(self._formulas[relation]) for part in formula.split("and")}

    def _joins_relations(self, node: Node) -> bool:
        if node.op == "eq":
            return all(self.nodes[arg].op in _RELATIONS for arg in node.args)
        return node.op in _CONNECTIVES or node.op in ("not", "pick", "join", "where", "guard")

    def _formula(self, position: int) -> object:
        node = self.nodes[position]
        if node.op == "const":
            return _entrywise(lambda truth: _Formula("and" if truth else "or"), self.values[position])
        if self._joins_relations(node):
            parts = [self._formulas[arg] for arg in node.args]
            if node.op in ("pick", "join"):
                return PRIMITIVES[node.op].exactly(node, BALLS.rules)(*parts)
            if node.op in ("all", "any"):
                join = np.frompyfunc(partial(_joined, _CONNECTIVES[node.op]), 2, 1)
                return join.reduce(np.asarray(parts[0]), axis=node.param)
            if node.op in _RELATIONS - {"eq"}:
                return _entrywise(_Formula.negated if node.op == "not" else partial(_joined, node.op), *parts)
        else:
            sides = node.args if node.op in _COMPARISONS else [position]
            parts = [_entrywise(self.number, self.values[side]) for side in sides]
        op = _COMPARISONS.get(node.op, "truth")
        return _entrywise(lambda *terms: _Formula(op, tuple(map(str, terms))), *parts)
