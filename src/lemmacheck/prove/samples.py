"""Some points of a region, on floats. They only choose what is worth trying, and no proof rests on them."""

import math
from fractions import Fraction
from functools import cache

import numpy as np

from lemmacheck import costs
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.record import Floats
from lemmacheck.prove.enclosures import about
from lemmacheck.prove.forms import Atom, Form
from lemmacheck.prove.regions import NIL, Region, Signs, side_of

_COUNT = 96
_NOISE = 1e-7
"""A sum that is less than this share of its terms has no clear sign."""
_ROUNDING = 1e-13
"""And one that is less than this is taken for 0."""
_TINY = Fraction(1, 10**40)
"""A constant is computed in balls, and has a clear sign down to this."""
_LOG_OF_ZERO = -1e6


@cache
def _draws(number: int) -> Floats:
    """Log-odds for one variable. Half are moderate, and the others reach towards the ends."""
    spread = np.where(np.arange(_COUNT) % 2, 1.2, 3.5)
    return np.asarray((np.random.default_rng(number).normal(size=_COUNT) * spread).clip(-9, 9))


class Samples:
    """Each variable is drawn between the bounds that the facts set on it, given the earlier ones."""

    def __init__(self, region: Region) -> None:
        self._facts = region.facts
        self._values: dict[Atom, Floats] = {}
        self.inside = np.full(_COUNT, not region.is_empty)
        with np.errstate(all="ignore"):
            for p, signs in self._facts:
                share = self._polynomial(p)[0]
                clear = np.sign(share) * (np.abs(share) > _NOISE)
                self.inside &= np.isin(clear if signs == NIL else np.sign(share), list(signs))

    def signs(self, f: Form) -> Signs:
        """The signs that `f` clearly takes."""
        if not f.variables and abs(value := about(f) or Fraction(0)) > _TINY and self.inside.any():
            return frozenset({1 if value > 0 else -1})
        with np.errstate(all="ignore"):
            top = self._polynomial(f.numerator)[0]
            bottom = np.ones(1) if f.bottom.is_one() else self._polynomial(f.denominator)[0]
            clear = self.inside & (np.abs(top) > _NOISE) & (np.abs(bottom) > _NOISE)
        return frozenset(np.sign(top * bottom)[clear].astype(int).tolist())

    def _of(self, f: Form) -> Floats:
        (top, size), (bottom, below) = self._polynomial(f.numerator), self._polynomial(f.denominator)
        return np.asarray(top * (np.abs(top) > _ROUNDING) / bottom * np.exp(size - below))

    def _polynomial(self, p: Form) -> tuple[Floats, Floats]:
        """Its value as a share of its largest term, and the logarithm of the size of that term."""
        if p.is_zero:
            return np.zeros(_COUNT), np.zeros(_COUNT)
        pace(costs.SAMPLING_A_FORM.of(p.size))
        atoms = np.array([self._atom(atom) for atom in p.atoms]).reshape(-1, _COUNT)
        powers = np.array([exponents for exponents, _ in p.terms], float)
        weights = np.array([(math.log(abs(int(c.p))) - math.log(int(c.q)), c < 0) for _, c in p.terms])
        logs = powers @ np.log(np.abs(atoms)).clip(_LOG_OF_ZERO) + weights[:, :1]
        signs = 1 - 2 * ((powers @ (atoms < 0) + weights[:, 1:]) % 2)
        size = logs.max(axis=0)
        return (signs * np.exp(logs - size)).sum(axis=0), size

    def _atom(self, atom: Atom) -> Floats:
        if atom not in self._values:
            if atom.op == "variable":
                values = self._variable(atom)
            elif atom.op == "root":
                values = self._of(atom.args[0]) ** (1 / atom.param)
            else:
                values = PRIMITIVES[atom.op].floats(*map(self._of, atom.args))  # type: ignore[attr-defined]
            self._values[atom] = np.broadcast_to(values, _COUNT)
        return self._values[atom]

    def _variable(self, x: Atom) -> Floats:
        lo, hi, z = np.full(_COUNT, -np.inf), np.full(_COUNT, np.inf), _draws(x.number)
        for p, signs in self._facts:
            if p.atoms[:1] == (x,) and p.degree(x) == 1 and side_of(signs):
                constant, slope = map(self._of, p.coefficients(x))
                if signs == NIL:
                    return np.asarray(-constant / slope, float)
                is_lower = slope * side_of(signs) > 0
                lo = np.where(is_lower, np.maximum(lo, -constant / slope), lo)
                hi = np.where(is_lower, hi, np.minimum(hi, -constant / slope))
        bounded = [np.isfinite(lo) & np.isfinite(hi), np.isfinite(lo), np.isfinite(hi)]
        choices = [lo + (hi - lo) / (1 + np.exp(z)), lo + np.exp(z) * (1 + abs(lo)), hi - np.exp(z) * (1 + abs(hi))]
        return np.asarray(np.select(bounded, choices, np.sinh(z / 1.5)), float)
