"""Looking for a point that tells two versions of a claim apart, at one choice of sizes.

The search is given statements that are false at such a point. What it finds is shown only if the judge, ruling on the
two versions themselves, sees them differ there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lemmacheck.checks import explain
from lemmacheck.core.exact import ExactProgram
from lemmacheck.core.graph import Node, ancestors, inputs
from lemmacheck.core.judge import Judge, Outcome, Ruling
from lemmacheck.core.primitives import balls
from lemmacheck.core.primitives.record import entries
from lemmacheck.core.statement import Assumption, Link, Point, Statement, flat
from lemmacheck.effort import Effort
from lemmacheck.graphs.builder import Builder
from lemmacheck.language import point_text
from lemmacheck.search.scheduler import WITHOUT_HYPOTHESIS, SearchOptions, search
from lemmacheck.search.simplify import simplified

_WORK = 0.15
"""Of each search: a third of a check's."""
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}
_CONNECTIVES = ("and", "or", "not", "all", "any", "pick", "join", "where")
_BITS = 1024
_DIGITS = (6, 15, 30, 100)
"""The sides of a comparison are shown to the fewest of these that tell the versions apart."""


@dataclass(frozen=True)
class Version:
    """The recorded claim or the present one, at one choice of sizes."""

    statement: Statement | None
    """None if no point is admissible."""
    labels: Mapping[str, str]
    """The recorded name of each of its variables."""

    def own(self, labelled: Point) -> Point:
        return {name: labelled[label] for name, label in self.labels.items()}


def newly_admitted(old: Version, new: Version) -> list[str]:
    """Lines about a point that only one of the two admits; none if there is none to be found."""
    for inside, outside, words in ((old, new, "was admissible, and no longer is"), (new, old, "is now admissible")):
        if not (statement := inside.statement):
            continue
        graph = _Graph(statement, inside.labels)
        comparable = outside.statement is not None and _shapes(outside) == _shapes(inside)
        if point := graph.search(graph.conditions(outside) if comparable else [graph.constant(0)], []):
            unmet = _unmet(outside, point) if comparable else None
            if unmet or not comparable:
                what = f"the domain of {unmet.variable} has" if unmet and unmet.variable else "the hypotheses have"
                what = what if comparable else "the sizes that it speaks of have"
                cause = f" ({'it fails' if outside is new else 'it failed'} {unmet.text})" if unmet else ""
                return [f"{what} changed", f"  {point_text.point(new.own(point))} {words}{cause}"]
    return []


def other_conclusion(old: Version, new: Version) -> list[str]:
    """Lines about a point where the two compare other values, or come to other truths."""
    if not old.statement or not new.statement or _shapes(old) != _shapes(new):
        return []
    graph = _Graph(old.statement, old.labels)
    was, now = [link.node for link in old.statement.links], graph.take(new, [k.node for k in new.statement.links])
    also = graph.take(new, [hypothesis.node for hypothesis in new.statement.assumptions])
    before, after = set(_comparisons(graph.nodes, was)), set(_comparisons(graph.nodes, now))
    sides = graph.add("eq", (graph.weighed(before - after), graph.weighed(after - before)))
    truths = graph.add("eq", (graph.folded("all", was), graph.folded("all", now)))
    for target in [sides] * (before != after) + [truths]:
        if (point := graph.search([target], also)) and (lines := _contrast(old, new, point)):
            return ["the conclusion has changed", f"  at {point_text.point(new.own(point))}", *lines]
    return []


class _Graph(Builder):
    """A statement, to which parts of the other version are added."""

    def __init__(self, statement: Statement, labels: Mapping[str, str]) -> None:
        super().__init__(statement.nodes)
        self.statement, self.labels = statement, labels

    def take(self, other: Version, outputs: list[int]) -> list[int]:
        assert other.statement is not None
        nodes, own = other.statement.nodes, {self.labels[v.name]: v.node for v in self.statement.variables}
        used = inputs(nodes, ancestors(nodes, outputs))
        return self.copy(nodes, outputs, {position: own[other.labels[name]] for name, position in used.items()})

    def conditions(self, other: Version) -> list[int]:
        """All that the other version asks of a point."""
        assert other.statement is not None
        whole = {other.labels[v.name] for v in other.statement.variables if v.integer}
        reals = [v for v in self.statement.variables if not v.integer and self.labels[v.name] in whole]
        wholeness = [self.add("eq", (self.add("floor", (v.node,), v.shape), v.node), v.shape) for v in reals]
        return self.take(other, [hypothesis.node for hypothesis in other.statement.assumptions]) + wholeness

    def folded(self, op: str, parts: Sequence[int]) -> int:
        """The `sum` or the `all` of every entry of some nodes."""
        total = self.constant(int(op == "all"))
        for node in (node for node in parts if 0 not in self.nodes[node].shape):
            while shape := self.nodes[node].shape:
                node = self.add(op, (node,), shape[1:], 0)
            total = self.add("and" if op == "all" else "add", (total, node))
        return total

    def weighed(self, comparisons: set[int]) -> int:
        """A number that changes with any side. The sides of `==` count alike, since they may have been swapped."""
        sides: list[int] = []
        for op, (left, right), *_ in map(self.nodes.__getitem__, sorted(comparisons)):
            sides += [left, right] if op == "eq" else [left, right, right]
        return self.folded("sum", sides)

    def search(self, targets: list[int], hypotheses: list[int]) -> Point | None:
        """An admissible point where one of `targets` is not true, by label."""
        base = self.statement
        statement = replace(
            base,
            nodes=tuple(self.nodes),
            variables=tuple(replace(v, has_adversary=False) for v in base.variables),
            assumptions=(*base.assumptions, *(Assumption(node, "", 0) for node in set(hypotheses) - self._assumed)),
            links=tuple(Link(node, "", 0) for node in targets if node not in self._assumed),
            is_chain=False,
            ends=None,
            vacuous=False,
        )
        effort = Effort(work=_WORK)
        finding = search([statement], effort, SearchOptions(0, WITHOUT_HYPOTHESIS)).finding if statement.links else None
        point = simplified(finding, effort, 0).point if finding else None
        return {self.labels[name]: value for name, value in point.items()} if point else None

    @property
    def _assumed(self) -> set[int]:
        return {hypothesis.node for hypothesis in self.statement.assumptions}


