"""The largest inputs accepted. Anything past them is refused before any work."""

MAX_N = 1_000_000
MAX_K = 100
MAX_D = 20  # coordinates of a vector
MAX_MAGNITUDE = 1e100
MAX_POINTS = 50_000_000
MAX_EXACT_N = 14
MAX_FITS = 10_000_000
# Kept draws times components, for one fit: 1.2 GB of parameters.
MAX_KEPT_COMPONENTS = 50_000_000
MAX_SWEPT_LEVELS = 500_000  # of one factor
MAX_GENERATOR_FACTORS = 12
MAX_OWN_VARIABLES = 200  # metrics and plug-ins' extras, in one arm
MAX_SHARDS = 100_000
