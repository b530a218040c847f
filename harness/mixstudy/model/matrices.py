"""Small symmetric matrices, by plain arithmetic: BLAS rounds differently on each processor."""

import math
from typing import Any

import numpy as np

from mixstudy.numerics.arrays import Floats

_ASYMMETRY = 1e-5  # as a correlation; single precision passes
_LEAST_EIGENVALUE = 1e-12  # of the correlations


def covariance_of(values: Floats) -> Floats:
    """Of the columns of (n, d) values, with divisor n."""
    columns = np.ascontiguousarray(values.T)
    centred = columns - columns.mean(axis=1, keepdims=True)
    return np.array([(centred * column).mean(axis=1) for column in centred])


def cholesky(matrix: Floats) -> Floats:
    """The lower triangular L whose L L' is the matrix."""
    root = np.zeros(matrix.shape)
    for row, column in zip(*np.tril_indices(len(matrix)), strict=True):
        rest = matrix[row, column] - math.fsum(root[row, :column] * root[column, :column])
        root[row, column] = math.sqrt(rest) if row == column else rest / root[column, column]
    return root


def as_matrix(given: Any, d: int) -> Floats:
    """The d x d matrix that a number, a diagonal or a matrix stands for."""
    return np.array(given, float) if np.ndim(given) == 2 else np.diag(np.full(d, given, float))


def is_diagonal(matrix: Any) -> bool:
    return np.array_equal(matrix, np.diag(np.diagonal(matrix)))


def fault_in_covariances(matrices: Floats) -> str | None:
    """What keeps one of (..., d, d) finite matrices from being a covariance, at any scale."""
    variances = matrices.diagonal(axis1=-2, axis2=-1)
    if not (variances > 0).all():
        return "not positive definite"
    sds = np.sqrt(variances)
    correlations = matrices / sds[..., :, None] / sds[..., None, :]
    if not (np.abs(correlations - correlations.swapaxes(-2, -1)) <= _ASYMMETRY).all():
        return "not symmetric"
    is_definite = (np.linalg.eigvalsh(correlations) > _LEAST_EIGENVALUE).all()
    return None if is_definite else "not positive definite"


def symmetric(matrices: Floats) -> Floats:
    return (matrices + matrices.swapaxes(-2, -1)) / 2
