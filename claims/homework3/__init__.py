"""CSCI 659 (Haipeng Luo, Fall 2022), Homework 3: FTRL for bandits, and the limits of adaptivity."""
