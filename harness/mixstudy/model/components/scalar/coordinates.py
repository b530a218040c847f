"""A component's coordinates are its mean and its log variance."""

import math

from mixstudy.model.allocation import Allocation
from mixstudy.model.components.scalar.prior import precision_sum
from mixstudy.model.mixture import Component, Mixture
from mixstudy.model.points import place, point_size
from mixstudy.model.standard_prior import StandardPrior, variance_count
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline

WEIGHTS, MEANS, VARIANCES = range(3)


@inline
def from_point(
    prior: StandardPrior, mixture: Mixture, point: Floats, k: int, j: int
) -> tuple[float, float]:
    return point[k + j], math.exp(point[place(prior, k, VARIANCES, j)])


@inline
def to_point(
    prior: StandardPrior, mixture: Mixture, component: Component, point: Floats, k: int, j: int
) -> None:
    point[k + j] = component.mean
    point[place(prior, k, VARIANCES, j)] = math.log(component.variance)


@inline
def log_variance_jacobian(prior: StandardPrior, point: Floats, k: int, j: int) -> float:
    return float(point[place(prior, k, VARIANCES, j)])


@inline
def fill_slopes(
    prior: StandardPrior,
    mixture: Mixture,
    sums: Allocation,
    gradient: Floats,
    stiffness: Floats,
    unit: Floats,
) -> None:
    k, rate = mixture.k, prior.precision_rate
    if prior.random_rate:
        shape = prior.rate_shape + variance_count(prior, k) * prior.precision_shape
        rate = shape / (prior.rate_rate + precision_sum(prior, mixture, k))
    for at in range(2 * k, point_size(prior, k)):
        pull = rate * mixture.precision[at - 2 * k]
        gradient[at], stiffness[at], unit[at] = pull - prior.precision_shape, pull, 1.0
    for j in range(k):
        precision = mixture.precision[j]
        from_prior = prior.mean_precision * (prior.mean_center - mixture.mean[j])
        gradient[k + j] = sums.deviation[j] * precision + from_prior
        stiffness[k + j] = sums.count[j] * precision + prior.mean_precision
        unit[k + j] = math.sqrt((sums.count[j] + 1e-6) / stiffness[k + j])
        unit[k + j] = max(unit[k + j], 1 / math.sqrt(stiffness[k + j]))
        at, square = place(prior, k, VARIANCES, j), sums.square[j] * precision
        gradient[at] += (square - sums.count[j]) / 2
        stiffness[at] += (square + sums.count[j]) / 4
