"""`expect`: the sum over all paths of a randomised run."""

import random
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from operator import add, and_
from typing import Any

from lemmacheck.core import limits
from lemmacheck.core.graph import REAL
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language.paths import Path, paths
from lemmacheck.trace.registry import reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, lift, plain
from lemmacheck.trace.vocabulary.arithmetic import guard, where
from lemmacheck.trace.vocabulary.reductions import every, total

_PROBES = 4
"""Paths taken at random, which must all point to too many paths before a tree is refused unwalked."""


class _TracedPath(Path):
    """Both sides of a condition are run, so a draw under one is made at every point. Where Python would not make it,
    it is a fair draw whose result goes unused."""

    def __init__(self, script: list[int]) -> None:
        super().__init__(script)
        self._depth = len(current().effects.branches)

    def choice(self, a: object, size: None = None, *, p: Any = None) -> Any:
        tracer = current()
        if tracer.memo.get(Path) is not self:
            raise ClaimError("This draws from the rng of another run. Draw from the one that expect passes in.")
        branches = tracer.effects.branches[self._depth :]
        conditions = [branch.condition for branch in branches if branch.condition]
        if len(conditions) < len(branches):
            tracer.effects.forbid_in_branch("A draw")
        if conditions and p is not None and len(p):
            p = where(reduce(and_, [condition() for condition in conditions]), p, Fraction(1, len(p)))
        return super().choice(a, size, p=p)

    def follow(self, run: Callable[[Path], object]) -> Traced:
        tracer = current()
        outer, hypotheses = tracer.memo.get(Path), len(tracer.assumptions)
        tracer.memo[Path] = self
        value = lift(run(self))
        tracer.memo[Path] = outer
        if len(tracer.assumptions) > hypotheses:
            raise ClaimError("assume stands inside a randomised run. State the hypothesis outside expect.")
        tracer.spend(len(self.draws) / 2)
        return value


def _chance(count: int, p: object, taken: int) -> Traced:
    """As in NumPy, probabilities must not be negative and must sum to 1 within 1e-8; they are then normalised."""
    if p is None:
        return lift(Fraction(1, count))
    p = lift(p)
    mass = total(p)
    is_one = not isinstance(plain(mass), Traced) and plain(mass) == 1
    return guard(every(p >= 0) & (is_one or abs(mass - 1) <= Fraction(1, 10**8)), p / mass)[taken]


def _is_broad(walk: Callable[[object], object], seed: int) -> bool:
    """Whether a path taken at random points to too many paths. In a lopsided tree, the first path alone misleads."""
    walk(path := _TracedPath(random.Random(seed).choices(range(1 << 30), k=64)))
    return path.breadth > limits.PATHS


@reads("lemmacheck.language.notation.expect")
def expect(run: object) -> Traced:
    walk: Callable[[Any], Traced] = partial(_TracedPath.follow, run=current().follow(run))
    too_many = TooLarge(f"expect has over {limits.PATHS:,} paths to follow. Use fewer draws, or smaller sizes.")
    keeps_state = ClaimError("This run keeps state from one call to the next. Make its learner afresh inside it.")
    path: Path = _TracedPath([])
    first = walk(path).node
    if path.breadth > limits.PATHS and all(_is_broad(walk, seed) for seed in range(_PROBES)):
        raise too_many
    # The tree of paths is summed as it is walked: `pending[d]` holds the finished branches of the draw at depth d.
    pending: list[list[Traced]] = []
    for number, (path, value) in enumerate(paths(walk, _TracedPath)):
        if number == limits.PATHS:
            raise too_many
        if number == 0 and value.node != first:
            raise keeps_state
        pending += [[] for _ in range(len(path.draws) - len(pending))]
        for count, p, taken in reversed(path.draws):
            chance = _chance(count, p, taken)
            never = plain(chance == 0)
            pending[-1].append(chance * value if never is False else where(never, 0, chance * value))
            if taken + 1 < count:
                break
            value = reduce(add, pending.pop())
    if walk(_TracedPath([])).node != first:
        raise keeps_state
    return cast(value, REAL)
