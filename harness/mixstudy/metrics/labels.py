"""Matching each draw's components to the true ones or, failing that, to the best draw's."""

import math

import numpy as np

from mixstudy.methods.posterior import PARAMETERS
from mixstudy.metrics.matching import Groups
from mixstudy.metrics.scan import Scan, scan
from mixstudy.model.data import Data
from mixstudy.model.densities import classification
from mixstudy.model.matrices import diagonals
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints


def along_first(means: Floats, leading: int) -> Floats:
    """The first coordinate, which orders vectors. Scalars have the `leading` axes alone."""
    return means[..., 0] if means.ndim > leading else means


def as_reported(variances: Floats, leading: int) -> Floats:
    """The cube keeps a covariance's diagonal."""
    return diagonals(variances) if variances.ndim > leading else variances


def in_order_of_means(table: MixtureTable) -> MixtureTable:
    """The table's unused entries must be NaN."""
    order, draws = np.argsort(along_first(table.mean, 2), axis=0), np.arange(len(table.k))
    parts = (np.ascontiguousarray(part[order, draws]) for part in table[1:])
    return MixtureTable(table.k, *parts)


def best_allocation(best: MixtureTable, data: Data, lane: Ints) -> Ints:
    return np.asarray(classification(data, best).argmax(axis=0)[lane])


class Reference:
    """The components that draws are matched to: those, among k, that hold an observation.

    The draws have k components too or, if they hold `filled_only`, as many as are matched.
    """

    def __init__(
        self, k: int, allocation: Ints, means: Floats | None, filled_only: bool = False
    ) -> None:
        self.k, self._allocation = k, allocation
        means = None if means is None else along_first(means, 1)
        self._has_order = means is not None and len(set(means)) == k
        order = np.arange(k) if means is None else np.argsort(means, kind="stable")
        self._present = order[np.bincount(allocation[allocation >= 0], minlength=k)[order] > 0]
        self.k_of_draws = len(self._present) if filled_only else k

    def groups(self, data: Data, lane: Ints) -> Groups:
        rank = np.full(self.k + 1, -1)  # the last serves the label -1
        rank[self._present] = np.arange(len(self._present))
        return Groups.labelled(
            self.k_of_draws, len(self._present), rank[self._allocation], data, lane
        )

    def switching(self, table: MixtureTable, scanned: Scan) -> dict[str, float]:
        draws, switches = int(np.count_nonzero(table.k == self.k_of_draws)), scanned.switches
        counted = draws or math.nan
        ordered = counted if self._has_order else math.nan
        return {
            "label_switch_draws": draws,
            "label_switch_rate": switches.switched / ordered,
            "label_lost_rate": switches.lost / counted,
            "label_cross_rate": switches.crossed / ordered,
        }

    def estimates(self, table: MixtureTable, scanned: Scan, intervals: bool) -> dict[str, Floats]:
        if not len(index := np.flatnonzero(table.k == self.k_of_draws)):
            return {}
        levels = {"": 0.5} | ({"_lower": 0.025, "_upper": 0.975} if intervals else {})
        estimates, table = {}, table._replace(variance=as_reported(table.variance, 2))
        for name, draws in zip(PARAMETERS, _matched(table, scanned, index), strict=True):
            quantiles = np.full((len(levels), self.k, *draws.shape[2:]), np.nan)
            # Sorting first is several times faster than the selection that np.quantile does.
            quantiles[:, self._present] = np.quantile(
                np.sort(draws, axis=1), [*levels.values()], axis=1
            )
            for suffix, quantile in zip(levels, quantiles, strict=True):
                estimates[f"component_{name}{suffix}"] = quantile
        return estimates


def _matched(table: MixtureTable, scanned: Scan, index: Ints) -> list[Floats]:
    """Weights, means and variances of these draws, as (group, draw)."""
    return [part[scanned.matches[index].T, index] for part in table[1:]]


def relabel(table: MixtureTable, groups: Groups, data: Data) -> MixtureTable:
    """The components that match the groups, ordered by the posterior median of their means."""
    parts = _matched(table, scan(data, table, groups), np.arange(len(table.k)))
    order = np.argsort(np.median(along_first(parts[1], 2), axis=1))
    ordered = (np.ascontiguousarray(part[order]) for part in parts)
    return MixtureTable(np.full_like(table.k, len(order)), *ordered)
