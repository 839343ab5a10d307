"""The five-node networks of Muldoon et al. 2019, as pure JAX."""
