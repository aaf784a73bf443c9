"""What the commands share: options, finding and running the claims that were named, and printing."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click
from tqdm import tqdm

from lemmacheck.project import discovery
from lemmacheck.project.pools import cores

if TYPE_CHECKING:
    from lemmacheck.language.claim import Claim
    from lemmacheck.project.ledger.guard import Guards
    from lemmacheck.project.runner import ClaimRun, RunOptions

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130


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
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="The most processes to use. Default: one for each core."
)


def complain(message: object) -> None:
    click.echo(message, err=True)


def scope(paths: Sequence[str]) -> list[Path]:
    """The files and folders that were named as a whole."""
    return [Path(given) for given in paths if "::" not in given]


def collect(
    paths: Sequence[str], *, on_failure: Callable[[str], None] = complain, may_be_gone: bool = False
) -> tuple[list["Claim"], bool]:
    """The claims under each PATH or FILE::NAME, and whether every file could be imported.

    With `may_be_gone`, finding none is no error where a ledger has some.
    """
    claims: dict[str, Claim] = {}
    imported = True
    for given in paths:
        location, _, wanted = given.partition("::")
        if not Path(location).exists():
            raise click.UsageError(f"{location} does not exist. Name a Python file, a folder, or FILE::CLAIM.")
        found = []
        for path in discovery.files_in([Path(location)]):
            try:
                found += [claim for _, claim in discovery.claims_in(discovery.imported(path))]
            except discovery.Unimportable as error:
                on_failure(str(error))
                imported = False
        chosen = [claim for claim in found if not wanted or _goes_by(claim, wanted)]
        if wanted and imported and not chosen:
            names = ", ".join(claim.name for claim in found)
            raise click.UsageError(f"{location} has no claim {wanted}. It has: {names or 'none'}.")
        claims |= {claim.key: claim for claim in chosen}
    if not claims and imported and not (may_be_gone and discovery.recorded_projects(scope(paths))):
        raise click.UsageError(f"There is no claim in {', '.join(paths)}. A claim is a function under @forall(...).")
    return list(claims.values()), imported


def _goes_by(claim: "Claim", name: str) -> bool:
    """Whether this is the name of a claim, or of its family."""
    return claim.name == name or claim.name.startswith((f"{name}[", f"{name}."))


def progress(claims: Sequence["Claim"]) -> Iterator["Claim"]:
    """Yield each claim. On a terminal, a bar names it."""
    with tqdm(claims, unit="claim", leave=False, disable=not sys.stderr.isatty()) as bar:
        for claim in bar:
            bar.set_description_str(claim.name)
            yield claim


def run_all(
    claims: Sequence["Claim"],
    guards: "Guards",
    options: "RunOptions",
    workers: int | None,
    show: Callable[["Claim", "ClaimRun"], None],
    save: Callable[["Claim", "ClaimRun"], None] = lambda claim, run: None,
) -> list["ClaimRun"]:
    """Run the claims. `save` is called as soon as one is done, and `show` in the order of the claims."""
    from lemmacheck.project.batch import run_claims

    tasks = [(claim, guards.baseline(claim)) for claim in claims]
    runs: dict[int, ClaimRun] = {}
    with closing(run_claims(tasks, options, workers or cores())) as finished:
        for position, claim in enumerate(progress(claims)):
            while position not in runs:
                done, run = next(finished)
                runs[done] = run
                save(claims[done], run)
            show(claim, runs[position])
    return [runs[position] for position in range(len(claims))]


def say(text: object, colour: str | None = None) -> None:
    """Write a block of text above any progress bar. On a terminal, its first word is bold."""
    first, space, rest = str(text).partition(" ")
    with tqdm.external_write_mode():
        click.echo(click.style(first, fg=colour, bold=True) + space + rest)


def say_error(name: str, error: object) -> None:
    from lemmacheck.output.text import error_block

    say(f"{error_block(name, error)}\n", "red")


def writable(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Refuse an output file before the work is done, not after."""
    if path is not None and str(path) != "-" and not os.access(path.resolve().parent, os.W_OK):
        raise click.BadParameter(f"The folder {path.parent} does not exist or cannot be written to.")
    return path


@contextmanager
def writing(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise click.UsageError(f"{error.filename or path} cannot be written: {error.strerror}. {remedy}") from None


def counted(counts: Mapping[str, object]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def finish(*, malformed: bool, failed: bool = False) -> NoReturn:
    if malformed:
        raise SystemExit(BAD_USAGE)
    raise SystemExit(FAILED if failed else 0)


def require_readable(guards: "Guards") -> None:
    """Stop before the work is done if a ledger is damaged or newer."""
    if errors := [error for guard in guards.values() for error in guard.errors]:
        complain("\n".join(errors))
        raise SystemExit(BAD_USAGE)
