"""The statistical test: its false alarms at weak levels, and the time that it takes to reject a long run.

python benchmarks/rejection.py
"""

import time
from fractions import Fraction

import numpy as np
from tabulate import tabulate

from lemmacheck import check, expect, forall, reals, root
from lemmacheck.core.judge import Outcome
from lemmacheck.search.sampled_judge import SampledJudge, Test
from lemmacheck.trace.reader import Reader

RISKS, TRIALS, WORK = (0.9, 0.5, 0.1), 1000, 5e-4
T = 1000

EQUALITIES = {
    "a coin": lambda p: expect(lambda rng: rng.random() < p, between=(0, 1)) == p,
    "a rare event": lambda p: expect(lambda rng: rng.random() < p / 200, between=(0, 1)) == p / 200,
    "a skewed number": lambda p: expect(lambda rng: p * rng.random() ** 9, between=(0, p)) == p / 10,
    "the worse of two arms": lambda p: (
        expect(lambda rng: np.argmax(np.array([0, p]) + rng.gumbel(size=2)), between=(0, 1)) == 1 / (1 + np.exp(-p))
    ),
}


def false_alarms(relation, risk):
    """Each trial is the whole sequential test, at a point of its own."""
    statement = Reader(forall(p=reals(gt=0, lt=1))(lambda p: relation(p))).read({})
    judge = SampledJudge(statement, Test(risk, WORK, patient=True))
    return sum(judge.rule({"p": Fraction(k + 1, TRIALS + 1)}).outcome == Outcome.VIOLATED for k in range(TRIALS))


def one_coin(rng, loss):
    """All the variance that a range allows."""
    heads, total = rng.random() < 1 / 2, 0
    for _ in range(T):
        total = total + heads * (rng.random() < 2 + loss)
    return total


def thompson(rng, loss):
    wins, pulls = np.zeros(2), np.zeros(2)
    for _ in range(T):
        arm = np.argmax(rng.beta(1 + wins, 1 + pulls - wins))
        wins[arm] += rng.random() < loss
        pulls[arm] += 1
    return pulls[0]


def tsallis(rng, loss):
    totals, pulls = np.zeros(2), 0
    for t in range(1, T + 1):
        lag = (totals - totals.min()) / np.sqrt(t)
        p = (root(lambda x, lag=lag: np.sum((x + lag) ** -2) - 1, 1 / 2, 2) + lag) ** -2
        arm = rng.choice(2, p=p)
        totals[arm] += loss / p[arm]
        pulls = pulls + arm
    return pulls


def rejection(run):
    """By symmetry each run has the expectation T/2."""
    claim = forall(loss=reals(ge=0.4, le=0.6))(
        lambda loss: expect(lambda rng: run(rng, loss), between=(0, T)) <= 0.4 * T
    )
    start = time.perf_counter()
    return run.__name__, check(claim).verdict, f"{time.perf_counter() - start:.1f} s"


if __name__ == "__main__":
    rows = [(name, *(false_alarms(relation, risk) for risk in RISKS)) for name, relation in EQUALITIES.items()]
    print(tabulate(rows, [f"false alarms in {TRIALS:,}", *(f"level {risk}" for risk in RISKS)], "github"), "\n")
    rows = list(map(rejection, (one_coin, thompson, tsallis)))
    print(tabulate(rows, [f"a tenth of the range, T = {T:,}", "verdict", "time"], "github"))
