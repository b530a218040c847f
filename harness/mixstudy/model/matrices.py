"""Small symmetric matrices, by plain arithmetic: BLAS rounds differently on each processor."""

from typing import Any

import numpy as np

from mixstudy.numerics.arrays import Floats, Ints


def covariance_of(values: Floats) -> Floats:
    """Of the columns of (n, d) values, with divisor n."""
    columns = np.ascontiguousarray(values.T)
    centred = columns - columns.mean(axis=1, keepdims=True)
    return np.array([(centred * column).mean(axis=1) for column in centred])


def cholesky(matrices: Floats) -> Floats:
    """For each of (..., d, d) matrices, the lower triangular L whose L L' it is."""
    rest, roots = np.array(matrices, float), np.zeros(matrices.shape)
    for at in range(rest.shape[-1]):
        roots[..., at, at] = np.sqrt(rest[..., at, at])
        below = roots[..., at + 1 :, at] = rest[..., at + 1 :, at] / roots[..., at, at, None]
        rest[..., at + 1 :, at + 1 :] -= below[..., :, None] * below[..., None, :]
    return roots


def whiten(roots: Floats, x: Floats) -> Floats:
    """The z whose L z is x, for (..., d, d) lower triangular L and (..., d) x."""
    z = x + np.zeros(roots.shape[:-1])
    for at in range(z.shape[-1]):
        z[..., at] /= roots[..., at, at]
        z[..., at + 1 :] -= z[..., at, None] * roots[..., at + 1 :, at]
    return z


def colour(roots: Floats, which: Ints, z: Floats) -> Floats:
    """L z for (n, d) z, with the L of each row chosen among (k, d, d) roots."""
    x = np.zeros(z.shape)
    for at in range(z.shape[1]):
        x[:, at:] += roots[which, at:, at] * z[:, at, None]
    return x


def times_transpose(matrices: Floats) -> Floats:
    return np.asarray((matrices[..., :, None, :] * matrices[..., None, :, :]).sum(axis=-1))


def diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=-2, axis2=-1)


def is_diagonal(matrix: Any) -> bool:
    return np.array_equal(matrix, np.diag(np.diagonal(matrix)))


def symmetric(matrices: Floats) -> Floats:
    return (matrices + matrices.swapaxes(-2, -1)) / 2
