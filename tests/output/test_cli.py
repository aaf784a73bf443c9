"""`lemmacheck check` and `lemmacheck init`, as a user meets them."""

import json
import os
from fractions import Fraction
from pathlib import Path

import pytest

from lemmacheck.output.cli import main

TRUE = """
    @forall(n=integers(ge=0, le=9))
    def holds(n):
        return n**2 >= n
"""
FALSE = """
    @forall(x=reals(gt=-1))
    def fails(x):
        return np.log1p(x) >= x - x**2
"""
MALFORMED = """
    @forall(x=reals())
    def malformed(x):
        return x
"""
VACUOUS = """
    @forall(n=integers(ge=0, le=9))
    def vacuous(n):
        assume(n > 9)
        return n < 0
"""
UNDEFINED = """
    @forall(x=reals(ge=0, le=1))
    def undefined(x):
        return np.log(x) <= 0
"""


def as_erratum(source):
    return '\n    @erratum("Known.")' + source


@pytest.mark.parametrize(
    ("source", "code", "last_line"),
    [
        (TRUE, 0, "1 proved"),
        (TRUE + FALSE, 1, "1 proved, 1 refuted"),
        (as_erratum(FALSE), 0, "1 refuted as an erratum"),
        (as_erratum(TRUE), 1, "1 proved"),
        (VACUOUS, 1, "1 inconclusive"),
        (UNDEFINED, 1, "1 undefined"),
        (MALFORMED + FALSE + TRUE, 2, "1 error, 1 refuted, 1 proved"),
    ],
    ids=["true", "false", "erratum", "true erratum", "vacuous", "undefined", "malformed"],
)
def test_exit_codes(project, source, code, last_line):
    project.write("a.py", source)
    run = project.lemmacheck("check", "a.py")
    assert (run.code, run.out.splitlines()[-1]) == (code, last_line)
    assert "Traceback" not in run.out


def test_json_has_exact_witnesses(project):
    project.write("claims/a.py", TRUE + FALSE + MALFORMED)
    project.lemmacheck("check", "claims", "--json", "out.json", "--seed", "3", "--budget", "30")
    document = project.json("out.json")
    holds, fails, malformed = document["claims"]
    assert document["format"] == 1
    assert (holds["id"], holds["name"], holds["verdict"]) == ("claims/a.py::holds", "holds", "proved")
    assert (holds["witness"], fails["verdict"], malformed["verdict"]) == (None, "refuted", "error")
    assert -1 < Fraction(fails["witness"]["x"]) < Fraction("-0.68")
    assert "not a relation" in malformed["error"]


def test_json_can_go_to_a_pipe(project):
    project.write("a.py", TRUE)
    assert json.loads(project.lemmacheck("check", "a.py", "--json", "-").out)["claims"][0]["verdict"] == "proved"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["check"], "Missing argument"),
        (["check", "nowhere"], "nowhere does not exist"),
        (["check", "a.py::nothing"], "has no claim nothing. It has: holds"),
        (["check", "pytest.ini"], "not a Python file"),
        (["check", "empty"], "There is no claim in empty"),
        (["check", "a.py", "--budget", "0"], "not a positive number"),
        (["check", "a.py", "--budget", "nan"], "not a positive number"),
        (["check", "a.py", "--json", "nowhere/out.json"], "does not exist or cannot be written"),
        (["hunt", "a.py", "--for", "soon"], "Write it like 90s"),
        (["hunt", "a.py", "--for", "0s"], "Write it like 90s"),
        (["hunt", "a.py", "--for", "1h30"], "Write it like 90s"),
        (["hunt", "a.py", "--workers", "0"], "--workers"),
        (["init", "a.py"], "is a file"),
    ],
)
def test_bad_usage_is_explained(project, args, message):
    project.write("a.py", TRUE)
    os.mkdir("empty")
    run = project.lemmacheck(*args)
    assert run.code == 2
    assert message in run.out


