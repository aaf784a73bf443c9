"""The casebook: every statement of two online-learning problem sheets, as a claim."""
