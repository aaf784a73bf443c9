"""What rounding can do to a statement at one point.

The graph is run on floats several times over. In each run, every number that floats would have to round is moved at
random, by thousands of times more than rounding moves it. What stays the same in all the runs is not due to rounding.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lemmacheck.core.graph import REAL, Node, Rational, Shape, ancestors, descendants, inputs
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.linalg import Matrix
from lemmacheck.core.primitives.record import Entrywise, Floats, Primitive, Rule
from lemmacheck.core.statement import Point, Statement, flat
from lemmacheck.graphs.values import to_float
from lemmacheck.search.float_rules import FLOAT_PRIMITIVES
from lemmacheck.search.floats import FloatProgram

_RUNS = 24
_NODE_WORK, _NUMBER_WORK, _ENTRY_WORK = 3e-5, 2e-6, 2e-8
SHAKE = 2.0**-40
_LARGE, _SMALL = 2.0**62, 2.0**-200
"""Beyond the first, NumPy's integers wrap around. Below the second, a term can hide inside a tie."""
_LEVELLED_OFF = 30
"""Beyond this argument, floats cannot tell a function such as tanh from its limit."""


@dataclass(frozen=True)
class Shaken:
    values: dict[int, Floats]
    """Of the hypotheses, the links and their sides, by node. The last axis counts the runs."""
    extreme: bool
    """Some number is so large or so small that floats say little."""
    overflows: bool
    torn: bool
    """Rounding decides a branch inside one of the sides. A few runs cannot show all that may follow from that."""
    largest_given: float
    """In size, of the numbers of the point and the constants."""

    def always(self, node: int, truth: bool) -> NDArray[np.bool_]:
        """For each entry of a relation, whether it has this truth in all the runs."""
        return np.asarray((self.values[node] == truth).all(axis=-1))

    def steady(self, node: int) -> NDArray[np.bool_]:
        """For each entry of a relation, whether all the runs agree on it."""
        return self.always(node, True) | self.always(node, False)


def is_whole(x: Floats) -> NDArray[np.bool_]:
    return np.asarray((x == np.rint(x)) & (np.abs(x) < 2**53))


class _Shaker:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.extreme = self.overflows = False

    def shake(self, x: Floats, *, spare: NDArray[np.bool_] | np.bool_ | bool = False) -> Floats:
        """`spare` marks the entries that are exact if they are whole numbers."""
        size = np.abs(x)
        if not self.extreme and np.count_nonzero((size > _LARGE) | (size < _SMALL)):
            self.extreme = bool((((size > _LARGE) & (size < np.inf)) | ((size < _SMALL) & (size > 0))).any())
        moved = x * (1 + SHAKE * self.rng.uniform(-1, 1, (*x.shape[:-1], max(x.shape[-1], _RUNS))))
        return np.where(spare & is_whole(x), x, moved) if np.count_nonzero(spare) else moved

    def leaf(self, numbers: Sequence[Rational], shape: Shape, *, spare_whole_numbers: bool) -> Floats:
        """Exact numbers as floats. A fraction that rounds to a whole number is shaken like any other."""
        x = np.array([to_float(balls.rational(number)) for number in numbers]).reshape(*shape, 1)
        self.overflows |= bool(np.isinf(x).any())
        self.extreme |= int(np.count_nonzero(x)) < sum(map(bool, numbers))
        whole = np.array([number.denominator == 1 for number in numbers], dtype=bool).reshape(x.shape)
        return self.shake(x, spare=whole & spare_whole_numbers)

    def note_error(self, kind: str, _: int) -> None:
        self.extreme = True
        self.overflows |= kind == "overflow"


@dataclass(frozen=True, eq=False)
class _Shaking(Primitive):
    """A primitive whose result on floats is shaken."""

    primitive: Primitive
    shaker: _Shaker

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        rule, shaker = self.primitive.on_floats(node, shapes), self.shaker

        def nearly_equal(a: Floats, b: Floats) -> Floats:
            """Rounding can make close numbers equal, which shaking never would. So half of the runs do."""
            close = (np.abs(a - b) <= 10 * np.ptp(a - b, axis=-1, keepdims=True)) & (shaker.rng.random(_RUNS) < 0.5)
            return np.asarray(close | (a == b), dtype=float)

        def shaken_rule(*args: Floats) -> Floats:
            if self.primitive.levels_off:
                shaker.extreme |= bool((np.abs(args[0]) > _LEVELLED_OFF).any())
            if isinstance(self.primitive, Matrix):  # LAPACK rounds many times on the way, even on whole numbers
                args = tuple(map(shaker.shake, args))
            if not self.primitive.exact_on_integers:
                return shaker.shake(rule(*args))
            whole = [is_whole(x) if isinstance(self.primitive, Entrywise) else is_whole(x).all() for x in args]
            return shaker.shake(rule(*args), spare=reduce(np.logical_and, whole))

        return nearly_equal if node.op == "eq" else shaken_rule if self.primitive.rounds else rule


def shaken(statement: Statement, point: Point) -> Shaken:
    shaker, nodes = _Shaker(), list(statement.nodes)
    pace(_NODE_WORK * len(nodes) + _NUMBER_WORK * sum(v.size for v in statement.variables))
    wanted = {h.node for h in statement.assumptions} | {link.node for link in statement.links}
    wanted |= (sides := {side.node for link in statement.links for side in link.sides or ()})
    jumps = {
        i for i in ancestors(nodes, sides) if nodes[i].kind < REAL and nodes[i].args and PRIMITIVES[nodes[i].op].jumps
    }
    with np.errstate(all="ignore", over="call", under="call", call=shaker.note_error):
        given: dict[Hashable, Floats] = {
            v.name: shaker.leaf(flat(point[v.name]), v.shape, spare_whole_numbers=v.integer)
            for v in statement.variables
        }
        # Constants become inputs, or they would be worked out exactly beforehand.
        for position, node in enumerate(nodes):
            if node.op == "const":
                given[position] = shaker.leaf(node.param, node.shape, spare_whole_numbers=True)
            elif node.op != "input" and not node.args:
                given[position] = shaker.shake(PRIMITIVES[node.op].on_floats(node, ())())
            if position in given:
                nodes[position] = Node("input", (), node.shape, position)
        outputs = wanted | jumps | _loose_ends(nodes, given)
        shaking = {name: _Shaking(name, primitive, shaker) for name, primitive in FLOAT_PRIMITIVES.items()}
        program = FloatProgram(nodes, outputs, (), shaking)
        pace(_ENTRY_WORK * _RUNS * program.entries)
        tape = program.run(given)
    largest = max(float(np.abs(x).max(initial=0)) for x in given.values())
    torn = any(np.ptp(tape[node], axis=-1).any() for node in jumps)
    values = {node: tape[node] for node in wanted}
    return Shaken(values, shaker.extreme or shaker.overflows, shaker.overflows, torn, largest)


def _loose_ends(nodes: Sequence[Node], given: dict[Hashable, Floats]) -> set[int]:
    """What the claim computes and then does not use. Plain Python computes that too."""
    everything = range(len(nodes))
    others = [position for name, position in inputs(nodes, everything).items() if name not in given]
    used = {arg for node in nodes for arg in node.args}
    return set(everything) - used - descendants(nodes, everything, others)