@pytest.mark.parametrize("line", ["import no_such_module", "def broken(:", "raise SystemExit(0)"])
def test_a_file_that_cannot_be_imported_does_not_stop_the_others(project, line):
    project.write("claims/a.py", line)
    project.write("claims/b.py", TRUE)
    run = project.lemmacheck("check", "claims")
    assert run.code == 2
    assert 'a.py", line 3' in run.out
    assert "discovery.py" not in run.out
    assert "PROVED  holds" in run.out


def test_files_may_share_a_name_with_each_other_and_with_a_library(project):
    for name, source in {"one/a.py": TRUE, "two/a.py": FALSE, "two/json.py": TRUE}.items():
        project.write(name, source)
    run = project.lemmacheck("check", "one", "two", "one/a.py")
    assert run.out.endswith("  one/a.py::holds (proved), two/json.py::holds (proved)\n2 proved, 1 refuted\n")


def test_a_folder_is_searched_without_running_what_cannot_hold_a_claim(project):
    project.write("claims/a.py", TRUE)
    project.write("claims/script.py", r"raise SystemExit  # \forall (x)", header="")
    project.write("claims/.hidden/b.py", FALSE)
    Path("claims/dangling.py").symlink_to("nowhere")
    assert project.lemmacheck("check", ".").code == 0


def test_a_real_run_prints_plain_text_and_writes_no_file(project):
    project.write("claims/a.py", as_erratum(FALSE))
    project.write("claims/b.py", "from claims.a import fails\n@uses(fails)" + TRUE.replace("\n    ", "\n"))
    before = set(project.root.rglob("*"))
    run = project.python("-B", "-m", "lemmacheck", "check", "claims")
    assert run.code == 0
    assert "rests on a false step (1):\n  holds: rests on fails\n1 refuted as an erratum, 1 proved\n" in run.out
    assert "\x1b" not in run.out
    assert "\r" not in run.out
    assert set(project.root.rglob("*")) == before


def test_every_command_has_help_without_the_engine(project):
    script = "import sys, lemmacheck.output.cli; print('numpy' in sys.modules)"
    assert project.python("-c", script).out == "False\n"
    assert {"check", "init", "record", "hunt"} <= set(main.commands)
    for name in main.commands:
        assert "Usage:" in project.lemmacheck(name, "--help").out


def test_init_makes_a_project_that_passes(project):
    assert project.lemmacheck("init", "my folder").code == 0
    assert "1 passed, 1 xfailed" in project.pytest("my folder/claims").out


def test_init_never_overwrites(project):
    project.write("new/claims/first.py", "mine", header="")
    run = project.lemmacheck("init", "new")
    assert (run.code, project.read("new/claims/first.py"), os.listdir("new")) == (2, "mine", ["claims"])
    assert project.lemmacheck("init", ".").code == 0
    assert project.read("pytest.ini") == "[pytest]\n"


def test_a_copy_of_the_casebook_stands_alone(project):
    assert project.lemmacheck("init", "--casebook", "copy").code == 0
    assert {"claims", "algorithms", "strategies", "reports", "pytest.ini"} == set(os.listdir("copy"))
    run = project.pytest("copy/claims", "-k", "power_fact and not fixed")
    assert run.code == 0
    assert "power_fact (erratum)" in run.out
    assert "not recorded" not in run.out


def test_a_copy_of_the_casebook_has_the_ledger_without_its_lock(project, monkeypatch):
    project.write("package/casebook/claims/a.py", TRUE)
    project.lemmacheck("record", "package/casebook/claims")
    project.write("package/casebook/reports/ledger/.lock", "", header="")
    monkeypatch.setattr("lemmacheck.output.cli.init._PACKAGE", project.root / "package")
    assert project.lemmacheck("init", "--casebook", "copy").code == 0
    assert sorted(path.name for path in Path("copy").rglob(".*")) == [".gitattributes", ".gitignore"]
    project.edit("copy/claims/a.py", "le=9", "le=8")
    assert "CHANGED  holds" in project.lemmacheck("check", "copy/claims").out
