"""Posteriors whose deviance, DIC and WAIC mean nothing, however well they were sampled."""

import math

import numpy as np

from mixstudy.metrics.labels import as_reported
from mixstudy.metrics.predictive import evenly_spaced
from mixstudy.metrics.sampled import Sampled, Values
from mixstudy.model.matrices import cholesky, diagonals
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats

# Of the squared range. Densities lose their precision not far below it.
_COLLAPSED_VARIANCE = 1e-22
_FLAT = 1e-12  # of a coordinate's variance, once the others are known
_SHAPE_DRAWS = 256  # in which that is looked for
_NEGLIGIBLE = 0.01


def degeneracies(sampled: Sampled, values: Values) -> list[str]:
    """Ways in which the model itself leaves DIC and WAIC without meaning."""
    job = sampled.job
    # With every value alone nothing holds the rate up, and the mean density is infinite.
    sample, shape = job.observations, getattr(job.prior.precision_rate, "shape", math.inf)
    coupled = 1 if job.prior.covariance == "diagonal" else sample.d
    is_unbounded = shape <= coupled / 2 and (sample.lower == sample.upper).any()
    all_alone = np.asarray(values.get("p_filled", ()))[job.data.n - 1 :].sum()
    if is_unbounded and all_alone > _NEGLIGIBLE and "dic" in values:
        return [
            "Every value can have a component to itself, so DIC and WAIC have no finite limit. "
            "Keep k below the number of values."
        ]
    if shrunken := _collapse(sampled.table, np.square(job.units.scale)):
        return [
            f"A component shrank to {shrunken}, so the deviance means nothing. If values repeat, "
            "the posterior is improper: give their resolution."
        ]
    return []


def _collapse(table: MixtureTable, squared_range: Floats) -> str | None:
    narrowest = np.fmin.reduce(as_reported(table.variance, 2), axis=(0, 1))
    is_narrow = narrowest <= _COLLAPSED_VARIANCE * squared_range
    if is_narrow.all():
        return "a point"
    if table.mean.ndim == 2:
        return None
    # An empty component can be vast, and flat beside its own size without being thin.
    variances = evenly_spaced(table, _SHAPE_DRAWS).variance
    variances = variances[(diagonals(variances) <= squared_range).all(axis=-1)]
    with np.errstate(invalid="ignore", divide="ignore"):
        unexplained = diagonals(cholesky(variances)) ** 2 / diagonals(variances)
    return "a line or a plane" if is_narrow.any() or not (unexplained > _FLAT).all() else None
