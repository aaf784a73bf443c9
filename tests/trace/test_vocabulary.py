"""Every entry of the vocabulary, and random programs made of them, against real NumPy and SciPy."""

import builtins
import dataclasses
import fractions
import itertools
import linecache
import math
import operator
import random
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
from flint import arb

import lemmacheck
from lemmacheck.core.exact import MPMATH, ExactProgram
from lemmacheck.core.graph import INT, REAL
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import entries
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.search.floats import FloatProgram
from lemmacheck.trace import runtime
from lemmacheck.trace.calls import follow
from lemmacheck.trace.registry import TABLE, original
from lemmacheck.trace.tracer import CURRENT, Tracer
from lemmacheck.trace.value import Traced, lift

# Arguments are written with: s and t, numbers; u and v, vectors of 3; A, 3 by 3; B, 2 by 3; i, an index; n, indices.
# In a random program, s and u are themselves results of other calls.
CALLS = {
    "(u);(s);(n)": """np.exp np.expm1 np.sin np.cos np.tan np.arctan np.tanh np.arcsinh np.sinh np.cosh np.negative
        np.positive np.abs np.fabs np.square np.floor np.ceil np.trunc np.fix np.round np.around np.sign np.exp2
        np.cbrt np.logical_not np.deg2rad np.radians np.rad2deg np.degrees np.isfinite np.isinf np.isnan np.real
        np.array np.asarray np.asanyarray np.copy np.float64 np.int64 np.bool_ np.shape np.ndim np.size np.zeros_like
        np.ones_like np.atleast_1d np.atleast_2d np.ravel np.squeeze abs operator.abs operator.neg special.erf
        special.erfc special.erfcx special.expit special.log_expit special.ndtr special.log_ndtr""",
    "(u)": "np.rint np.diagflat np.diag np.flip np.flipud sorted len min max sum math.fsum math.prod all any np.cov",
    "(u * u + 1);(n + 1)": """np.sqrt np.log np.log1p np.log2 np.log10 np.reciprocal special.gamma special.gammaln
        special.digamma special.entr special.factorial stats.entropy""",
    "(u * u + 2)": "np.arccosh",
    "(u / (1 + abs(u)))": "np.arcsin np.arccos np.arctanh",
    "(1 / (2 + u * u))": "special.logit",
    "(1 / (2 + s * s))": """math.sqrt math.exp math.expm1 math.log math.log1p math.log2 math.log10 math.exp2 math.sin
        math.cos math.tan math.asin math.acos math.atan math.sinh math.cosh math.tanh math.asinh math.atanh math.erf
        math.erfc math.gamma math.lgamma""",
    "(2 + s * s)": "math.acosh",
    "(s);(i)": """math.fabs math.floor math.ceil math.trunc math.cbrt math.radians math.degrees math.isfinite math.isinf
        math.isnan int float bool round operator.not_ np.isscalar""",
    "(u, v);(B, s);(n, i)": """np.add np.subtract np.multiply np.maximum np.minimum np.fmax np.fmin np.less
        np.less_equal np.greater np.greater_equal np.equal np.not_equal np.logical_and np.logical_or np.logical_xor
        np.arctan2 np.hypot np.logaddexp np.heaviside np.copysign np.isclose np.allclose np.array_equal np.isin
        np.append np.kron np.outer np.dot np.inner
        operator.add operator.sub operator.mul operator.lt operator.le operator.gt operator.ge
        operator.eq operator.ne np.add.outer""",
    "(u, abs(v) + 1);(n, -1 - i)": """np.divide np.floor_divide np.mod np.fmod np.divmod operator.truediv operator.mod
        operator.floordiv""",
    "(s, abs(t) + 1)": "divmod math.fmod math.atan2 math.hypot math.copysign math.isclose min max",
    "(u * u + 1, v);(u, 3);(n, 2)": "np.power np.float_power operator.pow pow",
    "(s * s + 1, t * t + 2)": "math.pow math.log",
    "(abs(u), v * v + 1)": "special.xlogy special.xlog1py special.rel_entr special.kl_div",
    "(abs(u) + 1, v * v + 1)": "special.beta special.betaln stats.entropy",
    "(n + 4, i);(abs(u) + 3, 2)": "special.comb special.binom",
    "(i + 3, 2);(2, i + 1)": "math.comb math.perm",
    "(i + 3)": "math.factorial math.isqrt",
    "(u > 0, v > 0);(12, 10)": "np.bitwise_and np.bitwise_or np.bitwise_xor operator.and_ operator.or_ operator.xor",
    "(u > v);(5)": "np.invert operator.invert",
    "(12, 2)": "np.left_shift np.right_shift np.gcd np.lcm math.gcd math.lcm operator.lshift operator.rshift",
    "(u);(B, axis=0);(B, 1, keepdims=True);(n)": """np.sum np.prod np.max np.amax np.min np.amin np.all np.any np.mean
        np.var np.argmin np.argmax np.count_nonzero""",
    "(u);(B, 0);(B, axis=-1)": """np.cumsum np.cumprod np.sort np.median np.ptp np.average np.std special.logsumexp
        special.softmax special.log_softmax np.maximum.accumulate np.minimum.accumulate np.logaddexp.accumulate
        np.subtract.reduce np.add.reduce""",
    "(u);(u, t, 2)": "stats.norm.cdf stats.norm.sf stats.norm.logcdf stats.norm.pdf stats.norm.logpdf",
    "(A);(B)": """np.transpose np.matrix_transpose np.fliplr np.diag np.diagonal np.tril np.triu np.trace np.diff
        np.vstack np.hstack np.column_stack np.stack np.concatenate np.cov linalg.svdvals np.linalg.svdvals""",
    "(A + 9 * np.eye(3));(np.stack([A, A.T]) + 9 * np.eye(3))": """np.linalg.inv np.linalg.det np.linalg.slogdet
        np.linalg.eigvalsh np.linalg.cholesky np.linalg.cond""",
    "(A + 9 * np.eye(3))": "linalg.inv linalg.det linalg.eigvalsh linalg.norm",
    "(A + 9 * np.eye(3), u);(A + 9 * np.eye(3), B.T)": "np.linalg.solve linalg.solve",
    "(A, u);(u, A);(u, v);(B, A)": "np.matmul np.linalg.matmul operator.matmul np.dot",
    "(u, v)": "np.vdot np.vecdot np.cross np.linalg.outer np.polyval np.convolve np.meshgrid",
    "(3);((2, 3), int)": "np.zeros np.ones",
    "(3)": "np.eye np.identity np.tri np.arange np.triu_indices np.tril_indices np.diag_indices",
    "([2, 0, 2])": "np.nonzero np.flatnonzero np.unique np.bincount np.where np.ix_",
    "(u, 2);(B, 2)": "np.roll np.tile np.repeat np.delete np.pad np.round np.full_like np.diff",
    "(u, 3)": "np.split np.array_split",
    "(u, 1);(u, 3);(u, np.inf);(u, 0);(B);(B, 1);(B, 2);(B, -np.inf);(B, 'nuc');(B, None, 1, True)": "np.linalg.norm",
    "(u, 0.25);(B, [0.5, 1], 1)": "np.quantile np.percentile",
    "(s * s + 1, t * t + 2, 3)": "np.linspace np.logspace np.geomspace",
}
EXPRESSIONS = [
    name + args for cases, names in CALLS.items() for name in names.split() for args in cases.split(";")
] + re.split(
    r"\s*[;\n]\s*",
    """np.clip(u, -1, t); u.clip(min=s); np.where(u > v, u, s); np.argsort(u, kind="stable"); np.full((2, 3), s)
    np.searchsorted(np.sort(u), v, side="right"); np.interp(u, [-1, 0, 2], v); np.take(B, n, 1); np.insert(u, 1, s)
    np.take_along_axis(A, n[:, None], 1); np.unravel_index(np.argmax(B), (2, 3)); np.sum(u, where=v > 0)
    np.select([u > 0, v > 0], [u, v], s); np.trapezoid(B, v); np.cumsum(n, dtype=float); np.mean(u, dtype=float)
    special.softmax(np.where(u >= u.mean(), v, -np.inf))
    np.max(u, initial=t); np.average(B, 1, v * v + 1); np.diff(u, prepend=0); np.var(u, ddof=1); np.indices((2, 2))
    np.einsum("ij,j", A, u); np.einsum("...i,ki->k...", A, B); np.einsum("ii", A); np.tensordot(B, A, 1)
    np.linalg.multi_dot([B, A, u]); np.linalg.matrix_power(A + 9 * np.eye(3), -2); np.linalg.svd(B, compute_uv=False)
    np.linalg.eigh(A + np.diag([0, 9, 20]))[1] ** 2; linalg.eigh(A)[0]; np.block([[A], [B]]); np.r_[s, u, 0:2]
    np.c_[u, v]; np.convolve(u, v[:2], "same"); np.convolve(u[:2], v, "valid"); np.reshape(B, -1); np.swapaxes(B, 0, 1)
    np.moveaxis(B, 0, 1); np.expand_dims(u, 0); np.broadcast_to(u, (2, 3)); np.astype(u, int); u.astype(bool)
    B.reshape(3, 2); B.transpose(); B.flatten(); u.copy(); u.tolist(); u[:1].item(); np.fromiter(u, float)
    np.empty(3).shape; np.empty_like(B).shape; np.arange(0.5, 2, 0.5); np.vectorize(lambda x: x * s)(u)
    np.apply_along_axis(np.cumsum, 0, B); list(np.ndindex(2, 2)); operator.getitem(u, n); A[n, i]; A[:, n]; B[..., i]
    A[n[:, None], n]; B[None, 1, n]; u[v > 0].sum(); special.logsumexp(u, b=v * v + 1); special.comb(5, 2, exact=True)
    (y := u + 0, y.sort())[0]; (y := u + 0, y.fill(s))[0]; (y := A + 0, np.fill_diagonal(y, u))[0]
    (y := u + 0, operator.setitem(y, n, v))[0]; (y := u + 0, np.add.at(y, n, v))[0]; list(range(3))
    [isinstance(s, float), isinstance(u, np.ndarray), hasattr(u, "shape"), print(end="") is None]
    float(fractions.Fraction(1, 4)); np.errstate(all="ignore") is None; list(itertools.accumulate(u))
    list(itertools.product(u, v)); list(itertools.permutations(u)); list(itertools.combinations(u, 2))
    list(itertools.combinations_with_replacement(u, 2)); next(itertools.count(2)); next(itertools.cycle(u))
    list(itertools.repeat(s, 2)); list(itertools.starmap(math.hypot, zip(u, v)))
    list(itertools.takewhile(math.floor, [1.5, 0.5])); list(itertools.dropwhile(math.floor, [1.5, 0.5]))
    list(itertools.filterfalse(math.floor, [1.5, 0.5])); len(str(12) + repr("a") + ascii([1]) + format(5, "b"))
    getattr(B, "T"); getattr(u, "absent", 2); operator.attrgetter("T.T")(B); operator.methodcaller("sum", 0)(B)
    dataclasses.replace(Box(s), size=t).size; np.arange(0, 5, 1.5, dtype=int); np.arange(-2.5, 2, 0.75, dtype=int)
    np.arange(5, 1); np.arange(5, 1, -2); np.diff(u, 0, prepend=1); np.sum(u > 0, dtype=bool); np.abs(u > 0); np.rint(n)
    np.cumsum(u > 0, dtype=bool); np.take(u, v > 0); np.hypot.reduce(B[:1]); np.logical_xor.accumulate(B)
    np.divide.reduce(n[:1]); np.fmax.reduce(B); np.gcd.reduce([-4]); math.fmod(i, 2); np.ravel(B, order="F")
    stats.entropy(u * u + 1, [1]); stats.entropy(A * A + 1, v * v + 1); special.comb(n, i, repetition=True) * (n > 0)
    special.beta(n + 0.5, -n - 0.5); special.beta(-2 - n, 1 + i // 2); special.betaln(-2 - n, 2)""",
)


