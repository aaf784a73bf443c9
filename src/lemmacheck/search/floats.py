"""Running a graph on a batch of float64 points, with gradients and an estimate of the rounding noise.

The batch is the last axis of every array. A constant's is of length one.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from operator import is_, itemgetter
from typing import Any

import numpy as np

from lemmacheck import costs
from lemmacheck.core.exact import Inputs, cost
from lemmacheck.core.graph import Body, Node, Shape, descendants
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.core.primitives.arrays import Pick, spread
from lemmacheck.core.primitives.binder import Binder
from lemmacheck.core.primitives.chance import AVERAGE
from lemmacheck.core.primitives.record import Entrywise, Floats, Primitive, Rule
from lemmacheck.search.float_graph import FloatGraph, Run
from lemmacheck.search.float_rules import (
    EPSILON,
    FLOAT_PRIMITIVES,
    ON_FLOATS,
    finite_part,
    rounding_noise,
    shared_samples,
)
from lemmacheck.search.tape.lowering import NotOnTape
from lemmacheck.search.tape.program import LANES, TapeProgram

_LONG = 1000
"""The NumPy calls of a run from which a tape repays the tenth of a second that the first one takes to start."""
_CACHED_POINTS = 4096
"""A batch of this length stays in the processor's cache."""
_CALLS_TO_JOIN = 40
"""NumPy calls that it takes to add one more binder to a batch of them."""


class FloatProgram:
    """Computes `outputs`. Call it under `np.errstate(all="ignore")`: NaN and overflow mean nothing here."""

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Iterable[int],
        active: Collection[Hashable] | None = None,
        primitives: Mapping[str, Primitive] = FLOAT_PRIMITIVES,
        *,
        repeated: bool = False,
    ) -> None:
        """`active` names the inputs that gradients are wanted for; by default all.

        A long graph whose runs will be `repeated` is put on a tape, if that is faster.
        """
        self._graph = graph = FloatGraph(nodes, outputs, active)
        self.outputs, arrays = graph.outputs, _ArrayProgram(graph, primitives)
        self.tape = _tape(graph, primitives, arrays.cost) if repeated and arrays.calls >= _LONG else None
        self._program = self.tape or arrays

    @property
    def cost(self) -> costs.Cost:
        """Of a run without `keep`, by the points."""
        return self._program.cost

    @cached_property
    def entries(self) -> int:
        """About how many numbers a run computes for each point."""
        return _entries(self._graph)

    def run(self, given: Inputs, *, keep: bool = False) -> Run:
        """The values by node: the outputs, and with `keep` all that `backward` needs."""
        return self._program.run(given, keep=keep)

    def backward(
        self, run: Run, seeds: Mapping[int, Floats], *, noise: bool = False
    ) -> tuple[dict[Hashable, Floats | None], Floats]:
        """The gradient of the sum of seed times output, by input; and, if asked for, that sum's rounding noise.

        The noise is the first-order estimate, epsilon times the sum of |adjoint times value| over the nodes.
        """
        return self._program.backward(run, seeds, noise=noise)


def _entries(graph: FloatGraph) -> int:
    return sum(cost(graph.nodes[i], graph.nodes) for i in graph.order) + 1


def _tape(graph: FloatGraph, primitives: Mapping[str, Primitive], to_beat: costs.Cost) -> TapeProgram | None:
    with suppress(NotOnTape):
        return TapeProgram(graph, primitives, most_rows=int(to_beat.of(LANES) / (LANES * costs.TAPE.each)))
    return None


