"""Running a graph at one exact point, on balls or on mpmath numbers."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from math import ceil, prod
from typing import Any

import flint
import mpmath
import numpy as np
from flint import fmpq

from lemmacheck.core.graph import Body, Node, Rational, ancestors, descendants, inputs
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import PRIMITIVES, balls, mp_numbers
from lemmacheck.core.primitives.balls import MODE, Number
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.core.primitives.record import Computed, Primitive, Rule, Rules, entries, objects

Values = dict[int, Number]
Inputs = Mapping[Any, Any]
"""Values by the names of the inputs."""
OPERATION_WORK = 1.5e-6
"""Of one scalar operation on short balls."""
_SLOWER = 3
"""How many times longer it takes in mpmath, or with a history."""
_STRETCH = 4000
"""Scalar operations between two looks at the limits."""
_SETTINGS_KEPT = 8
_PLAIN = Primitive("plain")
"""Stands in for a constant, and for the search's own operations, where only a cost is wanted."""

Step = tuple[Rule, tuple[int, ...], int]
"""A rule, the positions of its arguments, and that of its result."""
Stretches = list[tuple[int, list[Step]]]
"""Steps in groups, each with the number of its scalar operations."""


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """A kind of number that a graph can be run on."""

    rules: Rules
    number: Callable[[Rational], Number]
    setting: Callable[[], Hashable] = tuple
    """All that the rules depend on besides their arguments, such as the precision in force."""
    slowness: Callable[[], float] = lambda: _SLOWER
    """The work of a scalar operation in that setting, in units of `OPERATION_WORK`."""


def _slowness(bits: int) -> float:
    return float(1 + (bits / 2048) ** 1.5)


_COMPUTED = [record for record in PRIMITIVES.values() if isinstance(record, Computed)]
BALLS = Arithmetic(
    {record.name: record.on_balls for record in _COMPUTED},
    balls.rational,
    lambda: (flint.ctx.prec, MODE.ties, MODE.integrand, MODE.history),
    lambda: _slowness(flint.ctx.prec) * (_SLOWER if MODE.history else 1),
)
MPMATH = Arithmetic(
    {record.name: record.on_mpmath for record in _COMPUTED},
    mp_numbers.number,
    lambda: mpmath.mp.prec,
    lambda: _slowness(mpmath.mp.prec) * _SLOWER,
)


def convert(value: object, arithmetic: Arithmetic = BALLS) -> Number:
    """A value of a point, as the numbers of an arithmetic."""
    if isinstance(value, int | Fraction):
        return arithmetic.number(value)
    array = np.asarray(value, dtype=object)
    return objects(map(arithmetic.number, array.flat), array.shape)


class ExactProgram:
    """Computes `outputs` at the precision in force. What does not depend on the inputs is computed once."""

    def __init__(self, nodes: Sequence[Node], outputs: Iterable[int], arithmetic: Arithmetic = BALLS) -> None:
        self.nodes, self.arithmetic = nodes, arithmetic
        order = ancestors(nodes, outputs)
        self.inputs = inputs(nodes, order)
        varying = descendants(nodes, order, self.inputs.values())
        computed = [i for i in order if nodes[i].op != "input"]
        self._fixed = self._stretches(i for i in computed if i not in varying)
        self._steps = self._stretches(i for i in computed if i in varying)
        self._constants: dict[Hashable, Values] = {}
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
            # The function of a binder announces its own work, each time that it is called.
            count = 1 if isinstance(node.param, Body) else cost(node, self.nodes)
            so_far, steps = stretches.pop() if stretches and stretches[-1][0] + count < _STRETCH else (0, [])
            steps.append((self._rule(node), node.args, position))
            stretches.append((so_far + count, steps))
        return stretches

    def _rule(self, node: Node) -> Rule:
        if node.op == "const":
            return lambda: objects(map(self.arithmetic.number, node.param), node.shape)
        if isinstance(node.param, Body):
            node = node._replace(param=_function(node.param, self.arithmetic))
        return PRIMITIVES[node.op].exactly(node, self.arithmetic.rules)

    def run(self, given: Inputs) -> Values:
        """The value of every node that the outputs need, from the inputs as numbers of this arithmetic."""
        key, unit = self.arithmetic.setting(), OPERATION_WORK * self.arithmetic.slowness()
        if key not in self._constants:
            if len(self._constants) > _SETTINGS_KEPT:
                self._constants.clear()
            self._constants[key] = _run(self._fixed, {}, unit)
        return _run(self._steps, self._constants[key] | {i: given[name] for name, i in self.inputs.items()}, unit)

    def at(self, point: Inputs) -> Values:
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
    primitive = PRIMITIVES.get(node.op, _PLAIN)
    if isinstance(primitive, Binder):
        return ceil(primitive.evaluations * _cost_of_a_call(node.param))
    return 1 if node.op == "input" else primitive.cost(node, nodes)


@lru_cache(maxsize=32)
def _cost_of_a_call(body: Body) -> int:
    return sum(cost(node, body.nodes) for node in body.nodes)


class _RunnableBody:
    """The function of a binder, ready to run."""

    def __init__(self, body: Body, arithmetic: Arithmetic) -> None:
        self.body, self._arithmetic = body, arithmetic

    @cached_property
    def program(self) -> ExactProgram:
        return ExactProgram(self.body.nodes, [self.body.result], self._arithmetic)

    @cached_property
    def _jumps(self) -> list[int]:
        nodes = self.body.nodes
        return [i for i in ancestors(nodes, [self.body.result]) if nodes[i].args and PRIMITIVES[nodes[i].op].jumps]

    def __call__(self, *args: Number) -> Number:
        return self.program.run(dict(enumerate(args)))[self.body.result]

    def continuous(self, *args: Number) -> bool:
        values = self.program.run(dict(enumerate(args)))
        steady = all(type(x) is fmpq for i in self._jumps for x in entries(values[i]))
        return steady and balls.has_value(values[self.body.result])


_function = lru_cache(maxsize=256)(_RunnableBody)