@dataclasses.dataclass
class Box:
    size: float


NAMESPACE = vars(builtins) | {"np": np, "math": math, "operator": operator, "itertools": itertools}
NAMESPACE |= {"fractions": fractions, "special": scipy.special, "stats": scipy.stats, "linalg": scipy.linalg}
NAMESPACE |= {"__name__": __name__, "dataclasses": dataclasses, "Box": Box}
SHAPES = {"s": (), "t": (), "u": (3,), "v": (3,), "A": (3, 3), "B": (2, 3), "i": (), "n": (3,)}


def program(*lines):
    text = f"def program({', '.join(SHAPES)}):\n" + "".join(f"    {line}\n" for line in lines)
    filename, namespace = f"program {len(linecache.cache)} {hash(text)}.py", dict(NAMESPACE)
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    exec(compile(text, filename, "exec"), namespace)
    return namespace["program"]


def draw(rng, *, ties):
    def entry(name):
        if name in "in":
            return rng.randint(0, 2)
        return Fraction(rng.randint(-3, 3), 2) if ties else Fraction(rng.randint(-(2**21), 2**21), 2**20)

    return {k: np.array([entry(k) for _ in range(math.prod(dims))], object).reshape(dims) for k, dims in SHAPES.items()}


def floats(point):
    return {k: int(x) if k == "i" else x.astype(int if k == "n" else float)[()] for k, x in point.items()}


