"""The regression guard: what trips it, what does not, and what becomes of the files under reports/."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lemmacheck.ledger.meaning import changes, meaning_of
from lemmacheck.ledger.records import read_ledger

LEDGER = "reports/ledger.json"
FORMAT_1 = Path(__file__).parent / "fixtures" / "format1"

STEP = """
    SLACK = 2

    def moment(p, x):
        return p @ x**2

    @forall(
        T=integers(ge=2, le=300),
        K=integers(ge=2, le=8),
        p=lambda K: simplex(K),
        eta=reals(gt=0, le=1),
        x=lambda K, eta: reals(ge=-1 / eta, shape=(K,)),
        i=lambda K: integers(ge=0, le=K - 1),
    )
    def step(T, K, p, eta, x, i):
        assume(eta * T >= 0.1)
        assume(x[i] <= 5)
        assume(K != 6)
        mean = p @ x
        return chain(
            np.log(p @ np.exp(-eta * x)),
            "<=", np.log(1 - eta * mean + eta**2 * moment(p, x)),
            "<=", -eta * mean + SLACK * eta**2 * moment(p, x) + sum(1 / t for t in range(T - 1, T)),
        )
"""
SIGNS = """
    @forall(x=reals(ge=0), y=reals(shape=(3,)), z=ball(2, radius=2), s=monotone(3), n=integers(ge=1, le=50))
    def signs(x, y, z, s, n):
        huber = np.where(x > 100, 200 * x, x**2)
        return (y**2 >= -x) & ((huber >= 0) | (z[0] < 3)) & (sum(1 / t**2 for t in range(1, n + 1)) <= 2)
