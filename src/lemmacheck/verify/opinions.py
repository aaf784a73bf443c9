"""What a second opinion is, and the one that mpmath gives on the ball arithmetic."""

from dataclasses import dataclass

from lemmacheck.core import limits
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.pace import Overrun
from lemmacheck.core.statement import Point
from lemmacheck.graphs.gaps import least_gap

_FIRST_BITS = 256
_MOST_BIT_OPERATIONS = 1e9
"""The precision times the scalar operations of a run, beyond which the precision is not raised again."""


@dataclass(frozen=True)
class Opinion:
    """What another way of computing makes of a ruling."""

    text: str
    objects: bool = False


def ask_mpmath(judge: Judge, point: Point, ruling: Ruling) -> Opinion:
    """Raise mpmath's precision until it agrees with a ruling. It objects only if the claim plainly holds."""
    bits = _FIRST_BITS if ruling.bits <= judge.first_bits else 2 * ruling.bits
    try:
        while (estimate := judge.estimate(point, bits)).outcome != ruling.outcome:
            if estimate.outcome == Outcome.UNDECIDED:
                return Opinion("not confirmed with mpmath, which cannot compute numbers this large or this rough")
            if bits > limits.PRECISION or bits * judge.program.work > _MOST_BIT_OPERATIONS:
                margin = least_gap(judge.statement, estimate) if estimate.outcome.holds else None
                if margin and margin > 0 and ruling.outcome == Outcome.VIOLATED:
                    return Opinion(f"mpmath finds that it holds there, at {bits} bits", objects=True)
                return Opinion(f"not confirmed with mpmath, which cannot resolve it at {bits} bits")
            bits *= 4
    except Overrun:
        return Opinion("not confirmed with mpmath in time")
    return Opinion("confirmed with mpmath")
