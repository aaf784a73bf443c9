"""What is left of a graph to compute on floats, once its constants are worked out."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from lemmacheck.core.graph import Node, ancestors, descendants, inputs
from lemmacheck.core.primitives.chance import averages
from lemmacheck.graphs.values import settled, to_floats

Run = list[Any] | dict[int, Any]
"""The values that a run on floats has kept, by node."""


class FloatGraph:
    def __init__(
        self, nodes: Sequence[Node], outputs: Iterable[int], active: Collection[Hashable] | None = None
    ) -> None:
        self.nodes, self.outputs = nodes, list(outputs)
        needed = ancestors(nodes, self.outputs)
        self.inputs = inputs(nodes, needed)
        self.sources = {i for name, i in self.inputs.items() if active is None or name in active}
        """The inputs that gradients are wanted for."""
        varying = descendants(nodes, needed, [*self.inputs.values(), *averages(nodes, needed)])
        self.order = [i for i in needed if i in varying and nodes[i].op != "input"]
        """The operations that depend on an input, or on samples."""
        fixed = list({arg for i in self.order for arg in nodes[i].args}.union(self.outputs) - varying)
        self.constants = {i: to_floats(value)[..., None] for i, value in zip(fixed, settled(nodes, fixed))}
        """They come from ball arithmetic, so even 1 - exp(-1e-9) is right to the last bit."""
