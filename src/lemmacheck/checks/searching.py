"""Searching a claim at all its sizes. A claim is varied by the options of its reader, or by a view."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from lemmacheck.core.pace import Spent, limited, pace
from lemmacheck.core.statement import Link, Statement
from lemmacheck.effort import Effort
from lemmacheck.errors import TooLarge
from lemmacheck.language.points import fitted
from lemmacheck.search.judge_queue import Finding
from lemmacheck.search.sampled_judge import SampledRuling
from lemmacheck.search.scheduler import Searched, SearchOptions, search
from lemmacheck.search.simplify import simplified
from lemmacheck.search.strengthening import strengthened
from lemmacheck.search.tally import Tally
from lemmacheck.trace.reader import Reader, Sizes
from lemmacheck.trace.sizes import SizeWalk

View = Callable[[Statement], Statement]
"""Changes each statement after it is read."""
_SIMPLIFYING_OVERTIME = 0.45
"""A share for `Effort.overtime`, which leaves time to certify the witness."""


def unchanged(statement: Statement) -> Statement:
    return statement


def only(statement: Statement, links: Iterable[Link]) -> Statement:
    """The statement with a part of its conclusion."""
    links = tuple(links)
    empty = not any(math.prod(statement.nodes[link.node].shape) for link in links)
    return replace(statement, links=links, ends=None, vacuous=empty)


def search_claim(
    reader: Reader, effort: Effort, options: SearchOptions, view: View = unchanged, tally: Tally | None = None
) -> tuple[Searched, SizeWalk]:
    def statements() -> Iterator[Statement]:
        with suppress(*([TooLarge] if reader.varied else [])):  # at every size; the walk has noted it
            yield from map(view, walk)

    walk = SizeWalk(reader, effort)
    options = replace(options, adversaries=reader, varied=reader.varied, top_pending=walk.top_pending)
    return search(statements(), effort, options, tally), walk


def simplify(reader: Reader, finding: Finding, effort: Effort, seed: int, view: View = unchanged) -> Finding:
    def read(sizes: Sizes) -> Statement | None:
        with suppress(TooLarge):
            if isinstance(statement := reader.read(sizes, lambda steps: pace(0)), Statement):
                return view(statement)
        return None

    with limited(effort.overtime(_SIMPLIFYING_OVERTIME)):
        is_sampled = isinstance(finding.ruling, SampledRuling)
        smaller = strengthened(finding, seed) if is_sampled else simplified(finding, effort, seed, read)
    return replace(smaller, point=fitted(smaller.point, smaller.statement))


def first_statements(reader: Reader, effort: Effort, count: int = 8) -> list[Statement]:
    """The claim at its most telling sizes; at fewer of them, if it is slow to read."""
    found: list[Statement] = []
    with suppress(Spent):
        for statement in islice(SizeWalk(reader, effort), count):
            found.append(statement)
            if effort.used > min(effort.allowance / 4, 0.3):
                break
    return found
