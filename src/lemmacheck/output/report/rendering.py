"""The templates. They escape every value that is not marked as markup."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("lemmacheck.output.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    """A lone surrogate, which a Python string can hold and UTF-8 cannot, is written as its escape."""
    return TEMPLATES.get_template(template).render(values).encode(errors="backslashreplace").decode()
