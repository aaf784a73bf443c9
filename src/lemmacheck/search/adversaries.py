"""Drawing from the user's adversaries. A value becomes coordinates at once, and exact only for a closer look."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, Protocol

import hypothesis
import numpy as np
from hypothesis import strategies as st

from lemmacheck.core.statement import Point, Variable
from lemmacheck.errors import ClaimError
from lemmacheck.language import points
from lemmacheck.language.domains import KINDS
from lemmacheck.search import charts
from lemmacheck.search.algebra import SEARCH_PRIMITIVES
from lemmacheck.search.charts import Floats
from lemmacheck.search.floats import FloatProgram
from lemmacheck.search.space import Block, Space

Strategy = st.SearchStrategy[object]


class Adversaries(Protocol):
    """What knows the domains of a claim as the user wrote them."""

    def depends_on(self, name: str) -> Collection[str]: ...

    def adversary(self, name: str, point: Point) -> Strategy | None: ...


class Adversary:
    """The adversary of one variable at one size."""

    def __init__(self, adversaries: Adversaries, space: Space, block: Block) -> None:
        self.block, self._adversaries, self._space = block, adversaries, space
        self.variable = v = block.variable
        names = adversaries.depends_on(v.name)
        self._earlier = [other for other in space.statement.variables if other.name in names]
        nodes = [other.node for other in self._earlier] + [bound for bound in (v.lo, v.hi) if bound is not None]
        self.dependent = bool(self._earlier) or block.dependent
        """It needs the values of earlier variables, and not only the sizes."""
        if self.dependent:
            self._program = FloatProgram(space.graph.nodes, map(space.copies.__getitem__, nodes), (), SEARCH_PRIMITIVES)
        self._strategy: Strategy | None = None

    def draw(self, data: st.DataObject, z: Floats) -> object:
        """A value, whose coordinates are written into the point `z`. None if the adversary has none to give here."""
        v, lo, hi = self.variable, self.block.lo, self.block.hi
        try:
            if self.dependent:
                earlier, lo, hi = self._on_floats(z)
                self._strategy = self._adversaries.adversary(v.name, self._space.statement.sizes | earlier)
            elif self._strategy is None:
                self._strategy = self._adversaries.adversary(v.name, dict(self._space.statement.sizes))
            if self._strategy is None:
                return None
            drawn = data.draw(self._strategy)
            numeric = isinstance(drawn, np.ndarray) and drawn.dtype.kind in "biuf"
            value = np.array(drawn if numeric else points.read(drawn), dtype=None if numeric else object)
        except (ArithmeticError, ValueError):  # the earlier variables are too extreme for floats, or so is the value
            return None
        except hypothesis.errors.UnsatisfiedAssumption:
            raise
        except Exception as error:
            raise ClaimError(f"The adversary of {v.name} fails with {error!r}. Give a Hypothesis strategy.") from None
        if value.shape != v.shape and value.size + v.size:
            raise ClaimError(f"The adversary of {v.name} draws the shape {value.shape}, and the domain has {v.shape}.")
        with suppress(
            OverflowError, np.linalg.LinAlgError
        ):  # floats cannot stand for it, and the exact value still can
            raw = KINDS[v.kind].encode(value.astype(float).reshape(v.shape)).reshape(-1, 1)
            z[self.block.rows] = charts.coordinates(raw, lo, hi, integer=v.integer)[:, 0]
        return value

    def _on_floats(self, z: Floats) -> tuple[Point, Floats | None, Floats | None]:
        """The earlier variables at a point, and the bounds of this one by entry."""
        space, v = self._space, self.variable
        run = self._program.run(space.given(space.clip(z[:, None])))

        def plain(other: Variable) -> object:
            values = np.broadcast_to(run[space.copies[other.node]][..., 0], other.shape)
            return (np.vectorize(int, [object])(values) if other.integer else values).tolist()

        lo, hi = (
            None if bound is None else np.broadcast_to(run[space.copies[bound]][..., 0], v.shape).reshape(-1, 1)
            for bound in (v.lo, v.hi)
        )
        return {other.name: plain(other) for other in self._earlier}, lo, hi


def exact(v: Variable, value: Any) -> object:
    """What an adversary drew, as a value of a point. It is a suggestion: the judge checks that it is admissible."""
    try:
        array = np.array(points.read(value), dtype=object).reshape(v.shape)
    except (ArithmeticError, ValueError):  # an entry is infinite, or not a number
        return None
    rescale = KINDS[v.kind].rescale
    return (rescale(array, None) if rescale else array).tolist()  # floats seldom sum to exactly 1
