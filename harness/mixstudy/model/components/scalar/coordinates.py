"""A component's coordinates are its mean and its log variance."""

import math

from mixstudy.model.mixture import Component, Mixture
from mixstudy.model.points import place
from mixstudy.model.standard_prior import StandardPrior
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
