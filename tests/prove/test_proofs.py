"""What is proved, what is not, and how a result says so."""

import numpy as np
import pytest
from scipy.special import erfc, rel_entr, xlogy

from lemmacheck import (
    assume,
    audit,
    chain,
    check,
    expect,
    forall,
    integers,
    integral,
    psd,
    reals,
    root,
    sharpen,
    simplex,
)
from lemmacheck.checks import proving
from lemmacheck.prove import goals, prover
from lemmacheck.prove.prover import prove
from lemmacheck.trace.reader import Reader

ANY, POSITIVE, UNIT, INSIDE = reals(), reals(gt=0), reals(ge=0, le=1), reals(gt=0, lt=1)


def only_proving(claim):
    return check(claim, methods={"proof"})


def hoeffding_for_a_coin(p, s):
    return p * np.exp(s * (1 - p)) + (1 - p) * np.exp(-s * p) <= np.exp(s**2 / 8)


def power_fact(a, x):
    return (1 + x) ** a <= 1 + a * x + a * (a - 1) * x**2


def woodbury(A, u):
    inverse = np.linalg.inv(np.eye(2) + A)
    return np.linalg.inv(np.eye(2) + A + np.outer(u, u)) == inverse - np.outer(inverse @ u, u @ inverse) / (
        1 + u @ inverse @ u
    )


def schur(a, b, c):
    assume(a + b + c == 1)
    return 9 * a * b * c + 1 >= 4 * (a * b + b * c + c * a)


def across_a_pole(x):
    assume(x != 0)
    return np.arctan(1 / x) <= -0.7


def irrational_member(x, y):
    assume(y**3 + y == 8 + x**4)
    assume(x == 1)
    return np.exp(y) > 5


