"""Write a lemma in NumPy; get a certified counterexample, or honest evidence that it held."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lemmacheck.checks.auditing import Audit, audit
    from lemmacheck.checks.check import check
    from lemmacheck.checks.result import Approach, Evaluation, Evidence, LinkResult, Result, Verdict
    from lemmacheck.checks.sharpening import Edge, sharpen
    from lemmacheck.errors import ClaimError
    from lemmacheck.language.claim import Claim, erratum, example, forall, uses
    from lemmacheck.language.domains import Domain, ball, integers, monotone, psd, reals, simplex
    from lemmacheck.language.notation import assume, chain, exact, expect, integral, loewner, root
    from lemmacheck.language.points import Witness

__all__ = [
    "Approach", "Audit", "Claim", "ClaimError", "Domain", "Edge", "Evaluation", "Evidence", "LinkResult", "Result",
    "Verdict", "Witness", "assume", "audit", "ball", "chain", "check", "erratum", "exact", "example", "expect",
    "forall", "integers", "integral", "loewner", "monotone", "psd", "reals", "root", "sharpen", "simplex", "uses",
]  # fmt: skip

# pytest imports this package in every run on the machine, so nothing is loaded until it is asked for.
_HOMES = (
    "errors", "language.claim", "language.domains", "language.notation",
    "checks.result", "checks.check", "checks.sharpening", "checks.auditing",
)  # fmt: skip


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if name in vars(module := import_module(f"lemmacheck.{home}")):
                globals()[name] = vars(module)[name]
                return globals()[name]
    raise AttributeError(f"module 'lemmacheck' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
