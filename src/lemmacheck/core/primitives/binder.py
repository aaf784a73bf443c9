"""The kind of primitive that binds variables, as `root` and `integral` do. The `param` of its node is a `Body`.

An evaluator hands these rules a node whose `param` is that function, ready to be called in its own arithmetic as
`f(*bound, *captured)`. Every rule is given the function first.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from math import prod
from typing import Protocol

from flint import acb

from lemmacheck.core.graph import Body, Node, Shape
from lemmacheck.core.primitives.balls import UNKNOWN, Number
from lemmacheck.core.primitives.operations import Operations, V
from lemmacheck.core.primitives.record import Computed, Rule, Rules, entries, objects, spoiled

_CALLS_A_ROUND = 30
"""NumPy calls that a float rule makes around each call of its function."""


class SlopeBody(Protocol[V]):
    """A body, as a slope sees it."""

    def __call__(self, *args: V) -> V: ...

    def partial(self, which: int) -> Callable[..., V]:
        """Its gradient in one argument, as a function of the same arguments, which a binder can be applied to."""


class ExactBody(Protocol):
    """A body, as the rule of an arithmetic sees it."""

    body: Body

    def __call__(self, *args: Number) -> Number: ...

    def continuous(self, *args: Number) -> bool:
        """Whether it surely has a value, and no jump, all over these balls."""


@dataclass(frozen=True, eq=False)
class Binder(Computed):
    """`slopes` has one entry for each of its own arguments. Its exact rules see only real values of those."""

    captured_slope: Rule | None
    """`slope(ops, f, k, g, out, *args)`, for the captured value number k."""
    _: KW_ONLY
    evaluations: float
    """About how often an exact rule calls the function."""
    float_rounds: int
    """And how often the float rule does, each time for a whole batch."""
    samples: bool = False
    """On floats it looks at the function at many fixed points at once, and may miss what lies between them."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return partial(self.floats, node.param)

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        if which >= len(self.slopes):
            return self.captured_slope and partial(self.captured_slope, ops, node.param, which - len(self.slopes))
        slope = self.slopes[which]
        return slope and partial(slope, ops, node.param)

    def calls(self, node: Node) -> int:
        return self.float_rounds * (len(node.param.nodes) + _CALLS_A_ROUND)

    def exactly(self, node: Node, rules: Rules) -> Rule:
        def bind(*args: Number) -> Number:
            bad = spoiled([x for own in args[: len(self.slopes)] for x in entries(own)])
            if bad is None and any(type(x) is acb for value in args for x in entries(value)):
                bad = UNKNOWN  # a binder is not continued to the complex discs of an integral around it
            if bad is not None:
                return objects([bad] * prod(node.shape), node.shape)
            return rules[self.name](node.param, *args)

        return bind
