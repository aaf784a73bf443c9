"""The part of a project that one claim depends on, as a ledger stores it, and how to run that again."""

import hashlib
import linecache
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType

from lemmacheck.language.claim import Claim
from lemmacheck.project import discovery
from lemmacheck.project.imports import Imports, Loader

_PREAMBLE = "from __future__ import annotations\n"
"""A slice leaves out what only the annotations need."""


@dataclass(frozen=True)
class Slice:
    module: str
    name: str
    """Where running the source leaves the claim."""
    variables: dict[str, list[str]]
    """Each variable, with the parameters of its domain if that is a function."""
    source: dict[str, str]
    """By module. The name of a package ends in `.__init__`."""
    values: dict[str, str]
    """The constants whose source may not tell all, by `module.name`; and domains, by the name of their variable."""


def labellings(recorded: Collection[str], names: Collection[str]) -> list[dict[str, str]]:
    """The likely ways to give each variable its recorded name: by name and then by position, or by position alone."""
    if len(names) != len(recorded):
        return []
    unused = (label for label in recorded if label not in names)
    by_name, by_position = (
        {name: name if name in recorded else next(unused) for name in names},
        dict(zip(names, recorded)),
    )
    return [by_name] if by_name == by_position else [by_name, by_position]


def revived(stored: Slice, project: Path, today: Mapping[str, ModuleType]) -> Claim:
    """Run a slice, apart from the project's own modules. It finds its data files where those in `today` do."""
    digest = hashlib.sha256(ascii(stored.source).encode()).hexdigest()[:12]
    with _StoredImports(stored.source, project / discovery.RECORDS / digest, today).active():
        for name in sorted(stored.source, key=lambda name: name.removesuffix(".__init__") != stored.module):
            import_module(name.removesuffix(".__init__"))
        return dict(discovery.claims_in(sys.modules[stored.module]))[stored.name]


class _StoredImports(Imports):
    """Finds modules in a slice. Their files, under `folder`, exist only in `linecache`."""

    def __init__(self, source: Mapping[str, str], folder: Path, today: Mapping[str, ModuleType]) -> None:
        super().__init__([])
        self.source, self.folder, self.today = source, folder, today

    def provides(self, package: str) -> bool:
        return any(name == package or name.startswith(f"{package}.") for name in self.source)

    def owns(self, name: str) -> bool:
        return self.provides(name.partition(".")[0]) or super().owns(name)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not self.provides(name):
            return None
        is_package = any(other.startswith(f"{name}.") for other in self.source)
        file = self.folder / f"{name}.py"
        loader = _StoredLoader(name, str(file), self)
        loader.text = _PREAMBLE + self.source.get(name, self.source.get(f"{name}.__init__", "")) + "\n"
        loader.real_file = getattr(self.today.get(name), "__file__", None)
        return spec_from_loader(name, loader, is_package=is_package)


class _StoredLoader(Loader):
    real_file: str | None = None

    def read(self) -> str:
        lines = [f"{line}\n" for line in self.text.split("\n")]
        linecache.cache[self.path] = len(self.text), None, lines, self.path
        return self.text

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self.real_file or self.path
        super().exec_module(module)
        module.__file__ = self.path  # the tracer looks there for the source of a constant
