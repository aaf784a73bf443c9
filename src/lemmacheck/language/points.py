"""Exact points, from what people type and back to text."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz

from lemmacheck.core import limits
from lemmacheck.core.statement import Point, Statement
from lemmacheck.errors import ClaimError


def read_number(value: Any) -> int | Fraction:
    """A float stands for the short decimal or fraction that rounds to it. Any exact point is as good as another."""
    if isinstance(value, float | np.floating) and math.isfinite(value):
        simple = Fraction(float(value)).limit_denominator(10_000)
        number = simple if float(simple) == value else Fraction(repr(float(value)))
    elif isinstance(value, int | np.integer | np.bool_):
        return int(value)
    elif isinstance(value, str):
        # Decimal reads any number of digits, and int does not.
        top, _, bottom = value.partition("/")
        parts = Decimal(top), Decimal(bottom or 1)
        if any(abs(part.adjusted()) > limits.RATIONAL_BITS for part in parts):
            raise ValueError(value)
        number = Fraction(parts[0]) / Fraction(parts[1])
    else:
        number = Fraction(value)
    return int(number) if number.denominator == 1 else number


def read(value: object) -> object:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return [read(entry) for entry in value] if isinstance(value, list | tuple | range) else read_number(value)


def read_point(given: Mapping[str, object], names: Sequence[str]) -> Point:
    if set(given) != set(names):
        raise ClaimError(f"The point gives ({', '.join(given)}). Give a value for each of ({', '.join(names)}).")
    point = {}
    for name in names:
        try:
            point[name] = read(given[name])
        except (ArithmeticError, TypeError, ValueError):
            raise ClaimError(
                f'{name} = {str(given[name])[:60]} is not a number or an array of numbers. Write 3, 0.25 or "1/3".'
            ) from None
    return point


def fitted(point: Point, statement: Statement) -> Point:
    """The point in the order and the types of the statement's variables: ints for integers, Fractions for reals."""
    result = {name: point[name] for name in statement.names}
    for variable in statement.variables:
        array = np.array(point[variable.name], dtype=object)
        if not variable.size and not array.size:
            array = array.reshape(variable.shape)
        if array.shape != variable.shape or any(isinstance(x, list) for x in array.flat):
            raise ClaimError(f"{variable.name} has the shape {array.shape}, and its domain has {variable.shape}.")
        convert = (lambda x: int(x) if x.denominator == 1 else x) if variable.integer else Fraction
        result[variable.name] = np.array(list(map(convert, array.flat)), dtype=object).reshape(array.shape).tolist()
    return result


def write(value: Any) -> Any:
    """Each number as text, such as "-3/5"."""
    if isinstance(value, list):
        return [write(entry) for entry in value]
    top, bottom = str(fmpz(value.numerator)), str(fmpz(value.denominator))
    return top if bottom == "1" else f"{top}/{bottom}"


class Witness(dict[str, Any]):
    """An exact point, by variable: ints, Fractions, and nested lists of them."""

    def numpy(self) -> dict[str, Any]:
        """The point as ints, floats and NumPy arrays. Rounding it may lose the violation."""

        def convert(value: Fraction) -> object:
            array = np.array(value, dtype=object)
            whole = array.size and all(type(x) is int and abs(x) < 2**63 for x in array.flat)
            if array.shape:
                return array.astype(int if whole else float)
            return value if isinstance(value, int) else float(value)

        return {name: convert(value) for name, value in self.items()}

    def text(self) -> dict[str, Any]:
        """The point with each number as text, such as "-3/5": for JSON, and for `@example`."""
        return {name: write(value) for name, value in self.items()}
