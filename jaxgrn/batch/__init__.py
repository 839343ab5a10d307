"""Array primitives that keep the batch of nulls on the last axis."""
