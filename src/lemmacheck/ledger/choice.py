"""Choosing the points that a ledger stores for a claim: few and cheap, but between them on every branch."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from itertools import islice

from lemmacheck.errors import TooLarge
from lemmacheck.ledger.probes import Probe, Prober, Reading
from lemmacheck.points import flat, write
from lemmacheck.primitives.balls import has_value, is_true
from lemmacheck.primitives.record import entries
from lemmacheck.statement import Point, Statement
from lemmacheck.trace.reader import Question, Reader, Sizes

_MOST_STEPS = 2500
_MOST_WORK = 6000
"""Of a trace, and of the readings at one choice of sizes, beyond the one that every claim gets."""
_SLIGHT_WORK = 200
"""Below this, points far out and close to zero are worth having too."""
_MOST_PROBES = 4
_CANDIDATES = 40
_ATTEMPTS = 48
_LONGEST_POINT = 4000
"""Characters of a point that is spelt out."""

Wish = Callable[[int, int | None, int], int]
"""The value that a size should have, from its bounds and from how many sizes come before it."""


def chosen_probes(reader: Reader, known: Point | None) -> list[Probe]:
    """`known` is an admissible point, to fall back on if the recipe gives none."""
    labels = {name: name for name in reader.claim.domains}
    probes: list[Probe] = []
    admissible = False
    for sizes in _sizes(reader, known):
        prober = Prober.at(reader, sizes, labels)
        if probes and prober.program.work > _MOST_WORK:
            continue
        for probe, reading in _covering(prober):
            probes.append(probe)
            admissible |= _admissible(prober.statement, reading)
    if known and not admissible and len(str(write(flat(list(known.values()))))) <= _LONGEST_POINT:
        probes.append(Probe(0, dict(known)))
    return probes


def _sizes(reader: Reader, known: Point | None) -> list[Sizes]:
    """The least sizes, some that are small but not degenerate, and the largest that are cheap."""
    found = [_near(reader, lambda lo, hi, depth: lo, _no_limit)]
    if found[0] is None and known and (statement := reader.at(known)):
        found.append(statement.sizes)
    if found[0] != {}:
        with suppress(TooLarge):
            found.append(_near(reader, lambda lo, hi, depth: max(lo, 1) + 2 + depth, _cheap))
        for reach in (500, 40, 12):
            with suppress(TooLarge):
                found.append(sizes := _near(reader, _above(reach), _cheap))
                if sizes and Prober.at(reader, sizes, {name: name for name in sizes}).program.work <= _MOST_WORK:
                    break
    return [sizes for k, sizes in enumerate(found) if sizes is not None and sizes not in found[:k]]


def _above(reach: int) -> Wish:
    return lambda lo, hi, depth: lo + (reach if hi is not None else min(reach, 40))


def _no_limit(steps: int) -> None:
    """The least sizes are read whatever they cost."""


def _cheap(steps: int) -> None:
    if steps > _MOST_STEPS:
        raise TooLarge


def _near(reader: Reader, wish: Wish, watch: Callable[[int], None]) -> Sizes | None:
    """The admissible sizes nearest to those wished for, if there are any close by."""

    def attempts(sizes: Sizes) -> Iterator[Sizes | None]:
        answer = reader.read(sizes, watch)
        if not isinstance(answer, Question):
            yield None if answer is None or answer.vacuous else sizes
            return
        hi = answer.hi
        lo = answer.lo if answer.lo is not None else 1 if hi is None else min(1, hi)
        centre = wish(lo, hi, len(sizes))
        centre = centre if hi is None else min(centre, hi)
        for value in sorted(range(centre - 12, centre + 13), key=lambda value: abs(value - centre)):
            if lo <= value and (hi is None or value <= hi):
                yield from attempts(sizes | {answer.name: value})

    return next((sizes for sizes in islice(attempts({}), _ATTEMPTS) if sizes is not None), None)


def _covering(prober: Prober) -> list[tuple[Probe, Reading]]:
    """Draws that show something new, the most telling first."""
    statement, work = prober.statement, prober.program.work
    candidates = []
    for draw in range(max(3, min(_CANDIDATES, 10 * _MOST_WORK // work)) if statement.variables else 1):
        reading = prober.read(Probe(draw, {}))
        integers = {name: reading.point[name] for name in statement.names if type(reading.point[name]) is int}
        candidates.append((Probe(draw, integers), reading, _features(statement, reading, draw)))
        if work < _SLIGHT_WORK:
            candidates[-1][2].update(_extremes(reading.point))
    least = min((not reading.sharp, reading.bits) for _, reading, _ in candidates)
    candidates = [c for c in candidates if (not c[1].sharp, c[1].bits) == least]
    chosen: list[tuple[Probe, Reading]] = []
    seen: set[Hashable] = set()
    for _ in range(max(1, min(_MOST_PROBES, _MOST_WORK // work))):
        probe, reading, features = max(
            candidates, key=lambda c: ("admissible" in c[2] - seen, len(c[1].valued - seen), len(c[2] - seen))
        )
        if chosen and features <= seen:
            break
        chosen.append((probe, reading))
        seen |= features
    return chosen


def _admissible(statement: Statement, reading: Reading) -> bool:
    return all(is_true(x) for h in statement.hypotheses for x in entries(reading.values[h.node]))


def _extremes(point: Point) -> Iterator[Hashable]:
    for name, value in point.items():
        for x in flat(value):
            if abs(x) > 200 or abs(x) < 1 / 200:
                yield name, x > 0, abs(x) > 1


def _features(statement: Statement, reading: Reading, draw: int) -> set[Hashable]:
    """What a point exercises: the sides that have a value there, and the way that each branch goes."""
    values = reading.values
    features: set[Hashable] = {*reading.valued, ("draw", draw % 2)}
    if _admissible(statement, reading):
        features.add("admissible")
    for position, value in values.items():
        op, args, _, _ = statement.nodes[position]
        if op == "where":
            features |= {(position, is_true(x)) for x in entries(values[args[0]])}
        elif op in ("max", "min"):
            for side, arg in enumerate(args):
                given = set(map(id, entries(values[arg])))
                taken = any(id(x) in given and has_value(x) for x in entries(value))
                features |= {(position, side)} if taken else set()
    return features
