"""Making instances of a user's class."""

import abc
import enum
import functools
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from lemmacheck.errors import ClaimError
from lemmacheck.trace.captured import imported
from lemmacheck.trace.tracer import current, is_stdlib, is_users


class _Unannounced:
    """A first base class that keeps the user's `__init_subclass__` from running for our subclass."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        pass


def exact_class(cls: Any) -> Callable[..., Any]:
    """A subclass whose methods are exact, so that those which Python calls by itself, as `__init__`, are too.

    Its instances give `cls` as their `__class__`, so they compare with instances from outside the claim as equals.
    """
    if isinstance(cls, type) and issubclass(cls, BaseException | enum.Enum):
        return cls
    if type(cls) is not type and not (isinstance(cls, abc.ABCMeta) and is_stdlib(type(cls).__module__)):
        raise ClaimError(f"{cls.__name__} has a metaclass, which is not followed. Make it a plain class.")
    members: dict[str, Any] = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        member = vars(owner)[name]
        if isinstance(member, FunctionType) and not is_stdlib(owner.__module__):
            if is_users(member.__code__.co_filename):
                members[name] = _deferred(member)
            elif name == "__init__":  # a dataclass's, which holds the defaults of the fields
                members[name] = _with_exact_fields(member, cls)
        elif isinstance(member, property) and member.fget:
            members[name] = property(_deferred(member.fget), member.fset and _deferred(member.fset), member.fdel)
        elif isinstance(member, functools.cached_property):
            members[name] = functools.cached_property(_deferred(member.func))
    if "__eq__" in members:  # Python drops the hash of a class that has only this
        members.setdefault("__hash__", cls.__hash__)
    members["__class__"], members["__new__"] = property(lambda _: cls), _allocator(cls.__new__)
    subclass: type = type(cls)(cls.__name__, (_Unannounced, cls), members)
    return subclass


def _allocator(new: Any) -> Callable[..., object]:
    if isinstance(new, FunctionType) and is_users(new.__code__.co_filename):
        return _deferred(new)
    if new is object.__new__:
        return lambda cls, *_, **__: current().effects.made(new(cls))
    return lambda *args, **options: current().effects.made(new(*args, **options))


def _deferred(method: object) -> Callable[..., Any]:
    """Recompiled only if it is called: a class may well have a method that plots."""
    return lambda *args, **options: current().follow(method)(*args, **options)


def _with_exact_fields(init: FunctionType, cls: type) -> FunctionType:
    def exact(name: str, value: object) -> object:
        owner = next((base for base in cls.__mro__ if name in vars(base)), cls)
        return value if type(value).__module__ == "dataclasses" else imported(value, name, owner)

    factories = [field.default_factory for field in getattr(cls, "__dataclass_fields__", {}).values()]
    held = [cell.cell_contents for cell in init.__closure__ or ()]
    held = [_deferred(x) if callable(x) and any(x is factory for factory in factories) else x for x in held]
    copy = FunctionType(init.__code__, init.__globals__, closure=tuple(map(CellType, held)))
    defaults = init.__defaults__ or ()
    names = init.__code__.co_varnames[init.__code__.co_argcount - len(defaults) :]
    copy.__defaults__ = tuple(map(exact, names, defaults))
    copy.__kwdefaults__ = {name: exact(name, value) for name, value in (init.__kwdefaults__ or {}).items()}
    return copy
