"""One mixture in standard units, as the kernels hold it."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from mixstudy.limits import MAX_K
from mixstudy.numerics.arrays import Floats, Ints, Record, Singles
from mixstudy.numerics.functions import LOG2E
from mixstudy.numerics.intervals import LOG2_NORMAL_CONSTANT
from mixstudy.numerics.jit import inline

# A jump writes the components that it proposes just past the last one.
SPARE = 3
CAPACITY = MAX_K + SPARE
# Draws are held within what float32 densities can follow.
SMALLEST_WEIGHT = 1e-150
SMALLEST_VARIANCE, LARGEST_VARIANCE = 1e-28, 1e60


class Component(NamedTuple):
    weight: float
    mean: float
    variance: float


class Mixture(Record):
    """Components are in no order. Their weights sum to `total_weight`, which a birth changes."""

    k: int
    total_weight: float
    weight: Annotated[Floats, float, CAPACITY]
    mean: Annotated[Floats, float, CAPACITY]
    variance: Annotated[Floats, float, CAPACITY]
    precision: Annotated[Floats, float, CAPACITY]
    # z = (y - mean_high) * inverse_sd + shift, and log2(weight * density) = log2_peak - z^2 / ln 4
    mean_high: Annotated[Singles, np.float32, CAPACITY]
    inverse_sd: Annotated[Singles, np.float32, CAPACITY]
    shift: Annotated[Singles, np.float32, CAPACITY]
    log2_peak: Annotated[Singles, np.float32, CAPACITY]
    # A proposed jump: 1 or 0 for each component that stays or goes, and how many it adds.
    kept: Annotated[Singles, np.float32, CAPACITY]
    added: int
    # Sums over the observations, as of the last evaluation; see likelihood.py.
    log2_offset: float
    log2_total: float


@inline
def bounded(variance: float) -> float:
    return min(max(variance, SMALLEST_VARIANCE), LARGEST_VARIANCE)


@inline
def set_component(mixture: Mixture, j: int, weight: float, mean: float, variance: float) -> None:
    variance = bounded(variance)
    weight = max(weight, SMALLEST_WEIGHT)
    mixture.weight[j], mixture.mean[j], mixture.variance[j] = weight, mean, variance
    mixture.precision[j] = 1 / variance
    inverse_sd = math.sqrt(mixture.precision[j])
    mixture.mean_high[j] = mean
    mixture.inverse_sd[j] = inverse_sd
    mixture.shift[j] = (mixture.mean_high[j] - mean) * inverse_sd
    mixture.log2_peak[j] = math.log(weight * inverse_sd) * LOG2E + LOG2_NORMAL_CONSTANT


@inline
def copy_component(mixture: Mixture, source: int, target: int) -> None:
    mixture.weight[target] = mixture.weight[source]
    mixture.mean[target] = mixture.mean[source]
    mixture.variance[target] = mixture.variance[source]
    mixture.precision[target] = mixture.precision[source]
    mixture.mean_high[target] = mixture.mean_high[source]
    mixture.inverse_sd[target] = mixture.inverse_sd[source]
    mixture.shift[target] = mixture.shift[source]
    mixture.log2_peak[target] = mixture.log2_peak[source]


@inline
def sort_order(order: Ints, means: Floats, k: int) -> bool:
    """Rearrange the first k indices in `order` by their means; says whether any moved."""
    moved = False
    for last in range(1, k):
        j, place = order[last], last
        while place > 0 and means[order[place - 1]] > means[j]:
            order[place] = order[place - 1]
            place -= 1
            moved = True
        order[place] = j
    return moved
