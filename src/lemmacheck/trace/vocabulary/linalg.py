"""Products of arrays, and linear algebra."""

import math
import operator
import string
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lemmacheck.core import limits
from lemmacheck.core.graph import BOOL, INT, REAL
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.graphs.composites import LARGE_PRODUCT
from lemmacheck.language.notation import nearly_zero
from lemmacheck.trace.registry import Site, reads
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, cast, in_numpy, infinite, known, lift, make
from lemmacheck.trace.vocabulary.arithmetic import guard, lifted, log, maximum, sign, sqrt
from lemmacheck.trace.vocabulary.operators import compare
from lemmacheck.trace.vocabulary.reductions import largest, least, total
from lemmacheck.trace.vocabulary.structure import full, stack

_TRUTHS = "NumPy multiplies arrays of truths with `or`, and does not count them. Write (1 * a) @ b."


def _eye(n: int) -> Traced:
    return lift(np.eye(n, dtype=int))


@lifted("matmul linalg.matmul")
def matmul(a: Traced, b: Traced) -> Traced:
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ClaimError(f"The shapes {a.shape} and {b.shape} do not fit in a matrix product. Check the sizes.")
    if a.kind == b.kind == BOOL:
        raise ClaimError(_TRUTHS)
    if b.ndim == 1:
        return total(a * b, -1)
    if a.ndim == 1:
        return total(a[:, None] * b, -2)
    rows, inner, columns = *a.shape[-2:], b.shape[-1]
    if a.size and b.size and (a.ndim == b.ndim == 2 or rows * inner * columns >= LARGE_PRODUCT):
        return _each(lambda A, B: make("matmul", (A, B), (rows, columns), max(a.kind, b.kind)), a, b)
    return total(a[..., None] * b[..., None, :, :], -2)


@reads("einsum")
def einsum(subscripts: str, *operands: object, optimize: object = False) -> Traced:
    arrays = list(map(lift, operands))
    if all(x.kind == BOOL for x in arrays):
        raise ClaimError(_TRUTHS)
    # NumPy checks the subscripts and the shapes, on arrays that it has no need to fill.
    np.einsum_path(subscripts, *(np.broadcast_to(0.0, x.shape) for x in arrays), optimize=False)
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    extras = [x.ndim - len(term) + 3 if "..." in term else 0 for term, x in zip(inputs.split(","), arrays)]
    batch = spare[: max(extras)]
    terms = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(inputs.split(","), extras)]
    once = sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
    output = output.replace("...", batch) if arrow else batch + "".join(once)

    def arranged(x: Traced, term: str, order: str) -> Traced:
        cells = np.einsum(f"{term}->{''.join(letter for letter in order if letter in term)}", x.cells)
        return x.moved(np.expand_dims(cells, [k for k, letter in enumerate(order) if letter not in term]))

    result, held = None, ""
    for k, (x, term) in enumerate(zip(arrays, terms)):
        order = "".join(dict.fromkeys(held + term))
        result = (
            arranged(x, term, order) if result is None else arranged(result, held, order) * arranged(x, term, order)
        )
        held = "".join(letter for letter in order if letter in output + "".join(terms[k + 1 :]))
        if held != order:
            result = total(result, tuple(j for j, letter in enumerate(order) if letter not in held))
    assert result is not None
    return arranged(result, held, output)


@reads("tensordot")
def tensordot(a: object, b: object, axes: object = 2) -> Traced:
    a, b, axes = lift(a), lift(b), known(axes)
    mine, theirs = (range(a.ndim - axes, a.ndim), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    first, second = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(mine, theirs, strict=True):
        second[j] = first[i]
    output = [letter for letter in first + second if (letter in first) != (letter in second)]
    return einsum(f"{''.join(first)},{''.join(second)}->{''.join(output)}", a, b)


@lifted("dot")
def dot(a: Traced, b: Traced) -> Traced:
    if not a.shape or not b.shape:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@lifted("kron")
def kron(a: Traced, b: Traced) -> Traced:
    current().reserve(a.size * b.size)
    left, right = np.kron(a.cells, np.ones_like(b.cells)), np.kron(np.ones_like(a.cells), b.cells)
    return Traced.of(left, a.kind) * Traced.of(right, b.kind)


@lifted("cross")
def cross(a: Traced, b: Traced) -> Traced:
    if (a.shape[-1:], b.shape[-1:]) != ((3,), (3,)):
        raise ClaimError(f"np.cross needs vectors of length 3, and these have the shapes {a.shape} and {b.shape}.")
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


@reads("convolve")
def convolve(a: object, v: object, mode: str = "full") -> Traced:
    a, v = lift(a), lift(v)
    short, long = sorted([len(a), len(v)])
    part = {
        "full": slice(None),
        "same": slice((short - 1) // 2, (short - 1) // 2 + long),
        "valid": slice(short - 1, long),
    }
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a.cells, len(v) - 1), len(v))
    return Traced.of(windows[part[mode]], a.kind) @ v[::-1]


