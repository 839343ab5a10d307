"""Sparse Bayesian regression, the default for time series."""
