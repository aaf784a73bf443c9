"""`pytest --lemmacheck-report`. A card is made where its claim ran, and travels with the test's report."""

import os
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path

import pytest

from lemmacheck.output.pytest_items import ClaimItem, Objection
from lemmacheck.output.report import page
from lemmacheck.output.report.card import Card, bare, card
from lemmacheck.project.imports import beside


def pytest_configure(config: pytest.Config) -> None:
    path = config.invocation_params.dir / config.getoption("lemmacheck_report")
    if path.is_dir() or path.suffix == ".py" or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise pytest.UsageError(
            f"--lemmacheck-report: {path} is no place for a page. Name a file FILE.html in a folder that exists."
        )
    if not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        config.pluginmanager.register(_Writer(path))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and isinstance(item, Objection):
        vars(report)["lemmacheck_card"] = asdict(bare(item.nodeid, item.message))
    elif report.when == "call" and isinstance(item, ClaimItem) and (item.result or report.failed):
        explained = item.result and not item.result.as_expected
        error = item.error or (report.longreprtext if report.failed and not explained else None)
        with beside(item.claim.module):
            vars(report)["lemmacheck_card"] = asdict(card(item.name, item.claim, item.result, error))
    return report


class _Writer:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.cards: list[Card] = []
        self.outcome = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.cards.append(bare(report.nodeid, report.longreprtext))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if fields := getattr(report, "lemmacheck_card", None):
            self.cards.append(Card(**fields))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = session.config.getoption
        effort = page.describe_effort(option("lemmacheck_budget"), option("--hypothesis-seed", None) or 0)
        page.write(self.path, self.cards, " ".join(session.config.args), effort)
        self.outcome = f"lemmacheck wrote {self.path}"

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.write_sep("-", self.outcome)
