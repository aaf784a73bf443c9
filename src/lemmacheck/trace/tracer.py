"""The graph under construction while a claim runs, and what is noted along the way."""

import os
import sys
import sysconfig
from array import array
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, chain, takewhile
from math import prod
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from lemmacheck.core import limits
from lemmacheck.core.exact import BALLS, cost
from lemmacheck.core.graph import REAL, Body, Kind, Node, Rational, Shape
from lemmacheck.core.primitives import PRIMITIVES, balls
from lemmacheck.core.primitives.record import Entrywise, entries, objects
from lemmacheck.core.statement import Assumption, Link
from lemmacheck.errors import TooLarge
from lemmacheck.graphs.builder import Builder
from lemmacheck.graphs.composites import COMPOSITES
from lemmacheck.trace.effects import Effects, Watched
from lemmacheck.trace.registry import Meaning
from lemmacheck.trace.rounding import Rounding
from lemmacheck.trace.source import Source

Cells = NDArray[np.int64]
"""For each entry of an array, the number by which the tracer knows it."""
STDLIB = sysconfig.get_paths()["stdlib"]
_ENGINE = (str(Path(__file__).parents[1]) + os.sep, str(Path(np.__file__).parent) + os.sep, "<")

# Work is counted in steps of about 6 microseconds, which is what a small node takes.
_WATCH_EVERY = 256
_ROUND = 0.25
"""The steps for a round of a loop, or a call."""
_MOVED = 0.02
"""The steps for an entry that is only copied."""
_CHUNK = 1 << 14
"""A longer list of entries is counted in parts."""
_FOLDED = 0.6
"""The steps for an entry that is computed exactly."""
_LARGEST_FOLD = 10_000
"""A constant that takes more scalar operations than this stays a formula, so that no single step is long."""


class NeedsSize(BaseException):
    """Python needs the values of these integer variables. Not an Exception, so that no library swallows it."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names


class Inadmissible(BaseException):
    """A hypothesis is false at these sizes, whatever the other variables are."""


@lru_cache(maxsize=1024)
def is_users(filename: str) -> bool:
    library = filename.startswith(STDLIB) and "site-packages" not in filename
    return not (library or filename.startswith(_ENGINE)) or filename.startswith("<ipython")


def is_stdlib(module: str) -> bool:
    """By where it lives, since a user's own `statistics.py` is not."""
    file = getattr(sys.modules.get(module), "__file__", None) or STDLIB
    return module.partition(".")[0] in sys.stdlib_module_names and file.startswith((STDLIB, sys.base_prefix))


@lru_cache(maxsize=1024)
def place(filename: str, line: int | None) -> str:
    return f"{os.path.basename(filename)}:{line}"


def python_number(x: fmpq) -> int | Fraction:
    return int(x.p) if x.q == 1 else balls.fraction(x)


def _spread(constant: Node, shape: Shape) -> Sequence[Rational]:
    """The entries of a constant, broadcast to a shape."""
    if constant.shape in (shape, ()):
        return tuple(constant.param * (1 if constant.shape else prod(shape)))
    return entries(np.broadcast_to(objects(constant.param, constant.shape), shape))


