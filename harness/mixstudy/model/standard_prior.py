"""The prior in standard units, as the kernels hold it, and its density."""

import math
from typing import Annotated

from mixstudy.errors import InputError
from mixstudy.model.data import Units
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.prior import GammaHyperprior, Prior
from mixstudy.numerics.arrays import Floats, Record
from mixstudy.numerics.jit import inline

# How far from the sample's range, as a ratio, the prior's own scales may be.
_REACH = 1e12
_VAGUE = 3.0  # ranges of the sample


class StandardPrior(Record):
    k_min: int
    k_max: int
    common_variance: bool
    random_rate: bool
    is_vague: bool  # if so, an empty component lies far away, and is a mode of its own
    concentration: float
    mean_center: float
    mean_precision: float
    precision_shape: float
    log_gamma_shape: float  # lgamma(precision_shape)
    precision_rate: float  # if fixed
    rate_shape: float  # of the hyperprior, if not
    rate_rate: float
    log_set_weight: Annotated[Floats, float, CAPACITY]  # log(k! p(k)), indexed by k
    log_constant: Annotated[Floats, float, CAPACITY]  # normalises the density given k


def standardize_prior(prior: Prior, units: Units, known_k: int | None) -> StandardPrior:
    """`prior` must be resolved. A known k has probability 1."""
    assert prior.mean_center is not None
    assert prior.mean_sd is not None
    standard = StandardPrior.zeros()
    standard.common_variance = prior.variance == "common"
    standard.concentration = prior.weight_concentration
    standard.precision_shape = prior.precision_shape
    standard.log_gamma_shape = math.lgamma(prior.precision_shape)
    standard.mean_center = (prior.mean_center - units.center) / units.scale
    _check_reach("mean_center", max(abs(standard.mean_center), 1))
    _check_reach("mean_sd", prior.mean_sd / units.scale)
    standard.mean_precision = (units.scale / prior.mean_sd) ** 2
    standard.is_vague = prior.mean_sd > _VAGUE * units.scale
    if isinstance(rate := prior.precision_rate, GammaHyperprior):
        _check_reach("precision_rate", math.sqrt(rate.rate) * units.scale)
        standard.random_rate = True
        standard.rate_shape, standard.rate_rate = rate.shape, rate.rate * units.scale**2
    else:
        assert isinstance(rate, float)
        _check_reach("precision_rate", math.sqrt(rate) / units.scale)
        standard.precision_rate = rate / units.scale**2

    log_k = {known_k: 0.0} if known_k else dict(enumerate(prior.log_k_probabilities(), 1))
    possible = [k for k in log_k if log_k[k] > -math.inf]
    standard.k_min, standard.k_max = min(possible), max(possible)
    standard.log_set_weight[:] = -math.inf
    standard.log_set_weight[possible] = [log_k[k] + math.lgamma(k + 1) for k in possible]
    standard.log_constant[possible] = _log_constants(standard, possible)
    return standard


def _check_reach(key: str, ratio: float) -> None:
    if not 1 / _REACH <= ratio <= _REACH:
        raise InputError(
            f"the prior's {key} is over {_REACH:g} times off the scale of the sample; "
            "it is read in the sample's units"
        )


def _log_constants(prior: StandardPrior, ks: list[int]) -> list[float]:
    # Read once: a record's fields are slow to reach from Python.
    concentration, each_shape = float(prior.concentration), float(prior.precision_shape)
    is_common, is_random = bool(prior.common_variance), bool(prior.random_rate)
    rate_shape, log_gamma_shape = float(prior.rate_shape), float(prior.log_gamma_shape)
    log_rate = math.log(prior.rate_rate if is_random else prior.precision_rate)
    of_mean = math.log(prior.mean_precision / (2 * math.pi))

    def constant(k: int) -> float:
        weights = math.lgamma(k * concentration) - k * math.lgamma(concentration)
        count = 1 if is_common else k
        rate = count * each_shape * log_rate
        if is_random:
            rate = rate_shape * log_rate - math.lgamma(rate_shape)
            rate += math.lgamma(rate_shape + count * each_shape)
        return weights + k / 2 * of_mean + rate - count * log_gamma_shape

    return [constant(k) for k in ks]


@inline
def variance_count(prior: StandardPrior, k: int) -> int:
    return 1 if prior.common_variance else k


@inline
def precision_sum(prior: StandardPrior, mixture: Mixture, k: int) -> float:
    """Over the distinct variances of the first k components."""
    total = 0.0
    for j in range(variance_count(prior, k)):
        total += mixture.precision[j]
    return total


@inline
def log_component_term(prior: StandardPrior, mixture: Mixture, j: int) -> float:
    """What component j alone adds to the log density."""
    term = -0.5 * prior.mean_precision * (mixture.mean[j] - prior.mean_center) ** 2
    if prior.concentration != 1:
        term += (prior.concentration - 1) * math.log(mixture.weight[j])
    if not prior.common_variance:
        term -= (prior.precision_shape + 1) * math.log(mixture.variance[j])
    return float(term)


@inline
def log_shared_term(prior: StandardPrior, k: int, total_weight: float, precisions: float) -> float:
    """The rest of the log density, given the sum of the distinct precisions."""
    term: float = prior.log_constant[k]
    if prior.concentration != 1:
        term -= k * (prior.concentration - 1) * math.log(total_weight)
    if prior.common_variance:
        term += (prior.precision_shape + 1) * math.log(precisions)
    if not prior.random_rate:
        return term - prior.precision_rate * precisions
    shape = prior.rate_shape + variance_count(prior, k) * prior.precision_shape
    return term - shape * math.log(prior.rate_rate + precisions)


@inline
def log_prior(prior: StandardPrior, mixture: Mixture) -> float:
    """log p(weights, means, variances | k), with a random precision rate integrated out."""
    k = mixture.k
    total = log_shared_term(prior, k, mixture.total_weight, precision_sum(prior, mixture, k))
    for j in range(k):
        total += log_component_term(prior, mixture, j)
    return total
