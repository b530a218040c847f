"""Where a point with no constraints holds each parameter of a mixture.

It has k log weights, k of each coordinate of the mean, then k of each coordinate of the variance,
or one if that is common.
"""

from mixstudy.model.standard_prior import StandardPrior, variance_count
from mixstudy.numerics.jit import inline


@inline
def place(prior: StandardPrior, k: int, parameter: int, j: int) -> int:
    if parameter > prior.d and prior.common_variance:
        return (1 + prior.d) * (k - 1) + parameter
    return parameter * k + j


@inline
def point_size(prior: StandardPrior, k: int) -> int:
    return (1 + prior.d) * k + (prior.parameters - 1 - prior.d) * variance_count(prior, k)
