"""Two claims to start from. Run them with `pytest claims/` or `lemmacheck check claims/`."""

import numpy as np

from lemmacheck import erratum, forall, integers, reals, simplex


@forall(K=integers(ge=2, le=8), p=lambda K: simplex(K), x=lambda K: reals(shape=(K,)))
def jensen(K, p, x):
    r"""Jensen's inequality for the exponential: $e^{E[X]} \le E[e^X]$."""
    return np.exp(p @ x) <= p @ np.exp(x)


@erratum("Fails below x = -0.6838.")
@forall(x=reals(gt=-1))
def log_lower_bound(x):
    r"""$\ln(1+x) \ge x - x^2$, without the hypothesis $x \ge -1/2$."""
    return np.log1p(x) >= x - x**2
