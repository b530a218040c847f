"""The one likelihood that every sampler and metric uses.

Its work array `rows` is (component + 1, block, lane). Row j holds weight_j * f_j(y) / 2^offset,
and the last row holds each observation's offset, so that no observation underflows.
"""

import math

import numpy as np

from mixstudy.model.components import log2_term
from mixstudy.model.data import COUNT, Data
from mixstudy.model.mixture import SPARE, Mixture
from mixstudy.numerics.arrays import Singles, aligned_zeros
from mixstudy.numerics.functions import LN2, exp2, log2, log2_of_product, times
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import (
    Lanes,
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
# A jump may change one observation's density by a factor of up to 2 to this power.
_LOG2_REACH = 100.0


def new_rows(data: Data, k_max: int) -> Singles:
    return aligned_zeros((k_max + SPARE + 1, *data.fields.shape[1:]), np.float32)


@inline
def fill_block(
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
        offset, total = fill_block(data, block, mixture, rows, True)
        is_real = load(data.fields, (COUNT, block)) > 0.0
        offsets += widen(where(is_real, offset, 0.0))
        mantissa, exponent = times(mantissa, exponent, where(is_real, total, 1.0))
    for block in range(data.exact_blocks, rows.shape[1]):
        offset, total = fill_block(data, block, mixture, rows, False)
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
def log2_density(rows: Singles, block: int, k: int) -> Lanes:
    """Of each lane, under the mixture as last evaluated, with its weights as they are held."""
    level: Lanes = load(rows, (len(rows) - 1, block)) + log2(sum_rows(rows, block, k))
    return level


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
