"""What a claim takes from its module, from other modules and from earlier runs."""

import importlib
import sys
import textwrap
from fractions import Fraction

import pytest

from lemmacheck import ClaimError, check

PRELUDE = "import numpy as np\nfrom lemmacheck import *\n"
CONSTANTS = """
import numpy as np
NEARLY_ONE = 1 - 1e-17
GRID = np.linspace(0, 1, 4)
def shrink(x, by=1 - 1e-17):
    return x * by * NEARLY_ONE
"""
BELOW_ONE = """
@forall(x=reals(ge=1, le=2))
def claim(x):
    return {} * x < x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "its_constants.py").write_text(CONSTANTS)

    def load(text):
        (tmp_path / "its_claims.py").write_text(PRELUDE + textwrap.dedent(text))
        importlib.invalidate_caches()
        return importlib.import_module("its_claims")

    yield load
    for name in ("its_claims", "its_constants"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("setup", "number"),
    [
        ("C = 1 - 1e-17", "C"),
        ("A, B = 1e-17, 1.0\nC: float = B - A", "C"),
        ("from its_constants import *", "NEARLY_ONE"),
        ("from its_constants import NEARLY_ONE as C, GRID", "C * GRID[1] * 3"),
        ("import its_constants as k", "k.NEARLY_ONE"),
        ("from its_constants import shrink", "shrink(1)"),
        ("from numpy import *", "(1 - exp(-20 * pi))"),
        ("C = {'rates': [1 - 1e-17]}", "C['rates'][0]"),
        ("class Config:\n    c = 1 - 1e-17", "Config.c"),
        ("class Config:\n    def __init__(self):\n        self.c = 1 - 1e-17\nC = Config()", "C.c"),
        ("import functools, operator\nf = functools.partial(operator.mul, 1 - 1e-17)", "f(1)"),
        ("C = exact('0.99999999999999999999')", "C"),
        ("C = int(0.3 / 0.1)", "3 / (C + 0.5)"),
        ("C = 0.1 + 0.2 == 0.3", "(0 if C else 2)"),
        ("def steps(h):\n    return int(0.3 / h)\nC = steps(0.1)", "3 / (C + 0.5)"),
        ("def steps(h):\n    return int(0.3 / h)\nC = {'T': [steps(0.1)]}", "3 / (C['T'][0] + 0.5)"),
        ("def steps(n=int(0.3 / 0.1)):\n    return n", "3 / (steps() + 0.5)"),
        ("class Config:\n    T = int(0.3 / 0.1)", "3 / (Config().T + 0.5)"),
        ("C = range(int(0.3 / 0.1))", "3 / (len(C) + 0.5)"),
        ("C = {'rate': 1 - 1e-17, 'loss': lambda z: z * z}", "C['loss'](C['rate'])"),
        ("class Config:\n    c = 1 - 1e-17", "getattr(Config, 'c')"),
        ("def f(a, b=2):\n    return a / b\nf.__defaults__ = (1, 3)", "f()"),
        ("import statistics\nC = statistics.mode([2, 2])", "1 / C"),
        ("class Scale:\n    def __mul__(self, x):\n        return (0.1 + 0.2 != 0.3) * x\nC = Scale()", "C"),
    ],
)
def test_a_constant_is_made_again_exactly(load, setup, number):
    assert load(setup + BELOW_ONE.format(number)).claim(x=1).outcome == "holds"


@pytest.mark.parametrize(
    ("setup", "number"),
    [
        ("C = 1.0\nC -= 1e-17", "C"),
        ("C = 1.0\nif True:\n    C = 1 - 1e-17", "C"),
        ("NEARLY_ONE = 1.0\nfrom its_constants import *", "NEARLY_ONE"),
        ("C = np.ones(2)\nC[0] = 1 - 1e-17", "C[0]"),
        ("C = np.ones(2)\nC.fill(0.5)", "C[0]"),
        ("C = [1.0]\nC.append(0.1)", "(0.1 not in C)"),
        ("C = 1.0\ndef lower():\n    global C\n    C -= 1e-17\nlower()", "C"),
        ("N = 2\nC = 1 / N\nN = 1", "C"),
        ("import its_constants as k\nk.NEARLY_ONE = 1.0", "k.NEARLY_ONE"),
        ("import its_constants as k\nk.NEARLY_ONE = 1.0", "k.shrink(1, 1)"),
        ("class Config:\n    c = 1.0\nConfig.c = 1 - 1e-17", "Config.c"),
        ("C = {'c': 0.5, 'f': abs}\ndict.update(C, f=round)", "C['f'](C['c'])"),
        ("C = {'c': 1.0}\nC.update(c=1 - 1e-17)", "C['c']"),
        ("C = {'c': 0.5, 'f': lambda z: z}\nD = C\nD['f'] = lambda z: 9 * z", "C['f'](C['c'])"),
        ("import types\nC = types.SimpleNamespace(c=0.5, on=None)\nsetattr(C, 'on', abs)", "C.c"),
        ("import functools\ndef f(c): return c\nC = functools.partial(f, 0.5)\ndef f(c): return -c", "C()"),
        ("import dataclasses\nK = dataclasses.make_dataclass('K', 'c')\nC = 0\nC = K(0.1)", "(K(0.1) != C)"),
        ("import sys", "(1 - sys.float_info.epsilon)"),
        ("C = np.random.default_rng(0).random()", "C"),
    ],
)
def test_a_float_whose_history_is_hidden_is_refused(load, setup, number):
    with pytest.raises(ClaimError, match=r"(?s)its_\w+.py:\d+: .*exact\("):
        check(load(setup + BELOW_ONE.format(number)).claim)


@pytest.mark.parametrize(
    ("setup", "step"),
    [
        ("CALLS = [0]", "CALLS[0] += 1"),
        ("LOG = []", "LOG.append(x)"),
        ("LOG = {'gaps': [0.5]}", "LOG['gaps'].append(x)"),
        ("W = np.ones(2)", "W.fill(x)"),
        ("W = [np.ones(2)]", "W[0] *= x"),
        ("W = [np.arange(2)]\nW.reverse()", "for w in W: w += 1"),
        ("def helper(seen=[]):\n    seen.append(1)", "helper()"),
        ("class A:\n    seen = []", "A().seen.append(x)"),
        ("class A:\n    n = 0\na = A()", "a.n += 1"),
        ("def helper(): pass\nhelper.calls = 0", "helper.calls += 1"),
        ("N = 0", "global N"),
        ("LOG = []\npush = LOG.append", "push(x)"),
        ("import collections\nSEEN = collections.defaultdict(int)", "SEEN[1]"),
        ("TOTAL = np.zeros(())", "total = TOTAL; total += x"),
        ("import itertools\nCOUNTER = itertools.count()", "next(COUNTER)"),
    ],
)
def test_state_between_runs_is_refused(load, setup, step):
    module = load(f"{setup}\n@forall(x=reals())\ndef claim(x):\n    {step}\n    return x <= x\n")
    with pytest.raises(ClaimError, match=r"its_claims.py:\d+: .*(outside the claim|variables|may not change)"):
        check(module.claim)


def test_a_stale_cache_is_refused(load):
    setup = "import functools\nN = 1\n@functools.cache\ndef f(k):\n    return k * N\nf(2)\nN = 0"
    module = load(setup + BELOW_ONE.format("f(2)"))
    with pytest.raises(ClaimError, match=r"f.cache_clear\(\)"):
        check(module.claim)
    module.f.cache_clear()
    assert module.claim(x=1).outcome == "holds"


def test_a_spoiled_integer_that_cannot_be_made_again_is_refused(load):
    with pytest.raises(ClaimError, match="something else on floats"):
        check(load("C = 1\nC += int(0.3 / 0.1)" + BELOW_ONE.format("C")).claim)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return x > 0 or x < 0", "return x > 0 and x < 0"),
        (
            "for k in (1, 2):\n        y = x\n        x -= 1\n    return x < 0",
            "for k in (1, 2):\n        y = x\n    x -= 1\n    return x < 0",
        ),
        ("return x is not None", "return x is None"),
        ("return 0.1 * x <= 0.1", "return 0.10000000000000000001 * x <= 0.1"),
    ],
)
def test_a_helper_that_is_edited_and_reloaded_is_read_anew(load, tmp_path, monkeypatch, before, after):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    helper = tmp_path / "its_constants.py"
    helper.write_text(f"def holds(x):\n    {before}\n")
    module = load("import its_constants as k\n@forall(x=reals())\ndef claim(x):\n    return k.holds(x)\n")
    assert module.claim(x=1).outcome == "holds"
    helper.write_text(f"def holds(x):\n    {after}\n")
    importlib.reload(module.k)
    assert module.claim(x=1).outcome == "violated"


def test_python_without_columns_is_told_the_remedy(project, monkeypatch):
    monkeypatch.setenv("PYTHONNODEBUGRANGES", "1")
    project.write("its.py", BELOW_ONE.format(0) + "check(claim)")
    assert "Unset PYTHONNODEBUGRANGES" in project.python("-B", "its.py").out


def test_a_domain_keeps_the_values_that_names_had_at_forall(load):
    module = load("""
        claims = []
        for n in (1, 2):
            @forall(x=reals(ge=0, le=n), y=lambda x, n=n: reals(ge=0, le=n))
            def claim(x, y):
                return x + y <= 2
            claims.append(claim)
    """)
    assert [check(claim).verdict for claim in module.claims] == ["proved", "refuted"]


def test_a_domain_that_can_no_longer_be_made_again_is_refused(load):
    module = load("""
        TOP = [1]
        @forall(x=reals(le=TOP[0]))
        def claim(x):
            return x <= 1
        TOP[0] = 2
    """)
    with pytest.raises(ClaimError, match="no longer gives"):
        check(module.claim)


def test_a_factory_of_claims(load):
    module = load("""
        def bounded_by(top):
            share = 1 / 3
            @forall(x=reals(ge=0, le=top))
            def claim(x):
                return 3 * share * x < top
            return claim
    """)
    assert check(module.bounded_by(exact_top := Fraction(2, 7))).witness == {"x": exact_top}


@pytest.mark.parametrize(
    "head",
    [
        "@forall",
        "@forall(reals())",
        "@forall(x=3)",
        "@forall(y=reals())",
        "@forall(x=reals)",
        "@forall(x=reals(0, 1))",
        "@forall(x=reals(min=0))",
        "@forall(x=reals(ge='a'))",
        "@forall(x=reals(ge=np.nan))",
        "@forall(x=reals(shape=-1))",
        "@forall(x=reals(shape=2.5))",
        "@forall(x=simplex())",
        "@forall(x=reals(ge=exact('a tenth')))",
        "@example\n@forall(x=reals())",
        "@example(y=1)\n@forall(x=reals())",
        "@erratum\n@forall(x=reals())",
        "@uses('another')\n@forall(x=reals())",
        "@uses\n@forall(x=reals())",
        "@forall(x=reals())\n@forall(x=reals())",
        "@example(x=1)",
    ],
)
def test_a_malformed_claim_imports_and_check_refuses_it(load, head):
    module = load(f"{head}\ndef claim(x):\n    return x <= x\n")
    with pytest.raises(ClaimError):
        check(module.claim)
