"""Which type a single number would have on plain floats.

Python's numbers, NumPy's and arrays of shape () act alike but for three things: NumPy adds truths as `or`, `+=`
overwrites an array, and `isinstance` tells them apart. The vocabulary pays no heed to this. The type is put on a result
here, as it is handed to the claim. A constant is an int, a bool or a Fraction only where it is surely Python's own.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeGuard

from lemmacheck.core.graph import REAL
from lemmacheck.trace.registry import Meaning
from lemmacheck.trace.value import Traced, cast, dispatched, infinite, lift, plain

_MAKE_ARRAYS = frozenset(
    """array asarray asanyarray zeros ones empty full zeros_like ones_like empty_like full_like where select tensordot
    broadcast_to cov tile roll isin vectorize apply_along_axis""".split()
)
"""The functions whose result is an array even when its shape is ()."""
_KEEP_ARRAYS = frozenset("copy astype real reshape squeeze transpose".split())
"""Those whose result is an array if their argument is."""
_WRAP = frozenset("reshape squeeze transpose".split())
"""Those that make an array of a number of Python's, and leave one of NumPy's as it is."""
_VIEWS = frozenset("real reshape squeeze transpose ravel atleast_1d atleast_2d expand_dims broadcast_to".split())


def is_python(value: object) -> bool:
    return value.python if isinstance(value, Traced) else isinstance(value, int | Fraction) or infinite(value)


def _is_single(value: object) -> TypeGuard[Traced]:
    return type(value) is Traced and not value.shape


def _may_be_below(value: object, kind: int) -> bool:
    if isinstance(value, Traced):
        return value.mixed or value.kind < kind
    return isinstance(value, int) and (kind == REAL or (kind > 0 and isinstance(value, bool)))


def _typed(result: Traced, *, python: bool, mixed: bool = False) -> Any:
    result = cast(result, result.kind)
    result.python, result.mixed = python, mixed
    return plain(result) if python else result


def as_python(result: object) -> object:
    """The result of a function that always gives a number of Python's."""
    return _typed(result, python=True) if _is_single(result) else result


def computed(result: object, operands: Sequence[object], *, divides: bool = False) -> object:
    """The result of an operator."""
    if not _is_single(result):
        return result
    python = all(map(is_python, operands))
    mixed = result.kind == REAL and not divides and all(_may_be_below(x, REAL) for x in operands)
    return _typed(result, python=python, mixed=mixed) if python or mixed or result.is_array else result


def chosen(result: object, options: Sequence[object]) -> Any:
    """A result that is, at each point, one of the options itself."""
    if not _is_single(result):
        return result
    arrays = [x for x in options if isinstance(x, Traced) and (x.is_array or x.shape)]
    mixed = any(_may_be_below(x, result.kind) for x in options)
    if arrays and len(shapes := {getattr(x, "shape", ()) for x in options}) == 1 and (shape := shapes.pop()):
        return view(result.reshape(shape), *arrays)
    result = _typed(result, python=all(map(is_python, options)), mixed=mixed or bool(arrays))
    return view(result, *arrays) if arrays else result


def view(result: Traced, *sources: Traced) -> Traced:
    """A view that has the shape (), or is of such an array. It serves until its sources are written to."""
    before = [source.node for source in sources]
    result.is_array = not result.shape
    result.borrowed = lambda: [source.node for source in sources] == before
    return result


def from_numpy(name: str, meaning: Meaning, /, *args: object, **options: object) -> object:
    """Call a function of NumPy or SciPy, or a method of an array."""
    source = args[0] if args and isinstance(args[0], Traced) else None
    result = dispatched(meaning, *map(plain, args), **{option: plain(value) for option, value in options.items()})
    if name in ("item", "tolist"):
        return as_python(result)
    if type(result) is not Traced or (result.shape and not (source is not None and source.is_array)):
        return result
    from_array = source is not None and (source.is_array or bool(source.shape))
    from_python = bool(args) and is_python(args[0])
    if name in ("asarray", "asanyarray") and result is source and from_array:
        return source
    if not result.shape:
        result = cast(result, result.kind)
        result.is_array = (
            name in _MAKE_ARRAYS or (name in _KEEP_ARRAYS and from_array) or (name in _WRAP and from_python)
        )
    return view(result, lift(source)) if name in _VIEWS and from_array else result
