"""Splits, with proposals that narrow as the data grow."""

import math

from mixstudy.model.components.contrast import GAP_SCALE, contrast_law
from mixstudy.model.components.scalar.split_map import Shape, is_pair, jacobian, merge, split
from mixstudy.model.mixture import Component, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.jit import inline
from mixstudy.numerics.variates import Random, student, student_density, uniform


@inline
def _draw_shape(prior: StandardPrior, count: float, random: Random) -> Shape:
    share, gap = uniform(random), GAP_SCALE * abs(student(random))
    if prior.common_variance:
        return Shape(share, gap, 0.0)
    center, scale = contrast_law(count, share, gap, 1)
    return Shape(share, gap, center + scale * student(random))


@inline
def _log_ratio(prior: StandardPrior, parent: Component, shape: Shape, count: float) -> float:
    density = 2 * student_density(shape.gap, GAP_SCALE)
    if not prior.common_variance:
        center, scale = contrast_law(count, shape.share, shape.gap, 1)
        density *= student_density(shape.contrast - center, scale)
    return math.log(jacobian(parent, prior.common_variance) / density)


@inline
def draw_halves(
    prior: StandardPrior, mixture: Mixture, parent: Component, count: float, random: Random
) -> tuple[Component, Component, float]:
    shape = _draw_shape(prior, count, random)
    lower, upper = split(parent, shape, prior.common_variance)
    return (
        lower,
        upper,
        _log_ratio(prior, parent, shape, count) if is_pair(lower, upper) else math.nan,
    )


@inline
def join_halves(
    prior: StandardPrior, mixture: Mixture, lower: Component, upper: Component, count: float
) -> tuple[Component, float]:
    if not is_pair(lower, upper):
        return lower, math.nan
    parent, shape = merge(lower, upper, prior.common_variance)
    return parent, _log_ratio(prior, parent, shape, count)


@inline
def likeness(mixture: Mixture, a: int, b: int) -> float:
    both = mixture.variance[a] + mixture.variance[b]
    apart = (mixture.mean[a] - mixture.mean[b]) ** 2 * both
    unequal = (mixture.variance[a] - mixture.variance[b]) ** 2
    return float((both * both / (both * both + 1.5 * (apart + unequal))) ** 2)