# fmt: off
TRUE = {
    "square": (forall(a=ANY, b=ANY)(lambda a, b: (a + b) ** 2 == a**2 + 2 * a * b + b**2), "algebra"),
    "powers": (forall(x=POSITIVE, y=POSITIVE, a=ANY)(lambda x, y, a: (x * y) ** a / x ** (a - 1) == x * y**a), ""),
    "angles": (forall(x=ANY)(lambda x: np.sin(2 * x) == 2 * np.sin(x) * np.cos(x)), "algebra"),
    "half angles": (forall(x=ANY)(lambda x: 1 - np.cos(x) == 2 * np.sin(x / 2) ** 2), "algebra"),
    "known angles": (forall(x=ANY)(lambda x: 2 * np.sin(x + np.pi / 6) == np.sqrt(3) * np.sin(x) + np.cos(x)), ""),
    "inverse": (forall(A=psd(2), u=reals(shape=(2,)))(woodbury), "algebra"),
    "softplus": (forall(x=ANY)(lambda x: np.logaddexp(x, 0) == np.log(1 + np.exp(x))), "algebra"),
    "kleene": (forall(x=ANY)(lambda x: (np.log(x) < x) | (x <= 0)), "derivatives"),
    "where": (forall(x=reals(ge=0))(lambda x: np.where(x > 0, x / x, 1) == 1), "algebra"),
    "schur": (forall(a=POSITIVE, b=POSITIVE, c=POSITIVE)(schur), "ordering the variables"),
    "irrational tie": (forall(x=ANY)(lambda x: x**4 + 5 >= 4 * x**2 + 1 - abs(x**3 - 2 * x) * np.sqrt(x**2 + 3)), ""),
    "tail and tie": (forall(x=reals(le=1.79))(lambda x: np.exp(x) <= 1 + x + x**2), "derivatives"),
    "narrow": (forall(x=reals(ge=0, le=3))(lambda x: np.sin(x) + np.sin(2 * x) / 2 < 1.29904), "bisection"),
    "singular end": (forall(x=reals(ge=0, le=0.5))(lambda x: xlogy(x, x) <= xlogy(1 - x, 1 - x)), "derivatives"),
    "gaussian tail": (forall(x=POSITIVE)(lambda x: erfc(x) <= np.exp(-(x**2)) / (x * np.sqrt(np.pi))), "derivatives"),
    "flat end": (forall(x=reals(gt=0, le=1))(lambda x: np.sin(x) > x - x**3 / 6), "bisection"),
    "hoeffding": (forall(p=UNIT, s=ANY)(hoeffding_for_a_coin), "derivatives"),
    "pinsker": (forall(p=UNIT, q=INSIDE)(lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q) >= 2 * (p - q) ** 2), ""),
    "bennett": (forall(u=reals(ge=0))(lambda u: (1 + u) * np.log1p(u) - u >= u**2 / (2 + 2 * u / 3)), "derivatives"),
    "power": (forall(a=reals(lt=0), x=lambda a: reals(ge=-np.minimum(1 / 2, 3 / (2 * (2 - a)))))(power_fact), ""),
    "gibbs": (forall(p=simplex(7), q=simplex(7, interior=True))(lambda p, q: rel_entr(p, q).sum() >= 0), "sums"),
    "integers": (forall(n=integers(gt=0))(lambda n: n * n >= n), "algebra"),
    "finite": (forall(n=integers(ge=0, le=20))(lambda n: (n * n) % 4 <= 1), "every point of the finite domain"),
    "no rational point": (forall(x=ANY, y=POSITIVE)(irrational_member), "algebra"),
}
NOT_TRUE = {
    "strict at a closed end": forall(x=reals(ge=0))(lambda x: np.log1p(x) < x),
    "strict at the far end": forall(x=reals(gt=0, le=1))(lambda x: x * np.log(x) < 0),
    "strict at a corner": forall(x=UNIT, y=UNIT)(lambda x, y: x + y - x * y < 1),
    "dips after a flat end": forall(x=UNIT)(lambda x: np.cos(x) - 1 + x**2 / 2 >= 1e-30 * x**3),
    "limit at infinity": forall(x=POSITIVE)(lambda x: np.arctan(x) + np.exp(-x) / 9 < np.pi / 2 - 1e-30),
    "cancelled factor": forall(x=reals(ge=0, le=2))(lambda x: (x**2 - 1) / (x - 1) == x + 1),
    "root of a square": forall(x=ANY)(lambda x: np.sqrt(x**2) == x),
    "root at one point": forall(x=ANY)(lambda x: np.where(x**2 <= 0, np.sqrt(-(x**2)), 1) > 0),
    "split logarithm": forall(x=reals(lt=0), y=reals(lt=0))(lambda x, y: np.log(x * y) == np.log(x) + np.log(y)),
    "zero times no value": forall(x=reals(ge=0, le=1))(lambda x: 0 * np.log(x) == 0),
    "zero to the zero": forall(x=UNIT, a=UNIT)(lambda x, a: x**a <= x ** (a / 2) - (x == 0) * (a == 0) / 2),
    "negative power of zero": forall(x=UNIT)(lambda x: x**-0.5 > 0),
    "irrational zero": forall(x=POSITIVE)(lambda x: (x**2 - 2) ** 2 > 0),
    "irrational pole": forall(x=reals(ge=0, le=2))(lambda x: np.arctan(1 / (x**2 - 2)) < 2),
    "jump across a pole": forall(x=reals(gt=-1, lt=1))(across_a_pole),
    "strict at two far ends": forall(x=reals(gt=0, le=1), y=reals(gt=0, le=1))(lambda x, y: x**2 + y**2 < 2),
    "strict at a tangent": forall(x=ANY)(lambda x: np.exp(x) > 1 + x),
    "shallow dip": forall(x=UNIT)(lambda x: np.exp(x) - 2 * x > 0.6138),
    "true when squared": forall(x=POSITIVE)(lambda x: np.sqrt(x + 1) + x + 2 <= 0),
    "below floats": forall(x=reals(gt=0, le=1))(lambda x: x**1e-9 >= 0.5),
    "beyond floats": forall(x=reals(ge=3))(lambda x: np.log(np.log(x)) <= 1000),
    "hair's breadth": forall(x=ANY)(lambda x: np.exp(x) >= 1 + x + 1e-40),
    "jump with slope zero": forall(x=UNIT)(lambda x: np.floor(x) <= x / 2),
    "singular matrix": forall(A=psd(2))(lambda A: A @ np.linalg.inv(A) == np.eye(2)),
    "index out of range": forall(x=reals(shape=(2,)), i=integers(ge=0, le=2))(lambda x, i: x[i] <= x.max()),
    "outside the bracket": forall(a=reals(ge=0, le=3))(lambda a: root(lambda t: t**3 - a, 0, 1.44) ** 3 == a),
}
# fmt: on


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved(name):
    claim, method = TRUE[name]
    result = only_proving(claim)
    assert result.verdict == "proved" and method in result.certificate


@pytest.mark.parametrize("name", NOT_TRUE)
def test_no_method_proves_a_claim_that_fails_anywhere_even_if_samples_see_nothing(name, monkeypatch):
    statement, usual = Reader(NOT_TRUE[name]).read({}), prover._methods
    monkeypatch.setattr(goals.Prover, "seen", lambda *_: frozenset())
    for method in {method.settles: method for method in prover._FOR_ALGEBRAIC + prover._FOR_TRANSCENDENTAL}.values():
        monkeypatch.setattr(prover, "_methods", lambda goal, first=method: usual(goal) if goal.depth else [first])
        assert prove(statement, 0.05) is None


def test_a_claim_with_sizes_without_end_is_not_proved():
    claim = forall(n=integers(ge=1), x=lambda n: reals(ge=0, le=1, shape=(n,)))(lambda n, x: x.sum() < 1e6)
    result = check(claim, budget=0.5, methods={"proof"})
    assert result.reason.startswith("no proof was found") and {"n": 1} in result.evidence.proved


