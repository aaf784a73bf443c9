"""The regression guard: what a project has recorded about its claims, and whether that is still so."""
