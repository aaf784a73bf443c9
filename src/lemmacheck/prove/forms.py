"""The normal form of a number: a quotient of two polynomials in atoms, with rational coefficients.

An atom is a variable, or a function that is not rational, such as `log`, of other forms. A form *has a value* at a
point if all its atoms have one there and its denominator is not 0.

Arithmetic here only cancels common factors and replaces a power of an atom by what it equals, as `sqrt(x)**2` by `x`.
So wherever the operands have values, and a divisor is not 0, the result has a value, and it is the right one. Two
forms that are written alike are the same number. The converse can fail, which loses a proof and never makes one.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx

from lemmacheck import costs
from lemmacheck.core.pace import pace

Polynomial: TypeAlias = Any
"""FLINT's, in as many generators as its form has atoms."""
Rational: TypeAlias = Any
"""An `fmpq`."""

_HIGHEST_DEGREE, _LONGEST_COEFFICIENT = 400, 40_000
"""Beyond this degree, or these bits, one step of FLINT could take longer than any budget."""


class Unproved(Exception):
    """This way leads to no proof."""


class Atom:
    """A variable, whose `op` is "variable", or a function of forms. `Atoms` makes each one once."""

    def __init__(self, op: str, args: tuple["Form", ...], param: Any, number: int) -> None:
        self.op, self.args, self.param, self.number = op, args, param, number
        self.variables: frozenset[Atom] = frozenset([self]) if op == "variable" else variables_of(args)
        self.rank = max((variable.number for variable in self.variables), default=-1), number
        """An atom ranks above all that it depends on, and below every later variable."""
        self.power: tuple[int, Form] | None = None
        """An exponent, and the polynomial in lower atoms that this power of the atom equals."""
        self.form = Form((self,), _ring(1).gen(0), _ring(1).constant(1))

    @property
    def is_algebraic(self) -> bool:
        return self.op in ("variable", "root", "max")

    def __hash__(self) -> int:
        return self.number  # so that sets of atoms have the same order in every run

    def __repr__(self) -> str:
        if self.op == "variable":
            return f"{self.param[0]}{list(self.param[1]) or ''}"
        return f"{self.op}{self.param or ''}({', '.join(map(repr, self.args))})"


