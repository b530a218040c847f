"""Draw each observation's component and, if it is rounded or censored, its true value."""

from mixstudy.model.allocation import Allocation, draw_position, step_over
from mixstudy.model.components import add_members, allocate_intervals, moment_count, sum_moments
from mixstudy.model.data import Data
from mixstudy.model.likelihood import sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import any_lane, lane_sum, load, singles, store
from mixstudy.numerics.variates import Random


@inline
def _allocate_points(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    position = draw_position(data, block, 0, sum_rows(rows, block, mixture.k), random)
    start = singles(0.0)
    for j in range(mixture.k):
        is_member, start = step_over(position, start, load(rows, (j, block)))
        add_members(data, block, mixture, j, allocation, is_member)


@inline
def clear_moments(allocation: Allocation, mixture: Mixture) -> None:
    for j in range(mixture.k):
        for moment in range(moment_count(mixture)):
            store(allocation.lane_moments, (j, moment), singles(0.0))


@routine
def total_moments(allocation: Allocation, mixture: Mixture) -> None:
    allocation.filled = 0
    for j in range(mixture.k):
        allocation.count[j] = lane_sum(load(allocation.lane_moments, (j, 0)))
        sum_moments(mixture, allocation, j)
        allocation.filled += allocation.count[j] > 0


@routine
def draw_members(
    data: Data, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    """P(z_i = j) is proportional to rows[j, i]. The old sums stay until `total_moments`."""
    clear_moments(allocation, mixture)
    for block in range(data.exact_blocks):
        _allocate_points(data, block, mixture, rows, allocation, random)
    for block in range(data.exact_blocks, rows.shape[1]):
        allocate_intervals(data, block, mixture, rows, allocation, random)


@inline
def is_filled(allocation: Allocation, j: int) -> bool:
    """By the members last drawn."""
    return bool(any_lane(load(allocation.lane_moments, (j, 0)) > 0.0))
