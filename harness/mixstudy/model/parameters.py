"""Means and covariances in the shapes that users give them, and the faults that they may have."""

from typing import Any

import numpy as np

from mixstudy.model.matrices import diagonals, symmetric
from mixstudy.numerics.arrays import Floats

_ASYMMETRY = 1e-5  # as a correlation; single precision passes
_LEAST_EIGENVALUE = 1e-12  # of the correlations


def as_matrix(given: Any, d: int) -> Floats:
    """The d x d matrix that a number, a diagonal or a matrix stands for."""
    return np.array(given, float) if np.ndim(given) == 2 else np.diag(np.full(d, given, float))


def fault_in_covariances(matrices: Floats) -> str | None:
    """What keeps one of (..., d, d) finite matrices from being a covariance, at any scale."""
    variances = diagonals(matrices)
    if not (variances > 0).all():
        return "not positive definite"
    sds = np.sqrt(variances)
    correlations = matrices / sds[..., :, None] / sds[..., None, :]
    if not (np.abs(correlations - correlations.swapaxes(-2, -1)) <= _ASYMMETRY).all():
        return "not symmetric"
    is_definite = (np.linalg.eigvalsh(correlations) > _LEAST_EIGENVALUE).all()
    return None if is_definite else "not positive definite"


def as_tuples(values: Floats) -> Any:
    """Which a frozen table can hold."""
    return tuple(map(as_tuples, values)) if values.ndim else float(values)


def without_unit_axes(values: Floats, d: int, axes: int = 1) -> Floats:
    """Scalars have none of the last axes, which run over coordinates."""
    return values.reshape(values.shape[:-axes]) if d == 1 else values


def component_parameter(name: str, given: Floats, leading: tuple[int, ...], d: int) -> Floats:
    """A user's means or variances in their full shape. One variance may serve all coordinates.

    Raises ValueError on another shape. NaN passes.
    """
    axes = 1 if name == "mean" else 2
    shape = (*leading, *[d] * axes)
    if given.shape == leading and (axes == 2 or d == 1):
        given = given[..., None, None] * np.eye(d) if axes == 2 else given[..., None]
    if given.shape != shape:
        wanted = leading if d == 1 else shape
        raise ValueError(f"returned {name} of shape {given.shape}, where {wanted} belongs")
    if axes == 2 and d > 1:
        whole = np.isfinite(given).all(axis=(-2, -1))
        if fault := fault_in_covariances(given[whole]):
            raise ValueError(f"returned a covariance that is {fault}")
        given = symmetric(given)
    return without_unit_axes(given, d, axes)
