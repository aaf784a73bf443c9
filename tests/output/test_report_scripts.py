"""The standalone scripts: they need only mpmath, and they find what the judge found."""

import ast
import json
import subprocess
import sys
from fractions import Fraction
from importlib import import_module
from itertools import product
from pathlib import Path

import mpmath
import numpy as np
import pytest
from flint import arb

from lemmacheck import assume, chain, check, forall, integers, integral, psd, reals, root, simplex
from lemmacheck.core.graph import Body, Node
from lemmacheck.core.primitives import PRIMITIVES, chance
from lemmacheck.core.primitives.arrays import Fold, Ordering
from lemmacheck.core.primitives.balls import UNDEFINED
from lemmacheck.core.primitives.record import Entrywise, entries
from lemmacheck.graphs.builder import Builder
from lemmacheck.graphs.values import settled
from lemmacheck.output.report.script import script, toolkit
from lemmacheck.output.report.script.formulas import FormulaWriter
from lemmacheck.output.report.script.loops import filled, hole, rolled
from lemmacheck.trace.reader import Reader

CORPUS = Path(__file__).parents[2] / "benchmarks" / "corpus"
WITNESSES = {
    (path.name.removesuffix("_witnesses.json"), name): point
    for path in sorted(CORPUS.glob("*_witnesses.json"))
    for name, point in json.loads(path.read_text()).items()
}


def script_for(claim, title="claim", **point):
    return script(title, claim.file, *Reader(claim).statement_at(point))


def run(code, capsys):
    with mpmath.workprec(53):
        exec(code, {})
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize(("kind", "name"), WITNESSES)
def test_the_script_of_a_known_witness_prints_the_judges_sides(kind, name, capsys):
    claim = getattr(import_module(f"benchmarks.corpus.{kind}_false"), name)
    result = check(claim, replay=[WITNESSES[kind, name]])
    code = script_for(claim, **result.witness).code
    imports = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom))
    assert {getattr(node, "module", node.names[0].name) for node in imports} <= {"mpmath", *sys.stdlib_module_names}
    assert len(code) < 30_000 + 2 * len(str(result.witness.text()))

    printed = run(code, capsys)
    link = next(link for link in result.links if link.holds_here is False)
    assert printed[-1].startswith("FALSE: ")
    for line, text, value in zip(printed[-4:-2], link.texts or (), link.values or ()):
        label, _, number = line.rpartition(" = ")
        assert label == text
        assert mpmath.almosteq(mpmath.mpf(number), mpmath.mpf(value), 1e-5, 1e-40 * (value == "0"))


def fractions(*texts):
    return [Fraction(text) for text in texts]


NUMBERS, TRUTHS = fractions("-2", "-1", "-1/3", "0", "1/2", "1", "7/3"), fractions("0", "1")
BLOCK = np.array(fractions(*"3 -1/2 0 2 2 1/3 -4 5 1/7 1/7 -1 6".split())).reshape(2, 3, 2)
SYMMETRIC, SINGULAR = [[0, 1, 2], [1, 3, Fraction(1, 3)], [2, Fraction(1, 3), -1]], [[3, 1], [1, Fraction(1, 3)]]
# exp(x) - c
FUNCTION = Body((Node("input", (), (), 0), Node("input", (), (), 1), Node("exp", (0,), ()), Node("sub", (2, 1), ())), 3)
SPECIAL = {
    "pick": [
        ([BLOCK], (), (7,)),
        ([BLOCK], (3, 2), tuple(range(6, 12))),
        ([BLOCK], (12,), tuple(range(12))),
        ([BLOCK], (2, 6), (11, 9, 7, 5, 3, 1, 0, 0, 0, 0, 0, 4)),
        ([5], (2,), (0, 0)),
    ],
    "join": [([BLOCK, 5, [1, 2]], (15,), (0, 12, 13, 15))],
    "take": [([[4, 5, 6], 1], (), None), ([[4, 5, 6], [[2, -1], [3, -4]]], (2, 2), None)],
    "solve": [([SYMMETRIC, BLOCK[0]], (3, 2), None), ([SINGULAR, [[1], [2]]], (2, 1), None)],
    "matrix_product": [([SYMMETRIC, BLOCK[0]], (3, 2), None)],
    "det": [([SYMMETRIC], (), None), ([SINGULAR], (), None)],
    "eigenvalues": [([SYMMETRIC], (3,), None), ([SINGULAR], (2,), None)],
    "eigenvectors": [([SYMMETRIC], (3, 3), None)],
    "root": [([lo, hi, 2], (), FUNCTION) for lo, hi in [(0, 1), (1, 0), (1, 2)]],
    "integral": [([lo, hi, 2], (), FUNCTION) for lo, hi in [(0, 1), (1, -1), (1, 1)]],
}


