"""The dimensions of a cube."""

FACTORS = ("means", "weights", "variances", "family", "recording", "n", "prior", "method")
DIMENSIONS = (*FACTORS, "replicate")
