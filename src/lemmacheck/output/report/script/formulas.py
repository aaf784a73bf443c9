"""A graph as lines of Python on mpmath numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from lemmacheck.core.graph import Body, Node, Rational, ancestors, inputs
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.record import Entrywise
from lemmacheck.language import point_text
from lemmacheck.output.report.script.loops import hole, rolled

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_INFIX = {"add": ("+", _SUM), "sub": ("-", _SUM), "mul": ("*", _PRODUCT), "div": ("/", _PRODUCT), "pow": ("**", _POWER)}
_MPMATH = "sqrt exp expm1 log log1p sin cos tanh erf erfc gamma digamma binomial pi euler".split()
_TOOLKIT = (
    "add sub div logarithm xlogy lgamma polygamma floor le lt eq where abs pick join take largest least cumsum cumprod "
    "cummax cummin sort argsort argmin matrix_product solve det eigenvalues eigenvectors root integral"
).split()
SPELLINGS = {
    **{op: f"mp.{op}" for op in _MPMATH},
    **{op: op for op in _TOOLKIT},
    "arctan": "mp.atan",
    "arcsinh": "mp.asinh",
    "prod": "mp.fprod",
    "sum": "total",
    "pow": "power",
    "and": "both",
    "or": "either",
    "not": "negation",
    "all": "every",
    "any": "some",
    "guard": "provided",
    "max": "maximum",
    "min": "minimum",
    "mul": "*",
    "neg": "-",
    "square": "**2",
}
"""How a script writes each primitive."""

_LONGEST = 9
"""Operations in a formula before it gets a line of its own."""
_HUGE = 10_000
"""Bits beyond which Python refuses to read an integer in decimal."""


class Formula(NamedTuple):
    text: str
    binding: int = _ATOM
    weight: int = 0

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def literal(value: Rational | list[Any]) -> str:
    """An exact number or nested lists of them, as `mpf` and `array` take them."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _HUGE:
        return f"mpf({value.numerator:#x}) / {value.denominator:#x}"
    return written if (written := point_text.number(value)).lstrip("-").isdigit() else f'"{written}"'


def _positions(positions: Sequence[int]) -> str:
    """A list of integers, with its evenly spaced runs written as such."""
    parts, start = [], 0
    while start < len(positions):
        first, end = positions[start], start + 1
        step = positions[end] - first if end < len(positions) else 0
        while end < len(positions) and positions[end] - positions[end - 1] == step:
            end += 1
        if end - start < 5:
            part, end = hole(first), start + 1
        elif step:
            stride = f", {hole(step)}" if step != 1 else ""
            part = f"*range({hole(first)}, {hole(positions[end - 1] + step)}{stride})"
        else:
            part = f"*[{hole(first)}] * {hole(end - start)}"
        parts.append(part)
        start = end
    return parts[0][1:] if len(parts) == 1 and parts[0][0] == "*" else f"[{', '.join(parts)}]"


def _running(nodes: Sequence[Node], order: Sequence[int]) -> set[int]:
    """The terms of long running sums and the like. With a line for each, every round of a loop looks the same."""
    lengths: dict[int, int] = {}
    earlier = {i: [arg for arg in nodes[i].args if nodes[arg].op == nodes[i].op] for i in order}
    for i in order:
        lengths[i] = 1 + max((lengths[arg] for arg in earlier[i]), default=0)
    found = {i for i in order if lengths[i] > 5}
    for i in reversed(order):
        if i in found and earlier[i]:
            found.add(max(earlier[i], key=lengths.__getitem__))
    return found


