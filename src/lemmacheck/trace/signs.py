"""What is certain of a value without evaluating it: that it exists, and its sign."""

from enum import IntEnum

from lemmacheck.core.graph import Node, ancestors
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import lift


class Sure(IntEnum):
    """What is certain of all the entries of a node, at every admissible point. Each implies those before it."""

    NOTHING = 0
    VALUE = 1
    NOT_NEGATIVE = 2
    POSITIVE = 3


_NEEDS = {"div": Sure.POSITIVE, "log": Sure.POSITIVE, "sqrt": Sure.NOT_NEGATIVE, "log1p": Sure.NOT_NEGATIVE}
"""What suffices of the last argument, for the primitive to have a value."""


def _of_constant(node: Node) -> Sure:
    least = min(node.param, default=1)
    return Sure.POSITIVE if least > 0 else Sure.NOT_NEGATIVE if least == 0 else Sure.VALUE


def _of_step(node: Node, args: list[Sure], last: Node | None) -> Sure:
    op, weakest = node.op, min(args, default=Sure.VALUE)
    if weakest == Sure.NOTHING:
        return weakest
    if op == "input":
        return Sure.VALUE
    if PRIMITIVES[op].partial:
        constants = last.param if last and last.op == "const" else [0.5, 0]
        safe = (
            (op in _NEEDS and args[-1] >= _NEEDS[op])
            or (op == "div" and all(constants))
            or (op == "pow" and (args[0] == Sure.POSITIVE or all(n >= 0 and n % 1 == 0 for n in constants)))
        )
        if not safe:
            return Sure.NOTHING
    if op in ("exp", "pi"):
        return Sure.POSITIVE
    if op in ("square", "abs"):
        return max(weakest, Sure.NOT_NEGATIVE)
    if op == "max" or (op == "add" and weakest >= Sure.NOT_NEGATIVE):
        return max(args)
    return args[0] if op == "pow" else weakest if PRIMITIVES[op].keeps_sign else Sure.VALUE


def surely(value: object) -> Sure:
    """What is certain of a value, given the hypotheses so far of the forms `x >= c` and `x > c`."""
    tracer, position = current(), lift(value).node
    nodes, known = tracer.nodes, tracer.memo.setdefault((Sure, len(tracer.assumptions)), {})
    assumed: dict[int, Sure] = {}
    for op, args, *_ in (nodes[hypothesis.node] for hypothesis in tracer.assumptions):
        if op in ("lt", "le") and nodes[args[0]].op == "const" and nodes[args[0]].param:
            bound = _of_constant(nodes[args[0]])
            bound = Sure.POSITIVE if op == "lt" and bound == Sure.NOT_NEGATIVE else bound
            assumed[args[1]] = max(bound, assumed.get(args[1], bound))
    order = ancestors(nodes, [position], stop=known)
    tracer.spend(len(order) + len(tracer.assumptions) / 4)
    for i in order:
        node = nodes[i]
        last = nodes[node.args[-1]] if node.args else None
        sure = _of_constant(node) if node.op == "const" else _of_step(node, [known[arg] for arg in node.args], last)
        known[i] = max(sure, assumed.get(i, sure))
    return Sure(known[position])
