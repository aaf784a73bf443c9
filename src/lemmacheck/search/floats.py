"""Running a graph on a batch of float64 points, with gradients and an estimate of the rounding noise.

The batch is the last axis of every array. A constant's is of length one.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import is_, itemgetter
from typing import Any

import numpy as np

from lemmacheck.core.exact import Inputs, cost
from lemmacheck.core.graph import Body, Node, Shape, ancestors, descendants, inputs
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.arrays import Pick, spread
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.core.primitives.operations import Integers, Operations
from lemmacheck.core.primitives.record import Entrywise, Floats, Primitive, Rule
from lemmacheck.graphs.composites import COMPOSITES
from lemmacheck.graphs.values import settled, to_floats

Tape = list[Any]
"""The values of a run, by node. None stands for one that is not kept."""
EPSILON = 2.0**-52
_CACHED_POINTS = 4096
"""A batch of this length stays in the processor's cache."""
_CALLS_TO_JOIN = 40
"""NumPy calls that it takes to add one more binder to a batch of them."""


class _OnFloats(Operations[Any]):
    """Runs a slope on a batch of floats."""

    def __init__(self) -> None:
        vars(self).update({name: record.floats for name, record in PRIMITIVES.items() if isinstance(record, Entrywise)})
        # A slope only multiplies by truths, adds them up or branches on them, so they need not become floats.
        vars(self).update(eq=np.equal, lt=np.less, sign=np.sign)

    def __getattr__(self, op: str) -> Rule:
        return COMPOSITES[op].lowered(self, Node(op, (), ()))

    def apply(self, op: str, args: Sequence[Floats], shape: Shape, param: object = None) -> Floats:
        node = Node(op, (), shape, param)
        if op in COMPOSITES:
            return np.asarray(COMPOSITES[op].lowered(self, node)(*args))
        return np.asarray(PRIMITIVES[op].on_floats(node, [x.shape[:-1] for x in args])(*args))

    def shape(self, x: Floats) -> Shape:
        return x.shape[:-1]

    def constant(self, integers: Integers) -> Floats:
        return integers[..., None].astype(float)

    def move(self, x: Floats, how: Callable[[Floats], Floats]) -> Floats:
        return how(x)

    def scatter(self, x: Floats, index: Floats, length: int, axis: int) -> Floats:
        """In linear time. An index that is out of range goes to a spare row, which is dropped."""
        batch = max(x.shape[-1], index.shape[-1])
        x, index = spread(x, batch).swapaxes(0, axis), spread(index, batch).swapaxes(0, axis)
        lanes = x[0].size
        rows = np.where((index >= 0) & (index < length), index, length).astype(np.intp).reshape(len(x), lanes)
        total = np.bincount((rows * lanes + np.arange(lanes)).ravel(), x.ravel(), (length + 1) * lanes)
        return total[: length * lanes].reshape(length, *x.shape[1:]).swapaxes(0, axis)  # type: ignore[return-value]


ON_FLOATS = _OnFloats()


class FloatProgram:
    """Computes `outputs`. Call it under `np.errstate(all="ignore")`: NaN and overflow mean nothing here."""

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Iterable[int],
        active: Collection[Hashable] | None = None,
        primitives: Mapping[str, Primitive] = PRIMITIVES,
    ) -> None:
        """`active` names the inputs that gradients are wanted for; by default all."""
        self.nodes, self.outputs, self._primitives = nodes, list(outputs), primitives
        order = ancestors(nodes, self.outputs)
        self.inputs = inputs(nodes, order)
        self._sources = [i for name, i in self.inputs.items() if active is None or name in active]
        varying = descendants(nodes, order, self.inputs.values())
        self._order = [i for i in order if i in varying and nodes[i].op != "input"]
        self._batched_binders = _batched_binders(nodes, self._order)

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
            if batched := self._batched_binders.get(i):
                if i == batched[0]:
                    self._blank.append(None)
                    every = tuple(arg for member in batched for arg in nodes[member].args)
                    self._steps.append((_together(rule, len(batched)), every, len(self._blank) - 1, []))
                rule, args = itemgetter(batched.index(i)), (len(self._blank) - 1,)
            self._steps.append((rule, args, i, [arg for arg in node.args if last_use[arg] == i]))

    @cached_property
    def calls(self) -> int:
        """About how many NumPy calls a run makes."""
        followers = {i for i, batched in self._batched_binders.items() if i != batched[0]}
        return sum(
            _CALLS_TO_JOIN if i in followers else self._primitives[self.nodes[i].op].calls(self.nodes[i])
            for i in self._order
        )

    @cached_property
    def entries(self) -> int:
        """About how many numbers a run computes for each point."""
        return sum(cost(self.nodes[i], self.nodes) for i in self._order) + 1

    def _prepared(self, position: int) -> tuple[Node, list[Shape]]:
        node = self.nodes[position]
        if type(node.param) is Body:
            node = node._replace(param=_function(node.param))
        return node, [self.nodes[arg].shape for arg in node.args]

    def run(self, given: Inputs, *, keep: bool = False) -> Tape:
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
        """For each node, last first: its position and arguments, whether it picks, whether it rounds, its slopes."""
        nodes = self.nodes
        active = descendants(nodes, self._order, self._sources)
        # Zero times NaN in an untaken branch, or times an infinite slope, must not spoil the whole gradient.
        exposed, steps = set(self.outputs), []
        for i in reversed(self._order):
            node, shapes = self._prepared(i)
            primitive = self._primitives[node.op]
            if i in exposed:
                exposed.update(node.args[:1] if node.op == "where" else node.args)
            if i not in active:
                continue
            if isinstance(primitive, Pick):
                steps.append((i, node.args, True, False, [(node.args[0], _adding_in_place(node))]))
                continue
            rules = []
            for which, arg in enumerate(node.args):
                if arg in active and (rule := primitive.slope(ON_FLOATS, node, shapes, which)):
                    if primitive.steep or (i not in exposed and primitive.rounds):
                        rule = _shielded(rule)
                    broadcast = shapes[which] != node.shape and isinstance(primitive, Entrywise)
                    rules.append((arg, _narrowed(rule, shapes[which]) if broadcast else rule))
            steps.append((i, node.args, False, primitive.rounds, rules))
        return steps

    def backward(
        self, tape: Tape, seeds: Mapping[int, Floats], *, noise: bool = False
    ) -> tuple[dict[Hashable, Floats | None], Floats]:
        """The gradient of the sum of seed times output, by input; and, if asked for, that sum's rounding noise.

        The noise is the first-order estimate, epsilon times the sum of |adjoint times value| over the nodes.
        """
        adjoints, owned = dict(seeds), set()
        total: Floats = np.zeros(())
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


