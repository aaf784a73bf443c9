"""Text that is made from values: f-strings, `str`, `repr`, `format`, `%` and `join`.

Text from integers and from other text is what Python makes it. A real number has no digits to show, so text from one
may be printed or be the message of an error, and may not be looked at.
"""

import enum
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from lemmacheck.core.graph import REAL
from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import TABLE, Meaning, reads
from lemmacheck.trace.value import PartialArray, Traced


class Unreadable(PartialArray):
    """Text that shows a real number, an array or an object."""

    def refuse(self) -> NoReturn:
        raise ClaimError(
            "This is text made from a real number, an array or an object. It is not a number, and its characters "
            "depend on rounding, so it may only be printed. Use the value itself, also as a key."
        )

    def dispatch(self, meaning: Meaning, *args: object, **options: object) -> object:
        return self if meaning in (TABLE["numpy.add"], TABLE["numpy.multiply"], TABLE["numpy.mod"]) else self.refuse()

    def __repr__(self) -> str:
        return "..."


class _NoDigits(Exception):
    pass


def _shown(value: Any) -> Any:
    """The value that Python would write out."""
    if isinstance(value, Traced) and value.kind < REAL and not value.shape and value.sizable:
        return value.concrete("{}")
    if type(value) in (list, tuple):
        return type(value)(map(_shown, value))
    if type(value) is dict:
        return dict(map(_shown, value.items()))
    if value is None or isinstance(value, int | str | bytes | range | enum.Enum):
        return value
    raise _NoDigits


def written(write: Callable[..., object], *args: object, **options: object) -> Any:
    """What a function that makes text gives."""
    try:
        args, options = _shown((tuple([list(x) if isinstance(x, Iterator) else x for x in args]), options))
    except _NoDigits:
        return Unreadable()
    return write(*args, **options)


def method(name: str, *owner: str) -> Callable[..., object]:
    """A method of `str` that writes its arguments out."""

    def call(*args: Any, **options: object) -> object:
        *before, last = owner + args
        return written(getattr(str, name), *before, list(last) if name == "join" else last, **options)

    return call


def _writer(function: Callable[..., str]) -> None:
    reads(f"builtins.{function.__name__}", takes_any=True)(lambda *args, **options: written(function, *args, **options))


for _function in (str, repr, ascii, format):
    _writer(_function)
reads("builtins.print", takes_any=True)(lambda *args, **options: None)
