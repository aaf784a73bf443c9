"""A certificate is given for certain rulings only, and says what was taken on trust."""

from fractions import Fraction

import numpy as np
import pytest

from lemmacheck import chain, forall, integers, integral, reals, root
from lemmacheck.core.certificate import for_proofs, for_rulings, for_witness
from lemmacheck.core.judge import Judge
from lemmacheck.trace.reader import Reader


def for_finite_domain(rulings):
    statements, rulings = zip(*rulings)
    proof = for_rulings(statements[0], rulings)
    return proof and for_proofs([proof], rulings[1 % len(rulings)])


def judge_of(function, domain=None):
    return Judge(Reader(forall(x=domain or reals())(function)).read({}))


def certificate(function, x):
    judge = judge_of(function)
    return for_witness(judge.statement, {"x": x}, judge.rule({"x": x}))


def test_a_witness_names_its_point_link_and_arithmetic():
    found = certificate(lambda x: chain(x, "<=", 2, "<=", x * x), Fraction(1, 2))
    assert (found.verdict, found.arithmetic, found.trusted) == ("refuted", "rational", ())
    assert (found.point, found.link.source) == ({"x": Fraction(1, 2)}, "2 <= x * x")
    assert certificate(lambda x: np.exp(x) <= 1, 1).arithmetic == "ball"
    assert certificate(lambda x: np.log(x) <= x, 0).verdict == "undefined"
    assert certificate(lambda x: np.log(x) <= x, 1) is None


def test_what_is_trusted_inside_another_function_is_named_too():
    found = certificate(lambda x: root(lambda y: y - integral(lambda t: y * t + x, 0, 1), 0, 9) <= 1, 1)
    assert found.trusted == ("the function of a root is monotone", "an integrand has a value on the whole interval")


def test_mpmath_certifies_nothing():
    judge = judge_of(lambda x: x <= 0)
    assert judge.estimate({"x": 1}, 64).outcome == "violated"
    assert for_witness(judge.statement, {"x": 1}, judge.estimate({"x": 1}, 64)) is None
    assert for_finite_domain([(judge.statement, judge.estimate({"x": -1}, 64))]) is None


@pytest.mark.parametrize(
    ("function", "values", "verdict"),
    [
        (lambda x: x * x >= x, [0, 1, 2, 3, 4], "proved"),
        (lambda x: x * x > x, [1, 2, 3], None),
        (lambda x: x * x >= x, [0, 4], None),
        (lambda x: np.sin(2 * x) == 2 * np.sin(x) * np.cos(x), [1, 2, 3], None),
    ],
    ids=["proved", "false at one point", "no admissible point", "ties"],
)
def test_a_finite_domain_is_proved_only_by_certain_rulings(function, values, verdict):
    judge = judge_of(function, integers(ge=1, le=3))
    found = for_finite_domain((judge.statement, judge.rule({"x": x})) for x in values)
    assert (found and found.verdict) == verdict
