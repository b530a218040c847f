"""Draw each observation's component and, if it is rounded or censored, its true value."""

import math

from mixstudy.model.data import COUNT, SIDE, WIDTH, Data
from mixstudy.model.likelihood import reflect, standardize, sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.moves.chain import MOMENTS, Allocation
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.intervals import NEARLY_UNIFORM, nearly_uniform, truncated_normal, wideness
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import (
    Lanes,
    absolute,
    any_lane,
    fma,
    lane_sum,
    load,
    singles,
    store,
    where,
)
from mixstudy.numerics.variates import Random, uniform_lanes


@inline
def draw_position(data: Data, block: int, copy: int, total: Lanes, random: Random) -> Lanes:
    """A uniform point below `total` in each lane that has this many copies; else out of reach."""
    is_real = load(data.fields, (COUNT, block)) > copy
    return where(is_real, uniform_lanes(random) * total, math.inf)


@inline
def step_over(position: Lanes, start: Lanes, row: Lanes) -> tuple[Lanes, Lanes]:
    """Whether `position` falls in the stretch that `row` adds to `start`; and the stretch's end."""
    end = start + row
    return (position > start) & (end >= position), end


@inline
def _add_moments(allocation: Allocation, j: int, is_member: Lanes, z: Lanes) -> None:
    moments = allocation.lane_moments
    count, total, square = load(moments, (j, 0)), load(moments, (j, 1)), load(moments, (j, 2))
    store(moments, (j, 0), where(is_member, count + 1.0, count))
    store(moments, (j, 1), where(is_member, total + z, total))
    store(moments, (j, 2), where(is_member, fma(z, z, square), square))


@inline
def _allocate_points(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    position = draw_position(data, block, 0, sum_rows(rows, block, mixture.k), random)
    start = singles(0.0)
    for j in range(mixture.k):
        is_member, start = step_over(position, start, load(rows, (j, block)))
        _add_moments(allocation, j, is_member, standardize(data, block, mixture, j))


@inline
def _impute(center: Lanes, width: Lanes, side: Lanes, uniform: Lanes) -> Lanes:
    """A standard normal within each interval."""
    if any_lane((absolute(side) > 0.0) | (wideness(center, width) > NEARLY_UNIFORM)):
        sign, near, reach = reflect(center, width, side)
        return sign * truncated_normal(near, reach, uniform)
    return nearly_uniform(center, width, uniform)


@inline
def _allocate_intervals(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    total = sum_rows(rows, block, mixture.k)
    for copy in range(int(data.fields[COUNT, block, 0])):
        position = draw_position(data, block, copy, total, random)
        start, center, inverse_sd = singles(0.0), singles(0.0), singles(1.0)
        for j in range(mixture.k):
            is_member, start = step_over(position, start, load(rows, (j, block)))
            center = where(is_member, standardize(data, block, mixture, j), center)
            inverse_sd = where(is_member, mixture.inverse_sd[j], inverse_sd)
        width = load(data.fields, (WIDTH, block)) * inverse_sd
        z = _impute(center, width, load(data.fields, (SIDE, block)), uniform_lanes(random))
        start = singles(0.0)
        for j in range(mixture.k):
            is_member, start = step_over(position, start, load(rows, (j, block)))
            _add_moments(allocation, j, is_member, z)


@inline
def clear_moments(allocation: Allocation, k: int) -> None:
    for j in range(k):
        for moment in range(MOMENTS):
            store(allocation.lane_moments, (j, moment), singles(0.0))


@inline
def total_moments(allocation: Allocation, mixture: Mixture) -> None:
    moments, allocation.filled = allocation.lane_moments, 0
    for j in range(mixture.k):
        sd = mixture.variance[j] * mixture.inverse_sd[j]
        allocation.count[j] = lane_sum(load(moments, (j, 0)))
        allocation.deviation[j] = lane_sum(load(moments, (j, 1))) * sd
        allocation.square[j] = lane_sum(load(moments, (j, 2))) * sd * sd
        allocation.filled += allocation.count[j] > 0


@routine
def allocate(
    data: Data, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    """P(z_i = j) is proportional to rows[j, i]. Overwrites `allocation` with the sums."""
    clear_moments(allocation, mixture.k)
    for block in range(data.exact_blocks):
        _allocate_points(data, block, mixture, rows, allocation, random)
    for block in range(data.exact_blocks, rows.shape[1]):
        _allocate_intervals(data, block, mixture, rows, allocation, random)
    total_moments(allocation, mixture)
