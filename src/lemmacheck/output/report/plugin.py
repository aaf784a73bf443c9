"""`pytest --lemmacheck-report`. A card is drawn where its claim ran, and travels with the test's report."""

import os
from pathlib import Path

import pytest

from lemmacheck.output import pytest_items
from lemmacheck.output.report import page
from lemmacheck.output.report.card import error_without_claim
from lemmacheck.project.runner import ClaimRun


def pytest_configure(config: pytest.Config) -> None:
    path = config.invocation_params.dir / config.getoption("lemmacheck_report")
    if path.is_dir() or path.suffix == ".py" or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise pytest.UsageError(
            f"--lemmacheck-report: {path} is no place for a page. Name a file FILE.html in a folder that exists."
        )
    if not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        config.pluginmanager.register(_PageWriter(path))


class _PageWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: list[ClaimRun] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.runs.append(error_without_claim(report.nodeid, report.longreprtext))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if run := pytest_items.run_in(report):
            self.runs.append(run)
        elif report.failed and hasattr(report, pytest_items.RUN):
            self.runs.append(error_without_claim(report.nodeid, report.longreprtext))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        page.write(self.path, self.runs, " ".join(session.config.args), pytest_items.run_options(session.config))

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.write_sep("-", f"lemmacheck wrote {self.path}")
