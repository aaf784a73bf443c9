"""Asking z3 whether a goal can fail. Its answer that it cannot is trusted.

Each atom is an unknown real number, with some things that are true of it wherever it has a value. Those describe a root
or a maximum fully, and the other functions only by their ends, a tangent and their order. So a counterexample to the
goal would be a solution for z3, though a solution need be no counterexample.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from lemmacheck import costs
from lemmacheck.core.pace import Overrun, pace, seconds_left, work_left
from lemmacheck.prove.forms import ONE, Atom, Form, Rational
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import ANY, NIL, NOT_NEGATIVE, NOT_NIL, POSITIVE, Fact, Region, Signs

_MOST_ATOMS, _MOST_TERMS, _HIGHEST_DEGREE = 40, 400, 40
"""Beyond these, z3 can take long between two counts of its steps."""
_MOST_ORDERED = 4
"""Exponentials and logarithms, up to which z3 is told the order of each pair."""
_PATIENCE, _LEAST_PATIENCE = 20, 2.0
"""Without a budget, the clock stops z3 only after so many times the time of its steps, and these seconds."""

_RELATIONS = {(1,): ">", (0, 1): ">=", (0,): "=", (-1, 0): "<=", (-1,): "<", (-1, 1): "distinct"}


def by_solver(goal: Goal) -> bool:
    facts = [*goal.region.facts, Fact(goal.polynomial, ANY - goal.signs)]
    atoms = sorted({atom for p, _ in facts for atom in p.all_atoms}, key=lambda atom: atom.rank)
    if len(atoms) > _MOST_ATOMS or any(
        p.size > _MOST_TERMS or p.top.total_degree() > _HIGHEST_DEGREE for p, _ in facts
    ):
        return False
    truths = [_has(*fact) for fact in facts]
    truths += [truth for atom in atoms for truth in _truths(goal.region, atom)] + list(_orders(atoms))
    names = [f"(declare-const x{atom.number} Real)" for atom in goal.region.atoms]
    return _is_unsatisfiable("\n".join([*names, *(f"(assert {truth})" for truth in truths)]))


def _is_unsatisfiable(problem: str) -> bool:
    import z3  # slow to import

    pace(costs.SOLVER.fixed)
    work = min(work_left(), seconds_left(), 1e3)
    # In a context of its own, the answer does not depend on what was asked before.
    solver = z3.Tactic("qfnra-nlsat", z3.Context()).solver()
    solver.set("rlimit", steps := max(1, int(work / costs.SOLVER.each)))
    seconds = work if seconds_left() < math.inf else max(_PATIENCE * work, _LEAST_PATIENCE)
    solver.set("timeout", max(1, int(1000 * seconds)))
    solver.from_string(problem)
    answer = solver.check()
    taken = steps if answer == z3.unknown else min(steps, solver.statistics().get_key_value("rlimit count"))
    pace(costs.SOLVER.each * (taken - 1))
    if answer == z3.unknown:
        raise Overrun
    return bool(answer == z3.unsat)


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
