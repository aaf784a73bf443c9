"""Running a graph on a batch of float64 points, with gradients and an estimate of the rounding noise.

The batch is the last axis of every array. A constant's is of length one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from lemmacheck.core.exact import LAPACK, cost, settled, to_floats
from lemmacheck.core.graph import Body, Node, Shape, ancestors, descendants, inputs
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.arrays import spread
from lemmacheck.core.primitives.record import Entrywise, Primitive, Rule

Array = Any
Tape = list[Any]
EPSILON = 2.0**-52


class FloatProgram:
    """Computes `outputs`. Call it under `np.errstate(all="ignore")`: NaN and overflow mean nothing here."""

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Iterable[int],
        active: Collection[Any] | None = None,
        primitives: Mapping[str, Primitive] = PRIMITIVES,
    ) -> None:
        """`active` names the inputs that gradients are wanted for; by default all."""
        self.nodes, self.outputs, self._primitives = nodes, list(outputs), primitives
        order = ancestors(nodes, self.outputs)
        self.inputs = inputs(nodes, order)
        self._sources = [i for name, i in self.inputs.items() if active is None or name in active]
        varying = descendants(nodes, order, self.inputs.values())
        self._order = [i for i in order if i in varying and nodes[i].op != "input"]
        self._batched_roots = _batched_roots(nodes, self._order)

        # Constants come from ball arithmetic, so even 1 - exp(-1e-9) is right to the last bit.
        fixed = list({arg for i in self._order for arg in nodes[i].args}.union(self.outputs) - varying)
        self._blank: Tape = [None] * (order[-1] + 1 if order else 0)
        for position, value in zip(fixed, settled(nodes, fixed)):
            self._blank[position] = to_floats(value)[..., None]

        last_use = {arg: i for i in self._order for arg in nodes[i].args}
        for output in self.outputs:
            last_use[output] = -1
        self._steps: list[tuple[Rule, tuple[int, ...], int, list[int]]] = []
        for i in self._order:
            node, shapes = self._prepared(i)
            rule, args = primitives[node.op].on_floats(node, shapes), node.args
            if batched := self._batched_roots.get(i):
                if i == batched[0]:
                    self._blank.append(None)
                    every = tuple(arg for member in batched for arg in nodes[member].args)
                    self._steps.append((_together(rule, len(batched)), every, len(self._blank) - 1, []))
                rule, args = itemgetter(batched.index(i)), (len(self._blank) - 1,)
            self._steps.append((rule, args, i, [arg for arg in node.args if last_use[arg] == i]))

    @cached_property
    def calls(self) -> int:
        """About how many NumPy calls a run makes."""
        followers = {i for i, batched in self._batched_roots.items() if i != batched[0]}
        return sum(40 if i in followers else _calls(self.nodes[i]) for i in self._order)

    @cached_property
    def entries(self) -> int:
        """About how many numbers a run computes for each point."""
        return sum(cost(self.nodes[i], self.nodes) for i in self._order) + 1

    def _prepared(self, position: int) -> tuple[Node, list[Shape]]:
        node = self.nodes[position]
        if type(node.param) is Body:
            node = node._replace(param=_function(node.param))
        return node, [self.nodes[arg].shape for arg in node.args]

    def run(self, given: Mapping[Any, Array], *, keep: bool = False) -> Tape:
        """The values by node: the outputs, and with `keep` all that `backward` needs."""
        tape = self._blank.copy()
        for name, position in self.inputs.items():
            tape[position] = given[name]
        for rule, args, position, dead in self._steps:
            if len(args) == 2:
                tape[position] = rule(tape[args[0]], tape[args[1]])
            elif len(args) == 1:
                tape[position] = rule(tape[args[0]])
            else:
                tape[position] = rule(*[tape[arg] for arg in args])
            if not keep:
                for arg in dead:
                    tape[arg] = None
        return tape

    @cached_property
    def _reverse(self) -> list[tuple[int, tuple[int, ...], bool, bool, list[tuple[int, Rule]]]]:
        nodes = self.nodes
        active = descendants(nodes, self._order, self._sources)
        # Zero times NaN in an untaken branch, or times an infinite slope, must not spoil the whole gradient.
        exposed, steps = set(self.outputs), []
        for i in reversed(self._order):
            node, shapes = self._prepared(i)
            primitive = self._primitives[node.op]
            if i in exposed:
                exposed.update(node.args[:1] if node.op == "where" else node.args)
            rules = []
            for which, arg in enumerate(node.args):
                if arg in active and (rule := primitive.adjoint(node, shapes, which)):
                    if node.op in ("sqrt", "pow", "xlogy") or (i not in exposed and primitive.rounds):
                        rule = _shielded(rule)
                    broadcast = shapes[which] != node.shape and isinstance(primitive, Entrywise)
                    rules.append((arg, _narrowed(rule, shapes[which]) if broadcast else rule))
            if i in active:
                steps.append((i, node.args, node.op == "pick", primitive.rounds, rules))
        return steps

    def backward(
        self, tape: Tape, seeds: Mapping[int, Array], *, noise: bool = False
    ) -> tuple[dict[Any, Array], Array]:
        """The gradient of the sum of seed times output, by input; and, if asked for, that sum's rounding noise.

        The noise is the first-order estimate, epsilon times the sum of |adjoint times value| over the nodes.
        """
        adjoints, owned = dict(seeds), set()
        total: Array = 0.0
        for position, args, picks, rounds, rules in self._reverse:
            if (g := adjoints.pop(position, None)) is None:
                continue
            out = tape[position]
            if noise and rounds:
                error = np.fmax(np.abs(g * out), 0.0)
                total = total + (error if error.ndim == 1 else error.reshape(-1, error.shape[-1]).sum(axis=0))
            if picks:
                source = args[0]
                if source not in owned:
                    owned.add(source)
                    adjoints[source] = np.add(np.zeros(tape[source].shape), adjoints.get(source, 0.0), order="C")
                rules[0][1](g, adjoints[source])
                continue
            values = [tape[arg] for arg in args]
            for arg, rule in rules:
                part = rule(g, out, *values)
                if arg in owned:
                    adjoints[arg] += part
                else:
                    adjoints[arg] = adjoints[arg] + part if arg in adjoints else part
        return {name: adjoints.get(i) for name, i in self.inputs.items()}, total * EPSILON


def _batched_roots(nodes: Sequence[Node], order: list[int]) -> dict[int, list[int]]:
    """Roots of one function that do not wait for each other, by member. Sorts `order` to bring each together."""
    roots = [i for i in order if nodes[i].op == "root"]
    if len(roots) < 2:
        return {}
    depth: dict[int, int] = {}
    for i in order:
        depth[i] = max((depth.get(arg, 0) for arg in nodes[i].args), default=0) + (nodes[i].op == "root")
    alike: dict[Any, list[int]] = {}
    for i in roots:
        alike.setdefault((depth[i], nodes[i].param), []).append(i)
    batches = {i: batched for batched in alike.values() for i in batched}
    order.sort(key=lambda i: (depth[i], i not in batches, batches[i][0] if i in batches else 0))
    return {i: batched for i, batched in batches.items() if len(batched) > 1}


def _together(rule: Rule, count: int) -> Rule:
    """Apply `rule` to `count` runs of arguments, laid end to end along the batch while that stays in the cache."""

    def together(*args: Array) -> list[Array]:
        batch, width = max(arg.shape[-1] for arg in args), len(args) // count
        stride, results = width * max(1, 4096 // max(batch, 1)), []
        for start in range(0, len(args), stride):
            some = [spread(arg, batch) for arg in args[start : start + stride]]
            whole = rule(*(np.concatenate(some[k::width], axis=-1) for k in range(width)))
            results += list(whole.reshape(len(some) // width, batch))
        return results

    return together


def _calls(node: Node) -> int:
    if type(node.param) is Body:
        return (14 if node.op == "root" else 2) * (len(node.param.nodes) + 30)
    return {"join": len(node.args), "take": 8}.get(node.op, 25 if node.op in LAPACK else 1)


def _shielded(rule: Rule) -> Rule:
    def shielded(*args: Array) -> Array:
        part = rule(*args)
        return np.where(np.isfinite(part), part, 0.0)

    return shielded


def _narrowed(rule: Rule, shape: Shape) -> Rule:
    """Sum an adjoint over the axes along which its argument was broadcast."""

    def narrowed(*args: Array) -> Array:
        part = rule(*args)
        extra = part.ndim - 1 - len(shape)
        axes = (*range(extra), *(extra + k for k, n in enumerate(shape) if n == 1))
        return np.add.reduce(part, axes).reshape(*shape, part.shape[-1])

    return narrowed


class _Function:
    """The function of a root or an integral."""

    def __init__(self, body: Body) -> None:
        self.result, self.program = body.result, FloatProgram(body.nodes, [body.result])
        self._last: tuple[Array, list[Array]] = None, []

    def __call__(self, *args: Array) -> Array:
        return self.program.run(dict(enumerate(args)))[self.result]

    def slopes(self, g: Array, *args: Array) -> list[Array]:
        full = [np.broadcast_to(arg, (*arg.shape[:-1], len(g))) for arg in args]
        found, _ = self.program.backward(self.program.run(dict(enumerate(full)), keep=True), {self.result: g})
        return [np.zeros(arg.shape) if found.get(k) is None else found[k] for k, arg in enumerate(full)]

    def slopes_at(self, x: Array, *captured: Array) -> list[Array]:
        """A root asks once for each thing that it captures, with the same array `x`."""
        if (last := self._last)[0] is not x:
            last = self._last = x, self.slopes(np.ones_like(x), x, *captured)
        return last[1]


_function = lru_cache(maxsize=256)(_Function)
