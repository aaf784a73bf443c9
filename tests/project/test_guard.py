"""What the regression guard takes for a change of meaning, and what for another wording of the same statement."""

import sys
import textwrap

import pytest

from benchmarks import guard_mutants
from lemmacheck.project import discovery
from lemmacheck.project.imports import beside
from lemmacheck.project.ledger.comparing import compare, is_reworded
from lemmacheck.project.ledger.slicing import slice_of

STEP = """
    SLACK = 2

    def moment(p, x):
        return p @ x**2

    @forall(
        T=integers(ge=2, le=12),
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
FILE = "claims/a.py"


def read(project):
    claim = [claim for _, claim in discovery.claims_in(discovery.imported(project.root / FILE))][-1]
    with beside(claim.module):
        return claim, slice_of(claim, project.root)


def said(project, stored):
    """What the guard says of the last claim of the file: "same", or "found" or "doubt" with its reasons."""
    claim, now = read(project)
    with beside(claim.module):
        change = None if now == stored else compare(stored, now, claim, project.root)
    return "\n".join(["found" if change.found else "doubt", *change.lines]) if change else "same"


def after(project, source, *edits):
    project.write(FILE, source)
    _, stored = read(project)
    for *file, old, new in edits:
        project.edit(*file or [FILE], old, new)
    return said(project, stored)


def scalar(body, top="", domain="reals(ge=0, le=1)"):
    return f"{top}\n@forall(x={domain})\ndef claim(x):\n{textwrap.indent(body, '    ')}\n"


def sized(body, top="", most=None):
    """With no `most`, only the source can show two versions to be the same."""
    declaration = f"@forall(T=integers(ge=1, le={most}), eta=reals(gt=0), x=lambda T: reals(ge=0, le=1, shape=(T,)))"
    return f"{top}\n{declaration}\ndef claim(T, eta, x):\n{textwrap.indent(body, '    ')}\n"


def short(value):
    return "" if not isinstance(value, str) or len(value) > 60 or "\n" in value else value


SUM = "return x.sum() <= T"
BOUND = "return x.sum() <= bound(T)"


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        (sized(f"assume(T <= MAX_T)\n{SUM}", "MAX_T = 1000"), "= 1000", "= 41", "T = 42, eta = "),
        (sized(f"assume(T not in SKIP)\n{SUM}", "SKIP = (7,)", 50), "(7,)", "tuple(range(4, 50))", "no longer is"),
        (
            scalar("return np.exp(x) <= 1 + x + x * x"),
            "x * x",
            "x * x + np.where(x > 0.9, 100, 0)",
            "now: 2.71828 <= 103",
        ),
        (scalar("return x * x <= np.where(x <= 0.9, x * x, 2)"), "0.9", "0.8", "<= 2"),
        (sized(BOUND, "def bound(T):\n    return T"), "return T", "return T * (1 if T <= 50 else 1000)", "at T = 51"),
        (sized(SUM, most=1000), SUM, f"if T > 501:\n        return True\n    {SUM}", "the conclusion has changed"),
        (sized(SUM, most=1000), SUM, f"if T > 501:\n        assume(x <= 0)\n    {SUM}", "it fails x <= 0"),
        (sized(SUM, most=300), SUM, f"if T * T == 20449:\n        return True\n    {SUM}", "at T = 143"),
        (
            scalar("return f(x) <= abs(x)", "def f(g):\n    return g", "reals()"),
            "return g",
            "return np.clip(g, -1e6, 1e6)",
            "1000000 <=",
        ),
        (scalar("return x <= 2"), "2", "2.0000000000000000000001", "<= 2.0000000000000000000001"),
        (sized(BOUND, "def bound(T, c=1):\n    return c * T"), "c=1", "c=2", "the conclusion has changed"),
        (STEP, "SLACK = 2", "SLACK = 2.000000002", "+ SLACK = 2.000000002"),
        (STEP, "np.log(1 - eta", "np.log(1.000000001 - eta", "the conclusion has changed"),
        (STEP, "p @ x**2", "p @ x**2 + 1e-20", "the conclusion has changed"),
        (STEP, "le=12", "le=11", "T = 12"),
        (STEP, "ge=2, le=8", "ge=3, le=8", "K = 2"),
        (STEP, "le=8", "le=9", "is now admissible"),
        (STEP, "gt=0, le=1", "gt=0, lt=1", "the domain of eta has changed"),
        (STEP, "ge=-1 / eta", "ge=-0.999999999999 / eta", "the domain of x has changed"),
        (STEP, "simplex(K)", "simplex(K, interior=True)", "the domain of p has changed"),
        (STEP, "le=K - 1", "le=K - 2", "the domain of i has changed"),
        (STEP, "mean = p @ x", "mean = p @ x; assume(T != 9)", "T = 9"),
        (STEP, "K != 6", "K != 7", "no longer is"),
        (STEP, "assume(x[i] <= 5)", "pass", "it failed x[i] <= 5"),
        (SIGNS, "200 * x", "200.0000002 * x", "the conclusion has changed"),
        (SIGNS, "z[0] < 3", "z[0] < 3.000000003", "< 3.000000003"),
        (SIGNS, "(y**2 >= -x)", "(y[1:] ** 2 >= -x)", "the conclusion has changed"),
        (SIGNS, "<= 2)", "<= 2.000000002)", "the conclusion has changed"),
        (SIGNS, "radius=2", "radius=1.9", "the domain of z has changed"),
        (SIGNS, "monotone(3)", "monotone(3, decreasing=True)", "the domain of s has changed"),
        (SIGNS, "x=reals(ge=0)", "x=integers(ge=0)", "the domain of x has changed"),
        (SIGNS, "50))\ndef signs(x, y, z, s, n", "50), c=reals())\ndef signs(x, y, z, s, n, c", "its variables"),
    ],
    ids=short,
)
def test_a_change_of_meaning_is_found_and_shown(project, source, old, new, message):
    answer = after(project, source, (old, new))
    assert answer.startswith("found") and message in answer


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (STEP, '"<=", -eta', '"<", -eta'),
        (STEP, "gt=0, le=1", "gt=1e-300, le=1"),
        (STEP, "ge=-1 / eta", "ge=-1 / eta, le=1e30"),
        (STEP, "mean = p @ x", "mean = p @ x; assume(eta != 0.123456)"),
        (STEP, ">= 0.1", ">= 0.1000000001"),
        (SIGNS, ">= 0) | (", ">= 0) & ("),
        (SIGNS, "(y**2 >= -x)", "np.any(y**2 >= -x)"),
        (SIGNS, "radius=2", "radius=1.999999999"),
        (scalar("return x + np.log(x) - np.log(x) <= 1"), "+ np.log(x) - np.log(x)", ""),
        (scalar("return x / x <= 1"), "x / x", "x * 0 + 1"),
        (sized(SUM), SUM, f"if T > 10**9:\n        return True\n    {SUM}"),
        (sized(SUM, most=10**6), SUM, f"if T % 99991 == 77777:\n        return True\n    {SUM}"),
        (
            "@forall(n=integers(ge=1, le=9))\ndef claim(n):\n    ok = sum(range(n)) <= n * n\n    return ok",
            "n * n",
            "n**3",
        ),
    ],
    ids=short,
)
def test_a_change_that_is_hard_to_show_still_fails(project, source, old, new):
    assert after(project, source, (old, new)) != "same"


def test_a_doubt_says_what_could_not_be_ruled_out_and_shows_the_edit(project):
    answer = after(project, sized(SUM), ("x.sum()", "sum(x[t] for t in range(T))"))
    assert answer.splitlines() == [
        "doubt",
        "T has no bound, so it cannot be read at all its sizes",
        "in claims.a:",
        "  -     return x.sum() <= T",
        "  +     return sum(x[t] for t in range(T)) <= T",
    ]


@pytest.mark.parametrize(
    ("source", "edits"),
    [
        (STEP, [("eta * T >= 0.1)\n    assume(x[i] <= 5", "(eta * T >= 0.1) & ~(x[i] > 5)")]),
        (STEP, [("    T=integers(ge=2, le=12),\n", ""), ("    eta=", "    T=integers(gt=1, lt=13),\n    eta=")]),
        (STEP, [("p @ x**2", "sum(w * v * v for w, v in zip(p, x))"), ("eta", "rate")]),
        (STEP, [("sum(1 / t for t in range(T - 1, T))", "1 / (T - 1)")]),
        (STEP, [("x[i]", "sum(x[k] for k in range(i, i + 1))"), ("ge=0, le=K - 1", "ge=0, lt=K")]),
        (SIGNS, [("(y**2 >= -x)", "all(-x <= v * v for v in y[::-1])")]),
        (SIGNS, [("((huber >= 0) | (z[0] < 3))", "~((z[0] >= 3) & (huber < 0))")]),
        (sized("return eta * x.max() <= T", most=40), [("eta * x.max()", "max(x[::-1]) * eta")]),
        (
            sized("return x.mean() <= 1", most=40),
            [("return x.mean()", "s = 0\n    for v in x:\n        s += v / T\n    return s")],
        ),
        (scalar("return integral(lambda t: x * (t + 1), 0, 1) <= 2"), [("x * (t + 1)", "x + t * x")]),
    ],
    ids=["merged", "domains", "helper", "no size", "new size", "all", "de Morgan", "max", "loop", "integral"],
)
def test_the_same_values_at_all_sizes_pass(project, source, edits):
    assert after(project, source, *edits) == "same"


HEDGE = """\
assume(eta <= 1)
assume(x >= 0.1)
w, total, plays = np.ones(2), 0, []
for t in range(T):
    total += w[0] / w.sum() * x[t]
    plays.append(w)
    w = w * np.exp(-eta * x[t])
