"""Verified linear algebra, at the singular, repeated and extreme points where it is hardest."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb

from lemmacheck import check, forall, loewner, psd, reals
from lemmacheck.core.exact import MPMATH, ExactProgram
from lemmacheck.core.graph import Node
from lemmacheck.core.primitives import balls

TINY = Fraction(1, 10**300)


def rebuilt(A):
    w, U = np.linalg.eigh(A)
    return (U @ np.diag(w) @ U.T == A) & (U.T @ U == np.eye(3))


@pytest.mark.parametrize(
    "A",
    [
        np.zeros((3, 3), int),
        np.eye(3, dtype=int),
        np.ones((3, 3), int),
        [[2, 1, 0], [1, 3, 1], [0, 1, 5]],
        [[1 + TINY**2, TINY**2, 0], [TINY**2, 1, TINY**2], [0, TINY**2, 1]],
        [[1 / TINY, 1, 0], [1, 1, TINY], [0, TINY, TINY]],
    ],
)
def test_a_matrix_is_rebuilt_from_its_eigenvectors(A):
    assert forall(A=reals(shape=(3, 3)))(rebuilt)(A=A).holds


def test_nothing_is_proved_from_the_eigenvectors_of_a_repeated_eigenvalue():
    @forall(x=reals(shape=(2,)))
    def aligned(x):
        return np.abs(np.linalg.eigh(np.diag(x))[1]).max() >= 0.999

    assert aligned(x=[1, 2]).holds
    assert aligned(x=[1, 1]).outcome == "undecided"


@pytest.mark.parametrize("seed", range(12))
def test_clustered_eigenvalues_are_enclosed(seed):
    rng, n = np.random.default_rng(seed), 2 + seed % 5
    G = rng.integers(-3, 4, (n, n - 1)).astype(object)
    A = G @ G.T * Fraction(1, 7 ** (seed * 9)) + np.eye(n, dtype=int) * (seed % 3)
    nodes = [Node("input", (), (n, n), "A"), Node("eigenvalues", (0,), (n,))]
    with balls.precision(128):
        found = ExactProgram(nodes, [1]).at({"A": A})[1]
    with mpmath.workprec(2000), balls.precision(2000):
        for ball, value in zip(found, ExactProgram(nodes, [1], MPMATH).at({"A": A})[1], strict=True):
            assert arb(ball).rad() < 1e-28 and arb(ball).overlaps(arb(mpmath.nstr(value, 550), "1e-500"))


def test_a_singular_matrix_is_known_to_be():
    @forall(A=psd(2))
    def invertible(A):
        return np.trace(np.linalg.inv(A)) > 0

    singular, indefinite = [["1/3", 1], [1, 3]], [["1/3", 1], [1, 3 - TINY]]
    assert [invertible(A=A).outcome for A in (singular, indefinite)] == ["undefined", "inadmissible"]


def test_squaring_is_not_monotone_in_the_loewner_order_and_inversion_reverses_it():
    @forall(A=psd(2), D=psd(2))
    def squares(A, D):
        return loewner(A @ A, (A + D) @ (A + D))

    @forall(A=psd(2), D=psd(2))
    def inverses(A, D):
        return loewner(np.linalg.inv(np.eye(2) + A + D), np.linalg.inv(np.eye(2) + A))

    assert (check(squares).verdict, check(inverses).verdict) == ("refuted", "survived")
