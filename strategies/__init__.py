"""Online-learning domains, and the Hypothesis strategies that attack them."""
