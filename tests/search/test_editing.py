"""Edits of long sequences stay in the domain, and reach what a learner fears most."""

import numpy as np
import pytest

from lemmacheck import check, forall, integers, reals
from lemmacheck.effort import Effort
from lemmacheck.search.editing import Editor, sequences
from lemmacheck.search.sampling import Samplers
from lemmacheck.search.scorer import Aim, Scorer
from lemmacheck.trace.reader import Reader


def scorer_of(claim):
    return Scorer(Reader(claim).read({}), Effort(work=np.inf), np.random.default_rng(0))


@pytest.mark.parametrize("rounds", [32, 33, 100])
def test_every_edit_is_a_point_of_the_space_and_leaves_a_pinned_variable_alone(rounds):
    @forall(
        rate=reals(gt=0),
        held=reals(),
        loss=reals(gt=0, le=1, shape=(rounds, 2)),
        arms=integers(ge=0, le=1, shape=(rounds,)),
        start=reals(ge=0, le=1, shape=(2,)),
    )
    def claim(rate, held, loss, arms, start):
        return np.sum(np.diff(loss[:, 0] * arms) ** 2) + start[0] + np.sin(held + rate) <= 1000

    scorer, seen = scorer_of(claim), []
    space, blocks = scorer.space, sequences(scorer.space)
    assert [block.variable.name for block in blocks] == ["loss", "arms"]
    with np.errstate(all="ignore"), space.pinned(1, 0.5):
        first = scorer.probe(Samplers(space, scorer.rng, patterns=True).draw(32), Aim(""))
        scorer.on_batch = lambda batch, aim: seen.append(batch.z)
        best = Editor(scorer, blocks).search(first, Aim(""))
        z = np.concatenate(seen, axis=1)
        assert (z == space.clip(z)).all() and (z[1] == 0.5).all() and len(set(z[0])) > 32
    assert best.score[0] <= first.score.min()


def test_a_short_or_unbounded_array_is_not_edited():
    claim = forall(x=reals(ge=0, shape=(100,)), y=reals(ge=0, le=1, shape=(20,)))(lambda x, y: x[0] >= -y[0])
    assert not sequences(scorer_of(claim).space)


def test_the_worst_losses_of_three_experts_are_found_to_within_a_percent():
    @forall(loss=reals(ge=0, le=1, shape=(200, 3)))
    def regret_matching(loss):
        regrets, paid = np.ones(3), 0
        for row in loss:
            mixed = regrets @ row / regrets.sum()
            regrets, paid = np.maximum(regrets + mixed - row, 0), paid + mixed
        return paid - loss.sum(axis=0).min() <= 16.7

    assert check(regret_matching).found_by == "editing a sequence"
