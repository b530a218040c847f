"""A mixture as a point with no constraints: k log weights, k means, then the log variances.

The weights' total is a spare variable, whose logarithm is normal and independent of the rest.
That treats all components alike, where ratios to the last weight would not.
"""

import math

from mixstudy.model.likelihood import log_likelihood
from mixstudy.model.mixture import (
    LARGEST_VARIANCE,
    SMALLEST_VARIANCE,
    SMALLEST_WEIGHT,
    Mixture,
    set_component,
)
from mixstudy.model.standard_prior import StandardPrior, log_prior, variance_count
from mixstudy.moves.chain import Chain
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine

WEIGHTS, MEANS, VARIANCES = range(3)


@inline
def point_size(prior: StandardPrior, k: int) -> int:
    return 2 * k + variance_count(prior, k)


@inline
def place(prior: StandardPrior, k: int, parameter: int, j: int) -> int:
    """Where a point holds this parameter of component j."""
    return parameter * k + (0 if parameter == VARIANCES and prior.common_variance else j)


@inline
def total_precision(chain: Chain, k: int) -> float:
    """Of the log of the weights' total: about that of the other coordinates."""
    return chain.data.n + k * chain.prior.concentration


@routine
def read_point(prior: StandardPrior, mixture: Mixture, point: Floats, k: int) -> bool:
    """Says whether the point lies within the bounds that mixtures are held to."""
    mixture.k, mixture.total_weight, is_within = k, 0.0, True
    for j in range(k):
        weight, variance = math.exp(point[j]), math.exp(point[place(prior, k, VARIANCES, j)])
        is_within &= SMALLEST_WEIGHT < weight < 1e20
        is_within &= SMALLEST_VARIANCE < variance < LARGEST_VARIANCE
        set_component(mixture, j, weight, point[k + j], variance)
        mixture.total_weight += weight
    return is_within


@routine
def write_point(prior: StandardPrior, mixture: Mixture, point: Floats, log_total: float) -> None:
    k = mixture.k
    for j in range(k):
        point[j] = math.log(mixture.weight[j] / mixture.total_weight) + log_total
        point[k + j] = mixture.mean[j]
        point[place(prior, k, VARIANCES, j)] = math.log(mixture.variance[j])


@routine
def log_height(chain: Chain, mixture: Mixture, point: Floats, log_total: float) -> float:
    """log p(y, point | k), for an evaluated mixture and its point."""
    k, precision = mixture.k, total_precision(chain, mixture.k)
    log_jacobian = -k * log_total
    for j in range(k):
        log_jacobian += point[j]
    for at in range(2 * k, point_size(chain.prior, k)):
        log_jacobian += point[at]
    of_total = (math.log(precision / (2 * math.pi)) - precision * log_total**2) / 2
    joint = log_likelihood(chain.data, mixture) + log_prior(chain.prior, mixture)
    return joint + log_jacobian + of_total
