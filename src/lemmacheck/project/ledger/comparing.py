"""Whether a claim says what its record says. It does if that is shown at all its sizes, and otherwise it fails."""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lemmacheck.core.statement import Statement
from lemmacheck.errors import ClaimError, TooLarge
from lemmacheck.language.claim import Claim
from lemmacheck.project.imports import beside, imports_of
from lemmacheck.project.ledger import separating
from lemmacheck.project.ledger.entries import ResidueTable
from lemmacheck.project.ledger.separating import Version
from lemmacheck.project.ledger.slices import Slice, labellings, revived
from lemmacheck.project.ledger.slicing import slice_of
from lemmacheck.project.ledger.wording import normal_form
from lemmacheck.trace.reader import Reader, Sizes, UnknownSize

_MOST_WORK = 4_000_000
"""Steps of the tracer, for all the sizes of one claim: about half a minute."""
_SAMPLING_WORK = 150_000
"""The part of that work which goes into the first look, at a few sizes."""
_READING_WORK = 60
"""What a reading costs besides its steps."""
_ENTRIES_A_STEP = 3
"""Evaluating this many entries takes as long as a step of the tracer."""
_SEARCHES = 4
"""At how many choices of sizes a point is looked for."""
_LONGEST_DIFF = 16
Answer = Statement | UnknownSize | None
Values = Callable[[UnknownSize], Iterable[int]]


@dataclass(frozen=True)
class Change:
    """Why a claim is not known to mean what it did."""

    found: bool
    """A difference was found, as opposed to not ruled out."""
    lines: list[str]


def is_reworded(stored: Slice, now: Slice) -> bool:
    """Whether the source alone shows the two to be the same. This runs no code."""
    form = normal_form(stored, {name: name for name in stored.variables})
    return form is not None and any(
        form == normal_form(now, labels) for labels in labellings(stored.variables, now.variables)
    )


def compare(stored: Slice, now: Slice, claim: Claim, project: Path) -> Change | None:
    """How a claim, whose slice is `now`, differs from the stored one; None if it is the same."""
    if is_reworded(stored, now):
        return None
    change = _by_graphs(stored, now, claim, project)
    return change and Change(change.found, [*change.lines, *_edits(stored, now)])


def _by_graphs(stored: Slice, now: Slice, claim: Claim, project: Path) -> Change | None:
    if not (candidates := labellings(stored.variables, now.variables)):
        return Change(
            True, [f"its variables were ({', '.join(stored.variables)}), and are now ({', '.join(now.variables)})"]
        )
    imports = imports_of(claim.module)
    try:
        old = revived(stored, project, imports.modules if imports else {})
        with beside(old.module):
            values = slice_of(old, project).values
    except (Exception, SystemExit) as error:
        return Change(False, [f"the recorded source no longer runs: {type(error).__name__}: {error}"])
    if values != stored.values:
        return Change(False, ["a value that it takes from outside its source has changed"])
    numbers = {int(digits) for s in (stored, now) for digits in re.findall(r"\b\d{1,6}\b", f"{s.source}{s.values}")}
    return _Comparison(old, claim, candidates[0], sorted(numbers)).run()


def _edits(stored: Slice, now: Slice) -> list[str]:
    """The lines and the values that differ."""
    lines = []
    for module in sorted(stored.source.keys() | now.source.keys()):
        before, after = (version.source.get(module, "").splitlines() for version in (stored, now))
        edits = [line for line in list(difflib.unified_diff(before, after, n=0))[2:] if line[0] != "@"]
        if edits:
            lines += [f"in {module}:", *(f"  {line[0]} {line[1:]}" for line in edits)]
    for name in sorted(stored.values.keys() & now.values.keys()):
        if stored.values[name] != now.values[name]:
            lines.append(f"{name} was {stored.values[name]}, and is now {now.values[name]}")
    if len(lines) > _LONGEST_DIFF:
        lines[_LONGEST_DIFF:] = [f"and {len(lines) - _LONGEST_DIFF} more lines"]
    return lines


class _OutOfWork(BaseException):
    """Not an Exception, so that it passes through a claim's code."""


@dataclass
class _Side:
    claim: Claim
    reader: Reader
    labels: Mapping[str, str]


