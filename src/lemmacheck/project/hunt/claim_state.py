"""One claim during a hunt: the statements to hand out, the time that it deserves, and the evidence so far."""

import math
import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lemmacheck.checks import evidence, searching
from lemmacheck.checks.certify import certify, rerun_survivor
from lemmacheck.checks.check import refutation
from lemmacheck.checks.result import PINNED_EXAMPLE, STORED_WITNESS, Evidence, Result, Verdict
from lemmacheck.core.pace import Spent
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.project.hunt.job import Job, JobResult
from lemmacheck.project.ledger.baseline import Baseline
from lemmacheck.project.ledger.files import LedgerError
from lemmacheck.project.ledger.records import store_witness
from lemmacheck.project.runner import RunOptions, run_claim, working_on
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.sampled_judge import judge_of
from lemmacheck.search.scheduler import FIRST_SIZES, SearchOptions
from lemmacheck.search.tally import Held
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk

_SIZES_IN_A_JOB = 10
_KEPT_BYTES = 8 << 20
"""The most memory for the pickled statements of one claim."""
_TIE = 1e-12
_SIMPLIFYING_SECONDS = 5.0
_LONGER = 4
"""A first check that ran out of time on a given point is repeated with this many times the seconds."""


def time_share(result: Result) -> float:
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
    def __init__(self, claim: Claim, baseline: Baseline) -> None:
        self.claim = claim
        self.baseline = replace(baseline, record=None)  # a hunt does not hold a claim to its record
        self.result: Result | None = None
        """None until its first check has ended."""
        self.first_evidence = Evidence()
        """Only the first check measures how close the sides came."""
        self.error: str | None = None
        self.stored: Path | None = None
        """The file of the witness that this hunt found."""
        self.searchable = True
        """False if it has no statement to search, or a given point that the hunt is too short to judge."""
        self.share = 1.0
        self.seconds = 0.0
        """The total time of the jobs that were handed out."""
        self._reader = Reader(claim)
        self._unread: Iterator[Statement] = iter(())
        self._kept: list[bytes] = []

    @property
    def is_open(self) -> bool:
        """Whether more search could change its verdict."""
        if self.result is None or self.error:
            return False
        return self.searchable and self.result.verdict in (Verdict.SURVIVED, Verdict.INCONCLUSIVE)

    @contextmanager
    def _working(self) -> Iterator[None]:
        """A claim may turn out malformed at any size. The hunt then goes on without it."""
        try:
            with working_on(self.claim):
                yield
        except ClaimError as error:
            self.error = str(error)

    def first_check(self, seconds: float, seed: int, clock: Effort) -> None:
        """An ordinary check. Stored witnesses, pinned examples and the user's adversaries can run only here."""
        self._unread = (statement for statement in SizeWalk(self._reader, clock) if not statement.vacuous)
        run = run_claim(self.claim, self.baseline, RunOptions(seconds, seed))
        if run.result is None:
            self.error = run.error
        elif _stopped_at_a_given_point(run.result) and _LONGER * seconds < clock.left:
            self.first_check(_LONGER * seconds, seed, clock)
        else:
            if run.result.found_by not in (PINNED_EXAMPLE, STORED_WITNESS):
                self._keep(run.result)
            self.result, self.first_evidence = run.result, run.result.evidence
            self.searchable = not _stopped_at_a_given_point(run.result)
            self.share = time_share(run.result)

    def job(self, seconds: float, rng: random.Random) -> Job | None:
        """A search of the first sizes, of some new ones, and of some that were tried. None if there is no statement."""
        new: list[bytes] = []
        with self._working(), suppress(Spent):
            for statement in islice(self._unread, _SIZES_IN_A_JOB - min(len(self._kept), _SIZES_IN_A_JOB // 2)):
                new.append(pickle.dumps(statement))
        first, later = self._kept[:FIRST_SIZES], self._kept[FIRST_SIZES:]
        again = rng.sample(later, min(len(later), _SIZES_IN_A_JOB - len(first) - len(new)))
        self._kept += new
        while len(self._kept) > _SIZES_IN_A_JOB and sum(map(len, self._kept)) > _KEPT_BYTES:
            del self._kept[rng.randrange(FIRST_SIZES, len(self._kept))]
        self.seconds += seconds
        self.searchable = bool(self._kept)
        return Job((*first, *new, *again), seconds, rng.getrandbits(63)) if self.is_open else None

    def take(self, job_result: JobResult, seed: int, *, simplify: bool) -> None:
        """Add what a job found to the evidence. A witness is on disk before any time goes into making it simpler."""
        if self.is_open and self.result is not None:
            with self._working():
                self._judge(_with_evidence(self.result, job_result), job_result, seed, simplify=simplify)

    def _judge(self, result: Result, job_result: JobResult, seed: int, *, simplify: bool) -> None:
        statement, point = (None, {}) if job_result.point is None else self._reader.statement_at(job_result.point)
        if statement is None or not (ruling := judge_of(statement).rule(point)).outcome.fails:
            self.result = self._without_a_witness(result, job_result)
            return
        finding = Finding(statement, point, ruling.outcome, f"{job_result.method}, in a hunt", ruling)
        blank = replace(result, notes=(), reason=None, evidence=replace(result.evidence, closest=None))
        effort, options = Effort(_SIMPLIFYING_SECONDS), SearchOptions(seed, measuring=True)
        self._keep(certify(self._reader, finding, blank))
        if simplify and self.stored:
            simpler = searching.simplify(self._reader, finding, effort, seed)
            self._keep(refutation(self._reader, simpler, blank, effort, options))

    def _without_a_witness(self, result: Result, job_result: JobResult) -> Result:
        """After one undecided point that looks false, a claim cannot survive. Otherwise one good search is enough."""
        if result.evidence.doubt is not None:
            return result
        if doubt := job_result.tally.doubt:
            return evidence.doubted(result, doubt.point, evidence.shortfall(job_result.tally))
        if result.verdict == Verdict.SURVIVED or not job_result.tally.earns_survival:
            return result
        read = (self._reader.statement_at(point) for point in job_result.held)
        judged = [(judge_of(statement), point) for statement, point in read if statement]
        held = [Held(judge, point, judge.rule(point), ordinary=True) for judge, point in judged]
        return rerun_survivor(self._reader, replace(result, verdict=Verdict.SURVIVED, reason=None), held)

    def _keep(self, result: Result) -> None:
        """Take a result as the claim's own, and store its witness in place of the earlier one."""
        earlier = self.stored
        if result.witness is not None:
            try:
                self.stored = store_witness(self.baseline.project, self.baseline.id, result.witness)
            except LedgerError as error:
                self.error = str(error)
            if earlier and earlier != self.stored:
                earlier.unlink(missing_ok=True)
        if result.witness is not None or not earlier:
            self.result = result


def _stopped_at_a_given_point(result: Result) -> bool:
    """Whether the time ran out on a pinned example or a stored witness, so that the search never began."""
    return result.verdict == Verdict.INCONCLUSIVE and result.evidence == Evidence()


def _with_evidence(result: Result, job_result: JobResult) -> Result:
    before = result.evidence
    sizes = {tuple(sizes.items()): sizes for sizes in (*before.sizes, *job_result.sizes) if sizes}
    skipped = tuple(skipped for skipped in before.skipped if skipped[0] not in job_result.sizes)
    covered = replace(before, sizes=tuple(sizes.values()), skipped=skipped, closest=None, approaches=())
    return evidence.counted(replace(result, evidence=covered), job_result.tally)
