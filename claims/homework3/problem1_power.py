r"""Problem 1(c): the quoted fact about $(1+x)^\alpha$, which is false, three repairs, and the bound for one arm."""

import numpy as np

from algorithms.ftrl import mirror_step
from algorithms.regularisers import Tsallis
from claims.homework3.notation import (
    condition3,
    critical_alpha,
    exponent,
    lowest_x,
    relative_step,
    repaired_condition3,
    sharp_factor,
)
from claims.homework3.problem1_mirror import mirror_step_coordinates, positive_base
from lemmacheck import erratum, example, forall, reals, uses


@erratum(
    "Homework 3, 1(c). The quoted fact fails near the lower end of x for every alpha above -2.0165. The witness has "
    "alpha = -1, which belongs to the beta = 1/2 of Problem 2.",
    repair=["power_fact_fixed_domain", "power_fact_fixed_alpha", "power_fact_fixed_constant"],
)
@example(alpha=-1, x="-3/5")
@forall(alpha=reals(lt=0), x=lambda alpha: reals(ge=np.exp(1 / alpha) - 1))
def power_fact(alpha, x):
    r"""Problem 1(c), the fact: $(1+x)^\alpha \le 1 + \alpha x + \alpha(\alpha-1)x^2$ for $x \ge e^{1/\alpha} - 1$."""
    return (1 + x) ** alpha <= 1 + alpha * x + alpha * (alpha - 1) * x**2


@forall(alpha=reals(lt=0), x=lambda alpha: reals(ge=-np.minimum(1 / 2, 3 / (2 * (2 - alpha)))))
def power_fact_fixed_domain(alpha, x):
    r"""Problem 1(c), repaired: the fact holds for $x \ge -\min\{\frac12, \frac{3}{2(2-\alpha)}\}$.

    It is an equality at $\alpha = -1$, $x = -1/2$.
    """
    return (1 + x) ** alpha <= 1 + alpha * x + alpha * (alpha - 1) * x**2


@forall(alpha=lambda: reals(le=critical_alpha()), x=lambda alpha: reals(ge=lowest_x(alpha)))
def power_fact_fixed_alpha(alpha, x):
    r"""Problem 1(c), repaired: the fact holds on its printed range for $\alpha \le \alpha^* = -2.01654\ldots$"""
    return (1 + x) ** alpha <= 1 + alpha * x + alpha * (alpha - 1) * x**2


@forall(alpha=reals(lt=0), x=lambda alpha: reals(ge=lowest_x(alpha)))
def power_fact_fixed_constant(alpha, x):
    r"""Problem 1(c), repaired: $(1+x)^\alpha \le 1 + \alpha x + C(\alpha) \alpha(\alpha-1)x^2$ on the printed range."""
    return (1 + x) ** alpha <= 1 + alpha * x + sharp_factor(alpha) * alpha * (alpha - 1) * x**2


@uses(mirror_step_coordinates)
@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=reals(gt=0, lt=1), g=positive_base)
def coordinate_substitution(beta, eta, p, g):
    r"""Problem 1(c), hint: times $p^\beta$, the terms of the fact are those of the bound for one arm.

    $p^\beta (1+x)^\alpha = q^\beta$, $p^\beta \alpha x = -\eta p g$ and
    $p^\beta \alpha(\alpha-1) x^2 = \eta^2 p^{2-\beta} g^2/\beta$.
    """
    alpha, x = exponent(beta), relative_step(beta, eta, p, g)
    return (
        (p**beta * (1 + x) ** alpha == mirror_step(Tsallis(beta), p, g, eta) ** beta)
        & (p**beta * alpha * x == -eta * p * g)
        & (p**beta * alpha * (alpha - 1) * x**2 == eta**2 / beta * p ** (2 - beta) * g**2)
    )


@erratum(
    "Homework 3, 1(c). This is the quoted fact in other variables: it fails near the edge of condition (3) for every "
    "beta below 0.6684. The witness has the beta and the first rate of Problem 2.",
    repair="coordinate_bound_fixed",
)
@example(beta="1/2", eta="1/2", p="1/4", g="-12/5")
@uses(power_fact, coordinate_substitution)
@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=reals(gt=0, lt=1), g=condition3)
def coordinate_bound(beta, eta, p, g):
    r"""Problem 1(c), display: under (3), $q^\beta - p^\beta + \eta p g \le \frac{\eta^2}{\beta} p^{2-\beta} g^2$."""
    q = mirror_step(Tsallis(beta), p, g, eta)
    return q**beta - p**beta + eta * p * g <= eta**2 / beta * p ** (2 - beta) * g**2


@uses(power_fact_fixed_domain, coordinate_substitution)
@forall(beta=reals(gt=0, lt=1), eta=reals(gt=0), p=reals(gt=0, lt=1), g=repaired_condition3)
def coordinate_bound_fixed(beta, eta, p, g):
    r"""Problem 1(c), repaired: the display holds if $\eta p^{1-\beta} g \ge -E'(\beta)$.

    Here $E'(\beta) = \min\{\frac{\beta}{2(1-\beta)}, \frac{3\beta}{2(2-\beta)}\}$.
    """
    q = mirror_step(Tsallis(beta), p, g, eta)
    return q**beta - p**beta + eta * p * g <= eta**2 / beta * p ** (2 - beta) * g**2
