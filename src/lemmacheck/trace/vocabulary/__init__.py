"""The functions that a claim may call, composed from the primitives. Importing this fills the registry."""

from lemmacheck.trace.vocabulary import (
    arithmetic,
    indexing,
    infinity,
    linalg,
    notation,
    operators,
    python,
    reductions,
    special,
    structure,
)
from lemmacheck.trace.vocabulary.python import cached, vectorized
from lemmacheck.trace.vocabulary.reductions import ufunc_method

__all__ = [
    "arithmetic",
    "cached",
    "indexing",
    "infinity",
    "linalg",
    "notation",
    "operators",
    "python",
    "reductions",
    "special",
    "structure",
    "ufunc_method",
    "vectorized",
]
