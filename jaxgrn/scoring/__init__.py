"""Comparing weights with null weights, as running sums."""
