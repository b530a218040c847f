"""The scalar's split, in the parent's own standard units, which keeps weight, mean and variance.

With the parent's variance L L', shares p and q, a gap g and a symmetric contrast C, the halves are

    mean - q L g,  L (I - p q g g' - q C) L'    and    mean + p L g,  L (I - p q g g' + p C) L'.

A diagonal or spherical variance takes that part of g g'. A common variance is left as it is.
"""

import math

from mixstudy.model.components.contrast import GAP_SCALE, contrast_law
from mixstudy.model.components.vector.conditionals import make_round
from mixstudy.model.components.vector.records import (
    LOWER,
    ONE,
    PARENT,
    THREE,
    TWO,
    UPPER,
    StandardVectorPrior,
    VectorMixture,
    form_of,
)
from mixstudy.model.mixture import Component, is_above_floor
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.dense import dot
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.matrices import Form, first
from mixstudy.numerics.variates import Random, gamma, normal, uniform

# While a split is worked out, the rooms hold these, and the spot _GAP holds the gap.
_ROOT, _CONTRAST, _WORK = ONE, TWO, THREE
_GAP = ONE


@inline
def _log_student(square: float, size: int, scale: float) -> float:
    """Of Student's t with 2 degrees of freedom in `size` dimensions, at this squared length."""
    constant = math.lgamma(1 + size / 2) - size / 2 * math.log(2 * math.pi * scale * scale)
    return constant - (1 + size / 2) * math.log1p(square / (2 * scale * scale))


@inline
def _add_square(
    prior: StandardVectorPrior, form: Form, factor: float, vector: Floats, matrix: Floats
) -> None:
    """The part of `factor` vector vector' that the variance can take."""
    matrices.add_outer(form, factor, vector, vector, matrix)
    make_round(prior, form, matrix)


@inline
def _contrast_law(
    prior: StandardVectorPrior, form: Form, gap: Floats, share: float, count: float
) -> tuple[float, float]:
    """Its centre, as a multiple of g g'; and its scale."""
    square = dot(gap, gap, form.d)
    center, scale = contrast_law(count / prior.share, share, math.sqrt(square), prior.block)
    return center / square, scale


@routine
def _log_ratio(
    prior: StandardVectorPrior, mixture: VectorMixture, share: float, count: float
) -> float:
    """log(Jacobian / proposal density), from the rooms. It spoils the contrast."""
    form, gap, contrast = form_of(mixture), mixture.spot[_GAP], mixture.room[_CONTRAST]
    log_root = matrices.log_determinant(form, mixture.room[_ROOT])
    # Twice, since the gap's first coordinate is made positive.
    of_gap = math.log(2) + _log_student(
        dot(gap, gap, form.d), form.d, GAP_SCALE / math.sqrt(form.d)
    )
    if prior.common_variance:
        return log_root - of_gap
    (center, scale), size = (
        _contrast_law(prior, form, gap, share, count),
        prior.parameters - 1 - form.d,
    )
    _add_square(prior, form, -center, gap, contrast)
    square = prior.share * matrices.trace_of_product(form, contrast, contrast)
    # Entries off the diagonal have half the variance.
    of_contrast = _log_student(square, size, scale) + max(size - form.d, 0) / 2 * math.log(2)
    return (1 + (prior.block + 1) * prior.share) * log_root - of_gap - of_contrast


@inline
def _draw_shape(
    prior: StandardVectorPrior, mixture: VectorMixture, share: float, count: float, random: Random
) -> None:
    form, gap, contrast = form_of(mixture), mixture.spot[_GAP], mixture.room[_CONTRAST]
    reach = GAP_SCALE / math.sqrt(form.d * gamma(random, 1.0))
    for row in range(form.d):
        gap[row] = reach * normal(random)
    gap[0] = abs(gap[0])
    if prior.common_variance:
        return
    center, scale = _contrast_law(prior, form, gap, share, count)
    scale /= math.sqrt(gamma(random, 1.0))
    for row in range(form.d):
        contrast[row, row] = (
            contrast[0, 0] if prior.is_spherical and row else scale * normal(random)
        )
        for column in range(first(form, row), row):
            contrast[row, column] = scale * math.sqrt(0.5) * normal(random)
    _add_square(prior, form, center, gap, contrast)


