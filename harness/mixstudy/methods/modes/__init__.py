"""The search for the modes of a posterior, from the sample alone."""
