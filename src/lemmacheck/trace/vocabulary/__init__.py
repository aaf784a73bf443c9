"""The functions that a claim may call, composed from the primitives. Importing this fills the registry."""

from lemmacheck.trace.vocabulary import (
    arithmetic,
    expectation,
    indexing,
    infinity,
    linalg,
    missing,
    notation,
    objects,
    operators,
    python,
    reductions,
    special,
    structure,
    text,
)
from lemmacheck.trace.vocabulary.python import vectorized
from lemmacheck.trace.vocabulary.reductions import ufunc_method

__all__ = [
    "arithmetic",
    "expectation",
    "indexing",
    "infinity",
    "linalg",
    "missing",
    "notation",
    "objects",
    "operators",
    "python",
    "reductions",
    "special",
    "structure",
    "text",
    "ufunc_method",
    "vectorized",
]
