"""The definitions that a standalone script may need. Each script gets a copy of those that it uses.

They share no code with the engine, so a script is an independent check. NaN stands for "has no value", and a truth
is 1, 0 or NaN.
"""

import operator
from collections.abc import Callable, Iterable
from functools import cmp_to_key, reduce
from itertools import accumulate
from typing import TypeAlias

from mpmath import mp, mpf

Value: TypeAlias = "mpf | Array"


class Array(list[Value]):
    """Nested lists, with arithmetic entry by entry."""

    def __add__(self, other: Value) -> Value:
        return each(operator.add, self, other)

    def __sub__(self, other: Value) -> Value:
        return each(operator.sub, self, other)

    def __mul__(self, other: Value) -> Value:
        return each(operator.mul, self, other)

    def __truediv__(self, other: Value) -> Value:
        return each(operator.truediv, self, other)

    def __pow__(self, other: Value) -> Value:
        return each(operator.pow, self, other)

    def __rsub__(self, other: Value) -> Value:
        return each(operator.sub, other, self)

    def __rtruediv__(self, other: Value) -> Value:
        return each(operator.truediv, other, self)

    def __rpow__(self, other: Value) -> Value:
        return each(operator.pow, other, self)

    def __neg__(self) -> Value:
        return each(operator.neg, self)

    __radd__, __rmul__ = __add__, __mul__


def array(x: Value) -> Value:
    return Array(map(array, x)) if isinstance(x, list) else mpf(x)


def depth(x: Value) -> int:
    return 1 + depth(x[0] if x else 0) if isinstance(x, list) else 0


def each(f: Callable[..., mpf], *args: Value) -> Value:
    """f entry by entry, broadcasting as NumPy does."""
    top = max(map(depth, args))
    if not top:
        return f(*args)
    rows = [x if depth(x) == top else [x] for x in args]
    groups = ([row[i % len(row)] for row in rows] for i in range(max(map(len, rows))))
    return Array(f(*group) if top == 1 else each(f, *group) for group in groups)


def join(*parts: Value) -> Array:
    """All the entries, in one vector."""
    return Array(x for part in parts for x in (join(*part) if isinstance(part, list) else [part]))


def reshape(x: Value, *shape: int) -> Value:
    x = join(x)
    for n in reversed(shape):
        x = Array(Array(x[i : i + n]) for i in range(0, len(x), n))
    return x[0]


def pick(x: Value, positions: Iterable[int]) -> Array:
    """The entries at these positions, counted row by row."""
    x = join(x)
    return Array(x[i] for i in positions)


def take(x: Array, index: Value) -> Value:
    if isinstance(index, list):
        return Array(take(x, i) for i in index)
    return x[int(mp.nint(index))] if -len(x) <= index < len(x) else mp.nan


def along(f: Callable[..., mpf], x: Array, axis: int) -> Value:
    """f of each vector along an axis."""
    if axis:
        return Array(along(f, row, axis - 1) for row in x)
    if depth(x) == 1:
        return f(x)
    results = Array(along(f, Array(column), 0) for column in zip(*x))
    return Array(map(Array, zip(*results))) if depth(results) == depth(x) else results


def lacking(*numbers: mpf) -> bool:
    return any(map(mp.isnan, numbers))


def real(f: Callable[..., mpf], *args: mpf) -> mpf:
    """f(*args) if that is a real number, or else NaN."""
    try:
        y = mp.nan if lacking(*args) else f(*args)
    except (ZeroDivisionError, ValueError):
        return mp.nan
    return mp.re(y) if mp.isfinite(y) and not mp.im(y) else mp.nan


