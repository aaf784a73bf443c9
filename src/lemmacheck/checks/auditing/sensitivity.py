"""The smallest error in a bound that the search catches."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

from lemmacheck.checks.auditing.findings import Sensitivity
from lemmacheck.checks.searching import only, search_claim, simplify
from lemmacheck.checks.tighten import planted
from lemmacheck.core.statement import Statement
from lemmacheck.effort import Effort
from lemmacheck.language.claim import Claim
from lemmacheck.language.points import Witness
from lemmacheck.search.scheduler import SearchOptions
from lemmacheck.search.space import Space
from lemmacheck.search.trivial import levelled
from lemmacheck.trace.reader import Reader, ReadOptions

ERRORS = [Fraction(x) for x in "1e-12 1e-9 1e-6 1e-4 1e-3 0.01 0.1 0.5".split()]
SEARCHES = 4
"""The most that bisecting `ERRORS` takes."""


def inequalities(statements: Iterable[Statement]) -> list[str]:
    """The inequalities of the conclusion, as they are written."""
    return list(dict.fromkeys(link.source for s in statements for link in s.links if link.is_inequality))


def _tightened(statement: Statement, inequality: str, error: Fraction) -> Statement:
    """That inequality alone, since a tight one would hide that another is loose."""
    alone = only(statement, (link for link in statement.links if link.source == inequality))
    return alone if alone.vacuous else planted(levelled(Space(alone), inequality).statement, error)


def sensitivity(claim: Claim, inequality: str, effort: Callable[[], Effort], seed: int) -> Sensitivity:
    """Bisect the errors, with a fresh search for each. A tight inequality is the common case, so the least is first."""
    reader = Reader(claim, ReadOptions())
    missed, caught, k, best = -1, len(ERRORS), 0, None
    while caught - missed > 1:
        share, view = effort(), partial(_tightened, inequality=inequality, error=ERRORS[k])
        searched, _ = search_claim(reader, share, SearchOptions(seed), view)
        if searched.finding:
            caught, best = k, partial(simplify, reader, searched.finding, share, seed, view)
        elif searched.tally.earns_survival:
            missed = k
        else:
            break
        k = (missed + caught + 1) // 2
    witness = Witness(best().point) if best else None
    return Sensitivity(inequality, ERRORS[caught] if best else None, ERRORS[missed] if missed >= 0 else None, witness)
