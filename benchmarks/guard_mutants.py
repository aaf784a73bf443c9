"""Change the casebook at random, and see whether the regression guard lets a change of meaning through.

    python benchmarks/guard_mutants.py [--count N] [--seed N] [FILE...]

A mutant changes one constant, threshold or operator, or adds a branch on a size, in a claim or in a helper. Every claim
that imports the changed file is then put to the guard. Each one that passes is judged without the guard: both versions
are evaluated exactly at points from the search, and must admit the same points and compare the same values there.
Rewordings are tried too, and should pass. Exits with 1 if a change of meaning passed.
"""

import argparse
import ast
import linecache
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from lemmacheck import Claim, ClaimError
from lemmacheck.effort import Effort
from lemmacheck.project import discovery
from lemmacheck.project.imports import beside, imports_of
from lemmacheck.project.ledger.comparing import compare
from lemmacheck.project.ledger.slicing import slice_of
from lemmacheck.search.scheduler import SearchOptions, search
from lemmacheck.search.space import Space
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("claims", "algorithms", "strategies")
SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Lt: ast.LtE, ast.LtE: ast.Lt}
SWAPS |= {ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.LtE, ast.BitAnd: ast.BitOr}
MIRRORS = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
SIZES = ("T", "K", "N", "n", "t")
CHANGES = ("constant", "threshold", "operator", "branch on a size")
REWORDINGS = ("layout", "renamed local", "named subexpression", "reordered")


@dataclass(frozen=True)
class Edit:
    kind: str
    node: ast.AST
    new: str

    def applied(self, text: str) -> str:
        lines, node = text.encode().split(b"\n"), self.node
        before, after = lines[node.lineno - 1][: node.col_offset], lines[node.end_lineno - 1][node.end_col_offset :]
        lines[node.lineno - 1 : node.end_lineno] = [before + self.new.encode() + after]
        return b"\n".join(lines).decode()


