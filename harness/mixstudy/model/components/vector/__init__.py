"""Normal components for vectors, with full, diagonal or spherical covariances."""
