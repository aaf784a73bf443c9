"""Running a graph: on batches of floats, on balls, and on mpmath numbers."""
