"""Python as people write it is read as Python runs it, or is refused with its line and a remedy."""

import bisect
import copy
import functools
import heapq
import inspect
import itertools
import math
import numbers
import operator
import re
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

from lemmacheck import ClaimError, assume, ball, check, expect, forall, integers, reals, root
from lemmacheck.core.primitives import PRIMITIVES
from lemmacheck.graphs.values import settled, to_floats
from lemmacheck.trace.reader import Reader

POINTS = [([1, -2, 3], 1, 0), ([2, 2, -1], -3, 2), ([6, 1, 1], 2, 1), ([-1, 0, 5], 5, 1)]
"""In quarters, so that floats hold them exactly. They include ties."""
READ, REFUSED = [], []


def claim_of(program):
    @forall(x=reals(shape=(3,)), s=reals(), i=integers(ge=0, le=2))
    def claim(x, s, i):
        return np.asarray(program(x, s, i)) == s

    return claim


def read(program):
    READ.append(program)
    return program


def refused(remedy):
    """The line that the error must name is marked `# here`."""
    return lambda program: REFUSED.append(pytest.param(program, remedy, id=program.__name__)) or program


# Aliases and views


@read
def views_see_writes(x, s, i):
    tail, alias, twin = x[1:], x, x.copy()
    tail *= 2
    alias[0] = s
    x[::-1][0] += 1
    return np.concatenate([x, tail, twin])


@read
def every_in_place_operator_overwrites(x, s, i):
    y = x + 3
    alias = y
    y **= 2
    y -= s
    y %= 5
    y //= 0.25
    y @= np.eye(3) * 2
    return alias


@read
def a_history_of_one_array_holds_its_last_value(x, s, i):
    aliases, copies = [], []
    for _ in range(3):
        x += s
        aliases.append(x)
        copies.append(np.array(x))
    return [aliases, copies]


@read
def a_helper_changes_its_argument(x, s, i):
    def normalise(w):
        w /= np.abs(w).sum()

    normalise(np.asarray(x))
    return x


@read
def rows_are_views(x, s, i):
    A = np.outer(x, x + 1)
    A[0], A[1] = A[1], A[0]
    for row in A.T:
        row += s
    np.fill_diagonal(A, [1, 2])
    return A


@read
def overlapping_writes(x, s, i):
    x[1:] = x[:-1] + x[1:]
    x[np.argsort(-x, kind="stable")] = x
    x[[0, 0, 1]] += 1
    np.add.at(x, [i, i, 0], s)
    return x


@read
def a_list_of_one_row_three_times(x, s, i):
    rows = [[0] * 2] * 3
    rows[0][1] = s
    arrays = [np.zeros(2)] * 3
    arrays[1] += s
    return [rows, arrays]


@read
def copies(x, s, i):
    state = {"w": x}
    shallow, deep = copy.copy(state), copy.deepcopy(state)
    x *= s
    return [shallow["w"], deep["w"]]


@refused("copy")
def a_chosen_array_is_written_to_under_its_own_name(x, s, i):
    y = x + 1
    chosen = x * 2 if s > 0 else y
    y += 1
    return chosen + 0  # here


@refused("copy")
def a_write_through_a_chosen_array(x, s, i):
    y = x + 1
    chosen = x if s > 0 else y
    chosen += 1  # here
    return x


@refused("np.where")
def a_chosen_list_is_changed(x, s, i):
    wins, losses = [0], [0]
    (wins if s > 0 else losses)[0] = 1  # here
    return wins


@refused("copy")
def the_least_array_is_changed_later(x, s, i):
    y = x * s
    least = min([x, y], key=np.sum)
    y += 1
    return least + 0  # here


@refused("A\\[i, j\\]")
def a_write_through_a_row_chosen_by_a_variable(x, s, i):
    A = np.zeros((3, 3))
    A[np.argmin(x)][0] = 1  # here
    return A


# Indices and masks


