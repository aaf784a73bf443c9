"""Claims as pytest items, and the items that stand for what a ledger misses."""

import os
import zlib
from collections.abc import Collection, Generator, Iterator
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from lemmacheck import discovery
from lemmacheck.claim import Claim
from lemmacheck.derivation import Standing
from lemmacheck.errors import ClaimError
from lemmacheck.ledger.guard import Guards
from lemmacheck.result import Result

_GUARDS = pytest.StashKey[Guards]()


def _module(collector: pytest.File) -> ModuleType:
    try:
        return discovery.imported(collector.path.resolve())
    except discovery.Unimportable as error:
        if isinstance(error.__cause__, pytest.skip.Exception):
            raise error.__cause__ from None
        raise collector.CollectError(str(error)) from None


class ClaimFile(pytest.File):
    """A file under a `claims` folder."""

    def collect(self) -> Iterator["ClaimItem"]:
        for name, claim in discovery.claims_in(_module(self)):
            yield ClaimItem.from_parent(self, name=name, claim=claim)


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

    def runtest(self) -> None:
        option, guard = self.config.getoption, _guards(self.config).of(self.path)
        # A ledger holds only the claims at the top of a file.
        id_ = guard.id(self.path, self.name) if isinstance(self.parent, pytest.File) else ""
        try:
            self.result = result = guard.check(
                id_,
                self.claim,
                option("lemmacheck_budget"),
                _seed(self.config),
                hypothesis_only=option("lemmacheck_hypothesis_only"),
            )
            objection = guard.objection(id_, self.claim, result.verdict)
        except ClaimError as error:
            self.error = str(error)
            raise pytest.fail.Exception(f"ERROR  {self.name}\n{error}", pytrace=False) from None
        self.user_properties.append(("verdict", str(result.verdict)))
        if not result.as_expected:
            pytest.fail("\n\n".join(filter(None, [str(result), objection])), pytrace=False)
        self.add_report_section("call", "lemmacheck", str(result))
        if objection:
            pytest.fail(objection, pytrace=False)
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
    found = [(i.path, i.name) for i in items if isinstance(i, ClaimItem) and isinstance(i.parent, pytest.File)]
    gone = _guards(session.config).vanished(scope, found, {path.resolve() for path in seen})
    return [Objection.at(session, each.path, each.name, each.message) for each in gone]


def unreadable(session: pytest.Session) -> list[Objection]:
    """An item for each project whose reports/ cannot be read."""
    return [
        Objection.at(session, guard.project / discovery.LEDGER, "readable", "\n".join(guard.errors))
        for guard in _guards(session.config).values()
        if guard.errors
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """xdist passes the attributes of a report on to the process that prints the summary."""
    report = yield
    if isinstance(item, ClaimItem) and report.when == "call" and (item.result or item.error):
        vars(report)["lemmacheck_standing"] = asdict(Standing.of(item.nodeid, item.claim, item.result))
    return report


def _guards(config: pytest.Config) -> Guards:
    return config.stash.setdefault(_GUARDS, Guards())


def _seed(config: pytest.Config) -> int:
    """Hypothesis takes any text for a seed."""
    text = str(config.getoption("--hypothesis-seed", None) or 0)
    return int(text) if text.removeprefix("-").isdecimal() else zlib.crc32(text.encode())
