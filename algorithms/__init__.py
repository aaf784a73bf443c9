"""Online-learning algorithms in plain NumPy. The same code runs on floats and inside a claim."""
