"""Inference methods, one to a file."""
