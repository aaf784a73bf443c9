"""The words that a claim may use beside NumPy's, as they act on plain floats.

Inside a claim the tracer gives each its exact meaning, so an algorithm that calls `root` runs both ways.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from math import nan, prod
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.language.draws import Replay
from lemmacheck.language.paths import Path, TooManyPaths, paths

COMPARISONS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
}
_PLAIN_SAMPLES = 1000


@dataclass
class Log:
    """What a claim said while it ran on plain floats."""

    unmet: bool = False
    chains: list[list[NDArray[np.float64]]] = field(default_factory=list)
    """The terms of each."""
    noise: NDArray[np.float64] | None = None
    """If given, each `expect` runs one sample on these uniform numbers, and adds its result to `samples`."""
    samples: list[NDArray[np.float64]] = field(default_factory=list)


_LOG: ContextVar[Log | None] = ContextVar("log", default=None)


@contextmanager
def logged(noise: NDArray[np.float64] | None = None) -> Iterator[Log]:
    """Inside, a false hypothesis is noted and not raised."""
    token = _LOG.set(log := Log(noise=noise))
    try:
        yield log
    finally:
        _LOG.reset(token)


def as_floats(value: object) -> NDArray[np.float64]:
    """A copy of a number or an array; NaN for anything else."""
    try:
        return np.array(value, dtype=float)
    except (ArithmeticError, TypeError, ValueError):
        return np.array(nan)


def holds(relation: object) -> bool:
    """Whether all the entries of a relation are true, or those of all the relations in a list."""
    return all(map(holds, relation)) if isinstance(relation, list | tuple) else bool(np.asarray(relation).all())


def assume(relation: object) -> None:
    """A hypothesis of the claim, wherever it stands in the body. On plain floats, a false one is a ValueError."""
    if not holds(relation):
        if (log := _LOG.get()) is None:
            raise ValueError("These values do not meet a hypothesis.")
        log.unmet = True


def chain(*terms: Any) -> Any:
    """A derivation, such as `chain(a, "<=", b, "==", c)`. Each link gets a verdict, and so do the two ends."""
    if log := _LOG.get():
        log.chains.append(list(map(as_floats, terms[::2])))
    links = zip(terms[::2], terms[1::2], terms[2::2])
    return reduce(operator.and_, (np.all(COMPARISONS[op](left, right)) for left, op, right in links))


def loewner(A: ArrayLike, B: ArrayLike) -> Any:
    """The relation that A is at most B in the Loewner order: B - A is symmetric and positive semidefinite."""
    gap = np.subtract(B, A)
    skew, scale = np.abs(gap - gap.mT).sum((-2, -1)), (np.abs(A) + np.abs(B)).sum((-2, -1))
    return nearly_zero(skew, scale) & (np.linalg.eigvalsh((gap + gap.mT) / 2)[..., 0] >= 0)


def nearly_zero(size: Any, scale: Any) -> Any:
    """On real numbers this says exactly `size <= 0`. On floats it overlooks a size below about 1e-9 of `scale`."""
    return scale + size / 2**24 <= scale


def exact(number: object) -> Any:
    """A number from outside the claim, stated exactly: `exact("0.3")`, `exact("1/3")`, or a list of such."""
    if isinstance(number, list | tuple | np.ndarray):
        return np.array([exact(entry) for entry in number], dtype=object)
    try:
        return Fraction(number) if isinstance(number, str) and len(number.lower().partition("e")[2]) < 7 else number
    except (ValueError, ZeroDivisionError):
        # An import must not fail on account of a claim. The claim that uses this is refused, with the line.
        return nan


def root(f: Callable[[Any], Any], lo: SupportsFloat, hi: SupportsFloat) -> Any:
    """The zero of the monotone scalar function `f` between `lo` and `hi`."""
    from scipy.optimize import brentq

    return brentq(f, float(lo), float(hi), xtol=1e-300, maxiter=2200)


def integral(f: Callable[[Any], Any], lo: SupportsFloat, hi: SupportsFloat) -> Any:
    """The integral of the scalar function `f` from `lo` to `hi`."""
    from scipy.integrate import quad

    return quad(f, float(lo), float(hi), epsabs=0, epsrel=1e-10, limit=200, full_output=True)[0]


def expect(run: Callable[[Any], Any], between: tuple[ArrayLike, ArrayLike] | None = None) -> Any:
    """The expectation of `run(rng)`, which draws from `rng` as from a NumPy `Generator`.

    It is exact if the run has few paths, and is otherwise sampled. `between=(lo, hi)` states the range of the run's
    result, without which samples cannot reject a claim.
    """
    log = _LOG.get()
    if log and log.noise is not None:
        with logged():  # an expect inside the run is exact
            log.samples.append(sample := as_floats(run(Replay(log.noise))))
        return sample[()]

    def weight(path: Path) -> Any:
        return prod(1 / count if p is None else p[taken] for count, p, taken in path.draws)

    try:
        with np.errstate(divide="ignore", invalid="ignore"):  # a path that has no chance may divide by that chance
            return sum(weight(path) * np.asarray(value) for path, value in paths(run) if weight(path) > 0)
    except TooManyPaths:
        rng = np.random.default_rng(0)
        return np.mean([run(rng) for _ in range(_PLAIN_SAMPLES)], axis=0)
