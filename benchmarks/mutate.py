"""Plant bugs in the casebook, one at a time, and see whether the search catches each.

    python benchmarks/mutate.py [NAME...]

A NAME is a mutant, or the stem of a file in benchmarks/mutants/. Each mutant runs in a copy of the casebook that has no
ledger, so no stored witness helps. Exits with 0 if all are caught, 1 on a miss, and 2 if a mutant is malformed.
A mutant with `each = true` counts as caught only if every claim that it names fails.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("claims", "algorithms", "strategies")
HELD = {"survived", "proved", "passed"}
CAUGHT = {"refuted", "rejected", "undefined", "assertion failed"}


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    old: str
    new: str
    claims: list[str]
    """The pytest node ids that should catch it."""
    group: str
    each: bool = False
    """Every one of those claims must catch it, and not just one."""


def load(names: list[str]) -> list[Mutant]:
    """The mutants that are named, or all of them. A ValueError says what is wrong with one."""
    mutants = []
    for path in sorted((ROOT / "benchmarks" / "mutants").glob("*.toml")):
        try:
            mutants += [Mutant(**table, group=path.stem) for table in tomllib.loads(path.read_text("utf-8"))["mutant"]]
        except (KeyError, TypeError, tomllib.TOMLDecodeError) as error:
            raise ValueError(f"{path.name} needs [[mutant]] tables of name, file, old, new, claims: {error}") from None
    if unknown := set(names) - {name for mutant in mutants for name in (mutant.name, mutant.group)}:
        raise ValueError(f"There is no mutant named {', '.join(sorted(unknown))}.")
    chosen = [mutant for mutant in mutants if not names or {mutant.name, mutant.group} & set(names)]
    if not chosen:
        raise ValueError("There are no mutants in benchmarks/mutants/.")
    for mutant in chosen:
        path = (ROOT / mutant.file).resolve()
        if not path.is_file() or not any(path.is_relative_to(ROOT / folder) for folder in FOLDERS):
            raise ValueError(f"{mutant.name}: {mutant.file} is not a file under {', '.join(FOLDERS)}.")
        if (count := path.read_text("utf-8").count(mutant.old)) != 1:
            raise ValueError(f"{mutant.name}: its old text occurs {count} times in {mutant.file}. It must occur once.")
        if not mutant.claims:
            raise ValueError(f"{mutant.name} names no claim that should catch it.")
    return chosen


def outcome(case: ElementTree.Element) -> str:
    """The verdict of a claim, or how a plain test ended."""
    if (verdict := case.find("properties/property[@name='verdict']")) is not None:
        return verdict.attrib["value"]
    if (failure := case.find("failure")) is not None:
        return "assertion failed" if failure.get("message", "").startswith(("assert", "AssertionError")) else "error"
    return next((tag for tag in ("error", "skipped") if case.find(tag) is not None), "passed")


def run(nodes: list[str], seed: int, mutant: Mutant | None = None) -> dict[tuple[str, str], str]:
    """The outcome of each item, by module and name, in a fresh copy of the casebook."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in FOLDERS:
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        (copy / "pytest.ini").write_text("[pytest]\npythonpath = .\njunit_family = xunit1\n")
        if mutant:
            path = copy / mutant.file
            path.write_text(path.read_text("utf-8").replace(mutant.old, mutant.new), "utf-8")
        command = [sys.executable, "-m", "pytest", "-q", f"--hypothesis-seed={seed}", "--junitxml=results.xml", *nodes]
        done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            print(done.stdout[-2000:], done.stderr[-2000:], file=sys.stderr)
            return {}
        cases = ElementTree.parse(copy / "results.xml").iter("testcase")
        return {(case.attrib["classname"], case.attrib["name"]): outcome(case) for case in cases}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the search")
    options = parser.parse_args()
    try:
        mutants = load(options.names)
    except ValueError as error:
        parser.error(str(error))

    before = run(sorted({node for mutant in mutants for node in mutant.claims}), options.seed)
    if not before:
        parser.error("pytest cannot run the claims that the mutants name, even with nothing planted.")
    width, missed = max(len(mutant.name) for mutant in mutants), 0
    for mutant in mutants:
        after = run(mutant.claims, options.seed, mutant)
        caught = bool(after) and (all if mutant.each else any)(
            before.get(item) in HELD and result in CAUGHT for item, result in after.items()
        )
        missed += not caught
        changes = "; ".join(f"{item[1]}: {before.get(item)} -> {result}" for item, result in after.items())
        print(f"{mutant.name:{width}}  {'caught' if caught else 'MISSED'}  {changes or 'error'}", flush=True)
    print(f"{len(mutants) - missed} of {len(mutants)} caught")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
