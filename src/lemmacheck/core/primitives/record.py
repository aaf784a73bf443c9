"""What a primitive must provide, and the kind that acts entry by entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import acb, arb, fmpq

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives.balls import MODE, UNDEFINED, UNKNOWN, Number, sign, tidy

Rule = Callable[..., Any]
Arithmetic = Literal["ball", "mp"]


class Primitive:
    """An operation on arrays. Float arrays carry a last axis for the batch; exact ones are arrays of objects."""

    name: str
    rounds: bool = True
    """Whether the float rule can add rounding error."""
    partial: str | None = None
    """If it can be without a value: when, in words."""
    trusts: str | None = None
    """What its exact rules take on trust from the user, as a clause."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        """`rule(*args)`, for arguments of these shapes."""
        raise NotImplementedError

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        """`rule(g, out, *args)`: what the adjoint `g` of the result adds to an argument's. None if nothing."""
        raise NotImplementedError

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        """`rule(*args)` on balls or on mpmath numbers."""
        raise NotImplementedError


class Needs(NamedTuple):
    """Where a function is defined: its argument number `which` must compare so with `bound`."""

    which: int
    op: Literal[">", ">=", "!="]
    bound: int = 0

    def allows(self, order: int) -> bool:
        return order > 0 or self.op == (">=" if order == 0 else "!=")


@dataclass(frozen=True)
class Entrywise(Primitive):
    """A scalar function, applied entry by entry with broadcasting."""

    name: str
    floats: Rule
    slopes: tuple[Rule | None, ...]
    """For each argument, `slope(g, out, *args)`: g times the partial derivative."""
    ball: Rule
    mp: Rule
    rational: Rule | None = None
    """The exact result for rational arguments, or None where it is irrational or too long."""
    needs: Needs | None = None
    disc: Rule | None = None
    """Inside an integral: the analytic continuation to complex balls, if that is not `ball` wherever `needs` holds."""
    strict: bool = True
    """An argument without a value leaves the result without one. Otherwise the rules see such arguments."""
    rounds: bool = True
    partial: str | None = None
    orders: bool = False
    """Its ball rule goes by the order of its two arguments, and so is right for unbounded balls too."""
    levels_off: bool = False
    """It nears a constant other than 0 so fast that a moderate argument leaves a gap too small for any ball."""

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return self.floats

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule | None:
        return self.slopes[which]

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        return self.ufuncs[arithmetic] if node.shape else self.scalar(arithmetic)

    def scalar(self, arithmetic: Arithmetic) -> Rule:
        if not self.strict:
            return self.ball if arithmetic == "ball" else self.mp
        return self._on_balls if arithmetic == "ball" else self._on_mpmath

    @cached_property
    def ufuncs(self) -> dict[Arithmetic, Any]:
        return {kind: np.frompyfunc(self.scalar(kind), len(self.slopes), 1) for kind in ("ball", "mp")}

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

    def _on_mpmath(self, *args: Any) -> Any:
        for x in args:
            if x is UNDEFINED:
                return UNDEFINED
        if needs := self.needs:
            x = args[needs.which]
            if not (x > needs.bound or needs.allows(-(x < needs.bound))):
                return UNDEFINED
        return self.mp(*args)


def objects(entries: Any, shape: Shape) -> Any:
    """An array of exact numbers, from its entries in order. A scalar is left bare."""
    if not shape:
        return next(iter(entries))
    return np.fromiter(entries, dtype=object).reshape(shape)


def entries(value: Any) -> list[Any]:
    return value.ravel().tolist() if isinstance(value, np.ndarray) else [value]


def spoiled(numbers: Sequence[Number]) -> Number | None:
    """What a function of all these real numbers is, if one of them has no value or no known one."""
    if any(x is UNDEFINED for x in numbers):
        return UNDEFINED
    if any(type(x) is acb or (type(x) is arb and not x.is_finite()) for x in numbers):
        return UNKNOWN
    return None
