"""Relations as numbers to minimise: a margin is negative where its relation is false."""

from fractions import Fraction

from lemmacheck.search.algebra import Algebra

_COUNTERPART = {"and": "min", "or": "either", "all": "least", "any": "largest"}
_MOVES = ("pick", "join")
_TINY = Fraction(1, 2**1020)


def _parts(graph: Algebra, node: int) -> tuple[int, ...]:
    """The relations that a relation is made of."""
    op, args, *_ = graph.nodes[node]
    if op in (*_COUNTERPART, *_MOVES, "not"):
        return args
    return args[1:] if op == "where" else args[:1] if op == "take" else ()


def margins(graph: Algebra, relations: list[int], floor: int) -> list[int]:
    """A comparison's margin is the gap of its sides over their size plus `floor`."""
    needed, pending = set(), list(relations)
    while pending:
        if (node := pending.pop()) not in needed:
            needed.add(node)
            pending += _parts(graph, node)
    found: dict[int, int] = {}
    for node in sorted(needed):
        op, args, shape, param, *_ = graph.nodes[node]
        if op in ("le", "lt", "eq"):
            gap = _gap(graph, args[0], args[1], floor)
            strict = graph.op("sub", gap, graph.number(_TINY))
            found[node] = {"le": gap, "lt": strict, "eq": graph.op("neg", graph.op("abs", gap))}[op]
        elif op == "not":
            found[node] = graph.op("sub", graph.number(-_TINY), found[args[0]])
        elif parts := _parts(graph, node):
            inner = tuple(found[arg] if arg in parts and (op != "where" or k) else arg for k, arg in enumerate(args))
            found[node] = graph.add(_COUNTERPART.get(op, op), inner, shape, param)
        else:
            found[node] = graph.op("sub", graph.op("add", node, node), graph.number(1))
    return [found[node] for node in relations]


def _gap(graph: Algebra, a: int, b: int, floor: int) -> int:
    """Against zero a relative gap is always 1 or -1, so there the size comes from the terms of the other side."""
    if graph.value(a) == 0 or graph.value(b) == 0:
        floor = graph.op("add", floor, _magnitude(graph, a if graph.value(b) == 0 else b, 4))
    return graph.op("gap", a, b, floor)


def _magnitude(graph: Algebra, node: int, depth: int, *, whole: bool = True) -> int:
    op, args, shape, param, *_ = graph.nodes[node]
    if depth and op in ("add", "sub"):
        return graph.op("add", *(_magnitude(graph, arg, depth - 1, whole=False) for arg in args))
    if depth and op in ("neg", "abs", "guard"):
        return _magnitude(graph, args[-1], depth, whole=whole)
    if depth and op == "sum":
        return graph.add("sum", (_magnitude(graph, args[0], depth - 1, whole=False),), shape, param)
    if op == "pick" and graph.nodes[args[0]].op == "eigenvalues":
        return graph.add("sum", (graph.op("abs", args[0]),), (), 0)
    return graph.number(1) if whole else graph.op("abs", node)
