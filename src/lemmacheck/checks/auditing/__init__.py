"""`audit`: which hypotheses a claim needs, where it is tight, and what its `survived` is worth."""

import time
from contextlib import suppress
from dataclasses import replace

from lemmacheck.checks.auditing import constants
from lemmacheck.checks.auditing.dropping import droppable, row_without
from lemmacheck.checks.auditing.findings import Audit, Constant, Row, Sensitivity
from lemmacheck.checks.auditing.sensitivity import SEARCHES, inequalities, sensitivity
from lemmacheck.checks.certify import evaluate
from lemmacheck.checks.check import run_check, valid_budget, valid_seed
from lemmacheck.checks.proving import METHODS
from lemmacheck.checks.result import Result
from lemmacheck.checks.searching import first_statements
from lemmacheck.core.judge import Outcome
from lemmacheck.core.pace import Overrun, limited
from lemmacheck.effort import LAST_OVERTIME, Effort
from lemmacheck.errors import ClaimError
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.trace.reader import Reader

__all__ = ["Audit", "Constant", "Row", "Sensitivity", "audit"]


def audit(claim: Claim, budget: float | None = None, seed: int = 0) -> Audit:
    """Drop each bound and each `assume` of a claim in turn, tighten each constant, and plant errors in its conclusion.

    `budget` is in seconds, for all the searches together; without one, each does the work of a default `check`.
    """
    start, whole = time.perf_counter(), Effort(valid_budget(budget))
    with limited(whole.overtime(LAST_OVERTIME)):
        found = _audit(Reader(claim), whole, valid_seed(seed))
    return replace(found, seconds=time.perf_counter() - start)


def _audit(reader: Reader, whole: Effort, seed: int) -> Audit:
    claim, seconds = reader.claim, whole.deadline and whole.allowance
    preparing = Effort(seconds and seconds / 2, work=2)
    statements = first_statements(reader, preparing, 16)
    hypotheses, bounds = droppable(statements), inequalities(statements)
    tightenings = constants.tightenings(claim, statements, preparing)
    # Every search gets the same effort, so that what the planted errors show holds of the others.
    each = whole.left / (2 + len(hypotheses) + (SEARCHES - 1) * len(bounds) + constants.SHARE * len(tightenings))

    def effort() -> Effort:
        return Effort(seconds and min(each, whole.left))

    result = run_check(reader, effort(), SearchOptions(seed, METHODS, measuring=True))
    if result.witness is not None:
        raise _already_false(result)
    rows, sizes = [], {name for statement in statements for name in statement.sizes}
    for hypothesis in hypotheses:
        rows.append(row := row_without(claim, hypothesis, sizes, effort(), seed))
        with suppress(Overrun):
            if row.witness is not None and Outcome(evaluate(claim, row.witness).outcome).fails:
                raise _already_false(replace(row.result, name=claim.name))
    if not result.verdict.holds:
        return Audit(result, tuple(rows), ())
    found = [sensitivity(claim, inequality, effort, seed) for inequality in bounds]
    slacks = []
    for done, tightening in enumerate(tightenings):
        share = seconds and max(whole.left, 1e-3) / (len(tightenings) - done)
        slacks.append(constants.slack(claim, tightening, share, seed))
    return Audit(result, tuple(rows), tuple(found), constants=tuple(slacks))


def _already_false(result: Result) -> ClaimError:
    where = f" at {point_text.point(result.witness)}" if result.witness else ""
    return ClaimError(
        f"{result.name} is already false: it is {result.verdict}{where}. "
        "An audit is of a claim that holds, so repair it first; sharpen finds the constants for which it does."
    )
