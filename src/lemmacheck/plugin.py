"""The pytest plugin. It is loaded in every pytest run on the machine, so it imports the engine only for a claim."""

import fnmatch
from pathlib import Path
from typing import Any

import pytest

from lemmacheck import discovery


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lemmacheck")
    group.addoption(
        "--lemmacheck-budget",
        type=float,
        metavar="SECONDS",
        help="time for each claim (default: a fixed amount of work)",
    )
    group.addoption("--lemmacheck-hypothesis-only", action="store_true", help="search with Hypothesis alone")
    group.addoption("--lemmacheck-report", metavar="FILE.html", help="write a page about the claims that ran")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("lemmacheck_report"):
        config.pluginmanager.import_plugin("lemmacheck.report.plugin")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".py" or "claims" not in file_path.parts:
        return None
    top = parent.config.rootpath.parent
    inside = file_path.relative_to(top) if file_path.is_relative_to(top) else file_path
    # Test modules and files named on the command line are pytest's own to import; their claims are made below.
    tests = any(fnmatch.fnmatch(file_path.name, pattern) for pattern in parent.config.getini("python_files"))
    if (
        "claims" not in inside.parts
        or tests
        or parent.session.isinitpath(file_path)
        or not discovery.may_hold_claims(file_path)
    ):
        return None
    from lemmacheck.items import ClaimFile

    return ClaimFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: Any, name: str, obj: object) -> Any:
    if type(obj).__module__ != "lemmacheck.claim" or type(obj).__name__ != "Claim":
        return None
    from lemmacheck.items import ClaimItem

    return (
        [ClaimItem.from_parent(collector, name=name, claim=obj)] if discovery.belongs_to(obj, collector.module) else []
    )
