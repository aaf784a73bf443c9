"""The operations of a graph. Each is one record, with its rules and its properties."""

from collections.abc import Iterable

from lemmacheck.core.graph import Node
from lemmacheck.core.primitives import arrays, calculus, chance, linalg, logic, scalars
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.core.primitives.record import Primitive

PRIMITIVES: dict[str, Primitive] = {
    record.name: record for module in (scalars, logic, arrays, linalg, calculus, chance) for record in module.RECORDS
}


def samples_on_floats(nodes: Iterable[Node]) -> bool:
    """Whether a graph has a binder that is only approximated without balls, as an integral is."""
    records = (PRIMITIVES.get(node.op) for node in nodes)
    return any(isinstance(record, Binder) and record.samples for record in records)
