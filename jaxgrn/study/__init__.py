"""Factorial sweeps of the five-node networks, and their analyses."""
