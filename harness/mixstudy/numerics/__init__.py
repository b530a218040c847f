"""The numba decorator, vector maths and random variates."""