@read
def variable_indices(x, s, i):
    A, j = np.outer(x, [1, 2, 3]), np.argmin(x)
    A[i, j] += s
    A[1, j] = 7
    A[j] *= 2
    A[:, i] = x
    counts = [0, 0, 0]
    counts[j] += 1
    return np.r_[A.ravel(), A[i, j], A[2, j], A[j, -1], A[-1 - j], A[:i, 0].sum(), counts, [5, 6][int(s > 0)]]


@read
def masks(x, s, i):
    y, m = x.copy(), x > 0
    y[m] = np.log(x[m]) * s
    y[~m] -= 1
    y[y > 0] *= y[y > 0]
    reduced = [x[m].sum(), np.mean(x[m] ** 2), x[m].min(), max(-x[m]), len(x[m]), x[m] @ y[m], x[m].std()]
    return np.r_[y, reduced, np.all(x[m] > 0.3), (x[x > 9] < 0).any(), x[np.arange(3) != i].sum()]


@read
def infinity_keeps_entries_out(x, s, i):
    ratios = np.where(x > 0, 1 / x, np.inf)
    best = np.inf
    for entry in x:
        best = min(best, entry if entry > 0 else np.inf)
    none = np.where(x > 9, x, np.inf).min()
    capped = [min(ratios.min(), 9), min(1, none, s), min(9, best), min(9, min(v if v > 0 else np.inf for v in x))]
    return [*capped, ratios.argmin(), max(-9, np.max(np.where(x < 1, x, -np.inf))), none > 5]


@refused("np.where")
def selections_by_different_masks(x, s, i):
    return np.sum(x[x > 0] * x[x > s])  # here


@refused("np.where")
def the_first_of_a_selection(x, s, i):
    return x[x > 0][0]  # here


@refused("cap it first")
def arithmetic_on_what_may_be_infinite(x, s, i):
    return min(1, 0.99 * np.where(x > 0, x, np.inf).min())  # here


@refused("finite value")
def sorting_infinities(x, s, i):
    return np.sort(np.where(x > 0, x, np.inf))[0]  # here


# Conditions


@read
def conditions(x, s, i):
    a, b = (s, 1) if s > 0 else (2, s)
    c, d = [s, 1] if x[0] > 0 else [2, s]
    return [a, b, c, d, s > 0 and x[0], x[1] or s, not s, 0 < s <= x[0] < 2, s if i == 1 else -s, 1 / i if i else 0]


@read
def a_branch_may_change_what_it_makes(x, s, i):
    def table():
        out, rows = np.zeros(2), []
        out[1] = s
        out += 1
        rows.append(out.sum())
        return rows[0] + Learner(3).step(x)

    return table() if s > 0 else 0


@read
def membership(x, s, i):
    return [i in (0, 2), s not in [0.25, 7], s in x, i in range(1, 3), 0.5 in {0.5}, [3, 1, 2].index(i + 1), s is None]


@read
def a_truth_beside_an_array_of_truths(x, s, i):
    return np.r_[np.all(x > 0 if s > 0 else True), np.any(s > 1 or s < 0 or x > 1), (s > 0 and x > 0) * x]


@refused("np.where")
def counting_a_truth_or_an_array_of_truths(x, s, i):
    return np.sum(s > 0 or x > 0)  # here


@read
def filters_inside_reductions(x, s, i):
    entropy = sum(-p * np.log(p) for p in x if p > 0)
    pairs = sum([a * b for a in x for b in x if a > s if b > 0])
    others = sum(x[j] for j in range(3) if j != i)
    return [entropy, pairs, others, all(p > 0.3 for p in x if p > 0), any(p > 0 for p in x if p < s)]


@refused("np.where")
def a_list_whose_length_varies(x, s, i):
    return len([p for p in x if p > 0])  # here


@refused("np.where")
def an_if_statement(x, s, i):
    if s > 0:  # here
        return 1
    return 0


@refused("under a condition")
def an_append_under_a_condition(x, s, i):
    kept = []
    s > 0 and kept.append(s)  # here
    return len(kept)


@refused("under a condition")
def a_rotation_under_a_condition(x, s, i):
    queue = deque([1, 2])
    s > 0 and queue.rotate()  # here
    return queue[0]


