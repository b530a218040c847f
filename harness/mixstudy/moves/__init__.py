"""Gibbs updates and the reversible jumps."""
