"""Turning a domain into a variable: its assumptions, which the judge checks, and its box, which the search uses."""

import math
from fractions import Fraction

import numpy as np

from lemmacheck.core.graph import INT, REAL, Shape
from lemmacheck.core.statement import Assumption, Variable
from lemmacheck.errors import ClaimError
from lemmacheck.language.domains import BOUNDS, KINDS, Domain, Encoding
from lemmacheck.language.notation import COMPARISONS
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, infinite, known, lift, plain
from lemmacheck.trace.vocabulary.arithmetic import ceil, floor

Bounds = dict[str, Traced]
"""By keyword, such as "ge"."""


def declare(name: str, domain: Domain, line: int, size: int | Fraction | None) -> tuple[object, Variable | None]:
    """The value that the body sees for a variable, and its record. One whose value is `size` has no record."""
    tracer, encoding, whole = current(), domain.encoding(), KINDS[domain.kind].whole
    kind, bounds = INT if whole else REAL, _finite_bounds(encoding)
    shape = _shape(encoding, bounds)
    x = Traced(tracer.add("input", (), shape, name, kind), kind) if size is None else lift(size)
    x.python = not x.shape
    if whole and not x.shape:
        tracer.unsizable.discard(x.node)

    for text, condition in encoding.conditions(x).items():
        tracer.suppose(Assumption(condition.node, text.format(name), line, name, optional=False))
    for key, bound in list(bounds.items()):
        shown = plain(bound) if isinstance(plain(bound), int | Fraction) else f"its bound {key}"
        text = f"{name} {BOUNDS[key]} {domain.texts.get(key, shown)}"
        if (text, line) in tracer.dropped:
            del bounds[key]
        else:
            tracer.suppose(Assumption(COMPARISONS[BOUNDS[key]](x, bound).node, text, line, name))
    if size is not None:
        return size, None

    bounds |= {key: lift(end) for key, end in encoding.box.items() if not any(key[0] == k[0] for k in bounds)}
    if whole:
        bounds = {key[0] + "e": _last_whole_number(key, bound) for key, bound in bounds.items()}
    lo, hi = (next((b.node for key, b in bounds.items() if key[0] == side), None) for side in "gl")
    if whole and not x.shape:
        tracer.sizable[name] = lo, hi
    raw = Traced(tracer.add("input", (), x.shape, ("raw", name)), kind)
    decoded = encoding.decode(raw).node
    flags = "gt" in bounds, "lt" in bounds, domain.adversary is not None
    return x, Variable(name, domain.kind, whole, x.shape, x.node, raw.node, decoded, lo, hi, *flags)


def _finite_bounds(encoding: Encoding) -> Bounds:
    unbounded = {"ge": -math.inf, "gt": -math.inf, "le": math.inf, "lt": math.inf}
    return {key: lift(b) for key, b in encoding.bounds.items() if not (infinite(b) and b == unbounded[key])}


def _shape(encoding: Encoding, bounds: Bounds) -> Shape:
    advice = "A shape depends on {}. It may depend on integer variables only."
    first = known(encoding.shape, advice)
    shape = (*(first if isinstance(first, tuple | list) else [first]), *known(encoding.last_axes, advice))
    if not all(type(n) is int and n >= 0 for n in shape):
        raise ClaimError(f"The shape ({', '.join(map(str, shape))}) must be made of whole numbers, 0 or more.")
    current().reserve(math.prod(shape))
    shape = shape or np.broadcast_shapes(*(bound.shape for bound in bounds.values()))
    for key, bound in bounds.items():
        if bound.ndim > len(shape) or any(n not in (1, m) for n, m in zip(bound.shape[::-1], shape[::-1])):
            raise ClaimError(f"The bound {key}= has the shape {bound.shape}, which does not fit shape={shape}.")
    return shape


def _last_whole_number(key: str, bound: Traced) -> Traced:
    """The whole number inside a bound that is nearest to it."""
    if key in ("ge", "le"):
        return cast(ceil(bound) if key == "ge" else floor(bound), INT)
    return cast(floor(bound) + 1 if key == "gt" else ceil(bound) - 1, INT)
