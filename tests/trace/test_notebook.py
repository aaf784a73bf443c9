"""Claims in the cells of a real IPython kernel."""

import pytest
from jupyter_client.manager import start_new_kernel

CLAIM = """
@forall(x=reals(ge=0, le=TOP, shape=(2,)))
def small(x):
    return scaled(x.sum()) <= 0.6
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run a cell, and give what it displays or the error that it raises."""
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        manager, client = start_new_kernel(cwd=str(folder))

    def run(cell):
        shown = []
        reply = client.execute_interactive(
            cell, timeout=300, output_hook=lambda message: shown.append(message["content"])
        )
        if reply["content"]["status"] == "error":
            return f"{reply['content']['ename']}: {reply['content']['evalue']}"
        return "".join(part["data"]["text/plain"] for part in shown if "data" in part)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture(autouse=True)
def cells(run):
    assert run("import numpy as np\nfrom lemmacheck import check, forall, reals") == ""
    assert run("%config Completer.use_jedi = False\nRATE = 0.1 + 0.2\nTOP = 1") == ""
    assert run("def scaled(x):\n    return RATE * x") == ""
    assert run(CLAIM) == ""


def test_constants_of_other_cells_are_exact(run):
    assert run("small(x=[1, 1]).outcome == 'holds'") == "True"


def test_a_claim_at_a_point_shows_both_sides(run):
    shown = run("small(x=[1, '1/2'])")
    assert "scaled(x.sum())" in shown and ("0.45" in shown or "9/20" in shown) and ("0.6" in shown or "3/5" in shown)


def test_a_cell_that_is_run_again_counts_and_a_result_displays_itself(run):
    run("RATE = 0.4")
    assert run("result = check(small)\nresult").startswith("REFUTED  small")
    assert (
        run("x = result.witness.numpy()['x']\n(x.dtype == float, x.shape, bool(scaled(x.sum()) > 0.6))")
        == "(True, (2,), True)"
    )
    run("def scaled(x):\n    return RATE * x / 2")
    assert run("small(x=[1, 1]).holds") == "True"


def test_a_domain_keeps_its_bound_until_its_cell_is_run_again(run):
    run("TOP = 2")
    assert run("str(small(x=[2, 2]).outcome)") == "'inadmissible'"
    run(CLAIM)
    assert run("str(small(x=[2, 2]).outcome)") == "'violated'"


def test_a_constant_that_was_updated_is_refused(run):
    run("RATE *= 2")
    error = run("check(small)")
    assert error.startswith("ClaimError") and "RATE is the float" in error


def test_a_claim_in_a_cell_with_a_magic(run):
    assert run(f"%config Completer.use_jedi = False\n{CLAIM}\nsmall(x=[1, 1]).holds") == "True"


def test_a_helper_in_the_cell_that_imports_its_library(run):
    run("import math\ndef scaled(x):\n    return math.fabs(x) / 4 if math.sqrt(4) > 1 or x in {1, 2} else math.exp(x)")
    assert run("small(x=[1, 1]).holds") == "True"
