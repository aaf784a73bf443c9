"""Every way in which a randomised run can go."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

from lemmacheck.errors import ClaimError


class Path:
    """Stands in for a NumPy `Generator`: makes the choices in `script`, and after that always the first."""

    def __init__(self, script: list[int]) -> None:
        self.script = script
        self.draws: list[tuple[int, Any, int]] = []
        """For each choice made: the number of options, their probabilities (None if uniform), the option taken."""

    def choice(self, a: Any, size: None = None, *, p: Any = None) -> Any:
        if size is not None:
            raise ClaimError(f"expect follows one draw at a time, and size is {size}. Call rng.choice in a loop.")
        options = a if getattr(a, "ndim", isinstance(a, list | tuple | range)) else range(a)
        if len(options) == 0 or (p is not None and len(p) != len(options)):
            raise ClaimError(f"rng.choice has {len(options)} options. It needs some, and a probability for each.")
        taken = self.script[len(self.draws)] % len(options) if len(self.draws) < len(self.script) else 0
        self.draws.append((len(options), p.copy() if hasattr(p, "copy") else p, taken))
        return options[taken]

    @property
    def breadth(self) -> int:
        """How many paths there would be, if all made the same draws as this one."""
        return prod(count for count, _, _ in self.draws)

    def integers(self, low: Any, high: Any = None) -> Any:
        return self.choice(range(low) if high is None else range(low, high))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ClaimError(f"expect cannot enumerate rng.{name}. Draw with rng.choice(n, p=...) or rng.integers.")


def paths(run: Callable[[Any], Any], kind: type[Path] = Path) -> Iterator[tuple[Path, Any]]:
    """Each path of `run`, depth first, with the value that it returns there."""
    script: list[int] = []
    while True:
        path = kind(script)
        yield path, run(path)
        turns = [depth for depth, (count, _, taken) in enumerate(path.draws) if taken + 1 < count]
        if not turns:
            return
        script = [taken for _, _, taken in path.draws[: turns[-1] + 1]]
        script[-1] += 1
