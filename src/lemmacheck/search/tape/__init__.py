"""Long graphs on floats. NumPy takes a microsecond to start an operation, and a compiled loop a few nanoseconds.

`lowering` turns a graph into a tape of scalar operations, `loop` compiles the loop that runs a tape on several points
at once, and `program` feeds it. No rule is written here: `vectors` reads the NumPy rules of the primitives.
"""
