"""Homework 3: FTRL for bandits, and the limits of adaptivity."""
