"""The pytest plugin. It is loaded in every pytest run on the machine, so it imports the engine only for a claim."""

import argparse
import math
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from lemmacheck.project import discovery

_SEEN = pytest.StashKey[set[Path]]()
"""The files that pytest did not ignore."""
_COLLECTED = pytest.StashKey[bool]()


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a positive number of seconds.")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lemmacheck")
    group.addoption(
        "--lemmacheck-budget",
        type=_seconds,
        metavar="SECONDS",
        help="time for each claim (default: a fixed amount of work)",
    )
    group.addoption("--lemmacheck-hypothesis-only", action="store_true", help="search with Hypothesis alone")
    group.addoption("--lemmacheck-report", metavar="FILE.html", help="write a page about the claims that ran")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SEEN] = set()
    if config.getoption("lemmacheck_report"):
        config.pluginmanager.import_plugin("lemmacheck.output.report.plugin")


def _is_test_module(path: Path, config: pytest.Config) -> bool:
    return any(path.match(pattern) for pattern in config.getini("python_files"))


def _is_under_claims(path: Path, config: pytest.Config) -> bool:
    """A `claims` folder above the whole project does not count. A stray ini file does not make a project."""
    tops = [config.rootpath.parent, config.invocation_params.dir, *discovery.ledgers_above(path)]
    inside = [path.relative_to(top) for top in tops if path.is_relative_to(top)]
    return not path.is_relative_to(tops[0]) or any("claims" in part.parts for part in inside)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    parent.config.stash[_SEEN].add(file_path)
    if file_path.suffix != ".py" or "claims" not in file_path.parts:
        return None
    # Test modules and files named on the command line are pytest's own to collect; their claims are made below.
    if (
        not _is_under_claims(file_path, parent.config)
        or _is_test_module(file_path, parent.config)
        or parent.session.isinitpath(file_path)
        or not discovery.may_hold_claims(file_path)
    ):
        return None
    from lemmacheck.output.pytest_items import ClaimFile

    return ClaimFile.from_parent(parent, path=file_path)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    if _is_test_module(module_path, parent.config) or not discovery.may_hold_claims(module_path):
        return None
    from lemmacheck.output.pytest_items import NamedFile

    return NamedFile.from_parent(parent, path=module_path)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Sequence[pytest.Item] | None:
    """The first sign of a claim in a module brings all its claims, those in families and classes among them."""
    claims = sys.modules.get("lemmacheck.language.claim")
    if not claims or not (name == claims.MADE or type(obj) is claims.Claim):
        return None
    if not isinstance(collector, pytest.Module) or _COLLECTED in collector.stash:
        return []
    from lemmacheck.output.pytest_items import claim_items

    collector.stash[_COLLECTED] = True
    return claim_items(collector)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """A vanished claim joins the items before -k and --lf choose among them; an unreadable ledger joins after."""
    scope = [config.invocation_params.dir / arg for arg in config.args if "::" not in arg]
    loaded = sys.modules.get("lemmacheck.output.pytest_items")
    if not (loaded and any(isinstance(i, loaded.ClaimItem) for i in items)) and not discovery.recorded_projects(scope):
        return (yield)
    from lemmacheck.output import pytest_items as ours

    if not config.pluginmanager.is_registered(ours):
        config.pluginmanager.register(ours)
    items[:0] = ours.vanished(session, items, scope, config.stash[_SEEN])
    yield
    items[:0] = ours.unreadable(session)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = [report for group in terminalreporter.stats.values() for report in group]
    if not any(hasattr(report, "lemmacheck_run") for report in reports):
        return
    from lemmacheck.output.pytest_items import run_in
    from lemmacheck.output.summary import notices, summary

    if runs := list(filter(None, map(run_in, reports))):
        terminalreporter.section("lemmacheck")
        terminalreporter.line("\n".join([*notices(runs), *summary(runs)]))
