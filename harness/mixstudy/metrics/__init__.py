"""Draws in, numbers out."""
