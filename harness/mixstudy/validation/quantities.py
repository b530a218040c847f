"""What true mixtures and posterior draws are compared by. No relabelling changes any of it."""

from typing import NamedTuple

import numpy as np

from mixstudy.methods.draws import as_table
from mixstudy.methods.posterior import Posterior
from mixstudy.metrics.filled import only
from mixstudy.model.data import pack
from mixstudy.model.densities import log_likelihoods
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.model.units import Units
from mixstudy.numerics.arrays import Bools, Floats

COUNTS = ("k", "filled")
_DECIMALS = 9  # weights that differ by less are ties, since chains keep them off 0


class Mixtures(NamedTuple):
    table: MixtureTable
    is_filled: Bools | None  # (component, mixture); with a k, only their number need be right
    concentration: Floats | None

    @classmethod
    def of(cls, posterior: Posterior) -> "Mixtures":
        assert posterior.draws is not None
        table, filled, c = as_table(posterior.draws), posterior.filled, posterior.concentration
        pieces = np.arange(len(table.weight))[:, None]
        return cls(
            table,
            None if filled is None else pieces < filled.ravel(),
            None if c is None else c.ravel(),
        )

    def quantities(self, prior: Prior, sample: Observations | None = None) -> dict[str, Floats]:
        table, found = self.table, {}
        if prior.has_k:
            found["k"] = table.k.astype(float)
        if self.is_filled is not None:
            found["filled"] = self.is_filled.sum(axis=0, dtype=float)
            if not prior.has_k:
                unfilled = np.nansum(np.where(self.is_filled, 0, table.weight), axis=0)
                found["unfilled weight"] = unfilled.round(_DECIMALS)
                table = only(table, self.is_filled)
        if prior.has_random_concentration and self.concentration is not None:
            found["concentration"] = self.concentration
        if sample is not None:
            found["log-likelihood"] = log_likelihoods(pack(sample, Units.of(sample))[0], table)
        return found | {
            "least mean": np.nanmin(table.mean, axis=0),
            "largest variance": np.nanmax(table.variance, axis=0),
            "sum of squared weights": np.nansum(table.weight**2, axis=0).round(_DECIMALS),
        }