def trace(function):
    """The nodes, the result's node, and its type."""
    tracer = Tracer(runtime, lambda steps: None, ())
    token = CURRENT.set(tracer)
    try:
        args = [Traced(tracer.add("input", (), dims, k), INT if k in "in" else REAL) for k, dims in SHAPES.items()]
        result = lift(follow(function)(*args))
        return tracer.nodes, result.node, result.dtype
    finally:
        CURRENT.reset(token)


def parts(expression):
    """Some functions give several arrays, of different shapes."""
    return f"np.concatenate({expression}, None)" if expression.startswith("np.ix_") else expression


@pytest.mark.filterwarnings("ignore:.*numpy.fix")
@pytest.mark.parametrize("name", dict.fromkeys(expression.partition("(")[0] for expression in EXPRESSIONS))
def test_values_shapes_kinds_and_ties_are_numpys(name):
    rng = random.Random(name)
    for expression in (e for e in EXPRESSIONS if e.partition("(")[0] == name):
        function = program(f"return {parts(expression)}")
        nodes, out, dtype = trace(function)
        for ties in (False, True, True):
            point = draw(rng, ties=ties)
            expected = np.asarray(function(**floats(point)))
            found = to_floats(settled(nodes, [out], point)[0])
            assert (found.shape, dtype.kind) == (expected.shape, expected.dtype.kind) or not found.size, expression
            np.testing.assert_allclose(found, expected.astype(float), rtol=1e-9, atol=1e-12, err_msg=expression)


