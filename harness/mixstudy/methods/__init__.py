"""One module a sampler, one contract, one registry."""