"""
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


def differences(project, source, *edits):
    project.write("claim.py", source)
    (claim,) = project.claims("claim.py").values()
    recorded = meaning_of(claim, None)
    for old, new in edits:
        project.edit("claim.py", old, new)
    (claim,) = project.claims("claim.py").values()
    return "\n".join(changes(claim, recorded))


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        (STEP, "SLACK = 2", "SLACK = 2.000000002", "conclusion has changed: this reads as before"),
        (STEP, "np.log(1 - eta", "np.log(1.000000001 - eta", "now: np.log(p @ np.exp(-eta * x)) <= np.log(1.0000"),
        (STEP, "p @ x**2", "p @ x**2 + 1e-20", "conclusion has changed"),
        (STEP, '"<=", -eta', '"<", -eta', "conclusion has changed"),
        (STEP, "le=300", "le=299", "domain of T has changed"),
        (STEP, "ge=2, le=8", "ge=3, le=8", "no longer holds K = 2"),
        (STEP, "le=8", "le=9", "domain of K has changed"),
        (STEP, "gt=0, le=1", "gt=1e-300, le=1", "domain of eta has changed"),
        (STEP, "gt=0, le=1", "gt=0, lt=1", "was: eta > 0, eta <= 1"),
        (STEP, "ge=-1 / eta", "ge=-0.999999999999 / eta", "domain of x has changed"),
        (STEP, "ge=-1 / eta", "ge=-1 / eta, le=1e30", "domain of x has changed"),
        (STEP, "simplex(K)", "simplex(K, interior=True)", "domain of p has changed"),
        (STEP, "le=K - 1", "le=K - 2", "domain of i has changed"),
        (STEP, "mean = p @ x", "mean = p @ x; assume(eta != 0.123456)", "new: eta != 0.123456"),
        (STEP, "mean = p @ x", "mean = p @ x; assume(T != 217)", "new: T != 217"),
        (STEP, "K != 6", "K != 7", "hypotheses have changed"),
        (STEP, "K != 6", "K > 2", "no longer met at"),
        (STEP, ">= 0.1", ">= 0.1000000001", "hypotheses have changed"),
        (STEP, "assume(x[i] <= 5)", "pass", "gone: x[i] <= 5"),
        (SIGNS, "200 * x", "200.0000002 * x", "conclusion has changed"),
        (SIGNS, "z[0] < 3", "z[0] < 3.000000003", "conclusion has changed"),
        (SIGNS, ">= 0) | (", ">= 0) & (", "conclusion has changed"),
        (SIGNS, "(y**2 >= -x)", "np.any(y**2 >= -x)", "conclusion has changed"),
        (SIGNS, "(y**2 >= -x)", "(y[1:] ** 2 >= -x)", "conclusion has changed"),
        (SIGNS, "<= 2)", "<= 2.000000002)", "conclusion has changed"),
        (SIGNS, "radius=2", "radius=1.999999999", "domain of z has changed"),
        (SIGNS, "monotone(3)", "monotone(3, decreasing=True)", "domain of s has changed"),
        (SIGNS, "x=reals(ge=0)", "x=integers(ge=0)", "domain of x has changed"),
        (SIGNS, "le=50))\ndef signs(x, y, z, s, n", "le=50), c=reals())\ndef signs(x, y, z, s, n, c", "its variables"),
    ],
    ids=lambda value: "" if len(value) > 100 else value,
)
def test_a_change_of_meaning_is_named(project, source, old, new, message):
    assert message in differences(project, source, (old, new))


@pytest.mark.parametrize(
    ("source", "edits"),
    [
        (STEP, [("mean", "average"), ("SLACK", "C"), ("    assume(x", "\n    # A comment.\n    assume(  x")]),
        (STEP, [("eta", "rate")]),
        (STEP, [("    assume(eta * T >= 0.1)\n", ""), ("K != 6)", "(6 != K))\n    assume(1 / 10 <= T * eta)")]),
        (STEP, [("eta * T >= 0.1)\n    assume(x[i] <= 5", "(eta * T >= 0.1) & ~(x[i] > 5)")]),
        (STEP, [("    T=integers(ge=2, le=300),\n", ""), ("    eta=", "    T=integers(gt=1, lt=301),\n    eta=")]),
        (STEP, [("p @ x**2", "sum(w * np.exp(np.log(v * v)) for w, v in zip(p, x))")]),
        (STEP, [("sum(1 / t for t in range(T - 1, T))", "1 / (T - 1)")]),
        (STEP, [("x[i]", "sum(x[k] for k in range(i, i + 1))")]),
        (SIGNS, [("(y**2 >= -x)", "all(-x <= v * v for v in y[::-1])")]),
        (SIGNS, [("((huber >= 0) | (z[0] < 3))", "~((z[0] >= 3) & (huber < 0))")]),
    ],
    ids=["names", "variable", "order", "merged", "domains", "helper", "no size", "new size", "loop", "de Morgan"],
)
def test_rewording_changes_nothing(project, source, edits):
    assert differences(project, source, *edits) == ""


def test_a_side_that_only_a_thin_set_gives_a_value_is_measured_there(project):
    source = """
        @forall(x=reals())
        def thin(x):
            assume((x > 777) & (x < 777.001))
            return np.sqrt((x - 777) * (777.001 - x)) <= 1
    """
    project.write("claims/a.py", source)
    assert project.lemmacheck("record", "claims").code == 0
    project.edit("claims/a.py", "np.sqrt(", "0.5 * np.sqrt(")
    assert "conclusion has changed" in project.lemmacheck("check", "claims").out


def test_a_long_horizon_takes_little_room(project):
    source = """
        @forall(T=integers(ge=465, le=465), loss=lambda T: reals(ge=0, le=1, shape=(T, 4)))
        def long(T, loss):
            return loss.sum() <= 4 * T
    """
    project.write("claims/a.py", source)
    assert project.lemmacheck("record", "claims").code == 0
    assert len(project.read(LEDGER)) < 1000
    project.edit("claims/a.py", "loss.sum()", "loss[:-1].sum()")
    assert changes(project.claims("claims/a.py")["long"], read_ledger(project.root)["claims/a.py::long"].meaning)


def test_a_ledger_of_format_1_still_describes_its_claims(project):
    """If this fails, ledgers that users have committed fail too. Do not record the fixture again."""
    shutil.copytree(FORMAT_1, project.root, dirs_exist_ok=True)
    (project.root / "claims/sample.py.txt").rename(project.root / "claims/sample.py")
    records, claims = read_ledger(project.root), project.claims("claims/sample.py")
    assert set(records) == {f"claims/sample.py::{name}" for name in claims}
    for name, claim in claims.items():
        assert changes(claim, records[f"claims/sample.py::{name}"].meaning) == [], name
    assert claims["log_bound"](**records["claims/sample.py::log_bound"].witness).outcome == "violated"


@pytest.fixture
def recorded(project):
    project.write("claims/book.py", BOOK)
    project.write("claims/more/other.py", OTHER)
    assert project.lemmacheck("record", "claims").code == 0
    return project


def test_recording_again_changes_no_byte(recorded):
    before = recorded.read(LEDGER), recorded.read("reports/errata.md")
    recorded.edit("claims/book.py", "x**2 > 0", "0 < x * x")
    run = recorded.lemmacheck("record", "claims", "--seed", "7")
    assert (run.code, recorded.read(LEDGER), recorded.read("reports/errata.md")) == (0, *before)
    assert sorted(os.listdir("reports")) == ["errata.md", "ledger.json"]


def test_a_stored_witness_is_tried_first_and_kept(recorded):
    recorded.edit("claims/book.py", "x**2 > 0", "x**2 > 0.5")
    recorded.lemmacheck("record", "claims")
    ledger = recorded.json(LEDGER)
    ledger["claims"]["claims/book.py::square"]["witness"] = {"x": "17/91"}
    recorded.write(LEDGER, json.dumps(ledger), header="")
    run = recorded.lemmacheck("check", "claims/book.py::square")
    assert run.code == 0
    assert "x = 17/91" in run.out
    assert "found by a stored witness" in run.out
    recorded.lemmacheck("record", "claims")
    assert recorded.json(LEDGER)["claims"]["claims/book.py::square"]["witness"] == {"x": "17/91"}


def test_a_witness_follows_its_variable_to_a_new_name(recorded):
    recorded.edit("claims/book.py", "x", "y")
    run = recorded.lemmacheck("check", "claims/book.py::square")
    assert run.code == 0
    assert "found by a stored witness" in run.out


def test_a_repaired_claim_fails_until_it_is_recorded(recorded):
    recorded.write("claims/book.py", BOOK[BOOK.index("    @forall") :].replace("x**2 > 0", "x**2 >= 0"))
    run = recorded.lemmacheck("check", "claims", "--json", "out.json")
    assert run.code == 1
    assert "it was recorded as refuted, and is now survived" in run.out
    assert "run: lemmacheck record claims/book.py::square" in run.out
    assert [row["name"] for row in recorded.json("out.json")["claims"] if row["changed"]] == ["square"]
    assert recorded.lemmacheck("record", "claims/book.py::square").code == 0
    assert "No recorded claim is false." in recorded.read("reports/errata.md")
    assert len(recorded.json(LEDGER)["claims"]) == 4


def test_survived_and_proved_are_one_verdict_to_the_guard(recorded):
    recorded.edit(LEDGER, '"proved"', '"survived"')
    before = recorded.read(LEDGER)
    assert recorded.lemmacheck("check", "claims").code == 0
    recorded.lemmacheck("record", "claims")
    assert recorded.read(LEDGER) == before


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
    before = recorded.read(LEDGER)
    recorded.edit("claims/more/other.py", old, new)
    run = recorded.lemmacheck("record", "claims")
    assert (run.code, recorded.read(LEDGER)) == (2, before)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: "<<<<<<< HEAD\n" + text, "line 1 column 1"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2, from a newer lemmacheck"),
        (lambda text: text.replace('"proved"', '"fine"'), "at claims/book.py::square_fixed: 'fine' is not"),
        (lambda text: text.replace('"x": "0"', '"x": "zero"'), "x = zero is not made of numbers"),
        (lambda text: text.replace('"points"', '"pints"'), "'points' is missing"),
    ],
)
def test_a_damaged_or_newer_ledger_is_reported_and_left_alone(recorded, damage, message):
    recorded.write(LEDGER, text := damage(recorded.read(LEDGER)), header="")
    for command in ("record", "check", "hunt"):
        run = recorded.lemmacheck(command, "claims/more")
        assert (run.code, recorded.read(LEDGER)) == (2, text)
        assert message in run.out


def test_a_ledger_saved_on_windows_is_read(recorded):
    (recorded.root / LEDGER).write_bytes(recorded.read(LEDGER).replace("\n", "\r\n").encode("utf-8-sig"))
    assert "found by a stored witness" in recorded.lemmacheck("check", "claims").out


def test_a_write_that_fails_leaves_the_old_ledger(recorded, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = recorded.read(LEDGER)
    recorded.write("claims/new.py", OTHER)
    monkeypatch.setattr(os, "fsync", full)
    run = recorded.lemmacheck("record", "claims")
    assert (run.code, recorded.read(LEDGER)) == (2, before)
    assert "No space left on device" in run.out
    assert sorted(os.listdir("reports")) == ["errata.md", "ledger.json"]


def test_the_errata_page_has_error_witness_and_repair_as_text(recorded):
    page = recorded.read("reports/errata.md")
    assert r"Fails at 0, see \<b\>\*this\*\</b\>. \# Not a heading" in page
    assert "- Witness: `x = 0`" in page
    assert "- Repair: `square_fixed` (proved)" in page
    assert "- Proofs that rest on it: `theorem` (proved)" in page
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
