"""The map between one component and two that have its weight, mean and variance.

It is that of Richardson and Green (1997), in other coordinates. A common variance is left as it is.
"""

import math
from typing import NamedTuple

from mixstudy.model.mixture import Component, is_above_floor
from mixstudy.numerics.jit import inline


class Shape(NamedTuple):
    share: float  # the lower component's, of the weight
    gap: float  # the upper mean less the lower, in the parent's standard deviations
    contrast: float  # the upper variance less the lower, over the parent's


@inline
def split(parent: Component, shape: Shape, common: bool) -> tuple[Component, Component]:
    weight, mean, variance = parent
    share, gap, contrast = shape
    rest, distance = 1 - share, gap * math.sqrt(variance)
    within = 1.0 if common else 1 - share * rest * gap * gap
    lower = Component(share * weight, mean - rest * distance, (within - rest * contrast) * variance)
    upper = Component(
        rest * weight, mean + share * distance, (within + share * contrast) * variance
    )
    return lower, upper


@inline
def merge(lower: Component, upper: Component, common: bool) -> tuple[Component, Shape]:
    """The inverse of `split`."""
    weight, distance = lower.weight + upper.weight, upper.mean - lower.mean
    share, rest = lower.weight / weight, upper.weight / weight
    spread = share * lower.variance + rest * upper.variance + share * rest * distance * distance
    variance = lower.variance if common else spread
    contrast = (upper.variance - lower.variance) / variance
    parent = Component(weight, lower.mean + rest * distance, variance)
    return parent, Shape(share, distance / math.sqrt(variance), contrast)


@inline
def jacobian(parent: Component, common: bool) -> float:
    """Of `split`, from the parent and the shape to the two components, over the parent's weight."""
    return math.sqrt(parent.variance) * (1.0 if common else float(parent.variance))


@inline
def is_pair(lower: Component, upper: Component) -> bool:
    """Whether these can be the halves of a split."""
    is_positive: bool = min(lower.variance, upper.variance) > 0
    return is_above_floor(min(lower.weight, upper.weight)) and is_positive
