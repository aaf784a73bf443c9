"""Problem Set 2: prediction with expert advice. Logarithms are natural, and losses lie in [0, 1]."""
