"""What a claim says at one stored point: the values of its bounds, of its hypotheses and of its conclusion."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lemmacheck import points
from lemmacheck.evaluate.exact import ExactProgram, Values, convert
from lemmacheck.graph import ancestors, inputs
from lemmacheck.ledger import recipe
from lemmacheck.ledger.formulas import Writer
from lemmacheck.primitives import balls
from lemmacheck.primitives.record import entries
from lemmacheck.statement import Link, Point, Statement, Variable
from lemmacheck.trace.reader import Question, Reader, Sizes

_PRECISIONS = (256, 1024, 4096)
_NUMBERS_AND_SIGNS = re.compile(r"(?<![\w.])\.?\d[\w.]*|[<>=!]=?|[-+*/%~|]")

Parts = dict[str, set[str]]
"""For each source text, what it comes to at a point."""


@dataclass(frozen=True)
class Probe:
    """A point: the values in `at`, and for the other variables draw number `draw` of the recipe.

    `at` holds every scalar integer, so it does not matter which of them the engine takes for sizes.
    """

    draw: int
    at: Point


class Unreachable(Exception):
    """A stored point no longer fits the claim."""


@dataclass
class Reading:
    point: Point
    values: Values
    bits: int
    sharp: bool = True
    valued: set[int] = field(default_factory=set)
    domains: dict[str, str] = field(default_factory=dict)
    """By variable."""
    hypotheses: Parts = field(default_factory=dict)
    conclusion: Parts = field(default_factory=dict)


class Prober:
    """Reads one statement at any number of probes. `labels` has the ledger's name for each variable."""

    def __init__(self, statement: Statement, sizes: Mapping[str, Question], labels: Mapping[str, str]) -> None:
        self.statement, self.sizes, self.labels = statement, sizes, labels
        outputs = [h.node for h in statement.hypotheses] + [link.node for link in statement.links]
        outputs += [bound for v in statement.variables for bound in (v.lo, v.hi) if bound is not None]
        self.program = ExactProgram(statement.nodes, outputs)

    @classmethod
    def at(cls, reader: Reader, at: Mapping[str, Any], labels: Mapping[str, str]) -> "Prober":
        sizes: Sizes = {}
        questions = {}
        while isinstance(answer := reader.read(sizes), Question):
            name, value = answer.name, at.get(labels[answer.name])
            if type(value) is not int:
                raise Unreachable(f"the domain of {name} has changed: it was not one of whole numbers")
            if (answer.lo is not None and value < answer.lo) or (answer.hi is not None and value > answer.hi):
                raise Unreachable(f"the domain of {name} has changed: it no longer holds {name} = {value}")
            sizes[name], questions[name] = value, answer
        if answer is None:
            where = ", ".join(f"{name} = {value}" for name, value in sizes.items()) or "any point"
            raise Unreachable(f"the hypotheses have changed: they are no longer met at {where}")
        return cls(answer, questions, labels)

    def read(self, probe: Probe) -> Reading:
        statement, point = self.statement, dict[str, Any](self.statement.sizes)
        with np.errstate(all="ignore"):
            for v in statement.variables:
                label = self.labels[v.name]
                given = probe.at.get(label)
                point[v.name] = recipe.drawn(statement, v, label, probe.draw, point) if given is None else given
                if given is not None and not _fits(given, v):
                    raise Unreachable(f"the domain of {v.name} has changed: its shape is now {v.shape}")
        for bits in _PRECISIONS:
            with balls.precision(bits, ties=True):
                reading = self._written(Reading(point, self.program.at(point), bits))
            if reading.sharp:
                break
        return reading

    def _written(self, reading: Reading) -> Reading:
        statement = self.statement
        writer = Writer(statement.nodes, reading.values)
        for name, question in self.sizes.items():
            lo, hi = (["-" if end is None else writer.number(end)] for end in (question.lo, question.hi))
            reading.domains[name] = _domain("integers", (), lo, hi, [])
        for v in statement.variables:
            lo, hi = _bound(writer, v, v.lo, v.lo_open), _bound(writer, v, v.hi, v.hi_open)
            # A member shows what no bound does: the radius of a ball, the direction of a monotone sequence.
            member = entries(convert(reading.point[v.name], "ball")) if v.decoded != v.raw else []
            reading.domains[v.name] = _domain(v.kind, v.shape, lo, hi, list(map(writer.number, member)))
        for hypothesis in statement.hypotheses:
            constant = statement.nodes[hypothesis.node].op == "const"
            if hypothesis.variable is None:
                clauses = {_outline(hypothesis.text)} if constant else writer.clauses(hypothesis.node)
                reading.hypotheses.setdefault(hypothesis.text, set()).update(clauses)
            elif hypothesis.variable in self.sizes and _varies(statement, hypothesis.node):
                reading.domains[hypothesis.variable] += "".join(sorted(writer.clauses(hypothesis.node)))
        for link in statement.links:
            reading.conclusion.setdefault(_source(link), set()).update(writer.clauses(link.node))
        reading.sharp, reading.valued = writer.sharp, writer.valued
        return reading


def _fits(value: Any, v: Variable) -> bool:
    return np.shape(np.array(value, dtype=object)) == v.shape or not (v.size or points.flat(value))


def _varies(statement: Statement, node: int) -> bool:
    return bool(inputs(statement.nodes, ancestors(statement.nodes, [node])))


def _bound(writer: Writer, v: Variable, node: int | None, is_open: bool) -> list[str]:
    if node is None:
        return ["-"]
    return [*["open"] * is_open, *np.broadcast_to(np.array(writer.numbers(node), dtype=object), v.shape).flat]


def _domain(kind: str, shape: tuple[int, ...], lo: list[str], hi: list[str], member: list[str]) -> str:
    return f"{kind} {shape} {lo} {hi} {member}"


def _outline(text: str) -> str:
    """A hypothesis on sizes alone is settled while the claim is read, and leaves only its text to go by."""
    return " ".join(sorted(_NUMBERS_AND_SIGNS.findall(text.replace(">", "<"))))


def _source(link: Link) -> str:
    return f"{link.sides[0].text} {link.op} {link.sides[1].text}" if link.sides else link.op
