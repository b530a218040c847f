"""Where a birth puts its component: each draw beside its density."""

import math

from mixstudy.model.components.scalar.state import bounded
from mixstudy.model.mixture import Component, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.units import Units
from mixstudy.numerics.jit import inline
from mixstudy.numerics.variates import Random, gamma, normal, uniform

# The share of means that are placed within the sample's range; the rest follow the prior.
_IN_RANGE = 0.8


@inline
def _precision_rate(prior: StandardPrior, mixture: Mixture) -> float:
    """The precision rate's mean, given the other components."""
    if not prior.random_rate:
        return float(prior.precision_rate)
    shape, rate = prior.rate_shape, prior.rate_rate
    for j in range(mixture.k):
        shape += mixture.kept[j] * prior.precision_shape
        rate += mixture.kept[j] * mixture.precision[j]
    for j in range(mixture.k, mixture.k + mixture.added):
        shape += prior.precision_shape
        rate += 1 / mixture.variance[j]
    return float(shape / rate)


@inline
def draw_variance(prior: StandardPrior, mixture: Mixture, random: Random) -> float:
    if prior.common_variance:
        return float(mixture.variance[0])
    return bounded(_precision_rate(prior, mixture) / gamma(random, prior.precision_shape))


@inline
def log_variance_density(prior: StandardPrior, mixture: Mixture, variance: float) -> float:
    if prior.common_variance:
        return 0.0
    scaled = _precision_rate(prior, mixture) / variance
    log_kernel = prior.precision_shape * math.log(scaled) - scaled
    return log_kernel - math.log(variance) - prior.log_gamma_shape


@inline
def draw_prior_mean(prior: StandardPrior, random: Random) -> float:
    return float(prior.mean_center + normal(random) / math.sqrt(prior.mean_precision))


@inline
def prior_mean_density(prior: StandardPrior, mean: float) -> float:
    exponent = -0.5 * prior.mean_precision * (mean - prior.mean_center) ** 2
    return math.sqrt(prior.mean_precision / (2 * math.pi)) * math.exp(exponent)


@inline
def draw_anywhere(
    prior: StandardPrior, mixture: Mixture, units: Units, random: Random
) -> tuple[float, float]:
    in_range = uniform(random) < _IN_RANGE
    mean = units.start + uniform(random) if in_range else draw_prior_mean(prior, random)
    return mean, draw_variance(prior, mixture, random)


@inline
def log_density_anywhere(
    prior: StandardPrior, mixture: Mixture, units: Units, born: Component
) -> float:
    in_range = 0 <= born.mean - units.start <= 1
    of_mean = _IN_RANGE * in_range + (1 - _IN_RANGE) * prior_mean_density(prior, born.mean)
    return math.log(of_mean) + log_variance_density(prior, mixture, born.variance)
