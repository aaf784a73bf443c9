"""Which tests are slow; and a user's project in a temporary folder, to run the plugin and the command line on."""

import inspect
import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

from lemmacheck.output.cli import main
from lemmacheck.project import discovery

HEADER = "import numpy as np\nfrom lemmacheck import *\n"
STARTS_A_PROCESS = re.compile(r"\.(pytest|python)\(|subprocess\.|run_pytest\(|LocalPool|ClusterPool|\"hunt\b")
SLOW_FILES = """
    test_audit test_corpus test_docs test_experts test_ftrl test_guard test_history test_ledger test_limits test_linalg
    test_notebook test_random_programs test_rejection test_report test_report_browser test_rerun test_rewording
    test_sharpen test_survival test_verdicts test_vocabulary test_workers
""".split()
SLOW_TESTS = """
    test_a_wide_ball_encloses_the_value_at_every_point_of_it
    test_audit_is_certain_of_a_hypothesis_but_never_of_a_bound_on_a_size
    test_json_has_exact_witnesses
    test_no_method_proves_a_claim_that_fails_anywhere_even_if_samples_see_nothing
    test_no_method_proves_what_is_false
    test_sharpen_proves_the_side_that_survives
    test_the_script_of_a_known_witness_prints_the_judges_sides
    test_what_has_no_one_value_is_never_given_one
""".split()
FAST_TESTS = """
    test_a_card_has_the_code_the_links_the_sequence_and_the_script
    test_a_hypothesis_that_moves_with_the_variable
    test_a_ledger_of_format_1_opens_whole_and_keeps_guarding
    test_a_repaired_claim_fails_until_it_is_recorded
    test_sizes_and_assumptions
    test_values_shapes_kinds_and_ties_are_numpys
""".split()
"""These are in slow files, and are kept so that the fast tests reach every folder of the package."""


def is_slow(item):
    if not isinstance(item, pytest.Function):
        return True  # a claim of the casebook
    if item.originalname in FAST_TESTS:
        return False
    listed = item.path.stem in SLOW_FILES or item.originalname in SLOW_TESTS
    return listed or starts_a_process(item.function)


@cache
def starts_a_process(test):
    return bool(STARTS_A_PROCESS.search(inspect.getsource(test)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)


@dataclass
class Run:
    code: int
    out: str


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, name: str, text: str, *, header: str = HEADER) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(header + textwrap.dedent(text), encoding="utf-8")
        return path

    def edit(self, name: str, old: str, new: str) -> None:
        text = self.read(name)
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")

    def json(self, name: str) -> dict:
        return json.loads(self.read(name))

    def claims(self, name: str) -> dict:
        self.forget()
        return dict(discovery.claims_in(discovery.load(self.root / name)))

    def forget(self) -> None:
        """Let the next import see the files as they are now."""
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(self.root)):
                del sys.modules[name]

    def lemmacheck(self, *args: str) -> Run:
        """The command line, in this process."""
        self.forget()
        result = CliRunner().invoke(main, args, catch_exceptions=False)
        return Run(result.exit_code, result.output)

    def python(self, *args: str) -> Run:
        done = subprocess.run([sys.executable, *args], cwd=self.root, capture_output=True, text=True, timeout=300)
        return Run(done.returncode, done.stdout + done.stderr)

    def pytest(self, *args: str) -> Run:
        return self.python("-m", "pytest", "--color=no", *args)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder is the project's."""
    project = Project(tmp_path.resolve() / "project")
    project.write("pytest.ini", "[pytest]\n", header="")
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("PYTEST_ADDOPTS", "PYTEST_XDIST_WORKER", "CI"):
        monkeypatch.delenv(name, raising=False)
    yield project
    project.forget()
