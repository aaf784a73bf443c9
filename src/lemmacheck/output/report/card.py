"""What the page says about one claim."""

import hashlib
import os

from lemmacheck.checks.result import LinkResult, Result
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.output import text
from lemmacheck.output.report import figures, maths
from lemmacheck.output.report.listing import highlighted, listing
from lemmacheck.output.report.rendering import render
from lemmacheck.output.report.script import script
from lemmacheck.project.runner import ClaimRun
from lemmacheck.trace.reader import Reader

_MOST_LINKS = 6
"""Of a conclusion that is not a chain."""
_LONGEST_HIGHLIGHTED = 20_000


def anchor(key: str) -> str:
    """The id of a card, which is the same wherever the project lies."""
    name = key.rpartition(":")[2]
    digest = hashlib.sha256(ascii(key.removeprefix(os.getcwd())).encode()).hexdigest()[:8]
    return f"{name}-{digest}" if name.isascii() and name.isidentifier() else f"claim-{digest}"


def error_without_claim(name: str, error: str) -> ClaimRun:
    """An error that has a card but no claim behind it, such as a file that cannot be imported."""
    body = render("card.html", error=error, statement=[], code=[], result=None)
    return ClaimRun(ascii((name, error)), name, error=error, card=body)


def card(claim: Claim, run: ClaimRun) -> str:
    """The HTML for a claim that has a result, an error, or a result that differs from its record."""
    result = run.result
    return render(
        "card.html",
        statement=maths.paragraphs(claim.doc),
        code=listing(claim),
        error=run.error or run.objection,
        result=result,
        **(_findings(result) | _exhibits(claim, result) if result else {"false_lines": ()}),
    )


def _findings(result: Result) -> dict[str, object]:
    """The result, in the words of the terminal."""
    links = result.links
    if not result.is_chain:
        links = tuple(sorted(links, key=lambda link: (link.holds_here is not False, link.holds_here is True)))
    shown = links if result.is_chain else links[:_MOST_LINKS]
    remarks = text.evidence_lines(result) if result.witness is None else text.ends(result)
    return {
        "false_lines": {link.line for link in links if link.holds_here is False},
        "erratum": result.erratum and maths.prose(result.erratum),
        "witness": result.witness and point_text.point(result.witness),
        "example": result.witness and point_text.example(result.witness),
        "links": [(link, _tone(link), text.status(link)) for link in shown],
        "more_links": len(links) - len(shown),
        "remarks": [remark.strip() for remark in (*remarks, *result.notes)],
    }


def _tone(link: LinkResult) -> str:
    return "refuted" if link.holds_here is False else link.verdict or ("survived" if link.holds_here else "undefined")


def _exhibits(claim: Claim, result: Result) -> dict[str, object]:
    """What takes another look at the claim: the pictures and the script."""
    exhibits: dict[str, object] = dict.fromkeys(["pictures", "script", "listing", "stray", "trouble"], ())
    closest, fails = result.evidence.closest, result.witness is not None
    given = result.witness if fails else closest.point if closest else None
    identity = all(link.op == "==" for link in result.links)  # no point of one is tighter than another
    if given is None or not (fails or (figures.can_draw() and not identity)):
        return exhibits
    try:
        statement, point = (reader := Reader(claim)).statement_at(given)
        if statement and fails and (found := script(claim.name, claim.file, statement, point)):
            listed = highlighted(found.code) if len(found.code) < _LONGEST_HIGHLIGHTED else found.code
            exhibits |= {"script": found, "listing": listed}
        if statement and figures.can_draw():
            exhibits["pictures"], stray = figures.figures(reader, statement, point, anchor(claim.key), fails=fails)
            exhibits["stray"] = stray and not fails and point_text.example(stray)
    except Exception as error:  # an illustration must not cost the reader a whole run's verdicts
        exhibits["trouble"] = f"{type(error).__name__}: {error}"
    return exhibits