def cases(name):
    """The arguments, the shape and the parameter of nodes of one primitive. A new kind needs a row in SPECIAL."""
    primitive = PRIMITIVES[name]
    if isinstance(primitive, Entrywise):
        truths = {"and": 2, "or": 2, "not": 1, "where": 1, "guard": 1}.get(name, 0)
        ranges = [TRUTHS if k < truths else NUMBERS for k in range(len(primitive.slopes))]
        if name == "binomial":  # the tracer guards it against the rest
            ranges[0] = [x for x in NUMBERS if x >= 0]
        grid = np.ix_(*(np.array(values) for values in ranges))
        return [(list(args), (), None) for args in product(*ranges)] + [(grid, tuple(map(len, ranges)), None)]
    if isinstance(primitive, Fold | Ordering):
        block = (BLOCK > 0).astype(int) if name in ("all", "any") else BLOCK
        keeps = getattr(primitive, "running", False) or "sort" in name
        lanes = [(x, axis) for x in (block, block[0], block.ravel()) for axis in range(x.ndim)]
        return [([x], x.shape if keeps else x.sum(axis, keepdims=True).squeeze(axis).shape, axis) for x, axis in lanes]
    return SPECIAL[name]


def computed(nodes, output, careful):
    functions = {}
    writer = FormulaWriter(nodes, [output], {}, functions, careful=careful)
    writer.assign("result", output)
    namespace = vars(toolkit) | {"tmp": {}}
    with mpmath.workdps(40):
        exec("\n".join([*(code for _, code in functions.values()), *writer.lines()]), namespace)
    return namespace["result"]


@pytest.mark.parametrize("name", [name for name, record in PRIMITIVES.items() if record not in chance.RECORDS])
def test_a_script_computes_every_primitive_as_the_judge_does(name):
    for args, shape, param in cases(name):
        graph = Builder()
        arrays = [np.array(arg, dtype=object) for arg in args]
        leaves = [graph.add("const", (), x.shape, tuple(x.ravel().tolist())) for x in arrays]
        outputs = [graph.add(name, tuple(leaves), shape, param)]
        for k, x in enumerate(arrays):  # and with each argument in turn left without a value
            void = graph.add("guard", (graph.add("const", (), (), (0,)), leaves[k]), x.shape)
            if name not in ("root", "integral") or k < 2:
                outputs.append(graph.add(name, (*leaves[:k], void, *leaves[k + 1 :]), shape, param))
        for output, value in zip(outputs, settled(graph.nodes, outputs)):
            defined = output == outputs[0] and all(x is not UNDEFINED for x in entries(value))
            for careful in (True, False) if defined else (True,):
                found = computed(graph.nodes, output, careful)
                assert np.shape(found) == shape
                for ours, theirs in zip(toolkit.join(found), entries(value)):
                    if theirs is UNDEFINED:
                        assert mpmath.isnan(ours), (args, ours)
                    else:
                        assert abs(arb(mpmath.nstr(ours, 20)) - theirs) < 1e-12 * (1 + abs(arb(theirs))), (args, ours)


class Awkward:
    """False claims, kept where pytest does not collect them."""

    @forall(x=reals(ge=0), y=reals(ge=0))
    def untaken_branch(x, y):
        return np.where(x > 0, np.log(x) / x, y) + np.where(y < 1, np.sqrt(1 - y), 0) <= 1

    @forall(x=reals())
    def cancelled(x):
        return 1 / (1 - x - x - x) != 5

    @forall(p=simplex(3))
    def strictly(p):
        assume(p[0] + p[1] == 2 * p[2])
        return p @ p > 1 / 3

    @forall(x=reals(gt=0))
    def third_order(x):
        return np.exp(x) <= 1 + x + x**2 / 2

    @forall(c=reals(gt=0))
    def calculus(c):
        edge = root(lambda x: np.log(x) + c * x, 0, 1)
        return integral(lambda x: abs(x - edge) * c, 0, 1) <= 1 / 4

    @forall(A=psd(2), i=integers(ge=0, le=1))
    def matrices(A, i):
        return chain(0, "<=", np.linalg.eigvalsh(A)[0], "<=", np.linalg.inv(A + np.eye(2))[i], "<=", 0.2)

    @forall(x=reals(shape=(2,)))
    def connected(x):
        return (x < 0) | (np.log(x) > 1)

    @forall(left=reals(), sum=reals(), le=reals(), tmp=reals(shape=(2,)))
    def namesakes(left, sum, le, tmp):
        return tmp.sum() + sum + le <= left


