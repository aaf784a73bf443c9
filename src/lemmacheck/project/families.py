"""The claims that a module holds, each with its name: `bound`, or in a family `bounds[small]` and `bounds[0]`."""

import ast
import inspect
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from numbers import Number
from types import ModuleType, SimpleNamespace

from lemmacheck.language.claim import MADE, Claim, Home, Making, outer_values

_DEEPEST = 4
"""How many containers deep a claim is looked for. One that lies deeper is reported as having no name."""
_FAMILY = "Make each claim in a function, and keep them in a dict: bounds = {n: make(n) for n in (1, 2, 3)}."


def named_claims(module: ModuleType) -> dict[str, Claim]:
    """Each claim of a module once. One that cannot be checked as it was meant is among them, and says why."""
    made: dict[tuple[int, int], Making] = vars(module).get(MADE, {})
    lines = Counter((making.line, making.claim.line) for making in made.values())
    looped = {key for key, making in made.items() if lines[making.line, making.claim.line] > 1}
    names = [(name, value) for name, value in vars(module).items() if name != MADE]
    plain = [(name, value) for name, value in names if isinstance(value, Claim) and _belongs(value, module)]
    members = [pair for name, value in names for pair in _members(name, value, module) if pair[1].identity in made]
    words, test_lines = _used_by_tests(module) if made else (set(), set())
    # The variable of a loop is left holding the last member of a family, which keeps its name in the family.
    best: dict[Claim, str] = {}
    for name, claim in (*(pair for pair in plain if pair[1].identity not in looped), *members, *plain):
        best.setdefault(claim, name)

    found: dict[str, Claim] = {}
    for name, claim in (*plain, *members):
        if best[claim] == name and (name in vars(module) or family_name(name) not in words):
            mistake = _loop_mistake(made[claim.identity]) if claim.identity in looped else None
            found[_unused(name, found)] = replace(claim, misuse=mistake) if mistake else claim
    held = {claim.identity for claim in best}
    for making in (making for key, making in made.items() if key not in held and making.line not in test_lines):
        found[_unused(f"{making.claim.name}[line-{making.line}]", found)] = _unreachable(making, module)
    for name, claim in found.items():
        if claim.home is None or claim.home.module is module:
            object.__setattr__(claim, "home", Home(module, name))  # in place, since `@uses` holds the same object
        else:
            found[name] = replace(claim, home=Home(module, name))
    return found


def family_name(name: str) -> str:
    """The global variable that holds a claim: `bounds` for `bounds[small]`."""
    return re.split(r"[.[]", name)[0]


def _used_by_tests(module: ModuleType) -> tuple[set[str], set[int]]:
    """The names and the lines of the tests in a test module. The families among them are those tests' own data."""
    if not re.search(r"(^|\.)test_\w*$|_test$", module.__name__):
        return set(), set()
    definitions = (
        n for n in ast.parse(inspect.getsource(module)).body if isinstance(n, ast.FunctionDef | ast.ClassDef)
    )
    nodes = [node for test in definitions if test.name.lower().startswith("test") for node in ast.walk(test)]
    return {node.id for node in nodes if isinstance(node, ast.Name)}, {getattr(node, "lineno", 0) for node in nodes}


def _belongs(claim: Claim, module: ModuleType) -> bool:
    """Whether a claim is of this module, as opposed to one that it imported in order to use it."""
    origin = claim.site.globals if claim.site else getattr(claim.function, "__globals__", {})
    if origin is vars(module) or claim.identity in vars(module).get(MADE, {}):
        return True
    if claim.home is not None:
        return claim.home.module is module
    return not any(other is claim for other in origin.values())


def _members(name: str, value: object, module: ModuleType, depth: int = _DEEPEST) -> Iterator[tuple[str, Claim]]:
    """The claims inside a container, a class or an object."""
    for suffix, part in _parts(value, module) if depth and MADE in vars(module) else ():
        if isinstance(part, Claim):
            yield name + suffix, part
        elif not isinstance(part, Number | str):
            yield from _members(name + suffix, part, module, depth - 1)


def _parts(value: object, module: ModuleType) -> Iterator[tuple[str, object]]:
    owner = value if isinstance(value, type) else type(value)
    if isinstance(value, dict) and value is not vars(module).get("__builtins__"):
        yield from ((f"[{_label(key) or position}]", part) for position, (key, part) in enumerate(value.items()))
    elif isinstance(value, list | tuple | deque):
        yield from ((f"[{position}]", part) for position, part in enumerate(value))
    elif owner is SimpleNamespace or owner.__module__ == module.__name__:
        yield from ((f".{key}", part) for key, part in getattr(value, "__dict__", {}).items())


def _label(key: object) -> str:
    """A key as a part of a name: the same in every run, and free of what separates a file from a name."""
    if isinstance(key, tuple):
        return "-".join(map(_label, key))
    text = str(key) if isinstance(key, str | Number) else str(getattr(key, "__name__", ""))
    return "".join(letter if letter.isprintable() and letter not in " :[]" else "_" for letter in text)


def _unused(name: str, taken: Mapping[str, Claim]) -> str:
    candidates = (f"{name}[{number}]" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _loop_mistake(making: Making) -> str | None:
    """Python looks a name up when the function runs, and by then a loop has left its last value there."""
    now = outer_values(making.claim.function)
    for name, value in making.outer.items():
        if now.get(name) is not value:
            return (
                f"{making.claim.name} was made in a loop while {name} was {value!r:.60}, and would be checked with "
                f"{name} = {now.get(name)!r:.60}, as the loop left it. {_FAMILY}"
            )
    return None


def _unreachable(making: Making, module: ModuleType) -> Claim:
    name = making.claim.name
    if name in vars(module):
        advice = f"The name {name} was later given to something else, so this claim cannot be reached. Rename one"
    else:
        advice = f"The claim {name} was made at line {making.line} and not kept under any name. Give it one"
    return replace(making.claim, misuse=f"{advice}, or write a family. {_FAMILY}", home=None)
