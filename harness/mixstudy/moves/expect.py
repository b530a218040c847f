"""The expectation of what `allocate` draws: each component's count and moments."""

from mixstudy.model.data import COUNT, SIDE, WIDTH, Data
from mixstudy.model.likelihood import reflect, standardize, sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.moves.allocate import clear_moments, total_moments
from mixstudy.moves.chain import Allocation
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.intervals import truncated_moments, wideness
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import Lanes, absolute, any_lane, fma, load, store, where

_NEGLIGIBLE = 1e-20  # of an observation's largest term; products of less would be subnormal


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
def _add_block(
    data: Data, block: int, mixture: Mixture, rows: Singles, moments: Singles, is_exact: bool
) -> None:
    scale = load(data.fields, (COUNT, block)) / sum_rows(rows, block, mixture.k)
    for j in range(mixture.k):
        row, mean = load(rows, (j, block)), standardize(data, block, mixture, j)
        square, matters = mean * mean, row > _NEGLIGIBLE
        if not is_exact:
            if not any_lane(matters):
                continue
            width = load(data.fields, (WIDTH, block)) * mixture.inverse_sd[j]
            mean, square = _interval_moments(mean, width, load(data.fields, (SIDE, block)))
        share = where(matters, row, 0.0) * scale
        store(moments, (j, 0), load(moments, (j, 0)) + share)
        store(moments, (j, 1), fma(share, where(matters, mean, 0.0), load(moments, (j, 1))))
        store(moments, (j, 2), fma(share, where(matters, square, 0.0), load(moments, (j, 2))))


@routine
def expect(data: Data, mixture: Mixture, rows: Singles, allocation: Allocation) -> None:
    clear_moments(allocation, mixture.k)
    for block in range(data.exact_blocks):
        _add_block(data, block, mixture, rows, allocation.lane_moments, True)
    for block in range(data.exact_blocks, rows.shape[1]):
        _add_block(data, block, mixture, rows, allocation.lane_moments, False)
    total_moments(allocation, mixture)
