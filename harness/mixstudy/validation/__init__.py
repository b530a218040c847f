"""Evidence that every sampler draws from the right posterior."""