@refused("under a condition")
def a_write_through_a_view_under_a_condition(x, s, i):
    def bump():
        view = np.atleast_1d(x)[:]
        view += 1  # here

    s > 0 and bump()
    return x


@refused("under a condition")
def a_nonlocal_under_a_condition(x, s, i):
    count = 0

    def bump():
        nonlocal count  # here
        count += 1

    s > 0 and bump()
    return count


@refused("under a condition")
def an_iterator_is_used_up_under_a_condition(x, s, i):
    rest = iter([1, 2, 3])
    first = sum(rest) if s > 0 else 0
    return first + sum(rest)  # here


@refused("assume\\(~a")
def a_hypothesis_under_a_condition(x, s, i):
    s > 0 and assume(s < 1)  # here
    return s


@refused("any number of times")
def a_function_of_a_root_that_counts_its_calls(x, s, i):
    calls = []
    return root(lambda t: calls.append(t) or t - s, -9, 9)  # here


@refused("Use ==")
def identity_of_numbers(x, s, i):
    return (s > 0) is True  # here


@refused("np.where")
def the_index_of_a_variable_in_a_list(x, s, i):
    return list(x).index(max(x))  # here


@refused("np.where")
def a_loop_until_convergence(x, s, i):
    while s > 0.1:  # here
        s /= 2
    return s


@refused("np.where")
def an_exception_handler(x, s, i):
    try:  # here
        return 1 / s
    except ZeroDivisionError:
        return 0


# Functions, closures and classes


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **options):
        return function(*args, **options) * 0.2 * 10

    return wrapper


@doubled
def third(x, share=1 / 3, *, shift=0.1):
    return x * share + shift


@functools.cache
def harmonic(n):
    return 0 if n == 0 else harmonic(n - 1) + 1 / n


class Learner:
    rate = 0.3

    def __init__(self, K):
        self.w = np.ones(K) / K

    @property
    def top(self):
        return self.w.max()

    @classmethod
    def pair(cls):
        return cls(3), cls(3)

    @staticmethod
    def weights(loss, rate):
        return np.exp(-rate * loss)

    def step(self, loss):
        self.w *= self.weights(loss, self.rate)
        return self.top

    def __getitem__(self, arm):
        return self.w[arm] / 3

    def __add__(self, other):
        return self.w * 0.1 + other.w


class Mixed(Learner):
    def __init__(self, K, share=0.1):
        super().__init__(K)
        self.share = share

    def step(self, loss):
        return super().step(loss) * (1 - self.share) if loss[0] > 0 else 0


@dataclass
class State:
    total: float = 0.1
    w: np.ndarray = field(default_factory=lambda: np.ones(3) / 3)

    def __post_init__(self):
        self.total += 1 / 3


class Pair(NamedTuple):
    a: float
    b: float

    def mean(self):
        return (self.a + self.b) * 0.5


Plain = namedtuple("Plain", "a b")
rate = 0.7
truncated = np.vectorize(lambda t: t * 3.5, otypes=[int])


@read
def helpers(x, s, i):
    halve = functools.partial(operator.mul, 0.5)

    @doubled
    def inner(t):
        return t / 3

    @functools.lru_cache
    def remembered(t):
        return t / 7

    return np.r_[
        third(x), third(s, shift=1), harmonic(i + 3), list(map(halve, x)), truncated(x), inner(s), remembered(s)
    ]


@read
def closures_bind_late(x, s, i):
    late = [lambda: k * s for k in range(3)]  # noqa: B023
    early = [lambda k=k: k * s for k in range(3)]
    return [f() for f in late + early]


@read
def a_global_shares_its_name_with_an_inner_local(x, s, i):
    return [rate * s, (lambda rate: rate * 2)(s), sum(rate for rate in [rate, 1])]


@read
def classes(x, s, i):
    first, second = Learner.pair()
    state = State()
    state.w[i] += s
    tops = [first.step(x), first[i], isinstance(first, Learner), Pair(s, 1).mean(), Plain(s, 2).b]
    return np.r_[tops, first + second, state.w, replace(state, total=s).total]


