"""A large sample as counts in a few hundred intervals, each far narrower than the components."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.cells import pack_counted
from mixstudy.methods.modes.search import Mode
from mixstudy.model.data import Data
from mixstudy.numerics.arrays import Floats

_BINS_A_SD = 8
_SDS_A_COMPONENT = 4  # beyond these, bins widen with their distance from it
_MOST_BINS = 1024


def edges_for(job: Job, modes: list[Mode]) -> Floats:
    """Where each bin starts, in the data's units. Gaps in the sample take none."""
    (center, scale, _), values = job.units, np.sort(job.observations.values)
    means = np.concatenate([mode.center[mode.k : 2 * mode.k] for mode in modes]) * scale + center
    log_variances = [np.broadcast_to(mode.log_variances, mode.k) for mode in modes]
    sds, fineness = np.exp(np.concatenate(log_variances) / 2) * scale, float(_BINS_A_SD)
    while True:
        edges: list[float] = []
        at = 0
        while at < len(values) and len(edges) <= _MOST_BINS:
            edges.append(edge := values[at])
            width = np.maximum(sds, np.abs(means - edge) / _SDS_A_COMPONENT).min() / fineness
            at = int(values.searchsorted(edge + width, "right"))
        if at == len(values):
            return np.array(edges)
        fineness /= 1.5


def binned(job: Job, edges: Floats) -> Data:
    """An interval that is wider than its bin, as any censored one is, stays as it was recorded."""
    whole = job.observations
    home = edges.searchsorted(whole.values, "right") - 1
    room = np.diff(edges, append=whole.values.max())
    is_kept = whole.upper - whole.lower > room[home]
    lower, upper, home = whole.lower[~is_kept], whole.upper[~is_kept], home[~is_kept]
    counts, ends = (
        np.bincount(home, minlength=len(edges)),
        np.full((2, len(edges)), [[np.inf], [-np.inf]]),
    )
    np.minimum.at(ends[0], home, lower)
    np.maximum.at(ends[1], home, upper)
    return pack_counted(job, ends[:, counts > 0], counts[counts > 0], is_kept)