ALIASES = """np.float64(u); np.int64(n); np.diff(u, 0); np.logaddexp.reduce(u[None]); np.subtract.reduce(u[None])
    np.copy(s); np.array(s).T; np.array(s).copy(); u[0].copy(); np.where(s > 0, s, t); np.inner(u, v); u[..., 0]
    max(u[:1], v[:1]); u[:1].squeeze(); np.einsum("ii->i", A); np.sum(u, axis=()); np.clip(u, None, None)"""


@pytest.mark.filterwarnings("ignore:.*numpy.fix")
@pytest.mark.parametrize(
    "steps",
    [
        ("alias = r", "r *= 0", "return np.r_[np.ravel(alias), u, v, A.ravel(), B.ravel(), n]"),
        ("u[:] = v[:] = A[:] = B[:] = n[:] = 1", "return r + 0"),
    ],
    ids=["the result is written to", "the arguments are written to"],
)
def test_a_result_shares_memory_just_as_in_numpy_or_is_refused(steps):
    point, followed = draw(random.Random(0), ties=False), 0
    for expression in EXPRESSIONS + re.split(r"\s*[;\n]\s*", ALIASES):
        function = program(f"r = {expression}", *steps)
        try:
            if not isinstance(program(f"return {expression}")(**floats(point)), np.ndarray | np.generic):
                continue
            expected = np.asarray(function(**floats(point)), float)
            nodes, out, _ = trace(function)
        except (lemmacheck.ClaimError, TypeError, ValueError):  # NumPy too refuses some of these writes
            continue
        found, followed = to_floats(settled(nodes, [out], point)[0]), followed + 1
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=expression)
    assert followed > 500


