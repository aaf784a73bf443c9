"""Claims as pytest items."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import lemmacheck
from lemmacheck import discovery
from lemmacheck.claim import Claim
from lemmacheck.errors import ClaimError


class ClaimFile(pytest.File):
    def collect(self) -> Iterator["ClaimItem"]:
        try:
            module = discovery.load(self.path)
        except Exception as error:
            raise self.CollectError(discovery.import_failure(error, self.path)) from None
        for name, claim in discovery.claims_in(module):
            yield ClaimItem.from_parent(self, name=name, claim=claim)


class ClaimItem(pytest.Item):
    def __init__(self, *, claim: Claim, **options: Any) -> None:
        super().__init__(**options)
        self.claim = claim
        self.result: lemmacheck.Result | None = None
        self.error: str | None = None

    def runtest(self) -> None:
        option = self.config.getoption
        methods: Any = {"methods": {"hypothesis"}} if option("lemmacheck_hypothesis_only") else {}
        try:
            self.result = result = lemmacheck.check(
                self.claim, option("lemmacheck_budget"), _seed(self.config), **methods
            )
        except ClaimError as error:
            self.error = str(error)
            raise pytest.fail.Exception(f"ERROR  {self.name}\n{error}", pytrace=False) from None
        self.user_properties.append(("verdict", str(result.verdict)))
        if not result.as_expected:
            pytest.fail(str(result), pytrace=False)
        self.add_report_section("call", "lemmacheck", str(result))
        if result.erratum:
            pytest.xfail(result.erratum)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.claim.line - 1, 0), self.name


def _seed(config: pytest.Config) -> int:
    """Hypothesis takes any text for a seed."""
    text = str(config.getoption("--hypothesis-seed", None) or 0)
    return int(text) if text.lstrip("-").isdecimal() else zlib.crc32(text.encode())
