"""The speed of the paths that users feel: `python benchmarks/speed.py`. Each figure is the best of a few runs."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from tabulate import tabulate

from lemmacheck import check, forall, integers, reals, simplex
from lemmacheck.checks.searching import search_claim
from lemmacheck.core.judge import Judge
from lemmacheck.effort import Effort
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.search.scorer import Aim, Scorer
from lemmacheck.search.simplify import simplified
from lemmacheck.trace.reader import Reader

RNG = np.random.default_rng(0)
SCALAR_CLAIM = "@forall(x=reals(gt=-1))\ndef lemma_{0}(x):\n    return np.log1p(x) >= x - {0} * x**2\n\n\n"
HEADER = "import numpy as np\nfrom lemmacheck import forall, reals\n\n\n"


def tsallis_sides(beta, eta, p, g):
    """Written with axis=0, so that it also runs with a batch as the last axis: this is the hand-vectorised form."""
    q = (p ** (beta - 1) + eta * g * (1 - beta) / beta) ** (1 / (beta - 1))
    stability = np.sum(q**beta - p**beta + eta * p * g, axis=0) / eta
    return stability, eta / (2 * beta) * np.sum(p ** (2 - beta) * g**2, axis=0)


@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=simplex(4, interior=True), g=reals(ge=0, shape=(4,)))
def tsallis(beta, eta, p, g):
    stability, bound = tsallis_sides(beta, eta, p, g)
    return stability <= bound


def share_sides(eta, alpha, loss):
    T, N = loss.shape[:2]
    p, paid = np.ones(loss.shape[1:]) / N, 0
    for row in loss:
        paid = paid + np.sum(p * row, axis=0)
        w = p * np.exp(-eta * row)
        p = (1 - alpha) * w / np.sum(w, axis=0) + alpha / N
    regret = paid - np.min(np.sum(loss, axis=0), axis=0)
    return regret, (np.log(N) - T * np.log(1 - alpha)) / eta + eta * T / 8


@forall(
    T=integers(ge=1, le=2000),
    N=integers(ge=2, le=16),
    eta=reals(gt=0, le=1),
    alpha=reals(gt=0, lt=1),
    loss=lambda T, N: reals(ge=0, le=1, shape=(T, N)),
)
def fixed_share(T, N, eta, alpha, loss):
    regret, bound = share_sides(eta, alpha, loss)
    return regret <= bound


def share_at(T, slip):
    @forall(eta=reals(gt=0, le=1), alpha=reals(gt=0, lt=1), loss=reals(ge=0, le=1, shape=(T, 16)))
    def claim(eta, alpha, loss):
        regret, bound = share_sides(eta, alpha, loss)
        return regret <= bound - slip * T

    return claim


def best(action, repeat=5):
    return min(timeit.repeat(action, number=1, repeat=repeat))


def evaluator():
    rows = []
    cases = [("Tsallis bound, K = 4", tsallis, {}, tsallis_sides, 4096)]
    cases += [("Fixed-Share, T = 500, N = 4", fixed_share, {"T": 500, "N": 4}, share_sides, 512)]
    for label, claim, sizes, by_hand, batch in cases:
        statement = Reader(claim).read(sizes)
        given = {v.name: RNG.uniform(0.1, 0.9, (*v.shape, batch)) for v in statement.variables}
        sides = [side.node for side in statement.links[0].sides]
        program = FloatProgram(statement.nodes, sides)
        np.testing.assert_allclose([program.run(given)[side] for side in sides], by_hand(**given))
        ours, hand = best(lambda: program.run(given), 25), best(lambda: by_hand(**given), 25)  # noqa: B023
        rows.append([label, f"{batch / ours:,.0f}", f"{batch / hand:,.0f}", f"{ours / hand:.2f}"])
    return rows, ["points a second", "lemmacheck", "hand-vectorised NumPy", "time, over NumPy's"]


def against_hypothesis():
    check(tsallis, 0.5, methods={"hypothesis"})  # imports
    drawn = check(tsallis, 3, methods={"hypothesis"})
    whole = check(tsallis, 3)
    scorer = Scorer(Reader(tsallis).read({}), Effort(work=np.inf), RNG)
    z = RNG.normal(size=(scorer.space.dimension, 4096))
    rates = {
        "Hypothesis alone": drawn.evidence.hypothesis_examples / drawn.seconds,
        "the batched path, from coordinates to scores": z.shape[1] / best(lambda: scorer.probe(z, Aim(""), -1.0), 25),
        "a whole check, with gradients, the judge and Hypothesis": whole.points / whole.seconds,
    }
    rows = [[label, f"{rate:,.0f}", f"{rate / next(iter(rates.values())):,.0f}"] for label, rate in rates.items()]
    return rows, ["Tsallis bound", "points a second", "times Hypothesis"]


def growth():
    rows = []
    for T in (200, 2000):
        claim, false = share_at(T, 0), share_at(T, 100)
        statement = Reader(claim).read({})
        scorer = Scorer(statement, Effort(work=np.inf), RNG)
        z = Samplers(scorer.space, RNG, patterns=False).one().clip(-3, 3)
        point, wrong = scorer.space.point(z), Reader(false).read({})
        finding = Finding(wrong, point, Judge(wrong).rule(point).outcome, "")
        assert finding.outcome == "violated"
        times = [
            best(lambda: Reader(claim).read({}), 3),  # noqa: B023
            best(lambda: scorer.judge.rule(point), 3),  # noqa: B023
            best(lambda: simplified(finding, Effort(), 0), 1),  # noqa: B023
            check(claim).seconds,
            check(false).seconds,
        ]
        tracemalloc.start()
        check(claim)
        rows.append([T, *(f"{t:.2f} s" for t in times), f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"])
        tracemalloc.stop()
    return rows, ["Fixed-Share, N = 16: T", "trace", "judge", "simplify", "check, true", "check, false", "peak memory"]


def costs():
    """The costs in src/lemmacheck/costs.py are right if each ratio is near 1."""
    rows = []
    for label, claim in (("Tsallis bound", tsallis), ("Fixed-Share, T = 200", share_at(200, 0))):
        effort, start = Effort(work=2), time.process_time()
        search_claim(Reader(claim), effort, SearchOptions())
        rows.append([label, f"{(time.process_time() - start) / effort.used:.2f}"])
    return rows, ["search", "seconds for one unit of work"]


def interfaces():
    with tempfile.TemporaryDirectory() as folder:
        files = {
            "one.py": HEADER + SCALAR_CLAIM.format(1),
            "test_plain.py": "def test_it():\n    assert sum([1]) == 1\n",
        }
        files["claims/many.py"] = HEADER + "".join(map(SCALAR_CLAIM.format, range(1000)))
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        commands = {
            "Python alone": ["-c", "pass"],
            "import lemmacheck": ["-c", "import lemmacheck"],
            "from lemmacheck import check": ["-c", "from lemmacheck import check"],
            "lemmacheck check, one false scalar claim": ["-m", "lemmacheck", "check", "one.py"],
            "pytest, the same claim": ["-m", "pytest", "one.py"],
            "pytest, collecting 1,000 claims": ["-m", "pytest", "--collect-only", "-q", "claims"],
            "pytest, an unrelated test": ["-m", "pytest", "test_plain.py"],
            "the same without the plugin": ["-m", "pytest", "-p", "no:lemmacheck", "test_plain.py"],
        }

        def seconds(arguments):
            start = time.perf_counter()
            assert subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True).returncode in (0, 1)
            return time.perf_counter() - start

        rows = [[label, f"{min(seconds(arguments) for _ in range(4)):.2f} s"] for label, arguments in commands.items()]
    return rows, ["from the shell", "time"]


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        for part in (evaluator, against_hypothesis, growth, costs, interfaces):
            print(tabulate(*part(), "github", disable_numparse=True), end="\n\n", flush=True)
