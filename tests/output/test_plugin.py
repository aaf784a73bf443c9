"""The pytest plugin, in real pytest runs."""

import re
from xml.etree import ElementTree

import pytest

from lemmacheck import check

STEPS = """
    @erratum("Fails at 0.")
    @forall(x=reals(ge=-1, le=1))
    def slip(x):
        return x**2 > 0

    @forall(n=integers(ge=0, le=9))
    def fact(n):
        return n**2 >= n

    alias = fact
"""
THEOREM = """
    from claims.steps import fact, slip

    @uses(fact, slip)
    @forall(n=integers(ge=0, le=9))
    def theorem(n):
        return n + 1 > 0
"""
BOWL = """
    @forall(x=reals(shape=(4,)))
    def bowl(x):
        return x @ x + 1 >= root(lambda y: y - x.sum(), x.sum() - 1, x.sum() + 1)
"""
FAILING = """
    @forall(x=reals(gt=-1))
    def false(x):
        return np.log1p(x) >= x - x**2

    @forall(x=reals(ge=0, le=1))
    def undefined(x):
        return np.log(x) <= 0

    @forall(n=integers(ge=0, le=9))
    def vacuous(n):
        assume(n > 9)
        return n < 0

    @erratum("Not so.")
    @forall(n=integers(ge=0, le=9))
    def true_erratum(n):
        return n >= 0

    @forall(x=reals())
    def malformed(x):
        return x
"""


@pytest.fixture
def book(project):
    project.write("claims/steps.py", STEPS)
    project.write("claims/deep/theorem.py", THEOREM)
    return project


def summary(run):
    return re.search(r"= lemmacheck =+\n(.*?)\n=", run.out, re.DOTALL)[1].rstrip()


def failures(run):
    return sorted(re.findall(r"^FAILED \S+::(\w+)", run.out, re.MULTILINE))


def test_verdicts_become_outcomes_and_the_summary_is_the_same_under_xdist(book):
    book.write("claims/failing.py", FAILING)
    alone, spread = book.pytest("claims/"), book.pytest("claims/", "-n", "2", "--junitxml=out.xml")
    for run in (alone, spread):
        assert run.code == 1
        assert "5 failed, 2 passed, 1 xfailed" in run.out
        assert "REFUTED  false  failing.py:4" in run.out
        assert "remove @erratum" in run.out
        assert "site-packages" not in run.out
        assert "checking.py" not in run.out
    assert "rests on a false step (1):\n  theorem: rests on slip\nsurvives (2):" in summary(alone)
    assert summary(alone) == summary(spread)
    cases = {case.get("name"): case for case in ElementTree.parse("out.xml").iter("testcase")}
    assert len(cases) == 8
    assert "to keep it: @example" in cases["false"].find("failure").text
    assert cases["slip"].find("skipped").get("message") == "Fails at 0."
    assert cases["fact"].find("properties/property").attrib == {"name": "verdict", "value": "proved"}


def test_x_lf_and_k_choose_among_claims(book):
    book.write("claims/failing.py", FAILING)
    assert failures(book.pytest("claims/", "-x")) == ["false"]
    again = book.pytest("claims/", "--lf")
    assert failures(again) == ["false"]
    assert "passed" not in again.out
    subset = book.pytest("claims/", "-k", "theorem")
    assert subset.code == 0
    assert summary(subset).endswith("theorem: rests on slip")


def test_claims_come_from_test_modules_and_named_files_once_each(book):
    book.write("tests/test_mixed.py", STEPS + "\n    def test_plain():\n        assert fact(n=1)\n")
    book.write("claims/test_inside.py", STEPS)
    for folder in ("one", "two"):
        book.write(f"{folder}/lemmas.py", STEPS)
        book.write(f"claims/{folder}/same.py", STEPS)
    run = book.pytest("tests", "claims", "one/lemmas.py", "two/lemmas.py", "-q", "--collect-only")
    files = "tests/test_mixed claims/test_inside claims/steps one/lemmas two/lemmas claims/one/same claims/two/same"
    expected = [f"{file}.py::{name}" for file in files.split() for name in ("slip", "fact")]
    expected += ["tests/test_mixed.py::test_plain", "claims/deep/theorem.py::theorem"]
    assert sorted(line for line in run.out.splitlines() if "::" in line) == sorted(expected)
    assert "1 passed" in book.pytest("claims/deep/theorem.py::theorem").out


