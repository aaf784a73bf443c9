"""For a witness, a script that needs only mpmath and recomputes the violation."""

import builtins
import io
import keyword
import os
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from functools import partial
from math import prod

import mpmath
import numpy as np

from lemmacheck.checks import explain
from lemmacheck.core.certificate import for_witness
from lemmacheck.core.graph import Body
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.primitives import PRIMITIVES, balls, samples_on_floats
from lemmacheck.core.primitives.linalg import MOST_MPMATH_PRODUCTS, Product
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Link, Point, Statement
from lemmacheck.graphs.builder import Builder
from lemmacheck.output.report.script import loops
from lemmacheck.output.report.script.excerpt import definitions, excerpt
from lemmacheck.output.report.script.formulas import FormulaWriter, literal

_WIDTH = 110
_VAST = 1 << 100_000
_DIGITS_A_BIT = 0.4
"""A script gets about a third more precision than the judge needed."""
_GROWTHS = (1, 4, 16)
"""If that does not reproduce the failure, these multiples of it are tried."""
_OWN_NAMES = ("left", "right", "tmp", *loops.NAMES)


@dataclass(frozen=True)
class Script:
    code: str
    output: str
    """What it printed when it was run."""


def script(title: str, file: str, statement: Statement, point: Point) -> Script | None:
    """The plainest script that agrees with the judge; None if mpmath cannot follow the judge at this point."""
    judge = Judge(statement)
    ruling = explain.readable(judge, point, judge.rule(point))
    certificate = for_witness(statement, point, ruling)
    if not (certificate and certificate.link and _moderate(statement, ruling)):
        return None
    draft = _Draft(f"{title} ({os.path.basename(file)})", statement, point, ruling, certificate.link)
    for growth in _GROWTHS:
        for careful in (False, True):
            code = draft.code(int(growth * ruling.bits * _DIGITS_A_BIT) // 10 * 10, careful=careful)
            if (output := draft.run(code)) is not None:
                return Script(code, output)
        if samples_on_floats(statement.nodes):
            break  # quadrature would take minutes
    return None


def _moderate(statement: Statement, ruling: Ruling) -> bool:
    """Whether mpmath can follow: a large matrix product takes minutes, and a vast number can exhaust the memory."""
    nodes = statement.nodes
    products = [nodes[i] for i in ruling.values if isinstance(PRIMITIVES.get(nodes[i].op), Product)]
    if any(prod(node.shape) * nodes[node.args[0]].shape[1] > MOST_MPMATH_PRODUCTS for node in products):
        return False
    numbers = (x for value in ruling.values.values() for x in entries(value) if x is not balls.UNDEFINED)
    return all(abs(x) < _VAST for x in numbers)


class _Draft:
    """Scripts about the first link that fails, at its worst entry."""

    def __init__(self, title: str, statement: Statement, point: Point, ruling: Ruling, link: Link) -> None:
        self.title, self.statement, self.point = title, statement, point
        self.violated = ruling.outcome == Outcome.VIOLATED
        failed = balls.is_false if self.violated else lambda truth: truth is balls.UNDEFINED
        self.link, self.shown = link, explain.link_at(link, statement, ruling)
        first = list(map(failed, entries(ruling.values[link.node]))).index(True)
        shape = statement.nodes[link.node].shape
        self.index = self.shown.index or tuple(map(int, np.unravel_index(first, shape)))

    def code(self, digits: int, *, careful: bool) -> str:
        statement, names = self.statement, _identifiers(self.statement.names)
        graph = Builder(statement.nodes)
        hypotheses = [h for h in statement.assumptions if statement.nodes[h.node].op != "const"]
        truth, *sides = (self._entry(graph, part.node) for part in (self.link, *(self.link.sides or ())))
        functions: dict[Body, tuple[str, str]] = {}
        known = {v.node: names[v.name] for v in statement.variables}
        writer = FormulaWriter(
            graph.nodes, [*(h.node for h in hypotheses), *sides, truth], known, functions, careful=careful
        )

        writer.say("# The hypotheses" if hypotheses else "# There are no hypotheses left at these sizes.")
        for h in hypotheses:
            formula, rank = writer.formula(h.node), len(statement.nodes[h.node].shape)
            writer.say(f"require({h.text!r}, {[formula, f'*{formula}', f'*join({formula})'][min(rank, 2)]})")
        writer.say("")
        writer.say("# The conclusion")
        for name, node in zip(("left", "right"), sides):
            writer.assign(name, node)
        for name, side in zip(("left", "right"), self.link.sides or ()):
            writer.say(f"show({side.text!r}, {name})")
        if sides and self.violated:
            writer.say("show('left - right', " + ("sub(left, right))" if self.shown.gap == "0" else "left - right)"))
        relation = self.link.source + (f" at the entry {list(self.index)}" if self.index else "")
        writer.say(f"{'false' if self.violated else 'undefined'}({relation!r}, {writer.formula(truth)})")

        values = [self._definition(name, names[name]) for name in statement.names]
        lines = [f"mp.dps = {digits}", *["tmp = {}"] * bool(writer.stored), "", "# The witness", *values, ""]
        body = "\n".join(f"    {line}".rstrip() for line in lines + writer.lines())
        main = "\n\n".join([f"def main():\n{body}", *(code for _, code in functions.values())])
        imports, helpers = excerpt(main)
        header = (
            f"# A counterexample to {_comment(self.title)}, recomputed in mpmath: pip install mpmath\n"
            "# It checks the hypotheses, prints both sides, and exits with 0 only if the claim fails."
        )
        main = "\n".join(map(_wrapped, main.split("\n")))
        remark = "# Definitions. NaN stands for 'has no value', and a truth is 1, 0 or NaN."
        return "\n\n".join([header, "\n".join(imports), main, remark, *helpers, "main()\n"])

    def _entry(self, graph: Builder, node: int) -> int:
        """The entry of a side that broadcasting pairs with the failing entry of the link."""
        if not (shape := graph.nodes[node].shape):
            return node
        index = [i % n for i, n in zip(self.index[-len(shape) :], shape)]
        return graph.add("pick", (node,), (), (int(np.ravel_multi_index(index, shape)),))

    def _definition(self, name: str, identifier: str) -> str:
        value = self.point[name]
        if name in self.statement.sizes:
            return f"{identifier} = {value}  # a size: the formulas below are written out for this value"
        return f"{identifier} = {'array' if isinstance(value, list) else 'mpf'}({literal(value)})"

    def run(self, code: str) -> str | None:
        """What a script prints, if it finds the same failure as the judge, by the same gap."""
        output = io.StringIO()
        with balls.LOCK, mpmath.workprec(53):
            try:
                exec(code, {"print": partial(print, file=output)})
            except (SystemExit, ArithmeticError, ValueError, TypeError):  # the last is for a complex number
                return None
            if self.violated and self.shown.gap not in (None, "0"):
                gap = output.getvalue().rpartition("\nleft - right = ")[2].split()[0]
                if not abs(abs(mpmath.mpf(gap)) / mpmath.mpf(self.shown.gap) - 1) < 1e-3:
                    return None
        return output.getvalue()


def _comment(text: str) -> str:
    """Text that can neither end a comment nor declare an encoding."""
    return re.sub(r"coding(?=[:=])", "coding ", ascii(text)[1:-1])


def _identifiers(names: tuple[str, ...]) -> dict[str, str]:
    """The variables under their own names, unless the script needs one for something else."""
    taken = {*vars(builtins), *keyword.kwlist, *definitions(), *_OWN_NAMES}
    chosen = {}
    for name in names:
        usable = name.isidentifier() and not name.startswith("function_")
        identifier = unicodedata.normalize("NFKC", name) if usable else "variable"
        while identifier in taken:
            identifier += "_"
        taken.add(identifier)
        chosen[name] = identifier
    return chosen


def _wrapped(line: str) -> str:
    """A long assignment or table on several lines. Only those hold no text of the user's."""
    parts = re.fullmatch(r"( *)(\S+ = |for turn, row in enumerate\()(.*?)(\):)?", line)
    if len(line) <= _WIDTH or not parts or "#" in line:
        return line
    indent, start, rest, end = parts.groups()
    lines = textwrap.wrap(rest, _WIDTH - len(indent) - 4, break_long_words=False, break_on_hyphens=False)
    return "\n".join([indent + start + "(" * (not end), *(f"{indent}    {x}" for x in lines), indent + (end or ")")])
