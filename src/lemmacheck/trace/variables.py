"""Turning a domain into a variable: its hypotheses, which the judge checks, and its encoding, which the search uses."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from lemmacheck.core.graph import Shape
from lemmacheck.core.statement import Assumption, Variable
from lemmacheck.errors import ClaimError
from lemmacheck.language.domains import BOUNDS, Domain
from lemmacheck.language.notation import COMPARISONS
from lemmacheck.trace.registry import TABLE
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import INT, REAL, Traced, cast, infinite, known, lift, plain
from lemmacheck.trace.vocabulary.arithmetic import ceil, floor, maximum, sqrt
from lemmacheck.trace.vocabulary.linalg import eigvalsh
from lemmacheck.trace.vocabulary.reductions import diff, sort, total


@dataclass
class _Encoding:
    """A domain as the image of a box."""

    shape: Shape
    bounds: dict[str, Any] = field(default_factory=dict)
    """The bounds of the box, by keyword."""
    decode: Callable[[Traced], Any] = lambda raw: raw
    conditions: Callable[[Traced], dict[str, Any]] | None = None
    """What makes a member, by text with {} for its name; None if that is just the bounds of the box."""


def _dimensions(shape: Any, *last: Any) -> Shape:
    advice = "A shape depends on {}. It may depend on integer variables only."
    shape = known(shape, advice)
    dims = (*(shape if isinstance(shape, tuple | list) else [shape]), *known(last, advice))
    if not all(type(n) is int and n >= 0 for n in dims):
        raise ClaimError(f"The shape ({', '.join(map(str, dims))}) must be made of whole numbers, 0 or more.")
    current().reserve(math.prod(dims))
    return dims


def _bounds(**given: Any) -> dict[str, Any]:
    for first, second in (("ge", "gt"), ("le", "lt")):
        if given[first] is not None and given[second] is not None:
            raise ClaimError(f"A domain has both {first}= and {second}=. Keep one, and assume the other.")
    unbounded = {"ge": -math.inf, "gt": -math.inf, "le": math.inf, "lt": math.inf}
    return {key: lift(b) for key, b in given.items() if b is not None and not (infinite(b) and b == unbounded[key])}


def _fitting(bounds: dict[str, Any], shape: Shape) -> Shape:
    for key, bound in bounds.items():
        if bound.ndim > len(shape) or any(n not in (1, m) for n, m in zip(bound.shape[::-1], shape[::-1])):
            raise ClaimError(f"The bound {key}= has the shape {bound.shape}, which does not fit shape={shape}.")
    return shape


def _box(*, ge: Any = None, gt: Any = None, le: Any = None, lt: Any = None, shape: Any = ()) -> _Encoding:
    bounds = _bounds(ge=ge, gt=gt, le=le, lt=lt)
    dims = _dimensions(shape) or np.broadcast_shapes(*(bound.shape for bound in bounds.values()))
    return _Encoding(_fitting(bounds, dims), bounds)


def _simplex(n: Any, interior: bool = False, shape: Any = ()) -> _Encoding:
    def conditions(p: Traced) -> dict[str, Any]:
        return {"sum({}) == 1": total(p, -1) == 1, "{} >= 0": p >= 0} | ({"{} > 0": p > 0} if interior else {})

    bounds = {"gt" if interior else "ge": lift(0)}
    return _Encoding(_dimensions(shape, n), bounds, lambda raw: raw / total(raw, -1, keepdims=True), conditions)


def _ball(d: Any, radius: Any = 1, shape: Any = ()) -> _Encoding:
    r = lift(radius)
    if r.shape:
        raise ClaimError(f"The radius of a ball has the shape {r.shape}. Give one number.")
    return _Encoding(
        _dimensions(shape, d),
        {"ge": lift(-1), "le": lift(1)},
        lambda raw: raw * (r / sqrt(maximum(1, total(raw**2, -1, keepdims=True)))),
        lambda x: {"norm({}) <= radius": (total(x**2, -1) <= r**2) & (r >= 0)},
    )


def _psd(d: Any, shape: Any = ()) -> _Encoding:
    def decode(raw: Traced) -> Any:
        factor = TABLE["numpy.tril"](raw)
        return factor @ factor.mT

    return _Encoding(
        _dimensions(shape, d, d), {}, decode, lambda A: {"{0} == {0}.T": A == A.mT, "{} is psd": eigvalsh(A) >= 0}
    )


def _monotone(
    n: Any, *, ge: Any = None, gt: Any = None, le: Any = None, lt: Any = None, decreasing: bool = False, shape: Any = ()
) -> _Encoding:
    bounds = _bounds(ge=ge, gt=gt, le=le, lt=lt)
    if any(bound.shape for bound in bounds.values()):
        raise ClaimError("The bounds of a monotone sequence must be single numbers. Put others in an assume.")
    return _Encoding(
        _dimensions(shape, n),
        bounds,
        lambda raw: sort(raw)[..., :: -1 if decreasing else 1],
        lambda x: {"{} never rises": diff(x) <= 0} if decreasing else {"{} never falls": diff(x) >= 0},
    )


_KINDS: dict[str, Callable[..., _Encoding]] = {
    "reals": _box,
    "integers": _box,
    "simplex": _simplex,
    "ball": _ball,
    "psd": _psd,
    "monotone": _monotone,
}


def _encoding(domain: Domain) -> _Encoding:
    build, options = _KINDS[domain.kind], {k: v for k, v in domain.options.items() if k != "adversary"}
    try:
        return build(*domain.args, **options)
    except TypeError:
        try:
            inspect.signature(build).bind(*domain.args, **options)
        except TypeError as error:
            takes = ", ".join(f"{name}=" for name in inspect.signature(build).parameters)
            raise ClaimError(f"{domain.kind}(...): {error}. It takes {takes}.") from None
        raise


def declare(name: str, domain: Domain, line: int, size: int | None) -> tuple[Any, Variable | None]:
    """The value that the body sees for a variable, and its record. A size, whose value is `size`, has no record."""
    tracer, encoding = current(), _encoding(domain)
    kind, bounds = INT if domain.kind == "integers" else REAL, encoding.bounds
    x = Traced(tracer.add("input", (), encoding.shape, name), kind) if size is None else lift(size)
    x.python = not x.shape
    if kind == INT and not x.shape:
        tracer.unsizable.discard(x.node)

    if domain.kind in ("reals", "integers", "monotone"):
        for key, bound in list(bounds.items()):
            shown = plain(bound) if isinstance(plain(bound), int | Fraction) else f"its bound {key}"
            text = f"{name} {BOUNDS[key]} {domain.texts.get(key, shown)}"
            if (text, line) in tracer.dropped:
                del bounds[key]
            else:
                tracer.suppose(Assumption(COMPARISONS[BOUNDS[key]](x, bound).node, text, line, name))
    for text, condition in (encoding.conditions(x) if encoding.conditions else {}).items():
        if (text.format(name), line) in tracer.dropped:
            bounds = {"ge": lift(0)}
        else:
            tracer.suppose(Assumption(condition.node, text.format(name), line, name, optional=text == "{} > 0"))
    if size is not None:
        return size, None

    if kind == INT:
        inward: dict[str, Callable[[Any], Any]] = {
            "ge": ceil,
            "le": floor,
            "gt": lambda b: floor(b) + 1,
            "lt": lambda b: ceil(b) - 1,
        }
        bounds = {key[0] + "e": cast(inward[key](bound), INT) for key, bound in bounds.items()}
    lo, hi = (next((b.node for key, b in bounds.items() if key[0] == side), None) for side in "gl")
    if kind == INT and not x.shape:
        tracer.sizable[name] = lo, hi
    raw = Traced(tracer.add("input", (), x.shape, ("raw", name)), kind)
    decoded = encoding.decode(raw).node
    flags = "gt" in bounds, "lt" in bounds, domain.adversary is not None
    return x, Variable(name, domain.kind, x.shape, x.node, raw.node, decoded, lo, hi, *flags)