class Form:
    """`top / bottom`, in lowest terms. Generator k is `atoms[k]`; the atoms all occur, the highest in rank first."""

    def __init__(self, atoms: tuple[Atom, ...], top: Polynomial, bottom: Polynomial) -> None:
        self.atoms, self.top, self.bottom = atoms, top, bottom

    @cached_property
    def texts(self) -> tuple[str, str]:
        """Of the two polynomials, in their generators."""
        pace(costs.LISTING_TERMS.of(self.size))
        return str(self.top), str(self.bottom)

    def __hash__(self) -> int:
        return hash((self.atoms, self.texts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.atoms == other.atoms and self.texts == other.texts

    def __repr__(self) -> str:
        names = fmpq_mpoly_ctx.get([f"<{k}>" for k in range(len(self.atoms) or 1)])
        text = " / ".join(f"({names.from_dict(p.to_dict())})" for p in (self.top, self.bottom)).removesuffix(" / (1)")
        return text.replace("<", "{").replace(">", "}").format(*self.atoms)

    @property
    def size(self) -> int:
        return len(self.top) + len(self.bottom)

    @property
    def is_zero(self) -> bool:
        return bool(self.top.is_zero())

    @property
    def rational(self) -> Rational:
        """Its value if it has no atom, and otherwise None."""
        return None if self.atoms else fmpq(0) if self.is_zero else self.top.leading_coefficient()

    @cached_property
    def variables(self) -> frozenset[Atom]:
        return frozenset().union(*(atom.variables for atom in self.atoms))

    @cached_property
    def all_atoms(self) -> tuple[Atom, ...]:
        """Its atoms, and those inside them, the innermost first."""
        inner = {atom for outer in self.atoms for arg in outer.args for atom in arg.all_atoms}
        return tuple(sorted(inner.union(self.atoms), key=lambda atom: atom.rank))

    @cached_property
    def numerator(self) -> "Form":
        return self if self.bottom.is_one() else self.like(self.top)

    @cached_property
    def denominator(self) -> "Form":
        return self.like(self.bottom)

    @cached_property
    def terms(self) -> list[tuple[tuple[int, ...], Rational]]:
        """Of the numerator: the exponents of the atoms, and the coefficient."""
        pace(costs.LISTING_TERMS.of(self.size * len(self.atoms)))
        return [(tuple(map(int, powers))[: len(self.atoms)], c) for powers, c in self.top.terms()]

    def like(self, polynomial: Polynomial) -> "Form":
        """A polynomial in the same generators, as a form."""
        return _trimmed(self.atoms, polynomial, polynomial.context().constant(1))

    def degree(self, atom: Atom) -> int:
        """Of the numerator."""
        return int(self.top.degrees()[self.atoms.index(atom)]) if atom in self.atoms else 0

    def coefficients(self, atom: Atom) -> list["Form"]:
        """Of the numerator, as a polynomial in one atom, from the constant term up."""
        if atom not in self.atoms:
            return [self.numerator]
        generator, rest, found = self.top.context().gen(self.atoms.index(atom)), self.top, []
        while not rest.is_zero():
            rest, constant = divmod(rest, generator)
            found.append(self.like(constant))
        return found

    def linear_in(self, variable: Atom) -> tuple["Form", "Form"] | None:
        """(d, c), if the numerator is d + c * variable, and neither depends on the variable."""
        if self.degree(variable) != 1 or any(variable in a.variables for a in self.atoms if a is not variable):
            return None
        constant, slope = self.coefficients(variable)
        return constant, slope

    def partial(self, atom: Atom) -> "Form":
        """The derivative in one of its atoms, with the others held still."""
        k, top, bottom = self.atoms.index(atom), self.top, self.bottom
        pace(costs.PRODUCT.of(self.size * len(bottom)))
        return _lowest_terms(self.atoms, top.derivative(k) * bottom - top * bottom.derivative(k), bottom * bottom)

    def __add__(self, other: "Form | Rational") -> "Form":
        for f, g in ((self, other := form(other)), (other, self)):
            if not g.atoms:
                return _checked(Form(f.atoms, f.top + f.bottom * g.rational, f.bottom))
        atoms, (a, b), (c, d) = _together(self, other)
        if b == d:
            return _lowest_terms(atoms, a + c, b)
        pace(costs.PRODUCT.of(len(a) * len(d) + len(c) * len(b) + len(b) * len(d)))
        common = b.gcd(d)
        return _lowest_terms(atoms, a * (d / common) + c * (b / common), b * (d / common))

    def __mul__(self, other: "Form | Rational") -> "Form":
        for f, g in ((self, other := form(other)), (other, self)):
            if not g.atoms:
                return ZERO if g.is_zero else _checked(Form(f.atoms, f.top * g.rational, f.bottom))
        atoms, (a, b), (c, d) = _together(self, other)
        pace(costs.PRODUCT.of(len(a) * len(c) + len(b) * len(d)))
        return _lowest_terms(atoms, a * c, b * d)

    def __truediv__(self, other: "Form | Rational") -> "Form":
        other = form(other)
        return self * _lowest_terms(other.atoms, other.bottom, other.top)

    def __pow__(self, n: int) -> "Form":
        if n < 0:
            return ONE / self**-n
        if n < 2:
            return self if n else ONE
        half = self ** (n // 2)
        return half * half * self if n % 2 else half * half

    def __neg__(self) -> "Form":
        return Form(self.atoms, -self.top, self.bottom)

    def __sub__(self, other: "Form | Rational") -> "Form":
        return self + -other


@cache
def _ring(count: int) -> Any:
    return fmpq_mpoly_ctx.get(("x", count or 1))


def form(value: Form | Rational) -> Form:
    return value if isinstance(value, Form) else Form((), _ring(0).constant(value), _ring(0).constant(1))


ZERO, ONE = form(0), form(1)


def variables_of(forms: Iterable[Form]) -> frozenset[Atom]:
    return frozenset().union(*(f.variables for f in forms))


def product(forms: Iterable[Form]) -> Form:
    total = ONE
    for factor in forms:
        total = factor if total is ONE else total * factor
    return total


def horner(coefficients: Sequence[Form], x: Form) -> Form:
    total = ZERO
    for coefficient in reversed(coefficients):
        total = coefficient if total is ZERO else total * x + coefficient
    return total


def _moved(polynomials: Iterable[Polynomial], old: Sequence[Atom], new: Sequence[Atom]) -> list[Polynomial]:
    """The same polynomials in other generators, which include all that occur."""
    if old == new:
        return list(polynomials)
    ring, places = _ring(len(new)), {k: new.index(atom) for k, atom in enumerate(old) if atom in new}
    return [
        ring.constant(p.leading_coefficient()) if p.is_constant() else p.project_to_context(ring, places)
        for p in polynomials
    ]


def _together(a: Form, b: Form) -> tuple[tuple[Atom, ...], list[Polynomial], list[Polynomial]]:
    atoms = tuple(sorted({*a.atoms, *b.atoms}, key=lambda atom: atom.rank, reverse=True))
    return atoms, _moved((a.top, a.bottom), a.atoms, atoms), _moved((b.top, b.bottom), b.atoms, atoms)


def _trimmed(atoms: tuple[Atom, ...], top: Polynomial, bottom: Polynomial) -> Form:
    pace(costs.NEW_FORM.of((len(top) + len(bottom)) * len(atoms)))
    used = tuple(atom for atom, m, n in zip(atoms, top.degrees(), bottom.degrees()) if m > 0 or n > 0)
    return Form(used, *_moved((top, bottom), atoms, used))


def _checked(f: Form) -> Form:
    pace(costs.SCALING.of(f.size))
    if f.top.leading_coefficient().height_bits() > _LONGEST_COEFFICIENT:
        raise Unproved
    return f


def _lowest_terms(atoms: tuple[Atom, ...], top: Polynomial, bottom: Polynomial) -> Form:
    if bottom.is_zero():
        raise Unproved
    if max(top.total_degree(), bottom.total_degree()) > _HIGHEST_DEGREE:
        raise Unproved
    if not bottom.is_constant():
        pace(costs.CANCELLING.of((len(top) + len(bottom)) * len(atoms)))
        common = top.gcd(bottom)
        top, bottom = top / common, bottom / common
    scale = bottom.leading_coefficient()
    return _without_powers(_checked(_trimmed(atoms, top / scale, bottom / scale)))


def _without_powers(f: Form) -> Form:
    """With no power of an atom that is a polynomial in lower ones, and no root as a factor of the denominator."""
    for k, atom in enumerate(f.atoms):
        if atom.power:
            n, equal = atom.power
            generator = f.top.context().gen(k)
            spare = generator ** (-int(f.bottom.term_content().degrees()[k]) % n if atom.op == "root" else 0)
            sides = [divmod(p * spare, generator**n) for p in (f.top, f.bottom)]
            if not all(multiple.is_zero() for multiple, _ in sides):
                top, bottom = (_without_powers(f.like(multiple)) * equal + f.like(rest) for multiple, rest in sides)
                return top / bottom
    return f


class Atoms:
    """The atoms of one statement, and the factors of its polynomials."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Atom] = {}
        self._factors: dict[Form, tuple[Rational, list[tuple[Form, int]]]] = {}
        self.spare = self.get("variable", param=("spare", ()))
        """A variable that no statement has."""
        self.pi = self.get("pi").form

    def __iter__(self) -> Iterator[Atom]:
        return iter(self._made.values())

    def get(self, op: str, *args: Form, param: Hashable = None) -> Atom:
        if (key := (op, args, param)) not in self._made:
            sine = self.get("sin", *args) if op == "cos" else None
            atom = Atom(op, args, param, len(self._made))
            if sine:
                atom.power = 2, ONE - sine.form**2
            elif op == "root":
                atom.power = atom.param, args[0]
            self._made[key] = atom
        return self._made[key]

    def factors(self, f: Form) -> tuple[Rational, list[tuple[Form, int]]]:
        """A rational, and irreducible polynomials with their exponents, whose product is `f`."""
        if f not in self._factors:
            if f.bottom.is_one():
                pace(costs.FACTORING.of(f.size * len(f.atoms) * int(f.top.total_degree())))
                scale, found = f.top.factor()
                self._factors[f] = scale, [(f.like(p), int(n)) for p, n in found]
            else:
                (a, above), (b, below) = self.factors(f.numerator), self.factors(f.denominator)
                self._factors[f] = a / b, above + [(p, -n) for p, n in below]
        return self._factors[f]
