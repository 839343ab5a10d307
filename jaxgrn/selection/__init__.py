"""From a series of networks to the one of the right sparsity."""
