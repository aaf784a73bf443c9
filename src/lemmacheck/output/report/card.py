"""What the page says about one claim."""

import ast
import hashlib
import inspect
import os
import textwrap

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from lemmacheck.checks.result import LinkResult, Result
from lemmacheck.language import point_text
from lemmacheck.language.claim import Claim
from lemmacheck.output import text
from lemmacheck.output.report import figures, maths
from lemmacheck.output.report.script import script
from lemmacheck.project.runner import ClaimRun
from lemmacheck.search.sampled_judge import needed_averages
from lemmacheck.trace.reader import Reader

_MOST_LINKS = 6
"""How many comparisons are shown of a conclusion that is not a chain."""
_LONGEST_HIGHLIGHTED = 20_000
_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, **values: object) -> str:
    """A lone surrogate, which a Python string can hold and UTF-8 cannot, is written as its escape."""
    return _TEMPLATES.get_template(template).render(values).encode(errors="backslashreplace").decode()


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
        code=_listing(claim),
        error=run.error or run.objection,
        result=result,
        **(_findings(result) | _exhibits(claim, result) if result else {"false_lines": ()}),
    )


def _findings(result: Result) -> dict[str, object]:
    """The result, in the words of the terminal."""
    links = result.links if result.is_chain else text.worst_first(result.links)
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
    if link.holds_here is False:
        return "refuted"
    return link.verdict or ("survived" if link.holds_here else "undefined")


def _exhibits(claim: Claim, result: Result) -> dict[str, object]:
    """The pictures and the script, for which the claim is read again."""
    exhibits: dict[str, object] = dict.fromkeys(["pictures", "script", "listing", "stray", "trouble"], ())
    closest, fails = result.evidence.closest, result.witness is not None
    given = closest.point if closest and not fails else result.witness
    identity = all(link.op == "==" for link in result.links)  # no point of one is tighter than another
    if given is None or not (fails or (figures.can_draw() and not identity)):
        return exhibits
    try:
        statement, point = (reader := Reader(claim)).statement_at(given)
        if statement and needed_averages(statement):  # a script and a picture both need exact values
            return exhibits
        if statement and fails and (found := script(claim.name, claim.file, statement, point)):
            listed = _highlighted(found.code) if len(found.code) < _LONGEST_HIGHLIGHTED else found.code
            exhibits |= {"script": found, "listing": listed}
        if statement and figures.can_draw():
            exhibits["pictures"], stray = figures.figures(reader, statement, point, anchor(claim.key), fails=fails)
            exhibits["stray"] = stray and not fails and point_text.example(stray)
    except Exception as error:  # an illustration must not cost the reader a whole run's verdicts
        exhibits["trouble"] = f"{type(error).__name__}: {error}"
    return exhibits


def _highlighted(code: str) -> Markup:
    return Markup(highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)).removesuffix("\n"))


def _listing(claim: Claim) -> list[tuple[int, str]]:
    """The numbered lines of a claim and its decorators, without the docstring, which the page shows beside them."""
    try:
        lines, first = inspect.getsourcelines(claim.function)
    except (OSError, TypeError):
        return []
    code = textwrap.dedent("".join(lines))
    docstring = _docstring_lines(code)
    return [(first + k - 1, html) for k, html in enumerate(_highlighted(code).split("\n"), 1) if k not in docstring]


def _docstring_lines(code: str) -> range:
    try:
        function = ast.parse(code).body[0]
    except SyntaxError:  # a lambda's lines need not be a whole statement
        return range(0)
    if not isinstance(function, ast.FunctionDef) or ast.get_docstring(function) is None or len(function.body) < 2:
        return range(0)
    start, end = function.body[0].lineno, function.body[0].end_lineno or 0
    return range(start, end + 1) if function.lineno < start <= end < function.body[1].lineno else range(0)
