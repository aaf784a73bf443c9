"""A user's project in a temporary folder, to run the plugin and the command line on."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from lemmacheck.output.cli import main
from lemmacheck.project import discovery

HEADER = "import numpy as np\nfrom lemmacheck import *\n"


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
