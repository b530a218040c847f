"""The Gibbs updates of the means and variances."""

import math

from mixstudy.model.allocation import Allocation
from mixstudy.model.components.vector.records import (
    ONE,
    THREE,
    TWO,
    StandardVectorPrior,
    VectorMixture,
    form_of,
)
from mixstudy.model.components.vector.state import copy_variance, follow_root
from mixstudy.model.standard_prior import variance_count
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.matrices import Form, first
from mixstudy.numerics.variates import Random, gamma, normal

_LEAST_GAMMA = 1e-30


@routine
def draw_root(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    shape: float,
    rate: Floats,
    root: Floats,
    random: Random,
) -> None:
    """The Cholesky factor of an inverse Wishart draw, by Bartlett's decomposition. Uses TWO."""
    form, bartlett = form_of(mixture), mixture.room[TWO]
    matrices.cholesky(form, rate, root)
    for row in range(form.d):
        if prior.is_spherical and row:
            bartlett[row, row] = bartlett[0, 0]
            continue
        own_shape = shape - (form.d - 1 - row) / 2 if form.is_full else shape
        bartlett[row, row] = math.sqrt(max(gamma(random, own_shape), _LEAST_GAMMA))
        for column in range(first(form, row), row):
            bartlett[row, column] = normal(random) * math.sqrt(0.5)
    matrices.divide(form, root, bartlett)


@inline
def make_round(prior: StandardVectorPrior, form: Form, matrix: Floats) -> None:
    """Under a spherical prior, give each diagonal entry their mean."""
    if prior.is_spherical:
        mean = matrices.trace(form, matrix) / form.d
        for row in range(form.d):
            matrix[row, row] = mean


@inline
def _update_mean(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    allocation: Allocation,
    j: int,
    random: Random,
) -> None:
    form, count, deviation = form_of(mixture), allocation.count[j], allocation.deviation[j]
    joint = Form(form.d, form.is_full or prior.has_correlated_means)
    precision, root = mixture.room[ONE], mixture.room[TWO]
    step, to_center = mixture.spot[ONE], mixture.spot[TWO]
    for row in range(form.d):
        step[row], to_center[row] = 0.0, prior.mean_center[row] - mixture.mean[j, row]
    matrices.add_applied(joint, 1.0, prior.mean_precision, to_center, step)
    matrices.add_applied(form, 1.0, mixture.precision[j], deviation, step)
    matrices.scale(joint, 1.0, prior.mean_precision, precision)
    matrices.add_scaled(form, count, mixture.precision[j], precision)
    matrices.cholesky(joint, precision, root)
    matrices.solve(joint, root, step)
    for row in range(form.d):
        step[row] += normal(random)
    matrices.solve_transposed(joint, root, step)
    for row in range(form.d):
        mixture.mean[j, row] += step[row]
        to_center[row] = count * step[row] - 2 * deviation[row]
        deviation[row] -= count * step[row]
    matrices.add_outer(form, 1.0, step, to_center, allocation.square[j])


@inline
def _draw_rate(
    prior: StandardVectorPrior, mixture: VectorMixture, allocation: Allocation, random: Random
) -> None:
    """Into THREE."""
    form, room, shape = form_of(mixture), mixture.room, prior.rate_shape
    if not prior.random_rate:
        matrices.scale(form, 1.0, prior.precision_rate, room[THREE])
        return
    matrices.scale(form, 1.0, prior.rate_rate, room[THREE])
    for j in range(mixture.k):
        if allocation.count[j] > 0:
            shape += prior.precision_shape
            matrices.add_scaled(form, 1.0, mixture.precision[j], room[THREE])
            if prior.common_variance:
                break
    draw_root(prior, mixture, shape, room[THREE], room[ONE], random)
    matrices.invert(form, room[ONE], room[TWO])
    matrices.inner_square(form, room[TWO], room[THREE])


@routine
def update_components(
    prior: StandardVectorPrior, mixture: VectorMixture, allocation: Allocation, random: Random
) -> None:
    form, rate = form_of(mixture), mixture.room[ONE]
    for j in range(mixture.k):
        _update_mean(prior, mixture, allocation, j, random)
    _draw_rate(prior, mixture, allocation, random)
    sharing, half = mixture.k if prior.common_variance else 1, 0.5 / prior.share
    for j in range(variance_count(prior, mixture.k)):
        shape = prior.precision_shape
        matrices.scale(form, 1.0, mixture.room[THREE], rate)
        for each in range(j, j + sharing):
            shape += half * allocation.count[each]
            matrices.add_scaled(form, half, allocation.square[each], rate)
        make_round(prior, form, rate)
        draw_root(prior, mixture, shape, rate, mixture.root[j], random)
        matrices.outer_square(form, mixture.root[j], mixture.variance[j])
        follow_root(mixture, j)
    for j in range(1, sharing):
        copy_variance(mixture, 0, mixture, j)
