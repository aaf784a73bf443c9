"""Linear algebra on one square matrix, with verified enclosures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np
from flint import acb_mat, arb, arb_mat, fmpq, fmpq_mat

from lemmacheck.core.graph import Node, Shape
from lemmacheck.core.primitives import rounded
from lemmacheck.core.primitives.balls import MODE, UNDEFINED, UNKNOWN, Number, between, midpoint, sign, tidy
from lemmacheck.core.primitives.record import Arithmetic, Primitive, Rule, entries, objects, spoiled


@dataclass(frozen=True)
class Matrix(Primitive):
    """A function of matrices. Its float rules see the batch axis first; its exact ones return a list of entries."""

    name: str
    floats: Rule
    slopes: tuple[Rule, ...]
    ball: Rule
    mp: Rule
    partial: str | None = None

    def on_floats(self, node: Node, shapes: Sequence[Shape]) -> Rule:
        return lambda *args: _batched(self.floats, *args)

    def adjoint(self, node: Node, shapes: Sequence[Shape], which: int) -> Rule:
        return lambda *args: _batched(self.slopes[which], *args)

    def exactly(self, node: Node, arithmetic: Arithmetic) -> Rule:
        rule = self.ball if arithmetic == "ball" else self.mp

        def apply(*args: Any) -> Any:
            result = spoiled([entry for arg in args for entry in entries(arg)])
            if result is None:
                result = rule(*args)
            whole = result if isinstance(result, list) else [result] * int(np.prod(node.shape))
            return objects(map(tidy, whole), node.shape)

        return apply


def _batched(rule: Rule, *args: Any) -> Any:
    """Apply `rule` with the batch first. LAPACK is shown no NaN: one would raise for the whole batch."""
    stacks = [arg.transpose(-1, *range(arg.ndim - 1)) for arg in args]
    finite = reduce(np.logical_and, [np.isfinite(arg).reshape(-1, arg.shape[-1]).all(axis=0) for arg in args])
    if not finite.all():
        stacks = [np.where(np.isfinite(stack), stack, 0.0) for stack in stacks]
    result = rule(*stacks)
    result = np.ascontiguousarray(result.transpose(*range(1, result.ndim), 0))
    return result if finite.all() else np.where(finite, result, np.nan)


def _solve(A: Any, B: Any) -> Any:
    try:
        return np.linalg.solve(A, B)
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(A)[0] == 0)[:, None, None]
        return np.where(singular, np.nan, np.linalg.solve(np.where(singular, np.eye(A.shape[-1]), A), B))


def _compass(n: int) -> list[int]:
    """An eigenvector's sign is chosen so that it leans towards this direction, which favours no symmetry."""
    return [1_000_003 // (3 * i * i + 2 * i + 1) for i in range(n)]


def _eigenvectors(A: Any) -> Any:
    U = np.linalg.eigh(A)[1]
    return U * np.where(np.array(_compass(A.shape[-1]), float) @ U < 0, -1.0, 1.0)[:, None, :]


def _slope_of_eigenvalues(g: Any, _: Any, A: Any) -> Any:
    U = np.linalg.eigh(A)[1]
    return (U * g[:, None, :]) @ U.mT


def _slope_of_eigenvectors(g: Any, U: Any, A: Any) -> Any:
    w = np.linalg.eigvalsh(A)
    gaps = w[:, None, :] - w[:, :, None]
    total = U @ np.where(gaps == 0, 0.0, (U.mT @ g) / gaps) @ U.mT
    return (total + total.mT) / 2


def _rational(*matrices: Any) -> bool:
    return all(type(x) is fmpq for matrix in matrices for x in matrix.flat)


def _ball_solve(A: Any, B: Any) -> Any:
    if not _rational(A, B):
        solution = arb_mat(A.tolist()).solve(arb_mat(B.tolist()), nonstop=True).entries()
        if not _rational(A) or solution[0].is_finite():
            return solution
    if fmpq_mat(A.tolist()).det() == 0:
        return UNDEFINED
    return fmpq_mat(A.tolist()).solve(fmpq_mat(B.tolist())).entries() if _rational(B) else UNKNOWN


def _ball_det(A: Any) -> Any:
    return [(fmpq_mat if _rational(A) else arb_mat)(A.tolist()).det()]


def _ball_eigenvalues(A: Any) -> Any:
    values = _enclosed_eigenvalues(A)
    short = _rational(A) and max(x.height_bits() for x in A.flat) * len(A) ** 2 < 16 * MODE.rational_bits
    if short and values is not UNKNOWN:
        for root, multiplicity in fmpq_mat(A.tolist()).charpoly().roots():
            # The balls of the eigenvalues that equal the root hold it. If no others do, they are known exactly.
            places = [k for k, x in enumerate(values) if arb(x).overlaps(arb(root))]
            if len(places) == multiplicity:
                values = [root if k in places else x for k, x in enumerate(values)]
    return values


def _enclosed_eigenvalues(A: Any) -> Any:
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


def _identity(n: int) -> Any:
    return arb_mat([[int(i == j) for j in range(n)] for i in range(n)])


def _norm(M: Any) -> Number:
    """An upper bound on the spectral norm."""
    return sum((x.abs_upper() for x in M.entries()), arb(0)).upper()


def _orthonormal(columns: list[list[Any]]) -> Any:
    """Gram-Schmidt, without error bounds, on approximate eigenvectors of any complex scale."""
    basis: list[list[Any]] = []
    for column in columns:
        pivot = max(column, key=lambda z: abs(z).mid())
        v = [(z / pivot).real.mid() for z in column]
        for u in basis * 2:
            overlap = sum(a * b for a, b in zip(u, v))
            v = [(b - overlap * a).mid() for a, b in zip(u, v)]
        length = sum((a * a for a in v), arb(0)).sqrt()
        basis.append([(a / length).mid() for a in v])
    return arb_mat(basis).transpose()


def _ball_eigenvectors(A: Any) -> Any:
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
    columns: list[Any] = []
    for start, end in pairwise([*starts, n]):
        for k in range(end - start):
            v = arb_mat([[weight * (i + 2) ** k] for i, weight in enumerate(_compass(n))])
            for other in starts:
                if other != start:
                    v = (ball * v - v * arb(values[other])) * (1 / arb(values[start] - values[other]))
            for u in columns[start:]:
                v -= u * (u.transpose() * v)[0, 0]
            columns.append(v * (v.transpose() * v)[0, 0].rsqrt())
    result = [column[i, 0] for i in range(n) for column in columns]
    return result if spoiled(result) is None else anything


def _mp_solve(A: Any, B: Any) -> Any:
    try:
        return [x for row in (mpmath.inverse(A.tolist()) * mpmath.matrix(B.tolist())).tolist() for x in row]
    except (ZeroDivisionError, TypeError):  # mpmath raises the second for a column of zeros
        return UNDEFINED


def _mp_det(A: Any) -> Any:
    """By elimination, since mpmath's own takes a badly scaled matrix for a singular one."""
    rows, total = A.tolist(), rounded.ONE
    while rows:
        best = max(range(len(rows)), key=lambda i: abs(rows[i][0]))
        pivot = rows.pop(best)
        total *= (-1) ** best * pivot[0]
        if not total:
            break
        rows = [[rounded.add(x, -row[0] / pivot[0] * y) for x, y in zip(row[1:], pivot[1:])] for row in rows]
    return [total]


def _mp_eigenvalues(A: Any) -> Any:
    values = sorted(mpmath.eigsy(mpmath.matrix(A.tolist()), eigvals_only=True))
    largest = max(map(abs, values))
    return [x if rounded.order(largest + x, largest) else rounded.ZERO for x in values]


def _mp_eigenvectors(A: Any) -> Any:
    n, U = len(A), mpmath.eigsy(mpmath.matrix(A.tolist()))[1]
    signs = [-1 if mpmath.fdot(_compass(n), U[:, j]) < 0 else 1 for j in range(n)]
    return [U[i, j] * signs[j] for i in range(n) for j in range(n)]


# The eigenvalue primitives are given symmetric matrices: the tracer mirrors the lower triangle, as NumPy does.
RECORDS = [
    Matrix(
        "solve",
        _solve,
        (lambda g, X, A, B: -_solve(A.mT, g) @ X.mT, lambda g, X, A, B: _solve(A.mT, g)),
        _ball_solve,
        _mp_solve,
        partial="a singular matrix",
    ),
    Matrix(
        "det",
        np.linalg.det,
        (lambda g, y, A: (g * y)[:, None, None] * _solve(A.mT, np.eye(A.shape[-1])[None]),),
        _ball_det,
        _mp_det,
    ),
    Matrix("eigenvalues", np.linalg.eigvalsh, (_slope_of_eigenvalues,), _ball_eigenvalues, _mp_eigenvalues),
    Matrix("eigenvectors", _eigenvectors, (_slope_of_eigenvectors,), _ball_eigenvectors, _mp_eigenvectors),
]
