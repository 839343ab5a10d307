"""`read`: from a file of any supported kind to an `Expression`."""

from .tables import read

__all__ = ["read"]
