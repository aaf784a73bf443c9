"""What the verdicts of some claims mean for the claims whose proofs rest on them."""

from collections.abc import Mapping

from lemmacheck.claim import Claim
from lemmacheck.result import Verdict

FALSE = (Verdict.REFUTED, Verdict.UNDEFINED)
"""The verdicts that come with a witness."""


def false_steps(claim: Claim, verdicts: Mapping[str, Verdict]) -> list[Claim]:
    """The false claims that a proof rests on, the nearest first.

    `verdicts` is keyed by `Claim.key`. A step that is not in it counts as false if it is an erratum.
    """
    return [step for step in claim.steps if (verdicts[step.key] in FALSE if step.key in verdicts else step.erratum)]