@pytest.mark.parametrize(
    ("claim", "point", "last"),
    [
        (Awkward.untaken_branch, {"x": 0, "y": 2}, "FALSE"),
        (Awkward.cancelled, {"x": "1/3"}, "UNDEFINED"),
        (Awkward.strictly, {"p": ["1/3"] * 3}, "FALSE"),
        (Awkward.third_order, {"x": "1e-300"}, "FALSE"),
        (Awkward.third_order, {"x": Fraction(3**10_000 + 1, 3**10_000)}, "FALSE"),
        (Awkward.calculus, {"c": 2}, "FALSE"),
        (Awkward.matrices, {"A": [[3, 1], [1, "1/3"]], "i": 1}, "FALSE"),
        (Awkward.connected, {"x": [-1, 2]}, "FALSE"),
        (Awkward.connected, {"x": [-1, 0]}, "UNDEFINED"),
        (Awkward.namesakes, {"left": 0, "sum": 1, "le": 1, "tmp": [1, 2]}, "FALSE"),
    ],
)
def test_an_awkward_witness_has_a_script(claim, point, last, capsys):
    found = script_for(claim, **point)
    printed = run(found.code, capsys)
    assert printed == found.output.splitlines()
    assert printed[-1].startswith(f"{last}: ")


@pytest.mark.parametrize(("x", "complaint"), [("-1/2", "does not meet x >= 0"), ("1/2", "is not false here")])
def test_a_script_recomputes_and_so_objects_to_another_point(x, complaint, capsys):
    @forall(x=reals(ge=0))
    def small(x):
        return x**2 <= x

    code = script_for(small, x=7).code
    with pytest.raises(SystemExit, match=complaint):
        run(code.replace("x = mpf(7)", f"x = mpf('{x}')"), capsys)


def test_a_point_where_the_claim_holds_has_no_script():
    assert script_for(Awkward.untaken_branch, x=1, y=1) is None


def test_a_number_beyond_mpmath_has_no_script():
    @forall(x=reals())
    def tower(x):
        return np.exp(-np.exp(x)) >= 1

    assert script_for(tower, x=10**15) is None


def test_a_script_runs_by_itself_and_keeps_text_as_text(tmp_path):
    @forall(x=reals())
    def quoted(x):
        assume(x > len("'''\"\"\"\\n{x}\0 # [(1 + turn)]"))
        return x < len("'); raise SystemExit(3) #")

    path = tmp_path / "counterexample.py"
    path.write_text(script_for(quoted, 'coding: rot13\nraise SystemExit(4)\r"""', x=99).code, encoding="utf-8")
    done = subprocess.run([sys.executable, "-I", path], capture_output=True, text=True, check=True)
    assert """FALSE: x < len("'); raise SystemExit(3) #")""" in done.stdout


def test_a_script_does_not_repeat_the_rounds_of_a_long_run():
    @forall(T=integers(ge=1), loss=lambda T: reals(ge=0, le=1, shape=(T, 3)))
    def fixed_share(T, loss):
        p, total = np.ones(3) / 3, 0
        for t in range(T):
            total = total + p @ loss[t]
            w = p * np.exp(-loss[t] / (t + 1))
            p = (1 - 1 / T) * w / w.sum() + 1 / (3 * T)
        return total <= 1

    short, long = (script_for(fixed_share, T=T, loss=np.eye(3, dtype=int)[np.arange(T) % 3]).code for T in (30, 300))
    assert long.count("mp.exp") <= short.count("mp.exp") < 6


def test_a_rolled_loop_does_what_its_lines_did():
    lines = [f"x[{hole(k)}] = x[{hole(k - 1)}] * {hole(k * k)} - {hole(40 - 3 * k)}" for k in range(1, 30)]
    once, again = {"x": {0: 1}}, {"x": {0: 1}}
    exec("\n".join(map(filled, lines)), once)
    exec("\n".join(loop := list(rolled(lines))), again)
    assert (len(loop), again["x"]) == (2, once["x"])
