"""What a statement says when its sampled expectations are moved about within their stated ranges."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import cycle, product
from math import prod

import numpy as np

from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.search.algebra import Algebra
from lemmacheck.search.improve import improve
from lemmacheck.search.plain import plain_points
from lemmacheck.search.sampled_judge import needed_averages
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import Scorer

_SIGNS = 3
"""So many numbers are moved in every combination of directions. Further ones move with those."""
_ROUNDS = 12


def displaced(
    graph: Algebra, statement: Statement, share: Fraction, start: Callable[[int, int, int], int]
) -> list[list[int]]:
    """Copies of the statement's relations, in which each expectation is a share of its range above or below a start.

    `start` is given the nodes of the expectation and of the two ends of its range.
    """
    nodes, averages, versions = statement.nodes, needed_averages(statement), []
    for direction in product((share, -share), repeat=_SIGNS):
        moved, steps = {}, cycle(direction)
        for i in averages:
            shares = graph.add("const", (), nodes[i].shape, tuple(next(steps) for _ in range(prod(nodes[i].shape))))
            lo, hi = nodes[i].args[:2]
            moved[i] = graph.op("add", start(i, lo, hi), graph.op("mul", shares, graph.op("sub", hi, lo)))
        versions.append(graph.copy(nodes, statement.relations, moved))
    return versions


def follows_from_ranges(statement: Statement) -> bool:
    """Whether a short search finds the statement true with its expectations at either end of their ranges."""
    nodes, graph, half = statement.nodes, Algebra(statement.nodes), Fraction(1, 2)
    if not all(nodes[nodes[i].args[2]].param[0] for i in needed_averages(statement)):
        return False

    def middle(average: int, lo: int, hi: int) -> int:
        return graph.op("mul", graph.op("add", lo, hi), graph.number(half))

    for relations in map(iter, dict.fromkeys(map(tuple, displaced(graph, statement, half, middle)))):
        assumptions = tuple(replace(h, node=next(relations)) for h in statement.assumptions)
        links = tuple(replace(link, node=next(relations), sides=None) for link in statement.links)
        if _looks_false(replace(statement, nodes=tuple(graph.nodes), assumptions=assumptions, links=links, ends=None)):
            return False
    return True


def _looks_false(statement: Statement) -> bool:
    with np.errstate(all="ignore"):
        scorer = Scorer(statement, Effort(work=np.inf), np.random.default_rng(0))
        if not scorer.space.dimension:
            return scorer.judge.rule(dict(statement.sizes), quick=True).outcome.fails
        drawn = Samplers(scorer.space, scorer.rng, patterns=True).draw(scorer.width)
        starts = np.column_stack([drawn, *plain_points(scorer.space)])
        return bool(improve(scorer, starts, lambda batch: batch.score, _ROUNDS, gradients=False)[0].score.min() < 0)
