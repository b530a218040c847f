"""How far the posterior predictive density is from the true one."""

import math
from functools import lru_cache, partial

import numpy as np

from mixstudy.errors import InputError
from mixstudy.methods.job import Job
from mixstudy.metrics.predictive import evenly_spaced, log_predictive
from mixstudy.metrics.quasi_random import vector_distances
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats

_DRAWS, _DRAWS_OF_VECTORS = 4000, 1000  # evenly spaced
_REACH = 1000.0  # standard deviations, for the heaviest tails
_STEP = 0.125
_LANDMARKS, _REFINEMENTS, _MASS_TOLERANCE = 16, 5, 1e-3


@lru_cache(maxsize=256)
def _quadrature(
    means: tuple[float, ...], variances: tuple[float, ...], step: float
) -> tuple[Floats, Floats]:
    """Trapezoid nodes and weights, evenly spaced in sum_j asinh((x - mean_j) / sd_j).

    They are dense at every true component and sparse in between, however far apart those are.
    """
    centers, sds = np.array(means)[:, None], np.sqrt(variances)[:, None]

    def position(x: Floats) -> Floats:
        return np.asarray(np.arcsinh((x - centers) / sds).sum(axis=0))

    low, high = (
        np.array([(centers - _REACH * sds).min()]),
        np.array([(centers + _REACH * sds).max()]),
    )
    targets = np.arange(math.ceil(position(low)[0]), math.floor(position(high)[0]), step)
    for _ in range(60):  # bisection
        middle = (low + high) / 2
        is_short = position(middle) < targets
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return low, step / (1 / np.hypot(low - centers, sds)).sum(axis=0)


def _true_masses(truth: Truth, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Nodes, the true density there, and their masses. Nodes are added until those sum to 1."""
    assert truth.density is not None
    means: tuple[float, ...] = ()
    variances: tuple[float, ...] = ()
    if truth.means is not None and truth.variances is not None:
        means, variances = tuple(truth.means), tuple(truth.variances)
    for refinement in range(0 if means else 1, _REFINEMENTS):
        if refinement == 1:
            ends = np.unique(np.quantile(values, np.linspace(0, 1, _LANDMARKS + 1)))
            means, variances = (
                (*means, *(ends[1:] + ends[:-1]) / 2),
                (*variances, *np.diff(ends) ** 2),
            )
        x, widths = _quadrature(
            means, variances, _STEP * 4.0 ** min(2 - refinement, int(refinement > 0))
        )
        true = truth.density(x)
        if abs((total := float((true * widths).sum())) - 1) < _MASS_TOLERANCE:
            matters = true * widths > 1e-30
            return x[matters], true[matters], (true * widths)[matters]
    raise InputError(f"the true density integrates to {total:.4g}, not 1")


def density_errors(table: MixtureTable, job: Job, truth: Truth) -> dict[str, float]:
    if truth.density is None:
        return {}
    if job.observations.d > 1:
        table = evenly_spaced(table, _DRAWS_OF_VECTORS)
        log_fitted = partial(log_predictive, table, job.units)
        return vector_distances(table, log_fitted, truth, job.observations.values)
    (x, true, mass), units = _true_masses(truth, job.observations.values), job.units
    log_ratio = log_predictive(evenly_spaced(table, _DRAWS), units, x) - np.log(true)
    mass /= mass.sum()
    return {
        "kl": float(-(mass * log_ratio).sum()),
        "hellinger": math.sqrt(max(-(mass * np.expm1(log_ratio / 2)).sum(), 0.0)),
    }