def _batched_binders(nodes: Sequence[Node], order: list[int]) -> dict[int, list[int]]:
    """Binders of one function that do not wait for each other, by member. Sorts `order` to bring each together.

    One that samples its function makes a long batch by itself, and is left out.
    """
    records = {i: PRIMITIVES[nodes[i].op] for i in order if type(nodes[i].param) is Body}
    binders = {i: None for i, record in records.items() if isinstance(record, Binder) and not record.samples}
    if len(binders) < 2:
        return {}
    depth: dict[int, int] = {}
    for i in order:
        depth[i] = max((depth.get(arg, 0) for arg in nodes[i].args), default=0) + (i in binders)
    alike: dict[Hashable, list[int]] = {}
    for i in binders:
        shapes = tuple(nodes[arg].shape for arg in nodes[i].args)
        alike.setdefault((depth[i], nodes[i].op, nodes[i].param, shapes), []).append(i)
    batches = {i: batched for batched in alike.values() for i in batched}
    order.sort(key=lambda i: (depth[i], i not in batches, batches[i][0] if i in batches else 0))
    return {i: batched for i, batched in batches.items() if len(batched) > 1}


def _together(rule: Rule, count: int) -> Rule:
    """Apply `rule` to `count` runs of arguments, laid end to end along the batch while that stays in the cache."""

    def together(*args: Floats) -> list[Floats]:
        batch, width = max(arg.shape[-1] for arg in args), len(args) // count
        stride, results = width * max(1, _CACHED_POINTS // max(batch, 1)), []
        for start in range(0, len(args), stride):
            some = [spread(arg, batch) for arg in args[start : start + stride]]
            whole = rule(*(np.concatenate(some[k::width], axis=-1) for k in range(width)))
            results += list(np.moveaxis(whole.reshape(*whole.shape[:-1], len(some) // width, batch), -2, 0))
        return results

    return together


def _adding_in_place(pick: Node) -> Rule:
    """`rule(g, total)` adds the slope of a pick to `total`. A loop picks from one array T times, so no copy is made."""
    rows, repeats = Pick.rows(pick), len(set(pick.param)) < len(pick.param)

    def add(g: Floats, total: Floats) -> None:
        g, total = g.reshape(-1, g.shape[-1]), total.reshape(-1, total.shape[-1])
        if repeats:
            np.add.at(total, rows, g)  # type: ignore[arg-type]
        else:
            total[rows] += g

    return add


def _shielded(rule: Rule) -> Rule:
    """A slope that gives 0 in place of NaN or infinity."""

    def shielded(*args: Floats) -> Floats:
        part = rule(*args)
        return np.where(np.isfinite(part), part, 0.0)

    return shielded


def _narrowed(rule: Rule, shape: Shape) -> Rule:
    """Sum an adjoint over the axes along which its argument was broadcast."""

    def narrowed(*args: Floats) -> Floats:
        part = rule(*args)
        extra = part.ndim - 1 - len(shape)
        axes = (*range(extra), *(extra + k for k, n in enumerate(shape) if n == 1))
        total: Floats = np.add.reduce(part, axes)
        return total.reshape(*shape, part.shape[-1])

    return narrowed


class _FloatBody:
    """The function of a binder, ready to run on floats."""

    def __init__(self, body: Body) -> None:
        self.result, self.program = body.result, FloatProgram(body.nodes, [body.result])
        self._last: tuple[Sequence[Floats], list[Floats]] = (), []

    def __call__(self, *args: Floats) -> Floats:
        return np.asarray(self.program.run(dict(enumerate(args)))[self.result])

    def partial(self, which: int) -> Callable[..., Floats]:
        return lambda *args: self._gradients(args)[which]

    def _gradients(self, args: Sequence[Floats]) -> list[Floats]:
        """In all the arguments. The last answer is kept, since a binder asks once for each thing that it captures."""
        last_args, gradients = self._last
        if not (last_args and all(map(is_, args, last_args))):
            batch = max(arg.shape[-1] for arg in args)
            full = [np.broadcast_to(arg, (*arg.shape[:-1], batch)) for arg in args]
            tape = self.program.run(dict(enumerate(full)), keep=True)
            found, _ = self.program.backward(tape, {self.result: np.ones(batch)})
            gradients = [np.zeros(arg.shape) if (g := found.get(k)) is None else g for k, arg in enumerate(full)]
            self._last = args, gradients
        return gradients


_function = lru_cache(maxsize=256)(_FloatBody)
