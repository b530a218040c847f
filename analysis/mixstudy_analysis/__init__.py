"""Summaries, figures, tables and the report: a cube in, nothing of the harness imported."""