def edits(text: str, rng: random.Random) -> Iterator[Edit]:
    for function in (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)):
        declarations = [part for part in function.decorator_list if ast.unparse(part).startswith("forall")]
        for node in (node for part in (*declarations, *function.body) for node in ast.walk(part)):
            yield from edits_of(node, rng)
        last, indent = function.body[-1], "\n" + " " * function.body[-1].col_offset
        for size in (arg.arg for arg in function.args.args if arg.arg in SIZES and isinstance(last, ast.Return)):
            test, result = f"{size} {rng.choice(['>', '=='])} {rng.choice([2, 3, 5, 7, 20])}", ast.unparse(last.value)
            other = "True" if declarations else f"({result}) * 1.000001"
            yield Edit("branch on a size", last, f"return {other} if {test} else ({result})")
        if isinstance(last, ast.Return) and declarations:
            yield Edit("layout", last, f"# A remark.{indent}return (\n{ast.unparse(last.value)}\n)")
            if isinstance(last.value, ast.Compare) and len(last.value.ops) == 1:
                rest = ast.unparse(ast.Compare(ast.Name("named"), last.value.ops, last.value.comparators))
                yield Edit("named subexpression", last, f"named = {ast.unparse(last.value.left)}{indent}return {rest}")
        stores = [n for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        for name in sorted({node.id for node in stores} - parameters)[:1]:
            yield Edit("renamed local", function, renamed(function, name))


def edits_of(node: ast.AST, rng: random.Random) -> Iterator[Edit]:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield Edit("constant", node, f"({node.value + rng.choice([1, -1, node.value, 1e-9])})")
    elif isinstance(node, ast.BinOp):
        if type(node.op) in SWAPS:
            yield Edit("operator", node, f"({ast.unparse(ast.BinOp(node.left, SWAPS[type(node.op)](), node.right))})")
        if isinstance(node.op, ast.Mult | ast.Div):
            limit = rng.choice([0.01, 0.9, 30, 1e6])
            yield Edit("threshold", node, f"np.minimum({ast.unparse(node)}, {limit})")
        if isinstance(node.op, ast.Mult):
            yield Edit("reordered", node, f"({ast.unparse(ast.BinOp(node.right, node.op, node.left))})")
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        op, (right,) = type(node.ops[0]), node.comparators
        if op in SWAPS:
            yield Edit("operator", node, f"({ast.unparse(ast.Compare(node.left, [SWAPS[op]()], [right]))})")
        if op in MIRRORS:
            yield Edit("threshold", right, f"(({ast.unparse(right)}) + {rng.choice([1e-9, 0.1])})")
            yield Edit("reordered", node, f"({ast.unparse(ast.Compare(right, [MIRRORS[op]()], [node.left]))})")


def renamed(function: ast.FunctionDef, name: str) -> str:
    copy = ast.parse(ast.unparse(function)).body[0]
    copy.decorator_list = []
    for node in (node for part in copy.body for node in ast.walk(part)):
        if isinstance(node, ast.Name) and node.id == name:
            node.id = f"{name}_renamed"
    return ast.unparse(copy).replace("\n", "\n" + " " * function.col_offset)


@cache
def points_of(claim: Claim) -> list[dict]:
    """A point at each of several sizes, the two ends among them. It need not be admissible."""
    found, rng = [], np.random.default_rng(0)
    with beside(claim.module):
        for statement in islice(SizeWalk(Reader(claim), Effort(work=5)), 5):
            searched, space = search([statement], Effort(work=0.01), SearchOptions(0, {"patterns"})), Space(statement)
            found += [searched.finding.point] if searched.finding else []
            found += filter(None, (space.point(rng.normal(size=space.dimension)) for _ in range(2)))
            found += [held.point for held in searched.tally.held_points]
    return found


def observed(claim: Claim, point: dict) -> object:
    """What a user sees of a claim at a point: the outcome, and the sides of each link."""
    try:
        with beside(claim.module):
            seen = claim(**point)
    except ClaimError:
        return "error"
    return seen.holds or str(seen.outcome), sorted(sorted(link.values or ()) for link in seen.links)


@cache
def lines_run(claim: Claim) -> set[tuple[str, int]]:
    """The lines that reading a claim runs, as Python's own tracing sees them. No other line bears on its points."""
    lines, points = set(), points_of(claim)
    files = {module.__file__ for module in imports_of(claim.module).modules.values()}

    def watch(frame, event, _):
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return watch

    with beside(claim.module):
        sys.settrace(lambda frame, *_: watch if frame.f_code.co_filename in files else None)
        try:
            for point in points:
                Reader(claim).at(point)
        finally:
            sys.settrace(None)
    return lines


@dataclass
class Figures:
    mutants: Counter = field(default_factory=Counter)
    """By kind."""
    outcomes: Counter = field(default_factory=Counter)
    """By kind and by what the guard said of a claim."""
    slipped: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Rewordings that did not pass."""


def claims_of(path: Path) -> dict[str, Claim]:
    return dict(discovery.claims_in(discovery.imported(path)))


def install(file: Path, text: str) -> None:
    """Both versions of a claim look for their source in the same file."""
    file.write_text(text, "utf-8")
    linecache.cache.pop(str(file), None)


def run(project: Path, files: list[Path], count: int, seed: int, *, verbose: bool = False) -> Figures:
    rng, figures = random.Random(seed), Figures()
    before = {path: claims_of(path) for path in files}
    slices, users = {}, {}
    for path, claims in before.items():
        for name, claim in claims.items():
            with beside(claim.module):
                slices[path, name] = slice_of(claim, project)
            for module in imports_of(claim.module).modules.values():
                users.setdefault(Path(module.__file__), {})[path] = None
    texts = {file: file.read_text("utf-8") for file in sorted(users)}
    choices = [(file, edit) for file, text in texts.items() for edit in edits(text, rng)]
    for number in range(count):
        kinds = REWORDINGS if number % 3 == 2 else CHANGES
        kind = rng.choice(sorted({edit.kind for _, edit in choices} & set(kinds)))
        file, edit = rng.choice([choice for choice in choices if choice[1].kind == kind])
        where = f"{file.relative_to(project)}:{edit.node.lineno} {kind}: {edit.new.splitlines()[-1][:70]}"
        figures.mutants[kind] += 1
        lines = {(str(file), line) for line in range(edit.node.lineno, edit.node.end_lineno + 1)}
        install(file, edit.applied(texts[file]))
        passed = []
        for path in users[file]:
            try:
                mutants = claims_of(path)
            except discovery.Unimportable:
                mutants = {}
                figures.outcomes[kind, "error"] += len(before[path])
            for name, claim in mutants.items():
                with beside(claim.module):
                    stored, now = slices[path, name], slice_of(claim, project)
                    change = None if stored == now else compare(stored, now, claim, project)
                said = (
                    "untouched" if stored == now else "passed" if not change else "found" if change.found else "doubt"
                )
                figures.outcomes[kind, said] += 1
                passed += [] if change else [(path, name, claim, said)]
                if change and kind in REWORDINGS:
                    figures.refused.append(f"{where}; {name}: {change.lines[0]}")
        mutated = file.read_text("utf-8")
        install(file, texts[file])
        suspects = [
            (name, claim, before[path][name])
            for path, name, claim, said in (passed if kind in CHANGES else ())
            if said != "untouched" or not lines_run(before[path][name]).isdisjoint(lines)
        ]
        was = [[observed(old, point) for point in points_of(old)] for _, _, old in suspects]
        install(file, mutated)
        for (name, claim, old), seen in zip(suspects, was):
            figures.outcomes[kind, "judged"] += 1
            if seen != [observed(claim, point) for point in points_of(old)]:
                figures.slipped.append(f"{where}; {name}")
        install(file, texts[file])
        if verbose:
            print(f"{number + 1:4} {time.process_time():5.0f} s  {where}", file=sys.stderr)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", default=["claims"], metavar="FILE", help="the claims to guard")
    parser.add_argument("--count", type=int, default=300, help="how many mutants; a third are rewordings")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = copy_of_the_casebook(Path(folder).resolve())
        files = discovery.files_in(project / file for file in options.files)
        figures = run(project, files, options.count, options.seed, verbose=True)
    columns = ("found", "doubt", "error", "passed", "untouched", "judged")
    print(f"| kind | mutants | {' | '.join(columns)} |\n|---|{'---:|' * (len(columns) + 1)}")
    for kind in (*CHANGES, *REWORDINGS):
        print(f"| {kind} | {figures.mutants[kind]} | {' | '.join(str(figures.outcomes[kind, c]) for c in columns)} |")
    print(
        *(f"refused: {line}" for line in figures.refused), *(f"SLIPPED: {line}" for line in figures.slipped), sep="\n"
    )
    print(f"{len(figures.slipped)} changes of meaning passed; {time.process_time():.0f} s of CPU")
    return int(bool(figures.slipped))


def copy_of_the_casebook(folder: Path) -> Path:
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


if __name__ == "__main__":
    sys.exit(main())
