"""If these tests fail, ledgers that users have committed fail too. Do not record the fixture again."""

import re
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(project):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format2", project.root, dirs_exist_ok=True)
    for file in project.root.glob("claims/*.txt"):
        file.rename(file.with_suffix(""))
    return project


def test_an_untouched_project_passes_and_keeps_its_witness(stored):
    run = stored.lemmacheck("check", "claims", "--budget", "0.05")
    assert run.code == 0 and "found by a stored witness" in run.out
    assert "lemmacheck record" not in run.out


def test_it_keeps_guarding(stored):
    stored.edit("claims/helpers.py", "slack=1", "slack=2")
    stored.edit("claims/sample.py", "0.72", "0.73")
    run = stored.lemmacheck("check", "claims", "--budget", "0.05")
    assert re.findall(r"CHANGED  (\S+)", run.out) == ["unbounded", "bounds[tight]"]
