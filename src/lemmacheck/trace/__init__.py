"""Reading a claim into a graph, with no float rounded on the way."""
