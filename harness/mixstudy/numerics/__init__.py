"""The numba decorators, vector maths, small matrices and random variates."""
