"""Asking z3 whether a goal can fail. Its answer that it cannot is trusted.

Each atom is an unknown real number, with some things that are true of it wherever it has a value. Those describe a root
or a maximum fully, and the other functions only by their ends, a tangent and their order. So a counterexample to the
goal would be a solution for z3, though a solution need be no counterexample.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

from lemmacheck import costs
from lemmacheck.core.pace import Overrun, pace, seconds_left, work_left
from lemmacheck.prove.forms import ONE, Atom, Form, Rational, Unproved
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import ANY, NIL, NOT_NEGATIVE, NOT_NIL, POSITIVE, Fact, Region, Signs

_MOST_ATOMS, _MOST_TERMS, _HIGHEST_DEGREE = 40, 400, 40
"""Beyond these, z3 can take long between two counts of its steps."""
_MOST_ORDERED = 4
"""Exponentials and logarithms, up to which z3 is told the order of each pair."""
_PATIENCE, _LEAST_PATIENCE = 20, 2.0
"""Without a budget, the clock stops z3 only after so many times the time of its steps, and these seconds."""
_MOST_WORK = 1000.0
"""z3 counts its steps in 32 bits."""
_DIGITS = 30
"""Of an irrational number in a solution."""

_RELATIONS = {(1,): ">", (0, 1): ">=", (0,): "=", (-1, 0): "<=", (-1,): "<", (-1, 1): "distinct"}


def by_solver(goal: Goal) -> bool:
    answer, _ = _solved(goal.region, [*goal.region.facts, Fact(goal.polynomial, ANY - goal.signs)])
    return answer == "unsat"


def solution(region: Region) -> dict[Atom, tuple[Fraction, Fraction]] | None:
    """Ends between which the variables may lie at some point of the region. It is only a hint."""
    answer, solver = _solved(region, region.facts)
    if answer != "sat":
        return None
    model, atoms = solver.model(), {f"x{atom.number}": atom for atom in region.atoms if atom.op == "variable"}
    return {atoms[name.name()]: _ends(model[name]) for name in model.decls() if name.name() in atoms}


def _ends(number: Any) -> tuple[Fraction, Fraction]:
    if not hasattr(number, "approx"):
        return number.as_fraction(), number.as_fraction()
    near, error = number.approx(_DIGITS + 1).as_fraction(), Fraction(1, 10**_DIGITS)
    return near - error, near + error


def _solved(region: Region, facts: Sequence[Fact]) -> tuple[str, Any]:
    """z3's answer, and its solver. Raises `Overrun` if z3 runs out of steps."""
    atoms = sorted({atom for p, _ in facts for atom in p.all_atoms}, key=lambda atom: atom.rank)
    if len(atoms) > _MOST_ATOMS or any(
        p.size > _MOST_TERMS or p.top.total_degree() > _HIGHEST_DEGREE for p, _ in facts
    ):
        raise Unproved
    truths = [*(_has(*fact) for fact in facts), *(t for atom in atoms for t in _truths(region, atom)), *_orders(atoms)]
    names = [f"(declare-const x{atom.number} Real)" for atom in region.atoms]
    pace(costs.SOLVER.fixed)
    import z3  # slow to import

    work = min(work_left(), seconds_left(), _MOST_WORK)
    # In a context of its own, the answer does not depend on what was asked before.
    solver = z3.Tactic("qfnra-nlsat", z3.Context()).solver()
    solver.set("rlimit", steps := max(1, int(work / costs.SOLVER.each)))
    seconds = work if seconds_left() < math.inf else max(_PATIENCE * work, _LEAST_PATIENCE)
    solver.set("timeout", max(1, int(1000 * seconds)))
    solver.from_string("\n".join([*names, *(f"(assert {truth})" for truth in truths)]))
    answer = str(solver.check())
    taken = steps if answer == "unknown" else min(steps, solver.statistics().get_key_value("rlimit count"))
    pace(costs.SOLVER.each * (taken - 1))
    if answer == "unknown":
        raise Overrun
    return answer, solver


def _truths(region: Region, atom: Atom) -> Iterator[str]:
    x, u = atom.form, atom.args[0] if atom.args else ONE
    yield from (_has(arg.denominator, NOT_NIL) for arg in atom.args if not arg.bottom.is_one())
    for side, end in region.natural_ends(atom):
        yield _has((x - end.value) * side, POSITIVE if end.open else NOT_NEGATIVE)
    if atom.power:
        yield f"(= (* {' '.join([_polynomial(x)] * atom.power[0])}) {_polynomial(atom.power[1])})"
    if atom.op == "max":
        yield f"(or {' '.join(_has(x - arg, NIL) for arg in atom.args)})"
    elif atom.op == "exp" and atom.variables:
        yield from (_has(x - u - 1, NOT_NEGATIVE), _has(x * (u - 1) + 1, NOT_NEGATIVE))
    elif atom.op == "log" and atom.variables:
        yield from (_has(u, POSITIVE), _has(u - x - 1, NOT_NEGATIVE), _has(u * (x - 1) + 1, NOT_NEGATIVE))


def _orders(atoms: Sequence[Atom]) -> Iterator[str]:
    """Points on the graph of `exp` are in the same order on both axes."""
    points = [(a.args[0], a.form) if a.op == "exp" else (a.form, a.args[0]) for a in atoms if a.op in ("exp", "log")]
    for (u, a), (v, b) in combinations(points if len(points) <= _MOST_ORDERED else [], 2):
        for left, right in ((u - v, a - b), (u + v, a * b - 1)):
            yield from (f"(= {_has(left, signs)} {_has(right, signs)})" for signs in (POSITIVE, NOT_NEGATIVE))


def _has(f: Form, signs: Signs) -> str:
    """That a form with a value has one of these signs."""
    if (relation := _RELATIONS.get(tuple(sorted(signs)))) is None:
        return "true" if signs else "false"
    return f"({relation} (* {_polynomial(f.numerator)} {_polynomial(f.denominator)}) 0.0)"


def _polynomial(p: Form) -> str:
    terms = (
        " ".join([_number(c), *(f"x{atom.number}" for atom, n in zip(p.atoms, exponents) for _ in range(n))])
        for exponents, c in p.terms
    )
    return f"(+ 0.0 0.0 {' '.join(f'(* 1.0 {term})' for term in terms)})"


def _number(c: Rational) -> str:
    size = f"(/ {abs(c.p)}.0 {c.q}.0)"
    return size if c > 0 else f"(- {size})"
