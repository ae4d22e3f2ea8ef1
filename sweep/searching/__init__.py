"""Searching for the best values of an objective, and all use of Optuna."""
