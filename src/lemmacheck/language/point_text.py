"""Points and sizes as people read them."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import groupby

from lemmacheck.core.statement import flat
from lemmacheck.language.points import write

_LONGEST_ARRAY = 48
_LONGEST_APPROXIMATION = 200
"""Characters of a point that is shown only to give an idea of it."""
_LONGEST_SIZES = 60
"""Characters of the list of values that one size took."""


def number(x: int | Fraction) -> str:
    """A fraction, or a decimal where that is shorter or easier to read."""
    fraction = str(write(x))
    places = max((x.denominator & -x.denominator).bit_length(), x.denominator.bit_length() // 2)
    if (len(fraction) < 7 and x.denominator <= 16) or (x * 10**places).denominator != 1:
        return fraction
    whole = str(write(abs(x) * 10**places))
    significant, sign = whole.rstrip("0"), "-" * (x < 0)
    exponent = len(whole) - 1 - places
    if -5 < exponent < 9:
        padded = whole.rjust(places + 1, "0")
        return f"{sign}{padded[:-places]}.{padded[-places:]}".rstrip("0").rstrip(".")
    return min(fraction, f"{sign}{significant[0]}.{significant[1:]}".rstrip(".") + f"e{exponent}", key=len)


def _value(value: object, show: Callable[..., str], *, whole: bool = False) -> str:
    if not isinstance(value, list):
        return str(show(value))
    if whole or len(flat(value)) <= _LONGEST_ARRAY or len(value) < 10:
        return f"[{', '.join(_value(entry, show, whole=whole) for entry in value)}]"
    first, last = (", ".join(_value(entry, show) for entry in part) for part in (value[:6], value[-2:]))
    return f"[{first}, ... {len(value) - 8} more ..., {last}]"


def _approximate(x: Fraction) -> str:
    text = number(x)
    if len(text) <= 8:
        return text
    if 0 < abs(round(x)) < 1e5 and 0 < abs(x - round(x)) < 1e-5:
        return f"{round(x)} {'+' if x > round(x) else '-'} {_approximate(abs(x - round(x)))}"
    return f"{float(x):.5g}" if 1e-307 < abs(x) < 1e307 else "tiny" if abs(x) < 1 else "huge"


def point(values: Mapping[str, object], *, exact: bool = True) -> str:
    whole = ", ".join(f"{name} = {_value(value, number if exact else _approximate)}" for name, value in values.items())
    return whole if exact else textwrap.shorten(whole, _LONGEST_APPROXIMATION, placeholder=" ...")


def example(values: Mapping[str, object]) -> str:
    def literal(x: Fraction) -> str:
        return text if (text := number(x)).lstrip("-").isdigit() else f'"{text}"'

    return f"@example({', '.join(f'{name}={_value(value, literal, whole=True)}' for name, value in values.items())})"


def sizes(covered: Sequence[Mapping[str, int]]) -> str:
    """The values that each size took, with runs written as ranges."""
    parts = []
    for name in dict.fromkeys(name for one in covered for name in one):
        values = sorted({one[name] for one in covered if name in one})
        runs = [[value for _, value in run] for _, run in groupby(enumerate(values), lambda pair: pair[1] - pair[0])]
        listed = [f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(number, run)) for run in runs]
        if len(whole := ", ".join(listed)) > _LONGEST_SIZES and len(runs) > 1:
            whole = f"{listed[0]} and {len(values) - len(runs[0]):,} more up to {number(values[-1])}"
        parts.append(f"{name} = {whole}")
    return "; ".join(parts)
