"""The slack of the numbers that are written in a conclusion: how far each can be tightened before the claim fails."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lemmacheck.checks.auditing.findings import Constant
from lemmacheck.checks.sharpening import edge_along
from lemmacheck.checks.sharpening.axis import Axis, along_literals
from lemmacheck.core.pace import Spent
from lemmacheck.core.primitives.balls import simplest
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import TooLarge
from lemmacheck.language.claim import Claim
from lemmacheck.search.scorer import Aim, Scored, Scorer
from lemmacheck.trace.reader import Reader

SHARE = 4
"""How many ordinary searches the search for one limit counts as."""
_WORK = 3.0
"""Of the search for one limit, if there is no budget."""
_NUDGE = Fraction(1, 64)
_FLOOR = 1e30
"""Under the size of the sides. It is so large that a margin is the plain gap, scaled down."""
_STEPS = [Fraction(step) for step in "0 1/2 9/10 999/1000 2 10 1000 1e6".split()]
"""The distances from the written number at which to look first, in units of its size."""


class Tightening(NamedTuple):
    axis: Axis
    direction: int
    """1 if a larger number makes the claim stronger, and -1 if a smaller one does."""


def tightenings(claim: Claim, statements: Sequence[Statement], effort: Effort) -> list[Tightening]:
    """The numbers in the body that move an inequality one way: no shapes, and none that only a hypothesis has."""
    reader, found = Reader(claim), []
    written = [literal for literal in reader.literals() if literal.in_body and not literal.counts]
    smallest = sorted(statements, key=lambda statement: len(statement.nodes))[:4]
    with suppress(Spent), np.errstate(all="ignore"):
        before = [(statement, _gaps(statement, effort)) for statement in smallest]
        for literal in written:
            if not any(other.holds(literal) for other in written):
                axis = along_literals(reader, [literal], smallest, effort)
                if direction := _direction(axis, literal.value, before, effort):
                    found.append(Tightening(axis, direction))
    return found


def _gaps(statement: Statement, effort: Effort) -> tuple[Scored, NDArray[np.int_]]:
    """The gaps at some ordinary points, always the same ones; and the link that each row belongs to."""
    scorer = Scorer(statement, effort, np.random.default_rng(0))
    z = scorer.rng.normal(size=(scorer.space.dimension, min(scorer.width, 64))) * 2
    return scorer.probe(z, Aim("comparing", _FLOOR), -np.inf), scorer.objective.groups


def _direction(
    axis: Axis, value: Fraction, before: Sequence[tuple[Statement, tuple[Scored, NDArray[np.int_]]]], effort: Effort
) -> int:
    """The way in which a number tightens the first inequality that it moves; 0 if there is no such way."""
    changes: dict[tuple[str, str], set[float]] = defaultdict(set)
    for statement, (old, groups) in before:
        with suppress(TooLarge):
            nudged = axis.reader(value + _NUDGE * (abs(value) or 1)).read(statement.sizes)
            if not isinstance(nudged, Statement) or (new := _gaps(nudged, effort)[0]).goals.shape != old.goals.shape:
                return 0
            known = np.isfinite(old.goals) & old.admissible & new.admissible
            change = np.where(known, new.goals - old.goals, 0)
            felt = ~(np.abs(change) <= 1e-9 * (np.abs(old.goals) + 1 / _FLOOR)) & known
            for row in np.flatnonzero(felt.any(axis=1)):
                link = statement.links[groups[row]]
                changes[link.op, link.source].update(np.nan_to_num(np.sign(change[row, felt[row]])).tolist())
    if not changes or any(op == "==" for op, _ in changes):
        return 0
    signs = next(iter(changes.values()))
    return -int(signs.pop()) if len(signs) == 1 else 0


def slack(claim: Claim, tightening: Tightening, seconds: float | None, seed: int) -> Constant:
    axis, direction = tightening
    assert axis.literal is not None
    value = axis.literal.value
    survey = [value + direction * step * (abs(value) or 1) for step in _STEPS]
    edge = edge_along(claim, replace(axis, survey=survey, wider=()), seconds, seed, _WORK)
    limit = None
    if turn := edge.turns[0] if edge.turns else None:
        lo, hi = sorted([turn.refuted_at, turn.survives_at])
        between = value if lo <= value <= hi else simplest(lo, hi)
        limit = between if turn.narrow and (between == value or between.denominator <= 100) else turn.refuted_at
    return Constant(axis.literal.text, axis.literal.node.lineno, value, limit, edge)
