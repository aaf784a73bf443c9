"""Why the judge could not decide a point."""

from flint import arb

from lemmacheck.core.graph import ancestors
from lemmacheck.core.judge import Ruling
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Statement
from lemmacheck.search.sampled_judge import SampledRuling

NEGLIGIBLE = 2.0**-60
"""A ball that is narrower than this is as good as a number."""


def obstacle(statement: Statement, ruling: Ruling) -> str:
    """Why a point is undecided."""
    if isinstance(ruling, SampledRuling) and ruling.obstacle:
        return ruling.obstacle
    if not ruling.values:
        return "judging it takes more than the effort allows; give a larger budget"

    def is_open(node: int) -> bool:
        return any(type(x) is arb for x in entries(ruling.values[node]))

    hypothesis = next((h for h in statement.assumptions if is_open(h.node)), None)
    roots = [hypothesis.node] if hypothesis else [link.node for link in statement.links if is_open(link.node)]
    for position in ancestors(statement.nodes, roots):
        enclosures = [x for x in entries(ruling.values[position]) if type(x) is arb]
        if not enclosures:
            continue
        primitive, place = PRIMITIVES[statement.nodes[position].op], statement.places.get(position, "the claim")
        if primitive.too_wide and not all(x.rad() < NEGLIGIBLE * (1 + abs(x)) for x in enclosures):
            return primitive.too_wide.format(place)
        if not all(x.is_finite() for x in enclosures):
            if primitive.partial:
                return f"it cannot be told whether {place} meets {primitive.partial}"
            return "its numbers are too large for ball arithmetic"
    if hypothesis:
        return f"the hypothesis {hypothesis.text} is a tie that cannot be proved; leave it out if it always holds"
    return "numbers agree to hundreds of digits, and cannot be proved equal; simplify them by hand"
