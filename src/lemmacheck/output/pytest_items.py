"""Claims as pytest items, and the items that stand for what a ledger misses."""

import os
import pickle
import zlib
from collections.abc import Collection, Generator
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

from lemmacheck.language.claim import Claim
from lemmacheck.output.text import error_block
from lemmacheck.project import discovery
from lemmacheck.project.imports import beside
from lemmacheck.project.ledger.guard import Guards
from lemmacheck.project.runner import ClaimRun, RunOptions, run_claim

RUN = "lemmacheck_run"
"""The attribute of a test report that carries a `ClaimRun`. xdist passes it on to the process that prints."""
_GUARDS = pytest.StashKey[Guards]()


def _module(collector: pytest.File) -> ModuleType:
    try:
        return discovery.imported(collector.path.resolve())
    except discovery.Unimportable as error:
        if isinstance(error.__cause__, pytest.skip.Exception):
            raise error.__cause__ from None
        raise collector.CollectError(str(error)) from None


def claim_items(collector: pytest.File) -> list["ClaimItem"]:
    """pytest shares the imports of its own test modules between them, so the claims in one are imported again."""
    module = collector.obj if isinstance(collector, NamedFile) else _module(collector)
    return [ClaimItem.from_parent(collector, name=name, claim=claim) for name, claim in discovery.claims_in(module)]


class ClaimFile(pytest.File):
    """A file under a `claims` folder."""

    def collect(self) -> list["ClaimItem"]:
        return claim_items(self)


class NamedFile(pytest.Module):
    """A file named on the command line. It is imported as it would be in a `claims` folder, and may hold tests too."""

    def _getobj(self) -> ModuleType:
        return _module(self)


class ClaimItem(pytest.Item):
    def __init__(self, *, name: str, parent: pytest.File, claim: Claim) -> None:
        super().__init__(name, parent)
        self.claim = claim
        self.run: ClaimRun | None = None

    def runtest(self) -> None:
        self.run = run = run_claim(self.claim, _guards(self.config).baseline(self.claim), run_options(self.config))
        if run.result is None:
            pytest.fail(error_block(self.name, run.error), pytrace=False)
        self.user_properties.append(("verdict", run.verdict))
        if not run.result.as_expected:
            pytest.fail("\n\n".join(filter(None, [str(run.result), run.objection])), pytrace=False)
        self.add_report_section("call", "lemmacheck", str(run.result))
        if run.objection:
            pytest.fail(run.objection, pytrace=False)
        if run.erratum:
            pytest.xfail(run.erratum)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.claim.line - 1, 0), self.name


class Objection(pytest.Item):
    """A failure with no claim behind it. As an item, it reaches xdist, --lf and --junitxml like any other."""

    def __init__(self, *, name: str, parent: pytest.File, message: str) -> None:
        super().__init__(name, parent)
        self.message = message

    @classmethod
    def at(cls, session: pytest.Session, path: Path, name: str, message: str) -> "Objection":
        nodeid = Path(os.path.relpath(path, session.config.rootpath.resolve())).as_posix()
        return cls.from_parent(ClaimFile.from_parent(session, path=path, nodeid=nodeid), name=name, message=message)

    def runtest(self) -> None:
        pytest.fail(self.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def vanished(
    session: pytest.Session, items: Collection[pytest.Item], scope: Collection[Path], seen: Collection[Path]
) -> list[Objection]:
    """An item for each recorded claim that is gone, under its old name, so that -k selects it as it did the claim."""
    found = [item.claim for item in items if isinstance(item, ClaimItem)]
    gone = _guards(session.config).vanished(scope, found, {path.resolve() for path in seen})
    return [Objection.at(session, each.path, each.name, each.message) for each in gone]


def unreadable(session: pytest.Session) -> list[Objection]:
    """An item for each project whose reports/ cannot be read, or have lost a part of the ledger."""
    return [
        Objection.at(session, guard.project / discovery.LEDGER, "readable", "\n".join(guard.faults))
        for guard in _guards(session.config).values()
        if guard.faults
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if isinstance(item, ClaimItem | Objection) and report.when == "call":
        setattr(report, RUN, pickle.dumps(getattr(item, "run", None)).hex())  # other plugins write reports as JSON
    return report


def run_in(report: object) -> ClaimRun | None:
    return pickle.loads(bytes.fromhex(getattr(report, RUN))) if hasattr(report, RUN) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """The plain tests of a named file have its modules too."""
    file = item.getparent(NamedFile)
    with beside(file.obj if file else None):
        return (yield)


def _guards(config: pytest.Config) -> Guards:
    return config.stash.setdefault(_GUARDS, Guards())


def run_options(config: pytest.Config) -> RunOptions:
    option = config.getoption
    text = str(option("--hypothesis-seed", None) or 0)  # Hypothesis takes any text for a seed
    seed = int(text) if text.removeprefix("-").isdecimal() else zlib.crc32(text.encode())
    card = import_module("lemmacheck.output.report.card").card if option("lemmacheck_report") else None
    return RunOptions(option("lemmacheck_budget"), seed, option("lemmacheck_hypothesis_only"), draw_card=card)
