"""What a primitive must provide, and the kind that acts entry by entry."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache, partial
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import acb, arb, fmpq
from mpmath import mpf
from numpy.typing import NDArray

from lemmacheck.core.graph import BOOL, INT, REAL, Kind, Node, Shape
from lemmacheck.core.primitives.balls import MODE, UNDEFINED, UNKNOWN, Number, sign, tidy
from lemmacheck.core.primitives.operations import Operations, V

Rule = Callable[..., Any]
Rules = Mapping[str, Rule]
"""The table of one arithmetic: a rule for each `Computed` primitive, by name."""
Floats = NDArray[np.float64]
"""The last axis is the batch. That of a constant has the length one."""
Numbers = NDArray[Number]
vectorised = lru_cache(maxsize=256)(np.frompyfunc)
"""A rule for arrays of numbers. Each takes a kilobyte, so the nodes of a long graph share theirs."""

# The narrowest and the widest kind of a result. Between those, it is the widest kind of the arguments.
TRUTH, WHOLE, ANY_REAL = (BOOL, BOOL), (INT, INT), (REAL, REAL)
LIKE_ARGUMENTS, LIKE_A_SUM = (BOOL, REAL), (INT, REAL)


@dataclass(frozen=True, eq=False)
class Primitive:
    """An operation on arrays, and all that the rest of lemmacheck needs to know of it."""

    name: str
    _: KW_ONLY
    kinds: tuple[Kind, Kind] = ANY_REAL
    partial: str | None = None
    """If it can be without a value: when, in words."""
    jumps: bool = False
    """It is not continuous. The judge relies on this to enclose a root."""
    keeps_sign: bool = False
    """Where it has a value, it is positive if all its arguments are, and not negative if none of them is."""
    trusts: str | None = None
    """What its exact rules take on trust from the user, as a clause."""
    too_wide: str | None = None
    """Why its ball may stay wide at any precision. "{}" stands for its place in the source."""
    rounds: bool = True
    """Its float rule can add rounding error."""
    exact_on_integers: bool = False
    """Its float rule does not round if the arguments and the result are small whole numbers."""
    loose: bool = False
    """Its float rule may round even where the true result is a float."""
    levels_off: bool = False
    """It nears a constant other than 0 so fast that a moderate argument leaves a gap too small for any ball."""
    steep: bool = False
    """Its slope can be infinite where it has a value."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        """`rule(*args)`, for arguments of these shapes."""
        raise NotImplementedError

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        """`rule(g, out, *args)`: what the adjoint `g` of the result adds to an argument's. None if nothing."""
        raise NotImplementedError

    def exactly(self, node: Node, rules: Rules) -> Rule:
        """`rule(*args)` on the numbers of an arithmetic, and on arrays of them."""
        raise NotImplementedError

    def cost(self, node: Node, nodes: Sequence[Node]) -> int:
        """About how many scalar operations a node takes."""
        return max(prod(node.shape), prod(nodes[node.args[0]].shape) if node.args else 1)

    def calls(self, node: Node) -> int:
        """About how many NumPy calls its float rule makes."""
        return 1


@dataclass(frozen=True, eq=False)
class Computed(Primitive):
    """A primitive that needs a rule in each arithmetic. The others only move entries, or repeat another primitive."""

    floats: Rule
    slopes: tuple[Rule | None, ...]
    """For each argument, `slope(ops, g, out, *args)`: g times the partial derivative. None if that is 0."""
    ball: Rule
    mp: Rule

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return self.floats

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        slope = self.slopes[which]
        return slope and partial(slope, ops)

    @property
    def on_balls(self) -> Rule:
        """Its entry in the table of the judge's arithmetic."""
        return self.ball

    @property
    def on_mpmath(self) -> Rule:
        return self.mp


class Needs(NamedTuple):
    """Where a function is defined: its argument number `which` must compare so with `bound`."""

    which: int
    op: Literal[">", ">=", "!="]
    bound: int = 0

    def allows(self, order: int) -> bool:
        return order > 0 or self.op == (">=" if order == 0 else "!=")


@dataclass(frozen=True, eq=False)
class Entrywise(Computed):
    """A scalar function, applied entry by entry with broadcasting."""

    rational: Rule | None = None
    """The exact result for rational arguments, or None where it is irrational or too long."""
    needs: Needs | None = None
    disc: Rule | None = None
    """Inside an integral: the analytic continuation to complex balls, if that is not `ball` wherever `needs` holds."""
    strict: bool = True
    """An argument without a value leaves the result without one. Otherwise the rules see such arguments."""
    orders: bool = False
    """Its ball rule goes by the order of its two arguments, and so is right for unbounded balls too."""

    def exactly(self, node: Node, rules: Rules) -> Rule:
        return vectorised(rules[self.name], len(self.slopes), 1) if node.shape else rules[self.name]

    @property
    def on_balls(self) -> Rule:
        return self._on_balls if self.strict else self.ball

    @property
    def on_mpmath(self) -> Rule:
        return self._on_mpmath if self.strict else self.mp

    def _on_balls(self, *args: Number) -> Number:
        if (history := MODE.history) is None:
            return self._enclosure(args)
        if self.orders and all(history.range(x) for x in args):
            return history.note(self.name, args, self.ball(*args))
        return history.note(self.name, args, self._enclosure(args))

    def _enclosure(self, args: tuple[Number, ...]) -> Number:
        exact = known = real = True
        for x in args:
            if type(x) is not fmpq:
                if x is UNDEFINED:
                    return UNDEFINED
                exact, known, real = False, known and x.is_finite(), real and type(x) is arb
        if not known:
            return UNKNOWN
        if not real:
            return self._on_discs(*args)
        if needs := self.needs:
            x = args[needs.which]
            order = sign(x, needs.bound)
            if order is None:
                inside = needs.op == ">=" and (MODE.integrand or x >= needs.bound)
                return self.ball(x.nonnegative_part()) if inside else UNKNOWN
            if not needs.allows(order):
                return UNDEFINED
            if order == 0:
                args, exact = (fmpq(needs.bound),), True
        if exact and self.rational and (result := self.rational(*args)) is not None:
            return tidy(result)
        return tidy(self.ball(*map(arb, args)) if exact else self.ball(*args))

    def _on_discs(self, *args: Number) -> Number:
        if self.disc:
            return self.disc(*args)
        if self.needs and self.needs.op != "!=" and not acb(args[self.needs.which]).real > self.needs.bound:
            return UNKNOWN
        return self.ball(*map(acb, args))

    def _on_mpmath(self, *args: mpf) -> mpf:
        for x in args:
            if x is UNDEFINED:
                return UNDEFINED
        if needs := self.needs:
            x = args[needs.which]
            if not (x > needs.bound or needs.allows(-(x < needs.bound))):
                return UNDEFINED
        return self.mp(*args)


def objects(entries: Iterable[object], shape: Shape) -> Number:
    """An array of exact numbers, from its entries in order. A scalar is left bare."""
    if not shape:
        return next(iter(entries))
    return np.fromiter(entries, dtype=object).reshape(shape)


def entries(value: object) -> list[Number]:
    return value.ravel().tolist() if isinstance(value, np.ndarray) else [value]


def spoiled(numbers: Sequence[Number]) -> Number | None:
    """What a function of all these real numbers is, if one of them has no value or no known one."""
    if any(x is UNDEFINED for x in numbers):
        return UNDEFINED
    if any(type(x) is acb or (type(x) is arb and not x.is_finite()) for x in numbers):
        return UNKNOWN
    return None
