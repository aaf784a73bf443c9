"""Rolling a graph's unrolled loops up again, so that a script does not grow with the number of rounds.

A line marks the literals that may change from round to round as holes. Lines that repeat but for their holes
become one loop, in which a hole is a linear function of `turn`, or else a column of a table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

NAMES = ("turn", "row")
_MARK = "\0"
_FEWEST_ROUNDS, _FEWEST_LINES, _PERIODS_TRIED = 3, 12, 24


def hole(literal: object) -> str:
    return f"{_MARK}{literal}{_MARK}"


def filled(line: str) -> str:
    return line.replace(_MARK, "")


def rolled(lines: Sequence[str]) -> Iterator[str]:
    """Lines that do the same as `lines`, with their holes filled."""
    forms = [tuple(line.split(_MARK)[::2]) for line in lines]
    later: dict[tuple[str, ...], list[int]] = defaultdict(list)
    twins = []
    for k in reversed(range(len(lines))):
        twins.append(later[forms[k]][-_PERIODS_TRIED:])
        later[forms[k]].append(k)
    start = 0
    while start < len(lines):
        repeats = [(_rounds(forms, start, twin - start), twin - start) for twin in twins[-1 - start]]
        rounds, period = max(repeats, key=lambda pair: (pair[0] - 1) * pair[1], default=(1, 1))
        if rounds < _FEWEST_ROUNDS or rounds * period < _FEWEST_LINES:
            rounds = period = 1
            yield filled(lines[start])
        else:
            yield from _loop(lines[start : start + rounds * period], period)
        start += rounds * period


def _rounds(forms: Sequence[object], start: int, period: int) -> int:
    end = start + period
    while end < len(forms) and forms[end] == forms[end - period]:
        end += 1
    return (end - start) // period


def _loop(lines: Sequence[str], period: int) -> Iterator[str]:
    columns: dict[tuple[str, ...], str] = {}
    body = []
    for k in range(period):
        pieces = list(zip(*(line.split(_MARK) for line in lines[k::period])))
        texts = (
            _linear(piece) or columns.setdefault(piece, f"row[{len(columns)}]") if piece[0] else "" for piece in pieces
        )
        body.append("    " + "".join(texts))
    if columns:
        yield f"for turn, row in enumerate([{', '.join('[' + ', '.join(row) + ']' for row in zip(*columns))}]):"
    else:
        yield f"for turn in range({len(lines) // period}):"
    yield from (re.sub(r"\[\(([-+*\d ]+turn)\)\]", r"[\1]", line) for line in body)


def _linear(literals: Sequence[str]) -> str | None:
    """The literals as a formula in `turn`, if they are all the same or are evenly spaced integers."""
    if len(set(literals)) == 1:
        return literals[0]
    if not all(literal.removeprefix("-").isdecimal() for literal in literals):
        return None
    step, *others = {b - a for a, b in pairwise(map(int, literals))}
    term = "turn" if abs(step) == 1 else f"{abs(step)} * turn"
    return None if others else f"({literals[0]} {'+' if step > 0 else '-'} {term})"
