"""What the command line does when its console is limited, or when lemmacheck itself fails."""

import subprocess
import sys

import pytest

GREEK = """
    @forall(η=reals(ge=0, le=1))
    def half(η):
        return η <= 0.5
"""


@pytest.mark.parametrize("command", [["check", "greek.py"], ["sharpen", "greek.py", "η", "--budget", "2"]])
def test_output_survives_a_cp1252_console(project, monkeypatch, command):
    project.write("greek.py", GREEK)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([sys.executable, "-m", "lemmacheck", *command], capture_output=True)
    assert (done.returncode, done.stderr) == (command[0] == "check", b"")
    assert rb"\u03b7 = " in done.stdout


@pytest.mark.parametrize("command", [["audit", "greek.py"], ["sharpen", "greek.py", "η"], ["check", "greek.py"]])
def test_an_error_of_ours_does_not_exit_like_a_refutation(project, monkeypatch, command):
    project.write("greek.py", GREEK)
    monkeypatch.setattr("lemmacheck.core.judge.Judge.rule", lambda *args, **options: 1 / 0)
    run = project.lemmacheck(*command)
    assert run.code == 2 and "ZeroDivisionError" in run.out and "lemmacheck" in run.out