@pytest.mark.parametrize("odd_one", [(1, 1), (7, 3), (8, 8), None])
def test_a_proof_leaves_out_no_size(odd_one):
    @forall(n=integers(ge=1, le=8), k=lambda n: integers(ge=1, le=n), x=ANY)
    def claim(n, k, x):
        return x * x >= (1 if (len(range(n)), len(range(k))) == odd_one else 0)

    assert (only_proving(claim).verdict == "proved") == (odd_one is None)


def test_a_proof_names_z3_only_if_it_rests_on_it():
    def on_a_sphere(x, y, z):
        assume(x**2 + y**2 + z**2 <= 1)
        return x + y + 2 * z <= np.sqrt(6)

    result = check(forall(x=ANY, y=ANY, z=ANY)(on_a_sphere))
    assert result.trusted == ("z3 is right",) and "trusting that z3 is right" in str(result)
    assert check(TRUE["square"][0]).trusted == ()


def test_a_proved_claim_is_still_attacked_and_run_in_plain_python():
    result = check(TRUE["bennett"][0])
    assert result.verdict == "proved" and result.evidence.proved == ({},)
    assert result.evidence.admissible and result.evidence.hypothesis_examples and "plain Python" in result.certificate


@pytest.mark.parametrize("name", ["square", "finite"])
def test_methods_without_proof_only_search(name):
    result = check(TRUE[name][0], methods=proving.METHODS - {"proof"})
    assert (result.verdict, result.evidence.proved) == ("survived", ())


def test_a_wrong_proof_that_the_judge_contradicts_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(goals.Prover, "shows", lambda *_: True)
    result = only_proving(forall(x=ANY)(lambda x: np.exp(x) <= 1 + x))
    assert result.verdict == "inconclusive" and "it was proved, but the judge finds that it fails" in result.reason


@pytest.mark.parametrize("methods", [{"proof"}, proving.METHODS])
def test_contradictory_hypotheses_prove_nothing_and_are_named(methods):
    @forall(x=ANY, y=ANY)
    def claim(x, y):
        assume(x**2 + y**2 <= 1)
        assume(x * y >= 1)
        return x <= y

    result = check(claim, methods=methods)
    assert (result.verdict, result.evidence.proved) == ("inconclusive", ()) and "contradictory" in result.reason


def test_a_survivor_says_which_sizes_are_proved():
    @forall(n=integers(ge=1), x=lambda n: reals(shape=(n,)))
    def claim(n, x):
        return np.exp(x).sum() >= n + x.sum()

    result = check(claim)
    assert result.verdict == "survived" and result.evidence.proved[:2] == ({"n": 1}, {"n": 2})
    assert "proved at n = 1" in str(result)


def test_a_survivor_says_which_links_are_proved():
    @forall(x=reals(ge=0, le=1))
    def claim(x):
        return chain(integral(np.exp, 0, x), "<=", np.expm1(x) + 1, "<=", 1 + 2 * x)

    result = check(claim)
    assert [link.verdict for link in result.links] == ["survived", "proved"]
    assert (result.verdict, result.evidence.proved) == ("survived", ())


def test_what_is_sampled_is_not_proved_and_confirms_no_point():
    def mean(x):
        return expect(lambda rng: x * rng.uniform(), between=(0, 9))

    def assuming(x):
        assume(mean(x) >= 0)
        return x + 1 > x

    assert only_proving(forall(x=integers(ge=1, le=2))(lambda x: mean(x) <= x)).verdict == "inconclusive"
    assert check(forall(x=UNIT)(assuming), budget=0.5).verdict != "proved"


def test_a_statement_is_proved_within_an_amount_of_work():
    statement = Reader(TRUE["hoeffding"][0]).read({})
    assert prove(statement, 1).methods[0] == "algebra"
    assert prove(statement, 0.001) is None


def test_audit_is_certain_of_a_hypothesis_but_never_of_a_bound_on_a_size():
    @forall(n=integers(ge=1, le=2), x=lambda n: reals(ge=-5, shape=(n,)))
    def claim(n, x):
        return np.sum(x * x) >= np.sum(x * x / 2)

    rows = {row.hypothesis: row for row in audit(claim, budget=4)}
    assert rows["x >= -5"].result.verdict == "proved" and "not needed" in str(rows["x >= -5"])
    assert rows["n >= 1"].result.verdict != "proved"


def test_sharpen_proves_the_side_that_survives():
    edge = sharpen(forall(x=reals(ge=0, le=1), c=ANY)(lambda x, c: np.exp(x) <= 1 + c * x), "c", budget=None)
    assert edge.turns[0].evidence.verdict == "proved" and "proved at this value" in str(edge)
