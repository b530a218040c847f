"""Matching each draw's components to the true ones or, failing that, to the best draw's."""

import math

import numpy as np

from mixstudy.metrics.scan import Groups, Scan, scan
from mixstudy.model.data import Data
from mixstudy.model.densities import classification
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats, Ints

PARAMETERS = ("weight", "mean", "variance")


def in_order_of_means(table: MixtureTable) -> MixtureTable:
    """The table's unused entries must be NaN."""
    order = np.argsort(table.mean, axis=0)
    parts = (np.ascontiguousarray(np.take_along_axis(part, order, 0)) for part in table[1:])
    return MixtureTable(table.k, *parts)


def _present(allocation: Ints, means: Floats) -> Ints:
    """The components that hold an observation, in the order of their means."""
    order = np.argsort(means, kind="stable")
    return order[np.bincount(allocation, minlength=len(means))[order] > 0]


def filled_groups(allocation: Ints, means: Floats, data: Data, lane: Ints) -> Groups:
    present = _present(allocation, means)
    rank = np.zeros(len(means), np.int64)
    rank[present] = np.arange(len(present))
    return Groups.of(len(means), len(present), rank[allocation], data, lane)


def best_allocation(best: MixtureTable, data: Data, lane: Ints) -> Ints:
    return np.asarray(classification(data, lane, best).argmax(axis=1))


def switching(scanned: Scan, means: Floats) -> dict[str, float]:
    draws = len(scanned.matches)
    has_order = len(set(means)) == len(means)
    rate = scanned.switched / draws if draws and has_order else math.nan
    return {"label_switch_rate": rate, "label_switch_draws": draws}


def _matched(table: MixtureTable, k: int, scanned: Scan) -> list[Floats]:
    """Weights, means and variances as (group, draw with this k)."""
    return [part[scanned.matches.T, np.flatnonzero(table.k == k)] for part in table[1:]]


def component_estimates(table: MixtureTable, scanned: Scan, truth: Truth) -> dict[str, Floats]:
    if not len(scanned.matches):
        return {}
    k, estimates = len(truth.means), {}
    for name, draws in zip(PARAMETERS, _matched(table, k, scanned), strict=True):
        quantiles = np.full((3, k), np.nan)
        # Sorting first is several times faster than the selection that np.quantile does.
        quantiles[:, _present(truth.allocation, truth.means)] = np.quantile(
            np.sort(draws), (0.5, 0.025, 0.975), axis=1
        )
        for suffix, quantile in zip(("", "_lower", "_upper"), quantiles, strict=True):
            estimates[f"component_{name}{suffix}"] = quantile
    return estimates


def relabel(table: MixtureTable, best: MixtureTable, data: Data, lane: Ints) -> MixtureTable:
    """Draws with the k of `best`, matched to it, then ordered by posterior median of mean."""
    k = int(best.k[0])
    groups = Groups.of(k, k, best_allocation(best, data, lane), data, lane)
    parts = _matched(table, k, scan(data, table, groups))
    order = np.argsort(np.median(parts[1], axis=1))
    return MixtureTable(table.k, *(part[order] for part in parts))
