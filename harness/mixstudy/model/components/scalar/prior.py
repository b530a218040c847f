"""Normal means and gamma precisions, whose rate may itself be gamma and is then integrated out."""

import math

from scipy.special import gammaln

from mixstudy.model.mixture import Mixture
from mixstudy.model.observations import Observations
from mixstudy.model.partition_prior import GammaHyperprior
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import (
    VAGUE,
    StandardPrior,
    check_reach,
    fill_constants,
    variance_count,
)
from mixstudy.model.units import Units
from mixstudy.numerics.jit import inline


def standardize(prior: Prior, observations: Observations, units: Units) -> StandardPrior:
    assert isinstance(prior.mean_center, float)
    assert isinstance(prior.mean_sd, float)
    standard = StandardPrior.zeros()
    standard.d, standard.parameters = 1, 3
    standard.common_variance = prior.variance == "common"
    standard.precision_shape = prior.precision_shape
    standard.mean_center = (prior.mean_center - units.center) / units.scale
    check_reach("mean_center", max(abs(standard.mean_center), 1))
    check_reach("mean_sd", prior.mean_sd / units.scale)
    standard.mean_precision = (units.scale / prior.mean_sd) ** 2
    standard.is_vague = prior.mean_sd > VAGUE * units.scale
    if isinstance(rate := prior.precision_rate, GammaHyperprior):
        check_reach("precision_rate", math.sqrt(rate.rate) * units.scale)
        standard.random_rate = True
        standard.rate_shape, standard.rate_rate = rate.shape, rate.rate * units.scale**2
    else:
        assert isinstance(rate, float)
        check_reach("precision_rate", math.sqrt(rate) / units.scale)
        standard.precision_rate = rate / units.scale**2
    standard.log_mean_unit = math.log(units.scale)
    standard.log_variance_unit = 2 * math.log(units.scale)
    of_mean = math.log(standard.mean_precision / (2 * math.pi)) / 2
    fill_constants(
        standard, of_mean, math.log(standard.rate_rate or standard.precision_rate), gammaln
    )
    return standard


@inline
def precision_sum(prior: StandardPrior, mixture: Mixture, k: int) -> float:
    """Over the distinct variances of the first k components."""
    total = 0.0
    for j in range(variance_count(prior, k)):
        total += mixture.precision[j]
    return total


@inline
def log_component_term(prior: StandardPrior, mixture: Mixture, j: int) -> float:
    term = -0.5 * prior.mean_precision * (mixture.mean[j] - prior.mean_center) ** 2
    if not prior.common_variance:
        term -= (prior.precision_shape + 1) * math.log(mixture.variance[j])
    return float(term)


@inline
def log_term_of_precisions(prior: StandardPrior, k: int, precisions: float) -> float:
    """The shared term, given the sum of the distinct precisions."""
    term: float = prior.log_constant[k]
    if prior.common_variance:
        term += (prior.precision_shape + 1) * math.log(precisions)
    if not prior.random_rate:
        return float(term - prior.precision_rate * precisions)
    shape = prior.rate_shape + variance_count(prior, k) * prior.precision_shape
    return term - shape * math.log(prior.rate_rate + precisions)


@inline
def log_shared_term(prior: StandardPrior, mixture: Mixture, k: int, is_proposal: bool) -> float:
    if prior.common_variance or not is_proposal:
        return log_term_of_precisions(prior, k, precision_sum(prior, mixture, k))
    precisions = 0.0
    for j in range(mixture.k):
        precisions += mixture.kept[j] * mixture.precision[j]
    for j in range(mixture.k, mixture.k + mixture.added):
        precisions += 1 / mixture.variance[j]
    return log_term_of_precisions(prior, k, precisions)