class FormulaWriter:
    """Writes the nodes that `outputs` need, each once.

    Plain code reads best. Careful code also copes with a branch that has no value, and with a sum that must cancel.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[int],
        names: Mapping[int, str],
        functions: dict[Body, tuple[str, str]],
        *,
        careful: bool,
    ) -> None:
        """`names` has the inputs. `functions` gets the name and the code of each binder's function."""
        self.nodes, self.functions, self.careful = nodes, functions, careful
        self._formulas = {position: Formula(name) for position, name in names.items()}
        order = ancestors(nodes, outputs)
        uses = Counter([*outputs, *(arg for i in order for arg in nodes[i].args)])
        self._kept = {position for position, count in uses.items() if count > 1} | _running(nodes, order)
        self._lines: list[str] = []
        self.stored = 0
        """How many values are kept in `tmp`."""

    def formula(self, output: int, *, keep: bool = True) -> str:
        """The formula of a node. What it needs is added to the lines."""
        for position in ancestors(self.nodes, [output], stop=self._formulas):
            formula = self._formula(self.nodes[position])
            if formula.weight > (0 if position in self._kept else _LONGEST) and (keep or position != output):
                self.stored += 1
                self._lines.append(f"tmp[{hole(self.stored)}] = {formula.text}")
                formula = Formula(f"tmp[{hole(self.stored)}]")
            self._formulas[position] = formula
        return self._formulas[output].text

    def assign(self, name: str, output: int) -> None:
        formula = self.formula(output, keep=False)
        self._lines.append(f"{name} = {formula}")
        self._formulas[output] = Formula(name)

    def say(self, line: str) -> None:
        self._lines.append(line)

    def lines(self) -> list[str]:
        return list(rolled(self._lines))

    def _formula(self, node: Node) -> Formula:
        op, args, shape, param, *_ = node
        if op == "const" or not prod(shape):
            value = np.array(param if prod(shape) else [], dtype=object).reshape(shape).tolist()
            return Formula(f"{'array' if shape else 'mpf'}({hole(literal(value))})", weight=int(prod(shape) > 2))
        spelling, parts = SPELLINGS[op], [self._formulas[arg] for arg in args]
        weight, texts = 1 + sum(part.weight for part in parts), [part.text for part in parts]
        if op == "pick":
            return self._pick(node, parts[0])
        if op == "neg":
            return Formula(f"-{parts[0].within(_POWER)}", _SIGN, weight)
        if op == "square":
            return Formula(f"{parts[0].within(_ATOM)}**2", _POWER, weight)
        if op == "mul" or (op in _INFIX and not self.careful):
            return self._infix(node, weight)
        if not args:
            return Formula(spelling)
        if isinstance(param, Body):
            texts.insert(0, self._function(param))
        elif isinstance(PRIMITIVES[op], Entrywise):
            if self.careful and op != "guard" and (PRIMITIVES[op].partial or spelling.startswith("mp.")):
                spelling, texts = "real", [spelling, *texts]
            if shape:
                spelling, texts = "each", [spelling, *texts]
        elif isinstance(param, int) and len(self.nodes[args[0]].shape) > 1:
            spelling, texts = "along", [spelling, *texts, str(param)]
        return Formula(f"{spelling}({', '.join(texts)})", weight=weight)

    def _infix(self, node: Node, weight: int) -> Formula:
        sign, binding = _INFIX[node.op]
        left, right = (self._formulas[arg] for arg in node.args)
        # One operand in mpmath is enough, so the other may be a bare integer.
        if bare := self._integer(node.args[1]):
            right = bare
        elif bare := self._integer(node.args[0]):
            left = bare
        return Formula(f"{left.within(binding + (sign == '**'))} {sign} {right.within(binding + 1)}", binding, weight)

    def _integer(self, position: int) -> Formula | None:
        op, _, shape, param, *_ = self.nodes[position]
        small = op == "const" and not shape and param[0].denominator == 1 and 0 <= param[0] < 10**9
        return Formula(hole(param[0])) if small else None

    def _pick(self, node: Node, source: Formula) -> Formula:
        whole, positions, weight = self.nodes[node.args[0]].shape, node.param, source.weight
        outer, size = len(whole) - len(node.shape), len(positions)
        in_order = positions == tuple(range(positions[0], positions[0] + size))
        if outer > 0 and whole[outer:] == node.shape and in_order and positions[0] % size == 0:
            index = np.unravel_index(positions[0], whole)[:outer]
            return Formula(source.within(_ATOM) + "".join(f"[{hole(i)}]" for i in index), weight=weight)
        picked = source.text if in_order and size == prod(whole) else f"pick({source.text}, {_positions(positions)})"
        if len(node.shape) != 1 or picked == source.text:
            picked = f"reshape({', '.join([picked, *map(hole, node.shape)])})"
        return Formula(picked, weight=weight + 2)

    def _function(self, body: Body) -> str:
        if body not in self.functions:
            numbered = inputs(body.nodes, range(len(body.nodes)))
            names = {numbered[k]: f"{'x' if k < body.bound else 'c'}{k or ''}" for k in range(len(numbered))}
            writer = FormulaWriter(body.nodes, [body.result], names, self.functions, careful=self.careful)
            writer.say(f"return {writer.formula(body.result, keep=False)}")
            name, lines = f"function_{len(self.functions) + 1}", ["tmp = {}"] * bool(writer.stored) + writer.lines()
            self.functions[body] = name, "\n    ".join([f"def {name}({', '.join(names.values())}):", *lines])
        return self.functions[body][0]
