"""Problem 1(d), first display: stability under condition (3), which is false, and two repairs."""

from algorithms.ftrl import mirror_step, stability
from algorithms.regularisers import Tsallis
from claims.homework3.notation import condition3, exponent, repaired_condition3, second_moment, sharp_factor
from claims.homework3.problem1_mirror import divergence_closed_form, relax_to_orthant, stability_is_reverse_divergence
from claims.homework3.problem1_power import coordinate_bound, coordinate_bound_fixed, power_fact_fixed_constant
from lemmacheck import chain, erratum, forall, integers, reals, uses
from strategies.distributions import interior


@erratum("Fails for every beta below 0.6684, when an arm of small mass has a loss near the edge of condition (3).")
@uses(relax_to_orthant, stability_is_reverse_divergence, divergence_closed_form, coordinate_bound)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def stability_under_cond3(K, beta, eta, p, g):
    r"""Problem 1(d), first display: under (3), $\mathrm{Stab}(p, g) \le \frac\eta\beta \sum_a p_a^{2-\beta} g_a^2$."""
    return stability(Tsallis(beta), p, g, eta) <= eta / beta * second_moment(beta, p, g)


@erratum("The factor is 2 C(alpha), which is e at beta = 1/2 and grows without bound as beta falls to 0.")
@uses(stability_under_cond3)
@forall(K=integers(ge=2, le=5), beta=reals(gt=0, lt=1), eta=reals(gt=0), p=lambda K: interior(K), g=condition3)
def stability_factor_two(K, beta, eta, p, g):
    r"""Problem 1, opening, and 1(d): under (3), $\mathrm{Stab}(p, g)$ is at most twice the right side of (2)."""
    psi = Tsallis(beta)
    return stability(psi, p, g, eta) <= 2 * (eta / 2 * psi.squared_local_norm(g, p))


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

    So the price of condition (3), against eq. (2), is the factor $2C(\alpha)$.
    """
    psi = Tsallis(beta)
    return chain(
        stability(psi, p, g, eta),
        "<=", psi.divergence(p, mirror_step(psi, p, g, eta)) / eta,
        "<=", sharp_factor(exponent(beta)) * eta / beta * second_moment(beta, p, g),
    )  # fmt: skip
