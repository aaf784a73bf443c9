"""Moving a point that samples find false to where a test will show that most easily.

The search follows relative gaps. A test needs a gap that is wide beside the range of the samples, and hypotheses that
hold with room to spare.
"""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from lemmacheck.core.judge import Ruling
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Point, Statement
from lemmacheck.effort import Effort
from lemmacheck.search.algebra import Algebra
from lemmacheck.search.charts import Floats
from lemmacheck.search.improve import improve
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.ranges import displaced
from lemmacheck.search.rounding import changed, to_digits
from lemmacheck.search.sampled_judge import SampledJudge, SampledRuling
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import INFEASIBLE, Aim, Scorer

_ERROR = Fraction(1, 16)
"""The share of its range by which a quick test may misplace an expectation."""
_WORK, _ROUNDS = 0.4, (3, 30)
"""The work of the climb, within these limits on its rounds."""
_NEARBY, _SHORT, _STEPS = 48, 16, (0.1, 2)
"""So many starts lie near the given point. They move the variables of so few entries, by steps in this range."""
_DIGITS, _LOSS = (1, 2, 3), 0.1
"""The lengths that a point is rounded to. All but the last may cost only this share of its score."""


def strengthened(finding: Finding, seed: int) -> Finding:
    with suppress(Spent):
        point = clearer_point(finding.statement, finding.point, finding.ruling, seed)
        if (ruling := SampledJudge(finding.statement).rule(point)).outcome == finding.outcome:
            return replace(finding, point=point, ruling=ruling)
    return finding


def clearer_point(statement: Statement, point: Point, ruling: Ruling | None, seed: int = 0) -> Point:
    """Only a suggestion. It is `point` itself if nothing better is found."""
    ranges = [(s.hi - s.lo).max(initial=0) for s in ruling.samples] if isinstance(ruling, SampledRuling) else []
    if not 0 < (width := float(max(ranges, default=0))) < np.inf:
        return point
    with np.errstate(all="ignore"):
        scorer = Scorer(_despite_errors(statement), Effort(work=np.inf), np.random.default_rng(seed))
        space = scorer.space
        if not space.dimension or (z := space.coordinates(point)) is None:
            return point
        drawn = Samplers(space, scorer.rng, patterns=True).draw(scorer.width)
        starts = np.column_stack([z, _nearby(z, scorer), drawn])
        rounds = int(np.clip(_WORK / scorer.step_work, *_ROUNDS))
        best = improve(scorer, starts, lambda batch: batch.score, rounds, gradients=False, floor=width)[0]
        found, score = space.point(best.leader) or point, best.score.min()
        for digits in _DIGITS:
            short = space.complete(found | changed(statement.variables, found, partial(to_digits, digits=digits)))
            if short is None or (z := space.coordinates(short)) is None:
                continue
            bar = score + _LOSS * abs(score) if digits < _DIGITS[-1] else INFEASIBLE
            if scorer.probe(z[:, None], Aim("rounding", width)).score[0] < bar:
                return short
        return found


def _nearby(z: Floats, scorer: Scorer) -> Floats:
    """Points with the same long arrays. A hypothesis is most often mended by a change to a few other numbers."""
    short = np.concatenate([np.full(b.variable.size, b.variable.size <= _SHORT) for b in scorer.space.blocks])
    steps = scorer.rng.normal(size=(len(z), _NEARBY)) * np.geomspace(*_STEPS, _NEARBY)
    return np.asarray(z[:, None] + short[:, None] * steps)


def _despite_errors(statement: Statement) -> Statement:
    """A statement that is false only where the given one is false even if each expectation is a little off."""
    graph = Algebra(statement.nodes)
    versions = displaced(graph, statement, _ERROR, lambda average, lo, hi: average)
    alike = iter(map(dict.fromkeys, zip(*versions)))
    assumptions = tuple(replace(h, node=reduce(partial(graph.op, "and"), next(alike))) for h in statement.assumptions)
    links = tuple(replace(link, node=reduce(partial(graph.op, "or"), next(alike))) for link in statement.links)
    return replace(statement, nodes=tuple(graph.nodes), assumptions=assumptions, links=links, ends=None)
