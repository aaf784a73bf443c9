"""The normal forms of functions, and substitution and differentiation.

Each function takes a region, and gives a form that is right at those of its points at which the function has a value.
Whether it has one is for the caller to know. Logarithms and roots are split only over factors whose signs are known,
and exponentials, sines and cosines over the terms of a sum.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import prod

from flint import fmpq

from lemmacheck.prove.forms import ONE, ZERO, Atom, Form, Rational, Unproved, form, horner
from lemmacheck.prove.regions import POSITIVE, Region, side_of

HIGHEST_ROOT = 12
"""A power with a longer denominator is written with `exp`."""
_MOST_COPIES = 64
"""exp(n x) is exp(x)**n up to this n."""
_MOST_ANGLES = 8
"""And sin(n x) is a polynomial in sin(x) and cos(x) up to this one."""
_LONGEST_FACTORED = 48
"""Bits of a rational that is split into its primes."""

Values = Mapping[Atom, Form]


def _parts(region: Region, f: Form) -> list[tuple[Form, int]]:
    """Numbers that are not negative, with exponents, whose product is `f`, if that is not negative.

    The factors of unknown sign stay together. Their product is not negative if the other factors are not 0.
    """
    scale, factors = region.atoms.factors(f)
    if scale.height_bits() > _LONGEST_FACTORED:
        parts = [(form(abs(scale)), 1)]
    else:
        parts = [(form(p), n * way) for way, whole in ((1, scale.p), (-1, scale.q)) for p, n in abs(whole).factor()]
    rest = form(1 if scale > 0 else -1)
    all_known = scale * prod(side_of(region.sign(p)) for p, n in factors if n % 2) > 0
    for p, n in factors:
        side = side_of(signs := region.sign(p))
        if n > 0 and 0 in signs and not all_known:
            rest *= p**n
        elif side:
            parts.append((p * side, n))
            rest *= side ** abs(n)
        else:
            parts += [(maximum(region, p, -p), n - n % 2)] * (n != 1)
            rest *= p ** (n % 2)
    return parts if rest == ONE else [*parts, (rest, 1)]


def log(region: Region, f: Form) -> Form:
    if f.is_zero:
        raise Unproved
    total = ZERO
    for p, n in _parts(region.given(f, POSITIVE), f):
        inner = p.atoms[0] if p.atoms and p == p.atoms[0].form else None
        if inner and inner.op == "exp":
            total += inner.args[0] * n
        elif inner and inner.op == "root":
            total += log(region, inner.args[0]) * fmpq(n, inner.param)
        elif p != ONE:
            total += region.atoms.get("log", p).form * n
    return total


def power(region: Region, f: Form, exponent: Rational) -> Form:
    """Of a number that is not negative, to a rational exponent with a short denominator."""
    if f.is_zero or exponent.q == 1:
        return f ** int(exponent.p if exponent.q == 1 else exponent.p // abs(exponent.p))
    total = ONE
    for p, n in _parts(region, f):
        whole, part = divmod(int((n * exponent).p), degree := int((n * exponent).q))
        total *= p**whole * (region.atoms.get("root", p, param=degree).form ** part if part else ONE)
    return total


def _summands(f: Form) -> list[tuple[Rational, Form]]:
    """Rationals and forms whose products add up to `f`. Each form is a monomial, or one over the denominator."""
    whole, remainder = divmod(f.top, f.bottom)
    ring = f.top.context()
    return [
        (c, f.like(ring.term(1, powers)) / below)
        for polynomial, below in ((whole, ONE), (remainder, f.denominator))
        for powers, c in polynomial.terms()
    ]


def exp(region: Region, f: Form) -> Form:
    total = ONE
    for c, term in _summands(f):
        if c.q > HIGHEST_ROOT or abs(c.p) > _MOST_COPIES:
            c, term = fmpq(1 if c > 0 else -1), term * abs(c)
        inner = term.atoms[0] if term.atoms and term == term.atoms[0].form else None
        base = inner.args[0] if inner and inner.op == "log" else region.atoms.get("exp", term).form
        total *= power(region, base, c)
    return total


def sine_and_cosine(region: Region, f: Form) -> tuple[Form, Form]:
    sine, cosine = ZERO, ONE
    for c, term in _summands(f):
        if term == region.atoms.pi and c.q <= 2:
            s, k, count = ONE, ZERO, int((2 * c).p % 4)
        elif term == region.atoms.pi and (12 * c).q == 1:
            two, six = (power(region, form(n), fmpq(1, 2)) / 4 for n in (2, 6))
            s, k, count = six - two, six + two, int((12 * c).p % 24)
        else:
            count = int(abs(c.p)) if abs(c.p) <= _MOST_ANGLES else 1
            s, k = (region.atoms.get(op, term * (abs(c) / count)).form for op in ("sin", "cos"))
            s = s if c > 0 else -s
        for _ in range(count):
            sine, cosine = sine * k + cosine * s, cosine * k - sine * s
    return sine, cosine


def maximum(region: Region, a: Form, b: Form) -> Form:
    if side := side_of(region.sign(a - b)):
        return a if side == 1 else b
    a, b = (a, b) if (a - b).top.leading_coefficient() > 0 else (b, a)
    return region.atoms.get("max", a, b).form


def _odd(op: str) -> Callable[[Region, Form], Form]:
    def function(region: Region, f: Form) -> Form:
        side = 1 if f.top.leading_coefficient() > 0 else -1
        return ZERO if f.is_zero else region.atoms.get(op, f * side).form * side

    return function


def _floor(region: Region, f: Form) -> Form:
    return region.atoms.get("floor", f).form if f.rational is None else form(f.rational.floor())


TOTAL: dict[str, Callable[..., Form]] = {
    "pi": lambda region: region.atoms.pi,
    "exp": exp,
    "sin": lambda region, f: sine_and_cosine(region, f)[0],
    "cos": lambda region, f: sine_and_cosine(region, f)[1],
    "arctan": _odd("arctan"),
    "erf": _odd("erf"),
    "max": maximum,
    "floor": _floor,
}
"""The atoms that have a value at all arguments. The others are "log" and "root"."""


def applied(region: Region, atom: Atom, args: list[Form]) -> Form:
    """The function of an atom, at other arguments."""
    if atom.op == "root":
        return power(region, args[0], fmpq(1, atom.param))
    return log(region, *args) if atom.op == "log" else TOTAL[atom.op](region, *args)


def composed(f: Form, values: Values) -> Form:
    """`f`, with forms in the place of some of its own atoms, all at once."""

    def polynomial(p: Form) -> Form:
        atom = next((a for a in p.atoms if a in values and values[a] != a.form), None)
        return horner(list(map(polynomial, p.coefficients(atom))), values[atom]) if atom else p

    return polynomial(f) if f.bottom.is_one() else polynomial(f.numerator) / polynomial(f.denominator)


def substituted(region: Region, f: Form, values: Values) -> Form:
    """`f` at new values of some atoms, and made afresh with what `region` knows.

    It is right at those points of the region for which `f` has a value at the new values.
    """
    new = dict(values)
    for atom in f.all_atoms:
        if atom.args and atom not in values:
            new[atom] = applied(region, atom, [composed(arg, new) for arg in atom.args])
    return composed(f, new)


def preimage(region: Region, values: Values, start: Region | None = None) -> Region:
    """A region with all the points of `start` at which the new values lie in `region`."""
    new = start or region.everywhere
    for p, signs in region.facts:
        with suppress(Unproved):  # with a fact left out, the region is only larger
            new = new if new.is_empty else new.given(substituted(new, p, values), signs)
    return new


def derivative(region: Region, f: Form, x: Atom) -> Form:
    """It is right where `f` has a value, and the argument of each root that depends on `x` is positive."""
    total = ZERO
    for atom in f.atoms:
        if atom is x:
            total += f.partial(x)
        elif x in atom.variables:
            total += f.partial(atom) * _slope(region, atom) * derivative(region, atom.args[0], x)
    return total


def _slope(region: Region, atom: Atom) -> Form:
    u, atoms = atom.args[0], region.atoms
    match atom.op:
        case "exp":
            return atom.form
        case "log":
            return ONE / u
        case "root":
            return atom.form / (u * int(atom.param))
        case "sin":
            return atoms.get("cos", u).form
        case "cos":
            return -atoms.get("sin", u).form
        case "arctan":
            return ONE / (u * u + 1)
        case "erf":
            return exp(region, -u * u) * 2 / power(region, atoms.pi, fmpq(1, 2))
    raise Unproved
