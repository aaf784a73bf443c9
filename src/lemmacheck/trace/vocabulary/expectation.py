"""`expect`: the sum over all paths of a randomised run, or else a node that stands for the average of its samples."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from math import inf, prod
from operator import add, and_
from typing import Any

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import INT, REAL, Body, Shape, ancestors, descendants
from lemmacheck.core.primitives.chance import AVERAGE, LAWS
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.graphs.builder import Builder
from lemmacheck.language.draws import Draws, SampledDraws, is_distribution
from lemmacheck.language.paths import Path, TooManyPaths, paths
from lemmacheck.trace.effects import RUN
from lemmacheck.trace.registry import reads
from lemmacheck.trace.scalars import as_python
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, infinite, lift, make, plain
from lemmacheck.trace.vocabulary.arithmetic import guard, where
from lemmacheck.trace.vocabulary.reductions import every, total

Run = Callable[[Draws], object]
_AFFORDABLE = 60_000
"""The tracer's steps for all the paths together, beyond which a run with a stated range is sampled."""


class _Traced(Draws):
    """What the draws of a run need while a claim is read."""

    _depth: int
    """How many branches were open when the run began."""

    def follow(self, run: Run) -> Traced:
        tracer = current()
        outer, hypotheses = tracer.memo.get(Draws), len(tracer.assumptions)
        tracer.memo[Draws], self._depth = self, len(tracer.effects.branches)
        try:
            value = lift(run(self))
        finally:
            tracer.memo[Draws] = outer
        if len(tracer.assumptions) > hypotheses:
            raise ClaimError("assume stands inside a randomised run. State the hypothesis outside expect.")
        return value

    def _reached(self) -> Traced | None:
        """The condition under which Python would make a draw here, if there is one. Both sides of it are run."""
        tracer = current()
        if tracer.memo.get(Draws) is not self:
            raise ClaimError("This draws from the rng of another run. Draw from the one that expect passes in.")
        branches = tracer.effects.branches[self._depth :]
        conditions = [branch.condition for branch in branches if branch.condition]
        if len(conditions) < len(branches):
            tracer.effects.forbid_in_branch("A draw")
        return lift(reduce(and_, [condition() for condition in conditions])) if conditions else None

    def _array(self, value: Any) -> Traced:
        return lift(value)

    def _single(self, value: Any) -> object:
        return as_python(value)

    def _pi(self) -> Traced:
        return make("pi", (), (), REAL)


class _TracedPath(_Traced, Path):
    """Where Python would not make a draw, it is a fair one whose result goes unused."""

    def _take(self, count: int, p: Any) -> int:
        reached = self._reached()
        current().spend(0.5)
        return super()._take(count, p if reached is None or p is None else where(reached, p, Fraction(1, count)))

    def _checked(self, condition: Any, value: Any) -> Any:
        """A condition on a variable is left to the check of the draw's probabilities."""
        return super()._checked(plain(every(condition)) is not False, value)


class _TracedSample(_Traced, SampledDraws):
    """Each draw is a formula of new inputs, which stand for uniform numbers."""

    def __init__(self) -> None:
        self.noise: list[int] = []
        self.valid = lift(True)
        """The parameters of all the draws so far are in their ranges."""

    def _uniform(self, shape: Shape) -> Traced:
        self._reached()
        self.noise.append(current().add("input", (), shape, ("noise", len(self.noise))))
        return Traced(self.noise[-1], REAL)

    def _by_law(self, law: str, first: Any, second: Any, shape: Shape) -> Traced:
        return make(LAWS[law].name, (self._uniform(shape), first, second), shape, REAL if law == "beta" else INT, law)

    def _checked(self, condition: Any, value: Any) -> Any:
        if plain(met := every(condition)) is not True:
            self.valid = self.valid & (met if (reached := self._reached()) is None else met | ~reached)
        return value


def _chance(count: int, p: object, taken: int) -> Traced:
    if p is None:
        return lift(Fraction(1, count))
    mass = total(p := lift(p))
    is_one = not isinstance(plain(mass), Traced) and plain(mass) == 1
    return guard(every(p >= 0 if is_one else is_distribution(p, mass)), p / mass)[taken]


