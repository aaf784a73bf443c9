"""The sets that variables range over. All that lemmacheck knows of a kind of domain stands in its record here.

Every domain takes `adversary`: a Hypothesis strategy whose values the search tries, and climbs from.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.errors import ClaimError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
Bound: TypeAlias = ArrayLike | Fraction | None
Shape: TypeAlias = int | tuple[int, ...]
Adversary: TypeAlias = "SearchStrategy[object] | None"
Floats = NDArray[np.float64]
Exact = NDArray[np.object_]
"""An array of ints and Fractions."""
P = ParamSpec("P")


@dataclass(frozen=True)
class Encoding:
    """A domain as the image of a box. `decode` and `conditions` are NumPy code, and run on traced arrays."""

    shape: Shape
    last_axes: tuple[int, ...] = ()
    bounds: dict[str, Any] = field(default_factory=dict)
    """Those that the user stated, by keyword. Each is a hypothesis that `audit` may drop."""
    box: dict[str, int] = field(default_factory=dict)
    """The bounds of the box, on each side for which `bounds` has none."""
    decode: Callable[[Any], Any] = lambda raw: raw
    conditions: Callable[[Any], dict[str, Any]] = lambda x: {}
    """What makes a member, besides `bounds`: relations by their text, with {0} for the name. The judge checks these."""
    on_floats: Callable[[Floats], Floats] = lambda raw: raw
    """As `decode`, for a Hypothesis strategy: the floats that it gives are exactly a member."""
    float_box: dict[str, int] = field(default_factory=dict)
    """The box for `on_floats`, if that needs another."""


@dataclass(frozen=True)
class Kind:
    """How the search and the report may treat the members of a kind of domain. No verdict rests on it but `whole`."""

    whole: bool = False
    has_zero: bool = True
    entrywise: bool = True
    """One entry of a member can be changed at a time."""
    entry_range: tuple[float, float] | None = None
    """Of one entry, if that is not the range of the box."""
    solving_order: int = 1
    """An equation among the hypotheses is solved for a variable of the lowest order."""
    direction: Callable[[NDArray[np.int_]], NDArray[np.int_]] = lambda step: step
    """Completes a step in one entry to one that stays in the domain."""
    before_decoding: Callable[[Exact], Exact] = lambda raw: raw
    """Moves a point of the box to one whose image is rational."""
    encode: Callable[[Floats], Floats] = lambda x: x
    """An inverse of `decode`."""
    rescale: Callable[[Exact, int | None], Exact] | None = None
    """Makes a member of any values. The entry at the given flat position keeps its value."""
    round_off: Callable[[Exact, int | None], Exact] = lambda values, keep: values
    """Likewise for values that were rounded, and keeps the numbers short."""


KINDS: dict[str, Kind] = {}
_ENCODINGS: dict[str, Callable[..., Encoding]] = {}


@dataclass(frozen=True, repr=False)
class Domain:
    """A call of one of the functions below, kept as it was made, so that importing a claim never raises."""

    kind: str
    args: tuple[object, ...]
    options: dict[str, Any]
    texts: dict[str, str] = field(default_factory=dict, compare=False)
    """The source of each option, where it is known."""

    @property
    def adversary(self) -> Adversary:
        return self.options.get("adversary")

    def encoding(self) -> Encoding:
        signature = inspect.signature(_ENCODINGS[self.kind])
        try:
            signature.bind(*self.args, **self.options)
        except TypeError as error:
            takes = ", ".join(f"{name}=" for name in signature.parameters if name != "adversary")
            raise ClaimError(f"{self.kind}(...): {error}. It takes {takes}.") from None
        return _ENCODINGS[self.kind](*self.args, **self.options)

    def strategy(self) -> "SearchStrategy[Any]":
        """A Hypothesis strategy for members of this domain: ints, floats, or NumPy arrays of them."""
        from lemmacheck.language.strategies import members

        return members(self)

    def __repr__(self) -> str:
        parts = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.options.items())]
        return f"{self.kind}({', '.join(parts)})"


def _domain(kind: Kind) -> Callable[[Callable[P, Encoding]], Callable[P, Domain]]:
    """Register a kind. The user's call gives a `Domain`, and the function's own body runs when that is read."""

    def register(function: Callable[P, Encoding]) -> Callable[P, Domain]:
        KINDS[function.__name__], _ENCODINGS[function.__name__] = kind, function
        signature = inspect.signature(function)
        vars(function)["__signature__"] = signature.replace(return_annotation=Domain)

        @wraps(function)
        def call(*args: P.args, **options: P.kwargs) -> Domain:
            return Domain(function.__name__, args, options)

        return call

    return register


def _stated(**bounds: Bound) -> dict[str, Bound]:
    for first, second in (("ge", "gt"), ("le", "lt")):
        if bounds[first] is not None and bounds[second] is not None:
            raise ClaimError(f"A domain has both {first}= and {second}=. Keep one, and assume the other.")
    return {key: bound for key, bound in bounds.items() if bound is not None}


def inward_float(bound: float, towards: float) -> float:
    """The float nearest to a bound, on its inner side."""
    near = float(bound)
    return near if near == bound or (near > bound) == (towards > 0) else math.nextafter(near, towards)


@_domain(Kind(solving_order=0))
def reals(
    *, ge: Bound = None, gt: Bound = None, le: Bound = None, lt: Bound = None,
    shape: Shape = (), adversary: Adversary = None,
) -> Encoding:  # fmt: skip
    """Real numbers. A missing bound means unbounded, and bounds broadcast."""
    return Encoding(shape, bounds=_stated(ge=ge, gt=gt, le=le, lt=lt))


@_domain(Kind(whole=True, solving_order=2))
def integers(
    *, ge: Bound = None, gt: Bound = None, le: Bound = None, lt: Bound = None,
    shape: Shape = (), adversary: Adversary = None,
) -> Encoding:  # fmt: skip
    """Whole numbers. One that sets a shape or a loop count is a size."""
    return Encoding(shape, bounds=_stated(ge=ge, gt=gt, le=le, lt=lt))


@_domain(Kind())
def monotone(
    n: int, *, ge: Bound = None, gt: Bound = None, le: Bound = None, lt: Bound = None,
    decreasing: bool = False, shape: Shape = (), adversary: Adversary = None,
) -> Encoding:  # fmt: skip
    """Sequences that never fall, or never rise, along the last axis of `(*shape, n)`."""
    bounds = _stated(ge=ge, gt=gt, le=le, lt=lt)
    if any(np.ndim(bound) for bound in bounds.values()):  # type: ignore[arg-type]
        raise ClaimError("The bounds of a monotone sequence must be single numbers. Put others in an assume.")

    def ordered(raw: Floats) -> Floats:
        return np.sort(raw)[..., :: -1 if decreasing else 1]

    def conditions(x: Floats) -> dict[str, object]:
        return {"{0} never rises": np.diff(x) <= 0} if decreasing else {"{0} never falls": np.diff(x) >= 0}

    return Encoding(shape, (n,), bounds, decode=ordered, conditions=conditions, on_floats=ordered)


def _taken_from_the_first(step: NDArray[np.int_]) -> NDArray[np.int_]:
    return np.asarray(step - (np.arange(step.shape[-1]) == 0) * step.sum(-1, keepdims=True))


def _summing_to_one(adjust: Callable[[Exact, Fraction], None]) -> Callable[[Exact, int | None], Exact]:
    """`adjust(others, missing)` adds what is missing from 1 to the entries of a vector that may change."""

    def repair(values: Exact, keep: int | None) -> Exact:
        flat, length = values.flatten(), values.shape[-1]
        for start in range(0, flat.size, length or 1):
            free = [k for k in range(start, start + length) if k != keep] or [start]
            others = flat[free]
            adjust(others, Fraction(1) - flat[start : start + length].sum())
            flat[free] = others
        return flat.reshape(values.shape)

    return repair


def _in_proportion(others: Exact, missing: Fraction) -> None:
    others += others * (missing / others.sum()) if others.sum() else missing / len(others)


def _to_the_largest(others: Exact, missing: Fraction) -> None:
    others[others.argmax()] += missing


@_domain(
    Kind(
        has_zero=False,
        entry_range=(0, 1),
        direction=_taken_from_the_first,
        rescale=_summing_to_one(_in_proportion),
        round_off=_summing_to_one(_to_the_largest),
    )
)
def simplex(n: int, interior: bool = False, shape: Shape = (), *, adversary: Adversary = None) -> Encoding:
    """Probability vectors, along the last axis of `(*shape, n)`."""

    def normalised(weights: Floats) -> Floats:
        """Multiples of 2**-52, so that they sum to exactly 1 in any order."""
        unit, weights = 2**52, weights + ~weights.any(-1, keepdims=True)
        counts = (weights / weights.sum(-1, keepdims=True) * (unit - 4 * n)).astype(np.int64) + interior
        largest = np.arange(n) == counts.argmax(-1)[..., None]
        return np.asarray((counts + largest * (unit - counts.sum(-1, keepdims=True))) / unit)

    return Encoding(
        shape,
        (n,),
        bounds={"gt": 0} if interior else {},
        box={"ge": 0},
        decode=lambda raw: raw / raw.sum(-1, keepdims=True),
        conditions=lambda p: {"sum({0}) == 1": p.sum(-1) == 1, "{0} >= 0": p >= 0},
        on_floats=normalised,
        float_box={"ge": 0, "le": 1},
    )


def _onto_the_sphere(raw: Exact) -> Exact:
    """A vector outside the unit ball goes to a rational point of the sphere, by stereographic projection."""
    vectors = raw.reshape(-1, raw.shape[-1]).copy()
    for x in (x for x in vectors if x @ x > 1):
        u = x.astype(float)
        pole = np.abs(u).argmax()
        x[:] = list(map(Fraction, u / (np.linalg.norm(u) + abs(u[pole]))))
        x[pole] = Fraction(0)
        square = x @ x
        x *= 2 / (1 + square)
        x[pole] = (1 - square) / (1 + square) * int(np.sign(u[pole]))
    return vectors.reshape(raw.shape)


@_domain(Kind(entry_range=(-math.inf, math.inf), before_decoding=_onto_the_sphere))
def ball(d: int, radius: float = 1, shape: Shape = (), *, adversary: Adversary = None) -> Encoding:
    """The closed Euclidean ball, along the last axis of `(*shape, d)`."""
    if np.ndim(radius):
        raise ClaimError(f"The radius of a ball has the shape {np.shape(radius)}. Give one number.")

    def inside(x: Floats) -> Floats:
        # Off the axes, rounding could carry a point of the sphere outside.
        room = 1 + 1e-15 * d * (np.count_nonzero(x, -1, keepdims=True) > 1)
        length = np.maximum(1, np.linalg.norm(x, axis=-1, keepdims=True) * room)
        return np.asarray(inward_float(radius, -math.inf) * (x / length))

    return Encoding(
        shape,
        (d,),
        box={"ge": -1, "le": 1},
        decode=lambda raw: raw * (radius / np.sqrt(np.maximum(1, (raw**2).sum(-1, keepdims=True)))),
        conditions=lambda x: {"norm({0}) <= radius": ((x**2).sum(-1) <= radius**2) & (radius >= 0)},
        on_floats=inside,
    )


def _factor(A: Floats) -> Floats:
    """The Cholesky factor, of a matrix that may be singular."""
    return np.linalg.cholesky(A + np.eye(A.shape[-1]) * (1e-12 * np.abs(A).max(initial=0) + 1e-300)).astype(float)


def _gram(G: Floats) -> Floats:
    return G @ G.mT


@_domain(Kind(entrywise=False, entry_range=(0, math.inf), encode=_factor))
def psd(d: int, shape: Shape = (), *, adversary: Adversary = None) -> Encoding:
    """Symmetric positive semidefinite matrices, singular ones included."""
    return Encoding(
        shape,
        (d, d),
        decode=lambda raw: _gram(np.tril(raw)),
        conditions=lambda A: {"{0} == {0}.T": A == A.mT, "{0} is psd": np.linalg.eigvalsh(A) >= 0},
        on_floats=lambda raw: _gram(np.round(raw * 256) / 256),  # the factors are short, so their product is exact
        float_box={"ge": -16, "le": 16},
    )
