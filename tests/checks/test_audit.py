"""`audit`, and the planting of errors. Without a budget, no search depends on the clock."""

from fractions import Fraction
from itertools import count

import numpy as np
import pytest

from lemmacheck import ClaimError, assume, audit, chain, forall, integers, reals, simplex
from lemmacheck.checks.tighten import planted
from lemmacheck.core.judge import Judge
from lemmacheck.trace.reader import Reader


@forall(
    K=integers(ge=2, le=8),
    p=lambda K: simplex(K, interior=True),
    eta=reals(gt=0, le=1),
    loss=lambda K, eta: reals(ge=-1 / eta, shape=(K,)),
)
def hedge_step(K, p, eta, loss):
    mean, second = p @ loss, p @ loss**2
    return chain(
        np.log(p @ np.exp(-eta * loss)),
        "<=", np.log(1 - eta * mean + eta**2 * second),
        "<=", -eta * mean + eta**2 * second,
    )  # fmt: skip


def test_the_hedge_step():
    found = audit(hedge_step)
    rows = {row.hypothesis: row for row in found}
    assert {hypothesis: row.needed for hypothesis, row in rows.items()} == {
        "K >= 2": False,
        "K <= 8": False,
        "p > 0": False,
        "eta > 0": True,
        "eta <= 1": False,
        "loss >= -1 / eta": True,
    }
    point = rows["loss >= -1 / eta"].witness.numpy()
    p, y = point["p"], point["eta"] * point["loss"]
    assert y.min() < -1 and p @ np.exp(-y) > 1 - p @ y + p @ y**2
    assert rows["eta <= 1"].witness is None and "no counterexample without it" in str(rows["eta <= 1"])
    assert [link.caught <= Fraction(1, 10**6) for link in found.sensitivities] == [True, True]
    assert all(hypothesis in str(found) for hypothesis in rows)


def test_sizes_and_assumptions():
    @forall(T=integers(ge=1, le=3), x=lambda T: reals(shape=(T,)))
    def total(T, x):
        for t in range(T):
            assume(x[t] <= 1)
        return x[0] + x[1:].sum() <= 5

    found = audit(total)
    lower, upper, assumed = found
    assert not lower.needed and "cannot be read without it" in str(lower) and "T = 0" in str(lower)
    assert upper.needed and upper.witness["T"] >= 6 and max(upper.witness["x"]) <= 1
    assert assumed.hypothesis == "x[t] <= 1" and max(assumed.witness["x"]) > 1
    # The left side is at most 3, which is 40% below the bound.
    assert (found.sensitivities[0].caught, found.sensitivities[0].missed) == (Fraction(1, 2), Fraction(1, 10))


def test_a_hypothesis_that_gives_the_claim_a_value_is_needed():
    @forall(x=reals(gt=0))
    def tangent(x):
        return np.log(x) <= x - 1

    found = audit(tangent)
    assert found[0].needed and found[0].result.verdict == "undefined" and found[0].witness["x"] <= 0
    assert found.closest.margin < 1e-6


def test_a_slack_constant_is_measured_and_a_trivial_equality_hides_nothing():
    @forall(s=reals())
    def claim(s):
        return np.cosh(s) <= np.exp(1000 * s**2)

    found = audit(claim)
    assert [(c.text, c.line, c.value, c.limit) for c in found.constants] == [
        ("1000", claim.line + 2, 1000, Fraction(1, 2))
    ]
    assert "1000 in line" in str(found) and "could be lowered to 1/2" in str(found)
    assert (found.sensitivities[0].caught, found.sensitivities[0].missed) == (None, Fraction(1, 2))


def test_only_the_numbers_of_the_conclusion_are_constants():
    @forall(x=reals(ge=0, le=1, shape=(2,)))
    def claim(x):
        assume(x[0] <= 0.9)
        bound = 3.5
        return (sum(x[k] for k in range(2)) <= bound) & (x[1] >= -1 / 4) & (x[1] <= 1) & (2 * x == x + x)

    limits = {constant.text: constant.limit for constant in audit(claim).constants}
    assert limits == {"3.5": Fraction(19, 10), "-1 / 4": 0, "1": 1}


def test_a_vacuous_claim_shows_which_hypotheses_clash():
    @forall(x=reals(ge=0))
    def vacuous(x):
        assume(x < -1)
        return x >= 1

    found = audit(vacuous)
    assert found.result.verdict == "inconclusive" and not found.sensitivities
    assert [row.needed for row in found] == [True, True]


def test_a_budget_is_shared_by_all_the_searches(monkeypatch):
    ticks = count()
    monkeypatch.setattr("time.perf_counter", lambda: next(ticks) / 1000)
    found = audit(hedge_step, budget=2)
    assert len(found) == 6 and found.seconds < 2.2 and found[-1].needed


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        (forall(x=reals(ge=0))(lambda x: x * x >= x), {}, "already false: it is refuted at x = "),
        (forall(x=reals(ge=0))(lambda x: np.log(x) <= x), {}, "already false: it is undefined at x = 0"),
        (forall(x=reals())(lambda x: x + 1), {}, "not a relation"),
        (len, {}, "is not a claim"),
        (hedge_step, {"budget": 0}, "budget is 0"),
    ],
)
def test_bad_input(claim, options, message):
    with pytest.raises(ClaimError, match=message):
        audit(claim, **options)


@pytest.mark.parametrize(
    ("claim", "last", "beyond"),
    [
        (forall(x=reals())(lambda x: x <= 10), "9", "9.01"),
        (forall(x=reals())(lambda x: x <= -10), "-11", "-10.99"),
        (forall(x=reals())(lambda x: x >= 10), "11", "10.99"),
        (forall(x=reals())(lambda x: x > 10), "11.01", "11"),
        (forall(x=reals())(lambda x: x - 10 <= 0), "9", "9.01"),
        (forall(x=reals())(lambda x: 0 <= x), "0.1", "0.09"),
        (forall(x=reals())(lambda x: x * np.array([1, 2]) <= np.array([10, 100])), "9", "9.01"),
        (forall(x=reals())(lambda x: x == 10), "10", "9"),
    ],
)
def test_planting_tightens_by_a_share_of_the_bound(claim, last, beyond):
    judge = Judge(planted(Reader(claim).read({}), Fraction(1, 10)))
    assert judge.rule({"x": Fraction(last)}).outcome == "holds"
    assert judge.rule({"x": Fraction(beyond)}).outcome == "violated"


def test_the_command(project):
    project.write(
        "lemmas.py",
        """
        @forall(n=integers(ge=0, le=1))
        def bit(n):
            return n * n <= n

        @erratum("It fails at 0.")
        @forall(n=integers(ge=0, le=1))
        def wrong(n):
            return n >= 1
        """,
    )
    run = project.lemmacheck("audit", "lemmas.py")
    assert run.code == 0 and run.out.count("needed: refuted at n = ") == 2 and "SKIPPED  wrong" in run.out
    named = project.lemmacheck("audit", "lemmas.py::wrong")
    assert named.code == 2 and "already false" in named.out
    assert {path.name for path in project.root.iterdir()} - {"__pycache__"} == {"lemmas.py", "pytest.ini"}
