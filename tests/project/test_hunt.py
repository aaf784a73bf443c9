"""Hunts: how time is shared, and that nothing found is lost, whatever dies."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from fractions import Fraction

import pytest

from lemmacheck import check
from lemmacheck.checks.result import Approach, Evidence, LinkResult, Result, Verdict
from lemmacheck.effort import Effort
from lemmacheck.language.points import Witness
from lemmacheck.project.hunt.claim_state import ClaimState
from lemmacheck.project.hunt.coordinator import Hunt
from lemmacheck.project.hunt.job import JobResult
from lemmacheck.project.ledger.guard import Guard
from lemmacheck.project.ledger.records import read_witnesses
from lemmacheck.project.pools import ClusterPool, LocalPool
from lemmacheck.search.tally import Tally, Undecided

TRUE = """
    @forall(K=integers(ge=2, le=30), x=lambda K: reals(shape=(K,)))
    def holds(K, x):
        return np.exp(x).sum() >= K * np.exp(x.min())
"""
FALSE = """
    def helper(x):
        return x - x**2

    @forall(K=integers(ge=2, le=5), x=lambda K: reals(gt=-1, shape=(K,)))
    def fails(K, x):
        return np.log1p(x).sum() >= helper(x).sum()
"""
ENOUGH = 240
"""Seconds for a hunt that its test ends as soon as it has seen enough."""
FIRST_CHECKS = {}
"""For some claims, what the first check gives in a number of seconds."""


@pytest.fixture(autouse=True)
def first_checks(monkeypatch):
    def first_check(claim, seconds, seed, **options):
        return FIRST_CHECKS[claim](seconds) if claim in FIRST_CHECKS else check(claim, seconds, seed, **options)

    monkeypatch.setattr("lemmacheck.project.runner.check", first_check)


class Enough(Exception):
    pass


def state_of(project, source, margin=0.0, op="<="):
    """A claim whose first check finds nothing, so that all is left to the workers."""
    name = f"claims/c{len(list(project.root.glob('claims/*.py')))}.py"
    project.write(name, source)
    (claim,) = project.claims(name).values()
    guard, evidence = Guard(project.root), Evidence(closest=Approach(margin, Witness()))
    result = Result(claim.name, claim.file, 1, Verdict.SURVIVED, evidence=evidence, links=(LinkResult(op, 1, None),))
    FIRST_CHECKS[claim] = lambda seconds: result
    return ClaimState(claim, guard.baseline(claim))


class Inline:
    """A pool that answers each job at once."""

    def __init__(self, answer):
        self.answer, self.jobs = answer, []

    def workers(self):
        return 1

    def submit(self, job):
        future = Future()
        self.jobs.append(job)
        try:
            future.set_result(self.answer(job))
        except MemoryError as error:
            future.set_exception(error)
        return future


def run_until(hunt, enough):
    def step():
        if enough():
            raise Enough

    with pytest.raises(Enough):
        hunt.run(step)


def test_close_claims_get_the_most_time_and_none_is_starved(project):
    cases = {"close": (1e-5, "<="), "tie": (0.0, "<="), "far": (0.5, "<="), "identity": (0.0, "==")}
    states = {name: state_of(project, TRUE, *case) for name, case in cases.items()}
    pool = Inline(lambda job: JobResult(Tally(points=10), []))
    run_until(Hunt(list(states.values()), pool, ENOUGH, 0), lambda: len(pool.jobs) >= 100)
    close, tie, far, identity = (state.seconds for state in states.values())
    assert close > 2 * tie > 2 * far > 2 * identity > close / 8
    assert sum(state.result.points for state in states.values()) == 10 * len(pool.jobs)
    assert len({job.seed for job in pool.jobs}) == len(pool.jobs)
    assert len({statement for job in pool.jobs for statement in job.statements}) == 29


def test_a_witness_is_stored_even_if_ctrl_c_comes_while_it_is_simplified(project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    state, point = state_of(project, FALSE), {"K": 2, "x": [Fraction(-987, 1000), Fraction(0)]}
    monkeypatch.setattr("lemmacheck.checks.searching.simplify", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Hunt([state], Inline(lambda _: JobResult(Tally(), [], point, "sampling")), ENOUGH, 0).run()
    assert read_witnesses(project.root) == {state.baseline.id: [point]}
    assert state.result.verdict == "refuted"


def test_a_point_from_a_worker_is_judged_again(project):
    state = state_of(project, TRUE)
    pool = Inline(lambda _: JobResult(Tally(), [], {"K": 2, "x": [Fraction(1), Fraction(1)]}, "sampling"))
    run_until(Hunt([state], pool, ENOUGH, 0), lambda: len(pool.jobs) > 1)
    assert (state.result.verdict, read_witnesses(project.root)) == ("survived", {})


HELD = {"K": 2, "x": [Fraction(1), Fraction(1)]}
SURVIVING = JobResult(Tally(held=9, ordinary_held=9), [], held=(HELD,))


def after_jobs(state, *job_results):
    state.first_check(0.05, 0, Effort(ENOUGH))
    for job_result in job_results:
        state.take(job_result, 0, simplify=False)
    return state.result


def test_one_doubt_withholds_survived_for_the_rest_of_the_hunt(project):
    doubting = JobResult(Tally(held=9, ordinary_held=9, doubt=Undecided(HELD, "it is close to a tie")), [])
    result = after_jobs(state_of(project, TRUE), doubting, SURVIVING)
    assert (result.verdict, result.evidence.doubt) == ("inconclusive", HELD)
    assert result.reason.startswith("it looks false at K = 2")


@pytest.mark.parametrize(
    ("job_result", "verdict", "certificate"),
    [
        (SURVIVING, "survived", "reproduced in plain Python at 1 point"),
        (JobResult(Tally(held=1, ordinary_held=1, ordinary_undecided=8), [], held=(HELD,)), "inconclusive", None),
    ],
)
def test_a_worker_must_earn_survived(project, job_result, verdict, certificate):
    state = state_of(project, TRUE)
    FIRST_CHECKS[state.claim] = lambda _: Result("holds", "", 1, Verdict.INCONCLUSIVE, evidence=Evidence(undecided=1))
    result = after_jobs(state, job_result)
    assert (result.verdict, result.certificate) == (verdict, certificate)


def test_a_slow_pinned_example_gets_more_time(project):
    state = state_of(project, FALSE)
    verdicts = {False: Verdict.INCONCLUSIVE, True: Verdict.REFUTED}
    FIRST_CHECKS[state.claim] = lambda seconds: Result("fails", "", 1, verdicts[seconds > 10])
    assert after_jobs(state).verdict == "refuted"


def test_a_search_that_always_fails_is_given_up_with_the_reason(project):
    def fail(job):
        raise MemoryError("no room")

    state, pool = state_of(project, TRUE), Inline(fail)
    Hunt([state], pool, ENOUGH, 0).run()
    assert "MemoryError('no room')" in state.error
    assert len({job.seed for job in pool.jobs}) == 1


def test_a_witness_that_cannot_be_stored_is_still_shown(project):
    project.write("claims/a.py", FALSE)
    project.write("reports/witnesses", "a file in the way", header="")
    run = project.lemmacheck("hunt", "claims", "--for", "1m", "--workers", "1")
    assert run.code == 2
    assert "to keep it: @example" in run.out
    assert "cannot be written" in run.out


def test_later_checks_replay_what_a_hunt_stored(project):
    project.write("claims/a.py", FALSE)
    run = project.lemmacheck("hunt", "claims", "--for", "1h30m")
    assert run.code == 1
    assert "stored in reports/witnesses/fails-" in run.out
    assert "found by a stored witness" in project.pytest("claims/").out
    project.edit("claims/a.py", "le=5", "le=2")
    project.edit("claims/a.py", "gt=-1", "ge=-0.5")
    assert project.lemmacheck("check", "claims").code == 0
    (stored,) = (project.root / "reports/witnesses").iterdir()
    stored.write_text("{")
    assert f"{stored.name} is damaged" in project.lemmacheck("check", "claims/a.py", "--budget", "0.01").out


def test_a_hunt_that_runs_out_of_time_prints_its_evidence(project):
    project.write("claims/a.py", TRUE)
    run = project.lemmacheck("hunt", "claims", "--for", "1s", "--workers", "1")
    assert run.code == 0
    assert re.search(r"SURVIVED  holds.*admissible points.*Hunted for", run.out, re.DOTALL)
    assert not (project.root / "reports").exists()


def hunt_with_a_death(project, pool, kill):
    """Kill a worker while it searches a true claim; then a false claim joins. Returns the hunt."""
    holds, fails = state_of(project, TRUE), state_of(project, FALSE)
    hunt, killed_at = Hunt([holds, fails], pool, ENOUGH, 0), []
    fails.searchable = False
    submit = pool.submit
    pool.submit = lambda job: submit(replace(job, seconds=0.5))

    def enough():
        if hunt.returned >= 1 and not killed_at:
            kill()
            killed_at.append(hunt.returned)
            fails.searchable = True
        return bool(fails.stored) and hunt.returned >= killed_at[0] + 4

    try:
        run_until(hunt, enough)
    finally:
        pool.close()
    assert (holds.error, holds.result.verdict, fails.result.verdict) == (None, "survived", "refuted")
    assert holds.result.points > 0
    assert fails.result.found_by.endswith("in a hunt")
    assert read_witnesses(project.root) == {fails.baseline.id: [fails.result.witness]}
    assert fails.claim(**fails.result.witness).outcome == "violated"
    return hunt


def test_a_local_hunt_outlives_a_killed_worker(project):
    others = set(multiprocessing.active_children())
    hunt_with_a_death(project, LocalPool(2), lambda: (set(multiprocessing.active_children()) - others).pop().kill())
    assert set(multiprocessing.active_children()) == others


def test_a_cluster_hunt_outlives_a_killed_worker_and_needs_no_files(project, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    os.chdir(tmp_path)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim = cluster.workers[0].pid
        hunt_with_a_death(project, ClusterPool(cluster.scheduler_address), lambda: os.kill(victim, signal.SIGKILL))
        assert cluster.workers[0].pid != victim


def test_an_address_that_is_none_is_explained(project):
    pytest.importorskip("distributed")
    project.write("a.py", TRUE)
    run = project.lemmacheck("hunt", "a.py", "--cluster", "nonsense://")
    assert run.code == 2
    assert "Give the address that `dask scheduler` prints" in run.out


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_keeps_the_witnesses_and_prints_the_evidence(project):
    project.write("claims/a.py", TRUE + FALSE.replace("@forall", '@erratum("Known.")\n    @forall'))
    command = [sys.executable, "-m", "lemmacheck", "hunt", "claims", "--for", "10m", "--workers", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        assert any("stored in" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        out = process.stdout.read()
    assert process.returncode == 130
    assert re.search(r"SURVIVED  holds.*admissible points.*Interrupted after", out, re.DOTALL)
    assert "Traceback" not in out
    assert list(read_witnesses(project.root)) == ["claims/a.py::fails"]
