"""The Gibbs updates of the means and variances."""

import math

from mixstudy.model.allocation import Allocation
from mixstudy.model.mixture import Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.jit import inline
from mixstudy.numerics.variates import Random, gamma, normal


@inline
def _update_means(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    for j in range(mixture.k):
        count, deviation = allocation.count[j], allocation.deviation[j]
        precision = mixture.precision[j]
        spread = 1 / (count * precision + prior.mean_precision)
        pull = deviation * precision + (prior.mean_center - mixture.mean[j]) * prior.mean_precision
        step = pull * spread + math.sqrt(spread) * normal(random)
        mixture.mean[j] += step
        allocation.square[j] = max(allocation.square[j] + step * (count * step - 2 * deviation), 0)
        allocation.deviation[j] -= count * step


@inline
def _draw_rate(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> float:
    if not prior.random_rate:
        return float(prior.precision_rate)
    shape, rate = prior.rate_shape, prior.rate_rate
    for j in range(mixture.k):
        if allocation.count[j] > 0:
            shape += prior.precision_shape
            rate += mixture.precision[j]
            if prior.common_variance:
                break
    return float(gamma(random, shape) / rate)


@inline
def _update_variances(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    rate = _draw_rate(prior, mixture, allocation, random)
    sharing = mixture.k if prior.common_variance else 1
    for first in range(0, mixture.k, sharing):
        count = square = 0.0
        for j in range(first, first + sharing):
            count += allocation.count[j]
            square += allocation.square[j]
        variance = (rate + square / 2) / gamma(random, prior.precision_shape + count / 2)
        for j in range(first, first + sharing):
            mixture.variance[j] = variance


@inline
def update_components(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    _update_means(prior, mixture, allocation, random)
    _update_variances(prior, mixture, allocation, random)