class _ArrayProgram:
    """Makes a NumPy call for each node."""

    def __init__(self, graph: FloatGraph, primitives: Mapping[str, Primitive]) -> None:
        self.graph, self.nodes, self._primitives, self._order = graph, graph.nodes, primitives, graph.order.copy()
        self._batched_binders = _batched_binders(self.nodes, self._order)

    @cached_property
    def _forward(self) -> tuple[list[Any], list[tuple[Rule, tuple[int, ...], int, list[int]]]]:
        """The values before a run; and for each step its rule, arguments and position, and the values it uses up."""
        nodes, graph, steps = self.nodes, self.graph, []
        blank: list[Any] = [None] * (max(graph.outputs, default=-1) + 1)
        for position, value in graph.constants.items():
            blank[position] = value
        last_use = {arg: i for i in self._order for arg in nodes[i].args} | dict.fromkeys(graph.outputs, -1)
        for i in self._order:
            node, shapes = self._prepared(i)
            rule, args = self._primitives[node.op].on_floats(node, shapes), node.args
            if batched := self._batched_binders.get(i):
                if i == batched[0]:
                    blank.append(None)
                    every = tuple(arg for member in batched for arg in nodes[member].args)
                    steps.append((_together(rule, len(batched)), every, len(blank) - 1, list[int]()))
                rule, args = itemgetter(batched.index(i)), (len(blank) - 1,)
            steps.append((rule, args, i, [arg for arg in node.args if last_use[arg] == i]))
        return blank, steps

    @cached_property
    def calls(self) -> int:
        """About how many NumPy calls a run makes."""
        followers = {i for i, batched in self._batched_binders.items() if i != batched[0]}
        return sum(
            _CALLS_TO_JOIN if i in followers else self._primitives[self.nodes[i].op].calls(self.nodes[i])
            for i in self._order
        )

    @cached_property
    def cost(self) -> costs.Cost:
        averaged = [self.nodes[i].param for i in self._order if self.nodes[i].op == AVERAGE.name]
        runs = [float_body(body).program.cost for body in averaged]
        fixed, each = sum(run.fixed for run in runs), sum(run.each * shared_samples(run) for run in runs)
        return costs.Cost(costs.BATCH.of(self.calls) + fixed, costs.POINT.of(_entries(self.graph)) + each)

    def _prepared(self, position: int) -> tuple[Node, list[Shape]]:
        node = self.nodes[position]
        if type(node.param) is Body:
            node = node._replace(param=float_body(node.param))
        return node, [self.nodes[arg].shape for arg in node.args]

    def run(self, given: Inputs, *, keep: bool = False) -> Run:
        blank, steps = self._forward
        run = blank.copy()
        for name, position in self.graph.inputs.items():
            run[position] = given[name]
        for rule, args, position, dead in steps:
            if len(args) == 2:
                run[position] = rule(run[args[0]], run[args[1]])
            elif len(args) == 1:
                run[position] = rule(run[args[0]])
            else:
                run[position] = rule(*[run[arg] for arg in args])
            if not keep:
                for arg in dead:
                    run[arg] = None
        return run

    @cached_property
    def _reverse(self) -> list[tuple[int, tuple[int, ...], bool, bool, list[tuple[int, Rule]]]]:
        """For each node, last first: its position and arguments, whether it picks, whether it rounds, its slopes."""
        nodes = self.nodes
        active = descendants(nodes, self._order, self.graph.sources)
        # Zero times NaN in an untaken branch, or times an infinite slope, must not spoil the whole gradient.
        exposed, steps = set(self.graph.outputs), []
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
        self, run: Run, seeds: Mapping[int, Floats], *, noise: bool = False
    ) -> tuple[dict[Hashable, Floats | None], Floats]:
        adjoints, owned = dict(seeds), set()
        total: Floats = np.zeros(())
        for position, args, picks, rounds, rules in self._reverse:
            if (g := adjoints.pop(position, None)) is None:
                continue
            out = run[position]
            if noise and rounds:
                error = rounding_noise(out, g)
                total = total + (error if error.ndim == 1 else error.reshape(-1, error.shape[-1]).sum(axis=0))
            if picks:
                source = args[0]
                if source not in owned:
                    owned.add(source)
                    adjoints[source] = np.add(np.zeros(run[source].shape), adjoints.get(source, 0.0), order="C")
                rules[0][1](g, adjoints[source])
                continue
            values = [run[arg] for arg in args]
            for arg, rule in rules:
                part = rule(g, out, *values)
                if arg in owned:
                    adjoints[arg] += part
                else:
                    adjoints[arg] = adjoints[arg] + part if arg in adjoints else part
        return {name: adjoints.get(i) for name, i in self.graph.inputs.items()}, total * EPSILON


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
    return lambda *args: finite_part(rule(*args))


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
        self.body, self.result = body, body.result
        self.program = FloatProgram(body.nodes, [body.result], repeated=True)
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
            run = self.program.run(dict(enumerate(full)), keep=True)
            found, _ = self.program.backward(run, {self.result: np.ones(batch)})
            gradients = [np.zeros(arg.shape) if (g := found.get(k)) is None else g for k, arg in enumerate(full)]
            self._last = args, gradients
        return gradients


float_body = lru_cache(maxsize=256)(_FloatBody)
