"""Sparse Bayesian regression, the default method for time series."""
