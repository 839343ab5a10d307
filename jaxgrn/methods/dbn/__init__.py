"""A dynamic Bayesian network."""
