"""Refresh the generated parts of vocabulary.md from the tables of the engine: `python docs/vocabulary.py`."""

import ast
import inspect
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from lemmacheck.core import limits
from lemmacheck.trace import vocabulary
from lemmacheck.trace.registry import METHODS, TABLE

PAGE = Path(__file__).with_suffix(".md")


def functions() -> list[str]:
    names = defaultdict(set, {"numpy.ndarray": set(METHODS)})
    for dotted, meaning in TABLE.items():
        if meaning is not vocabulary.linalg.eig:
            module, _, name = dotted.rpartition(".")
            names["lemmacheck" if module.startswith("lemmacheck") else module].add(name)
    rows = [f"| `{module}` | {' '.join(f'`{name}`' for name in sorted(names[module]))} |" for module in sorted(names)]
    return ["| from | functions |", "|---|---|", *rows]


def limit_table() -> list[str]:
    rows = ["| limit | value | on what |", "|---|---:|---|"]
    for assignment, comment in pairwise(ast.parse(inspect.getsource(limits)).body):
        if isinstance(assignment, ast.Assign):
            name = assignment.targets[0].id
            rows.append(f"| `{name}` | {getattr(limits, name):,} | {comment.value.value} |")
    return rows


def refreshed(text: str) -> str:
    for name, rows in {"functions": functions(), "limits": limit_table()}.items():
        table = "\n".join(rows)
        text, found = re.subn(rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", f"\n{table}\n\n", text, count=1)
        if not found:
            raise ValueError(f"{PAGE.name} has lost its marker <!-- {name} -->.")
    return text


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
