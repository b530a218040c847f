"""The one likelihood that every sampler and metric uses.

Its work array `rows` is (component + 1, block, lane). Row j holds weight_j * f_j(y) / 2^offset,
and the last row holds each observation's offset, so that no observation underflows.
"""

import math

import numpy as np

from mixstudy.model.data import COUNT, HIGH, LOW, SIDE, WIDTH, Data
from mixstudy.model.mixture import SPARE, Mixture
from mixstudy.numerics import intervals
from mixstudy.numerics.arrays import Singles, aligned_zeros
from mixstudy.numerics.functions import LN2, LOG2E, exp2, log2, log2_of_product, times
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import (
    Lanes,
    absolute,
    any_lane,
    doubles,
    fma,
    lane_sum,
    load,
    maximum,
    minimum,
    singles,
    store,
    where,
    widen,
    words,
)

_LOWEST_OFFSET = -1e37
# In standard deviations: a tail cut this far beyond its start has lost nothing.
_ENDLESS = 20.0
# A jump may change one observation's density by a factor of up to 2 to this power.
_LOG2_REACH = 100.0


def new_rows(data: Data, k_max: int) -> Singles:
    return aligned_zeros((k_max + SPARE + 1, *data.fields.shape[1:]), np.float32)


@inline
def standardize(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    high, low = load(data.fields, (HIGH, block)), load(data.fields, (LOW, block))
    return fma(high - mixture.mean_high[j] + low, mixture.inverse_sd[j], mixture.shift[j])


@inline
def reflect(center: Lanes, width: Lanes, side: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The sign that turns a standardised interval to the upper tail; its near end and width."""
    is_censored = absolute(side) > 0.0
    sign = where(is_censored, side, where(center < 0.0, singles(-1.0), 1.0))
    near = fma(width, -0.5, center * sign)
    return sign, near, where(is_censored, absolute(near) - near + _ENDLESS, width)


@inline
def _log2_point(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    z = standardize(data, block, mixture, j)
    return fma(z * (-0.5 * LOG2E), z, mixture.log2_peak[j])


@routine
def _log2_wide(center: Lanes, width: Lanes, side: Lanes, mixture: Mixture, j: int) -> Lanes:
    _, near, reach = reflect(center, width, side)
    per_width = log2(where(absolute(side) > 0.0, mixture.inverse_sd[j], width))
    level = mixture.log2_peak[j] - intervals.LOG2_NORMAL_CONSTANT
    term: Lanes = intervals.log2_probability(near, reach) - per_width + level
    return term


@inline
def _log2_interval(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    """log2(weight_j * probability / width), or without the width if censored."""
    center, side = standardize(data, block, mixture, j), load(data.fields, (SIDE, block))
    width = load(data.fields, (WIDTH, block)) * mixture.inverse_sd[j]
    if not any_lane(absolute(side) < 1.0):  # all are censored
        level = mixture.log2_peak[j] - intervals.LOG2_NORMAL_CONSTANT
        term: Lanes = intervals.log2_scaled_tail(center * side, 1 / mixture.inverse_sd[j]) + level
        return term
    narrow = _log2_point(data, block, mixture, j) + intervals.log2_flatness(center, width)
    is_wide = (absolute(side) > 0.0) | (intervals.wideness(center, width) > 1.0)
    if not any_lane(is_wide):
        return narrow
    return where(is_wide, _log2_wide(center, width, side, mixture, j), narrow)


@inline
def log2_term(data: Data, block: int, mixture: Mixture, j: int, is_exact: bool) -> Lanes:
    if is_exact:
        return _log2_point(data, block, mixture, j)
    return _log2_interval(data, block, mixture, j)


@inline
def _fill_block(
    data: Data, block: int, mixture: Mixture, rows: Singles, is_exact: bool
) -> tuple[Lanes, Lanes]:
    offset = singles(_LOWEST_OFFSET)
    for j in range(mixture.k):
        term = log2_term(data, block, mixture, j, is_exact)
        store(rows, (j, block), term)
        offset = maximum(term, offset)
    store(rows, (len(rows) - 1, block), offset)
    total = singles(0.0)
    for j in range(mixture.k):
        term = exp2(load(rows, (j, block)) - offset)
        store(rows, (j, block), term)
        total += term
    return offset, total


@routine
def evaluate(data: Data, mixture: Mixture, rows: Singles) -> None:
    """Fill `rows`, and the mixture's sums of offsets and of log2(sum of rows)."""
    offsets, log2_totals = doubles(0.0), doubles(0.0)
    mantissa, exponent = singles(1.0), words(0)
    for block in range(data.exact_blocks):
        offset, total = _fill_block(data, block, mixture, rows, True)
        is_real = load(data.fields, (COUNT, block)) > 0.0
        offsets += widen(where(is_real, offset, 0.0))
        mantissa, exponent = times(mantissa, exponent, where(is_real, total, 1.0))
    for block in range(data.exact_blocks, rows.shape[1]):
        offset, total = _fill_block(data, block, mixture, rows, False)
        count = load(data.fields, (COUNT, block))
        offsets += widen(count * offset)
        log2_totals += widen(count * log2(total))
    mixture.log2_offset = lane_sum(offsets)
    mixture.log2_total = lane_sum(log2_totals) + log2_of_product(mantissa, exponent)


@inline
def log_likelihood(data: Data, mixture: Mixture) -> float:
    """Of the mixture as last evaluated, in the data's own units."""
    unnormalized = (mixture.log2_offset + mixture.log2_total) * LN2
    return unnormalized - data.n * math.log(mixture.total_weight) - data.log_scale


@inline
def sum_rows(rows: Singles, block: int, k: int) -> Lanes:
    total = singles(0.0)
    for j in range(k):
        total += load(rows, (j, block))
    return total


@inline
def _proposed_total(
    data: Data, block: int, mixture: Mixture, rows: Singles, is_exact: bool
) -> Lanes:
    total = singles(0.0)
    for j in range(mixture.k):
        total = fma(load(rows, (j, block)), mixture.kept[j], total)
    offset = load(rows, (len(rows) - 1, block))
    for j in range(mixture.k, mixture.k + mixture.added):
        term = exp2(minimum(log2_term(data, block, mixture, j, is_exact) - offset, 120.0))
        store(rows, (j, block), term)
        total += term
    return total


@routine
def evaluate_proposal(data: Data, mixture: Mixture, rows: Singles) -> float:
    """`log2_total` of the components that a jump keeps and those that it adds.

    Fills the added components' rows and reuses the others. A jump out of reach gives -inf; the
    jump back is out of reach too, so the posterior is untouched.
    """
    log2_totals, mantissa, exponent = doubles(0.0), singles(1.0), words(0)
    least, most = singles(1.0), singles(1.0)
    for block in range(data.exact_blocks):
        total = _proposed_total(data, block, mixture, rows, True)
        least, most = minimum(least, total), maximum(most, total)
        is_real = load(data.fields, (COUNT, block)) > 0.0
        mantissa, exponent = times(mantissa, exponent, where(is_real, total, 1.0))
    for block in range(data.exact_blocks, rows.shape[1]):
        total = _proposed_total(data, block, mixture, rows, False)
        least, most = minimum(least, total), maximum(most, total)
        log2_totals += widen(load(data.fields, (COUNT, block)) * log2(total))
    if any_lane((least < 2.0**-_LOG2_REACH) | (most > 2.0**_LOG2_REACH)):
        return -math.inf
    total_of_intervals: float = lane_sum(log2_totals)
    return total_of_intervals + log2_of_product(mantissa, exponent)
