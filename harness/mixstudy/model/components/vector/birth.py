"""Where a birth puts its component: each draw beside its density."""

import math

from mixstudy.model.components.vector.conditionals import draw_root
from mixstudy.model.components.vector.prior import expect_rate, log_variance_term
from mixstudy.model.components.vector.records import (
    BORN,
    ONE,
    PRIOR,
    SAMPLE,
    THREE,
    TWO,
    StandardVectorPrior,
    VectorMixture,
    form_of,
    full_form,
)
from mixstudy.model.components.vector.state import is_sound
from mixstudy.model.mixture import Component
from mixstudy.model.units import VectorUnits
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import Random, normal, uniform

# The share of means that are drawn from the sample's own normal; the rest follow the prior.
_NEAR_SAMPLE = 0.7


@routine
def _draw(prior: StandardVectorPrior, mixture: VectorMixture, random: Random) -> None:
    form, room, mean = form_of(mixture), mixture.room, mixture.spot[BORN]
    law = SAMPLE if uniform(random) < _NEAR_SAMPLE else PRIOR
    for row in range(form.d):
        mean[row] = normal(random)
    matrices.apply(full_form(mixture), prior.law_root[law], mean, mean)
    for row in range(form.d):
        mean[row] += prior.law_center[law, row]
    if prior.common_variance:
        matrices.scale(form, 1.0, mixture.variance[0], room[BORN])
        return
    expect_rate(prior, mixture, True)
    draw_root(prior, mixture, prior.precision_shape, room[THREE], room[ONE], random)
    matrices.outer_square(form, room[ONE], room[BORN])


@inline
def draw_anywhere(
    prior: StandardVectorPrior, mixture: VectorMixture, units: VectorUnits, random: Random
) -> tuple[Floats, Floats]:
    _draw(prior, mixture, random)
    return mixture.spot[BORN], mixture.room[BORN]


@inline
def _log_law(prior: StandardVectorPrior, mixture: VectorMixture, law: int, mean: Floats) -> float:
    whitener, center = prior.law_whitener[law], prior.law_center[law]
    distance = matrices.squared_distance(full_form(mixture), whitener, mean, center)
    return float(prior.law_log_peak[law] - distance / 2)


@inline
def _log_wishart(prior: StandardVectorPrior, mixture: VectorMixture, variance: Floats) -> float:
    form, room = form_of(mixture), mixture.room
    expect_rate(prior, mixture, True)
    matrices.cholesky(form, room[THREE], room[ONE])
    of_rate = 2 * prior.precision_shape * matrices.log_determinant(form, room[ONE])
    matrices.cholesky(form, variance, room[ONE])
    if not is_sound(form, variance, room[ONE]):
        return math.nan
    of_variance = log_variance_term(prior, matrices.log_determinant(form, room[ONE]))
    matrices.invert(form, room[ONE], room[TWO])
    matrices.inner_square(form, room[TWO], room[ONE])
    exponent = matrices.trace_of_product(form, room[THREE], room[ONE])
    return prior.share * (of_rate - exponent) + of_variance - prior.log_gamma_shape


@routine
def log_density_anywhere(
    prior: StandardVectorPrior, mixture: VectorMixture, units: VectorUnits, born: Component
) -> float:
    near = math.log(_NEAR_SAMPLE) + _log_law(prior, mixture, SAMPLE, born.mean)
    far = math.log(1 - _NEAR_SAMPLE) + _log_law(prior, mixture, PRIOR, born.mean)
    of_mean = max(near, far) + math.log1p(math.exp(-abs(near - far)))
    return (
        of_mean if prior.common_variance else of_mean + _log_wishart(prior, mixture, born.variance)
    )
