"""Projects as people lay them out: whose modules a claim gets, and that no claim is left out."""

import json
import re
import textwrap

import pytest

from lemmacheck import check
from lemmacheck.project import runner

USES_A_HELPER = """
    from helpers import RATE, bound

    def late():
        import helpers
        return helpers.bound()

    @forall(n=integers(ge=0, le=9))
    def below(n):
        return n <= RATE * (bound() + late())
"""
FACTORY = """
    def make(c):
        @forall(T=integers(ge=1), x=lambda T: reals(ge=0, le=1, shape=(T,)))
        def claim(T, x):
            return x.sum() <= c * T
        return claim
"""
SMALL = """
    def make(c):
        @forall(n=integers(ge=0, le=3))
        def claim(n):
            return n <= c
        return claim
"""


def verdicts(project, *paths):
    project.lemmacheck("check", *paths, "--json", "out.json")
    return {row["id"].removeprefix("claims/"): row["verdict"] for row in project.json("out.json")["claims"]}


def failures(run):
    return sorted(re.findall(r"^FAILED claims/(\S+)", run.out, re.MULTILINE))


@pytest.fixture
def twins(project):
    for folder, bound in (("a", 9), ("b", 5)):
        project.write(f"claims/{folder}/helpers.py", f"RATE = 1 / 2\ndef bound():\n    return {bound}", header="")
        project.write(f"claims/{folder}/lemma.py", USES_A_HELPER)
    project.write("helpers.py", "raise SystemExit('not this one')", header="")
    return project


@pytest.mark.parametrize("paths", [["claims"], ["claims/b", "claims/a"]])
def test_each_folder_has_its_own_helpers(twins, paths):
    assert verdicts(twins, *paths) == {"a/lemma.py::below": "proved", "b/lemma.py::below": "refuted"}


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_folder_has_its_own_helpers_under_pytest(twins, options):
    for folder in "ab":
        twins.write(f"claims/{folder}/test_{folder}.py", USES_A_HELPER)
    run = twins.pytest("claims/b", "claims/a", *options)
    assert failures(run) == ["b/lemma.py::below", "b/test_b.py::below"]
    assert "2 failed, 2 passed" in run.out


def test_each_folder_has_its_own_helpers_in_the_library_and_in_other_commands(twins):
    found = [check(twins.claims(f"claims/{folder}/lemma.py")["below"]).verdict for folder in "aba"]
    assert found == ["proved", "refuted", "proved"]
    assert twins.lemmacheck("hunt", "claims", "--for", "2s", "--workers", "1").out.count("REFUTED  below") == 1
    assert "1 refuted, 1 proved" in twins.lemmacheck("report", "claims", "--out", "page.html").out
    twins.lemmacheck("record", "claims")
    twins.edit("claims/a/helpers.py", "9", "8")
    assert re.findall("CHANGED.*", twins.lemmacheck("check", "claims").out) == ["CHANGED  below  lemma.py:10"]


def test_a_constant_that_one_file_sets_is_not_set_for_another(project):
    project.write("config.py", "LIMIT = 3", header="")
    claim = "\n@forall(n=integers(ge=0, le=5))\ndef below(n):\n    return n <= config.LIMIT"
    project.write("claims/a.py", "import config\nconfig.LIMIT = 5" + claim)
    project.write("claims/b.py", "import config" + claim)
    for paths in (["claims/a.py", "claims/b.py"], ["claims/b.py", "claims/a.py"]):
        assert verdicts(project, *paths) == {"a.py::below": "proved", "b.py::below": "refuted"}


def test_a_file_of_claims_may_share_its_name_with_the_module_that_it_is_about(project):
    project.write("hedge.py", "C = 3", header="")
    project.write("claims/hedge.py", f"from hedge import C{textwrap.dedent(SMALL)}bound = make(C)")
    assert verdicts(project, "claims") == {"hedge.py::bound": "proved"}


def test_families_have_ids_that_every_command_understands(project):
    project.write("factories.py", SMALL)
    family = (
        "from factories import make\nbounds = {'loose': make(4), (2, 'a b'): make(2)}\nrow = [make(3), [make(1)]]\n"
    )
    project.write("claims/a.py", family + "one = make(5)\nalso = [one]", header="")
    expected = {"bounds[loose]": "proved", "bounds[2-a_b]": "refuted", "row[0]": "proved", "row[1][0]": "refuted"}
    assert verdicts(project, "claims") == {f"a.py::{name}": v for name, v in (expected | {"one": "proved"}).items()}
    assert list(verdicts(project, "claims/a.py::row")) == ["a.py::row[0]", "a.py::row[1][0]"]
    assert "PROVED  bounds[loose]" in project.lemmacheck("check", "claims/a.py::bounds[loose]").out
    assert failures(project.pytest("claims", "-n", "2")) == ["a.py::bounds[2-a_b]", "a.py::row[1][0]"]
    assert "1 passed, 4 deselected" in project.pytest("claims", "-k", "bounds[loose]").out
    assert "1 passed" in project.pytest("claims/a.py::row[0]").out


