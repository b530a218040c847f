"""Normal means and Wishart precisions, whose rate may be Wishart too and is then integrated out."""

import math

import numpy as np
from scipy.special import multigammaln

from mixstudy.model.components.vector.records import (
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
from mixstudy.model.matrices import covariance_of, is_diagonal
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import VAGUE, check_reach, fill_constants, variance_count
from mixstudy.model.units import VectorUnits
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.matrices import Form


def standardize(
    prior: Prior, observations: Observations, units: VectorUnits
) -> StandardVectorPrior:
    given, d = prior.vector(observations), observations.d
    standard, areas = StandardVectorPrior.zeros(d), np.outer(units.scale, units.scale)
    standard.is_full = prior.covariance == "full"
    standard.is_spherical = prior.covariance == "spherical"
    standard.block = block = d if standard.is_full else 1
    standard.share = share = 1 / d if standard.is_spherical else 1.0
    standard.d, standard.parameters = d, 1 + d + round(share * d * (block + 1) / 2)
    standard.common_variance = prior.variance == "common"
    standard.precision_shape, standard.rate_shape = given.precision_shape, given.rate_shape
    standard.random_rate = given.rate_shape > 0
    standard.has_correlated_means = not is_diagonal(given.mean_covariance)

    center, spread = (given.mean_center - units.center) / units.scale, given.mean_covariance / areas
    rate = given.rate * areas if standard.random_rate else given.rate / areas
    for key, ratios in (
        ("mean_center", np.maximum(np.abs(center), 1)),
        ("mean_sd", np.sqrt(spread.diagonal())),
        ("precision_rate", np.sqrt(rate.diagonal())),
    ):
        for ratio in ratios:
            check_reach(key, ratio)
    standard.is_vague = spread.diagonal().max() > VAGUE**2
    standard.mean_center[:] = standard.law_center[:] = center
    (standard.rate_rate if standard.random_rate else standard.precision_rate)[:] = rate
    spreads = np.stack([spread, spread, rate])
    if len(observations) > d:
        values = (observations.values - units.center) / units.scale
        standard.law_center[SAMPLE], spreads[SAMPLE] = values.mean(0), covariance_of(values)
    log_rate = share * _fill_laws(standard, spreads)

    standard.log_mean_unit = math.fsum(map(math.log, units.scale))
    standard.log_variance_unit = (block + 1) * share * standard.log_mean_unit
    fill_constants(
        standard,
        standard.law_log_peak[PRIOR],
        log_rate,
        lambda shape: share * d / block * multigammaln(shape, block),
    )
    return standard


@kernel
def _fill_laws(prior: StandardVectorPrior, spreads: Floats) -> float:
    """From the covariances of the two laws. Returns the log determinant of the third matrix."""
    form = Form(prior.d, prior.d > 0)
    for law in range(2):
        matrices.cholesky(form, spreads[law], prior.law_root[law])
        matrices.invert(form, prior.law_root[law], prior.law_whitener[law])
        prior.law_log_peak[law] = matrices.log_determinant(form, prior.law_whitener[law])
        prior.law_log_peak[law] -= form.d / 2 * math.log(2 * math.pi)
    matrices.inner_square(form, prior.law_whitener[PRIOR], prior.mean_precision)
    matrices.cholesky(form, spreads[2], spreads[0])
    return 2 * matrices.log_determinant(form, spreads[0])


@inline
def log_variance_term(prior: StandardVectorPrior, log_root: float) -> float:
    """The power of a variance's determinant in its density."""
    return -(2 * prior.precision_shape + prior.block + 1) * prior.share * log_root


@routine
def log_component_term(prior: StandardVectorPrior, mixture: VectorMixture, j: int) -> float:
    whitener, center = prior.law_whitener[PRIOR], prior.mean_center
    term = -0.5 * matrices.squared_distance(full_form(mixture), whitener, mixture.mean[j], center)
    return term if prior.common_variance else term + log_variance_term(prior, mixture.log_root[j])


@routine
def sum_precisions(prior: StandardVectorPrior, mixture: VectorMixture, is_proposal: bool) -> int:
    """Put in ONE the hyperprior's rate, or 0, plus the distinct precisions. Returns their count."""
    form, total, count = form_of(mixture), mixture.room[ONE], 0
    is_proposal &= not prior.common_variance
    matrices.scale(form, 1.0, prior.rate_rate, total)
    for j in range(mixture.k + mixture.added if is_proposal else variance_count(prior, mixture.k)):
        if mixture.kept[j] or not is_proposal:
            matrices.add_scaled(form, 1.0, mixture.precision[j], total)
            count += 1
    return count


@routine
def log_shared_term(
    prior: StandardVectorPrior, mixture: VectorMixture, k: int, is_proposal: bool
) -> float:
    form, total, term = form_of(mixture), mixture.room[ONE], float(prior.log_constant[k])
    count = sum_precisions(prior, mixture, is_proposal)
    if prior.common_variance:
        term += log_variance_term(prior, mixture.log_root[0])
    if not prior.random_rate:
        return term - prior.share * matrices.trace_of_product(form, prior.precision_rate, total)
    matrices.cholesky(form, total, mixture.room[TWO])
    shape = prior.rate_shape + count * prior.precision_shape
    return term - 2 * shape * prior.share * matrices.log_determinant(form, mixture.room[TWO])


@routine
def expect_rate(prior: StandardVectorPrior, mixture: VectorMixture, is_proposal: bool) -> None:
    """Put in THREE the precision rate's mean, given the components."""
    form, room = form_of(mixture), mixture.room
    if not prior.random_rate:
        matrices.scale(form, 1.0, prior.precision_rate, room[THREE])
        return
    shape = prior.rate_shape + sum_precisions(prior, mixture, is_proposal) * prior.precision_shape
    matrices.cholesky(form, room[ONE], room[TWO])
    matrices.invert(form, room[TWO], room[ONE])
    matrices.inner_square(form, room[ONE], room[THREE])
    matrices.scale(form, shape, room[THREE], room[THREE])