def close(a: mpf, b: mpf) -> bool:
    """Equal but for rounding, as 1/3 + 2/3 and 1 are."""
    return bool(abs(a - b) <= mp.ldexp(abs(a), -mp.prec * 7 // 8))


def add(a: mpf, b: mpf) -> mpf:
    return mpf(0) if close(a, -b) else a + b


def sub(a: mpf, b: mpf) -> mpf:
    return add(a, -b)


def div(a: mpf, b: mpf) -> mpf:
    return a / b


def power(a: mpf, b: mpf) -> mpf:
    return a ** (mp.nint(b) if close(b, mp.nint(b)) else b)


def logarithm(x: mpf, base: mpf) -> mpf:
    return mp.log(x, base) if x > 0 and base > 0 and not close(base, 1) else mp.nan


def xlogy(x: mpf, y: mpf) -> mpf:
    return x * mp.log(y) if x else x


def lgamma(x: mpf) -> mpf:
    return mp.re(mp.loggamma(x))


def polygamma(n: mpf, x: mpf) -> mpf:
    return mp.psi(int(n), x) if n >= 1 and mp.isint(n) else mp.nan


def floor(x: mpf) -> mpf:
    return mp.nint(x) if close(x, mp.nint(x)) else mp.floor(x)


def le(a: mpf, b: mpf) -> mpf:
    return mp.nan if lacking(a, b) else mpf(a < b or close(a, b))


def lt(a: mpf, b: mpf) -> mpf:
    return 1 - le(b, a)


def eq(a: mpf, b: mpf) -> mpf:
    return le(a, b) * le(b, a)


def negation(p: mpf) -> mpf:
    return 1 - p


def both(p: mpf, q: mpf) -> mpf:
    return mpf(0) if 0 in (p, q) else p * q


def either(p: mpf, q: mpf) -> mpf:
    return mpf(1) if 1 in (p, q) else p + q


def where(condition: mpf, a: mpf, b: mpf) -> mpf:
    return condition if lacking(condition) else a if condition else b


def provided(condition: mpf, x: mpf) -> mpf:
    return x if condition == 1 else mp.nan


def maximum(a: mpf, b: mpf) -> mpf:
    return mp.nan if lacking(a, b) else max(a, b)


def minimum(a: mpf, b: mpf) -> mpf:
    return mp.nan if lacking(a, b) else min(a, b)


def total(x: Array) -> mpf:
    return reduce(add, x)


def largest(x: Array) -> mpf:
    return reduce(maximum, x)


def least(x: Array) -> mpf:
    return reduce(minimum, x)


def every(x: Array) -> mpf:
    return reduce(both, x)


def some(x: Array) -> mpf:
    return reduce(either, x)


def cumsum(x: Array) -> Array:
    return Array(accumulate(x, add))


def cumprod(x: Array) -> Array:
    return Array(accumulate(x, operator.mul))


def cummax(x: Array) -> Array:
    return Array(accumulate(x, maximum))


def cummin(x: Array) -> Array:
    return Array(accumulate(x, minimum))


def argsort(x: Array) -> Value:
    """Of equal entries, the first comes first."""
    key = cmp_to_key(lambda a, b: lt(b, a) - lt(a, b))
    return array([mp.nan] * len(x) if lacking(*x) else sorted(range(len(x)), key=lambda i: key(x[i])))


def sort(x: Array) -> Value:
    return take(x, argsort(x))


def argmin(x: Array) -> mpf:
    return argsort(x)[0]


def matrix_product(A: Array, B: Array) -> Value:
    columns = list(zip(*B))
    return array([[add(mp.fdot(a[:-1], b[:-1]), a[-1] * b[-1]) for b in columns] for a in A])


def eliminate(A: Array, B: Array) -> tuple[mpf, Value]:
    """Gauss-Jordan: the determinant of A, and the X with A X = B."""
    n, rows, product = len(A), [[*a, *b] for a, b in zip(A, B)], mpf(1)
    for k in range(n):
        best = max((abs(rows[i][k]), i) for i in range(k, n))[1]
        rows[k], rows[best] = rows[best], rows[k]
        product *= rows[k][k] if best == k else -rows[k][k]
        if not product:
            return product, each(lambda _: mp.nan, B)
        pivot = [x / rows[k][k] for x in rows[k]]
        rows = [pivot if i == k else [sub(x, row[k] * y) for x, y in zip(row, pivot)] for i, row in enumerate(rows)]
    return product, array([row[n:] for row in rows])


def det(A: Array) -> mpf:
    return mp.nan if lacking(*join(A)) else eliminate(A, array([[]] * len(A)))[0]


def solve(A: Array, B: Array) -> Value:
    return each(lambda _: mp.nan, B) if lacking(*join(A, B)) else eliminate(A, B)[1]


def eigenvalues(A: Array) -> Value:
    """Of a symmetric matrix, rising. One that is nothing but rounding error is 0."""
    if lacking(*join(A)):
        return array([mp.nan] * len(A))
    values = sorted(mp.eigsy(mp.matrix(A), eigvals_only=True))
    size = max(map(abs, values))
    return array([0 if close(size + x, size) else x for x in values])


def eigenvectors(A: Array) -> Value:
    """Of a symmetric matrix, as columns. Each leans towards one fixed direction, which settles its sign."""
    if lacking(*join(A)):
        return each(lambda _: mp.nan, A)
    U = array(mp.eigsy(mp.matrix(A))[1].tolist())
    direction = [1_000_003 // (3 * i * i + 2 * i + 1) for i in range(len(A))]
    return U * array([-1 if mp.fdot(direction, column) < 0 else 1 for column in zip(*U)])


def root(f: Callable[..., mpf], lo: mpf, hi: mpf, *given: Value) -> mpf:
    """The zero of a monotone function, by bisection. The function may lack a value at one end."""
    low, high = f(lo, *given), f(hi, *given)
    if lacking(low):
        lo, low, hi, high = hi, high, lo, low
    if lacking(lo, hi, low) or low * high > 0:
        return mp.nan
    if not low or not high:
        return hi if low else lo
    for _ in range(8 * mp.prec):
        x = (lo + hi) / 2
        y = f(x, *given)
        if not y or x in (lo, hi):
            break
        lo, hi, high = (x, hi, high) if y * low > 0 else (lo, x, y)
    return mp.nan if y and lacking(high) else x


def integral(f: Callable[..., mpf], lo: mpf, hi: mpf, *given: Value) -> mpf:
    """By quadrature. The piece with the largest error, as at a corner, is halved up to 30 times."""

    def piece(a: mpf, b: mpf) -> tuple[mpf, mpf, mpf, mpf]:
        y, error = mp.quad(lambda x: f(x, *given), [a, b], error=True, maxdegree=5 + mp.dps // 100)
        return error, y, a, b

    if lacking(lo, hi, f((lo + hi) / 2, *given)) and lo != hi:
        return mp.nan
    pieces = [piece(lo, hi)]
    while len(pieces) <= 30 and max(pieces)[0] > 1e-25 * sum(abs(y) for _, y, _, _ in pieces):
        pieces.sort()
        _, _, a, b = pieces.pop()
        pieces += [piece(a, (a + b) / 2), piece((a + b) / 2, b)]
    return sum(y for _, y, _, _ in pieces)


def require(hypothesis: str, *truths: mpf) -> None:
    if any(truth != 1 for truth in truths):
        raise SystemExit(f"Not reproduced: this point does not meet {hypothesis}")
    print("hypothesis met:", hypothesis)


def show(name: str, x: mpf) -> None:
    print(name, "=", "no value" if lacking(x) else mp.nstr(x, 30))


def false(relation: str, truth: mpf) -> None:
    if truth != 0:
        raise SystemExit(f"Not reproduced: {relation} is not false here")
    print("FALSE:", relation)


def undefined(relation: str, truth: mpf) -> None:
    if not lacking(truth):
        raise SystemExit(f"Not reproduced: {relation} has a value here")
    print("UNDEFINED:", relation)
