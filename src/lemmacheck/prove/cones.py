"""Polynomials in a few variables, by cutting the positive orthant into ever narrower cones.

A counterexample would solve a system of inequalities: the facts of the region, and the opposite of the goal. Each
variable is moved to where it is not negative, and one more makes all homogeneous. The orthant is the union of the
cones in which the variables come in a fixed order, and each cone is again an orthant, in their differences. So the
system has no solution if on each face of each last cone the signs of the coefficients rule out one inequality.

The edges of the cones pass through the points at which variables are equal, where most inequalities are tight.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

from flint import fmpq_mpoly_ctx

from lemmacheck import costs
from lemmacheck.core.pace import pace
from lemmacheck.prove.forms import Atom, Form, Polynomial
from lemmacheck.prove.functions import composed
from lemmacheck.prove.goals import Goal
from lemmacheck.prove.regions import Region, times

_MOST_VARIABLES = 5
_DEEPEST = {1: 0, 2: 40, 3: 10, 4: 5, 5: 3}
"""Cuts, one inside another, by the number of variables. A tie that no edge meets would take them without end."""


class Inequality(NamedTuple):
    """The polynomial is positive, or if not `strict` at least 0."""

    polynomial: Polynomial
    strict: bool


def by_cones(goal: Goal) -> bool:
    atoms = goal.polynomial.atoms
    if not 0 < len(atoms) <= _MOST_VARIABLES or any(atom.op != "variable" for atom in atoms):
        return False
    system = [(-goal.polynomial, not goal.strict)]
    for p, signs in goal.region.facts:
        if set(p.atoms) <= set(atoms):
            system += [(p * side, 0 not in signs) for side in (1, -1) if -1 not in times(signs, [side])]
    solved: set[str] = set()
    for choice in product(*(_from_an_end(goal.region, x) for x in atoms)):
        moved = [(composed(p, dict(zip(atoms, choice))), strict) for p, strict in system]
        if not _has_no_solution(_homogeneous(moved, atoms), 0, solved):
            return False
    return True


def _from_an_end(region: Region, x: Atom) -> list[Form]:
    """Forms that together take every value of `x` in the region, as their own `x` runs from 0 upwards."""
    lo, hi = (next((end.value for end in ends if not end.value.atoms), None) for ends in region.ends(x))
    if lo is not None:
        return [lo + x.form * (hi - lo if hi is not None and (hi - lo).rational > 0 and not lo.is_zero else 1)]
    return [x.form, -x.form] if hi is None else [hi - x.form]


def _homogeneous(system: Sequence[tuple[Form, bool]], atoms: Sequence[Atom]) -> list[Inequality]:
    """With one more variable, which is positive, if the first polynomial needs it. If not, any that do are left out."""

    def degrees(p: Form) -> set[int]:
        return {sum(exponents) for exponents, _ in p.terms}

    extra = len(degrees(system[0][0])) > 1
    ring = fmpq_mpoly_ctx.get(("y", len(atoms) + extra))
    found = []
    for p, strict in system:
        if extra or len(degrees(p)) == 1:
            terms, top = {}, max(degrees(p), default=0)
            for exponents, c in p.terms:
                powers = dict(zip(p.atoms, exponents))
                terms[(*(powers.get(x, 0) for x in atoms), *[top - sum(exponents)] * extra)] = c
            found.append(Inequality(ring.from_dict(terms), strict))
    return found + [Inequality(ring.gens()[-1], True)] * extra


def _has_no_solution(system: list[Inequality], depth: int, solved: set[str]) -> bool:
    """With no variable negative."""
    first, ring = system[0], system[0].polynomial.context()
    pace(costs.CONE.of(sum(len(p) for p, _ in system)))
    if first.strict and all(c < 0 for c in first.polynomial.coeffs()):
        return True
    if (key := str([first, *sorted(map(str, system[1:]))])) in solved:
        return True
    faces = set(range(1 << ring.nvars()))
    for inequality in system:
        faces -= set(_ruled_out(inequality, faces))
    if faces:
        # On an edge, each polynomial is one term, so the system does have a solution there.
        if depth >= _DEEPEST.get(ring.nvars(), 0) or any(face.bit_count() < 2 for face in faces):
            return False
        for order in _orders(ring):
            narrower = [Inequality(p.compose(*order), strict) for p, strict in system]
            pace(costs.COMPOSING.of(sum(len(p) * int(p.total_degree()) for p, _ in narrower)))
            if not _has_no_solution(narrower, depth + 1, solved):
                return False
    solved.add(key)
    return True


def _ruled_out(inequality: Inequality, faces: set[int]) -> Iterator[int]:
    """The faces on which it is plainly false. A face is the set of the variables that are positive, as bits."""
    needs: dict[bool, set[int]] = {True: set(), False: set()}
    for exponents, c in inequality.polynomial.terms():
        needs[c > 0].add(sum(1 << k for k, n in enumerate(exponents) if n))
    for face in faces:
        rises, falls = (any(need & face == need for need in needs[sign]) for sign in (True, False))
        if not rises and (falls or inequality.strict):
            yield face


def _orders(ring: Any) -> Iterator[tuple[Polynomial, ...]]:
    """For each order of the variables, the variables in terms of their scaled differences."""
    steps = [y / (k + 1) for k, y in enumerate(ring.gens())]
    return permutations(sum(steps[k:]) for k in range(len(steps)))
