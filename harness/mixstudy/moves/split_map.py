"""The map between one component and two that have its weight, mean and variance.

With a common variance, that variance is left as it is.
"""

import math

from mixstudy.model.mixture import SMALLEST_WEIGHT
from mixstudy.moves.jump import Component
from mixstudy.numerics.jit import inline

# The lower component's share of the weight; then the upper's mean and variance less the lower's,
# in units of the parent's standard deviation and variance.
Shape = tuple[float, float, float]


@inline
def split(parent: Component, shape: Shape, common: bool) -> tuple[Component, Component]:
    weight, mean, variance = parent
    share, gap, contrast = shape
    rest, distance = 1 - share, gap * math.sqrt(variance)
    within = 1.0 if common else 1 - share * rest * gap * gap
    lower = share * weight, mean - rest * distance, (within - rest * contrast) * variance
    upper = rest * weight, mean + share * distance, (within + share * contrast) * variance
    return lower, upper


@inline
def merge(lower: Component, upper: Component, common: bool) -> tuple[Component, Shape]:
    """The inverse of `split`."""
    weight, distance = lower[0] + upper[0], upper[1] - lower[1]
    share, rest = lower[0] / weight, upper[0] / weight
    spread = share * lower[2] + rest * upper[2] + share * rest * distance * distance
    variance = lower[2] if common else spread
    shape = share, distance / math.sqrt(variance), (upper[2] - lower[2]) / variance
    return (weight, lower[1] + rest * distance, variance), shape


@inline
def jacobian(parent: Component, total_weight: float, common: bool) -> float:
    """Of `split`, from the parent and the shape to the two components."""
    weight, _, variance = parent
    return weight / total_weight * math.sqrt(variance) * (1.0 if common else variance)


@inline
def is_pair(lower: Component, upper: Component) -> bool:
    """Whether these can be the halves of a split. Weights held at their floor cannot."""
    return min(lower[0], upper[0]) > 1e6 * SMALLEST_WEIGHT and min(lower[2], upper[2]) > 0
