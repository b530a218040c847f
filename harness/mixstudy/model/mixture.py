"""One mixture in standard units, as the kernels hold it. A scalar has no AXIS."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from mixstudy.limits import MAX_K
from mixstudy.numerics.arrays import AXIS, Floats, Ints, Record, Singles
from mixstudy.numerics.jit import inline, leading

# A jump writes the components that it proposes just past the last one.
SPARE = 3
CAPACITY = MAX_K + SPARE
# Draws are held within what float32 densities can follow.
SMALLEST_WEIGHT = 1e-150


class Component(NamedTuple):
    """A vector's mean and variance are views, which last until their place is used again."""

    weight: float
    mean: Any
    variance: Any


class Mixture(Record):
    """Components are in no order. Their weights sum to `total_weight`, which a birth changes."""

    family: Annotated[Any, np.int8, (AXIS,)]  # never read: its axes choose the family
    k: int
    total_weight: float
    weight: Annotated[Floats, float, CAPACITY]
    mean: Annotated[Floats, float, (CAPACITY, AXIS)]
    variance: Annotated[Floats, float, (CAPACITY, AXIS, AXIS)]
    precision: Annotated[Floats, float, (CAPACITY, AXIS, AXIS)]
    # z = inverse_sd (y - mean_high) + shift, and log2(weight * density) = log2_peak - |z|^2 / ln 4
    mean_high: Annotated[Singles, np.float32, (CAPACITY, AXIS)]
    inverse_sd: Annotated[Singles, np.float32, (CAPACITY, AXIS, AXIS)]
    shift: Annotated[Singles, np.float32, (CAPACITY, AXIS)]
    log2_peak: Annotated[Singles, np.float32, CAPACITY]
    # A proposed jump: 1 or 0 for each component that stays or goes, and how many it adds.
    kept: Annotated[Singles, np.float32, CAPACITY]
    added: int
    # Sums over the observations, as of the last evaluation; see likelihood.py.
    log2_offset: float
    log2_total: float


@inline
def component_at(mixture: Mixture, j: int) -> Component:
    return Component(mixture.weight[j], mixture.mean[j], mixture.variance[j])


@inline
def is_above_floor(weight: float) -> bool:
    """A weight held at its floor stands for any smaller one, so no ratio can use its value."""
    return weight > 1e6 * SMALLEST_WEIGHT


@inline
def sort_order(order: Ints, means: Floats, k: int) -> bool:
    """Rearrange the first k indices in `order` by their means; says whether any moved."""
    moved = False
    for last in range(1, k):
        j, place = order[last], last
        while place > 0 and leading(means[order[place - 1]]) > leading(means[j]):
            order[place] = order[place - 1]
            place -= 1
            moved = True
        order[place] = j
    return moved
