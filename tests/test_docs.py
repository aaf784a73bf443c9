"""The examples of the docs run, and say what the docs say that they do.

A `python` block that starts with a comment naming a file is written to that file, or added to it if the comment ends in
"continued". Any other is run, after those before it on the page. In a `console` block each `$` line is run, and each
line of output that starts with a verdict must appear.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HEADLINE = re.compile(r"^[A-Z]{4,} +\w+", re.MULTILINE)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path):
    script = ""
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
                code, output = run(command, tmp_path)
                assert code == 0 or (code == 1 and re.search("REFUTED|REJECTED", shown)), output
                assert set(HEADLINE.findall(shown)) <= set(HEADLINE.findall(output)), output
        elif named := re.match(r"# (\S+\.py)(, continued)?\n", block):
            file = tmp_path / named[1]
            file.parent.mkdir(exist_ok=True)
            file.write_text((file.read_text("utf-8") if named[2] else "") + block, "utf-8")
        else:
            script += block
    if script:
        (tmp_path / "page.py").write_text(script, "utf-8")
        code, output = run("python page.py", tmp_path)
        assert code == 0, output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