def test_a_file_that_cannot_be_imported_is_an_error_or_a_skip(book):
    book.write("claims/broken.py", "import no_such_module")
    book.write("claims/optional.py", "import pytest\npytest.importorskip('no_such_module')")
    run = book.pytest("claims/")
    assert "broken.py cannot be imported" in run.out
    assert "1 skipped, 1 error" in run.out


def test_the_seed_of_hypothesis_is_the_seed_of_the_search(project):
    project.write("claims/a.py", BOWL)
    bowl, out = project.claims("claims/a.py")["bowl"], project.pytest("claims", "-rP", "--hypothesis-seed=2").out
    assert str(check(bowl, seed=2)) in out
    assert str(check(bowl, seed=0)) not in out


def test_a_profile_of_hypothesis_sets_its_examples(project):
    project.write("claims/a.py", BOWL)
    profiles = "from hypothesis import settings\nsettings.register_profile('few', max_examples=7)"
    project.write("conftest.py", profiles, header="")
    options = "--hypothesis-profile=few", "--hypothesis-seed=any text", "--lemmacheck-hypothesis-only"
    assert "; 7 drawn by Hypothesis" in project.pytest("claims", "-rP", *options).out


def test_a_run_without_claims_is_untouched(book):
    book.lemmacheck("record", "claims")
    book.write("insurance/claims/payout.py", "raise SystemExit('not to be run')", header="")
    book.write("insurance/reports/ledger.json", "premiums", header="")
    test = """
        import sys

        def test_nothing_is_loaded():
            ours = {name for name in sys.modules if name.startswith(("lemmacheck", "numpy", "flint"))}
            last_names = {name.rpartition(".")[2] for name in ours}
            assert last_names == {"lemmacheck", "output", "pytest_plugin", "project", "discovery"}
    """
    book.write("insurance/claims/test_payout.py", test, header="")
    run = book.pytest("insurance", "insurance/claims", "-q")
    assert run.code == 0
    assert "lemmacheck" not in run.out


def test_a_bad_budget_is_a_usage_error(book):
    run = book.pytest("claims", "--lemmacheck-budget=-1")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "-1 is not a positive number of seconds" in run.out


def test_the_guard_fails_changed_and_vanished_claims_also_under_xdist(book):
    book.lemmacheck("record", "claims")
    book.edit("claims/steps.py", "ge=-1", "ge=-0.5")
    (book.root / "claims/deep/theorem.py").unlink()
    run = book.pytest("claims/", "-n", "2")
    assert failures(run) == ["slip", "theorem"]
    assert "the domain of x has changed" in run.out
    assert "claims/deep/theorem.py no longer exists" in run.out
    assert "found by a stored witness" in run.out
    assert failures(book.pytest("--lf")) == ["slip", "theorem"]


def test_subsets_do_not_trip_the_guard(book):
    book.lemmacheck("record", "claims")
    assert "1 passed, 1 xfailed" in book.pytest("claims", "--ignore=claims/deep").out
    (book.root / "claims/deep/theorem.py").unlink()
    assert book.pytest("claims", "-k", "fact").code == 0
    assert book.pytest("claims/steps.py").code == 0


def test_the_guard_needs_no_claim_to_be_left(book):
    book.lemmacheck("record", "claims")
    for name in ("claims/steps.py", "claims/deep/theorem.py"):
        book.write(name, "", header="")
    assert failures(book.pytest("claims")) == ["fact", "slip", "theorem"]


def test_a_damaged_ledger_fails_any_run_once(book):
    book.write("reports/ledger.json", "{", header="")
    run = book.pytest("claims", "-k", "fact")
    assert "reports/ledger.json is damaged" in run.out
    assert "1 failed, 1 passed" in run.out
