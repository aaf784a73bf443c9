"""Finding the claims in files and folders. This imports nothing heavy: pytest asks it about every file."""

import hashlib
import importlib.util
import itertools
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lemmacheck.claim import Claim

LEDGER = Path("reports", "ledger.json")
_MARKS_OF_A_PROJECT = (LEDGER, "pyproject.toml", "pytest.ini", ".git")


class Unimportable(Exception):
    """A file of claims fails as it is run. The message says where."""


def may_hold_claims(path: Path) -> bool:
    """Files are run in order to be searched, so one that cannot be ours is left alone."""
    if path.suffix != ".py" or path.name in ("conftest.py", "setup.py", "__main__.py") or not path.is_file():
        return False
    try:
        return bool(re.search(rb"lemmacheck|(?<![\w\\])forall\s*\(", path.read_bytes()))
    except OSError:
        return True  # importing it will say what is wrong


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and those under the folders that are."""
    found: list[Path] = []
    for path in paths:
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(
                name for name in folders if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()
            )
            found += filter(may_hold_claims, (Path(folder, name) for name in sorted(names)))
        found += [path] if path.is_file() else []
    return list(dict.fromkeys(file.resolve() for file in found))


def project_root(path: Path) -> Path:
    """The folder that a file is imported from: the one above its `claims` folder, or above its package."""
    root = next((folder.parent for folder in path.parents if folder.name == "claims"), path.parent)
    while (root / "__init__.py").exists():
        root = root.parent
    return root


def project_of(path: Path) -> Path:
    """The folder whose reports/ speak of the claims in a file or a folder."""
    path = path.resolve()
    start = path if path.is_dir() else path.parent
    for folder in (start, *start.parents):
        if any(os.path.exists(folder / mark) for mark in _MARKS_OF_A_PROJECT):
            return folder
        if folder.name == "claims":
            return folder.parent
    return Path.cwd() if start.is_relative_to(Path.cwd()) else start


def recorded_projects(paths: Iterable[Path]) -> list[Path]:
    """The projects whose ledgers mention something under these paths, judged without parsing them."""
    found = set()
    for path in paths:
        project = project_of(path)
        with suppress(OSError):
            text, start = (project / LEDGER).read_bytes(), "/".join(path.resolve().relative_to(project).parts)
            if b'"lemmacheck"' in text and os.fsencode(f'"{start}') in text:
                found.add(project)
    return sorted(found)


def load(path: Path) -> ModuleType:
    """Import a file, with its project and its neighbours within reach. Two files may share a name."""
    root = project_root(path)
    for folder in (root, Path.cwd(), path.parent):
        if str(folder) not in sys.path:
            sys.path.insert(0 if folder == root != path.parent else len(sys.path), str(folder))
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if getattr(sys.modules.get(name), "__file__", None) == str(path):
        return sys.modules[name]
    if name in sys.modules or ("." not in name and not _resolves_to(name, path)):
        name += "_" + hashlib.sha256(bytes(path)).hexdigest()[:8]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path.name} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the text, since cached bytecode misses an edit that keeps the length and falls in the same second.
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _resolves_to(name: str, path: Path) -> bool:
    spec = importlib.util.find_spec(name)
    return spec is not None and spec.origin == str(path)


def belongs_to(value: Any, module: ModuleType) -> bool:
    """Whether a value is a claim of this module, as opposed to one that it imported in order to use it."""
    claims = sys.modules.get("lemmacheck.claim")
    if claims is None or not isinstance(value, claims.Claim):
        return False
    home = value.site.globals if value.site else getattr(value.function, "__globals__", {})
    return home is vars(module) or not any(other is value for other in home.values())


def claims_in(module: ModuleType) -> Iterator[tuple[str, "Claim"]]:
    """Each claim of a module once, under its first name."""
    seen = set()
    for name, value in list(vars(module).items()):
        if id(value) not in seen and belongs_to(value, module):
            seen.add(id(value))
            yield name, value


def imported(path: Path) -> ModuleType:
    """As `load`, but whatever the file raises becomes `Unimportable`."""
    try:
        return load(path)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise Unimportable(import_failure(error, path)) from error


def names_in(path: Path) -> list[str] | None:
    """The names of the claims that a file holds now; None if it cannot be imported."""
    try:
        return [name for name, _ in claims_in(imported(path))] if path.is_file() else []
    except Unimportable:
        return None


def import_failure(error: BaseException, path: Path) -> str:
    """What went wrong while a file was imported, from its own first line on."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = itertools.dropwhile(lambda frame: frame.filename != str(path), report.stack)
    return f"{path.name} cannot be imported:\n{''.join(report.format()).rstrip()}"
