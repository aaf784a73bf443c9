"""Running one claim: the one way in which pytest and the commands check it and hold it to its record."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lemmacheck.checks.check import check
from lemmacheck.checks.result import Result
from lemmacheck.errors import ClaimError
from lemmacheck.language.claim import Claim
from lemmacheck.project.imports import beside
from lemmacheck.project.ledger.baseline import Baseline
from lemmacheck.project.ledger.records import Record

ERROR = "error"
"""Stands in place of a verdict when there is no result."""


class Step(NamedTuple):
    """A claim that a proof rests on."""

    key: str
    name: str
    erratum: str | None


@dataclass(frozen=True)
class ClaimRun:
    """How one claim fared. It holds none of the user's objects, so it can be pickled and sent to another process."""

    key: str
    name: str
    id: str = ""
    """FILE::CLAIM, from the working folder. It is empty for an error with no claim behind it."""
    file: str = ""
    line: int = 0
    erratum: str | None = None
    steps: tuple[Step, ...] = ()
    """All the claims that its proof rests on, the nearest first."""
    arrows: tuple[tuple[str, str], ...] = ()
    """The keys of a step and of the claim that uses it, all through its proof."""
    result: Result | None = None
    error: str | None = None
    """Why there is no result."""
    objection: str | None = None
    """How the claim differs from its record."""
    weakness: str | None = None
    """Why the claim should be recorded."""
    record: Record | None = None
    """Its new record, if one was asked for."""
    card: str = ""
    """Its part of the report as HTML, if that was asked for."""

    @classmethod
    def of(cls, claim: Claim, result: Result | None = None, error: str | None = None) -> "ClaimRun":
        steps = tuple(Step(step.key, step.name, step.erratum) for step in claim.steps)
        arrows = tuple((step.key, user.key) for user in (claim, *claim.steps) for step in user.uses)
        file = Path(os.path.relpath(claim.file)).as_posix()
        return cls(
            claim.key, claim.name, shown_id(claim), file, claim.line, claim.erratum, steps, arrows, result, error
        )

    @property
    def verdict(self) -> str:
        return str(self.result.verdict) if self.result else ERROR

    @property
    def passed(self) -> bool:
        """Whether the verdict is the expected one, and the claim agrees with its record."""
        return self.result is not None and self.result.as_expected and not self.objection


@dataclass(frozen=True)
class RunOptions:
    budget: float | None = None
    seed: int = 0
    hypothesis_only: bool = False
    recording: bool = False
    """Make a new record of the claim, in place of holding it to the old one."""
    draw_card: Callable[[Claim, ClaimRun], str] | None = None
    """Makes the card for the report. That needs the claim itself, so it is done where the claim is run."""


def run_claim(claim: Claim, baseline: Baseline, options: RunOptions) -> ClaimRun:
    """Check a claim, its stored witnesses first, and compare it with its record. This writes no file."""
    try:
        with working_on(claim):
            run = _checked(claim, baseline, options)
    except ClaimError as error:
        run = ClaimRun.of(claim, error=str(error))
    return with_card(claim, run, options)


def _checked(claim: Claim, baseline: Baseline, options: RunOptions) -> ClaimRun:
    if options.hypothesis_only:
        result = check(claim, options.budget, options.seed, methods={"hypothesis"}, replay=baseline.witnesses)
    else:
        result = check(claim, options.budget, options.seed, replay=baseline.witnesses)
    run = ClaimRun.of(claim, result)
    if options.recording:
        run = replace(run, record=baseline.new_record(claim, result))
        if not baseline.has_format_1:  # only a migration says whether the claim matched its old record
            return run
    objection, weakness = baseline.compare(claim, result.verdict)
    return replace(run, objection=objection, weakness=weakness)


def with_card(claim: Claim, run: ClaimRun, options: RunOptions) -> ClaimRun:
    if options.draw_card is None:
        return run
    with beside(claim.module):
        return replace(run, card=options.draw_card(claim, run))


def shown_id(claim: Claim) -> str:
    return f"{Path(os.path.relpath(claim.home_file)).as_posix()}::{claim.name}"


@contextmanager
def working_on(claim: Claim) -> Iterator[None]:
    """Put a claim's own modules in place, and turn a fault of lemmacheck into an error of that claim alone."""
    try:
        with beside(claim.module):
            yield
    except ClaimError:
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        raise ClaimError(
            f"An error of lemmacheck, not of the claim, stopped the work on {claim.name}. Please report it:\n"
            f"{type(error).__name__}: {error} ({os.path.basename(last.filename)}:{last.lineno})"
        ) from error
