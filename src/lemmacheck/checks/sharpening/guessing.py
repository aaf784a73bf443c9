"""Guessing a closed form. Ten digits fit many formulas, so only simple ones are offered."""

import ast
import math
import re
from fractions import Fraction

import mpmath

from lemmacheck.core.primitives.balls import simplest
from lemmacheck.effort import Effort

_CONSTANTS: tuple[list[str], ...] = ([], ["e"], ["pi"], ["log(2)"])
_LARGEST_COEFFICIENT = 13
_QUADRATIC = re.compile(r"\(\((-?\d+)([+-])sqrt\((\d+)\)\)/(\d+)\)")


def closed_form(refuted_at: Fraction, survives_at: Fraction, effort: Effort) -> str | None:
    """A simple formula for a number between the two, which is very close to the first."""
    lo, hi = sorted((refuted_at, survives_at))
    fraction = simplest(lo, hi)
    if abs(fraction.numerator) * fraction.denominator <= 2000:
        return str(fraction)
    context = mpmath.MPContext()
    names = {name: getattr(context, name) for name in ("sqrt", "exp", "log", "e", "pi")}
    x = float(refuted_at)
    if not 1e-3 < abs(x) < 1e3:
        return None
    for constants in _CONSTANTS:
        if effort.left <= 0:
            break
        found = context.identify(abs(x), constants, tol=1e-7, maxcoeff=_LARGEST_COEFFICIENT, full=True)
        for formula in sorted(found, key=len):
            tidy = _tidied(formula)
            if _simple(tidy) and abs(eval(tidy, names) - abs(x)) < 3e-9 * abs(x):
                return tidy if x > 0 else f"-({tidy})" if " " in re.sub(r"\(.*\)", "", tidy) else f"-{tidy}"
    return None


def _simple(formula: str) -> bool:
    """Few enough formulas are as short as this one for a chance fit to be rare."""
    return math.prod(int(n) + 1 for n in re.findall(r"\d+", formula)) <= 1000


def _tidied(formula: str) -> str:
    formula = re.sub(r"(?<![\d.*/])1\*(?!\*)", "", _QUADRATIC.sub(_lowest_terms, formula))
    formula = re.sub(r"(\w+(?:\(\d\))?)\*\*\(1/2\)", r"sqrt(\1)", formula)
    formula = re.sub(r" ([*/]+) ", r"\1", ast.unparse(ast.parse(formula))).replace("+ -", "- ")
    return re.sub(r"(^|\()-([\d/]+) \+ ([\w*/]+)(?=$|\))", r"\1\3 - \2", formula).replace("exp(1)", "e")


def _lowest_terms(match: re.Match[str]) -> str:
    """mpmath writes the root of a quadratic as the formula gives it, as in (2 + sqrt(8))/4."""
    whole, sign, square, below = int(match[1]), match[2], int(match[3]), int(match[4])
    factor = max((k for k in range(1, math.isqrt(square) + 1) if square % (k * k) == 0), default=1)
    common = math.gcd(whole, factor, below)
    root = f"{factor // common}*sqrt({square // factor**2})"
    top = f"{whole // common}{sign}{root}" if whole else f"{sign.strip('+')}{root}"
    return f"({top})" if below == common else f"(({top})/{below // common})"
