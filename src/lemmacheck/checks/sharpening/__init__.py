"""`sharpen`: the best constant of a claim, or the edge of a parameter's range."""

import time
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lemmacheck.checks.certify import certify
from lemmacheck.checks.check import run_check, valid_budget, valid_seed
from lemmacheck.checks.proving import PROOF
from lemmacheck.checks.result import Result, Verdict
from lemmacheck.checks.searching import simplify
from lemmacheck.checks.sharpening.axis import Axis, axis_of
from lemmacheck.checks.sharpening.edge import Edge, Turn
from lemmacheck.checks.sharpening.growth import moving_sizes
from lemmacheck.checks.sharpening.guessing import closed_form
from lemmacheck.checks.sharpening.pushing import Hit
from lemmacheck.checks.sharpening.scale import Decimals
from lemmacheck.checks.sharpening.turns import MOST_TURNS, Pair, Turns
from lemmacheck.core.pace import limited
from lemmacheck.effort import DEFAULT_WORK, LAST_OVERTIME, Effort, Share
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.search.scheduler import SearchOptions

__all__ = ["Edge", "Turn", "edge_along", "sharpen"]

_WORK = 10.0
"""The work of a search that has no budget."""
_SIMPLIFYING = 0.3


def sharpen(claim: Claim, variable: str, budget: float | None = 10.0, seed: int = 0) -> Edge:
    """Find where the verdict of a claim turns along one scalar.

    `variable` names a variable, or a number that is written in the claim: "3", or "3:2" for the second 3.
    `budget` is in seconds; with None the search does a bounded amount of work, the same on any machine.
    """
    start, seconds, seed = time.perf_counter(), valid_budget(budget), valid_seed(seed)
    with limited(Effort(seconds).overtime(LAST_OVERTIME)):
        axis = axis_of(claim, str(variable), Effort(seconds and 0.8 * seconds, _WORK))
        left = seconds and max(seconds - (time.perf_counter() - start), seconds / 5)
        edge = edge_along(claim, axis, left, seed, _WORK)
    return replace(edge, seconds=time.perf_counter() - start)


def edge_along(claim: Claim, axis: Axis, seconds: float | None, seed: int, work: float) -> Edge:
    """With no `seconds`, the search does a fixed amount of `work`."""
    start = time.perf_counter()

    def until(share: float) -> Effort:
        """An effort that ends when this share of the budget has gone."""
        effort = Effort(seconds and share * seconds - (time.perf_counter() - start), work)
        effort.allowance = seconds or work
        return effort

    turns = Turns(claim, axis, until(0.8), seed)
    with np.errstate(all="ignore"):
        turns.run()
        if not turns.finished:
            turns.salvage(until(0.9))
    literal = f"the number marked in line {axis.literal.node.lineno}: {axis.literal.marked()}" if axis.literal else None
    edge = Edge(claim.name, claim.file, claim.line, axis.name, (), (), literal=literal, finished=turns.finished)
    return replace(_concluded(edge, turns, until(0.95)), seconds=time.perf_counter() - start)


def _concluded(edge: Edge, turns: Turns, effort: Effort) -> Edge:
    """`edge`, with what was found. If a second opinion objects to a witness, no value has a verdict."""
    pairs = turns.by_interest()
    values = [value for value, _ in pairs] or list(turns.failing)[:1]
    refutations = [
        _certified(turns, turns.failing[value], Share(effort, _SIMPLIFYING * (rank < MOST_TURNS)))
        for rank, value in enumerate(values)
    ]
    if withheld := [result for result in refutations if result.witness is None]:
        return replace(edge, obstacle=withheld[0].reason)
    edge = replace(edge, tried=tuple(sorted([*turns.failing, *turns.holding])))
    if pairs:
        found = (_turn(turns, pair, refutations[rank], effort, rank) for rank, pair in enumerate(pairs))
        return replace(edge, turns=tuple(found))
    if everywhere := next(iter(refutations or turns.holding.values()), None):
        return replace(edge, everywhere=everywhere)
    return replace(edge, obstacle=turns.obstacle or "the budget ended first")


def _turn(turns: Turns, pair: Pair, refutation: Result, effort: Effort, rank: int) -> Turn:
    (value, other), scale = pair, turns.axis.scale
    narrow = scale.narrow(value, other)
    guess = closed_form(value, other, effort) if narrow and isinstance(scale, Decimals) else None
    moving = moving_sizes(turns, pair, refutation.witness, effort) if refutation.witness and rank < MOST_TURNS else ()
    guess = None if moving else guess
    holding = _proved_if_possible(turns, other, effort) if rank < MOST_TURNS else turns.holding[other]
    return Turn(value, other, refutation, holding, narrow, guess, value in turns.at_the_horizon, moving)


def _proved_if_possible(turns: Turns, value: Fraction, effort: Effort) -> Result:
    """The result at a value that survived."""
    if effort.left <= 0:
        return turns.holding[value]
    options = SearchOptions(turns.seed, {PROOF})
    result = run_check(turns.axis.reader(value), effort.extra(DEFAULT_WORK, 0.5), options)
    return result if result.verdict == Verdict.PROVED else turns.holding[value]


def _certified(turns: Turns, hit: Hit, effort: Effort) -> Result:
    """The result for a witness, simplified as far as the effort goes, and as a point of the whole claim."""
    claim, reader = turns.claim, turns.axis.reader(hit.value)
    finding = simplify(reader, hit.finding, effort, turns.seed) if effort.allowance else hit.finding
    result = certify(reader, finding, replace(Result.blank(claim), erratum=None))
    if result.witness is None:
        return result
    point = {**result.witness, **reader.options.fixed}
    return replace(result, witness=Witness({name: point[name] for name in claim.domains}))
