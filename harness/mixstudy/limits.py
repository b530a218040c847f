"""The largest inputs accepted. Anything past them is refused before any work."""

MAX_N = 1_000_000
MAX_K = 100
MAX_MAGNITUDE = 1e100
MAX_POINTS = 50_000_000
MAX_EXACT_N = 14
MAX_FITS = 10_000_000
# Kept draws times components, for one fit: 1.2 GB of parameters.
MAX_KEPT_COMPONENTS = 50_000_000