@read
def a_subclass(x, s, i):
    learner = Mixed(3)
    return Learner.step(learner, x) + learner.share


@read
def a_class_inside(x, s, i):
    @dataclass
    class Tally:
        rate: float = 0.25

        def scaled(self, t):
            return self.rate * t * rate

    return Tally().scaled(s)


@read
def generators(x, s, i):
    def iterates(w):
        while True:
            w = w * 0.5 + s
            yield w

    totals = defaultdict(float)
    for k, w in zip(itertools.cycle("ab"), itertools.islice(iterates(x), 3)):
        totals[f"total {k}"] += w.sum()
    return [*totals.values(), functools.reduce(max, x), *itertools.accumulate(reversed(x)), f"{i + 0:d}" == "1"]


@read
def keys_and_ties(x, s, i):
    pairs = list(enumerate(x))
    arm, value = max(pairs, key=operator.itemgetter(1))
    ranked = sorted(pairs, key=lambda pair: abs(pair[1]), reverse=True)
    pairs.sort(key=lambda pair: -pair[1])
    joined = pairs[0] + ranked[0] + ranked[1]
    return [x[arm], value, min(range(3), key=x.__getitem__), *joined, x[ranked[2][0]], *sorted(x), max(x, key=abs)]


@read
def the_library_on_constants(x, s, i):
    heap = [0.3, 0.1, 0.2]
    heapq.heapify(heap)
    return [heapq.heappop(heap), bisect.bisect([0.1, 0.5], 0.3), {0.5: 4}[1 / 2], round(2.5), 7 // -2, -7 % 3]


# Kinds of number


@read
def integer_arrays(x, s, i):
    n = np.array([1, 2, 3])
    n *= 2
    return np.r_[
        np.full_like(n, 0.5),
        (3 * x).astype(int),
        n // 4,
        n / 4,
        np.full_like(n**i, 0.5),
        np.zeros_like(x) + s,
        int(-s * 3),
    ]


@refused("dtype=float")
def a_real_in_an_integer_array(x, s, i):
    w = np.array([0, 0, 0])
    w[0] = s  # here
    return w


@refused("dtype=float")
def dividing_an_integer_array_in_place(x, s, i):
    w = np.arange(3)
    w /= 2  # here
    return w


@refused("Use float or int")
def single_precision(x, s, i):
    return x.astype(np.float32)  # here


@refused("1 \\* a")
def adding_masks(x, s, i):
    return (x > 0) + (x > s)  # here


@refused("parentheses")
def a_relation_without_parentheses(x, s, i):
    return s > 0 & s < 1  # here


@refused("Leave it out")
def an_output_argument(x, s, i):
    return np.exp(x, out=x)  # here


@refused("vocabulary")
def a_library_that_rounds(x, s, i):
    return optimize.brentq(math.cos, 0, 2)  # here


@refused("eigvalsh")
def general_eigenvalues(x, s, i):
    return np.linalg.eigvals(np.outer(x, x))  # here


@refused("not a number")
def a_number_rounded_through_text(x, s, i):
    return float(f"{1 / 3:.3f}")  # here


@refused("expect")
def seeded_randomness(x, s, i):
    return np.random.default_rng(0).random()  # here


# Single numbers


@read
def truths_of_pythons_own_count(x, s, i):
    own = float(s)
    return [(own > 0) + (i > 0), (math.exp(x[0]) > 1) + (not s), sum(x > 0), 1 * (x[0] > 0) + (x[1] > 0)]


@refused("1 \\* a")
def adding_entries_of_a_mask(x, s, i):
    return (x[0] > 0) + (i > 0)  # here


@refused("1 \\* a")
def adding_entries_of_a_constant_mask(x, s, i):
    first, second = np.arange(2) < 5
    return first + second  # here


@read
def an_array_of_shape_nothing_is_overwritten(x, s, i):
    total, picked, number = np.zeros(()), np.where(s > 0, s, 1), x[0]
    aliases, kept = [total, np.asarray(picked), number], total.copy()
    total += s
    picked *= 2
    number += 1
    return [*aliases, kept]


@refused("copy")
def a_write_through_a_view_of_shape_nothing(x, s, i):
    first = x[..., 0]
    first += 1  # here
    return x


@read
def questions_of_type(x, s, i):
    return [
        *(isinstance(value, int | float) for value in (0.5, s, x[0], i, x, max(0, s))),
        *(np.isscalar(value) for value in (s, np.asarray(s), "a", [s])),
        isinstance(np.arange(3)[1], numbers.Integral),
        hasattr(x, "__len__"),
        hasattr(x[0], "__len__"),
        (i + 3).bit_length(),
    ]


@refused("could be either")
def the_type_of_an_entry(x, s, i):
    return isinstance(np.arange(3)[1], int)  # here


@refused("could be either")
def a_type_that_varies(x, s, i):
    return isinstance(max(0, s), float)  # here


@refused("max\\(0.0, x\\)")
def vectorize_may_begin_with_an_integer(x, s, i):
    return np.vectorize(lambda t: t if t > 0 else 0)(x)  # here


@read
def guards_of_what_has_a_value(x, s, i):
    return np.r_[np.isfinite(1 / (1 + np.exp(x))), np.fmax(np.sqrt(x**2 + 1) / 3, s), math.isnan(np.log(i + 1))]


@refused("np.where\\(p > 0")
def a_guard_of_what_may_have_no_value(x, s, i):
    return np.where(np.isnan(np.log(x)), 0, x)  # here


@refused("test for NaN")
def a_comparison_with_itself(x, s, i):
    terms = x * np.log(x)
    return np.where(terms != terms, 0, terms)  # here


@refused("np.maximum")
def fmax_of_what_may_have_no_value(x, s, i):
    return np.fmax.reduce(np.sqrt(x))  # here


# Text


@read
def text_from_integers(x, s, i):
    texts = [format(i + 5, "b"), "{:03d}".format(i), "%d%s" % (i, i), str([i, "a"]), "-".join(map(str, range(i)))]  # noqa: UP031, UP032
    return [len(text) + text.count("1") for text in [*texts, f"{i!r:>{i + 2}}", str.format("{k}", k=i)]]


@read
def text_from_real_numbers_may_be_printed(x, s, i):
    line = f"{s:.2f} " + str(x)
    line += ", ".join(f"{t}" for t in x) + "%g" % s  # noqa: UP031
    print(line, x[x > 0], end="")
    return s


@refused("only be printed")
def text_from_a_decimal_as_a_key(x, s, i):
    return {"0.5": 1}.get(str(0.5), 0)  # here


@refused("only be printed")
def text_from_variables_is_compared(x, s, i):
    return f"{x[0]}" == f"{x[1]}"  # here


@refused("only be printed")
def text_from_an_object(x, s, i):
    return len("%s" % (Pair(s, 1),))  # here  # noqa: UP031


# Generators that stop early


@read
def a_generator_may_change_what_is_its_own(x, s, i):
    def sums():
        w, seen = x.copy(), sorted([1, 2])
        for _ in range(3):
            tail = w[1:]
            tail *= s
            seen.append(1)
            yield w.sum() + len(seen)

    return [any(t > 4 for t in sums()), all((d := t - s) > 0 and d < 1 for t in x)]


@read
def a_helper_that_ends_with_all_may_change_what_it_made(x, s, i):
    def stays_low(loss):
        learner = Learner(3)
        return all(learner.step(loss) < 0.4 for _ in range(3))

    return [stays_low(x), stays_low(x * s)]


@refused("Give them a list")
def a_helper_that_ends_with_all_and_has_shared_what_it_made(x, s, i):
    shared = []

    def positive():
        shared.append(seen := [])
        return all(seen.append(t) or t > 0 for t in x)  # here

    return positive() + len(shared[0])


@refused("Give them a list")
def any_with_an_effect(x, s, i):
    seen = []
    any(seen.append(t) or t > 0 for t in x)  # here
    return len(seen)


@refused("Give them a list")
def any_that_keeps_its_witness(x, s, i):
    any((witness := t) > 0 for t in x)  # here
    return witness


@refused("Give them a list")
def an_iterator_is_used_after_all(x, s, i):
    rest = iter(x)
    all(t > 0 for t in rest)
    return next(rest, 0)  # here


# Objects from inside and outside


@dataclass(frozen=True, order=True)
class Score:
    wins: int
    share: float = 0.1


class Vector(NamedTuple):
    a: float
    b: float

    def __mul__(self, t):
        return self.a * t + self.b


class Base:
    __step = 0.5
    kinds = []  # noqa: RUF012

    def __init_subclass__(cls):
        Base.kinds.append(cls)

    def __init__(self):
        self.__rate = 1

    @property
    def rate(self):
        return self.__rate * self.__step / 3


class Child(Base):
    def __init__(self):
        super().__init__()
        self.__rate = 2

    @property
    def rate(self):
        return super().rate + self.__rate


START, CORNER = Score(0, 0.3), Pair(0, 1)


@read
def dataclasses_and_named_tuples(x, s, i):
    mine = Score(i, 0.3)
    equal = [mine == START, START != mine, mine in {START}, mine > START, replace(START, wins=i) == mine]
    return [*equal, isinstance(START, mine.__class__), Pair(s, 1) == CORNER, Vector(1, 2) * s, Score(1).share]


@read
def private_names(x, s, i):
    return [Child().rate * s, len(Base.kinds)]


@refused("np.where")
def a_default_dict_grows_under_a_condition(x, s, i):
    counts = defaultdict(int)
    first = counts[0] if s > 0 else 0  # here
    return first + len(counts)


@refused("np.where")
def an_error_that_is_swallowed(x, s, i):
    class Quiet:
        def __enter__(self):
            return self

        def __exit__(self, *_):
            return True

    with Quiet():
        if s > 0:  # here
            return 1
    return 0


@refused("Compare the values")
def identity_of_a_chosen_array(x, s, i):
    return (x if s > 0 else x + 1) is x  # here


@functools.lru_cache
def uniform(t):
    return np.ones(2) / 2


@read
def a_cache_remembers(x, s, i):
    w = x.copy()

    @functools.cache
    def entry(key, *, shift):
        return w[key[0]] + shift

    @functools.cache
    def value(t, left):
        return t * s if not left else max(value(t + 1, left - 1), value(t / 2, left - 1))

    before = entry((0,), shift=1)
    w += 1
    return [before, entry((0,), shift=1), uniform(s) is uniform(s), value(s, 2)]


@refused("Take the cache off")
def a_cache_that_hits_at_some_points(x, s, i):
    w = x.copy()
    shifted = functools.cache(lambda t: w[0] + t)
    shifted(x[0])
    w += 1
    return shifted(x[1])  # here


@refused("from a cache")
def a_cached_array_is_changed(x, s, i):
    w = uniform(s)
    w *= 2  # here
    return w


# Draws


@read
def draws_under_a_condition(x, s, i):
    gains = np.maximum(x - s, 0)

    def run(rng):
        arm = rng.choice(3, p=gains / gains.sum()) if gains.sum() > 0 else rng.integers(3)
        return x[arm] + any(t <= 0 or rng.choice(2, p=[1 / (1 + t), t / (1 + t)]) for t in x)

    return expect(run)


@refused("afresh")
def a_run_that_keeps_state_on_a_later_path(x, s, i):
    pulls = [0]

    def run(rng):
        pulls[0] += rng.choice(2)
        return pulls[0]

    return expect(run)  # here


@refused("any number of times")
def a_draw_in_the_function_of_a_root(x, s, i):
    return expect(lambda rng: root(lambda t: t - rng.choice(2), -9, 9))  # here


# Libraries


@refused('order="C"')
def the_order_of_memory(x, s, i):
    return np.ravel(np.outer(x, x).T, order="K")  # here


@refused("loop")
def a_fold_of_powers(x, s, i):
    return np.power.reduce(x)  # here


@refused("scipy.special.gammaincc is not")
def a_special_function_is_named(x, s, i):
    return special.gammaincc(1, s)  # here


@refused("scipy.stats.binom.sf is not")
def a_method_of_a_law_is_named(x, s, i):
    return stats.binom.sf(1, 3, s)  # here


@pytest.mark.parametrize("program", READ)
def test_it_is_read_as_python_runs_it(program):
    reader = Reader(claim_of(program))
    for x, s, i in POINTS:
        point = {"x": [Fraction(n, 4) for n in x], "s": Fraction(s, 4), "i": i}
        statement = reader.at(point)
        (ours,) = settled(statement.nodes, [statement.links[0].sides[0].node], point)
        with np.errstate(all="ignore"):
            expected = np.asarray(program(np.array(x) / 4, np.float64(s / 4), i), dtype=float)
        np.testing.assert_allclose(to_floats(ours), expected, rtol=1e-12, atol=1e-15, strict=True)


@pytest.mark.parametrize(("program", "remedy"), REFUSED)
def test_it_is_refused_with_its_line_and_a_remedy(program, remedy):
    lines, first = inspect.getsourcelines(program)
    line = first + next(k for k, text in enumerate(lines) if "# here" in text)
    with pytest.raises(ClaimError, match=re.compile(rf"^test_tracing.py:{line}: .*{remedy}", re.DOTALL)):
        check(claim_of(program))


@pytest.mark.parametrize(
    "identity",
    [
        lambda x: third(x) == 2 * x / 3 + 0.2,
        lambda x: harmonic(3) * 6 * x == 11 * x,
        lambda x: Learner(3)[0] * 9 * Learner.rate * x == 0.3 * x,
        lambda x: (State().total - 0.1) * x == State().w[0] * x,
        lambda x: (Mixed(10) + Learner(10))[0] * x == 0.11 * x,
    ],
)
def test_nothing_is_rounded_in_helpers_and_classes(identity):
    assert forall(x=reals())(identity)(x=7).outcome == "holds"


def test_a_selection_may_be_the_conclusion_or_a_hypothesis():
    @forall(x=reals(shape=(2,)))
    def claim(x):
        assume(x[x < 0] < -1)
        return np.log(x[x > 0]) <= 0

    outcomes = [claim(x=x).outcome for x in ([-2, 1], [-2, 2], [-0.5, 1], [0, 0])]
    assert outcomes == ["holds", "violated", "inadmissible", "holds"]


def test_a_generator_that_ends_the_claim_may_have_effects():
    @forall(x=reals(shape=(2,)))
    def claim(x):
        learner = Learner(2)
        return all(learner.step(x) <= 0.5 for _ in range(3))

    assert [claim(x=x).outcome for x in ([1, 1], [1, -1])] == ["holds", "violated"]


def test_a_hypothesis_may_ask_for_a_value():
    @forall(x=reals(shape=(2,)))
    def claim(x):
        assume(np.all(np.isfinite(np.log(x))))
        return np.isfinite(1 / (x - 1)).all()

    assert [claim(x=x).outcome for x in ([2, 2], [0, 2], [1, 2])] == ["holds", "inadmissible", "undefined"]


def test_no_rows_of_a_ball():
    @forall(n=integers(ge=0, le=3), X=lambda n: ball(2, shape=(n,)))
    def claim(n, X):
        return np.sum(X**2) == n

    assert claim(n=0, X=[]).outcome == "holds"


def test_an_unknown_option_of_a_domain_is_named():
    with pytest.raises(
        ClaimError, match=r": reals\(...\): got an unexpected keyword argument 'min'. It takes ge=,.*=.$"
    ):
        check(forall(x=reals(min=0))(lambda x: x >= 0))


def test_a_fault_of_ours_is_not_blamed_on_the_claim(monkeypatch):
    monkeypatch.delitem(PRIMITIVES, "exp")
    with pytest.raises(ClaimError, match="The fault is lemmacheck's") as caught:
        Reader(forall(x=reals())(lambda x: np.exp(x) > 0)).read({})
    assert isinstance(caught.value.__cause__, KeyError)


def test_the_least_of_no_entries_has_no_value():
    @forall(x=reals(shape=(2,)))
    def claim(x):
        return x[x > 0].min() >= 0

    assert claim(x=[-1, -1]).outcome == "undefined"
