"""The rules on floats that take more than a line, and those for the operations that slopes are written in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.arrays import spread
from lemmacheck.core.primitives.chance import LAWS
from lemmacheck.core.primitives.linalg import compass
from lemmacheck.core.primitives.operations import Integers, Operations
from lemmacheck.core.primitives.record import Computed, Entrywise, Floats, Primitive, Rule
from lemmacheck.costs import Cost
from lemmacheck.graphs.composites import COMPOSITES
from lemmacheck.language.draws import by_law

EPSILON = 2.0**-52
_MOST_ROOT_ROUNDS = 64
_ROOT_TOLERANCE = 4e-16
_WORK_OF_A_POINT, _FEWEST_SHARED, _MOST_SHARED = 1e-4, 2, 96
"""The samples of one point take about so much work, within these limits on their number."""


def finite_part(x: Any) -> Any:
    """0 in place of NaN or infinity."""
    return np.where(np.isfinite(x), x, 0.0)


def rounding_noise(value: Any, adjoint: Any) -> Any:
    """What rounding one value can do to the result, in units of `EPSILON`."""
    return np.fmax(np.abs(adjoint * value), 0.0)


def repeat(step: Callable[..., Sequence[Any]], state: Sequence[Any], most: int) -> Sequence[Any]:
    """Apply `step` to a state until its first entry is true for the whole batch, but at most so many times."""
    for _ in range(most):
        if state[0].all():
            break
        state = step(*state)
    return state


def chandrupatla(f: Rule, lo: Any, hi: Any, repeat: Rule = repeat) -> Any:
    """A zero of `f` for each point of a batch. It is several times faster than SciPy's, and can be compiled."""

    def open_ends(has_value: Any, at_lo: Any) -> Sequence[Any]:
        falls = f((2 * lo + hi) / 3) - f((lo + 2 * hi) / 3)
        return has_value, np.where(has_value, at_lo, falls * np.inf)

    def narrow(done: Any, best: Any, t: Any, a: Any, fa: Any, b: Any, fb: Any) -> Sequence[Any]:
        x = a + t * (b - a)
        fx = f(x)
        same = (fx < 0) == (fa < 0)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        a, fa, b, fb = x, fx, np.where(same, b, a), np.where(same, fb, fa)
        best = np.where(done, best, np.where(np.abs(fa) < np.abs(fb), a, b))
        least = _ROOT_TOLERANCE * np.abs(best) / np.abs(b - a)
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        inverse_quadratic = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        t = np.where((phi * phi < xi) & (np.square(1 - phi) < 1 - xi), inverse_quadratic, 0.5)
        t = np.minimum(np.maximum(t, least), 1 - least)
        return done | ~(least < 0.5) | (fx == 0) | np.isnan(fx), best, t, a, fa, b, fb

    fa, fb = f(lo), f(hi)
    _, fa = repeat(open_ends, (~(np.isnan(fa) & np.isnan(fb)), fa), 1)
    fa, fb = np.where(np.isnan(fa), -fb * np.inf, fa), np.where(np.isnan(fb), -fa * np.inf, fb)
    bracketed = np.sign(fa) * np.sign(fb) <= 0
    best = np.where(bracketed, np.where(np.abs(fa) < np.abs(fb), lo, hi), np.nan)
    return repeat(narrow, (~bracketed | (fa == 0) | (fb == 0), best, 0.5, lo, fa, hi, fb), _MOST_ROOT_ROUNDS)[1]


def _root(f: Rule, lo: Floats, hi: Floats, *captured: Floats) -> Any:
    batch = max(arg.shape[-1] for arg in (lo, hi, *captured))
    return chandrupatla(lambda x: f(x, *captured), spread(lo, batch), spread(hi, batch))


# Tanh-sinh quadrature: the nodes as fractions of the interval, and their weights.
_STEPS, _STEP = np.linspace(-3.1, 3.1, 125, retstep=True)
_NODES = (1 / (1 + np.exp(-np.pi * np.sinh(_STEPS))))[:, None]
_WEIGHTS = (np.pi * np.cosh(_STEPS) / (2 * np.cosh(np.pi / 2 * np.sinh(_STEPS))) ** 2 * _STEP)[:, None]


def _integral(f: Rule, lo: Floats, hi: Floats, *captured: Floats) -> Floats:
    """The function, which may give an array, is called once: all the nodes are laid along the batch."""
    batch = max(arg.shape[-1] for arg in (lo, hi, *captured))
    x = spread(lo + (hi - lo) * _NODES, batch).ravel()
    heights = spread(f(x, *(c if c.shape[-1] < batch else np.tile(c, len(_NODES)) for c in captured)), len(x))
    total: Floats = (_WEIGHTS * heights.reshape(*heights.shape[:-1], len(_NODES), batch)).sum(axis=-2)
    return (hi - lo) * total


