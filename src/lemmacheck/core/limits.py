"""The limits on a claim. docs/vocabulary.md lists them."""

NODES = 500_000
"""Array operations in a claim, at one choice of sizes."""

ENTRIES = 20_000_000
"""Numbers in all the arrays of a claim together, at one choice of sizes."""

ROUNDS = 2_000_000
"""Rounds of all the Python loops and calls of a claim together."""

PATHS = 1 << 16
"""Ways in which the draws of one `expect` can fall. A run with more is sampled."""

MATRIX = 128
"""Rows of a matrix that is solved, inverted or diagonalised."""

INTEGER_BITS = 1 << 16
"""Length of an integer that Python computes itself; longer ones are enclosed in balls."""

RATIONAL_BITS = 1 << 16
"""Length of a numerator or denominator in the judge; longer ones are enclosed in balls."""

PRECISION = 1 << 14
"""Bits of a ball."""

SIZE_SPAN = 4096
"""How far above its lower bound a size is tried in full. Beyond that, its declared top and a few others are."""

BATCH_BYTES = 96 << 20
"""Memory for the values of one batch of points."""
