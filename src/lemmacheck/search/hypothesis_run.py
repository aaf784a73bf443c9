"""The search by Hypothesis: it draws examples at every size, and then climbs from the closest by `target`.

The examples are scored on floats, those of one size in a batch. Where floats cannot tell, mpmath looks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import hypothesis
import numpy as np
from hypothesis import strategies as st

from lemmacheck import costs
from lemmacheck.core.statement import Point, Variable
from lemmacheck.search.adversaries import Adversaries, Adversary, exact
from lemmacheck.search.charts import FAR, Floats
from lemmacheck.search.given import run_given
from lemmacheck.search.recipes import Recipes
from lemmacheck.search.scorer import INFEASIBLE, TIE, Aim, Scored
from lemmacheck.search.size_search import SizeSearch

METHOD = "Hypothesis"
_AIM = Aim(METHOD)
_ROUND = 100
"""The most examples that are drawn before a climb. It is also Hypothesis's default number."""
_CLIMBING = 0.3
"""The share of a round's examples that go to the climb."""
_SHORTEST_CLIMB = 20
"""With fewer examples than this, Hypothesis would hardly turn to its target."""
_QUICK_STEP = 0.004
"""The work of a batch up to which a climb can afford to score its examples one at a time."""
_DIRECTIONS, _REACH = 6, 24
"""A climb moves along so many directions, by up to so many steps either way."""
_STEP_DECADES = -1.5, -0.5
"""The range of the length of a step. `target` moves integers only, so a climb that ends on one grid needs another."""
_FRESH_RUN = 9
"""From its tenth example on, Hypothesis varies each one five times over before it draws another. With adversaries that
leaves too few different ones, so their runs are this short."""
_LARGEST_TURN = 3
"""The largest size has one example in so many: a bound on a long run says the most there."""
_ADVERSARIAL = 0.75
"""The chance that a variable is drawn by its adversary. In the first example of a size, each is."""
_CLOSE = 1e-6
"""A margin, of the claim or of a hypothesis, that floats may have wrong."""
_MPMATH_BITS = 160
_EXACT_WORK, _EXACT_SHARE = 0.012, 0.15
"""Looking at examples in mpmath or before the judge may take this much work, and this share of the work of the rest."""
_SEEDS = 8
"""So many of the closest examples of a size are left for the other methods to climb from."""


@dataclass
class _Example:
    size: SizeSearch
    z: Floats
    drawn: dict[str, object] = field(default_factory=dict)
    """The values that adversaries gave, by variable. The coordinates only come close to them."""
    distance: float = math.inf
    """The least margin that is no tie; above `INFEASIBLE`, how far the hypotheses are missed."""
    admissible: bool = False
    doubt: float = math.inf
    """How near floats come to being unsure, of the claim or of a hypothesis: 0 if they give no value."""

    def point(self) -> Point | None:
        space = self.size.scorer.space
        drawn = [v for v in space.statement.variables if v.name in self.drawn]
        return space.point(self.z, {v.name: partial(self._exact, v) for v in drawn})

    def _exact(self, v: Variable, earlier: Point) -> object:
        return exact(v, self.drawn[v.name])


@dataclass
class _Source:
    """What Hypothesis draws from at one size."""

    size: SizeSearch
    recipes: Recipes
    adversaries: list[Adversary]
    turns: int = 0
    met: bool = False


_Turn = tuple[_Source, list[Adversary]]
"""The size of an example, and the adversaries that draw for it."""


