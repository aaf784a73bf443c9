"""Linear algebra on single matrices, with verified enclosures. The rules on floats are in `search/float_rules.py`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import mpmath
import numpy as np
from flint import acb, acb_mat, arb, arb_mat, fmpq, fmpq_mat, fmpz
from mpmath import mpf

from lemmacheck.core.graph import Node
from lemmacheck.core.pace import pace
from lemmacheck.core.primitives import mp_numbers
from lemmacheck.core.primitives.balls import MODE, UNDEFINED, UNKNOWN, Number, between, midpoint, sign, tidy
from lemmacheck.core.primitives.operations import Operations, V
from lemmacheck.core.primitives.record import (
    LIKE_A_SUM,
    Computed,
    Numbers,
    Rule,
    Rules,
    entries,
    objects,
    spoiled,
)

MOST_MPMATH_PRODUCTS = 2_000_000
"""Multiplications in a matrix product, beyond which mpmath would take many seconds."""
_MPMATH_PRODUCT_WORK = 1e-6
_PRODUCTS_AN_OPERATION = 100
"""Inside FLINT or BLAS, this many multiplications take as long as one scalar operation of a graph."""


@dataclass(frozen=True, eq=False)
class Matrix(Computed):
    """A function of square matrices. An exact rule returns the entries in a list, or one number for them all."""

    eliminations: int = 1
    """How many times the work of an elimination it takes."""

    def cost(self, node: Node, nodes: Sequence[Node]) -> int:
        return self.eliminations * (nodes[node.args[0]].shape[0] ** 3 // 4 + 10)

    def calls(self, node: Node) -> int:
        return 25

    def exactly(self, node: Node, rules: Rules) -> Rule:
        rule = rules[self.name]

        def apply(*args: Numbers) -> Number:
            result = spoiled([entry for arg in args for entry in entries(arg)])
            if result is None:
                result = rule(*args)
            whole = result if isinstance(result, list) else [result] * prod(node.shape)
            return objects(map(tidy, whole), node.shape)

        return apply


class Product(Computed):
    """The product of two matrices. An entry without a value spoils only its own row or column of the result."""

    def cost(self, node: Node, nodes: Sequence[Node]) -> int:
        (rows, inner), columns = nodes[node.args[0]].shape, node.shape[1]
        return (rows + columns) * inner + rows * columns + rows * inner * columns // _PRODUCTS_AN_OPERATION

    def exactly(self, node: Node, rules: Rules) -> Rule:
        def multiply(A: Numbers, B: Numbers) -> Numbers:
            row_faults, column_faults = list(map(spoiled, A.tolist())), list(map(spoiled, B.T.tolist()))
            rows = [k for k, bad in enumerate(row_faults) if bad is None]
            columns = [k for k, bad in enumerate(column_faults) if bad is None]
            result = np.full(node.shape, UNKNOWN, object)
            result[[bad is UNDEFINED for bad in row_faults]] = UNDEFINED
            result[:, [bad is UNDEFINED for bad in column_faults]] = UNDEFINED
            if rows and columns:
                products = rules[self.name](A[rows], B[:, columns])
                result[np.ix_(rows, columns)] = objects(products, (len(rows), len(columns)))
            return result

        return multiply


def _ball_product(A: Numbers, B: Numbers) -> list[Number]:
    matrix = fmpq_mat if _rational(A, B) and all(map(_is_short, (*A, *B.T))) else arb_mat
    return list(map(tidy, (matrix(A.tolist()) * matrix(B.tolist())).entries()))


def _is_short(lane: Numbers) -> bool:
    """Whether these rationals have a short common denominator, which FLINT multiplies them by."""
    common = fmpz(1)
    for denominator in {x.q for x in lane}:
        common = common.lcm(denominator)
    return bool(common.bit_length() + max(x.p.bit_length() for x in lane) <= MODE.rational_bits)


def _mp_product(A: Numbers, B: Numbers) -> list[mpf]:
    if A.size * B.shape[1] > MOST_MPMATH_PRODUCTS:
        raise OverflowError("a matrix product is too large for mpmath")
    pace(_MPMATH_PRODUCT_WORK * A.size * B.shape[1])
    rows, columns = A.tolist(), B.T.tolist()
    # The last term is added by the rule that takes a sum of nothing but rounding error for zero.
    return [mp_numbers.add(mpmath.fdot(a[:-1], b[:-1]), a[-1] * b[-1]) for a in rows for b in columns]


def compass(n: int) -> list[int]:
    """An eigenvector's sign is chosen so that it leans towards this direction, which favours no symmetry."""
    return [1_000_003 // (3 * i * i + 2 * i + 1) for i in range(n)]


def _solve_transposed(ops: Operations[V], A: V, B: V) -> V:
    return ops.apply("solve", [ops.transpose(A), B], ops.shape(B))


def _slope_of_det(ops: Operations[V], g: V, y: V, A: V) -> V:
    return g * y * _solve_transposed(ops, A, ops.constant(np.eye(ops.shape(A)[0], dtype=np.intp)))


def _slope_of_eigenvalues(ops: Operations[V], g: V, w: V, A: V) -> V:
    U = ops.apply("eigenvectors", [A], ops.shape(A))
    return ops.matmul(U * g, ops.transpose(U))


def _slope_of_eigenvectors(ops: Operations[V], g: V, U: V, A: V) -> V:
    w = ops.apply("eigenvalues", [A], ops.shape(A)[:1])
    gaps = w - ops.expand(w, 1)
    rotation = ops.where(ops.eq(gaps, 0), 0, ops.matmul(ops.transpose(U), g) / gaps)
    total = ops.matmul(ops.matmul(U, rotation), ops.transpose(U))
    return (total + ops.transpose(total)) / 2


def _rational(*matrices: Numbers) -> bool:
    return all(type(x) is fmpq for matrix in matrices for x in matrix.flat)


def _ball_solve(A: Numbers, B: Numbers) -> Number:
    if not _rational(A, B):
        solution = arb_mat(A.tolist()).solve(arb_mat(B.tolist()), nonstop=True).entries()
        if not _rational(A) or solution[0].is_finite():
            return solution
    if fmpq_mat(A.tolist()).det() == 0:
        return UNDEFINED
    return fmpq_mat(A.tolist()).solve(fmpq_mat(B.tolist())).entries() if _rational(B) else UNKNOWN


def _ball_det(A: Numbers) -> Number:
    return [(fmpq_mat if _rational(A) else arb_mat)(A.tolist()).det()]


def _ball_eigenvalues(A: Numbers) -> Number:
    values = _enclosed_eigenvalues(A)
    short = _rational(A) and max(x.height_bits() for x in A.flat) * len(A) ** 2 < 16 * MODE.rational_bits
    if short and values is not UNKNOWN:
        for root, multiplicity in fmpq_mat(A.tolist()).charpoly().roots():
            # The balls of the eigenvalues that equal the root hold it. If no others do, they are known exactly.
            places = [k for k, x in enumerate(values) if arb(x).overlaps(arb(root))]
            if len(places) == multiplicity:
                values = [root if k in places else x for k, x in enumerate(values)]
    return values


def _enclosed_eigenvalues(A: Numbers) -> Number:
    # Weyl: with Q nearly orthogonal, A differs from Q diag(w) Q' by a matrix whose norm bounds each error.
    n, ball = len(A), arb_mat(A.tolist())
    if any(midpoint(x) is None for x in ball.entries()):
        return UNKNOWN
    # Near a multiple of the identity, the eigenvectors are those of the small remainder.
    identity, shift = _identity(n), ball[0, 0].mid()
    values, vectors = acb_mat((ball.mid() - identity * shift).mid()).eig(right=True, algorithm="approx")
    w = [(value.real + shift).mid() for value in values]
    Q = _orthonormal([[vectors[i, j] for i in range(n)] for j in range(n)])
    diagonal = arb_mat([[w[i] * (i == j) for j in range(n)] for i in range(n)])
    # Ostrowski: the eigenvalues of Q diag(w) Q' are those of diag(w), each times a factor within `skew` of 1.
    skew, error = _norm(Q.transpose() * Q - identity), _norm(ball - Q * diagonal * Q.transpose())
    if not skew < 1 or not error.is_finite():
        return UNKNOWN
    return [x * (1 + between(-skew, skew)) + between(-error, error) for x in sorted(w)]


def _identity(n: int) -> arb_mat:
    return arb_mat([[int(i == j) for j in range(n)] for i in range(n)])


def _norm(M: arb_mat) -> Number:
    """An upper bound on the spectral norm."""
    return sum((x.abs_upper() for x in M.entries()), arb(0)).upper()


def _orthonormal(columns: list[list[acb]]) -> arb_mat:
    """Gram-Schmidt, without error bounds, on approximate eigenvectors of any complex scale."""
    basis: list[list[arb]] = []
    for column in columns:
        pivot = max(column, key=lambda z: abs(z).mid())
        v = [(z / pivot).real.mid() for z in column]
        for u in basis * 2:
            overlap = sum(a * b for a, b in zip(u, v))
            v = [(b - overlap * a).mid() for a, b in zip(u, v)]
        length = sum((a * a for a in v), arb(0)).sqrt()
        basis.append([(a / length).mid() for a in v])
    return arb_mat(basis).transpose()


def _ball_eigenvectors(A: Numbers) -> Number:
    """Each is the compass, with its parts along the eigenvectors of the other eigenvalues taken out.

    A repeated eigenvalue does not determine its eigenvectors, so nothing is ever proved from them. As evidence, one
    orthonormal choice is as good as another.
    """
    n, values = len(A), _ball_eigenvalues(A)
    anything = [between(-1, 1) for _ in range(n * n)]
    if values is UNKNOWN:
        return anything
    steps = [sign(a, b) for a, b in pairwise(values)]
    if not set(steps) <= ({-1, 0} if MODE.ties else {-1}):
        return anything
    starts = [0, *(k for k, step in enumerate(steps, 1) if step)]
    ball = arb_mat(A.tolist())
    columns: list[arb_mat] = []
    for start, end in pairwise([*starts, n]):
        for k in range(end - start):
            v = arb_mat([[weight * (i + 2) ** k] for i, weight in enumerate(compass(n))])
            for other in starts:
                if other != start:
                    v = (ball * v - v * arb(values[other])) * (1 / arb(values[start] - values[other]))
            for u in columns[start:]:
                v -= u * (u.transpose() * v)[0, 0]
            columns.append(v * (v.transpose() * v)[0, 0].rsqrt())
    result = [column[i, 0] for i in range(n) for column in columns]
    return result if spoiled(result) is None else anything


def _mp_solve(A: Numbers, B: Numbers) -> Number:
    try:
        return [x for row in (mpmath.inverse(A.tolist()) * mpmath.matrix(B.tolist())).tolist() for x in row]
    except (ZeroDivisionError, TypeError):  # mpmath raises the second for a column of zeros
        return UNDEFINED


def _mp_det(A: Numbers) -> Number:
    """By elimination, since mpmath's own takes a badly scaled matrix for a singular one."""
    rows, total = A.tolist(), mp_numbers.ONE
    while rows:
        best = max(range(len(rows)), key=lambda i: abs(rows[i][0]))
        pivot = rows.pop(best)
        total *= (-1) ** best * pivot[0]
        if not total:
            break
        rows = [[mp_numbers.add(x, -row[0] / pivot[0] * y) for x, y in zip(row[1:], pivot[1:])] for row in rows]
    return [total]


def _mp_eigenvalues(A: Numbers) -> Number:
    values = sorted(mpmath.eigsy(mpmath.matrix(A.tolist()), eigvals_only=True))
    largest = max(map(abs, values))
    return [x if mp_numbers.order(largest + x, largest) else mp_numbers.ZERO for x in values]


def _mp_eigenvectors(A: Numbers) -> Number:
    n, U = len(A), mpmath.eigsy(mpmath.matrix(A.tolist()))[1]
    signs = [-1 if mpmath.fdot(compass(n), U[:, j]) < 0 else 1 for j in range(n)]
    return [U[i, j] * signs[j] for i in range(n) for j in range(n)]


SLOPES_OF_A_PRODUCT = (
    lambda ops, g, y, A, B: ops.matmul(g, ops.transpose(B)),
    lambda ops, g, y, A, B: ops.matmul(ops.transpose(A), g),
)

# The eigenvalue primitives are given symmetric matrices: the tracer mirrors the lower triangle, as NumPy does.
# fmt: off
RECORDS = [
    Product("matrix_product", NotImplemented, SLOPES_OF_A_PRODUCT,
            _ball_product, _mp_product, kinds=LIKE_A_SUM, keeps_sign=True, exact_on_integers=True),
    Matrix("solve", NotImplemented,
           (lambda ops, g, X, A, B: -ops.matmul(_solve_transposed(ops, A, g), ops.transpose(X)),
            lambda ops, g, X, A, B: _solve_transposed(ops, A, g)),
           _ball_solve, _mp_solve, loose=True, partial="a singular matrix"),
    Matrix("det", NotImplemented, (_slope_of_det,), _ball_det, _mp_det, loose=True),
    Matrix("eigenvalues", NotImplemented, (_slope_of_eigenvalues,), _ball_eigenvalues, _mp_eigenvalues,
           eliminations=4, loose=True),
    Matrix("eigenvectors", NotImplemented, (_slope_of_eigenvectors,), _ball_eigenvectors, _mp_eigenvectors,
           eliminations=4, loose=True, jumps=True,
           too_wide="a repeated eigenvalue does not determine its eigenvectors"),
]
# fmt: on
