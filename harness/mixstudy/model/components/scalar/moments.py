"""Each component's count, sum and sum of squares: drawn, or expected."""

from mixstudy.model.allocation import Allocation, draw_position, step_over
from mixstudy.model.components.scalar.density import reflect, z_score
from mixstudy.model.data import COUNT, SIDE, WIDTH, Data
from mixstudy.model.likelihood import sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.intervals import (
    NEARLY_UNIFORM,
    nearly_uniform,
    truncated_moments,
    truncated_normal,
    wideness,
)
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
def moment_count(mixture: Mixture) -> int:
    return 3


@inline
def _add_moments(allocation: Allocation, j: int, is_member: Lanes, z: Lanes) -> None:
    moments = allocation.lane_moments
    count, total, square = load(moments, (j, 0)), load(moments, (j, 1)), load(moments, (j, 2))
    store(moments, (j, 0), where(is_member, count + 1.0, count))
    store(moments, (j, 1), where(is_member, total + z, total))
    store(moments, (j, 2), where(is_member, fma(z, z, square), square))


@inline
def add_members(
    data: Data, block: int, mixture: Mixture, j: int, allocation: Allocation, is_member: Lanes
) -> None:
    _add_moments(allocation, j, is_member, z_score(data, block, mixture, j))


@inline
def _impute(center: Lanes, width: Lanes, side: Lanes, uniform: Lanes) -> Lanes:
    """A standard normal within each interval."""
    if any_lane((absolute(side) > 0.0) | (wideness(center, width) > NEARLY_UNIFORM)):
        sign, near, reach = reflect(center, width, side)
        return sign * truncated_normal(near, reach, uniform)
    return nearly_uniform(center, width, uniform)


@inline
def allocate_intervals(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    total = sum_rows(rows, block, mixture.k)
    for copy in range(int(data.fields[COUNT, block, 0])):
        position = draw_position(data, block, copy, total, random)
        start, center, inverse_sd = singles(0.0), singles(0.0), singles(1.0)
        for j in range(mixture.k):
            is_member, start = step_over(position, start, load(rows, (j, block)))
            center = where(is_member, z_score(data, block, mixture, j), center)
            inverse_sd = where(is_member, mixture.inverse_sd[j], inverse_sd)
        width = load(data.fields, (WIDTH, block)) * inverse_sd
        z = _impute(center, width, load(data.fields, (SIDE, block)), uniform_lanes(random))
        start = singles(0.0)
        for j in range(mixture.k):
            is_member, start = step_over(position, start, load(rows, (j, block)))
            _add_moments(allocation, j, is_member, z)


@routine
def _interval_moments(center: Lanes, width: Lanes, side: Lanes) -> tuple[Lanes, Lanes]:
    """The means of a standard normal and of its square, within each interval."""
    variance = width * width * (1 / 12)
    mean = center - center * variance
    square = fma(mean, mean, variance)
    is_wide = (absolute(side) > 0.0) | (wideness(center, width) > 1.0)
    if not any_lane(is_wide):
        return mean, square
    sign, near, reach = reflect(center, width, side)
    wide_mean, wide_square = truncated_moments(near, reach)
    return where(is_wide, sign * wide_mean, mean), where(is_wide, wide_square, square)


@inline
def add_shares(
    data: Data,
    block: int,
    mixture: Mixture,
    j: int,
    allocation: Allocation,
    share: Lanes,
    is_exact: bool,
) -> None:
    moments, mean, matters = allocation.lane_moments, z_score(data, block, mixture, j), share > 0.0
    square = mean * mean
    if not is_exact:
        if not any_lane(matters):
            return
        width = load(data.fields, (WIDTH, block)) * mixture.inverse_sd[j]
        mean, square = _interval_moments(mean, width, load(data.fields, (SIDE, block)))
    store(moments, (j, 0), load(moments, (j, 0)) + share)
    store(moments, (j, 1), fma(share, where(matters, mean, 0.0), load(moments, (j, 1))))
    store(moments, (j, 2), fma(share, where(matters, square, 0.0), load(moments, (j, 2))))


@inline
def sum_moments(mixture: Mixture, allocation: Allocation, j: int) -> None:
    moments, sd = allocation.lane_moments, mixture.variance[j] * mixture.inverse_sd[j]
    allocation.deviation[j] = lane_sum(load(moments, (j, 1))) * sd
    allocation.square[j] = lane_sum(load(moments, (j, 2))) * sd * sd


@inline
def copy_moments(mixture: Mixture, allocation: Allocation, j: int, to: int, times: float) -> None:
    allocation.deviation[to] = times * allocation.deviation[j]
    allocation.square[to] = times * allocation.square[j]
