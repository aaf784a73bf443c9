"""Claims as pytest items, and the items that stand for what a ledger misses."""

import os
import zlib
from collections.abc import Collection, Generator
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from lemmacheck.checks.result import Result
from lemmacheck.language.claim import Claim
from lemmacheck.output.summary import Standing
from lemmacheck.project import discovery
from lemmacheck.project.imports import beside
from lemmacheck.project.ledger.guard import Guards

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
    def __init__(self, *, claim: Claim, **options: Any) -> None:
        super().__init__(**options)
        self.claim = claim
        self.result: Result | None = None
        self.error: str | None = None
        self.weakness: str | None = None

    def runtest(self) -> None:
        option, guard = self.config.getoption, _guards(self.config).of(self.path)
        id_, budget = guard.id(self.path, self.name), option("lemmacheck_budget")
        only = option("lemmacheck_hypothesis_only")
        outcome = guard.run(id_, self.claim, budget, _seed(self.config), hypothesis_only=only)
        self.result, self.error = outcome.result, outcome.error
        if (result := outcome.result) is None:
            pytest.fail(f"ERROR  {self.name}\n{outcome.error}", pytrace=False)
        self.weakness = guard.weakness(id_)
        self.user_properties.append(("verdict", str(result.verdict)))
        if not result.as_expected:
            pytest.fail("\n\n".join(filter(None, [str(result), outcome.objection])), pytrace=False)
        self.add_report_section("call", "lemmacheck", str(result))
        if outcome.objection:
            pytest.fail(outcome.objection, pytrace=False)
        if result.erratum:
            pytest.xfail(result.erratum)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.claim.line - 1, 0), self.name


class Objection(pytest.Item):
    """A failure with no claim behind it. As an item, it reaches xdist, --lf and --junitxml like any other."""

    def __init__(self, *, message: str, **options: Any) -> None:
        super().__init__(**options)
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
    found = [(i.path, i.name) for i in items if isinstance(i, ClaimItem)]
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
    """xdist passes the attributes of a report on to the process that prints the summary."""
    report = yield
    if isinstance(item, ClaimItem) and report.when == "call" and (item.result or item.error):
        vars(report)["lemmacheck_standing"] = asdict(Standing.of(item.nodeid, item.claim, item.result))
        vars(report)["lemmacheck_weakness"] = item.weakness
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """The plain tests of a named file have its modules too."""
    file = item.getparent(NamedFile)
    with beside(file.obj if file else None):
        return (yield)


def _guards(config: pytest.Config) -> Guards:
    return config.stash.setdefault(_GUARDS, Guards())


def _seed(config: pytest.Config) -> int:
    """Hypothesis takes any text for a seed."""
    text = str(config.getoption("--hypothesis-seed", None) or 0)
    return int(text) if text.removeprefix("-").isdecimal() else zlib.crc32(text.encode())
