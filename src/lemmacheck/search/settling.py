"""The last steps of a search that has found no witness. They decide whether the claim may be called a survivor."""

from collections.abc import Sequence

import numpy as np

from lemmacheck import explain
from lemmacheck.evaluate.shaken import shaken
from lemmacheck.judge import Outcome, Ruling
from lemmacheck.search.arena import QUICK_JUDGE, Aim, Finding, Found
from lemmacheck.search.front import Front
from lemmacheck.search.tally import Tally, Undecided
from lemmacheck.statement import Point, Statement

_METHOD = "sampling"
_ENOUGH_SOLUTIONS = 12
"""Of an equation that the search cannot solve: so many different ones show that it is not met by luck alone."""


def try_ordinary_points(fronts: Sequence[Front]) -> None:
    """The search shows the judge mostly extreme points. Show it ordinary ones, at a small size and at a larger one."""
    affordable = [front for front in fronts if front.arena.judge_work < 3 * QUICK_JUDGE]
    largest = max(affordable, key=lambda front: front.arena.judge_work, default=fronts[0])
    for front in dict.fromkeys([largest, fronts[0]]):
        arena = front.arena
        quick = arena.judge_work < 3 * QUICK_JUDGE
        if quick or not arena.tally.ordinary_held:
            drawn = arena.rng.normal(size=(arena.space.dimension, min(arena.width, 48)))
            batch = arena.probe(np.column_stack([drawn, *front.elite]), Aim(_METHOD))
            for z in batch.z[:, batch.admissible & arena.space.is_ordinary(batch.z)].T[: 2 if quick else 1]:
                arena.submit_at(z, _METHOD)


def count_solutions(fronts: Sequence[Front]) -> None:
    """Where an equation could not be solved, see whether more than a few special points meet it."""
    unsolved = [(front, equation) for front in fronts if (equation := front.arena.space.completion.unsolved)]
    if not unsolved:
        return
    tally, solutions = fronts[0].arena.tally, set[str]()
    tally.unsolved, tally.few_solutions = unsolved[0][1].text, True
    for front, equation in unsolved:
        arena = front.arena
        batch = arena.probe(front.samplers.draw(arena.width), Aim(_METHOD))
        for z in batch.z[:, batch.admissible].T[: 3 * _ENOUGH_SOLUTIONS]:
            point = arena.space.point(z)
            if point is not None and arena.submit(point, _METHOD).outcome.holds:
                solutions.add(str([point[name] for name in equation.real_variables]))
            if len(solutions) == _ENOUGH_SOLUTIONS:
                tally.few_solutions = False
                return


def look_for_a_doubt(tally: Tally) -> None:
    """Give the judge one more try at each point that looks like a counterexample. If that fails, a doubt remains."""
    for judge, point, ruling, _ in tally.open_points:
        if not _looks_false(judge.statement, point, ruling):
            continue
        tally.doubt = Undecided(point, explain.obstacle(judge.statement, ruling))
        ruling = judge.rule(point) if ruling.values else ruling
        if ruling.outcome.fails:
            raise Found(Finding(judge.statement, point, ruling.outcome, _METHOD, ruling))
        if ruling.outcome == Outcome.UNDECIDED:
            return
        tally.doubt = None


def _looks_false(statement: Statement, point: Point, ruling: Ruling) -> bool:
    """Whether the claim is false there if close numbers are equal, or is plainly false on floats."""
    floats = shaken(statement, point)
    if floats.extreme or ruling.if_tied == Outcome.INADMISSIBLE:
        return False
    if ruling.if_tied is not None and ruling.if_tied.fails:
        return True
    unmet = any(floats.always(h.node, False).any() for h in statement.hypotheses)
    return not unmet and any(floats.always(link.node, False).any() for link in statement.links)
