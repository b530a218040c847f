"""The posterior predictive density, and its distance from the true one."""

import math
from functools import lru_cache

import numpy as np

from mixstudy.metrics.scan import scan
from mixstudy.model.data import Units, pack
from mixstudy.model.observations import Observations
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats

_DRAWS = 4000  # evenly spaced, for the distances
_REACH = 1000.0  # standard deviations, for the heaviest tails
_STEP = 0.125


def log_predictive(table: MixtureTable, units: Units, x: Floats) -> Floats:
    grid, lane = pack(Observations.exact(x), units)
    return scan(grid, table).log_mean_density[lane] - math.log(units.scale)


def evenly_spaced(table: MixtureTable, most: int) -> MixtureTable:
    return table.take(np.arange(0, len(table.k), math.ceil(len(table.k) / most)))


@lru_cache(maxsize=256)
def _quadrature(means: tuple[float, ...], variances: tuple[float, ...]) -> tuple[Floats, Floats]:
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
    targets = np.arange(math.ceil(position(low)[0]), math.floor(position(high)[0]), _STEP)
    for _ in range(60):  # bisection
        middle = (low + high) / 2
        is_short = position(middle) < targets
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return low, _STEP / (1 / np.hypot(low - centers, sds)).sum(axis=0)


def density_errors(table: MixtureTable, units: Units, truth: Truth) -> dict[str, float]:
    x, widths = _quadrature(tuple(truth.means), tuple(truth.variances))
    true = truth.density(x)
    matters = true * widths > 1e-30
    x, true, mass = x[matters], true[matters], (true * widths)[matters]
    log_ratio = log_predictive(evenly_spaced(table, _DRAWS), units, x) - np.log(true)
    mass /= mass.sum()
    return {
        "kl": float(-(mass * log_ratio).sum()),
        "hellinger": math.sqrt(max(-(mass * np.expm1(log_ratio / 2)).sum(), 0.0)),
    }
