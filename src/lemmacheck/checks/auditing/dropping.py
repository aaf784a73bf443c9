"""Checking a claim without one of its hypotheses."""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import partial

from lemmacheck.checks.auditing.findings import Row
from lemmacheck.checks.check import run_check
from lemmacheck.checks.proving import METHODS, PROOF
from lemmacheck.core.statement import Assumption, Statement
from lemmacheck.effort import Effort
from lemmacheck.language.claim import Claim
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.trace.reader import Reader, ReadOptions, Sizes, UnknownSize

_BELOW_A_BOUND, _BELOW_ZERO = 32, 3
"""How many sizes are tried below a positive bound, and below one that already admits 0."""


def droppable(statements: Iterable[Statement]) -> list[Assumption]:
    """Each bound and each `assume` once, although one may stand in a loop, or be reached at some sizes only."""
    found = {(h.text, h.line): h for statement in statements for h in statement.assumptions if h.optional}
    return sorted(found.values(), key=lambda h: (h.variable is None, h.line))


def _kept_out(whole: Reader, variable: str | None, sizes: Sizes, unknown: UnknownSize) -> UnknownSize:
    """Where a bound on a size is dropped, only the sizes that it kept out need to be read."""
    before = whole.read(sizes) if unknown.name == variable else None
    if not isinstance(before, UnknownSize) or before.name != unknown.name:
        return unknown
    if unknown.lo is None and before.lo is not None:
        least = max(0, before.lo - _BELOW_A_BOUND) if before.lo > 0 else before.lo - _BELOW_ZERO
        return replace(unknown, lo=least, hi=before.lo - 1)
    return replace(unknown, lo=before.hi + 1) if unknown.hi is None and before.hi is not None else unknown


def row_without(claim: Claim, hypothesis: Assumption, sizes: Container[str | None], effort: Effort, seed: int) -> Row:
    """`sizes` are the names of the claim's sizes."""
    ranges = partial(_kept_out, Reader(claim, ReadOptions()), hypothesis.variable)
    reader = Reader(claim, ReadOptions(frozenset([(hypothesis.text, hypothesis.line)]), ranges=ranges))
    # Only some of the sizes that a bound kept out are read, so nothing can be proved without it.
    methods = METHODS - {PROOF} if hypothesis.variable in sizes else METHODS
    result, remark = run_check(reader, effort, SearchOptions(seed, methods)), None
    if result.witness is None and reader.malformed:
        where = "at some sizes " if result.verdict.holds else ""
        remark = f"{where}the claim cannot be read without it: {reader.malformed}"
    elif result.witness is None and result.evidence.skipped:
        remark = (
            f"{'larger sizes were skipped' if result.verdict.holds else 'not tested'}: {result.evidence.skipped[0][1]}"
        )
    return Row(hypothesis.text, hypothesis.line, result, remark)