def shared_samples(run: Cost) -> int:
    """How many samples of a run with this cost stand for its expectation in the search."""
    return int(np.clip(_WORK_OF_A_POINT / run.each, _FEWEST_SHARED, _MOST_SHARED))


def _average(run: Any, lo: Floats, hi: Floats, stated: Floats, *captured: Floats) -> Floats:
    """All points see the same few samples, so that what tells two points apart is not luck."""
    batch, count = max((x.shape[-1] for x in captured), default=1), shared_samples(run.program.cost)
    noise = np.random.default_rng(0).random((run.body.nodes[0].shape[0], count))
    values = run(noise.repeat(batch, axis=1), *(x if x.shape[-1] == 1 else np.tile(x, count) for x in captured))
    return np.asarray(spread(values, count * batch).reshape(*values.shape[:-1], count, batch).mean(axis=-2))


class _ByLaw(Primitive):
    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return partial(by_law, node.param)


def _product(A: Floats, B: Floats) -> Floats:
    first, second = (np.ascontiguousarray(x.transpose(2, 0, 1)) for x in (A, B))
    return np.ascontiguousarray((first @ second).transpose(1, 2, 0))


def _batched(rule: Rule, *args: Floats) -> Floats:
    """Apply `rule` with the batch first. LAPACK is shown no NaN: one would raise for the whole batch."""
    stacks = [arg.transpose(-1, *range(arg.ndim - 1)) for arg in args]
    finite = reduce(np.logical_and, [np.isfinite(arg).reshape(-1, arg.shape[-1]).all(axis=0) for arg in args])
    if not finite.all():
        stacks = [np.where(np.isfinite(stack), stack, 0.0) for stack in stacks]
    result: Floats = rule(*stacks)
    result = np.ascontiguousarray(result.transpose(*range(1, result.ndim), 0))
    return result if finite.all() else np.where(finite, result, np.nan)


def _solve(A: Floats, B: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.solve(A, B), float)
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(A)[0] == 0)[:, None, None]
        return np.where(singular, np.nan, np.linalg.solve(np.where(singular, np.eye(A.shape[-1]), A), B))


def _eigenvectors(A: Floats) -> Floats:
    U: Floats = np.linalg.eigh(A)[1]
    return U * np.where(np.array(compass(A.shape[-1]), float) @ U < 0, -1.0, 1.0)[:, None, :]


_RULES: dict[str, Rule] = {
    "root": _root,
    "integral": _integral,
    "average": _average,
    "matrix_product": _product,
    "solve": partial(_batched, _solve),
    "det": partial(_batched, np.linalg.det),
    "eigenvalues": partial(_batched, np.linalg.eigvalsh),
    "eigenvectors": partial(_batched, _eigenvectors),
}
FLOAT_PRIMITIVES = PRIMITIVES | {
    name: replace(record, floats=rule)
    for name, rule in _RULES.items()
    if isinstance(record := PRIMITIVES[name], Computed)
}
FLOAT_PRIMITIVES |= {law.name: _ByLaw(law.name, kinds=law.kinds, rounds=False) for law in LAWS.values()}


class _OnFloats(Operations[Any]):
    """Runs a slope on a batch of floats."""

    def __init__(self) -> None:
        vars(self).update({name: record.floats for name, record in PRIMITIVES.items() if isinstance(record, Entrywise)})
        # A slope only multiplies by truths, adds them up or branches on them, so they need not become floats.
        vars(self).update(eq=np.equal, lt=np.less, sign=np.sign)

    def __getattr__(self, op: str) -> Rule:
        return COMPOSITES[op].lowered(self, Node(op, (), ()))

    def apply(self, op: str, args: Sequence[Floats], shape: Shape, param: object = None) -> Floats:
        node = Node(op, (), shape, param)
        if op in COMPOSITES:
            return np.asarray(COMPOSITES[op].lowered(self, node)(*args))
        return np.asarray(FLOAT_PRIMITIVES[op].on_floats(node, [x.shape[:-1] for x in args])(*args))

    def shape(self, x: Floats) -> Shape:
        return x.shape[:-1]

    def constant(self, integers: Integers) -> Floats:
        return integers[..., None].astype(float)

    def move(self, x: Floats, how: Callable[[Floats], Floats]) -> Floats:
        return how(x)

    def scatter(self, x: Floats, index: Floats, length: int, axis: int) -> Floats:
        """In linear time. An index that is out of range goes to a spare row, which is dropped."""
        batch = max(x.shape[-1], index.shape[-1])
        x, index = spread(x, batch).swapaxes(0, axis), spread(index, batch).swapaxes(0, axis)
        lanes = x[0].size
        rows = np.where((index >= 0) & (index < length), index, length).astype(np.intp).reshape(len(x), lanes)
        total = np.bincount((rows * lanes + np.arange(lanes)).ravel(), x.ravel(), (length + 1) * lanes)
        return total[: length * lanes].reshape(length, *x.shape[1:]).swapaxes(0, axis)  # type: ignore[return-value]


ON_FLOATS = _OnFloats()
