"""The speed of the paths that users feel: `python benchmarks/speed.py [part ...]`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import gc
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from corpus import long_false
from tabulate import tabulate

from lemmacheck import check, forall, integers, reals, root, simplex
from lemmacheck.checks.searching import search_claim
from lemmacheck.effort import Effort
from lemmacheck.project import discovery
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.search.scorer import Aim, Scorer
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


def hedge_at(T, too_good):
    @forall(loss=reals(ge=0, le=1, shape=(T, 16)))
    def claim(loss):
        eta, p, paid = np.sqrt(8 * np.log(16) / T), np.ones(16) / 16, 0
        for row in loss:
            paid += p @ row
            w = p * np.exp(-eta * row)
            p = w / w.sum()
        return paid - loss.sum(axis=0).min() <= np.sqrt(T * np.log(16) / 2) / too_good

    return claim


@forall(loss=reals(ge=0, le=1, shape=(1000, 3)), chance=reals(ge=0, le=1, shape=(1000,)))
def bandit(loss, chance):
    """One path of Tsallis-INF, with a root in each round."""
    total, paid = np.zeros(3), 0
    for t, row in enumerate(loss, 1):
        lag = (total - total.min()) / np.sqrt(t)
        p = (lag + root(lambda x, lag=lag: np.sum((lag + x) ** -2) - 1, 1 / 2, 2)) ** -2
        arm = np.sum(np.cumsum(p)[:-1] < chance[t - 1])
        paid, total = paid + p @ row, total + np.where(np.arange(3) == arm, row / p, 0)
    return paid <= 1000


def best(action, repeat=5):
    return min(timeit.repeat(action, number=1, repeat=repeat, timer=time.process_time))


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


def tape():
    """Steps that must be taken one after another, as those of a climb are."""
    rows = []
    cases = [("Fixed-Share, T = 500, N = 4", fixed_share, {"T": 500, "N": 4}), ("Tsallis-INF, T = 1000", bandit, {})]
    for (label, claim, sizes), (batch, with_gradient) in product(cases, [(8, True), (8, False), (512, False)]):
        statement = Reader(claim).read(sizes)
        given = {v.name: RNG.uniform(0.1, 0.9, (*v.shape, batch)) for v in statement.variables}
        side = statement.links[0].sides[0].node

        def step(program, given=given, side=side, batch=batch, keep=with_gradient):
            run = program.run(given, keep=keep)
            return program.backward(run, {side: np.ones(batch)})[0]["loss"] if keep else run[side]

        programs = [FloatProgram(statement.nodes, [side], repeated=repeated) for repeated in (False, True)]
        if claim is fixed_share:  # the bandit magnifies a rounding error by 1e13
            np.testing.assert_allclose(*map(step, programs), atol=1e-9)
        arrays, compiled = (best(partial(step, program), 9) for program in programs)
        what = f"{label}: {batch} points{', with gradients' * with_gradient}"
        rows.append([what, f"{1000 * arrays:.1f} ms", f"{1000 * compiled:.2f} ms", f"{arrays / compiled:.0f}"])
    return rows, ["one step", "NumPy", "tape", "times as fast"]


def timed(action, *args):
    start = time.process_time()
    return action(*args), time.process_time() - start


def _growth_at(T):
    statement, tracing = timed(Reader(hedge_at(T, 1)).read, {})
    scorer = Scorer(statement, Effort(work=np.inf), RNG)
    z = RNG.normal(size=(scorer.space.dimension, 8))
    point = scorer.space.point(z[:, 0])
    floats, judging = best(partial(scorer.probe, z, Aim("")), 3), best(partial(scorer.judge.rule, point), 2)
    row = [T, f"{tracing:.2f} s", f"{1000 * floats:.1f} ms", f"{judging:.2f} s"]
    del scorer, statement, point
    for too_good, verdict in ((1, "survived"), (2, "refuted")):
        gc.collect()
        result, seconds = timed(check, hedge_at(T, too_good))
        assert result.verdict == verdict
        row.append(f"{seconds:.1f} s")
    return [*row, f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"]


def growth():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = list(pool.map(_growth_at, (200, 2000, 20000)))
    return rows, ["Hedge, N = 16: T", "trace", "8 points on floats", "judge", "check, true", "check, false", "memory"]


def long_runs():
    rows, claims = [], [claim for _, claim in discovery.claims_in(long_false)]
    for budget in (None, 5):
        results = [[timed(check, claim, budget, seed) for claim in claims] for seed in range(3)]
        counts = ", ".join(str(sum(result.verdict == "refuted" for result, _ in some)) for some in results)
        seconds = [taken for some in results for _, taken in some]
        rows.append(
            [f"{budget} s" if budget else "none", counts, f"{np.median(seconds):.1f} s", f"{max(seconds):.1f} s"]
        )
    return rows, ["budget", f"refuted, of {len(claims)}, on three seeds", "median time", "longest"]


def costs():
    """The costs in src/lemmacheck/costs.py are right if each ratio is near 1."""
    rows = []
    for label, claim in (("Tsallis bound", tsallis), ("Hedge, T = 200", hedge_at(200, 1))):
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
        for part in (evaluator, against_hypothesis, tape, growth, long_runs, costs, interfaces):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                print(tabulate(*part(), "github", disable_numparse=True), end="\n\n", flush=True)
