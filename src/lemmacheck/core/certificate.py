"""What a certain verdict rests on, as data. The verdicts `refuted`, `undefined` and `proved` come from here alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from flint import arb

from lemmacheck.core.graph import Body, Node
from lemmacheck.core.judge import Outcome, Ruling
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.balls import UNDEFINED, is_false
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Link, Point, Statement


class Verdict(StrEnum):
    REFUTED = "refuted"
    UNDEFINED = "undefined"
    REJECTED = "rejected"
    SURVIVED = "survived"
    PROVED = "proved"
    INCONCLUSIVE = "inconclusive"

    @property
    def holds(self) -> bool:
        return self in (Verdict.SURVIVED, Verdict.PROVED)

    @property
    def is_false(self) -> bool:
        """For certain, or by a statistical test."""
        return self in (Verdict.REFUTED, Verdict.REJECTED)


@dataclass(frozen=True)
class Certificate:
    """Made by the functions of this module, from the judge's rulings."""

    verdict: Verdict
    arithmetic: Literal["rational", "ball"]
    trusted: tuple[str, ...]
    """What the user vouches for, each as a clause: "the function of a root is monotone"."""
    point: Point | None = None
    """The witness, unless the verdict is `proved`."""
    link: Link | None = None
    """The first link that is false at the witness, or for `undefined` the first that has no value."""
    points: int = 1
    """How many admissible points the judge decided."""


def for_witness(statement: Statement, point: Point, ruling: Ruling) -> Certificate | None:
    """`refuted` or `undefined`, if the judge's ruling at `point` proves that."""
    if not (ruling.certain and ruling.outcome.fails):
        return None
    violated = ruling.outcome == Outcome.VIOLATED
    verdict = Verdict.REFUTED if violated else Verdict.UNDEFINED
    fails = is_false if violated else lambda truth: truth is UNDEFINED
    link = next(link for link in statement.links if any(map(fails, entries(ruling.values[link.node]))))
    arithmetic: Literal["rational", "ball"] = "ball" if _uses_balls(ruling) else "rational"
    return Certificate(verdict, arithmetic, tuple(_trusted(statement, ruling)), point, link)


class FiniteProof:
    """Gathers rulings. The caller adds one for every point of every size, and answers for leaving none out."""

    def __init__(self) -> None:
        self._admissible, self._uses_balls, self._has_a_gap = 0, False, False
        self._trusted: dict[str, None] = {}

    def add(self, statement: Statement, ruling: Ruling) -> None:
        self._has_a_gap |= not (ruling.certain and ruling.outcome in (Outcome.HOLDS, Outcome.INADMISSIBLE))
        if not self._has_a_gap:
            self._admissible += ruling.outcome == Outcome.HOLDS and not statement.vacuous
            self._uses_balls = self._uses_balls or _uses_balls(ruling)
            self._trusted |= _trusted(statement, ruling)

    def certificate(self) -> Certificate | None:
        """`proved`, if each point certainly holds or is certainly not admissible, and one of them holds."""
        if self._has_a_gap or not self._admissible:
            return None
        arithmetic: Literal["rational", "ball"] = "ball" if self._uses_balls else "rational"
        return Certificate(Verdict.PROVED, arithmetic, tuple(self._trusted), points=self._admissible)


def _uses_balls(ruling: Ruling) -> bool:
    return any(type(x) is arb for value in ruling.values.values() for x in entries(value))


def _trusted(statement: Statement, ruling: Ruling) -> dict[str, None]:
    """What the operations that had a part in the ruling take on trust, in order and without repeats."""
    return dict.fromkeys(_clauses(statement.nodes[position] for position in sorted(ruling.values)))


def _clauses(nodes: Iterable[Node]) -> Iterable[str]:
    for node in nodes:
        if isinstance(node.param, Body):
            if clause := PRIMITIVES[node.op].trusts:
                yield clause
            yield from _clauses(node.param.nodes)
