"""Which part of a statement is behind a ruling."""

from lemmacheck.core.judge import Ruling
from lemmacheck.core.primitives.balls import UNDEFINED, is_true
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Statement


def unmet(statement: Statement, ruling: Ruling) -> list[str]:
    """The hypotheses that a point is not known to meet."""
    if not ruling.values:
        return ["an integer variable is whole"]
    failing = (h.text for h in statement.assumptions if not all(map(is_true, entries(ruling.values[h.node]))))
    return list(dict.fromkeys(failing))


def first_without_value(statement: Statement, ruling: Ruling) -> int:
    """The first operation that leaves the conclusion without a value."""

    def undefined(position: int) -> bool:
        return any(x is UNDEFINED for x in entries(ruling.values[position]))

    position = next(link.node for link in statement.links if undefined(link.node))
    while True:
        op, args, shape, *_ = statement.nodes[position]
        if op == "where" and not shape and not undefined(args[0]):
            args = (args[1] if is_true(ruling.values[args[0]]) else args[2],)
        if (cause := next((arg for arg in args if undefined(arg)), None)) is None:
            return position
        position = cause
