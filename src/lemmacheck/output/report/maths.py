"""A docstring as HTML: its text as text, and the LaTeX between dollar signs as MathML."""

import html
import re
from itertools import accumulate, pairwise
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_PIECES = re.compile(r"(`[^`]+`|\\\$|\$\$(?:\\.|[^$\\])+\$\$|\$(?:\\.|[^$\\])+\$)", re.DOTALL)
# The converter copies the arguments of \text, \href and \style into its output, so only these are let through.
_TAGS = frozenset(
    "mrow mi mn mo ms mtext mspace msub msup msubsup mfrac msqrt mroot mstyle mpadded mphantom munder mover "
    "munderover mtable mtr mtd".split()
)
_ATTRIBUTES = frozenset(
    "accent accentunder columnalign displaystyle fence form largeop linethickness lspace mathvariant maxsize minsize "
    "movablelimits rspace scriptlevel separator stretchy width".split()
)
_OPERATORS = re.compile(r"\\(arg|lg)(?![A-Za-z])")
"""The operators of LaTeX that the converter lacks."""
_LONGEST_UNBROKEN = 30
_RELATIONS = frozenset("=<>≤≥≠⩽⩾⪯⪰⇒⟹⇔⟺")


def prose(text: str) -> Markup:
    """One paragraph."""
    return Markup().join(_piece(piece) if k % 2 else piece for k, piece in enumerate(_PIECES.split(text)))


def paragraphs(text: str) -> list[Markup]:
    return [prose(part) for part in re.split(r"\n\s*\n", text) if part.strip()]


def _piece(piece: str) -> Markup:
    if piece == r"\$":
        return Markup("$")
    if piece[0] == "`":
        return Markup("<code>{}</code>").format(piece[1:-1])
    try:
        return _typeset(piece, display=piece.startswith("$$"))
    except Exception:  # the converter's errors have no common base, and some are its own IndexErrors
        return Markup('<code class="typed">{}</code>').format(piece)


def _typeset(piece: str, *, display: bool) -> Markup:
    latex = piece[2:-2] if display else piece[1:-1]
    depths = [0, *accumulate((brace == "{") - (brace == "}") for brace in re.findall(r"\\.|[{}]", latex))]
    # The converter lets unbalanced braces pass. A control character is what "\frac" becomes without r"...".
    if min(depths) < 0 or depths[-1] or re.search(r"[\a\b\t\v\f\r]", latex):
        raise ValueError(latex)
    (row,) = convert_to_element(_OPERATORS.sub(r"\\operatorname{\1}", latex), display="block" if display else "inline")
    # Browsers do not break a formula across lines, so it is cut where TeX would break it.
    parts = [Markup()]
    for before, element in pairwise([Element("none"), *row]):
        if _text(before) in _RELATIONS and _text(element) in ("\N{MINUS SIGN}", "+"):
            element.attrib |= {"lspace": "0", "rspace": "0"}
        if len(latex) > _LONGEST_UNBROKEN and (element.tag == "mspace" or _text(element) in _RELATIONS):
            parts.append(Markup())
        parts[-1] += _element(element)
    formula = Markup("<wbr>").join(
        Markup('<math displaystyle="{}">{}</math>').format(str(display).lower(), part) for part in parts if part
    )
    return Markup('<span class="{}" title="{}">{}</span>').format("display" if display else "inline", latex, formula)


def _text(element: Element) -> str:
    return re.sub(r"&#x[0-9A-Fa-f]+;", lambda match: html.unescape(match[0]), element.text or "")


def _element(element: Element) -> Markup:
    tag, text = element.tag if element.tag in _TAGS else "mrow", _text(element)
    if tag in ("mi", "mo") and text.startswith("\\") and len(text) > 1:
        raise ValueError(f"{text} is not a known command")
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value) for name, value in element.items() if name in _ATTRIBUTES
    )
    is_sized = any(name in element.attrib for name in ("fence", "stretchy", "minsize"))
    if tag == "mo" and text in ("(", ")", "[", "]", "|", "‖", "/") and not is_sized:
        attributes += Markup(' stretchy="false"')
    if tag == "mo" and text in ("|", "‖", "/") and "lspace" not in element.attrib:
        attributes += Markup(' lspace="0" rspace="0"')
    # MathML leaves no room around a function's name, as TeX does.
    if tag == "mi" and len(text) > 1 and text.isalpha():
        attributes += Markup(' class="name"')
    inner = escape(text) + Markup().join(map(_element, element))
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, inner)
