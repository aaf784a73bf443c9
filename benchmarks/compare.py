"""lemmacheck beside its peers, in one run: `python benchmarks/compare.py`. docs/benchmarks.md explains the method."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # one core for each run

import importlib
import statistics
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import peers
from tabulate import tabulate
from tqdm import tqdm

from lemmacheck.checks.proving import METHODS
from lemmacheck.checks.tighten import planted
from lemmacheck.project import discovery

FALSE = ("subtle_false", "published_false", "working_false")
TRUE = ("subtle_true", "published_true", "working_true")
FURTHER = ("further_false",)
LEVELS = ("1e-3", "1e-6", "1e-12")
STAYS_TRUE = {
    # The true claims that a planted error leaves true, from the level given down: their sides never come that close.
    "adagrad_norm_regret": "1e-3",
    "coverage_rounding": "1e-3",
    "hedge_regret": "1e-3",
    "hedge_weight_ratio": "1e-12",
    "varentropy_four_symbols": "1e-12",
    # Identities have no bound to move.
    "moving_average_bias": "1e-3",
    "renyi_half_hellinger": "1e-3",
    "stable_softplus": "1e-3",
}


class Task(NamedTuple):
    tool: str
    module: str
    claim: str
    budget: float | None
    seed: int
    level: str | None = None
    without: str | None = None


def claims(modules):
    found = {module: discovery.claims_in(importlib.import_module(f"corpus.{module}")) for module in modules}
    return [(module, name) for module, pairs in found.items() for name, _ in pairs]


def become_false(level):
    return [claim for claim in claims(["subtle_true"]) if float(STAYS_TRUE.get(claim[1], 0)) < float(level)]


def perform(task):
    claim = getattr(importlib.import_module(f"corpus.{task.module}"), task.claim)
    view = task.level and partial(planted, relative=Fraction(task.level))
    tool = peers.TOOLS.get(task.tool, peers.hypothesis_on_floats)
    if task.without:
        tool = partial(tool, methods=METHODS - {task.without})
    return tool(claim, task.budget, task.seed, view)


def warm_up():
    """Imports are no part of any tool's time."""
    for tool in peers.TOOLS:
        perform(Task(tool, "subtle_true", "mills_lower", 0.6, 0))


class Bench:
    def __init__(self, pool, budget, seeds):
        self.pool, self.budget, self.seeds = pool, budget, range(seeds)

    def runs(self, tool, which, budget, seeds=None, **more):
        """A row of runs for each seed."""
        tasks = [Task(tool, *claim, budget, seed, **more) for seed in seeds or self.seeds for claim in which]
        done = list(tqdm(self.pool.map(perform, tasks), tool, len(tasks), leave=False, disable=None))
        return [done[k : k + len(which)] for k in range(0, len(done), len(which))]

    def refuting(self, modules, plot):
        which = claims(modules)
        runs = {tool: self.runs(tool, which, self.budget) for tool in peers.TOOLS}
        others = {"lemmacheck, budget 0.25 s": 0.25, "lemmacheck, default effort": None}
        every = runs | {label: self.runs("lemmacheck", which, budget) for label, budget in others.items()}
        rows = [
            [tool, *(found(r, limit) for limit in (0.05, 0.25, 1, self.budget)), found(r)] for tool, r in every.items()
        ]
        show(
            f"Refuted, of the {len(which)} in {', '.join(modules)}, by seed",
            rows,
            ["tool", "by 0.05 s", "by 0.25 s", "by 1 s", f"by {self.budget:g} s", "in all"],
        )
        rows = []
        for tool, seeds in runs.items():
            both = [
                (a.seconds, b.seconds) for mine, theirs in zip(runs["lemmacheck"], seeds) for a, b in zip(mine, theirs)
            ]
            missed = sorted({name for row in seeds for (_, name), run in zip(which, row) if run.seconds is None})
            ratio = statistics.median(b / a for a, b in both if a and b)
            rows.append([tool, f"{ratio:.2g}", ", ".join(missed) if len(missed) < 9 else f"{len(missed)} claims"])
        show(
            "Time and misses", rows, ["tool", "median time over lemmacheck's, where both refute", "missed on some seed"]
        )
        if plot:
            draw(runs, len(which), self.budget, plot)

    def alarms(self):
        which, rows = claims(TRUE), []
        for tool in (*peers.TOOLS, "Hypothesis on floats, 1e-9 tolerance"):
            runs = self.runs(tool, which, self.budget / 5, None if tool == "lemmacheck" else [0])
            certified = found(runs) if tool in peers.TOOLS else "no judge"
            unaided = "" if tool in ("lemmacheck", "Hypothesis") else sum(run.alarm for run in runs[0])
            rows.append([tool, certified, unaided])
        show(
            f"False alarms on {len(which)} true claims, {self.budget / 5:g} s each",
            rows,
            ["tool", "reported", "on floats alone"],
        )

    def sensitivity(self):
        columns = {}
        for level in LEVELS:
            which = become_false(level)
            columns[f"{level} (of {len(which)})"] = [
                found(self.runs(tool, which, self.budget * 0.4, [0], level=level)) for tool in peers.TOOLS
            ]
        show(
            f"Planted errors caught, {self.budget * 0.4:g} s each",
            zip(peers.TOOLS, *columns.values()),
            ["tool", *columns],
        )

    def ablation(self):
        which, tight, rows = claims(FALSE + FURTHER), become_false(LEVELS[-1]), []
        for without in (None, *sorted(METHODS - {"hypothesis", "exhaustion", "proof"})):
            refuted = self.runs("lemmacheck", which, None, without=without)
            caught = self.runs("lemmacheck", tight, None, level=LEVELS[-1], without=without)
            rows.append([without or "nothing", found(refuted), found(caught)])
        headers = ["left out", f"false claims (of {len(which)})", f"errors of {LEVELS[-1]} (of {len(tight)})"]
        show("Found at default effort, by seed", rows, headers)


def found(seeds, limit=np.inf):
    return ", ".join(str(sum(run.seconds is not None and run.seconds <= limit for run in row)) for row in seeds)


def show(title, rows, headers):
    click.echo(f"\n{title}\n\n{tabulate(rows, headers, 'github', disable_numparse=True)}")


def draw(runs, total, budget, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for tool, seeds in runs.items():
        times = sorted(run.seconds for row in seeds for run in row if run.seconds is not None)
        counts = np.arange(1, len(times) + 1) / len(seeds)
        axes.step([*times, max(budget, times[-1])], [*counts, counts[-1]], where="post", label=tool)
    axes.set(
        xscale="log", xlabel="seconds a claim", ylabel=f"claims refuted, of {total} (mean over seeds)", ylim=(0, total)
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


PARTS = ("refuting", "further", "alarms", "sensitivity", "ablation")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--budget", default=5.0, show_default=True, help="Seconds for each false claim.")
@click.option("--seeds", default=3, show_default=True)
@click.option("--jobs", default=os.cpu_count(), help="Runs at a time, each on one core.")
@click.option("--plot", default=Path(__file__).parents[1] / "docs" / "refuted.png", type=click.Path())
def main(parts, budget, seeds, jobs, plot):
    with ProcessPoolExecutor(jobs, initializer=warm_up) as pool:
        bench = Bench(pool, budget, seeds)
        steps = {"refuting": partial(bench.refuting, FALSE, plot), "further": partial(bench.refuting, FURTHER, None)}
        for part in parts or PARTS:
            (steps.get(part) or getattr(bench, part))()


if __name__ == "__main__":
    main()
