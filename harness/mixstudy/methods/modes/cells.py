"""The sample as the search sees it: sorted cells with counts, a few thousand at most."""

from typing import NamedTuple

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.data import COUNT, Data, pack
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Bools, Floats, Ints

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
    return cells, pack_counted(job, np.stack([lower, upper]), np.diff(below), is_censored)


def pack_counted(job: Job, ends: Floats, counts: Ints, is_kept: Bools) -> Data:
    """Bins with these ends, (2, bin), for all but the observations that are kept as recorded."""
    whole = job.observations
    lower, upper = whole.lower[is_kept], whole.upper[is_kept]
    order = np.lexsort((upper, lower))
    kept = np.stack([lower[order], upper[order]])
    firsts = np.flatnonzero(np.append(len(order) > 0, (kept[:, 1:] != kept[:, :-1]).any(axis=0)))
    # Only an interval's lane can stand for several values.
    upper = np.append(np.maximum(ends[1], np.nextafter(ends[0], np.inf)), kept[1, firsts])
    lower = np.append(ends[0], kept[0, firsts])
    data, lane = pack(Observations(lower, lower, upper), job.units)
    data.fields[COUNT].flat[lane] = np.append(counts, np.diff(firsts, append=len(order)))
    return data._replace(n=job.data.n, log_scale=job.data.log_scale)
