"""Whether a turn is still moving with a size, so that its value belongs to the sizes tried and not to the claim."""

from fractions import Fraction
from functools import partial

from lemmacheck.checks.searching import search_claim
from lemmacheck.checks.sharpening.axis import restricted
from lemmacheck.checks.sharpening.turns import Pair, Turns
from lemmacheck.effort import Effort, Share
from lemmacheck.language.points import Witness
from lemmacheck.search.scheduler import WITHOUT_HYPOTHESIS, SearchOptions

_BACK_OFF = Fraction(1, 10**4)
"""A relative step into the failing side. Smaller sizes that fail there have the same turn, as far as it matters."""
_WORK = 0.25


def moving_sizes(turns: Turns, pair: Pair, witness: Witness, effort: Effort) -> tuple[str, ...]:
    """The sizes at whose upper end the witness lies, while clearly smaller values of them do not fail near the turn."""
    (value, other), moving = pair, []
    tried = turns.holding[other].evidence.sizes
    for name in turns.failing[value].finding.statement.sizes:
        values = {sizes[name] for sizes in tried if name in sizes}
        smaller = [n for n in values if n <= min(witness[name] - 1, witness[name] * 3 // 4)]
        if smaller and 2 * witness[name] > max(values) and not _fails_up_to(turns, pair, name, max(smaller), effort):
            moving.append(name)
    return tuple(moving)


def _fails_up_to(turns: Turns, pair: Pair, name: str, size: int, effort: Effort) -> bool:
    (value, other), scale = pair, turns.axis.scale
    step = (abs(value) or 1) * _BACK_OFF * (1 if value > other else -1)
    reader = turns.axis.reader(value if scale.stride == 1 else value + step)
    view = partial(restricted, name=name, lo=None, hi=Fraction(size))
    options = SearchOptions(turns.seed, WITHOUT_HYPOTHESIS, turns.failing[value].hints)
    return search_claim(reader, Share(effort, _WORK), options, view)[0].finding is not None