def test_every_entry_of_the_vocabulary_is_exercised():
    """lemmacheck's own words have no namesake in NumPy, and general eigenvalues are only there to be refused."""
    text = " ".join(EXPRESSIONS)
    called = [
        eval(name, dict(NAMESPACE)) for name in re.findall(r"(?<![\w.])([a-z][\w.]+)\(", text) if "." not in name[:2]
    ]
    untested = [
        name
        for name in TABLE
        if not any(original(name) == function for function in called)
        and not (".ndarray." in name and f".{name.rpartition('.')[2]}(" in text)
        and name.rpartition(".")[2] not in (*lemmacheck.__all__, "eig", "eigvals")
    ]
    assert untested == []


CATCHES = re.compile(r"\w+\.(isnan|isinf|isfinite|fmax|fmin)\(")
"""These are refused where an earlier result may have no value."""


def random_program(rng):
    """Three calls, each fed the earlier results, kept moderate by tanh and off the ties by a generic shift."""
    lines = []
    for expression in rng.choices(
        [e for e in EXPRESSIONS if re.search(r"\b[suAB]\b", e) and not CATCHES.match(e)], k=3
    ):
        lines += [
            f"r = np.tanh(np.ravel(np.asarray({expression}, dtype=float)))",
            "r = np.concatenate([r, v * 0.37])",
            "s, u = s * 0.41 + r[0] + r.mean(), u * 0.53 + r[:3] + r[-6:-3].sum()",
        ]
    return lines, program(*lines, "return u * s")


@pytest.mark.filterwarnings("ignore:.*numpy.fix")
@pytest.mark.parametrize("seed", range(100))
def test_a_random_program_has_numpys_value_its_gradient_and_a_true_enclosure(seed):
    rng = random.Random(seed)
    (lines, function), point = random_program(rng), draw(rng, ties=False)
    (nodes, out, _), given = trace(function), floats(point)
    batched = FloatProgram(nodes, [out], "stuvAB")
    with np.errstate(all="ignore"):
        tape = batched.run({k: np.asarray(x, float)[..., None] for k, x in given.items()}, keep=True)
        gradients = batched.backward(tape, {out: np.ones((3, 1))})[0]
    np.testing.assert_allclose(tape[out][:, 0], function(**given), rtol=1e-8, atol=1e-10, err_msg=str(lines))

    direction = {k: np.random.default_rng(seed).normal(size=SHAPES[k]) for k in "stuvAB"}
    up, down = (function(**given | {k: given[k] + h * d for k, d in direction.items()}).sum() for h in (1e-7, -1e-7))
    slope = sum(np.sum(gradients[k][..., 0] * d) for k, d in direction.items() if gradients.get(k) is not None)
    assert slope == pytest.approx((up - down) / 2e-7, rel=1e-4, abs=1e-5), lines

    with balls.precision(128):
        enclosures = ExactProgram(nodes, [out]).at(point)[out]
    with mpmath.workprec(400), balls.precision(400):
        for ball, value in zip(entries(enclosures), entries(ExactProgram(nodes, [out], MPMATH).at(point)[out])):
            assert arb(ball).rad() < 1e-20 and arb(ball).overlaps(arb(mpmath.nstr(value, 110), "1e-100")), lines
