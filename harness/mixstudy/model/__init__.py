"""Priors, observations and mixtures."""