def _shapes(version: Version) -> dict[str, tuple[int, ...]]:
    variables = version.statement.variables if version.statement else ()
    return {version.labels[v.name]: v.shape for v in variables}


def _comparisons(nodes: Sequence[Node], relations: Sequence[int]) -> Iterator[int]:
    """The comparisons that some relations are made of."""
    pending = list(dict.fromkeys(relations))
    seen = set(pending)
    for position in pending:
        if (node := nodes[position]).op in _COMPARISONS:
            yield position
        elif node.op in _CONNECTIVES:
            pending += [arg for arg in dict.fromkeys(node.args) if arg not in seen]
            seen.update(node.args)


def _ruling(version: Version, point: Point) -> Ruling:
    assert version.statement is not None
    judge, own = Judge(version.statement), version.own(point)
    return explain.readable(judge, own, judge.rule(own))


def _unmet(version: Version, point: Point) -> Assumption | None:
    assert version.statement is not None
    ruling = _ruling(version, point)
    if ruling.outcome != Outcome.INADMISSIBLE:
        return None
    if not ruling.values:
        own = version.own(point)
        integers = (v.name for v in version.statement.variables if v.integer)
        name = next(name for name in integers if any(x.denominator != 1 for x in flat(own[name])))
        return Assumption(0, "to be whole", 0, name)
    failed = (h for h in version.statement.assumptions if not all(map(balls.is_true, entries(ruling.values[h.node]))))
    return next(failed, None)


def _contrast(old: Version, new: Version, point: Point) -> list[str]:
    rulings = _ruling(old, point), _ruling(new, point)
    before, after = (str(Outcome.HOLDS if r.outcome.holds else r.outcome) for r in rulings)
    if before != after and Outcome.UNDECIDED not in (before, after):
        return [f"  was: {before}", f"  now: {after}"]
    was, now = _sides(old, point), _sides(new, point)
    gone, come = _without(was, now), _without(now, was)
    for count in _DIGITS if gone or come else ():
        shown = [sides[0].shown(count) if sides else "no such comparison" for sides in (gone, come)]
        if shown[0] != shown[1]:
            break
    return [f"  was: {shown[0]}", f"  now: {shown[1]}"] if gone or come else []


@dataclass(frozen=True)
class _Sides:
    op: str
    left: balls.Number
    right: balls.Number

    def shown(self, count: int) -> str:
        return f"{explain.digits(self.left, count)} {_COMPARISONS[self.op]} {explain.digits(self.right, count)}"

    def may_be(self, other: "_Sides") -> bool:
        """Whether the two may compare the same numbers, in either order: `~(a < b)` is `b <= a`."""
        pairs = [(other.left, other.right), (other.right, other.left)]
        return any(_may_equal(self.left, a) and _may_equal(self.right, b) for a, b in pairs)


def _may_equal(a: balls.Number, b: balls.Number) -> bool:
    if a is balls.UNDEFINED or b is balls.UNDEFINED:
        return a is b
    return not balls.sign(a, b)


def _sides(version: Version, point: Point) -> list[_Sides]:
    assert version.statement is not None
    nodes = version.statement.nodes
    comparisons = list(_comparisons(nodes, [link.node for link in version.statement.links]))
    with balls.precision(_BITS):
        values = ExactProgram(nodes, comparisons).at(version.own(point))
    pairs = (
        (nodes[k].op, np.broadcast(*(np.asarray(values[arg], object) for arg in nodes[k].args))) for k in comparisons
    )
    return [_Sides(op, left, right) for op, sides in pairs for left, right in sides]


def _without(sides: list[_Sides], others: list[_Sides]) -> list[_Sides]:
    """The first of `sides` that is surely none of the others. Those near the same position are tried first."""
    with balls.precision(_BITS):
        for position, each in enumerate(sides):
            if not any(map(each.may_be, chain(others[position : position + 1], others))):
                return [each]
    return []
