"""Balls around the values of a form, and around its Taylor coefficients in one variable.

The judge's own rules give the values. A finite ball thus says that the form has a value all over the given balls, and
finite coefficients say that it is smooth there. As in the judge, no comparison of balls is ever negated.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from flint import arb, arb_series, fmpq

from lemmacheck import costs
from lemmacheck.core.exact import BALLS
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.balls import UNKNOWN, Number, has_value
from lemmacheck.prove.forms import Atom, Form, form

BITS = 192
"""The precision of every enclosure."""
_CONSTANT_BITS = 80
"""That of the rationals around an irrational constant."""

Box = Mapping[Atom, Number]
"""A ball for each variable."""


def enclosure(f: Form, box: Box) -> Number:
    """A ball that holds all the values of `f` on a box."""
    values = dict(box)
    for atom in f.all_atoms:
        if atom.op != "variable":
            args = [_quotient(arg, values) for arg in atom.args]
            op, args = ("pow", [*args, fmpq(1, atom.param)]) if atom.op == "root" else (atom.op, args)
            values[atom] = arb(value) if has_value(value := BALLS.rules[op](*args)) else UNKNOWN
    return _quotient(f, values)


def taylor(f: Form, box: Box, x: Atom, count: int) -> Sequence[Number] | None:
    """Balls for the first coefficients in `x`, around any point of a box. None unless `f` is surely smooth there."""
    values = {v: arb_series([ball, int(v is x)], prec=count) for v, ball in box.items()}
    try:
        for atom in f.all_atoms:
            if atom.op != "variable":
                args = [_quotient(arg, values, count) for arg in atom.args]
                values[atom] = _finite(_series_of(atom, args, count), count)
        series = _finite(_quotient(f, values, count), count)
    except _NotSmooth:
        return None
    return [series[k] for k in range(count)]


def rational_ends(constant: Atom) -> tuple[Form, Form] | None:
    """Two rationals with an atom that has no variable between them."""
    with balls.precision(BITS):
        ball = enclosure(constant.form, {})
    with balls.precision(_CONSTANT_BITS):
        lo, hi = balls.midpoint(ball.lower()), balls.midpoint(ball.upper())
    return None if lo is None or hi is None else (form(lo), form(hi))


def about(f: Form) -> Fraction | None:
    """About its value; None unless it has no variable, and surely has a value."""
    with balls.precision(BITS):
        middle = None if f.variables else balls.midpoint(enclosure(f, {}))
    return None if middle is None else balls.fraction(middle)


class _NotSmooth(Exception):
    pass


def _finite(series: Number, count: int) -> Number:
    """FLINT reads a coefficient that it has not computed as 0, so the length is checked too."""
    if series.prec < count or not all(c.is_finite() for c in series.coeffs()):
        raise _NotSmooth
    return series


def _series_of(atom: Atom, args: list[Number], count: int) -> Number:
    match atom.op:
        case "pi":
            return arb_series([arb.pi()], prec=count)
        case "exp" | "sin" | "cos" | "erf" | "arctan":
            return getattr(args[0], "atan" if atom.op == "arctan" else atom.op)()
        case "log" if args[0][0] > 0:
            return args[0].log()
        case "root" if args[0][0] > 0:
            return (args[0].log() * arb(fmpq(1, atom.param))).exp()
        case "max" if args[0][0] > args[1][0] or args[1][0] > args[0][0]:
            return args[0] if args[0][0] > args[1][0] else args[1]
    raise _NotSmooth


def _quotient(f: Form, values: Box, count: int = 0) -> Number:
    """On balls, or on series of `count` coefficients."""
    top = _polynomial(f.numerator, values, count)
    if f.bottom.is_one():
        return top
    bottom = _polynomial(f.denominator, values, count)
    if count and not (bottom[0] > 0 or bottom[0] < 0):
        raise _NotSmooth
    return top / bottom


def _polynomial(p: Form, values: Box, count: int) -> Number:
    pace(costs.ENCLOSING.of(p.size * len(p.atoms) * (2 + count)))
    powers = [[1, values[atom]] for atom in p.atoms]
    total = arb_series([0], prec=count) if count else arb(0)
    for exponents, coefficient in p.terms:
        term = arb(coefficient)
        for table, n in zip(powers, exponents):
            while len(table) <= n:
                table.append(table[-1] * table[1])
            if n:
                term = table[n] * term
        total = total + term
    return total