class HypothesisSearch:
    def __init__(self, adversaries: Adversaries | None, seed: int) -> None:
        self._adversaries, self._rng = adversaries, np.random.default_rng(seed)
        self.asked_for = hypothesis.settings().max_examples
        """By the Hypothesis profile that is in force."""
        self.examples = 0
        """How many have been scored."""
        self._exact_work = _EXACT_WORK
        """What is left for mpmath and the judge."""

    def run(self, sizes: Sequence[SizeSearch], examples: int, *, every_size: bool) -> None:
        """Score so many examples; with `every_size` as many more as it takes for each size to have one."""
        sources = [self._source(size) for size in sorted(sizes, key=lambda size: size.bulk, reverse=True)]
        end, turns = self.examples + examples, self._turns(sources)
        while (wanted := min(end - self.examples, _ROUND)) > 0 or (every_size and not all(s.met for s in sources)):
            unmet = sum(not source.met for source in sources) if every_size else 0
            climbing = int(wanted * _CLIMBING) if wanted * _CLIMBING >= _SHORTEST_CLIMB else 0
            scored = self._draw(sources, turns, max(wanted - climbing, 2 * unmet))
            starts = [e for e in scored if e.distance < math.inf and e.size.scorer.step_work < _QUICK_STEP]
            if climbing and starts:
                scored += self._climb(min(starts, key=lambda example: example.distance), climbing)
            self._look_closer(scored)
            _leave_seeds(scored)

    def _source(self, size: SizeSearch) -> _Source:
        space, given = size.scorer.space, self._adversaries
        blocks = [block for block in space.blocks if block.variable.has_adversary]
        return _Source(size, Recipes(space), [Adversary(given, space, block) for block in blocks] if given else [])

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _turns(self, sources: Sequence[_Source]) -> Iterator[_Turn]:
        for turn in count():
            waiting = min(sources, key=lambda source: source.turns)
            source = sources[0] if turn % _LARGEST_TURN == 0 else waiting
            source.turns += 1
            yield (
                source,
                [each for each in source.adversaries if source.turns == 1 or self._rng.random() < _ADVERSARIAL],
            )

    def _draw(self, sources: Sequence[_Source], turns: Iterator[_Turn], wanted: int) -> list[_Example]:
        """Have Hypothesis draw so many examples, and then score them."""
        length = max(source.recipes.length for source in sources)
        strategy = st.binary(min_size=length, max_size=length)
        plans: dict[bytes, _Turn] = {}
        examples: list[_Example] = []

        def test(data: st.DataObject) -> None:
            # Hypothesis expects the same draws after the same choices, so a recipe keeps the turn that it first had.
            if (recipe := data.draw(strategy)) not in plans:
                plans[recipe] = next(turns)
            source, adversaries = plans[recipe]
            z = source.recipes.coordinates(recipe)
            drawn = {each.variable.name: value for each in adversaries if (value := each.draw(data, z)) is not None}
            source.size.scorer.charge(costs.HYPOTHESIS_EXAMPLE.of(len(z)) + costs.ADVERSARY * len(adversaries))
            examples.append(_Example(source.size, z, drawn))
            source.met = True

        longest = _FRESH_RUN if any(source.adversaries for source in sources) else wanted
        while len(examples) < wanted:
            plans.clear()
            run_given(test, min(wanted - len(examples), longest), self._seed())
        for source in reversed(sources):  # a witness at a small size is the easier to read
            if own := [example for example in examples if example.size is source.size]:
                self._score(source.size, own)
        return examples

    def _score(self, size: SizeSearch, examples: list[_Example]) -> None:
        self.examples += len(examples)
        size.queue.tally.hypothesis_examples += len(examples)
        self._exact_work += _EXACT_SHARE * costs.HYPOTHESIS_EXAMPLE.fixed * len(examples)
        z, waiting = size.scorer.space.clip(np.column_stack([example.z for example in examples])), iter(examples)
        for batch in size.batches(z, _AIM):
            for *found, example in zip(batch.z.T, _distances(batch), batch.admissible, _doubts(batch), waiting):
                example.z, example.distance, example.admissible, example.doubt = found

    def _climb(self, start: _Example, examples: int) -> list[_Example]:
        """Hypothesis draws whole numbers of steps away from an example, and its target is the least margin."""
        size, scored = start.size, list[_Example]()
        directions = self._directions(start) * 10 ** self._rng.uniform(*_STEP_DECADES)
        steps = st.tuples(*[st.integers(-_REACH, _REACH)] * directions.shape[1])

        def test(data: st.DataObject) -> None:
            z = start.z + directions @ np.array(data.draw(steps), dtype=float)
            size.scorer.charge(costs.HYPOTHESIS_EXAMPLE.of(len(z)) + costs.TARGETING)
            scored.append(example := _Example(size, z))
            self._score(size, [example])
            if example.distance < math.inf:
                hypothesis.target(-math.log(example.distance))

        run_given(test, examples, self._seed())
        return scored

    def _directions(self, start: _Example) -> Floats:
        """A column for each. The entries of a variable that are at one level move together; those at a bound stay."""
        space, groups = start.size.scorer.space, []
        for block in space.blocks:
            levels = np.unique(start.z[block.rows])
            groups += [(block.rows, level) for level in self._rng.permutation(levels)[:_DIRECTIONS]]
        inside = [(rows, level) for rows, level in groups if abs(level) < FAR] or groups
        directions = np.zeros((space.dimension, min(len(inside), _DIRECTIONS)))
        for direction, which in zip(directions.T, self._rng.permutation(len(inside))):
            rows, level = inside[which]
            direction[rows] = start.z[rows] == level
        return directions

    def _look_closer(self, examples: list[_Example]) -> None:
        """As far as the work allows: anchor the evidence, and run mpmath on the close and the adversarial examples."""
        for example in sorted(examples, key=lambda example: example.size.scorer.judge_work):
            if example.admissible and self._is_wanted(example):
                tally = example.size.queue.tally
                if self._afford(example.size.scorer.judge_work) or not tally.held + tally.undecided:
                    self._submit(example, example.point())
        seen = set()
        for example in sorted(examples, key=lambda example: example.doubt):
            scorer, key = example.size.scorer, (example.size, example.z.tobytes())
            if (example.doubt > _CLOSE and not example.drawn) or key in seen:
                continue
            seen.add(key)
            if self._afford(work := costs.MPMATH.of(scorer.judge_work)):
                scorer.charge(work)
                if (point := example.point()) is not None:
                    outcome = scorer.judge.estimate(point, _MPMATH_BITS).outcome
                    if outcome.fails or (outcome.holds and self._is_wanted(example)):
                        self._submit(example, point, alarming=outcome.fails)

    def _afford(self, work: float) -> bool:
        if affordable := work <= self._exact_work:
            self._exact_work -= work
        return affordable

    def _is_wanted(self, example: _Example) -> bool:
        """Whether the judge has yet to find the claim true at such a point."""
        tally = example.size.queue.tally
        return not tally.held or (not tally.ordinary_held and bool(example.size.scorer.space.is_ordinary(example.z)))

    def _submit(self, example: _Example, point: Point | None, *, alarming: bool = False) -> None:
        if point is not None:
            ordinary = bool(example.size.scorer.space.is_ordinary(example.z))
            example.size.queue.submit(point, METHOD, ordinary=ordinary, alarming=alarming)


def _distances(batch: Scored) -> Floats:
    margins = np.where(batch.goals > TIE, batch.goals, np.inf).min(axis=0)
    return np.where(batch.score > INFEASIBLE, batch.score, margins)


def _doubts(batch: Scored) -> Floats:
    of_the_claim = np.where(batch.score == INFEASIBLE, 0, np.nan_to_num(batch.goals).min(axis=0).clip(0))
    if batch.slacks is None:
        return of_the_claim
    return np.where(batch.admissible, of_the_claim, -np.nan_to_num(batch.slacks).min(axis=0))


def _leave_seeds(examples: list[_Example]) -> None:
    for size in dict.fromkeys(example.size for example in examples):
        own = sorted((example for example in examples if example.size is size), key=lambda example: example.distance)
        size.seeds += [example.z for example in reversed(own[:_SEEDS])]