lifted("outer linalg.outer")(lambda a, b: a.ravel()[:, None] * b.ravel())
lifted("inner")(lambda a, b: tensordot(a, b, (-1, -1)) if a.shape and b.shape else a * b)
lifted("vdot")(lambda a, b: a.ravel() @ b.ravel())
lifted("vecdot")(lambda a, b: einsum("...i,...i->...", a, b))
reads("trace")(lambda a, offset=0, axis1=0, axis2=1: total(lift(a).diagonal(offset, axis1, axis2), -1))
reads("linalg.multi_dot")(lambda arrays: reduce(matmul, arrays))
reads("polyval")(lambda p, x: reduce(lambda value, c: value * x + c, p, False * lift(x)))


def _square(a: object) -> Traced:
    x = lift(a)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2] or not x.size:
        raise ClaimError(f"A square matrix is needed here, and the shape is {x.shape}.")
    if x.shape[-1] > limits.MATRIX:
        raise TooLarge(f"A matrix has {x.shape[-1]} rows, and the limit is {limits.MATRIX}. Use smaller sizes.")
    return x


def _each(function: Callable[..., Traced], *stacks: Traced) -> Traced:
    """A function of single matrices, over the leading axes of stacks of them."""
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in stacks))
    if not batch:
        return function(*stacks)
    spread = [Traced.of(np.broadcast_to(x.cells, batch + x.shape[-2:]), x.kind) for x in stacks]
    results = stack([function(*(x[index] for x in spread)) for index in np.ndindex(*batch)])
    return Traced.of(results.cells.reshape(batch + results.shape[1:]), results.kind)


@reads("linalg.solve scipy.linalg.solve")
def solve(a: object, b: object) -> Traced:
    a, b = _square(a), lift(b)
    if not b.shape or b.shape[-min(2, b.ndim)] != a.shape[-1]:
        raise ClaimError(f"A system of shape {a.shape} cannot have a right side of shape {b.shape}.")
    solution = _each(lambda A, B: make("solve", (A, B), B.shape, REAL), a, b[:, None] if b.ndim == 1 else b)
    return solution[..., 0] if b.ndim == 1 else solution


@reads("linalg.inv scipy.linalg.inv")
def inv(a: object) -> Traced:
    return solve(a, _eye(_square(a).shape[-1]))


@reads("linalg.det scipy.linalg.det")
def det(a: object) -> Traced:
    x = _square(a)
    if x.shape[-1] == 2:  # LAPACK's overhead would be most of the cost
        return cast(x[..., 0, 0] * x[..., 1, 1] - x[..., 0, 1] * x[..., 1, 0], REAL)
    return _each(lambda A: make("det", (A,), (), REAL), x)


class SlogdetResult(NamedTuple):
    sign: Traced
    logabsdet: Traced


class EighResult(NamedTuple):
    eigenvalues: Traced
    eigenvectors: Traced


reads("linalg.slogdet")(lambda a: SlogdetResult(sign(det(a)), log(abs(det(a)))))


def _mirrored(a: object, UPLO: str) -> Traced:
    """NumPy looks at one triangle only."""
    if not isinstance(UPLO, str):
        raise ClaimError("The generalised eigenvalue problem is not read. Reduce it with np.linalg.cholesky.")
    x = _square(a)
    cells = x.cells if UPLO.upper() == "L" else x.cells.mT
    return Traced.of(np.tril(cells) + np.tril(cells, -1).mT, REAL)


@reads("linalg.eigvalsh scipy.linalg.eigvalsh")
def eigvalsh(a: object, UPLO: str = "L") -> Traced:
    return _each(lambda A: make("eigenvalues", (A,), A.shape[:1], REAL), _mirrored(a, UPLO))


@reads("linalg.eigh scipy.linalg.eigh")
def eigh(a: object, UPLO: str = "L") -> EighResult:
    return EighResult(eigvalsh(a, UPLO), _each(lambda A: make("eigenvectors", (A,), A.shape, REAL), _mirrored(a, UPLO)))


