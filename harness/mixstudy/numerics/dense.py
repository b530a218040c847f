"""Vectors and matrices that fill the first `size` places of their arrays, for kernels.

They are as long as a whole mixture's parameters. Those of one component are in matrices.py.
"""

import math

from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine


@inline
def dot(a: Floats, b: Floats, size: int) -> float:
    total = 0.0
    for at in range(size):
        total += a[at] * b[at]
    return total


@inline
def add_multiple(target: Floats, factor: float, other: Floats, size: int) -> None:
    for at in range(size):
        target[at] += factor * other[at]


@routine
def ridged_cholesky(matrix: Floats, ridge: Floats, factor: float, root: Floats, size: int) -> bool:
    """Of `matrix` with `factor * ridge` on its diagonal. Says if that is positive definite."""
    for row in range(size):
        for column in range(row + 1):
            left = (matrix[row, column] + matrix[column, row]) / 2
            left -= dot(root[row], root[column], column)
            if column < row:
                root[row, column] = left / root[column, column]
            elif left + factor * ridge[row] > ridge[row] / 2:
                root[row, row] = math.sqrt(left + factor * ridge[row])
            else:
                return False
    return True
