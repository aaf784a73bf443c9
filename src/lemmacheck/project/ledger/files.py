"""The JSON files under reports/: versioned, checked when they are read, and written whole or not at all."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from lemmacheck.language import points
from lemmacheck.language.points import Witness

FORMAT = 2
Fields = dict[str, object]
T = TypeVar("T")
_KINDS: dict[type, str] = {int: "a whole number", str: "text", list: "an array", dict: "an object"}


class LedgerError(Exception):
    """A file under reports/ cannot be read or written. It has been left as it was."""


class Lines(list[str]):
    """An array that is written with a line for each entry, so that its diffs can be read."""


def read(path: Path, parse: Callable[[Fields], T], remedy: str) -> T:
    """`parse` may raise KeyError, TypeError, ValueError or ArithmeticError for what it cannot use."""
    try:
        document = typed(json.loads(path.read_bytes()), dict)
        if (version := typed(document["format"], int)) > FORMAT:
            raise LedgerError(
                f"{shown(path)} has format {version}, from a newer lemmacheck; this one reads format {FORMAT}. "
                "Upgrade lemmacheck. The file was left as it is."
            )
        if version < 1:
            raise ValueError(f"there is no format {version}")
        return parse(document)
    except OSError as error:
        raise LedgerError(f"{shown(path)} cannot be read: {error.strerror}. {remedy}") from None
    except (KeyError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        where = "".join(f" {note}" for note in getattr(error, "__notes__", []))
        raise LedgerError(f"{shown(path)} is damaged{where}: {fault}. It was left as it is. {remedy}") from None


def typed(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"{json.dumps(value)[:60]} stands where {_KINDS[kind]} belongs")
    return value


def point(value: object) -> Witness:
    found = Witness()
    for name, numbers in typed(value, dict).items():
        try:
            found[name] = points.read(numbers)
        except (ArithmeticError, TypeError, ValueError):
            raise ValueError(f"{name} = {str(numbers)[:60]} is not made of numbers") from None
    return found


def write(path: Path, fields: Fields, version: int = FORMAT) -> None:
    write_text(path, _laid_out({"format": version, "tool": "lemmacheck", **fields}) + "\n")


def holds(path: Path, text: str) -> bool:
    """Whether a file has this text, whatever git or an editor made of its line ends."""
    with suppress(OSError, UnicodeError):
        return path.read_text("utf-8-sig") == text
    return False


def write_text(path: Path, text: str) -> None:
    if holds(path := path.resolve(), text):
        return
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    with writing(path):
        path.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LedgerError(f"{shown(path)} cannot be written: {error.strerror}. Make its folder writable.") from None


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _laid_out(value: object, indent: str = "") -> str:
    """A line for each key, and one for a whole array: `json.dumps` would give a witness a line for each number."""
    if isinstance(value, Lines):
        return "[\n" + ",\n".join(f"{indent} {_laid_out(line)}" for line in value) + f"\n{indent}]"
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    lines = (f"{indent} {_laid_out(key)}: {_laid_out(item, indent + ' ')}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
