"""Sparse Bayesian regression, the default method."""
