"""The tools that lemmacheck is measured against, at their best.

The optimisers get what lemmacheck's own search has: the compiled batch evaluator, log-odds coordinates, the relative
gap as their objective, solved equations, the same order of sizes, restarts, and the same judge for their hits.
"""

import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice

import cma
import hypothesis
import numpy as np
from hypothesis import strategies as st
from scipy.optimize import differential_evolution

from lemmacheck import ClaimError, Domain, check
from lemmacheck.checks.proving import METHODS
from lemmacheck.checks.searching import search_claim, unchanged
from lemmacheck.core.pace import Spent
from lemmacheck.effort import Effort
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.judge_queue import Found, JudgeQueue
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.search.scorer import Scorer
from lemmacheck.search.tally import Tally
from lemmacheck.trace.reader import Reader, earlier_variables
from lemmacheck.trace.sizes import SizeWalk

REACHES = (4, 12, 40, 750)
"""How far out the coordinates go, in turn: from ordinary values to 1e-300 and the bounds themselves."""


@dataclass
class Run:
    seconds: float | None
    """The time to a certified witness, if one was found."""
    alarm: bool = False
    """Floats showed a violation: without the judge, the tool would have reported one."""


class Restart(Exception):
    pass


def lemmacheck(claim, budget, seed, view, methods=METHODS):
    """The time includes simplifying the witness and confirming it with mpmath. The peers' times do not."""
    start = time.perf_counter()
    if view:
        found = search_claim(Reader(claim), Effort(budget), SearchOptions(seed, methods), view)[0].finding is not None
    else:
        found = check(claim, budget, seed, methods=methods).witness is not None
    return Run(time.perf_counter() - start if found else None, found)


def hypothesis_alone(claim, budget, seed, view):
    return lemmacheck(claim, budget, seed, view or unchanged, {"hypothesis"})


def _with_restarts(optimise):
    def tool(claim, budget, seed, view):
        start, effort, rng, run = time.perf_counter(), Effort(budget), np.random.default_rng(seed), Run(None)
        scorers, queues = [], {}

        def score(z):
            effort.spend(0)
            if time.perf_counter() > turn_ends:
                raise Restart
            z = scorer.space.clip(z)
            _, goals, slacks = scorer.objective.run(z, 0.0)
            margin = np.nan_to_num(np.fmin.reduce(goals), nan=2.0)
            if slacks is not None:
                shortfall = np.fmin(np.maximum(-slacks, 0), 1.0).sum(axis=0)
                margin = np.where(shortfall > 0, 2 + shortfall, margin)
            if margin.min() < 0:
                run.alarm = True
                queues[scorer].submit_at(z[:, margin.argmin()], "a peer")
                misled.append(margin.min())
                if len(misled) >= 8:  # it is climbing rounding errors
                    raise Restart
            return margin

        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), suppress(Spent):
                statements = islice(SizeWalk(Reader(claim), effort), 8)
                for turn in count():
                    if (statement := next(statements, None)) is not None:
                        scorers.append(scorer := Scorer(view(statement) if view else statement, effort, rng))
                        queues[scorer] = JudgeQueue(scorer, Tally())
                    else:  # every other turn goes to the second size of the walk
                        scorer = scorers[min(1, len(scorers) - 1) if turn % 2 else rng.integers(len(scorers))]
                    # Short turns first, then ever longer ones.
                    misled, turn_ends = (
                        [],
                        time.perf_counter() + max(0.02 * 1.25 ** min(turn, 100), 20 * scorer.step_work),
                    )
                    reach = REACHES[0] if turn < 2 else rng.choice(REACHES, p=[0.4, 0.3, 0.15, 0.15])
                    with suppress(Restart):
                        if scorer.space.dimension:
                            optimise(score, scorer.space.dimension, reach, rng)
                        else:
                            queues[scorer].submit(dict(scorer.statement.sizes), "a peer")
                            effort.spend(0)
        except Found:
            run.seconds = time.perf_counter() - start
        return run

    return tool


@_with_restarts
def differential(score, dimension, reach, rng):
    population = rng.uniform(-reach, reach, (int(np.clip(15 * dimension, 30, 150)), dimension))
    bounds = [(-max(reach, 40), max(reach, 40))] * dimension
    options = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 1e-6, "maxiter": 10**6}
    differential_evolution(score, bounds, init=population, rng=rng, **options)


@_with_restarts
def cma_es(score, dimension, reach, rng):
    n = max(dimension, 2)
    options = {"verbose": -9, "seed": int(rng.integers(1, 2**31)), "CMA_diagonal": n > 60, "tolfun": 1e-14}
    options["popsize"] = int((4 + 3 * np.log(n)) * rng.choice([1, 2, 4, 8]))
    strategy = cma.CMAEvolutionStrategy(rng.uniform(-1, 1, n) * reach / 4, reach / 3, options)
    while not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, score(np.array(points).T[:dimension]).tolist())


def hypothesis_on_floats(claim, budget, seed, view):
    """What people do today: draw floats, and allow an absolute and relative 1e-9. There is no judge."""
    deadline, reader, run = time.perf_counter() + budget, Reader(claim), Run(None)
    statements = list(islice(SizeWalk(reader, Effort(budget)), 8))
    programs = [
        FloatProgram(s.nodes, [h.node for h in s.assumptions] + [side.node for k in s.links for side in k.sides or ()])
        for s in statements
    ]

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(st.data())
    def test(data):
        which = data.draw(st.integers(0, len(statements) - 1))
        statement, point = statements[which], dict(statements[which].sizes)
        for v in statement.variables:
            domain = claim.domains[v.name]
            domain = domain if isinstance(domain, Domain) else domain(**earlier_variables(domain, v.name, point))
            try:
                point[v.name] = data.draw(domain.strategy())
            except hypothesis.errors.InvalidArgument:  # the domain is empty in floats
                return
        if time.perf_counter() > deadline:
            raise Spent
        tape = programs[which].run({name: np.array(value, float)[..., None] for name, value in point.items()})
        if all(np.all(tape[h.node] == 1) for h in statement.assumptions if h.variable is None):
            for link in statement.links:
                a, b = (tape[side.node] for side in link.sides)
                excess = {"<": a - b, ">": b - a, "=": np.abs(a - b)}[link.op[0]]
                if np.any(np.isfinite(excess) & (excess > 1e-9 * (1 + np.abs(a) + np.abs(b)))):
                    run.alarm = True
                    raise Spent

    with np.errstate(all="ignore"), suppress(Spent, ClaimError, hypothesis.errors.Unsatisfiable):
        test()
    return run


TOOLS = {
    "lemmacheck": lemmacheck,
    "Hypothesis": hypothesis_alone,
    "differential evolution": differential,
    "CMA-ES": cma_es,
}
