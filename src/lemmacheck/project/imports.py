"""Each file of claims has its own copies of the user's modules, as if Python had been started for that file alone.

So two folders may each have a `helpers.py`, and a constant that one file sets is not set for another.
"""

import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from itertools import takewhile
from pathlib import Path
from types import CodeType, ModuleType

LIBRARIES = frozenset(
    """lemmacheck numpy scipy mpmath flint sympy hypothesis pandas torch jax matplotlib sklearn numba yaml tqdm
    pytest _pytest""".split()
)
"""Packages that hold no helper of the user's, wherever they are installed."""
_STDLIB = sysconfig.get_paths()["stdlib"] + os.sep


def is_installed(file: str) -> bool:
    return file.startswith(_STDLIB) or not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))


def is_library(name: str) -> bool:
    """Whether a module is a library. A user's own `statistics.py` is not."""
    package = name.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in LIBRARIES
    return is_installed(getattr(sys.modules.get(package), "__file__", None) or _STDLIB)


@lru_cache(maxsize=1024)
def _compiled(text: str, file: str) -> CodeType:
    return compile(text, file, "exec", dont_inherit=True)


class Loader(SourceFileLoader):
    """Runs the text of a file. Cached bytecode misses an edit that keeps the length and falls in the same second."""

    def __init__(self, name: str, file: str, imports: "Imports") -> None:
        super().__init__(name, file)
        self.imports = imports
        self.text = ""
        """The source that was run."""

    def read(self) -> str:
        linecache.cache.pop(self.path, None)
        return decode_source(self.get_data(self.path))

    def exec_module(self, module: ModuleType) -> None:
        self.text = self.read()
        exec(_compiled(self.text, self.path), vars(module))


class Imports:
    """The modules of one file of claims, and the finder that adds to them."""

    def __init__(self, folders: Sequence[Path], file: Path | None = None, root: Path | None = None) -> None:
        """`folders` are searched in order, before `sys.path`. Only `root` may take a name from the standard library."""
        self.folders, self.file = list(map(str, dict.fromkeys(folders))), str(file)
        self.modules: dict[str, ModuleType] = {}
        self._path = list(dict.fromkeys([*([str(root)] if root else []), *sys.path, *self.folders]))
        self._first_path = frozenset(self._path)
        self._provides = cache(self.provides)

    def provides(self, package: str) -> bool:
        """Whether a package or a module of this name would be found in one of the folders."""
        places = (os.path.join(folder, package) for folder in self.folders)
        return any(os.path.isdir(place) or os.path.isfile(f"{place}.py") for place in places)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if is_library(name):
            return None
        added = list(takewhile(lambda folder: folder not in self._first_path, sys.path))
        folders = [*added, *self.folders, *sys.path] if path is None else list(path)
        # The folder that holds the file wins over a package of its name elsewhere, even without an `__init__.py`.
        home = [folder for folder in self.folders if self.file.startswith(os.path.join(folder, name, ""))]
        spec = PathFinder.find_spec(name, home if home and path is None else folders)
        if spec and path is None and spec.origin == self.file:  # claims/hedge.py may import the project's hedge.py
            others = [folder for folder in folders if folder != os.path.dirname(self.file)]
            spec = PathFinder.find_spec(name, others) or spec
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and not is_installed(spec.origin):
            spec.loader = Loader(name, spec.origin, self)
        if spec and home and path is None:  # a plain list, or Python would search `sys.path` for the package again
            spec.submodule_search_locations = spec.submodule_search_locations and [*spec.submodule_search_locations]
            return spec
        return spec if spec and spec.loader else None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Put these modules in `sys.modules`, in place of any others of the user's."""
        if sys.meta_path[0] is self:
            yield
            return
        path, finders = sys.path[:], sys.meta_path[:]
        hidden = self.install()
        before = sys.modules.keys() - self.modules.keys()
        sys.meta_path[:] = [self, *(finder for finder in finders if not isinstance(finder, Imports))]
        try:
            yield
        finally:
            self.modules = _removed([name for name in sys.modules.keys() - before if self.owns(name)])
            self._path = sys.path[:]
            sys.modules.update(hidden)
            sys.path[:] = path
            sys.meta_path[:] = [*finders, *(f for f in sys.meta_path if f is not self and f not in finders)]

    def install(self) -> dict[str, ModuleType]:
        """Put these modules in `sys.modules`, and leave them there. Returns the modules that had to make way."""
        hidden = _removed([name for name in sys.modules.keys() - _shared if self.hides(name)])
        sys.modules.update(self.modules)
        sys.path[:] = self._path
        return hidden

    def owns(self, name: str) -> bool:
        """Whether a module is of the kind that each file has a copy of."""
        spec = getattr(sys.modules[name], "__spec__", None)
        if spec and isinstance(spec.loader, Loader):
            return True
        if not spec or is_library(name) or name in ("__main__", "__mp_main__"):
            return False
        if spec.origin:
            return spec.origin.endswith(".py") and not is_installed(spec.origin)
        return not all(map(is_installed, spec.submodule_search_locations or ()))

    def hides(self, name: str) -> bool:
        """Whether a module that is already imported could be taken for one of these."""
        if not self.owns(name):
            if is_library(name):
                _shared.add(name)
            return False
        return imports_of(sys.modules[name]) is not None or self._provides(name.partition(".")[0])


_shared: set[str] = set()
"""The modules of libraries, which need not be looked at again."""


def _removed(names: list[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names}


def imports_of(module: ModuleType | None) -> Imports | None:
    loader = getattr(module, "__loader__", None)
    return loader.imports if isinstance(loader, Loader) else None


def beside(module: ModuleType | None) -> AbstractContextManager[None]:
    """Around code that needs the modules which were imported with this one."""
    imports = imports_of(module)
    return imports.active() if imports else nullcontext()
