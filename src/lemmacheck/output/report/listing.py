"""Python source as highlighted HTML."""

import ast
import inspect
import textwrap
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from lemmacheck.language.claim import Claim


class Line(NamedTuple):
    number: int
    html: Markup


def highlighted(code: str) -> Markup:
    markup = highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return Markup(markup.removesuffix("\n"))


def listing(claim: Claim) -> list[Line]:
    """The source of a claim with its decorators, but for the docstring, which the page shows beside it."""
    try:
        lines, first = inspect.getsourcelines(claim.function)
    except (OSError, TypeError):
        return []
    code = textwrap.dedent("".join(lines))
    docstring = _docstring_lines(code)
    shown = enumerate(highlighted(code).split("\n"), 1)
    return [Line(first + k - 1, html) for k, html in shown if k not in docstring]


def _docstring_lines(code: str) -> range:
    try:
        function = ast.parse(code).body[0]
    except SyntaxError:  # a lambda's lines need not be a whole statement
        return range(0)
    if not isinstance(function, ast.FunctionDef) or ast.get_docstring(function) is None or len(function.body) < 2:
        return range(0)
    docstring, following = function.body[:2]
    end = docstring.end_lineno or docstring.lineno
    return (
        range(docstring.lineno, end + 1) if function.lineno < docstring.lineno <= end < following.lineno else range(0)
    )
