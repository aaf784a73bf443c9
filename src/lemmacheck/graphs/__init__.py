"""Building and transforming graphs, and reading figures off their values. The judge needs none of it."""
