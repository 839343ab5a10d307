"""Gene networks with known edges: models, their experiments, and benchmarks."""
