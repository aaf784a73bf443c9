"""`--workers`: the same results as on one process, and none lost when a worker dies or the run is interrupted."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from lemmacheck.project import batch
from lemmacheck.project.ledger.guard import Guard

BOOK = """
    from helpers import CONSTANT

    print("importing the book")

    @forall(x=reals(shape=(3,)), n=integers(ge=1, le=97))
    def bowl(x, n):
        return x @ x + CONSTANT * n >= x.sum()

    @erratum("Known.")
    @forall(x=reals(gt=-1))
    def slip(x):
        return np.log1p(x) >= x - x**2

    @forall(x=reals())
    def malformed(x):
        return x

    def make(k):
        @uses(slip)
        @forall(n=integers(ge=0, le=9))
        def claim(n):
            return n <= k
        return claim

    family = {"true": make(9), "false": make(8)}
"""
SMALL = """
    @forall(n=integers(ge=0, le=9))
    def small(n):
        return n**2 >= n
"""
IN_A_WORKER = """
    import multiprocessing, os, time
    if multiprocessing.parent_process():
        {}
"""


@pytest.fixture
def always_shared(monkeypatch):
    monkeypatch.setattr(batch, "WORTH_SHARING", -1)


def all_that_a_run_gives(project, command, workers):
    shutil.rmtree("reports", ignore_errors=True)
    run = project.lemmacheck(*command.split(), "claims", "--workers", workers)
    written = [*project.root.glob("reports/**/*.*"), *project.root.glob("out.*")]
    lines = {path: path.read_text("utf-8").splitlines() for path in written}
    return run, {path: [line for line in lines[path] if '"seconds"' not in line] for path in written}


@pytest.mark.parametrize("command", ["check --json out.json", "record", "report --out out.html"])
def test_the_number_of_workers_changes_nothing(project, always_shared, command):
    for folder, constant in (("one", 1), ("two", 0)):
        project.write(f"claims/{folder}/book.py", BOOK)
        project.write(f"claims/{folder}/helpers.py", f"CONSTANT = {constant}", header="")
    run, written = all_that_a_run_gives(project, command, "1")
    assert run.code == 2 and "ERROR  malformed" in run.out and written
    assert all_that_a_run_gives(project, command, "3") == (run, written)
    assert multiprocessing.active_children() == []


def test_workers_print_nothing_of_their_own(project):
    project.write("claims/a.py", "\n    print('importing')" + SMALL + SMALL.replace("small", "other"))
    run = project.python("-m", "lemmacheck", "check", "claims", "--budget", "100", "--workers", "2")
    assert (run.code, run.out.count("importing"), run.out.splitlines()[-1]) == (0, 1, "2 proved")


def test_a_few_claims_start_no_process(project):
    project.write("claims/a.py", IN_A_WORKER.format("os._exit(1)") + SMALL + SMALL.replace("small", "other"))
    assert project.lemmacheck("check", "claims", "--workers", "2").code == 0
    assert project.lemmacheck("check", "claims/a.py::small", "--workers", "2", "--budget", "100").code == 0


@pytest.mark.parametrize("failure", ["os._exit(0)", "raise MemoryError"])
def test_a_worker_that_fails_costs_only_its_own_claim(project, always_shared, failure):
    for name in "abcd":
        project.write(f"claims/{name}.py", IN_A_WORKER.format(failure if name == "b" else "pass") + SMALL)
    run = project.lemmacheck("check", "claims", "--workers", "2", "--json", "-")
    rows = json.loads(run.out)["claims"]
    assert (run.code, [row["verdict"] for row in rows]) == (2, ["proved", "error", "proved", "proved"])
    assert "The worker that ran small failed" in rows[1]["error"]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_ends_the_workers_and_record_keeps_what_was_finished_out_of_turn(project):
    stuck = "open('draft', 'w').write(str(os.getpid())); os.rename('draft', 'pid'); time.sleep(600)"
    project.write("claims/a.py", IN_A_WORKER.format(stuck) + SMALL)
    project.write("claims/b.py", SMALL)
    command = [sys.executable, "-m", "lemmacheck", "record", "claims", "--budget", "100", "--workers", "2"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (os.path.exists("reports/ledger.json") and os.path.exists("pid")):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read().strip() == "Interrupted."
    assert process.returncode == 130
    assert list(Guard(project.root).records) == ["claims/b.py::small"]
    assert "No recorded claim is false" in project.read("reports/errata.md")
    with pytest.raises(ProcessLookupError):
        os.kill(int(project.read("pid")), 0)


def test_what_hypothesis_draws_does_not_depend_on_the_claims_that_ran_before(project):
    logging = """
        from hypothesis import strategies as st

        def logged(n):
            with open("draws", "a") as file:
                print(n, file=file)
            return n

        @forall(x=reals(adversary=st.tuples(*[st.integers(1000, 1999)] * 20).map(sum).map(logged)))
        def square(x):
            return x**2 + 1 > x
    """
    project.write("a.py", logging)
    project.write("b.py", f"\n        NUMBERS = {list(range(1000, 1999, 7))}" + logging.replace("draws", "others"))
    draws = []
    for paths in (["a.py"], ["b.py", "a.py"]):
        project.write("draws", "", header="")
        assert project.python("-m", "lemmacheck", "check", *paths, "--workers", "1").code == 0
        draws.append(project.read("draws"))
    assert draws[0] == draws[1] != ""