class _Comparison:
    """Reads both versions at every size that either admits. Sizes go by the recorded names of their variables."""

    def __init__(self, old: Claim, new: Claim, labels: Mapping[str, str], numbers: list[int]) -> None:
        """`numbers` are those written in the source: a branch on a size is likely to turn at one of them."""
        self.old = _Side(old, Reader(old), {name: name for name in old.domains})
        self.new = _Side(new, Reader(new), labels)
        self.numbers = numbers
        self.work, self.allowance = 0.0, float(_SAMPLING_WORK)
        self.doubts: list[str] = []
        self.searches = 0
        self.choices = 1.0
        """About how many choices of sizes there are."""
        self.has_sides = False
        """At some size, no part of the conclusion was settled while it was read."""
        self._compared: set[frozenset[tuple[str, int]]] = set()
        self._questions: dict[tuple[int, frozenset[tuple[str, int]]], UnknownSize] = {}

    def run(self) -> Change | None:
        try:
            found = self._sample_sizes() or self._all_sizes()
        except ClaimError as error:
            return Change(False, [f"one of the two cannot be read: {error}"])
        if not found and not self.doubts and not self.has_sides:
            self.doubts.append("a part of its conclusion is settled while it is read, and leaves no sides to compare")
        if found:
            return Change(True, found)
        return Change(False, self.doubts[:1]) if self.doubts else None

    def _sample_sizes(self) -> list[str]:
        """Compare at a few values of each size, and then at more."""
        for count in (2, 4, 8, 16, 32, 64):
            try:
                if found := self._walk(partial(self._likely_values, count)):
                    return found
            except (_OutOfWork, TooLarge):
                break
        return []

    def _all_sizes(self) -> list[str]:
        too_many = "it has too many sizes to read them all"
        if self._compared and self.work / len(self._compared) * self.choices > 4 * _MOST_WORK:
            self.doubts.append(too_many)
        if self.doubts:
            return []
        self.allowance = _MOST_WORK
        try:
            return self._walk(self._all_values)
        except (_OutOfWork, TooLarge):
            self.doubts.append(too_many)
            return []

    def _likely_values(self, count: int, question: UnknownSize) -> list[int]:
        """The values of a size at which a difference is most likely: the ends, and near the numbers in the source."""
        lo, hi = question.lo, question.hi
        default = 1 if hi is None else min(1, hi)
        first = default if lo is None else lo
        turns = [number + step for step in (1, 0, -1) for number in self.numbers]
        values = [first, first + 1, first + 2, first + 7, *([] if hi is None else [hi]), *turns, first - 1]
        values += [first + 2**power for power in range(2, 12)]
        return [n for n in dict.fromkeys(values) if (lo is None or lo <= n) and (hi is None or n <= hi)][:count]

    @staticmethod
    def _all_values(question: UnknownSize) -> Iterable[int]:
        return () if question.lo is None or question.hi is None else range(question.lo, question.hi + 1)

    def _walk(self, values: Values) -> list[str]:
        for own, other in ((self.old, self.new), (self.new, self.old)):
            for sizes, mine, theirs in self._readings(own, other, {}, values, 1):
                old, new = (mine, theirs) if own is self.old else (theirs, mine)
                if found := self._difference(sizes, old, new):
                    return found
                self._compared.add(frozenset(sizes.items()))
                if self.searches >= _SEARCHES:
                    raise _OutOfWork
        return []

    def _readings(
        self, own: _Side, other: _Side, sizes: Sizes, values: Values, choices: float
    ) -> Iterator[tuple[Sizes, Statement | None, Statement | None]]:
        """The sizes that one version admits, each with what both say there."""
        if frozenset(sizes.items()) in self._compared or (question := self._read(own, sizes)) is None:
            return
        if isinstance(mine := question, Statement):
            if not isinstance(theirs := self._read(other, sizes), UnknownSize):
                self.choices = max(self.choices, choices)
                yield sizes, mine, theirs
                return
            question = self._range(mine, own, theirs)
        assert isinstance(question, UnknownSize)
        if question.lo is None or question.hi is None:
            self.doubts.append(f"{question.name} has no bound, so it cannot be read at all its sizes")
        width = 1 if question.lo is None or question.hi is None else min(question.hi - question.lo + 1, _MOST_WORK)
        for value in values(question):
            yield from self._readings(own, other, sizes | {question.name: value}, values, choices * width)

    def _range(self, statement: Statement, side: _Side, question: UnknownSize) -> UnknownSize:
        """The bounds of a variable that only the other version takes for a size."""
        variable = next(v for v in statement.variables if side.labels[v.name] == question.name)
        if not variable.integer or variable.shape:
            raise ClaimError(f"{variable.name} is a whole number in only one of them.")
        ends = [None if node is None else statement.nodes[node] for node in (variable.lo, variable.hi)]
        return UnknownSize(question.name, *(int(end.param[0]) if end and end.op == "const" else None for end in ends))

    def _read(self, side: _Side, sizes: Sizes) -> Answer:
        if (key := (id(side), frozenset(sizes.items()))) in self._questions:
            return self._questions[key]
        before, own = side.reader.steps, {name: sizes[label] for name, label in side.labels.items() if label in sizes}
        with beside(side.claim.module):
            answer = side.reader.read(own, self._require)
        self._spend(side.reader.steps - before + _READING_WORK)
        if isinstance(answer, UnknownSize):
            answer = self._questions[key] = UnknownSize(side.labels[answer.name], answer.lo, answer.hi)
        return answer

    def _require(self, work: float) -> None:
        if self.work + work > self.allowance:
            raise _OutOfWork

    def _spend(self, work: float) -> None:
        self._require(work)
        self.work += work

    def _difference(self, sizes: Sizes, old: Statement | None, new: Statement | None) -> list[str]:
        versions = Version(old, self.old.labels), Version(new, self.new.labels)
        algebra = ResidueTable(lambda count: self._spend(1 + count / _ENTRIES_A_STEP))
        was = algebra.meaning(old, self.old.labels) if old else None
        now = algebra.meaning(new, self.new.labels) if new else None
        if old and new and was and now and was.is_same(now):
            self.has_sides |= not any(
                s.nodes[k.node].op == "const" and math.prod(s.nodes[k.node].shape) for s in (old, new) for k in s.links
            )
            return []
        self.searches += 1
        where = f" at {', '.join(f'{name} = {value}' for name, value in sizes.items())}" if sizes else ""
        self.doubts.insert(
            self.searches - 1, f"the two are not computed alike{where}, though no point was found where they differ"
        )
        same_hypotheses = was and now and (was.kinds, was.hypotheses) == (now.kinds, now.hypotheses)
        found = [] if same_hypotheses else separating.newly_admitted(*versions)
        same_conclusion = was and now and was.conclusion == now.conclusion
        return found or ([] if same_conclusion else separating.other_conclusion(*versions))
