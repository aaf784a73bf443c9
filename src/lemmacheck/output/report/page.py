"""The whole page, from the runs of the claims and their cards."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from lemmacheck.checks.result import Verdict
from lemmacheck.output.report import figures, layout
from lemmacheck.output.report.card import anchor, render
from lemmacheck.output.summary import FALSE, false_steps
from lemmacheck.project.runner import ERROR, ClaimRun, RunOptions

_ORDER = (ERROR, *FALSE, Verdict.INCONCLUSIVE, Verdict.SURVIVED, Verdict.PROVED)
_UNCHECKED = "unchecked"
_CROWDED = 12
"""Where a part of the graph has more claims than this, its false steps are also drawn by themselves."""


@dataclass(frozen=True)
class _Node:
    """A claim as the graph and the links show it. One that was not in the run has no anchor."""

    name: str
    verdict: str
    anchor: str | None
    false_steps: list[str]


def write(path: Path, runs: Iterable[ClaimRun], title: str, options: RunOptions) -> None:
    effort = f"{options.budget:g} s" if options.budget else "a fixed amount of work"
    path.write_text(page(runs, title, f"{effort} for each claim, seed {options.seed}"), encoding="utf-8")


def page(runs: Iterable[ClaimRun], title: str, effort: str) -> str:
    runs = sorted({run.key: run for run in runs}.values(), key=lambda run: (run.file, run.line))
    errors = sorted(filter(_is_error, runs), key=lambda run: (run.passed, _ORDER.index(run.verdict)))
    by_key = {run.key: run for run in runs}
    nodes = _nodes(by_key)
    arrows = [arrow for run in runs for arrow in run.arrows]
    spoiled = {key for key, node in nodes.items() if node.verdict in FALSE or node.false_steps}
    behaviour = _asset("page.js")
    return render(
        "page.html",
        title=title,
        effort=effort,
        version=version("lemmacheck"),
        counts=counts(runs),
        errors=errors,
        held=[run for run in runs if not _is_error(run)],
        nodes=nodes,
        uses=lambda key: list(dict.fromkeys(start for start, end in by_key[key].arrows if end == key)),
        spoiled=spoiled,
        parts=_derivations(nodes, arrows, spoiled, by_key),
        layout=layout,
        lacking=None if figures.can_draw() else figures.NO_PICTURES,
        style=_asset("page.css"),
        behaviour=behaviour,
        digest=base64.b64encode(hashlib.sha256(behaviour.encode()).digest()).decode(),
    )


def counts(runs: Iterable[ClaimRun]) -> dict[str, int]:
    found = Counter(run.verdict for run in runs)
    return {verdict: found[verdict] for verdict in _ORDER if found[verdict]}


def _is_error(run: ClaimRun) -> bool:
    return not run.passed or run.verdict in FALSE


def _nodes(runs: dict[str, ClaimRun]) -> dict[str, _Node]:
    nodes = {step.key: _Node(step.name, _UNCHECKED, None, []) for run in runs.values() for step in run.steps}
    for key, run in runs.items():
        nodes[key] = _Node(run.name, run.verdict, anchor(key), [step.key for step in false_steps(run, runs)])
    return nodes


def _derivations(
    nodes: dict[str, _Node], arrows: list[tuple[str, str]], spoiled: set[str], runs: dict[str, ClaimRun]
) -> list[tuple[str, layout.Part]]:
    """The drawings of the graph with their captions, those with false steps first."""

    def caption(part: layout.Part) -> str:
        return ", ".join(sorted({os.path.basename(runs[box.key].file) for box in part.boxes if box.key in runs}))

    names = {key: node.name for key, node in nodes.items()}
    parts = sorted(layout.parts(names, arrows), key=lambda part: -sum(box.key in spoiled for box in part.boxes))
    crowded = {box.key for part in parts if len(part.boxes) > _CROWDED for box in part.boxes} & spoiled
    reaches = layout.parts(names, [arrow for arrow in arrows if arrow[0] in crowded])
    return [("All that a false step reaches", part) for part in reaches] + [(caption(part), part) for part in parts]


def _asset(name: str) -> Markup:
    return Markup(files("lemmacheck.output.report").joinpath("templates", name).read_text(encoding="utf-8"))
