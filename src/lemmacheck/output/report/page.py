"""The whole page, from the cards of the claims."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from markupsafe import Markup

from lemmacheck.checks.result import Verdict
from lemmacheck.language.claim import Claim
from lemmacheck.output.report import figures, layout
from lemmacheck.output.report.card import ERROR, Card, anchor
from lemmacheck.output.report.rendering import render
from lemmacheck.output.summary import FALSE, false_steps

_ORDER = (ERROR, *FALSE, Verdict.INCONCLUSIVE, Verdict.SURVIVED, Verdict.PROVED)
_UNCHECKED = "unchecked"
_CROWDED = 12
"""Claims in a part of the graph beyond which its false steps are also drawn by themselves."""


@dataclass(frozen=True)
class _Node:
    """A claim as the graph and the links show it. One that was not in the run has no anchor."""

    name: str
    verdict: str
    anchor: str | None
    false_steps: list[str]


def write(path: Path, cards: Iterable[Card], title: str, effort: str) -> None:
    path.write_text(page(cards, title, effort), encoding="utf-8")


def describe_effort(budget: float | None, seed: object) -> str:
    return f"{f'{budget:g} s' if budget else 'a fixed amount of work'} for each claim, seed {seed}"


def page(cards: Iterable[Card], title: str, effort: str) -> str:
    cards = sorted({card.key: card for card in cards}.values(), key=lambda card: (card.file, card.line))
    errors = sorted(filter(_is_error, cards), key=lambda card: (card.as_expected, _ORDER.index(card.verdict)))
    nodes = _nodes(cards)
    arrows = [(start, end) for card in cards for start, end in card.arrows]
    spoiled = {key for key, node in nodes.items() if node.verdict in FALSE or node.false_steps}
    by_key = {card.key: card for card in cards}
    behaviour = _asset("page.js")
    return render(
        "page.html",
        title=title,
        effort=effort,
        version=version("lemmacheck"),
        counts=counts(cards),
        errors=errors,
        held=[card for card in cards if not _is_error(card)],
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


def counts(cards: Iterable[Card]) -> dict[str, int]:
    found = Counter(card.verdict for card in cards)
    return {verdict: found[verdict] for verdict in _ORDER if found[verdict]}


def _is_error(card: Card) -> bool:
    return not card.as_expected or card.verdict in FALSE


def _nodes(cards: list[Card]) -> dict[str, _Node]:
    verdicts = {card.key: Verdict(card.verdict) for card in cards if card.verdict != ERROR}

    def rests_on(steps: list[dict[str, Any]]) -> list[str]:
        # The claims themselves stay in the process that checked them; this is all that is asked of one.
        outline = SimpleNamespace(steps=[SimpleNamespace(**step) for step in steps])
        return [step.key for step in false_steps(cast(Claim, outline), verdicts)]

    outside = {step["key"]: _Node(step["name"], _UNCHECKED, None, []) for card in cards for step in card.steps}
    return outside | {
        card.key: _Node(card.name, card.verdict, anchor(card.key), rests_on(card.steps)) for card in cards
    }


def _derivations(
    nodes: dict[str, _Node], arrows: list[tuple[str, str]], spoiled: set[str], cards: dict[str, Card]
) -> list[tuple[str, layout.Part]]:
    """The drawings of the graph with their captions, those with false steps first."""

    def caption(part: layout.Part) -> str:
        return ", ".join(sorted({os.path.basename(cards[box.key].file) for box in part.boxes if box.key in cards}))

    names = {key: node.name for key, node in nodes.items()}
    parts = sorted(layout.parts(names, arrows), key=lambda part: -sum(box.key in spoiled for box in part.boxes))
    crowded = {box.key for part in parts if len(part.boxes) > _CROWDED for box in part.boxes} & spoiled
    reaches = layout.parts(names, [arrow for arrow in arrows if arrow[0] in crowded])
    return [("All that a false step reaches", part) for part in reaches] + [(caption(part), part) for part in parts]


def _asset(name: str) -> Markup:
    return Markup(files("lemmacheck.output.report").joinpath("templates", name).read_text(encoding="utf-8"))