def test_a_family_grows_without_disturbing_its_members(project):
    project.write("claims/a.py", FACTORY + "\n    bounds = {c: make(c) for c in (1, 2)}\n    row = [make(1), make(2)]")
    assert project.lemmacheck("record", "claims", "--budget", "0.02").code == 0
    project.edit("claims/a.py", "(1, 2)", "(3, 1)")
    project.edit("claims/a.py", "[make(1), make(2)]", "[make(1), make(5)]")
    project.edit("claims/a.py", "x.sum() <= c * T", "T * c >= x.sum()")
    run = project.lemmacheck("check", "claims", "--budget", "0.02")
    assert re.findall(r"(CHANGED|VANISHED)  (\S+)", run.out) == [("CHANGED", "row[1]"), ("VANISHED", "bounds[2]")]
    assert "run: lemmacheck record 'claims/a.py::row[1]'" in run.out


def test_a_loop_that_fills_a_list_is_a_family_and_is_guarded(project):
    loop = "family = []\nfor c in (3, 4):\n    @forall(n=integers(ge=0, le=3))\n    def below(n, c=c):\n"
    project.write("claims/a.py", loop + "        return n <= c\n    family.append(below)")
    assert verdicts(project, "claims") == {"a.py::family[0]": "proved", "a.py::family[1]": "proved"}
    project.lemmacheck("record", "claims")
    project.edit("claims/a.py", "(3, 4)", "(3, 5)")
    assert re.findall(r"CHANGED  (\S+)", project.lemmacheck("check", "claims").out) == ["family[1]"]


LOOP = "for c in (1, 3):\n    @forall(n=integers(ge=0, le=3))\n    def below(n):\n        return n <= c\n"
TWICE = "@forall(n=integers(ge=0, le=3))\ndef below(n):\n    return n <= {}\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TWICE.format(1) + TWICE.format(3), "The name below was later given to something else"),
        (LOOP, "The name below was later given to something else"),
        (f"row = []\n{LOOP}    row.append(below)", "was made in a loop while c was 1, and would be checked with c = 3"),
        (textwrap.dedent(SMALL) + "make(1)\nkept = make(3)", "was made at line 9 and not kept under any name"),
    ],
    ids=["same name", "loop", "late binding", "dropped"],
)
def test_a_claim_that_cannot_be_run_as_it_was_meant_is_an_error(project, source, message):
    project.write("claims/a.py", source)
    run = project.lemmacheck("check", "claims")
    assert (run.code, sorted(run.out.splitlines()[-1].split(", "))) == (2, ["1 error", "1 proved"])
    assert message in run.out


def test_a_test_module_keeps_the_families_that_its_tests_use(project):
    tests = """
    data, family = [make(0)], [make(1)]
    twice = make(2)
    twice = make(3)

    class TestInside:
        member = make(3)

    def test_data():
        assert not data[0](n=1)
    """
    project.write("claims/test_a.py", SMALL + tests)
    run = project.pytest("claims")
    assert failures(run) == ["test_a.py::claim[line-11]", "test_a.py::family[0]"]
    assert "2 failed, 3 passed" in run.out


@pytest.fixture
def faulty(project, monkeypatch):
    """The engine fails on the first of two claims."""
    fault = "from lemmacheck.project import runner\nreal = runner.check\n"
    fault += "runner.check = lambda claim, *a, **k: {}['oops'] if claim.name == 'first' else real(claim, *a, **k)"
    project.write("conftest.py", fault, header="")
    monkeypatch.setattr(runner, "check", runner.check)
    exec(fault, {})
    project.write("claims/a.py", SMALL + "\n    first, second = make(3), make(4)")
    return project


@pytest.mark.parametrize("command", ["check", "record", "report --out page.html", "hunt --for 1s --workers 1"])
def test_an_error_of_ours_is_not_a_refutation(faulty, command):
    run = faulty.lemmacheck(*command.split(), "claims")
    assert run.code == 2
    assert "ERROR  first\nAn error of lemmacheck, not of the claim" in run.out and "KeyError: 'oops'" in run.out
    assert "proved" in run.out


def test_an_error_of_ours_is_labelled_in_json_and_under_pytest(faulty):
    rows = json.loads(faulty.lemmacheck("check", "claims", "--json", "-").out)["claims"]
    assert [row["verdict"] for row in rows] == ["error", "proved"]
    run = faulty.pytest("claims")
    assert "An error of lemmacheck, not of the claim" in run.out and "1 failed, 1 passed" in run.out
