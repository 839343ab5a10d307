"""TIGRESS."""
