"""What each step costs, in nominal seconds. Without a time budget, a check counts these in place of the clock.

`python benchmarks/speed.py` compares the counted work with the time.
"""

from typing import NamedTuple

from lemmacheck.core.exact import OPERATION_WORK


class Cost(NamedTuple):
    """A fixed part, and a part for each of some things."""

    fixed: float
    each: float = 0.0

    def of(self, count: float = 0) -> float:
        return self.fixed + self.each * count


# By the steps of the tracer
READING = Cost(2e-4, 6e-6)

# By the nodes of a statement
NEW_SCORER = Cost(4e-4, 4e-6)
NEW_OBJECTIVE = Cost(1e-3, 1.2e-5)
READING_AGAIN = Cost(1e-3, 2e-5)
"""At another value of a constant."""
READING_SMALLER = Cost(3e-4, 1e-5)
"""At a smaller size."""

# By the scalar operations of the judge
RULING = Cost(1.5e-4, OPERATION_WORK)
CONSTANTS = Cost(0, OPERATION_WORK)

# By the NumPy calls of a batch, and by the numbers that are computed for each point in it
BATCH = Cost(8e-5, 1.1e-6)
POINT = Cost(2e-8, 1.5e-9)
WITH_GRADIENT = 3.5
"""How many times as much a batch costs with its gradient or its noise."""

# By the rows of a tape; a run counts them for each point
NEW_TAPE = Cost(0, 3e-7)
TAPE = Cost(1e-4, 3e-10)
ROWS_OF_A_CALL, ROWS_OF_A_ROOT = 10, 80
"""What counts as so many rows: a function such as exp, and the steps towards a root."""
ROUNDS_OF_A_ROOT = 8
"""How often its function is run."""

# By the coordinates
EXACT_POINT = Cost(0, 4e-6)
FLOAT_POINT = Cost(0, 1.2e-8)
SAMPLING = Cost(0, 3e-8)
HYPOTHESIS_EXAMPLE = Cost(3e-4, 3e-8)
QUASI_NEWTON_STEP = Cost(1.5e-4, 6e-8)

# By the work of one ruling
MPMATH = Cost(1e-4, 3)

ADVERSARY = 2e-4
"""For Hypothesis to draw from one."""
TARGETING = 1.5e-4
"""What an example costs more when Hypothesis climbs."""
SAMPLING_A_NUMBER = 1e-5
SAMPLING_AN_ARRAY = 5e-4
POINT_SEEN_BEFORE = 1e-5
FIRST_LOOK = 0.004
"""The least that the search spends on a size."""
QUICK_RULING = 0.003
"""Up to this cost of one ruling, points are judged on a mere chance."""
AFFORDABLE_RULING = 3 * QUICK_RULING
"""Up to this, a few points are judged only to improve the evidence."""

# The prover: by the terms of a polynomial, times its atoms where those count
NEW_FORM = Cost(1.2e-5, 5e-8)
SCALING = Cost(4e-6, 2e-8)
PRODUCT = Cost(0, 3e-8)
CANCELLING = Cost(6e-6, 1e-7)
FACTORING = Cost(5e-5, 3e-7)
LISTING_TERMS = Cost(5e-6, 5e-7)
ENCLOSING = Cost(5e-6, 1.5e-7)
SAMPLING_A_FORM = Cost(5e-5, 3e-6)
NEW_REGION = Cost(1e-5, 2e-8)
READING_A_SIGN = 3e-5
READING_A_TERM = 1e-5
CONE = Cost(3e-5, 2e-6)
SOLVER = Cost(6e-3, 4e-7)
"""By the steps that z3 counts."""
COMPOSING = Cost(2e-5, 2e-7)
NEW_TERM = Cost(3e-4, 3e-6)
