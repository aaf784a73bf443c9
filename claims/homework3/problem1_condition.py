r"""Problem 1, condition (3): $\eta p_a^{1-\beta} g_a \ge -E(\beta)$, and what it becomes for Hedge."""

import numpy as np

from algorithms.regularisers import Tsallis
from claims.homework3.notation import condition3, exponent, lowest_x, printed_limit, relative_step
from lemmacheck import chain, forall, integers, reals, uses
from strategies.distributions import interior


@forall(beta=reals(gt=0, lt=1))
def cond3_weaker(beta):
    r"""Remark after (3): $-1 < -E(\beta) < 0$, so every $g \ge 0$ meets the condition."""
    return chain(-1, "<", -printed_limit(beta), "<", 0)


@forall(beta=reals(gt=0, lt=1), p=reals(gt=0, lt=1))
def cond3_hedge_limit(beta, p):
    r"""Remark after (3): the condition tends to $\eta g_a \ge -1$ as $\beta \to 1$.

    Restated with rates: $|1 - E(\beta)| \le \frac{1-\beta}{2\beta}$ and $|1 - p^{1-\beta}| \le (1-\beta) \ln(1/p)$.
    """
    limit_tends_to_one = abs(1 - printed_limit(beta)) <= (1 - beta) / (2 * beta)
    return limit_tends_to_one & (abs(1 - p ** (1 - beta)) <= (1 - beta) * np.log(1 / p))


@forall(K=integers(ge=2, le=6), beta=reals(gt=0, lt=1), p=lambda K: interior(K))
def tsallis_shannon_limit(K, beta, p):
    r"""Remark after (3), implicit: $\psi(p) \to \sum_a p_a \ln p_a$ as $\beta \to 1$.

    Restated with a rate: the difference lies between 0 and $\frac{1-\beta}{2} \sum_a p_a^\beta \ln^2 p_a$.
    """
    return chain(0, "<=", p @ np.log(p) - Tsallis(beta)(p), "<=", (1 - beta) / 2 * p**beta @ np.log(p) ** 2)


@forall(y=reals(ge=-1))
def hedge_quadratic_bound(y):
    r"""Remark after (3), the step that Hedge needs its condition for: $e^{-y} \le 1 - y + y^2$ for $y \ge -1$."""
    return np.exp(-y) <= 1 - y + y**2


@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=reals(gt=0, lt=1), g=reals())
def cond3_is_range_of_fact(beta, eta, p, g):
    r"""Problem 1(a) and (c): (3) holds iff $x = \frac{1-\beta}{\beta} \eta p^{1-\beta} g \ge e^{1/\alpha} - 1$."""
    meets_condition = eta * p ** (1 - beta) * g >= -printed_limit(beta)
    in_range = relative_step(beta, eta, p, g) >= lowest_x(exponent(beta))
    return (meets_condition & in_range) | (~meets_condition & ~in_range)


@uses(cond3_is_range_of_fact)
@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=reals(gt=0, lt=1), g=condition3)
def cond3_gives_positive_base(beta, eta, p, g):
    r"""Problem 1(a), step: under (3), $1 + x \ge e^{1/\alpha} > 0$, so (5) has a positive solution."""
    return chain(1 + relative_step(beta, eta, p, g), ">=", np.exp(1 / exponent(beta)), ">", 0)