return (total <= bound(T, eta) + x.sum()) & (len(plays) == T)"""
HEDGE_BOUND = "C = 2\ndef bound(T, eta):\n    return np.log(C) / eta + eta * T / 8"
LEARNER = """\
class Learner:
    def __init__(self):
        self.total = np.zeros(1)

    def step(self, loss):
        self.total += loss
        return self.total
"""
RUN = "learner = Learner()\nfor loss in x:\n    seen = learner.step(loss)\nreturn seen[0] <= T + eta * T"


@pytest.mark.parametrize(
    ("source", "edits"),
    [
        (sized(HEDGE, HEDGE_BOUND), edits)
        for edits in [
            [("for t in range(T):", "# Play.\n    for t in (\n        range( T )\n    ):"), ("0.1", "1e-1")],
            [("total", "suffered"), ("plays", "history"), ("for t", "for s"), ("[t]", "[s]")],
            [("eta", "rate"), ("bound", "limit"), ("C", "EXPERTS")],
            [("        total += w[0] / w.sum()", "        p = w[0] / w.sum()\n        total += p")],
            [
                ("    w, total", "    room = bound(T, eta) + x.sum()\n    w, total"),
                ("<= bound(T, eta) + x.sum()", "<= room"),
            ],
            [("np.log(C) / eta + eta * T / 8", "T * eta / 8 + np.log(2) / eta")],
            [("bound(T, eta) + x.sum()", "np.sum(x) + eta * T / 8 + np.log(C) / eta")],
            [("assume(eta <= 1)\n    assume(x >= 0.1)", "assume(0.1 <= x)\n    assume(1 >= eta)")],
            [("assume(eta <= 1)\n    assume(x >= 0.1)", "assume((x >= 0.1) & (eta <= 1))")],
            [
                (
                    "(total <= bound(T, eta) + x.sum()) & (len(plays) == T)",
                    "(T == len(plays)) & (x.sum() + bound(T, eta) >= total)",
                )
            ],
            [("T=integers(ge=1, le=None), eta=reals(gt=0)", "eta=reals(gt=0), T=integers(le=None, ge=1)")],
            [("import numpy as np", "import numpy as np\nfrom numpy import exp"), ("np.exp", "exp")],
            [("def bound(T, eta):", "def bound(T: int, eta: float) -> float:")],
        ]
    ]
    + [
        (sized(RUN, LEARNER), [("learner", "player"), ("seen", "last"), ("loss", "cost")]),
        (sized(RUN, LEARNER), [("learner = ", "slack = T * eta\n    learner = "), ("T + eta * T", "slack + T")]),
        (sized("return x.sum() <= f(T, eta)", "def f(T, e, c=2):\n    return c * T + e"), [("c * T + e", "e + T * c")]),
        (sized("return x @ x + x @ x <= 2 * T"), [("return x @ x + x @ x", "s = x @ x\n    return s + s")]),
        (sized("return sum(v * eta for v in x) <= T * eta"), [("v * eta for v", "eta * u for u")]),
    ],
)
def test_rewording_passes_at_unbounded_sizes_without_running_the_record(project, source, edits):
    project.write(FILE, source)
    _, stored = read(project)
    for old, new in edits:
        project.edit(FILE, old, new)
    assert is_reworded(stored, read(project)[1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a = np.zeros(T)\nb = np.zeros(T)\na[0] = 1", "a = np.zeros(T)\nb = a\na[0] = 1"),
        ("a, b = np.zeros(T), np.zeros(T)\na[0] = 1", "a = b = np.zeros(T)\na[0] = 1"),
        ("a = np.zeros(T)\nb = a + x\na[0] = 1", "a = np.zeros(T)\na[0] = 1\nb = a + x"),
        ("a = np.zeros(T)\nb = a[:]\na[0] = 1", "a = np.zeros(T)\nb = a[:] * 1\na[0] = 1"),
        ("a = x * 2\nb = a\na += 1", "a = x * 2\nb = a\na = a + 1"),
        ("y = x * 2\nx[0] = 0\nb = y", "x[0] = 0\nb = x * 2"),
        ("y = x * 2\nclear(x)\nb = y", "clear(x)\nb = x * 2"),
        ("a = x * 2\nb = a + 1\nnp.add(a, 1, out=a)", "a = x * 2\nnp.add(a, 1, out=a)\nb = a + 1"),
        ("z = np.zeros(T)\na = [z, z]\na[0][0] = 1\nb = a[1]", "a = [np.zeros(T), np.zeros(T)]\na[0][0] = 1\nb = a[1]"),
        (
            "z = np.zeros(T)\na = [z for _ in x]\na[0][0] = 1\nb = a[-1]",
            "a = [np.zeros(T) for _ in x]\na[0][0] = 1\nb = a[-1]",
        ),
        ("b = [eta] + [1]", "b = [1] + [eta]"),
        ("b = joined([eta], [1])", "b = joined([1], [eta])"),
        ("b = [eta, 1] * 2 * eta", "b = [eta, 1] * (2 * eta)"),
        ("b = (x > 0) + (x > 0.5) + x", "b = x + (x > 0) + (x > 0.5)"),
        ("g = (v for v in x)\nb = [sum(g) + sum(g)]", "b = [sum(v for v in x) + sum(v for v in x)]"),
        ("a = [1, 2]\nb = [a.pop() - a.pop()]", "a = [1, 2]\nc = a.pop()\nb = [a.pop() - c]"),
        ("c = 1\nf = lambda: c\nc = 2\nb = [f()]", "c = 1\nf = lambda: 1\nc = 2\nb = [f()]"),
        ("c = 1\nfor v in x:\n    b = [c]\n    c = v", "c = 1\nfor v in x:\n    b = [1]\n    c = v"),
        ("b = np.array([0, 0])\nb[0] = eta", "b = np.array([0, 0.0])\nb[0] = eta"),
        ("assume(x[1:] > 0)\nassume(eta < 1)\nb = x", "assume((x[1:] > 0) & (eta < 1))\nb = x"),
        (
            "assume(eta < 1)\nif T > 5:\n    return eta < 2\nb = x",
            "if T > 5:\n    return eta < 2\nassume(eta < 1)\nb = x",
        ),
        ("b = x\nsmall(eta)", "b = x"),
        ("c = small(eta)\nb = [c if T > 2 else 0]", "b = [small(eta) if T > 2 else 0]"),
        ("b = [minus(a=eta, c=T)]", "b = [minus(c=eta, a=T)]"),
        ("b = [eta / (T / x[0])]", "b = [eta * x[0] / T]"),
    ],
    ids=lambda text: text.replace("\n", "; "),
)
def test_what_only_looks_like_a_rewording_is_not_taken_for_one(project, old, new):
    helpers = (
        "def clear(y):\n    y[0] = 0\ndef joined(a, b):\n    return a + b\ndef minus(a, c, d=0):\n    return a - c\n"
    )
    helpers += "def small(eta):\n    assume(eta < 1)\n    return eta"
    slices = []
    for body in (old, new):
        project.write(FILE, sized(f"{body}\nreturn b[0] <= 9", helpers))
        slices.append(read(project)[1])
    assert is_reworded(slices[0], slices[0]) and not is_reworded(*slices)


BOOK = '''
from hypothesis import strategies as st

OTHER = 5
LIMITS = {"low": 0}

def unused(x):
    return x

def bound(T):
    """The bound."""
    return T + LIMITS["low"]

@forall(x=reals())
def step(x):
    return x <= x + OTHER

print(bound(3), LIMITS)

@uses(step)
@example(T=1, x=[0])
@forall(T=integers(ge=1), x=lambda T: reals(ge=0, le=1, shape=(T,), adversary=st.just([0.5] * T)))
def claim(T, x):
    """A docstring."""
    OTHER = 0
    return x.sum() <= bound(T) + OTHER

if __name__ == "__main__":
    LIMITS["low"] = 7
'''


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OTHER = 5", "OTHER = 6"),
        ("return x\n", "return -x\n"),
        ("x <= x + OTHER", "x < x + OTHER"),
        ("The bound.", "Le\n    majorant, \u00e9."),
        ("A docstring.", "Another."),
        ("bound(3)", "bound(4)"),
        ("x=[0]", "x=[1]"),
        ("@uses(step)", '@erratum("No.")'),
        ("0.5", "0.25"),
        ("= 7", "= 8"),
        ("def unused", "# A comment.\n\n\nimport math\ndef unused"),
    ],
)
def test_an_unrelated_edit_leaves_the_slice_as_it_is(project, old, new):
    project.write(FILE, BOOK)
    _, stored = read(project)
    project.edit(FILE, old, new)
    assert read(project)[1] == stored


def test_line_ends_and_a_byte_order_mark_leave_the_slice_as_it_is(project):
    path = project.write(FILE, BOOK)
    _, stored = read(project)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read(project)[1] == stored


@pytest.mark.parametrize(
    ("top", "files"),
    [
        ("CONFIG = {'c': 1}\nCONFIG.update(c=2)\ndef c():\n    return CONFIG['c']", {}),
        ("CONFIG = {'c': 1}\nalias = CONFIG\nalias['c'] = 2\ndef c():\n    return CONFIG['c']", {}),
        ("C = 1\ndef setup():\n    global C\n    C = 2\nsetup()\ndef c():\n    return C", {}),
        ("C = 1\nC += 2\ndef c():\n    return C", {}),
        ("C = [1]\ndef grow(row):\n    row[0] = 2\ngrow(C)\ndef c():\n    return C[0]", {}),
        (
            "import config, tune\ndef c():\n    return config.C",
            {"config": "C = 1", "tune": "import config\nconfig.C = 2"},
        ),
        (
            "import config, tune\ndef c():\n    return config.f()",
            {"config": "f = lambda: 1", "tune": "import config\nconfig.f = lambda: 2"},
        ),
        ("from helpers import *", {"helpers": "from deep import *\ndef c():\n    return C", "deep": "C = 2"}),
        (
            "import lib.inner\nc = lib.inner.c",
            {"lib/inner": "from .deep import C\ndef c():\n    return C", "lib/deep": "C = 2"},
        ),
        ("from lib import c", {"lib/__init__": "from . import deep\nc = deep.c", "lib/deep": "def c():\n    return 2"}),
        ("def c():\n    from late import C\n    return C", {"late": "C = 2"}),
        (
            "from importlib import import_module\nc = import_module('by_' + 'name').c",
            {"by_name": "def c():\n    return 2"},
        ),
        (
            "try:\n    from fast import c\nexcept ImportError:\n    from slow import c",
            {"slow": "def c():\n    return 2"},
        ),
        ("class A:\n    C = 2\nclass B(A):\n    def get(self):\n        return self.C\nc = B().get", {}),
        ("from dataclasses import dataclass\n@dataclass\nclass A:\n    C: int = 2\ndef c():\n    return A().C", {}),
        ("def twice(f):\n    return lambda: 2 * f()\n@twice\ndef c():\n    return 1", {}),
        ("def make(C):\n    return lambda: C\nc = make(2)", {}),
        ("from functools import cache\n@cache\ndef c(C=2):\n    return C", {}),
        (
            "TABLE = {}\ndef listed(f):\n    TABLE['f'] = f\n@listed\ndef f():\n    return 2\n"
            "def c():\n    return TABLE['f']()",
            {},
        ),
        ("C = 0.2 * 10\ndef c():\n    return C", {}),
    ],
    ids=lambda value: value.replace("\n", "; ")[:50] if isinstance(value, str) else "",
)
def test_a_constant_is_followed_wherever_it_comes_from(project, top, files):
    """Each case has one 2, and the record must run well enough to show the point where 3 differs from it."""
    for name, text in files.items():
        project.write(f"{name}.py", text, header="")
    file = next((f"{name}.py" for name, text in files.items() if "2" in text), FILE)
    answer = after(project, scalar("return x <= c()", top), (file, "2", "3"))
    assert answer.startswith("found\nthe conclusion has changed")


@pytest.mark.parametrize("folder", ["elsewhere", "env/site-packages"])
def test_a_helper_outside_the_project_is_followed(project, tmp_path, folder):
    helper = project.write(f"../{folder}/outsider.py", "def c():\n    return 2", header="")
    sys.path.append(str(helper.parent.resolve()))
    project.write(FILE, scalar("return x <= c()", "from outsider import c"))
    _, stored = read(project)
    helper.write_text("def c():\n    return 30")
    sys.modules.pop("outsider", None)
    answer = said(project, stored)
    sys.modules.pop("outsider", None)
    assert answer.startswith("found") and "in outsider:" in answer


@pytest.mark.parametrize(
    "source",
    [
        scalar("return x <= C", "C = int(os.environ['LIMIT'])"),
        scalar("return x <= C['c']", "C = json.loads((Path(__file__).parent / 'data.json').read_text())"),
        scalar("return x <= c()", "def c(C=int(os.environ['LIMIT'])):\n    return C"),
        scalar("return x <= A.C", "class A:\n    C = int(os.environ['LIMIT'])"),
        scalar("return x <= 9", domain="reals(le=int(os.environ['LIMIT']))"),
    ],
    ids=["environment", "file", "default", "class", "domain"],
)
def test_a_value_from_outside_the_source_is_watched(project, monkeypatch, source):
    def give(limit):
        monkeypatch.setenv("LIMIT", str(limit))
        project.write("claims/data.json", f'{{"c": {limit}}}', header="")

    give(2)
    project.write(FILE, f"import json, os\nfrom pathlib import Path\n{source}")
    _, stored = read(project)
    assert said(project, stored) == "same"
    give(3)
    answer = said(project, stored)
    assert answer.startswith("doubt\na value that it takes from outside its source has changed")
    assert "2" in answer.partition(" was ")[2] and "3" in answer.partition("and is now")[2]


def test_only_the_slice_of_a_record_is_run_and_only_if_the_source_leaves_a_doubt(project):
    top = "def note():\n    print('slice', file=open('log', 'a'))\n    return 2\n"
    top += "C = note()\nopen('log', 'a').write('rest ')"
    project.write(FILE, scalar("return x <= C", top))
    _, stored = read(project)
    for old, new, ran in [("x <= C", "C >= x", "rest"), ("C >= x", "C >= x + x - x", "rest slice")]:
        project.edit(FILE, old, new)
        (project.root / "log").unlink()
        assert said(project, stored) == "same"
        assert project.read("log").split() == ["slice", *ran.split()]


def test_no_random_change_to_the_casebook_slips_through(project):
    """benchmarks/guard_mutants.py does this for all of it."""
    guard_mutants.copy_of_the_casebook(project.root)
    files = [project.root / "claims/homework3/problem1_condition.py"]
    figures = guard_mutants.run(project.root, files, count=30, seed=1)
    assert (figures.slipped, figures.refused) == ([], [])
    assert sum(count for (_, outcome), count in figures.outcomes.items() if outcome == "found") >= 5
