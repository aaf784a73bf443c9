"""Sampled expectations. Exact arithmetic knows nothing of their values, so no certain verdict rests on one."""

from collections.abc import Iterable, Sequence
from math import prod

from lemmacheck.core.graph import Node
from lemmacheck.core.primitives.balls import UNKNOWN, Number
from lemmacheck.core.primitives.binder import Binder, ExactBody
from lemmacheck.core.primitives.record import WHOLE, Primitive, objects


def averages(nodes: Sequence[Node], order: Iterable[int]) -> list[int]:
    """The sampled expectations among `order`."""
    return [i for i in order if nodes[i].op == AVERAGE.name]


def unknown(run: ExactBody, *args: Number) -> Number:
    shape = run.body.nodes[run.body.result].shape
    return objects([UNKNOWN] * prod(shape), shape)


def _refused(*args: object) -> Number:
    raise OverflowError("mpmath does not sample")


AVERAGE = Binder(
    "average",
    NotImplemented,
    (None, None, None),
    unknown,
    _refused,
    None,
    evaluations=0.05,
    float_rounds=0,
    samples=True,
    partial="a sample without a value",
    too_wide="the expectation at {} is sampled, and not known closely enough",
)
"""The expectation of a function whose one bound input is a vector of independent uniform numbers. Its own arguments
are the two ends of the function's range, and whether they are stated."""
LAWS = {
    "beta": Primitive("beta_draw", rounds=False),
    "binomial": Primitive("binomial_draw", kinds=WHOLE, rounds=False),
}
"""Draws from a law, given uniform numbers and its two parameters. They stand only in the function of an average."""
RECORDS = [AVERAGE, *LAWS.values()]
