"""Plain Python checks the tracer at every verdict. Faults are planted in the vocabulary to see that it does."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import assume, chain, check, forall, integers, integral, monotone, reals, root, sharpen, simplex
from lemmacheck.core.primitives.arrays import Pick
from lemmacheck.trace import registry

check = partial(check, methods={"patterns", "exhaustion", "balls"})


@pytest.fixture
def misread(monkeypatch):
    """`misread(name, other)` has the tracer read one function as another."""

    def plant(name, other):
        monkeypatch.setitem(registry.TABLE, name, registry.TABLE[other])
        registry._by_identity.cache_clear()

    yield plant
    registry._by_identity.cache_clear()


def under_a_hypothesis(x):
    assume(np.cos(x) >= 0.9)
    return x <= 1


def in_a_loop(x):
    return [np.cosh(k * x) == np.sinh(k * x) for k in range(1, 4)]


FAULTS = {
    "a true claim refuted": ("cosh", "sinh", forall(x=reals())(lambda x: np.cosh(x) >= 1), "survived"),
    "a false claim held": ("sinh", "cosh", forall(x=reals(ge=0, le=0.5))(lambda x: np.sinh(x) >= 1), "refuted"),
    "a false identity": ("cosh", "sinh", forall(x=reals())(lambda x: np.cosh(x) == np.sinh(x)), "refuted"),
    "identities in a loop": ("cosh", "sinh", forall(x=reals())(in_a_loop), "refuted"),
    "a wrong side of a slack bound": ("sin", "cos", forall(x=reals())(lambda x: np.sin(x) <= 5), "survived"),
    "a term of a chain": ("sin", "cos", forall(x=reals())(lambda x: chain(-5, "<", np.sin(x), "<", 5)), "survived"),
    "a disjunction": ("sign", "abs", forall(x=reals())(lambda x: (np.sign(x) <= 1) | (x > 99)), "survived"),
    "a hypothesis": ("cos", "sin", forall(x=reals(ge=0, le=3))(under_a_hypothesis), "survived"),
    "no value": ("log1p", "log", forall(x=reals(ge=0, le=1))(lambda x: np.log1p(x) <= 1), "survived"),
    "a proof": ("floor", "ceil", forall(n=integers(ge=1, le=9))(lambda n: np.floor(n / 10) >= 1), "refuted"),
    "an array": ("cumsum", "cumprod", forall(p=simplex(3))(lambda p: np.cumsum(p)[-1] == 1), "survived"),
    "under an integral": (
        "cos",
        "sin",
        forall(a=reals(ge=0, le=1))(lambda a: integral(np.cos, 0, a) >= a / 2),
        "survived",
    ),
    "under a root": (
        "sinh",
        "cosh",
        forall(a=reals(ge=2, le=3))(lambda a: root(lambda t: np.sinh(t) - a, 0, 3) >= 1.4),
        "survived",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_gives_no_verdict(name, misread):
    function, other, claim, verdict = FAULTS[name]
    assert check(claim).verdict == verdict
    misread(f"numpy.{function}", f"numpy.{other}")
    result = check(claim)
    assert (result.verdict, result.witness) == ("inconclusive", None)
    assert "but plain Python finds" in result.reason


def test_the_objection_shows_both_values(misread):
    misread("numpy.cosh", "numpy.sinh")
    assert (
        "at x = 0, but plain Python finds np.cosh(x) = 1., where the judge has 0."
        in check(FAULTS["a true claim refuted"][2]).reason
    )


def test_a_fault_that_mpmath_shares_gives_no_verdict(monkeypatch):
    exactly = Pick.exactly
    monkeypatch.setattr(Pick, "exactly", lambda self, node, kind: exactly(self, _mirrored(node), kind))
    result = check(forall(x=monotone(3))(lambda x: x[0] <= x[2]), replay=[{"x": [1, 2, 3]}])
    assert (result.verdict, result.witness) == ("inconclusive", None)


def _mirrored(node):
    return node if node.shape else node._replace(param=(2 - node.param[0],))


def test_sharpen_finds_no_turn_in_a_misread_claim(misread):
    misread("numpy.cosh", "numpy.sinh")
    assert not sharpen(forall(x=reals(ge=0, le=1))(lambda x: np.cosh(x) >= 0.5), "0.5", budget=None).turns


def never_on_floats(x):
    t = 0
    while t != 1:
        t += 0.1
    return x * t >= 2


def noisy(x):
    print("from the claim")
    return x <= 1


ROUNDING = {
    "a decimal tie": lambda x: 0.1 + 0.2 + 0 * x > 0.3,
    "a loop count": lambda x: sum(x for _ in range(int(0.3 / 0.1))) < 2.5 * x,
    "a jump": lambda x: np.floor((0.3 + 0 * x) / 0.1) <= 2,
    "cancellation": lambda x: (x + 1e17) - 1e17 <= 0.5,
    "an underflow": lambda x: np.exp(-800 * x) * np.exp(400 * x) * np.exp(400 * x) <= 0.5,
    "an equality that rounding makes": lambda x: np.where(x + 1e-20 == x, 0, 1) <= 0.5,
    "an integer that wraps around": lambda x: x * np.prod(np.arange(1, 22)) <= 0,
    "a narrow peak": lambda x: integral(lambda t: np.exp(-t * t), 0, 10**6 * x) <= 0.5,
    "an endless loop": never_on_floats,
    "a vast integer": lambda x: x >= 10**10**10,
}


@pytest.mark.parametrize("name", ROUNDING)
def test_what_rounding_explains_is_no_objection(name):
    result = check(forall(x=reals(ge=1, le=1))(ROUNDING[name]), replay=[{"x": 1}])
    assert result.verdict == "refuted"
    assert "reproduced" not in result.certificate and "plain Python" in result.certificate


def test_the_certificate_of_a_survivor_counts_the_points(capsys):
    result = check(forall(x=reals(ge=0, le=1))(noisy))
    assert result.certificate == "reproduced in plain Python at 3 points" and result.certificate in str(result)
    assert capsys.readouterr().out == ""


def test_an_equation_that_floats_miss_is_no_objection():
    @forall(x=reals(ge=1, le=2), y=reals(ge=1, le=2), z=reals())
    def claim(x, y, z):
        assume(x * z - 3 * y == 0)
        return (x * z / 3 - y == 0) | (z < 0)

    assert check(claim).verdict == "survived"


def test_an_exception_in_plain_python_is_named():
    result = check(forall(x=reals(ge=1, le=2))(lambda x: np.where(x > 0, x, math.log(-x)) >= 5))
    assert result.verdict == "refuted" and "not run by plain Python, which raises ValueError" in result.certificate


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (0.1 + b * b),
    lambda a, b: np.floor(10 * a) * 0.1,
    lambda a, b: a % 0.1,
    lambda a, b: np.where(a == b, 7, a),
    lambda a, b: np.where(a * 3 - 2 * a - a == 0, b, 5),
    lambda a, b: np.sign(a - b),
    lambda a, b: np.exp(np.minimum(a, 50)) - np.exp(np.minimum(b, 50)),
    lambda a, b: np.log(1 + a * a),
    lambda a, b: np.sqrt(abs(a)) ** 2,
    lambda a, b: a + 1e-17,
    lambda a, b: a + 1e15,
    lambda a, b: np.cbrt(a**3),
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, len(STEPS) - 1), st.integers(0, 9)), min_size=1, max_size=7),
    st.tuples(*[st.sampled_from(["0", "1", "3", "1/10", "3/10", "-7/10", "1/3", "1e-9", "1000"])] * 2),
)
def test_a_faithful_reading_is_never_objected_to(program, numbers):
    @forall(x=reals(), y=reals())
    def false(x, y):
        values = [x, y]
        for step, other in program:
            values.append(STEPS[step](values[-1], values[other % len(values)]))
        return values[-1] > 1 + 2 * abs(values[-1])

    point = dict(zip("xy", numbers))
    if false(**point).outcome == "violated":
        assert check(false, replay=[point]).verdict == "refuted"
