"""The Gibbs updates at a fixed k. Empty components are integrated out, then drawn afresh."""

import math

from mixstudy.model.likelihood import evaluate
from mixstudy.model.mixture import SMALLEST_WEIGHT, Mixture, set_component
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.allocate import allocate
from mixstudy.moves.chain import Allocation, Chain
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import Random, gamma, normal


@inline
def _update_means(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    """Also moves each sum of squares to the new mean."""
    for j in range(mixture.k):
        count, deviation = allocation.count[j], allocation.deviation[j]
        precision = mixture.precision[j]
        spread = 1 / (count * precision + prior.mean_precision)
        pull = deviation * precision + (prior.mean_center - mixture.mean[j]) * prior.mean_precision
        step = pull * spread + math.sqrt(spread) * normal(random)
        mixture.mean[j] += step
        allocation.square[j] = max(allocation.square[j] + step * (count * step - 2 * deviation), 0)


@inline
def _draw_rate(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> float:
    if not prior.random_rate:
        return prior.precision_rate
    shape, rate = prior.rate_shape, prior.rate_rate
    for j in range(mixture.k):
        if allocation.count[j] > 0:
            shape += prior.precision_shape
            rate += mixture.precision[j]
            if prior.common_variance:
                break
    return gamma(random, shape) / rate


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
def _update_weights(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    total = 0.0
    for j in range(mixture.k):
        mixture.weight[j] = gamma(random, prior.concentration + allocation.count[j])
        mixture.weight[j] = max(mixture.weight[j], SMALLEST_WEIGHT)
        total += mixture.weight[j]
    for j in range(mixture.k):
        mixture.weight[j] *= 1 / total
    mixture.total_weight = 1.0


@routine
def update_parameters(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    """Draw the mixture from its full conditionals, given `allocation`."""
    _update_means(prior, mixture, allocation, random)
    _update_variances(prior, mixture, allocation, random)
    _update_weights(prior, mixture, allocation, random)
    for j in range(mixture.k):
        set_component(mixture, j, mixture.weight[j], mixture.mean[j], mixture.variance[j])


@inline
def gibbs_sweep(chain: Chain) -> None:
    allocate(chain.data, chain.mixture, chain.rows, chain.allocation, chain.random)
    update_parameters(chain.prior, chain.mixture, chain.allocation, chain.random)
    evaluate(chain.data, chain.mixture, chain.rows)