class Tracer(Builder):
    """Besides its position, every node owns a run of consecutive cell numbers, one for each of its entries."""

    def __init__(self, runtime: ModuleType, watch: Callable[[int], None], dropped: Collection[tuple[str, int]]) -> None:
        super().__init__()
        self.runtime = runtime
        """The module that rewritten code calls. It is passed in, because it imports all the rest of the tracer."""
        self.follow: Callable[[object], Meaning] = runtime.follow
        """Gives the exact version of a callable."""
        self.dropped = dropped
        """The text and line of hypotheses to leave out."""
        self._watch, self._watched, self._rounds = watch, 0.0, 0
        self.steps = 0.0
        self.rounding = Rounding()
        self.first_cells = array("q", [0])
        self.varying: set[int] = set()
        """The nodes that depend on a variable."""
        self.unsizable: set[int] = set()
        """The nodes that depend on a variable which is not a single integer."""
        self.closed: dict[tuple[int, ...], set[int]] = {}
        """For the variables of a binder: nodes known not to depend on them, so no walk visits them twice."""
        self.compared_nothing = False
        """`all` was applied to an empty array."""
        self.assumptions: list[Assumption] = []
        self.comparisons: dict[int, Link] = {}
        self.places: dict[int, str] = {}
        self.sizable: dict[str, tuple[int | None, int | None]] = {}
        """The integer variables that could become sizes, with the nodes of their bounds."""
        self.returned: tuple[str, int] | None = None
        self.memo: dict[object, Any] = {}
        """What was worked out about objects from outside the claim."""
        self.sources: set[Source] = set()
        """Where the functions that have run are written."""
        self.writes = 0
        self.effects = Effects()
        self.stand_ins: dict[int, object] = {}
        """By id, the objects that stand for one which the claim may also reach in another way."""
        self.saw_fraction = False
        """Some rational may be a Fraction on plain floats too."""
        self.failure: BaseException | None = None
        """An error that a `with` or a `finally` may have swallowed."""
        self.folding = True
        self.saw_state = False
        """The claim touched something that could differ on another run."""
        self.rational_steps: dict[Hashable, tuple[Any, ...]] = {}
        """Some of the latest steps on fractions, which a loop tends to take again in each round."""
        self._constants: dict[tuple[int, int], int] = {}
        self.constant(0)  # cell 0 is zero, so NumPy's own padding with zeros works on cells

    def add(
        self, op: str, args: tuple[int, ...] = (), shape: Shape = (), param: object = None, kind: Kind = REAL
    ) -> int:
        self.spend(1 + _MOVED * len(param) if type(param) is tuple else 1)
        position = super().add(op, args, shape, param, kind)
        if position + 1 == len(self.first_cells):
            self.first_cells.append(self.first_cells[-1] + (prod(shape) if shape else 1))
            if op == "input" or not self.varying.isdisjoint(args):
                self.varying.add(position)
                if op == "input" or not self.unsizable.isdisjoint(args):
                    self.unsizable.add(position)
            if position >= limits.NODES:
                raise TooLarge(f"The claim takes over {limits.NODES:,} operations. Use smaller sizes, or whole arrays.")
            self.reserve(self.first_cells[-1])
        return position

    def constant(self, value: Rational) -> int:
        """By its ratio, since a Fraction is slow to hash."""
        if (position := self._constants.get(ratio := value.as_integer_ratio())) is None:
            position = self._constants[ratio] = super().constant(value)
        else:
            self.steps += 1 + _MOVED
        return position

    @staticmethod
    def reserve(count: int) -> None:
        if count > limits.ENTRIES:
            raise TooLarge(f"The claim computes over {limits.ENTRIES:,} numbers. Use smaller sizes.")

    def spend(self, steps: float) -> None:
        """Count work, if possible before it is done."""
        self.steps += steps
        if self.steps - self._watched >= _WATCH_EVERY:
            self._watched = self.steps
            self._watch(int(self.steps))

    def moving(self, count: int) -> None:
        """Before `count` entries are copied."""
        self.reserve(count)
        self.spend(_MOVED * count)

    def tick(self) -> None:
        self._rounds += 1
        if self._rounds > limits.ROUNDS:
            raise TooLarge(f"The claim loops over {limits.ROUNDS:,} times. Use smaller sizes, or a closed form.")
        self.spend(_ROUND)

    def operation(self, op: str, args: tuple[int, ...], shape: Shape, param: object = None) -> int:
        """A node for a primitive, or a constant if that is what it comes to."""
        if op in COMPOSITES:
            return self.add(op, args, shape, param)
        nodes = self.nodes
        for arg in args:
            if nodes[arg].op != "const":
                break
        else:
            if self.folding and (value := self._fold(Node(op, args, shape, param))) is not None:
                return self.add("const", (), shape, value)
        position = self.add(op, args, shape, param)
        if PRIMITIVES[op].partial and position not in self.places:
            frame = sys._getframe(1)
            while frame.f_back and not is_users(frame.f_code.co_filename):
                frame = frame.f_back
            self.places[position] = place(frame.f_code.co_filename, frame.f_lineno)
        return position

    def _fold(self, node: Node) -> tuple[int | Fraction, ...] | None:
        args = [self.nodes[arg] for arg in node.args]
        if node.op == "pick":
            return tuple([args[0].param[i] for i in node.param])
        if node.op == "join":
            return tuple([x for arg in args for x in arg.param])
        if isinstance(node.param, Body) or (work := cost(node, self.nodes)) > _LARGEST_FOLD:
            return None
        primitive = PRIMITIVES[node.op]
        found: Iterator[balls.Number]
        with balls.precision(512), np.errstate(all="ignore"):
            if isinstance(primitive, Entrywise) and args:
                given = [_spread(arg, node.shape) for arg in args]
                found = map(BALLS.rules[node.op], *(map(balls.rational, numbers) for numbers in given))
            else:
                given = [arg.param for arg in args]
                values = [objects(map(balls.rational, arg.param), arg.shape) for arg in args]
                found = iter(entries(primitive.exactly(node, BALLS.rules)(*values)))
            # The first irrational entry ends the work.
            result = tuple(map(python_number, takewhile(lambda x: type(x) is fmpq, found)))
        self.spend(2 + _FOLDED * (len(result) if isinstance(primitive, Entrywise) else work))
        if len(result) < prod(node.shape):
            return None
        self.rounding.step(node.op, given, result)
        return result

    def cells(self, node: int) -> Cells:
        """The cell numbers of a node, in an array that is no view."""
        self.spend(0.5 + (self.first_cells[node + 1] - self.first_cells[node]) / 2000)
        cells, shape = np.arange(self.first_cells[node], self.first_cells[node + 1]), self.nodes[node].shape
        return cells if len(shape) == 1 else cells.reshape(shape).copy()

    def entry(self, cell: int) -> int:
        """The scalar node that a cell number names."""
        source = bisect_right(self.first_cells, cell) - 1
        if not self.nodes[source].shape:
            return source
        return self.operation("pick", (source,), (), (cell - self.first_cells[source],))

    def gather(self, cells: Cells) -> int:
        """The node whose entries are those that an array of cell numbers names."""
        self.reserve(cells.size)
        flat = cells.ravel().tolist()
        if not flat:
            return self.add("const", (), cells.shape, ())
        lowest, highest = (min(flat), max(flat)) if len(flat) < _CHUNK else (cells.min(), cells.max())
        source = bisect_right(self.first_cells, lowest) - 1
        if highest < self.first_cells[source + 1]:
            return self._pick(source, flat, cells.shape)
        by_source: dict[int, list[int]] = {}
        for cell in self._paced(list(dict.fromkeys(self._paced(flat)))):
            by_source.setdefault(bisect_right(self.first_cells, cell) - 1, []).append(cell)
        parts = [self._pick(source, used, None) for source, used in by_source.items()]
        starts = tuple(accumulate(map(len, by_source.values()), initial=0))
        joined = self.operation("join", tuple(parts), (starts[-1],), starts)
        order = (cell for used in by_source.values() for cell in self._paced(used))
        moved = {cell: k for k, cell in enumerate(order, self.first_cells[joined])}
        return self._pick(joined, [moved[cell] for cell in self._paced(flat)], cells.shape)

    def _paced(self, cells: list[int]) -> Iterable[int]:
        """The items of a list, with their work counted as they are taken."""
        if len(cells) <= _CHUNK:
            self.steps += _MOVED * len(cells)
            return cells
        return chain.from_iterable(self._paced_part(cells, start) for start in range(0, len(cells), _CHUNK))

    def _paced_part(self, cells: list[int], start: int) -> list[int]:
        self.spend(_MOVED * _CHUNK)
        return cells[start : start + _CHUNK]

    def _pick(self, source: int, cells: list[int], shape: Shape | None) -> int:
        """With no `shape`, any will do."""
        first, whole = self.first_cells[source], self.nodes[source].shape
        positions = tuple([cell - first for cell in self._paced(cells)])
        if shape in (None, whole) and len(cells) == prod(whole) and positions == tuple(range(len(cells))):
            return source
        if shape is None:
            shape = (len(cells),) if len(cells) > 1 else ()
        return self.operation("pick", (source,), shape, positions)

    def suppose(self, hypothesis: Assumption) -> None:
        node = self.nodes[hypothesis.node]
        if node.op == "const" and not all(node.param):
            raise Inadmissible
        self.assumptions.append(hypothesis)

    def watched(self, value: object) -> Any:
        """A value as the claim may hold it: one of Python's iterators is wrapped."""
        built_in = isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools", "_collections")
        return Watched(value, self.effects) if built_in else value


CURRENT: ContextVar[Tracer] = ContextVar("tracer")
current = CURRENT.get
