"""The page: what it says, what its pictures shade, and the two ways to ask for it."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner

from lemmacheck import assume, chain, check, erratum, example, forall, integers, reals, simplex, uses
from lemmacheck.output.cli import main
from lemmacheck.output.report import figures, layout, maths
from lemmacheck.output.report.card import card
from lemmacheck.output.report.page import page
from lemmacheck.output.report.sections import Region, sections
from lemmacheck.project.runner import ClaimRun
from lemmacheck.trace.reader import Reader

CLAIMS = '''
import numpy as np
from lemmacheck import forall, reals, uses

@forall(x=reals(ge=0, le=1))
def holds(x):
    r"""$x^2 \\le x$"""
    return x**2 <= x

@forall(x=reals(ge=0))
def false_fact(x):
    return x**2 <= x

@uses(false_fact, holds)
@forall(x=reals(ge=0, le=1))
def theorem(x):
    return x**3 <= x
'''
MALFORMED = "from lemmacheck import forall, reals\n@forall(x=reals())\ndef forgetful(x):\n    x <= 1\n"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def verdicts(html):
    """Whether a short budget is enough for a proof depends on the machine."""
    cards = (attrs for tag, attrs in Parsed(html).tags if tag == "article")
    return [(attrs["id"].split("-")[0], attrs["data-verdict"].replace("proved", "survived")) for attrs in cards]


def run_of(claim):
    run = ClaimRun.of(claim, check(claim, budget=0.1))
    return replace(run, card=card(claim, run))


@pytest.mark.parametrize("latex", [r"\frac{a}{b}", r"\arg\min_i x_i", r"\begin{pmatrix}1 & 2\end{pmatrix}", "a<b"])
def test_latex_is_typeset(latex):
    tags = [tag for tag, _ in Parsed(maths.prose(f"So ${latex}$.")).tags]
    assert "math" in tags
    assert "code" not in tags


@pytest.mark.parametrize(
    "typed", [r"$\frac{a$", "$x^$", r"$\nosuch x$", r"$\left( x$", "$a}{b$", "$\frac12$", "$5 <b>"]
)
def test_latex_that_does_not_parse_is_shown_as_typed(typed):
    shown = Parsed(maths.prose(typed))
    assert shown.text == typed
    assert {tag for tag, _ in shown.tags} <= {"code"}


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<b>a</b>}",
        r"\text{&#x3C;b&#x3E;}",
        r"\href{page.html}{a}",
        r"\style{color:red}{a}",
        r'\hspace{1" id="a}',
    ],
)
def test_latex_carries_no_markup(latex):
    for tag, attrs in Parsed(maths.prose(f"${latex}$")).tags:
        assert tag in ("span", "code") or tag.startswith("m")
        assert not {"href", "style", "id"} & attrs.keys()


def test_dollars_that_are_not_maths():
    assert Parsed(maths.prose(r"It costs \$1 or \$2, as `$a$` says.")).text == "It costs $1 or $2, as $a$ says."


def pictured(claim, *, fails, **point):
    return sections(reader := Reader(claim), *reader.statement_at(point), fails=fails)


def test_the_failing_region_is_shaded_and_the_inadmissible_one_is_not():
    @forall(x=reals(ge=0, le=2), y=reals(ge=0, le=2))
    def disc(x, y):
        assume(x <= y + 1)
        return x**2 + y**2 <= 2

    line, plane = pictured(disc, fails=True, x="3/2", y=1)
    assert ((line.regions == Region.FAILS) == (line.grids[0] > 1)).all()
    x, y = np.meshgrid(*plane.grids, indexing="ij")
    truth = np.where(x > y + 1, Region.OUTSIDE, np.where(x**2 + y**2 > 2, Region.FAILS, Region.HOLDS))
    assert np.mean(plane.regions == truth) > 0.995
    assert not np.any((plane.regions == Region.FAILS) & (truth != Region.FAILS))


def test_rounding_noise_is_not_shaded():
    @forall(x=reals(gt=0, le=1))
    def noisy(x):
        return np.exp(x) - 1 - x >= x**2 / 2

    (line,) = pictured(noisy, fails=False, x="1e-40")
    assert set(line.regions) == {Region.HOLDS}
    assert np.nanmin(line.margins) > 0


def test_a_narrow_failure_is_magnified():
    @forall(x=reals(ge=0, le=1))
    def needle(x):
        return abs(x - 0.3) >= 1e-5

    (line,) = pictured(needle, fails=True, x="0.3")
    assert 0.03 < np.mean(line.regions == Region.FAILS) < 0.7


def test_a_distribution_is_moved_within_the_simplex():
    @forall(p=simplex(3))
    def spread(p):
        return p @ p >= 1 / 3

    (line,) = pictured(spread, fails=False, p=["1/3"] * 3)
    assert set(line.regions) == {Region.HOLDS}
    assert line.margins[-1] == pytest.approx(1 / 2)


def test_an_identity_does_not_hide_the_other_links():
    @forall(x=reals(ge=0, le=1))
    def mixed(x):
        return chain(np.exp(x) ** 2, "==", np.exp(2 * x), ">=", 1)

    (line,) = pictured(mixed, fails=False, x=0)
    known = np.isfinite(line.margins)
    assert line.margins[known] == pytest.approx(np.tanh(line.grids[0][known]))


def test_a_size_is_an_axis_too():
    @forall(T=integers(ge=1, le=9))
    def harmonic(T):
        return sum(1 / t for t in range(1, T + 1)) <= 2

    (line,) = pictured(harmonic, fails=True, T=4)
    assert list(line.grids[0][line.regions == Region.FAILS]) == [4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("x", [0, "1e-500", "-1e500", "1e149", 1 - Fraction(1, 10**40), 10**30])
@pytest.mark.parametrize("domain", [reals, integers])
def test_an_extreme_witness_is_drawn(domain, x):
    @example(x=x if domain is reals else round(Fraction(x)), y=1)
    @forall(x=domain(), y=reals(gt=0, le=1))
    def anywhere(x, y):
        return np.arctan(x) + 2 <= y / 4

    body = run_of(anywhere).card
    assert "could not be made" not in body
    assert "<svg" in body


@pytest.fixture
def trajectory():
    @example(T=8, loss=np.eye(2)[np.arange(8) % 2])
    @forall(T=integers(ge=1, le=8), loss=lambda T: reals(ge=0, le=1, shape=(T, 2)))
    def trajectory(T, loss):
        return chain(0, "<=", loss.sum(axis=0).min(), "<=", 3)

    return trajectory


def test_a_card_has_the_code_the_links_the_sequence_and_the_script(trajectory):
    text = Parsed(run_of(trajectory).card).text
    assert "def trajectory(T, loss):" in text
    assert re.search(r"1\s*<=\s*loss.sum\(axis=0\).min\(\)\s*4\s*\w+\s*2\s*<=\s*3\s*3\s*FALSE by 1", text)
    assert "The sequence loss at the witness" in text
    assert "left - right = 1.0" in text


def test_without_matplotlib_the_page_says_what_is_missing(trajectory, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    html = page([run_of(trajectory)], "claims", "")
    assert figures.NO_PICTURES in html
    assert "<figure" not in html
    assert "left - right = 1.0" in html


def test_a_counterexample_that_a_picture_meets_is_told():
    @forall(x=reals(ge=0, le=1))
    def missed(x):
        return x**2 <= 1 / 2

    @forall(x=reals(ge=0, le=1 / 2))
    def narrower(x):
        return x**2 <= 1 / 2

    result = replace(check(narrower, budget=0.1), name="missed")
    assert "which the search missed" in card(missed, ClaimRun.of(missed, result))


def test_a_step_outside_the_run_counts_as_false_if_it_is_an_erratum(trajectory):
    @uses(erratum("It is.")(trajectory))
    @forall(x=reals())
    def user(x):
        return x <= x + 1

    assert "rests on a false step: trajectory (not in this run)" in Parsed(page([run_of(user)], "", "")).text


def test_each_connected_part_is_laid_out_by_itself_without_overlap():
    arrows = ["ab", "ac", "bd", "cd", "ad", "de", "xy"]
    large, small = layout.parts({key: f"claim_{key * 9}" for key in "abcdexyz"}, map(tuple, arrows))
    boxes = {box.key: box for box in large.boxes}
    assert (set(boxes), len(large.arrows), {box.key for box in small.boxes}) == (set("abcde"), 6, {"x", "y"})
    assert all(boxes[a].x + boxes[a].width < boxes[b].x for a, b in arrows[:-1])
    assert all(a.x != b.x or abs(a.y - b.y) >= layout.HEIGHT for a, b in combinations(large.boxes, 2))
    assert all(box.x + box.width <= large.width and 0 < box.y < large.height for box in large.boxes)


def test_arrows_do_not_cross_where_they_need_not():
    (part,) = layout.parts({key: key for key in "abcxyzr"}, map(tuple, ["xr", "yr", "zr", "az", "by", "cx", "bx"]))
    y = {box.key: box.y for box in part.boxes}
    assert (y["a"] - y["b"]) * (y["z"] - y["y"]) > 0 < (y["c"] - y["b"]) * (y["x"] - y["y"])


def test_a_circle_of_arrows_is_still_drawn():
    (part,) = layout.parts({key: key for key in "abc"}, map(tuple, ["ab", "bc", "ca", "aa"]))
    assert (len(part.boxes), len(part.arrows)) == (3, 2)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "claims").mkdir()
    (tmp_path / "claims" / "paper.py").write_text(CLAIMS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def report(*args):
    return CliRunner().invoke(main, ["report", *args, "--budget", "0.1"], catch_exceptions=False)


def test_the_command_writes_errors_first(project):
    done = report("claims", "--out", "page.html")
    assert done.exit_code == 0
    assert re.fullmatch(r"Wrote page.html: 1 refuted, (2 survived|2 proved|1 survived, 1 proved)\n", done.output)
    html = (project / "page.html").read_text(encoding="utf-8")
    assert verdicts(html) == [("false_fact", "refuted"), ("holds", "survived"), ("theorem", "survived")]
    assert Parsed(html).text.count("Its proof rests on a false step: false_fact.") == 1
    addresses = [
        value for _, attrs in Parsed(html).tags for name, value in attrs.items() if re.search("href|src", name)
    ]
    assert all(address.startswith(("#", "data:")) for address in addresses)


def test_the_command_reports_what_it_cannot_read_and_goes_on(project):
    (project / "claims" / "malformed.py").write_text(MALFORMED)
    (project / "claims" / "broken.py").write_text("import lemmacheck\n1 / 0\n")
    assert report("claims", "--out", "page.html").exit_code == 2
    html = (project / "page.html").read_text(encoding="utf-8")
    assert [verdict for _, verdict in verdicts(html)] == ["error", "error", "refuted", "survived", "survived"]
    assert "ZeroDivisionError" in html
    assert "not a relation" in html


@pytest.mark.parametrize(
    "args",
    [
        ["claims"],
        ["nowhere", "--out", "page.html"],
        ["claims", "--out", "nowhere/page.html"],
        ["claims", "--out", "claims"],
        ["--out", "claims/paper.py", "claims"],
    ],
)
def test_bad_usage_writes_nothing(project, args):
    assert report(*args).exit_code == 2
    assert os.listdir(project) == ["claims"]
    assert (project / "claims" / "paper.py").read_text() == CLAIMS


def run_pytest(*args):
    command = [sys.executable, "-m", "pytest", "claims", "--lemmacheck-budget=0.1", *args]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_writes_the_page(project, workers):
    (project / "claims" / "malformed.py").write_text(MALFORMED)
    (project / "claims" / "broken.py").write_text("import lemmacheck\n1 / 0\n")
    done = run_pytest("-n", workers, "--continue-on-collection-errors", "--lemmacheck-report", "page.html")
    assert "2 failed, 2 passed" in done.stdout
    html = (project / "page.html").read_text(encoding="utf-8")
    assert [verdict for _, verdict in verdicts(html)] == ["error", "error", "refuted", "survived", "survived"]
    assert "Its proof rests on a false step: false_fact." in Parsed(html).text
    assert html.count('<div class="pictures">') == 3


@pytest.mark.parametrize("target", ["nowhere/page.html", "claims/paper.py"])
def test_pytest_refuses_a_bad_place_for_the_page_before_it_checks(project, target):
    done = run_pytest(f"--lemmacheck-report={target}")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "Name a file" in done.stderr


def test_a_plain_run_loads_nothing_of_the_report(project):
    (project / "conftest.py").write_text("import sys\ndef pytest_unconfigure():\n    print(*sys.modules)\n")
    loaded = set(run_pytest().stdout.splitlines()[-1].split())
    assert "lemmacheck.checks.check" in loaded
    assert not loaded & {"lemmacheck.output.report", "jinja2", "latex2mathml", "matplotlib"}
