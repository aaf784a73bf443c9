"""Taking relations apart."""

from collections.abc import Sequence
from math import prod

from lemmacheck.core.graph import Node


def conjuncts(nodes: Sequence[Node], relation: int) -> list[int]:
    """The parts of a relation, as far as it comes apart. It is true exactly if every entry of every part is."""
    found: dict[int, None] = {}
    pending = [relation]
    while pending:
        position = pending.pop()
        op, args, shape, param, *_ = nodes[position]
        rearranged = op == "pick" and len(set(param)) == prod(nodes[args[0]].shape)
        if prod(shape) and (op in ("and", "all", "join") or rearranged):
            pending += reversed(args)
        else:
            found[position] = None
    return list(found)
