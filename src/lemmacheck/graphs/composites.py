"""Functions that are defined by primitives. A `Builder` lowers each call, and keeps it whole beside the result.

A definition must not overflow or cancel on floats, so it may have corners that the function has not. That is why a
composite function has slopes of its own, and why a prover may want it whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives.linalg import SLOPES_OF_A_PRODUCT
from lemmacheck.core.primitives.operations import Operations, V
from lemmacheck.core.primitives.record import Rule

LARGE_PRODUCT = 32**3
"""From this many multiplications on, a matrix product is one primitive. Below it, the judge sees every term."""


@dataclass(frozen=True)
class Composite:
    """If the node has an axis for its `param`, the definition and the slopes are given that after `ops`."""

    name: str
    definition: Rule
    """`definition(ops, *args)`."""
    slopes: tuple[Rule, ...]
    """As for a primitive."""

    def lowered(self, ops: Operations[V], node: Node) -> Rule:
        return _given_axis(self.definition, ops, node)

    def slope(self, ops: Operations[V], node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        return _given_axis(self.slopes[which], ops, node)


def _given_axis(rule: Rule, ops: Operations[V], node: Node) -> Rule:
    return partial(rule, ops) if node.param is None else partial(rule, ops, node.param)


def _matmul(ops: Operations[V], A: V, B: V) -> V:
    rows, columns = ops.shape(A)[0], ops.shape(B)[1]
    if prod(ops.shape(A)) * columns >= LARGE_PRODUCT:
        return ops.apply("matrix_product", [A, B], (rows, columns))
    return ops.reduce("sum", ops.expand(A, 2) * B, 1)


def _shifted_exp(ops: Operations[V], axis: int, x: V) -> V:
    return ops.exp(x - ops.expand(ops.reduce("largest", x, axis), axis))


def _logsumexp(ops: Operations[V], axis: int, x: V, weights: V | None = None) -> V:
    terms = _shifted_exp(ops, axis, x) if weights is None else weights * _shifted_exp(ops, axis, x)
    return ops.reduce("largest", x, axis) + ops.log(ops.reduce("sum", terms, axis))


def _slope_in_weights(ops: Operations[V], axis: int, g: V, y: V, x: V, *_: V) -> V:
    return ops.expand(g, axis) * ops.exp(x - ops.expand(y, axis))


def _softmax(ops: Operations[V], axis: int, x: V) -> V:
    weights = _shifted_exp(ops, axis, x)
    return weights / ops.expand(ops.reduce("sum", weights, axis), axis)


def _arctan2(ops: Operations[V], y: V, x: V) -> V:
    """Twice the arctangent of the half angle's tangent, which is written so that nothing cancels."""
    radius = ops.sqrt(ops.square(x) + ops.square(y))
    half = ops.arctan(ops.where(ops.lt(0, x), y / (radius + x), (radius - x) / y))
    return ops.where(ops.eq(y, 0), ops.where(ops.lt(x, 0), ops.pi(), 0), half * 2)


def _cosine(ops: Operations[V], sine: V) -> V:
    return ops.sqrt(ops.sub(1, sine) * ops.add(1, sine))


# fmt: off
_RECORDS = [
    Composite("matmul", _matmul, SLOPES_OF_A_PRODUCT),
    # The second argument may be left out. It has the shape of the first, and holds weights for the exponentials.
    Composite("logsumexp", _logsumexp,
              (lambda ops, axis, g, y, x, *weights: prod(weights, start=_slope_in_weights(ops, axis, g, y, x)),
               _slope_in_weights)),
    Composite("softmax", _softmax,
              (lambda ops, axis, g, y, x: y * (g - ops.expand(ops.reduce("sum", g * y, axis), axis)),)),
    Composite("logaddexp", lambda ops, a, b: ops.max(a, b) + ops.log1p(ops.exp(-ops.abs(a - b))),
              (lambda ops, g, y, a, b: g * ops.exp(a - y), lambda ops, g, y, a, b: g * ops.exp(b - y))),
    Composite("tan", lambda ops, x: ops.sin(x) / ops.cos(x), (lambda ops, g, y, x: g * (1 + ops.square(y)),)),
    Composite("arcsin", lambda ops, x: 2 * ops.arctan(x / (1 + _cosine(ops, x))),
              (lambda ops, g, y, x: g / _cosine(ops, x),)),
    Composite("arccos", lambda ops, x: _arctan2(ops, _cosine(ops, x), x), (lambda ops, g, y, x: -g / _cosine(ops, x),)),
    Composite("arctan2", _arctan2, (lambda ops, g, _, y, x: g * x / (ops.square(x) + ops.square(y)),
                                    lambda ops, g, _, y, x: -g * y / (ops.square(x) + ops.square(y)))),
    Composite("sinh", lambda ops, x: (ops.expm1(x) - ops.expm1(-x)) / 2, (lambda ops, g, y, x: g * ops.cosh(x),)),
    Composite("cosh", lambda ops, x: (ops.exp(x) + ops.exp(-x)) / 2, (lambda ops, g, y, x: g * ops.sinh(x),)),
    Composite("arctanh", lambda ops, x: (ops.log1p(x) - ops.log1p(-x)) / 2,
              (lambda ops, g, y, x: g / ((1 - x) * (1 + x)),)),
    Composite("arccosh", lambda ops, x: ops.log(x + ops.sqrt(x - 1) * ops.sqrt(x + 1)),
              (lambda ops, g, y, x: g / ops.sinh(y),)),
]
# fmt: on
COMPOSITES = {record.name: record for record in _RECORDS}
