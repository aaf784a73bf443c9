"""What is proved, beside z3 alone: `python benchmarks/proofs.py [FOLDER]`. docs/benchmarks.md explains the method.

FOLDER holds further files of claims. Those whose names end in `_true.py` are to be proved, and no others may be.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # one core for each run

import operator
import statistics
import time
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

import click
import z3
from compare import become_false
from tabulate import tabulate
from tqdm import tqdm

from lemmacheck import ClaimError, check
from lemmacheck.checks.searching import first_statements
from lemmacheck.checks.tighten import planted
from lemmacheck.core.pace import Limit, limited
from lemmacheck.effort import Effort
from lemmacheck.project import discovery
from lemmacheck.prove.forms import Atoms, Unproved
from lemmacheck.prove.prover import prove
from lemmacheck.prove.terms import Terms
from lemmacheck.trace.reader import Reader

CORPUS = Path(__file__).parent / "corpus"
PLANTED = "1e-12"
IN_Z3 = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg")},
    **{op: lambda a, b, op=op: z3.If(getattr(operator, op)(a, b), 1.0, 0.0) for op in ("lt", "le", "eq")},
    "div": operator.truediv,
    "square": lambda x: x * x,
    "abs": z3.Abs,
    "not": lambda x: z3.If(x == 1, 0.0, 1.0),
    "and": lambda a, b: z3.If(z3.And(a == 1, b == 1), 1.0, 0.0),
    "or": lambda a, b: z3.If(z3.Or(a == 1, b == 1), 1.0, 0.0),
    "max": lambda a, b: z3.If(a >= b, a, b),
    "min": lambda a, b: z3.If(a <= b, a, b),
    "where": lambda c, a, b: z3.If(c == 1, a, b),
}


def z3_alone(claim, budget):
    """The smallest size, as it is written. z3 need not show that a side has a value, or the domain a point."""
    solver = z3.Solver()

    def root(x, degree):
        y = z3.FreshReal()
        solver.add(y >= 0, y**degree == x)
        return y

    @cache
    def number(term):
        if term.op == "const":
            return z3.RealVal(str(term.param))
        if term.op == "variable":
            return z3.Real(repr(term.param))
        args = list(map(number, term.args))
        if term.op == "sqrt":
            return root(args[0], 2)
        if term.op == "pow" and z3.is_rational_value(exponent := z3.simplify(args[1])):
            p, q = exponent.numerator_as_long(), exponent.denominator_as_long()
            size = z3.Product([args[0] if q == 1 else root(args[0], q)] * abs(p) + [z3.RealVal(1)])
            return size if p >= 0 else 1 / size
        return IN_Z3[term.op](*args)

    with suppress(KeyError, Unproved, RecursionError, IndexError):
        terms = Terms(first_statements(Reader(claim), Effort(), 1)[0], Atoms())
        solver.add(*(number(term) == 1 for term in terms.hypotheses))
        solver.add(z3.Or([number(term) != 1 for link in terms.links for term in link]))
        solver.set("timeout", int(1000 * budget))
        return solver.check() == z3.unsat
    return False


def measured(path, claims, budget, with_z3):
    outright = some_size = by_z3 = 0
    seconds = []
    for name, claim in tqdm(claims, desc=path.stem, leave=False, disable=None):
        start = time.process_time()
        with suppress(ClaimError):
            result = check(claim, budget, methods={"proof"})
            outright, some_size = outright + (result.verdict == "proved"), some_size + bool(result.evidence.proved)
            seconds += [time.process_time() - start] * (result.verdict == "proved")
            if result.verdict == "proved" and not path.stem.endswith("_true"):
                click.echo(f"WRONGLY PROVED: {name}")
        by_z3 += with_z3 and path.stem.endswith("_true") and z3_alone(claim, budget)
    median = f"{statistics.median(seconds):.2f} s" if seconds else ""
    return path.stem, len(claims), outright, some_size, median, by_z3 if with_z3 and path.stem.endswith("_true") else ""


def with_planted_errors(budget):
    """The tight true claims that an error makes false, and how many are proved at each of their first sizes even so."""
    claims = dict(discovery.claims_in(discovery.load(CORPUS / "subtle_true.py")))
    names, proved = [name for _, name in become_false(PLANTED)], 0
    for name in names:
        statements = [planted(s, Fraction(PLANTED)) for s in first_statements(Reader(claims[name]), Effort())]
        with limited(Limit(deadline=time.perf_counter() + budget)):
            if all(prove(statement, budget) for statement in statements):
                click.echo(f"WRONGLY PROVED: {name}, with an error of {PLANTED}")
                proved += 1
    return f"subtle_true, tightened by {PLANTED}", len(names), proved


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--budget", default=5.0, help="Seconds for each claim.")
@click.option("--only", default="", help="Only the files with this in their names.")
@click.option("--half", type=click.IntRange(0, 1), help="Only every other claim, from the first or the second.")
@click.option("--z3/--no-z3", "with_z3", default=True, help="Also run z3 alone.")
def main(folder, budget, only, half, with_z3):
    paths = [*CORPUS.glob("[ps]*_true.py"), *CORPUS.glob("*_false.py"), *(folder.glob("*.py") if folder else ())]
    rows = []
    for path in sorted(path for path in paths if only in path.stem):
        claims = list(discovery.claims_in(discovery.load(path)))
        rows.append(measured(path, claims if half is None else claims[half::2], budget, with_z3))
    rows += [with_planted_errors(budget)] if only in "planted" else []
    headers = "set", "claims", "proved", "at some size", "median time of a proof", "z3 alone, smallest size"
    click.echo(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main()
