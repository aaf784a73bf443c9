"""Proving a claim at all its sizes, in the pauses of the search.

A claim is proved if each of its statements is, and if the judge confirms that some point is admissible.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

from lemmacheck.checks import evidence
from lemmacheck.checks.result import LinkResult, Result, Verdict
from lemmacheck.core.certificate import Certificate, Proof, for_proofs
from lemmacheck.core.judge import Judge, Ruling
from lemmacheck.core.pace import Limit, Spent, limited, pace
from lemmacheck.core.primitives.balls import UNDEFINED, is_false
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Link, Statement
from lemmacheck.effort import DEFAULT_WORK, Effort
from lemmacheck.errors import TooLarge
from lemmacheck.language import point_text
from lemmacheck.prove.members import admission
from lemmacheck.prove.prover import Attempt
from lemmacheck.prove.terms import MOST_NODES
from lemmacheck.search import scheduler
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.scheduler import Searched
from lemmacheck.trace.reader import Reader
from lemmacheck.trace.sizes import SizeWalk

PROOF = "proof"
METHODS = scheduler.METHODS | {PROOF}

_FIRST_LOOK = 0.1
"""The work of the search before any proving. Most false claims fall within it."""
_WORK = 2 * DEFAULT_WORK
"""Of the first try at a proof. Only under a budget are there more."""
_GROWTH = 4
"""Before each further try the search does so many times as much work, and the try may too."""
_SHARE, _SHARE_ALONE = 0.5, 0.9
"""Of the time that is left, the most for one try; and for the only one, if there is no search."""
_ONE_SIZE, _NO_SIZE = 0.45, 0.8
"""The most of a try for one size, and for a claim that has no size. Proofs that take more are rare."""
_MOST_NUMBERS = 20
"""With more entries of variables than this, at some size, a claim is large: one try will not prove all its sizes."""
_FIRST_SIZES = 3
"""Of a large claim, only so many sizes are tried. The next would be the largest."""
_PARTIAL = 0.075
"""The share of a try for a claim of which only a part can be proved."""

_CONTRADICTORY = "the hypotheses are proved to be contradictory"
_NO_MEMBER = "it holds wherever its hypotheses do, but the judge could not confirm a point that meets them"

Key = tuple[tuple[str, int], ...]
"""A choice of sizes."""
Name = tuple[str, int, tuple[str, str] | None]
"""What the links of one comparison share, at all sizes."""


def _key(sizes: dict[str, int]) -> Key:
    return tuple(sizes.items())


def _name(link: Link | LinkResult) -> Name:
    return link.op, link.line, link.texts


class Proving:
    """What is proved of one claim so far."""

    def __init__(self, reader: Reader, effort: Effort, methods: Collection[str]) -> None:
        self._reader, self._effort = reader, effort
        self._is_wanted, self._is_alone = PROOF in methods, set(methods) == {PROOF}
        self._reading = Effort(effort.deadline and effort.left, work=math.inf)
        self._walk = SizeWalk(reader, self._reading)
        self._unread = iter(self._walk)
        self._attempts: dict[Key, Attempt] = {}
        """One for each statement that has been read, and that compares something."""
        self._proofs: dict[Key, Proof] = {}
        self._admission: Ruling | None = None
        self._searched_all = False
        """The search has put every point of every size before the judge, and left no gap."""
        self._tries, self._could_go_on = 0, self._is_wanted
        self._most_numbers = 0
        self._nodes: set[int] = set()
        """How many each statement has."""

    def noted(self, statement: Statement) -> Statement:
        """A view for the search, from which the prover learns how large the claim gets."""
        self._most_numbers = max(self._most_numbers, sum(v.size for v in statement.variables))
        self._nodes.add(len(statement.nodes))
        return statement

    @property
    def _is_large(self) -> bool:
        if self._is_alone:
            return False
        return max(self._nodes, default=0) > MOST_NODES or self._most_numbers > _MOST_NUMBERS * 2**self._tries

    def pause(self, searched: Searched) -> bool:
        """Try to prove the claim, if that is due. True once it is proved, so that the search may end."""
        first_look = min(_FIRST_LOOK, self._effort.allowance / _GROWTH)
        if self._could_go_on and self._effort.used >= first_look * _GROWTH**self._tries:
            self._try_beside(searched)
        return self._is_complete and self._certificate(searched) is not None

    def proves_alone(self) -> bool:
        """With all of the effort, and before any search."""
        self._try(math.inf if self._effort.deadline else _WORK / _ONE_SIZE, _SHARE_ALONE)
        self._could_go_on = False
        return self._is_complete

    def _take_proofs_of(self, searched: Searched) -> None:
        self._proofs |= {_key(sizes): proof for sizes, proof in searched.proofs}

    def _try_beside(self, searched: Searched) -> None:
        self._take_proofs_of(searched)
        if min(self._nodes, default=0) <= MOST_NODES:
            self._try(_WORK * _GROWTH**self._tries * (_PARTIAL if self._is_large else 1), _SHARE)
        self._tries += 1
        self._could_go_on &= self._effort.deadline is not None

    def _try(self, work: float, share: float) -> None:
        """Whole statements, as long as each is proved. After that, the links that are proved at all sizes so far."""
        deadline = self._effort.deadline and self._effort.deadline - (1 - share) * self._effort.left
        failed: set[Name] = set()
        with suppress(Spent, TooLarge), limited(Limit(work, deadline)) as limit:
            for attempt in chain(list(self._attempts.values()), self._new_attempts()):
                key, links = _key(attempt.statement.sizes), attempt.statement.links
                if key not in self._proofs and not failed:
                    with limited(Limit(work * (_ONE_SIZE if key else _NO_SIZE))):
                        proof = attempt.proof()
                    if proof:
                        self._proofs[key] = proof
                    else:
                        failed.add(next(_name(link) for link in links if link not in attempt.proved_links))
                        self._could_go_on = attempt.could_go_on
                        limit.work = min(work, limit.used + _PARTIAL * work)
                if key not in self._proofs:
                    if not self._is_large:
                        failed.update(_name(k) for k in links if _name(k) not in failed and not attempt.proves(k))
                    if self._is_large or failed.issuperset(map(_name, links)):
                        return
            self._could_go_on &= bool(failed) or not self._has_read_all

    def _new_attempts(self) -> Iterator[Attempt]:
        while not (self._is_large and len(self._attempts) >= _FIRST_SIZES):
            before, earlier = self._reading.used, next(iter(self._attempts.values()), None)
            if (statement := next(self._unread, None)) is None:
                return
            if not statement.vacuous:
                self._attempts[_key(statement.sizes)] = Attempt(self.noted(statement), earlier)
            pace(self._reading.used - before)
            if not statement.vacuous and not (self._is_large and len(self._attempts) > _FIRST_SIZES):
                yield self._attempts[_key(statement.sizes)]

    @property
    def _has_read_all(self) -> bool:
        """A variant of a claim has no statement at the sizes at which it is malformed, so it is not proved there."""
        return self._walk.complete and not self._reader.malformed

    @property
    def _is_complete(self) -> bool:
        whole = self._searched_all or (self._has_read_all and self._proofs.keys() >= self._attempts.keys())
        return whole and bool(self._proofs)

    def _certificate(self, searched: Searched, proofs: Collection[Proof] = ()) -> Certificate | None:
        """From these proofs or all, and a point at which the search found the claim to hold, or else one from z3."""
        if self._admission is None:
            with suppress(Spent):
                held = (admission(judge.statement, point) for judge, point, *_ in searched.tally.held_points)
                self._admission = next(filter(None, held), None) or self._admission_by_solving
        return for_proofs(proofs or self._proofs.values(), self._admission) if self._admission else None

    @cached_property
    def _admission_by_solving(self) -> Ruling | None:
        with suppress(Spent), limited(Limit(_ONE_SIZE * _WORK)):
            return next(filter(None, (attempt.admission() for attempt in self._attempts.values())), None)
        return None

    def _is_contradictory(self) -> bool:
        if not self._is_complete:
            return False
        with limited(Limit(_WORK)):
            return all(
                proof.is_empty or (key in self._attempts and self._attempts[key].is_contradictory())
                for key, proof in self._proofs.items()
            )

    def concluded(self, result: Result, searched: Searched, walk: SizeWalk) -> Result:
        """`result` of a search that found no witness, with what is proved."""
        if not self._is_wanted:
            return result
        self._take_proofs_of(searched)
        listed_all = searched.exhausted and walk.complete and len(searched.proofs) == len(searched.covered)
        self._searched_all = listed_all and not self._reader.malformed
        if self._could_go_on and not self._tries and not self._searched_all:
            self._try_beside(searched)
        may_stand = self._is_complete and not searched.tally.doubt
        if certificate := may_stand and self._certificate(searched):
            return _proved(self._with_sizes(result), certificate)
        if not searched.tally.held and self._is_contradictory():
            return replace(result, reason=f"{_CONTRADICTORY}, so {result.reason}")
        if may_stand and (self._is_alone or not searched.tally.held):
            return replace(result, verdict=Verdict.INCONCLUSIVE, reason=result.reason or _NO_MEMBER)
        return result if searched.tally.doubt or not searched.tally.held else self._with_sizes(result)

    def unproved(self, result: Result) -> Result:
        """`result` of a check that only proves, and has not."""
        more = "; a larger budget may find one" if any(a.could_go_on for a in self._attempts.values()) else ""
        return self._with_sizes(replace(result, reason=f"no proof was found{more}"))

    def _with_sizes(self, result: Result) -> Result:
        proved = tuple(dict(key) for key in sorted(self._proofs) if not self._proofs[key].is_empty)
        return replace(result, evidence=replace(result.evidence, proved=proved))

    def with_links(self, result: Result, searched: Searched) -> Result:
        """`result` of a survivor, with the verdict `proved` for each link that is proved at every size."""
        if result.verdict != Verdict.SURVIVED or not self._has_read_all or self._is_complete:
            return result
        unproved = {
            _name(link)
            for key, attempt in self._attempts.items()
            for link in attempt.statement.links
            if key not in self._proofs and link not in attempt.proved_links
        }
        proofs = [attempt.so_far() for attempt in self._attempts.values()]
        if unproved.issuperset(map(_name, result.links)) or not (certificate := self._certificate(searched, proofs)):
            return result
        links = (
            link if _name(link) in unproved else replace(link, verdict=certificate.verdict) for link in result.links
        )
        return replace(result, links=tuple(links))

    def covers(self, finding: Finding) -> bool:
        """Whether a link that fails at a witness was proved at its sizes."""
        if (attempt := self._attempts.get(_key(finding.statement.sizes))) is None or not attempt.proved_links:
            return False
        values = Judge(attempt.statement).rule(finding.point).values
        return any(x is UNDEFINED or is_false(x) for link in attempt.proved_links for x in entries(values[link.node]))


def _proved(result: Result, certificate: Certificate) -> Result:
    whole = replace(result.evidence, skipped=(), all_sizes=True)
    notes = tuple(note for note in result.notes if evidence.UNSOLVED not in note)
    result = replace(result, verdict=certificate.verdict, evidence=whole, reason=None, notes=notes)
    return replace(result, certificate=evidence.certified(certificate), trusted=certificate.trusted)


def contradicted(result: Result, finding: Finding) -> Result:
    """No verdict is given when the judge contradicts a proof."""
    where = f" at {point_text.point(finding.point)}" if finding.point else ""
    reason = f"it was proved, but the judge finds that it fails{where}. The fault is lemmacheck's; please report it"
    return evidence.doubted(result, finding.point, reason)
