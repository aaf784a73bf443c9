"""Running a graph at one exact point, on balls or on mpmath numbers."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from math import prod
from typing import Any

import flint
import mpmath
import numpy as np
from flint import arb, fmpq

from lemmacheck.core.graph import Body, Node, ancestors, descendants, inputs
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import PRIMITIVES, balls, rounded
from lemmacheck.core.primitives.record import Arithmetic, Rule, entries, objects

Values = dict[int, Any]
JUMPS = ("lt", "le", "eq", "floor", "argmin", "argsort", "eigenvectors")
"""The primitives that are not continuous."""
LAPACK = ("solve", "det", "eigenvalues", "eigenvectors")
OPERATION_WORK = 1.5e-6
"""Of one scalar operation on short balls."""
_SLOWER = 3
"""How many times longer it takes in mpmath, or with a history."""
_STRETCH = 4000
"""Scalar operations between two looks at the limits."""

Step = tuple[Rule, tuple[int, ...], int]
"""A rule, the positions of its arguments, and that of its result."""
Stretches = list[tuple[int, list[Step]]]
"""Steps in groups, each with the number of its scalar operations."""


def number(value: int | Fraction, arithmetic: Arithmetic) -> Any:
    return balls.rational(value) if arithmetic == "ball" else rounded.quotient(value.numerator, value.denominator)


def convert(value: Any, arithmetic: Arithmetic) -> Any:
    """A value of a point, as the numbers of an arithmetic."""
    if isinstance(value, int | Fraction):
        return number(value, arithmetic)
    array = np.asarray(value, dtype=object)
    return objects((number(x, arithmetic) for x in array.flat), array.shape)


class ExactProgram:
    """Computes `outputs` at the precision in force. What does not depend on the inputs is computed once."""

    def __init__(self, nodes: Sequence[Node], outputs: Iterable[int], arithmetic: Arithmetic = "ball") -> None:
        self.nodes, self.arithmetic = nodes, arithmetic
        order = ancestors(nodes, outputs)
        self.inputs = inputs(nodes, order)
        varying = descendants(nodes, order, self.inputs.values())
        computed = [i for i in order if nodes[i].op != "input"]
        self._fixed = self._stretches(i for i in computed if i not in varying)
        self._steps = self._stretches(i for i in computed if i in varying)
        self._constants: dict[Any, Values] = {}
        self.work = sum(cost(nodes[i], nodes) for i in computed if i in varying) + 1
        """About how many scalar operations a run takes."""
        self.constant_work = sum(count for count, _ in self._fixed)
        """And how many more the first run at each precision takes."""
        self._given = sum(prod(nodes[i].shape) for i in self.inputs.values())
        self._empty = {name: nodes[i].shape for name, i in self.inputs.items() if not prod(nodes[i].shape)}

    def _stretches(self, order: Iterable[int]) -> Stretches:
        stretches: Stretches = []
        for position in order:
            node = self.nodes[position]
            # The function of a root or an integral announces its own work, each time that it is called.
            count = 1 if isinstance(node.param, Body) else cost(node, self.nodes)
            so_far, steps = stretches.pop() if stretches and stretches[-1][0] + count < _STRETCH else (0, [])
            steps.append((self._rule(node), node.args, position))
            stretches.append((so_far + count, steps))
        return stretches

    def _rule(self, node: Node) -> Any:
        if node.op == "const":
            return lambda: objects((number(x, self.arithmetic) for x in node.param), node.shape)
        if isinstance(node.param, Body):
            node = node._replace(param=_function(node.param, self.arithmetic))
        return PRIMITIVES[node.op].exactly(node, self.arithmetic)

    def run(self, given: Mapping[Any, Any]) -> Values:
        """The value of every node that the outputs need, from the inputs as numbers of this arithmetic."""
        mode, on_balls = balls.MODE, self.arithmetic == "ball"
        bits = flint.ctx.prec if on_balls else mpmath.mp.prec
        key = (bits, mode.ties, mode.integrand, mode.history) if on_balls else bits
        unit = OPERATION_WORK * (1 + (bits / 2048) ** 1.5) * (1 if on_balls and not mode.history else _SLOWER)
        if key not in self._constants:
            if len(self._constants) > 8:
                self._constants.clear()
            self._constants[key] = _run(self._fixed, {}, unit)
        return _run(self._steps, self._constants[key] | {i: given[name] for name, i in self.inputs.items()}, unit)

    def at(self, point: Mapping[Any, Any]) -> Values:
        pace(OPERATION_WORK * self._given)
        with np.errstate(all="ignore"):
            given = {name: convert(point[name], self.arithmetic) for name in self.inputs}
            # An empty list does not tell its shape.
            return self.run(given | {name: np.empty(shape, object) for name, shape in self._empty.items()})


def _run(stretches: Stretches, values: Values, unit: float) -> Values:
    for count, steps in stretches:
        pace(unit * (count + 4))
        for rule, args, position in steps:
            if len(args) == 2:
                values[position] = rule(values[args[0]], values[args[1]])
            else:
                values[position] = rule(*[values[arg] for arg in args])
    return values


def cost(node: Node, nodes: Sequence[Node]) -> int:
    """About how many scalar operations a node takes."""
    if isinstance(node.param, Body):
        return (20 if node.op == "root" else 400) * sum(cost(inner, node.param.nodes) for inner in node.param.nodes)
    if node.op in LAPACK:
        return (4 if node.op.startswith("eigen") else 1) * (nodes[node.args[0]].shape[0] ** 3 // 4 + 10)
    if node.op in ("pick", "input"):
        return 1
    return max(prod(node.shape), prod(nodes[node.args[0]].shape) if node.args else 1)


class _Function:
    """The function of a root or an integral."""

    def __init__(self, body: Body, arithmetic: Arithmetic) -> None:
        self.body, self.program = body, ExactProgram(body.nodes, [body.result], arithmetic)

    def __call__(self, *args: Any) -> Any:
        return self.program.run(dict(enumerate(args)))[self.body.result]

    def continuous(self, *args: Any) -> bool:
        """Whether it surely has a value, and no jump, all over a ball."""
        values = self.program.run(dict(enumerate(args)))
        jumps = [i for i in values if self.body.nodes[i].op in JUMPS]
        steady = all(type(x) is fmpq for i in jumps for x in entries(values[i]))
        return steady and balls.has_value(values[self.body.result])


_function = lru_cache(maxsize=256)(_Function)


def to_float(x: Any) -> float:
    """The float nearest to a ball's centre or to an mpmath number; NaN if there is no value."""
    if x is balls.UNDEFINED:
        return np.nan
    return float(arb(x) if type(x) is fmpq else x)


def to_floats(value: Any) -> Any:
    return np.array([to_float(x) for x in entries(value)]).reshape(np.shape(value))


def settled(nodes: Sequence[Node], outputs: Sequence[int], point: Mapping[Any, Any] | None = None) -> list[Any]:
    """The balls of `outputs`, at a precision that leaves them good to a float's 53 bits where that can be had."""
    program = ExactProgram(nodes, outputs)
    for bits in (128, 1024, 4096):
        with balls.precision(bits):
            values = program.at(point or {})
        if all(type(x) is not arb or x.rel_accuracy_bits() > 60 for i in outputs for x in entries(values[i])):
            break
    return [values[i] for i in outputs]
