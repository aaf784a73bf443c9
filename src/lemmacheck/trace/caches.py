"""`functools.cache` and `lru_cache`, for one run of a claim."""

from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from fractions import Fraction
from types import FunctionType
from typing import Any

import numpy as np

from lemmacheck.errors import ClaimError
from lemmacheck.trace.captured import read_only
from lemmacheck.trace.contents import captured, held, parts, same
from lemmacheck.trace.recompile import is_exact
from lemmacheck.trace.tracer import current
from lemmacheck.trace.value import Traced, plain


class Cache:
    """Calls with the same formulas for arguments share their result, which no one may change.

    Python's cache may hit or miss otherwise: variables may be equal, entries are evicted, and a branch may not run.
    That makes no difference as long as nothing that the function reads has changed, and is refused if it has.
    """

    def __init__(self, wrapper: Any) -> None:
        self._original, self._room = wrapper.__wrapped__, wrapper.cache_info().maxsize
        self._wrapper, self._was_filled = wrapper, wrapper.cache_info().currsize > 0
        self._function: Callable[..., Any] = current().follow(self._original)
        self._results: dict[object, object] = {}
        self._may_differ = False
        self._first_state: list[object] | None = None

    def call(self, *args: object, **options: object) -> Any:
        tracer, key = current(), self._key((args, tuple(options.items())))
        self._may_differ |= bool(tracer.effects.branches) or (
            self._room is not None and len(self._results) >= self._room
        )
        state = self._state([*args, *options.values()])
        self._first_state = self._first_state or state
        if self._may_differ and state and state != self._first_state:
            raise ClaimError(
                f"{self._original.__name__} is cached and may read something that has changed, so its result depends "
                "on which calls the cache remembers. Take the cache off."
            )
        if key not in self._results:
            result = self._function(*args, **options)
            if self._was_filled and not options:
                self._refuse_if_stale(args)
            self._results[key] = read_only(result)
            tracer.stand_ins[id(result)] = result
        return self._results[key]

    def _refuse_if_stale(self, args: tuple[object, ...]) -> None:
        """Python's cache may hold a result from before a helper or a constant was changed."""
        if not all(type(arg) in (int, bool, str, Fraction) for arg in args):
            return
        with np.errstate(all="ignore"), redirect_stdout(None), suppress(ArithmeticError, ValueError, RecursionError):
            args = tuple(float(arg) if isinstance(arg, Fraction) else arg for arg in args)
            if not same(self._wrapper(*args), self._original(*args)):
                name = self._original.__name__
                raise ClaimError(
                    f"The cache of {name} holds another result for {args} than {name} gives now. "
                    f"Call {name}.cache_clear() before the check."
                )

    def _key(self, value: object) -> object:
        if isinstance(value := plain(value), Traced):
            self._may_differ = True
            return Traced, value.node
        if isinstance(value, Fraction):
            current().rounding.key(value)
        if isinstance(value, tuple):
            return tuple(map(self._key, value))
        hashed_by_value = getattr(value.__class__, "__hash__", None) is not vars(object)["__hash__"]
        if hashed_by_value and any(isinstance(x, Traced) for x in held(value)):
            return value.__class__, self._key(tuple(parts(value) or ()))
        return value

    def _state(self, args: list[Any]) -> list[Any]:
        """Differs between two calls if something that the function can reach may have changed; empty if none can."""
        effects, reached, pending = current().effects, {}, [self._original, *args]
        mutable, bound = False, []
        while pending:
            value = pending.pop()
            if id(value) in reached or id(value) in effects.outside:
                continue
            reached[id(value)] = value
            if isinstance(value, FunctionType) and is_exact(value.__code__):
                bound += [_Identity(x) for x in captured(value)]
                pending += captured(value)
            elif isinstance(value, tuple):
                pending += value
            elif hasattr(value, "cache_info"):
                pending.append(value.__wrapped__)
            else:
                mutable |= bool(value.shape) if isinstance(value, Traced) else parts(value) is not None
        return [len(effects.changes)] * mutable + bound


class _Identity:
    """Wraps a value, so that `==` compares identities."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value
