"""What a certain verdict rests on, as data. The verdicts `refuted`, `undefined` and `proved` come from here alone."""

from collections.abc import Collection, Iterable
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
    methods: tuple[str, ...] = ()
    """Those of the proof."""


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


@dataclass(frozen=True)
class Proof:
    """That every link of one statement is true at each admissible point, of which there may be none."""

    methods: tuple[str, ...]
    trusted: tuple[str, ...] = ()
    uses_balls: bool = False
    is_empty: bool = False
    """It is known that there is none."""


EXHAUSTION = "exhaustion"


def for_rulings(statement: Statement, rulings: Iterable[Ruling]) -> Proof | None:
    """If each point certainly holds or is certainly not admissible. The caller answers for leaving none out."""
    trusted: dict[str, None] = {}
    uses_balls, is_empty = False, True
    for ruling in rulings:
        if not (ruling.certain and ruling.outcome in (Outcome.HOLDS, Outcome.INADMISSIBLE)):
            return None
        trusted |= _trusted(statement, ruling)
        uses_balls, is_empty = uses_balls or _uses_balls(ruling), is_empty and not ruling.outcome.holds
    return Proof((EXHAUSTION,), tuple(trusted), uses_balls, is_empty)


def for_proofs(proofs: Collection[Proof], member: Ruling) -> Certificate | None:
    """`proved`, from a proof at every size, and a ruling that shows some point to be admissible."""
    admissible = member.certain and member.outcome in (Outcome.HOLDS, Outcome.VIOLATED)
    if not admissible or all(proof.is_empty for proof in proofs):
        return None
    methods = dict.fromkeys(method for proof in proofs for method in proof.methods)
    trusted = dict.fromkeys(clause for proof in proofs for clause in proof.trusted)
    arithmetic: Literal["rational", "ball"] = "ball" if any(proof.uses_balls for proof in proofs) else "rational"
    return Certificate(Verdict.PROVED, arithmetic, tuple(trusted), methods=tuple(methods))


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
