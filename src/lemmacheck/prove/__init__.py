"""Proofs that a claim holds. They put points before the judge, and only the core turns its rulings into a verdict."""
