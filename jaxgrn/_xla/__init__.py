"""Array primitives with the batch last, and all that depends on the platform."""
