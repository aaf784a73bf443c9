"""The ledger: what `record` writes under reports/, and what becomes of those files."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lemmacheck import check
from lemmacheck.core.statement import Statement
from lemmacheck.project.ledger.guard import Guard
from lemmacheck.trace.reader import Reader

LEDGER = "reports/ledger.json"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1"

BOOK = """
    @erratum("Fails at 0, see <b>*this*</b>.\\n# Not a heading", repair="square_fixed")
    @forall(x=reals(ge=-1, le=1))
    def square(x):
        return x**2 > 0

    @forall(n=integers(ge=1, le=9))
    def square_fixed(n):
        return n**2 > 0

    @uses(square)
    @forall(n=integers(ge=0, le=9))
    def theorem(n):
        return n**2 + 1 > 0
"""
OTHER = """
    @forall(n=integers(ge=0, le=9))
    def other(n):
        return n <= 9
"""


def reports(project):
    """Every byte under reports/."""
    return {path: path.read_bytes() for path in (project.root / "reports").rglob("*") if path.is_file()}


def record_of(project, name):
    (path,) = project.root.glob(f"reports/ledger/*.{name}-*.json")
    return path.relative_to(project.root)


def ids(project):
    return sorted(Guard(project.root).records)


@pytest.fixture
def recorded(project):
    project.write("claims/book.py", BOOK)
    project.write("claims/more/other.py", OTHER)
    assert project.lemmacheck("record", "claims").code == 0
    return project


def test_recording_again_changes_no_byte(recorded):
    before = reports(recorded)
    recorded.edit("claims/book.py", "x**2 > 0", "0 < x * x  # the same")
    run = recorded.lemmacheck("record", "claims", "--seed", "7")
    assert (run.code, reports(recorded)) == (0, before)


def test_a_rewritten_claim_passes_with_the_advice_to_record_it(recorded):
    recorded.edit("claims/book.py", "x**2 > 0", "(x + 1) * x - x > 0")
    run = recorded.lemmacheck("check", "claims")
    assert run.code == 0 and "1 claim is rewritten with the same meaning" in run.out
    recorded.lemmacheck("record", "claims")
    assert "rewritten" not in recorded.lemmacheck("check", "claims").out


def test_a_record_holds_source_that_people_can_read(recorded):
    assert recorded.json(LEDGER) == {"format": 2, "tool": "lemmacheck"}
    assert recorded.json(record_of(recorded, "theorem"))["source"] == {
        "claims.book": [
            "from lemmacheck import forall",
            "from lemmacheck import integers",
            "@forall(n=integers(ge=0, le=9))",
            "def theorem(n):",
            "    return n**2 + 1 > 0",
        ]
    }


def test_a_stored_witness_is_tried_first_and_kept(recorded):
    recorded.edit("claims/book.py", "x**2 > 0", "x**2 > 0.5")
    recorded.lemmacheck("record", "claims")
    file = record_of(recorded, "square")
    recorded.write(file, json.dumps(recorded.json(file) | {"witness": {"x": "17/91"}}), header="")
    run = recorded.lemmacheck("check", "claims/book.py::square")
    assert run.code == 0
    assert "x = 17/91" in run.out
    assert "found by a stored witness" in run.out
    recorded.lemmacheck("record", "claims")
    assert recorded.json(file)["witness"] == {"x": "17/91"}


def test_a_witness_follows_its_variable_to_a_new_name(recorded):
    recorded.edit("claims/book.py", "x", "y")
    run = recorded.lemmacheck("check", "claims/book.py::square")
    assert run.code == 0
    assert "found by a stored witness" in run.out


def test_a_repaired_claim_fails_until_it_is_recorded(recorded):
    recorded.write("claims/book.py", BOOK[BOOK.index("    @forall") :].replace("x**2 > 0", "x**2 >= 0"))
    run = recorded.lemmacheck("check", "claims", "--json", "out.json")
    assert run.code == 1
    assert "it was recorded as refuted, and is now proved" in run.out
    assert "run: lemmacheck record claims/book.py::square" in run.out
    assert [row["name"] for row in recorded.json("out.json")["claims"] if row["changed"]] == ["square"]
    assert recorded.lemmacheck("record", "claims/book.py::square").code == 0
    assert "No recorded claim is false." in recorded.read("reports/errata.md")
    assert len(ids(recorded)) == 4


def test_survived_and_proved_are_one_verdict_to_the_guard(recorded):
    recorded.edit(record_of(recorded, "theorem"), '"proved"', '"survived"')
    assert recorded.lemmacheck("check", "claims").code == 0
    assert "4 unchanged" in recorded.lemmacheck("record", "claims").out


def test_a_new_claim_and_a_copy_elsewhere_pass(recorded, tmp_path):
    recorded.write("claims/new.py", OTHER)
    shutil.copytree(recorded.root, tmp_path / "copy")
    assert recorded.python("-m", "lemmacheck", "check", str(tmp_path / "copy/claims")).code == 0
    (tmp_path / "copy/claims/book.py").unlink()
    assert "VANISHED  square" in recorded.python("-m", "lemmacheck", "check", str(tmp_path / "copy/claims")).out


@pytest.mark.parametrize("left", [None, "", "renamed"], ids=["deleted", "emptied", "renamed"])
def test_a_vanished_claim_fails_unless_a_subset_leaves_it_out(recorded, left):
    path = recorded.root / "claims/more/other.py"
    if left is None:
        path.unlink()
    else:
        path.write_text(left and path.read_text().replace("other", left))
    for paths in ("claims", "claims/more", "."):
        run = recorded.lemmacheck("check", paths)
        assert run.code == 1
        assert "VANISHED  other" in run.out
    assert recorded.lemmacheck("check", "claims/book.py").code == 0
    assert "removed  claims/more/other.py::other" in recorded.lemmacheck("record", "claims/more").out
    assert recorded.lemmacheck("check", "claims").code == 0


@pytest.mark.parametrize(("old", "new"), [("return n <= 9", "return n"), ("@forall", "1 / 0\n@forall")])
def test_a_claim_that_cannot_be_read_keeps_its_record(recorded, old, new):
    before = reports(recorded)
    recorded.edit("claims/more/other.py", old, new)
    run = recorded.lemmacheck("record", "claims")
    assert (run.code, reports(recorded)) == (2, before)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (None, lambda text: "", "is damaged"),
        (None, lambda text: "[]", "is damaged"),
        (None, lambda text: text.replace('"format": 2', '"format": 3'), "has format 3, from a newer lemmacheck"),
        ("square", lambda text: text[: len(text) // 2], "is damaged"),
        ("square", lambda text: "<<<<<<< HEAD\n" + text, "line 1 column 1"),
        ("theorem", lambda text: text.replace('"proved"', '"fine"'), "at claims/book.py::theorem: 'fine' is not"),
        ("square", lambda text: text.replace('"x": "0"', '"x": "zero"'), "x = zero is not made of numbers"),
        ("square", lambda text: text.replace('"source"', '"sauce"'), "'source' is missing"),
    ],
)
def test_a_damaged_or_newer_ledger_is_reported_and_left_alone(recorded, name, damage, message):
    file = record_of(recorded, name) if name else LEDGER
    recorded.write(file, damage(recorded.read(file)), header="")
    before = reports(recorded)
    for command in ("record", "check", "hunt"):
        run = recorded.lemmacheck(command, "claims/more")
        assert (run.code, reports(recorded)) == (2, before)
        assert message in run.out


def test_recorded_source_that_is_not_python_fails_its_claim(recorded):
    recorded.edit(record_of(recorded, "other"), "def other(n):", "def other(n:")
    run = recorded.lemmacheck("check", "claims")
    assert run.code == 1
    assert "the recorded source no longer runs: SyntaxError" in run.out
    assert "updated" in recorded.lemmacheck("record", "claims").out


def test_a_ledger_saved_on_windows_is_read_and_left_as_it_is(recorded):
    for path, data in reports(recorded).items():
        path.write_bytes(data.decode().replace("\n", "\r\n").encode("utf-8-sig"))
    before = reports(recorded)
    run = recorded.lemmacheck("check", "claims")
    assert run.code == 0 and "found by a stored witness" in run.out
    assert (recorded.lemmacheck("record", "claims").code, reports(recorded)) == (0, before)


def test_a_write_that_fails_leaves_the_old_ledger(recorded, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = reports(recorded)
    recorded.write("claims/new.py", OTHER)
    monkeypatch.setattr(os, "fsync", full)
    run = recorded.lemmacheck("record", "claims")
    assert (run.code, reports(recorded)) == (2, before)
    assert "No space left on device" in run.out


def test_the_errata_page_has_error_witness_and_repair_as_text(recorded):
    page = recorded.read("reports/errata.md")
    assert r"Fails at 0, see \<b\>\*this\*\</b\>. \# Not a heading" in page
    assert "- Witness: `x = 0`" in page
    assert "- Repair: `square_fixed` (proved)" in page
    assert "- Proofs that rest on `square`: `theorem` (proved)" in page
    recorded.lemmacheck("record", "claims/more")
    assert recorded.read("reports/errata.md") == page


def test_repairs_are_named_and_never_guessed(recorded):
    recorded.edit("claims/book.py", ', repair="square_fixed"', "")
    recorded.lemmacheck("record", "claims/book.py::square")
    assert "Repair" not in recorded.read("reports/errata.md")
    recorded.edit("claims/book.py", 'heading"', 'heading", repair=["theorem", "square_fixed"]')
    recorded.lemmacheck("record", "claims/book.py::square")
    assert "- Repair: `square_fixed` (proved), `theorem` (proved)\n" in recorded.read("reports/errata.md")
    recorded.edit("claims/book.py", '"theorem"', '"theorm"')
    run = recorded.lemmacheck("record", "claims/book.py::square")
    assert run.code == 2 and "names the repair theorm" in run.out


@pytest.mark.parametrize("stray", ["claims/pytest.ini", "claims/more/pytest.ini", "claims/more/pyproject.toml"])
def test_a_stray_ini_file_does_not_turn_the_guard_off(recorded, stray):
    recorded.edit("claims/more/other.py", "n <= 9", "n <= 10")
    recorded.write(stray, "", header="")
    for run in (recorded.lemmacheck("check", "claims/more"), recorded.pytest("claims/more")):
        assert run.code == 1 and "CHANGED  other" in run.out
    recorded.write("claims/more/new.py", OTHER)
    recorded.lemmacheck("record", "claims/more/new.py")
    assert "claims/more/new.py::other" in ids(recorded)


def test_a_project_inside_another_has_a_ledger_of_its_own(recorded):
    recorded.write("inner/claims/other.py", OTHER)
    recorded.lemmacheck("record", "inner")
    assert list(Guard(recorded.root / "inner").records) == ["claims/other.py::other"]


@pytest.mark.parametrize("lost", [["ledger.json"], ["ledger"], ["ledger.json", "ledger"], ["ledger.json", "errata.md"]])
def test_a_missing_ledger_fails_until_it_is_recorded_again(recorded, lost):
    before = reports(recorded)
    for path in (recorded.root / "reports" / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run = recorded.lemmacheck("check", "claims")
    assert run.code == 2 and "so the guard is off" in run.out
    assert recorded.lemmacheck("record", "claims").code == 0
    assert reports(recorded) == before


def test_under_pytest_a_missing_ledger_fails_and_an_unrecorded_claim_is_counted(recorded):
    (recorded.root / LEDGER).unlink()
    record_of(recorded, "other").unlink()
    run = recorded.pytest("claims")
    assert run.code == 1 and "so the guard is off" in run.out
    assert "1 claim is not recorded, so not guarded" in run.out


def test_records_at_the_same_time_lose_nothing(project):
    for k in range(3):
        project.write(f"claims/book{k}.py", BOOK)
    command = [sys.executable, "-m", "lemmacheck", "record"]
    runs = [subprocess.Popen([*command, f"claims/book{k}.py"], stdout=subprocess.DEVNULL) for k in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert len(ids(project)) == 9
    assert project.read("reports/errata.md").count("## `square`") == 3


def test_an_interrupted_record_keeps_what_it_finished(project, monkeypatch):
    def interrupted(claim, *args, **options):
        if claim.name == "theorem":
            raise KeyboardInterrupt
        return check(claim, *args, **options)

    monkeypatch.setattr("lemmacheck.project.runner.check", interrupted)
    project.write("claims/book.py", BOOK)
    assert project.lemmacheck("record", "claims").code == 130
    assert ids(project) == ["claims/book.py::square", "claims/book.py::square_fixed"]
    assert "## `square`" in project.read("reports/errata.md")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("start", [BOOK, OTHER, None], ids=["with errata", "without errata", "without a ledger"])
def test_branches_that_record_neighbouring_errata_merge_cleanly(project, start):
    def git(*args):
        identity = "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
        subprocess.run(["git", *identity, *args], check=True, capture_output=True)

    def commit():
        git("add", "-A")
        git("commit", "-m", "Record")

    false = '\n    @erratum("Known.")\n    @forall(x=reals())\n    def {}(x):\n        return x > 0\n'
    project.write("claims/book.py", (start or "") + false.format("new_a") + false.format("new_b"))
    for name in ("square", "square_fixed", "theorem", "other"):
        project.lemmacheck("record", f"claims/book.py::{name}")
    git("init", "-b", "main")
    commit()
    for name in ("new_a", "new_b"):
        git("switch", "-c", name, "main")
        project.lemmacheck("record", f"claims/book.py::{name}")
        commit()
    git("merge", "--no-edit", "new_a")
    merged = project.read("reports/errata.md")
    run = project.lemmacheck("check", "claims")
    assert run.code == 0 and "not recorded" not in run.out
    project.lemmacheck("record", "claims")
    page = project.read("reports/errata.md")
    assert sorted(filter(None, merged.splitlines())) == sorted(filter(None, page.splitlines()))


@pytest.fixture
def format1(project):
    """If these tests fail, ledgers that users have committed fail too. Do not record the fixture again."""
    shutil.copytree(FORMAT_1, project.root, dirs_exist_ok=True)
    (project.root / "claims/sample.py.txt").rename(project.root / "claims/sample.py")
    return project


def changed(project):
    guard = Guard(project.root)
    claims = project.claims("claims/sample.py")
    assert sorted(guard.records) == sorted(f"claims/sample.py::{name}" for name in claims)
    baselines = {claim: guard.baseline(claim) for claim in claims.values()}
    objections = {claim.name: stored.compare(claim, stored.record.verdict)[0] for claim, stored in baselines.items()}
    return {name: objection.splitlines()[2].strip() for name, objection in objections.items() if objection}


def test_a_ledger_of_format_1_opens_whole_and_keeps_guarding(format1):
    assert changed(format1) == {}
    run = format1.lemmacheck("check", "claims/sample.py::log_bound")
    assert run.code == 0 and "found by a stored witness" in run.out and "in a ledger of format 1" in run.out
    for old, new in [("np.sqrt(2)", "1.4"), ("n != 3", "n != 4"), ("2 * t", "2.000001 * t")]:
        format1.edit("claims/sample.py", old, new)
    assert changed(format1) == {
        "other_domains": "the domain of x has changed: this reads as before, but has other values",
        "entries": "the hypotheses have changed",
        "calculus": "the conclusion has changed",
    }


def test_format_1_does_not_depend_on_how_the_search_encodes_a_domain(format1, monkeypatch):
    def read(self, sizes, *args):
        answer = real(self, sizes, *args)
        if not isinstance(answer, Statement):
            return answer
        blank = dict.fromkeys(["raw", "decoded", "lo", "hi", "lo_open", "hi_open"])
        return replace(answer, variables=tuple(replace(v, **blank) for v in answer.variables))

    real = Reader.read
    monkeypatch.setattr(Reader, "read", read)
    assert changed(format1) == {}


def test_recording_some_claims_of_format_1_migrates_those_and_keeps_the_rest(format1):
    assert "migrated claims/sample.py::entries" in format1.lemmacheck("record", "claims/sample.py::entries").out
    assert format1.json(LEDGER) == {"format": 2, "tool": "lemmacheck"}
    assert "- Witness: `x = -3/4`" in format1.read("reports/errata.md")
    assert changed(format1) == {}
    format1.edit("claims/sample.py", "gt=-1", "gt=-0.9")
    assert changed(format1) == {"log_bound": "the domain of x has changed"}
    assert "1 updated, 3 migrated, 1 unchanged" in format1.lemmacheck("record", "claims", "--budget", "0.05").out
    assert all("source" in json.loads(path.read_text()) for path in format1.root.glob("reports/ledger/*.json"))
