"""What Hypothesis sees, and what it finds by itself."""

from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck import ClaimError, assume, check, forall, integers, psd, reals, simplex
from lemmacheck.core.judge import Judge
from lemmacheck.project import discovery
from lemmacheck.search import hypothesis_run
from lemmacheck.search.recipes import Recipes
from lemmacheck.search.space import Space
from lemmacheck.trace.reader import Reader

ALONE = {"hypothesis"}
ROOT = Path(__file__).parents[2]
NEED_THEIR_EXAMPLE = {"log_barrier_shifted_regret", "meta_regret_printed"}
"""The whole search misses these too."""


def errata():
    files = sorted(ROOT.glob("claims/*/problem*.py"))
    modules = [import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in files]
    found = {name: claim for module in modules for name, claim in discovery.claims_in(module) if claim.erratum}
    return {name: replace(claim, examples=()) for name, claim in found.items() if name not in NEED_THEIR_EXAMPLE}


@contextmanager
def profile(examples):
    before = settings.get_current_profile_name()
    settings.register_profile("so many", max_examples=examples)
    settings.load_profile("so many")
    try:
        yield
    finally:
        settings.load_profile(before)


@pytest.fixture
def scored(monkeypatch):
    """The sizes and the coordinates of each example."""
    found, score = [], hypothesis_run.HypothesisSearch._score

    def watched(self, size, examples):
        score(self, size, examples)
        found.extend((size.scorer.statement.sizes, example) for example in examples)

    monkeypatch.setattr(hypothesis_run.HypothesisSearch, "_score", watched)
    return found


def tangent():
    return forall(x=reals())(lambda x: np.exp(x) >= 1 + x)


@pytest.mark.slow
@pytest.mark.parametrize("name", errata())
def test_hypothesis_alone_finds_an_erratum_on_most_seeds(name):
    claim, found = errata()[name], 0
    for seed in range(5):
        if (found := found + (check(claim, seed=seed, methods=ALONE).verdict == "refuted")) == 3:
            break
    assert found == 3


@pytest.mark.parametrize("budget", [None, 0.05])
def test_every_size_meets_the_adversary(scored, budget):
    @forall(T=integers(ge=1, le=400), x=lambda T: reals(ge=0, le=1, shape=T, adversary=st.just(np.full(T, 0.3))))
    def claim(T, x):
        return np.sum(x * x) <= np.sum(x)

    evidence = check(claim, budget).evidence
    assert evidence.hypothesis_examples == len(scored) >= 100
    assert {sizes["T"] for sizes, example in scored if example.drawn} == {sizes["T"] for sizes in evidence.sizes}
    assert budget or sum(sizes == {"T": 400} for sizes, _ in scored) >= 20


@pytest.mark.parametrize("methods", [ALONE, {"hypothesis", "patterns"}])
@pytest.mark.parametrize("examples", [1, 7, 500])
def test_a_profile_gets_its_examples(scored, examples, methods):
    with profile(examples):
        assert check(tangent(), methods=methods).evidence.hypothesis_examples == examples
    assert examples < 500 or len({example.z[0] for _, example in scored}) > 321


def test_the_target_brings_the_sides_closer(scored, monkeypatch):
    claim = forall(x=reals(), y=reals(), z=reals())(lambda x, y, z: (x - 3) ** 2 + (y + 4) ** 2 + (z - 5) ** 2 + 9 >= 9)

    def closest(seed):
        scored.clear()
        with profile(99):
            check(claim, seed=seed, methods=ALONE)
        return min(example.distance for _, example in scored)

    steered = np.array([closest(seed) for seed in range(8)])
    monkeypatch.setattr("hypothesis.target", lambda score: None)
    assert np.log(steered / [closest(seed) for seed in range(8)]).mean() < 0


def test_mpmath_sees_what_floats_cannot():
    result = check(forall(x=reals(ge=1, le=2))(lambda x: x * (1 + 1e-30) <= x), methods=ALONE)
    assert (result.verdict, result.found_by) == ("refuted", "Hypothesis")


@pytest.mark.parametrize("needle", [0.123456789, "1/7919", 10**400])
def test_the_exact_value_of_an_adversary_is_tried(needle):
    target = Fraction(str(needle))
    claim = forall(x=reals(adversary=st.just(needle)))(lambda x: np.where(x == target, -1, 1) >= 0)
    assert check(claim, methods=ALONE).witness == {"x": target}


def test_an_adversary_is_given_the_earlier_variables():
    @forall(
        n=integers(ge=10, le=10**6),
        a=reals(ge=1, le=2),
        x=lambda n, a: reals(ge=-a * n, le=a * n, adversary=st.just(a * (n // 7))),
    )
    def claim(n, a, x):
        return np.where(np.abs(x - a * (n // 7)) < 1e-7, -1, 1) >= 0

    assert check(claim, methods=ALONE).verdict == "refuted"


@pytest.mark.parametrize("adversary", [st.nothing(), st.just(np.nan), st.just(1.0).filter(lambda x: x < 0)])
def test_an_adversary_with_nothing_to_give_costs_no_examples(adversary):
    with profile(101):
        result = check(forall(x=reals(adversary=adversary))(lambda x: x * x >= 0), methods=ALONE)
    assert (result.verdict, result.evidence.hypothesis_examples) == ("survived", 101)


@pytest.mark.parametrize(("adversary", "message"), [(st.just([1, 2]), "draws the shape"), (3, "Hypothesis strategy")])
def test_a_wrong_adversary_is_an_error(adversary, message):
    with pytest.raises(ClaimError, match=message):
        check(forall(x=reals(adversary=adversary))(lambda x: x * x >= 0), methods=ALONE)


def test_a_thin_hypothesis_is_met():
    @forall(x=reals(), y=reals())
    def claim(x, y):
        assume((x - 3) ** 2 + (y - 4) ** 2 <= 0.25)
        return x > 0

    assert check(claim, methods=ALONE).verdict == "survived"


def many_domains():
    @forall(
        a=reals(gt=0, lt=1),
        b=lambda a: reals(ge=-a, shape=(9, 3)),
        empty=reals(shape=0),
        n=integers(ge=-4, le=7, shape=4),
        p=simplex(14, interior=True),
        A=psd(2),
    )
    def claim(a, b, empty, n, p, A):
        return a > 0

    return Reader(claim).read({})


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_recipe_is_an_admissible_point(data):
    space = Space(statement := many_domains())
    with np.errstate(all="ignore"):
        recipes = Recipes(space)
        z = recipes.coordinates(data.draw(st.binary(min_size=recipes.length, max_size=recipes.length)))
        point = space.point(space.clip(z[:, None])[:, 0])
    assert not np.isnan(z).any() and Judge(statement).rule(point).outcome.holds
