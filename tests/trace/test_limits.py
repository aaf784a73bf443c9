"""Each limit gives a clear refusal before the work is done, real use is well inside them, and the page is current."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from lemmacheck import ClaimError, check, forall, integers, reals
from lemmacheck.core import limits
from lemmacheck.core.judge import Judge
from lemmacheck.trace.reader import Reader


def for_ever(x):
    while True:
        x = -x


def doubling(x):
    items = [x]
    while True:
        items += items


def endless(x):
    return endless(x + 1)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda x: np.zeros((10**6, 10**6)), "20,000,000 numbers"),
        (lambda x: np.outer(np.ones(5000), np.ones(5000) * x), "20,000,000 numbers"),
        (lambda x: np.pad(np.ones(2), 10**12), "20,000,000 numbers"),
        (lambda x: np.triu_indices(10**6), "20,000,000 numbers"),
        (lambda x: [x] * 10**12, "20,000,000 numbers"),
        (doubling, "20,000,000 numbers"),
        (lambda x: sum(range(10**12)), "2,000,000 rounds"),
        (lambda x: np.linalg.det(np.eye(129)), "limit is 128"),
        (lambda x: 1 << 10**12, "65,536"),
        (lambda x: x * 1e-99999999, "power of 10"),
        (endless, "as a loop"),
    ],
)
def test_too_large_is_refused(value, message):
    with pytest.raises(ClaimError, match=rf"test_limits.py:\d+: .*{message}"):
        check(forall(x=reals())(lambda x: value(x) <= 0))


@pytest.mark.parametrize(("limit", "message"), [("NODES", "999 operations"), ("ROUNDS", "999 times")])
def test_a_loop_without_end_is_stopped(limit, message, monkeypatch):
    monkeypatch.setattr(limits, limit, 999)
    with pytest.raises(ClaimError, match=message):
        check(forall(x=reals())(lambda x: for_ever(x) <= 0))


@pytest.mark.parametrize("number", [lambda: 10**10**10, lambda: 2.0**2**100, lambda: (1 + 1e-9) ** 10**12])
def test_a_number_too_long_to_write_out_is_enclosed(number):
    assert forall(x=reals())(lambda x: x <= number())(x=10**100).outcome == "holds"


def test_a_size_that_is_too_large_is_listed_as_skipped():
    @forall(n=integers(ge=1, le=2), x=reals(ge=0))
    def claim(n, x):
        return x * np.ones(n**40).sum() >= 0

    result = check(claim)
    assert (result.verdict, [sizes for sizes, _ in result.evidence.skipped]) == ("survived", [{"n": 2}])


def test_the_work_of_a_long_run_grows_linearly():
    @forall(T=integers(ge=1), eta=reals(gt=0), loss=lambda T: reals(ge=0, le=1, shape=(T, 16)), i=integers(ge=0, le=15))
    def hedge(T, eta, loss, i):
        P, w, best = np.zeros((T, 16)), np.ones(16), 0
        for t in range(T):
            P[t] = w / w.sum()
            w *= np.exp(-eta * loss[t])
            best += loss[t, i]
        return np.sum(P * loss) - best <= np.log(16) / eta + eta * T / 8

    def work(T):
        reader = Reader(hedge)
        statement = reader.read({"T": T})
        stored = sum(len(node.param) for node in statement.nodes if isinstance(node.param, tuple))
        return np.array([len(statement.nodes), reader.steps, stored, Judge(statement).program.work])

    short, long = work(200), work(2000)
    assert np.all(long <= 10.1 * short) and long[0] < limits.NODES / 10


def test_the_page_on_the_vocabulary_is_current():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "vocabulary.py"))
    text = generator["PAGE"].read_text(encoding="utf-8")
    assert generator["refreshed"](text) == text, "Run: python docs/vocabulary.py"
