"""One claim during a hunt: the statements to hand out, the time that it deserves, and the evidence so far."""

import math
import pickle
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lemmacheck.checks import evidence
from lemmacheck.checks.check import Check, statement_at
from lemmacheck.checks.result import Evidence, Result, Verdict
from lemmacheck.core.judge import Judge
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.output import text
from lemmacheck.project.hunt.job import Job, JobResult
from lemmacheck.project.ledger.files import LedgerError
from lemmacheck.project.ledger.guard import Guard, attending
from lemmacheck.project.ledger.witnesses import store_witness
from lemmacheck.search.scorer import Finding
from lemmacheck.search.tally import Held
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk

_ENDS = 4
"""A ladder gives its smallest sizes and its largest among so many of the first."""
_SIZES_IN_A_JOB = 10
_KEPT_BYTES = 8 << 20
_TIE = 1e-12
_SIMPLIFYING_SECONDS = 5.0


def worth(result: Result) -> float:
    """A claim's share of the time, from 1 to 8. It is greatest for sides that come close without meeting."""
    closest = result.evidence.closest
    if result.links and all(link.op == "==" for link in result.links):
        return 1.0  # a false identity is false nearly everywhere
    if closest is None:
        return 4.0
    if closest.margin < _TIE:
        return 3.0  # a case of equality, as most sharp inequalities have
    return min(8.0, 1.0 - 2 * math.log10(min(closest.margin, 1.0)))


class ClaimState:
    def __init__(self, guard: Guard, id_: str, claim: Claim) -> None:
        self.guard, self.id, self.claim = guard, id_, claim
        self.result: Result | None = None
        """None until its first check has ended."""
        self.error: str | None = None
        self.stored: Path | None = None
        """The file of the witness that this hunt found."""
        self.hopeless = False
        """It has no statement to search, or a given point that the hunt is too short to judge."""
        self.worth = 1.0
        self.seconds = 0.0
        """Of all the jobs handed out."""
        self._reader = Reader(claim)
        self._ladder: Iterator[Statement] = iter(())
        self._kept: list[bytes] = []

    @property
    def at_large(self) -> bool:
        """Whether more search could change its verdict."""
        open_ = (Verdict.SURVIVED, Verdict.INCONCLUSIVE)
        return self.result is not None and self.result.verdict in open_ and not (self.error or self.hopeless)

    def first_check(self, seconds: float, seed: int, hunt: Effort) -> None:
        """An ordinary check. Stored witnesses, pinned examples and the user's adversaries can run only here."""
        self._ladder = (statement for statement in SizeWalk(self._reader, hunt) if not statement.vacuous)
        with attending(self.claim):
            result = self.guard.check(self.id, self.claim, seconds, seed)
            while _stopped_at_a_given_point(result) and (seconds := 4 * seconds) < hunt.left:
                result = self.guard.check(self.id, self.claim, seconds, seed)
        self.hopeless = _stopped_at_a_given_point(result)
        if result.found_by not in ("a pinned example", "a stored witness"):
            self._keep(result)
        self.result, self.worth = result, worth(result)

    def job(self, seconds: float, rng: random.Random) -> Job | None:
        """Both ends of the ladder, sizes not yet tried, and some that were. None if there is no statement to search."""
        fresh: list[bytes] = []
        with attending(self.claim), suppress(Spent):
            for statement in islice(self._ladder, _SIZES_IN_A_JOB - min(len(self._kept), _SIZES_IN_A_JOB // 2)):
                fresh.append(pickle.dumps(statement))
        ends, between = self._kept[:_ENDS], self._kept[_ENDS:]
        again = rng.sample(between, min(len(between), _SIZES_IN_A_JOB - len(ends) - len(fresh)))
        self._kept += fresh
        while len(self._kept) > _SIZES_IN_A_JOB and sum(map(len, self._kept)) > _KEPT_BYTES:
            del self._kept[rng.randrange(_ENDS, len(self._kept))]
        self.seconds += seconds
        return Job((*ends, *fresh, *again), seconds, rng.getrandbits(63)) if self._kept else None

    def take(self, job_result: JobResult, seed: int, *, simplify: bool) -> None:
        """Add a job_result to the evidence. A witness is on disk before any time goes into making it simpler."""
        if self.at_large and self.result is not None:
            with attending(self.claim):
                self._judge(_with_evidence(self.result, job_result), job_result, seed, simplify=simplify)

    def _judge(self, result: Result, job_result: JobResult, seed: int, *, simplify: bool) -> None:
        check = Check(self._reader, Effort(_SIMPLIFYING_SECONDS), seed)
        statement, point = (None, {}) if job_result.point is None else statement_at(self._reader, job_result.point)
        if statement is None or not (outcome := Judge(statement).rule(point).outcome).fails:
            self.result = self._without_a_witness(result, job_result, check)
            return
        finding = Finding(statement, point, outcome, f"{job_result.method}, in a hunt")
        blank = replace(result, notes=(), reason=None, evidence=replace(result.evidence, closest=None))
        self._keep(check.certify(blank, finding))
        if simplify and self.stored:
            self._keep(check.certify(blank, check.simplify(finding)))

    def _without_a_witness(self, result: Result, job_result: JobResult, check: Check) -> Result:
        """One doubt withholds `survived` for the rest of the hunt. Short of that, any one search may earn it."""
        if result.evidence.doubt is not None:
            return result
        if doubt := job_result.tally.doubt:
            return evidence.doubted(result, doubt.point, evidence.shortfall(job_result.tally))
        if result.verdict == Verdict.SURVIVED or not job_result.tally.earns_survival:
            return result
        read = (statement_at(self._reader, point) for point in job_result.held)
        judged = [(Judge(statement), point) for statement, point in read if statement]
        held = [Held(judge, point, judge.rule(point), ordinary=True) for judge, point in judged]
        return check.rerun_survivor(replace(result, verdict=Verdict.SURVIVED, reason=None), held)

    def _keep(self, result: Result) -> None:
        rough = self.stored
        if result.witness is not None:
            try:
                self.stored = store_witness(self.guard.project, self.id, result.witness)
            except LedgerError as error:
                self.error = str(error)
            if rough and rough != self.stored:
                rough.unlink(missing_ok=True)
        if result.witness is not None or not rough:
            self.result = result


def _stopped_at_a_given_point(result: Result) -> bool:
    """Whether the time ran out on a pinned example or a stored witness, so that the search never began."""
    return result.verdict == Verdict.INCONCLUSIVE and result.evidence == Evidence()


def _with_evidence(result: Result, job_result: JobResult) -> Result:
    evidence, tally = result.evidence, job_result.tally
    if evidence.closest:  # jobs do not say how close they came, so it must not pass for the closest of the hunt
        where = point_text.point(evidence.closest.point, exact=False)
        note = f"in the first check, {text.closeness(evidence)}; closest at {where}"
        result = replace(result, notes=(note, *result.notes))
    sizes = {tuple(sizes.items()): sizes for sizes in (*evidence.sizes, *job_result.sizes) if sizes}
    evidence = replace(
        evidence,
        admissible=evidence.admissible + tally.admissible,
        judged=evidence.judged + tally.held,
        ties=evidence.ties + tally.ties,
        undecided=evidence.undecided + tally.undecided,
        hypothesis_examples=evidence.hypothesis_examples + tally.hypothesis_examples,
        sizes=tuple(sizes.values()),
        skipped=tuple(skipped for skipped in evidence.skipped if skipped[0] not in job_result.sizes),
        closest=None,
        approaches=(),
    )
    return replace(result, points=result.points + tally.points, evidence=evidence)
