"""The operations of a graph. Each is one record, with a rule for floats, derivatives, balls and mpmath."""

from lemmacheck.core.primitives import arrays, calculus, linalg, logic, scalars
from lemmacheck.core.primitives.record import Primitive

PRIMITIVES: dict[str, Primitive] = {
    record.name: record for module in (scalars, logic, arrays, linalg, calculus) for record in module.RECORDS
}
