"""Problem 1(d), first display: stability under condition (3), which is false, and two repairs."""

from algorithms.ftrl import mirror_step, stability
from algorithms.regularisers import Tsallis
from claims.homework3.notation import condition3, exponent, repaired_condition3, second_moment, sharp_factor
from claims.homework3.problem1_mirror import divergence_closed_form, relax_to_orthant, stability_is_reverse_divergence
from claims.homework3.problem1_power import coordinate_bound, coordinate_bound_fixed, power_fact_fixed_constant
from lemmacheck import chain, erratum, example, forall, integers, reals, uses
from strategies.distributions import interior


@erratum(
    "Homework 3, 1(d), first display. It inherits the error of the fact in 1(c), and fails for every beta below "
    "0.6684 when an arm of small mass has a loss near the edge of condition (3). The witness has the beta and the "
    "first rate of Problem 2. That problem is unharmed, since its losses stay away from the edge.",
    repair=["stability_fixed_domain", "stability_fixed_constant"],
)
@example(K=2, beta="1/2", eta="1/2", p=["1/100", "99/100"], g=[-12, 0])
@uses(relax_to_orthant, stability_is_reverse_divergence, divergence_closed_form, coordinate_bound)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def stability_under_cond3(K, beta, eta, p, g):
    r"""Problem 1(d), first display: under (3), $\mathrm{Stab}(p, g) \le \frac\eta\beta \sum_a p_a^{2-\beta} g_a^2$.

    This is the goal of Problem 1: twice the right side of eq. (2).
    """
    return stability(Tsallis(beta), p, g, eta) <= eta / beta * second_moment(beta, p, g)


@uses(relax_to_orthant, stability_is_reverse_divergence, divergence_closed_form, coordinate_bound_fixed)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=repaired_condition3)
def stability_fixed_domain(K, beta, eta, p, g):
    r"""Problem 1(d), repaired: the first display holds if $\eta p_a^{1-\beta} g_a \ge -E'(\beta)$ for all $a$."""
    psi = Tsallis(beta)
    return chain(
        stability(psi, p, g, eta),
        "<=", psi.divergence(p, mirror_step(psi, p, g, eta)) / eta,
        "<=", eta / beta * second_moment(beta, p, g),
    )  # fmt: skip


@uses(relax_to_orthant, stability_is_reverse_divergence, divergence_closed_form, power_fact_fixed_constant)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def stability_fixed_constant(K, beta, eta, p, g):
    r"""Problem 1(d), repaired: under (3), $\mathrm{Stab}(p, g) \le C(\alpha) \frac\eta\beta Q(p, g)$, which is sharp.

    So the price of condition (3), against eq. (2), is the factor $2C(\alpha)$. That is $e$ at $\beta = 1/2$, and grows
    without bound as $\beta \to 0$.
    """
    psi = Tsallis(beta)
    return chain(
        stability(psi, p, g, eta),
        "<=", psi.divergence(p, mirror_step(psi, p, g, eta)) / eta,
        "<=", sharp_factor(exponent(beta)) * eta / beta * second_moment(beta, p, g),
    )  # fmt: skip
