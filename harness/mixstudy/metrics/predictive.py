"""The posterior predictive density."""

import math

import numpy as np

from mixstudy.metrics.scan import scan
from mixstudy.model.data import pack
from mixstudy.model.observations import Observations
from mixstudy.model.parameters import without_unit_axes
from mixstudy.model.table import MixtureTable
from mixstudy.model.units import Units
from mixstudy.numerics.arrays import Bools, Floats

_FAR = 1e30  # ranges from the sample; single precision ends soon after, and every density before


def log_predictive(table: MixtureTable, units: Units, x: Floats) -> Floats:
    """At (m,) or (m, d) points."""
    result = np.full(len(x), -np.inf)
    if (near := is_near(units, x, _FAR)).any():
        grid, lane = pack(Observations.exact(x[near]), units)
        log_unit = math.fsum(map(math.log, np.ravel(units.scale)))
        result[near] = scan(grid, table).log_mean_density[lane] - log_unit
    return result


def is_near(units: Units, x: Floats, ranges: float) -> Bools:
    near = np.abs(x - units.center) < ranges * units.scale
    return np.asarray(near.all(axis=1) if x.ndim > 1 else near)


def marginal(table: MixtureTable, values: Floats, chosen: list[int]) -> tuple[MixtureTable, Units]:
    """The mixtures of some coordinates of vectors, and units for them."""
    parts = (table.mean[..., chosen], table.variance[..., chosen, :][..., chosen])
    mean, variance = (without_unit_axes(x, len(chosen), axes) for axes, x in enumerate(parts, 1))
    units = Units.of(Observations.exact(without_unit_axes(values[:, chosen], len(chosen))))
    return table._replace(mean=mean.copy(), variance=variance.copy()), units


def evenly_spaced(table: MixtureTable, most: int) -> MixtureTable:
    return table.take(np.arange(0, len(table.k), math.ceil(len(table.k) / most)))
