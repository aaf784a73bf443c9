"""The Hypothesis run: edge values and adversaries, evaluated with mpmath and steered by `target`."""

import math
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import lru_cache, partial

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

from lemmacheck import costs
from lemmacheck.core.judge import Outcome
from lemmacheck.core.statement import Point
from lemmacheck.errors import ClaimError
from lemmacheck.graphs.gaps import least_gap
from lemmacheck.language import points
from lemmacheck.language.domains import KINDS
from lemmacheck.search.charts import EDGE, Floats
from lemmacheck.search.judge_queue import JudgeQueue
from lemmacheck.search.space import Block

Strategy = st.SearchStrategy[object]
Adversaries = Callable[[str, Point], Strategy | None]
"""The strategy of a variable's adversary, given its name and the earlier variables."""

Recipe = tuple[Sequence[int], int, int]
"""Some levels, the number of a pattern, and the length of a stretch."""

METHOD = "Hypothesis"
_PLAIN = np.array([[0, 1, -1, 0.5, 2]])
# target() moves floats by whole numbers only, so coordinates are drawn as integers.
_LEVELS = st.integers(-160, 160)
_SPECIAL = 120
_USUAL_EXAMPLES = 100
_HOME_LOCK = threading.RLock()
"""Hypothesis has one home folder for the whole process."""


class _Enough(BaseException):
    """Hypothesis has had its share."""


@lru_cache(maxsize=256)
def _recipes(size: int) -> st.SearchStrategy[Recipe]:
    """A few levels and a pattern to lay them out in: Hypothesis cannot draw a thousand numbers."""
    if size <= 6:
        return st.tuples(st.tuples(*[_LEVELS] * size), st.just(0), st.just(1))
    return st.tuples(st.lists(_LEVELS, min_size=1, max_size=5), st.integers(0, 3), st.integers(1, size))


def _coordinates(block: Block, recipe: Recipe) -> Floats:
    """Small levels are ordinary values, large ones extreme, and the largest are edges and round numbers."""
    levels, pattern, stretch = np.array(recipe[0], dtype=float), recipe[1], recipe[2]
    special = np.append(block.coordinates(_PLAIN)[0], [-EDGE, EDGE, -EDGE, EDGE])
    special = np.where(np.abs(special) < EDGE, special, np.sign(special) * EDGE)
    graded = np.sinh(levels / 17) * np.where(np.abs(levels) > 100, 1.2, 0.6)
    z = np.where(np.abs(levels) > _SPECIAL, special[levels.astype(int) % len(special)], graded)
    position = np.arange(block.variable.size)
    index = [position, position // stretch, position == stretch - 1, np.where(position < stretch, position, 0)][pattern]
    return np.asarray(z[index.astype(int) % max(len(z), 1)])


@contextmanager
def _without_files() -> Iterator[None]:
    """Hypothesis caches what it reads of the user's modules on disk, even with no database."""
    with _HOME_LOCK:
        home = storage_directory(intent_to_write=False).path
        set_hypothesis_home_dir(os.path.join(os.devnull, "hypothesis"))
        try:
            with warnings.catch_warnings(action="ignore", category=hypothesis.errors.HypothesisWarning):
                yield
        finally:
            set_hypothesis_home_dir(home)


@contextmanager
def _without_mined_constants() -> Iterator[None]:
    """Hypothesis draws numbers from the source of every module that the process has seen, and has no setting for that.

    A result would then depend on the order of the files. The names below are private to Hypothesis, so if one is gone,
    Hypothesis is left as it is.
    """
    private = getattr(sys.modules.get("hypothesis.internal.conjecture.providers"), "__dict__", {})
    before = {
        name: private[name] for name in ("Constants", "_get_local_constants", "CONSTANTS_CACHE") if name in private
    }
    if len(before) == 3:
        private.update(_get_local_constants=before["Constants"], CONSTANTS_CACHE={})
    try:
        yield
    finally:
        private.update(before)


def _run_apart(test: Callable[[], None]) -> None:
    """Hypothesis refuses a test inside another, as when a user's own calls `check`. It tells that by the thread."""
    if not hypothesis.currently_in_test_context():
        return test()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, test).result()


def _work(queue: JudgeQueue) -> float:
    return costs.HYPOTHESIS_EXAMPLE.of(queue.scorer.judge_work)


