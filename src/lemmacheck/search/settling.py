"""The last steps of a search that has found no witness. They decide whether the claim may be called a survivor."""

from collections.abc import Sequence

import numpy as np

from lemmacheck import costs
from lemmacheck.core.judge import Outcome, Ruling
from lemmacheck.core.statement import Point, Statement
from lemmacheck.search.judge_queue import Finding, Found
from lemmacheck.search.obstacles import obstacle
from lemmacheck.search.sampled_judge import SampledJudge, SampledRuling
from lemmacheck.search.scorer import Aim
from lemmacheck.search.shaken import shaken
from lemmacheck.search.size_search import SizeSearch
from lemmacheck.search.strengthening import clearer_point
from lemmacheck.search.tally import Tally, Undecided

_METHOD = "sampling"
_ENOUGH_SOLUTIONS = 12
"""Of an equation that the search cannot solve: so many different ones show that it is not met by luck alone."""
_TRIES_A_SOLUTION = 3
"""So many points are judged for each solution that is wanted, since many turn out to be the same."""
_ORDINARY_DRAWS = 48
"""Enough that a few meet the hypotheses."""


def try_ordinary_points(sizes: Sequence[SizeSearch]) -> None:
    """The search shows the judge mostly extreme points. Show it ordinary ones, at a small size and at a larger one."""
    if not sizes:
        return
    affordable = [size for size in sizes if size.scorer.judge_work < costs.AFFORDABLE_RULING]
    largest = max(affordable, key=lambda size: size.scorer.judge_work, default=sizes[0])
    for size in dict.fromkeys([largest, sizes[0]]):
        scorer = size.scorer
        quick = scorer.judge_work < costs.AFFORDABLE_RULING
        if quick or not size.queue.tally.ordinary_held:
            drawn = scorer.rng.normal(size=(scorer.space.dimension, min(scorer.width, _ORDINARY_DRAWS)))
            batch = scorer.probe(np.column_stack([drawn, *size.elite]), Aim(_METHOD))
            for z in batch.z[:, batch.admissible & scorer.space.is_ordinary(batch.z)].T[: 2 if quick else 1]:
                size.queue.submit_at(z, _METHOD)


def try_the_longest_run(sizes: Sequence[SizeSearch]) -> None:
    """The search saw only a few shared samples. Draw more where the largest sampled statement came closest."""
    sampled = [size for size in sizes if isinstance(size.scorer.judge, SampledJudge)]
    if longest := max(sampled, key=lambda size: size.scorer.judge_work, default=None):
        for z in longest.queue.records[-1:]:
            longest.queue.submit_at(z, _METHOD)


def count_solutions(sizes: Sequence[SizeSearch]) -> None:
    """Where an equation could not be solved, see whether more than a few special points meet it."""
    unsolved = [(size, equation) for size in sizes if (equation := size.scorer.space.completion.unsolved)]
    if not unsolved:
        return
    tally, solutions = sizes[0].queue.tally, set[str]()
    tally.unsolved, tally.few_solutions = unsolved[0][1].text, True
    for size, equation in unsolved:
        scorer = size.scorer
        batch = scorer.probe(size.samplers.draw(scorer.width), Aim(_METHOD))
        for z in batch.z[:, batch.admissible].T[: _TRIES_A_SOLUTION * _ENOUGH_SOLUTIONS]:
            point = scorer.space.point(z)
            if point is not None and size.queue.submit(point, _METHOD).outcome.holds:
                solutions.add(str([point[name] for name in equation.real_variables]))
            if len(solutions) == _ENOUGH_SOLUTIONS:
                tally.few_solutions = False
                return


def try_a_clearer_point(tally: Tally) -> None:
    """Where samples found the conclusion false and could not reject the claim, a point nearby may do better."""
    for judge, point, ruling, _ in tally.open_points:
        if isinstance(ruling, SampledRuling) and ruling.if_tied in (Outcome.VIOLATED, Outcome.INADMISSIBLE):
            point = clearer_point(judge.statement, point, ruling)
            if (there := judge.rule(point)).outcome.fails:
                raise Found(Finding(judge.statement, point, there.outcome, _METHOD, there))
            return


def look_for_a_doubt(tally: Tally) -> None:
    """Give the judge one more try at each point that looks like a counterexample. If that fails, a doubt remains."""
    for judge, point, ruling, _ in tally.open_points:
        if not _looks_false(judge.statement, point, ruling):
            continue
        tally.doubt = Undecided(point, obstacle(judge.statement, ruling))
        ruling = judge.rule(point) if ruling.values else ruling
        if ruling.outcome.fails:
            raise Found(Finding(judge.statement, point, ruling.outcome, _METHOD, ruling))
        if isinstance(ruling, SampledRuling):
            if ruling.looks_false:
                tally.doubt = Undecided(point, obstacle(judge.statement, ruling))
                return
        elif ruling.outcome == Outcome.UNDECIDED:
            return
        tally.doubt = None


def _looks_false(statement: Statement, point: Point, ruling: Ruling) -> bool:
    """Whether the claim is false there if close numbers are equal, or is plainly false on floats."""
    if isinstance(ruling, SampledRuling):
        return ruling.looks_false
    floats = shaken(statement, point)
    if floats.extreme or ruling.if_tied == Outcome.INADMISSIBLE:
        return False
    if ruling.if_tied is not None and ruling.if_tied.fails:
        return True
    unmet = any(floats.always(h.node, False).any() for h in statement.assumptions)
    return not unmet and any(floats.always(link.node, False).any() for link in statement.links)
