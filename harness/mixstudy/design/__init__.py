"""The spec, its scenarios and seeds, and one replicate."""
