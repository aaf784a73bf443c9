"""Finding the claims in files and folders. This imports nothing heavy: pytest asks it about every file."""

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
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lemmacheck.language.claim import Claim

LEDGER = Path("reports", "ledger.json")
RECORDS = Path("reports", "ledger")
ERRATA = Path("reports", "errata.md")
_MARKS_OF_A_PROJECT = (LEDGER, "pyproject.toml", "pytest.ini", ".git")
_FORALL = rb"(?<![\w\\])forall\s*\("
_IMPORT = re.compile(rb"^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


class Unimportable(Exception):
    """A file of claims fails as it is run. The message says where."""


def may_hold_claims(path: Path) -> bool:
    """Files are run in order to be searched, so one that cannot be ours is left alone."""
    if path.suffix != ".py" or path.name in ("conftest.py", "setup.py", "__main__.py") or not path.is_file():
        return False
    try:
        return bool(re.search(rb"lemmacheck|" + _FORALL, path.read_bytes())) or _imports_a_factory(path)
    except OSError:
        return True  # importing it will say what is wrong


def _imports_a_factory(path: Path) -> bool:
    """Whether a file imports, at any depth, a neighbour that calls `forall` inside a function."""
    files = [path]
    for file in files:
        text = file.read_bytes()
        if re.search(rb"(?m)^[ \t].*" + _FORALL, text):
            return True
        for dots, package, names in _IMPORT.findall(text):
            folders = file.parents[len(dots) - 1 : len(dots)] if dots else _folders(path)
            for folder, name in itertools.product(folders, [b"", *re.findall(rb"[\w.]+", names)]):
                place = folder.joinpath(*os.fsdecode(package + b"." + name).split("."))
                candidates = (Path(f"{place}.py"), place / "__init__.py")
                files += [found for found in candidates if found not in files and os.path.isfile(found)]
    return False


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and those under the folders that are."""
    found: list[Path] = []
    for path in paths:
        for folder, folders, names in os.walk(path.resolve()):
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


def _folders(path: Path) -> list[Path]:
    """Where the imports of a file are looked for. As in Python, a file outside a package has its own folder first."""
    own = [] if (path.parent / "__init__.py").exists() else [path.parent]
    return [*own, project_root(path), path.parent, Path.cwd()]


def project_of(path: Path) -> Path:
    """The folder that gets the reports/ of a file or a folder, unless a ledger further up speaks of it already."""
    path = path.resolve()
    start = path if path.is_dir() else path.parent
    for folder in (start, *start.parents):
        if any(os.path.exists(folder / mark) for mark in _MARKS_OF_A_PROJECT):
            return folder
        if folder.name == "claims":
            return folder.parent
    return Path.cwd() if start.is_relative_to(Path.cwd()) else start


def was_recorded(folder: Path) -> bool:
    """Whether `lemmacheck record` has written in a folder's reports/, even if only a part of that is left."""
    files = itertools.chain([folder / LEDGER, folder / ERRATA], (folder / RECORDS).glob("*.json"))
    return any(_mentions(file, b'"lemmacheck"', b"Written by `lemmacheck record`") for file in files)


def ledgers_above(path: Path) -> list[Path]:
    """The recorded projects that a path lies in, the nearest first."""
    path = path.resolve()
    return [folder for folder in (path, *path.parents) if os.path.isdir(folder / "reports") and was_recorded(folder)]


def recorded_projects(paths: Iterable[Path]) -> list[Path]:
    """The projects whose ledgers mention something under these paths, judged without parsing them."""
    found = set()
    for path in paths:
        for project in ledgers_above(path):
            start = os.fsencode('"' + "/".join(path.resolve().relative_to(project).parts))
            files = itertools.chain([project / LEDGER], (project / RECORDS).glob("*.json"))
            if any(_mentions(file, start) for file in files):
                found.add(project)
    return sorted(found)


def _mentions(file: Path, *words: bytes) -> bool:
    with suppress(OSError):
        return any(map(file.read_bytes().__contains__, words))
    return False


def _run(path: Path) -> ModuleType:
    from lemmacheck.project.imports import Imports, Loader, is_library

    if path.suffix != ".py":
        raise ImportError(f"{path.name} is not a Python file")
    root = project_root(path)
    imports = Imports(_folders(path), path, None if root == path.parent else root)
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    with imports.active():
        if is_library(name) or name in sys.modules:
            name += "_"
        spec = importlib.util.spec_from_file_location(name, path, loader=(loader := Loader(name, str(path), imports)))
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
    for other in imports.modules.values():  # so that the steps of a proof have the names that their own files give them
        if other is not module:
            claims_in(other)
    return module


def imported(path: Path) -> ModuleType:
    """Import a file afresh, with modules of its own. Whatever it raises becomes `Unimportable`."""
    try:
        return _run(path)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise Unimportable(_import_failure(error, path)) from error


def load(path: Path) -> ModuleType:
    """Import a file afresh and, as `import` does, leave its modules in place: for scripts that go on to check it."""
    from lemmacheck.project.imports import imports_of

    module = _run(path)
    if imports := imports_of(module):
        imports.install()
    return module


def claims_in(module: ModuleType) -> Iterator[tuple[str, "Claim"]]:
    """Each claim of a module once, with its name."""
    from lemmacheck.project.families import named_claims

    return iter(named_claims(module).items())


def names_in(path: Path) -> list[str] | None:
    """The names of the claims that a file holds now; None if it cannot be imported."""
    try:
        return [name for name, _ in claims_in(imported(path))] if path.is_file() else []
    except Unimportable:
        return None


def _import_failure(error: BaseException, path: Path) -> str:
    """What went wrong while a file was imported, from its own first line on."""
    report = traceback.TracebackException.from_exception(error)
    frames = itertools.dropwhile(lambda frame: frame.filename != str(path), report.stack)
    report.stack[:] = [
        frame for frame in frames if not frame.filename.startswith(("<frozen", str(Path(__file__).parents[1])))
    ]
    return f"{path.name} cannot be imported:\n{''.join(report.format()).rstrip()}"