@reads("linalg.eig linalg.eigvals")
def eig(a: object) -> None:
    raise ClaimError(
        "The eigenvalues of a general matrix are complex, and come in no fixed order. "
        "For a symmetric matrix use np.linalg.eigvalsh or np.linalg.eigh."
    )


@reads("linalg.matrix_power")
def matrix_power(a: object, n: Any) -> Traced:
    x, n = _square(a), operator.index(n)
    if n < 0:
        return matrix_power(inv(x), -n)
    if n < 2:
        return x if n else cast(full(x.shape, _eye(x.shape[-1])), max(x.kind, INT))
    half = matrix_power(x, n // 2)
    return half @ half @ x if n % 2 else half @ half


@reads("linalg.cholesky")
def cholesky(a: object) -> Traced:
    def factor(A: Traced) -> Traced:
        L = full(A.shape, Fraction(0))
        for j in range(len(A)):
            column = A[j:, j] - L[j:, :j] @ L[j, :j]
            L[j:, j] = column / sqrt(column[0])
        return L

    return _each(factor, _square(a))


@reads("linalg.svdvals scipy.linalg.svdvals")
def svdvals(a: object) -> Traced:
    x = lift(a)
    gram = x @ x.mT if x.shape[-2] <= x.shape[-1] else x.mT @ x
    return sqrt(maximum(eigvalsh(gram)[..., ::-1], 0))


@reads("linalg.svd")
def svd(a: object, full_matrices: bool = True, compute_uv: bool = True) -> Traced:
    if compute_uv:
        raise ClaimError("Singular vectors are not read. Pass compute_uv=False, or use np.linalg.eigh(A.T @ A).")
    return svdvals(a)


def _vector_norm(x: Traced, order: object, axis: object) -> Traced:
    if infinite(order):
        return (largest if order > 0 else least)(abs(x), axis)
    if order is None or (not isinstance(order, Traced) and order == 2):
        return sqrt(total(x**2, axis))
    if not isinstance(order, Traced) and order in (0, 1):
        return total(abs(x) if order else cast(x != 0, REAL), axis)
    return total(abs(x) ** order, axis) ** (1 / lift(order))


def _matrix_norm(x: Traced, order: object) -> Traced:
    order = known(order)
    if order in (None, "fro"):
        return _vector_norm(x, 2, (-2, -1))
    if order == "nuc":
        return total(svdvals(x), -1)
    if order in (2, -2):
        return svdvals(x)[..., 0 if order == 2 else -1]
    if order in (1, -1, math.inf, -math.inf):
        return (largest if order > 0 else least)(total(abs(x), -2 if order in (1, -1) else -1), -1)
    raise ClaimError(f"A matrix has no norm of order {order}. Use 1, 2, np.inf, 'fro' or 'nuc'.")


@reads("linalg.norm scipy.linalg.norm")
def norm(x: object, ord: object = None, axis: object = None, keepdims: bool = False) -> Traced:
    x, axis = cast(lift(x), REAL), known(axis)
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
    if len(axes) == 1 or (ord is None and axis is None):
        result = _vector_norm(x, ord, axes)
    else:
        result = _matrix_norm(in_numpy("moveaxis", x, axes, (-2, -1)), ord)
    return in_numpy("expand_dims", result, axes) if keepdims else result


reads("linalg.cond")(lambda x: svdvals(x)[..., 0] / svdvals(x)[..., -1])


@reads("lemmacheck.language.notation.loewner", sited=True)
def loewner(site: Site, A: object, B: object) -> object:
    """A <= B. A side may be the number 0. Where the difference is not symmetric, the relation is never true."""
    A, B = lift(A), lift(B)
    for side in (A, B):
        if side.ndim < 2 and (side.shape or side.varies or side != 0):
            raise ClaimError(f"loewner compares matrices, and one side has the shape {side.shape}. Use c * np.eye(d).")
    gap = _square(B - A)
    skew, scale = total(abs(gap - gap.mT), (-2, -1)), total(abs(A) + abs(B), (-2, -1))
    # Balls seldom prove symmetry, and a negative eigenvalue makes the relation false without it.
    smallest = eigvalsh((gap + gap.mT) / 2)[..., 0]
    smallest = guard(nearly_zero(skew, scale) | (smallest < 0), smallest)
    low, high = site.args or ("A", "B")
    return compare(">=", smallest, 0, (f"least eigenvalue of ({high}) - ({low})", "0"), site.line, keep_sides=False)
