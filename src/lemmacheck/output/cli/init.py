"""`lemmacheck init`."""

import shlex
import shutil
from pathlib import Path

import click

from lemmacheck.output.cli import common

_PACKAGE = Path(__file__).parents[2]
_STARTER = _PACKAGE / "project" / "starter"
_CASEBOOK = ("claims", "algorithms", "strategies", "reports")


def _files(root: Path, folders: tuple[str, ...]) -> dict[Path, Path]:
    found = (file for folder in folders for file in sorted((root / folder).rglob("*")))
    return {file.relative_to(root): file for file in found if file.is_file() and not _is_leftover(file)}


def _is_leftover(file: Path) -> bool:
    """Whether a run left the file behind: bytecode, a report, or the ledger's lock or one of its drafts."""
    return file.suffix in (".pyc", ".html") or (file.name.startswith(".") and not file.name.startswith(".git"))


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--casebook", is_flag=True, help="Start from the lemmas of two online-learning problem sheets.")
def init(folder: Path, casebook: bool) -> None:
    """Start a project of claims in DIR. No file that is already there is overwritten."""
    files = _files(_STARTER, ("claims",))
    if casebook:
        # A wheel carries the casebook inside the package; a checkout has it at the top.
        files = _files(_PACKAGE / "casebook" if (_PACKAGE / "casebook").exists() else _PACKAGE.parents[1], _CASEBOOK)
    if not any((folder / name).exists() for name in ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")):
        files[Path("pytest.ini")] = _STARTER / "pytest.ini"
    if taken := [name for name in files if (folder / name).exists()]:
        raise click.UsageError(f"{folder / taken[0]} already exists, so nothing was written. Choose another folder.")
    with common.writing(folder, "Choose another folder."):
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    click.echo(f"Wrote {len(files)} files. Next:\n\n  cd {shlex.quote(str(folder))}\n  pytest claims/")
