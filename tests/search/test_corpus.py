"""The engine on claims with known answers. The witnesses go to the judge alone; the search never sees them."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from lemmacheck import ClaimError, check
from lemmacheck.project import discovery

CORPUS = Path(__file__).parents[2] / "benchmarks" / "corpus"
SETS = ("subtle", "published", "working")


def claims(module):
    return dict(discovery.claims_in(import_module(f"benchmarks.corpus.{module}")))


def cases(suffix):
    return [(kind, name) for kind in SETS for name in claims(f"{kind}_{suffix}")]


def answers(name):
    return json.loads((CORPUS / f"{name}.json").read_text())


@pytest.mark.parametrize(("kind", "name"), cases("false"))
def test_the_judge_confirms_the_known_witness(kind, name):
    result = check(claims(f"{kind}_false")[name], replay=[answers(f"{kind}_witnesses")[name]])
    assert (result.verdict, result.found_by) == ("refuted", "a stored witness")
    assert result.certificate.endswith(", confirmed with mpmath") and "plain Python" in result.certificate


@pytest.mark.parametrize(("kind", "name"), cases("true"))
def test_a_true_claim_holds(kind, name):
    result = check(claims(f"{kind}_true")[name])
    assert result.verdict.holds, result
    assert result.verdict == "proved" or result.evidence.hypothesis_examples >= 100 or not result.evidence.all_sizes


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in ("traps", "misread") for name in claims(kind)])
def test_a_trap_has_an_allowed_outcome(kind, name):
    try:
        outcome = check(claims(kind)[name]).verdict
    except ClaimError:
        outcome = "error"
    assert outcome in answers(f"{kind}_expected")[name]["allowed"]


@pytest.mark.parametrize(
    ("module", "least"), [("subtle_false", 32), ("published_false", 15), ("working_false", 8), ("further_false", 28)]
)
def test_the_default_effort_refutes_most_false_claims(module, least):
    results = {claim: check(claim) for claim in claims(module).values()}
    found = {claim: result for claim, result in results.items() if result.witness is not None}
    assert len(found) >= least
    for claim, result in found.items():
        assert claim(**result.witness.text()).outcome in ("violated", "undefined")


@pytest.mark.parametrize("name", [name for name in claims("long_false") if name.endswith("_constant")])
def test_the_default_effort_refutes_a_constant_that_is_one_percent_too_good_for_a_long_run(name):
    claim = claims("long_false")[name]
    result = check(claim)
    assert result.verdict == "refuted" and claim(**result.witness.text()).outcome == "violated"


@pytest.mark.parametrize(
    "name", ["tracking_without_sharing", "hedge_at_a_fixed_rate", "optimistic_descent_path_length"]
)
def test_the_default_effort_refutes_a_broken_learner_at_a_long_horizon(name):
    assert check(claims("long_false")[name]).verdict == "refuted"
