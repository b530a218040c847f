"""Tables for people: what each holds, how its numbers are rounded, and its formats."""
