"""The bins of a sample's histogram."""

import numpy as np

from mixstudy_analysis.posteriors import Floats


def bin_edges(values: Floats, step: float | None = None) -> Floats:
    """A whole number of steps wide, so that rounded values leave no false gaps.

    The step is by default the usual gap between distinct values.
    """
    if not np.ptp(values):
        return np.array([values[0] - 0.5, values[0] + 0.5])
    step = step or np.median(np.diff(np.unique(values)))
    wanted = np.ptp(values) / np.clip(2.5 * np.sqrt(len(values)), 10, 80)
    width = step * np.ceil(wanted / step)
    bins = np.floor((np.ptp(values) + step / 2) / width) + 1
    return np.asarray(values.min() - step / 2 + width * np.arange(bins + 1))


def cell_edges(values: Floats, lower: Floats, upper: Floats) -> Floats:
    """For values that stand for cells, which may differ in width: no edge cuts through one."""
    widths = upper - lower
    if np.ptp(widths) <= 1e-6 * widths.max():
        return bin_edges(values, widths[0])
    edges, order = bin_edges(values), np.argsort(lower)
    cell = order[np.maximum(np.searchsorted(lower[order], edges, "right") - 1, 0)]
    low, high = lower[cell], upper[cell]
    edges = np.where(edges < high, np.where(edges - low < high - edges, low, high), edges)
    edges = np.unique([lower.min(), *edges[1:-1], max(edges[-1], upper.max())])
    return edges[np.diff(edges, prepend=-np.inf) > 1e-6 * np.ptp(edges)]
