"""The sample as the search sees it: sorted cells with counts, a few thousand at most."""

from typing import NamedTuple

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.data import COUNT, Data, pack
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats

_BINS = 1024  # of equal count, and as many again of equal width
_LARGEST_UNBINNED = 4 * _BINS


class Cells(NamedTuple):
    """The values that are not censored, in standard units."""

    lower: Floats
    upper: Floats
    below: Floats  # how many values lie in the cells before each, and then in all


def compress(job: Job) -> tuple[Cells, Data]:
    """Equal values share a cell, and in a large sample so do close ones."""
    whole, (center, scale, _) = job.observations, job.units
    is_censored = np.isinf(whole.upper - whole.lower)
    order = np.flatnonzero(~is_censored)
    order = order[np.argsort(whole.values[order], kind="stable")]
    values = whole.values[order]
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
    if len(starts) > _LARGEST_UNBINNED:
        edges = np.append(
            values[:: len(values) // _BINS], np.linspace(values[0], values[-1], _BINS)
        )
        starts = np.unique(np.searchsorted(values, edges))
    below = np.append(starts, len(values))
    lower, upper = whole.lower[order[starts]], whole.upper[order[below[1:] - 1]]
    cells = Cells((lower - center) / scale, (upper - center) / scale, below.astype(float))
    if 2 * len(starts) > len(whole):
        return cells, job.data

    tails = np.stack([whole.lower[is_censored], whole.upper[is_censored]])
    tails, censored = np.unique(tails, axis=1, return_counts=True)
    # Only an interval's lane can stand for several values.
    upper = np.append(np.maximum(upper, np.nextafter(lower, np.inf)), tails[1])
    lower = np.append(lower, tails[0])
    data, lane = pack(Observations(lower, lower, upper), job.units)
    data.fields[COUNT].flat[lane] = np.append(np.diff(below), censored)
    return cells, data._replace(n=job.data.n, log_scale=job.data.log_scale)
