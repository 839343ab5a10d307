"""The `Expression` type, its validation, and files in and out. Never imports JAX."""
