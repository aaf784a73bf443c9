"""`isnan`, `isfinite`, `isinf`, `fmax` and `fmin`, with which NumPy code catches a step that had no value.

Here such a step gives neither NaN nor infinity, and nothing can catch it. So these functions are read only where their
argument surely has a value, which is told from the signs of its parts.
"""

from lemmacheck.errors import ClaimError
from lemmacheck.trace.registry import Meaning, reads
from lemmacheck.trace.signs import Sure, surely
from lemmacheck.trace.value import infinite, lift
from lemmacheck.trace.vocabulary.arithmetic import maximum, minimum


def require_value(name: str, *args: object) -> None:
    if not all(infinite(x) or surely(x) >= Sure.VALUE for x in args):
        raise ClaimError(
            f"{name} is applied to something that may have no value, and cannot catch that as it does on floats. "
            "Test the argument of that step, as in np.where(p > 0, p * np.log(p), 0); "
            "or, if there always is a value, leave the test out, and write np.maximum for np.fmax."
        )


def is_finite(x: object) -> object:
    """Every real number is. Where `x` has no value, neither has this."""
    return False if infinite(x) else lift(x) == x


def _guard(name: str, modules: str, meaning: Meaning) -> None:
    def guard(*args: object) -> object:
        require_value(name, *args)
        return meaning(*args)

    reads(" ".join(f"{module}.{name}" for module in modules.split()))(guard)


_guard("isfinite", "numpy math", is_finite)
_guard("isinf", "numpy math", lambda x: True if infinite(x) else lift(x) != x)
_guard("isnan", "numpy math", lambda x: False if infinite(x) else lift(x) != x)
_guard("fmax", "numpy", maximum)
_guard("fmin", "numpy", minimum)
