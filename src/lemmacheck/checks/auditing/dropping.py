"""Checking a claim without one of its hypotheses."""

from collections.abc import Iterable
from dataclasses import replace

from lemmacheck.checks.auditing.findings import Row
from lemmacheck.checks.variants import Trial, Variant
from lemmacheck.core.statement import Assumption, Statement
from lemmacheck.effort import Effort
from lemmacheck.language.claim import Claim
from lemmacheck.trace.reader import Sizes, UnknownSize, Watch

_BELOW_ZERO = 3
"""How many sizes are tried below a bound that already admits 0."""


def droppable(statements: Iterable[Statement]) -> list[Assumption]:
    """Each bound and each `assume` once, although one may stand in a loop, or be reached at some sizes only."""
    found = {(h.text, h.line): h for statement in statements for h in statement.assumptions if h.optional}
    return sorted(found.values(), key=lambda h: (h.variable is None, h.line))


class _Without(Variant):
    """Where a bound on a size is dropped, reads only the sizes that it kept out."""

    def __init__(self, claim: Claim, hypothesis: Assumption) -> None:
        super().__init__(claim, {(hypothesis.text, hypothesis.line)})
        self._whole, self._variable = Variant(claim), hypothesis.variable

    def read(self, sizes: Sizes, watch: Watch = lambda steps: None) -> Statement | UnknownSize | None:
        answer = super().read(sizes, watch)
        if not isinstance(answer, UnknownSize) or answer.name != self._variable:
            return answer
        before = self._whole.read(sizes, watch)
        if not isinstance(before, UnknownSize) or before.name != answer.name:
            return answer
        if answer.lo is None and before.lo is not None:
            return replace(
                answer, lo=max(0, before.lo - 32) if before.lo > 0 else before.lo - _BELOW_ZERO, hi=before.lo - 1
            )
        return replace(answer, lo=before.hi + 1) if answer.hi is None and before.hi is not None else answer


def row_without(claim: Claim, hypothesis: Assumption, effort: Effort, seed: int) -> Row:
    reader = _Without(replace(claim, examples=(), erratum=None), hypothesis)
    result, remark = Trial(reader, effort, seed).run(), None
    if result.witness is None and reader.malformed:
        where = "at some sizes " if result.verdict.holds else ""
        remark = f"{where}the claim cannot be read without it: {reader.malformed}"
    elif result.witness is None and result.evidence.skipped:
        remark = (
            f"{'larger sizes were skipped' if result.verdict.holds else 'not tested'}: {result.evidence.skipped[0][1]}"
        )
    return Row(hypothesis.text, hypothesis.line, result, remark)
