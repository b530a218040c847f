"""A user's file in, values out."""
