"""Fitting the five-node model, and designing its stimulus, by gradient."""
