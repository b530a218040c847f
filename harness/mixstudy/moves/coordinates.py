"""A mixture as a point with no constraints; see model/points.py.

The weights' total is a spare variable, whose logarithm is normal and independent of the rest.
That treats all components alike, where ratios to the last weight would not.
"""

import math

from mixstudy.model.components import (
    from_point,
    is_within,
    log_variance_jacobian,
    prepare,
    put,
    to_point,
)
from mixstudy.model.likelihood import log_likelihood
from mixstudy.model.mixture import SMALLEST_WEIGHT, Component, Mixture, component_at
from mixstudy.model.standard_prior import StandardPrior, log_prior, variance_count
from mixstudy.model.weights import each
from mixstudy.moves.chain import Chain
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine


@inline
def total_precision(chain: Chain, k: int) -> float:
    """Of the log of the weights' total: about that of the other coordinates."""
    return chain.data.n + k * each(chain.prior, k)


@routine
def read_point(prior: StandardPrior, mixture: Mixture, point: Floats, k: int) -> bool:
    """Says whether the point lies within the bounds that mixtures are held to."""
    mixture.k, mixture.total_weight, is_mixture = k, 0.0, True
    for j in range(k):
        weight, (mean, variance) = math.exp(point[j]), from_point(prior, mixture, point, k, j)
        put(mixture, j, Component(weight, mean, variance))
        is_mixture &= SMALLEST_WEIGHT < weight < 1e20 and is_within(mixture, j)
        prepare(mixture, j)
        mixture.total_weight += weight
    return is_mixture


@routine
def write_point(prior: StandardPrior, mixture: Mixture, point: Floats, log_total: float) -> None:
    for j in range(mixture.k):
        point[j] = math.log(mixture.weight[j] / mixture.total_weight) + log_total
        to_point(prior, mixture, component_at(mixture, j), point, mixture.k, j)


@routine
def log_height(chain: Chain, mixture: Mixture, point: Floats, log_total: float) -> float:
    """log p(y, point | k), for an evaluated mixture and its point."""
    k, precision = mixture.k, total_precision(chain, mixture.k)
    log_jacobian = -k * log_total
    for j in range(k):
        log_jacobian += point[j]
    for j in range(variance_count(chain.prior, k)):
        log_jacobian += log_variance_jacobian(chain.prior, point, k, j)
    of_total = (math.log(precision / (2 * math.pi)) - precision * log_total**2) / 2
    joint = log_likelihood(chain.data, mixture) + log_prior(chain.prior, mixture)
    return joint + log_jacobian + of_total
