"""What a false step means for the claims that use it."""

import random
from dataclasses import replace

from lemmacheck import Result, Verdict, erratum, forall, reals, uses
from lemmacheck.checks.result import Approach, Evidence
from lemmacheck.language.points import Witness
from lemmacheck.output.summary import false_steps, summary
from lemmacheck.project.runner import ClaimRun


class Book:
    """In a class, so that pytest does not collect them."""

    @erratum("Fails at 0.")
    @forall(x=reals())
    def slip(x):
        return x**2 > 0

    @forall(x=reals())
    def fact(x):
        return x**2 >= 0

    @uses(fact, slip)
    @forall(x=reals())
    def lemma(x):
        return x**2 + 1 > 0

    @uses(lemma, fact)
    @forall(x=reals())
    def theorem(x):
        return x**2 + 2 > 0


def standing(claim, verdict, margin=0.0, file="a.py"):
    evidence = Evidence(closest=Approach(margin, Witness()))
    result = verdict and Result(claim.name, claim.file, claim.line, verdict, evidence=evidence)
    return replace(ClaimRun.of(claim, result), id=f"{file}::{claim.name}")


def rests_on(claim, verdicts):
    runs = {step.key: standing(step, verdict) for step, verdict in verdicts.items()}
    return [step.name for step in false_steps(ClaimRun.of(claim), runs)]


def test_a_step_that_did_not_run_is_false_if_it_is_an_erratum():
    assert rests_on(Book.theorem, {}) == rests_on(Book.theorem, {Book.slip: None}) == ["slip"]
    assert rests_on(Book.fact, {}) == []


def test_a_verdict_overrules_the_mark():
    assert rests_on(Book.theorem, {Book.slip: Verdict.SURVIVED, Book.fact: Verdict.INCONCLUSIVE}) == []


def test_false_steps_come_once_each_and_the_nearest_first():
    verdicts = {Book.fact: Verdict.UNDEFINED, Book.lemma: Verdict.REFUTED}
    assert rests_on(Book.theorem, verdicts) == ["lemma", "fact", "slip"]


def test_the_summary_tells_the_three_apart_in_any_order():
    rows = [
        standing(Book.slip, Verdict.REFUTED),
        standing(Book.fact, Verdict.SURVIVED),
        standing(Book.lemma, Verdict.PROVED),
        standing(Book.theorem, Verdict.SURVIVED, margin=0.5),
    ]
    lines = summary(rows)
    assert lines[:-1] == [
        "false (1):",
        "  slip (erratum)",
        "survives, but its proof rests on a false step (2):",
        "  lemma: rests on slip",
        "  theorem: rests on slip",
        "survives (1):",
        "  fact",
        "survivors that never came close (1):",
    ]
    assert lines[-1].startswith("  theorem: the sides never came close (relative gap 0.5")
    assert summary(random.Random(1).sample(rows, 4)) == lines


def test_what_was_not_tested_does_not_survive():
    lines = summary([standing(Book.fact, Verdict.INCONCLUSIVE), standing(Book.lemma, None)])
    assert lines == ["inconclusive (1):", "  fact", "malformed (1):", "  lemma"]


def test_namesakes_are_shown_with_their_files():
    rows = [standing(Book.fact, Verdict.PROVED), standing(Book.fact, Verdict.SURVIVED, file="b.py")]
    assert summary(rows) == ["survives (2):", "  a.py::fact (proved), b.py::fact"]
