"""What the commands share: finding the claims that were named, options, and progress."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import click

from lemmacheck.project import discovery

if TYPE_CHECKING:
    from lemmacheck.language.claim import Claim
    from lemmacheck.project.ledger.guard import Guards

FAILED, BAD_USAGE = 1, 2


def _finite(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter(f"{seconds} is not a positive number of seconds.")
    return seconds


paths_argument = click.argument("paths", nargs=-1, required=True, metavar="PATH...")
budget_option = click.option(
    "--budget",
    type=float,
    callback=_finite,
    metavar="S",
    help="Seconds for each claim. Default: a fixed amount of work.",
)
seed_option = click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Seed of the search.")


@dataclass(frozen=True)
class Entry:
    """A claim, as a file holds it."""

    path: Path
    module: ModuleType
    name: str
    claim: "Claim"

    @property
    def id(self) -> str:
        return f"{Path(os.path.relpath(self.path)).as_posix()}::{self.name}"

    def goes_by(self, name: str) -> bool:
        """Its own name, or that of its family."""
        return self.name == name or self.name.startswith((f"{name}[", f"{name}."))


def complain(message: object) -> None:
    click.echo(message, err=True)


def scope(paths: Sequence[str]) -> list[Path]:
    """The files and folders that were named as a whole."""
    return [Path(given) for given in paths if "::" not in given]


def collect(
    paths: Sequence[str], *, on_failure: Callable[[str], None] = complain, may_be_gone: bool = False
) -> tuple[list[Entry], bool]:
    """The claims under each PATH or FILE::NAME, and whether every file could be imported.

    With `may_be_gone`, finding none is no error where a ledger has some.
    """
    entries: dict[str, Entry] = {}
    imported = True
    for given in paths:
        location, _, wanted = given.partition("::")
        if not Path(location).exists():
            raise click.UsageError(f"{location} does not exist. Name a Python file, a folder, or FILE::CLAIM.")
        found = []
        for path in discovery.files_in([Path(location)]):
            try:
                module = discovery.imported(path)
                found += [Entry(path, module, *pair) for pair in discovery.claims_in(module)]
            except discovery.Unimportable as error:
                on_failure(str(error))
                imported = False
        if wanted and imported and not any(entry.goes_by(wanted) for entry in found):
            raise click.UsageError(
                f"{location} has no claim {wanted}. It has: {', '.join(e.name for e in found) or 'none'}."
            )
        entries |= {entry.id: entry for entry in found if not wanted or entry.goes_by(wanted)}
    if not entries and imported and not (may_be_gone and discovery.recorded_projects(scope(paths))):
        raise click.UsageError(f"There is no claim in {', '.join(paths)}. A claim is a function under @forall(...).")
    return list(entries.values()), imported


def progress(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Each claim, with its own modules in place. On a terminal a bar names it, and is cleared before `say` writes."""
    from lemmacheck.project.imports import beside

    bar = import_module("tqdm").tqdm(entries, unit="claim", leave=False) if sys.stderr.isatty() else None
    for entry in bar or entries:
        if bar:
            bar.set_description_str(entry.name)
        with beside(entry.module):
            yield entry


def say(text: str, **style: Any) -> None:
    """Write a block of text, with its first word styled on a terminal."""
    first, space, rest = text.partition(" ")
    text = click.style(first, **style) + space + rest if style else text
    if "tqdm" in sys.modules:
        with sys.modules["tqdm"].tqdm.external_write_mode():
            click.echo(text)
    else:
        click.echo(text)


def say_error(name: str, error: object) -> None:
    say(f"ERROR  {name}\n{error}\n", fg="red", bold=True)


def writable(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Refuse an output file before the work is done, not after."""
    if path is not None and str(path) != "-" and not os.access(path.resolve().parent, os.W_OK):
        raise click.BadParameter(f"The folder {path.parent} does not exist or cannot be written to.")
    return path


def counted(counts: Mapping[str, object]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def finish(*, malformed: bool, failed: bool) -> NoReturn:
    raise SystemExit(BAD_USAGE if malformed else FAILED if failed else 0)


def require_readable(guards: "Guards") -> None:
    """Stop before the work is done if a ledger is damaged or newer."""
    if guards.errors:
        complain("\n".join(guards.errors))
        raise SystemExit(BAD_USAGE)
