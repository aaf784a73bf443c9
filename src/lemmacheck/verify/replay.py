"""Checking the tracer on a sampled run: plain Python runs the user's own function on the noise of one sample."""

from types import FunctionType

import numpy as np

from lemmacheck.core.pace import Overrun
from lemmacheck.core.primitives.record import Floats
from lemmacheck.core.statement import Point, Statement
from lemmacheck.search.sampled_judge import SampledRuling
from lemmacheck.search.samples import Samples
from lemmacheck.verify.opinions import Opinion
from lemmacheck.verify.rerun import ROUNDING, UNFINISHED, not_run, plain_samples

REPRODUCED = Opinion("a sample reproduced in plain Python")
_TRIES = 3
"""Rounding can send one sample another way, so plain Python objects only if it differs on so many."""
_TOLERANCE = 1e-6


def replay(function: FunctionType, statement: Statement, point: Point, ruling: SampledRuling) -> Opinion:
    """What plain Python says to the first expectation of a ruling, which depends on no other."""
    samples = ruling.samples[0]
    try:
        with np.errstate(all="ignore"):
            for number in range(_TRIES):
                ours = samples.sample(number)
                found = plain_samples(function, statement, point, samples.noise[:, number])
                if any(_agree(sample, ours, samples) for sample in found):
                    return REPRODUCED
            if not all(_agree(samples.sample(k, shaken=True), samples.sample(k), samples) for k in range(_TRIES)):
                return ROUNDING
    except Overrun:
        return UNFINISHED
    except Exception as error:
        return not_run(error)
    *theirs, judged = (np.array2string(sample, threshold=6) for sample in (*found, ours))
    return Opinion(f"plain Python finds {' and '.join(theirs)} for a sample that is {judged}", objects=True)


def _agree(a: Floats, b: Floats, samples: Samples) -> bool:
    scale = np.abs(b) + samples.moments.spread
    return a.shape == b.shape and bool((np.abs(a - b) <= _TOLERANCE * scale + samples.tolerance(b)).all())
