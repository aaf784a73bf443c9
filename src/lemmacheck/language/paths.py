"""Every way in which a randomised run can go."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import comb, inf, prod
from typing import Any, NoReturn

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import Shape
from lemmacheck.language.draws import Draws

_PROBES = 4
"""Paths taken at random, which must all point to too many paths before a tree is given up unwalked."""
_MOST_TRIALS = 200
"""Of a binomial draw that is not sampled. Each of its paths works out all its probabilities."""


class TooManyPaths(BaseException):
    """The run has to be sampled. Not an Exception, so that it passes through a claim's code."""


class Path(Draws):
    """Makes the choices in `script`, and after that always the first."""

    def __init__(self, script: list[int], most: float = inf) -> None:
        """It gives up when its `breadth` passes `most`."""
        self.script, self._most = script, most
        self.draws: list[tuple[int, Any, int]] = []
        """For each choice made: the number of options, their probabilities (None if uniform), the option taken."""
        self.breadth = 1
        """How many paths there would be, if all made the same draws as this one."""

    def _take(self, count: int, p: Any) -> int:
        self.breadth *= count
        if self.breadth > self._most or count > limits.PATHS:
            raise TooManyPaths
        taken = self.script[len(self.draws)] % count if len(self.draws) < len(self.script) else 0
        self.draws.append((count, p.copy() if hasattr(p, "copy") else p, taken))
        return taken

    def _each(self, draw: Callable[..., int], shape: Shape, *parameters: Any) -> Any:
        """An array of single draws."""
        if not shape:
            return draw(*parameters)
        spread = [np.broadcast_to(parameter, shape).ravel() for parameter in parameters]
        drawn = [draw(*(values[k] for values in spread)) for k in range(prod(shape))]
        return self._array(np.array(drawn, int).reshape(shape))

    def _uniform(self, shape: Shape) -> NoReturn:
        raise TooManyPaths

    def _indices(self, count: Any, p: Any, shape: Shape) -> Any:
        return self._each(lambda count: self._take(max(int(count), 1), p), shape, count)

    def _ordering(self, count: int, p: Any, length: int) -> Any:
        left, taken = list(range(count)), list[int]()
        for _ in range(length):
            chances = None if p is None else self._array(p)[left]
            if chances is not None and taken:
                chances = chances / np.sum(chances)
            taken.append(left.pop(self._take(len(left), chances)))
        return self._array(np.array(taken, int))

    def _by_law(self, law: str, first: Any, second: Any, shape: Shape) -> Any:
        def binomial(trials: Any, p: Any) -> int:
            if (n := max(int(trials), 0)) > _MOST_TRIALS:
                raise TooManyPaths
            k = np.arange(n + 1)
            return self._take(n + 1, self._array([comb(n, j) for j in range(n + 1)]) * p**k * (1 - p) ** (n - k))

        return self._each(binomial, shape, first, second) if law == "binomial" else self._uniform(shape)


def paths(run: Callable[[Any], Any], kind: type[Path] = Path) -> Iterator[tuple[Path, Any]]:
    """Each path of `run`, depth first, with the value that it returns there. Raises `TooManyPaths`."""
    try:
        value = run(path := kind([], limits.PATHS))
    except TooManyPaths:
        if all(_is_broad(run, kind, seed) for seed in range(_PROBES)):
            raise
        value = run(path := kind([]))
    for _ in range(limits.PATHS):
        yield path, value
        turns = [depth for depth, (count, _, taken) in enumerate(path.draws) if taken + 1 < count]
        if not turns:
            return
        script = [taken for _, _, taken in path.draws[: turns[-1] + 1]]
        script[-1] += 1
        value = run(path := kind(script))
    raise TooManyPaths


def _is_broad(run: Callable[[Any], Any], kind: type[Path], seed: int) -> bool:
    """Whether a path taken at random points to too many paths. In a lopsided tree, the first path alone misleads."""
    with suppress(TooManyPaths):
        run(kind(random.Random(seed).choices(range(1 << 30), k=64), limits.PATHS))
        return False
    return True
