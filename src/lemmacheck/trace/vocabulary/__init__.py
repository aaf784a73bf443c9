"""The functions that a claim may call, composed from the primitives. Importing this fills the registry."""

# The other modules are imported by these.
from lemmacheck.trace.vocabulary import expectation, linalg, missing, objects, python, special

__all__ = ["expectation", "linalg", "missing", "objects", "python", "special"]
