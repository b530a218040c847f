"""Observations laid out for the kernels: in standard units, LANES to a block."""

import math
from typing import NamedTuple, cast

import numpy as np

from mixstudy.model.observations import Observations
from mixstudy.model.units import Units, VectorUnits
from mixstudy.numerics.arrays import LANES, Floats, Ints, Singles, aligned_zeros

# The fields of a lane. Its position is HIGH + LOW: two singles hold 14 digits. An interval's
# position is its midpoint, or its limit if it is censored, when SIDE is -1 (below) or 1 (above).
HIGH, LOW, COUNT, WIDTH, SIDE = range(5)
_FIELDS = 5
# A vector has only COUNT of these. From here on come HIGH and LOW of each coordinate.
COORDINATES = _FIELDS
# If any is rounded, each then has LOW at its cell's lower end, the cell's width, and a spare.
EDGE, SPAN, FORMER = range(3)
_LANE_CAPACITIES = (1, 2, 4, 8, 16, 32)
# An interval's probabilities cost about this many times the allocation of one observation.
_INTERVAL_COST = 2


class Data(NamedTuple):
    """Blocks of exact values come first. Equal intervals share a lane; padding has COUNT 0."""

    fields: Singles  # (field, block, lane)
    exact_blocks: int
    n: int
    censored: int
    units: Units
    log_scale: float  # what the log-likelihood loses in the data's own units


def pack(observations: Observations, units: Units) -> tuple[Data, Ints]:
    """Lay out a sample. Also gives each observation's lane, counted through all blocks."""
    if observations.values.ndim > 1:
        return _pack_vectors(observations, cast(VectorUnits, units))
    lower, upper = observations.lower, observations.upper
    side = np.isinf(upper).astype(float) - np.isinf(lower)
    width = np.where(side == 0, upper - lower, 0.0)
    position = (np.where(side < 0, upper, lower) - units.center + width / 2) / units.scale
    is_exact = lower == upper

    exact = np.flatnonzero(is_exact)
    exact = exact[np.argsort(position[exact], kind="stable")]
    coarse = np.flatnonzero(~is_exact)
    exact_blocks = _blocks(len(exact))
    lane = np.empty(len(observations), np.int64)
    lane[exact] = np.arange(len(exact))
    if len(coarse):
        lane[coarse] = exact_blocks * LANES + _share_lanes(lower[coarse], upper[coarse])

    blocks = _blocks(int(lane.max(initial=-1)) + 1)
    # A padding lane repeats the lane before it, so that its densities are as tame.
    holder = np.zeros(blocks * LANES, np.int64)
    holder[lane] = np.arange(len(lane))
    count = np.bincount(lane, minlength=len(holder))
    holder = holder[np.maximum.accumulate(np.where(count > 0, np.arange(len(count)), 0))]

    fields = aligned_zeros((_FIELDS, len(holder)), np.float32)
    fields[HIGH] = position[holder]
    fields[LOW] = position[holder] - fields[HIGH]
    fields[COUNT], fields[WIDTH], fields[SIDE] = count, width[holder] / units.scale, side[holder]
    fields = fields.reshape(_FIELDS, blocks, LANES)
    n, censored = len(lane), int(np.count_nonzero(side))
    log_scale = (n - censored) * math.log(units.scale)
    return Data(fields, exact_blocks, n, censored, units, log_scale), lane


def _pack_vectors(observations: Observations, units: VectorUnits) -> tuple[Data, Ints]:
    """Near points share a block."""
    from scipy.spatial import cKDTree  # slow to import, and only vectors need it

    (n, d), points = observations.values.shape, (observations.values - units.center) / units.scale
    order = np.asarray(cKDTree(points, LANES).indices if n else [], np.int64)
    holder = order[np.minimum(np.arange(_blocks(n) * LANES), n - 1)]
    high = points[holder].T.astype(np.float32)
    parts = [np.stack([high, points[holder].T - high], 1)]
    if observations.coarsened:
        edge = ((observations.lower - units.center) / units.scale)[holder].T - high
        span = ((observations.upper - observations.lower) / units.scale)[holder].T
        parts.append(np.stack([edge, span, np.zeros_like(span)], 1))
    own = np.concatenate([part.reshape(d * part.shape[1], len(holder)) for part in parts])
    fields = aligned_zeros((COORDINATES + len(own), len(holder)), np.float32)
    fields[COUNT, :n], fields[COORDINATES:] = 1, own
    blurred = cast(Units, units._replace(blur=(observations.steps / units.scale) ** 2 / 12))
    log_scale = n * math.fsum(map(math.log, units.scale))
    fields = fields.reshape(len(fields), _blocks(n), LANES)
    return Data(fields, _blocks(n), n, 0, blurred, log_scale), np.argsort(order)


def scattered(data: Data, rng: np.random.Generator) -> Data:
    """A chain's own copy of rounded vectors, each somewhere in its cell. Other data are shared."""
    d = np.size(data.units.center)
    if len(data.fields) <= (cells := COORDINATES + 2 * d):
        return data
    fields = aligned_zeros(data.fields.shape, np.float32)
    fields[:] = data.fields
    edge, span = fields[cells + EDGE :: 3], fields[cells + SPAN :: 3]
    fields[COORDINATES + LOW : cells : 2] = edge + span * rng.random(span.shape)
    units = cast(VectorUnits, data.units)._replace(blur=np.zeros(d))
    return data._replace(fields=fields, units=cast(Units, units))


def _blocks(lanes: int) -> int:
    return -(-lanes // LANES)


def _share_lanes(lower: Floats, upper: Floats) -> Ints:
    """Put equal intervals in one lane, up to the capacity that makes a sweep cheapest.

    The fullest lanes come first, since a block is allocated as many times as its fullest lane.
    """
    order = np.lexsort((upper, lower))
    lower, upper = lower[order], upper[order]
    is_first = np.append(True, (lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1]))
    index = np.arange(len(order))
    rank = index - np.maximum.accumulate(np.where(is_first, index, 0))

    def cost(capacity: int) -> int:
        counts = np.bincount(np.cumsum(rank % capacity == 0) - 1)
        return int((np.sort(counts)[::-LANES] + _INTERVAL_COST).sum())

    shared = np.cumsum(rank % min(_LANE_CAPACITIES, key=cost) == 0) - 1
    place = np.argsort(np.argsort(-np.bincount(shared), kind="stable"))
    lane = np.empty_like(order)
    lane[order] = place[shared]
    return lane