def _summed(run: Run, most_steps: float) -> Traced:
    """The exact expectation. Raises `TooManyPaths`."""
    tracer, start = current(), current().steps
    walk: Callable[[Any], Traced] = partial(_TracedPath.follow, run=run)
    # The tree of paths is summed as it is walked: `pending[d]` holds the finished branches of the draw at depth d.
    pending: list[list[Traced]] = []
    for number, (path, value) in enumerate(paths(walk, _TracedPath)):
        if number == 0:
            first = value.node
        if path.breadth > 1 and (tracer.steps - start) * (1 if number else path.breadth) > most_steps:
            raise TooManyPaths
        pending += [[] for _ in range(len(path.draws) - len(pending))]
        for count, p, taken in reversed(path.draws):
            chance = _chance(count, p, taken)
            never = plain(chance == 0)
            pending[-1].append(chance * value if never is False else where(never, 0, chance * value))
            if taken + 1 < count:
                break
            value = reduce(add, pending.pop())
    if any(walk(_TracedPath([])).node != first for _ in range(2)):
        raise ClaimError("This run keeps state from one call to the next. Make its learner afresh inside it.")
    return cast(value, REAL)


def _sampled(run: Run, between: Sequence[object] | None) -> Traced:
    tracer, rng = current(), _TracedSample()
    if any(branch.condition is None for branch in tracer.effects.branches):
        raise ClaimError(
            "This expect has to be sampled, and stands in a root, an integral or another sampled run. Move it outside."
        )
    if tracer.memo.get(Draws) is not None:
        raise TooManyPaths  # the run around it is sampled next, which gives the error above
    with tracer.effects.branch(RUN, None):
        result = rng.follow(run)
    result = guard(rng.valid, result)
    body, captured = _extract(result.node, rng.noise)
    own = [lift(end) for end in ((0, 0) if between is None else between)]
    if any(np.broadcast_shapes(end.shape, result.shape) != result.shape for end in own):
        raise ClaimError(f"The ends of between= do not fit a result of the shape {result.shape}. Make them agree.")
    stated = lift(between is not None)
    node = tracer.operation(AVERAGE.name, (*(x.node for x in (*own, stated)), *captured), result.shape, body)
    tracer.varying.add(node)
    tracer.unsizable.add(node)
    return Traced(node, REAL)


def _extract(result: int, noise: list[int]) -> tuple[Body, list[int]]:
    """A run as a function of one vector of uniform numbers, and the nodes that it needs from the rest of the graph.

    It takes in the constants and the picks, so that it captures one array of losses and not each of their rows.
    """
    tracer, builder = current(), Builder()
    nodes = tracer.nodes
    order = ancestors(nodes, [result])
    inside = descendants(nodes, order, noise) | {i for i in order if nodes[i].op == "pick" or i not in tracer.varying}
    inside = set(ancestors(nodes, [result], stop=set(order) - inside))
    needed = [arg for i in sorted(inside) for arg in nodes[i].args] + [result]
    captured = list(dict.fromkeys(i for i in needed if i not in inside))
    vector, start = builder.add("input", (), (sum(prod(nodes[i].shape) for i in noise),), 0), 0
    copies = {i: builder.add("input", (), nodes[i].shape, k, nodes[i].kind) for k, i in enumerate(captured, 1)}
    for i in noise:
        positions = tuple(range(start, start := start + prod(nodes[i].shape)))
        copies[i] = builder.add("pick", (vector,), nodes[i].shape, positions)
    (copy,) = builder.copy(nodes, [result], copies)
    return Body(tuple(builder.nodes), copy), captured


@reads("lemmacheck.language.notation.expect")
def expect(run: object, between: Any = None) -> Traced:
    is_pair = isinstance(between, tuple | list | Traced) and getattr(between, "shape", None) != () and len(between) == 2
    if between is not None and (not is_pair or any(map(infinite, between))):
        raise ClaimError("between= is not a finite range. Give bounds on the result of a run, as in (0, T), or none.")
    exact_run = current().follow(run)
    try:
        return _summed(exact_run, inf if between is None else _AFFORDABLE)
    except TooManyPaths:
        pass
    try:
        return _sampled(exact_run, between)
    except ClaimError as error:
        if between is None and not isinstance(error, TooLarge):  # smaller sizes may still be exact
            reason = f"expect has a continuous draw or over {limits.PATHS:,} paths, and cannot be sampled. {error}"
            raise TooLarge(reason).with_traceback(error.__traceback__) from None
        raise