def attack(
    queues: Sequence[JudgeQueue], adversary: Adversaries | None, seed: int, work: float
) -> dict[JudgeQueue, list[Floats]]:
    """Run `@given` for as many examples as the settings and `work` allow. Returns the coordinates that were tried."""
    tried: dict[JudgeQueue, list[Floats]] = {queue: [] for queue in queues}
    effort = queues[0].scorer.effort
    examples = hypothesis.settings().max_examples
    if effort.deadline is not None and math.isinf(work):
        examples = 10**9
    elif effort.deadline is None and examples > _USUAL_EXAMPLES:  # a profile that asks for more gets it
        work = examples * max(map(_work, queues))
        effort.grant(effort.allowance + work)
    elif math.isfinite(work):  # Hypothesis turns to its target halfway, so it has to know where the end is
        examples = int(np.clip(work * len(queues) / sum(map(_work, queues)), 1, examples))
    limit = effort.used + 1.5 * work

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )

    def run(data: st.DataObject) -> None:
        queue = queues[data.draw(st.integers(0, len(queues) - 1))]
        scorer, space, tally = queue.scorer, queue.scorer.space, queue.tally
        chosen, z = {}, np.zeros(space.dimension)
        for block in space.blocks:
            name = block.variable.name
            if adversary and block.variable.has_adversary and data.draw(st.integers(0, 3)) < 3:
                chosen[name] = partial(_adversarial, data, partial(adversary, name), block)
            else:
                z[block.rows] = _coordinates(block, data.draw(_recipes(block.variable.size)))
        z = space.clip(z[:, None])[:, 0]
        point = space.point(z, chosen)
        # Only now may the run end: Hypothesis expects the same draws whenever it replays the same choices.
        if effort.used > limit and tally.hypothesis_examples:
            raise _Enough
        if not tally.hypothesis_examples and effort.left <= 0:  # Hypothesis is slow to start, once in a process
            effort.extend()
        scorer.charge(_work(queue))
        tally.hypothesis_examples += 1
        if point is None:
            return
        if (seen := space.coordinates(point) if chosen else z) is not None:
            tried[queue].append(seen)
        estimate = scorer.judge.estimate(point, 160)
        ordinary = seen is not None and bool(space.is_ordinary(seen))
        wanted = not tally.held or (ordinary and not tally.ordinary_held and tally.ordinary_undecided < 3)
        if estimate.outcome.fails or (estimate.outcome != Outcome.INADMISSIBLE and wanted):
            queue.submit(point, METHOD, ordinary=ordinary, alarming=estimate.outcome.fails)
        else:
            tally.points += 1
            tally.admissible += estimate.outcome.holds
        if estimate.outcome.holds and (margin := least_gap(scorer.judge.statement, estimate, but_ties=True)):
            hypothesis.target(-math.log(abs(margin)))

    try:
        with _without_files(), _without_mined_constants():
            _run_apart(lambda: hypothesis.seed(seed)(settings(hypothesis.given(st.data())(run)))())
    except _Enough:
        pass
    except hypothesis.errors.HypothesisException as error:
        raise ClaimError(f"Hypothesis cannot draw from an adversary: {error}") from None
    return tried


def _adversarial(
    data: st.DataObject, adversary: Callable[[Point], Strategy | None], block: Block, point: Point
) -> object:
    """A value from the user's strategy, made exact. It is only a suggestion: the judge checks that it is admissible."""
    v = block.variable
    try:
        if (strategy := adversary(point)) is None:
            return None
        drawn = data.draw(strategy)
        value = np.array(points.read(drawn), dtype=object)
    except (ArithmeticError, ValueError):  # the earlier variables are too extreme for floats, or so is the value
        return None
    except hypothesis.errors.UnsatisfiedAssumption:
        raise
    except Exception as error:
        raise ClaimError(f"The adversary of {v.name} fails with {error!r}. Give a Hypothesis strategy.") from None
    if value.shape != v.shape and value.size + v.size:
        raise ClaimError(f"The adversary of {v.name} draws the shape {value.shape}, and the domain has {v.shape}.")
    value, rescale = value.reshape(v.shape), KINDS[v.kind].rescale
    return (rescale(value, None) if rescale else value).tolist()  # floats seldom sum to exactly 1