@routine
def _split(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    parent: Component,
    share: float,
    count: float,
    random: Random,
) -> None:
    form, room, spot, rest = form_of(mixture), mixture.room, mixture.spot, 1 - share
    _draw_shape(prior, mixture, share, count, random)
    matrices.cholesky(form, parent.variance, room[_ROOT])
    matrices.apply(form, room[_ROOT], spot[_GAP], spot[TWO])
    for half in (LOWER, UPPER):
        side = share if half == UPPER else -rest
        for row in range(form.d):
            spot[half, row] = parent.mean[row] + side * spot[TWO, row]
        if prior.common_variance:
            matrices.scale(form, 1.0, parent.variance, room[half])
            continue
        matrices.sandwich(form, room[_ROOT], room[_CONTRAST], room[_WORK], room[half])
        matrices.scale(form, side, room[half], room[half])
        matrices.add_scaled(form, 1.0, parent.variance, room[half])
        _add_square(prior, form, -share * rest, spot[TWO], room[half])


@inline
def draw_halves(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    parent: Component,
    count: float,
    random: Random,
) -> tuple[Component, Component, float]:
    """Halves that are not positive definite are found out when they are put."""
    share = uniform(random)
    _split(prior, mixture, parent, share, count, random)
    lower = Component(share * parent.weight, mixture.spot[LOWER], mixture.room[LOWER])
    upper = Component((1 - share) * parent.weight, mixture.spot[UPPER], mixture.room[UPPER])
    is_pair = is_above_floor(min(lower.weight, upper.weight))
    return lower, upper, _log_ratio(prior, mixture, share, count) if is_pair else math.nan


@routine
def _merge(
    prior: StandardVectorPrior, mixture: VectorMixture, lower: Component, upper: Component
) -> None:
    form, room, spot = form_of(mixture), mixture.room, mixture.spot
    weight = lower.weight + upper.weight
    share, rest = lower.weight / weight, upper.weight / weight
    for row in range(form.d):
        spot[_GAP, row] = upper.mean[row] - lower.mean[row]
        spot[PARENT, row] = lower.mean[row] + rest * spot[_GAP, row]
    matrices.scale(form, 1.0 if prior.common_variance else share, lower.variance, room[PARENT])
    if not prior.common_variance:
        matrices.add_scaled(form, rest, upper.variance, room[PARENT])
        _add_square(prior, form, share * rest, spot[_GAP], room[PARENT])
    matrices.cholesky(form, room[PARENT], room[_ROOT])
    matrices.solve(form, room[_ROOT], spot[_GAP])
    if not prior.common_variance:
        matrices.scale(form, 1.0, upper.variance, room[_CONTRAST])
        matrices.add_scaled(form, -1.0, lower.variance, room[_CONTRAST])
        matrices.invert(form, room[_ROOT], room[LOWER])
        matrices.sandwich(form, room[LOWER], room[_CONTRAST], room[_WORK], room[_CONTRAST])


@inline
def join_halves(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    lower: Component,
    upper: Component,
    count: float,
) -> tuple[Component, float]:
    _merge(prior, mixture, lower, upper)
    parent = Component(lower.weight + upper.weight, mixture.spot[PARENT], mixture.room[PARENT])
    log_ratio = _log_ratio(prior, mixture, lower.weight / parent.weight, count)
    return parent, log_ratio if is_above_floor(min(lower.weight, upper.weight)) else math.nan


@routine
def likeness(mixture: VectorMixture, a: int, b: int) -> float:
    form, mean = form_of(mixture), mixture.mean
    from_a = matrices.squared_distance(form, mixture.inverse_root[a], mean[a], mean[b])
    from_b = matrices.squared_distance(form, mixture.inverse_root[b], mean[a], mean[b])
    ratios = matrices.trace_of_product(form, mixture.precision[a], mixture.variance[b])
    ratios += matrices.trace_of_product(form, mixture.precision[b], mixture.variance[a])
    apart = from_a * from_b / (from_a + from_b + 1e-300)
    unequal = 1 - 4 / (max(ratios / form.d, 2.0) + 2)
    return 1 / (1 + 1.5 * (apart + unequal)) ** 2
